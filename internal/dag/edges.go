package dag

import (
	"slices"
	"strings"
)

// joinLinks turns links into edges between tasks. A group's first and last tasks follow from its inner edges,
// so the innermost links go first.
func (c *compiler) joinLinks() {
	if len(c.groups) > 0 {
		slices.SortStableFunc(c.links, func(a, b link) int { return b.depth - a.depth })
	}
	for _, l := range c.links {
		from, to := c.lastTasks(l.from), c.firstTasks(l.to)
		if !c.spendEdges(len(from)*len(to), l.place) {
			return
		}
		for _, down := range to {
			down.Upstream = append(down.Upstream, from...)
			for _, up := range from {
				up.Downstream = append(up.Downstream, down)
				if l.label == "" {
					continue
				}
				if down.Labels == nil {
					down.Labels = map[string]string{}
				}
				down.Labels[up.Name] = l.label
			}
		}
	}
	for _, group := range c.groups {
		c.firstTasks(group)
	}
}

// firstTasks returns the tasks that have nothing upstream of them inside the member.
func (c *compiler) firstTasks(m *member) []*Task {
	if m.first == nil {
		m.first = []*Task{}
		for _, inner := range c.tasks[m.from:m.to] {
			if !slices.ContainsFunc(inner.task.Upstream, m.holds) {
				m.first = append(m.first, inner.task)
			}
		}
	}
	return m.first
}

// lastTasks returns the tasks that an edge out of the member leaves from. As in Airflow, what follows a group waits
// for its work and not for its trailing teardowns.
func (c *compiler) lastTasks(m *member) []*Task {
	if m.task != nil {
		return c.firstTasks(m)
	}
	if m.last != nil {
		return m.last
	}
	m.last = []*Task{}
	seen := map[*Task]bool{}
	isWork := func(task *Task) bool { return m.holds(task) && !task.Teardown }
	var visit func(task *Task)
	visit = func(task *Task) {
		if seen[task] {
			return
		}
		seen[task] = true
		if !task.Teardown {
			if !slices.ContainsFunc(task.Downstream, isWork) {
				m.last = append(m.last, task)
			}
			return
		}
		for _, up := range task.Upstream {
			if m.holds(up) && !up.Setup {
				visit(up)
			}
		}
	}
	for _, inner := range c.tasks[m.from:m.to] {
		if !slices.ContainsFunc(inner.task.Downstream, m.holds) {
			visit(inner.task)
		}
	}
	return m.last
}

// sortTasks puts every task after its upstream tasks, keeping the written order where it can, and reports cycles.
func (c *compiler) sortTasks() {
	const placed = -1
	g := c.graph
	g.Tasks, g.byName = make([]*Task, 0, len(c.tasks)), make(map[string]*Task, len(c.tasks))
	depth := make([]int, len(c.tasks)) // 1 + its place in path, 0 before it is visited, or placed
	var path []*Task
	cycles := 0
	var visit func(task *Task)
	visit = func(task *Task) {
		path = append(path, task)
		depth[task.Index] = len(path)
		task.Upstream = inOrder(task.Upstream)
		for _, up := range task.Upstream {
			if at := depth[up.Index]; at == 0 {
				visit(up)
			} else if at != placed && cycles < 10 {
				cycles++
				c.reportCycle(path[at-1:])
			}
		}
		path, depth[task.Index] = path[:len(path)-1], placed
		g.Tasks = append(g.Tasks, task)
	}
	for _, m := range c.tasks {
		if depth[m.task.Index] == 0 {
			visit(m.task)
		}
	}
	for i, task := range g.Tasks {
		task.Index, g.byName[task.Name] = i, task
	}
	for _, task := range g.Tasks {
		task.Upstream, task.Downstream = inOrder(task.Upstream), inOrder(task.Downstream)
	}
}

// reportCycle takes tasks of which each depends on the next, and the last on the first.
func (c *compiler) reportCycle(loop []*Task) {
	names := []string{loop[0].Name}
	for _, task := range slices.Backward(loop) {
		names = append(names, task.Name)
	}
	if len(names) > 40 {
		names = slices.Concat(names[:20], []string{"…"}, names[len(names)-20:])
	}
	c.report(c.tasks[loop[0].Index].src.At("upstream"), "the tasks form a cycle (%s): remove one of these dependencies", strings.Join(names, " -> "))
}
