package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func (s apiSocket) ask(id, query string) apiSocket {
	s.t.Helper()
	s.send(servertest.Vars{"type": "subscribe", "id": id, "payload": servertest.Vars{"query": query}})
	return s
}

func openSocket(s *servertest.Server) apiSocket {
	return newCookieBrowser(s.Client).dial(nil, servertest.Vars{"authorization": "Bearer " + s.Token}).expect("connection_ack")
}

const quietSubscription = `subscription { events(dags: ["none"]) { cursor } }`

func TestASocketFollowsItsProtocol(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	socket := openSocket(s)
	socket.send(servertest.Vars{"type": "ping", "payload": servertest.Vars{"n": 1}})
	socket.expect(`{"type":"pong","payload":{"n":1}}`)
	for range 2 { // an ID is free once its operation has ended, in any way
		socket.ask(`a"`, `{ __typename }`).expect(`{"id":"a\"","type":"next","payload":{"data":{"__typename":"Query"}}}`).expect(`{"id":"a\"","type":"complete"}`)
		socket.ask(`a"`, `{ nope }`).expect(`"type":"error","payload":[{"message":"Cannot query field`)
		socket.ask(`a"`, `subscription { events(after: "x") { cursor } }`).expect("BAD_INPUT").expect("complete")
		socket.ask(`a"`, quietSubscription).send(servertest.Vars{"type": "complete", "id": `a"`})
	}
	socket.ask("large", `{ __typename }`+strings.Repeat(" ", 500_000)).expect("Query").expect("complete")
	for i := range 1000 {
		socket.ask(strconv.Itoa(i), quietSubscription)
	}
	socket.ask("more", quietSubscription).expect("LIMIT_EXCEEDED")
	socket.ask("7", quietSubscription).expectClosed(4409)

	for text, code := range map[string]websocket.StatusCode{
		`{"type": "connection_init"}`: 4429, `[]`: 4400, `{"type": "start", "id": "1"}`: 4400, `{"type": "subscribe", "id": "1"}`: 4400,
		`{"type": "subscribe", "payload": {"query": "{ version }"}}`: 4400,
	} {
		socket := openSocket(s)
		if err := wsjson.Write(socket.ctx, socket.conn, json.RawMessage(text)); err != nil {
			t.Fatal(err)
		}
		socket.expectClosed(code)
	}
}

func TestASocketDoesNothingBeforeItsClientSignsIn(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	dial := func(protocol string) apiSocket {
		//nolint:bodyclose // the connection owns it
		conn, _, err := websocket.Dial(t.Context(), s.Base+"/graphql", &websocket.DialOptions{Subprotocols: []string{protocol},
			HTTPHeader: http.Header{"Authorization": {"Bearer " + s.Token}}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.CloseNow() })
		return apiSocket{t, t.Context(), conn}
	}
	dial("graphql-ws").expectClosed(4406)
	dial("graphql-transport-ws").ask("1", "{ version }").expectClosed(4401)
	dial("graphql-transport-ws").ask("1", strings.Repeat(" ", 65<<10)).expectClosed(websocket.StatusMessageTooBig)
}

// Subscribers that ask alike share what is encoded, and each write holds many events.
func TestEachSubscriberGetsEachEventOnceAndInOrder(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	const query, tasks = `subscription { events(dags: ["d"], kinds: [TASK_STATE]) { cursor mapIndex } }`, 3000
	s.Apply(`{name: d, tasks: [{name: t, expand: {x: [%s0]}}]}`, strings.Repeat("0, ", tasks-1))
	type data struct {
		Events struct {
			Cursor   int `json:",string"`
			MapIndex int
		}
	}
	var readers []func(*data) error
	for range 3 {
		stream, socket := s.Subscribe(query, nil), openSocket(s).ask("1", query)
		defer stream.Close()
		socket.send(servertest.Vars{"type": "ping"})
		socket.expect("pong")
		readers = append(readers, func(into *data) error { return stream.Next(into) }, func(into *data) error {
			var m struct{ Payload struct{ Data *data } }
			m.Payload.Data = into
			return wsjson.Read(socket.ctx, socket.conn, &m)
		})
	}
	s.Trigger("d")
	for i, read := range readers {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			for last, seen := 0, map[int]bool{}; len(seen) < tasks; {
				var got data
				if err := read(&got); err != nil || got.Events.Cursor <= last || seen[got.Events.MapIndex] {
					t.Fatalf("after %d events, to cursor %d: %+v, %v", len(seen), last, got, err)
				}
				last, seen[got.Events.MapIndex] = got.Events.Cursor, true
			}
		})
	}
}

// Its ID may be another operation's by then.
func TestNothingIsSentOfAnOperationThatItsClientHasCompleted(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`{name: d, tasks: [{name: t, expand: {x: [%s0]}}]}`, strings.Repeat("0, ", 300))
	s.Trigger("d")
	s.Succeeded("d", 1)
	socket := openSocket(s)
	for round := range 100 {
		id := strconv.Itoa(round)
		socket.ask(id, []string{`subscription { events(after: "0") { cursor } }`, `{ runs(first: 1) { edges { node { taskInstances { edges { node { log } } } } } } }`}[round%2])
		socket.send(servertest.Vars{"type": "complete", "id": id})
		socket.send(servertest.Vars{"type": "ping"})
		for m := (struct{ ID, Type string }{}); m.Type != "pong"; {
			m.ID = id
			if err := wsjson.Read(socket.ctx, socket.conn, &m); err != nil || m.ID != id || m.Type == "error" {
				t.Fatalf("in round %d came %+v, %v", round, m, err)
			}
		}
		socket.ask(id, `{ dag(name: "d") { name } }`).expect(`{"dag":{"name":"d"}}`).expect("complete")
	}
}
