package lineage

type (
	nodeID int32
	linkID int32
)

// role says what a node stands for. A DAG has two nodes, shown as one: what starts it leads to its first tasks,
// and its last tasks lead to whatever waits for it.
type role uint8

const (
	datasetRole role = iota
	jobRole
	taskRole   // or a group
	modelsRole // a dbt task as the writer of its models: see putModels
	startRole
	endRole
	roles
)

type node struct {
	name     string
	arcs     [sides][]arc
	role     role
	declared bool // by its DAG, by OpenLineage or by an alias; otherwise it lasts only while it has links
	twinned  bool // a dbt task, whose two nodes are shown as one
	group    bool // never shown: it joins its members to what waits for the group
}

// exists is false for a DAG or task that is referred to, but not registered.
func (n *node) exists() bool { return n.declared || n.role == datasetRole }

// side picks a node's outgoing or incoming links, and so the direction of a walk.
type side uint8

const (
	down side = iota
	up
	sides
)

func (s side) opposite() side { return 1 - s }

// arc is a link as seen from one of its ends.
type arc struct {
	to   nodeID
	link linkID
	kind linkKind
}

// link remembers where its two arcs are, so that removing it costs the same however busy its ends are.
type link struct {
	holder [sides]nodeID
	index  [sides]int32
	uri    string // as written, when one end is a dataset; when both are, the name of the DAG that joins them
}

type linkKind uint8

const (
	readsLink linkKind = iota
	writesLink
	orderLink
	startsLink
	endsLink
	memberLink
	datasetLink
	needsLink
	sensorLink
	triggerLink
	bridgeLink
	feedsLink
	seenWriteLink // a write that is no update
)

// allocate returns a free place in items.
func allocate[T any, ID ~int32](items *[]T, free *[]ID) ID {
	if last := len(*free) - 1; last >= 0 {
		id := (*free)[last]
		*free = (*free)[:last]
		return id
	}
	*items = append(*items, *new(T))
	return ID(len(*items) - 1)
}

func (g *Graph) intern(r role, name string) nodeID {
	id, ok := g.ids[r][name]
	if !ok {
		id = allocate(&g.nodes, &g.freeNodes)
		g.nodes[id] = node{name: name, role: r}
		g.ids[r][name] = id
	}
	return id
}

// release frees a node that nothing holds any more.
func (g *Graph) release(id nodeID) {
	if n := &g.nodes[id]; !n.declared && len(n.arcs[down])+len(n.arcs[up]) == 0 {
		delete(g.ids[n.role], n.name)
		g.free(id)
	}
}

func (g *Graph) free(id nodeID) {
	g.nodes[id] = node{}
	g.freeNodes = append(g.freeNodes, id)
}

func (g *Graph) connect(from, to nodeID, kind linkKind, uri string) linkID {
	id := allocate(&g.links, &g.freeLinks)
	g.links[id].uri = uri
	g.attach(from, down, arc{to, id, kind})
	g.attach(to, up, arc{from, id, kind})
	return id
}

func (g *Graph) attach(holder nodeID, s side, a arc) {
	arcs, l := &g.nodes[holder].arcs[s], &g.links[a.link]
	l.holder[s], l.index[s] = holder, int32(len(*arcs))
	*arcs = append(*arcs, a)
}

func (g *Graph) disconnect(id linkID) (from, to nodeID) {
	l := g.links[id]
	for s := range sides {
		arcs := &g.nodes[l.holder[s]].arcs[s]
		last := len(*arcs) - 1
		moved := (*arcs)[last]
		(*arcs)[l.index[s]], g.links[moved.link].index[s] = moved, l.index[s]
		*arcs = (*arcs)[:last]
	}
	g.links[id] = link{}
	g.freeLinks = append(g.freeLinks, id)
	return l.holder[down], l.holder[up]
}

// arcsOf returns the links on one side of the named node, which need not exist.
func (g *Graph) arcsOf(r role, name string, s side) []arc {
	if id, ok := g.ids[r][name]; ok {
		return g.nodes[id].arcs[s]
	}
	return nil
}
