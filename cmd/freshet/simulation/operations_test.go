package simulation

import (
	"cmp"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// selection returns the run that a step is about, and the variables that choose its tasks. The run is nil if either is missing.
func (w *world) selection(s step) (*run, vars) {
	r := w.runOf(s)
	if r == nil || s.Task != "" && r.task(s.Task) == nil {
		return nil, nil
	}
	variables := vars{"run": r.id}
	if s.Task != "" {
		variables["tasks"] = []string{s.Task}
		if s.Item != nil && r.task(s.Task).expanded {
			variables["items"] = []int{*s.Item}
		}
	}
	return r, variables
}

func (w *world) clear(s step) { w.clearAndFollow(s) }

// clearAndFollow returns, for a clear across DAGs, all that it had to reach.
func (w *world) clearAndFollow(s step) (reached []source) {
	r, variables := w.selection(s)
	if r == nil {
		return nil
	}
	if s.Across {
		reached = w.downstreamOf(filter(r.tasks, func(t *task) bool {
			if s.FailedOnly {
				return t.count(api.Failed) > 0
			}
			return s.Task == "" || t.Name == s.Task || s.Downstream && r.dag.leadsTo(s.Task, t.Name)
		}))
	}
	// The task that started this run is only to wait for it again, so the run has still read what that task gave it.
	current := filter(r.readings, func(old *reading) bool { return old.kind == api.TriggerLink && !old.outdated() })
	variables["downstream"], variables["across"], variables["failedOnly"] = s.Downstream, s.Across, s.FailedOnly
	// The model judges every run by one document, so runs change versions only while those differ in nothing but names.
	variables["latest"] = s.Latest && every(w.dags, func(d *dag) bool { return d.document == d.original })
	accepted := w.mutate("clear", `mutation($run: ID!, $latest: Boolean, $tasks: [String!], $items: [Int!], $downstream: Boolean, $across: Boolean, $failedOnly: Boolean) {
		clear(run: $run, tasks: $tasks, mapIndexes: $items, downstream: $downstream, acrossDags: $across, failedOnly: $failedOnly, latestVersion: $latest) { count } }`, variables)
	if !accepted {
		return nil
	}
	for _, started := range current {
		started.inputs[0].withdrawalsThen = started.inputs[0].withdrawals()
	}
	for _, t := range w.changedTasks {
		t.run.held = t.run.held || s.Across && t.run != r
		if t.child != nil && t.child.state == api.RunWaiting { // one that had not begun has no task that changes
			t.child.held = t.child.held || s.Across
		}
	}
	w.checkConsumersAreCleared(r, reached)
	return reached
}

func (w *world) cancel(s step) {
	if r := w.runOf(s); r != nil {
		w.mutate("cancel", `mutation($run: ID!) { cancelRun(run: $run) { count } }`, vars{"run": r.id})
	}
}

// mark marks a task, or without one the whole run.
func (w *world) mark(s step) {
	r, variables := w.selection(s)
	if r == nil {
		return
	}
	variables["state"] = strings.ToUpper(s.As)
	if s.Task != "" {
		w.mutate("mark", `mutation($run: ID!, $tasks: [String!]!, $items: [Int!], $state: TaskState!) {
			markTasks(run: $run, tasks: $tasks, mapIndexes: $items, state: $state) { count } }`, variables)
		return
	}
	if w.send(`mutation($run: ID!, $state: RunState!) { markRun(run: $run, state: $state) { count } }`, variables, nil) {
		r.markedAs = api.RunState(strings.ToUpper(s.As))
	}
	// Marking a run as failed stops it, as a cancel does.
	w.observeAs(map[string]string{"success": "mark", "failed": "cancel"}[s.As])
}

func (w *world) backfill(s step) { w.tryBackfill(s) }

// tryBackfill reports whether the backfill had anything to do.
func (w *world) tryBackfill(s step) (started bool) {
	variables := vars{"dag": s.Dag, "from": s.At, "to": s.At.Add(time.Duration(s.For)), "redo": strings.ToUpper(cmp.Or(s.As, "none"))}
	if s.Conf != 0 {
		variables["conf"] = vars{"batch": s.Conf}
	}
	var answer struct{ Backfill []struct{ Backfill *node } }
	w.send(`mutation($dag: String!, $from: Time!, $to: Time!, $redo: BackfillRedo!, $conf: JSON) {
		backfill(dag: $dag, from: $from, to: $to, redo: $redo, conf: $conf) { backfill { id } } }`, variables, &answer)
	for _, plan := range answer.Backfill {
		if plan.Backfill != nil {
			w.backfills[plan.Backfill.ID], started = s, true
		}
	}
	w.observeAs("backfill")
	return started
}

func (w *world) trigger(s step) {
	variables := vars{"dag": s.Dag}
	if !s.At.IsZero() {
		variables["date"] = s.At
	}
	w.mutate("trigger", `mutation($dag: String!, $date: Time) { triggerDag(dag: $dag, logicalDate: $date) { id } }`, variables)
}

func (w *world) updateDataset(s step) {
	variables := vars{"uri": s.Dataset}
	if !s.At.IsZero() {
		variables["start"], variables["end"] = s.At, s.At.Add(time.Duration(s.For))
	}
	w.mutate("update", `mutation($uri: String!, $start: Time, $end: Time) {
		updateDataset(uri: $uri, dataIntervalStart: $start, dataIntervalEnd: $end) { id } }`, variables)
}
