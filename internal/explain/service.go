package explain

import (
	"context"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// Service makes explainers over snapshots of a database.
type Service struct {
	store     *store.Store
	snapshots *store.Snapshots
	graphs    *catalog.Graphs
	now       func() time.Time
}

// NewService returns the service of a database.
func NewService(db *store.Store, snapshots *store.Snapshots, graphs *catalog.Graphs, now func() time.Time) *Service {
	return &Service{db, snapshots, graphs, now}
}

// Ask puts a question to an explainer of one moment, the present, that sees what the caller may.
func Ask[T any](ctx context.Context, s *Service, ask func(*Explainer) (T, error)) (answer T, _ error) {
	if err := authz.RequireSome(ctx, authz.View); err != nil {
		return answer, err
	}
	caller := authz.Caller(ctx)
	err := s.snapshots.Read(ctx, func(db *ent.Client) (err error) {
		answer, err = ask(New(ctx, Sources{
			DB: db, Graphs: s.graphs, Now: s.now().UTC(),
			Board: func() (*plan.Board, error) { return facts.HeldBoard(ctx, db, s.graphs) },
			Leads: func() (bool, error) {
				leader, err := facts.Leader(ctx, s.store, s.now())
				return leader != nil, err
			},
			Visible: func(name string) bool { return caller.Can(authz.View, name) },
		}))
		return err
	})
	return answer, err
}
