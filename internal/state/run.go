package state

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent/hold"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

func (run *Run) interval() plan.Interval {
	return plan.Interval{Start: run.DataIntervalStart, End: run.DataIntervalEnd}
}

// void reports whether a wrong clock made the run, so that its date is as good as free.
func (run *Run) void() bool { return run.StopCause == api.WrongClock }

func (run *Run) event(kind api.EventKind, state, message string) *api.Event {
	return &api.Event{Kind: kind, State: state, DagName: run.Graph.Name, RunID: run.ID, RunName: run.Name, MapIndex: -1,
		Revision: run.Revision, Message: message}
}

func (run *Run) stateEvent(message string) *api.Event {
	e := run.event(api.RunEvent, string(run.State), message)
	e.Detail = &api.EventDetail{Interval: new(plan.Extent(run.interval(), run.LogicalDate))}
	if run.ClockAt != nil {
		e.Detail.Since = *run.ClockAt
	}
	return e
}

// revise makes every plan for the run stale, and has the scheduler read it again: all of it, unless the event is given a task.
func (tx *Tx) revise(run *Run) *api.Event {
	run.Revision++
	tx.saveRun(run)
	e := run.event(api.RunEditEvent, api.Revised, "")
	tx.Emit(e)
	return e
}

// moveRun is the one way that a run changes state. run_timeout counts only the time that it spends RUNNING.
func (tx *Tx) moveRun(run *Run, to api.RunState, how change) error {
	if run.ClockAt != nil {
		run.Spent, run.ClockAt = int64(tx.Now.Sub(*run.ClockAt)), nil
	}
	run.State, run.EndedAt = to, nil
	switch {
	case to == api.RunRunning:
		run.ClockAt = new(tx.Now.Add(-time.Duration(run.Spent)))
		if run.StartedAt == nil {
			run.StartedAt = &tx.Now
		}
	case to.Ended():
		run.EndedAt = &tx.Now
	}
	tx.saveRun(run)
	tx.Emit(run.stateEvent(how.reason))
	if to == api.RunSuccess && run.Graph.SLA > 0 {
		if err := tx.meetDeadline(run, ""); err != nil {
			return err
		}
	}
	if to.Ended() && run.ClearedAt != nil { // or it would take an update that no task of it will read
		if _, err := tx.DB.Hold.Delete().Where(hold.RunID(run.ID)).Exec(tx.ctx); err != nil {
			return fmt.Errorf("drop the holds of %s: %w", run.Name, err)
		}
	}
	if how.forced || !to.Ended() {
		return nil
	}
	return tx.callRunBack(run)
}
