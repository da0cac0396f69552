package graph

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dagdiff"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/store"
)

func (r *Resolver) diffDags(ctx context.Context, files []*model.DagSourceInput) (*dagdiff.Diff, error) {
	if err := authz.RequireSome(ctx, authz.Author); err != nil {
		return nil, err
	}
	var definitions []*dag.Definition
	files, folder := setAsideShared(files)
	for _, file := range files {
		found, err := dag.ParseFile(folder, given(file.File), []byte(file.Source))
		if err != nil {
			return nil, api.Errorf(api.InvalidDag, "%w", err)
		}
		definitions = append(definitions, found.Dags...)
	}
	diff := new(dagdiff.Diff)
	for chunk := range slices.Chunk(definitions, store.Chunk) {
		changed, err := r.compareDags(ctx, chunk)
		if err != nil {
			return nil, err
		}
		diff.Dags = append(diff.Dags, changed...)
	}
	var owners []string
	reached, err := r.walkLineage(ctx, nil, func(all *lineage.Graph, visible lineage.Visible) lineage.Result {
		result := diff.Reach(all, visible)
		owners = dagdiff.OwnersOf(all, result.Nodes)
		return result
	})
	if err != nil {
		return nil, err
	}
	for uris := range slices.Chunk(dagdiff.List(reached.Nodes, nil).Datasets, store.Chunk) {
		datasets, err := r.db.Dataset.Query().Where(catalog.Named(uris...)).Select(dataset.FieldOwner).All(ctx)
		if err != nil {
			return nil, err
		}
		for _, d := range datasets {
			owners = append(owners, d.Owner)
		}
	}
	diff.Downstream, diff.Truncated = dagdiff.List(reached.Nodes, owners), reached.Truncated
	diff.Bound()
	return diff, nil
}

// compareDags leaves out the documents whose meaning is that of their DAG's current version.
func (r *Resolver) compareDags(ctx context.Context, definitions []*dag.Definition) (changed []dagdiff.Dag, _ error) {
	names := make([]string, len(definitions))
	for i, definition := range definitions {
		names[i] = definition.Graph.Name
		if err := authz.Require(ctx, authz.Author, names[i]); err != nil {
			return nil, err
		}
	}
	for _, definition := range definitions {
		names = append(names, definition.Graph.RenamedFrom)
	}
	stored, err := r.dagsNamed(ctx, names)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(stored, func(_ string, d *ent.Dag) bool { return !d.Active })
	var current []int
	for _, d := range stored {
		current = append(current, d.VersionID)
	}
	versions, err := r.versionsByID(ctx, current)
	if err != nil {
		return nil, err
	}
	for _, after := range definitions {
		var before *dag.Definition
		if d := cmp.Or(stored[after.Graph.Name], stored[after.Graph.RenamedFrom]); d != nil && versions[d.VersionID] != nil {
			version := versions[d.VersionID]
			if version.Digest == after.Digest {
				continue
			}
			graph, err := dag.Load(version.Canonical) // with its links as they were written, as after has them
			if err != nil {
				return nil, api.Errorf(api.InvalidDag, "the current version of %s no longer compiles: %v", d.Name, err)
			}
			graph.Name = after.Graph.Name // or a rename would show as a change to every edge
			before = &dag.Definition{Graph: graph, Canonical: version.Canonical}
		}
		one, err := dagdiff.Compare(before, after)
		if err != nil {
			return nil, err
		}
		changed = append(changed, one)
	}
	return changed, nil
}
