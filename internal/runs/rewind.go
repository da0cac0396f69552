package runs

import (
	"errors"
	"fmt"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/slamiss"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
)

// VoidEarlyRuns has the runs of intervals that have not really ended stop counting. Their tries and logs stay.
func (tx *Tx) VoidEarlyRuns() error {
	// A schedule, a backfill or a trigger gives a run an interval that reaches past its date only once that has ended.
	// So an older run that has one was redone for it by the wrong clock.
	redone := dagrun.And(dagrun.ClearedAtGT(tx.Now), dagrun.KindIn(api.ScheduledRun, api.BackfillRun, api.ManualRun),
		sql.FieldsGT(dagrun.FieldDataIntervalEnd, dagrun.FieldLogicalDate))
	runs, err := tx.FindRuns(dagrun.DataIntervalEndGT(tx.Now), dagrun.Or(dagrun.CreatedAtGT(tx.Now), redone), dagrun.KindNEQ(api.TrackedRun))
	if err != nil {
		return err
	}
	const reason = "the clock was ahead when it was made, and its interval has not ended"
	for _, run := range runs {
		if run.Void() {
			continue
		}
		if err := tx.returnUpdates(run); err != nil {
			return err
		}
		if err := tx.rerun(run, reason); err != nil {
			return err
		}
		if err := tx.Abort(run, api.WrongClock, Change{Reason: reason, Forced: true}); err != nil {
			return err
		}
		if _, err := tx.Later.Deadline.Delete().Where(deadline.RunID(run.ID)).Exec(tx.Ctx); err != nil {
			return err
		}
		if err := tx.Audit("voidRun", run.Graph.Name, run.Name); err != nil {
			return err
		}
	}
	_, err = tx.Later.SlaMiss.Delete().Where(slamiss.DeadlineGT(tx.Now)).Exec(tx.Ctx)
	return errors.Join(err, tx.Later.DagRun.Update().Where(dagrun.ClearedAtGT(tx.Now)).SetClearedAt(tx.Now).Exec(tx.Ctx))
}

// returnUpdates has the updates that started a run, and that still count, be pending again. They may make a run of the same name.
func (tx *Tx) returnUpdates(run *Run) error {
	if !run.startedByUpdates() {
		return nil
	}
	started := []predicate.RunInput{runinput.RunID(run.ID), runinput.KindEQ(api.DatasetLink)}
	ids, err := tx.DB.RunInput.Query().Where(started...).QueryDataUpdate().Where(dataupdate.WithdrawnAtIsNil()).IDs(tx.Ctx)
	if err != nil {
		return err
	}
	if _, err := tx.Later.RunInput.Delete().Where(started...).Exec(tx.Ctx); err != nil {
		return err
	}
	if run.Key != facts.DateKey(run.LogicalDate) {
		suffix := fmt.Sprint("__void", run.ID&idMask)
		run.Key, run.Name = run.Key+suffix, run.Name+suffix
		if err := tx.Later.DagRun.Update().Where(dagrun.ID(run.ID)).SetKey(run.Key).SetName(run.Name).Exec(tx.Ctx); err != nil {
			return err
		}
	}
	return tx.datasets.Pend(run.DagID, ids)
}

// RewindDelays ends the waits for a retry or a poke that the wrong clock began.
func (tx *Tx) RewindDelays() error {
	Delayed, err := tx.FindInstances(taskinstance.StateIn(api.UpForRetry, api.UpForReschedule), taskinstance.DueAtGT(tx.Now))
	for _, in := range Delayed {
		if in.State == api.UpForReschedule || in.EndedAt != nil && in.EndedAt.After(tx.Now) {
			in.DueAt = new(tx.Now)
			tx.Save(in)
		}
	}
	return err
}
