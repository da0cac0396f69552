package facts

import (
	"slices"
	"strconv"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/hold"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
)

type question struct {
	what, name string
	a, b       int64
}

// ChildKeyPrefix starts the key of each run that a trigger_dag task starts.
const ChildKeyPrefix = "parent "

// ChildKey returns the key of the run that a trigger_dag task instance starts.
func ChildKey(instanceID int) string { return ChildKeyPrefix + strconv.Itoa(instanceID) }

// TrackedKey returns the key of the run that Airflow's OpenLineage events tell of under a name.
func TrackedKey(name string) string { return "airflow " + name }

// DateKey returns the key of a run that is unique by its logical date.
func DateKey(logicalDate time.Time) string {
	return "date " + logicalDate.UTC().Format(time.RFC3339Nano)
}

// Dag returns a registered DAG, or nil.
func (r *Reader) Dag(name string) *plan.Dag {
	return remember(r, question{what: "dag", name: name}, func() *plan.Dag { return first(r.Dags(name)) })
}

// AllNames lists the names that lead to a DAG. Its links are stored under the one that they were written with.
func (r *Reader) AllNames(name string) []string {
	if d := r.Dag(name); d != nil {
		return d.Graph.AllNames()
	}
	return []string{name}
}

// KeepDags is Dags, and spares Dag reading them again.
func (r *Reader) KeepDags(names ...string) []*plan.Dag {
	dags := r.Dags(names...)
	for _, d := range dags {
		remember(r, question{what: "dag", name: d.Graph.Name}, func() *plan.Dag { return d })
	}
	return dags
}

