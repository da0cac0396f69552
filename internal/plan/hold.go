package plan

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// Hold keeps a run, or one task of it, waiting until something that it consumed, and that was cleared, has run again.
type Hold struct {
	Task       string // empty for the whole run
	Source     *RunFact
	SourceTask string // likewise
	Unwritten  bool   // the source's update started the run, and is withdrawn: no need that allows its failure stands in for that
}

// held gives the reasons and watches of the holds on a task, or with no name on the run.
func (r *Run) held(w World, task string, needs []dag.Need) (all Verdict) {
	if !r.Cleared {
		return all
	}
	for _, hold := range w.Holds(r.ID) {
		if hold.Task != task || !hold.Unwritten && r.lifted(w, hold, needs) {
			continue
		}
		source, name := hold.Source, hold.Source.Graph.Name
		message := fmt.Sprintf("run %s of %s was cleared, and has yet to run again", source.Name, name)
		if source.State == api.RunFailed {
			message = fmt.Sprintf("run %s of %s was cleared, and that run has failed since", source.Name, name)
		}
		if hold.SourceTask != "" {
			message = "task " + hold.SourceTask + " in " + message
		}
		all.Reasons = append(all.Reasons, Reason{Cause: CauseHold, Message: message, Dag: name, Run: source, Task: hold.SourceTask})
		all.Watches = append(all.Watches, Watch{Dag: name, Task: hold.SourceTask, Interval: instant(source.LogicalDate)})
	}
	return all
}

// lifted reports whether a source has come far enough for the need or the sensor through which it was consumed.
// Until then, no other run of its interval may stand in for it. (A hold on a task that ends well is deleted.)
func (r *Run) lifted(w World, hold Hold, needs []dag.Need) bool {
	source := hold.Source
	names := func(dagName string, tasks ...string) bool {
		return dagName == source.Graph.Name && slices.ContainsFunc(tasks, func(name string) bool {
			return name == hold.SourceTask || slices.Contains(source.Graph.Members(name), source.Graph.Task(hold.SourceTask))
		})
	}
	for _, need := range needs {
		if names(need.Dag, need.Task) {
			need.Task = hold.SourceTask
			_, against := meets(w, need, source)
			return len(against) == 0
		}
	}
	if hold.SourceTask == "" {
		return source.State.Ended() || newest(w, source)
	}
	if task := r.Graph.Task(hold.Task); task == nil || task.WaitFor == nil || !names(task.WaitFor.Dag, task.WaitFor.Tasks...) {
		return false
	}
	return newest(w, source) || !slices.ContainsFunc(w.States(source.ID, hold.SourceTask), func(s api.TaskState) bool { return !s.Ended() })
}

// newest reports whether a run is the one that a sensor reads for its date. If so, the sensor waits for it unaided.
func newest(w World, run *RunFact) bool {
	read := w.RunAt(run.Graph.Name, run.LogicalDate)
	return read != nil && read.ID == run.ID
}
