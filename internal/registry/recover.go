package registry

import (
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// RecoverHistories works out, from their versions and runs, the histories of the DAGs that were edited before any was stored.
// The edits that have run left out the time up to their first firing. One that has not run yet gets its bridge.
func (tx *Tx) RecoverHistories() error {
	rows, err := tx.DB.Dag.Query().Where(entdag.HistoryIsNil(), entdag.VersionGT(1), entdag.LastIntervalNotNil()).All(tx.Ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if err := tx.recoverHistory(row); err != nil && api.CodeOf(err) != api.InvalidDag {
			return fmt.Errorf("recover the earlier schedules of %s: %w", row.Name, err)
		}
	}
	return tx.Outdate()
}

func (tx *Tx) recoverHistory(row *ent.Dag) error {
	versions, err := tx.DB.DagVersion.Query().Where(dagversion.DagID(row.ID)).Order(dagversion.ByVersion()).Select(dagversion.FieldCreatedAt).All(tx.Ctx)
	if err != nil {
		return err
	}
	var history timetable.History
	var old *dag.Graph
	for _, version := range versions {
		graph, err := tx.graphs.Get(tx.Ctx, version.ID)
		if err != nil {
			return err
		}
		if old != nil && (old.Schedule != graph.Schedule || old.Timetable.Location.String() != graph.Timetable.Location.String()) {
			edit := timetable.Edit{Old: old.Timetable, New: graph.Timetable, WasTracked: old.TrackOnly, Tracked: graph.TrackOnly, Now: version.CreatedAt}
			run, err := tx.DB.DagRun.Query().Where(dagrun.DagID(row.ID), dagrun.KindEQ(api.ScheduledRun), dagrun.CreatedAtLTE(version.CreatedAt)).
				Order(ent.Desc(dagrun.FieldDataIntervalEnd)).First(tx.Ctx)
			if ent.MaskNotFound(err) != nil {
				return err
			}
			if run != nil {
				edit.Last, edit.Unbridged = &plan.Interval{Start: run.DataIntervalStart, End: run.DataIntervalEnd}, run.DataIntervalEnd.Before(row.LastInterval.End)
			}
			history = history.Edited(edit)
		}
		old = graph
	}
	// A duration that has run must stay on the grid that it ran on.
	_, onGrid := old.Timetable.With(history).At(row.LastInterval.Start)
	if len(history.Eras) < 2 || !onGrid {
		return nil
	}
	history.Pauses, history.Backlog = facts.History(row).Pauses, nil
	return tx.DB.Dag.Update().Where(entdag.ID(row.ID)).SetHistory(&history).Exec(tx.Ctx)
}
