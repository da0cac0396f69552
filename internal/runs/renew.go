package runs

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// renewInputs readies runs in which no try stands to start afresh. Their needs will be judged again. In place of each
// withdrawn update that started one, it takes the update that has come since, or else is held until one does.
func (tx *Tx) renewInputs(all []*Run) error {
	var needing []int
	for _, run := range all {
		if len(run.Graph.Needs) > 0 {
			needing = append(needing, run.ID)
		}
	}
	if len(needing) > 0 {
		if _, err := tx.Later.RunInput.Delete().Where(runinput.RunIDIn(needing...), runinput.TaskName(""), runinput.KindEQ(api.NeedsLink)).Exec(tx.Ctx); err != nil {
			return fmt.Errorf("drop the inputs of %s: %w", all[0].Name, err)
		}
	}
	if len(all) == 0 {
		return nil
	}
	// Any of them may have consumed updates, if only on an earlier version.
	inputs, err := tx.DB.RunInput.Query().Where(runinput.RunIDIn(idsOf(all)...), runinput.KindEQ(api.DatasetLink), runinput.SourceRunIDNotNil()).
		WithDataUpdate(func(q *ent.DataUpdateQuery) { q.Where(dataupdate.WithdrawnAtNotNil()).WithDataset() }).Order(runinput.ByID()).All(tx.Ctx)
	if err != nil {
		return fmt.Errorf("read the inputs of %s: %w", all[0].Name, err)
	}
	inputs = slices.DeleteFunc(inputs, func(input *ent.RunInput) bool { return input.Edges.DataUpdate == nil })
	for chunk := range slices.Chunk(inputs, store.Chunk) {
		if err := tx.replaceWithdrawn(chunk); err != nil {
			return fmt.Errorf("replace a withdrawn input of %s: %w", all[0].Name, err)
		}
	}
	return nil
}

func (tx *Tx) replaceWithdrawn(inputs []*ent.RunInput) error {
	var consumers, producers, datasets []int
	var ends []time.Time
	for _, input := range inputs {
		old := input.Edges.DataUpdate
		consumers, producers = append(consumers, input.RunID), append(producers, old.RunID)
		datasets, ends = append(datasets, old.DatasetID), append(ends, old.DataIntervalEnd)
	}
	newer, err := tx.DB.DataUpdate.Query().Where(dataupdate.WithdrawnAtIsNil(), dataupdate.Or(dataupdate.RunIDIn(producers...),
		dataupdate.And(dataupdate.DatasetIDIn(sets.Distinct(datasets)...), dataupdate.DataIntervalEndIn(ends...)))).All(tx.Ctx)
	if err := errors.Join(err, tx.LoadRuns(append(consumers, producers...))); err != nil {
		return err
	}
	slices.SortFunc(newer, func(a, b *ent.DataUpdate) int { return b.ID - a.ID })
	var holds []*ent.Hold
	for _, input := range inputs {
		old := input.Edges.DataUpdate
		run, err := tx.Run(input.RunID)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(newer, func(next *ent.DataUpdate) bool { return supersedes(next, old) }); at >= 0 {
			_, err = tx.datasets.TakePending(run.DagID, newer[at].ID)
			if err := errors.Join(err, tx.replaceInputs(run, []int{input.ID}, newer[at])); err != nil {
				return err
			}
			continue
		}
		writer, err := tx.nextWriter(old)
		if err != nil {
			return err
		}
		if writer != "" {
			holds = append(holds, &ent.Hold{RunID: run.ID, SourceRunID: old.RunID, SourceTaskName: writer})
		}
	}
	return tx.Hold(holds)
}

// supersedes reports whether an update is a later one of the same dataset, from the same task instance or for the same interval.
func supersedes(next, old *ent.DataUpdate) bool {
	return next.DatasetID == old.DatasetID && next.ID > old.ID && (next.RunID == old.RunID && next.TaskName == old.TaskName ||
		next.DataIntervalStart.Equal(old.DataIntervalStart) && next.DataIntervalEnd.Equal(old.DataIntervalEnd))
}

// nextWriter returns the task that is to make a withdrawn update anew. Its run may have moved to a version in which that
// is another task, or none.
func (tx *Tx) nextWriter(update *ent.DataUpdate) (string, error) {
	run, err := tx.Run(update.RunID)
	if err != nil {
		return "", err
	}
	uris, err := tx.datasets.URIs(update.Edges.Dataset.URI)
	if err != nil {
		return "", err
	}
	writes := func(task *dag.Task) bool {
		return slices.ContainsFunc(task.Outlets, func(uri string) bool { return slices.Contains(uris, uri) })
	}
	if same := run.Graph.Task(update.TaskName); same != nil && (update.CreatedBy != "" || writes(same)) {
		return same.Name, nil
	}
	if at := slices.IndexFunc(run.Graph.Tasks, writes); at >= 0 {
		return run.Graph.Tasks[at].Name, nil
	}
	return "", nil
}

func sameInterval(update *ent.DataUpdate) predicate.DataUpdate {
	return dataupdate.And(dataupdate.DataIntervalStart(update.DataIntervalStart), dataupdate.DataIntervalEnd(update.DataIntervalEnd))
}
