// Package transport carries the GraphQL API over HTTP, server-sent events and WebSocket, and serves OpenLineage's HTTP API.
// It owns what happens before a resolver runs (authentication, and the limits on a request) and after it (encoding, which
// subscribers share). It knows the resolvers only as a [Backend].
//
// No resolver runs for a caller who is not authenticated or a request that is over a limit. A subscription ends when its
// caller's token does, and a slow client delays no other.
package transport

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"

	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
)

// Backend is what a Server needs from the resolvers.
type Backend struct {
	// Schema builds the executable schema. It is called at the first request, which keeps its cost out of start-up.
	Schema func() graphql.ExecutableSchema
	// BeginOperation returns the context in which the resolvers of one operation run.
	BeginOperation func(context.Context) context.Context
	// Query runs a query, and returns an error if that has passed its deadline.
	Query func(context.Context, func(context.Context)) error
	// PresentError turns a resolver's error into what the caller sees.
	PresentError graphql.ErrorPresenterFunc
	// InternalError logs a failure of the server's own, and returns the error that the caller gets instead.
	InternalError func(path string, err error) error

	// ReportLineage stores OpenLineage events, and refuses more than MaxLineageEvents at once.
	ReportLineage    func(context.Context, []json.RawMessage) (*model.LineageReceipt, error)
	MaxLineageEvents int
}

// Server makes the HTTP handlers of one backend.
type Server struct {
	backend Backend
	access  *access.Access
	fanout  *fanout
}

// NewServer returns a server whose callers are authenticated by a.
func NewServer(backend Backend, a *access.Access) *Server {
	return &Server{backend: backend, access: a, fanout: newFanout()}
}

// Handler serves the API over HTTP, WebSocket and server-sent events, to callers with a token or a session.
func (s *Server) Handler() http.Handler {
	server := sync.OnceValue(s.newExecutor)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		defer drainBody(w, request)()
		w.Header().Set("Cache-Control", "no-store")
		ctx, err := s.access.AuthenticateRequest(request)
		switch {
		// A browser cannot set headers on a WebSocket or read its refusal, so that waits for the first message.
		case isWebSocket(request) && (err == nil || request.Header.Get("Authorization") == ""):
			server().ServeHTTP(w, withSocket(request, ctx, err))
		case err != nil:
			s.access.Refuse(w, err)
		case request.ContentLength > maxBody:
			refuse(w, request, http.StatusRequestEntityTooLarge, errTooLarge())
		case request.Method != http.MethodGet && request.Method != http.MethodPost:
			w.Header().Set("Allow", "GET, POST")
			refuse(w, request, http.StatusMethodNotAllowed, refusal(api.BadInput, "send the request with POST, or a query with GET"))
		default:
			body, release, err := openBody(w, request)
			if err != nil {
				refuse(w, request, http.StatusBadRequest, refusal(api.BadInput, "%s", err))
				return
			}
			defer release()
			request.Body = io.NopCloser(body)
			server().ServeHTTP(w, keepText(request.WithContext(ctx)))
		}
	})
}

func (s *Server) newExecutor() *handler.Server {
	server := handler.New(s.backend.Schema())
	server.AddTransport(sockets{s})
	server.AddTransport(eventStream{})
	server.AddTransport(plainHTTP{})
	limits := newLimits()
	server.SetQueryCache(limits)
	server.SetParserTokenLimit(maxTokens)
	server.Use(limits)
	server.Use(new(jsonText))
	server.Use(extension.Introspection{})
	server.AroundOperations(admit)
	server.AroundOperations(s.operate)
	server.AroundFields(writeDirectly)
	server.SetErrorPresenter(s.backend.PresentError)
	server.SetRecoverFunc(recovered)
	return server
}

// writeDirectly lets long lists write themselves where they can.
func writeDirectly(ctx context.Context, resolve graphql.Resolver) (any, error) {
	value, err := resolve(ctx)
	if direct := model.Direct(ctx, value); direct != nil && err == nil {
		return direct, nil
	}
	return value, err
}
