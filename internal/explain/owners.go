package explain

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
)

// owners lists who answers for what an impact holds, and for the DAGs, tasks and promises that the origin bears on.
// The origin's own owner is among them only for a deadline, or for something in another DAG.
func (s *search) owners(found *Impact, bearsOn lineage.Result, promises []promise) []string {
	names := map[string]bool{}
	for _, one := range slices.Concat(found.Blocked, found.Stale) {
		s.addOwners(names, one.DagName, one.Place)
	}
	for _, risk := range found.Deadlines {
		if risk.Owner != nil {
			names[*risk.Owner] = true
		}
	}
	var own string
	if d := s.world.Dag(s.Dag); d != nil {
		own = ownerOf(d.Graph, s.Task)
	}
	datasets := map[string]bool{}
	for _, node := range bearsOn.Nodes {
		if node.Kind == lineage.KindDataset {
			datasets[node.Name] = true
		}
		if graph := s.graphs[node.Dag()]; graph != nil {
			for _, owner := range []string{graph.Owner, ownerOf(graph, node.Task())} {
				names[owner] = names[owner] || graph.Name != s.Dag || owner != own
			}
		}
	}
	for _, p := range promises {
		names[p.graph.Owner] = names[p.graph.Owner] || datasets[p.dataset.URI]
	}
	var list []string
	for name, concerned := range names {
		if concerned && name != "" {
			list = append(list, name)
		}
	}
	return sets.Distinct(list)
}

// addOwners adds the owners of a blocked or stale run: its DAG's, and those of the task that is affected and all after it.
// A run may be of an earlier version than the lineage graph holds, or be linked only by an XCom.
func (s *search) addOwners(names map[string]bool, dagName string, place Place) {
	graph := s.graphs[dagName]
	if place.RunID != nil {
		graph = s.run(*place.RunID).Graph
	}
	if graph == nil {
		return
	}
	names[graph.Owner] = true
	var tasks []*dag.Task
	if place.TaskName == nil {
		tasks = graph.Tasks
	} else if task := graph.Task(*place.TaskName); task != nil {
		tasks = append(plan.Descendants(task), task)
	}
	for _, task := range tasks {
		names[task.Owner] = true
	}
}
