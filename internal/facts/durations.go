package facts

import (
	"maps"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/try"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// How much history an estimate rests on.
const (
	pastRuns      = 10
	pastInstances = 20_000
)

// UsualDurations returns the median time that each of a DAG's tasks took in its latest runs. A mapped task takes from its
// first start to its last end, and a task that was only ever skipped takes none.
func (r *Reader) UsualDurations(graph *dag.Graph) map[string]time.Duration {
	return remember(r, question{what: "durations", name: graph.Name}, func() map[string]time.Duration {
		d := r.Dag(graph.Name)
		if d == nil {
			return nil
		}
		ids, err := r.db.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.EndedAtNotNil()).Order(ent.Desc(dagrun.FieldID)).
			Limit(min(pastRuns, 1+pastInstances/max(len(graph.Tasks), 1))).IDs(r.ctx)
		r.check(err)
		if len(ids) == 0 {
			return nil
		}
		rows, err := r.db.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), taskinstance.Callback(""), StateIn(api.Success, api.Skipped)).
			Order(ent.Desc(taskinstance.FieldRunID)).Limit(max(2*pastInstances, len(graph.Tasks))).
			Select(taskinstance.FieldRunID, taskinstance.FieldTaskName, taskinstance.FieldState, taskinstance.FieldStopCause, taskinstance.FieldStartedAt, taskinstance.FieldEndedAt).All(r.ctx)
		r.check(err)
		for _, row := range rows {
			row.TaskName = graph.Follow(row.TaskName)
		}
		return medians(rows)
	})
}

// EndedTries returns, by instance, when its stored tries ran. It leaves out those that the instance itself still stands for.
func (r *Reader) EndedTries(instances []*ent.TaskInstance) map[int][]plan.Interval {
	standing := map[int]int{}
	for _, in := range instances {
		if in.TryNumber > 0 {
			standing[in.ID] = in.TryNumber
			if in.StartedAt == nil { // its latest try is over too
				standing[in.ID]++
			}
		}
	}
	spans := map[int][]plan.Interval{}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(standing)), store.Chunk) {
		rows, err := r.db.Try.Query().Where(try.InstanceIDIn(ids...), try.StartedAtNotNil(), try.EndedAtNotNil()).
			Select(try.FieldInstanceID, try.FieldNumber, try.FieldStartedAt, try.FieldEndedAt).All(r.ctx)
		r.check(err)
		for _, row := range rows {
			if row.Number < standing[row.InstanceID] {
				spans[row.InstanceID] = append(spans[row.InstanceID], plan.Interval{Start: *row.StartedAt, End: *row.EndedAt})
			}
		}
	}
	return spans
}

func medians(rows []*ent.TaskInstance) map[string]time.Duration {
	type key struct {
		task string
		run  int
	}
	usual := map[string]time.Duration{}
	spans := map[key]plan.Interval{}
	for _, row := range rows {
		if row.State == api.Skipped && row.StopCause != api.Canceled {
			usual[row.TaskName] = 0
		} else if row.State == api.Success && row.StartedAt != nil && row.EndedAt != nil {
			span := plan.Interval{Start: *row.StartedAt, End: *row.EndedAt}
			if others, ok := spans[key{row.TaskName, row.RunID}]; ok {
				span = plan.Hull(span, others)
			}
			spans[key{row.TaskName, row.RunID}] = span
		}
	}
	samples := map[string][]time.Duration{}
	for of, span := range spans {
		samples[of.task] = append(samples[of.task], span.End.Sub(span.Start))
	}
	for task, taken := range samples {
		slices.Sort(taken)
		usual[task] = taken[len(taken)/2]
	}
	return usual
}
