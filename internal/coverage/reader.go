// Package coverage says what data exists: which intervals of a dataset are present, stale, failed or missing, and which runs
// would make them present.
//
// It only reads. All is derived from updates and from what their runs consumed, so there is no state to keep in step.
// Standings is the one judge of whether an input is out of date, here and in package explain. One Reader sees one snapshot
// and is for one goroutine. No answer names a DAG that the caller may not view, or passes through one.
package coverage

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
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// The most runs and inputs that one answer reads.
const (
	maxRuns   = 250_000
	maxInputs = 4 * maxRuns
)

var (
	errTooManyInputs  = api.Errorf(api.LimitExceeded, "this involves more than the limit of %d inputs: ask about a shorter period", maxInputs)
	errTooManyUpdates = api.Errorf(api.LimitExceeded, "this involves more than the limit of %d updates: ask about a shorter period", maxRuns)
)

// Sources is what a Reader reads.
type Sources struct {
	DB      *ent.Client // unguarded, and a snapshot
	Graphs  *catalog.Graphs
	Now     time.Time
	Visible func(dagName string) bool
}

// Reader answers questions about one moment, and remembers what it has read.
type Reader struct {
	Sources
	ctx   context.Context
	world *facts.Reader
	err   error

	runs      map[int]*run // nil for one that is gone or hidden
	unloaded  [2][]*run    // whose instances have not been read: those that simply succeeded, and the rest
	updates   map[int]*ent.DataUpdate
	ledgers   map[string]*ledger
	timelines map[string]*window[*run] // by DAG
	backfills []*ent.Backfill          // nil until they have been read

	thorough bool         // it reads every run whole and sifts none out, as a refresh needs
	suspect  map[int]bool // of each run that has been sifted
	versions map[int]*dag.Graph

	projects     map[taskOfDag]*project
	standing     map[result]map[int]*ent.DataUpdate
	influencesOf map[result][]influence

	staleness map[result]bool
	redone    map[*run]*redo // what a refresh has so far decided to clear
}

// New returns a reader.
func New(ctx context.Context, sources Sources) *Reader {
	return &Reader{Sources: sources, ctx: ctx, world: facts.New(ctx, sources.DB, sources.Graphs), runs: map[int]*run{}, updates: map[int]*ent.DataUpdate{},
		ledgers: map[string]*ledger{}, timelines: map[string]*window[*run]{}, staleness: map[result]bool{}, redone: map[*run]*redo{},
		projects: map[taskOfDag]*project{}, standing: map[result]map[int]*ent.DataUpdate{}, influencesOf: map[result][]influence{},
		suspect: map[int]bool{}, versions: map[int]*dag.Graph{}}
}

func (c *Reader) check(err error) { c.err = cmp.Or(c.err, err) }

// failure returns the first failure to read. After one, no answer can be trusted.
func (c *Reader) failure() error { return cmp.Or(c.err, c.world.Err()) }

// run is a run that the caller may view.
type run struct {
	*plan.RunFact
	covers    []plan.Interval
	outline   bool // only its ID and its graph have been read
	void      bool // a wrong clock made it, and it runs again when it is due
	traced    bool // its inputs have been read, and those of all that it was made from
	inputs    []*input
	instances map[string][]*ent.TaskInstance // by task; nil until they have been read
}

var runColumns = []string{dagrun.FieldVersionID, dagrun.FieldKind, dagrun.FieldState, dagrun.FieldLogicalDate, dagrun.FieldDataIntervalStart,
	dagrun.FieldDataIntervalEnd, dagrun.FieldClaims, dagrun.FieldClearedAt, dagrun.FieldStopCause, dagrun.FieldBackfillID}

// findRuns returns the runs that match and that the caller may view.
func (c *Reader) findRuns(query *ent.DagRunQuery) (found []*run) {
	if c.err != nil {
		return nil
	}
	rows, err := query.Limit(maxRuns + 1).Select(runColumns...).All(c.ctx)
	c.check(err)
	for _, row := range rows {
		if c.unread(row.ID) {
			c.runs[row.ID] = c.adopt(row)
		}
		if r := c.runs[row.ID]; r != nil {
			found = append(found, r)
		}
	}
	c.checkRuns()
	return found
}

func (c *Reader) checkRuns() {
	if len(c.runs) > maxRuns {
		c.check(api.Errorf(api.LimitExceeded, "this involves more than the limit of %d runs: ask about a shorter period", maxRuns))
	}
}

func (c *Reader) unread(id int) bool {
	r, known := c.runs[id]
	return !known || r != nil && r.outline
}

// visibleVersion returns the graph of a version, or nil if the caller may not view it.
func (c *Reader) visibleVersion(id int) *dag.Graph {
	graph, known := c.versions[id]
	if known {
		return graph
	}
	graph, err := c.Graphs.Get(c.ctx, id)
	if api.CodeOf(err) == "" { // a version that no longer compiles is left out, as the planner leaves it out
		c.check(err)
	}
	if graph != nil && !c.Visible(graph.Name) {
		graph = nil
	}
	c.versions[id] = graph
	return graph
}

