package lineage

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
)

// CheckAliases returns the loops that new aliases would close among the DAGs, as they would be with some changed.
// added has the new aliases of each URI. A dataset with a URI in losing is judged as if it had no aliases yet.
// It builds a graph of its own, so its cost follows the number of all DAGs.
func (g *Graph) CheckAliases(now time.Time, changed []*dag.Graph, added map[string][]string, losing []string) (refusals []Finding) {
	joined := New()
	for _, r := range g.dags {
		joined.Put(r.graph)
	}
	for _, d := range changed {
		joined.Put(d)
	}
	for _, uris := range g.aliases {
		if !slices.ContainsFunc(losing, func(uri string) bool { return slices.Contains(uris, uri) }) {
			for _, alias := range uris[1:] {
				joined.PutAlias(alias, uris[0])
			}
		}
	}
	for uri, aliases := range added {
		for _, alias := range aliases {
			joined.PutAlias(alias, uri)
		}
	}
	var uses []Use
	for uri := range added {
		uses = append(uses, joined.Consumers(uri)...)
	}
	var suspects []string
	for _, use := range uses {
		suspects = append(suspects, use.Dag)
	}
	slices.Sort(suspects)
	e := &proposal{base: joined, changes: New(), replaced: map[string]struct{}{}, meetings: map[meeting]bool{}, waits: map[meeting]time.Duration{}, now: now}
	for _, kind := range []loopKind{deadlocks, endlessLoops} {
		certain, _ := e.findLoops(kind, slices.Compact(slices.Clone(suspects)))
		refusals = append(refusals, certain...)
	}
	return refusals
}
