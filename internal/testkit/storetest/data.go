package storetest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// July returns the start of a day of July 2023, whose 2nd is a Sunday, or an hour of that day.
func July(day int, hour ...int) time.Time {
	return time.Date(2023, 7, day, append(hour, 0)[0], 0, 0, 0, time.UTC)
}

// Days returns the interval from one day of July 2023 to another.
func Days(from, to int) timetable.Interval {
	return timetable.Interval{Start: July(from), End: July(to)}
}

// Data writes rows as they are asked for. It applies none of the server's rules, makes no event, and nothing moves
// afterwards, so a test of a reader can set up exactly the moment that it is about.
type Data struct {
	Store  *store.Store
	DB     *ent.Client // commits each statement by itself
	Graphs map[string]*dag.Graph
	Dags   map[string]*ent.Dag

	t testing.TB
}

// New opens a store as Open does, and registers the DAGs of some sources on the 1st of July 2023.
func New(t testing.TB, url string, sources ...string) *Data {
	t.Helper()
	s := Open(t, url)
	writer := s.NewWriter()
	t.Cleanup(writer.Close)
	_, err := writer.Begin(0) // which connects it
	pgtest.Check(t, err)
	pgtest.Check(t, writer.Commit(false))
	d := &Data{Store: s, DB: writer.DB, Graphs: map[string]*dag.Graph{}, Dags: map[string]*ent.Dag{}, t: t}
	for _, source := range sources {
		definitions, err := dag.Parse([]byte(source))
		pgtest.Check(t, err)
		for _, definition := range definitions {
			d.register(definition)
		}
	}
	return d
}

func (d *Data) register(definition *dag.Definition) {
	ctx, graph := d.t.Context(), definition.Graph
	history := timetable.NewHistory(graph.Timetable, July(1)).Paused(graph.Paused, July(1))
	row := d.DB.Dag.Create().SetName(graph.Name).SetTags([]string{}).SetPaused(graph.Paused).SetActive(true).SetSynced(false).SetVersionID(0).
		SetRegisteredAt(July(1)).SetAwakeAt(July(1)).SetHistory(&history).SaveX(ctx)
	version := d.DB.DagVersion.Create().SetDagID(row.ID).SetVersion(1).SetDigest(definition.Digest).SetCanonical(definition.Canonical).SetCreatedAt(July(1)).SaveX(ctx)
	d.Dags[graph.Name] = d.DB.Dag.UpdateOne(row).SetVersionID(version.ID).SaveX(ctx)
	d.Graphs[graph.Name] = graph
	mention := func(kind api.LinkKind, task, uri string) {
		d.DB.Dependency.Create().SetDagID(row.ID).SetKind(kind).SetTaskName(task).SetDatasetID(d.Dataset(uri)).SetURI(uri).ExecX(ctx)
	}
	for _, uri := range graph.OnDatasets.Datasets() {
		mention(api.DatasetLink, "", uri)
	}
	for _, promise := range graph.Freshness {
		mention(api.PromiseLink, "", promise.Dataset)
	}
	for _, task := range graph.Tasks {
		for _, uri := range task.Outlets {
			mention(api.OutletLink, task.Name, uri)
		}
	}
}

// Dataset returns the ID of a dataset, and makes it if it is new.
func (d *Data) Dataset(uri string) int {
	ctx := d.t.Context()
	if id := d.DB.Dataset.Query().Where(dataset.URI(uri)).FirstIDX(ctx); id != 0 {
		return id
	}
	return d.DB.Dataset.Create().SetURI(uri).SetCreatedAt(July(1)).SaveX(ctx).ID
}

// Run makes a run named like "up@3", which began as its interval ended. Its tasks have succeeded if it has, and are
// otherwise in the state NONE, unless words such as "load=FAILED" say otherwise. CANCELED stands for a skip by a cancel,
// and GATED for a task that is deferred for its needs. A task that has ended took an hour.
func (d *Data) Run(dagName string, interval timetable.Interval, state api.RunState, states ...string) *ent.DagRun {
	ctx, owner := d.t.Context(), d.Dags[dagName]
	began, ended := interval.End, interval.End.Add(time.Hour)
	name := fmt.Sprint(dagName, "@", interval.Start.Day())
	create := d.DB.DagRun.Create().SetDagID(owner.ID).SetVersionID(owner.VersionID).SetName(name).SetKey(name).SetKind(api.ScheduledRun).SetState(state).
		SetLogicalDate(interval.Start).SetDataIntervalStart(interval.Start).SetDataIntervalEnd(interval.End).SetDueAt(began).SetCreatedAt(began)
	if state == api.RunRunning || state.Ended() {
		create.SetStartedAt(began).SetClockAt(began)
	}
	if state.Ended() {
		create.SetEndedAt(ended)
	}
	run := create.SaveX(ctx)
	given := map[string]api.TaskState{}
	for _, word := range states {
		task, to, _ := strings.Cut(word, "=")
		given[task] = api.TaskState(to)
	}
	for _, task := range d.Graphs[dagName].Tasks {
		to := given[task.Name]
		if to == "" && state == api.RunSuccess {
			to = api.Success
		}
		inst := d.DB.TaskInstance.Create().SetRunID(run.ID).SetTaskName(task.Name).SetMapIndex(-1).SetState(to)
		switch to {
		case "":
			inst.SetState(api.None)
		case "CANCELED":
			inst.SetState(api.Skipped).SetStopCause(api.Canceled)
		case "GATED":
			inst.SetState(api.Deferred).SetScheduledAt(began).SetDetail(api.InstanceDetail{Gated: true})
		case api.Success, api.Failed:
			inst.SetTryNumber(1).SetStartedAt(began).SetEndedAt(ended)
		case api.Running:
			inst.SetTryNumber(1).SetStartedAt(began).SetRunner("r")
		case api.Deferred:
			inst.SetTryNumber(1).SetStartedAt(began).SetFirstStartedAt(began)
		}
		inst.ExecX(ctx)
	}
	return run
}

// Instance returns the one instance of a task in a run.
func (d *Data) Instance(run *ent.DagRun, task string) *ent.TaskInstance {
	return d.DB.TaskInstance.Query().Where(taskinstance.RunID(run.ID), taskinstance.TaskName(task)).OnlyX(d.t.Context())
}

// Update records an update of a dataset from outside, as its interval ended.
func (d *Data) Update(uri string, interval timetable.Interval) *ent.DataUpdate {
	return d.DB.DataUpdate.Create().SetDatasetID(d.Dataset(uri)).SetURI(uri).SetAt(interval.End).
		SetDataIntervalStart(interval.Start).SetDataIntervalEnd(interval.End).SaveX(d.t.Context())
}

// Pend makes an update pending for a DAG.
func (d *Data) Pend(dagName string, update *ent.DataUpdate) {
	d.DB.PendingUpdate.Create().SetDagID(d.Dags[dagName].ID).SetUpdateID(update.ID).SetSince(update.At).ExecX(d.t.Context())
}

// Input begins the record of something that a run consumed when it was made.
func (d *Data) Input(run *ent.DagRun, kind api.LinkKind) *ent.RunInputCreate {
	return d.DB.RunInput.Create().SetRunID(run.ID).SetKind(kind).SetAt(run.CreatedAt)
}
