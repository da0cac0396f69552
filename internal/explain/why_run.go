package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/plan"
)

func (e *Explainer) whyRun(r *run) []link {
	switch {
	case r.State == api.RunSuccess:
		return e.frontier(e.load(r))
	case r.State == api.RunFailed:
		return e.whyFailed(r)
	case r.Graph.TrackOnly:
		l := say(External, "run %s of %s runs elsewhere, and its end has not been reported", r.Name, r.Graph.Name).at(r, "")
		l.open = true
		return []link{l}
	case r.State == api.RunQueued:
		return e.whyQueued(r)
	case r.Started:
		if links := e.frontier(e.load(r)); len(links) > 0 {
			return links
		}
	default:
		if reasons := r.JudgeRun(e.world, e.Now).Reasons; len(reasons) > 0 {
			return append(e.follow(reasons), e.ifAsleep(r.Graph.Name, false)...)
		}
	}
	return []link{e.nextInLine("run "+r.Name).at(r, "")}
}

func (e *Explainer) whyFailed(r *run) []link {
	if r.row.StopCause == api.WrongClock && r.Interval.End.After(e.Now) {
		due := r.Interval.End
		return []link{say(NotDue, "run %s of %s does not count, since a clock that was ahead made it: it is due at %s", r.Name, r.Graph.Name, stamp(due, r.Graph)).at(r, "").until(due)}
	}
	if r.row.Error == "" {
		if links := e.frontier(e.load(r)); len(links) > 0 {
			return links
		}
		return []link{say(RunFailed, "run %s of %s failed: clear it to run it again", r.Name, r.Graph.Name).at(r, "").dead()}
	}
	stopped := say(RunFailed, "run %s of %s was stopped (%s)", r.Name, r.Graph.Name, e.shown(r.row.Error)).at(r, "").dead()
	var unmet []link
	if r.Started {
		unmet = e.cutShort(r)
	} else {
		unmet = e.follow(r.Unmet(e.world, "", r.Graph.Needs))
	}
	// One that gave up is not the root while what it waited for is still amiss.
	if len(unmet) > 0 && (r.Started || r.row.StopCause == api.GaveUp) {
		stopped.Root = false
		stopped.Message += ": clear it once what it waited for is there"
		return []link{stopped.because(e.aside(unmet))}
	}
	// Clearing a run that was canceled would not be enough while its needs are unmet.
	stopped.Message += ": clear it to run it again"
	return append([]link{stopped}, unmet...)
}

// cutShort leads to what the tasks of a run were waiting for when it passed its run_timeout, if that is still amiss.
// It leads nowhere if a runner had a task then, which may have been what took too long.
func (e *Explainer) cutShort(r *run) (links []link) {
	if limit := r.Graph.RunTimeout; limit == 0 || time.Duration(r.row.Spent) < limit {
		return nil
	}
	for _, task := range r.Graph.Tasks {
		for _, inst := range e.load(r).Instances(task) {
			row := r.rows[inst.ID]
			if inst.State != api.Failed || row.StopCause != api.Canceled {
				continue
			}
			if row.Runner != "" {
				return nil
			}
			if wait := r.part(ofWait, inst); len(links) < maxAlike && len(e.links(wait)) > 0 {
				links = append(links, through(wait))
			}
		}
	}
	return links
}

// frontier leads to the instances that failed or are under way, and to those that nothing in their own run holds back.
func (e *Explainer) frontier(r *run) []link {
	var found []*plan.Instance
	for _, task := range r.Graph.Tasks {
		for _, inst := range r.Instances(task) {
			if inst.State == api.Failed || !inst.State.Ended() && !r.State.Ended() && !e.behindOthers(r, inst) {
				found = append(found, inst)
			}
		}
	}
	return sample(r, found)
}

// behindOthers reports whether an instance waits for, or was failed by, tasks before it.
func (e *Explainer) behindOthers(r *run, inst *plan.Instance) bool {
	if inst.State != api.None {
		return inst.State == api.UpstreamFailed
	}
	reasons := r.Judge(inst, e.world, e.Now).Reasons
	return len(reasons) > 0 && reasons[0].Cause == plan.CauseUpstream
}

// sample leads to instances, but to only a few of those of one mapped task that are in one state.
func sample(r *run, instances []*plan.Instance) []link {
	type likeness struct {
		task  string
		state api.TaskState
	}
	var next []subject
	var crowds []likeness
	counts := map[likeness]int{}
	for _, inst := range instances {
		like := likeness{inst.Task.Name, inst.State}
		counts[like]++
		if counts[like] <= maxAlike {
			next = append(next, r.part(ofInstance, inst))
		} else if counts[like] == maxAlike+1 {
			crowds = append(crowds, like)
		}
	}
	if len(next) == 0 {
		return nil
	}
	links := []link{through(next...)}
	for _, like := range crowds {
		links = append(links, say(Truncated, "%d more instances of task %s are %s", counts[like]-maxAlike, like.task, like.state).at(r, like.task))
	}
	return links
}

