package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkDatasetPage asks for 100 datasets with their states, among 100,000 that have 20 columns each. Tasks have written
// 2,000 of them, in pairs of which one is made from the other. The yardstick is the same page among those 2,000 alone.
func BenchmarkDatasetPage(b *testing.B) {
	const count, written, atOnce = 100_000, 2000, 2000
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			url := ""
			if database == "postgres" {
				url = pgtest.URL(b)
			}
			s := start(b, url)
			uri := func(i int) string { return fmt.Sprintf("s3://lake/%06d", i) }
			columns := "[" + servertest.Repeated(20, "{name: column_%d, type: text}") + "]"
			describe := func(from, to int) {
				for ; from < to; from += atOnce {
					var source strings.Builder
					for i := from; i < from+atOnce; i++ {
						fmt.Fprintf(&source, "- {dataset: %q, owner: team%d, tags: [tag%d], columns: %s}\n", uri(i), i%50, i%200, columns)
					}
					s.Apply("%s", source.String())
				}
			}
			page := func(arguments string) float64 {
				return ms(typical(9, func() {
					var got struct {
						Datasets servertest.Connection[struct{ State string }]
					}
					s.Do(`{ datasets(first: 100, `+arguments+`) { edges { node { uri owner tags state freshness { fresh } lastUpdate { at } } } } }`, nil, &got)
					if nodes := got.Datasets.Nodes(); len(nodes) == 0 || nodes[0].State == "" {
						b.Fatalf("%s gave %v", arguments, nodes)
					}
				}))
			}
			describe(0, written)
			var dags strings.Builder
			for i := 0; i < written; i += 2 {
				fmt.Fprintf(&dags, "- {name: a%d, on_datasets: [source], tasks: [{name: t, outlets: [%q]}]}\n", i, uri(i))
				fmt.Fprintf(&dags, "- {name: b%d, on_datasets: [%q], tasks: [{name: t, outlets: [%q]}]}\n", i, uri(i), uri(i+1))
			}
			s.Apply("%s", dags.String())
			s.Update("source", "", "")
			s.Until("all are written", func() bool {
				return strings.Contains(s.Ask(`{ runs(where: {state: SUCCESS}) { totalCount } }`), fmt.Sprint(":", written, "}"))
			})
			const byURI = "orderBy: {field: URI}"
			few := page(byURI)
			describe(written, count)
			many := page(byURI)
			report(b, many, "ms/page")
			report(b, many/few, "x-few")
			for unit, arguments := range map[string]string{
				"ms/of-owner": `where: {owner: "team7"}, ` + byURI, "ms/of-tag": `where: {tag: "tag7"}, ` + byURI,
				"ms/by-owner": "orderBy: {field: OWNER}", "ms/by-update": "orderBy: {field: UPDATED, direction: DESC}",
				"ms/of-state": "where: {state: PRESENT}, " + byURI, "ms/by-state": "orderBy: {field: STATE}",
			} {
				report(b, page(arguments), unit)
			}
		})
	}
}
