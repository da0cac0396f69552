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
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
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

// Walk walks the lineage graph as the caller may see it, and adds the DAGs that it meets to graphs.
// There may be too many of those to read from the database.
type Walk func(query lineage.Query, graphs map[string]*dag.Graph) (lineage.Result, error)

// search finds which subjects are held back by an origin.
type search struct {
	*Explainer
	Origin
	tasks    map[string]bool       // those of the origin, if it is a task or a group
	datasets []string              // the origin, if it is a dataset; for an outside job, those that it writes
	graphs   map[string]*dag.Graph // of the origin and the DAGs downstream
	toward   map[subject]*subject  // the next step to the origin; nil if there is no way

	truncated bool
}

func (s *search) isOrigin(at subject) bool {
	switch {
	case s.Dag == "":
		return (at.sort == ofDataset || at.sort == ofModel) && slices.Contains(s.datasets, at.dataset)
	case at.dag != s.Dag || s.runID != 0 && at.run != s.runID:
		return false
	}
	return s.Task == "" || s.tasks[at.task]
}

func (s *search) reaches(from subject) bool {
	if next, seen := s.toward[from]; seen {
		return next != nil
	}
	s.toward[from] = nil
	if s.isOrigin(from) {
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
func (e *Explainer) Impact(origin Origin, walk Walk) (*Impact, error) {
	query := lineage.Query{From: origin.Ref, Direction: lineage.Downstream, MaxNodes: maxDownstream, NoEdges: true}
	s := &search{Explainer: e, Origin: origin, tasks: map[string]bool{origin.Task: true}, graphs: map[string]*dag.Graph{}, toward: map[subject]*subject{}}
	downstream, err := walk(query, s.graphs)
	if err != nil {
		return nil, err
	}
	found := s.list(downstream)
	if d := e.world.Dag(origin.Dag); d != nil {
		for _, task := range d.Graph.Members(origin.Task) {
			s.tasks[task.Name] = true
		}
	}
	blocked, promises := s.blocked(found.Dags), s.promisesAbout(found.Datasets)
	found.Blocked = s.describeBlocked(blocked)
	found.Stale = s.stale()
	found.Deadlines = append(s.deadlines(blocked), s.promised(promises)...)
	sortRisks(found.Deadlines)

	// A run in which some tasks have succeeded and others have not bears only on what follows those others.
	bearsOn := downstream
	query.FromTasks = s.unfinished()
	if len(query.FromTasks) > 0 {
		bearsOn, err = walk(query, s.graphs)
	}
	found.Owners, found.Truncated = s.owners(found, bearsOn, promises), downstream.Truncated || s.truncated || e.exhausted()
	return found, cmp.Or(err, e.failure())
}

// list begins an answer with what lies downstream, and notes which datasets are the origin's.
func (s *search) list(downstream lineage.Result) *Impact {
	found := &Impact{}
	if s.Dataset != "" {
		s.datasets = []string{s.Dataset}
	}
	seen := map[string]bool{s.Dag: true}
	for _, node := range downstream.Nodes {
		switch {
		case node.Kind == lineage.KindDataset && node.Name != s.Dataset:
			found.Datasets = append(found.Datasets, node.Name)
			if s.Job != "" && node.Depth == 1 {
				s.datasets = append(s.datasets, node.Name)
			}
		case node.Kind == lineage.KindJob && node.Name != s.Job:
			found.Jobs = append(found.Jobs, node.Name)
		case node.Dag() != "" && !seen[node.Dag()]:
			seen[node.Dag()], found.Dags = true, append(found.Dags, node.Dag())
		}
	}
	return found
}

// unfinished lists the tasks that have yet to end well, if the origin is a whole run.
func (s *search) unfinished() (names []string) {
	r := s.run(s.runID)
	if r == nil || s.Task != "" {
		return nil
	}
	for _, task := range r.Graph.Tasks {
		if slices.ContainsFunc(s.load(r).Instances(task), func(inst *plan.Instance) bool { return !r.fine(inst) }) {
			names = append(names, task.Name)
		}
	}
	if len(names) == len(r.Graph.Tasks) {
		return nil
	}
	return names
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

// promisesAbout lists the promises about the origin and some datasets downstream.
func (s *search) promisesAbout(uris []string) (found []promise) {
	for chunk := range slices.Chunk(append(slices.Clip(uris), s.Dataset), store.Chunk) {
		found = append(found, s.promises(s.DB.Dependency.Query().Where(catalog.OfDatasets(chunk...)))...)
	}
	return found
}

// promised lists those of some promises whose next update waits for the origin.
func (s *search) promised(promises []promise) (risks []*Risk) {
	for _, p := range promises {
		if next := p.nextUpdate(); p.Due != nil && s.reaches(next) {
			risk := p.risk()
			if len(s.links(next)) > 0 {
				risk.ExpectedEnd = s.estimate(next).shown()
				risk.Endangered = risk.Missed || !p.opens.After(s.Now) && s.estimateUpdate(p).misses(*p.Due)
			}
			risks = append(risks, risk)
		}
	}
	return risks
}
