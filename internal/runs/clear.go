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
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// rerun clears a whole run.
func (tx *Tx) rerun(run *Run, reason string) error {
	instances, err := tx.Instances(run)
	if err != nil {
		return err
	}
	instances = slices.DeleteFunc(instances, func(in Instance) bool { return in.State == api.Removed })
	cleared := Cleared{Part: Part{Run: run, Tasks: TaskNames(instances)}, Whole: true, HadResults: HasResults(run, instances)}
	tx.NoteClear(run)
	if err := tx.Reset(reason, instances...); err != nil {
		return err
	}
	return tx.EndClear(reason, cleared)
}

// Redo runs a whole run again with a conf, on the current version, and for at least an interval: it may have been made under another schedule.
func (tx *Tx) Redo(run *Run, interval plan.Interval, conf json.RawMessage, reason string) error {
	run.Conf = conf
	if err := tx.Later.DagRun.Update().Where(dagrun.ID(run.ID)).SetConf(conf).Exec(tx.Ctx); err != nil {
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

// Part is some of a run's tasks.
type Part struct {
	Run   *Run
	Tasks []string
	Kept  []int // the updates of their dbt models that still count when the rest is taken back
}

// Cleared is the part of a run in which instances have been reset.
type Cleared struct {
	Part
	Whole      bool // they are all of them, so that the run starts afresh
	HadResults bool
}

// HasResults reports whether clearing some of a run's instances would take anything back.
func HasResults(run *Run, instances []Instance) bool {
	return run.State.Ended() || slices.ContainsFunc(instances, Instance.MayHaveResult)
}

// MayHaveResult reports whether the instance has ended, or is of a dbt task, which updates datasets before it does.
func (in Instance) MayHaveResult() bool {
	return in.State.Ended() || in.Task.Dbt != nil && in.TryNumber > 0
}

// NoteClear goes with the first reset of a run's instances for a clear, and again with EndClear if that is in a later transaction.
func (tx *Tx) NoteClear(run *Run) {
	run.ClearedAt, run.Error, run.StopCause, run.common = new(tx.Now), "", "", nil
	tx.Revise(run)
}

// EndClear takes back the results of instances that have been reset, and has their runs go on. It reads as often for many runs as for one.
func (tx *Tx) EndClear(reason string, all ...Cleared) error {
	var undone []Part
	cleared := make([]*Run, len(all))
	for i, c := range all {
		cleared[i] = c.Run
		if c.HadResults {
			undone = append(undone, c.Part)
		}
	}
	if err := tx.TakeBack(undone...); err != nil {
		return err
	}
	begun, err := tx.BegunTasks(cleared...)
	if err != nil {
		return err
	}
	var again []*Run
	for _, c := range all {
		run := c.Run
		if err := tx.dropInputs(run, c.Tasks, begun[run.ID]); err != nil {
			return err
		}
		if run.State == api.RunRunning {
			// It keeps its place, unless it has to start afresh on what it consumes.
			if !c.Whole && (len(begun[run.ID]) > 0 || len(run.Graph.Needs) == 0 && !run.startedByUpdates()) {
				continue
			}
			ready, err := tx.Instances(run, facts.StateIn(api.Scheduled))
			if err == nil {
				err = tx.Unschedule(run, ready, reason)
			}
			if err != nil {
				return err
			}
		}
		again = append(again, run)
	}
	return tx.Requeue(reason, begun, again...)
}

// Requeue sends runs back to wait for their needs and holds, and then for a place. Those in which nothing has begun start afresh.
func (tx *Tx) Requeue(reason string, begun Begun, all ...*Run) error {
	for chunk := range slices.Chunk(all, store.Chunk) {
		afresh := slices.DeleteFunc(slices.Clone(chunk), func(run *Run) bool { return len(begun[run.ID]) > 0 })
		if err := tx.renewInputs(afresh); err != nil {
			return err
		}
		held, err := tx.DB.Hold.Query().Where(hold.RunIDIn(idsOf(chunk)...), hold.TaskName("")).Unique(true).Select(hold.FieldRunID).Ints(tx.Ctx)
		if err != nil {
			return err
		}
		for _, run := range chunk {
			to := api.RunQueued
			if len(run.Graph.Needs) > 0 || slices.Contains(held, run.ID) {
				to = api.RunWaiting
			}
			run.StartedAt, run.ClockAt, run.Spent = nil, nil, 0
			if err := tx.MoveRun(run, to, Change{Reason: reason, Forced: true}); err != nil {
				return err
			}
		}
	}
	return nil
}

func idsOf(all []*Run) []int {
	ids := make([]int, len(all))
	for i, run := range all {
		ids[i] = run.ID
	}
	return ids
}

// Upgrade moves a run to its DAG's current version, and makes its instances agree with that.
func (tx *Tx) Upgrade(run *Run) error {
	d, err := tx.dags.Get(run.Graph.Name)
	if err != nil || d.VersionID == run.VersionID {
		return err
	}
	if err := tx.Later.DagRun.Update().Where(dagrun.ID(run.ID)).SetVersionID(d.VersionID).Exec(tx.Ctx); err != nil {
		return fmt.Errorf("move %s to the current version: %w", run.Name, err)
	}
	run.VersionID, run.Graph, run.common = d.VersionID, d.Graph, nil
	if err := tx.renameTasks(run); err != nil {
		return err
	}
	instances, err := tx.Instances(run)
	if err != nil {
		return err
	}
	present, removed := map[string]bool{}, map[string]Instance{}
	for _, in := range instances {
		task := d.Graph.Task(in.TaskName)
		switch {
		case task == nil || task.Expand == nil && in.MapIndex >= 0:
			err = tx.remove(in, Change{Reason: "the current version does not have it"})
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
			if err := tx.Wipe("the current version has it again", back); err != nil {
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
	return sets.Distinct(names)
}
