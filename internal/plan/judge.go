package plan

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// Judge says what should become of an instance now, and changes nothing.
// For one that has ended or is in a runner's hands, the verdict is empty.
func (r *Run) Judge(inst *Instance, w World, now time.Time) Verdict {
	switch {
	case inst.State == api.None || inst.gated():
		return r.judgeFresh(inst, w, now)
	case inst.State == api.UpForRetry || inst.State == api.UpForReschedule:
		if now.Before(inst.DueAt) {
			verdict := wait(Reason{Cause: CauseDelay, Message: "it goes on at " + stamp(inst.DueAt, r.zone())})
			verdict.Until = inst.DueAt
			return verdict
		}
		return r.begin(inst, w, now, "its delay is over")
	case inst.State == api.Deferred && inst.Asks && inst.Task.NeedsRunner():
		return r.judgeAsking(inst, w, now)
	case inst.State == api.Deferred || inst.State == api.Running && inst.Task.External:
		return r.judgeDeferred(inst, w, now)
	}
	return Verdict{}
}

func (r *Run) zone() *time.Location { return r.Graph.Timetable.Location }

var upstreamReason = []Reason{{Cause: CauseUpstream, Message: unfinished.Reason}}

func (r *Run) judgeFresh(inst *Instance, w World, now time.Time) Verdict {
	task := inst.Task
	if r.tasks[task.Index].expanding { // which instances it has is about to change
		return Verdict{Reasons: upstreamReason}
	}
	for _, index := range [...]int{-1, inst.MapIndex} {
		if by, ok := r.skips[skip{task.Index, index}]; ok {
			return move(api.Skipped, by+" chose to skip it")
		}
	}
	ruling := r.ruling(inst)
	unread := task.Expand != nil && !inst.HasItem
	if unread {
		ruling = r.withLists(inst, ruling)
	}
	switch {
	case ruling.Next == api.None:
		return Verdict{Reasons: upstreamReason}
	case ruling.Next != api.Scheduled:
		return move(ruling.Next, ruling.Reason)
	case unread:
		return Verdict{Step: &api.Step{Expand: true, Reason: "its lists are ready"}}
	}
	if task.DependsOnPast {
		if verdict, blocked := r.past(task, w); blocked {
			return verdict
		}
	}
	if len(task.Needs) == 0 && !r.Cleared {
		return r.begin(inst, w, now, ruling.Reason)
	}
	since := now
	if inst.gated() {
		since = inst.Since
	}
	gate := r.gate(w, now, task.Name, task.Needs, since, int(inst.blocker))
	switch {
	case gate.Step == nil && !inst.gated():
		return Verdict{Step: &api.Step{To: api.Deferred, Gate: true, Reason: gate.Reasons[0].Message}}
	case gate.Step == nil || gate.Step.To == api.Failed:
		return gate
	}
	verdict := r.begin(inst, w, now, gate.Step.Reason)
	if verdict.Step != nil {
		verdict.Step.Inputs = gate.Step.Inputs
	}
	return verdict
}

// ruling applies the instance's trigger rule, and the rules of setups and teardowns.
func (r *Run) ruling(inst *Instance) Ruling {
	task := inst.Task
	t := &r.tasks[task.Index]
	up := t.outer
	var setups Tally
	if t.inner || task.Teardown {
		for _, other := range task.Upstream {
			if paired(other, task) {
				up = up.plus(r.tally(other, inst))
			}
			if other.Setup {
				setups = setups.plus(r.tally(other, inst))
			}
		}
	}
	if task.Teardown {
		return teardownRule(up, setups)
	}
	own := Rule(task.TriggerRule, up)
	if len(task.Setups) == 0 || task.TriggerRule == dag.Always {
		return own
	}
	setups = Tally{}
	for _, setup := range task.Setups {
		if !slices.Contains(task.Upstream, setup) {
			setups = setups.plus(r.tally(setup, inst))
		}
	}
	return withinSetups(task.TriggerRule, own, setups)
}

// withLists makes a mapped task wait for its lists, and end without them whatever its trigger rule.
func (r *Run) withLists(inst *Instance, own Ruling) Ruling {
	task := inst.Task
	var sources Tally
	for _, axis := range task.Expand.Axes {
		if axis.From == nil {
			continue
		}
		source := r.tasks[axis.From.Index].own
		if source.Succeeded+source.Unfinished > 0 { // a mapped task's list is what its successful instances gave
			source = Tally{Unfinished: source.Unfinished}
		}
		sources = sources.plus(source)
	}
	// Once there are items before it in its group, its rule is applied to each of its own.
	itemwise := slices.ContainsFunc(task.Upstream, func(up *dag.Task) bool { return paired(up, task) && r.expanded(up) })
	switch {
	case sources.failures() > 0:
		return Ruling{api.UpstreamFailed, "the task that makes its list failed"}
	case own.Next.Ended() && !itemwise:
		return own
	case sources.Skipped > 0 && task.TriggerRule != dag.AllSuccess:
		return Ruling{api.Skipped, "the task that makes its list was skipped"}
	case sources.Unfinished > 0:
		return unfinished
	case itemwise:
		return goAhead
	}
	return own
}

// begin starts the task's action.
func (r *Run) begin(inst *Instance, w World, now time.Time, reason string) Verdict {
	task := inst.Task
	switch {
	case r.Paused:
		return wait(Reason{Cause: CausePaused, Message: "DAG " + r.Graph.Name + " is paused", Dag: r.Graph.Name})
	case task.NeedsRunner():
		return move(api.Scheduled, reason)
	case task.TriggerDag != nil && task.TriggerDag.Wait && w.Dag(task.TriggerDag.Dag) == nil:
		return unknownDag(task.TriggerDag.Dag)
	case task.TriggerDag != nil || task.WaitFor != nil || task.Approval != nil || task.External:
		return Verdict{Step: &api.Step{To: api.Deferred, Begins: true, Reason: reason}}
	}
	step := &api.Step{To: api.Success, Begins: true, Reason: reason}
	if task.LatestOnly && r.superseded(now) {
		step.Reason, step.Choice = "a later interval has ended", &api.Choice{}
		for _, down := range task.Downstream {
			step.Choice.Skip = append(step.Choice.Skip, down.Name)
		}
	}
	return Verdict{Step: step}
}

// superseded reports whether the run stands for an interval of its schedule that is no longer the latest.
func (r *Run) superseded(now time.Time) bool {
	if r.Kind != api.ScheduledRun && r.Kind != api.BackfillRun {
		return false
	}
	endless := r.Graph.Timetable
	endless.End = time.Time{}
	latest, ok := endless.LatestEndedBy(now)
	return ok && latest.End.After(r.Interval.End)
}
