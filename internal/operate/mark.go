package operate

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/sets"
)

// Mark ends task instances with a state, stopping any that run, and returns the IDs of those that it changes.
// Tasks that had failed because of them are judged again.
func (s *Service) Mark(ctx context.Context, selection Selection, to api.TaskState, dryRun bool) (ids []int, err error) {
	if to != api.Success && to != api.Failed && to != api.Skipped {
		return nil, api.Errorf(api.BadInput, "a task can be marked SUCCESS, FAILED or SKIPPED, not %s", to)
	}
	err = s.Write(ctx, func(tx *Tx) error {
		parts, err := tx.selectRuns(selection, false)
		if err != nil {
			return err
		}
		for _, part := range parts {
			part.instances = slices.DeleteFunc(part.instances, func(in runs.Instance) bool { return in.State == to && (to == api.Failed || !in.Canceled()) })
		}
		ids = idsOf(parts)
		if dryRun {
			return nil
		}
		for _, part := range parts {
			if len(part.instances) == 0 {
				continue
			}
			all, err := tx.runs.Instances(part.run)
			if err != nil {
				return err
			}
			again := append(canceledAfter(part.instances, all), doomedAfter(part.instances, all, to)...)
			if err := tx.mark(part, to); err != nil {
				return err
			}
			if err := tx.reopen(part.run, again); err != nil {
				return err
			}
			if err := tx.Audit("markTasks", part.run.Graph.Name, part.describe()+" "+string(to)); err != nil {
				return err
			}
		}
		return nil
	})
	return ids, err
}

func (tx *Tx) mark(part *selected, to api.TaskState) error {
	reason := fmt.Sprintf("marked %s by %s", to, authz.Caller(tx.Ctx).Name)
	tx.runs.Revise(part.run)
	var undone []string
	for _, in := range part.instances {
		if in.State.Ended() { // the try keeps its own outcome
			if err := tx.runs.Archive(in, in.State); err != nil {
				return err
			}
			undone = append(undone, in.TaskName)
		}
		in.Error, in.Detail.Choice = "", nil
		if to != api.Failed || !in.Canceled() { // a failure does not make good what a cancel left undone
			in.StopCause = ""
		}
		if to == api.Failed {
			in.Error = reason
		}
		if err := tx.runs.Move(in, to, runs.Change{Reason: reason, Forced: true, Unsettled: true}); err != nil {
			return err
		}
	}
	if to != api.Success && len(undone) > 0 {
		if err := tx.runs.TakeBack(part.run, slices.Compact(undone)); err != nil {
			return err
		}
	}
	// A mapped task is settled only now, or its first items would speak for those that were yet to be marked.
	settled := map[string]bool{}
	for _, in := range part.instances {
		if to != api.Failed && !settled[in.TaskName] {
			if err := tx.runs.Settle(in, nil); err != nil {
				return err
			}
		}
		settled[in.TaskName] = true
	}
	return nil
}

// doomedAfter returns the instances that could not run because of some that are to be marked.
func doomedAfter(marked, all []runs.Instance, to api.TaskState) []runs.Instance {
	if to == api.Failed {
		return nil
	}
	ids, tasks := map[int]bool{}, make([]*dag.Task, len(marked))
	for i, in := range marked {
		ids[in.ID], tasks[i] = true, in.Task
	}
	after := sets.Of(plan.Descendants(tasks...))
	return those(all, func(in runs.Instance) bool { return in.State == api.UpstreamFailed && after[in.Task] && !ids[in.ID] })
}

// reopen has a run, and some instances in it, judged again after others were marked.
func (tx *Tx) reopen(run *runs.Run, again []runs.Instance) error {
	var undone []string
	for _, in := range again {
		if in.State == api.Success { // a setup or a teardown
			undone = append(undone, in.TaskName)
		}
		if err := tx.runs.Reset(in, "a task before it was marked"); err != nil {
			return err
		}
	}
	if len(undone) > 0 {
		if err := tx.runs.TakeBack(run, undone); err != nil {
			return err
		}
	}
	if len(again) > 0 || run.State.Ended() {
		run.Error, run.StopCause = "", ""
	}
	const reason = "a task of it was marked"
	if !run.State.Ended() {
		return nil
	}
	begun, err := tx.runs.BegunTasks(run)
	if err != nil {
		return err
	}
	if len(again) > 0 && (len(begun) == 0 || run.StartedAt == nil) { // no task may start until its needs have been judged
		run.ClearedAt = new(tx.Now)
		return tx.runs.Requeue(run, len(begun) == 0, reason)
	}
	run.Spent = 0
	return tx.runs.MoveRun(run, api.RunQueued, runs.Change{Reason: reason, Forced: true})
}

