package registry

import (
	"fmt"
	"time"

	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// Progress is how far a schedule has got elsewhere.
type Progress struct {
	First time.Time           // the logical date of its first run that is stored here
	Last  *timetable.Interval // nil leaves the schedule as it is
}

// NoteImport records that a DAG has its history up to a moment, and has its schedule go on from there.
func (tx *Tx) NoteImport(d Dag, upTo time.Time, progress Progress) error {
	update := tx.DB.Dag.Update().Where(entdag.ID(d.ID)).SetImportedAt(upTo)
	if progress.Last != nil {
		history := facts.History(d.Dag).Resumed(d.Graph.Timetable, *progress.Last, tx.Now)
		update.SetLastInterval(progress.Last).SetScheduledFrom(progress.First).SetHistory(&history)
	}
	if err := update.Exec(tx.Ctx); err != nil {
		return fmt.Errorf("record the import of %s: %w", d.Name, err)
	}
	return tx.dagChanged(d.Name, api.Imported, "importAirflow", "")
}
