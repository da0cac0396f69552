package api_test

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func expectHits(c servertest.Client, text, want string) {
	c.T.Helper()
	var data struct{ Search []struct{ Kind, Name string } }
	c.Do(`query($text: String!) { search(text: $text) { kind name } }`, servertest.Vars{"text": text}, &data)
	var got []string
	for _, hit := range data.Search {
		got = append(got, hit.Kind+" "+hit.Name)
	}
	servertest.ExpectText(c.T, "the hits for "+text, strings.Join(got, ", "), want)
}

func TestSearchFollowsEveryChange(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: load, description: Fetches the day., tasks: [{name: copy, outlets: ["s3://lake/a", "s3://lake/b"]}]}`)
		expectHits(s.Client, "THE DAY", "DAG load")
		s.Apply(`{name: load, tags: [gold], tasks: [{name: move, owner: ann}]}`)
		expectHits(s.Client, "the day", "")
		expectHits(s.Client, "copy", "")
		expectHits(s.Client, "gold", "DAG load")
		expectHits(s.Client, "ann", "TASK load/move")
		s.Ask(`mutation { deleteDag(dag: 'load') { code } }`)
		expectHits(s.Client, "load", "")

		s.Apply(`{dataset: "s3://lake/a", aliases: ["s3://lake/b"], columns: [{name: email, tags: [pii]}]}`)
		expectHits(s.Client, "lake", "DATASET s3://lake/a")
		expectHits(s.Client, "s3://lake/b", "DATASET s3://lake/a")
		s.ExpectData(`{ search(text: 'pii', kinds: [COLUMN]) { name dataset object { ... on Dataset { uri } } } }`,
			`{'search':[{'name':'email','dataset':'s3://lake/a','object':{'uri':'s3://lake/a'}}]}`)
		s.Apply(`{dataset: "s3://lake/a", owner: sales}`)
		expectHits(s.Client, "lake", "DATASET s3://lake/a, DATASET s3://lake/b")
		expectHits(s.Client, "sales", "DATASET s3://lake/a")
		expectHits(s.Client, "email", "")

		event := servertest.LineageRun("START", 0, "spark sum", 1)
		s.SendLineage(event)
		expectHits(s.Client, "sum", "JOB spark/sum")
		event["job"].(servertest.Object)["facets"] = servertest.Object{"documentation": servertest.Object{"description": "Adds it up."}}
		s.SendLineage(event)
		expectHits(s.Client, "adds it", "JOB spark/sum")
		expectHits(s.AsRole("VIEWER", "some"), "adds it", "")

		s.Refused(`{ search(text: "`+strings.Repeat("x", 1501)+`") { name } }`, nil, "LIMIT_EXCEEDED")
		s.Refused(`{ search(text: "x", first: -1) { name } }`, nil, "LIMIT_EXCEEDED")
	})
}

func TestSearchHidesWhatPatternsDo(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: pay_hidden, owner: board, tasks: [{name: t, outlets: ["s3://pay_private", "s3://pay_shared"]}]},
			{name: open, tasks: [{name: pay, inlets: ["s3://pay_shared"]}]}, {dataset: "s3://pay_private", columns: [{name: pay_rate}]}]`)
		viewer := s.AsRole("VIEWER", "open")
		expectHits(s.Client, "pay", "TASK open/pay, DAG pay_hidden, DATASET s3://pay_shared, DATASET s3://pay_private, COLUMN pay_rate, TASK pay_hidden/t")
		expectHits(viewer, "pay", "TASK open/pay, DATASET s3://pay_shared")
		expectHits(s.Client, "board", "DAG pay_hidden, DATASET s3://pay_shared, DATASET s3://pay_private")
		expectHits(viewer, "board", "")
	})
}
