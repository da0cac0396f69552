package plan

import (
	"encoding/json"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// maxFirstItems bounds the items that a task has from the start. A longer list is expanded later, in steps.
const maxFirstItems = 1000

// FirstItems returns the items that a task has as its run is made. With none, it has one instance, whose index is -1.
func FirstItems(task *dag.Task) []json.RawMessage {
	if task.Expand == nil || !Literal(task.Expand) {
		return nil
	}
	items, _ := Items(task.Expand, nil) // a fault shows when the scheduler expands it
	if len(items) > maxFirstItems {
		return nil
	}
	return items
}

// MadeRun is a run as it was made.
type MadeRun struct {
	RunFact
	FirstID int // of its instances, whose IDs follow the order of the tasks and their items
}

// Instances returns the instances that it was made with.
func (m *MadeRun) Instances() (instances []*Instance) {
	add := func(task *dag.Task, index int) {
		instances = append(instances, &Instance{ID: m.FirstID + len(instances), Task: task, MapIndex: index, State: api.None, HasItem: index >= 0})
	}
	for _, task := range m.Graph.Tasks {
		items := FirstItems(task)
		if len(items) == 0 {
			add(task, -1)
		}
		for index := range items {
			add(task, index)
		}
	}
	return instances
}
