package values

import (
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/xcom"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/store"
)

// maxFilterValues keeps a question within what both databases take as the parameters of one statement.
const maxFilterValues = 10_000

var errLargeHistory = api.Errorf(api.LimitExceeded, "the answer would have more than %d rows or %d MiB: name the DAG, and the runs or dates that are wanted",
	api.MaxHistoryRows, api.MaxHistoryBytes>>20)

// History answers a question about DAGs, runs, task instances, XComs or dataset updates, in whole or not at all.
func (s *Source) History(q api.HistoryQuery) (*api.History, error) {
	if len(q.Dags)+len(q.Runs)+len(q.RunIDs)+len(q.RunStates)+len(q.LogicalDates)+len(q.Tasks)+len(q.MapIndexes)+len(q.States)+len(q.Keys) > maxFilterValues {
		return nil, api.Errorf(api.LimitExceeded, "a question about history may list %d values", maxFilterValues)
	}
	if q.Of == api.HistoryOfUpdates {
		return s.updates(q.Dataset)
	}
	if len(q.Dags) == 0 && slices.Equal(q.RunIDs, []int{s.Run.ID}) {
		q.Dags = []string{s.Graph.Name}
	}
	dags, err := s.dagsAskedFor(q.Dags)
	if err != nil {
		return nil, err
	}
	h := &historyReader{Source: s, HistoryQuery: q, dags: map[int]string{}}
	for _, d := range dags {
		h.dags[d.ID] = d.Name
		if len(q.Dags) > 0 {
			h.dagIDs = append(h.dagIDs, d.ID)
		}
		if q.Of == api.HistoryOfDags {
			h.found.Dags = append(h.found.Dags, api.DagRecord{Name: d.Name, File: d.File, Owner: d.Owner, Description: d.Description,
				Schedule: d.Schedule, Paused: d.Paused, Active: d.Active})
		}
	}
	switch {
	case len(dags) == 0 || q.Of == api.HistoryOfDags:
	case q.Of == api.HistoryOfRuns:
		err = h.readRuns()
	case q.Of == api.HistoryOfInstances || q.Of == api.HistoryOfXComs:
		err = h.readInstances()
	default:
		err = api.Errorf(api.BadInput, "there is no history of %q", q.Of)
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(h.found.Runs, func(a, b api.RunRecord) int { return b.LogicalDate.Compare(a.LogicalDate) })
	return &h.found, nil
}

// dagsAskedFor reads some DAGs, or with no names all of them. Each has the name by which it was asked for.
func (s *Source) dagsAskedFor(names []string) ([]*ent.Dag, error) {
	if len(names) == 0 {
		if err := s.mayRead(authz.Everything, authz.Everything); err != nil {
			return nil, err
		}
		return s.DB.Dag.Query().All(s.Ctx)
	}
	found, err := s.findDags(names...)
	var dags []*ent.Dag
	listed := map[int]bool{}
	for _, name := range names {
		if d := found[name]; d != nil && !listed[d.ID] {
			d.Name, listed[d.ID], dags = name, true, append(dags, d)
		}
	}
	return dags, err
}

// among returns the condition that a filter stands for, which for an empty one is none.
func among[T, P any](values []T, in func(...T) P) []P {
	if len(values) == 0 {
		return nil
	}
	return []P{in(values...)}
}

type historyReader struct {
	*Source
	api.HistoryQuery
	dags   map[int]string
	dagIDs []int // empty for all
	found  api.History
	bytes  int
}

func (h *historyReader) runFilter() []predicate.DagRun {
	filter := slices.Concat(among(h.dagIDs, dagrun.DagIDIn), among(h.Runs, dagrun.NameIn), among(h.RunIDs, dagrun.IDIn),
		among(h.RunStates, dagrun.StateIn), among(h.LogicalDates, dagrun.LogicalDateIn))
	if slices.Equal(h.dagIDs, []int{h.Run.DagID}) && slices.Equal(h.Runs, []string{h.Run.Name}) {
		filter = append(filter, dagrun.ID(h.Run.ID)) // names have no index
	}
	if !h.From.IsZero() {
		filter = append(filter, dagrun.LogicalDateGTE(h.From))
	}
	if !h.To.IsZero() {
		filter = append(filter, dagrun.LogicalDateLTE(h.To))
	}
	return filter
}

func (h *historyReader) readRuns() error {
	limit := api.MaxHistoryRows + 1
	if h.Latest > 0 {
		limit = min(limit, h.Latest)
	}
	_, err := h.addRuns(h.DB.DagRun.Query().Where(h.runFilter()...).Order(ent.Desc(dagrun.FieldLogicalDate, dagrun.FieldID)), limit)
	return err
}

// addRuns reads in pages, so that it stops soon after the limit on bytes.
func (h *historyReader) addRuns(query *ent.DagRunQuery, limit int) (all []*ent.DagRun, _ error) {
	for {
		size := min(store.Chunk, limit-len(all))
		rows, err := query.Clone().Offset(len(all)).Limit(size).All(h.Ctx)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			h.bytes += len(r.Conf)
			h.found.Runs = append(h.found.Runs, api.RunRecord{ID: r.ID, Dag: h.dags[r.DagID], Name: r.Name, Kind: r.Kind, State: r.State,
				LogicalDate: r.LogicalDate, IntervalStart: r.DataIntervalStart, IntervalEnd: r.DataIntervalEnd, Conf: r.Conf,
				CreatedAt: r.CreatedAt, StartedAt: r.StartedAt, EndedAt: r.EndedAt})
		}
		all = append(all, rows...)
		if len(all) > api.MaxHistoryRows || h.bytes > api.MaxHistoryBytes {
			return nil, errLargeHistory
		}
		if len(rows) < size || len(all) == limit {
			return all, nil
		}
	}
}

