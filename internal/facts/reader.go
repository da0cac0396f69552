// Package facts reads stored state in the planner's terms, for the scheduler, the writer and package explain alike.
//
// It never writes. A Reader keeps its first error and answers with nothing from then on, so that rules need no error
// handling: its caller must check Err before it acts on a plan.
package facts

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/backfill"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/setting"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// Unended lists the states of a run that has not ended.
var Unended = []api.RunState{api.RunWaiting, api.RunQueued, api.RunRunning}

// Reader is a plan.Reader over a database. It is for one goroutine and one pass.
// It leaves out the DAGs and runs whose stored version does not compile, so that they harm no others.
type Reader struct {
	ctx      context.Context
	db       *ent.Client
	graphs   *catalog.Graphs
	answers  map[any]any
	listed   map[int][]int // for a run, those that RunsOver gave beside it
	expected []string      // DAGs whose runs are likely to be asked for together
	err      error
}

// New returns a reader.
func New(ctx context.Context, db *ent.Client, graphs *catalog.Graphs) *Reader {
	return &Reader{ctx: ctx, db: db, graphs: graphs}
}

// Err returns the first failure to read.
func (r *Reader) Err() error { return r.err }

func (r *Reader) check(err error) {
	if r.err == nil && !ent.IsNotFound(err) {
		r.err = err
	}
}

// remember answers each question once. Its key must be comparable, and of a shape that no other question has.
func remember[T any](r *Reader, key any, ask func() T) T {
	if answer, ok := r.answers[key]; ok {
		return answer.(T)
	}
	if r.answers == nil {
		r.answers = map[any]any{}
	}
	answer := ask()
	r.answers[key] = answer
	return answer
}

func (r *Reader) graph(versionID int) *dag.Graph {
	graph, err := r.graphs.Get(r.ctx, versionID)
	if api.CodeOf(err) == "" {
		r.check(err)
	}
	return graph
}

// Dags reads these DAGs, or with no names all of them.
func (r *Reader) Dags(names ...string) []*plan.Dag {
	var rows []*ent.Dag
	for _, query := range chunked(names, r.db.Dag.Query, func(q *ent.DagQuery, chunk []string) { q.Where(entdag.NameIn(chunk...)) }) {
		found, err := query.All(r.ctx)
		r.check(err)
		rows = append(rows, found...)
	}
	versions := make([]int, len(rows))
	for i, row := range rows {
		versions[i] = row.VersionID
	}
	r.check(r.graphs.Warm(r.ctx, versions))
	var dags []*plan.Dag
	for _, row := range rows {
		if graph := r.graph(row.VersionID); graph != nil {
			dags = append(dags, Dag(row, graph))
		}
	}
	return dags
}

// chunked returns a query for each chunk of keys, or with no keys one that is not narrowed.
func chunked[K, Q any](keys []K, query func() Q, narrow func(Q, []K)) []Q {
	if len(keys) == 0 {
		return []Q{query()}
	}
	var queries []Q
	for chunk := range slices.Chunk(keys, store.Chunk) {
		q := query()
		narrow(q, chunk)
		queries = append(queries, q)
	}
	return queries
}

// Runs reads these runs, or with no IDs all that have not ended.
func (r *Reader) Runs(ids ...int) []*plan.RunFact {
	var runs []*plan.RunFact
	for _, query := range chunked(ids, r.db.DagRun.Query, func(q *ent.DagRunQuery, chunk []int) { q.Where(dagrun.IDIn(chunk...)) }) {
		if len(ids) == 0 {
			query.Where(dagrun.StateIn(Unended...))
		}
		runs = append(runs, r.runs(query)...)
	}
	return runs
}

// runs gives each run as it was when it was first read. What is remembered of its tasks is then never older than its
// state and revision, by which a stale plan is known.
func (r *Reader) runs(query *ent.DagRunQuery) []*plan.RunFact {
	type runID int
	rows, err := query.All(r.ctx)
	r.check(err)
	runs := make([]*plan.RunFact, 0, len(rows))
	for _, row := range rows {
		if graph := r.graph(row.VersionID); graph != nil {
			runs = append(runs, remember(r, runID(row.ID), func() *plan.RunFact { return Run(row, graph) }))
		}
	}
	return runs
}

