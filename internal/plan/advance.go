package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// maxSteps bounds one plan, so that a huge run neither delays others nor its own first tasks.
const maxSteps = 1000

// Advance is the outcome of planning a run.
type Advance struct {
	Plan  *api.RunPlan // nil when there is nothing to do
	Waits []Wait
	Until time.Time // when to plan again even if nothing changes
	More  bool      // the plan was cut short
}

// Wait replaces what an instance, or with ID 0 the run itself, was watching.
type Wait struct {
	InstanceID int
	Watches    []Watch
}

// Advance plans the run's next moves, and takes them as made. If they are refused, the run must be read again.
func (r *Run) Advance(w World, now time.Time) Advance {
	plan := &api.RunPlan{RunID: r.ID, Revision: r.Revision, From: r.State}
	var out Advance
	switch {
	case r.State == api.RunRunning:
		out = r.proceed(plan, w, now)
	case r.State == api.RunWaiting && r.Started:
		out = r.resume(plan, w, now)
	case r.State == api.RunWaiting:
		out = r.release(plan, w, now)
	}
	if plan.To != "" && plan.Stop == "" { // a stopped run keeps its place until it is read again, since teardowns may be left
		r.State = plan.To
	}
	if plan.To != "" || len(plan.Steps) > 0 {
		out.Plan = plan
	}
	return out
}

// Start plans that a queued run takes a place.
func (r *Run) Start(now time.Time) api.RunPlan {
	r.State, r.Started, r.RunsSince = api.RunRunning, true, now
	return api.RunPlan{RunID: r.ID, Revision: r.Revision, From: api.RunQueued, To: api.RunRunning}
}

// Yield plans that a run which is blocked by its past gives up its place.
func (r *Run) Yield() api.RunPlan {
	r.State = api.RunQueued
	return api.RunPlan{RunID: r.ID, Revision: r.Revision, From: api.RunRunning, To: api.RunQueued,
		Reason: "it gave its place to an earlier run that it depends on"}
}

// JudgeRun says what a run that has not started is waiting for. A Step to Scheduled means that it may go ahead.
func (r *Run) JudgeRun(w World, now time.Time) Verdict {
	return r.gate(w, now, "", r.Graph.Needs, r.WaitsSince, r.blocker)
}

// release lets a run that has not started past its needs and holds.
func (r *Run) release(plan *api.RunPlan, w World, now time.Time) Advance {
	verdict := r.JudgeRun(w, now)
	r.blocker = verdict.blocker
	switch {
	case verdict.Step == nil:
		return Advance{Waits: []Wait{{0, verdict.Watches}}, Until: verdict.Until}
	case verdict.Step.To == api.Failed:
		plan.To, plan.Stop, plan.Reason = api.RunFailed, api.Canceled, verdict.Step.Reason
		if verdict.Step.GaveUp {
			plan.Stop = api.GaveUp
		}
	default:
		plan.To, plan.Inputs = api.RunQueued, verdict.Step.Inputs
	}
	return Advance{}
}

// resume queues a run that gave up its place to wait for its tasks' needs, once one of them can move.
func (r *Run) resume(plan *api.RunPlan, w World, now time.Time) (out Advance) {
	if r.open == 0 { // a person has marked what was left
		plan.To, plan.Reason = r.outcome()
		return out
	}
	r.alarms.next(now, r.touch)
	for r.spread(); len(r.dirty) > 0; {
		inst := r.nextDirty()
		verdict := r.Judge(inst, w, now)
		if verdict.Step != nil {
			r.touch(inst)
			plan.To = api.RunQueued
			return out
		}
		r.note(&out, inst, verdict)
	}
	out.Until = r.alarms.next(now, r.touch)
	return out
}

func (r *Run) proceed(plan *api.RunPlan, w World, now time.Time) (out Advance) {
	if limit := r.Graph.RunTimeout; limit > 0 && r.open > 0 && !r.Aborted {
		out.Until = r.RunsSince.Add(limit)
		if !now.Before(out.Until) {
			plan.To, plan.Stop = api.RunFailed, api.Canceled
			plan.Reason = fmt.Sprintf("it ran past its run_timeout of %s", timetable.FormatDuration(limit))
			return Advance{}
		}
	}
	r.alarms.next(now, r.touch)
	for r.spread(); len(r.dirty) > 0 && len(plan.Steps) < maxSteps; r.spread() {
		r.wave(plan, &out, w, now)
	}
	out.Until = Earliest(out.Until, r.alarms.next(now, r.touch))
	out.More = len(r.dirty) > 0
	switch {
	case r.open == 0:
		plan.To, plan.Reason = r.outcome()
	case r.busy == 0 && r.gated > 0 && !out.More && len(plan.Steps) == 0:
		plan.To, plan.Reason = api.RunWaiting, "all that is left waits for its needs"
	}
	return out
}

