package lineage

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// PutFound adds what a task has been found to read and write. It is called at most once for each task after Put of its DAG.
func (g *Graph) PutFound(dagName, taskName string, found *api.Lineage) {
	r := g.dags[dagName]
	if r.found == nil {
		r.found = map[string]*api.Lineage{}
	}
	r.found[taskName] = found
	b, task, id := builder{g, r}, r.graph.Task(taskName), g.target(dagName, taskName)
	if len(found.Models) > 0 {
		b.putModels(id, found.Models)
	}
	for _, uri := range slices.Concat(found.Reads, found.Sources()) {
		if !slices.Contains(task.Inlets, uri) {
			b.join(g.intern(datasetRole, uri), id, readsLink, uri)
		}
	}
	for _, uri := range found.Writes {
		if !slices.Contains(task.Outlets, uri) {
			b.join(id, g.intern(datasetRole, uri), seenWriteLink, uri)
		}
	}
}

// putModels gives a dbt task a second node, which writes the models and follows all that the task follows but its sources.
// With one node, a walk from any source would reach every model.
func (b builder) putModels(task nodeID, models []api.Model) {
	g := b.graph
	writer := b.declare(g.intern(modelsRole, g.nodes[task].name))
	g.nodes[task].twinned, g.nodes[writer].twinned = true, true
	for _, a := range g.nodes[task].arcs[up] {
		b.join(a.to, writer, a.kind, g.links[a.link].uri)
	}
	for _, model := range models {
		id := g.intern(datasetRole, model.URI)
		b.join(writer, id, writesLink, model.URI)
		for _, uri := range model.From {
			b.join(g.intern(datasetRole, uri), id, feedsLink, b.registration.graph.Name)
		}
	}
}

// keepModels gives the dbt tasks of a changed DAG the models that they have, unless they are to build others.
func (e *proposal) keepModels(d *dag.Graph) {
	old := e.base.dags[d.Name]
	if old == nil {
		return
	}
	for _, task := range d.Tasks {
		if found := old.found[task.Name]; found != nil && task.Dbt != nil && task.Dbt.Scope() == old.graph.Task(task.Name).Dbt.Scope() {
			e.changes.PutFound(d.Name, task.Name, found)
		}
	}
}
