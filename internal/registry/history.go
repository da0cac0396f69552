package registry

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent"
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
		old, err := tx.graphs.Get(tx.Ctx, e.stored.VersionID)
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
