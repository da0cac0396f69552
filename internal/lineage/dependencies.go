package lineage

import (
	"cmp"
	"slices"
)

// Dependency says that one registered DAG starts another, or is waited for by it.
// Inlets make none, and neither does a wait for a task that does not exist.
type Dependency struct {
	Upstream   string
	Downstream string
	Kind       EdgeKind // EdgeTrigger, EdgeSensor, EdgeDataset or EdgeNeeds
	Via        string   // a dataset, or the upstream DAG's task or group; empty for its whole run; the smallest of several
}

// Filter picks dependencies. Its zero value picks all.
type Filter struct {
	Dag       string    // only those around this DAG
	Direction Direction // empty is Both
	Depth     *int      // in DAGs; nil is the whole closure
	Visible   Visible
}

// Dependencies returns, sorted, one dependency for each upstream DAG, downstream DAG and kind.
func (g *Graph) Dependencies(f Filter) []Dependency {
	var all []Dependency
	if f.Dag == "" {
		for name := range g.dags {
			all = g.neighbours(all, name, up, f.Visible)
		}
	} else {
		for _, s := range f.Direction.sides() {
			all = g.closure(all, f, s)
		}
	}
	return distinct(all)
}

func (g *Graph) closure(all []Dependency, f Filter, s side) []Dependency {
	seen := map[string]struct{}{f.Dag: {}}
	for depth, level := 0, []string{f.Dag}; len(level) > 0 && (f.Depth == nil || depth < *f.Depth); depth++ {
		known := len(all)
		for _, name := range level {
			all = g.neighbours(all, name, s, f.Visible)
		}
		level = level[:0]
		for _, d := range all[known:] {
			if next := [sides]string{down: d.Downstream, up: d.Upstream}[s]; addNew(seen, next) {
				level = append(level, next)
			}
		}
	}
	return all
}

// neighbours appends the dependencies on one side of a DAG.
func (g *Graph) neighbours(all []Dependency, name string, s side, visible Visible) []Dependency {
	r := g.dags[name]
	if r == nil || !visible.allows(&g.nodes[r.nodes[0]]) {
		return all
	}
	add := func(mine, theirs nodeID, a arc) {
		other, _ := g.nodes[theirs].owner()
		if other == name || other == "" || !g.nodes[theirs].exists() || !a.kind.bindsDags() || !visible.allows(&g.nodes[theirs]) {
			return
		}
		d, source := Dependency{Upstream: name, Downstream: other, Kind: edgeKindOf[a.kind]}, mine
		if s == up {
			d.Upstream, d.Downstream, source = other, name, theirs
		}
		_, task := g.nodes[source].owner()
		d.Via = cmp.Or(g.links[a.link].uri, task)
		all = append(all, d)
	}
	crossed := map[arc]struct{}{} // many tasks of one DAG may lead to one busy dataset
	for _, id := range r.nodes {
		for _, a := range g.nodes[id].arcs[s] {
			switch next := &g.nodes[a.to]; {
			case a.kind == seenWriteLink:
			case next.role != datasetRole:
				add(id, a.to, a)
			case s == down && addNew(crossed, arc{to: a.to}):
				for _, consumer := range next.arcs[down] {
					add(id, consumer.to, consumer)
				}
			case s == up && a.kind.bindsDags() && addNew(crossed, arc{to: a.to, kind: a.kind}):
				for _, producer := range next.arcs[up] {
					if producer.kind == writesLink {
						add(id, producer.to, a)
					}
				}
			}
		}
	}
	return all
}

func (k linkKind) bindsDags() bool {
	return k == datasetLink || k == needsLink || k == sensorLink || k == triggerLink
}

func distinct(all []Dependency) []Dependency {
	slices.SortFunc(all, func(a, b Dependency) int {
		if order := cmp.Compare(a.Upstream, b.Upstream); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Downstream, b.Downstream), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Via, b.Via))
	})
	return slices.CompactFunc(all, func(a, b Dependency) bool {
		a.Via = b.Via
		return a == b
	})
}

// Use is one way in which a DAG, a task or an outside job touches a dataset.
type Use struct {
	Dag  string // empty for a job
	Task string // empty for a job, and for a DAG's own on_datasets and needs
	Job  string
	How  EdgeKind // EdgeWrites, EdgeReads, EdgeDataset or EdgeNeeds
	URI  string   // as written there, which may be an alias of the one asked for
}

// Producers returns, sorted, what writes a dataset.
func (g *Graph) Producers(uri string) []Use { return g.uses(uri, up) }

// Consumers returns, sorted, what reads a dataset, needs it, or is started by it.
func (g *Graph) Consumers(uri string) []Use { return g.uses(uri, down) }

func (g *Graph) uses(uri string, s side) []Use { return g.usesAt(g.arcsOf(datasetRole, uri, s)) }

// usesAt describes the far ends of these arcs.
func (g *Graph) usesAt(arcs []arc) []Use {
	var uses []Use
	for _, a := range arcs {
		if a.kind == feedsLink || a.kind == seenWriteLink {
			continue
		}
		n := &g.nodes[a.to]
		use := Use{How: edgeKindOf[a.kind], URI: g.links[a.link].uri}
		use.Dag, use.Task = n.owner()
		if n.role == jobRole {
			use.Job = n.name
		}
		uses = append(uses, use)
	}
	slices.SortFunc(uses, func(a, b Use) int {
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Dag, b.Dag), cmp.Compare(a.Task, b.Task),
			cmp.Compare(a.How, b.How), cmp.Compare(a.URI, b.URI))
	})
	return slices.Compact(uses)
}
