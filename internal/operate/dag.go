package operate

import (
	"context"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/registry"
)

// SetPaused pauses or unpauses a DAG. Tasks that are running go on; no other starts.
func (s *Service) SetPaused(ctx context.Context, name string, paused bool) error {
	return s.Write(ctx, func(tx *Tx) error {
		d, err := tx.dags.Permitted(name, authz.Operate)
		if err != nil {
			return err
		}
		return tx.setPaused(d, paused)
	})
}

func (tx *Tx) setPaused(d registry.Dag, paused bool) error {
	if d.Paused == paused {
		return nil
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
}
