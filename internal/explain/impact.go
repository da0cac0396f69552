package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/slamiss"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// Limits on an answer of Impact.
const (
	maxDownstream = 100_000 // nodes of the lineage graph
	maxCandidates = 5000    // DAGs, and runs, that are asked what they wait for
	maxRecent     = 1000    // runs that gave up waiting, and runs or updates of an origin that names no one run
)

// Origin is what Impact is asked about: a node of the lineage graph, in one run or in all.
type Origin struct {
	lineage.Ref
	runID int
}

// OriginOf returns the origin that the ID of a run, a task instance or a DAG names.
func (e *Explainer) OriginOf(id int) (Origin, error) {
	s, err := e.find(id)
	return Origin{lineage.Ref{Dag: s.dag, Task: s.task}, s.run}, err
}

// Downstream is the walk of the lineage graph whose result Impact takes.
func (o Origin) Downstream(visible lineage.Visible) lineage.Query {
	return lineage.Query{From: o.Ref, Direction: lineage.Downstream, Visible: visible, MaxNodes: maxDownstream}
}

// search finds which subjects are held back by an origin.
type search struct {
	*Explainer
	Origin
	tasks  map[string]bool      // those of the origin, if it is a task or a group
	toward map[subject]*subject // the next step to the origin; nil if there is no way

	truncated bool
}

func (s *search) isOrigin(at subject) bool {
	switch {
	case s.Dataset != "":
		return at.sort == ofDataset && at.dataset == s.Dataset
	case at.dag != s.Dag || s.runID != 0 && at.run != s.runID:
		return false
	}
	return s.Task == "" || s.tasks[at.task]
}

func (s *search) reaches(from subject) bool {
	if next, seen := s.toward[from]; seen {
		return next != nil
	}
	if s.toward[from] = nil; s.isOrigin(from) {
		s.toward[from] = &from
		return true
	}
	for _, l := range s.links(from) {
		if l.Kind == WrongState && l.RunID != nil { // a dead end, but one that is about a run
			l.next = []subject{s.run(*l.RunID).task(*cmp.Or(l.TaskName, new("")))}
		}
		for _, next := range l.next {
			if s.reaches(next) {
				s.toward[from] = &next
				return true
			}
		}
	}
	return false
}

// Impact says what an origin blocks, what it has left stale, and whose deadlines are at stake.
func (e *Explainer) Impact(origin Origin, downstream lineage.Result) (*Impact, error) {
	found := &Impact{}
	seen := map[string]bool{origin.Dag: true}
	for _, node := range downstream.Nodes {
		if node.Kind == lineage.KindDataset && node.Name != origin.Dataset {
			found.Datasets = append(found.Datasets, node.Name)
		} else if node.Dag != "" && !seen[node.Dag] {
			seen[node.Dag], found.Dags = true, append(found.Dags, node.Dag)
		}
	}
	s := &search{Explainer: e, Origin: origin, tasks: map[string]bool{origin.Task: true}, toward: map[subject]*subject{}}
	if d := e.world.Dag(origin.Dag); d != nil {
		for _, task := range d.Graph.Members(origin.Task) {
			s.tasks[task.Name] = true
		}
	}
	blocked := s.blocked(found.Dags)
	found.Blocked = s.describeBlocked(blocked)
	found.Stale = s.stale()
	found.Deadlines = append(s.deadlines(blocked), s.promised(found.Datasets)...)
	sortRisks(found.Deadlines)
	owned := func(place Place) {
		if place.Owner != nil {
			found.Owners = append(found.Owners, *place.Owner)
		}
	}
	for _, one := range slices.Concat(found.Blocked, found.Stale) {
		owned(one.Place)
	}
	for _, risk := range found.Deadlines {
		owned(risk.Place)
	}
	found.Owners, found.Truncated = distinct(found.Owners), downstream.Truncated || s.truncated || e.exhausted()
	return found, e.failure()
}