func (h *historyReader) readInstances() error {
	query := h.DB.TaskInstance.Query().Where(taskinstance.Callback(""), taskinstance.HasRunWith(h.runFilter()...)).Where(slices.Concat(
		among(h.Tasks, taskinstance.TaskNameIn), among(h.MapIndexes, taskinstance.MapIndexIn), among(h.States, taskinstance.StateIn))...)
	if h.Of == api.HistoryOfXComs {
		query.Where(taskinstance.HasValuesWith(among(h.HistoryQuery.Keys, xcom.KeyIn)...))
	}
	rows, err := query.Order(taskinstance.ByID()).Limit(api.MaxHistoryRows+1).Select(taskinstance.FieldRunID, taskinstance.FieldTaskName,
		taskinstance.FieldMapIndex, taskinstance.FieldState, taskinstance.FieldTryNumber, taskinstance.FieldRunner,
		taskinstance.FieldScheduledAt, taskinstance.FieldStartedAt, taskinstance.FieldEndedAt).All(h.Ctx)
	if err != nil {
		return err
	} else if len(rows) > api.MaxHistoryRows {
		return errLargeHistory
	}
	versions, err := h.addRunsOf(rows)
	if err != nil {
		return err
	}
	for _, row := range rows {
		version, exists := versions[row.RunID]
		if !exists {
			continue // deleted meanwhile
		}
		graph, err := h.Graphs.Get(h.Ctx, version)
		if err != nil {
			return err
		}
		task := graph.Task(row.TaskName)
		if h.Group != "" && !slices.Contains(graph.Members(h.Group), task) {
			continue
		}
		record := api.InstanceRecord{ID: row.ID, RunID: row.RunID, Task: row.TaskName, MapIndex: row.MapIndex, State: row.State,
			TryNumber: row.TryNumber, Runner: row.Runner, ScheduledAt: row.ScheduledAt, StartedAt: row.StartedAt, EndedAt: row.EndedAt}
		if task != nil {
			record.Retries, record.Pool, record.Queue = task.Retries, task.Pool, task.Queue
		}
		h.found.Instances = append(h.found.Instances, record)
	}
	if h.Of == api.HistoryOfXComs {
		return h.addXComs()
	}
	return nil
}

