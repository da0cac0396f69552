package runs

import (
	"slices"

	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// Abort fails a run and stops whatever it has not finished. It lets teardowns whose setup has succeeded run first,
// unless it has been aborted before.
func (tx *Tx) Abort(run *Run, cause api.StopCause, how Change) error {
	var setups []string
	for _, task := range run.Graph.Tasks {
		if task.Setup {
			setups = append(setups, task.Name)
		}
	}
	instances, err := tx.Instances(run, taskinstance.Or(taskinstance.TaskNameIn(setups...),
		taskinstance.Not(facts.StateIn(api.Success, api.Failed, api.Skipped, api.UpstreamFailed, api.Removed))))
	if err != nil {
		return err
	}
	again := run.StopCause != ""
	tx.Revise(run)
	run.Error, run.StopCause = commit.Storable(how.Reason), cause
	setUp := map[*dag.Task]bool{}
	for _, in := range instances {
		setUp[in.Task] = setUp[in.Task] || in.Task.Setup && in.State == api.Success
	}
	spared := false
	for _, in := range instances {
		if in.State.Ended() {
			continue
		}
		if !again && run.StartedAt != nil && in.Task.Teardown && slices.ContainsFunc(in.Task.Upstream, func(up *dag.Task) bool { return setUp[up] }) {
			spared = true
			continue
		}
		if err := tx.Stop(in, run.Error); err != nil {
			return err
		}
	}
	if spared {
		return nil
	}
	return tx.MoveRun(run, api.RunFailed, how)
}

// Stop ends an instance, unless it has ended, because its run is being stopped. The caller must revise the run.
func (tx *Tx) Stop(in Instance, reason string) error {
	if in.State.Ended() {
		return nil
	}
	to := api.Failed
	if in.StartedAt == nil {
		to = api.Skipped
	}
	in.Error, in.StopCause = "the run was stopped: "+reason, api.Canceled
	return tx.Move(in, to, Change{Reason: in.Error, Forced: true, Unsettled: true})
}

func (in Instance) Canceled() bool { return in.StopCause == api.Canceled }

func (in Instance) CountsAsFailed() bool {
	state := plan.CountsAs(in.State, in.Canceled())
	return state == api.Failed || state == api.UpstreamFailed
}
