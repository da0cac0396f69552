package links_test

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestAliasesJoinDatasetsAndSplitThemAgain(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const table, path = "snowflake://acme/shop.raw.orders", "s3://lake/orders"
		s.Apply(`[{name: listens, on_datasets: ["snowflake://acme/SHOP/RAW/ORDERS"], tasks: [{name: t, outlets: ["af://out"],
			bash: "echo {{ triggering_dataset_events['%s'] | length }}{{ triggering_dataset_events['snowflake://acme/SHOP.RAW.ORDERS'] | length }}{{ triggering_dataset_events | length }}"}]},
			{name: waits, needs: [{dataset: %q}], tasks: [{name: t}], %s}]`, path, table, servertest.InJuly("@daily", 1, 1))
		s.Update(path, servertest.JulyDay(1), servertest.JulyDay(2))
		s.Await("waits", "WAITING")
		var before struct{ Dataset struct{ ID string } }
		s.Do(`{ dataset(uri: "`+path+`") { id } }`, nil, &before)
		pathID := "'" + before.Dataset.ID + "'"
		expect := func(uri, want string) {
			t.Helper()
			var got struct {
				Dataset struct {
					URI     string
					Aliases []string
					Updates servertest.Connection[struct{ URI string }]
				}
				Lineage struct{ Nodes []struct{ Name string } }
			}
			s.Do(`query($uri: String!) { dataset(uri: $uri) { uri aliases updates { edges { node { uri } } } }
				lineage(from: {dataset: $uri}, direction: DOWNSTREAM, kinds: [DATASET]) { nodes { name } } }`, servertest.Vars{"uri": uri}, &got)
			servertest.ExpectText(t, uri, []any{got.Dataset.URI, got.Dataset.Aliases, got.Dataset.Updates.Nodes(), got.Lineage.Nodes}, want)
		}

		s.Apply(`{dataset: %q, aliases: [%q]}`, table, path)
		s.Succeeded("waits", 1)
		s.Update(path, "", "")
		run := s.Succeeded("listens", 1)[0]
		if log, _ := s.Output(s.AwaitTask(run, "t", "SUCCESS")); !strings.Contains(log, "111\n") {
			t.Errorf("the template did not find one update under each URI: %s", log)
		}
		s.Restart()
		s.Update(`snowflake://acme/"SHOP"."RAW"."ORDERS"`, "", "")
		s.Succeeded("listens", 2)
		expect(path, "["+table+" ["+path+"] [{"+path+"} {"+path+"} {"+table+"}] [{"+path+"} {af://out}]]")
		s.ExpectData(`{ node(id: `+pathID+`) { ... on Dataset { uri } } datasets(where: {search: 'LAKE'}) { totalCount } }`, `{'node':{'uri':'`+table+`'},'datasets':{'totalCount':1}}`)
		s.Refused(`mutation { removeDatasetAlias(uri: "`+path+`") { id } }`, nil, "CONFLICT", "declares")

		s.Apply(`{dataset: %q}`, table)
		expect(path, "["+path+" [] [{"+path+"} {"+path+"}] []]")
		expect(table, "["+table+" [] [{"+table+"}] [{"+table+"} {af://out}]]")
		s.ExpectData(`{ node(id: `+pathID+`) { ... on Dataset { uri } } }`, `{'node':{'uri':'`+path+`'}}`)
		s.Update(path, "", "")
		s.LetSchedulerCatchUp()
		s.Succeeded("listens", 2)

		// A symlink that was removed joins them again when it is reported again.
		linked := servertest.LineageRun("START", 0, "spark load", 1).Reads(servertest.LineageDataset("s3://lake orders", symlinkFacet("snowflake://acme SHOP.RAW.ORDERS")))
		for range 2 {
			s.SendLineage(linked)
			s.ExpectUpdates(table, 4)
			s.ExpectData(`mutation { removeDatasetAlias(uri: '`+table+`') { uri aliases updates { totalCount } } }`,
				`{'removeDatasetAlias':{'uri':'`+table+`','aliases':[],'updates':{'totalCount':1}}}`)
		}
	})
}

