package graph

import (
	"context"
	"net/http"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/freshet-dev/freshet/graph/airflowapi"
)

// AirflowHandler returns the resolvers as callers of Airflow's REST API reach them. Its routes are built at the first request.
func (r *Resolver) AirflowHandler() http.Handler {
	begin := func(ctx context.Context) context.Context {
		return withLoaders(graphql.WithOperationContext(ctx, &graphql.OperationContext{Operation: &ast.OperationDefinition{Operation: ast.Query}}))
	}
	handler := sync.OnceValue(func() http.Handler {
		return airflowapi.Handler(airflowapi.Backend{Resolvers: r, DB: r.db, Graphs: r.state.Graphs, Access: r.access, Now: r.state.Now,
			BeginOperation: begin, Query: r.state.Store.Query, InternalError: r.fault})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { handler().ServeHTTP(w, request) })
}
