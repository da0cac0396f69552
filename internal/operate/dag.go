package operate

import (
	"context"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/runs"
)

// SetPaused pauses or unpauses a DAG. Tasks that are running go on; no other starts.
func (s *Service) SetPaused(ctx context.Context, name string, paused bool) error {
	return s.Write(ctx, func(tx *Tx) error {
		d, err := tx.dags.Permitted(name, authz.Operate)
		if err != nil || d.Paused == paused {
			return err
		}
		if err := tx.dags.SetPaused(d, paused); err != nil || !paused {
			return err
		}
		runs, err := tx.runs.FindRuns(dagrun.DagID(d.ID), dagrun.StateEQ(api.RunRunning))
		if err != nil {
			return err
		}
		for _, run := range runs {
			tx.runs.Revise(run)
			ready, err := tx.runs.Instances(run, facts.StateIn(api.Scheduled))
			if err != nil {
				return err
			}
			if err := tx.runs.Unschedule(run, ready, "its DAG was paused"); err != nil {
				return err
			}
		}
		return nil
	})
}

// DeleteDag stops a DAG's tasks and deletes it with all its history. It returns warnings about the DAGs that relied on it.
func (s *Service) DeleteDag(ctx context.Context, name string) (warnings []lineage.Finding, err error) {
	if err := authz.Require(ctx, authz.Author, name); err != nil {
		return nil, err
	}
	err = s.WriteAlone(ctx, func(tx *Tx) error {
		d, err := tx.dags.Row(name)
		if err != nil {
			return err
		}
		if warnings, err = tx.dags.CheckRemoval(d); err != nil {
			return err
		}
		unended, err := tx.runs.FindRuns(dagrun.DagID(d.ID), dagrun.StateIn(facts.Unended...))
		if err != nil {
			return err
		}
		for _, run := range unended {
			run.StopCause = api.Canceled // as if aborted before, so that no teardown is spared
			if err := tx.runs.Abort(run, api.Canceled, runs.Change{Reason: "its DAG was deleted", Forced: true}); err != nil {
				return err
			}
		}
		return tx.dags.Delete(d)
	})
	return warnings, err
}
