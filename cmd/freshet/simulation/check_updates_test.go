package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	outletsFollowSuccess = "outlets are updated by success, and by nothing else"
	outputsFollowTry     = "an outside job's outputs are updated once it and its try have succeeded"
	noUpdateIsLost       = "no update is lost"
	noUpdateIsUsedTwice  = "no update is used twice"
	conditionStartsRun   = "a run starts when its condition is met, and only then"
)

// update is the model's record of a dataset update.
type update struct {
	source
	interval
	id        int
	uri       string // under which it was recorded
	aliases   aliases
	at        time.Time
	try       *try // whose outside job wrote it, if one did
	withdrawn bool
	misdated  bool // it reaches past the moment at which the clock was put right, so it may not count for all of that
}

// output is the output of an outside job that is due to become an update.
type output struct{ optional bool }

func (u *update) String() string {
	return fmt.Sprintf("the update of %s for %s from %s", u.uri, u.interval, u.source)
}
func (u *update) counts() bool { return !u.withdrawn && (u.run == nil || !u.run.premature) }

// rewrites reports whether the same task of the same DAG has written the same data again.
func (u *update) rewrites(old *update) bool {
	return u.id > old.id && u.isOf(old.uri) && u.equal(old.interval) && u.run != nil && old.run != nil && u.run.dag == old.run.dag && u.task == old.task
}

// takeInUpdate records the update that the first of the events that are left tells of.
func (w *world) takeInUpdate(e *api.Event, left []*api.Event) {
	var answer struct {
		Dataset struct {
			Updates page[struct {
				node
				Inputs page[struct{ Run node }]
			}]
		}
	}
	since := filter(left, func(other *api.Event) bool {
		return other.Kind == e.Kind && other.State == "" && w.aliases.same(other.DatasetURI, e.DatasetURI)
	})
	w.query(`query($uri: String!, $last: Int!) { dataset(uri: $uri) { updates(last: $last) { edges { node { id inputs(first: 50) { edges { node { run { id } } } } } } } } }`,
		vars{"uri": e.DatasetURI, "last": len(since)}, &answer)
	stored := answer.Dataset.Updates.nodes()[0]
	u := &update{id: stored.ID, at: e.At, uri: e.DatasetURI, aliases: w.aliases, interval: interval{e.Detail.Interval.Start, e.Detail.Interval.End}, source: source{w.runs[e.RunID], e.TaskName}}
	w.note("  %s is recorded", u)
	if w.cause != "update" {
		w.checkUpdateIsDue(u)
	}
	w.updates = append(w.updates, u)
	for _, d := range w.dags {
		// It takes the place of a withdrawn update that was pending, even while the DAG does not listen.
		kept := filter(d.owed, func(old *update) bool { return !old.withdrawn || old.source != u.source || old.uri != u.uri })
		if len(kept) < len(d.owed) || d.listensTo(u) {
			d.owed, d.updatesChanged = append(kept, u), true
		}
	}
	for _, in := range stored.Inputs.nodes() {
		if r := w.runs[in.Run.ID]; r != nil {
			w.readConsumedUpdates(r)
		}
	}
}

func (w *world) checkUpdateIsDue(u *update) {
	if u.run == nil {
		violate(outputsFollowTry, "%s belongs to no task", u)
	}
	t := u.run.task(u.task)
	switch {
	case u.uri == jobDataset(u.run.dag.Name) && len(t.outputs) == 0:
		violate(outputsFollowTry, "%s was recorded, although its try has not just succeeded", u)
	case u.uri == jobDataset(u.run.dag.Name):
		t.outputs, u.try = t.outputs[1:], t.instances[0].try
	case !t.succeeded() || !slices.Contains(w.changedTasks, t):
		violate(outletsFollowSuccess, "%s was recorded, although its task has not just succeeded", u)
	}
	t.updates = append(t.updates, u)
}

func (w *world) checkOutletsAreUpdated(t *task) {
	for _, uri := range t.Outlets {
		updated := slices.ContainsFunc(t.updates, func(u *update) bool { return u.uri == uri && !u.withdrawn })
		if t.succeeded() && !updated && !t.run.premature {
			violate(outletsFollowSuccess, "%s has succeeded, and has not updated %s", t, uri)
		}
	}
	w.checkOutputsAreUpdated(t)
}

func (w *world) checkOutputsAreUpdated(t *task) {
	if slices.Contains(t.outputs, output{}) {
		violate(outputsFollowTry, "%s and its job have succeeded, and the job's output has not been updated", t)
	}
	t.outputs = nil
}

// restoreOutput has the latest output of a task's outside job count again, now that the task has succeeded with no later job.
func (w *world) restoreOutput(in *instance) {
	t := in.task
	outputs := filter(t.updates, func(u *update) bool { return u.uri == jobDataset(t.run.dag.Name) })
	if len(outputs) == 0 || in.try != nil && in.try.hasJob && in.try != outputs[len(outputs)-1].try {
		return
	}
	outputs[len(outputs)-1].withdrawn = false
	for _, d := range w.dags {
		d.updatesChanged = true
	}
}

// readConsumedUpdates asks which updates a run has consumed through on_datasets, and checks those that are new.
func (w *world) readConsumedUpdates(r *run) {
	if r.dag.original.OnDatasets == nil {
		return
	}
	var answer struct {
		Node struct {
			Inputs page[struct {
				Kind       api.LinkKind
				DataUpdate node
			}]
		}
	}
	w.query(`query($id: ID!) { node(id: $id) { ... on DagRun { inputs(first: 500) { edges { node { kind dataUpdate { id } } } } } } }`, vars{"id": r.id}, &answer)
	var current []*update
	for _, in := range answer.Node.Inputs.nodes() {
		// An update that is not known yet comes later in the same operation, and its event has the run read again.
		if at := slices.IndexFunc(w.updates, func(u *update) bool { return u.id == in.DataUpdate.ID }); at >= 0 && in.Kind == api.DatasetLink {
			current = append(current, w.updates[at])
		}
	}
	for _, u := range current {
		if !slices.Contains(r.consumed, u) {
			w.consume(r, u)
		}
	}
	r.inputs = current
}

