// Package datasetlist filters, orders and pages the list of datasets, also by what no column holds, such as freshness.
// It only reads. No filter or order gives away an owner that the caller may not know.
package datasetlist

import (
	"context"
	"encoding/json"
	"errors"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/paging"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/explain"
	"github.com/freshet-dev/freshet/internal/sets"
)

// Reader reads datasets for the caller in the context.
type Reader struct {
	DB      *ent.Client
	Answers *explain.Service
}

// Page holds a connection's arguments.
type Page struct {
	After, Before *paging.Cursor
	First, Last   *int
}

// isMain leaves out the rows of aliases. The sum keeps SQLite from choosing its index by this.
func isMain(s *sql.Selector) { s.Where(sql.ExprP(s.C(dataset.FieldMainID) + " + 0 IS NULL")) }

// List returns a page of datasets.
func (r Reader) List(ctx context.Context, page Page, order *model.DatasetOrder, where *ent.DatasetWhereInput) (*ent.DatasetConnection, error) {
	findByAnyURI(where)
	query := r.DB.Dataset.Query().Where(isMain)
	if order == nil || order.Field == "URI" {
		var byURI *ent.DatasetOrder
		if order != nil {
			byURI = &ent.DatasetOrder{Direction: order.Direction, Field: ent.DatasetOrderFieldURI}
		}
		return query.Paginate(ctx, page.After, page.First, page.Before, page.Last, ent.WithDatasetOrder(byURI), ent.WithDatasetFilter(where.Filter))
	}
	query, err := where.Filter(query)
	if err != nil {
		return nil, err
	}
	key, err := r.keyOf(ctx, order.Field)
	if err != nil {
		return nil, err
	}
	return r.listBy(ctx, query, key, order, page)
}

// Labels returns the owners and tags that datasets have.
func (r Reader) Labels(ctx context.Context) (*model.DatasetLabels, error) {
	owners, err := r.DB.Dataset.Query().Where(dataset.OwnerGT(""), KnownOwner(ctx)).Order(dataset.ByOwner()).Limit(transport.MaxPage).
		Modify(func(s *sql.Selector) { s.Select(s.C(dataset.FieldOwner)).Distinct() }).Strings(ctx)
	if err != nil {
		return nil, err
	}
	lists, err := r.DB.Dataset.Query().Where(dataset.TagsNotNil()).Limit(10 * transport.MaxPage).Modify(func(s *sql.Selector) {
		s.SelectExpr(sql.Raw("CAST(tags AS text)")).Distinct()
	}).Strings(ctx)
	var tags []string
	for _, list := range lists {
		var some []string
		err = errors.Join(err, json.Unmarshal([]byte(list), &some))
		tags = append(tags, some...)
	}
	tags = sets.Distinct(tags)
	return &model.DatasetLabels{Owners: owners, Tags: tags[:min(len(tags), transport.MaxPage)]}, err
}
