package links_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestOutsideRunStartsDagsAndMeetsNeedsOnce(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`
name: after
on_datasets: [postgres://db/shop/public/orders]
tasks: [{name: t}]
---
name: daily
schedule: "@daily"
start_date: 2024-07-01
end_date: 2024-07-01
catchup: true
needs: [{dataset: "postgres://db:5432/shop.public.orders"}]
tasks: [{name: t}]`)
		s.Await("daily", "WAITING")
		start := servertest.LineageRun("START", 0, "dbt orders", 1, nominalTimeFacet("2024-07-01T00:00:00Z", "2024-07-02T00:00:00Z")).
			Reads(servertest.LineageDataset("s3://raw /orders.csv")).Writes(servertest.LineageDataset("postgres://db:5432 shop.public.orders"))
		s.SendLineage(start, servertest.LineageRun("FAIL", 1, "dbt orders", 2).Writes(servertest.LineageDataset("postgres://db:5432 shop.public.orders")))
		s.ExpectUpdates("postgres://db/shop/public/orders", 0)

		done := servertest.LineageRun("COMPLETE", 5, "dbt orders", 1)
		s.SendLineage(done, done, start, servertest.LineageRun("COMPLETE", 6, "dbt orders", 1))
		s.Succeeded("daily", 1)
		if run := s.Succeeded("after", 1)[0]; run.DataIntervalEnd.Format("2006-01-02") != "2024-07-02" {
			t.Errorf("the consumer's interval ends at %s", run.DataIntervalEnd)
		}
		s.ExpectUpdates("postgres://db/shop/public/orders", 1)
		for range 2 {
			s.ExpectData(`{ lineage(from: {dag: 'after'}, direction: UPSTREAM, kinds: [JOB, DATASET]) { nodes { name } } }`,
				`{'lineage':{'nodes':[{'name':'postgres://db:5432/shop.public.orders'},{'name':'dbt/orders'},{'name':'s3://raw/orders.csv'}]}}`)
			s.Restart()
		}
	})
}

func TestOutsideRunKeepsAFreshnessPromise(t *testing.T) {
	t.Parallel()
	clock := clockwork.NewFakeClockAt(servertest.LineageNoon)
	s := servertest.Start(t, "", servertest.Slots(0), func(config *server.Config) { config.Clock = clock })
	s.Apply(`{name: watch, freshness: [{dataset: "hive://m/d.kept", max_age: 1h}, {dataset: "s3://lake/missed", max_age: 1h}]}`)
	clock.Advance(50 * time.Minute)
	s.SendLineage(servertest.LineageRun("COMPLETE", 0, "spark load", 1).Writes(servertest.LineageDataset("s3://lake kept", symlinkFacet("hive://m d.kept"))))
	clock.Advance(20 * time.Minute)
	var misses string
	s.Until("a miss", func() bool {
		clock.Advance(time.Second)
		misses = s.Ask(`{ slaMisses { edges { node { dataset { uri } } } } }`)
		return strings.Contains(misses, "missed")
	})
	if strings.Contains(misses, "kept") {
		t.Errorf("the misses are %s", misses)
	}
}

