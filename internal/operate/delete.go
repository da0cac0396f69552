package operate

import (
	"context"
	"errors"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/store"
)

// DeleteDag stops a DAG's tasks and deletes it with all its history. It returns warnings about the DAGs that relied on it.
func (s *Service) DeleteDag(ctx context.Context, name string) (warnings []lineage.Finding, err error) {
	if err := authz.Require(ctx, authz.Author, name); err != nil {
		return nil, err
	}
	s.stepping.RLock()
	defer s.stepping.RUnlock()
	var stored string
	err = s.WriteAlone(ctx, func(tx *Tx) error {
		d, err := tx.dags.Row(name)
		if err != nil {
			return err
		}
		if warnings, err = tx.dags.CheckRemoval(d); err != nil {
			return err
		}
		op := &operation{Action: deleteDag, Actor: authz.Caller(ctx).Name, Dag: name, DagID: d.ID}
		stored, err = tx.storeOperation(op, jsontext.Must(op), progress{})
		return err
	})
	if err != nil {
		return nil, err
	}
	return warnings, s.finish(context.WithoutCancel(ctx), stored)
}

// deleteSome takes one step of deleting a DAG: it stops the tasks that runners have or may take, then deletes the runs
// from the oldest on, and with the last of them the DAG.
func (tx *Tx) deleteSome(op *operation, size int) (*progress, error) {
	d, err := tx.dags.Row(op.Dag)
	if api.CodeOf(err) == api.NotFound || err == nil && d.ID != op.DagID { // another caller was quicker
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	const reason = "its DAG was deleted"
	active, err := tx.runs.QueryInstances(tx.DB.TaskInstance.Query().Limit(size).
		Where(taskinstance.StateIn(api.Scheduled, api.Queued, api.Running, api.Restarting), taskinstance.HasRunWith(dagrun.DagID(d.ID))))
	for _, in := range active {
		err = errors.Join(err, tx.runs.Stop(in, reason))
	}
	if err != nil || len(active) == size {
		return &progress{}, err
	}
	most := size/runWeight + 1
	oldest, err := tx.DB.DagRun.Query().Where(dagrun.DagID(d.ID)).Order(dagrun.ByID()).Limit(min(most, store.Chunk)).IDs(tx.Ctx)
	if err != nil {
		return nil, err
	}
	if len(oldest) == 0 {
		return nil, tx.dags.Delete(d)
	}
	rows, err := tx.DB.TaskInstance.Query().Where(taskinstance.RunIDIn(oldest...)).Order(taskinstance.ByRunID()).Limit(size).Select(taskinstance.FieldRunID).All(tx.Ctx)
	if err != nil {
		return nil, err
	}
	ids := make([]int, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	if len(rows) == size { // the run that it ends in may have more
		oldest = oldest[:slices.Index(oldest, rows[size-1].RunID)]
	}
	return &progress{}, errors.Join(tx.runs.DeleteInstances(ids), tx.runs.DeleteRuns(oldest, reason))
}

// PruneRun deletes, in steps, the ended run that matches a condition, and reports whether there was one to delete.
// It leaves one that another operation is working on.
func (s *Service) PruneRun(ctx context.Context, which predicate.DagRun, reason string) (bool, error) {
	s.stepping.RLock()
	defer s.stepping.RUnlock()
	var stored string
	err := s.WriteAlone(ctx, func(tx *Tx) error {
		id, err := tx.DB.DagRun.Query().Where(which).OnlyID(tx.Ctx)
		if err != nil {
			return err
		}
		op := &operation{Action: pruneRun, Actor: authz.Caller(ctx).Name, Reason: reason, Parts: []*part{{RunID: id}}}
		if err := tx.checkFree(op, ""); err != nil {
			return err
		}
		stored, err = tx.storeOperation(op, jsontext.Must(op), progress{})
		return err
	})
	if ent.IsNotFound(err) || errors.Is(err, runs.ErrFrozen) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, s.finish(context.WithoutCancel(ctx), stored)
}

// pruneSome deletes some instances of an operation's one run, and with the last of them the run.
func (tx *Tx) pruneSome(op *operation, size int) (*progress, error) {
	id := op.Parts[0].RunID
	ids, err := tx.DB.TaskInstance.Query().Where(taskinstance.RunID(id)).Limit(size).IDs(tx.Ctx)
	if err == nil {
		err = tx.runs.DeleteInstances(ids)
	}
	if err != nil || len(ids) == size {
		return &progress{}, err
	}
	return nil, tx.runs.DeleteRuns([]int{id}, op.Reason)
}
