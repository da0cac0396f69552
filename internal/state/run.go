package state

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

func (run *Run) interval() plan.Interval {
	return plan.Interval{Start: run.DataIntervalStart, End: run.DataIntervalEnd}
}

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
		if run.ClockAt = new(tx.Now.Add(-time.Duration(run.Spent))); run.StartedAt == nil {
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
	if how.forced || !to.Ended() {
		return nil
	}
	return tx.callRunBack(run)
}

// abort fails a run and stops whatever it has not finished. It lets teardowns whose setup has succeeded run first,
// unless it has been aborted before.
func (tx *Tx) abort(run *Run, how change) error {
	instances, err := tx.Instances(run)
	if err != nil {
		return err
	}
	again := run.Error != ""
	tx.revise(run)
	run.Error = Storable(how.reason)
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
		in.Error = "the run was stopped: " + run.Error
		if err := tx.move(in, to, change{reason: in.Error, forced: true, aborted: true}); err != nil {
			return err
		}
	}
	if spared {
		return nil
	}
	return tx.moveRun(run, api.RunFailed, how)
}