func TestAliasReachesEachConsumerOnce(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const path, table = "s3://lake/orders", "hive://meta:9083/sales.orders"
		for name, condition := range map[string]string{"by_path": "[%[1]q]", "by_table": "[%[2]q]", "either": "{any: [%q, %q]}", "both": "[%q, %q]"} {
			s.Apply("name: " + name + "\ntasks: [{name: t}]\non_datasets: " + fmt.Sprintf(condition, path, table))
		}
		s.Apply("name: writer\ntasks: [{name: t, outlets: [%q, %q]}]", table, path)
		expect := func(count int) {
			t.Helper()
			for _, name := range []string{"by_path", "by_table", "either", "both"} {
				s.Succeeded(name, count)
				s.ExpectData(`{ dag(name: '`+name+`') { pendingUpdates { totalCount } } }`, `{'dag':{'pendingUpdates':{'totalCount':0}}}`)
			}
			s.ExpectUpdates(path, count)
			s.ExpectUpdates(table, count)
		}
		// The symlink comes after the COMPLETE.
		s.SendLineage(servertest.LineageRun("COMPLETE", 1, "spark load", 1).Writes(servertest.LineageDataset("s3://lake orders")),
			servertest.LineageRun("START", 0, "spark load", 1).Writes(servertest.LineageDataset("s3://lake orders", symlinkFacet("hive://meta:9083 sales.orders"))))
		expect(1)
		s.Update(table, "", "")
		expect(2)
		s.Trigger("writer")
		expect(3)
		s.SendLineage(servertest.LineageRun("COMPLETE", 2, "spark drop", 2).Writes(servertest.LineageDataset("s3://lake orders", dropFacet)))
		expect(3)
		s.ExpectData(`{ dataset(uri: '`+table+`') { aliases writtenBy { name } readBy { name } } }`,
			`{'dataset':{'aliases':['hive://meta:9083/sales.orders'],'writtenBy':[{'name':'spark/drop'},{'name':'spark/load'}],'readBy':[]}}`)
	})
}

func TestColumnLineageInBothDirections(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		schema := servertest.Object{"schema": servertest.Object{"fields": []servertest.Object{{"name": "id", "type": "int"}, {"name": "to", "type": "struct", "fields": []servertest.Object{{"name": "city"}}}}}}
		s.SendLineage(servertest.LineageRun("COMPLETE", 9, "etl clean", 2).Writes(servertest.LineageDataset("file /clean", schema, symlinkFacet("hive://m d.clean"), servertest.LineageColumns("id", "file /raw", "key", "sum", "file /raw", "net"))),
			servertest.LineageRun("COMPLETE", 1, "etl clean", 1).Writes(servertest.LineageDataset("file /clean", servertest.LineageColumns("id", "file /raw", "outdated"))),
			servertest.LineageRun("COMPLETE", 2, "etl report", 3).Writes(servertest.LineageDataset("file /report", servertest.LineageColumns("total", "hive://m d.clean", "sum"))))
		s.ExpectData(`{ columnLineage(dataset: 'file:///report', column: 'total', direction: UPSTREAM) { nodes { dataset column depth } edges { job transformations { subtype } } } }`,
			`{'columnLineage':{'nodes':[{'dataset':'file:///report','column':'total','depth':0},{'dataset':'file:///clean','column':'sum','depth':1},
			{'dataset':'file:///raw','column':'net','depth':2}],
			'edges':[{'job':'etl/report','transformations':[{'subtype':'IDENTITY'}]},{'job':'etl/clean','transformations':[{'subtype':'IDENTITY'}]}]}}`)
		s.ExpectData(`{ columnLineage(dataset: 'file:///raw', direction: DOWNSTREAM) { edges { fromColumn toColumn } } }`,
			`{'columnLineage':{'edges':[{'fromColumn':'key','toColumn':'id'},{'fromColumn':'net','toColumn':'sum'},{'fromColumn':'sum','toColumn':'total'}]}}`)
		s.ExpectData(`{ columnLineage(dataset: 'hive://m/d.clean', column: 'sum', direction: BOTH, depth: 1) { nodes { column } } }`,
			`{'columnLineage':{'nodes':[{'column':'sum'},{'column':'net'},{'column':'total'}]}}`)
		s.ExpectData(`{ dataset(uri: 'hive://m/d.clean') { columns { name type } } }`,
			`{'dataset':{'columns':[{'name':'id','type':'int'},{'name':'to','type':'struct'},{'name':'to.city','type':''}]}}`)
	})
}

