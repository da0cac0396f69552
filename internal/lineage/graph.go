// Package lineage holds every DAG, task, dataset and outside job in one graph in memory, and answers questions about it.
//
// The graph is derived from DAG documents and outside jobs, and stores nothing itself. It takes no lock: its owner must keep
// writers apart from readers.
package lineage

import (
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// Graph is safe for any number of readers at once, or one writer. The writers are Put, PutFound, Remove, PutJob, SetJobLink and PutAlias.
type Graph struct {
	dags map[string]*registration
	ids  [roles]map[string]nodeID

	nodes     []node
	links     []link
	freeNodes []nodeID
	freeLinks []linkID

	jobLinks map[jobLink]linkID
	aliases  map[nodeID][]string // all the URIs of a dataset that has several
	isAlias  map[string]bool
}

// registration is what one DAG has added. A link belongs to the DAG whose document states it.
type registration struct {
	graph *dag.Graph
	nodes []nodeID
	links []linkID
	found map[string]*api.Lineage // by task
}

// New returns an empty graph.
func New() *Graph {
	g := &Graph{
		dags:     map[string]*registration{},
		jobLinks: map[jobLink]linkID{},
		aliases:  map[nodeID][]string{},
		isAlias:  map[string]bool{},
	}
	for i := range g.ids {
		g.ids[i] = map[string]nodeID{}
	}
	return g
}

// Dag returns the registered DAG with this name, or nil.
func (g *Graph) Dag(name string) *dag.Graph {
	if r := g.dags[name]; r != nil {
		return r.graph
	}
	return nil
}

// Put adds a DAG, or replaces the one with its name.
func (g *Graph) Put(d *dag.Graph) {
	g.Remove(d.Name)
	b := builder{g, &registration{graph: d}}
	g.dags[d.Name] = b.registration

	start, end := b.declare(g.intern(startRole, d.Name)), b.declare(g.intern(endRole, d.Name))
	for _, uri := range d.OnDatasets.Datasets() {
		b.join(g.intern(datasetRole, uri), start, datasetLink, uri)
	}
	b.joinNeeds(d.Needs, start)

	tasks := make([]nodeID, len(d.Tasks))
	for i, task := range d.Tasks {
		tasks[i] = b.declare(g.target(d.Name, task.Name))
		for _, upstream := range task.Upstream {
			b.join(tasks[upstream.Index], tasks[i], orderLink, "")
		}
		if len(task.Upstream) == 0 {
			b.join(start, tasks[i], startsLink, "")
		}
		if len(task.Downstream) == 0 {
			b.join(tasks[i], end, endsLink, "")
		}
		b.joinOutside(task, tasks[i])
	}
	for _, group := range d.Groups {
		id := b.declare(g.target(d.Name, group.Name))
		g.nodes[id].group = true
		for _, task := range group.Tasks {
			b.join(tasks[task.Index], id, memberLink, "")
		}
	}
}

// Remove takes a DAG out. Other DAGs' references to it come back to life when it is put again.
func (g *Graph) Remove(name string) {
	r := g.dags[name]
	if r == nil {
		return
	}
	delete(g.dags, name)
	for _, id := range r.links {
		from, to := g.disconnect(id)
		g.release(from)
		g.release(to)
	}
	for _, id := range r.nodes {
		g.nodes[id].declared, g.nodes[id].group, g.nodes[id].twinned = false, false, false
		g.release(id)
	}
}

// target returns the node that stands for a DAG's task or group, or for its whole run if task is empty.
func (g *Graph) target(dagName, task string) nodeID {
	if task == "" {
		return g.intern(endRole, dagName)
	}
	return g.intern(taskRole, taskName(dagName, task))
}

func taskName(dagName, task string) string { return dagName + "/" + task }

func (n *node) owner() (dagName, task string) {
	return Node{Kind: kindOf[n.role], Name: n.name}.owner()
}

type builder struct {
	graph        *Graph
	registration *registration
}

func (b builder) declare(id nodeID) nodeID {
	if n := &b.graph.nodes[id]; !n.declared {
		n.declared = true
		b.registration.nodes = append(b.registration.nodes, id)
	}
	return id
}

func (b builder) join(from, to nodeID, kind linkKind, uri string) {
	b.registration.links = append(b.registration.links, b.graph.connect(from, to, kind, uri))
}

func (b builder) joinNeeds(needs []dag.Need, waiter nodeID) {
	for _, need := range needs {
		if need.Dataset != "" {
			b.join(b.graph.intern(datasetRole, need.Dataset), waiter, needsLink, need.Dataset)
		} else {
			b.join(b.graph.target(need.Dag, need.Task), waiter, needsLink, "")
		}
	}
}

func (b builder) joinOutside(task *dag.Task, id nodeID) {
	for _, uri := range task.Inlets {
		b.join(b.graph.intern(datasetRole, uri), id, readsLink, uri)
	}
	for _, uri := range task.Outlets {
		b.join(id, b.graph.intern(datasetRole, uri), writesLink, uri)
	}
	b.joinNeeds(task.Needs, id)
	for _, name := range awaited(task.WaitFor) {
		b.join(b.graph.target(task.WaitFor.Dag, name), id, sensorLink, "")
	}
	if task.Airflow != nil && task.Airflow.WaitsFor != "" {
		b.join(b.graph.target(task.Airflow.WaitsFor, ""), id, sensorLink, "")
	}
	if child := task.Starts(); child != "" {
		b.join(id, b.graph.intern(startRole, child), triggerLink, "")
	}
}

// awaited returns the tasks and groups that a wait_for names. The empty name is the whole run.
func awaited(wait *dag.WaitFor) []string {
	switch {
	case wait == nil:
		return nil
	case len(wait.Tasks) == 0:
		return []string{""}
	default:
		return wait.Tasks
	}
}
