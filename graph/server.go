package graph

import (
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/graph/generated"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/ingest"
)

// NewServer returns the resolvers as callers reach them over the network.
func (r *Resolver) NewServer() *transport.Server {
	return transport.NewServer(transport.Backend{
		Schema:           r.executableSchema,
		BeginOperation:   withLoaders,
		Query:            r.state.Store.Query,
		PresentError:     r.present,
		InternalError:    r.fault,
		ReportLineage:    r.Mutation().ReportLineage,
		MaxLineageEvents: ingest.MaxLineageEvents,
	}, r.access)
}

// standardize guards the one parsed schema that all the servers of a process share.
var standardize sync.Once

func (r *Resolver) executableSchema() graphql.ExecutableSchema {
	executable := generated.NewExecutableSchema(generated.Config{Resolvers: r})
	standardize.Do(func() { transport.DropDraftLocations(executable.Schema()) })
	return executable
}
