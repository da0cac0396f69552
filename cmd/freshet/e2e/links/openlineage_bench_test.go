package links_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// benchEvents returns the START and COMPLETE of runs of 500 jobs, of about 4 KB each. Each reads two tables and writes one.
func benchEvents(count int) []servertest.LineageEvent {
	var fields []servertest.Object
	for i := range 10 {
		fields = append(fields, servertest.Object{"name": fmt.Sprint("column_", i), "type": "varchar"})
	}
	schema, settings := servertest.Object{"schema": servertest.Object{"fields": fields}}, servertest.Object{}
	for i := range 40 {
		settings[fmt.Sprint("setting_", i)] = strings.Repeat("v", 30)
	}
	events := make([]servertest.LineageEvent, count)
	for i := range events {
		run := i/100*50 + i%50 // 50 start, and then they complete
		job := run % 500
		table := func(n int) string { return fmt.Sprint("postgres://db:5432 shop.public.table_", n) }
		events[i] = servertest.LineageRun([]string{"START", "COMPLETE"}[i/50%2], i, fmt.Sprint("spark job_", job), run, servertest.Object{"settings": settings},
			parentFacet("spark app", servertest.LineageRunID(1e9+run/10)), nominalTimeFacet("2024-07-01T00:00:00Z", "2024-07-02T00:00:00Z")).
			Reads(servertest.LineageDataset(table(job+1), schema), servertest.LineageDataset(table(job+2), schema)).
			Writes(servertest.LineageDataset(table(job), schema, servertest.LineageColumns("column_0", table(job+1), "column_0", "column_1", table(job+2), "column_1")))
	}
	return events
}

// BenchmarkLineageEvents has the clients in the server's process.
func BenchmarkLineageEvents(b *testing.B) {
	const count = 10_000
	defer func(kept int) { http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = kept }(http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost)
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = 64
	for _, database := range []string{"sqlite", "postgres"} {
		for _, load := range []struct{ clients, batch int }{{1, 1}, {32, 1}, {2, 100}} {
			b.Run(fmt.Sprintf("%s/clients=%d/batch=%d", database, load.clients, load.batch), func(b *testing.B) {
				url := ""
				if database == "postgres" {
					url = pgtest.URL(b)
				}
				s, bodies, path := servertest.Start(b, url), make(chan []byte, count), ""
				for part := range slices.Chunk(benchEvents(count), load.batch) {
					if load.batch > 1 {
						path = "/batch"
						bodies <- servertest.EncodeJSON(part)
					} else {
						bodies <- servertest.EncodeJSON(part[0])
					}
				}
				close(bodies)
				b.ResetTimer()
				var clients sync.WaitGroup
				for range load.clients {
					clients.Go(func() {
						for body := range bodies {
							if status, answer := s.PostLineage(path, body); status != http.StatusOK || strings.Contains(answer, "partial") {
								b.Errorf("HTTP %d: %s", status, answer)
							}
						}
					})
				}
				clients.Wait()
				servertest.Report(b, count/b.Elapsed().Seconds(), "events/s")
			})
		}
	}
}
