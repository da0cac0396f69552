package operate

import (
	"cmp"
	"context"
	"errors"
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
func (s *Service) Mark(ctx context.Context, selection Selection, to api.TaskState, dryRun bool) ([]int, error) {
	if to != api.Success && to != api.Failed && to != api.Skipped {
		return nil, api.Errorf(api.BadInput, "a task can be marked SUCCESS, FAILED or SKIPPED, not %s", to)
	}
	actor := authz.Caller(ctx).Name
	return s.perform(ctx, dryRun, func(tx *Tx) (*operation, error) {
		op := &operation{Action: markTasks, Actor: actor, To: to, Reason: fmt.Sprintf("marked %s by %s", to, actor)}
		return op, tx.selectRuns(selection, false, func(one *selected, all []runs.Instance) {
			one.instances = slices.DeleteFunc(one.instances, op.hasMarked)
			if len(one.instances) > 0 {
				again := append(canceledAfter(one.instances, all), doomedAfter(one.instances, all, to)...)
				op.addMark(one, again, one.describe()+" "+string(to))
			}
		})
	})
}

// hasMarked reports whether an instance is already as the mark would leave it.
func (op *operation) hasMarked(in runs.Instance) bool {
	return in.State == op.To && (op.To == api.Failed || !in.Canceled())
}

// settlesAtOnce reports whether an instance is settled in the step that marks it. If it has succeeded by itself since the
// plan was made, it is not marked, and so its outlets are not updated twice.
func (op *operation) settlesAtOnce(in runs.Instance) bool {
	return op.To == api.Success && in.MapIndex < 0 && in.Task.Expand == nil
}

// addMark plans that some instances are marked, and others judged again.
func (op *operation) addMark(one *selected, again []runs.Instance, subject string) {
	reset := sets.Distinct(idsOf(again))
	p := &part{RunID: one.run.ID, Instances: append(idsOf(one.instances), reset...), Again: len(reset), Subject: subject}
	undone := those(again, func(in runs.Instance) bool { return in.State == api.Success }) // a setup or a teardown
	settled := map[string]bool{}
	for _, in := range one.instances {
		if op.To != api.Success {
			undone = append(undone, in)
		}
		if op.To != api.Failed && !op.settlesAtOnce(in) && !settled[in.TaskName] {
			settled[in.TaskName], p.Settle = true, append(p.Settle, in.ID)
		}
	}
	p.Tasks = runs.TaskNames(undone)
	op.Parts, op.touched = append(op.Parts, p), append(op.touched, idsOf(one.instances)...)
}

func (tx *Tx) mark(op *operation, pieces []*piece) error {
	var ended, again []runs.Instance
	var undone []runs.Part
	var reopened []*runs.Run
	for _, p := range pieces {
		if p.first || p.last {
			tx.runs.Revise(p.run)
		}
		p.instances = slices.DeleteFunc(p.instances, op.hasMarked)
		mine := those(p.instances, func(in runs.Instance) bool { return in.State.Ended() })
		ended, again = append(ended, mine...), append(again, p.again...)
		tasks := p.Tasks
		if p.first { // all of it is at hand, and what had not ended has no result to take back
			had := sets.Of(runs.TaskNames(slices.Concat(those(p.instances, runs.Instance.MayHaveResult), p.again)))
			tasks = slices.DeleteFunc(slices.Clone(tasks), func(name string) bool { return !had[name] })
		}
		if p.last && len(tasks) > 0 {
			undone = append(undone, runs.Part{Run: p.run, Tasks: tasks})
		}
		if p.last && p.Again > 0 {
			reopened = append(reopened, p.run)
		}
	}
	if err := tx.runs.Archive("", ended...); err != nil { // each try keeps its own outcome
		return err
	}
	for _, p := range pieces {
		for _, in := range p.instances {
			if err := tx.markOne(in, op); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(tx.runs.Reset("a task before it was marked", again...), tx.runs.TakeBack(undone...)); err != nil {
		return err
	}
	begun, err := tx.runs.BegunTasks(reopened...)
	for _, p := range pieces {
		for _, in := range those(p.instances, op.settlesAtOnce) {
			err = cmp.Or(err, tx.runs.Settle(in, nil))
		}
		if p.last && err == nil {
			err = tx.endMark(op, p, begun)
		}
	}
	return err
}

func (tx *Tx) markOne(in runs.Instance, op *operation) error {
	in.Error, in.Detail.Choice = "", nil
	if op.To != api.Failed || !in.Canceled() { // a failure does not make good what a cancel left undone
		in.StopCause = ""
	}
	if op.To == api.Failed {
		in.Error = op.Reason
	}
	return tx.runs.Move(in, op.To, runs.Change{Reason: op.Reason, Forced: true, Unsettled: true})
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

// endMark settles the tasks that were marked, and ends their run or has it judged again.
// A mapped task is settled only now, or its first items would speak for those that were yet to be marked.
func (tx *Tx) endMark(op *operation, p *piece, begun runs.Begun) error {
	marked, err := tx.runs.InstancesByID(p.Settle)
	for _, in := range marked {
		if in.State == op.To && err == nil { // unless someone has changed it between two steps
			err = tx.runs.Settle(in, nil)
		}
	}
	if err != nil {
		return err
	}
	run := p.run
	if p.Again > 0 || run.State.Ended() || op.Action == markRun {
		run.Error, run.StopCause = "", ""
	}
	const reason = "a task of it was marked"
	switch {
	case op.Action == markRun:
		return tx.runs.MoveRun(run, api.RunSuccess, runs.Change{Reason: op.Reason, Forced: true})
	case !run.State.Ended():
		return nil
	case p.Again > 0 && (len(begun[run.ID]) == 0 || run.StartedAt == nil): // no task may start until its needs have been judged
		run.ClearedAt = new(tx.Now)
		return tx.runs.Requeue(reason, begun, run)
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

func (s *Service) endRun(ctx context.Context, runID int, to api.RunState, action string, dryRun bool) ([]int, error) {
	if !to.Ended() {
		return nil, api.Errorf(api.BadInput, "a run can be marked SUCCESS or FAILED, not %s: clear it to run it again", to)
	}
	actor := authz.Caller(ctx).Name
	return s.perform(ctx, dryRun, func(tx *Tx) (*operation, error) {
		var one *selected
		if err := tx.selectRuns(Selection{RunID: runID}, false, func(found *selected, _ []runs.Instance) { one = found }); err != nil {
			return nil, err
		}
		run := one.run
		if action == cancelRun && run.State.Ended() {
			return nil, api.Errorf(api.Conflict, "run %s has already ended as %s", run.Name, run.State)
		}
		one.instances = slices.DeleteFunc(one.instances, func(in runs.Instance) bool {
			return in.State == api.Success || in.State == api.Skipped && !in.Canceled() || to == api.RunFailed && in.State.Ended()
		})
		op := &operation{Action: action, Actor: actor, To: api.TaskState(to), Reason: fmt.Sprintf("marked %s by %s", to, actor)}
		if action == cancelRun {
			op.Reason = "canceled by " + actor
		}
		if run.State != to || len(one.instances) > 0 {
			op.addMark(one, nil, run.Name+" "+string(to))
		}
		return op, nil
	})
}

// fail stops a run. The steps before the last leave its teardowns to that, which knows whether to spare them.
func (tx *Tx) fail(op *operation, p *piece) error {
	if p.last {
		wasSuccess := p.run.State == api.RunSuccess
		cause := api.Canceled
		if op.Action == cancelRun {
			cause = api.ByPerson
		}
		if err := tx.runs.Abort(p.run, cause, runs.Change{Reason: op.Reason, Forced: true}); err != nil || !wasSuccess {
			return err
		}
		return tx.runs.TakeBack(runs.Part{Run: p.run}) // its tasks' results stand, but not its own
	}
	if p.first {
		tx.runs.Revise(p.run)
	}
	for _, in := range those(p.instances, func(in runs.Instance) bool { return !in.Task.Teardown }) {
		if err := tx.runs.Stop(in, op.Reason); err != nil {
			return err
		}
	}
	return nil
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
		if err := tx.Later.DagRun.Update().Where(dagrun.ID(runID)).SetNote(commit.Storable(note)).Exec(ctx); err != nil {
			return fmt.Errorf("store the note: %w", err)
		}
		tx.Emit(run.Event(api.RunEditEvent, api.Noted, ""))
		return tx.Audit("setRunNote", run.Graph.Name, run.Name)
	})
}
