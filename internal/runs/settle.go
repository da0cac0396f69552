package runs

import (
	"encoding/json"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/facts"
)

// OutletDetails holds the details of a task's updates, by URI.
type OutletDetails map[string]json.RawMessage

// Settle does what is due once every instance of a task has ended well: its outlets, its SLA, and the runs held for it.
func (tx *Tx) Settle(in Instance, details OutletDetails) error {
	task, run := in.Task, in.Run
	if !task.UpdatesDatasets() && task.SLA == 0 && run.ClearedAt == nil && !in.Detail.HasJobs {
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

// SettleAgain lets go the runs that are held for a task which has succeeded, after news of its outside jobs.
func (tx *Tx) SettleAgain(in Instance) error {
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
		dataupdate.WithdrawnAtIsNil()).Exist(tx.Ctx)
	return true, !updated, err
}

// hasInstance reports whether any instance of an instance's task, in its run, matches.
func (tx *Tx) hasInstance(in Instance, where predicate.TaskInstance) (bool, error) {
	// The last indexes tend to end last, so this search from the end is short.
	found, err := tx.DB.TaskInstance.Query().Where(taskinstance.RunID(in.RunID), taskinstance.TaskName(in.TaskName), taskinstance.Callback(""), where).
		Order(ent.Desc(taskinstance.FieldMapIndex)).Limit(1).IDs(tx.Ctx)
	return len(found) > 0, err
}

func (tx *Tx) meetDeadline(run *Run, task string) error {
	_, err := tx.Later.Deadline.Delete().Where(deadline.RunID(run.ID), deadline.TaskName(task), deadline.AtGTE(tx.Now)).Exec(tx.Ctx)
	return err
}

func (tx *Tx) updateOutlets(in Instance, details OutletDetails) error {
	done := map[string]bool{}
	if in.Task.Dbt != nil {
		if err := tx.Models.Settle(in, done); err != nil {
			return err
		}
	}
	if len(in.Task.Outlets) == 0 {
		return nil
	}
	producer, err := tx.AsProducer(in)
	if err != nil {
		return err
	}
	var specs []datasets.UpdateSpec
	for _, uri := range in.Task.Outlets {
		if fresh, err := tx.datasets.FirstOfDataset(uri, done); err != nil {
			return err
		} else if fresh {
			specs = append(specs, datasets.UpdateSpec{URI: uri, Interval: in.Run.Interval(), Details: details[uri], Producer: producer})
		}
	}
	_, err = tx.datasets.Record(specs...)
	return err
}

// AsProducer describes a task instance as the maker of dataset updates.
func (tx *Tx) AsProducer(in Instance) (_ *datasets.Producer, err error) {
	run := in.Run
	producer := &datasets.Producer{Event: *run.Event(api.DatasetEvent, "", ""), Interval: run.Interval(), Claims: run.Claims}
	producer.Event.TaskName = in.TaskName
	if run.ClearedAt != nil {
		producer.Serve = func(update *ent.DataUpdate) ([]int, error) { return tx.serveHeld(update, in) }
	}
	if run.BackfillID != 0 {
		producer.Quiet, err = tx.DB.Backfill.Query().Where(backfill.ID(run.BackfillID), backfill.Downstream(false), backfill.StateEQ(backfill.StateRUNNING)).Exist(tx.Ctx)
	}
	return producer, err
}