func (r *Run) note(out *Advance, inst *Instance, verdict Verdict) {
	inst.blocker = int32(verdict.blocker)
	r.alarms.set(inst, verdict.Until)
	r.blockByPast(inst, len(verdict.Reasons) > 0 && verdict.Reasons[0].Cause == CausePast)
	if len(verdict.Watches) > 0 {
		out.Waits = append(out.Waits, Wait{inst.ID, verdict.Watches})
	}
}

// wave judges the instances that are due a look, all against the same states, and only then assumes what it decided.
// So one plan can pass through any number of tasks that need no runner, and yet, as in Airflow, a failure or a skip
// travels one edge at a time: where two meet, the nearer arrives first.
func (r *Run) wave(plan *api.RunPlan, out *Advance, w World, now time.Time) {
	first := len(plan.Steps)
	for len(r.dirty) > 0 && len(plan.Steps) < maxSteps {
		inst := r.nextDirty()
		verdict := r.Judge(inst, w, now)
		r.note(out, inst, verdict)
		if step := verdict.Step; step != nil {
			step.InstanceID, step.From, step.TryNumber = inst.ID, inst.State, inst.TryNumber
			plan.Steps = append(plan.Steps, *step)
			if step.Expand { // one step expands all of the task's instances
				r.tasks[inst.Task.Index].expanding = true
			}
		}
	}
	for i := first; i < len(plan.Steps); i++ {
		r.assume(&plan.Steps[i], now)
	}
}

// assume takes a step as made.
func (r *Run) assume(step *api.Step, now time.Time) {
	inst := r.byID[step.InstanceID]
	if step.Begins {
		inst.TryNumber++
	}
	switch {
	case step.Expand:
	case step.Retry || step.To == api.Deferred && !step.Gate:
		r.set(inst, api.Scheduled, false) // only its event can tell where it went; until then it is busy and left alone
	default:
		inst.Choice, inst.Since = step.Choice, now
		r.set(inst, step.To, step.Gate)
	}
}

// spread queues the waiting instances of the tasks that a change has reached.
func (r *Run) spread() {
	for _, task := range r.reached {
		t := &r.tasks[task.Index]
		t.queued = false
		// Outside a mapped group all instances share one ruling, so one look spares a walk over thousands.
		_, skipped := r.skips[skip{task.Index, -1}]
		if len(t.instances) == 0 || !t.inner && !skipped && r.ruling(t.instances[0]).Next == api.None {
			continue
		}
		for _, inst := range t.instances {
			if inst.State == api.None || inst.gated() {
				r.touch(inst)
			}
		}
	}
	r.reached = nil
}

func (r *Run) nextDirty() *Instance {
	inst := r.dirty[0]
	r.dirty, inst.queued = r.dirty[1:], false
	if len(r.dirty) == 0 {
		r.dirty = nil
	}
	return inst
}

// outcome is the state of a run whose tasks have all ended, with the reason if no task's failure says why.
func (r *Run) outcome() (api.RunState, string) {
	if r.Aborted {
		return api.RunFailed, ""
	}
	if r.canceled > 0 {
		return api.RunFailed, "some of the tasks that were canceled have not run since"
	}
	for _, task := range Leaves(r.Graph) {
		if r.tasks[task.Index].own.failures() > 0 {
			return api.RunFailed, ""
		}
	}
	return api.RunSuccess, ""
}

// Leaves lists the tasks whose failure fails a run: its last, teardowns aside.
func Leaves(graph *dag.Graph) (leaves []*dag.Task) {
	counts := func(task *dag.Task) bool { return !task.Teardown || task.FailsRun }
	onlyTeardowns := !slices.ContainsFunc(graph.Tasks, counts)
	for _, task := range graph.Tasks {
		if counts(task) && !slices.ContainsFunc(task.Downstream, counts) || onlyTeardowns && len(task.Downstream) == 0 {
			leaves = append(leaves, task)
		}
	}
	return leaves
}
