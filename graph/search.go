package graph

import (
	"context"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/search"
)

// maxSearchBytes lets the longest URI be searched for.
const maxSearchBytes = 1500

func (r *Resolver) search(ctx context.Context, text string, kinds []search.Kind, first int) ([]*search.Hit, error) {
	if err := authz.RequireSome(ctx, authz.View); err != nil {
		return nil, err
	}
	if err := checkFirst(first); err != nil {
		return nil, err
	}
	if len(text) > maxSearchBytes {
		return nil, api.Errorf(api.LimitExceeded, "the text of a search may have %d bytes", maxSearchBytes)
	}
	caller := authz.Caller(ctx)
	hits, err := r.state.Search.Find(ctx, search.Query{Text: text, Kinds: kinds, First: first,
		Visible: func(dagName string) bool { return caller.Can(authz.View, dagName) }, Trim: r.hitTrimmer(ctx)})
	return pointers(hits), err
}

// nodeOfHit returns what a hit is in the lineage graph: for a column, its dataset.
func nodeOfHit(hit search.Hit) lineage.Node {
	if hit.Kind == search.Column {
		return lineage.Node{Kind: lineage.KindDataset, Name: hit.Dataset, Depth: 1}
	}
	return lineage.Node{Kind: lineage.Kind(hit.Kind), Name: hit.Name, Depth: 1}
}

// hitTrimmer hides what lineage does, and asks about each node once.
func (r *Resolver) hitTrimmer(ctx context.Context) func([]search.Hit) ([]search.Hit, error) {
	visible := map[lineage.Node]bool{}
	return func(hits []search.Hit) ([]search.Hit, error) {
		var unknown lineage.Result
		for _, hit := range hits {
			if _, asked := visible[nodeOfHit(hit)]; !asked {
				visible[nodeOfHit(hit)], unknown.Nodes = false, append(unknown.Nodes, nodeOfHit(hit))
			}
		}
		if err := r.access.TrimLineage(ctx, &unknown); err != nil {
			return nil, err
		}
		for _, node := range unknown.Nodes {
			visible[node] = true
		}
		return slices.DeleteFunc(hits, func(hit search.Hit) bool { return !visible[nodeOfHit(hit)] }), nil
	}
}
