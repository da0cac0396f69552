package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// takeBack has the results of some of a run's tasks stop counting, because they are being cleared or marked.
// What has not begun on them waits again. What has goes on, and is stale.
func (tx *Tx) takeBack(run *Run, tasks []string) error {
	run.ClearedAt = &tx.Now
	tx.saveRun(run)
	for names := range slices.Chunk(append([]string{""}, tasks...), store.Chunk) { // no name is the run as a whole
		if err := tx.withdraw(dataupdate.RunID(run.ID), dataupdate.TaskNameIn(names...)); err != nil {
			return fmt.Errorf("withdraw the updates of %s: %w", run.Name, err)
		}
		// A child is run again with its parent task, or else was meant not to be.
		if err := tx.DB.RunInput.Update().Where(runinput.SourceRunID(run.ID), runinput.SourceTaskNameIn(names...),
			runinput.KindNEQ(api.TriggerLink)).SetUndone(true).Exec(tx.ctx); err != nil {
			return fmt.Errorf("mark the consumers of %s as stale: %w", run.Name, err)
		}
	}
	if err := tx.recallFollowers(run, tasks); err != nil {
		return err
	}
	return tx.recallConsumers(run, tasks)
}

// withdraw has updates stop counting. Each remembers the DAGs for which it was pending, for the one that takes its place.
func (tx *Tx) withdraw(where ...predicate.DataUpdate) error {
	updates, err := tx.DB.DataUpdate.Query().Where(dataupdate.WithdrawnAtIsNil()).Where(where...).Select(dataupdate.FieldID).WithPending().All(tx.ctx)
	if err != nil {
		return err
	}
	for _, update := range updates {
		change := tx.DB.DataUpdate.Update().Where(dataupdate.ID(update.ID)).SetWithdrawnAt(tx.Now)
		if pending := update.Edges.Pending; len(pending) > 0 {
			dags := make([]int, len(pending))
			for i, row := range pending {
				dags[i] = row.DagID
			}
			change.SetPendingFor(dags)
			if _, err := tx.DB.PendingUpdate.Delete().Where(pendingupdate.UpdateID(update.ID)).Exec(tx.ctx); err != nil {
				return err
			}
		}
		if err := change.Exec(tx.ctx); err != nil {
			return err
		}
	}
	return nil
}

// takePendingPlaces returns the DAGs for which some withdrawn updates were pending, and has those updates forget them.
func (tx *Tx) takePendingPlaces(where ...predicate.DataUpdate) (consumers []consumer, _ error) {
	where = append(where, dataupdate.PendingForNotNil())
	updates, err := tx.DB.DataUpdate.Query().Where(where...).Select(dataupdate.FieldPendingFor).All(tx.ctx)
	if len(updates) == 0 {
		return nil, err
	}
	var ids []int
	for _, update := range updates {
		ids = append(ids, update.PendingFor...)
	}
	if err := tx.DB.Dag.Query().Where(entdag.IDIn(ids...)).Order(entdag.ByID()).Select(entdag.FieldID, entdag.FieldName).Scan(tx.ctx, &consumers); err != nil {
		return nil, err
	}
	return consumers, tx.DB.DataUpdate.Update().Where(where...).ClearPendingFor().Exec(tx.ctx)
}

// restoreUnbuilt has the withdrawn outputs of a task's outside jobs count again, where its rerun has not made them anew.
// It leaves those that a job of the rerun has begun on, and reports whether there are any.
func (tx *Tx) restoreUnbuilt(in Instance) (unwritten bool, _ error) {
	updates, err := tx.DB.DataUpdate.Query().Where(dataupdate.RunID(in.RunID), dataupdate.TaskName(in.TaskName), dataupdate.CreatedByNEQ("")).
		Order(ent.Desc(dataupdate.FieldID)).WithDataset().All(tx.ctx)
	if err != nil || len(updates) == 0 {
		return false, err
	}
	begun, err := tx.unfinishedOutputs(in)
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
			if err := tx.restore(update); err != nil {
				return false, fmt.Errorf("restore an output of %s: %w", in.TaskName, err)
			}
		}
		seen[key] = true
	}
	return unwritten, nil
}

func (tx *Tx) restore(update *ent.DataUpdate) error {
	consumers, err := tx.takePendingPlaces(dataupdate.ID(update.ID))
	if err != nil {
		return err
	}
	e := &api.Event{Kind: api.DatasetEvent, State: api.Revised, DatasetURI: update.Edges.Dataset.URI, MapIndex: -1,
		Detail: &api.EventDetail{Interval: &plan.Interval{Start: update.DataIntervalStart, End: update.DataIntervalEnd}}}
	var pending []*ent.PendingUpdate
	for _, c := range consumers {
		pending, e.Detail.Consumers = append(pending, &ent.PendingUpdate{DagID: c.ID, UpdateID: update.ID, Since: tx.Now}), append(e.Detail.Consumers, c.Name)
	}
	tx.Emit(e)
	return errors.Join(pendingInserter.Insert(tx.Conn, pending...),
		tx.DB.RunInput.Update().Where(runinput.UpdateID(update.ID)).SetUndone(false).Exec(tx.ctx),
		tx.DB.DataUpdate.Update().Where(dataupdate.ID(update.ID)).ClearWithdrawnAt().Exec(tx.ctx))
}
