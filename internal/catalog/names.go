package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/renames"
)

// naming is one reading of the former names.
type naming struct {
	*renames.Names
	present map[int]string // of the DAGs that have any, by ID
	event   int            // the latest that had changed names when it was read
}

// Observe must be shown the feed's events before their readers are, so that no one gets a graph with outdated names.
func (g *Graphs) Observe(events []*api.Event) {
	for _, event := range events {
		if event.ChangesNames() {
			g.renamedAt.Store(int64(event.ID))
		}
	}
}

// RenamedAt returns the number of the latest event that changed names, or 0 if this server has seen none.
func (g *Graphs) RenamedAt() int { return int(g.renamedAt.Load()) }

// Names returns where former names lead.
func (g *Graphs) Names(ctx context.Context) (*renames.Names, error) {
	now, err := g.naming(ctx)
	if err != nil {
		return nil, err
	}
	return now.Names, nil
}

// naming reads the names again if they have changed, and then drops the graphs that the old or the new ones touch.
func (g *Graphs) naming(ctx context.Context) (*naming, error) {
	event := g.RenamedAt()
	if known := g.names.Load(); known != nil && known.event >= event {
		return known, nil
	}
	rows, err := g.db.Dag.Query().Where(entdag.RenamesNotNil()).Select(entdag.FieldName, entdag.FieldRenames).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the former names of DAGs: %w", err)
	}
	now, former := &naming{present: map[int]string{}, event: event}, map[string]api.FormerNames{}
	for _, row := range rows {
		now.present[row.ID], former[row.Name] = row.Name, *row.Renames
	}
	now.Names = renames.New(former)

	g.mu.Lock()
	defer g.mu.Unlock()
	before := g.names.Load()
	if before != nil && before.event >= event { // another caller was quicker
		return before, nil
	}
	maps.DeleteFunc(g.byID, func(_ int, graph *dag.Graph) bool {
		return now.Touches(graph) || before != nil && before.Touches(graph)
	})
	for name, ids := range g.byName {
		g.byName[name] = slices.DeleteFunc(ids, func(id int) bool { return g.byID[id] == nil })
	}
	g.names.Store(now)
	return now, nil
}
