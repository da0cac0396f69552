package proxy_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func get(t *testing.T, address string) (kind, body string) {
	t.Helper()
	response, err := http.Get(address)
	pgtest.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", address, response.Status, err)
	}
	return response.Header.Get("Content-Type"), string(text)
}

func TestClientsBehindTheDefaults(t *testing.T) {
	for name, at := range map[string]site{"root": atRoot, "passing": passing, "stripping": stripping} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start(t, at)
			ctx, cancel := context.WithTimeout(t.Context(), servertest.Patience)
			defer cancel()
			c := client.New(p.Base, p.Token)

			// One short event would stay in nginx's buffer, if it kept one.
			stream, err := client.Subscribe[struct{ Events struct{ DagName string } }](ctx, c, `subscription { events(kinds: [DAG_CHANGE]) { dagName } }`, nil)
			pgtest.Check(t, err)
			defer stream.Close()
			source := "{name: long, tasks: [{name: a}]}\n" + strings.Repeat("# a comment\n", 200_000)
			pgtest.Check(t, c.Do(ctx, `mutation($source: String!) { applyDags(source: $source) { warnings { code } } }`, servertest.Vars{"source": source}, nil))
			if event, err := stream.Next(); err != nil || event.Events.DagName != "long" {
				t.Errorf("got %v, %v", event, err)
			}

			for _, base := range []string{p.Base, p.URL} {
				_, page := get(t, base+"/dags/long/graph")
				host, err := url.Parse(base)
				pgtest.Check(t, err)
				files := regexp.MustCompile(`(?:src|href)="([^"]+)"`).FindAllStringSubmatch(page, -1)
				if len(files) < 3 {
					t.Fatalf("the page names the files %q", files)
				}
				for _, file := range files {
					if kind, _ := get(t, "http://"+host.Host+file[1]); strings.Contains(kind, "html") {
						t.Errorf("%s is a page", file[1])
					}
				}
			}
		})
	}
}

func TestWebSocketsBehindTheDocumentedSettings(t *testing.T) {
	t.Parallel()
	p := start(t, documented(t))
	p.Apply(`{name: seen, tasks: [{name: a}]}`)
	ctx, cancel := context.WithTimeout(t.Context(), servertest.Patience)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, p.Base+"/graphql", &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}) //nolint:bodyclose // the socket owns it
	pgtest.Check(t, err)
	defer func() { _ = conn.CloseNow() }()
	socket := servertest.Socket{T: t, Ctx: ctx, Conn: conn}
	socket.Send(servertest.Vars{"type": "connection_init", "payload": servertest.Vars{"Authorization": "Bearer " + p.Token}})
	socket.Watch()
}

func TestAPathThatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]string{"/api": "own paths", "/a b": "only letters", `/a"b`: "only letters", "/a/../b": "only letters", "/a?b": "only letters"} {
		s, err := server.Start(t.Context(), server.Config{Listen: "127.0.0.1:0", Data: t.TempDir(), PublicURL: "https://example.com" + path})
		if err == nil {
			s.Stop()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