// blocked asks the runs downstream that have not ended, and the DAGs that something upstream starts, what they wait for.
// Runs that failed with what they waited for are found through their inputs, and those that gave up have none.
func (s *search) blocked(downstream []string) (blocked []subject) {
	names := upTo(s, append([]string{s.Dag}, downstream...), maxCandidates)
	dags := s.world.Dags(names...)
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
	for _, name := range inChunks(s.Explainer, names, func(names []string) ([]string, error) {
		return s.DB.Dependency.Query().Where(dependency.KindEQ(api.TriggerLink), dependency.TargetDagIn(names...)).Select(dependency.FieldTargetDag).Strings(s.ctx)
	}) {
		triggered[name] = true
	}
	for _, d := range dags {
		next := subject{sort: ofComing, dag: d.Graph.Name}
		if next.dag != s.Dag && (d.Graph.OnDatasets != nil || triggered[next.dag]) && s.reaches(next) {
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

// upTo cuts a list short, and the answer with it.
func upTo[T any](s *search, list []T, most int) []T {
	s.truncated = s.truncated || len(list) > most
	return list[:min(len(list), most)]
}

// recentRuns returns the origin's run, or else those of the latest runs of its DAG that match.
func (s *search) recentRuns(where ...predicate.DagRun) []int {
	if s.runID != 0 {
		return []int{s.runID}
	}
	d := s.world.Dag(s.Dag)
	if d == nil {
		return nil
	}
	ids, err := s.DB.DagRun.Query().Where(dagrun.DagID(d.ID)).Where(where...).Order(ent.Desc(dagrun.FieldID)).Limit(maxRecent + 1).IDs(s.ctx)
	s.check(err)
	return upTo(s, ids, maxRecent)
}

// uses reads where some runs or updates were consumed, as far as a budget goes.
func (s *search) uses(ids []int, where func(...int) predicate.RunInput, budget *int) []*ent.RunInput {
	found, complete := s.inputs(ids, where, budget)
	s.truncated = s.truncated || !complete
	return found
}

// whole returns the run, or the next run of the DAG, that a subject is part of.
func whole(part subject) subject {
	switch part.sort {
	case ofRun, ofInstance, ofWait:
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

func (r *run) affected(task, message string) *Affected {
	return &Affected{Place: r.place(task), DagName: r.Graph.Name, State: &r.State, Message: message}
}

// inReadingOrder puts each entry right after its parent, and gives it its depth. A circle is cut where it is first met.
func inReadingOrder(entries []*Affected) (ordered []*Affected) {
	children := map[int][]int{}
	var tops, rest []int
	for i, entry := range entries {
		if entry.Parent == nil {
			tops = append(tops, i)
		} else {
			children[*entry.Parent], rest = append(children[*entry.Parent], i), append(rest, i)
		}
	}
	placed := make([]bool, len(entries))
	var place func(i, depth int, parent *int)
	place = func(i, depth int, parent *int) {
		if placed[i] {
			return
		}
		at := len(ordered)
		placed[i], entries[i].Depth, entries[i].Parent, ordered = true, depth, parent, append(ordered, entries[i])
		for _, child := range children[i] {
			place(child, depth+1, &at)
		}
	}
	for _, i := range append(tops, rest...) {
		place(i, 0, nil)
	}
	return ordered
}

// deadlines lists the deadlines, missed or not, that the origin stands in the way of.
func (s *search) deadlines(blocked []subject) (risks []*Risk) {
	ids := s.recentRuns(dagrun.StateNEQ(api.RunSuccess))
	for _, one := range blocked {
		if one.run != 0 {
			ids = append(ids, one.run)
		}
	}
	s.expect(ids...)
	open := inChunks(s.Explainer, ids, func(ids []int) ([]*ent.Deadline, error) {
		return s.DB.Deadline.Query().Where(deadline.RunIDIn(ids...)).Order(deadline.ByID()).All(s.ctx)
	})
	for _, miss := range inChunks(s.Explainer, ids, func(ids []int) ([]*ent.SlaMiss, error) {
		return s.DB.SlaMiss.Query().Where(slamiss.RunIDIn(ids...)).Order(slamiss.ByID()).All(s.ctx)
	}) {
		open = append(open, &ent.Deadline{RunID: miss.RunID, TaskName: *cmp.Or(miss.TaskName, new("")), At: miss.Deadline})
	}
	for _, due := range open {
		r := s.run(due.RunID)
		if r != nil && r.State != api.RunSuccess && len(s.links(r.task(due.TaskName))) > 0 && s.reaches(r.task(due.TaskName)) {
			risks = append(risks, s.risk(r, due.TaskName, due.At))
		}
	}
	return risks
}

// promised lists the promises about those datasets downstream whose next update waits for the origin.
func (s *search) promised(uris []string) (risks []*Risk) {
	for chunk := range slices.Chunk(append(slices.Clip(uris), s.Dataset), store.Chunk) {
		for _, p := range s.promises(s.DB.Dependency.Query().Where(dependency.HasDatasetWith(dataset.URIIn(chunk...)))) {
			if next := (subject{sort: ofDataset, dataset: p.dataset.URI}); p.Due != nil && s.reaches(next) {
				risk := p.risk()
				if len(s.links(next)) > 0 {
					risk.ExpectedEnd = s.estimate(next).shown()
				}
				risks = append(risks, risk)
			}
		}
	}
	return risks
}