// addRunsOf returns the version of each run.
func (h *historyReader) addRunsOf(instances []*ent.TaskInstance) (map[int]int, error) {
	ids := make([]int, len(instances))
	for i, row := range instances {
		ids[i] = row.RunID
	}
	slices.Sort(ids)
	versions := map[int]int{}
	for chunk := range slices.Chunk(slices.Compact(ids), store.Chunk) {
		runs, err := h.addRuns(h.DB.DagRun.Query().Where(dagrun.IDIn(chunk...)), len(chunk))
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			versions[run.ID] = run.VersionID
		}
	}
	return versions, nil
}

func (h *historyReader) addXComs() error {
	for chunk := range slices.Chunk(h.found.Instances, 64) {
		ids := make([]int, len(chunk))
		for i, record := range chunk {
			ids[i] = record.ID
		}
		rows, err := h.DB.XCom.Query().Where(xcom.InstanceIDIn(ids...)).Where(among(h.HistoryQuery.Keys, xcom.KeyIn)...).All(h.Ctx)
		if err != nil {
			return err
		}
		for _, row := range rows {
			plain := row.Value
			if row.Secret {
				if plain, err = open(h.Source.Keys, plain, "XCom", row.Key); err != nil {
					return err
				}
			}
			h.bytes += len(plain)
			if h.bytes > api.MaxHistoryBytes {
				return errLargeHistory
			}
			record := &chunk[slices.Index(ids, row.InstanceID)]
			record.XComs = append(record.XComs, api.XCom{Key: row.Key, Value: plain, Secret: row.Secret})
		}
	}
	return nil
}

// updates lists those of a dataset that have not been withdrawn.
func (s *Source) updates(written string) (*api.History, error) {
	uri, err := dataseturi.Normalize(written)
	if err != nil {
		return nil, api.Errorf(api.BadInput, "%w", err)
	}
	uris, err := catalog.URIs(s.Ctx, s.DB, []string{uri})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(uris[uri], func(name string) bool { return slices.Contains(s.Task.Inlets, name) }) {
		if err := s.mayRead(authz.Everything, authz.Everything); err != nil {
			return nil, err
		}
	}
	found, bytes := &api.History{}, 0
	checked := map[int]bool{s.Run.DagID: true}
	for after := 0; ; {
		rows, err := s.DB.DataUpdate.Query().Where(dataupdate.IDGT(after), catalog.OfDatasets(uri), dataupdate.WithdrawnAtIsNil()).
			WithRun(func(q *ent.DagRunQuery) { q.WithDag() }).Order(dataupdate.ByID()).Limit(store.Chunk).All(s.Ctx)
		if len(rows) == 0 {
			return found, err
		}
		for _, row := range rows {
			update := api.Update{URI: uri, At: row.At, DataIntervalStart: row.DataIntervalStart, DataIntervalEnd: row.DataIntervalEnd,
				Details: row.Details, TaskName: row.TaskName}
			if run := row.Edges.Run; run != nil && run.Edges.Dag != nil {
				update.DagName, update.RunName = run.Edges.Dag.Name, run.Name
				if !checked[run.DagID] && s.mayRead(update.DagName, update.DagName) != nil {
					return nil, api.Errorf(api.Forbidden, "%s has a producer that the author of this version of %s could not view", uri, s.Graph.Name)
				}
				checked[run.DagID] = true
			}
			found.Updates, bytes, after = append(found.Updates, update), bytes+len(row.Details), row.ID
		}
		if len(found.Updates) > api.MaxHistoryRows || bytes > api.MaxHistoryBytes {
			return nil, errLargeHistory
		}
	}
}
