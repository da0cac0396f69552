package dbt_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// stale lists those of some tables that are not present on the first of July.
func stale(c servertest.Client, tables ...string) (found string) {
	for _, table := range tables {
		answer := c.Ask(fmt.Sprintf(`{ dataset(uri: '%s') { intervals(from: '%s', to: '%s') { state } } }`, at+table, servertest.JulyDay(1), servertest.JulyDay(2)))
		if answer != "{'dataset':{'intervals':[{'state':'PRESENT'}]}}" {
			found += table + " " + strings.Split(answer, "'")[7] + "; "
		}
	}
	return found
}

func refresh(c servertest.Client, table string) string {
	return c.Ask(fmt.Sprintf(`mutation { refreshDataset(uri: '%s', from: '%s', to: '%s') { steps { dagName tasks } } }`, at+table, servertest.JulyDay(1), servertest.JulyDay(2)))
}

func TestARefreshBuildsOnlyTheStaleModels(t *testing.T) {
	s := newShop(t, sqlite, map[string]string{
		"models/orders.sql": "select * from {{ source('raw', 'sales') }}",
		"models/people.sql": "select * from {{ source('raw', 'users') }}",
		"models/report.sql": "select * from {{ ref('orders') }} join {{ ref('people') }} using (id)",
		"models/shop.yml":   "sources: [{name: raw, schema: main, tables: [{name: sales}, {name: users}]}]",
	})
	s.SQL("create table sales (id)", "create table users (id)")
	s.Apply(`[{name: sales, %[1]s, tasks: [{name: t, outlets: ["%[2]ssales"]}]},
		{name: shop, %[1]s, tasks: [{name: users, outlets: ["%[2]susers"]}, {name: t, upstream: [users], needs: [{dataset: "%[2]ssales"}], %[3]s}]},
		{name: of_orders, %[1]s, needs: [{dataset: "%[2]sorders"}], tasks: [{name: t, outlets: ["%[2]sof_orders"]}]},
		{name: of_people, %[1]s, needs: [{dataset: "%[2]speople"}], tasks: [{name: t, outlets: ["%[2]sof_people"]}]}]`,
		servertest.InJuly("@daily", 1, 1), at, s.action(""))
	all := []string{"orders", "people", "report", "of_orders", "of_people"}
	settle := func() {
		for _, name := range []string{"sales", "shop", "of_orders", "of_people"} {
			s.Succeeded(name, 1)
		}
	}
	settle()
	servertest.ExpectText(t, "at first", s.builds()+stale(s.Client, all...), "orders people report")

	s.Operate(s.Runs("sales")[0], "clear", `tasks: ["t"]`)
	settle()
	servertest.ExpectText(t, "once a need is redone", stale(s.Client, all...), "orders STALE; report STALE; of_orders STALE; ")
	s.ExpectData(fmt.Sprintf(`{ impact(of: {dataset: '%ssales'}) { stale { dagName } } }`, at), `{'impact': {'stale': [{'dagName': 'shop'}, {'dagName': 'of_orders'}]}}`)
	servertest.ExpectText(t, "a refresh of what is fresh", refresh(s.Client, "of_people"), "{'refreshDataset':{'steps':[]}}")
	servertest.ExpectText(t, "the refresh", refresh(s.Client, "of_orders"),
		"{'refreshDataset':{'steps':[{'dagName':'shop','tasks':['t']},{'dagName':'of_orders','tasks':['t']}]}}")
	settle()
	servertest.ExpectText(t, "after it", s.builds()+stale(s.Client, all...), "orders report")
	servertest.ExpectText(t, "the updates", updates(s.Client, "orders", "people"), "orders-+ people+")

	s.Operate(s.Runs("shop")[0], "clear", `tasks: ["users"]`)
	settle()
	servertest.ExpectText(t, "once a task before it is redone", stale(s.Client, all...), "people STALE; report STALE; of_people STALE; ")
	refresh(s.Client, "report")
	settle()
	servertest.ExpectText(t, "after the second refresh", s.builds()+" / "+stale(s.Client, all...), "people report / of_people STALE; ")
}
