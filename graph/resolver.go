// Package graph is the GraphQL API: the only way in, for people, tools, runners and the scheduler alike.
// Its resolvers translate; the rules are in the packages that they call.
package graph

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/datasetdeclaration"
	"github.com/freshet-dev/freshet/ent/intercept"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/state"
	"github.com/freshet-dev/freshet/internal/values"
)

// Resolver is the root of the resolvers.
type Resolver struct {
	// TryConnection answers testConnection. Whoever serves the API sets it, since only the runner's packages know the protocols.
	TryConnection func(context.Context, *api.Connection) (message string, ok bool)

	state  *state.State
	access *access.Access
	db     *ent.Client // sees only what the caller may
	log    zerolog.Logger

	largeOutput chan struct{} // full while a request keeps many logs or XComs in memory
}

// NewResolver returns the resolvers of a server.
func NewResolver(s *state.State, a *access.Access, log zerolog.Logger) *Resolver {
	return &Resolver{state: s, access: a, db: withoutDistinct(access.Guard(s.Store)), log: log, largeOutput: make(chan struct{}, 1)}
}

// withoutDistinct keeps ent from selecting DISTINCT when it follows an edge, which PostgreSQL refuses for a table with a
// json column. An edge from one row repeats none.
func withoutDistinct(client *ent.Client) *ent.Client {
	client.Intercept(intercept.TraverseFunc(func(_ context.Context, q intercept.Query) error {
		q.Unique(false)
		return nil
	}))
	return client
}

// Local is the resolvers as the scheduler and the runner in this process call them: with no JSON, and the same checks.
type Local struct {
	*mutationResolver
	*subscriptionResolver
	state *state.State
}

// Local returns the resolvers for callers in this process.
func (r *Resolver) Local() *Local {
	return &Local{&mutationResolver{r}, &subscriptionResolver{r}, r.state}
}

// FeedHead returns the number of the latest event.
func (l *Local) FeedHead(ctx context.Context) (int, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return 0, err
	}
	return l.state.Feed.Position(ctx, nil)
}

// ReadEvents returns events that follow the one numbered after, or else a channel that closes when there may be some.
func (l *Local) ReadEvents(ctx context.Context, after int) ([]*api.Event, <-chan struct{}, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return nil, nil, err
	}
	return l.state.Feed.Read(ctx, after)
}

// ReadFacts returns a reader of the stored state, for one pass of the scheduler.
func (l *Local) ReadFacts(ctx context.Context) (plan.Reader, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return nil, err
	}
	// Its queries are short, and one that can be cancelled costs a goroutine.
	return facts.New(context.WithoutCancel(ctx), l.state.Store.Read, l.state.Graphs), nil
}

// ReadSettings returns a reader of all variables and connections, for the Python files of the DAG folder as they load.
func (l *Local) ReadSettings(ctx context.Context) (*values.Source, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return nil, err
	}
	return &values.Source{Ctx: ctx, DB: l.state.Store.Read, Keys: l.state.Keys}, nil
}

// FollowedFiles returns the files of the DAG folder that have an active DAG or a dataset's document.
func (l *Local) FollowedFiles(ctx context.Context) ([]string, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return nil, err
	}
	db := l.state.Store.Read
	ofDags, err := db.Dag.Query().Where(entdag.Synced(true), entdag.Active(true)).Unique(true).Select(entdag.FieldFile).Strings(ctx)
	if err != nil {
		return nil, err
	}
	ofDatasets, err := db.DatasetDeclaration.Query().Where(datasetdeclaration.FileGT("")).Unique(true).Select(datasetdeclaration.FieldFile).Strings(ctx)
	return append(ofDags, ofDatasets...), err
}

// given returns an optional argument, or its zero value.
func given[T any](argument *T) (value T) {
	if argument != nil {
		value = *argument
	}
	return value
}

// pointers suits a list to gqlgen, which wants objects by pointer.
func pointers[T any](values []T) []*T {
	list := make([]*T, len(values))
	for i := range values {
		list[i] = &values[i]
	}
	return list
}

// orNull turns not found into null.
func orNull[T any](found *T, err error) (*T, error) { return found, ent.MaskNotFound(err) }

// wantsOnlyID reports whether the field being resolved is asked for nothing but its ID, which a caller who may write it may know.
func wantsOnlyID(ctx context.Context) bool {
	field := graphql.GetFieldContext(ctx)
	return field != nil && transport.SelectsOnly(field.Field.Selections, "id")
}

func checkFirst(first int) error {
	if first < 0 || first > transport.MaxPage {
		return api.Errorf(api.LimitExceeded, "first must be from 0 to %d", transport.MaxPage)
	}
	return nil
}
