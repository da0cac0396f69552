package runs

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// Abort fails a run and stops whatever it has not finished. It lets teardowns whose setup has succeeded run first,
// unless it has been aborted before.
func (tx *Tx) Abort(run *Run, cause api.StopCause, how Change) error {
	instances, err := tx.Instances(run)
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
		to := api.Failed
		if in.StartedAt == nil {
			to = api.Skipped
		}
		in.Error, in.StopCause = "the run was stopped: "+run.Error, api.Canceled
		if err := tx.Move(in, to, Change{Reason: in.Error, Forced: true, Unsettled: true}); err != nil {
			return err
		}
	}
	if spared {
		return nil
	}
	return tx.MoveRun(run, api.RunFailed, how)
}

func (in Instance) Canceled() bool { return in.StopCause == api.Canceled }

func (in Instance) CountsAsFailed() bool {
	state := plan.CountsAs(in.State, in.Canceled())
	return state == api.Failed || state == api.UpstreamFailed
}
