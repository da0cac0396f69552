package lineage

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/freshet-dev/freshet/internal/dag"
)

// Walk returns what lies upstream or downstream of a node, that node included. Its cost follows what it reaches.
// A dataset with aliases goes by its main URI, unless the walk starts from another.
func (g *Graph) Walk(q Query) Result {
	from, ok := g.find(q.From, q.Visible)
	if !ok {
		return Result{Unknown: true}
	}
	w := g.newWalker(q)
	defer w.recycle()
	for _, s := range q.Direction.sides() {
		w.explore(from, s)
		w.render()
		w.forget()
	}
	return w.result
}

// Path returns a shortest path between two nodes, in order from whichever is upstream. It is empty if there is none.
func (g *Graph) Path(from, to Ref, visible Visible) Result {
	a, okA := g.find(from, visible)
	b, okB := g.find(to, visible)
	if !okA || !okB {
		return Result{Unknown: true}
	}
	w := g.newWalker(Query{From: from, Visible: visible, MaxNodes: math.MaxInt})
	defer w.recycle()
	for _, ends := range [][2]nodeID{{a, b}, {b, a}} {
		w.goal = ends[1]
		w.explore(ends[0], down)
		if w.arrived != none {
			w.keepRoute()
			w.render()
			break
		}
		w.forget()
	}
	return w.result
}

// find returns the node that ref names; for a DAG, its start.
func (g *Graph) find(ref Ref, visible Visible) (nodeID, bool) {
	r, name := startRole, ref.Dag
	switch {
	case ref.Dataset != "":
		r, name = datasetRole, ref.Dataset
	case ref.Job != "":
		r, name = jobRole, ref.Job
	case ref.Task != "":
		r, name = taskRole, taskName(ref.Dag, ref.Task)
	}
	id, ok := g.ids[r][name]
	return id, ok && g.nodes[id].exists() && visible.allows(&g.nodes[id])
}

const none = -1

// visit is a node that the walk has reached.
type visit struct {
	node        nodeID
	shownAs     nodeID // the same, except that a DAG's end, and a task that its DAG stands for, is shown as its start
	depth       int32
	parent      int32 // the visit that led here, or none
	first, last int32 // its range of walker.steps
	stamp       int32 // the last visit whose edges were traced through here, plus one
	via         linkKind
	kept        bool // of a kind that was asked for
	group       bool
	isDag       bool // or a dbt task, which is likewise shown as one with another node
	started     bool // a DAG's start, with a step between it and a first task
}

// step is a link that the walk has followed.
type step struct {
	to   int32 // a visit
	kind linkKind
}

// mark is what a walk knows of a node. Both places count from one, so that zero is none.
type mark struct {
	visit  int32
	answer int32 // in Result.Nodes
}

