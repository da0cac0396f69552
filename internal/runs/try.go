package runs

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/try"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// BeginTry starts an instance's next try.
func (tx *Tx) BeginTry(in Instance) error {
	if in.TryNumber > 0 {
		if err := tx.dropXComs(in); err != nil {
			return err
		}
		if err := tx.DB.TaskInstance.Update().Where(taskinstance.ID(in.ID)).ClearRendered().Exec(tx.Ctx); err != nil {
			return fmt.Errorf("drop the rendered fields of %s: %w", in.TaskName, err)
		}
	}
	in.TryNumber++
	in.StartedAt, in.EndedAt, in.DueAt, in.Runner, in.Error, in.StopCause = new(tx.Now), nil, nil, "", "", ""
	if in.FirstStartedAt == nil {
		in.FirstStartedAt = new(tx.Now)
	}
	in.Detail = api.InstanceDetail{Item: in.Detail.Item, Cause: in.Detail.Cause, Subject: in.Detail.Subject}
	tx.Touch()
	return nil
}

// Archive stores the instance's latest try, before the instance is used for another. Until then the instance stands for it.
func (tx *Tx) Archive(in Instance, state api.TaskState) error {
	if in.StartedAt == nil {
		return nil
	}
	if stored, err := tx.DB.Try.Query().Where(try.InstanceID(in.ID), try.Number(in.TryNumber)).Exist(tx.Ctx); stored || err != nil {
		return err
	}
	fields, err := tx.DB.TaskInstance.Query().Where(taskinstance.ID(in.ID)).Select(taskinstance.FieldRendered).Only(tx.Ctx)
	if err == nil {
		ended := in.EndedAt
		if ended == nil {
			ended = new(tx.Now)
		}
		err = tx.DB.Try.Create().SetInstanceID(in.ID).SetNumber(in.TryNumber).SetState(state).SetNillableScheduledAt(in.ScheduledAt).
			SetStartedAt(*in.StartedAt).SetEndedAt(*ended).SetRunner(in.Runner).SetNillableExitCode(in.Detail.ExitCode).
			SetError(in.Error).SetRendered(fields.Rendered).Exec(tx.Ctx)
	}
	if err != nil {
		return fmt.Errorf("store try %d of %s: %w", in.TryNumber, in.TaskName, err)
	}
	return nil
}

// retry says whether and when a failed try is followed by another.
type retry int

const (
	Never     retry = iota
	Delayed         // after retry_delay, if it has retries left
	AtOnce          // the task was not at fault, so there is nothing to wait out
	Uncounted       // at once, and using none of its retries; only for a try that survives a stop
)

// Fail ends a try badly.
func (tx *Tx) Fail(in Instance, cause string, again retry) error {
	in.Error = commit.Storable(cause)
	if again != Uncounted {
		in.Failures++
	}
	retries := in.Task.Retries
	if in.Callback != "" && again >= AtOnce {
		retries = facts.CallbackRestarts
	}
	if again == Never || in.Failures > retries {
		return tx.Move(in, api.Failed, Change{Reason: in.Error})
	}
	if err := tx.Archive(in, api.Failed); err != nil {
		return err
	}
	var delay time.Duration
	if again == Delayed {
		delay = plan.RetryDelay(in.Task, in.Failures)
	}
	in.DueAt, in.Detail.Resumes = new(tx.Now.Add(delay)), false
	if err := tx.Move(in, api.UpForRetry, Change{Reason: in.Error}); err != nil || in.Callback == "" {
		return err
	}
	return tx.Move(in, api.Scheduled, Change{}) // the scheduler does not follow callbacks
}

// Reset returns an instance to NONE, by way of RESTARTING if a runner must first stop it. Its try numbers keep counting.
func (tx *Tx) Reset(in Instance, reason string) error {
	switch {
	case in.State == api.Restarting || in.State == api.None && in.StartedAt == nil && in.Detail.Item == nil:
		return nil
	case Held(in.TaskInstance):
		return tx.Move(in, api.Restarting, Change{Reason: reason, Forced: true})
	}
	return tx.Wipe(in, reason)
}

func (tx *Tx) Wipe(in Instance, reason string) error {
	ended := in.State
	if !ended.Ended() {
		ended = api.Restarting
	}
	if err := tx.Archive(in, ended); err != nil {
		return err
	}
	if err := tx.dropXComs(in); err != nil {
		return err
	}
	in.Failures, in.Runner, in.Claim, in.Error, in.StopCause, in.Detail = 0, "", "", "", "", api.InstanceDetail{}
	in.ScheduledAt, in.StartedAt, in.FirstStartedAt, in.EndedAt, in.DueAt = nil, nil, nil, nil, nil
	return tx.Move(in, api.None, Change{Reason: reason, Forced: true})
}
