package explain

import (
	"cmp"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/slamiss"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/lineage"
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
		} else if node.Dag() != "" && !seen[node.Dag()] {
			seen[node.Dag()], found.Dags = true, append(found.Dags, node.Dag())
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
		for _, p := range s.promises(s.DB.Dependency.Query().Where(ofDatasets(chunk...))) {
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
