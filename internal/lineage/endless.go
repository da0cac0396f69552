package lineage

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/dag"
)

// endlessLoops finds DAGs that, once started, keep starting one another with no help from outside.
var endlessLoops = loopKind{
	code:     CodeEndlessLoop,
	origins:  (*wiring).starters,
	wire:     (*wiring).wireStarts,
	reversed: true,
	certain: "these start one another without end (%s): remove one link, " +
		"or list the dataset under inlets instead of on_datasets",
	possible: "these start one another (%s), and stop only if one of the tasks does not run: make sure that this happens",
}

// EndlessDags lists the DAGs that are certain to start one another without end. It leaves out those that such a loop only starts.
func (g *Graph) EndlessDags() (names []string) {
	var all []string
	for _, r := range g.dags {
		all = append(all, r.graph.Name)
	}
	slices.Sort(all)
	w := (&proposal{base: g, changes: New()}).newWiring(false)
	origins := w.build(endlessLoops, all)
	knots := w.circuit.knots()
	for i := range int32(origins) {
		if knots[i] != 0 && w.circuit.loop(i, knots) != nil {
			names = append(names, w.points[i].name)
		}
	}
	return names
}

func (w *wiring) starters(d *dag.Graph) []point {
	if d.OnDatasets == nil && len(w.triggers(d)) == 0 {
		return nil
	}
	if slices.ContainsFunc(d.Tasks, func(task *dag.Task) bool { return task.UpdatesDatasets() || task.TriggerDag != nil }) {
		return []point{{role: startRole, name: d.Name}}
	}
	return nil
}

// wireStarts makes a gate come to rest when what starts it has.
func (w *wiring) wireStarts(p point) {
	if p.role == datasetRole {
		w.wireStarters(w.neighbours(datasetRole, p.name, up))
		return
	}
	switch d := w.running(p.name); {
	case d == nil:
	case p.role == taskRole:
		w.input(point{role: startRole, name: d.Name})
	case p.condition != nil:
		// Under match: interval, a new update of any one dataset reruns a run that had them all.
		w.either(p.condition.All != nil && (d.Match != dag.MatchInterval || !w.doubt()))
		for _, part := range slices.Concat(p.condition.Any, p.condition.All) {
			w.wireCondition(d, part)
		}
	default:
		if d.OnDatasets != nil {
			w.wireCondition(d, d.OnDatasets)
		}
		w.wireStarters(w.triggers(d))
	}
}

// triggers returns the tasks that trigger a DAG.
func (w *wiring) triggers(d *dag.Graph) []Use {
	return slices.DeleteFunc(w.neighbours(startRole, d.Name, up), func(use Use) bool { return use.How != EdgeTrigger })
}

func (w *wiring) wireCondition(d *dag.Graph, c *dag.Condition) {
	if c.Dataset != "" {
		w.input(point{role: datasetRole, name: c.Dataset})
	} else {
		w.input(point{role: startRole, name: d.Name, condition: c})
	}
}

func (w *wiring) wireStarters(tasks []Use) {
	for _, use := range tasks {
		if d := w.running(use.Dag); d != nil && (!w.optionalTasks(d)[d.Task(use.Task).Index] || w.doubt()) {
			w.input(pointAt(use.Dag, use.Task))
		}
	}
}

// optionalTasks reports, by index, the tasks that a healthy run may leave out: those behind a branch or
// a short circuit, and those that run only after a failure or a skip.
func (w *wiring) optionalTasks(d *dag.Graph) []bool {
	optional, ok := w.optional[d]
	if ok {
		return optional
	}
	optional = make([]bool, len(d.Tasks))
	cut := make([]bool, len(d.Tasks)) // a short circuit skips whatever the trigger rule, and any Airflow task may be one
	for i, task := range d.Tasks {
		optional[i] = task.Airflow != nil // it may skip itself
		for _, upstream := range task.Upstream {
			cut[i] = cut[i] || !task.Teardown && (upstream.ShortCircuit || upstream.Airflow != nil || cut[upstream.Index])
			optional[i] = optional[i] || cut[i] || upstream.Branch ||
				optional[upstream.Index] && (task.TriggerRule == dag.AllSuccess || task.TriggerRule == dag.NoneSkipped) ||
				task.TriggerRule == dag.OneFailed || task.TriggerRule == dag.AllFailed || task.TriggerRule == dag.AllSkipped
		}
	}
	w.optional[d] = optional
	return optional
}
