package retention

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/ent/checkresult"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/logchunk"
	"github.com/freshet-dev/freshet/ent/outsiderun"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
)

// These conditions are judged again by the transaction that deletes, so that a run which was cleared meanwhile stays.

// Runs returns the condition for a DAG's runs that may be deleted, or nil if none may.
func (h *Horizons) Runs(ctx context.Context, db *ent.Client, d *ent.Dag) (predicate.DagRun, error) {
	horizon := h.Dag(d.Name)
	var failure error
	last := func(by string, where ...predicate.DagRun) *ent.DagRun {
		run, err := db.DagRun.Query().Where(dagrun.DagID(d.ID)).Where(where...).Order(ent.Desc(by, dagrun.FieldID)).First(ctx)
		if ent.MaskNotFound(err) != nil {
			failure = fmt.Errorf("read the runs of %s: %w", d.Name, err)
		}
		return run
	}
	// The last interval before the horizon stays, since a need that holds none takes the latest that had ended.
	edge := last(dagrun.FieldDataIntervalEnd, dagrun.DataIntervalEndLT(horizon))
	if edge == nil {
		return nil, failure
	}
	// So do the run that depends_on_past reads, the last to succeed, whose XComs a later run may ask for, and the newest.
	before := dagrun.LogicalDateLT(horizon)
	var spared []int
	for _, run := range []*ent.DagRun{last(dagrun.FieldLogicalDate, before), last(dagrun.FieldLogicalDate, before, dagrun.StateEQ(api.RunSuccess)), last(dagrun.FieldID)} {
		if run != nil {
			spared = append(spared, run.ID)
		}
	}
	return dagrun.And(dagrun.DagID(d.ID), dagrun.EndedAtLT(h.cutoff), before, dagrun.DataIntervalEndLT(edge.DataIntervalEnd), dagrun.IDNotIn(spared...),
		// A callback may outlast its run.
		none(`task_instances x WHERE x.run_id = dag_runs.id AND x.state || '' NOT IN ('SUCCESS', 'FAILED', 'SKIPPED', 'UPSTREAM_FAILED', 'REMOVED', 'NONE')`),
		none(`deadlines x WHERE x.run_id = dag_runs.id`),
		none(`holds x WHERE x.source_run_id = dag_runs.id`),
		none(`data_updates x JOIN pending_updates p ON p.update_id = x.id WHERE x.run_id = dag_runs.id`),
		// What a current run consumed is its provenance, and the child of its trigger_dag is its own.
		none(`run_inputs x JOIN dag_runs r ON r.id = x.run_id WHERE x.source_run_id = dag_runs.id AND (r.ended_at IS NULL OR r.ended_at >= ?)`, h.cutoff),
		none(`run_inputs x JOIN dag_runs r ON r.id = x.source_run_id WHERE x.run_id = dag_runs.id AND x.kind = '`+string(api.TriggerLink)+
			`' AND (r.ended_at IS NULL OR r.ended_at >= ?)`, h.cutoff),
	), failure
}

const keysLast = 30 * 24 * time.Hour

// Updates returns the condition for a dataset's updates that may be deleted, or nil if none may.
// One with an idempotency key stays for keysLast longer, since its repeat counts again once it is gone.
func (h *Horizons) Updates(ctx context.Context, db *ent.Client, dataset *ent.Dataset, aliases ...string) (predicate.DataUpdate, error) {
	horizon, recorded := h.Dataset(dataset.URI)
	for _, alias := range aliases {
		asked, promised := h.Dataset(alias)
		horizon, recorded = slices.MinFunc([]time.Time{horizon, asked}, time.Time.Compare), slices.MinFunc([]time.Time{recorded, promised}, time.Time.Compare)
	}
	all := db.DataUpdate.Query().Where(dataupdate.DatasetID(dataset.ID))
	edge, err := all.Clone().Where(dataupdate.DataIntervalEndLT(horizon)).Order(ent.Desc(dataupdate.FieldDataIntervalEnd)).First(ctx)
	if err != nil {
		return nil, ent.MaskNotFound(err)
	}
	newest, err := all.Order(ent.Desc(dataupdate.FieldID)).Limit(2).IDs(ctx) // max_age is judged by the gap between them
	return dataupdate.And(dataupdate.DatasetID(dataset.ID), dataupdate.AtLT(recorded), dataupdate.DataIntervalEndLT(edge.DataIntervalEnd),
		dataupdate.IDNotIn(newest...), dataupdate.Or(dataupdate.KeyIsNil(), dataupdate.AtLT(recorded.Add(-keysLast))), dataupdate.RunIDIsNil(),
		none(`pending_updates x WHERE x.update_id = data_updates.id`),
		none(`run_inputs x WHERE x.update_id = data_updates.id`),
	), err
}

