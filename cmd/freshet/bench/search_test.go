package bench

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/datasetcolumn"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/search"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkSearch searches 100,000 datasets with 2,000,000 described columns, over HTTP. It reports the slowest of some texts
// that are common, rare, and absent though made of common parts. The yardstick is the database's own search of the columns' names.
func BenchmarkSearch(b *testing.B) {
	each(b, func(b *testing.B, s *servertest.Server) {
		storeCatalog(b, s)
		ask := func(c servertest.Client, text string) int {
			var data struct{ Search []struct{ Name string } }
			c.Do(`query($text: String!) { search(text: $text) { kind name dataset } }`, servertest.Vars{"text": text}, &data)
			return len(data.Search)
		}
		before := liveHeap()
		first := timed(func() { // by a call that has no time limit, as the machine may be slow
			_, err := s.State.Search.Find(b.Context(), search.Query{})
			pgtest.Check(b, err)
		})
		held := liveHeap() - before

		slowest := func(c servertest.Client) (worst, worstCPU time.Duration) {
			for text, some := range map[string]bool{"e": true, "id": true, "email": true, "order_total": true, "_77777": true, "team-7": true, "of the price": true,
				"q": false, "zz": false, "nowhere": false, "order_total_price": false, "the of": false, "of of": false, "the the": false, "e_e_": false, "the zone": false} {
				spent := processorTime(b)
				taken := typical(9, func() {
					if found := ask(c, text); found > 0 != some {
						b.Fatalf("%q has %d hits", text, found)
					}
				})
				spent = (processorTime(b) - spent) / 9
				b.Logf("%q: %s, and %s of processor time", text, taken, spent)
				worst, worstCPU = max(worst, taken), max(worstCPU, spent)
			}
			return worst, worstCPU
		}
		worst, worstCPU := slowest(s.Client)
		limited, _ := slowest(s.AsRole("VIEWER", "sales_*"))
		scan := timed(func() {
			_, err := s.State.Store.Read.DatasetColumn.Query().Where(datasetcolumn.NameContains("nowhere")).Exist(b.Context())
			pgtest.Check(b, err)
		})
		b.ReportMetric(ms(worst), "slowest-ms")
		b.ReportMetric(ms(worstCPU), "slowest-cpu-ms")
		b.ReportMetric(ms(limited), "slowest-with-patterns-ms")
		b.ReportMetric(ratio(scan, worst), "times-quicker-than-a-scan")
		b.ReportMetric(first.Seconds(), "first-search-s")
		b.ReportMetric(float64(held>>20), "index-MiB")
	})
}

// processorTime is that of the server and its client together. A busy machine changes it little.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	pgtest.Check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// storeCatalog writes rows directly, since sending this many facets would take far longer than the benchmark.
func storeCatalog(b *testing.B, s *servertest.Server) {
	words := strings.Fields(`account address amount balance batch buyer campaign carrier channel city code country created currency customer date
		device discount email event id invoice item level market name order payment phone price product rate refund region score session status store total user`)
	chance := rand.New(rand.NewPCG(1, 2))
	word := func() string { return words[chance.IntN(len(words))] }
	columns := store.NewInserter[ent.DatasetColumn](datasetcolumn.Table, "", datasetcolumn.FieldDatasetID, datasetcolumn.FieldName, datasetcolumn.FieldDescription)
	datasets := store.NewInserter[ent.Dataset](dataset.Table, "", dataset.FieldID, dataset.FieldURI, dataset.FieldCreatedAt, dataset.FieldOwner, dataset.FieldDescription)
	for start := 0; start < 100_000; start += 1000 {
		pgtest.Check(b, s.State.Write(b.Context(), func(tx *commit.Tx) error {
			rows := make([]*ent.Dataset, 1000)
			for i := range rows {
				rows[i] = &ent.Dataset{URI: fmt.Sprintf("postgres://db/shop.%s.%s_%d", word(), word(), start+i), CreatedAt: tx.Now,
					Owner: fmt.Sprint("team-", i%50), Description: "One row for each " + word() + "."}
			}
			if err := datasets.Insert(tx.Conn, rows...); err != nil {
				return err
			}
			var theirs []*ent.DatasetColumn
			for i := range 20 * len(rows) {
				theirs = append(theirs, &ent.DatasetColumn{DatasetID: rows[i/20].ID, Name: fmt.Sprint(word(), "_", word(), "_", chance.IntN(1000)),
					Description: "The " + word() + " of the " + word() + "."})
			}
			return columns.Insert(tx.Conn, theirs...)
		}))
	}
}
