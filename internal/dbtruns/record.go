package dbtruns

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/modelrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/checks"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/store"
)

// maxIDBytes keeps a model's ID within what PostgreSQL can index.
const maxIDBytes = 2000

var modelInserter = store.NewInserter[ent.ModelRun](modelrun.Table, `ON CONFLICT (instance_id, try_number, model) DO UPDATE SET state = excluded.state,
	started_at = excluded.started_at, ended_at = excluded.ended_at, row_count = excluded.row_count, error = excluded.error,
	compiled_sql = CASE WHEN excluded.compiled_sql = '' THEN model_runs.compiled_sql ELSE excluded.compiled_sql END`,
	modelrun.FieldInstanceID, modelrun.FieldTryNumber, modelrun.FieldModel, modelrun.FieldURI, modelrun.FieldChecksum, modelrun.FieldState,
	modelrun.FieldStartedAt, modelrun.FieldEndedAt, modelrun.FieldRowCount, modelrun.FieldError, modelrun.FieldCompiledSQL)

func (tx *Tx) storeModels(in runs.Instance, told []*api.ModelRun) error {
	rows := latestRows(in, told)
	if len(rows) == 0 {
		return nil
	}
	if err := modelInserter.Insert(tx.Conn, rows...); err != nil {
		return fmt.Errorf("store the models of %s: %w", in.TaskName, err)
	}
	if err := tx.withdrawRebuilt(in, told); err != nil {
		return err
	}
	var passed []*ent.ModelRun
	var uris []string
	for i, row := range rows {
		// A try begins by listing its models, and one event is enough for that.
		if row.State != api.ModelPending && row.State != api.ModelKept || i == len(rows)-1 {
			e := in.Run.Event(api.ModelEvent, string(row.State), row.Model)
			e.TaskName, e.MapIndex, e.InstanceID, e.TryNumber = in.TaskName, in.MapIndex, in.ID, in.TryNumber
			tx.Emit(e)
		}
		if row.State == api.ModelSuccess {
			passed, uris = append(passed, row), append(uris, row.URI)
		}
	}
	if err := tx.checks.Retire(checks.OfTry(in), uris...); err != nil || in.Task.Expand != nil {
		return err
	}
	// The task's own checks come after dbt, and hold back its outlets.
	return tx.update(in, slices.DeleteFunc(passed, func(row *ent.ModelRun) bool {
		return len(in.Task.Checks) > 0 && slices.Contains(in.Task.Outlets, row.URI)
	}))
}

// latestRows returns a row for each model, with the last that is told of it. It leaves out what no runner would tell.
func latestRows(in runs.Instance, told []*api.ModelRun) (rows []*ent.ModelRun) {
	byID := map[string]*ent.ModelRun{}
	for _, m := range told {
		uri, err := dataseturi.Normalize(m.URI)
		if err != nil || m.ID == "" || len(m.ID) > maxIDBytes || !slices.Contains(api.ModelStates, m.State) {
			continue
		}
		row := byID[m.ID]
		if row == nil {
			row = &ent.ModelRun{InstanceID: in.ID, TryNumber: in.TryNumber, Model: commit.Storable(m.ID), URI: uri, Checksum: commit.Storable(m.Checksum)}
			byID[m.ID], rows = row, append(rows, row)
		}
		row.State, row.StartedAt, row.EndedAt, row.RowCount, row.Error = m.State, stored(m.StartedAt), stored(m.EndedAt), m.Rows, commit.Storable(m.Error)
		row.CompiledSQL = cmp.Or(strings.ToValidUTF8(strings.ReplaceAll(m.SQL[:min(len(m.SQL), api.MaxModelSQL)], "\x00", "\uFFFD"), "\uFFFD"), row.CompiledSQL)
	}
	return rows
}

func stored(at *time.Time) *time.Time {
	if at == nil || api.CheckDate(*at) != nil {
		return nil
	}
	return new(at.UTC().Truncate(time.Microsecond))
}