func TestJobAndDatasetEventsKeepUnknownFacets(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		job := func(day int, facets servertest.Object) servertest.LineageEvent {
			return servertest.LineageEvent{"eventTime": servertest.LineageNoon.AddDate(0, 0, day), "job": servertest.Object{"namespace": "bi", "name": "board", "facets": facets}}
		}
		s.SendLineage(job(1, servertest.Object{"gone": servertest.Object{"_deleted": true}}),
			job(0, servertest.Object{"gone": servertest.Object{}, "ours": servertest.Object{"big": uint64(1<<63 + 1)}, "jobType": servertest.Object{"integration": "BI"}}).Writes(servertest.LineageDataset("bi sheet")),
			servertest.LineageEvent{"eventTime": servertest.LineageNoon, "dataset": servertest.LineageDataset("bi sheet", servertest.Object{"grade": servertest.Object{"nul": "\x00"}, "schema": 7})})
		s.ExpectData(`{ jobs(search: 'BOA') { name integration facets outputs lastRun { runId } } dataset(uri: 'bi://sheet') { facets columns { name } lastUpdate { id } } }`,
			`{'jobs':[{'name':'bi/board','integration':'BI','facets':{'jobType':{'integration':'BI'},'ours':{'big':9223372036854775809}},'outputs':['bi://sheet'],'lastRun':null}],
			'dataset':{'facets':{'grade':{'nul':'\u0000'},'schema':7},'columns':[],'lastUpdate':null}}`)

		for run := 1; run <= 3; run++ {
			s.SendLineage(servertest.LineageRun("START", run/2, "bi board", run, parentFacet("bi board", servertest.LineageRunID(1))))
		}
		s.ExpectData(`{ job(name: 'bi/board') { runs(first: 5, after: '`+servertest.LineageRunID(3)+`') { runId parent { state } } } }`,
			`{'job':{'runs':[{'runId':'`+servertest.LineageRunID(2)+`','parent':{'state':'RUNNING'}},{'runId':'`+servertest.LineageRunID(1)+`','parent':{'state':'RUNNING'}}]}}`)
	})
}

// drawLineage draws the events of some runs, with few enough names and times that they often clash.
func drawLineage(chance *rand.Rand, tag string) (events []servertest.LineageEvent) {
	pick := func(words ...string) string { return words[chance.IntN(len(words))] }
	dataset := func() servertest.Object {
		name := tag + pick("a", "b", "c", "d")
		// Each mention has the symlink, since an update is recorded under the names that are known at the time.
		facets := []servertest.Object{symlinkFacet("hive://m " + name), {pick("x", "y"): servertest.Object{"value": chance.IntN(3), "_deleted": chance.IntN(5) == 0}}}
		if chance.IntN(6) == 0 {
			facets = append(facets, dropFacet)
		}
		if chance.IntN(2) == 0 {
			facets = append(facets, servertest.LineageColumns(pick("p", "q"), "s3://b "+tag+pick("a", "b", "c", "d"), pick("p", "q")))
		}
		d := servertest.LineageDataset("s3://b "+name, facets...)
		d["outputFacets"] = servertest.Object{"rows": servertest.Object{"count": chance.IntN(3)}}
		return d
	}
	first := 100 * int(tag[len(tag)-1])
	for range 30 {
		facets := []servertest.Object{{pick("m", "n"): servertest.Object{"value": chance.IntN(3)}}}
		if chance.IntN(4) == 0 {
			facets = append(facets, nominalTimeFacet(pick("2024-07-01T00:00:00Z", "2024-06-30T00:00:00Z"), "2024-07-02T00:00:00Z"))
		}
		if chance.IntN(3) == 0 {
			facets = append(facets, parentFacet("j up", servertest.LineageRunID(first+chance.IntN(6))))
		}
		e := servertest.LineageRun(pick("START", "RUNNING", "COMPLETE", "COMPLETE", "FAIL", "ABORT", "OTHER"), chance.IntN(4), "j "+tag+pick("1", "2", "3"), first+chance.IntN(6), facets...)
		e.Reads(dataset())
		if chance.IntN(3) > 0 {
			e.Writes(dataset(), dataset())
		}
		events = append(events, e)
	}
	return events
}

