package dagdiff

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/lineage"
)

// Downstream is what lies downstream of some changes.
type Downstream struct{ Dags, Datasets, Jobs, Owners []string }

// maxWalked bounds the nodes that all the walks of one diff return together.
const maxWalked = 2_000_000

// remarks are the settings that have no bearing on what a run does.
var remarks = []string{"description", "doc_md", "tags", "owner", "labels", "default_args"}

func matters(s Setting) bool {
	name, _, _ := strings.Cut(s.Name, ".")
	return !slices.Contains(remarks, name) // what default_args changes shows in the tasks
}

// Reach walks the registered graph downstream from every change, and returns the nodes outside the DAGs that change.
// It needs no graph of the new documents: a path through them ends in a new edge, and the walks start from those too.
func (d *Diff) Reach(all *lineage.Graph, visible lineage.Visible) (result lineage.Result) {
	changing, reached, walked := map[string]bool{}, map[lineage.Node]bool{}, 0
	for _, one := range d.Dags {
		changing[one.Name] = true
	}
	add := func(kind lineage.Kind, name string) {
		node := lineage.Node{Kind: kind, Name: name, Depth: 1}
		if !reached[node] && !changing[node.Dag()] {
			result.Nodes = append(result.Nodes, node)
		}
		reached[node] = true
	}
	walk := func(from lineage.Ref, tasks []string) {
		if walked >= maxWalked {
			result.Truncated = true
			return
		}
		found := all.Walk(lineage.Query{From: from, FromTasks: tasks, Direction: lineage.Downstream, Visible: visible, NoEdges: true})
		walked, result.Truncated = walked+len(found.Nodes), result.Truncated || found.Truncated
		for _, node := range found.Nodes {
			add(node.Kind, node.Name)
		}
	}
	for _, one := range d.Dags {
		var tasks []string
		whole := slices.ContainsFunc(one.Settings, matters)
		for _, task := range one.Tasks {
			if task.Change != Changed || slices.ContainsFunc(task.Settings, matters) {
				tasks = append(tasks, task.Name)
			}
		}
		for _, change := range one.Edges {
			to := lineage.Node{Kind: change.Edge.ToKind(), Name: change.Edge.To, Depth: 1}
			switch {
			case to.Kind == lineage.KindTask:
				tasks = append(tasks, to.Task())
			case to.Dag() == one.Name:
				whole = true
			case to.Kind == lineage.KindDag:
				walk(lineage.Ref{Dag: to.Name}, nil)
			case !reached[to]:
				uri := all.MainURI(to.Name)
				add(lineage.KindDataset, uri)
				walk(lineage.Ref{Dataset: uri}, nil)
			}
		}
		if whole {
			walk(lineage.Ref{Dag: one.Name}, nil)
		} else if len(tasks) > 0 {
			walk(lineage.Ref{Dag: one.Name}, tasks)
			for _, waiter := range all.WaitersOf(one.Name) { // which no walk from a new task finds
				walk(waiter, nil)
			}
		}
	}
	return result
}

// OwnersOf returns who answers for each of the DAGs and tasks among some nodes.
func OwnersOf(all *lineage.Graph, nodes []lineage.Node) (owners []string) {
	for _, node := range nodes {
		if graph := all.Dag(node.Dag()); graph != nil {
			owners = append(owners, graph.Owner)
			if task := graph.Task(node.Task()); task != nil {
				owners = append(owners, task.Owner)
			}
		}
	}
	return owners
}

// List sorts nodes by their kind.
func List(nodes []lineage.Node, owners []string) Downstream {
	dags, datasets, jobs, people := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, node := range nodes {
		switch node.Kind {
		case lineage.KindDataset:
			datasets[node.Name] = true
		case lineage.KindJob:
			jobs[node.Name] = true
		case lineage.KindDag, lineage.KindTask:
			dags[node.Dag()] = true
		}
	}
	for _, owner := range owners {
		people[owner] = true
	}
	delete(people, "")
	sorted := func(set map[string]bool) []string { return slices.Sorted(maps.Keys(set)) }
	return Downstream{sorted(dags), sorted(datasets), sorted(jobs), sorted(people)}
}
