package simulation

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
)

// reading is what a run or a task found through one link, at the moment that it began.
type reading struct {
	task   string // empty for the run as a whole
	kind   api.LinkKind
	demand demand
	inputs []input
	latest bool    // tasks that start from now on use it
	users  []*task // those that have started on it, and have not been cleared since
}

// input is a result, as it stood when it was read.
type input struct {
	result
	withdrawalsThen int
	revisionsThen   int
}

func (in input) outdated() bool { return in.withdrawals() != in.withdrawalsThen }

func (r *reading) outdated() bool { return slices.ContainsFunc(r.inputs, input.outdated) }

// needed lists the inputs without which the link would not have been satisfied.
func (r *reading) needed() []input {
	return filter(r.inputs, func(in input) bool {
		return !r.metBy(func(other input) bool { return other.source != in.source })
	})
}

// metBy reports whether some of its inputs are enough.
func (r *reading) metBy(keep func(input) bool) bool {
	var results []result
	for _, in := range filter(r.inputs, keep) {
		results = append(results, in.result)
	}
	return r.demand.metBy(results)
}

func (r *run) record(reading *reading, results ...result) {
	for _, found := range results {
		in := input{result: found, withdrawalsThen: found.withdrawals()}
		if found.run != nil {
			in.revisionsThen = found.run.revisions
		}
		reading.inputs = append(reading.inputs, in)
	}
	r.readings = append(r.readings, reading)
}

// used reports whether some task's work rests on it. A run or a task that is only marked reads nothing.
func (r *reading) used() bool { return len(r.users) > 0 }

// mayRead records what a run or a task finds, now that it has been let through. It may yet be stopped before it reads that.
func (w *world) mayRead(r *run, task string, needs []need) {
	w.readNeeds(r, task, needs, w.demandOnStart)
}

// reads is mayRead as a run or a task starts. It goes by what let it through, even if an edit would now have it take something else.
func (w *world) reads(r *run, task string, needs []need) {
	w.readNeeds(r, task, needs, func(r *run, n *need) demand {
		if passed, ok := r.passed[n]; ok && passed.metBy(w.results(*n, passed)) {
			return passed
		}
		return w.demandOnStart(r, n)
	})
}

func (w *world) readNeeds(r *run, task string, needs []need, demandOf func(*run, *need) demand) {
	for _, old := range r.readings {
		old.latest = old.latest && (old.task != task || old.kind != api.NeedsLink)
	}
	for i, n := range needs {
		d := demandOf(r, &needs[i])
		results := w.results(n, d)
		if d.metBy(results) {
			r.passed[&needs[i]] = d
		}
		r.record(&reading{task: task, kind: api.NeedsLink, demand: d, latest: true}, results...)
	}
}

// use records what a task reads as it starts. What it or its run found earlier, and no task's work rests on, is then past.
func (t *task) use() {
	r := t.run
	r.readings = filter(r.readings, func(old *reading) bool { return old.latest || old.used() || old.task != "" && old.task != t.Name })
	for _, found := range r.readings {
		if found.latest && (found.task == "" || found.task == t.Name) {
			found.users = append(found.users, t)
		}
	}
}

// forget records that a task has been cleared. Its old inputs may still be listed until it starts again.
func (t *task) forget() {
	for _, old := range t.run.readings {
		old.users = filter(old.users, func(user *task) bool { return user != t })
	}
}