func (w *world) consume(r *run, u *update) {
	d := r.dag
	w.note("  %s consumes %s", r.dag.Name, u)
	// The newest update of the same data takes the place of one that was withdrawn, in however many runs had that.
	replaces := slices.ContainsFunc(r.consumed, func(old *update) bool {
		return old.isOf(u.uri) && (u.rewrites(old) && r.held || !old.counts() && (old.source == u.source || old.equal(u.interval)))
	})
	switch {
	case !u.counts():
		violate(startsOnUpdates, "%s consumed %s, which no longer counts", r, u)
	case !replaces && !slices.Contains(d.owed, u) && !slices.Contains(w.offered, u):
		violate(noUpdateIsUsedTwice, "%s consumed %s, which was not pending for its DAG", r, u)
	}
	r.consumed = append(r.consumed, u)
	// Of two reruns that write the same data in one commit, a run that is held for them keeps the later update.
	d.owed = filter(d.owed, func(other *update) bool {
		return other != u && (!replaces && !r.held || !u.rewrites(other) || !other.at.Equal(u.at))
	})
	d.updatesChanged = true
}

// readUpdates checks the updates of a run that begins, and records that it has read them. A run that a person has cleared
// alone goes on with the updates that it has, whatever has become of them.
func (w *world) readUpdates(r *run) {
	for _, old := range r.readings {
		old.latest = old.latest && old.kind != api.DatasetLink
	}
	for _, u := range r.inputs {
		superseded := slices.ContainsFunc(r.inputs, func(other *update) bool {
			return other.isOf(u.uri) && other.counts() && u.coveredBy([]interval{other.interval})
		})
		if !u.counts() && !superseded && !r.begun && r.count(api.None) > 0 {
			violate(startsOnUpdates, "%s began on %s, which no longer counts", r, u)
		}
		read := &reading{kind: api.DatasetLink, demand: demand{anyOne: true}, latest: u.counts() || !superseded}
		r.record(read, result{source: u.source, interval: u.interval, update: u})
		// It reads the data as it is now, which is good if the producer has succeeded again.
		if u.run != nil && !u.run.task(u.task).succeeded() {
			read.inputs[0].withdrawalsThen = -1
		}
	}
}

// checkGivenUpdates checks that a try is told of the same updates as its run lists.
func (w *world) checkGivenUpdates(t *try) {
	r := t.instance.task.run
	given := func(u *update) bool {
		return slices.ContainsFunc(t.Updates, func(told api.Update) bool {
			return ownerOf(told.URI) == ownerOf(u.uri) && (u.misdated || u.equal(interval{told.DataIntervalStart, told.DataIntervalEnd}))
		})
	}
	if len(t.Updates) != len(r.inputs) || !every(r.inputs, given) {
		violate(provenanceIsTrue, "%s was given %d updates, but its run lists %v", t.instance.task, len(t.Updates), r.inputs)
	}
}

// returnUpdates has the updates that started a run, and that still count, be pending again, now that the run is void.
func (r *run) returnUpdates() {
	if r.kind == api.DatasetRun || r.dag.original.Match == "interval" {
		r.dag.owed, r.dag.updatesChanged = append(r.dag.owed, filter(r.inputs, (*update).counts)...), true
		r.inputs, r.consumed = nil, nil
	}
}

func hasDataset(updates []*update) func(uri string) bool {
	return func(uri string) bool {
		return slices.ContainsFunc(updates, func(u *update) bool { return u.isOf(uri) })
	}
}

func (w *world) checkConditionIsMet(r *run) {
	if d := r.dag; d.paused && w.offered == nil || d.OnDatasets == nil || !d.OnDatasets.holds(hasDataset(r.inputs)) && d.Match != "interval" {
		violate(conditionStartsRun, "%s was made from %v", r, r.inputs)
	}
}

// checkPendingUpdates checks, while the scheduler rests, that what a DAG has yet to consume is pending, and starts no run.
func (w *world) checkPendingUpdates(d *dag) {
	owed := filter(d.owed, (*update).counts)
	if !d.updatesChanged || d.OnDatasets == nil || len(owed) == 0 {
		return
	}
	d.updatesChanged = false
	var answer struct {
		Dag struct {
			PendingUpdates page[struct{ DataUpdate node }]
		}
	}
	w.query(`query($name: String!) { dag(name: $name) { pendingUpdates(first: 500) { edges { node { dataUpdate { id } } } } } }`, vars{"name": d.Name}, &answer)
	for _, u := range owed {
		if !slices.Contains(answer.Dag.PendingUpdates.nodes(), struct{ DataUpdate node }{node{u.id}}) {
			violate(noUpdateIsLost, "%s is neither pending for %s nor consumed by it", u, d.Name)
		}
	}
	if d.paused || d.Match == "batch" && !every(d.runs, func(r *run) bool { return r.state.Ended() }) {
		return
	}
	for _, u := range owed {
		together := filter(owed, func(other *update) bool {
			return d.Match != "interval" || other.equal(u.interval) && (other.run == nil || other.run.claimsAll())
		})
		if d.OnDatasets.holds(hasDataset(together)) {
			violate(conditionStartsRun, "%s has no run for %v", d.Name, together)
		}
	}
}