func first[T any](found []*T) *T {
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

// ofDag narrows to one DAG's runs, and to none if it is not registered. Those that a wrong clock made do not count.
func (r *Reader) ofDag(name string, where ...predicate.DagRun) *ent.DagRunQuery {
	id := 0
	if d := r.Dag(name); d != nil {
		id = d.ID
	}
	return r.db.DagRun.Query().Where(dagrun.DagID(id), NotVoid()).Where(where...)
}

// overlapping and instantAfter serve runs and updates, whose intervals have the same columns.
func overlapping(i plan.Interval) func(*sql.Selector) {
	return sql.AndPredicates(sql.FieldGTE(dagrun.FieldDataIntervalEnd, i.Start), sql.FieldLTE(dagrun.FieldDataIntervalStart, i.End))
}

func instantAfter(i plan.Interval) func(*sql.Selector) {
	return sql.AndPredicates(sql.FieldGT(dagrun.FieldDataIntervalEnd, i.End), sql.FieldsEQ(dagrun.FieldDataIntervalStart, dagrun.FieldDataIntervalEnd))
}

// RunsOver lists, newest first, the runs whose interval lies in or overlaps this one, and the latest instant after it.
func (r *Reader) RunsOver(dagName string, i plan.Interval) []*plan.RunFact {
	return remember(r, question{"runs", dagName, i.Start.UnixMicro(), i.End.UnixMicro()}, func() []*plan.RunFact {
		if slices.Contains(r.expected, dagName) {
			return r.runsOverExpected(i)[dagName]
		}
		runs := readAhead(r, question{what: "runs ahead", name: dagName}, i, func(run *plan.RunFact) plan.Interval { return run.Interval },
			func(over plan.Interval) []*plan.RunFact {
				runs := r.runs(r.ofDag(dagName, overlapping(over)))
				r.list(runs)
				return runs
			})
		if d := r.Dag(dagName); d != nil && !d.Graph.Timetable.Dated() {
			later := r.ofDag(dagName, instantAfter(i)).Order(ent.Desc(dagrun.FieldDataIntervalEnd))
			// The latest may not have succeeded, while one before it has.
			runs = append(runs, r.runs(later.Clone().Limit(1))...)
			runs = append(runs, r.runs(later.Where(dagrun.StateEQ(api.RunSuccess)).Limit(1))...)
		}
		return newestFirst(runs, func(run *plan.RunFact) int { return run.ID })
	})
}

// LatestRun returns the run whose interval ended last, at or before a moment.
func (r *Reader) LatestRun(dagName string, endedBy time.Time) *plan.RunFact {
	return r.oneRun(question{"latest", dagName, endedBy.UnixMicro(), 0}, dagrun.DataIntervalEndLTE(endedBy), dagrun.FieldDataIntervalEnd)
}

// RunAt returns the newest run with a logical date.
func (r *Reader) RunAt(dagName string, date time.Time) *plan.RunFact {
	return r.oneRun(question{"at", dagName, date.UnixMicro(), 0}, dagrun.LogicalDate(date), dagrun.FieldLogicalDate)
}

// RunBefore returns the newest run with the latest logical date before this one.
func (r *Reader) RunBefore(dagName string, date time.Time) *plan.RunFact {
	return r.oneRun(question{"before", dagName, date.UnixMicro(), 0}, dagrun.LogicalDateLT(date), dagrun.FieldLogicalDate)
}

// Child returns the run that a trigger_dag task instance started.
func (r *Reader) Child(dagName string, instanceID int) *plan.RunFact {
	return r.oneRun(question{"child", dagName, int64(instanceID), 0}, dagrun.Key(ChildKey(instanceID)), dagrun.FieldKey)
}

func (r *Reader) oneRun(q question, where predicate.DagRun, greatest string) *plan.RunFact {
	return remember(r, q, func() *plan.RunFact {
		return first(r.runs(r.ofDag(q.name, where).Order(ent.Desc(greatest, dagrun.FieldID)).Limit(1)))
	})
}

// StateIn matches task instances by state, without tempting the database to search the state index through all history.
func StateIn(states ...api.TaskState) predicate.TaskInstance {
	return func(s *sql.Selector) {
		values := make([]any, len(states))
		for i, state := range states {
			values[i] = string(state)
		}
		s.Where(sql.P(func(b *sql.Builder) {
			b.WriteString("(" + s.C(taskinstance.FieldState) + " || '') IN (").Args(values...).WriteString(")")
		}))
	}
}

// DatasetID returns the ID of the dataset that has a URI, or 0.
func (r *Reader) DatasetID(uri string) int {
	return remember(r, question{what: "dataset", name: uri}, func() int {
		id, err := r.db.Dataset.Query().Where(catalog.Named(uri)).FirstID(r.ctx)
		r.check(err)
		return id
	})
}

func (r *Reader) ofDataset(uri string) *ent.DataUpdateQuery {
	return r.db.DataUpdate.Query().Where(dataupdate.DatasetID(r.DatasetID(uri)), dataupdate.WithdrawnAtIsNil())
}

// UpdatesOver lists, newest first, the updates whose interval lies in or overlaps this one, and the latest instant after it.
func (r *Reader) UpdatesOver(uri string, i plan.Interval) []*plan.Update {
	return remember(r, question{"updates", uri, i.Start.UnixMicro(), i.End.UnixMicro()}, func() []*plan.Update {
		updates := readAhead(r, question{what: "updates ahead", name: uri}, i, func(update *plan.Update) plan.Interval { return update.Interval },
			func(over plan.Interval) []*plan.Update {
				return r.updates(r.ofDataset(uri).Where(overlapping(over)), uri)
			})
		// The latest instant after one moment is also the latest after any later one that it follows.
		latest := remember(r, question{what: "instant", name: uri}, func() *latestInstant { return &latestInstant{} })
		if latest.after.IsZero() || i.End.Before(latest.after) {
			*latest = latestInstant{i.End, first(r.updates(r.ofDataset(uri).Where(instantAfter(i)).Order(lastEnding).Limit(1), uri))}
		}
		if latest.update != nil && latest.update.Interval.End.After(i.End) {
			updates = append(updates, latest.update)
		}
		return newestFirst(updates, func(update *plan.Update) int { return update.ID })
	})
}

type latestInstant struct {
	after  time.Time
	update *plan.Update
}

// UpdatesOverAsOf is what UpdatesOver gave when the update with the ID last was the newest.
func (r *Reader) UpdatesOverAsOf(uri string, i plan.Interval, last int) []*plan.Update {
	return r.updatesOver(r.ofDataset(uri).Where(func(s *sql.Selector) {
		// The sum keeps the search on the index of intervals.
		s.Where(sql.P(func(b *sql.Builder) { b.WriteString(s.C(dataupdate.FieldID) + " + 0 <= ").Arg(last) }))
	}), uri, i)
}

func (r *Reader) updatesOver(among *ent.DataUpdateQuery, uri string, i plan.Interval) []*plan.Update {
	updates := r.updates(among.Clone().Where(overlapping(i)), uri)
	updates = append(updates, r.updates(among.Where(instantAfter(i)).Order(lastEnding).Limit(1), uri)...)
	return newestFirst(updates, func(update *plan.Update) int { return update.ID })
}

var lastEnding = ent.Desc(dataupdate.FieldDataIntervalEnd, dataupdate.FieldID)

// LatestUpdate returns the update whose interval ended last, at or before a moment.
func (r *Reader) LatestUpdate(uri string, endedBy time.Time) *plan.Update {
	return remember(r, question{"update", uri, endedBy.UnixMicro(), 0}, func() *plan.Update {
		return first(r.updates(r.ofDataset(uri).Where(dataupdate.DataIntervalEndLTE(endedBy)).Order(lastEnding).Limit(1), uri))
	})
}

// updates runs a query for updates of the dataset that has a URI.
func (r *Reader) updates(query *ent.DataUpdateQuery, uri string) []*plan.Update {
	rows, err := query.All(r.ctx)
	r.check(err)
	updates := make([]*plan.Update, len(rows))
	for i, row := range rows {
		updates[i] = Update(row, uri)
	}
	return updates
}

// pending lists what is pending for a DAG, each update under the URIs by which the DAG names its dataset.
func (r *Reader) pending(dagID, after int) (updates []*plan.Update) {
	rows, err := r.db.DataUpdate.Query().Where(pendingFor(dagID, after), Starting(dagID)).Order(ent.Asc(dataupdate.FieldID)).All(r.ctx)
	r.check(err)
	if len(rows) == 0 {
		return nil
	}
	links, err := r.db.Dependency.Query().Where(dependency.DagID(dagID)).Order(dependency.ByID()).All(r.ctx)
	r.check(err)
	named := map[int][]string{}
	for _, link := range links {
		if link.Kind == api.DatasetLink {
			named[link.DatasetID] = append(named[link.DatasetID], link.URI)
		}
	}
	dormant, err := r.db.PendingUpdate.Query().Where(pendingupdate.DagID(dagID), pendingupdate.Dormant(true)).
		Select(pendingupdate.FieldUpdateID).Ints(r.ctx)
	r.check(err)
	isDormant := sets.Of(dormant)
	for _, row := range rows {
		update := Update(row, row.URI)
		update.Aliases, update.Dormant = named[row.DatasetID], isDormant[row.ID]
		updates = append(updates, update)
	}
	return updates
}

func pendingFor(dagID, after int) predicate.DataUpdate {
	return func(s *sql.Selector) {
		pending := sql.Table(pendingupdate.Table)
		s.Where(sql.In(s.C(dataupdate.FieldID), sql.Select(pending.C(pendingupdate.FieldUpdateID)).From(pending).
			Where(sql.And(sql.EQ(pending.C(pendingupdate.FieldDagID), dagID), sql.GT(pending.C(pendingupdate.FieldUpdateID), after)))))
	}
}

// Starting matches the updates of the datasets that now start a DAG.
func Starting(dagID int) predicate.DataUpdate {
	return func(s *sql.Selector) {
		links := sql.Table(dependency.Table)
		s.Where(sql.Exists(sql.Select(links.C(dependency.FieldID)).From(links).Where(sql.And(sql.EQ(links.C(dependency.FieldDagID), dagID),
			sql.EQ(links.C(dependency.FieldKind), string(api.DatasetLink)), sql.ColumnsEQ(links.C(dependency.FieldDatasetID), s.C(dataupdate.FieldDatasetID))))))
	}
}

// Producers lists, by name, the DAGs that have a dataset among their outlets.
func (r *Reader) Producers(uri string) []string {
	return remember(r, question{what: "producers", name: uri}, func() []string {
		names, err := r.db.Dataset.Query().Where(catalog.Named(uri)).QueryDependencies().Where(dependency.KindEQ(api.OutletLink)).
			QueryDag().Order(entdag.ByName()).Select(entdag.FieldName).Strings(r.ctx)
		r.check(err)
		return names
	})
}

// Holds lists what keeps a cleared run, or tasks in it, waiting.
func (r *Reader) Holds(runID int) []plan.Hold {
	return remember(r, question{"holds", "", int64(runID), 0}, func() (holds []plan.Hold) {
		rows, err := r.db.Hold.Query().Where(hold.RunID(runID)).All(r.ctx)
		r.check(err)
		for _, row := range rows {
			if source := first(r.Runs(row.SourceRunID)); source != nil {
				holds = append(holds, plan.Hold{Task: row.TaskName, Source: source, SourceTask: row.SourceTaskName, Unwritten: r.unwritten(row)})
			}
		}
		return holds
	})
}

// unwritten reports whether a held run was started by an update from the hold's source that is still withdrawn.
func (r *Reader) unwritten(h *ent.Hold) bool {
	if h.TaskName != "" || h.SourceTaskName == "" {
		return false
	}
	found, err := r.db.RunInput.Query().Where(runinput.RunID(h.RunID), runinput.KindEQ(api.DatasetLink), runinput.SourceRunID(h.SourceRunID),
		runinput.SourceTaskName(h.SourceTaskName), runinput.HasDataUpdateWith(dataupdate.WithdrawnAtNotNil())).Exist(r.ctx)
	r.check(err)
	return found
}

// BackfillStart returns the first logical date of a backfill, or the zero time if it is gone.
func (r *Reader) BackfillStart(id int) time.Time {
	return remember(r, question{"backfill", "", int64(id), 0}, func() time.Time {
		row, err := r.db.Backfill.Get(r.ctx, id)
		r.check(err)
		if err != nil {
			return time.Time{}
		}
		return row.From
	})
}

func newestFirst[T any](items []T, id func(T) int) []T {
	slices.SortFunc(items, func(a, b T) int { return id(b) - id(a) })
	return slices.CompactFunc(items, func(a, b T) bool { return id(a) == id(b) })
}

// NotVoid leaves out the runs that a wrong clock made, and that have not run again since.
func NotVoid() predicate.DagRun {
	return dagrun.Or(dagrun.StopCauseIsNil(), dagrun.StopCauseNEQ(api.WrongClock))
}
