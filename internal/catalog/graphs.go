// Package catalog keeps in memory what is derived from the registered DAGs: their compiled graphs, and the lineage among them.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// versionsKept is how many versions of one DAG stay compiled.
const versionsKept = 4

// Graphs compiles stored versions, each once, or again after a rename that touches it. Its graphs have the present names: see package renames.
type Graphs struct {
	db *ent.Client

	names     atomic.Pointer[naming] // nil until they are needed; stored under mu
	renamedAt atomic.Int64

	mu     sync.RWMutex
	byID   map[int]*dag.Graph
	byName map[string][]int // in the order that they were added
}

// NewGraphs returns an empty cache over a database.
func NewGraphs(db *ent.Client) *Graphs {
	return &Graphs{db: db, byID: map[int]*dag.Graph{}, byName: map[string][]int{}}
}

// Put adds the graph of a committed version, as it was written. One that a rename touches is left for Get to compile.
func (g *Graphs) Put(versionID int, graph *dag.Graph) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if names := g.names.Load(); names == nil || !names.Touches(graph) {
		g.keep(versionID, graph)
	}
}

// keep needs the lock.
func (g *Graphs) keep(versionID int, graph *dag.Graph) {
	if g.byID[versionID] != nil {
		return
	}
	kept := append(g.byName[graph.Name], versionID)
	if len(kept) > versionsKept {
		oldest := slices.Index(kept, slices.Min(kept[:versionsKept]))
		delete(g.byID, kept[oldest])
		kept = slices.Delete(kept, oldest, oldest+1)
	}
	g.byID[versionID], g.byName[graph.Name] = graph, kept
}

// Get returns the graph of a committed version.
func (g *Graphs) Get(ctx context.Context, versionID int) (*dag.Graph, error) {
	names, err := g.naming(ctx)
	if err != nil {
		return nil, err
	}
	if graph := g.cached(versionID); graph != nil {
		return graph, nil
	}
	version, err := g.db.DagVersion.Get(ctx, versionID)
	if ent.IsNotFound(err) {
		return nil, api.Errorf(api.NotFound, "the DAG has been deleted")
	} else if err != nil {
		return nil, fmt.Errorf("read DAG version %d: %w", versionID, err)
	}
	return g.compile(version, names)
}

// Warm compiles many versions with few queries. One that does not compile is left for Get to report.
func (g *Graphs) Warm(ctx context.Context, versionIDs []int) error {
	names, err := g.naming(ctx)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(versionIDs), func(id int) bool { return g.cached(id) != nil })
	for chunk := range slices.Chunk(sets.Distinct(missing), store.Chunk) {
		versions, err := g.db.DagVersion.Query().Where(dagversion.IDIn(chunk...)).All(ctx)
		if err != nil {
			return fmt.Errorf("read DAG versions: %w", err)
		}
		for _, version := range versions {
			_, _ = g.compile(version, names)
		}
	}
	return nil
}

func (g *Graphs) cached(versionID int) *dag.Graph {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.byID[versionID]
}

func (g *Graphs) compile(version *ent.DagVersion, names *naming) (*dag.Graph, error) {
	graph, err := dag.Load(version.Canonical)
	if err != nil {
		return nil, api.Errorf(api.InvalidDag, "a stored DAG version no longer compiles, so register the DAG again: %v", err)
	}
	if names.Touches(graph) {
		names.Follow(graph, cmp.Or(names.present[version.DagID], graph.Name))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.names.Load() == names {
		g.keep(version.ID, graph)
	}
	return graph, nil
}