func (e *Explainer) whyTask(r *run, name string) []link {
	task := r.Graph.Task(name)
	if task == nil {
		return nil
	}
	return sample(r, slices.DeleteFunc(slices.Clone(e.load(r).Instances(task)), func(inst *plan.Instance) bool { return r.fine(inst) }))
}

// fine reports whether an instance has ended with nothing amiss. One that a stopped run skipped has not.
func (r *run) fine(inst *plan.Instance) bool {
	return inst.State == api.Success || inst.State == api.Removed || inst.State == api.Skipped && !inst.Canceled
}

// skipped reports whether a loaded run has a task, and has skipped every instance of it.
func (r *run) skipped(name string) bool {
	task := r.Graph.Task(name)
	return task != nil && !slices.ContainsFunc(r.Instances(task), func(inst *plan.Instance) bool { return inst.State != api.Skipped })
}

func label(inst *plan.Instance) string {
	if inst.MapIndex >= 0 {
		return fmt.Sprintf("task %s[%d]", inst.Task.Name, inst.MapIndex)
	}
	return "task " + inst.Task.Name
}

func (e *Explainer) whyInstance(r *run, inst *plan.Instance) []link {
	row, name := r.rows[inst.ID], label(inst)
	switch {
	case r.fine(inst):
		return nil
	case inst.State == api.Failed:
		return []link{e.failed(r, inst)}
	case inst.State == api.UpstreamFailed:
		return []link{e.behind(r, inst, name+" could not run, because a task before it failed")}
	case inst.State == api.Scheduled:
		return e.whyUnclaimed(r, inst)
	case row.Runner != "" && (inst.State == api.Queued || inst.State == api.Running):
		return []link{say(Running, "%s is running on %s", name, row.Runner).on(r, inst)}
	case inst.State == api.Restarting:
		return []link{say(Running, "%s was cleared, and %s has yet to stop it", name, row.Runner).on(r, inst)}
	case inst.State == api.Skipped || !r.Started || r.State.Ended() || r.Graph.TrackOnly:
		return []link{through(r.subject())}
	}
	verdict := r.Judge(inst, e.world, e.Now)
	if verdict.Step != nil || len(verdict.Reasons) == 0 {
		if r.State == api.RunQueued {
			return []link{through(r.subject())}
		} else if asleep := e.ifAsleep(r.Graph.Name, false); asleep != nil {
			return asleep
		}
		return []link{e.nextInLine(name).on(r, inst)}
	}
	switch first := verdict.Reasons[0]; first.Cause {
	case plan.CauseUpstream:
		return []link{e.behind(r, inst, name+" waits for the tasks before it")}
	case plan.CauseDelay:
		if inst.State == api.UpForRetry {
			return []link{say(Delay, "%s failed (%s), and %s", name, brief(e.shown(row.Error)), first.Message).on(r, inst).until(verdict.Until)}
		}
		return []link{say(Delay, "%s has not found what it looks for, and %s", name, first.Message).on(r, inst).until(verdict.Until)}
	case plan.CauseApproval:
		return []link{say(Approval, "%s waits for a person to approve or reject it (%s)", name, brief(row.Detail.Approval.Message)).on(r, inst).dead()}
	case plan.CauseExternal:
		return []link{say(External, "%s: %s", name, first.Message).on(r, inst)}
	}
	return []link{say(Waiting, "%s waits for %s", name, wants(inst, verdict.Reasons[0])).on(r, inst).because(r.part(ofWait, inst))}
}

func wants(inst *plan.Instance, first plan.Reason) string {
	switch {
	case first.Cause == plan.CausePast:
		return "its previous run"
	case first.Cause == plan.CauseHold:
		return "a task that was cleared"
	case first.Cause == plan.CauseUnknownDag && inst.Task.TriggerDag != nil && first.Dag == inst.Task.TriggerDag.Dag:
		return "the DAG that it is to trigger"
	case inst.State == api.None || inst.Gated:
		return "its needs"
	case inst.Task.TriggerDag != nil:
		return "the run that it triggered"
	}
	return "another DAG"
}

// shown returns a stored error as the caller may read it.
func (e *Explainer) shown(text string) string { return authz.HideDags(text, e.Visible) }

// brief shortens an error to its first line.
func brief(text string) string {
	const most = 300
	line, _, _ := strings.Cut(text, "\n")
	if len(line) > most {
		return strings.ToValidUTF8(line[:most], "") + "…"
	}
	return line
}

