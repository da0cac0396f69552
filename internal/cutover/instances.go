package cutover

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/try"
	"github.com/freshet-dev/freshet/ent/xcom"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/store"
)

// instance is a task instance's row, and what hangs on it.
type instance struct {
	row   ent.TaskInstance
	xcoms []api.XCom
	ended api.TaskState // how it had ended, if it is REMOVED only because the DAG no longer has it
}

func (in instance) weight() int {
	weight := 1
	for _, x := range in.xcoms {
		weight += 1 + len(x.Value)/bytesPerRow
	}
	return weight
}

// inRun returns copies that belong to a run, so that a step which is redone gives them new IDs.
func inRun(runID int, instances []instance) []instance {
	instances = slices.Clone(instances)
	for i := range instances {
		instances[i].row.RunID = runID
	}
	return instances
}

// instancesOf fits Airflow's instances of a run to the DAG as it is now: each of its tasks has an instance, and any other is REMOVED.
func instancesOf(run *api.ImportedRun, graph *dag.Graph) ([]instance, error) {
	instances := make([]instance, 0, max(len(run.Instances), len(graph.Tasks)))
	present, items := make([]bool, len(graph.Tasks)), map[*dag.Expansion]int{}
	for _, from := range run.Instances {
		if err := taskinstance.StateValidator(from.State); err != nil || commit.Storable(from.Task) != from.Task {
			return nil, api.Errorf(api.BadInput, "task %q of run %q has a name or a state that cannot be stored", from.Task, run.Name)
		}
		task := graph.Task(from.Task)
		in := convert(from, task)
		switch {
		case task == nil || task.Expand == nil && from.MapIndex >= 0:
			in.ended, in.row.State = in.row.State, api.Removed
		case from.State == api.Removed && from.MapIndex < 0 && !run.State.Ended(): // the task is back
			in.row.State, present[task.Index] = api.None, true
		default:
			present[task.Index] = true
			if from.MapIndex >= 0 && from.State != api.Removed {
				items[task.Expand] = max(items[task.Expand], from.MapIndex+1)
			}
		}
		instances = append(instances, in)
	}
	for _, task := range graph.Tasks {
		if !present[task.Index] {
			instances = append(instances, standIn(task, run.State.Ended(), items))
		}
	}
	return instances, nil
}

func moment(microseconds int64) *time.Time {
	if microseconds == 0 {
		return nil
	}
	return new(time.UnixMicro(microseconds).UTC())
}

// convert returns an instance as it ended. One that had not is NONE, and begins a new try here. task may be nil.
func convert(from api.ImportedInstance, task *dag.Task) instance {
	in := instance{row: ent.TaskInstance{TaskName: from.Task, MapIndex: from.MapIndex, State: api.None, TryNumber: from.TryNumber}}
	switch {
	case from.State.Ended():
		in.row.State, in.row.Runner, in.xcoms = from.State, commit.Storable(from.Host), from.XComs
		in.row.ScheduledAt, in.row.StartedAt, in.row.EndedAt = moment(from.QueuedAt), moment(from.StartedAt), moment(from.EndedAt)
		in.row.Detail.Choice = choiceOf(from, task)
	case from.State == api.UpForRetry && task != nil:
		in.row.Failures = min(max(task.Retries-from.MaxTries+from.TryNumber, 0), task.Retries)
	case from.State == api.Running || from.State == api.Deferred:
		in.xcoms = from.XComs // see adoptChildren
	}
	return in
}

// choiceOf reads what a branch or a short circuit skipped, so that those tasks are skipped again if they are cleared.
func choiceOf(from api.ImportedInstance, task *dag.Task) *api.Choice {
	at := slices.IndexFunc(from.XComs, func(x api.XCom) bool { return x.Key == "skipmixin_key" })
	if at < 0 || task == nil {
		return nil
	}
	var told struct{ Followed, Skipped []string }
	if json.Unmarshal(from.XComs[at].Value, &told) != nil {
		return nil
	}
	choice := &api.Choice{Skip: told.Skipped}
	for _, down := range task.Downstream {
		if told.Followed != nil && !down.Teardown && !slices.Contains(told.Followed, down.Name) {
			choice.Skip = append(choice.Skip, down.Name)
		}
	}
	return choice
}

// counterSuffix ends the name of a task that the conversion of a DAG adds, to count the items of a mapped one.
const counterSuffix = "__count"

// standIn returns the instance of a task that Airflow's run did not have. In a run that has ended it is skipped,
// which holds back no depends_on_past. items has the number of each mapped task's instances.
func standIn(task *dag.Task, ended bool, items map[*dag.Expansion]int) instance {
	in := instance{row: ent.TaskInstance{TaskName: task.Name, MapIndex: -1, State: api.None}}
	for expansion, count := range items {
		if expansion.Axes[0].From == task && strings.HasSuffix(task.Name, counterSuffix) {
			indexes := make([]int, count)
			for i := range indexes {
				indexes[i] = i
			}
			in.row.State, in.row.TryNumber, in.xcoms = api.Success, 1, []api.XCom{{Key: api.ReturnValue, Value: jsontext.Must(indexes)}}
			return in
		}
	}
	if ended {
		in.row.State, in.row.Error = api.Skipped, "Airflow's run did not have this task"
	}
	return in
}

var (
	instanceInserter = store.NewInserter[ent.TaskInstance](taskinstance.Table, "", taskinstance.FieldID, taskinstance.FieldRunID, taskinstance.FieldTaskName,
		taskinstance.FieldMapIndex, taskinstance.FieldState, taskinstance.FieldTryNumber, taskinstance.FieldFailures, taskinstance.FieldScheduledAt,
		taskinstance.FieldStartedAt, taskinstance.FieldEndedAt, taskinstance.FieldRunner, taskinstance.FieldError, taskinstance.FieldDetail)
	xcomInserter = store.NewInserter[ent.XCom](xcom.Table, "ON CONFLICT DO NOTHING", xcom.FieldInstanceID, xcom.FieldKey, xcom.FieldValue, xcom.FieldSecret)
	tryInserter  = store.NewInserter[ent.Try](try.Table, "", try.FieldInstanceID, try.FieldNumber, try.FieldState, try.FieldScheduledAt,
		try.FieldStartedAt, try.FieldEndedAt, try.FieldRunner, try.FieldError)
)

func (tx *Tx) storeInstances(instances []instance) error {
	rows := make([]*ent.TaskInstance, len(instances))
	for i := range instances {
		rows[i] = &instances[i].row
	}
	if err := instanceInserter.Insert(tx.Conn, rows...); err != nil {
		return fmt.Errorf("store task instances: %w", err)
	}
	var xcoms []*ent.XCom
	var tries []*ent.Try
	for i, row := range rows {
		for _, x := range instances[i].xcoms {
			x.Key = commit.Storable(x.Key)
			stored, err := runs.XComRow(tx.settings, row.ID, x)
			if err != nil {
				return err
			}
			xcoms = append(xcoms, stored)
		}
		if ended := instances[i].ended; ended != "" && row.StartedAt != nil {
			tries = append(tries, &ent.Try{InstanceID: row.ID, Number: row.TryNumber, State: ended, ScheduledAt: row.ScheduledAt,
				StartedAt: row.StartedAt, EndedAt: row.EndedAt, Runner: row.Runner})
		}
	}
	if err := cmp.Or(xcomInserter.Insert(tx.Conn, xcoms...), tryInserter.Insert(tx.Conn, tries...)); err != nil {
		return fmt.Errorf("store XComs and tries: %w", err)
	}
	return nil
}
