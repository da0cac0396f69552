package links_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// schemaFacet takes columns as NAME:TYPE.
func schemaFacet(columns ...string) servertest.Object {
	var fields []servertest.Object
	for _, column := range columns {
		name, kind, _ := strings.Cut(column, ":")
		fields = append(fields, servertest.Object{"name": name, "type": kind})
	}
	return servertest.Object{"schema": servertest.Object{"fields": fields}}
}

func TestWhatIsDeclaredWinsFieldByField(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		expect := func(fields, want string) {
			t.Helper()
			s.ExpectData(`{ dataset(uri: 'hive://m/d.t') { `+fields+` } }`, `{'dataset':{`+want+`}}`)
		}
		s.Apply(`{name: load, owner: team, tasks: [{name: t, outlets: ["hive://m/d.t"]}]}`)
		expect("owner", "'owner':'team'")
		s.Apply(`{name: load, owner: team, tasks: [{name: t, owner: ana, outlets: ["hive://m/d.t"]}]}`)
		expect("owner", "'owner':'ana'")
		s.Ask(`mutation { deleteDag(dag: 'load') { code } }`)
		expect("owner", "'owner':''")

		s.SendLineage(servertest.LineageRun("COMPLETE", 1, "etl load", 1).Writes(servertest.LineageDataset("hive://m D.T", schemaFacet("ID:int", "EMAIL:string"), servertest.Object{
			"documentation": servertest.Object{"description": "Reported."}, "ownership": servertest.Object{"owners": []servertest.Object{{"name": "etl"}}},
			"tags": servertest.Object{"tags": []servertest.Object{{"key": "raw", "value": "true"}, {"key": "tier", "value": "2"}, {"key": "key", "value": "true", "field": "ID"}}}})))
		const all = "description owner tags docMd columns { name type description tags }"
		const reported = `'description':'Reported.','owner':'etl','tags':['raw','tier:2'],'docMd':'',
			'columns':[{'name':'ID','type':'int','description':'','tags':['key']},{'name':'EMAIL','type':'string','description':'','tags':[]}]`
		expect(all, reported)
		s.Ask(`mutation { describeDataset(input: {dataset: 'hive://m/d.t', owner: 'sales', docMd: 'More.', columns: [{name: 'email', description: 'Theirs.', tags: ['pii']}, {name: 'soon'}]}) { id } }`)
		expect(all, `'description':'Reported.','owner':'sales','tags':['raw','tier:2'],'docMd':'More.','columns':[{'name':'ID','type':'int','description':'','tags':['key']},
			{'name':'EMAIL','type':'string','description':'Theirs.','tags':['pii']},{'name':'soon','type':'','description':'','tags':[]}]`)
		expect("schemas { added }", `'schemas':[{'added':['ID','EMAIL']}]`)
		s.Ask(`mutation { deleteDatasetDescription(uri: 'hive://m/d.t') { id } }`)
		expect(all, reported)
	})
}

func TestAChangeOfColumnsNamesItsReaders(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		report := func(second int, columns ...string) {
			s.SendLineage(servertest.LineageRun("COMPLETE", second, "etl load", second).Writes(servertest.LineageDataset("s3://lake people", schemaFacet(columns...))))
		}
		report(1, "id:int", "fax:text", "name:text")
		s.Apply(`{name: mail, tasks: [{name: send, inlets: ["s3://lake/people"]}]}`)
		people := servertest.LineageDataset("s3://lake people")
		s.SendLineage(servertest.LineageRun("COMPLETE", 1, "etl blind", 101).Reads(people),
			servertest.LineageRun("COMPLETE", 1, "etl faxes", 102).Reads(people).Writes(servertest.LineageDataset("s3://lake a", servertest.LineageColumns("to", "s3://lake people", "fax"))),
			servertest.LineageRun("COMPLETE", 1, "etl names", 103).Reads(people).Writes(servertest.LineageDataset("s3://lake b", servertest.LineageColumns("to", "s3://lake people", "name"))))
		var head struct{ EventCursor string }
		s.Do(`{ eventCursor }`, nil, &head)
		report(3, "id:int", "fax:text", "name:text")
		report(5, "id:bigint", "name:text", "email:text")
		stream := s.Subscribe(`subscription($after: String) { events(kinds: [DATASET_CHANGE], after: $after) { state readers message } }`, servertest.Vars{"after": head.EventCursor})
		var got struct {
			Events struct {
				State, Message string
				Readers        []string
			}
		}
		for got.Events.State != "COLUMNS" {
			pgtest.Check(t, stream.Next(&got))
		}
		servertest.ExpectText(t, "the readers", got.Events.Readers, "[etl/blind etl/faxes mail/send]")
		servertest.ExpectText(t, "the message", got.Events.Message,
			"the columns of s3://lake/people have changed: added email; removed fax; retyped id from int to bigint; this bears on etl/blind, etl/faxes, mail/send")

		report(2, "id:int", "name:text") // it comes late, between two that were alike
		report(2, "id:int", "name:text")
		s.ExpectData(`{ dataset(uri: 's3://lake/people') { columns { name } schemas { added removed retyped { name from to } } } }`,
			`{'dataset':{'columns':[{'name':'id'},{'name':'name'},{'name':'email'}],'schemas':[{'added':['id','fax','name'],'removed':[],'retyped':[]},
			{'added':[],'removed':['fax'],'retyped':[]},{'added':['fax'],'removed':[],'retyped':[]},
			{'added':['email'],'removed':['fax'],'retyped':[{'name':'id','from':'int','to':'bigint'}]}]}}`)
	})
}

