package lineage

import "slices"

// circuit is a graph of gates, each of which settles once all of its inputs have, or any one of them.
// What never settles is held up by a loop. For a deadlock, to settle is to finish; for an endless loop, to come to rest.
type circuit []gate

type gate struct {
	inputs []int32
	either bool // one settled input is enough
}

// stuck reports which gates never settle. A gate with no inputs settles at once.
func (c circuit) stuck() []bool {
	missing := make([]int, len(c))
	outputs := make([][]int32, len(c))
	var settled []int32
	for i, g := range c {
		missing[i] = len(g.inputs)
		if g.either {
			missing[i] = min(missing[i], 1)
		}
		if missing[i] == 0 {
			settled = append(settled, int32(i))
		}
		for _, input := range g.inputs {
			outputs[input] = append(outputs[input], int32(i))
		}
	}
	for next := 0; next < len(settled); next++ {
		for _, output := range outputs[settled[next]] {
			missing[output]--
			if missing[output] == 0 {
				settled = append(settled, output)
			}
		}
	}
	stuck := make([]bool, len(c))
	for i := range stuck {
		stuck[i] = missing[i] > 0
	}
	return stuck
}

// knots numbers the strongly connected components of the stuck gates from 1, by Tarjan's method. The rest get 0.
func (c circuit) knots() []int32 {
	stuck := c.stuck()
	knot, order := make([]int32, len(c)), make([]int32, len(c))
	var open []int32
	var seen int32
	var search func(i int32) (lowest int32)
	search = func(i int32) int32 {
		seen++
		order[i] = seen
		lowest, depth := seen, len(open)
		open = append(open, i)
		for _, input := range c[i].inputs {
			switch {
			case !stuck[input] || knot[input] != 0:
			case order[input] == 0:
				lowest = min(lowest, search(input))
			default:
				lowest = min(lowest, order[input])
			}
		}
		if lowest == order[i] {
			for _, member := range open[depth:] {
				knot[member] = lowest
			}
			open = open[:depth]
		}
		return lowest
	}
	for i := range c {
		if stuck[i] && order[i] == 0 {
			search(int32(i))
		}
	}
	return knot
}

// loop returns a shortest way from a gate back to itself, inside its knot: each gate is followed by one of its inputs,
// and the last has the first as an input. It is nil if the gate is only held up by a loop elsewhere.
func (c circuit) loop(from int32, knot []int32) []int32 {
	parent := map[int32]int32{from: none}
	for queue := []int32{from}; len(queue) > 0; queue = queue[1:] {
		for _, input := range c[queue[0]].inputs {
			if input == from {
				var route []int32
				for i := queue[0]; i != none; i = parent[i] {
					route = append(route, i)
				}
				slices.Reverse(route)
				return route
			}
			if _, seen := parent[input]; !seen && knot[input] == knot[from] {
				parent[input] = queue[0]
				queue = append(queue, input)
			}
		}
	}
	return nil
}
