package runs

import (
	"fmt"
	"path/filepath"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/registry"
)

// describedTask adds what a callback's templates may ask about its task. Only a runner gets that: here it would make the
// callback retry, take a place in a pool, and update datasets.
func describedTask(graph *dag.Graph, callback *dag.Task) *dag.Task {
	described := *callback
	if task := graph.Task(callback.Name); task != nil {
		described.Owner, described.Retries, described.Pool, described.Inlets, described.Outlets = task.Owner, task.Retries, task.Pool, task.Inlets, task.Outlets
	}
	return &described
}

// Work gathers what an instance's templates and its runner need.
func (tx *Tx) Work(in Instance) (*api.Work, error) {
	run := in.Run
	d, err := tx.dags.Row(run.Graph.Name)
	if err != nil {
		return nil, err
	}
	if run.common == nil {
		common := NewWork(run.DagRun, run.Graph)
		// A clear may have moved it from a version that consumed updates to one that does not.
		if run.startedByUpdates() || run.ClearedAt != nil && d.Version > 1 {
			if common.Updates, err = tx.consumedUpdates(run); err != nil {
				return nil, err
			}
		}
		run.common = common
	}
	work := *run.common
	work.InstanceID, work.TryNumber, work.Task, work.MapIndex = in.ID, in.TryNumber, in.Task, in.MapIndex
	work.Item, work.Resume, work.LogOffset, work.Failures = in.Detail.Item, in.Detail.Resume, in.Detail.LogOffset, in.Failures
	if in.FirstStartedAt != nil {
		work.FirstStartedAt = *in.FirstStartedAt
	}
	work.Confined = registry.Confines(d, run.VersionID)
	if d.File != "" {
		work.DagDir = filepath.Dir(d.File)
	}
	if in.Callback != "" {
		work.Task = describedTask(run.Graph, in.Task)
		work.Callback, work.Error, work.Subject = facts.Occasion(in.TaskInstance), in.Detail.Cause, in.Detail.Subject
		work.LogURL = fmt.Sprintf("%s/runs/%d", tx.publicURL, run.ID)
		if id := work.Subject.InstanceID; id != 0 {
			work.LogURL = fmt.Sprintf("%s/tasks/%d", tx.publicURL, id)
		}
	} else if in.Task.Airflow != nil {
		work.LogURL = fmt.Sprintf("%s/tasks/%d", tx.publicURL, in.ID)
	} else if in.Task.Dbt != nil {
		work.Built, err = tx.Models.Built(in)
	}
	return &work, err
}

// NewWork returns what the work of all of a run's tries has in common, its dataset updates aside.
func NewWork(run *ent.DagRun, graph *dag.Graph) *api.Work {
	conf := run.Conf
	if string(conf) == "null" {
		conf = nil
	}
	return &api.Work{
		DagName: graph.Name, DagOwner: graph.Owner, Timezone: graph.Timetable.Location.String(), MapIndex: -1,
		RunID: run.ID, RunName: run.Name, RunKind: string(run.Kind), LogicalDate: run.LogicalDate,
		DataIntervalStart: run.DataIntervalStart, DataIntervalEnd: run.DataIntervalEnd, Conf: conf, Params: graph.MergeParams(conf),
	}
}
