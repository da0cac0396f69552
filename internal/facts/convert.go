package facts

import (
	"cmp"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// Dag puts a stored DAG in the planner's terms.
func Dag(row *ent.Dag, graph *dag.Graph) *plan.Dag {
	history := History(row)
	return &plan.Dag{ID: row.ID, VersionID: row.VersionID, Graph: graph, Paused: row.Paused, Active: row.Active,
		RegisteredAt: row.RegisteredAt, AwakeAt: row.AwakeAt, Timetable: graph.Timetable.With(history), History: history,
		LastInterval: row.LastInterval, ScheduledFrom: deref(row.ScheduledFrom)}
}

// History returns the history of a DAG's schedule.
func History(row *ent.Dag) timetable.History {
	if row.History != nil {
		return *row.History
	}
	return timetable.History{Pauses: []plan.Interval{{End: row.AwakeAt}}}.Paused(row.Paused || !row.Active, row.AwakeAt)
}

// Run puts a stored run in the planner's terms.
func Run(row *ent.DagRun, graph *dag.Graph) *plan.RunFact {
	return &plan.RunFact{
		ID: row.ID, Revision: row.Revision, Name: row.Name, Graph: graph, Kind: row.Kind, State: row.State,
		LogicalDate: row.LogicalDate, Interval: plan.Interval{Start: row.DataIntervalStart, End: row.DataIntervalEnd},
		Claims: row.Claims, BackfillID: row.BackfillID, Started: row.StartedAt != nil, Cleared: row.ClearedAt != nil,
		Aborted: row.StopCause != "", WaitsSince: *cmp.Or(row.ClearedAt, &row.CreatedAt), RunsSince: deref(row.ClockAt),
	}
}

// Instance puts a stored task instance in the planner's terms.
func Instance(row *ent.TaskInstance, task *dag.Task) *plan.Instance {
	return &plan.Instance{
		ID: row.ID, Task: task, MapIndex: row.MapIndex, State: row.State, TryNumber: row.TryNumber, HasItem: row.Detail.Item != nil,
		Gated: row.Detail.Gated, Canceled: row.StopCause == api.Canceled, DueAt: deref(row.DueAt), Since: Since(row, task),
		TrySince: deref(row.StartedAt), Dates: row.Detail.Dates, Choice: row.Detail.Choice, Asks: row.Detail.Asks(row.State),
	}
}

// Since returns where the timeout of an instance's wait counts from.
func Since(row *ent.TaskInstance, task *dag.Task) time.Time {
	switch {
	case row.Detail.Gated:
		return deref(row.ScheduledAt)
	case task.WaitFor != nil:
		return deref(row.FirstStartedAt)
	}
	return deref(row.StartedAt)
}

// Update puts a stored dataset update in the planner's terms.
func Update(row *ent.DataUpdate, uri string) *plan.Update {
	return &plan.Update{ID: row.ID, URI: uri, At: row.At, Claims: row.Claims, RunID: row.RunID, Task: row.TaskName,
		Interval: plan.Interval{Start: row.DataIntervalStart, End: row.DataIntervalEnd}}
}

func deref(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return *t
}
