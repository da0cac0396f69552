package graph

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqljson"

	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/paging"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/coverage"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/explain"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/sets"
)

// pageOf holds a connection's arguments.
type pageOf struct {
	after, before *paging.Cursor
	first, last   *int
}

// isMain leaves out the rows of aliases. The sum keeps SQLite from choosing its index by this.
func isMain(s *sql.Selector) { s.Where(sql.ExprP(s.C(dataset.FieldMainID) + " + 0 IS NULL")) }

func (r *Resolver) listDatasets(ctx context.Context, page pageOf, order *model.DatasetOrder, where *ent.DatasetWhereInput) (*ent.DatasetConnection, error) {
	findByAnyURI(where)
	query := r.db.Dataset.Query().Where(isMain)
	if order == nil || order.Field == "URI" {
		var byURI *ent.DatasetOrder
		if order != nil {
			byURI = &ent.DatasetOrder{Direction: order.Direction, Field: ent.DatasetOrderFieldURI}
		}
		return query.Paginate(ctx, page.after, page.first, page.before, page.last, ent.WithDatasetOrder(byURI), ent.WithDatasetFilter(where.Filter))
	}
	query, err := where.Filter(query)
	if err != nil {
		return nil, err
	}
	key, err := r.datasetKey(ctx, order.Field)
	if err != nil {
		return nil, err
	}
	return r.datasetsBy(ctx, query, key, order, page)
}

// findByAnyURI lets the filters uri and uriIn take an alias, or another spelling.
func findByAnyURI(where *ent.DatasetWhereInput) {
	if where == nil {
		return
	}
	named := func(uris ...string) {
		for i := range uris {
			uris[i], _ = dataseturi.Normalize(uris[i]) // what is no URI becomes empty, which no dataset has
		}
		where.AddPredicates(catalog.Named(uris...))
	}
	if where.URI != nil {
		named(*where.URI)
	}
	if len(where.URIIn) > 0 {
		named(where.URIIn...)
	}
	where.URI, where.URIIn = nil, nil
	for _, part := range slices.Concat(where.And, where.Or, []*ent.DatasetWhereInput{where.Not}) {
		findByAnyURI(part)
	}
}

// sortKey is an SQL expression over a dataset's row.
type sortKey struct {
	expression string
	number     bool
}

func (r *Resolver) datasetKey(ctx context.Context, field model.DatasetOrderField) (sortKey, error) {
	switch field {
	case "OWNER":
		caller := authz.Caller(ctx)
		if caller.Can(authz.View, authz.Everything) {
			return sortKey{expression: dataset.FieldOwner}, nil
		}
		hidden, err := r.db.Dataset.Query().Where(access.HiddenOwner(caller)).IDs(ctx)
		return sortKey{expression: "CASE WHEN " + idIn(hidden) + " THEN '' ELSE owner END"}, err
	case "TAG":
		return sortKey{expression: "coalesce(CAST(tags AS text), '')"}, nil
	case "UPDATED":
		return sortKey{dataset.FieldLastUpdateID, true}, nil
	case "FRESHNESS":
		late, fresh, err := r.promised(ctx)
		return sortKey{"CASE WHEN " + idIn(late) + " THEN 0 WHEN " + idIn(fresh) + " THEN 1 ELSE 2 END", true}, err
	case "STATE":
		states, err := r.states(ctx, nil)
		byState := map[coverage.State][]int{}
		for id, state := range states {
			byState[state] = append(byState[state], id)
		}
		expression := "CASE"
		for rank, state := range statesInOrder {
			expression += fmt.Sprintf(" WHEN %s THEN %d", idIn(byState[state]), rank)
		}
		return sortKey{fmt.Sprintf("%s WHEN last_update_id = 0 THEN %d ELSE %d END", expression,
			slices.Index(statesInOrder, coverage.Plain(0)), slices.Index(statesInOrder, coverage.Plain(1))), true}, err
	}
	return sortKey{}, api.Errorf(api.BadInput, "datasets cannot be ordered by %s", field)
}

