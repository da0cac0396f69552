package dbt_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/dbttest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestACancelStopsTheQuery(t *testing.T) {
	s := newShop(t, sqlite, map[string]string{
		"models/long.sql": "with recursive n(i) as (select 1 union all select i + 1 from n where i < 6000) select sum(coalesce(sleep(0.05), 0)) as total from n",
	})
	s.Apply(`{name: shop, tasks: [{name: t, %s}]}`, s.action(""))
	run := s.Trigger("shop")
	task := s.AwaitTask(run, "t", "RUNNING")
	s.Until("the SQL of the model that runs", func() bool { return strings.HasPrefix(models(s.Client, task)["long"].CompiledSQL, "with recursive") })
	s.Operate(run, "cancelRun", "")
	s.Until("dbt to cancel the query", func() bool {
		log, _ := s.Output(task)
		return strings.Contains(log, "CANCEL query model.shop.long")
	})
	servertest.ExpectText(t, "what is left", states(s.Client, task)+", "+updates(s.Client, "long"), "long FAILED, long")
}

func TestAConnectionGivesTheProfileAndRunsSideBySideShareNoFolder(t *testing.T) {
	const password = `made-up {{ 6*7 }} "pass'word`
	s := newShop(t, sqlite, map[string]string{
		"models/noted.sql": `{{ config(alias='noted_' ~ var('n')) }}` + gated + `{{ log(env_var('DBT_CONN_PASSWORD'), info=true) }}
			select '{{ var("note") | replace("'", "''") }}' as note, {{ var('big') + 1 }} as big /* {{ env_var('DBT_CONN_PASSWORD') }} */`,
	})
	pgtest.Check(t, os.Remove(filepath.Join(s.Dir, "profiles.yml")))
	s.Do(`mutation($input: ConnectionInput!) { setConnection(name: "warehouse", input: $input) { name } }`, servertest.Vars{"input": servertest.Vars{
		"type": "sqlite", "host": s.Database, "schema": "main", "password": password, "extra": servertest.Vars{"database": "db"}}}, nil)
	s.Apply(`{name: shop, tasks: [{name: t, dbt: {project: %q, executable: %q, connection: warehouse,
		vars: {n: "{{ dag_run.conf.n }}", note: "{{ dag_run.conf.note }}", big: 1e3}}}]}`, s.Dir, s.dbt)
	notes := []string{`{{ 6*7 }} {% endraw %} it's "so" é 🙂` + "\r\n", "yes"}
	var tasks []servertest.Task
	for n, note := range notes {
		tasks = append(tasks, s.AwaitTask(s.Trigger("shop", servertest.Vars{"conf": servertest.Vars{"n": fmt.Sprint(n), "note": note}}), "t", "RUNNING"))
	}
	for _, task := range tasks {
		awaitStates(s.Client, task, "noted RUNNING")
	}
	s.SQL("insert into gate values (1)")
	s.Succeeded("shop", 2)
	for n, task := range tasks {
		servertest.ExpectText(t, "the variables", s.SQL(fmt.Sprint("select note || big from noted_", n)), notes[n]+"1001.0")
		s.ExpectUpdates(fmt.Sprintf("sqlite://%s/db.main.noted_%d", s.Database, n), 1)
		log, _ := s.Output(task)
		for what, text := range map[string]string{"log": log, "SQL": models(s.Client, task)["noted"].CompiledSQL} {
			if strings.Contains(text, "made-up") || !strings.Contains(text, "***") || what == "SQL" && strings.Contains(text, "'yes'") != (n == 1) {
				t.Errorf("the %s of run %d is %s", what, n, text)
			}
		}
	}
	entries, err := os.ReadDir(s.Dir)
	pgtest.Check(t, err)
	servertest.ExpectText(t, "the project's folder", entries, "[- dbt_project.yml d models/]")
}

func TestASnapshotIsADatasetWithItsCompiledSQL(t *testing.T) {
	s := newShop(t, sqlite, map[string]string{
		// The tests' adapter cannot merge, so a snapshot is a copy.
		"macros/snapshot.sql":   "{% materialization snapshot, adapter='sqlite' %}{{ return(sqlite_replace('table', sql, pre_hooks, post_hooks)) }}{% endmaterialization %}",
		"models/orders.sql":     "select 1 as id",
		"snapshots/history.yml": `snapshots: [{name: history, relation: "ref('orders')", config: {unique_key: id, strategy: check, check_cols: all}}]`,
	})
	s.Apply(`{name: shop, tasks: [{name: t, %s}]}`, s.action(""))
	task := s.AwaitTask(s.Trigger("shop"), "t", "SUCCESS")
	servertest.ExpectText(t, "the updates", updates(s.Client, "orders", "history"), "orders+ history+")
	servertest.ExpectText(t, "the compiled SQL", models(s.Client, task)["history"].CompiledSQL, `select * from "db"."main"."orders"`)
}

func TestABrokenProjectSaysWhatIsWrong(t *testing.T) {
	s := newShop(t, sqlite, map[string]string{"models/orders.sql": "select * from {{ ref('nowhere') }}"})
	s.Apply(`{name: shop, params: {pick: " "}, tasks: [{name: parse, %s}, {name: absent, dbt: /no/such/project}, {name: empty, %s}]}`,
		s.action(""), s.action(`select: ["{{ params.pick }}"]`))
	run := s.Trigger("shop")
	for name, words := range map[string]string{"parse": "depends on a node named 'nowhere'", "absent": "not a dbt project on this runner", "empty": "dbt.select is empty once rendered"} {
		expectWords(t, "the error of "+name, s.AwaitTask(run, name, "FAILED").Error, words)
	}
}

// The example writes under TMPDIR, which a test can set only while no other runs.
func TestTheExampleRunsFromItsFileToItsReport(t *testing.T) {
	out := t.TempDir()
	t.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Dir(dbttest.Executable(t)))
	t.Setenv("TMPDIR", out)
	s := servertest.Start(t, "", func(c *server.Config) { c.Dags = "../../../../examples/dbt_shop" })
	s.Until("the folder to be read", func() bool { return strings.Contains(s.Ask(`{ dags { totalCount } }`), ":2") })
	s.SwitchDag("unpauseDag", "shop_models")
	s.Trigger("shop_models")
	s.Succeeded("shop_models", 1)
	s.Succeeded("shop_report", 1)
	servertest.ExpectText(t, "the report", string(servertest.ReadFile(t, filepath.Join(out, "freshet-examples", "revenue.txt"))), "BR 45.00\nPL 42.00\n")
	s.ExpectData(`{ raw: dataset(uri: 'sqlite://shop/shop.main.raw_orders') { checks { name } } revenue: dataset(uri: 'sqlite://shop/shop.main.revenue') { owner checks { name } } }`,
		`{'raw': {'checks': [{'name': 'has_rows'}]}, 'revenue': {'owner': 'finance', 'checks': [{'name': 'not_null_revenue_country'}]}}`)
	expectWords(t, "the report's lineage", s.Ask(`{ lineage(from: {dataset: 'file://shop/revenue.txt'}, direction: UPSTREAM) { nodes { name } } }`), "file://shop/orders.csv", "shop.main.orders")
}
