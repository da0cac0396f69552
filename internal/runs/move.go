package runs

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
)

// Change is how an instance moves, beside where to.
type Change struct {
	Reason    string
	Forced    bool          // by a person or an abort, and so outside the table of transitions, and with no callback
	CutShort  bool          // the try was lost, or stopped by its runner, and so has called no callback by itself
	Unsettled bool          // its outlets, SLA and holds are left to the caller
	Details   OutletDetails // for the updates of its outlets
}

// Move is the one way that an instance changes state. It makes the event, and whatever follows from the new state.
func (tx *Tx) Move(in Instance, to api.TaskState, how Change) error {
	if !how.Forced && !slices.Contains(in.State.Next(), to) {
		return api.Errorf(api.Conflict, "task %s cannot go from %s to %s", in.TaskName, in.State, to)
	}
	var detail api.EventDetail
	if how.Forced && Held(in.TaskInstance) {
		detail.StopOn = in.Runner
	}
	in.State = to
	if (to.Ended() || to == api.UpForRetry) && (!how.Forced || in.EndedAt == nil) { // a try that has ended keeps its times
		in.EndedAt = new(tx.Now)
	}
	if to != api.Deferred {
		in.Detail.Gated = false // a wait_for keeps its dates until its next try: why and a clear across DAGs go by them
	}
	switch {
	case to == api.UpForRetry || to == api.UpForReschedule:
		detail.DueAt = *in.DueAt
	case to == api.Deferred || to == api.Running && in.Runner == "":
		detail.Since, detail.Gated, detail.Dates = facts.Since(in.TaskInstance, in.Task), in.Detail.Gated, in.Detail.Dates
		detail.Asks = in.Detail.Asks(to)
		if detail.Asks && in.DueAt != nil {
			detail.DueAt = *in.DueAt
		}
	case to == api.Success:
		detail.Choice = in.Detail.Choice
	}
	if to.Ended() {
		in.DueAt = nil
	}
	tx.Save(in)
	tx.emitInstance(in, how.Reason, detail)
	if in.Callback != "" {
		return nil
	}
	if to == api.Success && in.Detail.HasJobs {
		if err := tx.Jobs.ReleaseOutputs(in); err != nil {
			return err
		}
	}
	if to == api.Success && how.Forced && in.Task.Dbt != nil && in.Task.Expand == nil {
		if err := tx.Models.UpdateRest(in); err != nil {
			return err
		}
	}
	if (to == api.Success || to == api.Removed || to == api.Skipped) && !how.Unsettled {
		if err := tx.Settle(in, how.Details); err != nil {
			return err
		}
	}
	if how.Forced {
		return nil
	}
	return tx.callTaskBack(in, how)
}

func (tx *Tx) emitInstance(in Instance, message string, detail api.EventDetail) {
	e := in.Run.Event(api.TaskEvent, string(in.State), message)
	e.TaskName, e.MapIndex, e.InstanceID, e.TryNumber = in.TaskName, in.MapIndex, in.ID, in.TryNumber
	if in.Callback != "" {
		e.Kind = api.CallbackEvent
	}
	if detail.StopOn != "" || detail.Choice != nil || !detail.DueAt.IsZero() || !detail.Since.IsZero() {
		e.Detail = &detail
	}
	tx.Emit(e)
}
