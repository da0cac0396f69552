package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestOneMeaningHasOneVersionInEverySpelling(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply("name: d\ntags: nightly\non_datasets: {any: [x, y]}\ntasks:\n  - {name: a, bash: echo, retry_delay: 90s, expand: {n: [1, 2]}}\n" +
			"  - {name: b, upstream: a, trigger_rule: all_done, sensor: {file: /x, mode: poke}}\n")
		var data struct {
			RegisterDag struct {
				Version int
				Effect  string
			}
		}
		const register = `mutation($b: TaskInput!) { registerDag(input: {name: "d", tags: ["nightly"], onDatasets: {any: ["x", "y"]},
			tasks: [{name: "a", bash: "echo", retryDelay: 90, expand: [{name: "n", values: [1, 2]}]}, $b]}) { version effect } }`
		b := servertest.Vars{"name": "b", "upstream": []string{"a"}, "triggerRule": "ALL_DONE", "sensor": servertest.Vars{"file": "/x", "mode": "POKE"}}
		s.Do(register, servertest.Vars{"b": b}, &data)
		if data.RegisterDag.Version != 1 || data.RegisterDag.Effect != "UNCHANGED" {
			t.Errorf("the same DAG as input: %+v", data.RegisterDag)
		}
		b["retries"] = 2
		s.Do(register, servertest.Vars{"b": b}, &data)
		if data.RegisterDag.Version != 2 {
			t.Errorf("a changed DAG: %+v", data.RegisterDag)
		}
	})
}

func TestABadDocumentChangesNothing(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		source := "name: good\ntasks: [{name: t}]\n---\nname: bad\ntasks:\n  - {name: a, retrys: 1, upstream: nowhere}\n"
		s.Refused(servertest.ApplyDags, servertest.Vars{"source": source}, "INVALID_DAG", "retries", "nowhere", "6")
		var data struct{ Dag *struct{} }
		s.Do(`{ dag(name: "good") { name } }`, nil, &data)
		if data.Dag != nil {
			t.Error("the good DAG was stored")
		}
	})
}

func TestPagesAndFilters(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		var source strings.Builder
		for i := range 150 {
			fmt.Fprintf(&source, "- {name: d%03d, tags: [\"t%d\", \"it's\"], tasks: [{name: t}]}\n", 149-i, i%3)
		}
		s.Apply(source.String())
		for _, c := range []struct {
			arguments, first string
			size, total      int
		}{
			{`first: $n`, "d149", 100, 150},
			{`first: null, last: $n`, "d099", 100, 150},
			{`first: $n, orderBy: {field: NAME}`, "d000", 100, 150},
			{`first: $n, where: {tag: "t1", nameHasPrefix: "d0"}`, "d097", 33, 33},
			{`first: $n, where: {tag: "it's", not: {nameGT: "d001"}}`, "d001", 2, 2},
		} {
			var data struct {
				Dags servertest.Connection[struct{ Name string }]
			}
			s.Do(`query($n: Int) { dags(`+c.arguments+`) { totalCount edges { node { name } } } }`, nil, &data)
			if nodes := data.Dags.Nodes(); len(nodes) != c.size || nodes[0].Name != c.first || data.Dags.TotalCount != c.total {
				t.Errorf("dags(%s): %d of %d, from %v", c.arguments, len(nodes), data.Dags.TotalCount, nodes[:min(len(nodes), 1)])
			}
		}
	})
}

func TestRequestsPastTheLimitsAreRefused(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	var bomb strings.Builder
	for i := range 40 {
		fmt.Fprintf(&bomb, "fragment f%d on Query { ...f%d ...f%[2]d } ", i, i+1)
	}
	deep := any("x")
	for range 100 {
		deep = []any{deep}
	}
	for _, c := range [][3]string{
		{`{ dags(first: 1001) { totalCount } }`, "LIMIT_EXCEEDED", "1000"},
		{`{ dags(first: -1) { totalCount } }`, "LIMIT_EXCEEDED", "from 0"},
		{`{ dag(name: "a") {` + strings.Repeat("runs { edges { node { dag {", 6) + "name" + strings.Repeat("}}}}", 6) + "} }", "LIMIT_EXCEEDED", "nested"},
		{`{ dags(first: 1000) { edges { node { runs(first: 1000) { edges { node { id name } } } } } } }`, "LIMIT_EXCEEDED", "smaller pages"},
		{"{ ...f0 } " + bomb.String() + "fragment f40 on Query { version }", "LIMIT_EXCEEDED", "fields"},
		{"{ ...f } fragment f on Query { ...f }", "LIMIT_EXCEEDED", "fields"},
		{`{ dags { nope } }`, "GRAPHQL_VALIDATION_FAILED", "nope"},
		{`{ dags(after: "nonsense") { totalCount } }`, "BAD_INPUT", "cursor"},
		{`{ dags(first: 1, last: 1) { totalCount } }`, "BAD_INPUT", "first"},
		{`{ node(id: "x") { id } }`, "BAD_INPUT", "x"},
		{`{ lineage(from: {}, direction: UPSTREAM) { truncated } }`, "BAD_INPUT", "dataset"},
		{`{ lineage(from: {dag: "absent"}, direction: UPSTREAM) { truncated } }`, "NOT_FOUND", "absent"},
	} {
		s.Refused(c[0], nil, c[1], c[2])
	}
	s.Refused(`mutation($conf: JSON) { triggerDag(dag: "a", conf: $conf) { id } }`, servertest.Vars{"conf": deep}, "LIMIT_EXCEEDED", "nested")
}

