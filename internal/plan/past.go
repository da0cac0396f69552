package plan

import (
	"fmt"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// previous returns the run that depends_on_past looks at, or nil. As in Airflow, a backfill's first run has none,
// and with catchup a manual run between two intervals does not break their chain.
func (r *Run) previous(w World) *RunFact {
	if r.BackfillID != 0 && w.BackfillStart(r.BackfillID).Equal(r.LogicalDate) {
		return nil
	}
	table := r.Graph.Timetable
	previous := w.RunBefore(r.Graph.Name, r.LogicalDate)
	for previous != nil && previous.Kind == api.ManualRun && table.Catchup && table.Repeats() {
		if _, onTimetable := table.At(previous.LogicalDate); onTimetable {
			break
		}
		previous = w.RunBefore(r.Graph.Name, previous.LogicalDate)
	}
	return previous
}

// past applies depends_on_past and wait_for_downstream. A task that the previous run did not have holds nothing back.
func (r *Run) past(task *dag.Task, w World) (Verdict, bool) {
	previous := r.previous(w)
	if previous == nil {
		return Verdict{}, false
	}
	looked := []*dag.Task{previous.Graph.Task(previous.Graph.Follow(task.Name))}
	if looked[0] == nil {
		return Verdict{}, false
	}
	if task.WaitForDownstream {
		looked = append(looked, looked[0].Downstream...)
	}
	for _, other := range looked {
		for _, state := range w.StoredStates(previous.ID, other.Name) {
			if state != api.Success && state != api.Skipped && state != api.Removed {
				message := fmt.Sprintf("it depends on its past, and %s is %s in run %s", other.Name, state, previous.Name)
				return wait(Reason{Cause: CausePast, Message: message, Dag: r.Graph.Name, Run: previous, Task: other.Name},
					Watch{Dag: r.Graph.Name, Task: other.Name, Interval: Interval{Start: previous.LogicalDate, End: r.LogicalDate}}), true
			}
		}
	}
	return Verdict{}, false
}
