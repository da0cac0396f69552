package facts

import (
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

// askedTogether is how many of the runs that a need spans are asked about in one query.
const askedTogether = 128

// list notes runs of which, if one is asked about, the others are likely to be.
func (r *Reader) list(runs []*plan.RunFact) {
	if r.listed == nil {
		r.listed = map[int][]int{}
	}
	for chunk := range slices.Chunk(runs, askedTogether) {
		ids := make([]int, len(chunk))
		for i, run := range chunk {
			ids[i], r.listed[run.ID] = run.ID, ids
		}
	}
}

// States lists the distinct states of a task's instances in a run.
func (r *Reader) States(runID int, task string) []api.TaskState {
	return r.statesWhere(question{"states", task, int64(runID), 0}, taskinstance.TaskName(task))
}

// HasFailedTask reports whether any task of a run failed.
func (r *Reader) HasFailedTask(runID int) bool {
	return len(r.statesWhere(question{"failed", "", int64(runID), 0}, StateIn(api.Failed, api.UpstreamFailed))) > 0
}

// statesWhere answers a question about one run's instances, and remembers the answers for the runs listed beside it.
func (r *Reader) statesWhere(q question, where predicate.TaskInstance) []api.TaskState {
	return remember(r, q, func() []api.TaskState {
		ids := r.listed[int(q.a)]
		if ids == nil {
			ids = []int{int(q.a)}
		}
		var rows []*ent.TaskInstance
		r.check(r.db.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), taskinstance.Callback(""), where).
			GroupBy(taskinstance.FieldRunID, taskinstance.FieldState).Scan(r.ctx, &rows))
		states := map[int][]api.TaskState{}
		for _, row := range rows {
			states[row.RunID] = append(states[row.RunID], row.State)
		}
		for _, id := range ids {
			remember(r, question{q.what, q.name, int64(id), 0}, func() []api.TaskState { return states[id] })
		}
		return states[int(q.a)]
	})
}