var statesInOrder = []coverage.State{coverage.Failed, coverage.Stale, coverage.Missing, coverage.Running, coverage.Present, coverage.Unknown}

func (r *Resolver) states(ctx context.Context, ids []int) (map[int]coverage.State, error) {
	return explain.Ask(ctx, r.state.Answers, func(e *explain.Explainer) (map[int]coverage.State, error) { return e.States(ids) })
}

func (k sortKey) is(number int) predicate.Dataset {
	return func(s *sql.Selector) { s.Where(sql.ExprP(fmt.Sprintf("%s = %d", k.expression, number))) }
}

// idIn writes the numbers out, since there may be more than a statement has parameters.
func idIn(ids []int) string {
	text := []byte(dataset.Table + ".id IN (0")
	for _, id := range ids {
		text = strconv.AppendInt(append(text, ','), int64(id), 10)
	}
	return string(text) + ")"
}

func amongIDs(ids []int) predicate.Dataset {
	return func(s *sql.Selector) { s.Where(sql.ExprP(idIn(ids))) }
}

// beyond keeps the rows on one side of a cursor.
func (k sortKey) beyond(cursor *paging.Cursor, field, operator string) (predicate.Dataset, error) {
	value := cursor.Value
	text, valid := value.(string)
	if k.number {
		number, err := strconv.Atoi(text)
		value, valid = number, err == nil
	}
	if !valid || cursor.In(ent.TypeDataset, field) != *cursor {
		return nil, api.Errorf(api.BadInput, "that cursor is of another list, or of another order")
	}
	return func(s *sql.Selector) {
		s.Where(sql.P(func(b *sql.Builder) {
			b.WriteString("("+k.expression+", "+s.C(dataset.FieldID)+") "+operator+" (").Args(value, cursor.ID).WriteString(")")
		}))
	}, nil
}

// datasetsBy finds a page's IDs itself, and leaves it to ent to read what the request selects of them.
func (r *Resolver) datasetsBy(ctx context.Context, all *ent.DatasetQuery, key sortKey, order *model.DatasetOrder, page pageOf) (*ent.DatasetConnection, error) {
	size, backwards := given(cmp.Or(page.first, page.last, new(transport.MaxPage))), page.last != nil
	if size < 0 || backwards && page.first != nil {
		return nil, api.Errorf(api.BadInput, "give either first or last, and not a negative number")
	}
	descending, query := order.Direction == paging.OrderDirectionDesc, all.Clone()
	for i, cursor := range []*paging.Cursor{page.after, page.before} {
		if cursor == nil {
			continue
		}
		operator := "<"
		if (i == 0) != descending {
			operator = ">"
		}
		beyond, err := key.beyond(cursor, string(order.Field), operator)
		if err != nil {
			return nil, err
		}
		query.Where(beyond)
	}
	direction := " ASC"
	if descending != backwards {
		direction = " DESC"
	}
	var places []struct {
		ID    int    `json:"id"`
		Value string `json:"place"`
	}
	err := query.Limit(size+1).Modify(func(s *sql.Selector) {
		s.Select(s.C(dataset.FieldID)).AppendSelectExprAs(sql.Raw(key.expression), "place").OrderExpr(sql.Raw("place"+direction), sql.Raw(s.C(dataset.FieldID)+direction))
	}).Scan(ctx, &places)
	if err != nil {
		return nil, fmt.Errorf("order datasets: %w", err)
	}
	more := len(places) > size
	places = places[:min(len(places), size)]
	if backwards {
		slices.Reverse(places)
	}
	ids := make([]int, len(places))
	for i, place := range places {
		ids[i] = place.ID
	}
	found, err := r.db.Dataset.Query().Where(dataset.IDIn(ids...)).Paginate(ctx, nil, &size, nil, nil)
	if err != nil {
		return nil, err
	}
	rows := keyed(found.Edges, func(edge *ent.DatasetEdge) int { return edge.Node.ID })
	found.Edges = nil
	found.PageInfo = ent.PageInfo{HasNextPage: page.before != nil || more && !backwards, HasPreviousPage: page.after != nil || more && backwards}
	for _, place := range places {
		edge := cmp.Or(rows[place.ID], &ent.DatasetEdge{}) // ent reads no rows for a request that selects none
		edge.Cursor = paging.Cursor{ID: place.ID, Value: place.Value}.In(ent.TypeDataset, string(order.Field))
		found.Edges, found.PageInfo.StartCursor, found.PageInfo.EndCursor = append(found.Edges, edge), cmp.Or(found.PageInfo.StartCursor, &edge.Cursor), &edge.Cursor
	}
	if slices.Contains(graphql.CollectAllFields(ctx), "totalCount") {
		found.TotalCount, err = all.Count(ctx)
	}
	return found, err
}

