package dag

import "slices"

// scopeSetups fills in Setups and Teardowns. A setup's scope is the tasks that lie between it and one of its
// teardowns, or everything downstream of it if it has none.
func (c *compiler) scopeSetups() {
	tasks := c.graph.Tasks
	if !slices.ContainsFunc(tasks, func(t *Task) bool { return t.Setup }) {
		return
	}
	below, inside := make([]*Task, len(tasks)), make([]*Task, len(tasks)) // the setup that last marked each task
	for _, setup := range tasks {
		if !setup.Setup {
			continue
		}
		var teardowns []*Task
		end := len(tasks)
		for _, down := range setup.Downstream {
			if down.Teardown {
				teardowns, end = append(teardowns, down), down.Index
			}
		}
		scope, steps := reachable([]*Task{setup}, func(t *Task) []*Task { return t.Downstream }, func(t *Task) bool {
			fresh := t.Index < end && below[t.Index] != setup
			below[t.Index] = setup
			return fresh
		})
		if teardowns != nil {
			var more int
			scope, more = reachable(teardowns, func(t *Task) []*Task { return t.Upstream }, func(t *Task) bool {
				fresh := below[t.Index] == setup && inside[t.Index] != setup
				inside[t.Index] = setup
				return fresh
			})
			steps += more + len(scope)*len(teardowns)
		}
		if !c.spend(&c.spent.scopeSteps, steps, maxScopeSteps, c.byName[setup.Name].src, "edges below setups, counted once for each setup") {
			return
		}
		setup.Teardowns = append(setup.Teardowns, teardowns...)
		for _, task := range scope {
			if !task.Teardown {
				task.Setups, task.Teardowns = append(task.Setups, setup), append(task.Teardowns, teardowns...)
			}
		}
	}
	for _, task := range tasks {
		task.Teardowns = inOrder(task.Teardowns)
	}
}

// reachable returns the tasks that next leads to from start and enter admits, and how many edges it followed.
// enter must admit a task at most once.
func reachable(start []*Task, next func(*Task) []*Task, enter func(*Task) bool) (found []*Task, steps int) {
	found = slices.Clone(start)
	for i := 0; i < len(found); i++ {
		for _, other := range next(found[i]) {
			steps++
			if enter(other) {
				found = append(found, other)
			}
		}
	}
	return found[len(start):], steps
}
