package runs

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// expandAtOnce is how many items one step of an expansion deals with.
const expandAtOnce = 500

// Expansion is the work that is left of making a mapped task's instances agree with its list.
//
// The instance that asked for it gets its item, or is removed, only in the last step. So if the rest is lost, as in a crash,
// the scheduler still finds one that asks, and it begins again.
type Expansion struct {
	asker int
	task  *dag.Task
	items []json.RawMessage
	next  int
}

// expand reads a mapped task's lists and begins to make its instances agree with them. It returns what is left to do, if anything.
// Without items, the instance with index -1 says why.
func (tx *Tx) expand(asker Instance) (*Expansion, error) {
	run, task := asker.Run, asker.Task
	items, without, cause, err := tx.items(run, task)
	if err != nil {
		return nil, err
	}
	left, err := tx.Expand(run, Expansion{asker: asker.ID, task: task, items: items})
	if err != nil || len(items) > 0 {
		return left, err
	}
	stand, err := tx.Instances(run, taskinstance.TaskName(task.Name), taskinstance.MapIndex(-1))
	if err != nil {
		return nil, err
	}
	stand[0].StopCause = ""
	if without != api.Skipped {
		stand[0].Error = commit.Storable(cause)
	}
	return nil, tx.Move(stand[0], without, Change{Reason: cause, Forced: stand[0].State != api.None})
}

// Expand takes an expansion's next step, and returns what is left of it. The last step revises the run.
func (tx *Tx) Expand(run *Run, e Expansion) (left *Expansion, _ error) {
	end := min(e.next+expandAtOnce, len(e.items))
	last := end == len(e.items)
	window := taskinstance.And(taskinstance.MapIndexGTE(e.next), taskinstance.MapIndexLT(end))
	if last {
		window = taskinstance.MapIndexGTE(e.next)
	}
	instances, err := tx.Instances(run, taskinstance.TaskName(e.task.Name), window)
	if err == nil && last {
		var earlier []Instance
		earlier, err = tx.FindInstances(taskinstance.Or(taskinstance.And(taskinstance.ID(e.asker), taskinstance.MapIndexLT(e.next)),
			taskinstance.And(taskinstance.RunID(run.ID), taskinstance.TaskName(e.task.Name), taskinstance.MapIndex(-1), taskinstance.Callback(""))))
		instances = append(earlier, instances...)
		tx.Revise(run).TaskName = e.task.Name
	}
	if err != nil {
		return nil, err
	}
	present := map[int]bool{}
	for _, in := range instances {
		present[in.MapIndex] = true
		if in.ID == e.asker && !last {
			continue
		}
		if err := tx.giveItem(in, e.items); err != nil {
			return nil, fmt.Errorf("expand %s: %w", e.task.Name, err)
		}
	}
	var rows []*ent.TaskInstance
	for ; e.next < end; e.next++ {
		if !present[e.next] {
			rows = append(rows, newInstance(run, e.task, e.next, e.items[e.next]))
		}
	}
	if len(e.items) == 0 && !present[-1] {
		rows = append(rows, newInstance(run, e.task, -1, nil))
	}
	if !last {
		left = &e
		tx.Emit(run.Event(api.RunEditEvent, api.Noted, "")) // for other servers, which remember IDs
	}
	return left, instanceInserter.Insert(tx.Conn, rows...)
}

// giveItem makes an instance that was there before agree with its task's list.
func (tx *Tx) giveItem(in Instance, items []json.RawMessage) error {
	switch {
	case in.MapIndex < 0 && len(items) == 0:
		return nil
	case in.MapIndex < 0 && in.TryNumber == 0:
		return tx.DeleteInstances([]int{in.ID})
	case in.MapIndex < 0 || in.MapIndex >= len(items):
		return tx.remove(in, "its list no longer has this item")
	case in.State == api.Removed:
		if err := tx.Wipe("its item is back", in); err != nil {
			return err
		}
	}
	if in.Detail.Item == nil {
		in.Detail.Item = items[in.MapIndex]
		tx.Save(in)
	}
	return nil
}

// remove sets aside an instance that its run no longer has a place for.
func (tx *Tx) remove(in Instance, reason string) error {
	if in.State == api.Removed {
		return nil
	}
	if in.State.Ended() {
		if err := tx.Archive(in.State, in); err != nil {
			return err
		}
	}
	in.StopCause = ""
	return tx.Move(in, api.Removed, Change{Reason: reason, Forced: true})
}

var errNoList = errors.New("no list")

// items returns a mapped task's items or, if it has none, the state that it ends in and why.
func (tx *Tx) items(run *Run, task *dag.Task) (items []json.RawMessage, without api.TaskState, cause string, err error) {
	source := tx.source(run, task, -1)
	items, fault := plan.Items(task.Expand, func(axis dag.Axis) (json.RawMessage, error) {
		var value api.Value
		if value, err = source.XCom(api.XComQuery{Task: axis.From.Name, Key: axis.Key}); err != nil {
			return nil, err
		}
		if value.Secret {
			return nil, fmt.Errorf("the list that task %s gave holds a secret, which items cannot keep", axis.From.Name)
		}
		if !value.Found {
			without, cause = api.UpstreamFailed, fmt.Sprintf("task %s left no XCom %s to expand over", axis.From.Name, axis.Key)
			if states := tx.Facts().States(run.ID, axis.From.Name); len(states) == 1 && states[0] == api.Skipped {
				without, cause = api.Skipped, "the task that makes its list was skipped"
			}
			return nil, errNoList
		}
		return value.Value, nil
	})
	switch {
	case err != nil && api.CodeOf(err) == "":
		return nil, "", "", err
	case errors.Is(fault, errNoList):
		return nil, without, cause, nil
	case fault != nil:
		return nil, api.Failed, fault.Error(), nil
	}
	return items, api.Skipped, "its list is empty", nil
}

// AddInstance makes one item of a mapped task, in place of the instance that stood for all items if that has had no try.
func (tx *Tx) AddInstance(run *Run, task *dag.Task, index int, stand []Instance) error {
	if len(stand) > 0 && stand[0].TryNumber == 0 {
		if err := tx.DeleteInstances([]int{stand[0].ID}); err != nil {
			return err
		}
	}
	tx.Revise(run)
	return instanceInserter.Insert(tx.Conn, newInstance(run, task, index, nil))
}