// Instances reads the task instances of runs, by run.
func (r *Reader) Instances(runs ...*plan.RunFact) map[int][]*plan.Instance {
	graphs := make(map[int]*dag.Graph, len(runs))
	ids := make([]int, len(runs))
	for i, run := range runs {
		graphs[run.ID], ids[i] = run.Graph, run.ID
	}
	found := make(map[int][]*plan.Instance, len(runs))
	for chunk := range slices.Chunk(ids, store.Chunk) {
		for _, row := range r.instances(taskinstance.RunIDIn(chunk...)) {
			if task := graphs[row.RunID].Task(row.TaskName); task != nil {
				found[row.RunID] = append(found[row.RunID], Instance(row, task))
			}
		}
	}
	return found
}

// InstancesOf reads the instances of some of a run's tasks.
func (r *Reader) InstancesOf(run *plan.RunFact, tasks []*dag.Task) (found []*plan.Instance) {
	for _, task := range tasks {
		for _, row := range r.instances(taskinstance.RunID(run.ID), taskinstance.TaskName(task.Name)) {
			found = append(found, Instance(row, task))
		}
	}
	return found
}

func (r *Reader) instances(where ...predicate.TaskInstance) []*ent.TaskInstance {
	rows, err := r.db.TaskInstance.Query().Where(where...).Where(taskinstance.Callback("")).
		Select(taskinstance.FieldRunID, taskinstance.FieldTaskName, taskinstance.FieldMapIndex, taskinstance.FieldState,
			taskinstance.FieldTryNumber, taskinstance.FieldScheduledAt, taskinstance.FieldStartedAt, taskinstance.FieldFirstStartedAt,
			taskinstance.FieldDueAt, taskinstance.FieldStopCause, taskinstance.FieldDetail).All(r.ctx)
	r.check(err)
	return rows
}

// Pending lists, oldest first, a DAG's pending updates whose IDs are above after, of the datasets that now start it.
func (r *Reader) Pending(dagID, after int) []*plan.Update {
	return r.pending(dagID, after)
}

// PendingDags lists the IDs of the DAGs that have pending updates.
func (r *Reader) PendingDags() []int {
	ids, err := r.db.PendingUpdate.Query().Unique(true).Select(pendingupdate.FieldDagID).Ints(r.ctx)
	r.check(err)
	return ids
}

// Matched reports whether the run of an interval's date has consumed an update of just that interval.
func (r *Reader) Matched(dagID int, i plan.Interval) bool {
	id, err := r.db.DagRun.Query().Where(dagrun.DagID(dagID), dagrun.Key(DateKey(i.Start))).FirstID(r.ctx)
	r.check(err)
	if err != nil {
		return false
	}
	found, err := r.db.RunInput.Query().Where(runinput.RunID(id), runinput.KindEQ(api.DatasetLink),
		runinput.HasDataUpdateWith(dataupdate.DataIntervalStart(i.Start), dataupdate.DataIntervalEnd(i.End))).Exist(r.ctx)
	r.check(err)
	return found
}

// LastEnd returns when a run of a DAG last ended, or the zero time. It looks at all of them.
func (r *Reader) LastEnd(dagID int) time.Time {
	run, err := r.db.DagRun.Query().Where(dagrun.DagID(dagID), dagrun.EndedAtNotNil()).Order(ent.Desc(dagrun.FieldEndedAt)).Select(dagrun.FieldEndedAt).First(r.ctx)
	r.check(err)
	if err != nil {
		return time.Time{}
	}
	return *run.EndedAt
}

// Backfills lists those that have not ended.
func (r *Reader) Backfills() []*plan.Backfill {
	rows, err := r.db.Backfill.Query().Where(backfill.StateEQ(backfill.StateRUNNING)).WithDag().All(r.ctx)
	r.check(err)
	var found []*plan.Backfill
	for _, row := range rows {
		if row.Edges.Dag != nil {
			found = append(found, &plan.Backfill{ID: row.ID, Dag: row.Edges.Dag.Name, MaxActiveRuns: row.MaxActiveRuns, Exhausted: row.Next == nil})
		}
	}
	return found
}

// UptimeSetting names the setting that holds the timetable.Uptime.
const UptimeSetting = "uptime"

// Uptime reads the record of outages and of the clock's jumps.
func (r *Reader) Uptime() (uptime timetable.Uptime) {
	row, err := r.db.Setting.Query().Where(setting.Name(UptimeSetting)).First(r.ctx)
	if err == nil {
		err = json.Unmarshal(row.Value, &uptime)
	}
	r.check(err)
	return uptime
}

// Outages lists the times in which no server was up.
func (r *Reader) Outages() []plan.Interval { return r.Uptime().Outages }
