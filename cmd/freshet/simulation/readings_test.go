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
	real   bool // false if it was only let through and has not begun, or has been cleared since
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

// hasRead reports whether a task has really used what was found. A run that is only marked reads nothing.
func (r *run) hasRead(reading *reading) bool { return reading.real && (r.worked || reading.task != "") }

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

// forget records that a task, or with no name the run, has been cleared. Its old inputs may be listed until it begins again.
func (r *run) forget(task string) {
	for _, old := range r.readings {
		if old.task == task && old.kind != api.TriggerLink {
			old.real = false
		}
	}
}

// mayRead records what a run or a task would read, now that it has been let through. It may yet be stopped before it does.
func (w *world) mayRead(r *run, task string, needs []need) {
	for _, n := range needs {
		d := w.demand(r, n)
		r.record(&reading{task: task, kind: api.NeedsLink, demand: d}, w.results(n, d)...)
	}
}

// read records what a run or a task reads as it begins, in place of what it read before it was cleared.
func (w *world) read(r *run, task string, needs []need) {
	r.readings = filter(r.readings, func(old *reading) bool {
		return old.task != task || r.hasRead(old) || old.kind == api.TriggerLink || old.kind == api.DatasetLink
	})
	known := len(r.readings)
	w.mayRead(r, task, needs)
	for _, fresh := range r.readings[known:] {
		fresh.real = true
	}
}