// MarkRun ends a run at a person's word, and returns the IDs of the instances that it changes.
// As a success, every task that has not succeeded or been skipped is marked so. As a failure, those that have not ended are stopped.
func (s *Service) MarkRun(ctx context.Context, runID int, to api.RunState, dryRun bool) ([]int, error) {
	return s.endRun(ctx, runID, to, "markRun", dryRun)
}

// CancelRun fails a run that has not ended, and returns the IDs of the instances that it stops.
func (s *Service) CancelRun(ctx context.Context, runID int, dryRun bool) ([]int, error) {
	return s.endRun(ctx, runID, api.RunFailed, cancelRun, dryRun)
}

const cancelRun = "cancelRun"

func (s *Service) endRun(ctx context.Context, runID int, to api.RunState, action string, dryRun bool) (ids []int, err error) {
	if !to.Ended() {
		return nil, api.Errorf(api.BadInput, "a run can be marked SUCCESS or FAILED, not %s: clear it to run it again", to)
	}
	err = s.Write(ctx, func(tx *Tx) error {
		parts, err := tx.selectRuns(Selection{RunID: runID}, false)
		if err != nil {
			return err
		}
		part, run := parts[0], parts[0].run
		if action == cancelRun && run.State.Ended() {
			return api.Errorf(api.Conflict, "run %s has already ended as %s", run.Name, run.State)
		}
		part.instances = slices.DeleteFunc(part.instances, func(in runs.Instance) bool {
			return in.State == api.Success || in.State == api.Skipped && !in.Canceled() || to == api.RunFailed && in.State.Ended()
		})
		ids = idsOf(parts)
		if dryRun || run.State == to && len(ids) == 0 {
			return nil
		}
		how := runs.Change{Reason: fmt.Sprintf("marked %s by %s", to, authz.Caller(ctx).Name), Forced: true}
		if action == cancelRun {
			how.Reason = "canceled by " + authz.Caller(ctx).Name
		}
		if to == api.RunFailed {
			err = tx.failRun(run, how)
		} else {
			err = tx.passRun(part, how)
		}
		if err != nil {
			return err
		}
		return tx.Audit(action, run.Graph.Name, run.Name+" "+string(to))
	})
	return ids, err
}

func (tx *Tx) failRun(run *runs.Run, how runs.Change) error {
	wasSuccess := run.State == api.RunSuccess
	if err := tx.runs.Abort(run, api.Canceled, how); err != nil || !wasSuccess {
		return err
	}
	return tx.runs.TakeBack(run, nil) // its tasks' results stand, but not its own
}

func (tx *Tx) passRun(part *selected, how runs.Change) error {
	if err := tx.mark(part, api.Success); err != nil {
		return err
	}
	part.run.Error, part.run.StopCause = "", ""
	return tx.runs.MoveRun(part.run, api.RunSuccess, how)
}

// SetNote replaces a run's note.
func (s *Service) SetNote(ctx context.Context, runID int, note string) error {
	if len(note) > commit.MaxText {
		return api.Errorf(api.LimitExceeded, "a note is at most %d KiB", commit.MaxText>>10)
	}
	return s.Write(ctx, func(tx *Tx) error {
		run, err := tx.runs.PermittedRun(runID, authz.Operate)
		if err != nil {
			return err
		}
		if err := tx.DB.DagRun.Update().Where(dagrun.ID(runID)).SetNote(commit.Storable(note)).Exec(ctx); err != nil {
			return fmt.Errorf("store the note: %w", err)
		}
		tx.Emit(run.Event(api.RunEditEvent, api.Noted, ""))
		return tx.Audit("setRunNote", run.Graph.Name, run.Name)
	})
}
