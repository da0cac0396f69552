// Package cutover stores the history that is brought from an Airflow database: runs with their task instances and XComs,
// dataset events, and how far each DAG's schedule has got.
//
// What always holds:
//   - History is stored as fact, not replayed. It goes past runs.Move and datasets.Record, so it starts no consumer, callback,
//     deadline or webhook. Only a run that Airflow had not finished is announced, for the scheduler to take up after the unpause.
//   - No DAG is unpaused. One that is not paused gets only runs that have ended, and keeps its schedule and pending updates.
//   - A batch may be sent again. It replaces what an import or OpenLineage left, and never what was made or changed here.
//   - It writes in short steps, behind other callers.
package cutover

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/pool"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/settings"
	"github.com/freshet-dev/freshet/internal/store"
)

// source stands as the maker of what is imported.
const source = "Airflow"

// Service takes the batches of an import.
type Service struct {
	commit.Subject[*Tx]
	settings *settings.Service
	setPool  SetPool

	lastMasker atomic.Pointer[builtMasker]
}

// SetPool makes or resizes a pool.
type SetPool func(ctx context.Context, name string, slots int, description, ifRevision *string) error

// Tx is the import's side of a transaction.
type Tx struct {
	*commit.Tx
	settings *settings.Tx
	dags     *registry.Tx
	datasets *datasets.Tx
}

// New adds imports to a writer.
func New(w *commit.Writer, shared *settings.Service, setPool SetPool, dags *registry.Tx, data *datasets.Tx) *Service {
	return &Service{Subject: commit.NewSubject(w, &Tx{w.Tx(), shared.Tx, dags, data}, commit.Hooks{}), settings: shared, setPool: setPool}
}

// importer is the work on one batch.
type importer struct {
	*Service
	ctx    context.Context
	dryRun bool
	report api.ImportReport
}

// Import stores a batch, which is an api.ImportBatch as JSON. After an error, some of it may be stored.
func (s *Service) Import(ctx context.Context, text string, dryRun bool) (api.ImportReport, error) {
	if err := authz.Require(ctx, authz.Admin, authz.Everything); err != nil {
		return api.ImportReport{}, err
	}
	var batch api.ImportBatch
	if err := json.Unmarshal([]byte(text), &batch); err != nil {
		return api.ImportReport{}, api.Errorf(api.BadInput, "the batch is not in this server's form: use the same version of freshet for both")
	}
	im := &importer{Service: s, ctx: ctx, dryRun: dryRun}
	for _, setting := range batch.Settings {
		if err := im.setting(setting); err != nil {
			return im.report, err
		}
	}
	if err := im.runs(batch.Runs); err != nil {
		return im.report, err
	}
	for events := range slices.Chunk(batch.Events, eventsAtOnce) {
		if err := im.step(func(tx *Tx, report *api.ImportReport) error { return tx.storeEvents(events, dryRun, report) }); err != nil {
			return im.report, err
		}
	}
	for _, d := range batch.Dags {
		if err := im.step(func(tx *Tx, report *api.ImportReport) error { return tx.finishDag(d, dryRun, report) }); err != nil {
			return im.report, err
		}
	}
	return im.report, nil
}

// step makes one short change, and counts it once it is stored.
func (im *importer) step(do func(*Tx, *api.ImportReport) error) error {
	var report api.ImportReport
	err := im.WriteBehind(im.ctx, func(tx *Tx) error {
		report = api.ImportReport{}
		return do(tx, &report)
	})
	if err == nil {
		im.report.Add(report)
	}
	return err
}

// setting stores one setting. One that is refused is a failure in the report, and does not stop the others.
func (im *importer) setting(one api.ImportedSetting) (err error) {
	var outcome settings.ImportOutcome
	var count *int
	switch one.Kind {
	case api.PoolSetting:
		count = &im.report.Pools
		outcome, err = im.pool(one)
	case api.VariableSetting:
		count = &im.report.Variables
		outcome, err = im.settings.ImportVariable(im.ctx, one, im.dryRun)
	case api.ConnectionSetting:
		count = &im.report.Connections
		outcome, err = im.settings.ImportConnection(im.ctx, one, im.dryRun)
	default:
		return api.Errorf(api.BadInput, "there is no kind of setting %q", one.Kind)
	}
	switch code := api.CodeOf(err); {
	case code == api.BadInput || code == api.LimitExceeded:
		im.report.Failures = append(im.report.Failures, fmt.Sprintf("%s %s was refused: %s", one.Kind, one.Name, err))
	case err != nil:
		return err
	case outcome == settings.Stored:
		*count++
	case outcome == settings.Kept:
		im.report.Notes = append(im.report.Notes, fmt.Sprintf("%s %s differs here from Airflow's, and stays as it is", one.Kind, one.Name))
	}
	return nil
}

// pool makes a pool. One that exists keeps its size, since nothing tells who set that.
func (im *importer) pool(one api.ImportedSetting) (settings.ImportOutcome, error) {
	found, err := im.Store.Read.Pool.Query().Where(pool.Name(one.Name)).First(im.ctx)
	switch {
	case found != nil && found.Slots == one.Slots:
		return settings.Same, nil
	case !ent.IsNotFound(err):
		return settings.Kept, err
	case im.dryRun:
		return settings.Stored, nil
	}
	return settings.Stored, im.setPool(im.ctx, one.Name, one.Slots, &one.Description, nil)
}

// target returns a DAG that can take history.
func (tx *Tx) target(name string) (registry.Dag, error) {
	d, err := tx.dags.Permitted(name, authz.Admin)
	if err == nil && d.Graph.TrackOnly {
		err = api.Errorf(api.Conflict, "DAG %s is track_only: register it to run here, and then import its history", name)
	}
	return d, err
}

// runName is how Airflow knows a run.
type runName struct{ dag, name string }

// importedRuns finds the runs that some references have become. It searches by date, since not all names have an index.
func (tx *Tx) importedRuns(refs []api.RunRef) (map[runName]*ent.DagRun, error) {
	byDag := map[string][]api.RunRef{}
	for _, ref := range refs {
		byDag[ref.Dag] = append(byDag[ref.Dag], ref)
	}
	found := map[runName]*ent.DagRun{}
	for name, refs := range byDag {
		d, err := tx.dags.Row(name)
		if api.CodeOf(err) == api.NotFound {
			continue
		} else if err != nil {
			return nil, err
		}
		for chunk := range slices.Chunk(refs, store.Chunk) {
			rows, err := tx.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.ImportedNotNil(), dagrun.LogicalDateIn(datesOf(chunk)...)).All(tx.Ctx)
			if err != nil {
				return nil, fmt.Errorf("find the imported runs of %s: %w", name, err)
			}
			for _, row := range rows {
				found[runName{name, row.Name}] = row
			}
		}
	}
	return found, nil
}
