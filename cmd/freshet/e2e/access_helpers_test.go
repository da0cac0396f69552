package e2e

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// grantsOf reads grants such as "VIEWER sales_*".
func grantsOf(texts ...string) []servertest.Vars {
	grants := []servertest.Vars{}
	for _, text := range texts {
		role, dags, _ := strings.Cut(text, " ")
		grants = append(grants, servertest.Vars{"role": role, "dags": dags})
	}
	return grants
}

const (
	createTokenOp = `mutation($grants: [GrantInput!], $until: Time) { createToken(name: "ci", grants: $grants, expiresAt: $until) { secret token { id } } }`
	revokeTokenOp = `mutation($id: ID!) { revokeToken(id: $id) { revokedAt } }`
	setUserOp     = `mutation($name: String!, $grants: [GrantInput!], $disabled: Boolean) { setUser(name: $name, grants: $grants, disabled: $disabled) { name } }`
)

type madeToken struct {
	CreateToken struct {
		Secret string
		Token  struct{ ID string }
	}
}

// issueToken returns a client with a new token, and the token's ID.
func issueToken(c servertest.Client, grants ...string) (servertest.Client, string) {
	c.T.Helper()
	var made madeToken
	c.Do(createTokenOp, servertest.Vars{"grants": grantsOf(grants...)}, &made)
	return c.As(made.CreateToken.Secret), made.CreateToken.Token.ID
}

func clientWith(c servertest.Client, grants ...string) servertest.Client {
	c.T.Helper()
	holder, _ := issueToken(c, grants...)
	return holder
}

// signInLinkFor sets a user's grants, and returns the token of a link for them.
func signInLinkFor(c servertest.Client, name string, grants ...string) string {
	c.T.Helper()
	c.Do(setUserOp, servertest.Vars{"name": name, "grants": grantsOf(grants...)}, nil)
	var data struct{ CreateSignInLink struct{ URL string } }
	c.Do(`mutation($name: String!) { createSignInLink(user: $name) { url } }`, servertest.Vars{"name": name}, &data)
	token, ok := strings.CutPrefix(data.CreateSignInLink.URL, c.Base+"/#token=")
	if !ok {
		c.T.Fatalf("the link is %s", data.CreateSignInLink.URL)
	}
	return token
}

// expectData compares the data of an operation with JSON in which ' stands for ".
func expectData(c servertest.Client, query, want string) {
	c.T.Helper()
	var data json.RawMessage
	c.Do(query, nil, &data)
	if got := strings.ReplaceAll(string(data), `"`, "'"); got != want {
		c.T.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

// cookieBrowser keeps cookies, and follows no redirect.
type cookieBrowser struct {
	t    testing.TB
	base string
	*http.Client
}

type httpAnswer struct {
	status int
	header http.Header
	body   string
}

func newCookieBrowser(c servertest.Client) cookieBrowser {
	jar, _ := cookiejar.New(nil)
	return cookieBrowser{c.T, c.Base, &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

// send takes headers as names and values in turn.
func (b cookieBrowser) send(method, url, body string, headers ...string) httpAnswer {
	b.t.Helper()
	if strings.HasPrefix(url, "/") {
		url = b.base + url
	}
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		b.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := b.Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return httpAnswer{response.StatusCode, response.Header, string(text)}
}

func (b cookieBrowser) signIn(token string) httpAnswer {
	b.t.Helper()
	return b.send("POST", "/auth/session", `{"token": "`+token+`"}`)
}

func (b cookieBrowser) ask(query string, vars servertest.Vars, headers ...string) httpAnswer {
	b.t.Helper()
	body, _ := json.Marshal(servertest.Vars{"query": query, "variables": vars})
	return b.send("POST", "/graphql", string(body), headers...)
}

func (a httpAnswer) expect(t testing.TB, status int, words ...string) httpAnswer {
	t.Helper()
	if a.status != status {
		t.Fatalf("got HTTP %d, want %d: %s", a.status, status, a.body)
	}
	for _, word := range words {
		if !strings.Contains(a.body, word) {
			t.Fatalf("%s does not hold %s", a.body, word)
		}
	}
	return a
}

// apiSocket speaks graphql-transport-ws.
type apiSocket struct {
	t    testing.TB
	ctx  context.Context
	conn *websocket.Conn
}

// dial opens a socket, with the browser's cookies, and sends its first message.
func (b cookieBrowser) dial(header http.Header, payload any) apiSocket {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), servertest.Patience)
	b.t.Cleanup(cancel)
	//nolint:bodyclose // the connection owns it
	conn, _, err := websocket.Dial(ctx, b.base+"/graphql", &websocket.DialOptions{HTTPClient: b.Client, HTTPHeader: header, Subprotocols: []string{"graphql-transport-ws"}})
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { _ = conn.CloseNow() })
	s := apiSocket{b.t, ctx, conn}
	s.send(servertest.Vars{"type": "connection_init", "payload": payload})
	return s
}

func (s apiSocket) send(message servertest.Vars) {
	s.t.Helper()
	if err := wsjson.Write(s.ctx, s.conn, message); err != nil {
		s.t.Fatal(err)
	}
}

// expect reads the next message, which must hold a text.
func (s apiSocket) expect(text string) apiSocket {
	s.t.Helper()
	if _, message, err := s.conn.Read(s.ctx); err != nil || !strings.Contains(string(message), text) {
		s.t.Fatalf("got %s and %v, want %s", message, err, text)
	}
	return s
}

// watch subscribes to the events of DAGs from the first on, and reads one.
func (s apiSocket) watch() apiSocket {
	s.t.Helper()
	s.expect("connection_ack")
	s.send(servertest.Vars{"type": "subscribe", "id": "1", "payload": servertest.Vars{"query": `subscription { events(after: "0", kinds: [DAG_CHANGE]) { dagName } }`}})
	return s.expect("dagName")
}

func (s apiSocket) expectForbidden() {
	s.t.Helper()
	s.expectClosed(4403)
}

func (s apiSocket) expectClosed(code websocket.StatusCode) {
	s.t.Helper()
	if _, message, err := s.conn.Read(s.ctx); websocket.CloseStatus(err) != code {
		s.t.Fatalf("got %s and %v, want the socket closed with %d", message, err, code)
	}
}
