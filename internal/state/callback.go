package state

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
)

// A callback runs as a task instance that the scheduler does not see. Its callback column holds "occasion/index/event".
const (
	onSuccess = "on_success"
	onFailure = "on_failure"
	onRetry   = "on_retry"
	onSLAMiss = "on_sla_miss"

	callbackTimeout  = 10 * time.Minute
	callbackRestarts = 3 // how often one runs again after its runner was lost
)

// Occasion returns what a callback's row was made for: on_success, on_failure, on_retry or on_sla_miss.
func Occasion(ti *ent.TaskInstance) string {
	occasion, _, _ := strings.Cut(ti.Callback, "/")
	return occasion
}

func callbacksOf(graph *dag.Graph, taskName, occasion string) []dag.Action {
	callbacks := &graph.Callbacks
	if task := graph.Task(taskName); task != nil && (occasion != onSLAMiss || len(task.Callbacks.OnSLAMiss) > 0) {
		callbacks = &task.Callbacks // a task's miss goes to the DAG's callbacks unless it has its own
	}
	switch occasion {
	case onSuccess:
		return callbacks.OnSuccess
	case onFailure:
		return callbacks.OnFailure
	case onRetry:
		return callbacks.OnRetry
	}
	return callbacks.OnSLAMiss
}

func callbackTask(graph *dag.Graph, ti *ent.TaskInstance) *dag.Task {
	made := &dag.Task{Name: ti.TaskName, Queue: dag.DefaultQueue, ExecutionTimeout: callbackTimeout, Priority: math.MaxInt32}
	if task := graph.Task(ti.TaskName); task != nil {
		made.Env, made.Cwd, made.Queue, made.Group, made.Expand = task.Env, task.Cwd, task.Queue, task.Group, task.Expand
	} else if len(graph.Tasks) > 0 {
		made.Queue = graph.Tasks[0].Queue // a queue that is known to have a runner
	}
	index, _ := strconv.Atoi(strings.Split(ti.Callback, "/")[1])
	if actions := callbacksOf(graph, ti.TaskName, Occasion(ti)); index < len(actions) {
		made.Action = actions[index]
	}
	if made.Airflow != nil && made.Env == nil { // the file must be imported as its tasks import it
		if at := slices.IndexFunc(graph.Tasks, func(task *dag.Task) bool { return task.Airflow != nil }); at >= 0 {
			made.Env = graph.Tasks[at].Env
		}
	}
	return made
}

// describedTask adds what a callback's templates may ask about its task. Only a runner gets that: here it would make the
// callback retry, take a place in a pool, and update datasets.
func describedTask(graph *dag.Graph, callback *dag.Task) *dag.Task {
	described := *callback
	if task := graph.Task(callback.Name); task != nil {
		described.Owner, described.Retries, described.Pool, described.Inlets, described.Outlets = task.Owner, task.Retries, task.Pool, task.Inlets, task.Outlets
	}
	return &described
}

func (tx *Tx) callTaskBack(in Instance) error {
	var occasion string
	switch in.State {
	case api.Success:
		occasion = onSuccess
	case api.Failed:
		occasion = onFailure
	case api.UpForRetry:
		occasion = onRetry
	default:
		return nil
	}
	return tx.callBack(in.Run, in.TaskName, in.MapIndex, occasion,
		api.InstanceDetail{Cause: in.Error, Item: in.Detail.Item, Subject: api.TryRef{InstanceID: in.ID, TryNumber: in.TryNumber}})
}

func (tx *Tx) callRunBack(run *Run) error {
	if run.State == api.RunSuccess {
		return tx.callBack(run, "", -1, onSuccess, api.InstanceDetail{})
	}
	about := api.InstanceDetail{Cause: run.Error}
	if about.Cause == "" && len(run.Graph.Callbacks.OnFailure) > 0 {
		failed, err := tx.Instances(run, facts.StateIn(api.Failed))
		if err != nil {
			return err
		}
		if len(failed) > 0 {
			about.Cause = fmt.Sprintf("task %s failed: %s", failed[0].TaskName, failed[0].Error)
			about.Subject = api.TryRef{InstanceID: failed[0].ID, TryNumber: failed[0].TryNumber}
		}
	}
	return tx.callBack(run, "", -1, onFailure, about)
}

// callBack schedules the callbacks that a task, or with no name the run, has for an occasion.
func (tx *Tx) callBack(run *Run, taskName string, mapIndex int, occasion string, about api.InstanceDetail) error {
	if run.Graph.TrackOnly || len(callbacksOf(run.Graph, taskName, occasion)) == 0 {
		return nil
	}
	told, err := tx.causeForAuthor(run, about.Cause)
	if err != nil {
		return err
	}
	about.Cause = told
	cause := tx.writer.head + len(tx.events)
	for index := range callbacksOf(run.Graph, taskName, occasion) {
		made, err := tx.DB.TaskInstance.Create().SetRunID(run.ID).SetTaskName(taskName).SetMapIndex(mapIndex).SetState(api.None).
			SetCallback(fmt.Sprintf("%s/%d/%d", occasion, index, cause)).SetScheduledAt(tx.Now).SetDetail(about).Save(tx.ctx)
		if err != nil {
			return fmt.Errorf("make the %s callback of %s: %w", occasion, run.Name, err)
		}
		if err := tx.move(Instance{tx.adopt(made), run, callbackTask(run.Graph, made)}, api.Scheduled, change{reason: occasion}); err != nil {
			return err
		}
	}
	return nil
}
