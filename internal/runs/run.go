package runs

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent/hold"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

func (run *Run) Interval() plan.Interval {
	return plan.Interval{Start: run.DataIntervalStart, End: run.DataIntervalEnd}
}

// Void reports whether a wrong clock made the run, so that its date is as good as free.
func (run *Run) Void() bool { return run.StopCause == api.WrongClock }

func (run *Run) Event(kind api.EventKind, state, message string) *api.Event {
	return &api.Event{Kind: kind, State: state, DagName: run.Graph.Name, RunID: run.ID, RunName: run.Name, MapIndex: -1,
		Revision: run.Revision, Message: message}
}

func (run *Run) StateEvent(message string) *api.Event {
	e := run.Event(api.RunEvent, string(run.State), message)
	e.Detail = &api.EventDetail{Interval: new(plan.Extent(run.Interval(), run.LogicalDate))}
	if run.ClockAt != nil {
		e.Detail.Since = *run.ClockAt
	}
	return e
}

// Revise makes every plan for the run stale, and has the scheduler read it again: all of it, unless the event is given a task.
func (tx *Tx) Revise(run *Run) *api.Event {
	run.Revision++
	tx.SaveRun(run)
	e := run.Event(api.RunEditEvent, api.Revised, "")
	tx.Emit(e)
	return e
}

// MoveRun is the one way that a run changes state. run_timeout counts only the time that it spends RUNNING.
func (tx *Tx) MoveRun(run *Run, to api.RunState, how Change) error {
	if run.ClockAt != nil {
		run.Spent, run.ClockAt = int64(tx.Now.Sub(*run.ClockAt)), nil
	}
	run.State, run.EndedAt = to, nil
	switch {
	case to == api.RunRunning:
		run.ClockAt = new(tx.Now.Add(-time.Duration(run.Spent)))
		if run.StartedAt == nil {
			run.StartedAt = new(tx.Now)
		}
	case to.Ended():
		run.EndedAt = new(tx.Now)
	}
	tx.SaveRun(run)
	e, failed := run.StateEvent(how.Reason), api.InstanceDetail{Cause: run.Error}
	if to == api.RunFailed && run.Error == "" {
		var err error
		if failed, err = tx.firstFailure(run); err != nil {
			return err
		}
		e.Detail.Cause = failed.Cause
	}
	tx.Emit(e)
	if to == api.RunSuccess && run.Graph.SLA > 0 {
		if err := tx.meetDeadline(run, ""); err != nil {
			return err
		}
	}
	if to.Ended() && run.ClearedAt != nil { // or it would take an update that no task of it will read
		if _, err := tx.Later.Hold.Delete().Where(hold.RunID(run.ID)).Exec(tx.Ctx); err != nil {
			return fmt.Errorf("drop the holds of %s: %w", run.Name, err)
		}
	}
	if how.Forced || !to.Ended() {
		return nil
	}
	return tx.callRunBack(run, failed)
}
