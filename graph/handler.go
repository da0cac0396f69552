package graph

import (
	"net/http"
	"sync"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"

	"github.com/freshet-dev/freshet/graph/generated"
	"github.com/freshet-dev/freshet/internal/api"
)

// Handler serves the API over HTTP, WebSocket and server-sent events, to callers with a token or a session.
func (r *Resolver) Handler() http.Handler {
	server := sync.OnceValue(r.newServer)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		defer drainBody(w, request)()
		w.Header().Set("Cache-Control", "no-store")
		ctx, err := r.access.AuthenticateRequest(request)
		switch {
		// A browser cannot set headers on a WebSocket or read its refusal, so that waits for the first message.
		case isWebSocket(request) && (err == nil || request.Header.Get("Authorization") == ""):
			server().ServeHTTP(w, withSocket(request, ctx, err))
		case err != nil:
			r.access.Refuse(w, err)
		case request.ContentLength > maxBody:
			refuse(w, request, http.StatusRequestEntityTooLarge, errTooLarge())
		case request.Method != http.MethodGet && request.Method != http.MethodPost:
			w.Header().Set("Allow", "GET, POST")
			refuse(w, request, http.StatusMethodNotAllowed, refusal(api.BadInput, "send the request with POST, or a query with GET"))
		default:
			request.Body = http.MaxBytesReader(w, request.Body, maxBody)
			server().ServeHTTP(w, keepText(request.WithContext(ctx)))
		}
	})
}

func (r *Resolver) newServer() *handler.Server {
	server := handler.New(generated.NewExecutableSchema(generated.Config{Resolvers: r}))
	server.AddTransport(sockets{r})
	server.AddTransport(eventStream{})
	server.AddTransport(plainHTTP{})
	limits := newLimits()
	server.SetQueryCache(limits)
	server.SetParserTokenLimit(maxTokens)
	server.Use(limits)
	server.Use(new(jsonText))
	server.Use(extension.Introspection{})
	server.AroundOperations(r.admit)
	server.AroundOperations(r.operate)
	server.SetErrorPresenter(r.present)
	server.SetRecoverFunc(recovered)
	return server
}
