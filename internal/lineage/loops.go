package lineage

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/internal/dag"
)

// point is what a gate stands for: a dataset, or a part of a DAG.
type point struct {
	role      role
	name      string         // the dataset's or the DAG's
	task      string         // for taskRole: a task or a group
	condition *dag.Condition // for startRole: a part of on_datasets

	anyUpstream bool // for taskRole: not the task's end, but the first of its upstream tasks'
}

func (p point) String() string {
	if p.task != "" {
		return taskName(p.name, p.task)
	}
	return p.name
}

// loopKind is one of the two searches for loops.
type loopKind struct {
	code              Code
	origins           func(w *wiring, d *dag.Graph) []point // every loop through the DAG passes one of these
	wire              func(w *wiring, p point)              // gives a gate its inputs
	reversed          bool                                  // the path reads from input to gate
	certain, possible string                                // messages, with a place for the path
}

// wiring builds the circuit of all that some DAGs depend on.
type wiring struct {
	*proposal
	circuit circuit
	points  []point
	gates   map[point]int32
	current int32

	suspicious bool // doubtful inputs count
	doubted    bool // there was such an input
	optional   map[*dag.Graph][]bool
}

func (w *wiring) gate(p point) int32 {
	i, ok := w.gates[p]
	if !ok {
		i = int32(len(w.points))
		w.gates[p], w.points, w.circuit = i, append(w.points, p), append(w.circuit, gate{})
	}
	return i
}

// input adds an input to the gate that is being wired.
func (w *wiring) input(p point) {
	i := w.gate(p)
	w.circuit[w.current].inputs = append(w.circuit[w.current].inputs, i)
}

func (w *wiring) either(enough bool) { w.circuit[w.current].either = enough }

// doubt notes something that closes a loop only in some runs, and reports whether this search counts it.
func (w *wiring) doubt() bool {
	w.doubted = true
	return w.suspicious
}

// running returns the named DAG if Freshet runs it.
func (w *wiring) running(name string) *dag.Graph {
	if d := w.dag(name); d != nil && !d.TrackOnly {
		return d
	}
	return nil
}

// findLoops returns one finding for each knot of loops that passes through one of the suspect DAGs.
func (e *proposal) findLoops(kind loopKind, suspects []string) (certain, possible []Finding) {
	search := func(suspicious bool, message string) ([]Finding, bool) {
		w := e.newWiring(suspicious)
		return w.search(kind, suspects, message), w.doubted
	}
	certain, doubted := search(false, kind.certain)
	if doubted && certain == nil {
		possible, _ = search(true, kind.possible)
	}
	return certain, possible
}

func (e *proposal) newWiring(suspicious bool) *wiring {
	return &wiring{proposal: e, gates: map[point]int32{}, suspicious: suspicious, optional: map[*dag.Graph][]bool{}}
}

// build wires the circuit of some DAGs, and returns how many of its first gates are their origins.
func (w *wiring) build(kind loopKind, suspects []string) int {
	for _, name := range suspects {
		if d := w.running(name); d != nil {
			for _, p := range kind.origins(w, d) {
				w.gate(p)
			}
		}
	}
	origins := len(w.points)
	for ; int(w.current) < len(w.points); w.current++ {
		kind.wire(w, w.points[w.current])
	}
	return origins
}

func (w *wiring) search(kind loopKind, suspects []string, message string) []Finding {
	origins := w.build(kind, suspects)
	var findings []Finding
	knots := w.circuit.knots()
	reported := map[int32]struct{}{0: {}}
	for i := range int32(origins) {
		if !addNew(reported, knots[i]) {
			continue
		}
		if loop := w.circuit.loop(i, knots); loop != nil {
			blamed := w.points[i].name
			if w.hides(blamed) {
				blamed = suspects[0]
			}
			findings = append(findings, Finding{kind.code, blamed, fmt.Sprintf(message, w.path(loop, kind.reversed))})
		}
	}
	return findings
}

func (w *wiring) path(loop []int32, reversed bool) string {
	var names []string
	for _, i := range loop {
		switch p := w.points[i]; {
		case p.role == endRole: // the task that comes next names its DAG
		case p.role != datasetRole && w.hides(p.name):
			names = append(names, hiddenDag)
		default:
			names = append(names, p.String())
		}
	}
	names = slices.Compact(append(names, names[0]))
	if len(names) == 1 {
		names = append(names, names[0])
	}
	if reversed {
		slices.Reverse(names)
	}
	return listed(names, " -> ")
}
