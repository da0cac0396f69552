package state

import (
	"context"
	"fmt"

	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/lineage"
)

// SetPaused pauses or unpauses a DAG. Tasks that are running go on; no other starts.
func (s *State) SetPaused(ctx context.Context, name string, paused bool) error {
	return s.Write(ctx, func(tx *Tx) error {
		d, err := tx.Dag(name, authz.Operate)
		if err != nil || d.Paused == paused {
			return err
		}
		history := tx.pausedHistory(d.Dag, paused || !d.Active || !isScheduledHere(d.Graph)).WithoutSpannedBridge(d.Graph.Timetable, d.LastInterval, tx.Now)
		if err := tx.DB.Dag.Update().Where(entdag.ID(d.ID)).SetPaused(paused).SetAwakeAt(tx.Now).SetHistory(&history).Exec(ctx); err != nil {
			return fmt.Errorf("pause or unpause %s: %w", name, err)
		}
		if !paused {
			return tx.dagChanged(name, api.Unpaused, "unpauseDag", "")
		}
		if err := tx.dagChanged(name, api.Paused, "pauseDag", ""); err != nil {
			return err
		}
		runs, err := tx.FindRuns(dagrun.DagID(d.ID), dagrun.StateEQ(api.RunRunning))
		if err != nil {
			return err
		}
		for _, run := range runs {
			tx.revise(run)
			ready, err := tx.Instances(run, facts.StateIn(api.Scheduled))
			if err != nil {
				return err
			}
			if err := tx.unschedule(run, ready, "its DAG was paused"); err != nil {
				return err
			}
		}
		return nil
	})
}

// DeleteDag stops a DAG's tasks and deletes it with all its history. It returns warnings about the DAGs that relied on it.
func (s *State) DeleteDag(ctx context.Context, name string) (warnings []lineage.Finding, err error) {
	if err := authz.Require(ctx, authz.Author, name); err != nil {
		return nil, err
	}
	err = s.WriteAlone(ctx, func(tx *Tx) error {
		d, err := tx.dagRow(name)
		if err != nil {
			return err
		}
		if d.Synced && d.Active {
			return api.Errorf(api.Conflict, "DAG %s follows the file %s, and would come back: remove it from there first", name, d.File)
		}
		if _, warnings, err = tx.check(nil, []string{name}); err != nil {
			return err
		}
		runs, err := tx.FindRuns(dagrun.DagID(d.ID), dagrun.StateIn(facts.Unended...))
		if err != nil {
			return err
		}
		for _, run := range runs {
			run.StopCause = api.Canceled // as if aborted before, so that no teardown is spared
			if err := tx.abort(run, api.Canceled, change{reason: "its DAG was deleted", forced: true}); err != nil {
				return err
			}
		}
		if err := tx.DB.Dag.DeleteOneID(d.ID).Exec(ctx); err != nil {
			return fmt.Errorf("delete %s: %w", name, err)
		}
		if err := tx.Outdate(); err != nil {
			return err
		}
		return tx.dagChanged(name, api.Deleted, "deleteDag", "")
	})
	return warnings, err
}
