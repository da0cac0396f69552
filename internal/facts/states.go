package facts

import (
	"slices"

	"entgo.io/ent/dialect/sql"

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

// States lists the distinct states that a task's instances in a run count as.
func (r *Reader) States(runID int, task string) []api.TaskState {
	return r.states(runID, task, func(row *ent.TaskInstance) api.TaskState {
		return plan.CountsAs(row.State, row.StopCause == api.Canceled)
	})
}

// StoredStates lists the distinct states of a task's instances in a run.
func (r *Reader) StoredStates(runID int, task string) []api.TaskState {
	return r.states(runID, task, func(row *ent.TaskInstance) api.TaskState { return row.State })
}

func (r *Reader) states(runID int, task string, of func(*ent.TaskInstance) api.TaskState) (states []api.TaskState) {
	for _, row := range r.outcomes(question{"states", task, int64(runID), 0}, taskinstance.TaskName(task)) {
		if state := of(row); !slices.Contains(states, state) {
			states = append(states, state)
		}
	}
	return states
}

// CountsAsFailed matches the task instances that failed, could not run, or were canceled.
var CountsAsFailed = taskinstance.Or(StateIn(api.Failed, api.UpstreamFailed), taskinstance.And(StateIn(api.Skipped), taskinstance.StopCauseEQ(api.Canceled)))

// Begun matches the task instances whose latest try stands or is under way.
var Begun = taskinstance.And(taskinstance.Callback(""), taskinstance.StartedAtNotNil(), taskinstance.Not(StateIn(api.Restarting, api.Removed)))

// HasFailedTask reports whether any task of a run counts as failed.
func (r *Reader) HasFailedTask(runID int) bool {
	return len(r.outcomes(question{"failed", "", int64(runID), 0}, CountsAsFailed)) > 0
}

// outcomes lists the distinct states and stop causes of some of one run's instances, and remembers those of the runs listed beside it.
func (r *Reader) outcomes(q question, where predicate.TaskInstance) []*ent.TaskInstance {
	return remember(r, q, func() []*ent.TaskInstance {
		ids := r.listed[int(q.a)]
		if ids == nil {
			ids = []int{int(q.a)}
		}
		rows, err := r.db.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), taskinstance.Callback(""), where).Modify(func(s *sql.Selector) {
			columns := []string{taskinstance.FieldRunID, taskinstance.FieldState, taskinstance.FieldStopCause}
			s.Select(columns...).GroupBy(columns...)
		}).All(r.ctx)
		r.check(err)
		byRun := map[int][]*ent.TaskInstance{}
		for _, row := range rows {
			byRun[row.RunID] = append(byRun[row.RunID], row)
		}
		for _, id := range ids {
			remember(r, question{q.what, q.name, int64(id), 0}, func() []*ent.TaskInstance { return byRun[id] })
		}
		return byRun[int(q.a)]
	})
}
