package state

import (
	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
)

// settle does what is due once every instance of a task has ended well: its outlets, its SLA, and the runs held for it.
func (tx *Tx) settle(in Instance, details outletDetails) error {
	task, run := in.Task, in.Run
	if len(task.Outlets) == 0 && task.SLA == 0 && run.ClearedAt == nil && !in.Detail.HasJobs {
		return nil
	}
	succeeded, due := in.State == api.Success, true
	if in.MapIndex >= 0 || task.Expand != nil {
		unfinished, err := tx.hasInstance(in, notEndedWell)
		if unfinished || err != nil {
			return err
		}
		if succeeded, due, err = tx.outcomeOfItems(in); err != nil {
			return err
		}
	}
	if succeeded && due {
		if err := tx.updateOutlets(in, details); err != nil {
			return err
		}
	}
	unwritten := !succeeded && run.Graph.Task(task.Name) != nil
	if succeeded && (run.ClearedAt != nil || in.Detail.HasJobs) {
		var err error
		if unwritten, err = tx.restoreUnbuilt(in); err != nil {
			return err
		}
	}
	if task.SLA > 0 {
		if err := tx.meetDeadline(run, task.Name); err != nil {
			return err
		}
	}
	return tx.releaseHolds(in, unwritten)
}

// settleAgain lets go the runs that are held for a task which has succeeded, after news of its outside jobs.
func (tx *Tx) settleAgain(in Instance) error {
	unfinished, err := tx.hasInstance(in, notEndedWell)
	if unfinished || err != nil {
		return err
	}
	unwritten, err := tx.restoreUnbuilt(in)
	if err != nil {
		return err
	}
	return tx.releaseHolds(in, unwritten)
}

var notEndedWell = taskinstance.Or(taskinstance.Not(facts.StateIn(api.Success, api.Skipped, api.Removed)), facts.CountsAsFailed)

// outcomeOfItems reports, of a mapped task whose items have all ended well, whether one succeeded, and whether its outlets
// have yet to be updated. A tracked task's items are heard of one by one, so each may be its last.
func (tx *Tx) outcomeOfItems(in Instance) (succeeded, due bool, err error) {
	succeeded = in.State == api.Success
	if !succeeded {
		succeeded, err = tx.hasInstance(in, facts.StateIn(api.Success))
	}
	if err != nil || !succeeded || len(in.Task.Outlets) == 0 || in.Run.Revision == 0 || in.Run.Graph.TrackOnly {
		return succeeded, true, err
	}
	updated, err := tx.DB.DataUpdate.Query().Where(dataupdate.RunID(in.RunID), dataupdate.TaskName(in.TaskName), dataupdate.CreatedBy(""),
		dataupdate.WithdrawnAtIsNil()).Exist(tx.ctx)
	return true, !updated, err
}

// hasInstance reports whether any instance of an instance's task, in its run, matches.
func (tx *Tx) hasInstance(in Instance, where predicate.TaskInstance) (bool, error) {
	// The last indexes tend to end last, so this search from the end is short.
	found, err := tx.DB.TaskInstance.Query().Where(taskinstance.RunID(in.RunID), taskinstance.TaskName(in.TaskName), taskinstance.Callback(""), where).
		Order(ent.Desc(taskinstance.FieldMapIndex)).Limit(1).IDs(tx.ctx)
	return len(found) > 0, err
}

func (tx *Tx) meetDeadline(run *Run, task string) error {
	_, err := tx.DB.Deadline.Delete().Where(deadline.RunID(run.ID), deadline.TaskName(task), deadline.AtGTE(tx.Now)).Exec(tx.ctx)
	return err
}
