package dbtruns

import (
	"fmt"
	"slices"
	"strings"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/modelrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/runs"
)

const keyPrefix = "dbt "

// keyOf makes it harmless that a try tells of a model's success twice.
func keyOf(in runs.Instance) string { return fmt.Sprint(keyPrefix, in.ID, "/", in.TryNumber) }

// standing returns the updates of an instance's task, in its run, that still count.
func (tx *Tx) standing(in runs.Instance) ([]*ent.DataUpdate, error) {
	updates, err := tx.DB.DataUpdate.Query().Where(dataupdate.RunID(in.RunID), dataupdate.TaskName(in.TaskName), dataupdate.WithdrawnAtIsNil()).
		Select(dataupdate.FieldURI, dataupdate.FieldKey, dataupdate.FieldCreatedBy).All(tx.Ctx)
	if err != nil {
		return nil, fmt.Errorf("read the updates of %s: %w", in.TaskName, err)
	}
	return updates, nil
}

func isModels(u *ent.DataUpdate) bool { return strings.HasPrefix(u.Key, keyPrefix) }

// update records that some models have been built and tested in an instance's latest try.
func (tx *Tx) update(in runs.Instance, models []*ent.ModelRun) error {
	return tx.record(in, keyOf(in), models)
}

func (tx *Tx) record(in runs.Instance, key string, models []*ent.ModelRun) error {
	if len(models) == 0 {
		return nil
	}
	producer, err := tx.runs.AsProducer(in)
	if err != nil {
		return err
	}
	specs := make([]datasets.UpdateSpec, len(models))
	for i, m := range models {
		specs[i] = datasets.UpdateSpec{URI: m.URI, Interval: in.Run.Interval(), Key: key, By: m.Model, Producer: producer}
		if m.RowCount != nil {
			specs[i].Details = jsontext.Must(map[string]int{"rows": *m.RowCount})
		}
	}
	if _, err := tx.datasets.Record(specs...); err != nil {
		return err
	}
	return tx.releaseServed(in)
}

// withdrawRebuilt takes back the earlier updates of the models that a later try is about to build again, as it does when
// their SQL has changed, or something that they are made from is built again.
func (tx *Tx) withdrawRebuilt(in runs.Instance, told []*api.ModelRun) error {
	coming := map[string]bool{}
	for _, m := range told {
		if m.State == api.ModelPending {
			coming[m.ID] = true
		}
	}
	if in.TryNumber == 1 || len(coming) == 0 {
		return nil
	}
	updates, err := tx.standing(in)
	part := runs.Part{Run: in.Run, Tasks: []string{in.TaskName}}
	for _, u := range updates {
		if !coming[u.CreatedBy] || u.Key == keyOf(in) {
			part.Kept = append(part.Kept, u.ID)
		}
	}
	if err != nil || len(part.Kept) == len(updates) {
		return err
	}
	tx.runs.Revise(in.Run)
	return tx.runs.TakeBack(part)
}

// Built lists the models that an instance's next try need not build.
func (tx *Tx) Built(in runs.Instance) (built []api.BuiltModel, _ error) {
	if in.TryNumber <= 1 || in.Task.Expand != nil {
		return nil, nil
	}
	updates, err := tx.standing(in)
	if err != nil || len(updates) == 0 {
		return nil, err
	}
	rows, err := tx.DB.ModelRun.Query().Where(modelrun.InstanceID(in.ID), modelrun.StateEQ(api.ModelSuccess)).Order(modelrun.ByTryNumber()).
		Select(modelrun.FieldModel, modelrun.FieldChecksum).All(tx.Ctx)
	checksums := map[string]string{}
	for _, row := range rows {
		checksums[row.Model] = row.Checksum
	}
	for _, u := range updates {
		if checksum, passed := checksums[u.CreatedBy]; passed && isModels(u) {
			built = append(built, api.BuiltModel{ID: u.CreatedBy, Checksum: checksum})
		}
	}
	return built, err
}

// Settle goes with the success of a whole task. It updates the models of a mapped one, which wait for all its items as outlets
// do. Then it adds to updated the URIs of the datasets that need no update as outlets.
func (tx *Tx) Settle(in runs.Instance, updated map[string]bool) error {
	if in.Task.Expand != nil {
		if err := tx.UpdateRest(in); err != nil {
			return err
		}
	}
	if len(in.Task.Outlets) == 0 {
		return nil
	}
	return tx.noteStanding(in, updated)
}

func (tx *Tx) noteStanding(in runs.Instance, uris map[string]bool) error {
	updates, err := tx.standing(in)
	for _, u := range updates {
		if err == nil && isModels(u) {
			_, err = tx.datasets.FirstOfDataset(u.URI, uris)
		}
	}
	return err
}

// ofLatestTry matches the rows of each instance's latest try.
func ofLatestTry(s *sql.Selector) {
	s.Where(sql.ExprP(s.C(modelrun.FieldTryNumber) + " = (SELECT t.try_number FROM task_instances t WHERE t.id = " + s.C(modelrun.FieldInstanceID) + ")"))
}

// UpdateRest updates the models that have no update, of a task that has succeeded: by a person's word, or in all its items.
// They are those that its tries set out to build, or without any, those that it is known to have.
func (tx *Tx) UpdateRest(in runs.Instance) error {
	models, err := tx.DB.ModelRun.Query().Where(ofLatestTry, modelrun.HasInstanceWith(taskinstance.RunID(in.RunID), taskinstance.TaskName(in.TaskName))).
		Order(modelrun.ByID()).Select(modelrun.FieldModel, modelrun.FieldURI).All(tx.Ctx)
	if err != nil {
		return fmt.Errorf("read the models of %s: %w", in.TaskName, err)
	}
	if len(models) == 0 {
		found, err := catalog.FoundFor(tx.Ctx, tx.DB, in.Run.Graph.Name, in.Task)
		if err != nil {
			return err
		}
		for _, model := range found.Models {
			models = append(models, &ent.ModelRun{Model: model.ID, URI: model.URI})
		}
	}
	done := map[string]bool{}
	if err := tx.noteStanding(in, done); err != nil {
		return err
	}
	models = slices.DeleteFunc(models, func(m *ent.ModelRun) bool {
		fresh, failure := tx.datasets.FirstOfDataset(m.URI, done)
		if failure != nil {
			err = failure
		}
		return !fresh
	})
	if err != nil {
		return err
	}
	// The try's own key may be on updates that have been withdrawn since.
	return tx.record(in, fmt.Sprint(keyOf(in), " at event ", tx.Head()), models)
}
