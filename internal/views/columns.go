package views

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/columnlink"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/store"
)

// WalkColumns returns what lies within depth links of a column, or for a nil depth all.
func WalkColumns(ctx context.Context, db *ent.Client, all *catalog.Lineage, start openlineage.Column, direction lineage.Direction, depth *int) (*openlineage.ColumnGraph, error) {
	if depth == nil {
		depth = new(math.MaxInt)
	}
	found, source := new(openlineage.ColumnGraph), &columnSource{ctx: ctx, db: db, all: all}
	for _, way := range []lineage.Direction{lineage.Upstream, lineage.Downstream} {
		if direction != way && direction != lineage.Both {
			continue
		}
		if err := found.Walk(source, start, way == lineage.Upstream, *depth); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// maxColumnRows bounds the links that one walk reads.
const maxColumnRows = 500_000

// columnSource reads the graph of columns, with each dataset under the URI that the lineage graph knows it by.
type columnSource struct {
	ctx  context.Context
	db   *ent.Client
	all  *catalog.Lineage
	read int
}

func (s *columnSource) Links(datasets, columns []string, upstream bool) (links []openlineage.Link, _ error) {
	var uris []string
	if err := s.all.View(s.ctx, func(all *lineage.Graph) {
		for _, uri := range datasets {
			uris = append(uris, all.URIs(uri)...)
		}
	}); err != nil {
		return nil, err
	}
	among, named := columnlink.FromURIIn, columnlink.FromColumnIn
	if upstream {
		among, named = columnlink.ToURIIn, columnlink.ToColumnIn
	}
	for chunk := range slices.Chunk(uris, store.Chunk) {
		query := s.db.ColumnLink.Query().Where(among(chunk...))
		if columns != nil {
			query.Where(named(columns...))
		}
		rows, err := query.Limit(maxColumnRows - s.read + 1).All(s.ctx)
		if err != nil {
			return nil, err
		}
		s.read += len(rows)
		if s.read > maxColumnRows {
			return nil, api.Errorf(api.LimitExceeded, "the datasets on the way have more than %d column links: name a column, or give a smaller depth", maxColumnRows)
		}
		for _, row := range rows {
			link := openlineage.Link{From: openlineage.Column{Dataset: row.FromURI, Name: row.FromColumn},
				To: openlineage.Column{Dataset: row.ToURI, Name: row.ToColumn}, Job: row.Job}
			if err := json.Unmarshal(row.Transformations, &link.Transformations); err != nil {
				return nil, err
			}
			links = append(links, link)
		}
	}
	return links, s.all.View(s.ctx, func(all *lineage.Graph) {
		for i := range links {
			links[i].From.Dataset, links[i].To.Dataset = all.MainURI(links[i].From.Dataset), all.MainURI(links[i].To.Dataset)
		}
	})
}
