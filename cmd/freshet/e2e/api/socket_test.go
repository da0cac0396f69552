package api_test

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

func openSocket(s *servertest.Server) servertest.Socket {
	return s.NewBrowser().Dial(nil, servertest.Vars{"authorization": "Bearer " + s.Token}).Expect("connection_ack")
}

const quietSubscription = `subscription { events(dags: ["none"]) { cursor } }`

func TestASocketFollowsItsProtocol(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	socket := openSocket(s)
	socket.Send(servertest.Vars{"type": "ping", "payload": servertest.Vars{"n": 1}})
	socket.Expect(`{"type":"pong","payload":{"n":1}}`)
	for range 2 { // an ID is free once its operation has ended, in any way
		socket.Ask(`a"`, `{ __typename }`).Expect(`{"id":"a\"","type":"next","payload":{"data":{"__typename":"Query"}}}`).Expect(`{"id":"a\"","type":"complete"}`)
		socket.Ask(`a"`, `{ nope }`).Expect(`"type":"error","payload":[{"message":"Cannot query field`)
		socket.Ask(`a"`, `subscription { events(after: "x") { cursor } }`).Expect("BAD_INPUT").Expect("complete")
		socket.Ask(`a"`, quietSubscription).Send(servertest.Vars{"type": "complete", "id": `a"`})
	}
	socket.Ask("large", `{ __typename }`+strings.Repeat(" ", 500_000)).Expect("Query").Expect("complete")
	for i := range 1000 {
		socket.Ask(strconv.Itoa(i), quietSubscription)
	}
	socket.Ask("more", quietSubscription).Expect("LIMIT_EXCEEDED")
	socket.Ask("7", quietSubscription).ExpectClosed(4409)

	for text, code := range map[string]websocket.StatusCode{
		`{"type": "connection_init"}`: 4429, `[]`: 4400, `{"type": "start", "id": "1"}`: 4400, `{"type": "subscribe", "id": "1"}`: 4400,
		`{"type": "subscribe", "payload": {"query": "{ version }"}}`: 4400,
	} {
		socket := openSocket(s)
		if err := wsjson.Write(socket.Ctx, socket.Conn, json.RawMessage(text)); err != nil {
			t.Fatal(err)
		}
		socket.ExpectClosed(code)
	}
}

func TestASocketDoesNothingBeforeItsClientSignsIn(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	dial := func(protocol string) servertest.Socket {
		//nolint:bodyclose // the connection owns it
		conn, _, err := websocket.Dial(t.Context(), s.Base+"/graphql", &websocket.DialOptions{Subprotocols: []string{protocol},
			HTTPHeader: http.Header{"Authorization": {"Bearer " + s.Token}}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.CloseNow() })
		return servertest.Socket{T: t, Ctx: t.Context(), Conn: conn}
	}
	dial("graphql-ws").ExpectClosed(4406)
	dial("graphql-transport-ws").Ask("1", "{ version }").ExpectClosed(4401)
	dial("graphql-transport-ws").Ask("1", strings.Repeat(" ", 65<<10)).ExpectClosed(websocket.StatusMessageTooBig)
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
		stream, socket := s.Subscribe(query, nil), openSocket(s).Ask("1", query)
		defer stream.Close()
		socket.Send(servertest.Vars{"type": "ping"})
		socket.Expect("pong")
		readers = append(readers, func(into *data) error { return stream.Next(into) }, func(into *data) error {
			var m struct{ Payload struct{ Data *data } }
			m.Payload.Data = into
			return wsjson.Read(socket.Ctx, socket.Conn, &m)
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
		socket.Ask(id, []string{`subscription { events(after: "0") { cursor } }`, `{ runs(first: 1) { edges { node { taskInstances { edges { node { log } } } } } } }`}[round%2])
		socket.Send(servertest.Vars{"type": "complete", "id": id})
		socket.Send(servertest.Vars{"type": "ping"})
		for m := (struct{ ID, Type string }{}); m.Type != "pong"; {
			m.ID = id
			if err := wsjson.Read(socket.Ctx, socket.Conn, &m); err != nil || m.ID != id || m.Type == "error" {
				t.Fatalf("in round %d came %+v, %v", round, m, err)
			}
		}
		socket.Ask(id, `{ dag(name: "d") { name } }`).Expect(`{"dag":{"name":"d"}}`).Expect("complete")
	}
}
