package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// blocked asks the runs downstream that have not ended, and the DAGs that something upstream starts, what they wait for.
// Runs that failed with what they waited for are found through their inputs, and those that gave up have none.
func (s *search) blocked(downstream []string) (blocked []subject) {
	names := upTo(s, append([]string{s.Dag}, downstream...), maxCandidates)
	dags := s.world.KeepDags(names...)
	ids := make([]int, len(dags))
	for i, d := range dags {
		ids[i] = d.ID
	}
	var candidates []*run
	for chunk := range slices.Chunk(ids, store.Chunk) {
		candidates = append(candidates, s.findRuns(s.DB.DagRun.Query().Where(dagrun.DagIDIn(chunk...), dagrun.StateIn(facts.Unended...)).
			Order(dagrun.ByLogicalDate(), dagrun.ByID()).Limit(maxCandidates-len(candidates)+1))...)
		if len(candidates) > maxCandidates {
			break
		}
	}
	candidates = append(upTo(s, candidates, maxCandidates), s.gaveUp(dags)...)
	sources := s.recentRuns(dagrun.StateEQ(api.RunFailed))
	asked := map[int]bool{}
	for budget := maxEdges; len(candidates)+len(sources) > 0; sources = nil {
		for _, r := range candidates {
			own := r.ID == s.runID || s.runID == 0 && r.Graph.Name == s.Dag
			if !asked[r.ID] && !own && s.Visible(r.Graph.Name) && s.reaches(r.subject()) {
				blocked, sources = append(blocked, r.subject()), append(sources, r.ID)
			}
			asked[r.ID] = true
		}
		candidates = nil
		for _, use := range s.uses(sources, runinput.SourceRunIDIn, &budget) {
			if r := s.run(use.RunID); r != nil && r.State == api.RunFailed && use.Kind == api.SensorLink && !asked[r.ID] {
				candidates = append(candidates, r)
			}
		}
	}
	triggered := map[string]bool{}
	for _, d := range dags {
		names = append(names, d.Graph.Names.Former...)
	}
	for _, name := range inChunks(s.Explainer, names, func(names []string) ([]string, error) {
		return s.DB.Dependency.Query().Where(dependency.KindEQ(api.TriggerLink), dependency.TargetDagIn(names...)).Select(dependency.FieldTargetDag).Strings(s.ctx)
	}) {
		triggered[name] = true
	}
	for _, d := range dags {
		next := subject{sort: ofComing, dag: d.Graph.Name}
		if next.dag != s.Dag && (d.Graph.OnDatasets != nil || slices.ContainsFunc(d.Graph.AllNames(), func(name string) bool { return triggered[name] })) && s.reaches(next) {
			blocked = append(blocked, next)
		}
	}
	return blocked
}

// gaveUp lists the latest runs of some DAGs that may have failed while they waited: before they started, or in a task that no runner had.
func (s *search) gaveUp(dags []*plan.Dag) (runs []*run) {
	var ids []int
	for _, d := range dags {
		if len(d.Graph.Needs) > 0 || slices.ContainsFunc(d.Graph.Tasks, func(t *dag.Task) bool { return len(t.Needs) > 0 || t.WaitFor != nil || t.TriggerDag != nil }) {
			ids = append(ids, d.ID)
		}
	}
	unclaimed := dagrun.HasTaskInstancesWith(facts.StateIn(api.Failed), taskinstance.Runner(""), taskinstance.Callback(""))
	for chunk := range slices.Chunk(ids, store.Chunk) {
		runs = append(runs, s.findRuns(s.DB.DagRun.Query().Where(dagrun.DagIDIn(chunk...), dagrun.StateEQ(api.RunFailed), dagrun.Or(dagrun.StartedAtIsNil(), unclaimed)).
			Order(ent.Desc(dagrun.FieldID)).Limit(maxRecent+1))...)
	}
	slices.SortFunc(runs, func(a, b *run) int { return b.ID - a.ID })
	runs = upTo(s, runs, maxRecent)
	slices.Reverse(runs)
	return runs
}

// whole returns the run, or the next run of the DAG, that a subject is part of.
func whole(part subject) subject {
	switch part.sort {
	case ofRun, ofInstance, ofModel, ofWait:
		return subject{sort: ofRun, dag: part.dag, run: part.run}
	case ofComing:
		return subject{sort: ofComing, dag: part.dag}
	}
	return subject{}
}

// describeBlocked puts each under the next one on its way to the origin.
func (s *search) describeBlocked(blocked []subject) []*Affected {
	index := map[subject]int{}
	for i, one := range blocked {
		index[one] = i
	}
	entries := make([]*Affected, len(blocked))
	for i, one := range blocked {
		var waiter, via string
		var parent *int
		at := one
		for ; *s.toward[at] != at; at = *s.toward[at] {
			if j, ok := index[whole(at)]; ok && j != i {
				parent = &j
				break
			} else if ok && at.sort == ofWait {
				waiter = at.task
			} else if at.sort == ofDataset && via == "" {
				via = "dataset " + at.dataset
			}
		}
		if r := s.run(at.run); r != nil {
			via = cmp.Or(via, fmt.Sprintf("run %s of %s", r.Name, at.dag))
		} else if at.sort == ofDataset {
			via = cmp.Or(via, "dataset "+at.dataset)
		}
		via = cmp.Or(via, "a run of "+at.dag)
		if r := s.run(one.run); r != nil {
			how := "waits for"
			if r.State == api.RunFailed {
				how = "failed waiting for"
			}
			entries[i] = r.affected(waiter, fmt.Sprintf("run %s of %s %s %s", r.Name, one.dag, how, via))
		} else {
			entries[i] = &Affected{Place: placeIn(s.world.Dag(one.dag).Graph, ""), DagName: one.dag, Message: "the next run of " + one.dag + " waits for " + via}
		}
		entries[i].Parent = parent
	}
	return inReadingOrder(entries)
}
