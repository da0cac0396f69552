package runs

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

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

	without api.TaskState // what the instance with index -1 ends as if there are no items
	cause   string
}

// expand reads a mapped task's lists and begins to make its instances agree with them. It returns what is left to do, if anything.
func (tx *Tx) expand(asker Instance) (_ *Expansion, err error) {
	e := Expansion{asker: asker.ID, task: asker.Task}
	if e.items, e.without, e.cause, err = tx.items(asker.Run, asker.Task); err != nil {
		return nil, err
	}
	return tx.Expand(asker.Run, e)
}

// Expand takes an expansion's next step, and returns what is left of it. The last step revises the run.
func (tx *Tx) Expand(run *Run, e Expansion) (*Expansion, error) {
	if err := tx.checkNotFrozen(run.DagID, []api.Input{{RunID: run.ID}}); err != nil {
		return nil, err
	}
	end := e.next + expandAtOnce
	instances, err := tx.Instances(run, taskinstance.TaskName(e.task.Name), taskinstance.MapIndexGTE(e.next), taskinstance.MapIndexLT(end))
	if err != nil {
		return nil, err
	}
	present := map[int]bool{}
	for _, in := range instances {
		present[in.MapIndex] = true
	}
	var rows []*ent.TaskInstance
	for index := e.next; index < min(end, len(e.items)); index++ {
		if !present[index] {
			rows = append(rows, newInstance(run, e.task, index, e.items[index]))
		}
	}
	if err := instanceInserter.Insert(tx.Conn, rows...); err != nil {
		return nil, fmt.Errorf("expand %s: %w", e.task.Name, err)
	}
	last := end >= len(e.items) && !present[end-1]
	if last {
		tx.Revise(run).TaskName = e.task.Name
	} else {
		tx.Emit(run.Event(api.RunEditEvent, api.Noted, "")) // for other servers, which remember IDs
	}
	for _, in := range instances {
		if in.ID != e.asker {
			if err := tx.giveItem(in, e.items, Change{Unsettled: true}); err != nil { // nothing is settled while the asker waits
				return nil, fmt.Errorf("expand %s: %w", e.task.Name, err)
			}
		}
	}
	if last {
		return nil, tx.endExpansion(run, e)
	}
	e.next = end
	return &e, nil
}

// endExpansion deals with the instance that asked, and with that of index -1, which says why if there are no items.
func (tx *Tx) endExpansion(run *Run, e Expansion) error {
	isStand := taskinstance.And(taskinstance.RunID(run.ID), taskinstance.TaskName(e.task.Name), taskinstance.MapIndex(-1), taskinstance.Callback(""))
	instances, err := tx.FindInstances(taskinstance.Or(taskinstance.ID(e.asker), isStand))
	if err != nil {
		return err
	}
	at := slices.IndexFunc(instances, func(in Instance) bool { return in.MapIndex < 0 })
	if at < 0 && len(e.items) == 0 {
		row := newInstance(run, e.task, -1, nil)
		if err := instanceInserter.Insert(tx.Conn, row); err != nil {
			return fmt.Errorf("expand %s: %w", e.task.Name, err)
		}
		at, instances = len(instances), append(instances, Instance{tx.adopt(row), run, e.task})
	}
	for _, in := range instances {
		if err := tx.giveItem(in, e.items, Change{}); err != nil {
			return fmt.Errorf("expand %s: %w", e.task.Name, err)
		}
	}
	if len(e.items) > 0 {
		return nil
	}
	stand := instances[at]
	stand.StopCause = ""
	if e.without != api.Skipped {
		stand.Error = commit.Storable(e.cause)
	}
	return tx.Move(stand, e.without, Change{Reason: e.cause, Forced: stand.State != api.None})
}

// giveItem makes an instance that was there before agree with its task's list.
func (tx *Tx) giveItem(in Instance, items []json.RawMessage, how Change) error {
	switch {
	case in.MapIndex < 0 && len(items) == 0:
		return nil
	case in.MapIndex < 0 && in.TryNumber == 0:
		return tx.DeleteInstances([]int{in.ID})
	case in.MapIndex < 0 || in.MapIndex >= len(items):
		how.Reason = "its list no longer has this item"
		return tx.remove(in, how)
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
func (tx *Tx) remove(in Instance, how Change) error {
	if in.State == api.Removed {
		return nil
	}
	if in.State.Ended() {
		if err := tx.Archive(in.State, in); err != nil {
			return err
		}
	}
	in.StopCause, how.Forced = "", true
	return tx.Move(in, api.Removed, how)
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
