package openlineage

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
)

const someID = "0190a3b2-0000-7000-8000-00000000000a"

func runEvent(kind, at, runFacets, rest string) string {
	return fmt.Sprintf(`{"eventType": %q, "eventTime": %q, "job": {"namespace": "n", "name": "j"}, "run": {"runId": %q, "facets": {%s}}%s}`, kind, at, someID, runFacets, rest)
}

func parsed(t *testing.T, text string) *Event {
	t.Helper()
	e, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

func TestANameAndAnAirflowURIAreOneDataset(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ namespace, name, uri, airflow string }{
		{"gs://bucket/", "/a.csv", "gs://bucket/a.csv", "gs://bucket/a.csv"},
		{"s3://bucket", "/", "s3://bucket", "s3://bucket/"},
		{"file", "/tmp/a", "file:///tmp/a", "file:///tmp/a"},
		{"file://", "/tmp/a", "file:///tmp/a", ""},
		{"file:/tmp/house", "db.t", "file:/tmp/house/db.t", ""},
		{"hdfs://NODE:8020", "/a/b", "hdfs://node:8020/a/b", ""},
		{"arn:aws:glue:eu-west-1:1", "table/d/t", "arn:aws:glue:eu-west-1:1/table/d/t", "arn:aws:glue:eu-west-1:1:table/d/t"},
		{"bigquery", "project.set.Table", "bigquery://project.set.Table", "bigquery://project/set/Table"},
		{"postgres://db:5432", "shop.public.t", "postgres://db:5432/shop.public.t", "postgresql://me:pw@DB/shop/public/t"},
		{"postgres://[::1]:5432", "a.b.c", "postgres://[::1]:5432/a.b.c", "postgres://[::1]/a/b/c"},
		{"mysql://db:3307", "shop.t", "mysql://db:3307/shop.t", "mariadb://db:3307/shop/t"},
		{"trino://db:8080", "c.s.t", "trino://db:8080/c.s.t", "trino://db/c/s/t"},
		{"snowflake://org-acct", "D.S.T", "snowflake://org-acct/d.s.t", "snowflake://org-acct/D/S/T"},
	} {
		if uri, err := (Name{test.namespace, test.name}).URI(); uri != test.uri {
			t.Errorf("%s and %s give %q (%v), want %s", test.namespace, test.name, uri, err, test.uri)
		}
		if uri, _ := dataseturi.Normalize(test.airflow); test.airflow != "" && uri != test.uri {
			t.Errorf("%s is spelt %s, want %s", test.airflow, uri, test.uri)
		}
		if back, _ := DatasetName(test.uri, "ours").URI(); strings.Contains(test.uri, "://") && back != test.uri {
			t.Errorf("%s comes back as %s", test.uri, back)
		}
	}
}

// The names have the forms that OpenLineage's "Naming Conventions" gives for each store.
func TestANameGoesOutAsItCameIn(t *testing.T) {
	t.Parallel()
	for _, name := range []Name{
		{"arn:aws:glue:eu-west-1:123456789012", "table/shop/orders"},
		{"arn:aws-cn:glue:cn-north-1:123456789012", "table/shop/orders"},
		{"awsathena://athena.eu-west-1.amazonaws.com", "main.shop.orders"},
		{"azurecosmos://acct.documents.azure.com/dbs/shop", "colls/orders"},
		{"azurekusto://acct.kusto.windows.net", "shop/orders"},
		{"abfss://lake@acct.dfs.core.windows.net", "in/a.csv"},
		{"bigquery", "example.com:project.shop.orders"},
		{"box://box.example:443/77", "in/a.csv"},
		{"file", "/tmp/a@b"},
		{"file://node", "/tmp/a"},
		{"hdfs://node:8020", "/in/a"},
		{"inmemory://", "frame"},
		{"kafka://broker:9092", "orders"},
		{"mssharepoint://corp.example:443/sales", "in/a.xlsx"},
		{"pubsub", "topic:project:orders"},
		{"s3://lake", "in/a$1@2.csv"},
		{"s3://lake", "/"},
		{"spanner://project:instance", "shop.public.orders"},
		{"warehouse", "orders@eu"},
	} {
		uri, err := name.URI()
		if back := DatasetName(uri, "ours"); err != nil || back != name {
			t.Errorf("%v became %q (%v), and goes out as %v", name, uri, err, back)
		}
	}
	arn, want := "arn:aws:glue:eu-west-1:1:table/shop/orders", Name{"arn:aws:glue:eu-west-1:1", "table/shop/orders"}
	if got := DatasetName(arn, "ours"); got != want {
		t.Errorf("%s goes out as %v", arn, got)
	}
}

