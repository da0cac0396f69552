package access

import (
	"slices"
	"strings"

	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/internal/authz"
)

// seen writes SQL conditions that hold for what a viewer of some DAGs may see. Each method takes the column to test.
// A subquery's alias may hide an outer one of the same name, so none is passed a column of its own alias.
type seen struct {
	*sql.Builder
	patterns []string
}

func where(caller *authz.Principal, column string, test func(seen, string)) filter {
	patterns := caller.Patterns(authz.View)
	return func(s *sql.Selector) {
		s.Where(sql.P(func(b *sql.Builder) {
			b.SetDialect(s.Dialect())
			b.WriteString("(")
			test(seen{b, patterns}, s.C(column))
			b.WriteString(")")
		}))
	}
}

var (
	toLike = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`, `*`, `%`)
	toGlob = strings.NewReplacer(`[`, `[[]`, `?`, `[?]`)
)

func (s seen) all(string) { s.WriteString("TRUE") }

func (s seen) none(string) { s.WriteString("FALSE") }

// name agrees with authz.Matches. It must not depend on the setting by which SQLite's LIKE heeds case.
func (s seen) name(column string) {
	operator, escape := " GLOB ", toGlob
	if s.Dialect() == dialect.Postgres {
		operator, escape = " LIKE ", toLike
	}
	s.WriteString("(")
	// SQLite counts each OR in a row as a level, and allows 1,000. The patterns of a person's groups add up.
	for some := range slices.Chunk(s.patterns, authz.MaxPatterns) {
		s.WriteString("(")
		for _, pattern := range some {
			s.WriteString(column + operator).Arg(escape.Replace(pattern)).WriteString(" OR ")
		}
		s.WriteString("FALSE) OR ")
	}
	s.WriteString("FALSE)")
}

// within writes a condition that ends with another, in a subquery.
func (s seen) within(start string, test func(seen, string), column string) {
	s.WriteString(start)
	test(s, column)
	s.WriteString(")")
}

// dag looks up each row's DAG, at a cost that follows the rows.
func (s seen) dag(id string) {
	s.within("EXISTS (SELECT 1 FROM dags g_dag WHERE g_dag.id = "+id+" AND ", seen.name, "g_dag.name")
}

// amongDags is dag for a page or a count, which may have to pass over any number of hidden rows. It starts from the
// visible DAGs instead.
func (s seen) amongDags(id string) {
	s.within(id+" IN (SELECT g_dag.id FROM dags g_dag WHERE ", seen.name, "g_dag.name")
}

func (s seen) version(id string) {
	s.within("EXISTS (SELECT 1 FROM dag_versions g_version WHERE g_version.id = "+id+" AND ", seen.dag, "g_version.dag_id")
}

func (s seen) run(id string) {
	s.within("EXISTS (SELECT 1 FROM dag_runs g_run WHERE g_run.id = "+id+" AND ", seen.dag, "g_run.dag_id")
}

func (s seen) runIfAny(id string) { s.within("("+id+" IS NULL OR ", seen.run, id) }

func (s seen) instance(id string) {
	s.within("EXISTS (SELECT 1 FROM task_instances g_task WHERE g_task.id = "+id+" AND ", seen.run, "g_task.run_id")
}

func (s seen) instanceIfAny(id string) { s.within("("+id+" IS NULL OR ", seen.instance, id) }

func mentions(dataset string) string {
	return "EXISTS (SELECT 1 FROM dependencies g_link WHERE g_link.dataset_id = " + dataset
}

func (s seen) mentioned(dataset string) {
	s.within(mentions(dataset)+" AND ", seen.dag, "g_link.dag_id")
}

// dataset hides one that only hidden DAGs mention.
func (s seen) dataset(id string) { s.within("(NOT "+mentions(id)+") OR ", seen.mentioned, id) }

func (s seen) uri(uri string) {
	s.within("NOT EXISTS (SELECT 1 FROM datasets g_set WHERE g_set.uri = "+uri+" AND NOT ", seen.dataset, "coalesce(g_set.main_id, g_set.id)")
}

// update shows all updates of a dataset that a visible DAG mentions, as that DAG may consume them, whoever made them.
func (s seen) update(id string) {
	s.WriteString("EXISTS (SELECT 1 FROM data_updates g_update WHERE g_update.id = " + id + " AND (")
	s.mentioned("g_update.dataset_id")
	s.within(" OR NOT "+mentions("g_update.dataset_id")+") AND ", seen.runIfAny, "g_update.run_id")
	s.WriteString(")")
}

// job hides one that only hidden tasks have run.
func (s seen) job(name string) {
	runs := "EXISTS (SELECT 1 FROM outside_runs g_job WHERE g_job.job = " + name
	s.within("(NOT "+runs+") OR "+runs+" AND ", seen.instanceIfAny, "g_job.instance_id")
	s.WriteString(")")
}
