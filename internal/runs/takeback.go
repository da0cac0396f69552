package runs

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// AdoptUpdates gives a task the updates that an outside job made before it was known to be that task's.
func (tx *Tx) AdoptUpdates(owner Instance, uris []string, key string, withheld bool) error {
	datasets, err := tx.datasets.IDs(uris...)
	if err != nil {
		return err
	}
	tx.datasets.ForgetUpdates()
	for _, uri := range uris {
		ids, err := tx.DB.DataUpdate.Query().Where(dataupdate.DatasetID(datasets[uri]), dataupdate.Key(key)).IDs(tx.Ctx)
		if err == nil {
			err = tx.Later.DataUpdate.Update().Where(dataupdate.IDIn(ids...)).SetRunID(owner.RunID).SetTaskName(owner.TaskName).Exec(tx.Ctx)
		}
		if err == nil {
			err = tx.Later.RunInput.Update().Where(runinput.UpdateIDIn(ids...)).SetSourceRunID(owner.RunID).SetSourceTaskName(owner.TaskName).Exec(tx.Ctx)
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

// TakeBack has the results of some runs' tasks stop counting, because they are being cleared or marked.
// What has not begun on them waits again. What has goes on, and is stale.
func (tx *Tx) TakeBack(parts ...Part) error {
	for chunk := range slices.Chunk(parts, store.Chunk) {
		taken := takenBack{tasks: map[int]map[string]bool{}, kept: map[int]bool{}}
		for _, part := range chunk {
			part.Run.ClearedAt = new(tx.Now)
			tx.SaveRun(part.Run)
			taken.tasks[part.Run.ID] = sets.Of(part.Tasks)
			maps.Copy(taken.kept, sets.Of(part.Kept))
		}
		if err := tx.withdraw(taken); err != nil {
			return fmt.Errorf("withdraw the updates of %s: %w", chunk[0].Run.Name, err)
		}
		uses, err := tx.undoUses(taken)
		if err != nil {
			return fmt.Errorf("mark the consumers of %s as stale: %w", chunk[0].Run.Name, err)
		}
		for _, part := range chunk {
			if err := tx.recallFollowers(part.Run, part.Tasks); err != nil {
				return err
			}
		}
		if err := tx.recallConsumers(uses); err != nil {
			return err
		}
	}
	return nil
}

// takenBack holds the tasks whose results stop counting, by run. That of the run as a whole, which has no name, always does.
type takenBack struct {
	tasks map[int]map[string]bool
	kept  map[int]bool // updates
}

func (t takenBack) has(runID int, task string, updateID int) bool {
	return (task == "" || t.tasks[runID][task]) && !t.kept[updateID]
}

func (t takenBack) runIDs() []int { return slices.Sorted(maps.Keys(t.tasks)) }

func (tx *Tx) withdraw(taken takenBack) error {
	updates, err := tx.DB.DataUpdate.Query().Where(dataupdate.RunIDIn(taken.runIDs()...), dataupdate.WithdrawnAtIsNil()).
		Select(dataupdate.FieldRunID, dataupdate.FieldTaskName).All(tx.Ctx)
	var ids []int
	for _, update := range updates {
		if taken.has(update.RunID, update.TaskName, update.ID) {
			ids = append(ids, update.ID)
		}
	}
	for chunk := range slices.Chunk(ids, store.Chunk) {
		err = errors.Join(err, tx.datasets.Withdraw(dataupdate.IDIn(chunk...)))
	}
	return err
}

// undoUses marks where some results were consumed, and returns those places, each with the state of its run.
func (tx *Tx) undoUses(taken takenBack) ([]*ent.RunInput, error) {
	// A child is run again with its parent task, or else was meant not to be.
	uses, err := tx.DB.RunInput.Query().Where(runinput.SourceRunIDIn(taken.runIDs()...), runinput.KindNEQ(api.TriggerLink)).
		WithRun(func(q *ent.DagRunQuery) { q.Select(dagrun.FieldState) }).Order(runinput.ByID()).All(tx.Ctx)
	uses = slices.DeleteFunc(uses, func(use *ent.RunInput) bool { return !taken.has(use.SourceRunID, use.SourceTaskName, use.UpdateID) })
	for chunk := range slices.Chunk(uses, store.Chunk) {
		ids := make([]int, len(chunk))
		for i, use := range chunk {
			ids[i] = use.ID
		}
		err = errors.Join(err, tx.Later.RunInput.Update().Where(runinput.IDIn(ids...)).SetUndone(true).Exec(tx.Ctx))
	}
	return uses, err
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
			if err := errors.Join(tx.datasets.Restore(update), tx.Later.RunInput.Update().Where(runinput.UpdateID(update.ID)).SetUndone(false).Exec(tx.Ctx)); err != nil {
				return false, fmt.Errorf("restore an output of %s: %w", in.TaskName, err)
			}
		}
		seen[key] = true
	}
	return unwritten, nil
}