func TestAPartitionOrSnapshotOfBigQueryIsItsTable(t *testing.T) {
	t.Parallel()
	for _, decorator := range []string{"$20240101", "$__NULL__", "@123", "@-3600000--1800000", "$20240101@123"} {
		if uri, err := (Name{"bigquery", "p.s.t" + decorator}).URI(); uri != "bigquery://p.s.t" {
			t.Errorf("%s comes in as %q (%v)", decorator, uri, err)
		}
		uri, _ := dataseturi.Normalize("bigquery://p/s/t" + decorator)
		if got := DatasetName(uri, "ours"); got != (Name{"bigquery", "p.s.t"}) {
			t.Errorf("%s goes out as %v", uri, got)
		}
	}
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	const at = "2024-07-01T00:00:00Z"
	for text, words := range map[string]string{
		`{"eventType": "START"}`:           "needs a run and a job",
		`{"run": {}}`:                      "needs a job",
		`{"job": {"name": "j"}}`:           "needs a namespace",
		`{"job": {"name": 1}}`:             "job.name cannot be a JSON number",
		`{"job"`:                           "not JSON",
		"{\"job\": \"\xff\"}":              "UTF-8",
		runEvent("DONE", at, "", ""):       "eventType must be one of",
		runEvent("START", "today", "", ""): "eventTime",
		strings.Replace(runEvent("START", at, "", ""), someID, "7", 1):                       "must be a UUID",
		strings.Replace(runEvent("START", at, "", ""), `"j"`, `"\u0000"`, 1):                 "control characters",
		runEvent("START", at, "", `, "inputs": [{"name": "a"}]`):                             "a dataset needs a namespace",
		runEvent("START", at, `"x": `+strings.Repeat("[", 999)+strings.Repeat("]", 999), ""): "nested",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.80s: got %v, want %q", text, err, words)
		}
	}
	parsed(t, runEvent("START", "2024-07-01T00:00:00.123456", `"x": "\"`+strings.Repeat("[", 2000)+`"`, ""))
}

func TestARunAddsUpTheSameInAnyOrderThroughStorage(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		chance := rand.New(rand.NewPCG(seed, 1))
		var events []*Event
		for range 8 {
			value := []string{`{"a": 2}`, `{"a":1}`, `{ "a": 1}`, `{"a": "<"}`, `{"a": "="}`, `null`}[chance.IntN(6)]
			events = append(events, parsed(t, runEvent(string(typesInOrder[chance.IntN(6)]), fmt.Sprintf("2024-07-01T00:00:0%dZ", chance.IntN(2)), `"f": `+value,
				fmt.Sprintf(`, "outputs": [{"namespace": "n", "name": "d%d", "outputFacets": {"f": %s}}]`, chance.IntN(2), value))))
		}
		var whole Run
		for _, e := range events {
			whole.Add(e)
		}
		chance.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		stored := Encode(Run{})
		for i, e := range slices.Concat(events, events) {
			run, _ := Decode[Run](stored)
			if changed := run.Add(e); changed && i >= len(events) {
				t.Fatalf("seed %d: a repeat changed the run", seed)
			} else if changed {
				stored = Encode(run)
			}
		}
		if want := Encode(whole); string(stored) != string(want) {
			t.Fatalf("seed %d\n got %s\nwant %s", seed, stored, want)
		}
	}
}

type someLinks []Link

func (all someLinks) Links(datasets, columns []string, upstream bool) ([]Link, error) {
	return slices.DeleteFunc(slices.Clone(all), func(l Link) bool {
		near, _ := l.ends(upstream)
		return !slices.Contains(datasets, near.Dataset) || columns != nil && !slices.Contains(columns, near.Name)
	}), nil
}

