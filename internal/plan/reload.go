package plan

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// Outdate notes that a task has been expanded, so that only its instances need be read again.
// It returns false if the whole run must be.
func (r *Run) Outdate(name string) bool {
	task := r.Graph.Task(name)
	if task == nil || !r.Loaded() {
		return false
	}
	if t := &r.tasks[task.Index]; !t.outdated {
		t.outdated, r.outdated = true, append(r.outdated, task)
	}
	return true
}

// Outdated lists the tasks whose instances Reload must be given before the run is planned.
func (r *Run) Outdated() []*dag.Task { return r.outdated }

// Reload replaces the instances of the outdated tasks, and has them and those after them judged again.
func (r *Run) Reload(instances []*Instance) {
	for _, task := range r.outdated {
		t := &r.tasks[task.Index]
		r.passOn(task, -1)
		for _, old := range t.instances {
			r.count(old, -1)
			r.blockByPast(old, false)
			delete(r.byID, old.ID)
			old.State = api.Removed // for the queue and the alarms, which may still hold it
		}
		t.instances, t.expanding, t.outdated = nil, false, false
	}
	slices.SortStableFunc(instances, byMapIndex)
	for _, inst := range instances {
		r.add(inst)
	}
	for _, task := range r.outdated {
		t := &r.tasks[task.Index]
		r.passOn(task, 1)
		for _, inst := range t.instances {
			r.touch(inst)
		}
		for _, after := range slices.Concat(task.Downstream, t.scope) {
			r.reachAll(after)
		}
	}
	r.outdated = nil
}