// scratch is reused from walk to walk. Between walks every mark is zero.
type scratch struct {
	marks  []mark   // by node
	shown  []nodeID // by place in the answer
	roles  []role   // likewise
	visits []visit
	steps  []step
	stack  []step
	pairs  []pair
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

type walker struct {
	*scratch
	graph  *Graph
	query  Query
	wanted [roles]bool
	side   side
	result Result

	goal    nodeID // for Path
	arrived int32  // the goal's visit

	warmth int // keeps the reads of warm from being optimised away

	joined map[[2]nodeID]struct{}
}

func (g *Graph) newWalker(q Query) *walker {
	q.MaxNodes, q.MaxEdges = cmp.Or(q.MaxNodes, DefaultMaxNodes), cmp.Or(q.MaxEdges, DefaultMaxEdges)
	w := &walker{scratch: scratches.Get().(*scratch), graph: g, query: q, goal: none, arrived: none}
	if len(w.marks) < len(g.nodes) {
		w.marks = make([]mark, cap(g.nodes))
	}
	for r, kind := range kindOf {
		w.wanted[r] = len(q.Kinds) == 0 || slices.Contains(q.Kinds, kind)
	}
	return w
}

// forget drops the visits. The nodes that were rendered stay in the answer.
func (w *walker) forget() {
	for i := range w.visits {
		w.marks[w.visits[i].node].visit = 0
	}
	w.visits, w.steps = w.visits[:0], w.steps[:0]
	w.unshow(len(w.result.Nodes))
}

// unshow takes back the places in the answer from this one on.
func (w *walker) unshow(from int) {
	for _, id := range w.shown[from:] {
		w.marks[id].answer = 0
	}
	w.shown = w.shown[:from]
}

func (w *walker) recycle() {
	w.forget()
	w.unshow(0)
	scratches.Put(w.scratch)
}

// explore searches breadth first, and records the visits and the steps between them.
func (w *walker) explore(from nodeID, s side) {
	w.side = s
	w.seed(from)
	limit := math.MaxInt
	if w.query.Depth != nil {
		limit = *w.query.Depth
	}
	for i, warmed := int32(0), 0; int(i) < len(w.visits) && w.arrived == none; i++ {
		if int(i) == warmed {
			warmed = w.warm(warmed)
		}
		if v := &w.visits[i]; !v.group && int(v.depth) < limit {
			w.expand(i)
		}
	}
}

// warm reads what the next few visits will, and returns where they end. A large graph is mostly outside the processor's
// cache, and in this loop, where no read waits for another, it fetches many parts at once.
func (w *walker) warm(from int) int {
	to, nodes, marks, sum := min(from+64, len(w.visits)), w.graph.nodes, w.marks, 0
	for i := from; i < to; i++ {
		if arcs := nodes[w.visits[i].node].arcs[w.side]; len(arcs) > 0 {
			sum += int(arcs[0].to)
		}
	}
	for i := from; i < to; i++ {
		for _, a := range nodes[w.visits[i].node].arcs[w.side] {
			sum += len(nodes[a.to].name) + int(nodes[a.to].role) + int(marks[a.to].visit)
		}
	}
	w.warmth = sum
	return to
}

func (w *walker) seed(from nodeID) {
	if len(w.query.FromTasks) > 0 {
		for _, task := range w.query.FromTasks {
			if id, ok := w.graph.ids[taskRole][taskName(w.query.From.Dag, task)]; ok {
				w.seedTask(id)
			}
		}
		return
	}
	n := &w.graph.nodes[from]
	if n.group {
		for _, member := range n.arcs[up] {
			w.seedTask(member.to)
		}
		return
	}
	w.reach(from, none, 0, bridgeLink)
	if n.twinned {
		w.seedTask(from)
	}
	// A DAG's own tasks count as upstream of it only when they lead further.
	if n.role == startRole && w.side == up && (len(w.graph.dags[n.name].found) > 0 || slices.ContainsFunc(w.graph.Dag(n.name).Tasks, looksOutside)) {
		w.reach(w.graph.ids[endRole][n.name], none, 0, bridgeLink)
	}
}

func (w *walker) seedTask(id nodeID) {
	w.reach(id, none, 0, memberLink)
	if n := &w.graph.nodes[id]; n.twinned && w.side == down {
		w.reach(w.graph.ids[modelsRole][n.name], none, 0, memberLink)
	}
}

func looksOutside(task *dag.Task) bool {
	return len(task.Inlets)+len(task.Needs) > 0 || task.WaitFor != nil
}

// expand follows the links of one visit. A group adds no depth: it takes its parent's, and is expanded at once.
func (w *walker) expand(i int32) {
	first, known, depth := len(w.steps), len(w.visits), w.visits[i].depth+1
	n := &w.graph.nodes[w.visits[i].node]
	for _, a := range n.arcs[w.side] {
		if a.kind == feedsLink && w.query.Visible != nil && !w.query.Visible(w.graph.links[a.link].uri) {
			continue
		}
		to := w.reach(a.to, i, depth, a.kind)
		if to == none || w.query.NoEdges {
			continue
		}
		w.steps = append(w.steps, step{to, a.kind})
		if a.kind == startsLink {
			w.visits[[sides]int32{down: i, up: to}[w.side]].started = true
		}
	}
	// Bridges cross a DAG by way of its tasks. A depth may cut that way short, so then they also jump to the twin.
	if twin := w.twin(n); twin != none && w.query.Depth != nil && w.marks[twin].visit != 0 {
		w.steps = append(w.steps, step{w.marks[twin].visit - 1, memberLink})
	}
	w.visits[i].first, w.visits[i].last = int32(first), int32(len(w.steps))
	for j, end := known, len(w.visits); j < end; j++ {
		if w.visits[j].group {
			w.visits[j].depth--
			w.expand(int32(j))
		}
	}
}

// reach returns the visit of a node, making it if need be, or none if the walk may not go there.
func (w *walker) reach(id nodeID, parent, depth int32, via linkKind) int32 {
	if seen := w.marks[id].visit; seen != 0 {
		return seen - 1
	}
	n := &w.graph.nodes[id]
	v := visit{node: id, shownAs: id, depth: depth, parent: parent, via: via, group: n.group, isDag: n.role >= startRole || n.twinned}
	if !n.exists() || !w.query.Visible.allows(n) {
		return none
	}
	if n.role == endRole {
		// Downstream, a DAG's end matters only if something waits for it.
		idle := w.side == down && len(n.arcs[down]) == 0
		if idle && (w.goal == none || w.graph.nodes[w.goal].name != n.name) {
			return none
		}
		v.shownAs = w.graph.ids[startRole][n.name]
	}
	if n.role == modelsRole {
		v.shownAs = w.graph.ids[taskRole][n.name]
	}
	v.kept = w.wanted[n.role] && !n.group
	// A walk may pass through a DAG's tasks and touch neither its start nor its end.
	if kindOf[n.role] == KindTask && !n.group && !v.kept && w.wanted[startRole] {
		dagName, _ := n.owner()
		v.shownAs, v.kept, v.isDag = w.graph.ids[startRole][dagName], true, true
	}
	if v.kept && !w.show(v.shownAs) {
		return none
	}
	w.visits = append(w.visits, v)
	i := int32(len(w.visits) - 1)
	w.marks[id].visit = i + 1
	if v.shownAs == w.goal && w.arrived == none {
		w.arrived = i
	}
	if twin := w.twin(n); twin != none {
		w.reach(twin, i, depth, memberLink)
	}
	return i
}

// twin returns, for the node by which a walk enters a DAG, the one by which it leaves. No depth lies between them.
func (w *walker) twin(n *node) nodeID {
	switch {
	case n.role == startRole && w.side == down:
		return w.graph.ids[endRole][n.name]
	case n.role == endRole && w.side == up:
		return w.graph.ids[startRole][n.name]
	default:
		return none
	}
}

// show gives a node its place in the answer, unless that is full.
func (w *walker) show(id nodeID) bool {
	if w.marks[id].answer == 0 {
		if len(w.shown) >= w.query.MaxNodes {
			w.result.Truncated = true
			return false
		}
		w.shown = append(w.shown, id)
		w.marks[id].answer = int32(len(w.shown))
	}
	return true
}

// keepRoute drops every visit but those that led to the goal.
func (w *walker) keepRoute() {
	var route []visit
	for i := w.arrived; i != none; i = w.visits[i].parent {
		route = append(route, w.visits[i])
	}
	slices.Reverse(route)
	w.forget()
	for i, v := range route {
		v.first, v.last, v.started = int32(i), int32(i), false
		if i+1 < len(route) {
			w.steps, v.last = append(w.steps, step{int32(i + 1), route[i+1].via}), v.last+1
		}
		w.visits = append(w.visits, v)
		w.marks[v.node].visit = int32(i + 1)
		if v.kept {
			w.show(v.shownAs)
		}
	}
}
