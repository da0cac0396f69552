package lineage

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
)

// web returns DAGs that each write one dataset and depend on three earlier ones, in the way that link writes.
func web(b *testing.B, count int, link string) []*dag.Graph {
	b.Helper()
	r := rand.New(rand.NewPCG(1, 2))
	documents := []string{`{name: d0, tasks: [{name: t, outlets: [x0]}]}`}
	for n := 1; n < count; n++ {
		documents = append(documents, fmt.Sprintf(link, n, r.IntN(n), r.IntN(n), r.IntN(n)))
	}
	return compile(b, documents...)
}

const (
	byInlets   = `{name: d%d, tasks: [{name: t, inlets: [x%d, x%d, x%d], outlets: [x%[1]d]}]}`
	byDatasets = `{name: d%d, on_datasets: [x%d, x%d, x%d], tasks: [{name: t, outlets: [x%[1]d]}]}`
	byNeeds    = `{name: d%d, needs: [{dag: d%d}, {dag: d%d}, {dag: d%d}], tasks: [{name: t, outlets: [x%[1]d]}]}`
)

func filled(dags []*dag.Graph) *Graph {
	g := New()
	for _, d := range dags {
		g.Put(d)
	}
	return g
}

func BenchmarkAmong100000Dags(b *testing.B) {
	dags := web(b, 100_000, byInlets)
	g := filled(dags)
	q := Query{Direction: Downstream, Kinds: []Kind{KindDataset}}
	size := 0
	for n := 1000; n < len(dags) && (size < 12_000 || size > 13_500); n++ {
		q.From.Dataset = fmt.Sprint("x", n)
		size = len(g.Walk(q).Nodes)
	}
	b.Run("large closure", func(b *testing.B) {
		for b.Loop() {
			g.Walk(q)
		}
		b.ReportMetric(float64(size), "datasets")
	})
	b.Run("large closure, no edges", func(b *testing.B) {
		q := q
		for q.NoEdges = true; b.Loop(); {
			g.Walk(q)
		}
	})
	b.Run("small closure", func(b *testing.B) {
		for b.Loop() {
			g.Walk(Query{From: Ref{Dataset: "x90000"}, Direction: Downstream})
		}
	})
	b.Run("put", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			g.Put(dags[i%len(dags)])
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	for name, link := range map[string]string{"inlets": byInlets, "datasets": byDatasets, "needs": byNeeds} {
		dags := web(b, 100_000, link)
		for _, count := range []int{1000, len(dags)} {
			b.Run(fmt.Sprintf("%d new by %s", count, name), func(b *testing.B) {
				for b.Loop() {
					New().Check(nil, time.Time{}, dags[:count], nil)
				}
			})
		}
		g := filled(dags)
		b.Run("one edit by "+name, func(b *testing.B) {
			for b.Loop() {
				g.Check(nil, time.Time{}, dags[50_000:50_001], nil)
			}
		})
	}
}
