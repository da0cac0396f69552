package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/auditentry"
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
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/store"
)

// What one transaction deletes at most, so that other writes hardly wait for it. A run with more instances is left to a LargeRuns.
const (
	rowsAtOnce      = store.Chunk
	chunksAtOnce    = 64
	runsAtOnce      = 50
	instancesAtOnce = 1000
)

// Service deletes old history.
type Service struct {
	commit.Subject[*Tx]
	graphs *catalog.Graphs
	large  LargeRuns
}

// LargeRuns deletes a run in several transactions, and keeps everything else from using it meanwhile.
type LargeRuns interface {
	PruneRun(ctx context.Context, which predicate.DagRun, reason string) (deleted bool, _ error)
}

// Tx is the pruning's side of a transaction.
type Tx struct {
	*commit.Tx
	runs *runs.Tx
}

// New adds pruning to a writer.
func New(w *commit.Writer, graphs *catalog.Graphs, all *runs.Tx, large LargeRuns) *Service {
	return &Service{commit.NewSubject(w, &Tx{w.Tx(), all}, commit.Hooks{}), graphs, large}
}

// Cutoffs are the moments before which each kind of history is deleted. Nil keeps it all.
type Cutoffs struct{ Runs, Logs, Events, Audit *time.Time }

// Prune deletes old history, and spares whatever other work rests on. If it is cut short, the next call finishes.
func (s *Service) Prune(ctx context.Context, before Cutoffs) (*Pruned, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return nil, err
	}
	p := &pruner{Service: s, ctx: ctx, db: s.Store.Read}
	steps := []struct {
		what   string
		before *time.Time
		do     func(time.Time) error
	}{
		{"logs", before.Logs, p.logs}, {"runs", before.Runs, p.history}, {"events", before.Events, p.events}, {"audit entries", before.Audit, p.audit},
	}
	for _, step := range steps {
		if step.before != nil && step.before.After(s.Now().Add(time.Minute)) {
			return nil, api.Errorf(api.BadInput, "the moment for %s, %s, lies in the future", step.what, step.before.Format(time.RFC3339))
		}
	}
	for _, step := range steps {
		if step.before == nil {
			continue
		}
		if err := step.do(step.before.UTC()); err != nil {
			return nil, fmt.Errorf("delete old %s: %w", step.what, err)
		}
	}
	if p.Pruned == (Pruned{Events: p.Events, Warning: p.Warning}) {
		return &p.Pruned, nil
	}
	return &p.Pruned, s.Write(ctx, func(tx *Tx) error {
		return tx.Audit("prune", "", fmt.Sprintf("%d runs, %d dataset updates, %d backfills, %d DAG versions, %d pieces of logs, %d audit entries",
			p.Runs, p.Updates, p.Backfills, p.Versions, p.LogChunks, p.AuditEntries))
	})
}

// pruner searches outside any transaction, and writes only to delete what it found.
type pruner struct {
	*Service
	Pruned
	ctx context.Context
	db  *ent.Client
}

// sweep deletes batch after batch. find lists the next IDs above one, in order, and remove returns how many it deleted.
func (p *pruner) sweep(total *int, find func(after int) ([]int, error), remove func(tx *Tx, ids []int) (int, error)) error {
	for after := 0; ; {
		ids, err := find(after)
		if len(ids) == 0 || err != nil {
			return err
		}
		count := 0
		if err := p.WriteAlone(p.ctx, func(tx *Tx) (err error) { count, err = remove(tx, ids); return err }); err != nil {
			return err
		}
		*total, after = *total+count, ids[len(ids)-1]
	}
}

// oldPrefix returns the IDs of the rows that come before the first which is not old.
func oldPrefix[T any](rows []T, cutoff time.Time, read func(T) (int, time.Time)) (ids []int) {
	for _, row := range rows {
		id, at := read(row)
		if !at.Before(cutoff) {
			break
		}
		ids = append(ids, id)
	}
	return ids
}

func (p *pruner) audit(cutoff time.Time) error {
	return p.sweep(&p.AuditEntries, func(after int) ([]int, error) {
		rows, err := p.db.AuditEntry.Query().Where(auditentry.IDGT(after)).Order(auditentry.ByID()).Limit(rowsAtOnce).Select(auditentry.FieldAt).All(p.ctx)
		return oldPrefix(rows, cutoff, func(e *ent.AuditEntry) (int, time.Time) { return e.ID, e.At }), err
	}, func(tx *Tx, ids []int) (int, error) {
		return tx.DB.AuditEntry.Delete().Where(auditentry.IDIn(ids...)).Exec(p.ctx)
	})
}

// logs follows the chunks in the order that they were stored, until it meets one of a run made since the cutoff.
func (p *pruner) logs(cutoff time.Time) error {
	return p.sweep(&p.LogChunks, func(after int) ([]int, error) {
		rows, err := Chunks(p.ctx, p.db, after, chunksAtOnce)
		return oldPrefix(rows, cutoff, func(c Chunk) (int, time.Time) { return c.ID, c.RunMadeAt }), err
	}, func(tx *Tx, ids []int) (int, error) {
		return tx.DB.LogChunk.Delete().Where(logchunk.IDIn(ids...), Logs(cutoff)).Exec(p.ctx)
	})
}

