package graph

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqljson"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/paging"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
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
