package datasetlist

import (
	"context"
	"slices"
	"time"

	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqljson"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/coverage"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/explain"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/store"
)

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

// ByFreshness matches the datasets about which a promise is broken, those whose promises are all kept, and the rest.
func (r Reader) ByFreshness(ctx context.Context) (map[model.FreshnessState]predicate.Dataset, error) {
	var late, fresh []int
	all, err := explain.Ask(ctx, r.Answers, (*explain.Explainer).AllFreshness)
	for id, promises := range all {
		if slices.ContainsFunc(promises, func(p *explain.Freshness) bool { return !p.Fresh }) {
			late = append(late, id)
		} else {
			fresh = append(fresh, id)
		}
	}
	return map[model.FreshnessState]predicate.Dataset{
		model.FreshnessStateLate:  amongIDs(late),
		model.FreshnessStateFresh: amongIDs(fresh),
		model.FreshnessStateNone:  dataset.Not(amongIDs(slices.Concat(late, fresh))),
	}, err
}

// AnyURIHolds matches the datasets that have a text in their URI, or in an alias.
func AnyURIHolds(text string) predicate.Dataset {
	return dataset.Or(dataset.URIContainsFold(text), func(s *sql.Selector) {
		aliases := sql.Dialect(s.Dialect()).Select().From(sql.Table(dataset.Table).As("alias"))
		dataset.And(dataset.MainIDNotNil(), dataset.URIContainsFold(text))(aliases.Select(aliases.C(dataset.FieldMainID)))
		s.Where(sql.In(s.C(dataset.FieldID), aliases))
	})
}

// KnownOwner matches the datasets whose owner the caller may know.
func KnownOwner(ctx context.Context) predicate.Dataset {
	if caller := authz.Caller(ctx); !caller.Can(authz.View, authz.Everything) {
		return dataset.Not(access.HiddenOwner(caller))
	}
	return sql.FieldNotNull(dataset.FieldOwner)
}

// HasTag matches the datasets that have a tag.
func HasTag(tag string) predicate.Dataset {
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

// NotUpdatedSince matches the datasets whose latest update, if any, is before a moment.
func NotUpdatedSince(moment time.Time) predicate.Dataset {
	return func(s *sql.Selector) {
		latest := sql.Dialect(s.Dialect()).Select().From(sql.Table(dataupdate.Table))
		dataupdate.AtGTE(moment)(latest.Select(latest.C(dataupdate.FieldID)).Where(sql.ColumnsEQ(latest.C(dataupdate.FieldID), s.C(dataset.FieldLastUpdateID))))
		s.Where(sql.NotExists(latest))
	}
}

// States judges the newest data of some datasets or, with no IDs, of all that are not coverage.Plain.
func (r Reader) States(ctx context.Context, ids []int) (map[int]coverage.State, error) {
	return explain.Ask(ctx, r.Answers, func(e *explain.Explainer) (map[int]coverage.State, error) { return e.States(ids) })
}

// InState matches the datasets in a state, given the states of all that are not coverage.Plain.
func InState(state coverage.State, judged map[int]coverage.State) predicate.Dataset {
	var in, out []int
	for id, own := range judged {
		if own == state {
			in = append(in, id)
		} else {
			out = append(out, id)
		}
	}
	switch state {
	case coverage.Present:
		return dataset.And(dataset.LastUpdateIDGT(0), dataset.Not(amongIDs(out)))
	case coverage.Missing: // the sum has SQLite read in the page's order, and not sort what may be nearly all datasets
		neverUpdated := func(s *sql.Selector) { s.Where(sql.ExprP(s.C(dataset.FieldLastUpdateID) + " + 0 = 0")) }
		return dataset.Or(dataset.And(neverUpdated, dataset.Not(amongIDs(out))), amongIDs(in))
	}
	return amongIDs(in)
}

func amongIDs(ids []int) predicate.Dataset {
	return func(s *sql.Selector) { s.Where(store.Among(datasetID, ids)) }
}