// history deletes runs, and then what only they used.
func (p *pruner) history(cutoff time.Time) error {
	if err := p.pendingUpdates(PendingUpdates(cutoff)); err != nil {
		return err
	}
	horizons, err := Survey(p.ctx, p.db, p.graphs, cutoff)
	if err != nil {
		return err
	}
	dags, err := p.db.Dag.Query().All(p.ctx)
	if err != nil {
		return err
	}
	for _, d := range dags {
		expired, err := horizons.Runs(p.ctx, p.db, d)
		if expired != nil && err == nil {
			err = p.runs(expired)
		}
		if err != nil {
			return err
		}
	}
	datasets, err := p.db.Dataset.Query().All(p.ctx)
	if err != nil {
		return err
	}
	aliases := map[int][]string{}
	for _, row := range datasets {
		aliases[row.MainID] = append(aliases[row.MainID], row.URI)
	}
	for _, dataset := range datasets {
		expired, err := horizons.Updates(p.ctx, p.db, dataset, aliases[dataset.ID]...)
		if expired != nil && err == nil {
			err = p.updates(expired)
		}
		if err != nil {
			return err
		}
	}
	if err := p.backfills(Backfills(cutoff)); err != nil {
		return err
	}
	if err := p.outsideRuns(OutsideRuns(cutoff)); err != nil {
		return err
	}
	if err := p.checkResults(CheckResults(cutoff)); err != nil {
		return err
	}
	return p.versions(Versions(cutoff))
}

func (p *pruner) runs(expired predicate.DagRun) error {
	const reason = "it is older than run history is kept"
	return p.sweep(&p.Runs, func(after int) ([]int, error) {
		for {
			ids, err := p.db.DagRun.Query().Where(expired, dagrun.IDGT(after)).Order(dagrun.ByID()).Limit(runsAtOnce).IDs(p.ctx)
			if err != nil || len(ids) == 0 {
				return nil, err
			}
			after = ids[0]
			for ; len(ids) > 0; ids = ids[:len(ids)/2] {
				if count, err := p.db.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...)).Count(p.ctx); count <= instancesAtOnce || err != nil {
					return ids, err
				}
			}
			if deleted, err := p.large.PruneRun(p.ctx, dagrun.And(expired, dagrun.ID(after)), reason); err != nil {
				return nil, err
			} else if deleted {
				p.Runs++
			}
		}
	}, func(tx *Tx, ids []int) (int, error) {
		gone, err := tx.DB.DagRun.Query().Where(expired, dagrun.IDIn(ids...)).IDs(p.ctx)
		return len(gone), errors.Join(err, tx.runs.DeleteRuns(gone, reason))
	})
}

func (p *pruner) updates(expired predicate.DataUpdate) error {
	return p.sweep(&p.Updates, func(after int) ([]int, error) {
		return p.db.DataUpdate.Query().Where(expired, dataupdate.IDGT(after)).Order(dataupdate.ByID()).Limit(rowsAtOnce).IDs(p.ctx)
	}, func(tx *Tx, ids []int) (int, error) {
		return tx.DB.DataUpdate.Delete().Where(expired, dataupdate.IDIn(ids...)).Exec(p.ctx)
	})
}

func (p *pruner) pendingUpdates(expired predicate.PendingUpdate) error {
	return p.sweep(new(0), func(after int) ([]int, error) {
		return p.db.PendingUpdate.Query().Where(expired, pendingupdate.IDGT(after)).Order(pendingupdate.ByID()).Limit(rowsAtOnce).IDs(p.ctx)
	}, func(tx *Tx, ids []int) (int, error) {
		count, err := tx.DB.PendingUpdate.Delete().Where(expired, pendingupdate.IDIn(ids...)).Exec(p.ctx)
		tx.Changed("PENDING_UPDATES", "") // other servers remember some too
		return count, errors.Join(err, tx.Outdate())
	})
}

func (p *pruner) backfills(expired predicate.Backfill) error {
	return p.sweep(&p.Backfills, func(after int) ([]int, error) {
		return p.db.Backfill.Query().Where(expired, backfill.IDGT(after)).Order(backfill.ByID()).Limit(rowsAtOnce).IDs(p.ctx)
	}, func(tx *Tx, ids []int) (int, error) {
		return tx.DB.Backfill.Delete().Where(expired, backfill.IDIn(ids...)).Exec(p.ctx)
	})
}

func (p *pruner) outsideRuns(expired predicate.OutsideRun) error {
	return p.sweep(&p.Runs, func(after int) ([]int, error) {
		return p.db.OutsideRun.Query().Where(expired, outsiderun.IDGT(after)).Order(outsiderun.ByID()).Limit(rowsAtOnce).IDs(p.ctx)
	}, func(tx *Tx, ids []int) (int, error) {
		return tx.DB.OutsideRun.Delete().Where(expired, outsiderun.IDIn(ids...)).Exec(p.ctx)
	})
}

func (p *pruner) checkResults(expired predicate.CheckResult) error {
	return p.sweep(new(0), func(after int) ([]int, error) {
		return p.db.CheckResult.Query().Where(expired, checkresult.IDGT(after)).Order(checkresult.ByID()).Limit(rowsAtOnce).IDs(p.ctx)
	}, func(tx *Tx, ids []int) (int, error) {
		return tx.DB.CheckResult.Delete().Where(expired, checkresult.IDIn(ids...)).Exec(p.ctx)
	})
}

func (p *pruner) versions(expired predicate.DagVersion) error {
	return p.sweep(&p.Versions, func(after int) ([]int, error) {
		return p.db.DagVersion.Query().Where(expired, dagversion.IDGT(after)).Order(dagversion.ByID()).Limit(runsAtOnce).IDs(p.ctx)
	}, func(tx *Tx, ids []int) (int, error) {
		return tx.DB.DagVersion.Delete().Where(expired, dagversion.IDIn(ids...)).Exec(p.ctx)
	})
}
