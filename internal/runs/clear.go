package runs

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/hold"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// rerun clears a whole run.
func (tx *Tx) rerun(run *Run, reason string) error {
	instances, err := tx.Instances(run)
	if err != nil {
		return err
	}
	instances = slices.DeleteFunc(instances, func(in Instance) bool { return in.State == api.Removed })
	return tx.Clear(run, instances, true, reason)
}

// Redo runs a whole run again with a conf, on the current version, and for at least an interval: it may have been made under another schedule.
func (tx *Tx) Redo(run *Run, interval plan.Interval, conf json.RawMessage, reason string) error {
	run.Conf = conf
	if err := tx.DB.DagRun.Update().Where(dagrun.ID(run.ID)).SetConf(conf).Exec(tx.Ctx); err != nil {
		return fmt.Errorf("change the conf of %s: %w", run.Name, err)
	}
	if run.Void() || !run.Interval().Holds(interval) {
		if err := tx.reshape(run, interval, nil); err != nil {
			return err
		}
	}
	if err := tx.rerun(run, reason); err != nil {
		return err
	}
	return tx.Upgrade(run)
}

// Clear has some of a run's instances run again. whole tells that they are all of them, so that the run starts afresh.
func (tx *Tx) Clear(run *Run, instances []Instance, whole bool, reason string) error {
	hadResults := run.State.Ended() || slices.ContainsFunc(instances, func(in Instance) bool { return in.State.Ended() })
	run.ClearedAt, run.Error, run.StopCause, run.common = new(tx.Now), "", "", nil
	tx.Revise(run)
	for _, in := range instances {
		if err := tx.Reset(in, reason); err != nil {
			return err
		}
	}
	if hadResults {
		if err := tx.TakeBack(run, TaskNames(instances)); err != nil {
			return err
		}
	}
	begun, err := tx.BegunTasks(run)
	if err != nil {
		return err
	}
	if err := tx.dropInputs(run, TaskNames(instances), begun); err != nil {
		return err
	}
	if run.State == api.RunRunning {
		// It keeps its place, unless it has to start afresh on what it consumes.
		if !whole && (len(begun) > 0 || len(run.Graph.Needs) == 0 && !run.startedByUpdates()) {
			return nil
		}
		ready, err := tx.Instances(run, facts.StateIn(api.Scheduled))
		if err == nil {
			err = tx.Unschedule(run, ready, reason)
		}
		if err != nil {
			return err
		}
	}
	return tx.Requeue(run, len(begun) == 0, reason)
}

// Requeue sends a run back to wait for its needs and holds, and then for a place. afresh tells that no try of it stands.
func (tx *Tx) Requeue(run *Run, afresh bool, reason string) error {
	if afresh {
		if err := tx.renewInputs(run); err != nil {
			return err
		}
	}
	waits, err := tx.DB.Hold.Query().Where(hold.RunID(run.ID), hold.TaskName("")).Exist(tx.Ctx)
	if err != nil {
		return err
	}
	to := api.RunQueued
	if waits || len(run.Graph.Needs) > 0 {
		to = api.RunWaiting
	}
	run.StartedAt, run.ClockAt, run.Spent = nil, nil, 0
	return tx.MoveRun(run, to, Change{Reason: reason, Forced: true})
}

// Upgrade moves a run to its DAG's current version, and makes its instances agree with that.
func (tx *Tx) Upgrade(run *Run) error {
	d, err := tx.dags.Get(run.Graph.Name)
	if err != nil || d.VersionID == run.VersionID {
		return err
	}
	if err := tx.DB.DagRun.Update().Where(dagrun.ID(run.ID)).SetVersionID(d.VersionID).Exec(tx.Ctx); err != nil {
		return fmt.Errorf("move %s to the current version: %w", run.Name, err)
	}
	run.VersionID, run.Graph, run.common = d.VersionID, d.Graph, nil
	instances, err := tx.Instances(run)
	if err != nil {
		return err
	}
	present, removed := map[string]bool{}, map[string]Instance{}
	for _, in := range instances {
		task := d.Graph.Task(in.TaskName)
		switch {
		case task == nil || task.Expand == nil && in.MapIndex >= 0:
			err = tx.remove(in, "the current version does not have it")
		case in.State == api.Scheduled: // the scheduler judges it again, as the task that it now is
			present[in.TaskName], err = true, tx.Move(in, api.None, Change{Reason: "its run moved to the current version"})
		case in.State != api.Removed:
			present[in.TaskName] = true
		case in.MapIndex < 0:
			removed[in.TaskName] = in
		}
		if err != nil {
			return err
		}
	}
	var rows []*ent.TaskInstance
	for _, task := range d.Graph.Tasks {
		if back, ok := removed[task.Name]; ok && !present[task.Name] {
			if err := tx.Wipe(back, "the current version has it again"); err != nil {
				return err
			}
		} else if !present[task.Name] {
			rows = append(rows, newInstance(run, task, -1, nil))
		}
	}
	return instanceInserter.Insert(tx.Conn, rows...)
}

// TaskNames lists, in order, the tasks of some instances.
func TaskNames(instances []Instance) []string {
	names := make([]string, len(instances))
	for i, in := range instances {
		names[i] = in.TaskName
	}
	slices.Sort(names)
	return slices.Compact(names)
}
