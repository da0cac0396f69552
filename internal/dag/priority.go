package dag

import (
	"iter"
	"slices"

	"github.com/freshet-dev/freshet/internal/dag/reach"
)

// prioritize replaces each task's own weight with its priority under its weight rule.
func (c *compiler) prioritize() {
	tasks := c.graph.Tasks
	var below, above []int
	for _, m := range c.tasks {
		if m.rule == weightUpstream && above == nil {
			above = reachedWeights(tasks, slices.Backward, func(t *Task) []*Task { return t.Upstream })
		} else if m.rule != weightUpstream && m.rule != weightAbsolute && below == nil {
			below = reachedWeights(tasks, slices.All, func(t *Task) []*Task { return t.Downstream })
		}
	}
	for _, m := range c.tasks {
		switch m.rule {
		case weightAbsolute:
		case weightUpstream:
			m.task.Priority = above[m.task.Index]
		default:
			m.task.Priority = below[m.task.Index]
		}
	}
}

func reachedWeights(tasks []*Task, order func([]*Task) iter.Seq2[int, *Task], next func(*Task) []*Task) []int {
	return reach.Weights(tasks, order, next, func(t *Task) (index, weight int) { return t.Index, t.Priority })
}
