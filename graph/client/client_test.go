package client_test

import (
	"context"
	"errors"
	"fmt"
	"go/build"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/graph/client"
)

var serverURL, token string

func TestMain(m *testing.M) {
	data, err := os.MkdirTemp("", "freshet")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(data)
	running, err := server.Start(context.Background(), server.Config{Listen: "127.0.0.1:0", Data: data, Slots: 2})
	if err != nil {
		log.Print(err)
	} else {
		defer running.Stop()
		serverURL, token = running.URL, running.AdminToken
	}
	m.Run()
}

// Another module could not name a type of an internal package, and should not have to build the server.
func TestItImportsNothingOfTheServer(t *testing.T) {
	found, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range found.Imports {
		if strings.Contains(path, "freshet") {
			t.Errorf("it imports %s", path)
		}
	}
}

func TestRefusalsHaveCodesAndProblems(t *testing.T) {
	_, err := client.ApplyDags(t.Context(), client.New(serverURL, token), []client.DagSourceInput{{Source: "name: a\nshedule: '@daily'"}}, false)
	if refusal, _ := errors.AsType[*client.Error](err); client.Code(err) != client.CodeInvalidDag || refusal.Problems[0].Line != 2 {
		t.Errorf("got %#v", err)
	}
	twins := []client.DagSourceInput{{Source: "{name: a, tasks: [{name: a}]}"}, {Source: "{name: a, tasks: [{name: b}]}"}}
	if _, err := client.ApplyDags(t.Context(), client.New(serverURL, token), twins, false); client.Code(err) != client.CodeInvalidDag {
		t.Errorf("two texts with one name: %v", err)
	}
	for want, c := range map[string]*client.Client{
		client.CodeUnauthenticated: client.New(serverURL, "wrong"),
		client.CodeBadInput:        client.New("localhost:8080", token),
	} {
		_, err := client.EventCursor(t.Context(), c)
		_, streamErr := client.Subscribe[any](t.Context(), c, "subscription { events { cursor } }", nil)
		if client.Code(err) != want || client.Code(streamErr) != want {
			t.Errorf("got %v and %v, want %s", err, streamErr, want)
		}
	}
	for _, err := range client.New(serverURL, token).Events(t.Context(), client.EventFilter{After: "nonsense"}) {
		if client.Code(err) != client.CodeBadInput {
			t.Errorf("a bad cursor: %v", err)
		}
	}
}

// A runner gives up on a refusal, and waits out anything else.
func TestWhatAProxySaysIsNoRefusal(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"a page":    func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"not found": http.NotFound,
		"a redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, serverURL+"/graphql", http.StatusTemporaryRedirect)
		},
		"its own errors": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadGateway)
			_, _ = io.WriteString(w, `{"errors": [{"message": "no upstream"}]}`)
		},
	} {
		proxy := httptest.NewServer(handler)
		if _, err := client.EventCursor(t.Context(), client.New(proxy.URL, token)); client.Code(err) != client.CodeUnavailable {
			t.Errorf("%s: %v", name, err)
		}
		proxy.Close()
	}
}

// cutter ends each stream after some bytes, which is mostly in the middle of a message.
type cutter struct{ bytes atomic.Int64 }

func (c *cutter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, c.bytes.Add(150)), response.Body}
	}
	return response, err
}

func TestEventsResumeWhereverTheStreamIsCut(t *testing.T) {
	c, flaky := client.New(serverURL, token), client.New(serverURL, token)
	flaky.HTTP.Transport = new(cutter)
	broke := false
	flaky.OnBreak = func(error) { broke = true }
	before, err := client.EventCursor(t.Context(), c)
	update := func(n int) {
		if err == nil {
			_, err = client.UpdateDataset(t.Context(), c, fmt.Sprint("s3://lake/", n), nil, nil, nil, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	n := 0
	update(n)
	for event, err := range flaky.Events(t.Context(), client.EventFilter{After: before.EventCursor, Kinds: []client.EventKind{client.EventKindDatasetUpdate}}) {
		if err != nil || *event.DatasetUri != fmt.Sprint("s3://lake/", n) {
			t.Fatalf("event %d is %+v, %v", n, event, err)
		}
		n++
		if n == 6 {
			break
		}
		update(n)
	}
	if !broke {
		t.Error("the stream never broke")
	}
}