// promised returns the datasets about which a promise is broken, and those whose promises are all kept.
func (r *Resolver) promised(ctx context.Context) (late, fresh []int, _ error) {
	all, err := explain.Ask(ctx, r.state.Answers, (*explain.Explainer).AllFreshness)
	for id, promises := range all {
		if slices.ContainsFunc(promises, func(p *explain.Freshness) bool { return !p.Fresh }) {
			late = append(late, id)
		} else {
			fresh = append(fresh, id)
		}
	}
	return late, fresh, err
}

func anyURIHolds(text string) predicate.Dataset {
	return dataset.Or(dataset.URIContainsFold(text), func(s *sql.Selector) {
		aliases := sql.Dialect(s.Dialect()).Select().From(sql.Table(dataset.Table).As("alias"))
		dataset.And(dataset.MainIDNotNil(), dataset.URIContainsFold(text))(aliases.Select(aliases.C(dataset.FieldMainID)))
		s.Where(sql.In(s.C(dataset.FieldID), aliases))
	})
}

// knownOwner matches the datasets whose owner the caller may know.
func knownOwner(ctx context.Context) predicate.Dataset {
	if caller := authz.Caller(ctx); !caller.Can(authz.View, authz.Everything) {
		return dataset.Not(access.HiddenOwner(caller))
	}
	return sql.FieldNotNull(dataset.FieldOwner)
}

func datasetHasTag(tag string) predicate.Dataset {
	return dataset.And(dataset.TagsNotNil(), func(s *sql.Selector) {
		if s.Dialect() == dialect.Postgres { // where the column is json, which cannot be searched
			s.Where(sql.P(func(b *sql.Builder) {
				b.WriteString("CAST(" + s.C(dataset.FieldTags) + " AS jsonb) @> ").Arg(string(jsontext.Must(tag)))
			}))
		} else {
			s.Where(sqljson.ValueContains(s.C(dataset.FieldTags), tag))
		}
	})
}

func notUpdatedSince(moment time.Time) predicate.Dataset {
	return func(s *sql.Selector) {
		latest := sql.Dialect(s.Dialect()).Select().From(sql.Table(dataupdate.Table))
		dataupdate.AtGTE(moment)(latest.Select(latest.C(dataupdate.FieldID)).Where(sql.ColumnsEQ(latest.C(dataupdate.FieldID), s.C(dataset.FieldLastUpdateID))))
		s.Where(sql.NotExists(latest))
	}
}

func (r *Resolver) datasetLabels(ctx context.Context) (*model.DatasetLabels, error) {
	owners, err := r.db.Dataset.Query().Where(dataset.OwnerGT(""), knownOwner(ctx)).Order(dataset.ByOwner()).Limit(transport.MaxPage).
		Modify(func(s *sql.Selector) { s.Select(s.C(dataset.FieldOwner)).Distinct() }).Strings(ctx)
	if err != nil {
		return nil, err
	}
	lists, err := r.db.Dataset.Query().Where(dataset.TagsNotNil()).Limit(10 * transport.MaxPage).Modify(func(s *sql.Selector) {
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
