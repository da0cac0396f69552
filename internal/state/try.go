package state

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/try"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

// beginTry starts an instance's next try.
func (tx *Tx) beginTry(in Instance) error {
	if in.TryNumber > 0 {
		if err := tx.dropXComs(in); err != nil {
			return err
		}
		if err := tx.DB.TaskInstance.Update().Where(taskinstance.ID(in.ID)).ClearRendered().Exec(tx.ctx); err != nil {
			return fmt.Errorf("drop the rendered fields of %s: %w", in.TaskName, err)
		}
	}
	in.TryNumber++
	in.StartedAt, in.EndedAt, in.DueAt, in.Runner, in.Error, in.StopCause = &tx.Now, nil, nil, "", "", ""
	if in.FirstStartedAt == nil {
		in.FirstStartedAt = &tx.Now
	}
	in.Detail = api.InstanceDetail{Item: in.Detail.Item, Cause: in.Detail.Cause, Subject: in.Detail.Subject}
	tx.touched++
	return nil
}

// archive stores the instance's latest try, before the instance is used for another. Until then the instance stands for it.
func (tx *Tx) archive(in Instance, state api.TaskState) error {
	if in.StartedAt == nil {
		return nil
	}
	if stored, err := tx.DB.Try.Query().Where(try.InstanceID(in.ID), try.Number(in.TryNumber)).Exist(tx.ctx); stored || err != nil {
		return err
	}
	fields, err := tx.DB.TaskInstance.Query().Where(taskinstance.ID(in.ID)).Select(taskinstance.FieldRendered).Only(tx.ctx)
	if err == nil {
		ended := in.EndedAt
		if ended == nil {
			ended = &tx.Now
		}
		err = tx.DB.Try.Create().SetInstanceID(in.ID).SetNumber(in.TryNumber).SetState(state).SetNillableScheduledAt(in.ScheduledAt).
			SetStartedAt(*in.StartedAt).SetEndedAt(*ended).SetRunner(in.Runner).SetNillableExitCode(in.Detail.ExitCode).
			SetError(in.Error).SetRendered(fields.Rendered).Exec(tx.ctx)
	}
	if err != nil {
		return fmt.Errorf("store try %d of %s: %w", in.TryNumber, in.TaskName, err)
	}
	return nil
}

// retry says whether and when a failed try is followed by another.
type retry int

const (
	never     retry = iota
	delayed         // after retry_delay, if it has retries left
	atOnce          // the task was not at fault, so there is nothing to wait out
	uncounted       // at once, and using none of its retries; only for a try that survives a stop
)

// fail ends a try badly.
func (tx *Tx) fail(in Instance, cause string, again retry) error {
	in.Error = Storable(cause)
	if again != uncounted {
		in.Failures++
	}
	retries := in.Task.Retries
	if in.Callback != "" && again >= atOnce {
		retries = callbackRestarts
	}
	if again == never || in.Failures > retries {
		return tx.move(in, api.Failed, change{reason: in.Error})
	}
	if err := tx.archive(in, api.Failed); err != nil {
		return err
	}
	var delay time.Duration
	if again == delayed {
		delay = plan.RetryDelay(in.Task, in.Failures)
	}
	in.DueAt, in.Detail.Resumes = new(tx.Now.Add(delay)), false
	if err := tx.move(in, api.UpForRetry, change{reason: in.Error}); err != nil || in.Callback == "" {
		return err
	}
	return tx.move(in, api.Scheduled, change{}) // the scheduler does not follow callbacks
}

// reset returns an instance to NONE, by way of RESTARTING if a runner must first stop it. Its try numbers keep counting.
func (tx *Tx) reset(in Instance, reason string) error {
	switch {
	case in.State == api.Restarting || in.State == api.None && in.StartedAt == nil && in.Detail.Item == nil:
		return nil
	case held(in.TaskInstance):
		return tx.move(in, api.Restarting, change{reason: reason, forced: true})
	}
	return tx.wipe(in, reason)
}

func (tx *Tx) wipe(in Instance, reason string) error {
	ended := in.State
	if !ended.Ended() {
		ended = api.Restarting
	}
	if err := tx.archive(in, ended); err != nil {
		return err
	}
	if err := tx.dropXComs(in); err != nil {
		return err
	}
	in.Failures, in.Runner, in.Claim, in.Error, in.StopCause, in.Detail = 0, "", "", "", "", api.InstanceDetail{}
	in.ScheduledAt, in.StartedAt, in.FirstStartedAt, in.EndedAt, in.DueAt = nil, nil, nil, nil, nil
	return tx.move(in, api.None, change{reason: reason, forced: true})
}
