package coverage

import "slices"

// order records which run was planned for the sake of which, so that steps can be listed upstream first. The order in which
// they are found will not do: one task of a run may be cleared before the sources of a later one are looked at.
//
// A node is a run, or the key of new runs.
type order struct {
	current any // the node that is being planned, or nil
	sources map[any][]any
	stepsOf map[any][]*Step
	placed  []any // the nodes that have steps, as they were found
}

// enter notes that the current node is made from what a key stands for, and goes on to that. It returns the node to go back to.
func (o *order) enter(key any) (outer any) {
	node := key
	switch of := key.(type) {
	case result:
		node = of.run
	case newRun:
		of.task = ""
		node = of
	}
	outer, o.current = o.current, node
	if known := o.sources[outer]; outer != nil && outer != node && (len(known) == 0 || known[len(known)-1] != node) {
		o.sources[outer] = append(known, node)
	}
	return outer
}

func (o *order) leave(outer any) { o.current = outer }

func (o *order) ignoreSource(source any) {
	o.sources[o.current] = slices.DeleteFunc(o.sources[o.current], func(node any) bool { return node == source })
}

// place gives a step to the current node.
func (o *order) place(step *Step) {
	o.stepsOf[o.current], o.placed = append(o.stepsOf[o.current], step), append(o.placed, o.current)
}

// upstreamFirst lists each step after those that it is made from, and otherwise as they were found.
func (o *order) upstreamFirst() (steps []*Step) {
	seen := map[any]bool{}
	var visit func(nodes []any)
	visit = func(nodes []any) {
		for _, node := range nodes {
			if !seen[node] {
				seen[node] = true
				visit(o.sources[node])
				steps = append(steps, o.stepsOf[node]...)
			}
		}
	}
	visit(o.placed)
	return steps
}
