package servertest

import (
	"context"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// Socket speaks graphql-transport-ws.
type Socket struct {
	T    testing.TB
	Ctx  context.Context
	Conn *websocket.Conn
}

// Send writes one message.
func (s Socket) Send(message Vars) {
	s.T.Helper()
	if err := wsjson.Write(s.Ctx, s.Conn, message); err != nil {
		s.T.Fatal(err)
	}
}

// Expect reads the next message, which must hold a text.
func (s Socket) Expect(text string) Socket {
	s.T.Helper()
	if _, message, err := s.Conn.Read(s.Ctx); err != nil || !strings.Contains(string(message), text) {
		s.T.Fatalf("got %s and %v, want %s", message, err, text)
	}
	return s
}

// Watch subscribes to the events of DAGs from the first on, and reads one.
func (s Socket) Watch() Socket {
	s.T.Helper()
	s.Expect("connection_ack")
	s.Send(Vars{"type": "subscribe", "id": "1", "payload": Vars{"query": `subscription { events(after: "0", kinds: [DAG_CHANGE]) { dagName } }`}})
	return s.Expect("dagName")
}

// ExpectForbidden waits for the close code of a refused caller.
func (s Socket) ExpectForbidden() {
	s.T.Helper()
	s.ExpectClosed(4403)
}

// ExpectClosed checks that the next thing to come is a close with this code.
func (s Socket) ExpectClosed(code websocket.StatusCode) {
	s.T.Helper()
	if _, message, err := s.Conn.Read(s.Ctx); websocket.CloseStatus(err) != code {
		s.T.Fatalf("got %s and %v, want the socket closed with %d", message, err, code)
	}
}

// Ask starts an operation.
func (s Socket) Ask(id, query string) Socket {
	s.T.Helper()
	s.Send(Vars{"type": "subscribe", "id": id, "payload": Vars{"query": query}})
	return s
}
