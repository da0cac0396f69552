package state

import (
	"fmt"
	"slices"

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
	d.LastInterval = &interval
	tx.due = append(tx.due, draftRun{RunSpec{Kind: api.ScheduledRun, Key: facts.DateKey(interval.Start), LogicalDate: interval.Start, Interval: interval}, d})
	tx.touched++
	tx.dueTasks += len(d.Graph.Tasks)
	if tx.dueTasks >= mostDueTasks || slices.ContainsFunc(d.Graph.Tasks, expandsAtOnce) {
		return tx.flushDue()
	}
	return nil
}

var scheduleUpdater = store.NewUpdater(entdag.Table, []string{"last_interval json"}, []string{"id bigint"})

func (tx *Tx) flushDue() error {
	due := tx.due
	if tx.due, tx.dueTasks = nil, 0; len(due) == 0 {
		return nil
	}
	taken, err := tx.rivals(due)
	if err != nil {
		return err
	}
	var schedules []any
	var free []draftRun
	for i, draft := range due {
		if draft.dag.LastInterval.Start.Equal(draft.Interval.Start) {
			schedules = append(schedules, jsonText(draft.Interval), int64(draft.dag.ID))
		}
		if taken[i] == nil { // or else a person or a backfill came first
			free = append(free, draft)
		}
	}
	if err := tx.writer.conn.Update(scheduleUpdater, schedules); err != nil {
		return fmt.Errorf("advance the schedule of %s: %w", due[0].dag.Name, err)
	}
	_, err = tx.createRuns(free)
	return err
}
