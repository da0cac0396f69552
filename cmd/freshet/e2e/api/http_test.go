package api_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// audit prints each audit of the graphql-http package with its outcome.
const audit = `
import { auditServer } from "graphql-http";
const [url, token] = process.argv.slice(1);
const fetchFn = (to, init) => fetch(to, { ...init, headers: { ...init?.headers, authorization: "Bearer " + token } });
for (const { status, name, reason } of await auditServer({ url, fetchFn })) console.log(status, name, reason ?? "");
`

func TestEveryAuditOfGraphQLOverHTTPPasses(t *testing.T) {
	t.Parallel()
	folder := installed(t, "FRESHET_TEST_GRAPHQL_HTTP", "folder in which npm has installed graphql-http")
	s := servertest.Start(t, "", servertest.Slots(0))
	cmd := exec.CommandContext(t.Context(), outsideProgram(t, "node"), "--input-type=module", "--eval", audit, "--", s.URL+"/graphql", s.Token)
	cmd.Dir = folder
	out, err := cmd.CombinedOutput()
	if err != nil || bytes.Count(out, []byte("\n")) < 50 {
		t.Fatalf("%v: %s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		if !strings.HasPrefix(line, "ok ") {
			t.Error(line)
		}
	}
}

func TestJSONKeepsItsOrderAndDigitsOnEveryTransport(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	s.Apply(`{name: d, tasks: [{name: t, bash: "echo {{ params.v.items() | list }}"}]}`)
	const query, want = `query($conf: JSON) { renderTask(dag: "d", task: "t", conf: $conf) }`, `[('z', 12345678901234567890), ('a', 1.0)]`
	const variables = `{"conf": {"v": {"z": 12345678901234567890, "a": 1.0}}}`
	browser, bearer := s.NewBrowser(), "Bearer "+s.Token
	request := fmt.Sprintf(`{"query": %q, "variables": %s}`, query, variables)
	browser.Send("POST", "/graphql", request, "Authorization", bearer).Expect(t, 200, want)
	browser.Send("POST", "/graphql", request, "Authorization", bearer, "Accept", "text/event-stream").Expect(t, 200, want)
	browser.Send("GET", "/graphql?"+url.Values{"query": {query}, "variables": {variables}}.Encode(), "", "Authorization", bearer).Expect(t, 200, want)
	socket := browser.Dial(nil, servertest.Vars{"Authorization": bearer}).Expect("connection_ack")
	for _, id := range []string{"1", "2"} {
		socket.Send(servertest.Vars{"type": "subscribe", "id": id, "payload": json.RawMessage(request)})
		socket.Expect(want).Expect("complete")
	}
}

func TestARequestInAnotherEncodingStoresNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	request := `{"query": "mutation { setVariable(name: \"v\", value: \"caf` + "\xe9" + `\") { name } }"}`
	s.NewBrowser().Send("POST", "/graphql", request, "Authorization", "Bearer "+s.Token).Expect(t, 200, "BAD_INPUT", "UTF-8")
	s.ExpectData(`{ variables { name } }`, `{'variables':[]}`)
}

func TestARequestMayBeInGzip(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	zipped := func(text string) string {
		var out strings.Builder
		zipper := gzip.NewWriter(&out)
		_, err := io.WriteString(zipper, text)
		pgtest.Check(t, errors.Join(err, zipper.Close()))
		return out.String()
	}
	const request = `{"query": "{ version }"}`
	for _, tt := range []struct {
		encoding, body string
		status         int
		want           string
	}{
		{"gzip", zipped(request), 200, `"version"`},
		{"gzip", request, 400, "not in gzip"},
		{"gzip", zipped(request)[:20], 400, "BAD_INPUT"},
		{"gzip", zipped(`{"query": "` + strings.Repeat("x", 65<<20)), 413, "64 MiB"},
		{"br", request, 400, "Content-Encoding"},
	} {
		s.NewBrowser().Send("POST", "/graphql", tt.body, "Authorization", "Bearer "+s.Token, "Content-Encoding", tt.encoding).Expect(t, tt.status, tt.want)
	}
}

func TestAClientThatSendsAllBeforeItReadsGetsItsRefusal(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	body := bytes.Repeat([]byte("x"), 100<<20)
	copy(body, `{"query": "`)
	for _, tt := range []struct {
		path, token    string
		length, status int
	}{
		{"/graphql", s.Token, len(body), 413},
		{"/graphql", s.Token, -1, 413},
		{"/graphql", "wrong", len(body), 401},
		{"/api/v1/lineage", s.Token, len(body), 413},
	} {
		request, err := http.NewRequestWithContext(t.Context(), "POST", s.URL+tt.path, bytes.NewReader(body))
		pgtest.Check(t, err)
		request.ContentLength = int64(tt.length)
		request.Header = http.Header{"Authorization": {"Bearer " + tt.token}, "Content-Type": {"application/json"}}
		conn, err := net.Dial("tcp", request.Host)
		pgtest.Check(t, err)
		defer conn.Close()
		pgtest.Check(t, request.Write(conn))
		answer, err := http.ReadResponse(bufio.NewReader(conn), request)
		pgtest.Check(t, err)
		if text, err := io.ReadAll(answer.Body); errors.Join(err, answer.Body.Close()) != nil || answer.StatusCode != tt.status {
			t.Errorf("%s of length %d got %s, %v: %s", tt.path, tt.length, answer.Status, err, text)
		}
	}
}
