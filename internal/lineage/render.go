package lineage

import "slices"

// maxBridgeSteps bounds the work of bridging, which is quadratic when many returned nodes
// lead into one long stretch of nodes that are left out. It is about a second.
const maxBridgeSteps = 100_000_000

// pair is an edge between two places in the answer, in the direction of the walk.
type pair struct {
	from, to int32
	kind     linkKind
}

// render adds the visits of one direction to the answer.
func (w *walker) render() {
	w.renderNodes()
	if w.query.NoEdges {
		return
	}
	w.pairs = w.pairs[:0]
	budget := maxBridgeSteps + len(w.steps)
	for i := range w.visits {
		if w.visits[i].kept && !w.trace(int32(i), &budget) {
			w.result.Truncated = true
			break
		}
	}
	w.result.Edges = slices.Grow(w.result.Edges, len(w.pairs))
	for _, p := range w.pairs {
		from, to := p.from, p.to
		if w.side == up {
			from, to = to, from
		}
		w.result.Edges = append(w.result.Edges, Edge{From: w.result.Nodes[from].Name, To: w.result.Nodes[to].Name, Kind: edgeKindOf[p.kind],
			fromRole: w.roles[from], toRole: w.roles[to]})
	}
}

func (w *walker) renderNodes() {
	asked := nodeID(none)
	if uri := w.query.From.Dataset; uri != "" {
		asked = w.graph.ids[datasetRole][uri]
	}
	nodes := slices.Grow(w.result.Nodes, len(w.shown)-len(w.result.Nodes))
	for i := range w.visits {
		v := &w.visits[i]
		if !v.kept {
			continue
		}
		if place := int(w.place(v)); place < len(nodes) {
			nodes[place].Depth = min(nodes[place].Depth, int(v.depth))
			continue
		}
		n := &w.graph.nodes[v.shownAs]
		shown := Node{Kind: kindOf[n.role], Name: n.name, Depth: int(v.depth)}
		if v.node == asked {
			shown.Name = w.query.From.Dataset
		}
		nodes, w.roles = append(nodes, shown), append(w.roles[:len(nodes)], n.role)
	}
	w.result.Nodes = nodes
}

func (w *walker) place(v *visit) int32 { return w.marks[v.shownAs].answer - 1 }

// trace finds the edges from one kept visit to the nearest kept ones. It reports whether the limits allowed them all.
func (w *walker) trace(i int32, budget *int) bool {
	from := &w.visits[i]
	from.stamp = i + 1
	// The direct steps are taken first, so that a pair that is joined both ways gets the direct kind.
	w.stack = append(w.stack[:0], step{i, memberLink})
	for len(w.stack) > 0 {
		last := w.stack[len(w.stack)-1]
		w.stack = w.stack[:len(w.stack)-1]
		through := &w.visits[last.to]
		*budget -= int(through.last - through.first)
		if *budget < 0 {
			return false
		}
		for _, s := range w.steps[through.first:through.last] {
			to := &w.visits[s.to]
			if to.stamp == i+1 {
				continue
			}
			to.stamp, s.kind = i+1, chain(last.kind, s.kind)
			if !to.kept {
				w.stack = append(w.stack, s)
			} else if !w.join(from, to, s.kind) {
				return false
			}
		}
	}
	return true
}

// chain returns the kind of two links in a row. Membership of a group changes nothing.
func chain(a, b linkKind) linkKind {
	switch {
	case a == memberLink:
		return b
	case b == memberLink:
		return a
	default:
		return bridgeLink
	}
}

func (w *walker) join(from, to *visit, kind linkKind) bool {
	source, target := from, to
	if w.side == up {
		source, target = to, from
	}
	if from.shownAs == to.shownAs || kind == endsLink && w.startsJoin(target.shownAs) {
		return true
	}
	// Stamps keep one visit's edges distinct. Only a DAG, with its several visits, or a second direction can repeat one.
	if from.isDag || to.isDag || len(w.query.Direction.sides()) > 1 {
		if w.joined == nil {
			w.joined = map[[2]nodeID]struct{}{}
		}
		if !addNew(w.joined, [2]nodeID{source.shownAs, target.shownAs}) {
			return true
		}
	}
	if len(w.result.Edges)+len(w.pairs) >= w.query.MaxEdges {
		return false
	}
	w.pairs = append(w.pairs, pair{w.place(from), w.place(to), kind})
	return true
}

// startsJoin reports whether this walk went between a DAG's start and its tasks,
// so that an edge from its last tasks back to it would only draw a loop that is not there.
func (w *walker) startsJoin(start nodeID) bool {
	visit := w.marks[start].visit
	return visit != 0 && w.visits[visit-1].started
}
