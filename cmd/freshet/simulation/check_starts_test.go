package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	startsOnNeeds   = "no task starts on a need that is missing or cleared"
	startsOnUpdates = "no run starts on an update that was cleared"
	waitsForTarget  = "a wait ends only with its target's success"
	metNeedsRelease = "a need that is met releases its consumer"
)

// unmet describes the first need that is not met, or returns "".
func (w *world) unmet(r *run, needs []need) string {
	for i, n := range needs {
		d := w.demandOnStart(r, &needs[i])
		if results := w.results(n, d); !d.metBy(results) {
			var have []interval
			for _, found := range results {
				have = append(have, found.interval)
			}
			return fmt.Sprintf("it needs %v of %s%s %s, and what counts is %v", d.periods, n.Dag, n.Dataset, n.Task, have)
		}
	}
	return ""
}

// admit records that a run begins. A run whose needs are not met may still be let through to end, as after a mark,
// so that is a fault only once one of its tasks starts.
func (w *world) admit(r *run) {
	if !r.end.After(w.now()) && every(r.tasks, func(t *task) bool { return !t.begun }) {
		r.premature = false
	}
	if r.admitted || w.unmet(r, r.dag.Needs) != "" {
		return
	}
	w.reads(r, "", r.dag.Needs)
	r.admitted, r.worked = true, false
	w.readUpdates(r)
}

// checkStart checks a task as its first try since it was cleared begins, and records what it reads.
func (w *world) checkStart(t *task) {
	r := t.run
	if r.premature && r.end.After(w.now()) && !r.admitted {
		violate(runsWhenDue, "%s started at %s", t, stamp(w.now()))
	}
	w.admit(r)
	if !r.admitted {
		violate(startsOnNeeds, "%s started, although %s", t, w.unmet(r, r.dag.Needs))
	}
	r.worked, r.begun = true, true
	if t.begun {
		return
	}
	if missing := w.unmet(r, t.Needs); missing != "" {
		violate(startsOnNeeds, "%s started, although %s", t, missing)
	}
	t.begun = true
	r.held = r.held && r.count(api.None, api.Deferred, api.Restarting) > 0
	w.reads(r, t.Name, t.Needs)
	t.use()
}

// checkLinkTask follows a wait_for or a trigger_dag task, which no runner takes part in.
func (w *world) checkLinkTask(t *task, from, to api.TaskState) {
	if to != api.Deferred && to != api.Success && to != api.Failed {
		return
	}
	if from == api.None && w.cause == "" {
		w.checkTriggerRule(t)
		w.checkStart(t)
		if t.TriggerDag != nil {
			w.adoptChild(t)
		}
	}
	if to == api.Deferred || t.TriggerDag != nil && !t.TriggerDag.Wait {
		return
	}
	target := source{run: t.child}
	if wait := t.WaitFor; wait != nil {
		date := t.run.date.Add(-time.Duration(wait.Delta))
		for _, r := range w.dag(wait.Dag).runs {
			if r.date.Equal(date) {
				target.run = r
			}
		}
		if wait.Tasks != nil {
			target.task = wait.Tasks[0]
		}
	}
	switch r := target.run; {
	case r == nil && to == api.Failed:
		return
	case to == api.Failed: // it has read its target's failure, unless it has timed out
	case r == nil:
		violate(waitsForTarget, "%s succeeded, although there is no such run", t)
	case r.premature, target.task == "" && r.state != api.RunSuccess, target.task != "" && !r.task(target.task).succeeded():
		violate(waitsForTarget, "%s succeeded, although %s has not", t, target)
	}
	found := &reading{task: t.Name, kind: api.SensorLink, demand: demand{anyOne: true}}
	if to == api.Success {
		found.users = []*task{t}
	}
	t.run.record(found, result{source: target})
}

// adoptChild records that a trigger_dag task has started its child, or has started it again.
func (w *world) adoptChild(t *task) {
	made := w.lastChild
	w.lastChild = nil
	if (made == nil) == (t.child == nil) {
		violate("a trigger_dag task has one child", "%s had the child %v, and has now made %v", t, t.child, made)
	}
	if made != nil {
		t.child = made
	}
	// A task that only waits again for a cleared child has not started it again, and then the first reading stands.
	if made != nil || t.child.readings[0].outdated() {
		t.child.readings = slices.DeleteFunc(t.child.readings, func(old *reading) bool { return old.kind == api.TriggerLink })
		t.child.record(&reading{kind: api.TriggerLink, demand: demand{anyOne: true}, latest: true}, result{source: source{t.run, t.Name}})
	}
}
