package simulation

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	provenanceIsTrue     = "provenance lists only what was read"
	provenanceIsComplete = "provenance lists all that was read"
	staleIsTrue          = "an input is stale exactly if it has been redone"
)

type edge struct {
	Kind      api.LinkKind
	FromRunID int `json:"fromRunId,string"`
	FromTask  string
	UpdateID  int `json:"updateId,string"`
	ToRunID   int `json:"toRunId,string"`
	ToTask    string
	Depth     int
	Stale     bool
}

func (w *world) provenance(r *run) []edge {
	var answer struct{ Provenance struct{ Edges []edge } }
	w.query(`query($run: ID!) { provenance(run: $run) { edges { kind fromRunId fromTask updateId toRunId toTask depth stale } } }`, vars{"run": r.id}, &answer)
	return answer.Provenance.Edges
}

func (w *world) describe(e edge) string {
	return fmt.Sprintf("the %s edge from %s to %s", e.Kind, source{w.runs[e.FromRunID], e.FromTask}, source{w.runs[e.ToRunID], e.ToTask})
}

func (e edge) names(reading *reading, in input) bool {
	switch {
	case e.Kind != reading.kind || e.ToTask != reading.task:
		return false
	case in.update != nil:
		return e.UpdateID == in.update.id
	}
	return e.UpdateID == 0 && e.FromRunID == in.run.id && e.FromTask == in.task
}

// checkProvenance compares what the server says that a run has consumed with what the model saw it read.
func (w *world) checkProvenance(r *run) {
	if len(r.readings) == 0 && r.dag.Needs == nil {
		return
	}
	edges := w.provenance(r)
	direct := filter(edges, func(e edge) bool { return e.ToRunID == r.id })
	for _, e := range direct {
		w.checkEdge(r, e)
	}
	for _, reading := range r.readings {
		listed := func(in input) bool {
			return in.run != nil && w.runs[in.run.id] == nil || slices.ContainsFunc(direct, func(e edge) bool { return e.names(reading, in) })
		}
		// A rerun's update takes the place of the one that a cleared run had, before the run begins again.
		replaced := reading.kind == api.DatasetLink && !slices.Contains(r.inputs, reading.inputs[0].update) && r.held
		if reading.used() && !replaced && !reading.metBy(listed) {
			violate(provenanceIsComplete, "%s read %s through %s, which its provenance leaves out: %+v", source{r, reading.task}, reading.inputs[0].source, reading.kind, direct)
		}
	}
	for _, e := range edges {
		if e.ToRunID != r.id && !slices.ContainsFunc(edges, func(nearer edge) bool { return w.builtOn(nearer, e) }) {
			violate(provenanceIsTrue, "the provenance of %s has %s, which nothing that it read waited for", r, w.describe(e))
		}
	}
}

// builtOn reports whether the result that one edge starts from came after what another leads to.
func (w *world) builtOn(nearer, farther edge) bool {
	return nearer.FromRunID == farther.ToRunID &&
		(nearer.FromTask == "" || farther.ToTask == "" || w.runs[farther.ToRunID].dag.leadsTo(farther.ToTask, nearer.FromTask))
}

func (w *world) checkEdge(r *run, e edge) {
	var read, really []input
	for _, reading := range r.readings {
		named := filter(reading.inputs, func(in input) bool { return e.names(reading, in) })
		read = append(read, named...)
		if reading.used() {
			really = append(really, named...)
		}
	}
	// An update is consumed when its run is made, although the run may be stopped before it reads anything.
	consumed := e.Kind == api.DatasetLink && slices.ContainsFunc(r.inputs, func(u *update) bool { return u.id == e.UpdateID })
	switch {
	case len(read) == 0 && !consumed:
		violate(provenanceIsTrue, "there is %s, which was not read", w.describe(e))
	case e.Kind == api.TriggerLink:
		if e.Stale {
			violate(staleIsTrue, "%s is stale, which a trigger's never is", w.describe(e))
		}
	case len(really) == 0:
	case !e.Stale && slices.ContainsFunc(really, input.outdated):
		violate(staleIsTrue, "%s is not stale, although its source has been cleared", w.describe(e))
	case e.Stale && every(read, w.isUntouched):
		violate(staleIsTrue, "%s is stale, although nothing has happened to its source", w.describe(e))
	}
}

// isUntouched reports whether nothing has happened that could make an input stale.
func (w *world) isUntouched(in input) bool {
	rewritten := in.update != nil && slices.ContainsFunc(w.updates, func(u *update) bool {
		return u.isOf(in.update.uri) && u.id > in.update.id && (u.overlap(in.interval) > 0 || u.equal(in.interval))
	})
	switch {
	case rewritten || in.outdated() || in.update != nil && in.update.withdrawn:
		return false
	case in.run == nil:
		return true
	}
	return in.run.revisions == in.revisionsThen
}
