package lineage

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/dag"
)

// deadlocks finds what can never finish, because it waits for itself in the same interval.
var deadlocks = loopKind{
	code:    CodeDeadlock,
	origins: (*wiring).waiters,
	wire:    (*wiring).wireWaits,
	certain: "these wait for one another in the same interval, each for the next, so none can finish (%s): " +
		"remove one wait, or point it at an earlier interval with a negative offset or a positive execution_delta",
}

func (*wiring) waiters(d *dag.Graph) []point {
	var points []point
	if len(d.Needs) > 0 {
		points = append(points, point{role: startRole, name: d.Name})
	}
	for _, task := range d.Tasks {
		if len(task.Needs) > 0 || task.WaitFor != nil || task.TriggerDag != nil && task.TriggerDag.Wait {
			points = append(points, pointAt(d.Name, task.Name))
		}
	}
	return points
}

// pointAt is the end of a DAG's task or group, or of its whole run if task is empty.
func pointAt(dagName, task string) point {
	if task == "" {
		return point{role: endRole, name: dagName}
	}
	return point{role: taskRole, name: dagName, task: task}
}

func (w *wiring) wireWaits(p point) {
	if p.role == datasetRole {
		w.either(true)
		for _, producer := range w.neighbours(datasetRole, p.name, up) {
			w.input(pointAt(producer.Dag, producer.Task)) // a job names no DAG, and so settles at once
		}
		return
	}
	d := w.running(p.name)
	if d == nil {
		return
	}
	switch task := d.Task(p.task); {
	case p.role == startRole:
		w.wireNeeds(d.Needs)
	case p.role == endRole:
		w.wireTasks(d, d.Tasks)
	case task == nil:
		w.wireTasks(d, d.Members(p.task))
	case p.anyUpstream:
		w.either(true)
		w.wireTasks(d, task.Upstream)
	default:
		w.wireTask(d, task)
	}
}

func (w *wiring) wireTasks(d *dag.Graph, tasks []*dag.Task) {
	for _, task := range tasks {
		w.input(pointAt(d.Name, task.Name))
	}
}

func (w *wiring) wireTask(d *dag.Graph, task *dag.Task) {
	switch {
	case len(task.Upstream) == 0 || task.TriggerRule == dag.Always:
		w.input(point{role: startRole, name: d.Name})
	case slices.Contains([]dag.TriggerRule{dag.OneSuccess, dag.OneFailed, dag.OneDone}, task.TriggerRule):
		w.input(point{role: taskRole, name: d.Name, task: task.Name, anyUpstream: true})
	default:
		w.wireTasks(d, task.Upstream)
	}
	w.wireNeeds(task.Needs)
	if wait := task.WaitFor; wait != nil && wait.ExecutionDelta <= 0 && len(wait.LogicalDates) == 0 && !metEarly(wait.AllowedStates) {
		for _, name := range awaited(wait) {
			w.input(pointAt(wait.Dag, name))
		}
	}
	if call := task.TriggerDag; call != nil && call.Wait && call.LogicalDate == "" && !metEarly(call.AllowedStates) {
		w.input(pointAt(call.Dag, ""))
	}
}

func (w *wiring) wireNeeds(needs []dag.Need) {
	for _, need := range needs {
		switch {
		case metEarly(need.AllowedStates):
		case need.Offset < 0: // in a loop it implies only_ended, and so always reaches an earlier interval
		case need.Dataset != "":
			w.input(point{role: datasetRole, name: need.Dataset})
		default:
			w.input(pointAt(need.Dag, need.Task))
		}
	}
}

// metEarly reports whether a wait with these allowed states can end before its target does.
func metEarly(allowed []string) bool {
	return slices.ContainsFunc(allowed, func(state string) bool {
		return !slices.Contains([]string{"SUCCESS", "FAILED", "SKIPPED", "UPSTREAM_FAILED", "REMOVED"}, state)
	})
}
