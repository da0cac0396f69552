// Package explain answers why something waits, what a run read, what depends on it, and when it will end.
// It only reads, and asks the planner for its reasons.
package explain

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// Sources is what an Explainer reads.
type Sources struct {
	DB      *ent.Client // unguarded, and a snapshot or a transaction
	Graphs  *catalog.Graphs
	Now     time.Time
	Board   func() (*plan.Board, error) // with at least the tickets that runners hold
	Leads   func() (bool, error)        // whether any scheduler does
	Visible func(dagName string) bool   // nothing is said of other DAGs, and no answer passes through them
}

// Explainer answers questions about one moment. It remembers what it has read, and is for one goroutine.
type Explainer struct {
	Sources
	ctx   context.Context
	world *facts.Reader
	err   error

	runs      map[int]*run // nil for one that is gone
	unread    []int        // runs that are likely to be asked for, so that one query reads them all
	unloaded  []*run       // likewise, for their task instances
	causes    map[subject][]link
	estimates map[subject]estimate
	forecasts map[subject][]estimate
	answers   map[any]any
}

// New returns an explainer.
func New(ctx context.Context, sources Sources) *Explainer {
	return &Explainer{Sources: sources, ctx: ctx, world: facts.New(ctx, sources.DB, sources.Graphs), runs: map[int]*run{},
		causes: map[subject][]link{}, estimates: map[subject]estimate{}, forecasts: map[subject][]estimate{}, answers: map[any]any{}}
}

func (e *Explainer) check(err error) {
	if e.err == nil && !ent.IsNotFound(err) {
		e.err = err
	}
}

// failure returns the first failure to read. After one, no answer can be trusted.
func (e *Explainer) failure() error { return cmp.Or(e.err, e.world.Err()) }

// once answers each question once. Its key must be of a type that no other question has.
func once[T any](e *Explainer, key any, ask func() (T, error)) T {
	if answer, ok := e.answers[key]; ok {
		return answer.(T)
	}
	answer, err := ask()
	e.check(err)
	e.answers[key] = answer
	return answer
}

// inChunks runs a query for each chunk of keys, and joins the rows.
func inChunks[K, T any](e *Explainer, keys []K, query func([]K) ([]T, error)) (rows []T) {
	for chunk := range slices.Chunk(keys, store.Chunk) {
		found, err := query(chunk)
		e.check(err)
		rows = append(rows, found...)
	}
	return rows
}

// run is a run as the planner sees it, with what is stored beside that.
type run struct {
	plan.Run
	row  *ent.DagRun
	rows map[int]*ent.TaskInstance // once it is loaded
}

// expect notes runs that will probably be asked for.
func (e *Explainer) expect(ids ...int) {
	for _, id := range ids {
		if _, known := e.runs[id]; !known {
			e.unread = append(e.unread, id)
		}
	}
}

// run returns a run, or nil if there is none.
func (e *Explainer) run(id int) *run {
	if r, known := e.runs[id]; known || id == 0 {
		return r
	}
	ids := distinct(append(e.unread, id))
	ids, e.unread = slices.DeleteFunc(ids, func(id int) bool { return e.runs[id] != nil }), nil
	for _, id := range ids {
		e.runs[id] = nil
	}
	for chunk := range slices.Chunk(ids, store.Chunk) {
		e.findRuns(e.DB.DagRun.Query().Where(dagrun.IDIn(chunk...)))
	}
	return e.runs[id]
}

// visibleRun is run for those that the caller may see.
func (e *Explainer) visibleRun(id int) *run {
	if r := e.run(id); r != nil && e.Visible(r.Graph.Name) {
		return r
	}
	return nil
}

func (e *Explainer) findRuns(query *ent.DagRunQuery) (found []*run) {
	rows, err := query.All(e.ctx)
	e.check(err)
	for _, row := range rows {
		if e.runs[row.ID] == nil {
			graph, err := e.Graphs.Get(e.ctx, row.VersionID)
			if err != nil {
				if api.CodeOf(err) == "" {
					e.check(err)
				}
				continue
			}
			r := &run{Run: plan.Run{RunFact: *facts.Run(row, graph)}, row: row}
			if e.runs[row.ID] = r; r.Started && r.State != api.RunSuccess {
				e.unloaded = append(e.unloaded, r)
			}
		}
		found = append(found, e.runs[row.ID])
	}
	return found
}

// loadedTasks is about how many task instances of other runs are read along with those that are asked for.
const loadedTasks = 5000

// load gives a run its task instances.
func (e *Explainer) load(r *run) *run {
	if r.Loaded() {
		return r
	}
	batch := map[int]*run{r.ID: r}
	ids := []int{r.ID}
	for tasks := 0; len(e.unloaded) > 0 && tasks < loadedTasks && len(ids) < store.Chunk; e.unloaded = e.unloaded[1:] {
		if other := e.unloaded[0]; !other.Loaded() && other != r {
			batch[other.ID], ids, tasks = other, append(ids, other.ID), tasks+len(other.Graph.Tasks)
		}
	}
	rows, err := e.DB.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), taskinstance.Callback("")).Select(instanceColumns...).All(e.ctx)
	e.check(err)
	instances := map[int][]*plan.Instance{}
	for _, one := range batch {
		one.rows = map[int]*ent.TaskInstance{}
	}
	for _, row := range rows {
		if one := batch[row.RunID]; one.Graph.Task(row.TaskName) != nil {
			one.rows[row.ID], instances[one.ID] = row, append(instances[one.ID], facts.Instance(row, one.Graph.Task(row.TaskName)))
		}
	}
	for _, one := range batch {
		one.Load(instances[one.ID])
	}
	return r
}

var instanceColumns = slices.DeleteFunc(slices.Clone(taskinstance.Columns), func(c string) bool { return c == taskinstance.FieldRendered })

// find tells what an ID names. One that the caller may not see is refused like one that does not exist.
func (e *Explainer) find(id int) (subject, error) {
	if r := e.visibleRun(id); r != nil {
		return r.subject(), nil
	}
	row, err := e.DB.TaskInstance.Query().Where(taskinstance.ID(id), taskinstance.Callback("")).Select(taskinstance.FieldRunID).First(e.ctx)
	if e.check(err); row != nil {
		if r := e.visibleRun(row.RunID); r != nil && e.load(r).Instance(id) != nil {
			return r.part(ofInstance, r.Instance(id)), nil
		}
	}
	d, err := e.DB.Dag.Get(e.ctx, id)
	if e.check(err); d != nil && e.Visible(d.Name) {
		return subject{sort: ofComing, dag: d.Name}, nil
	}
	return subject{}, cmp.Or(e.failure(), error(api.Errorf(api.NotFound, "there is no run, task instance or DAG with ID %d", id)))
}

// place describes a run, or with a name a task in it.
func (r *run) place(task string) Place {
	place := placeIn(r.Graph, task)
	place.RunID, place.RunName, place.LogicalDate = &r.ID, &r.Name, &r.LogicalDate
	return place
}

func placeIn(graph *dag.Graph, task string) Place {
	owner := graph.Owner
	if t := graph.Task(task); t != nil {
		owner = t.Owner
	}
	return Place{Owner: optional(owner), TaskName: optional(task)}
}

// optional turns a zero value into nil.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func distinct[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}

func stamp(t time.Time, graph *dag.Graph) string {
	return plan.Describe(plan.Interval{Start: t, End: t}, graph.Timetable.Location)
}
