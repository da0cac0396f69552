// Package explain answers why something waits, what a run read, what depends on it, and when it will end.
//
// It only reads, and takes its reasons from package plan, so an answer cannot disagree with what the scheduler does. One
// Explainer sees one snapshot, is for one goroutine, and keeps the first error that it meets, which its caller must check.
package explain

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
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

// graph returns that of a version, or nil. One that is gone or no longer compiles is left out, as the planner leaves it
// out, so that it spoils no answer about other DAGs. Any other failure spoils the answer.
func (e *Explainer) graph(versionID int) *dag.Graph {
	graph, err := e.Graphs.Get(e.ctx, versionID)
	if code := api.CodeOf(err); code != api.NotFound && code != api.InvalidDag {
		e.check(err)
	}
	return graph
}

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

// find tells what an ID names. One that the caller may not see is refused like one that does not exist.
func (e *Explainer) find(id int) (subject, error) {
	if r := e.visibleRun(id); r != nil {
		return r.subject(), nil
	}
	row, err := e.DB.TaskInstance.Query().Where(taskinstance.ID(id), taskinstance.Callback("")).Select(taskinstance.FieldRunID).First(e.ctx)
	e.check(err)
	if row != nil {
		if r := e.visibleRun(row.RunID); r != nil && e.load(r).Instance(id) != nil {
			return r.part(ofInstance, r.Instance(id)), nil
		}
	}
	d, err := e.DB.Dag.Get(e.ctx, id)
	e.check(err)
	if d != nil && e.Visible(d.Name) {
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
	return Place{Owner: optional(ownerOf(graph, task)), TaskName: optional(task), Timezone: optional(graph.Timetable.Location.String())}
}

// ownerOf returns who answers for a task, or with no name for the DAG.
func ownerOf(graph *dag.Graph, task string) string {
	if t := graph.Task(task); t != nil {
		return t.Owner
	}
	return graph.Owner
}

// optional turns a zero value into nil.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func stamp(t time.Time, graph *dag.Graph) string {
	return plan.Describe(plan.Interval{Start: t, End: t}, graph.Timetable.Location)
}
