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

// expand reads a mapped task's lists and makes its instances agree with them. Without items, the one with index -1 says why.
func (tx *Tx) expand(run *Run, task *dag.Task) error {
	items, without, cause, err := tx.items(run, task)
	if err != nil {
		return err
	}
	instances, err := tx.Instances(run, taskinstance.TaskName(task.Name))
	if err != nil {
		return err
	}
	tx.Revise(run).TaskName = task.Name
	byIndex := make(map[int]Instance, len(instances))
	for _, in := range instances {
		byIndex[in.MapIndex] = in
	}
	if stand, ok := byIndex[-1]; ok && len(items) > 0 && stand.TryNumber == 0 {
		if err := tx.deleteInstance(stand); err != nil {
			return fmt.Errorf("expand %s: %w", task.Name, err)
		}
		delete(byIndex, -1)
	}
	var rows []*ent.TaskInstance
	for index, item := range items {
		in, ok := byIndex[index]
		if !ok {
			rows = append(rows, newInstance(run, task, index, item))
			continue
		}
		if in.State == api.Removed {
			if err := tx.Wipe(in, "its item is back"); err != nil {
				return err
			}
		}
		if in.Detail.Item == nil {
			in.Detail.Item = item
			tx.Save(in)
		}
	}
	if _, ok := byIndex[-1]; !ok && len(items) == 0 {
		rows = append(rows, newInstance(run, task, -1, nil))
	}
	if err := instanceInserter.Insert(tx.Conn, rows...); err != nil {
		return fmt.Errorf("expand %s: %w", task.Name, err)
	}
	for _, in := range instances {
		if _, kept := byIndex[in.MapIndex]; kept && (in.MapIndex >= len(items) || in.MapIndex < 0 && len(items) > 0) {
			if err := tx.remove(in, "its list no longer has this item"); err != nil {
				return err
			}
		}
	}
	if len(items) > 0 {
		return nil
	}
	stand, err := tx.Instances(run, taskinstance.TaskName(task.Name), taskinstance.MapIndex(-1))
	if err != nil {
		return err
	}
	stand[0].StopCause = ""
	if without != api.Skipped {
		stand[0].Error = commit.Storable(cause)
	}
	return tx.Move(stand[0], without, Change{Reason: cause, Forced: stand[0].State != api.None})
}

// remove sets aside an instance that its run no longer has a place for.
func (tx *Tx) remove(in Instance, reason string) error {
	if in.State == api.Removed {
		return nil
	}
	if in.State.Ended() {
		if err := tx.Archive(in, in.State); err != nil {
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
		if err := tx.deleteInstance(stand[0]); err != nil {
			return err
		}
	}
	tx.Revise(run)
	return instanceInserter.Insert(tx.Conn, newInstance(run, task, index, nil))
}

func (tx *Tx) deleteInstance(in Instance) error {
	delete(tx.instances, in.ID)
	_, err := tx.DB.TaskInstance.Delete().Where(taskinstance.ID(in.ID)).Exec(tx.Ctx)
	return err
}
