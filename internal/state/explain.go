package state

import (
	"context"
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/explain"
	"github.com/freshet-dev/freshet/internal/plan"
)

// Explain puts a question to an explainer of one moment, the present, that sees what the caller may.
func Explain[T any](ctx context.Context, s *State, ask func(*explain.Explainer) (T, error)) (answer T, _ error) {
	if err := authz.RequireSome(ctx, authz.View); err != nil {
		return answer, err
	}
	caller := authz.Caller(ctx)
	err := s.snapshots.Read(ctx, func(db *ent.Client) (err error) {
		answer, err = ask(explain.New(ctx, explain.Sources{
			DB: db, Graphs: s.Graphs, Now: s.Now().UTC(),
			Board: func() (*plan.Board, error) { return s.heldBoard(ctx, db) },
			Leads: func() (bool, error) {
				leader, err := s.Leader(ctx)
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
func (s *State) heldBoard(ctx context.Context, db *ent.Client) (*plan.Board, error) {
	board, err := emptyBoard(ctx, db)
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
		if graph, err := s.Graphs.Get(ctx, ti.Edges.Run.VersionID); err == nil {
			board.Put(&plan.Ticket{InstanceID: ti.ID, RunID: ti.RunID, Graph: graph, Task: TaskOf(graph, ti), Runner: ti.Runner})
		} else if api.CodeOf(err) == "" {
			return nil, err
		}
	}
	return board, nil
}

// explainer returns one for the leader, which sees every DAG and this transaction's changes.
func (tx *Tx) explainer() *explain.Explainer {
	return explain.New(tx.ctx, explain.Sources{
		DB: tx.DB, Graphs: tx.writer.state.Graphs, Now: tx.Now, Board: tx.Board,
		Leads:   func() (bool, error) { return true, nil },
		Visible: func(string) bool { return true },
	})
}