func TestAChangeOfColumnsReachesThoseWhoSeeItsDataset(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{dataset: secret, columns: [a]}, {dataset: people, columns: [id, fax]}, {name: load, tasks: [{name: t, outlets: [people]}]},
			{name: mail, tasks: [{name: send, inlets: [people]}]}, {name: hidden, tasks: [{name: t, inlets: [people, secret]}]}]`)
		inbox := servertest.NewInbox(t)
		s.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"url": inbox.URL, "dags": []string{"mail"}, "states": []string{"COLUMNS"}}), nil)
		var head struct{ EventCursor string }
		s.Do(`{ eventCursor }`, nil, &head)
		s.Apply(`{dataset: secret, columns: [b]}`)
		s.Apply(`{dataset: people, columns: [id]}`)
		const change = "the columns of people have changed: removed fax"
		if body := string(inbox.Expect("COLUMNS people").Body); !strings.Contains(body, `"readers":["mail/send"]`) || strings.Contains(body, "hidden") {
			t.Errorf("a webhook for mail got %s", body)
		}
		s.Restart() // so that the events are read from their table
		for _, test := range []struct {
			client servertest.Client
			dags   []string
			want   string
		}{
			{s.AsRole("VIEWER", "mail"), nil, "[mail/send] " + change + "; this bears on mail/send"},
			{s.AsRole("VIEWER", "load"), nil, "[] " + change},
			{s.Client, []string{"mail"}, "[hidden/t mail/send] " + change + "; this bears on hidden/t, mail/send"},
		} {
			stream := test.client.Subscribe(`subscription($after: String, $dags: [String!]) { events(kinds: [DATASET_CHANGE], dags: $dags, after: $after) { readers message } }`,
				servertest.Vars{"after": head.EventCursor, "dags": test.dags})
			var got struct {
				Events struct {
					Readers []string
					Message string
				}
			}
			pgtest.Check(t, stream.Next(&got))
			servertest.ExpectText(t, "the first event", fmt.Sprint(got.Events.Readers, " ", got.Events.Message), test.want)
		}
	})
}

func TestDescriptionsFollowTheFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) { pgtest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	write("keep.yaml", "{name: keep, tasks: [{name: t}]}")
	write("m.yaml", `{dataset: "af://a", owner: one, aliases: ["af://b"]}`)
	s := servertest.Start(t, "", func(c *server.Config) { c.Dags = dir })
	await := func(query, want string) {
		t.Helper()
		s.Until(want, func() bool { return strings.Contains(s.Ask(query), want) })
	}
	const owner = `{ dataset(uri: 'af://b') { owner } }`
	await(owner, "one")
	s.Refused(`mutation { describeDataset(input: {dataset: "af://a"}) { id } }`, nil, "CONFLICT", "m.yaml")
	write("a.yaml", `{dataset: "af://a", owner: rival}`)
	write("z.yaml", `{dataset: "af://z", owner: ana}`)
	await(`{ fileErrors { message } }`, "also described in")
	await(owner, "one")
	pgtest.Check(t, os.Remove(filepath.Join(dir, "a.yaml")))
	write("m.yaml", `{dataset: "af://a", onwer: two}`)
	await(`{ fileErrors { message } }`, "onwer")
	await(owner, "one")
	pgtest.Check(t, os.Remove(filepath.Join(dir, "m.yaml")))
	await(`{ dataset(uri: 'af://b') { aliases documents { uri } } }`, "[]")
	s.ExpectData(`{ a: dataset(uri: 'af://a') { owner } z: dataset(uri: 'af://z') { owner } }`, `{'a':{'owner':''},'z':{'owner':'ana'}}`)
}

func TestWhoMayDescribeADataset(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: my_dag, tasks: [{name: t, inlets: ["af://theirs"], outlets: ["af://mine"]}]},
			{name: their_dag, owner: zq, tasks: [{name: t, outlets: ["af://theirs"]}, {name: u, inlets: ["af://secret"]}]},
			{dataset: "af://secret", aliases: ["af://alias"], owner: zq, tags: [zq], columns: [zq]}]`)
		author, describe := s.AsRole("AUTHOR", "my_*"), `mutation($input: DatasetInput!) { describeDataset(input: $input) { owner } }`
		input := func(uri string, aliases ...string) servertest.Vars {
			return servertest.Vars{"input": servertest.Vars{"dataset": uri, "owner": "me", "aliases": aliases}}
		}
		author.Do(describe, input("af://mine"), nil)
		author.Do(describe, input("af://new"), nil)
		author.Refused(describe, input("af://mine", "af://other"), "FORBIDDEN", "all DAGs")
		author.Refused(describe, input("af://theirs"), "FORBIDDEN", "write it")
		author.Refused(describe, input("af://alias"), "FORBIDDEN")
		author.Refused(`mutation { deleteDatasetDescription(uri: "af://secret") { id } }`, nil, "FORBIDDEN")
		author.Refused(`mutation { removeDatasetAlias(uri: "af://alias") { id } }`, nil, "FORBIDDEN")
		s.AsRole("OPERATOR", "*").Refused(describe, input("af://mine"), "FORBIDDEN")
		author.ExpectData(`{ hidden: dataset(uri: 'af://alias') { id } theirs: dataset(uri: 'af://theirs') { owner } datasetLabels { owners tags }
			a: datasets(where: {owner: 'zq'}) { totalCount } b: datasets(where: {search: 'alias'}) { totalCount } c: datasets(orderBy: {field: OWNER}, first: 1) { edges { node { uri } } } }`,
			`{'hidden':null,'theirs':{'owner':''},'datasetLabels':{'owners':['me'],'tags':[]},'a':{'totalCount':0},'b':{'totalCount':0},'c':{'edges':[{'node':{'uri':'af://theirs'}}]}}`)
	})
}

