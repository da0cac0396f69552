package datasetlist

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"entgo.io/ent/dialect/sql"
	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/paging"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/coverage"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// sortKey orders datasets by an SQL expression over their rows or, with ranks, by which of those each matches. IDs break ties.
type sortKey struct {
	expression sql.Querier
	number     bool
	ranks      []predicate.Dataset
}

func (r Reader) keyOf(ctx context.Context, field model.DatasetOrderField) (sortKey, error) {
	switch field {
	case "OWNER":
		caller := authz.Caller(ctx)
		if caller.Can(authz.View, authz.Everything) {
			return sortKey{expression: sql.Raw(dataset.FieldOwner)}, nil
		}
		hidden, err := r.DB.Dataset.Query().Where(access.HiddenOwner(caller)).IDs(ctx)
		return sortKey{expression: sql.ExprFunc(func(b *sql.Builder) {
			b.WriteString("CASE WHEN ").Join(store.Among(datasetID, hidden)).WriteString(" THEN '' ELSE owner END")
		})}, err
	case "TAG":
		return sortKey{expression: sql.Raw("coalesce(CAST(tags AS text), '')")}, nil
	case "UPDATED":
		return sortKey{expression: sql.Raw(dataset.FieldLastUpdateID), number: true}, nil
	case "FRESHNESS":
		by, err := r.ByFreshness(ctx)
		return sortKey{number: true, ranks: []predicate.Dataset{by[model.FreshnessStateLate], by[model.FreshnessStateFresh], by[model.FreshnessStateNone]}}, err
	case "STATE":
		states, err := r.States(ctx, nil)
		key := sortKey{number: true}
		for _, state := range statesInOrder {
			key.ranks = append(key.ranks, InState(state, states))
		}
		return key, err
	}
	return sortKey{}, api.Errorf(api.BadInput, "datasets cannot be ordered by %s", field)
}

var statesInOrder = []coverage.State{coverage.Failed, coverage.Stale, coverage.Missing, coverage.Running, coverage.Present, coverage.Unknown}

const datasetID = dataset.Table + "." + dataset.FieldID

// bound is a cursor, with the side of it that a page lies on.
type bound struct {
	value any
	id    int
	above bool
}

func (k sortKey) bound(cursor *paging.Cursor, field string, above bool) (bound, error) {
	value := cursor.Value
	text, valid := value.(string)
	if k.number {
		number, err := strconv.Atoi(text)
		value, valid = number, err == nil
	}
	if !valid || cursor.In(ent.TypeDataset, field) != *cursor {
		return bound{}, api.Errorf(api.BadInput, "that cursor is of another list, or of another order")
	}
	return bound{value, cursor.ID, above}, nil
}

func (b bound) operator() string {
	if b.above {
		return " > "
	}
	return " < "
}

// place is where a dataset stands in an order.
type place struct {
	ID    int    `json:"id"`
	Value string `json:"place"`
}

// places returns the first datasets within some bounds.
func (k sortKey) places(ctx context.Context, all *ent.DatasetQuery, bounds []bound, descending bool, limit int) (found []place, _ error) {
	direction := " ASC"
	if descending {
		direction = " DESC"
	}
	if k.ranks != nil {
		return k.placesByRank(ctx, all, bounds, direction, limit)
	}
	err := all.Clone().Limit(limit).Modify(func(s *sql.Selector) {
		for _, one := range bounds {
			s.Where(sql.P(func(b *sql.Builder) {
				b.WriteString("(").Join(k.expression).WriteString(", "+datasetID+")"+one.operator()+"(").Args(one.value, one.id).WriteString(")")
			}))
		}
		s.Select(s.C(dataset.FieldID)).AppendSelectExprAs(k.expression, "place").OrderExpr(sql.Raw("place"+direction), sql.Raw(datasetID+direction))
	}).Scan(ctx, &found)
	return found, err
}

// placesByRank asks for one rank after another, so that the database sorts nothing.
func (k sortKey) placesByRank(ctx context.Context, all *ent.DatasetQuery, bounds []bound, direction string, limit int) (found []place, _ error) {
	ranks := slices.All(k.ranks)
	if direction == " DESC" {
		ranks = slices.Backward(k.ranks)
	}
	for rank, matches := range ranks {
		if len(found) == limit || slices.ContainsFunc(bounds, func(one bound) bool { return one.value != rank && one.above == (rank < one.value.(int)) }) {
			continue
		}
		ids, err := all.Clone().Where(matches).Limit(limit - len(found)).Modify(func(s *sql.Selector) {
			for _, one := range bounds {
				if one.value == rank {
					s.Where(sql.P(func(b *sql.Builder) { b.WriteString(datasetID + one.operator()).Arg(one.id) }))
				}
			}
			s.Select(s.C(dataset.FieldID)).OrderExpr(sql.Raw(datasetID + direction))
		}).Ints(ctx)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			found = append(found, place{id, strconv.Itoa(rank)})
		}
	}
	return found, nil
}

// listBy finds a page's IDs itself, and leaves it to ent to read what the request selects of them.
func (r Reader) listBy(ctx context.Context, all *ent.DatasetQuery, key sortKey, order *model.DatasetOrder, page Page) (*ent.DatasetConnection, error) {
	size, backwards := *cmp.Or(page.First, page.Last, new(transport.MaxPage)), page.Last != nil
	if size < 0 || backwards && page.First != nil {
		return nil, api.Errorf(api.BadInput, "give either first or last, and not a negative number")
	}
	bounds, descending := []bound{}, order.Direction == paging.OrderDirectionDesc
	for i, cursor := range []*paging.Cursor{page.After, page.Before} {
		if cursor == nil {
			continue
		}
		one, err := key.bound(cursor, string(order.Field), (i == 0) != descending)
		if err != nil {
			return nil, err
		}
		bounds = append(bounds, one)
	}
	places, err := key.places(ctx, all, bounds, descending != backwards, size+1)
	if err != nil {
		return nil, fmt.Errorf("order datasets: %w", err)
	}
	more := len(places) > size
	places = places[:min(len(places), size)]
	if backwards {
		slices.Reverse(places)
	}
	ids := make([]int, len(places))
	for i, one := range places {
		ids[i] = one.ID
	}
	found, err := r.DB.Dataset.Query().Where(dataset.IDIn(ids...)).Paginate(ctx, nil, &size, nil, nil)
	if err != nil {
		return nil, err
	}
	rows := sets.Keyed(found.Edges, func(edge *ent.DatasetEdge) int { return edge.Node.ID })
	found.Edges = nil
	found.PageInfo = ent.PageInfo{HasNextPage: page.Before != nil || more && !backwards, HasPreviousPage: page.After != nil || more && backwards}
	for _, one := range places {
		edge := cmp.Or(rows[one.ID], &ent.DatasetEdge{}) // ent reads no rows for a request that selects none
		edge.Cursor = paging.Cursor{ID: one.ID, Value: one.Value}.In(ent.TypeDataset, string(order.Field))
		found.Edges, found.PageInfo.StartCursor, found.PageInfo.EndCursor = append(found.Edges, edge), cmp.Or(found.PageInfo.StartCursor, &edge.Cursor), &edge.Cursor
	}
	if slices.Contains(graphql.CollectAllFields(ctx), "totalCount") {
		found.TotalCount, err = all.Count(ctx)
	}
	return found, err
}
