package chaos

import (
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// BenchmarkUpkeep times a backup, a move and retention over 2,000 runs of 50 tasks, and the slowest write beside retention.
func BenchmarkUpkeep(b *testing.B) {
	const runs, width = 2000, 50
	b.ReportMetric(0, "ns/op")
	timed := func(unit string, work func()) {
		began := time.Now()
		work()
		b.ReportMetric(time.Since(began).Seconds(), unit)
	}
	s, url, quiet := servertest.Start(b, ""), pgtest.URL(b), func(store.Copied) {}
	s.Apply(`{name: d, schedule: "@hourly", catchup: true, start_date: %s, end_date: %s, tasks: [{name: t, outlets: ["s3://made"], expand: {x: [%s]}}]}`,
		moment(1).Format(time.RFC3339), moment(runs).Format(time.RFC3339), strings.Repeat("0,", width))
	awaitSuccesses(s.Client, "d", runs)
	s.Stop()
	copied := filepath.Join(b.TempDir(), "copy") // a folder that has been moved cannot be served
	pgtest.Check(b, store.Backup(b.Context(), s.Config.Data, "", copied, quiet))
	timed("move-s", func() { pgtest.Check(b, store.Move(b.Context(), copied, url, quiet)) })

	for name, database := range map[string]string{"sqlite": "", "postgres": url} {
		s.Config.Database = database
		s.Restart()
		timed(name+"-backup-s", func() {
			pgtest.Check(b, store.Backup(b.Context(), s.Config.Data, database, filepath.Join(b.TempDir(), "backup"), quiet))
		})
		var slowest time.Duration
		var over atomic.Bool
		var writing sync.WaitGroup
		writing.Go(func() {
			for ; !over.Load(); time.Sleep(5 * time.Millisecond) {
				began := time.Now()
				if err := s.Try(`mutation { updateDataset(uri: "s3://other") { id } }`, nil, nil); err != nil {
					b.Error(err)
				}
				slowest = max(slowest, time.Since(began))
			}
		})
		var data struct{ Prune struct{ Runs int } }
		timed(name+"-prune-s", func() {
			s.Do(`mutation($at: Time) { prune(runsBefore: $at) { runs } }`, servertest.Vars{"at": time.Now()}, &data)
		})
		over.Store(true)
		writing.Wait()
		if data.Prune.Runs < runs-3 {
			b.Fatalf("deleted only %d runs", data.Prune.Runs)
		}
		b.ReportMetric(float64(slowest.Milliseconds()), name+"-slowest-write-ms")
	}
}
