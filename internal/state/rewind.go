package state

import (
	"errors"
	"fmt"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/slamiss"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// rewind takes back all that is dated later than now. The scheduler reads everything again afterwards.
func (tx *Tx) rewind() error {
	for _, step := range []func() error{tx.voidEarlyRuns, tx.rewindDelays, tx.rewindDates, tx.rewindSchedules, tx.Outdate} {
		if err := step(); err != nil {
			return fmt.Errorf("take back what a wrong clock did: %w", err)
		}
	}
	return nil
}

// voidEarlyRuns has the runs of intervals that have not really ended stop counting. Their tries and logs stay.
func (tx *Tx) voidEarlyRuns() error {
	runs, err := tx.FindRuns(dagrun.DataIntervalEndGT(tx.Now), dagrun.CreatedAtGT(tx.Now), dagrun.KindNEQ(api.TrackedRun))
	if err != nil {
		return err
	}
	const reason = "the clock was ahead when it was made, and its interval has not ended"
	for _, run := range runs {
		if run.void() {
			continue
		}
		if err := tx.returnUpdates(run); err != nil {
			return err
		}
		if err := tx.rerun(run, reason); err != nil {
			return err
		}
		if err := tx.abort(run, api.WrongClock, change{reason: reason, forced: true}); err != nil {
			return err
		}
		if _, err := tx.DB.Deadline.Delete().Where(deadline.RunID(run.ID)).Exec(tx.ctx); err != nil {
			return err
		}
		if err := tx.Audit("voidRun", run.Graph.Name, run.Name); err != nil {
			return err
		}
	}
	_, err = tx.DB.SlaMiss.Delete().Where(slamiss.DeadlineGT(tx.Now)).Exec(tx.ctx)
	return err
}

// returnUpdates has the updates that started a run, and that still count, be pending again. They may make a run of the same name.
func (tx *Tx) returnUpdates(run *Run) error {
	if !run.startedByUpdates() {
		return nil
	}
	started := []predicate.RunInput{runinput.RunID(run.ID), runinput.KindEQ(api.DatasetLink)}
	ids, err := tx.DB.RunInput.Query().Where(started...).QueryDataUpdate().Where(dataupdate.WithdrawnAtIsNil()).IDs(tx.ctx)
	if err != nil {
		return err
	}
	var pending []*ent.PendingUpdate
	for _, id := range ids {
		pending = append(pending, &ent.PendingUpdate{DagID: run.DagID, UpdateID: id, Since: tx.Now})
	}
	if _, err := tx.DB.RunInput.Delete().Where(started...).Exec(tx.ctx); err != nil {
		return err
	}
	if run.Key != facts.DateKey(run.LogicalDate) {
		suffix := fmt.Sprint("__void", run.ID&idMask)
		run.Key, run.Name = run.Key+suffix, run.Name+suffix
		if err := tx.DB.DagRun.Update().Where(dagrun.ID(run.ID)).SetKey(run.Key).SetName(run.Name).Exec(tx.ctx); err != nil {
			return err
		}
	}
	return pendingInserter.Insert(tx.Conn, pending...)
}

// rewindDelays ends the waits for a retry or a poke that the wrong clock began.
func (tx *Tx) rewindDelays() error {
	delayed, err := tx.find(taskinstance.StateIn(api.UpForRetry, api.UpForReschedule), taskinstance.DueAtGT(tx.Now))
	for _, in := range delayed {
		if in.State == api.UpForReschedule || lastNews(in).After(tx.Now) {
			in.DueAt = &tx.Now
			tx.save(in)
		}
	}
	return err
}

// rewindDates dates now the clears and updates that were dated by the wrong clock. An update for "now" would otherwise cover the future.
func (tx *Tx) rewindDates() error {
	forNow := sql.AndPredicates(sql.FieldsEQ(dataupdate.FieldDataIntervalStart, dataupdate.FieldAt), sql.FieldsEQ(dataupdate.FieldDataIntervalEnd, dataupdate.FieldAt))
	early := dataupdate.AtGT(tx.Now)
	return errors.Join(
		tx.DB.DagRun.Update().Where(dagrun.ClearedAtGT(tx.Now)).SetClearedAt(tx.Now).Exec(tx.ctx),
		tx.DB.DataUpdate.Update().Where(early, dataupdate.RunIDIsNil(), forNow).SetDataIntervalStart(tx.Now).SetDataIntervalEnd(tx.Now).Exec(tx.ctx),
		tx.DB.DataUpdate.Update().Where(early).SetAt(tx.Now).Exec(tx.ctx))
}

func (tx *Tx) rewindSchedules() error {
	rows, err := tx.DB.Dag.Query().Order(entdag.ByID()).All(tx.ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if row.AwakeAt.After(tx.Now) || row.LastInterval != nil && row.LastInterval.End.After(tx.Now) {
			if err := tx.rewindSchedule(row); err != nil && api.CodeOf(err) != api.InvalidDag {
				return err
			}
		}
	}
	return nil
}

func (tx *Tx) rewindSchedule(row *ent.Dag) error {
	graph, err := tx.writer.state.Graphs.Get(tx.ctx, row.VersionID)
	if err != nil {
		return err
	}
	update, last := tx.DB.Dag.Update().Where(entdag.ID(row.ID)), row.LastInterval
	if last != nil && last.End.After(tx.Now) {
		run, err := tx.DB.DagRun.Query().Where(dagrun.DagID(row.ID), dagrun.KindEQ(api.ScheduledRun), dagrun.DataIntervalEndLTE(tx.Now)).
			Order(ent.Desc(dagrun.FieldDataIntervalEnd)).First(tx.ctx)
		switch {
		case err == nil:
			last = &plan.Interval{Start: run.DataIntervalStart, End: run.DataIntervalEnd}
			update.SetLastInterval(last)
		case ent.IsNotFound(err):
			last = nil
			update.ClearLastInterval().ClearScheduledFrom()
		default:
			return err
		}
	}
	if row.RegisteredAt.After(tx.Now) {
		update.SetRegisteredAt(tx.Now)
	}
	return update.SetAwakeAt(tx.Now).SetHistory(new(facts.History(row).Rewound(graph.Timetable, last, tx.Now))).Exec(tx.ctx)
}
