package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// mostDueTasks bounds the work that scheduleRun puts off, so that the writer still sees how long its transaction is.
const mostDueTasks = 500

// scheduleRun moves a DAG's schedule on to an interval, and gives that a run. Since many schedules tend to fall due
// together, the runs are gathered, and made before the next statement that could see them.
func (tx *Tx) scheduleRun(d Dag, interval plan.Interval) error {
	if last := d.LastInterval; last != nil && !interval.Start.After(last.Start) && !interval.End.After(last.End) {
		return errStale
	}
	date := d.Timetable().LogicalDate(interval)
	d.LastInterval, d.ScheduledFrom = &interval, cmp.Or(d.ScheduledFrom, &date)
	tx.due = append(tx.due, draftRun{RunSpec{Kind: api.ScheduledRun, Key: facts.DateKey(date), LogicalDate: date, Interval: interval}, d})
	tx.touched++
	tx.dueTasks += len(d.Graph.Tasks)
	if tx.dueTasks >= mostDueTasks || slices.ContainsFunc(d.Graph.Tasks, expandsAtOnce) {
		return tx.flushDue()
	}
	return nil
}

var scheduleUpdater = store.NewUpdater[ent.Dag](entdag.Table, []string{entdag.FieldLastInterval, entdag.FieldScheduledFrom})

func (tx *Tx) flushDue() error {
	due := tx.due
	tx.due, tx.dueTasks = nil, 0
	if len(due) == 0 {
		return nil
	}
	taken, err := tx.runsWithKeys(due)
	if err != nil {
		return err
	}
	var schedules []*ent.Dag
	var free []draftRun
	for i, draft := range due {
		if draft.dag.LastInterval.Start.Equal(draft.Interval.Start) {
			schedules = append(schedules, draft.dag.Dag)
		}
		if taken[i] == nil {
			free = append(free, draft)
		} else if err := tx.takeOver(taken[i], draft); err != nil {
			return err
		}
	}
	if err := scheduleUpdater.Set(tx.Conn, schedules...); err != nil {
		return fmt.Errorf("advance the schedule of %s: %w", due[0].dag.Name, err)
	}
	_, err = tx.createRuns(free)
	return err
}

// takeOver deals with the run that a due interval's date already has. One that a person or a backfill made in time stands.
// One that a wrong clock made, or that was made under another schedule and leaves some of the interval out, runs again for it.
func (tx *Tx) takeOver(run *Run, due draftRun) error {
	tooShort := (run.Kind == api.ManualRun || run.Kind == api.BackfillRun) && !run.interval().Holds(due.Interval)
	if !run.void() && !tooShort {
		return nil
	}
	wrongClock := run.void()
	if err := tx.redo(run, due.Interval, run.Conf, "its interval has fallen due"); err != nil || !wrongClock || run.Kind != api.ScheduledRun {
		return err
	}
	e := run.stateEvent("its deadlines are set again")
	var deadlines []*ent.Deadline
	deadlines, e.Detail.DueAt = newDeadlines(nil, run)
	if len(deadlines) > 0 {
		tx.Emit(e)
	}
	return deadlineInserter.Insert(tx.Conn, deadlines...)
}
