package runs

import (
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/hold"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/store"
)

var holdInserter = store.NewInserter[ent.Hold](hold.Table, "ON CONFLICT DO NOTHING",
	hold.FieldRunID, hold.FieldTaskName, hold.FieldSourceRunID, hold.FieldSourceTaskName)

// Hold keeps runs, or tasks in them, waiting until what they consumed has run again.
func (tx *Tx) Hold(holds []*ent.Hold) error { return holdInserter.Insert(tx.Conn, holds...) }

// serveHeld gives a cleared producer's new update to the runs that are held for it, in place of its old one.
// It returns the IDs of the DAGs for which that update is thereby consumed.
func (tx *Tx) serveHeld(update *ent.DataUpdate, producer Instance) (served []int, err error) {
	holds, err := tx.DB.Hold.Query().Where(hold.SourceRunID(producer.RunID), hold.SourceTaskName(producer.TaskName), hold.TaskName("")).All(tx.Ctx)
	if err != nil {
		return nil, fmt.Errorf("read the holds on %s: %w", producer.TaskName, err)
	}
	for _, h := range holds {
		old, err := tx.DB.RunInput.Query().Where(runinput.RunID(h.RunID), runinput.KindEQ(api.DatasetLink)).
			WithDataUpdate(func(q *ent.DataUpdateQuery) {
				sameRun := dataupdate.RunID(producer.RunID)
				q.Where(dataupdate.DatasetID(update.DatasetID), dataupdate.Or(dataupdate.And(sameRun, dataupdate.WithdrawnAtNotNil()),
					dataupdate.And(dataupdate.TaskName(producer.TaskName), dataupdate.Or(sameRun, sameInterval(update)))))
			}).All(tx.Ctx)
		if err != nil {
			return nil, fmt.Errorf("read the inputs of a held run: %w", err)
		}
		var replaced []int
		for _, input := range old {
			if input.Edges.DataUpdate != nil {
				replaced = append(replaced, input.ID)
			}
		}
		if len(replaced) == 0 {
			continue
		}
		run, err := tx.Run(h.RunID)
		if err != nil {
			return nil, err
		}
		if err := tx.replaceInputs(run, replaced, update); err != nil {
			return nil, err
		}
		served = append(served, run.DagID)
	}
	return served, nil
}

// releaseHolds lets go the runs that were held until a cleared task had run again. They are watching for its event.
// With unwritten, it has left an update withdrawn: the runs that such an update started have nothing to work on, and stay held.
func (tx *Tx) releaseHolds(producer Instance, unwritten bool) error {
	if producer.Run.ClearedAt == nil {
		return nil
	}
	release := tx.Later.Hold.Delete().Where(hold.SourceRunID(producer.RunID), hold.SourceTaskName(producer.TaskName))
	if unwritten {
		release.Where(hold.Or(hold.TaskNameNEQ(""), hold.Not(hold.HasRunWith(dagrun.HasInputsWith(runinput.KindEQ(api.DatasetLink), runinput.Undone(true),
			runinput.SourceRunID(producer.RunID), runinput.SourceTaskName(producer.TaskName))))))
	}
	_, err := release.Exec(tx.Ctx)
	return err
}

// dropHolds forgets the holds of a task, or with no name of a run, that the planner has let past its needs or its sensor.
// Some are left by then: those on a whole run, and those on a task whose failure it allows.
func (tx *Tx) dropHolds(run *Run, task string, inputs []api.Input) error {
	if run.ClearedAt == nil || len(inputs) == 0 || inputs[0].Kind != api.NeedsLink && inputs[0].Kind != api.SensorLink {
		return nil
	}
	_, err := tx.Later.Hold.Delete().Where(hold.RunID(run.ID), hold.TaskName(task)).Exec(tx.Ctx)
	return err
}

// reconsume records that a child has been started afresh by its parent task, and is no longer held for it.
func (tx *Tx) reconsume(child *Run, parent Instance) error {
	if _, err := tx.Later.Hold.Delete().Where(hold.RunID(child.ID), hold.SourceRunID(parent.RunID), hold.SourceTaskName(parent.TaskName)).Exec(tx.Ctx); err != nil {
		return err
	}
	return tx.Later.RunInput.Update().Where(runinput.RunID(child.ID), runinput.KindEQ(api.TriggerLink)).SetAt(tx.Now).Exec(tx.Ctx)
}
