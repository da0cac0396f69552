package explain

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// How much history an estimate rests on.
const (
	pastRuns      = 10
	pastInstances = 20_000
)

// durations returns the median time that each of a DAG's tasks took in its latest runs. A mapped task takes from its
// first start to its last end, and a task that was only ever skipped takes none.
func (e *Explainer) durations(graph *dag.Graph) map[string]time.Duration {
	type durations string
	return once(e, durations(graph.Name), func() (map[string]time.Duration, error) {
		d := e.world.Dag(graph.Name)
		if d == nil {
			return nil, nil
		}
		ids, err := e.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.EndedAtNotNil()).Order(ent.Desc(dagrun.FieldID)).
			Limit(min(pastRuns, 1+pastInstances/max(len(graph.Tasks), 1))).IDs(e.ctx)
		if len(ids) == 0 {
			return nil, err
		}
		rows, err := e.DB.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), taskinstance.Callback(""), facts.StateIn(api.Success, api.Skipped)).
			Order(ent.Desc(taskinstance.FieldRunID)).Limit(max(2*pastInstances, len(graph.Tasks))).
			Select(taskinstance.FieldRunID, taskinstance.FieldTaskName, taskinstance.FieldState, taskinstance.FieldStopCause, taskinstance.FieldStartedAt, taskinstance.FieldEndedAt).All(e.ctx)
		return medians(rows), err
	})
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