// failed describes a failed instance. One that failed with what it waited for is not the root while that is still amiss.
func (e *Explainer) failed(r *run, inst *plan.Instance) link {
	l := say(TaskFailed, "%s failed in run %s of %s (%s)", label(inst), r.Name, r.Graph.Name, brief(e.shown(r.rows[inst.ID].Error))).on(r, inst).dead()
	if wait := r.part(ofWait, inst); len(e.links(wait)) > 0 {
		l.Root, l.next = false, []subject{wait}
	} else {
		l.Message += ": fix the cause, and clear it"
	}
	return l
}

// behind leads past the instances that only wait for others, to the nearest that have a reason of their own.
func (e *Explainer) behind(r *run, inst *plan.Instance, message string) link {
	var found []*plan.Instance
	seen := map[*plan.Instance]bool{}
	crossed := map[string]bool{} // the instances of a mapped task that is not in a mapped group all have the same upstream
	for queue := []*plan.Instance{inst}; len(queue) > 0; queue = queue[1:] {
		for _, up := range r.Upstream(queue[0]) {
			if seen[up] || r.fine(up) || inst.State == api.UpstreamFailed && !up.State.Ended() {
				continue
			}
			seen[up] = true
			if !e.behindOthers(r, up) {
				found = append(found, up)
			} else if !crossed[up.Task.Name] || up.Task.Group != "" && len(queue) < maxAlike {
				crossed[up.Task.Name], queue = true, append(queue, up)
			}
		}
	}
	if found == nil && inst.State == api.UpstreamFailed { // what failed has been put right, and clearing must begin with the first that it kept from running
		doomed := func(up *plan.Instance) bool { return up.State == api.UpstreamFailed }
		for up := range seen {
			if doomed(up) && !slices.ContainsFunc(r.Upstream(up), doomed) {
				found = append(found, up)
			}
		}
		slices.SortFunc(found, func(a, b *plan.Instance) int { return a.MapIndex - b.MapIndex })
	}
	slices.SortStableFunc(found, func(a, b *plan.Instance) int { return a.Task.Index - b.Task.Index })
	l := say(Upstream, "%s", message).on(r, inst)
	if links := sample(r, found); len(links) > 0 {
		return l.because(e.aside(links))
	}
	if inst.State == api.UpstreamFailed {
		l.Message += "; that is no longer so: clear it"
		return l.dead()
	}
	return l
}

// awaited asks the planner what an instance wants from elsewhere. For one that has given up, it asks what is still lacking.
func (e *Explainer) awaited(r *run, inst *plan.Instance) []plan.Reason {
	if inst.State != api.Failed {
		return r.Judge(inst, e.world, e.Now).Reasons
	}
	task := inst.Task
	if r.rows[inst.ID].StartedAt == nil {
		return r.Unmet(e.world, task.Name, task.Needs)
	}
	return r.Awaited(e.world, inst)
}

// follow turns the planner's reasons into links.
func (e *Explainer) follow(reasons []plan.Reason) (links []link) {
	for _, reason := range reasons {
		if reason.Run != nil {
			e.expect(reason.Run.ID)
		}
	}
	seen := map[subject]bool{}
	for _, reason := range reasons {
		switch reason.Cause {
		case plan.CauseNoRun:
			links = append(links, through(subject{sort: ofComing, dag: reason.Dag, task: reason.Task, interval: utc(reason.Interval)}))
		case plan.CauseUnknownDag:
			unknown := say(UnknownDag, "%s: register it, or correct the name", reason.Message).dead()
			unknown.DagName = &reason.Dag
			links = append(links, unknown)
		case plan.CauseDataset:
			links = append(links, e.lacking(reason.Dataset, reason.Interval, reason.Message))
		default:
			if reason.Run == nil {
				continue
			}
			if r := e.run(reason.Run.ID); r != nil && !seen[r.task(reason.Task)] {
				seen[r.task(reason.Task)] = true
				links = append(links, e.towards(kindOf[reason.Cause], r, reason.Task, reason.Message))
			}
		}
	}
	if len(reasons) >= plan.MaxReasons {
		links = append(links, leftOut("it may wait for more than these %d", len(reasons)))
	}
	return links
}

var kindOf = map[plan.Cause]Kind{plan.CauseRun: Waiting, plan.CausePast: Past, plan.CauseHold: Hold}

// towards leads to a run, or a task in it, that is not as it is wanted. If it has ended well, waiting will not help.
func (e *Explainer) towards(kind Kind, r *run, task, message string) link {
	settled := task == "" && r.State == api.RunSuccess && !e.world.HasFailedTask(r.ID)
	if task != "" {
		settled = len(e.links(r.task(task))) == 0
	}
	if settled {
		return say(WrongState, "%s, and that will not change by itself: clear or mark it, or change what waits for it", message).at(r, task).dead()
	}
	return say(kind, "%s", message).at(r, task).because(r.task(task))
}
