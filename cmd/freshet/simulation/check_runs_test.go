package simulation

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	noGreenWithWorkUndone = "no run is green with work undone"
	successIsEarned       = "a task succeeds only by a try or a mark"
	triggerRuleHolds      = "a task starts only once its trigger rule is met"
	runsGoOn              = "a run that nothing holds back goes on"
)

// tally counts the instances directly before a task.
type tally struct{ all, succeeded, failed, skipped int }

func (t *task) tally() (up tally) {
	for _, name := range t.Upstream {
		before := t.run.task(name)
		up.all += len(before.instances)
		up.succeeded += before.count(api.Success)
		up.failed += before.count(api.Failed, api.UpstreamFailed)
		up.skipped += before.count(api.Skipped)
	}
	return up
}

// verdict says whether a task's trigger rule lets it run, and whether it has it skipped.
func (t *task) verdict() (runs, skips bool) {
	up := t.tally()
	ended := up.succeeded+up.failed+up.skipped == up.all
	switch t.TriggerRule {
	case "all_done":
		return ended, false
	case "none_failed":
		return ended && up.failed == 0, false
	case "one_success":
		return up.succeeded > 0, up.skipped == up.all
	case "one_failed":
		return up.failed > 0, ended && up.failed == 0
	case "none_failed_min_one_success":
		return ended && up.failed == 0 && up.succeeded > 0, up.skipped == up.all
	}
	return up.succeeded == up.all, ended && up.failed == 0 && up.skipped > 0
}

// isCanceled reports whether an instance that is being skipped is kept from finishing: neither it, a person nor its
// trigger rule has chosen the skip.
func (w *world) isCanceled(in *instance) bool {
	if w.cause == "cancel" || w.cause == "mark" {
		return w.cause == "cancel"
	}
	_, skips := in.task.verdict()
	return !skips && (in.try == nil || in.try.outcome != api.Declined)
}

func (w *world) checkTriggerRule(t *task) {
	if runs, _ := t.verdict(); !runs {
		violate(triggerRuleHolds, "%s was let through with %+v before it", t, t.tally())
	}
}

func (w *world) checkSuccessIsEarned(in *instance) {
	if in.try == nil || in.try.outcome != api.Succeeded {
		violate(successIsEarned, "%s succeeded, although no try of it has since it was last cleared", in.task)
	}
	if in.try.hasJob {
		in.task.outputs = append(in.task.outputs, output{optional: in.task.run.premature})
	}
}

func (w *world) checkNothingIsUndone(r *run) {
	if r.markedAs == api.RunSuccess {
		return
	}
	for _, t := range r.tasks {
		last := !slices.ContainsFunc(r.tasks, func(other *task) bool { return slices.Contains(other.Upstream, t.Name) })
		for _, in := range t.instances {
			switch {
			case in.canceled:
				violate(noGreenWithWorkUndone, "%s succeeded, although a cancel kept %s from running", r, t.Name)
			case !in.state.Ended(), last && (in.state == api.Failed || in.state == api.UpstreamFailed):
				violate(noGreenWithWorkUndone, "%s succeeded, although %s is %s", r, t.Name, in.state)
			}
		}
	}
}

// checkRunAtRest checks a run once the scheduler has caught up. It asks the server only about one that has changed.
func (w *world) checkRunAtRest(r *run) {
	changed := r.unchecked
	r.unchecked = false
	if !r.state.Ended() {
		w.checkNothingWaitsInVain(r)
	}
	switch {
	case !changed:
	case r.state.Ended():
		if r.state == api.RunSuccess {
			w.checkNothingIsUndone(r)
		}
		w.checkProvenance(r)
	case r.count(api.Scheduled, api.Running) == 0:
		w.checkWhy(r)
	}
}

// checkNothingWaitsInVain checks that the scheduler has let through all that it surely could.
func (w *world) checkNothingWaitsInVain(r *run) {
	if r.dag.paused || r.premature || r.held || !every(r.heldFor, (*task).succeeded) {
		return
	}
	if r.state == api.RunWaiting && !r.admitted && r.count(api.Deferred) == 0 && w.surelyMet(r, r.dag.Needs) && every(r.inputs, (*update).counts) {
		violate(metNeedsRelease, "%s is waiting, although all that it needs is there", r)
	}
	for _, t := range r.tasks {
		runs, _ := t.verdict()
		switch {
		case r.state == api.RunRunning && runs && t.count(api.None) > 0:
			violate(runsGoOn, "%s has not been taken up, with %+v before it", t, t.tally())
		case r.state == api.RunRunning && runs && t.Needs != nil && t.all(api.Deferred) && w.surelyMet(r, t.Needs):
			violate(metNeedsRelease, "%s is deferred, although all that it needs is there", t)
		}
	}
}
