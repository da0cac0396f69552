package runs

import (
	"fmt"

	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
)

func (tx *Tx) callTaskBack(in Instance, how Change) error {
	var occasion string
	switch in.State {
	case api.Success:
		occasion = facts.OnSuccess
	case api.Failed:
		occasion = facts.OnFailure
	case api.UpForRetry:
		occasion = facts.OnRetry
	default:
		return nil
	}
	about := api.InstanceDetail{Cause: in.Error, Item: in.Detail.Item, Subject: api.TryRef{InstanceID: in.ID, TryNumber: in.TryNumber}}
	return tx.callBackExcept(in.Run, in.TaskName, in.MapIndex, occasion, about, func(callback dag.Action) bool {
		return !how.CutShort && callsItself(in.Task, callback)
	})
}

// callsItself reports whether a callback stands for an Airflow task's own, which a try calls before it ends.
func callsItself(task *dag.Task, callback dag.Action) bool {
	own, called := task.Airflow, callback.Airflow
	return own != nil && called != nil && own.File == called.File && own.Dag == called.Dag && own.Task == called.Task
}

func (tx *Tx) callRunBack(run *Run, failure api.InstanceDetail) error {
	if run.State == api.RunSuccess {
		return tx.CallBack(run, "", -1, facts.OnSuccess, api.InstanceDetail{})
	}
	return tx.CallBack(run, "", -1, facts.OnFailure, failure)
}

// firstFailure describes the first of a run's task instances that has failed, for an alert about the run.
func (tx *Tx) firstFailure(run *Run) (api.InstanceDetail, error) {
	failed, err := tx.QueryInstances(tx.DB.TaskInstance.Query().Where(facts.StateIn(api.Failed), taskinstance.RunID(run.ID), taskinstance.Callback("")).
		Order(taskinstance.ByID()).Limit(1))
	if len(failed) == 0 {
		return api.InstanceDetail{}, err
	}
	first := failed[0]
	return api.InstanceDetail{Cause: fmt.Sprintf("task %s failed: %s", first.TaskName, first.Error), Subject: api.TryRef{InstanceID: first.ID, TryNumber: first.TryNumber}}, nil
}

// CallBack schedules the callbacks that a task, or with no name the run, has for an occasion.
func (tx *Tx) CallBack(run *Run, taskName string, mapIndex int, occasion string, about api.InstanceDetail) error {
	return tx.callBackExcept(run, taskName, mapIndex, occasion, about, func(dag.Action) bool { return false })
}

func (tx *Tx) callBackExcept(run *Run, taskName string, mapIndex int, occasion string, about api.InstanceDetail, called func(dag.Action) bool) error {
	if run.Graph.TrackOnly || len(facts.CallbacksOf(run.Graph, taskName, occasion)) == 0 {
		return nil
	}
	told, err := tx.causeForAuthor(run, about.Cause)
	if err != nil {
		return err
	}
	about.Cause = told
	cause := tx.Head()
	for index, callback := range facts.CallbacksOf(run.Graph, taskName, occasion) {
		if called(callback) {
			continue
		}
		made, err := tx.DB.TaskInstance.Create().SetRunID(run.ID).SetTaskName(taskName).SetMapIndex(mapIndex).SetState(api.None).
			SetCallback(fmt.Sprintf("%s/%d/%d", occasion, index, cause)).SetScheduledAt(tx.Now).SetDetail(about).Save(tx.Ctx)
		if err != nil {
			return fmt.Errorf("make the %s callback of %s: %w", occasion, run.Name, err)
		}
		if err := tx.Move(Instance{tx.adopt(made), run, facts.CallbackTask(run.Graph, made)}, api.Scheduled, Change{Reason: occasion}); err != nil {
			return err
		}
	}
	return nil
}

// causeForAuthor returns the error that a run's callbacks are given. They are its author's code, and can send it anywhere,
// so like xcom_pull they learn only of the DAGs that the author could view when the version was registered.
func (tx *Tx) causeForAuthor(run *Run, cause string) (string, error) {
	if authz.HideDags(cause, func(name string) bool { return name == run.Graph.Name }) == cause {
		return cause, nil
	}
	version, err := tx.DB.DagVersion.Query().Where(dagversion.ID(run.VersionID)).Select(dagversion.FieldReadable).Only(tx.Ctx)
	if err != nil {
		return "", fmt.Errorf("read which DAGs the author of %s could view: %w", run.Graph.Name, err)
	}
	return authz.HideDags(cause, func(name string) bool { return version.Readable == nil || authz.MatchesAny(version.Readable, name) }), nil
}
