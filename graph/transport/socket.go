package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/coder/websocket"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/cork"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// sockets is graphql-transport-ws. gqlgen's own transport encodes each event twice more for each subscriber, and sends it
// alone; it also loses the text of variables, and cannot be told to close with a code.
type sockets struct{ *Server }

const (
	socketProtocol = "graphql-transport-ws"

	initTimeout   = 10 * time.Second
	maxInit       = 64 << 10 // of a message from a client that has not yet signed in
	maxOperations = 1000     // under way on one socket
)

// Codes of the protocol.
const (
	closeBadRequest    websocket.StatusCode = 4400
	closeUnauthorized  websocket.StatusCode = 4401
	closeForbidden     websocket.StatusCode = 4403 // its clients try again, which suits one whose grants have changed
	closeNotAcceptable websocket.StatusCode = 4406
	closeInitTimeout   websocket.StatusCode = 4408
	closeDuplicate     websocket.StatusCode = 4409
	closeInitAgain     websocket.StatusCode = 4429
	closeInternal      websocket.StatusCode = 4500
)

// socket is one WebSocket, from its request on.
type socket struct {
	caller  *authz.Principal // by the request's header or cookie, or else
	refusal error

	server   *Server
	executor graphql.GraphExecutor
	conn     *websocket.Conn
	writing  sync.Mutex
	together func(func() error) error

	mu      sync.Mutex
	active  map[string]context.CancelFunc // by the client's ID
	running sync.WaitGroup
}

type socketKey struct{}

