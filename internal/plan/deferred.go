package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// judgeDeferred follows the actions that wait without a runner.
func (r *Run) judgeDeferred(inst *Instance, w World, now time.Time) Verdict {
	task := inst.Task
	var verdict Verdict
	var allTries time.Duration
	switch {
	case inst.Asks && !inst.DueAt.IsZero() && !now.Before(inst.DueAt):
		return move(api.Failed, "no one answered within "+timetable.FormatDuration(inst.DueAt.Sub(inst.TrySince)))
	case inst.Asks:
		verdict = awaitAnswer(inst)
	case task.WaitFor != nil:
		verdict, allTries = r.waitFor(inst, w), task.WaitFor.Timeout
	case task.TriggerDag != nil:
		verdict = awaitChild(inst, w)
	default:
		verdict = wait(Reason{Cause: CauseExternal, Message: "it runs elsewhere, and its end has not been reported"})
	}
	if verdict.Step != nil {
		return verdict
	}
	// As in Airflow, a sensor's timeout is for all its tries and leaves no retry, and execution_timeout is for one.
	if allTries > 0 {
		verdict.Until = inst.Since.Add(allTries)
		if !now.Before(verdict.Until) {
			return timedOut(allTries, verdict.Reasons[0])
		}
	}
	if oneTry := task.ExecutionTimeout; oneTry > 0 {
		verdict.Until = Earliest(verdict.Until, inst.TrySince.Add(oneTry))
		if !now.Before(verdict.Until) {
			verdict = timedOut(oneTry, verdict.Reasons[0])
			verdict.Step.Retry = true
		}
	}
	return verdict
}

func awaitAnswer(inst *Instance) Verdict {
	verdict := wait(Reason{Cause: CauseApproval, Message: "no one has approved or rejected it"})
	verdict.Until = inst.DueAt
	return verdict
}

// judgeAsking follows a task whose own code has asked a person. That code also decides what a timeout means.
func (r *Run) judgeAsking(inst *Instance, w World, now time.Time) Verdict {
	if inst.DueAt.IsZero() || now.Before(inst.DueAt) {
		return awaitAnswer(inst)
	}
	return r.begin(inst, w, now, "no one answered in time")
}

// Awaited lists what a wait_for or a waiting trigger_dag would not be content with now, whatever state it is in itself.
func (r *Run) Awaited(w World, inst *Instance) []Reason {
	switch task := inst.Task; {
	case task.WaitFor != nil:
		return r.waitFor(inst, w).Reasons
	case task.TriggerDag != nil && task.TriggerDag.Wait:
		return awaitChild(inst, w).Reasons
	}
	return nil
}

func timedOut(limit time.Duration, waited Reason) Verdict {
	verdict := move(api.Failed, fmt.Sprintf("timed out after %s: %s", timetable.FormatDuration(limit), waited.Message))
	verdict.Step.GaveUp = true
	return verdict
}

// failWith fails a try, because what it waits for has failed.
func failWith(cause Reason, input api.Input) Verdict {
	return Verdict{Step: &api.Step{To: api.Failed, Retry: true, Reason: cause.Message, Inputs: []api.Input{input}}, Reasons: []Reason{cause}}
}

func awaitChild(inst *Instance, w World) Verdict {
	call := inst.Task.TriggerDag
	child := w.Child(call.Dag, inst.ID)
	if child == nil {
		return move(api.Failed, "the run of "+call.Dag+" that it started has been deleted")
	}
	message := fmt.Sprintf("run %s of %s is %s", child.Name, call.Dag, child.State)
	reason := Reason{Cause: CauseRun, Message: message, Dag: call.Dag, Run: child}
	input := api.Input{Kind: api.SensorLink, RunID: child.ID, Revision: child.Revision}
	switch {
	case slices.Contains(call.AllowedStates, string(child.State)):
		return Verdict{Step: &api.Step{To: api.Success, Reason: message, Inputs: []api.Input{input}}}
	case slices.Contains(call.FailedStates, string(child.State)):
		return failWith(reason, input)
	}
	return wait(reason, Watch{Dag: call.Dag, Interval: instant(child.LogicalDate)})
}

func instant(t time.Time) Interval { return Interval{Start: t, End: t} }

