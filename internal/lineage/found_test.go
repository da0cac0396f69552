package lineage

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestAWalkThroughADbtTaskGoesModelByModel(t *testing.T) {
	g := build(t, `{name: d, tasks: [{name: load}, {name: t, upstream: [load], dbt: shop}, {name: next, upstream: [t]}]}`)
	g.PutFound("d", "t", &api.Lineage{Models: []api.Model{{URI: "orders", From: []string{"sales"}}, {URI: "people", From: []string{"users"}}}})
	for _, one := range []struct {
		from Ref
		way  Direction
		want string
	}{
		{Ref{Dataset: "sales"}, Downstream, "d/t>d/next sales>d/t sales>orders"},
		{Ref{Dataset: "orders"}, Upstream, "d/load>d/t d/t>orders d>d/load sales>orders"},
		{Ref{Dag: "d", Task: "t"}, Downstream, "d/t>d/next d/t>orders d/t>people"},
		{Ref{Dag: "d", Task: "t"}, Upstream, "d/load>d/t d>d/load sales>d/t users>d/t"},
		{Ref{Dag: "d", Task: "load"}, Downstream, "d/load>d/t d/t>d/next d/t>orders d/t>people"},
	} {
		if _, edges := shown(g.Walk(Query{From: one.from, Direction: one.way})); edges != one.want {
			t.Errorf("%s of %+v: got %s, want %s", one.way, one.from, edges, one.want)
		}
	}
	g.Remove("d")
	if len(g.freeNodes) != len(g.nodes) || len(g.freeLinks) != len(g.links) {
		t.Errorf("%d nodes outlast their DAG", len(g.nodes)-len(g.freeNodes))
	}
}

func TestATableThatATaskIsSeenToWriteStartsNothing(t *testing.T) {
	g := build(t, `{name: d, on_datasets: [orders], tasks: [{name: t, outlets: [other], sql: {connection: c, query: q}}]}`, `{name: e, on_datasets: [orders], tasks: [{name: t}]}`)
	g.PutFound("d", "t", &api.Lineage{Reads: []string{"sales"}, Writes: []string{"orders"}})
	if _, edges := shown(g.Walk(Query{From: Ref{Dataset: "sales"}, Direction: Downstream, Kinds: []Kind{KindDataset}, Depth: new(2)})); edges != "sales>orders sales>other" {
		t.Errorf("the edges are %s", edges)
	}
	if loops, links := g.EndlessDags(), g.Dependencies(Filter{}); len(loops)+len(links)+len(g.Producers("orders")) > 0 {
		t.Errorf("it makes the loops %v and the dependencies %v", loops, links)
	}
}
