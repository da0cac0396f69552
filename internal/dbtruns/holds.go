package dbtruns

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/hold"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/runs"
)

// releaseServed lets go the runs that are held for a cleared dbt task, once the models that they wait for are built again.
// Any other task releases them only when it ends.
func (tx *Tx) releaseServed(producer runs.Instance) error {
	if producer.Run.ClearedAt == nil {
		return nil
	}
	holds, err := tx.DB.Hold.Query().Where(hold.SourceRunID(producer.RunID), hold.SourceTaskName(producer.TaskName)).All(tx.Ctx)
	if err != nil || len(holds) == 0 {
		return err
	}
	unbuilt, err := tx.unbuilt(producer)
	if err != nil {
		return err
	}
	for _, h := range holds {
		consumer, err := tx.runs.Run(h.RunID)
		if api.CodeOf(err) != "" {
			continue
		} else if err != nil {
			return err
		}
		waits, err := tx.stillWaits(consumer, h, producer, unbuilt)
		if err == nil && !waits {
			_, err = tx.Later.Hold.Delete().Where(hold.ID(h.ID)).Exec(tx.Ctx)
			tx.runs.Revise(consumer) // which wakes it
		}
		if err != nil {
			return fmt.Errorf("release a run that is held for %s: %w", producer.TaskName, err)
		}
	}
	return nil
}

// unbuilt returns all the URIs of the datasets that a task has yet to update in its run.
func (tx *Tx) unbuilt(in runs.Instance) (map[string]bool, error) {
	uris, err := catalog.Updated(tx.Ctx, tx.DB, in.Run.Graph.Name, in.Task)
	if err != nil {
		return nil, err
	}
	built, left := map[string]bool{}, map[string]bool{}
	err = tx.noteStanding(in, built)
	for _, uri := range uris {
		if err == nil && !built[uri] {
			_, err = tx.datasets.FirstOfDataset(uri, left)
		}
	}
	return left, err
}

// stillWaits reports whether a hold may be for anything but models that are built. One whose consumer names no dataset is for the task itself.
func (tx *Tx) stillWaits(consumer *runs.Run, h *ent.Hold, producer runs.Instance, unbuilt map[string]bool) (bool, error) {
	needs := consumer.Graph.Needs
	if h.TaskName != "" {
		task := consumer.Graph.Task(h.TaskName)
		if task == nil || task.WaitFor != nil {
			return true, nil
		}
		needs = task.Needs
	}
	forData := h.TaskName == "" && consumer.Graph.OnDatasets != nil
	for _, need := range needs {
		if need.Dag == producer.Run.Graph.Name || unbuilt[need.Dataset] {
			return true, nil
		}
		forData = forData || need.Dataset != ""
	}
	undone, err := tx.DB.RunInput.Query().Where(runinput.RunID(consumer.ID), runinput.TaskName(h.TaskName), runinput.Undone(true),
		runinput.SourceRunID(producer.RunID), runinput.SourceTaskName(producer.TaskName)).Select(runinput.FieldKind).All(tx.Ctx)
	return !forData || slices.ContainsFunc(undone, func(in *ent.RunInput) bool { return in.Kind != api.NeedsLink }), err
}
