package state

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/hold"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// ClearOptions says how to clear.
type ClearOptions struct {
	FailedOnly    bool
	AcrossDags    bool
	LatestVersion bool
	DryRun        bool
}

// Clear has task instances run again, and returns their IDs. Their earlier tries and logs stay.
func (s *State) Clear(ctx context.Context, selection Selection, options ClearOptions) (ids []int, err error) {
	selection.failedOnly = options.FailedOnly
	err = s.Write(ctx, func(tx *Tx) error {
		parts, err := tx.selectRuns(selection, true)
		if err != nil {
			return err
		}
		parts = slices.DeleteFunc(parts, func(part *selected) bool { return len(part.instances) == 0 })
		var beyond consumers
		if options.AcrossDags {
			if parts, beyond, err = tx.followConsumers(parts); err != nil {
				return err
			}
		}
		ids = idsOf(parts)
		if options.DryRun {
			return nil
		}
		if err := holdInserter.Insert(tx.Conn, beyond.holds...); err != nil {
			return fmt.Errorf("hold the consumers: %w", err)
		}
		for _, part := range parts {
			if err := tx.clear(part, "cleared by "+authz.Caller(ctx).Name); err != nil {
				return err
			}
			for _, in := range part.instances {
				if beyond.onlyWait[in.ID] {
					in.Detail.Resumes = true
					tx.save(in)
				}
			}
			if options.LatestVersion {
				if err := tx.upgrade(part.run); err != nil {
					return err
				}
			}
			if err := tx.Audit("clear", part.run.Graph.Name, part.describe()); err != nil {
				return err
			}
		}
		return nil
	})
	return ids, err
}

// rerun clears a whole run.
func (tx *Tx) rerun(run *Run, reason string) error {
	instances, err := tx.Instances(run)
	if err != nil {
		return err
	}
	instances = slices.DeleteFunc(instances, func(in Instance) bool { return in.State == api.Removed })
	return tx.clear(&selected{run: run, whole: true, instances: instances}, reason)
}

// redo runs a whole run again with a conf, on the current version, and for at least an interval: it may have been made under another schedule.
func (tx *Tx) redo(run *Run, interval plan.Interval, conf json.RawMessage, reason string) error {
	run.Conf = conf
	if err := tx.DB.DagRun.Update().Where(dagrun.ID(run.ID)).SetConf(conf).Exec(tx.ctx); err != nil {
		return fmt.Errorf("change the conf of %s: %w", run.Name, err)
	}
	if run.void() || !run.interval().Holds(interval) {
		if err := tx.reshape(run, interval, nil); err != nil {
			return err
		}
	}
	if err := tx.rerun(run, reason); err != nil {
		return err
	}
	return tx.upgrade(run)
}

func (tx *Tx) clear(part *selected, reason string) error {
	run := part.run
	hadResults := run.State.Ended() || slices.ContainsFunc(part.instances, func(in Instance) bool { return in.State.Ended() })
	run.ClearedAt, run.Error, run.StopCause, run.common = &tx.Now, "", "", nil
	tx.revise(run)
	for _, in := range part.instances {
		if err := tx.reset(in, reason); err != nil {
			return err
		}
	}
	if hadResults {
		if err := tx.takeBack(run, part.taskNames()); err != nil {
			return err
		}
	}
	begun, err := tx.begunTasks(run)
	if err != nil {
		return err
	}
	if err := tx.dropInputs(run, part.taskNames(), begun); err != nil {
		return err
	}
	if run.State == api.RunRunning {
		// It keeps its place, unless it has to start afresh on what it consumes.
		if !part.whole && (len(begun) > 0 || len(run.Graph.Needs) == 0 && !run.startedByUpdates()) {
			return nil
		}
		ready, err := tx.Instances(run, facts.StateIn(api.Scheduled))
		if err == nil {
			err = tx.unschedule(run, ready, reason)
		}
		if err != nil {
			return err
		}
	}
	return tx.requeue(run, len(begun) == 0, reason)
}

// requeue sends a run back to wait for its needs and holds, and then for a place. afresh tells that no try of it stands.
func (tx *Tx) requeue(run *Run, afresh bool, reason string) error {
	if afresh {
		if err := tx.renewInputs(run); err != nil {
			return err
		}
	}
	waits, err := tx.DB.Hold.Query().Where(hold.RunID(run.ID), hold.TaskName("")).Exist(tx.ctx)
	if err != nil {
		return err
	}
	to := api.RunQueued
	if waits || len(run.Graph.Needs) > 0 {
		to = api.RunWaiting
	}
	run.StartedAt, run.ClockAt, run.Spent = nil, nil, 0
	return tx.moveRun(run, to, change{reason: reason, forced: true})
}

// upgrade moves a run to its DAG's current version, and makes its instances agree with that.
func (tx *Tx) upgrade(run *Run) error {
	d, err := tx.dag(run.Graph.Name)
	if err != nil || d.VersionID == run.VersionID {
		return err
	}
	if err := tx.DB.DagRun.Update().Where(dagrun.ID(run.ID)).SetVersionID(d.VersionID).Exec(tx.ctx); err != nil {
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
			present[in.TaskName], err = true, tx.move(in, api.None, change{reason: "its run moved to the current version"})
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
			if err := tx.wipe(back, "the current version has it again"); err != nil {
				return err
			}
		} else if !present[task.Name] {
			rows = append(rows, newInstance(run, task, -1, nil))
		}
	}
	return instanceInserter.Insert(tx.Conn, rows...)
}
