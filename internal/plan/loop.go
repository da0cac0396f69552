package plan

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/dag"
)

// Links is what is needed to follow waits from one DAG to another.
type Links interface {
	Graph(name string) *dag.Graph // nil if it is not registered
	Producers(uri string) []string
}

type worldLinks struct{ World }

func (w worldLinks) Graph(name string) *dag.Graph {
	if d := w.Dag(name); d != nil {
		return d.Graph
	}
	return nil
}

// WaitsFor reports whether what a need names waits, at any distance, for a DAG. passed, unless it is nil, is told of each DAG on the way.
func WaitsFor(links Links, need dag.Need, dagName string, passed func(name string)) bool {
	seen := map[string]bool{}
	for queue := []dag.Need{need}; len(queue) > 0; queue = queue[1:] {
		names := []string{queue[0].Dag}
		if uri := queue[0].Dataset; uri != "" {
			names = links.Producers(uri)
		}
		for _, name := range names {
			if name == dagName {
				return true
			}
			if seen[name] {
				continue
			}
			seen[name] = true
			if passed != nil {
				passed(name)
			}
			if graph := links.Graph(name); graph != nil && !graph.TrackOnly {
				queue = append(queue, waitsOf(graph)...)
			}
		}
	}
	return false
}

// waitsOf lists, as needs, all that a DAG's runs wait for or are started by.
func waitsOf(graph *dag.Graph) []dag.Need {
	needs := slices.Clone(graph.Needs)
	for _, uri := range graph.OnDatasets.Datasets() {
		needs = append(needs, dag.Need{Dataset: uri})
	}
	for _, task := range graph.Tasks {
		needs = append(needs, task.Needs...)
		if task.WaitFor != nil {
			needs = append(needs, dag.Need{Dag: task.WaitFor.Dag})
		}
		if task.TriggerDag != nil && task.TriggerDag.Wait {
			needs = append(needs, dag.Need{Dag: task.TriggerDag.Dag})
		}
	}
	return needs
}
