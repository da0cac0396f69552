package facts

import (
	"context"
	"fmt"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/plan"
)

func EmptyBoard(ctx context.Context, db *ent.Client) (*plan.Board, error) {
	pools, err := db.Pool.Query().All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the pools: %w", err)
	}
	slots := map[string]int{}
	for _, pool := range pools {
		slots[pool.Name] = pool.Slots
	}
	return plan.NewBoard(slots), nil
}

// HeldBoard reads a board of only the tickets that runners hold, which are those that use up limits.
// The writer's own is of a later moment than a snapshot, and others would wait while it was looked at.
func HeldBoard(ctx context.Context, db *ent.Client, graphs *catalog.Graphs) (*plan.Board, error) {
	board, err := EmptyBoard(ctx, db)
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
		if ti.Edges.Run == nil { // deleted between the two queries
			continue
		}
		if graph, err := graphs.Get(ctx, ti.Edges.Run.VersionID); err == nil {
			board.Put(&plan.Ticket{InstanceID: ti.ID, RunID: ti.RunID, Graph: graph, Task: TaskOf(graph, ti), Runner: ti.Runner})
		} else if api.CodeOf(err) == "" {
			return nil, err
		}
	}
	return board, nil
}

// ReadyByPool counts the task instances that are ready for a runner, by pool.
func ReadyByPool(ctx context.Context, db *ent.Client, graphs *catalog.Graphs) (map[string]int, error) {
	var rows []struct {
		VersionID int    `json:"version_id"`
		TaskName  string `json:"task_name"`
		Callback  string `json:"callback"`
		Count     int    `json:"count"`
	}
	err := db.TaskInstance.Query().Where(taskinstance.StateEQ(api.Scheduled)).Modify(func(s *sql.Selector) {
		runs := sql.Table(dagrun.Table).As("r")
		keys := []string{runs.C(dagrun.FieldVersionID), s.C(taskinstance.FieldTaskName), s.C(taskinstance.FieldCallback)}
		s.Join(runs).On(s.C(taskinstance.FieldRunID), runs.C(dagrun.FieldID)).Select(keys...).AppendSelectAs(sql.Count("*"), "count").GroupBy(keys...)
	}).Scan(ctx, &rows)
	if err != nil {
		return nil, fmt.Errorf("count the ready task instances: %w", err)
	}
	ready := map[string]int{}
	for _, row := range rows {
		if graph, err := graphs.Get(ctx, row.VersionID); err == nil {
			ready[plan.PoolOf(TaskOf(graph, &ent.TaskInstance{TaskName: row.TaskName, Callback: row.Callback}))] += row.Count
		} else if api.CodeOf(err) == "" {
			return nil, err
		}
	}
	return ready, nil
}
