package facts

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/dag"
)

// A callback runs as a task instance that the scheduler does not see. Its callback column holds "occasion/index/event".
const (
	OnSuccess  = "on_success"
	OnFailure  = "on_failure"
	OnRetry    = "on_retry"
	OnSLAMiss  = "on_sla_miss"
	OnApproval = "on_approval"

	callbackTimeout  = 10 * time.Minute
	CallbackRestarts = 3 // how often one runs again after its runner was lost
)

// Occasion returns what a callback's row was made for: on_success, on_failure, on_retry, on_sla_miss or on_approval.
func Occasion(ti *ent.TaskInstance) string {
	occasion, _, _ := strings.Cut(ti.Callback, "/")
	return occasion
}

func CallbacksOf(graph *dag.Graph, taskName, occasion string) []dag.Action {
	if task := graph.Task(taskName); task != nil {
		// A task's miss, and its request for an approval, go to the DAG's callbacks unless it has its own.
		own := callbacksFor(&task.Callbacks, occasion)
		if len(own) > 0 || occasion != OnSLAMiss && occasion != OnApproval {
			return own
		}
	}
	return callbacksFor(&graph.Callbacks, occasion)
}

func callbacksFor(callbacks *dag.Callbacks, occasion string) []dag.Action {
	switch occasion {
	case OnSuccess:
		return callbacks.OnSuccess
	case OnFailure:
		return callbacks.OnFailure
	case OnRetry:
		return callbacks.OnRetry
	case OnApproval:
		return callbacks.OnApproval
	}
	return callbacks.OnSLAMiss
}

func CallbackTask(graph *dag.Graph, ti *ent.TaskInstance) *dag.Task {
	made := &dag.Task{Name: ti.TaskName, Queue: dag.DefaultQueue, ExecutionTimeout: callbackTimeout, Priority: math.MaxInt32}
	if task := graph.Task(ti.TaskName); task != nil {
		made.Env, made.Cwd, made.Queue, made.Group, made.Expand = task.Env, task.Cwd, task.Queue, task.Group, task.Expand
	} else if len(graph.Tasks) > 0 {
		made.Queue = graph.Tasks[0].Queue // a queue that is known to have a runner
	}
	index, _ := strconv.Atoi(strings.Split(ti.Callback, "/")[1])
	if actions := CallbacksOf(graph, ti.TaskName, Occasion(ti)); index < len(actions) {
		made.Action = actions[index]
	}
	if made.Airflow != nil && made.Env == nil && len(graph.Tasks) > 0 { // the file must be imported as its tasks import it
		like := graph.Tasks[max(0, slices.IndexFunc(graph.Tasks, func(task *dag.Task) bool { return task.Airflow != nil }))]
		made.Env, made.Cwd = like.Env, like.Cwd
	}
	return made
}

// TaskOf returns what an instance runs: its task, a task made for its callback, or an empty one if the graph has lost it.
func TaskOf(graph *dag.Graph, ti *ent.TaskInstance) *dag.Task {
	if ti.Callback != "" {
		return CallbackTask(graph, ti)
	}
	if task := graph.Task(ti.TaskName); task != nil {
		return task
	}
	return &dag.Task{Name: ti.TaskName}
}
