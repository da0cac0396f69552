package dbt_test

import (
	"fmt"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestAFailureHoldsBackOnlyItsModelsAndAClearBuildsTheRest(t *testing.T) {
	s := newShop(t, pgtest.URL, map[string]string{
		"seeds/codes.csv":   "id\n1\n2\n",
		"models/good.sql":   "select id from {{ ref('codes') }}",
		"models/edited.sql": "select 1 as id",
		"models/twins.sql":  "select id from {{ ref('edited') }} union all select 1",
		"models/broken.sql": "select * from late",
		"models/after.sql":  "select * from {{ ref('twins') }}",
		"models/last.sql":   "select * from {{ ref('broken') }}",
		"models/shop.yml":   "models: [{name: good, columns: [{name: id, data_tests: [unique]}]}, {name: twins, columns: [{name: id, data_tests: [unique]}]}]",
	})
	day := servertest.InJuly("@daily", 1, 1)
	s.Apply(`{name: shop, %s, tasks: [{name: t, %s}]}`, day, s.action(""))
	for _, table := range []string{"good", "after", "last"} {
		s.Apply(`{name: %s, %s, needs: [{dataset: %q}], tasks: [{name: t}]}`, table, day, at+table)
	}
	run := s.Await("shop", "FAILED")[0]
	task := s.AwaitTask(run, "t", "FAILED")
	s.Succeeded("good", 1)
	servertest.ExpectText(t, "the models", states(s.Client, task), "after SKIPPED, broken FAILED, codes SUCCESS, edited SUCCESS, good SUCCESS, last SKIPPED, twins FAILED")
	servertest.ExpectText(t, "the builds", s.builds(), "edited good twins")
	expectWords(t, "the task's error", task.Error, "model broken failed", "no such table: late", "test unique_twins_id failed: 1 row failed")
	shown := models(s.Client, task)
	expectWords(t, "the error of broken", shown["broken"].Error, "no such table: late")
	servertest.ExpectText(t, "why after was skipped", shown["after"].Error, "test unique_twins_id failed")
	servertest.ExpectText(t, "the compiled SQL", shown["good"].CompiledSQL, `select id from "db"."main"."codes"`)
	if rows := shown["codes"].Rows; rows == nil || *rows != 2 || shown["good"].EndedAt == "" {
		t.Errorf("the seed is %+v, and the model %+v", shown["codes"], shown["good"])
	}

	kinds, roots := why(s.Client, s.Runs("last")[0].ID)
	servertest.ExpectText(t, "why last waits", kinds, "DATASET:last MODEL:last MODEL:broken")
	expectWords(t, "its root", roots, "model.shop.broken failed", "no such table: late")
	kinds, roots = why(s.Client, s.Runs("after")[0].ID)
	expectWords(t, "why after waits", kinds, "DATASET:after MODEL:after MODEL:twins TASK_FAILED")
	expectWords(t, "its root", roots, "unique_twins_id")
	s.ExpectData(fmt.Sprintf(`{ impact(of: {dataset: '%sbroken'}) { blocked { dagName } datasets } }`, at),
		fmt.Sprintf(`{'impact': {'blocked': [{'dagName': 'last'}], 'datasets': ['%slast']}}`, at))

	// The fix of the failed test lies in a model that had passed.
	s.Write("models/edited.sql", "select 2 as id")
	s.SQL("create table late (id)")
	s.Operate(run, "clear", "acrossDags: true")
	s.Succeeded("shop", 1)
	s.Succeeded("after", 1)
	s.Succeeded("last", 1)
	servertest.ExpectText(t, "the builds after the clear", s.builds(), "after broken edited last twins")
	servertest.ExpectText(t, "the models", states(s.Client, task), "after SUCCESS, broken SUCCESS, codes KEPT, edited SUCCESS, good KEPT, last SUCCESS, twins SUCCESS")
	servertest.ExpectText(t, "the updates", updates(s.Client, "good", "edited", "twins"), "good+ edited-+ twins+")
	s.ExpectOutline(s.Runs("good")[0], "t SUCCESS 1")

	s.Operate(run, "markTasks", `tasks: ["t"], state: FAILED`)
	servertest.ExpectText(t, "the updates after a mark as failed", updates(s.Client, "good", "twins"), "good- twins-")
	s.Operate(run, "markTasks", `tasks: ["t"], state: SUCCESS`)
	servertest.ExpectText(t, "the updates after a mark as a success", updates(s.Client, "good", "twins"), "good-+ twins-+")
}

func TestAClearKeepsNoModelThatAMacroOrAVariableWouldChange(t *testing.T) {
	s := newShop(t, sqlite, map[string]string{
		"macros/rate.sql":   "{% macro rate() %}2{% endmacro %}",
		"models/price.sql":  "select {{ rate() }} * {{ var('cents') }} as cents",
		"models/broken.sql": "select * from late",
	})
	const shop = `{name: shop, tasks: [{name: t, %s}]}`
	s.Apply(shop, s.action("vars: {cents: '{{ var.value.cents }}'}"))
	setCents := func(value string) {
		s.Do(`mutation($value: String!) { setVariable(name: "cents", value: $value) { name } }`, servertest.Vars{"value": value}, nil)
	}
	setCents("10")
	run := s.Trigger("shop")
	expectPrice := func(try int, want string) {
		t.Helper()
		s.Until("the try to fail", func() bool { return s.Outline(run) == fmt.Sprint("t FAILED ", try) })
		servertest.ExpectText(t, "the price", s.SQL("select cents from price"), want)
	}
	expectPrice(1, "20")

	s.Write("macros/rate.sql", "{% macro rate() %}3{% endmacro %}")
	s.Operate(run, "clear", "acrossDags: true")
	expectPrice(2, "30")

	setCents("100")
	s.Operate(run, "clear", "acrossDags: true")
	expectPrice(3, "300")
	servertest.ExpectText(t, "the updates", updates(s.Client, "price"), "price--+")
}

func TestConsumersStartWhileDbtRunsAndARestartLosesNothing(t *testing.T) {
	s := newShop(t, sqlite, map[string]string{
		"models/early.sql": "select 1 as id",
		"models/slow.sql":  gated + "select * from {{ ref('early') }}",
		"models/shop.yml":  "models: [{name: early, columns: [{name: id, data_tests: [unique]}]}]",
	})
	s.Apply(`[{name: shop, tasks: [{name: t, retries: 1, %s}]}, {name: reader, on_datasets: [%q], tasks: [{name: t}]}]`, s.action(""), at+"early")
	run := s.Trigger("shop")
	task := s.AwaitTask(run, "t", "RUNNING")
	awaitStates(s.Client, task, "early SUCCESS, slow RUNNING")
	s.Succeeded("reader", 1)

	s.Restart()
	awaitStates(s.Client, task, "early KEPT, slow RUNNING")
	servertest.ExpectText(t, "the builds", s.builds(), "early")

	// A clear of a task that runs starts it afresh, and frees the consumer that it holds as soon as that one's model is there.
	s.Operate(run, "clear", "acrossDags: true")
	s.Until("the consumer to run again", func() bool { return s.Outline(s.Runs("reader")[0]) == "t SUCCESS 2" })
	awaitStates(s.Client, task, "early SUCCESS, slow RUNNING")
	s.SQL("insert into gate values (1)")
	s.Succeeded("shop", 1)
	s.Succeeded("reader", 1)
	servertest.ExpectText(t, "the updates", updates(s.Client, "early", "slow"), "early-+ slow+")
}

func TestASourceThatIsTooOldHoldsBackWhatIsMadeFromIt(t *testing.T) {
	s := newShop(t, sqlite, map[string]string{
		"models/of_old.sql": "select * from {{ source('raw', 'old') }}",
		"models/of_new.sql": "select * from {{ source('raw', 'new') }}",
		"models/shop.yml": `sources: [{name: raw, schema: main, config: {loaded_at_field: at, freshness: {error_after: {count: 1, period: day}}},
  tables: [{name: old}, {name: new}]}]`,
	})
	s.SQL("create table old as select '2020-01-01 00:00:00' as at", `create table "new" as select datetime() as at`)
	s.Apply(`{name: shop, tasks: [{name: t, %s}]}`, s.action("source_freshness: true"))
	task := s.AwaitTask(s.Trigger("shop"), "t", "FAILED")
	servertest.ExpectText(t, "the error", task.Error, "the freshness of source raw.old failed: it is older than error_after")
	servertest.ExpectText(t, "the models", states(s.Client, task), "of_new SUCCESS, of_old SKIPPED")
	servertest.ExpectText(t, "the updates", updates(s.Client, "of_new", "of_old", "new"), "of_new+ of_old new")
	s.ExpectData(fmt.Sprintf(`{ old: dataset(uri: '%[1]sold') { checks { name state } } new: dataset(uri: '%[1]snew') { checks { name state } } }`, at),
		`{'old': {'checks': [{'name': 'freshness', 'state': 'FAILED'}]}, 'new': {'checks': [{'name': 'freshness', 'state': 'PASSED'}]}}`)
}