// datasetPages follows a list of datasets a page at a time, from its start and from its end, and returns their URIs.
func datasetPages(t *testing.T, s *servertest.Server, arguments string) string {
	t.Helper()
	var lists [2][]string
	for i, way := range []string{"first: 2, after", "last: 2, before"} {
		for cursor, more := (*string)(nil), true; more; {
			var got struct {
				Datasets struct {
					Edges    []struct{ Node struct{ URI string } }
					PageInfo struct {
						HasNextPage, HasPreviousPage bool
						StartCursor, EndCursor       *string
					}
				}
			}
			s.Do(fmt.Sprintf(`query($cursor: Cursor) { datasets(%s, %s: $cursor) { edges { node { uri } } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } } }`, arguments, way),
				servertest.Vars{"cursor": cursor}, &got)
			var uris []string
			for _, edge := range got.Datasets.Edges {
				uris = append(uris, edge.Node.URI)
			}
			if page := got.Datasets.PageInfo; i == 0 {
				lists[i], cursor, more = append(lists[i], uris...), page.EndCursor, page.HasNextPage
			} else {
				lists[i], cursor, more = append(uris, lists[i]...), page.StartCursor, page.HasPreviousPage
			}
		}
	}
	if !slices.Equal(lists[0], lists[1]) {
		t.Errorf("%s gives %v from its start, and %v from its end", arguments, lists[0], lists[1])
	}
	return strings.Join(lists[0], " ")
}

