package runs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/try"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// BeginTry starts an instance's next try.
func (tx *Tx) BeginTry(in Instance) error {
	if in.TryNumber > 0 {
		if err := tx.dropXComs(in); err != nil {
			return err
		}
		if err := tx.Later.TaskInstance.Update().Where(taskinstance.ID(in.ID)).ClearRendered().Exec(tx.Ctx); err != nil {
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

var tryInserter = store.NewInserter[ent.Try](try.Table, "ON CONFLICT DO NOTHING", try.FieldInstanceID, try.FieldNumber, try.FieldState,
	try.FieldScheduledAt, try.FieldStartedAt, try.FieldEndedAt, try.FieldRunner, try.FieldExitCode, try.FieldError)

// Archive stores the latest tries of some instances, before those are used for others. Until then an instance stands for its try.
// One that has not ended is stored with the state unended.
func (tx *Tx) Archive(unended api.TaskState, instances ...Instance) error {
	var tries []*ent.Try
	var ids []int
	for _, in := range instances {
		if in.StartedAt == nil {
			continue
		}
		one := &ent.Try{InstanceID: in.ID, Number: in.TryNumber, State: in.State, ScheduledAt: in.ScheduledAt, StartedAt: in.StartedAt,
			EndedAt: cmp.Or(in.EndedAt, new(tx.Now)), Runner: in.Runner, ExitCode: in.Detail.ExitCode, Error: in.Error}
		if !in.State.Ended() {
			one.State = unended
		}
		tries = append(tries, one)
		if in.Runner != "" { // only a runner renders
			ids = append(ids, in.ID)
		}
	}
	if err := tryInserter.Insert(tx.Conn, tries...); err != nil {
		return fmt.Errorf("store the tries of %s: %w", instances[0].TaskName, err)
	}
	for chunk := range slices.Chunk(ids, store.Chunk) {
		if err := tx.Later.Try.Update().Where(try.InstanceIDIn(chunk...), try.RenderedIsNil()).Modify(copyRendered).Exec(tx.Ctx); err != nil {
			return fmt.Errorf("store the rendered fields of %s: %w", instances[0].TaskName, err)
		}
	}
	return nil
}

// copyRendered gives a try the rendered fields that its instance has for it, which the writer does not keep in memory.
func copyRendered(update *sql.UpdateBuilder) {
	const source = "FROM task_instances AS t WHERE t.id = tries.instance_id AND t.try_number = tries.number AND t.rendered IS NOT NULL"
	update.Set(try.FieldRendered, sql.Expr("(SELECT t.rendered "+source+")")).Where(sql.ExprP("EXISTS (SELECT 1 " + source + ")"))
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
	return tx.fail(in, again, Change{Reason: commit.Storable(cause)})
}

// FailCutShort is Fail for a try that was lost, or stopped by its runner.
func (tx *Tx) FailCutShort(in Instance, cause string, again retry) error {
	return tx.fail(in, again, Change{Reason: commit.Storable(cause), CutShort: true})
}

func (tx *Tx) fail(in Instance, again retry, how Change) error {
	in.Error = how.Reason
	if again != Uncounted {
		in.Failures++
	}
	retries := in.Task.Retries
	if in.Callback != "" && again >= AtOnce {
		retries = facts.CallbackRestarts
	}
	if again == Never || in.Failures > retries {
		return tx.Move(in, api.Failed, how)
	}
	if err := tx.Archive(api.Failed, in); err != nil {
		return err
	}
	var delay time.Duration
	if again == Delayed {
		delay = plan.RetryDelay(in.Task, in.Failures)
	}
	in.DueAt, in.Detail.Resumes = new(tx.Now.Add(delay)), false
	if err := tx.Move(in, api.UpForRetry, how); err != nil || in.Callback == "" {
		return err
	}
	return tx.Move(in, api.Scheduled, Change{}) // the scheduler does not follow callbacks
}

// Reset returns instances to NONE, by way of RESTARTING if a runner must first stop them. Their try numbers keep counting.
func (tx *Tx) Reset(reason string, instances ...Instance) error {
	var idle []Instance
	for _, in := range instances {
		switch {
		case in.State == api.Restarting || in.State == api.None && in.StartedAt == nil && in.Detail.Item == nil:
		case Held(in.TaskInstance):
			if err := tx.Move(in, api.Restarting, Change{Reason: reason, Forced: true}); err != nil {
				return err
			}
		default:
			idle = append(idle, in)
		}
	}
	return tx.Wipe(reason, idle...)
}

// Wipe returns instances that no runner has to NONE.
func (tx *Tx) Wipe(reason string, instances ...Instance) error {
	if err := errors.Join(tx.Archive(api.Restarting, instances...), tx.dropXComs(instances...)); err != nil {
		return err
	}
	for _, in := range instances {
		in.Failures, in.Runner, in.Claim, in.Error, in.StopCause, in.Detail = 0, "", "", "", "", api.InstanceDetail{}
		in.ScheduledAt, in.StartedAt, in.FirstStartedAt, in.EndedAt, in.DueAt = nil, nil, nil, nil, nil
		if err := tx.Move(in, api.None, Change{Reason: reason, Forced: true}); err != nil {
			return err
		}
	}
	return nil
}
