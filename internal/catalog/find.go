package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// FindDags returns the DAGs that some present or former names lead to, by those names. A name that leads nowhere is left out.
//
// It asks the database alone. Graphs.Names learns of a rename a moment after its commit, so outside the writer a name from there
// may be one that no row has any longer.
func FindDags(ctx context.Context, db *ent.Client, names ...string) (map[string]*ent.Dag, error) {
	found, missing := map[string]*ent.Dag{}, sets.Of(names)
	take := func(name string, row *ent.Dag) {
		if missing[name] {
			found[name] = row
			delete(missing, name)
		}
	}
	for chunk := range slices.Chunk(sets.Distinct(slices.Clone(names)), store.Chunk) {
		rows, err := db.Dag.Query().Where(entdag.NameIn(chunk...)).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("find DAGs by name: %w", err)
		}
		for _, row := range rows {
			take(row.Name, row)
		}
	}
	if len(missing) == 0 {
		return found, nil
	}
	renamed, err := db.Dag.Query().Where(entdag.RenamesNotNil()).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("find DAGs by their former names: %w", err)
	}
	for _, row := range renamed {
		take(row.Name, row) // it has been given that name since the first query
		for _, former := range row.Renames.Dags {
			take(former, row)
		}
	}
	return found, nil
}