// waitFor judges a sensor on another DAG. A failed target outranks a skipped one, and both outrank waiting.
func (r *Run) waitFor(inst *Instance, w World) Verdict {
	sensor := inst.Task.WaitFor
	target := w.Dag(sensor.Dag)
	if missing := absent(sensor, target); missing != "" && sensor.CheckExistence {
		return move(api.Failed, missing)
	}
	if target == nil {
		return unknownDag(sensor.Dag)
	}
	var waiting Verdict
	var inputs []api.Input
	var skipped string
	for _, date := range r.sensedDates(inst) {
		watch := Watch{Dag: sensor.Dag, Task: watched(target.Graph, sensor.Tasks...), Interval: instant(date)}
		run := w.RunAt(sensor.Dag, date)
		reasons := len(waiting.Reasons)
		if run == nil {
			interval, _ := target.Timetable.At(date)
			message := fmt.Sprintf("%s has no run with logical date %s", sensor.Dag, stamp(date, r.zone()))
			waiting.Reasons = append(waiting.Reasons, Reason{Cause: CauseNoRun, Message: message, Dag: sensor.Dag, Interval: Interval{Start: date, End: interval.End}})
		}
		for _, seen := range sight(w, run, sensor.Tasks...) {
			input := api.Input{Kind: api.SensorLink, RunID: run.ID, Revision: run.Revision, Task: seen.task}
			switch {
			case slices.Contains(sensor.AllowedStates, seen.state):
				inputs = append(inputs, input)
			case slices.Contains(sensor.SkippedStates, seen.state):
				inputs, skipped = append(inputs, input), seen.reason().Message
			case slices.Contains(sensor.FailedStates, seen.state):
				return failWith(seen.reason(), input)
			case len(waiting.Reasons) < MaxReasons:
				waiting.Reasons = append(waiting.Reasons, seen.reason())
			}
		}
		if len(waiting.Reasons) > reasons || reasons >= MaxReasons {
			waiting.Watches = append(waiting.Watches, watch)
		}
	}
	switch {
	case skipped != "":
		return Verdict{Step: &api.Step{To: api.Skipped, Reason: skipped, Inputs: slices.Compact(inputs)}}
	case len(waiting.Reasons) > 0:
		return waiting
	}
	return Verdict{Step: &api.Step{To: api.Success, Reason: "what it waits for is done", Inputs: slices.Compact(inputs)}}
}

// absent says what a sensor names that does not exist.
func absent(sensor *dag.WaitFor, target *Dag) string {
	if target == nil {
		return "DAG " + sensor.Dag + " is not registered"
	}
	for _, name := range sensor.Tasks {
		if target.Graph.Members(name) == nil {
			return "DAG " + sensor.Dag + " has no task or group " + name
		}
	}
	return ""
}

func unknownDag(name string) Verdict {
	return wait(Reason{Cause: CauseUnknownDag, Message: "DAG " + name + " is not registered", Dag: name}, Watch{Dag: name})
}

// watched returns the Watch.Task that covers these tasks or groups.
func watched(graph *dag.Graph, names ...string) string {
	switch {
	case len(names) == 0:
		return ""
	case len(names) == 1 && graph.Task(names[0]) != nil && !graph.HasOtherNames(names[0]):
		return names[0]
	}
	return AnyTask
}

// sighting is the state of a run, or one state among the instances of a task in it. It is empty if the run lacks the task.
type sighting struct {
	run   *RunFact
	task  string
	state string
}

func sight(w World, run *RunFact, names ...string) []sighting {
	if run == nil {
		return nil
	}
	if len(names) == 0 {
		return []sighting{{run, "", string(run.State)}}
	}
	var seen []sighting
	for _, name := range names {
		members := run.Graph.Members(name)
		if members == nil {
			seen = append(seen, sighting{run, name, ""})
		}
		for _, task := range members {
			states := w.States(run.ID, task.Name)
			if len(states) == 0 { // the run was made only to hold callbacks
				seen = append(seen, sighting{run, task.Name, ""})
			}
			for _, state := range states {
				if state != api.Removed {
					seen = append(seen, sighting{run, task.Name, string(state)})
				}
			}
		}
	}
	return seen
}

func (s sighting) reason() Reason {
	name := s.run.Graph.Name
	reason := Reason{Cause: CauseRun, Dag: name, Run: s.run, Task: s.task}
	switch {
	case s.state == "":
		reason.Message = fmt.Sprintf("run %s of %s has no task or group %s", s.run.Name, name, s.task)
	case s.task == "":
		reason.Message = fmt.Sprintf("run %s of %s is %s", s.run.Name, name, s.state)
	default:
		reason.Message = fmt.Sprintf("task %s is %s in run %s of %s", s.task, s.state, s.run.Name, name)
	}
	return reason
}
