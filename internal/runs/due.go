package runs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
)

// mostDueTasks bounds the work that scheduleRun puts off, so that the writer still sees how long its transaction is.
const mostDueTasks = 500

// scheduleRun moves a DAG's schedule on to an interval, and gives that a run. Since many schedules tend to fall due
// together, the runs are gathered, and made before the next statement that could see them.
func (tx *Tx) scheduleRun(d registry.Dag, interval plan.Interval) error {
	if last := d.LastInterval; last != nil && !interval.Start.After(last.Start) && !interval.End.After(last.End) {
		return commit.ErrStale
	}
	date := d.Timetable().LogicalDate(interval)
	d.LastInterval, d.ScheduledFrom = &interval, cmp.Or(d.ScheduledFrom, &date)
	tx.due = append(tx.due, draftRun{RunSpec{Kind: api.ScheduledRun, Key: facts.DateKey(date), LogicalDate: date, Interval: interval}, d})
	tx.Touch()
	tx.dueTasks += len(d.Graph.Tasks)
	if tx.dueTasks >= mostDueTasks || slices.ContainsFunc(d.Graph.Tasks, expandsAtOnce) {
		return tx.flushDue()
	}
	return nil
}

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
	if err := tx.dags.StoreProgress(schedules); err != nil {
		return fmt.Errorf("advance the schedule of %s: %w", due[0].dag.Name, err)
	}
	_, err = tx.createRuns(free)
	return err
}

// takeOver deals with the run that a due interval's date already has. One that a person or a backfill made in time stands.
// One that a wrong clock made runs again for it, and so does one that leaves some of the interval out, whatever made it:
// another schedule, a shorter dataset update, or a person who cleared it while it was void.
func (tx *Tx) takeOver(run *Run, due draftRun) error {
	tooShort := run.Kind != api.TrackedRun && !run.Interval().Holds(due.Interval)
	if !run.Void() && !tooShort {
		return nil
	}
	wrongClock := run.Void()
	if err := tx.Redo(run, due.Interval, run.Conf, "its interval has fallen due"); err != nil || !wrongClock || run.Kind != api.ScheduledRun {
		return err
	}
	e := run.StateEvent("its deadlines are set again")
	var deadlines []*ent.Deadline
	deadlines, e.Detail.DueAt = newDeadlines(nil, run)
	if len(deadlines) > 0 {
		tx.Emit(e)
	}
	return deadlineInserter.Insert(tx.Conn, deadlines...)
}