func TestDatasetsAreFilteredAndOrdered(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{dataset: a, owner: zoe, tags: [gold, daily], freshness: {max_age: 1h}}, {dataset: b, owner: ana, tags: [golden], aliases: [z]},
			{dataset: c, owner: zoe}, {dataset: d, tags: [bronze]}, {dataset: e}]`)
		s.Apply(`[{dataset: c, owner: zoe, freshness: {max_age: 0.001}}, {name: load, tasks: [{name: t, outlets: [c]}]}]`)
		s.Until("the miss of the dataset's own promise", func() bool {
			return strings.Contains(s.Ask(`{ slaMisses { edges { node { message } } } }`), "dataset c is to be never older than")
		})
		for _, uri := range []string{"d", "z", "a"} {
			s.Update(uri, "", "")
		}
		for arguments, want := range map[string]string{
			`where: {owner: "zoe"}`: "a c", `where: {tag: "gold"}`: "a", `where: {not: {tag: "gold"}}`: "b c d e", `where: {uri: "z"}`: "b",
			`where: {freshness: LATE}`: "c", `where: {freshness: FRESH}`: "a", `where: {freshness: NONE}`: "b d e",
			`where: {notUpdatedSince: "2020-01-01T00:00:00Z"}`: "c e", `where: {or: [{owner: "ana"}, {tag: "bronze"}]}`: "b d",
			`orderBy: {field: URI, direction: DESC}`: "e d c b a", `orderBy: {field: OWNER}`: "d e b a c", `orderBy: {field: TAG}`: "c e d a b",
			`orderBy: {field: UPDATED, direction: DESC}`: "a b d e c", `orderBy: {field: FRESHNESS}`: "c a b d e",
			`orderBy: {field: OWNER, direction: DESC}, where: {freshness: NONE}`: "b e d",
		} {
			servertest.ExpectText(t, arguments, datasetPages(t, s, arguments), want)
		}
		s.ExpectData(`{ datasets(orderBy: {field: OWNER}, first: 1) { totalCount } datasetLabels { owners tags } }`,
			`{'datasets':{'totalCount':5},'datasetLabels':{'owners':['ana','zoe'],'tags':['bronze','daily','gold','golden']}}`)
		s.Restart()
		s.LetSchedulerCatchUp()
		s.ExpectData(`{ slaMisses { totalCount } }`, `{'slaMisses':{'totalCount':1}}`)
	})
}

func TestADatasetHasTheStateOfItsNewestData(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: raw, tasks: [{name: t, outlets: [raw]}]}, {name: clean, on_datasets: [raw], tasks: [{name: t, outlets: [clean]}]},
			{name: report, on_datasets: [clean], tasks: [{name: t, outlets: [report]}]}, {name: broken, tasks: [{name: t, bash: "false", outlets: [broken]}]},
			{name: waits, needs: [{dataset: never}], tasks: [{name: t, outlets: [waits]}], %s}]`, servertest.InJuly("@daily", 1, 1))
		s.Update("outside", "", "")
		s.Trigger("broken")
		raw := s.Trigger("raw")
		s.Succeeded("report", 1)
		s.Await("broken", "FAILED")
		s.Await("waits", "WAITING")
		servertest.ExpectText(t, "the present ones", datasetPages(t, s, "where: {state: PRESENT}, orderBy: {field: URI}"), "clean outside raw report")
		s.SwitchDag("pauseDag", "clean")
		s.Operate(raw, "clear", "downstream: true")
		s.Until("raw has run again", func() bool { task := s.Tasks(raw)[0]; return task.TryNumber == 2 && task.State == "SUCCESS" })
		for state, uris := range map[string]string{"FAILED": "broken", "STALE": "clean report", "MISSING": "never", "RUNNING": "waits", "PRESENT": "outside raw"} {
			servertest.ExpectText(t, state, datasetPages(t, s, "where: {state: "+state+"}, orderBy: {field: URI}"), uris)
			for uri := range strings.FieldsSeq(uris) {
				s.ExpectData(`{ dataset(uri: '`+uri+`') { state } }`, `{'dataset':{'state':'`+state+`'}}`)
			}
		}
		servertest.ExpectText(t, "the order", datasetPages(t, s, "orderBy: {field: STATE}"), "broken clean report never waits raw outside")
	})
}