func TestAFilterBearsOnEveryColumnAndCyclesEnd(t *testing.T) {
	t.Parallel()
	links := someLinks{{From: Column{"a", "day"}, To: Column{"b", ""}}, {From: Column{"a", "n"}, To: Column{"b", "x"}}, {From: Column{"a", "m"}, To: Column{"b", "y"}},
		{From: Column{"b", "x"}, To: Column{"c", "z"}}, {From: Column{"c", "z"}, To: Column{"c", "z"}}}
	for _, test := range []struct {
		start    Column
		upstream bool
		want     string
	}{
		{Column{"c", "z"}, true, "[{{c z} 0} {{b x} 1} {{b } 1} {{a n} 2} {{a day} 2}]"},
		{Column{"a", "day"}, false, "[{{a day} 0} {{b } 1} {{b x} 1} {{c z} 2}]"},
		{Column{"a", "m"}, false, "[{{a m} 0} {{b y} 1}]"},
	} {
		var found ColumnGraph
		if err := found.Walk(links, test.start, test.upstream, math.MaxInt); err != nil || fmt.Sprint(found.Nodes) != test.want {
			t.Errorf("from %v: got %v (%v), want %s", test.start, found.Nodes, err, test.want)
		}
	}
	var wide someLinks
	for i := range MaxColumns + 5 {
		wide = append(wide, Link{From: Column{"a", "n"}, To: Column{"b", fmt.Sprint(i)}})
	}
	var found ColumnGraph
	_ = found.Walk(wide, Column{"a", "n"}, false, 1)
	if !found.Truncated || len(found.Nodes) > MaxColumns {
		t.Errorf("a wide walk has %d columns, and truncated is %t", len(found.Nodes), found.Truncated)
	}
}

func TestAWalkFindsEveryLinkThatBearsOnItsColumn(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	column := func(names ...string) Column {
		return Column{fmt.Sprint(random.IntN(6)), names[random.IntN(len(names))]}
	}
	for round := range 500 {
		var links someLinks
		for i := range 20 {
			links = append(links, Link{From: column("a", "b", "c", "d"), To: column("a", "b", "c", "d", ""), Job: fmt.Sprint(i)})
		}
		start, upstream := column("a"), round%2 == 0
		reached, want := map[Column]bool{start: true}, map[string]bool{}
		for range links {
			for _, link := range links {
				near, far := link.ends(upstream)
				for at := range reached {
					if at == near || at.Dataset == near.Dataset && (upstream && near.Name == "" || !upstream && at.Name == "") {
						reached[far], want[link.Job] = true, true
					}
				}
			}
		}
		var found ColumnGraph
		err := found.Walk(links, start, upstream, math.MaxInt)
		if err != nil || len(found.Links) != len(want) || slices.ContainsFunc(found.Links, func(l Link) bool { return !want[l.Job] }) {
			t.Fatalf("from %v, upstream %t, in %v: got %v (%v), want the jobs %v", start, upstream, links, found.Links, err, want)
		}
	}
}

func TestOurRunIDsHoldTheirRows(t *testing.T) {
	t.Parallel()
	run, ref := OwnRun{"prod", "etl", "manual__1", 9<<32 + 5}, api.TryRef{InstanceID: 40<<32 + 7, TryNumber: 70_000}
	id := run.Try("load", ref).Run.ID
	if got, ok := TryOf(id); !ok || got != ref || id[14] != '8' || !strings.Contains("89ab", id[19:20]) {
		t.Errorf("%s holds %v", id, got)
	}
	if got, ok := RunOf(run.Whole().Run.ID); !ok || got != run.ID {
		t.Errorf("the run's ID holds %d", got)
	}
	for _, other := range []string{someID, run.Whole().Run.ID, ""} {
		if _, ok := TryOf(other); ok {
			t.Errorf("%q is taken for a try", other)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(runEvent("COMPLETE", "2024-07-01T00:00:00Z", `"airflow": {"dagRun": {"dag_id": "d", "run_id": "r"}, "task": {"task_id": "t"}}, "parent": {"run": {"runId": "x"}}`,
		`, "outputs": [{"namespace": "s3://b", "name": "k", "facets": {"symlinks": {"identifiers": [{"namespace": "a", "name": "b"}]},
		"schema": {"fields": [{"name": "c"}]}, "columnLineage": {"fields": {"c": {"inputFields": [{"namespace": "a", "name": "b", "field": "c"}]}}}}}]`))
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse([]byte(text))
		if err != nil {
			return
		}
		var run Run
		run.Add(e)
		stored, err := Decode[Run](Encode(run))
		if err != nil || stored.Add(e) {
			t.Fatalf("the run does not survive storage: %v", err)
		}
		stored.Airflow()
		stored.Ancestry()
		for _, d := range e.Outputs {
			var profile Profile
			profile.Add(e.Stamp, "", &d)
			profile.Facets.Schema()
			if again, _ := dataseturi.Normalize(d.URI); again != d.URI {
				t.Fatalf("%q is spelt %q a second time", d.URI, again)
			}
		}
	})
}
