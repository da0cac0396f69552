package graph

import (
	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/graph/generated"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/ingest"
)

// NewServer returns the resolvers as callers reach them over the network.
func (r *Resolver) NewServer() *transport.Server {
	return transport.NewServer(transport.Backend{
		Schema:           func() graphql.ExecutableSchema { return generated.NewExecutableSchema(generated.Config{Resolvers: r}) },
		BeginOperation:   withLoaders,
		Query:            r.state.Store.Query,
		PresentError:     r.present,
		InternalError:    r.fault,
		ReportLineage:    r.Mutation().ReportLineage,
		MaxLineageEvents: ingest.MaxLineageEvents,
	}, r.access)
}
