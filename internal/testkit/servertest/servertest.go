// Package servertest runs a whole server inside a test, and talks to it as a user would.
// A package that uses it needs a TestMain that calls Main.
package servertest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
	"github.com/freshet-dev/freshet/runner/sandbox"
)

// Server is a running server with a client for it.
type Server struct {
	*server.Server
	Client
	Config server.Config
}

// Client talks to a server with a token. Its methods fail the test unless they return an error.
type Client struct {
	T     testing.TB
	Base  string
	Token string
}

// Vars are the variables of an operation.
type Vars = map[string]any

// Each runs a test against a new server on SQLite, and against one on PostgreSQL.
func Each(t *testing.T, test func(t *testing.T, s *Server), options ...func(*server.Config)) {
	t.Helper()
	t.Parallel()
	storetest.Each(t, func(t *testing.T, url string) { test(t, Start(t, url, options...)) })
}

// Start starts a server that stops with the test: on SQLite if database is empty.
func Start(t testing.TB, database string, options ...func(*server.Config)) *Server {
	t.Helper()
	data := t.TempDir()
	if database == "" {
		data = storetest.Folder(t)
	}
	s := &Server{Client: Client{T: t}, Config: server.Config{Listen: "127.0.0.1:0", Data: data, Database: database, Slots: 8,
		Drain: -1, Logger: zerolog.New(zerolog.NewTestWriter(t)).Level(zerolog.WarnLevel)}}
	s.Config.TrustAuthors = sandbox.Check() != nil // or no author's task would run on such a machine
	for _, option := range options {
		option(&s.Config)
	}
	s.start()
	t.Cleanup(func() { s.Stop() })
	return s
}

// Slots is the option for the number of the local runner's slots.
func Slots(count int) func(*server.Config) { return func(c *server.Config) { c.Slots = count } }

func (s *Server) start() {
	s.T.Helper()
	running, err := server.Start(context.Background(), s.Config)
	if err != nil {
		s.T.Fatal(err)
	}
	s.Server, s.Base, s.Token = running, running.URL, running.AdminToken
}

// Restart stops the server and starts it on the same store, with Config as it then is.
func (s *Server) Restart() {
	s.T.Helper()
	s.Stop()
	http.DefaultClient.CloseIdleConnections() // a POST on one that the old server has closed would not be sent again
	s.start()
}

// As returns a client with another token.
func (c Client) As(token string) Client { return Client{c.T, c.Base, token} }

// Error is the first error of a response.
type Error struct {
	Status     int
	Message    string
	Extensions struct{ Code string }
}

func (e *Error) Error() string { return e.Extensions.Code + ": " + e.Message }

// Post sends an operation, and returns the response for the caller to close.
func (c Client) Post(ctx context.Context, query string, vars Vars, accept string) (*http.Response, error) {
	body, err := json.Marshal(map[string]any{"query": query, "variables": vars})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Base+"/graphql", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {accept}, "Authorization": {"Bearer " + c.Token}}
	return http.DefaultClient.Do(request)
}

// Try runs an operation, and decodes its data into a value unless that is nil. A refusal is an *Error.
func (c Client) Try(query string, vars Vars, into any) error {
	response, err := c.Post(context.Background(), query, vars, "application/json")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return decode(response.StatusCode, text, into)
}

func decode(status int, text []byte, into any) error {
	var answer struct {
		Data   json.RawMessage
		Errors []*Error
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return fmt.Errorf("HTTP %d: %.200s", status, text)
	}
	if len(answer.Errors) > 0 {
		answer.Errors[0].Status = status
		return answer.Errors[0]
	}
	if into == nil {
		return nil
	}
	return json.Unmarshal(answer.Data, into)
}

// Do is Try for an operation that must succeed.
func (c Client) Do(query string, vars Vars, into any) {
	c.T.Helper()
	if err := c.Try(query, vars, into); err != nil {
		c.T.Fatalf("%.120s: %v", query, err)
	}
}

// Refused runs an operation that must fail with a code, and with a message that holds each of the words.
func (c Client) Refused(query string, vars Vars, code string, words ...string) {
	c.T.Helper()
	err := c.Try(query, vars, nil)
	if err == nil || !strings.HasPrefix(err.Error(), code+": ") {
		c.T.Fatalf("%.120s: got %v, want %s", query, err, code)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			c.T.Errorf("%q does not mention %q", err, word)
		}
	}
}

// Patience is how long a test waits for something that should happen at once.
const Patience = 45 * time.Second

// Until waits for a condition to hold.
func (c Client) Until(what string, holds func() bool) {
	c.T.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			c.T.Fatalf("waited in vain for %s", what)
		}
		time.Sleep(pause)
	}
}