// adopt makes a run of a row, in the place of its outline if it has one.
func (c *Reader) adopt(row *ent.DagRun) *run {
	graph := c.visibleVersion(row.VersionID)
	if graph == nil {
		return nil
	}
	r := c.runs[row.ID]
	if r == nil {
		r = new(run)
	}
	r.RunFact, r.covers, r.void, r.outline = facts.Run(row, graph), row.Claims, row.StopCause == api.WrongClock, false
	if r.covers == nil {
		r.covers = []plan.Interval{c.span(r.RunFact, r.Interval)}
	}
	c.unloaded[r.batch()] = append(c.unloaded[r.batch()], r)
	return r
}

// span returns the time that an interval of a run stands for, which in trigger mode is that since the firing before.
func (c *Reader) span(r *plan.RunFact, interval plan.Interval) plan.Interval {
	if !r.Graph.Timetable.Trigger {
		return interval
	}
	if d := c.world.Dag(r.Graph.Name); d != nil && d.Timetable.Trigger {
		return d.Timetable.Span(interval)
	}
	return r.Graph.Timetable.Span(interval)
}

// readRuns reads those of some runs that it has not yet.
func (c *Reader) readRuns(ids ...int) {
	ids = slices.DeleteFunc(ids, func(id int) bool { return id == 0 || !c.unread(id) })
	for chunk := range slices.Chunk(sets.Distinct(ids), store.Chunk) {
		c.findRuns(c.DB.DagRun.Query().Where(dagrun.IDIn(chunk...)))
	}
}

// run returns a run, or nil if it is gone or hidden.
func (c *Reader) run(fact *plan.RunFact) *run {
	if fact == nil {
		return nil
	}
	c.readRuns(fact.ID)
	return c.runs[fact.ID]
}

// runsOver lists, newest first, the runs of a DAG that touch a period.
func (c *Reader) runsOver(d *plan.Dag, period plan.Interval) []*run {
	return c.timeline(d).over(period)
}

func (c *Reader) timeline(d *plan.Dag) *window[*run] {
	if c.timelines[d.Graph.Name] == nil {
		c.timelines[d.Graph.Name] = &window[*run]{
			place: func(r *run) (int, plan.Interval) { return r.ID, c.span(r.RunFact, r.Interval) },
			read: func(span plan.Interval) []*run {
				return c.findRuns(c.DB.DagRun.Query().Where(dagrun.DagID(d.ID), facts.NotVoid(),
					dagrun.DataIntervalEndGTE(span.Start), dagrun.DataIntervalStartLTE(span.End)))
			},
		}
	}
	return c.timelines[d.Graph.Name]
}

// batch parts the runs whose instances most questions need from those whose instances few do.
func (r *run) batch() int {
	if r.Cleared || r.State != api.RunSuccess {
		return 1
	}
	return 0
}

// instancesOf returns the instances of a task in a run, but for the removed. It reads those of like runs with them.
func (c *Reader) instancesOf(r *run, task string) []*ent.TaskInstance {
	if r.instances != nil {
		return r.instances[task]
	}
	const mostTasks = 5000
	r.instances = map[string][]*ent.TaskInstance{}
	ids, others := []int{r.ID}, &c.unloaded[r.batch()]
	for tasks := 0; len(*others) > 0 && tasks < mostTasks && len(ids) < store.Chunk; *others = (*others)[1:] {
		if other := (*others)[0]; other.instances == nil {
			other.instances, ids, tasks = map[string][]*ent.TaskInstance{}, append(ids, other.ID), tasks+len(other.Graph.Tasks)
		}
	}
	rows, err := c.DB.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), taskinstance.Callback("")).
		Select(taskinstance.FieldRunID, taskinstance.FieldTaskName, taskinstance.FieldMapIndex, taskinstance.FieldState, taskinstance.FieldTryNumber,
			taskinstance.FieldStopCause, taskinstance.FieldStartedAt, taskinstance.FieldEndedAt).All(c.ctx)
	c.check(err)
	for _, row := range rows {
		if of := c.runs[row.RunID].instances; row.State != api.Removed {
			of[row.TaskName] = append(of[row.TaskName], row)
		}
	}
	return r.instances[task]
}

// progress is how far a task has got. Of several tasks, the greatest speaks for all.
type progress uint8

const (
	skipped progress = iota
	succeeded
	pending
	failed
)

func (r *run) progressOf(in *ent.TaskInstance) progress {
	switch {
	case in.State == api.Success:
		return succeeded
	case in.State == api.Skipped && in.StopCause == "":
		return skipped
	case !in.State.Ended() && !r.State.Ended():
		return pending
	}
	return failed
}

// progress returns that of a task or a group, or with no name of all the run's tasks.
func (c *Reader) progress(r *run, name string) (all progress) {
	if name == "" {
		all = map[api.RunState]progress{api.RunSuccess: succeeded, api.RunFailed: failed}[r.State]
		if !r.State.Ended() {
			all = pending
		}
	}
	for _, task := range r.members(name) {
		for _, in := range c.instancesOf(r, task.Name) {
			all = max(all, r.progressOf(in))
		}
	}
	return all
}
