package dbt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/dbttest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// listing parses the project in its folder once, and then runs dbt ls with each list of arguments on its standard input.
const listing = `
import json, sys
from dbt.cli.main import dbtRunner
quiet = ["--log-level", "none", "--log-level-file", "none"]
runner = dbtRunner(dbtRunner().invoke(["parse", *quiet]).result)
found = [runner.invoke(["ls", *quiet, "--output", "json", "--output-keys", "unique_id", *more]).result for more in json.load(sys.stdin)]
json.dump([[json.loads(line)["unique_id"] for line in lines] for lines in found], open("listed.json", "w"))
`

func listed(t *testing.T, p *dbttest.Project, arguments [][]string) (ids [][]string) {
	input, err := json.Marshal(arguments)
	pgtest.Check(t, err)
	cmd := exec.Command(filepath.Join(filepath.Dir(dbttest.Executable(t)), "python"), "-c", listing)
	cmd.Dir, cmd.Stdin, cmd.Env = p.Dir, strings.NewReader(string(input)), append(os.Environ(), "DO_NOT_TRACK=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	text, err := os.ReadFile(filepath.Join(p.Dir, "listed.json"))
	pgtest.Check(t, err)
	pgtest.Check(t, json.Unmarshal(text, &ids))
	return ids
}

func idsOf(nodes Set) (ids []string) {
	for n := range nodes {
		ids = append(ids, n.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

func TestSelectionAgreesWithDbt(t *testing.T) {
	p := dbttest.NewProject(t, t.TempDir(), map[string]string{
		"seeds/codes.csv":             "id\n1\n",
		"models/staging/paid.sql":     "{{ config(materialized='ephemeral') }} select * from {{ source('raw', 'sales') }}",
		"models/staging/people.sql":   "{{ config(tags=['daily'], meta={'team': 'crm'}) }} select * from {{ source('raw', 'users') }}",
		"models/orders.sql":           "{{ config(tags=['daily', 'money']) }} select * from {{ ref('paid') }}, {{ ref('codes') }}",
		"models/orders/items.sql":     "{{ config(materialized='view', group='finance') }} select * from {{ ref('orders') }}",
		"models/odd, name/report.sql": "select * from {{ ref('items') }}, {{ ref('people') }}",
		"models/off.sql":              "{{ config(enabled=false) }} select 1",
		"models/rates_v1.sql":         "select 1 as id",
		"models/rates_v2.sql":         "select 2 as id",
		"tests/balanced.sql":          "select * from {{ ref('orders') }}, {{ ref('people') }}",
		"models/shop.yml": `
sources: [{name: raw, schema: main, tables: [{name: sales, columns: [{name: id, data_tests: [unique]}]}, {name: users}]}]
groups: [{name: finance, owner: {name: money-team}}]
exposures: [{name: board, type: dashboard, owner: {name: o}, depends_on: ["ref('items')"]}]
unit_tests: [{name: no_rates, model: people, given: [{input: "source('raw', 'users')", rows: []}], expect: {rows: []}}]
models:
  - {name: orders, columns: [{name: z, data_tests: [not_null, {relationships: {arguments: {to: "ref('people')", field: id}}}]}, {name: a}]}
  - {name: rates, versions: [{v: 1}, {v: 2}]}`,
	})
	cases := []string{"", "orders", "items", "staging", "shop.staging.*", "peo*", "+report", "1+report", "orders+", "paid+1", "@orders", "tag:daily", "tag:daily,tag:money",
		"tag:d*ly codes", "models/staging", "path:models/orders.sql", "path:models/shop.yml", "people.sql", "file:items", "source:raw+", "source:raw.sales+2", "package:this",
		"resource_type:seed", "config.materialized:view", "config.meta.team:crm", "config.tags:money", "group:finance", "+exposure:board", "rates", "rates.v2", "rates_v1",
		"test_type:singular", "test_name:unique", "fqn:* / resource_type:test", "orders+ / people", "fqn:* / test_type:unit tag:money"}
	var arguments [][]string
	for _, one := range cases {
		include, exclude, _ := strings.Cut(one, " / ")
		arguments = append(arguments, []string{"--select", cmp.Or(include, "fqn:* source:*"), "--exclude", cmp.Or(exclude, "nothing")})
	}
	want := listed(t, p, arguments)
	m, err := ReadManifest(filepath.Join(p.Dir, "target", "manifest.json"))
	pgtest.Check(t, err)
	for i, one := range cases {
		include, exclude, _ := strings.Cut(one, " / ")
		got, understood := m.Select([]string{include}, []string{exclude})
		if slices.Sort(want[i]); !understood || len(want[i]) == 0 || !slices.Equal(idsOf(got), want[i]) {
			t.Errorf("%q selects\n     %v\nwant %v", one, idsOf(got), want[i])
		}
	}
	for _, one := range []string{"state:modified+", "result:error", "selector:nightly", "[ab]*"} {
		if _, understood := m.Select(nil, []string{one}); understood {
			t.Errorf("%q was taken for understood", one)
		}
	}

	var named []*Node
	arguments = nil
	for _, n := range m.Nodes {
		if n.IsModel() || n.IsTest() || n.IsSource() {
			named, arguments = append(named, n), append(arguments, append([]string{"--indirect-selection", "empty", "--select"}, m.Selectors(Set{n: true})...))
		}
	}
	for i, ids := range listed(t, p, arguments) {
		if !slices.Equal(ids, []string{named[i].ID}) {
			t.Errorf("%v selects %v, and not just %s", arguments[i], ids, named[i].ID)
		}
	}

	selected, _ := m.Select([]string{"orders"}, nil)
	lineage, err := m.Lineage("postgres://DB", selected, false)
	pgtest.Check(t, err)
	const at = "postgres://db:5432/db.main."
	if got := strings.ReplaceAll(fmt.Sprint(lineage.Models, m.Docs("postgres://DB", selected)), at, ""); got !=
		"[{model.shop.items items [orders] false} {model.shop.orders orders [codes sales] false}] "+
			"[[{items false  money-team [] []} {orders false   [daily money] [{z   []} {a   []}]} {sales true   [] [{id   []}]}]]" {
		t.Errorf("the lineage and the descriptions are %s", got)
	}
}
