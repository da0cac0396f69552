package lineage

import "github.com/freshet-dev/freshet/internal/dag"

// EdgesOf returns the edges that a DAG's document states, whether or not their other ends exist.
func EdgesOf(d *dag.Graph) (edges []Edge) {
	g := New()
	g.Put(d)
	for _, id := range g.dags[d.Name].links {
		l := g.links[id]
		from, to := &g.nodes[l.holder[down]], &g.nodes[l.holder[up]]
		if kind := from.arcs[down][l.index[down]].kind; kind != startsLink && kind != endsLink && kind != memberLink {
			edges = append(edges, Edge{From: from.name, To: to.name, Kind: edgeKindOf[kind], fromRole: from.role, toRole: to.role})
		}
	}
	return edges
}

// WaitersOf returns the DAGs and tasks that wait for whole runs of a DAG.
func (g *Graph) WaitersOf(dagName string) (waiters []Ref) {
	for _, a := range g.arcsOf(endRole, dagName, down) {
		waiter, task := g.nodes[a.to].owner()
		waiters = append(waiters, Ref{Dag: waiter, Task: task})
	}
	return waiters
}