// PendingUpdates is the condition for the updates that were pending before the cutoff for a DAG which no longer listens to their dataset.
func PendingUpdates(cutoff time.Time) predicate.PendingUpdate {
	return pendingupdate.And(pendingupdate.SinceLT(cutoff), none(`dependencies x JOIN data_updates u ON u.dataset_id = x.dataset_id
		WHERE u.id = pending_updates.update_id AND x.dag_id = pending_updates.dag_id AND x.kind = '`+string(api.DatasetLink)+`'`))
}

// Backfills is the condition for the backfills that have ended, and have no run left.
func Backfills(cutoff time.Time) predicate.Backfill {
	return backfill.And(backfill.CreatedAtLT(cutoff), backfill.StateNEQ(backfill.StateRUNNING), none(`dag_runs x WHERE x.backfill_id = backfills.id`))
}

// Versions is the condition for the DAG versions that were replaced before the cutoff, and have no run left.
func Versions(cutoff time.Time) predicate.DagVersion {
	return dagversion.And(none(`dag_runs x WHERE x.version_id = dag_versions.id`),
		none(`dags x WHERE x.id = dag_versions.dag_id AND x.version_id = dag_versions.id`),
		dagversion.Not(none(`dag_versions x WHERE x.dag_id = dag_versions.dag_id AND x.version > dag_versions.version AND x.created_at < ?`, cutoff)))
}

// OutsideRuns is the condition for the runs of outside jobs that were last heard of before the cutoff, but for each job's latest.
func OutsideRuns(cutoff time.Time) predicate.OutsideRun {
	return outsiderun.And(outsiderun.ReceivedAtLT(cutoff),
		outsiderun.Not(none(`outside_runs x WHERE x.job = outside_runs.job AND x.first_at > outside_runs.first_at`)))
}

// CheckResults is the condition for the results from before the cutoff that go with no run, but for each check's latest.
func CheckResults(cutoff time.Time) predicate.CheckResult {
	return checkresult.And(checkresult.AtLT(cutoff), checkresult.InstanceIDIsNil(), checkresult.Latest(false))
}

// Logs is the condition for the log chunks of the runs that ended before the cutoff.
func Logs(cutoff time.Time) predicate.LogChunk {
	return none(`task_instances x JOIN dag_runs r ON r.id = x.run_id WHERE x.id = log_chunks.instance_id AND (r.ended_at IS NULL OR r.ended_at >= ?)`, cutoff)
}

// Chunk is a log chunk, and a moment before which it cannot have been stored.
type Chunk struct {
	ID        int       `json:"id"`
	RunMadeAt time.Time `json:"created_at"`
}

// Chunks lists some of the log chunks above an ID, in the order that they were stored.
func Chunks(ctx context.Context, db *ent.Client, after, most int) (chunks []Chunk, err error) {
	err = db.LogChunk.Query().Where(logchunk.IDGT(after)).Order(logchunk.ByID()).Limit(most).Modify(func(s *sql.Selector) {
		instances, runs := sql.Table(taskinstance.Table).As("x"), sql.Table(dagrun.Table).As("r")
		s.Join(instances).On(s.C(logchunk.FieldInstanceID), instances.C("id")).Join(runs).On(instances.C(taskinstance.FieldRunID), runs.C("id")).
			Select(s.C("id"), runs.C(dagrun.FieldCreatedAt))
	}).Scan(ctx, &chunks)
	return chunks, err
}

// none matches where a subquery, whose arguments are marked ?, finds no row.
// (ent's own negated edge predicates read the whole of the other table.)
func none(subquery string, args ...any) func(*sql.Selector) {
	return func(s *sql.Selector) {
		s.Where(sql.P(func(b *sql.Builder) {
			for i, part := range strings.Split("NOT EXISTS (SELECT 1 FROM "+subquery+")", "?") {
				b.WriteString(part)
				if i < len(args) {
					b.Arg(args[i])
				}
			}
		}))
	}
}
