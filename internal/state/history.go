package state

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// Timetable returns the DAG's schedule, with those that it had before.
func (d Dag) Timetable() timetable.Timetable { return d.Graph.Timetable.With(facts.History(d.Dag)) }

// isScheduledHere reports whether a version's runs come from a repeating schedule of ours.
func isScheduledHere(graph *dag.Graph) bool { return graph.Timetable.Repeats() && !graph.TrackOnly }

// pausedHistory returns the history of a DAG that from now on gets no scheduled run, or with false gets them again.
func (tx *Tx) pausedHistory(row *ent.Dag, paused bool) *timetable.History {
	return new(facts.History(row).After(row.LastInterval).Paused(paused, tx.Now))
}

// workOutHistory gives an entry the history that its DAG will have once it is stored.
func (tx *Tx) workOutHistory(e *entry) error {
	if e.stored == nil {
		e.history = timetable.NewHistory(e.Graph.Timetable, tx.Now).Paused(e.Graph.Paused || !isScheduledHere(e.Graph), tx.Now)
		return nil
	}
	e.history = facts.History(e.stored).After(e.stored.LastInterval)
	if e.changed {
		edit := timetable.Edit{Old: timetable.Timetable{Location: time.UTC}, New: e.Graph.Timetable, Tracked: e.Graph.TrackOnly,
			Last: e.stored.LastInterval, Now: tx.Now}
		old, err := tx.writer.state.Graphs.Get(tx.ctx, e.stored.VersionID)
		if err == nil {
			edit.Old, edit.WasTracked = old.Timetable, old.TrackOnly
		} else if api.CodeOf(err) != api.InvalidDag { // one that no longer compiles had no schedule
			return err
		}
		e.backlog = e.history.TakenUp(edit)
		if e.backlog != nil {
			edit.Last = e.backlog.After
		}
		e.history = e.history.Edited(edit)
	}
	e.history = e.history.Paused(e.stored.Paused || !isScheduledHere(e.Graph), tx.Now).
		WithoutSpannedBridge(e.Graph.Timetable, e.stored.LastInterval, tx.Now)
	return nil
}

// recoverHistories works out, from their versions and runs, the histories of the DAGs that were edited before any was stored.
// The edits that have run left out the time up to their first firing. One that has not run yet gets its bridge.
func (tx *Tx) recoverHistories() error {
	rows, err := tx.DB.Dag.Query().Where(entdag.HistoryIsNil(), entdag.VersionGT(1), entdag.LastIntervalNotNil()).All(tx.ctx)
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
	versions, err := tx.DB.DagVersion.Query().Where(dagversion.DagID(row.ID)).Order(dagversion.ByVersion()).Select(dagversion.FieldCreatedAt).All(tx.ctx)
	if err != nil {
		return err
	}
	var history timetable.History
	var old *dag.Graph
	for _, version := range versions {
		graph, err := tx.writer.state.Graphs.Get(tx.ctx, version.ID)
		if err != nil {
			return err
		}
		if old != nil && (old.Schedule != graph.Schedule || old.Timetable.Location.String() != graph.Timetable.Location.String()) {
			edit := timetable.Edit{Old: old.Timetable, New: graph.Timetable, WasTracked: old.TrackOnly, Tracked: graph.TrackOnly, Now: version.CreatedAt}
			run, err := tx.DB.DagRun.Query().Where(dagrun.DagID(row.ID), dagrun.KindEQ(api.ScheduledRun), dagrun.CreatedAtLTE(version.CreatedAt)).
				Order(ent.Desc(dagrun.FieldDataIntervalEnd)).First(tx.ctx)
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
	return tx.DB.Dag.Update().Where(entdag.ID(row.ID)).SetHistory(&history).Exec(tx.ctx)
}

// bridgeNotice tells of the interval that will lead from a DAG's old schedule into its new one, if one will.
func (e *entry) bridgeNotice() (lineage.Finding, bool) {
	if e.stored == nil || !e.changed {
		return lineage.Finding{}, false
	}
	table := e.Graph.Timetable.With(e.history)
	bridge, ok := table.Bridge(e.stored.LastInterval)
	date := table.LogicalDate(bridge)
	if !ok || !table.InBounds(date) {
		return lineage.Finding{}, false
	}
	return lineage.Finding{Code: "BRIDGE", Dag: e.Graph.Name, Message: fmt.Sprintf(
		"DAG %q changes its schedule: so that no time is left out, one interval runs from %s, with the logical date %s",
		e.Graph.Name, plan.Describe(bridge, table.Location), date.In(table.Location).Format(time.RFC3339))}, true
}