func TestAClearReachesConsumersOfAnAlias(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{dataset: "af://a", aliases: ["af://b", "af://c"]}, {name: writes, tasks: [{name: t, outlets: ["af://b"]}]}, {name: reads, on_datasets: ["af://c"], tasks: [{name: t}]}]`)
		producer := s.Trigger("writes")
		consumer := s.Succeeded("reads", 1)[0]
		s.Operate(producer, "clear", "acrossDags: true")
		s.Until("the consumer has run again", func() bool { task := s.Tasks(consumer)[0]; return task.TryNumber == 2 && task.State == "SUCCESS" })
		s.LetSchedulerCatchUp()
		s.Succeeded("reads", 1)
		s.ExpectUpdates("af://a", 2)
	})
}

func TestAnAliasThatClosesALoopIsRefused(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`[{name: one, on_datasets: [a], tasks: [{name: t, outlets: [b]}]}, {name: two, on_datasets: [b], tasks: [{name: t, outlets: [c]}]}, {dataset: c, aliases: [d]}]`)
	s.Refused(`mutation { describeDataset(input: {dataset: "a", aliases: ["d"]}) { id } }`, nil, "INVALID_DAG", "without end")
	s.ExpectData(`{ dataset(uri: 'a') { aliases } }`, `{'dataset':{'aliases':[]}}`)
	s.Apply(`[{dataset: c}, {dataset: a, aliases: [d]}]`)
	s.ExpectData(`{ dataset(uri: 'a') { aliases } }`, `{'dataset':{'aliases':['d']}}`)
}

func TestAJoinMakesNothingStale(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: writes, %[1]s, tasks: [{name: t, outlets: [a, b]}]}, {name: reads, on_datasets: [a], tasks: [{name: t, outlets: [out]}]},
			{name: needs, %[1]s, needs: [{dataset: "s3://lake/c"}], tasks: [{name: t, outlets: [far]}]}]`, servertest.InJuly("@daily", 1, 1))
		nominal := servertest.Object{"nominalTime": servertest.Object{"nominalStartTime": servertest.JulyDay(1), "nominalEndTime": servertest.JulyDay(2)}}
		s.SendLineage(servertest.LineageRun("COMPLETE", 0, "spark load", 1, nominal).Writes(servertest.LineageDataset("s3://lake c"), servertest.LineageDataset("s3://lake d")))
		s.Succeeded("reads", 1)
		s.Succeeded("needs", 1)
		both := func() string { return states(s.Client, july("out", 1, 2)) + states(s.Client, july("far", 1, 2)) }
		s.Apply(`[{dataset: a, aliases: [b]}, {dataset: "s3://lake/c", aliases: ["s3://lake/d"]}]`)
		servertest.ExpectText(t, "after the join", both(), "PP")

		s.SwitchDag("pauseDag", "reads")
		s.Operate(s.Runs("writes")[0], "clear", `tasks: ["t"]`)
		s.ExpectUpdates("s3://lake/c", 2)
		s.Update("s3://lake/d", servertest.JulyDay(1), servertest.JulyDay(2))
		s.Succeeded("writes", 1)
		servertest.ExpectText(t, "after new writes", both(), "SS")
	})
}

func TestASplitLeavesEachOutletItsUpdates(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: writes, tasks: [{name: t, outlets: [a, b]}]}, {name: only_a, tasks: [{name: t, outlets: [a]}]},
			{name: on_a, paused: true, on_datasets: [a], tasks: [{name: t}]}, {name: on_b, paused: true, on_datasets: [b], tasks: [{name: t}]}]`)
		s.TriggerDay("writes", 1)
		s.Succeeded("writes", 1)
		s.Apply(`{dataset: a, aliases: [b]}`)
		s.TriggerDay("writes", 2)
		s.Trigger("only_a")
		s.Succeeded("writes", 2)
		s.Succeeded("only_a", 1)
		for range 2 {
			s.Apply(`{dataset: a, aliases: [b]}`)
			s.Apply(`{dataset: a}`)
			s.ExpectUpdates("a", 3)
			s.ExpectUpdates("b", 2)
		}
		s.SwitchDag("unpauseDag", "on_a")
		s.SwitchDag("unpauseDag", "on_b")
		s.LetSchedulerCatchUp()
		s.Succeeded("on_a", 3)
		s.Succeeded("on_b", 2)
	})
}

func TestAJoinStartsOneRunForWhatWasPending(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: both, on_datasets: [a, b], tasks: [{name: t}]}, {name: either, paused: true, on_datasets: {any: [a, b]}, tasks: [{name: t}]}]`)
		for range 3 {
			s.Update("a", "", "")
		}
		s.Apply(`{dataset: a, aliases: [b]}`)
		s.SwitchDag("unpauseDag", "either")
		s.LetSchedulerCatchUp()
		s.Succeeded("either", 3)
		s.Succeeded("both", 1)
		s.ExpectData(`{ dag(name: 'both') { runs { edges { node { inputs { totalCount } } } } } }`, `{'dag':{'runs':{'edges':[{'node':{'inputs':{'totalCount':3}}}]}}}`)
	})
}