type message struct {
	ID      string          `json:"id,omitempty"`
	Type    string          `json:"type"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

func isWebSocket(request *http.Request) bool {
	return request.Method == http.MethodGet && strings.EqualFold(request.Header.Get("Upgrade"), "websocket")
}

func withSocket(request *http.Request, signedIn context.Context, refusal error) *http.Request {
	s := &socket{refusal: refusal, together: cork.For(request), active: map[string]context.CancelFunc{}}
	if refusal == nil {
		s.caller = authz.Caller(signedIn)
	}
	return request.WithContext(context.WithValue(access.WithAddress(request), socketKey{}, s))
}

func (sockets) Supports(request *http.Request) bool { return isWebSocket(request) }

func (t sockets) Do(w http.ResponseWriter, request *http.Request, executor graphql.GraphExecutor) {
	// A page of another origin may connect, but its cookie has been set aside: it needs a token.
	conn, err := websocket.Accept(protocolSpeller{w}, request, &websocket.AcceptOptions{Subprotocols: []string{socketProtocol}, InsecureSkipVerify: true})
	if err != nil {
		return // it has answered
	}
	s := request.Context().Value(socketKey{}).(*socket)
	s.server, s.executor, s.conn = t.Server, executor, conn
	ctx, cancel := context.WithCancel(request.Context())
	defer s.running.Wait()
	defer cancel()
	if conn.Subprotocol() != socketProtocol {
		s.close(closeNotAcceptable, "ask for the subprotocol "+socketProtocol)
		return
	}
	s.close(s.serve(ctx))
}

func (s *socket) close(code websocket.StatusCode, reason string) { _ = s.conn.Close(code, reason) }

// serve reads messages until the socket is to be closed, and says why.
func (s *socket) serve(ctx context.Context) (websocket.StatusCode, string) {
	late := time.AfterFunc(initTimeout, func() { s.close(closeInitTimeout, "no connection_init came") })
	defer late.Stop()
	s.conn.SetReadLimit(maxInit)
	var signedIn context.Context
	for {
		_, text, err := s.conn.Read(ctx)
		if err != nil {
			return websocket.StatusGoingAway, ""
		}
		var m message
		switch err := json.Unmarshal(text, &m); {
		case err != nil:
			return closeBadRequest, "a message must be a JSON object with a type"
		case m.Type == "ping":
			s.send(ctx, message{Type: "pong"}, m.Payload)
		case m.Type == "pong":
		case m.Type == "connection_init" && signedIn != nil:
			return closeInitAgain, "connection_init came twice"
		case m.Type == "connection_init":
			late.Stop()
			var given struct{ Authorization string }
			if m.Payload != nil && json.Unmarshal(m.Payload, &given) != nil {
				return closeBadRequest, `a payload must be an object, such as {"Authorization": "Bearer TOKEN"}`
			}
			signedIn, err = s.signIn(ctx, given.Authorization)
			if api.CodeOf(err) == api.Unavailable {
				return websocket.StatusTryAgainLater, string(api.Unavailable)
			} else if err != nil {
				return closeForbidden, string(api.CodeOf(err))
			}
			s.conn.SetReadLimit(maxBody)
			s.send(ctx, message{Type: "connection_ack"}, nil)
			s.running.Go(func() { pingUntilDone(ctx, func() { s.send(ctx, message{Type: "ping"}, nil) }) })
		case m.ID == "" || m.Type != "subscribe" && m.Type != "complete":
			return closeBadRequest, "the message has no ID, or a type that " + socketProtocol + " lacks"
		case signedIn == nil:
			return closeUnauthorized, "send connection_init first"
		case m.Type == "complete":
			s.end(ctx, m.ID)
		default:
			if code, reason := s.subscribe(signedIn, m); code != 0 {
				return code, reason
			}
		}
	}
}

func (s *socket) signIn(ctx context.Context, header string) (context.Context, error) {
	signedIn, err := authz.With(ctx, s.caller), s.refusal
	if header != "" {
		signedIn, err = s.server.access.Authenticate(ctx, access.Bearer(header))
	}
	if err != nil {
		return nil, err
	}
	return untilEnded(signedIn, func() { s.close(closeForbidden, string(api.Unauthenticated)) }), nil
}

// subscribe starts an operation. A subscription is live before the next message is read.
func (s *socket) subscribe(ctx context.Context, m message) (websocket.StatusCode, string) {
	params := new(graphql.RawParams)
	if decodeOne(bytes.NewReader(m.Payload), params) != nil || params.Query == "" {
		return closeBadRequest, `a payload must be an object, such as {"query": "{ version }"}`
	}
	ctx, cancel := context.WithCancel(withText(graphql.StartOperationTrace(ctx), m.Payload))
	s.mu.Lock()
	taken, full := s.active[m.ID] != nil, len(s.active) >= maxOperations
	s.active[m.ID] = cancel
	s.mu.Unlock()
	if taken {
		return closeDuplicate, "an operation with that ID is under way"
	}
	fail := func(errs ...*gqlerror.Error) { s.send(ctx, message{ID: m.ID, Type: "error"}, jsontext.Must(errs)) }
	if full {
		fail(refusal(api.LimitExceeded, "a WebSocket may have %d operations under way", maxOperations))
		return 0, ""
	}
	operation, errs := s.executor.CreateOperationContext(ctx, params)
	if errs != nil {
		fail(s.executor.DispatchError(graphql.WithOperationContext(ctx, operation), errs).Errors...)
		return 0, ""
	}
	next, live := s.executor.DispatchOperation(ctx, operation)
	s.running.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				s.close(closeInternal, s.server.backend.InternalError("a WebSocket", recovered(ctx, cause)).Error())
			}
		}()
		relay(live, next, func(payloads [][]byte) { s.send(ctx, message{ID: m.ID, Type: "next"}, payloads...) })
		s.send(ctx, message{ID: m.ID, Type: "complete"}, nil)
	})
	return 0, ""
}

// end frees an ID and stops its operation, unless ctx has ended: the ID may then be a later operation's.
func (s *socket) end(ctx context.Context, id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	cancel := s.active[id]
	if cancel == nil || ctx.Err() != nil {
		return false
	}
	delete(s.active, id)
	cancel()
	return true
}

// send writes one message for each payload, which is JSON or nil. It gives up on a client that has stopped reading.
// Once ctx has ended it writes nothing: either the client wants no more, or it is to resume what has not completed.
func (s *socket) send(ctx context.Context, head message, payloads ...[]byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if last := head.Type == "complete" || head.Type == "error"; ctx.Err() != nil || last && !s.end(ctx, head.ID) {
		return
	}
	drop := func() { _ = s.conn.CloseNow() }
	defer time.AfterFunc(writeTimeout, drop).Stop()
	bare := jsontext.Must(head)
	text := fmt.Appendf(nil, `%s,"payload":`, bare[:len(bare)-1])
	opening := len(text)
	if s.together(func() (err error) {
		for i := 0; i < len(payloads) && err == nil; i++ {
			whole := bare
			if payloads[i] != nil {
				text = append(append(text[:opening], payloads[i]...), '}')
				whole = text
			}
			err = s.conn.Write(context.Background(), websocket.MessageText, whole)
		}
		return err
	}) != nil {
		drop()
	}
}
