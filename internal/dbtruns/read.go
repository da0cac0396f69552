package dbtruns

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/modelrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/sets"
)

// Model is a model in one try, as the API shows it.
type Model struct{ *ent.ModelRun }

// UniqueID returns dbt's ID, which is KIND.PACKAGE.NAME.
func (m *Model) UniqueID() string { return m.Model }

// Kind returns model, seed or snapshot.
func (m *Model) Kind() string { return strings.SplitN(m.Model, ".", 2)[0] }

// Name returns the model's name, with its version if it has one.
func (m *Model) Name() string {
	parts := strings.SplitN(m.Model, ".", 3)
	return parts[len(parts)-1]
}

// DatasetURI returns that of the model's dataset.
func (m *Model) DatasetURI() string { return m.URI }

// Rows returns how many rows the model wrote, or nil.
func (m *Model) Rows() *int { return m.RowCount }

// Query asks for the models of one try.
type Query struct {
	Try     int
	Model   string // only this one
	WithSQL bool
}

// Read returns the models of a try, by ID. The caller must be one who may see the instance.
func Read(ctx context.Context, db *ent.Client, instanceID int, q Query) ([]*Model, error) {
	// The instance comes first: if it has ended, all that its try told is stored.
	in, err := db.TaskInstance.Query().Where(taskinstance.ID(instanceID)).
		Select(taskinstance.FieldTaskName, taskinstance.FieldState, taskinstance.FieldTryNumber, taskinstance.FieldRunner).Only(ctx)
	if err != nil {
		return nil, ent.MaskNotFound(err)
	}
	query := db.ModelRun.Query().Where(modelrun.InstanceID(in.ID), modelrun.TryNumber(q.Try))
	if q.Model != "" {
		query.Where(modelrun.Model(q.Model))
	}
	rows, err := query.Select(slices.DeleteFunc(slices.Clone(modelrun.Columns), func(name string) bool { return name == modelrun.FieldCompiledSQL && !q.WithSQL })...).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the models of %s: %w", in.TaskName, err)
	}
	slices.SortFunc(rows, func(a, b *ent.ModelRun) int { return strings.Compare(a.Model, b.Model) })
	over := q.Try != in.TryNumber || !runs.Held(in)
	models := make([]*Model, len(rows))
	for i, row := range rows {
		if over && row.State != row.State.AtEnd() {
			row.State, row.Error = row.State.AtEnd(), cmp.Or(row.Error, "the try ended first")
		}
		models[i] = &Model{row}
	}
	return models, nil
}

// WithModels reports which of some instances have models, in any try.
func WithModels(ctx context.Context, db *ent.Client, instanceIDs []int) (map[int]bool, error) {
	ids, err := db.TaskInstance.Query().Where(taskinstance.IDIn(instanceIDs...), taskinstance.HasModelRuns()).IDs(ctx)
	return sets.Of(ids), err
}
