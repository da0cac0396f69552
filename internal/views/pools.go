package views

import (
	"context"
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// maxPoolUsers is the most task instances that are listed for one pool.
const maxPoolUsers = 100

// The task instances that have a pool's slots, and those that are ready for them.
var (
	Holding = taskinstance.And(taskinstance.StateIn(api.Queued, api.Running, api.Restarting), taskinstance.RunnerNEQ(""))
	Ready   = taskinstance.StateEQ(api.Scheduled)
)

// PoolUsers returns the IDs of the oldest of some task instances, by pool. Only a task's document names its pool, so it reads them all.
func PoolUsers(ctx context.Context, db *ent.Client, graphs *catalog.Graphs, which predicate.TaskInstance) (map[string][]int, error) {
	rows, err := db.TaskInstance.Query().Where(which).Order(taskinstance.ByID()).Select(taskinstance.FieldRunID, taskinstance.FieldTaskName).
		WithRun(func(q *ent.DagRunQuery) { q.Select(dagrun.FieldVersionID) }).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the task instances that use pools: %w", err)
	}
	users := map[string][]int{}
	for _, row := range rows {
		if row.Edges.Run == nil { // deleted between the two queries
			continue
		}
		graph, err := graphs.Get(ctx, row.Edges.Run.VersionID)
		if api.CodeOf(err) != "" { // a version that no longer compiles takes no slot
			continue
		} else if err != nil {
			return nil, err
		}
		if pool := plan.PoolOf(facts.TaskOf(graph, row)); len(users[pool]) < maxPoolUsers {
			users[pool] = append(users[pool], row.ID)
		}
	}
	return users, nil
}
