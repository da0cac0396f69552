// Package dbt_test tests the dbt task in whole servers, against a real dbt. Since that takes seconds to start, each test that
// runs it takes one of the two databases; the simulation plays dbt on both.
package dbt_test

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/dbttest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) {
	os.Setenv("DO_NOT_TRACK", "1")
	// A shell starts a background job with interrupts ignored, and dbt would inherit that. A server always handles them.
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	servertest.Main(m)
}

// at begins the URIs of the tests' tables.
const at = "sqlite://shop/db.main."

// shop is a project and the server that runs it.
type shop struct {
	*servertest.Server
	*dbttest.Project
	dbt string
}

// newShop makes a project that notes in the table built each model that it builds.
func newShop(t *testing.T, database func(testing.TB) string, files map[string]string) shop {
	executable := dbttest.Executable(t)
	t.Parallel()
	project := dbttest.NewProject(t, filepath.Join(t.TempDir(), "shop"), files)
	project.Write("dbt_project.yml", `{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false},
  models: {+materialized: table, +post-hook: "insert into built values ('{{ this.identifier }}')"}}`)
	project.SQL("create table built (name)", "create table gate (open)")
	return shop{servertest.Start(t, database(t)), project, executable}
}

func sqlite(testing.TB) string { return "" }

// gated begins a model that waits until the table gate has a row.
const gated = `{% for _ in range(6000) if execute %}{% if run_query('select count(*), sleep(0.05) from gate')[0][0] %}{% break %}{% endif %}{% endfor %}`

// action is the dbt key of a task, with more of its own keys.
func (s shop) action(more string) string {
	return fmt.Sprintf("dbt: {project: %q, executable: %q, namespace: 'sqlite://shop', %s}", s.Dir, s.dbt, more)
}

// builds lists the models that have been built since it was last called.
func (s shop) builds() string {
	return s.SQL("create temp table seen as select name from built order by name", "delete from built", "select group_concat(name, ' ') from seen")
}

type model struct {
	Name, State, Error, CompiledSQL string
	Rows                            *int
	StartedAt, EndedAt              string
}

func models(c servertest.Client, task servertest.Task) map[string]model {
	var data struct{ Node struct{ Models []model } }
	c.Do(`query($id: ID!) { node(id: $id) { ... on TaskInstance { models { name state error compiledSql rows startedAt endedAt } } } }`, servertest.Vars{"id": task.ID}, &data)
	byName := map[string]model{}
	for _, m := range data.Node.Models {
		byName[m.Name] = m
	}
	return byName
}

func states(c servertest.Client, task servertest.Task) string {
	var lines []string
	for name, m := range models(c, task) {
		lines = append(lines, name+" "+m.State)
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

func awaitStates(c servertest.Client, task servertest.Task, want string) {
	c.T.Helper()
	var got string
	defer func() {
		if got != want {
			c.T.Logf("the models are %s", got)
		}
	}()
	c.Until("the models to be "+want, func() bool {
		got = states(c, task)
		return got == want
	})
}

// updates gives, for each of some tables, a + for each update that counts and a - for each that is withdrawn.
func updates(c servertest.Client, tables ...string) string {
	marks := make([]string, len(tables))
	for i, table := range tables {
		var data struct {
			Dataset struct {
				Updates servertest.Connection[struct{ WithdrawnAt *string }]
			}
		}
		c.Do(`query($uri: String!) { dataset(uri: $uri) { updates(first: 100) { edges { node { withdrawnAt } } } } }`, servertest.Vars{"uri": at + table}, &data)
		marks[i] = table
		for _, update := range data.Dataset.Updates.Nodes() {
			marks[i] += map[bool]string{true: "+", false: "-"}[update.WithdrawnAt == nil]
		}
	}
	return strings.Join(marks, " ")
}

// edges lists those among the datasets that are made from the table raw. arguments are more of those of lineage.
func edges(c servertest.Client, arguments string) string {
	var data struct {
		Lineage struct{ Edges []struct{ From, To string } }
	}
	c.Do(fmt.Sprintf(`{ lineage(from: {dataset: %q}, direction: DOWNSTREAM, kinds: [DATASET], %s) { edges { from to } } }`, at+"raw", arguments), nil, &data)
	var lines []string
	for _, edge := range data.Lineage.Edges {
		lines = append(lines, strings.ReplaceAll(edge.From+">"+edge.To, at, ""))
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

// why lists the kinds of the reasons for which a run or a DAG waits, each with its table, and then the messages of the roots.
func why(c servertest.Client, id string) (kinds, roots string) {
	var data struct {
		Why []struct {
			Kind, Message, DatasetURI string
			Root                      bool
		}
	}
	c.Do(`query($id: ID!) { why(id: $id) { kind message datasetUri root } }`, servertest.Vars{"id": id}, &data)
	for _, reason := range data.Why {
		kinds += " " + strings.TrimSuffix(reason.Kind+":"+strings.TrimPrefix(reason.DatasetURI, at), ":")
		if reason.Root {
			roots += reason.Message + "\n"
		}
	}
	return strings.TrimSpace(kinds), roots
}

func expectWords(t *testing.T, what, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%s lacks %q:\n%s", what, word, text)
		}
	}
}
