package graph

import (
	"context"

	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/commit"
)

// SQLite tests a filter such as hasDagWith on row after row, which passes over the whole history when few match. Starting from
// the other end of the link is as bad when many do. So these look how many there are, and if they are few rewrite it to start there.
// That changes no answer. PostgreSQL has statistics, and chooses for itself.
const (
	fewDags = 200
	fewRuns = 2000
)

// startAtDags is for a table whose rows each belong to a DAG. It empties with, if it returns what is to stand in its place.
func startAtDags[P ~func(*sql.Selector)](ctx context.Context, r *Resolver, with *[]*ent.DagWhereInput) []P {
	return startAt[P](r, dagrun.FieldDagID, entdag.Table, with, func(wanted []predicate.Dag) (bool, error) {
		return r.db.Dag.Query().Where(wanted...).Offset(fewDags).Exist(ctx)
	})
}

// startAtRuns is the same for task instances.
func startAtRuns(ctx context.Context, r *Resolver, with *[]*ent.DagRunWhereInput) []predicate.TaskInstance {
	for _, where := range *with {
		where.AddPredicates(startAtDags[predicate.DagRun](ctx, r, &where.HasDagWith)...)
	}
	return startAt[predicate.TaskInstance](r, taskinstance.FieldRunID, dagrun.Table, with, func(wanted []predicate.DagRun) (bool, error) {
		return r.db.DagRun.Query().Where(wanted...).Offset(fewRuns).Exist(ctx)
	})
}

// startAt leaves any error to the query itself, which meets the same.
func startAt[P, Other ~func(*sql.Selector), W interface{ P() (Other, error) }](r *Resolver, column, table string, with *[]W, many func([]Other) (bool, error)) []P {
	if len(*with) == 0 || r.state.Store.Dialect != dialect.SQLite {
		return nil
	}
	wanted := make([]Other, len(*with))
	for i, where := range *with {
		var err error
		if wanted[i], err = where.P(); err != nil {
			return nil
		}
	}
	if many, err := many(wanted); many || err != nil {
		return nil
	}
	*with = nil
	return []P{func(s *sql.Selector) {
		others := sql.Dialect(s.Dialect()).Select().From(sql.Table(table))
		others.Select(others.C("id"))
		sql.AndPredicates(wanted...)(others)
		s.Where(sql.In(s.C(column), others))
	}}
}

func ofDagNamed(name string) predicate.DagRun {
	return func(s *sql.Selector) {
		s.Where(sql.P(func(b *sql.Builder) {
			b.WriteString(s.C(dagrun.FieldDagID) + " = (SELECT named.id FROM " + entdag.Table + " named WHERE named.name = ").Arg(commit.Storable(name)).WriteString(")")
		}))
	}
}