func storedLineage(s *servertest.Server, tag string) []string {
	lines := []string{s.Ask(`{ jobs(search: '` + tag + `') { name facets inputs outputs runs {
		runId state startedAt endedAt nominalTime { start end } parentRunId children { runId } facets inputs { uri } outputs { uri dropped facets } } } }`)}
	for _, name := range []string{"a", "b", "c", "d"} {
		uri := "hive://m/" + tag + name
		lines = append(lines, s.Ask(`{ dataset(uri: '`+uri+`') { aliases facets }
			columnLineage(dataset: '`+uri+`', direction: BOTH) { nodes { dataset column depth } edges { fromDataset fromColumn toDataset toColumn job } } }`))
		for _, uri := range []string{uri, "s3://b/" + tag + name} {
			updates := strings.Split(s.Ask(`{ dataset(uri: '`+uri+`') { updates { edges { node { dataIntervalStart dataIntervalEnd } } } } }`), "{'node':")
			for i := range updates {
				updates[i] = strings.TrimRight(updates[i], "]},")
			}
			lines = append(lines, strings.Join(slices.Sorted(slices.Values(updates)), " "))
		}
	}
	return lines
}

func TestOrderAndRepeatsOfLineageEventsNeverMatter(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		plain, shuffled := servertest.Start(t, ""), servertest.Start(t, url)
		for seed := range 8 {
			chance, tag := rand.New(rand.NewPCG(uint64(seed), 8)), fmt.Sprint("seed", seed)
			events := drawLineage(chance, tag)
			sendBatch(plain.Client, events...)

			events = append(events, events[:chance.IntN(len(events))]...)
			chance.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			var senders sync.WaitGroup
			for part := range slices.Chunk(events, 1+chance.IntN(4)) {
				senders.Go(func() { sendBatch(shuffled.Client, part...) })
				if seed%2 == 0 {
					senders.Wait()
				}
			}
			senders.Wait()
			want, got := storedLineage(plain, tag), storedLineage(shuffled, tag)
			if !strings.Contains(strings.Join(want, ""), "dataIntervalStart") {
				t.Errorf("seed %d updated no dataset", seed)
			}
			for i := range want {
				if got[i] != want[i] {
					t.Fatalf("seed %d\n got %s\nwant %s", seed, got[i], want[i])
				}
			}
		}
	})
}

func TestLineageEndpointRefusesWithTheCause(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		zipped := func(text []byte) []byte {
			var out bytes.Buffer
			writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
			_, _ = writer.Write(text)
			_ = writer.Close()
			return out.Bytes()
		}
		good, zip := servertest.EncodeJSON(servertest.LineageRun("START", 0, "a b", 1)), []string{"Content-Encoding", "gzip"}
		reporter := s.AsRole("REPORTER", "*")
		for _, test := range []struct {
			who    servertest.Client
			path   string
			body   []byte
			header []string
			status int
			words  string
		}{
			{reporter, "", zipped(good), zip, 200, ""},
			{reporter, "/batch", zipped(fmt.Appendf(nil, `[{}, %s]`, good)), zip, 200, `{"index":0,"reason":"an event needs`},
			{reporter, "/batch", []byte(`[]`), nil, 200, `"received":0`},
			{reporter, "/batch", good, nil, 400, "a JSON list"},
			{reporter, "/batch", fmt.Appendf(nil, `[%s`, good), nil, 400, "not JSON"},
			{reporter, "/batch", []byte("[" + strings.Repeat("1,", 20_000) + "1]"), nil, 413, "send it in parts"},
			{reporter, "", fmt.Appendf(nil, `[%s]`, good), nil, 400, "/batch"},
			{reporter, "", good, zip, 400, "not in gzip"},
			{reporter, "", zipped(good)[:40], zip, 400, "cannot be read"},
			{reporter, "", good, []string{"Content-Encoding", "br"}, 400, "Content-Encoding"},
			{reporter, "", zipped(make([]byte, 65<<20)), zip, 413, "unzipped"},
			{s.As("wrong"), "", good, nil, 401, ""},
			{s.AsRole("AUTHOR", "*"), "", good, nil, 403, "report permission"},
		} {
			if status, answer := test.who.PostLineage(test.path, test.body, test.header...); status != test.status || !strings.Contains(answer, test.words) {
				t.Errorf("%.60q: got %d %s, want %d with %q", test.body, status, answer, test.status, test.words)
			}
		}
		reporter.ExpectData(`mutation { reportLineage(events: [{eventTime: '2024-07-01T00:00:00Z', job: {namespace: 'a', name: 'c'}}, 7]) { accepted refused { index } } }`,
			`{'reportLineage':{'accepted':1,'refused':[{'index':1}]}}`)
		reporter.Refused(`{ jobs { name } }`, nil, "FORBIDDEN")
	})
}