func TestEventsResumeAcrossARestart(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		type event struct{ Cursor, Kind, State, DagName string }
		read := func(after any) (seen []event) {
			stream := s.Subscribe(`subscription($after: String) { events(dags: ["d"], kinds: [RUN_STATE, TASK_STATE], after: $after) { cursor kind state dagName } }`,
				servertest.Vars{"after": after})
			defer stream.Close()
			if after == nil {
				s.Trigger("other")
				s.Trigger("d")
			}
			for len(seen) == 0 || seen[len(seen)-1].Kind+seen[len(seen)-1].State != "RUN_STATESUCCESS" {
				var data struct{ Events event }
				if err := stream.Next(&data); err != nil {
					t.Fatal(err)
				}
				seen = append(seen, data.Events)
			}
			return seen
		}
		s.Apply(`[{name: d, tasks: [{name: t, bash: "true"}]}, {name: other, tasks: [{name: t}]}]`)
		live := read(nil)
		var states []string
		for _, e := range live {
			states = append(states, e.State)
		}
		if got := strings.Join(states, " "); got != "QUEUED RUNNING SCHEDULED RUNNING SUCCESS SUCCESS" {
			t.Errorf("saw %s", got)
		}
		s.Restart()
		if replayed := read(live[0].Cursor); fmt.Sprint(replayed) != fmt.Sprint(live[1:]) {
			t.Errorf("replayed %v after %v", replayed, live)
		}
		if err := s.Subscribe(`subscription { events(after: "999999") { cursor } }`, nil).Next(nil); !strings.HasPrefix(fmt.Sprint(err), "BAD_INPUT") {
			t.Errorf("a cursor from the future gave %v", err)
		}
	})
}

func TestAListCostsAsManyStatementsAsOneItem(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for i := range 40 {
			s.Apply(`{name: d%d, tasks: [{name: a, bash: echo, outlets: [x%[1]d]}, {name: b}]}`, i)
			s.Trigger(fmt.Sprint("d", i))
			s.Succeeded(fmt.Sprint("d", i), 1)
		}
		statements := func(size int) int64 {
			before := s.State.Store.Reads()
			s.Do(`query($n: Int) {
				dags(first: $n) { edges { node { name currentVersion { version } recentRuns(count: 3) { state dag { name } taskCounts { count } }
					runs(first: 5) { totalCount edges { node { version { version } callbacks { state }
						taskInstances(first: 5) { edges { node { state xcom tries { number } run { name } } } } } } } } } }
				datasets(first: $n) { edges { node { lastUpdate { at } } } } }`, servertest.Vars{"n": size}, nil)
			return s.State.Store.Reads() - before
		}
		// A statement for each item would add 39. A busy machine splits some batches, so the best of several tries is judged.
		one, forty := statements(1), statements(40)
		for tries := 1; tries < 30 && forty >= one+39; tries++ {
			forty = statements(40)
		}
		if one == 0 || forty >= one+39 {
			t.Errorf("one DAG takes %d statements, and forty take %d", one, forty)
		}
	})
}

func TestAnErrorInTheVariablesSaysWhere(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	const register = `mutation($dag: DagInput!) { registerDag(input: $dag) { version } }`
	for want, dag := range map[string]any{
		"variable $dag: cannot be null":       nil,
		"variable $dag.name: must be defined": servertest.Vars{"tasks": []any{}},
		"variable $dag.tasks[0].trigger_rule: unknown field (the API's fields are in camelCase)": servertest.Vars{
			"name": "d", "tasks": []any{servertest.Vars{"name": "t", "trigger_rule": "all_done"}}},
	} {
		s.Refused(register, servertest.Vars{"dag": dag}, "GRAPHQL_VALIDATION_FAILED", want)
	}
}
