package runs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/store"
)

// AdoptUpdates gives a task the updates that an outside job made before it was known to be that task's.
func (tx *Tx) AdoptUpdates(owner Instance, uris []string, key string, withheld bool) error {
	datasets, err := tx.datasets.IDs(uris...)
	if err != nil {
		return err
	}
	for _, uri := range uris {
		ids, err := tx.DB.DataUpdate.Query().Where(dataupdate.DatasetID(datasets[uri]), dataupdate.Key(key)).IDs(tx.Ctx)
		if err == nil {
			err = tx.DB.DataUpdate.Update().Where(dataupdate.IDIn(ids...)).SetRunID(owner.RunID).SetTaskName(owner.TaskName).Exec(tx.Ctx)
		}
		if err == nil {
			err = tx.DB.RunInput.Update().Where(runinput.UpdateIDIn(ids...)).SetSourceRunID(owner.RunID).SetSourceTaskName(owner.TaskName).Exec(tx.Ctx)
		}
		if err == nil && withheld {
			err = tx.datasets.Withdraw(dataupdate.IDIn(ids...))
		}
		if err != nil {
			return fmt.Errorf("give the update of %s to task %s: %w", uri, owner.TaskName, err)
		}
	}
	return nil
}

// TakeBack has the results of some of a run's tasks stop counting, because they are being cleared or marked.
// What has not begun on them waits again. What has goes on, and is stale.
func (tx *Tx) TakeBack(run *Run, tasks []string) error {
	run.ClearedAt = new(tx.Now)
	tx.SaveRun(run)
	for names := range slices.Chunk(append([]string{""}, tasks...), store.Chunk) { // no name is the run as a whole
		if err := tx.datasets.Withdraw(dataupdate.RunID(run.ID), dataupdate.TaskNameIn(names...)); err != nil {
			return fmt.Errorf("withdraw the updates of %s: %w", run.Name, err)
		}
		// A child is run again with its parent task, or else was meant not to be.
		if err := tx.DB.RunInput.Update().Where(runinput.SourceRunID(run.ID), runinput.SourceTaskNameIn(names...),
			runinput.KindNEQ(api.TriggerLink)).SetUndone(true).Exec(tx.Ctx); err != nil {
			return fmt.Errorf("mark the consumers of %s as stale: %w", run.Name, err)
		}
	}
	if err := tx.recallFollowers(run, tasks); err != nil {
		return err
	}
	return tx.recallConsumers(run, tasks)
}

// restoreUnbuilt has the withdrawn outputs of a task's outside jobs count again, where its rerun has not made them anew.
// It leaves those that a job of the rerun has begun on, and reports whether there are any.
func (tx *Tx) restoreUnbuilt(in Instance) (unwritten bool, _ error) {
	updates, err := tx.DB.DataUpdate.Query().Where(dataupdate.RunID(in.RunID), dataupdate.TaskName(in.TaskName), dataupdate.CreatedByNEQ("")).
		Order(ent.Desc(dataupdate.FieldID)).WithDataset().All(tx.Ctx)
	if err != nil || len(updates) == 0 {
		return false, err
	}
	begun, err := tx.Jobs.UnfinishedOutputs(in)
	if err != nil {
		return false, err
	}
	seen := map[[3]int64]bool{}
	for _, update := range updates {
		key := [3]int64{int64(update.DatasetID), update.DataIntervalStart.UnixMicro(), update.DataIntervalEnd.UnixMicro()}
		switch {
		case seen[key] || update.WithdrawnAt == nil:
		case begun[update.Edges.Dataset.URI]:
			unwritten = true
		default:
			if err := errors.Join(tx.datasets.Restore(update), tx.DB.RunInput.Update().Where(runinput.UpdateID(update.ID)).SetUndone(false).Exec(tx.Ctx)); err != nil {
				return false, fmt.Errorf("restore an output of %s: %w", in.TaskName, err)
			}
		}
		seen[key] = true
	}
	return unwritten, nil
}
