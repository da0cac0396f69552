package explain

import (
	"context"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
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
			Board: func() (*plan.Board, error) { return s.heldBoard(ctx, db) },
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

// heldBoard reads a board of only the tickets that runners hold, which are those that use up limits.
// The writer's own is of a later moment than a snapshot, and others would wait while it was looked at.
func (s *Service) heldBoard(ctx context.Context, db *ent.Client) (*plan.Board, error) {
	board, err := facts.EmptyBoard(ctx, db)
	if err != nil {
		return nil, err
	}
	rows, err := db.TaskInstance.Query().Where(taskinstance.StateIn(api.Queued, api.Running, api.Restarting), taskinstance.RunnerNEQ("")).
		Select(taskinstance.FieldRunID, taskinstance.FieldTaskName, taskinstance.FieldCallback, taskinstance.FieldMapIndex, taskinstance.FieldDetail, taskinstance.FieldRunner).
		WithRun(func(q *ent.DagRunQuery) { q.Select(dagrun.FieldVersionID) }).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the running task instances: %w", err)
	}
	for _, ti := range rows {
		if graph, err := s.graphs.Get(ctx, ti.Edges.Run.VersionID); err == nil {
			board.Put(&plan.Ticket{InstanceID: ti.ID, RunID: ti.RunID, Graph: graph, Task: facts.TaskOf(graph, ti), Runner: ti.Runner})
		} else if api.CodeOf(err) == "" {
			return nil, err
		}
	}
	return board, nil
}