func TestChildOfATaskLeavesItsOutletsToIt(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`
name: etl
tasks:
  - {name: submit, outlets: ["s3://lake/declared"], bash: 'echo "$OPENLINEAGE_PARENT_ID $OPENLINEAGE__PARENT_RUN_ID $OPENLINEAGE__ROOT_PARENT_RUN_ID"'}
  - {name: other, outlets: ["s3://lake/others"]}`)
		s.Trigger("etl")
		task := s.AwaitTask(s.Succeeded("etl", 1)[0], "submit", "SUCCESS")
		_, printed := s.Output(task)
		ids := strings.Fields(strings.Trim(printed, `"`))
		if len(ids) != 3 || ids[0] != "freshet/etl.submit/"+ids[1] {
			t.Fatalf("the task was given %q", ids)
		}
		action := func(run, parent int, root bool) servertest.LineageEvent {
			facet := parentFacet("spark app", servertest.LineageRunID(parent))
			if root {
				facet["parent"].(servertest.Object)["root"] = parentFacet("freshet etl", ids[2])["parent"]
			}
			return servertest.LineageRun("COMPLETE", 1, "spark app.insert", run, facet).Writes(servertest.LineageDataset("s3://lake declared"), servertest.LineageDataset("s3://lake others"), servertest.LineageDataset("s3://lake extra"))
		}
		expect := func(declared, others, extra int) {
			t.Helper()
			s.ExpectUpdates("s3://lake/declared", declared)
			s.ExpectUpdates("s3://lake/others", others)
			s.ExpectUpdates("s3://lake/extra", extra)
		}
		s.SendLineage(action(2, 1, true))
		expect(1, 1, 1) // it is known only to descend from the DAG's run
		s.SendLineage(action(3, 1, false))
		expect(2, 2, 2)
		s.SendLineage(servertest.LineageRun("START", 0, "spark app", 1, parentFacet("freshet etl.submit", ids[1])), action(4, 1, false))
		expect(1, 4, 3)
		s.SendLineage(servertest.LineageRun("COMPLETE", 0, "spark app", 5, parentFacet("elsewhere etl.submit", ids[1])).Writes(servertest.LineageDataset("s3://lake declared")))
		expect(2, 4, 3)

		query := `{ node(id: '` + task.ID + `') { ... on TaskInstance { jobRuns { jobName taskInstance { taskName } } } } }`
		if got := s.Ask(query); strings.Count(got, "'submit'") != 4 {
			t.Errorf("the task's job runs are %s", got)
		}
		s.AsRole("VIEWER", "other*").ExpectData(`{ jobRun(runId: '`+servertest.LineageRunID(4)+`') { runId } }`, `{'jobRun':null}`)
	})
}
