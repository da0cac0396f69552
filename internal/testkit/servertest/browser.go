package servertest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// Browser keeps cookies, and follows no redirect.
type Browser struct {
	T    testing.TB
	Base string
	*http.Client
}

// Answer is an HTTP response that has been read.
type Answer struct {
	status int
	Header http.Header
	Body   string
}

// NewBrowser returns a browser with no cookies.
func (c Client) NewBrowser() Browser {
	jar, _ := cookiejar.New(nil)
	return Browser{c.T, c.Base, &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

// Send takes headers as names and values in turn.
func (b Browser) Send(method, url, body string, headers ...string) Answer {
	b.T.Helper()
	if strings.HasPrefix(url, "/") {
		url = b.Base + url
	}
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		b.T.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := b.Do(request)
	if err != nil {
		b.T.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return Answer{response.StatusCode, response.Header, string(text)}
}

// SignIn trades a token for a session cookie.
func (b Browser) SignIn(token string) Answer {
	b.T.Helper()
	return b.Send("POST", "/auth/session", `{"token": "`+token+`"}`)
}

// Ask posts an operation with the cookies.
func (b Browser) Ask(query string, vars Vars, headers ...string) Answer {
	b.T.Helper()
	body, _ := json.Marshal(Vars{"query": query, "variables": vars})
	return b.Send("POST", "/graphql", string(body), headers...)
}

// Expect checks the status, and that the body holds each of the words.
func (a Answer) Expect(t testing.TB, status int, words ...string) Answer {
	t.Helper()
	if a.status != status {
		t.Fatalf("got HTTP %d, want %d: %s", a.status, status, a.Body)
	}
	for _, word := range words {
		if !strings.Contains(a.Body, word) {
			t.Fatalf("%s does not hold %s", a.Body, word)
		}
	}
	return a
}

// Dial opens a socket, with the browser's cookies, and sends its first message.
func (b Browser) Dial(header http.Header, payload any) Socket {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	b.T.Cleanup(cancel)
	//nolint:bodyclose // the connection owns it
	conn, _, err := websocket.Dial(ctx, b.Base+"/graphql", &websocket.DialOptions{HTTPClient: b.Client, HTTPHeader: header, Subprotocols: []string{"graphql-transport-ws"}})
	if err != nil {
		b.T.Fatal(err)
	}
	b.T.Cleanup(func() { _ = conn.CloseNow() })
	s := Socket{b.T, ctx, conn}
	s.Send(Vars{"type": "connection_init", "payload": payload})
	return s
}
