package operate

import (
	"context"
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/runs"
)

// CancelBackfill stops a backfill and its runs. Dates that it had not reached get none.
func (s *Service) CancelBackfill(ctx context.Context, id int) error {
	actor := authz.Caller(ctx).Name
	_, err := s.perform(ctx, false, func(tx *Tx) (*operation, error) {
		row, err := tx.DB.Backfill.Query().Where(backfill.ID(id)).WithDag().Only(tx.Ctx)
		if ent.IsNotFound(err) {
			return nil, api.Errorf(api.NotFound, "there is no backfill with ID %d", id)
		} else if err != nil {
			return nil, err
		}
		if err := authz.Require(ctx, authz.Operate, row.Edges.Dag.Name); err != nil {
			return nil, err
		}
		if row.State != backfill.StateRUNNING {
			return nil, api.Errorf(api.Conflict, "the backfill has already ended as %s", row.State)
		}
		ids, err := tx.unendedOf(id).Limit(tx.mayRead/runWeight + 1).IDs(tx.Ctx)
		if err == nil {
			err = tx.spend(len(ids) * runWeight)
		}
		if err == nil {
			err = tx.runs.LoadRuns(ids)
		}
		if err != nil {
			return nil, err
		}
		unended := make([]*runs.Run, len(ids))
		for i, id := range ids {
			unended[i] = tx.runs.LoadedRun(id)
		}
		op := &operation{Action: cancelRun, Actor: actor, To: api.Failed, Reason: "its backfill was canceled by " + actor, Dag: row.Edges.Dag.Name, Backfill: id}
		return op, tx.withInstances(unended, func(run *runs.Run, all []runs.Instance) error {
			op.addMark(&selected{run: run, instances: those(all, func(in runs.Instance) bool { return !in.State.Ended() })}, nil, run.Name+" "+string(api.RunFailed))
			return nil
		})
	})
	return err
}

func (tx *Tx) unendedOf(backfillID int) *ent.DagRunQuery {
	return tx.DB.DagRun.Query().Where(dagrun.BackfillID(backfillID), dagrun.StateIn(facts.Unended...)).Order(dagrun.ByID())
}

// stopBackfill comes before the runs of a backfill are cancelled, or it would fill their places.
// It cancels those that the backfill has made since the operation was planned.
func (tx *Tx) stopBackfill(op *operation) error {
	running, err := tx.DB.Backfill.Query().Where(backfill.ID(op.Backfill), backfill.StateEQ(backfill.StateRUNNING)).Exist(tx.Ctx)
	if err != nil || !running {
		return err
	}
	ids, err := tx.unendedOf(op.Backfill).IDs(tx.Ctx)
	if err != nil {
		return err
	}
	planned := op.runIDs()
	for _, id := range ids {
		if planned[id] {
			continue
		}
		run, err := tx.runs.Run(id)
		if err == nil {
			err = tx.runs.Abort(run, api.ByPerson, runs.Change{Reason: op.Reason, Forced: true})
		}
		if err != nil {
			return err
		}
	}
	if err := tx.endBackfill(op.Dag, op.Backfill, backfill.StateCANCELED); err != nil {
		return err
	}
	return tx.Audit("cancelBackfill", op.Dag, fmt.Sprint(op.Backfill))
}
