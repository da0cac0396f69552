package registry

import (
	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// RewindSchedules takes each schedule that has got past now back to its last interval that has really ended, and whose run counts.
func (tx *Tx) RewindSchedules() error {
	rows, err := tx.DB.Dag.Query().Order(entdag.ByID()).All(tx.Ctx)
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
	graph, err := tx.graphs.Get(tx.Ctx, row.VersionID)
	if err != nil {
		return err
	}
	update, last := tx.DB.Dag.Update().Where(entdag.ID(row.ID)), row.LastInterval
	if last != nil && last.End.After(tx.Now) {
		// A run that an earlier correction made void is still owed, even if its interval has ended since.
		run, err := tx.DB.DagRun.Query().
			Where(dagrun.DagID(row.ID), dagrun.KindEQ(api.ScheduledRun), dagrun.DataIntervalEndLTE(tx.Now), facts.NotVoid()).
			Order(ent.Desc(dagrun.FieldDataIntervalEnd)).First(tx.Ctx)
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
	return update.SetAwakeAt(tx.Now).SetHistory(new(facts.History(row).Rewound(graph.Timetable, last, tx.Now))).Exec(tx.Ctx)
}
