package kubernetes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
)

// The connection breaks at random bytes, and each new one starts again at the beginning of a second.
func TestALogIsCopiedOnceAcrossBrokenConnections(t *testing.T) {
	type logLine struct {
		at   time.Time
		text []byte
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 60 {
		var lines []logLine
		var want, got bytes.Buffer
		at := time.Unix(1e9, 0)
		for i := range 30 {
			at = at.Add(time.Duration(random.IntN(3)) * 300 * time.Millisecond)
			text := fmt.Sprintln(i, strings.Repeat("x ", []int{0, 1, 5, 5, 20_000}[random.IntN(5)]))
			lines = append(lines, logLine{at, []byte(text)})
			want.WriteString(text)
		}
		stream := &logStream{out: &got}
		for round := 8; round >= 0; round-- {
			var body bytes.Buffer
			for _, line := range lines {
				if !line.at.Before(stream.at.Truncate(time.Second)) {
					fmt.Fprintf(&body, "%s %s", line.at.Format(time.RFC3339Nano), line.text)
				}
			}
			if round > 0 {
				body.Truncate(random.IntN(min(body.Len(), []int{200, 100_000}[round%2])))
			}
			if err := stream.copy(&body); err != nil {
				t.Fatal(err)
			}
		}
		if got.String() != want.String() {
			t.Fatalf("copied %d bytes, want %d", got.Len(), want.Len())
		}
	}
}

type recorder struct {
	bytes.Buffer
	rendered json.RawMessage
}

func (r *recorder) SetRendered(fields json.RawMessage) { r.rendered = fields }

func (*recorder) Tell(api.News) {}

func TestMessagesAreFoundHoweverTheLogIsSplit(t *testing.T) {
	var log bytes.Buffer
	pod := &podOutput{channel: newChannel("k"), out: &log}
	fmt.Fprint(pod, "a [fresh")
	pod.SetRendered([]byte(`{"bash":"x"}`))
	fmt.Fprint(pod, "[freshet 0] b\n[")
	if err := pod.send(message{Result: &api.Result{Outcome: api.Succeeded}}); err != nil {
		t.Fatal(err)
	}
	for size := 1; size <= log.Len(); size++ {
		out := &recorder{}
		s := &splitter{channel: newChannel("k"), out: out}
		_, err := io.CopyBuffer(s, io.LimitReader(bytes.NewReader(log.Bytes()), 1<<20), make([]byte, size))
		s.flush()
		if err != nil || out.String() != "a [fresh[freshet 0] b\n[" || string(out.rendered) != `{"bash":"x"}` || s.result == nil {
			t.Fatalf("in pieces of %d: log %q, rendered %s, result %v", size, out, out.rendered, s.result)
		}
	}
}

func TestCredentials(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	write("token", "from-a-file\n")
	write("namespace", "mine")
	write("plugin", `#!/bin/sh
echo "{\"status\": {\"token\": \"$1-$WHO\"}}"`)
	base := write("base", `{current-context: other, clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]}`)
	for text, want := range map[string]string{
		`{token: plain}`:     "plain",
		`{tokenFile: token}`: "from-a-file",
		`{exec: {apiVersion: v1, command: ./plugin, args: [for], env: [{name: WHO, value: me}]}}`: "for-me",
		`{exec: {command: "true"}}`:     "printed no token",
		`{auth-provider: {name: oidc}}`: "use a token",
		`{token: [top-secret}`:          "is not a kubeconfig",
	} {
		first := write("first", "{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: "+text+"}]}")
		var token string
		found, err := findAccess(first + ":" + base)
		if err == nil {
			token, err = found.user.token(t.Context())
		}
		if token != want && (err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "top-secret")) {
			t.Errorf("%s gives %q and %v, want %s", text, token, err, want)
		}
	}
	found := must(inCluster("https://127.0.0.1:1", dir))
	write("token", "replaced")
	if token := must(found.user.token(t.Context())); token != "replaced" || found.namespace != "mine" {
		t.Errorf("in a cluster: token %q, namespace %q", token, found.namespace)
	}
}

func TestAnExpiredWatchFindsWhatWasDeletedMeanwhile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.FormValue("resourceVersion") {
		case "1":
			fmt.Fprintln(w, `{"type": "ADDED", "object": {"metadata": {"uid": "u", "resourceVersion": "2", "labels": {"freshet/job": "j"}}}}`)
		case "2":
			fmt.Fprintln(w, `{"type": "ERROR", "object": {"code": 410, "message": "too old"}}`)
		case "":
			fmt.Fprintln(w, `{"metadata": {"resourceVersion": "9"}, "items": []}`)
		}
	}))
	defer server.Close()
	e := &Executor{client: &client{http: server.Client(), server: server.URL, user: &user{}}, tracked: map[string]*tracked{}}
	f := &follower{executor: e, job: e.track("j")}
	e.group.Go(func() { e.keepWatching(t.Context(), pods, "1") })
	t.Cleanup(e.group.Wait)
	if seen := must(f.await(t.Context(), sight.over)); !seen.podGone {
		t.Errorf("saw %+v", seen)
	}
}

func TestAPodOutlastsAnOutageButNotItsToken(t *testing.T) {
	server, answers := runnertest.New(), []error{nil, runnertest.ErrAway, runnertest.Refusal("NOT_FOUND"), runnertest.Refusal("UNAUTHENTICATED")}
	server.Before = func(string) (err error) {
		err, answers = answers[0], answers[1:]
		return err
	}
	if err := awaitDismissal(t.Context(), server, bash("true", ""), time.Millisecond); err == nil || len(answers) > 0 {
		t.Errorf("returned %v with %d answers to go", err, len(answers))
	}
}
