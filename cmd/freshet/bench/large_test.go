package bench

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// beside times heavy work, and the slowest of the small writes that are made meanwhile.
func beside(b *testing.B, s *servertest.Server, heavy func()) {
	done, slowest := make(chan struct{}), make(chan time.Duration)
	go func() {
		var worst time.Duration
		for {
			select {
			case <-done:
				slowest <- worst
				return
			case <-time.After(10 * time.Millisecond):
				worst = max(worst, timed(func() { s.Do(`mutation { updateDataset(uri: "bystander") { id } }`, nil, nil) }))
			}
		}
	}()
	taken := timed(heavy)
	close(done)
	report(b, taken.Seconds(), "s")
	report(b, ms(<-slowest), "ms/other-write")
}

// pastRuns gives a DAG named old some runs of empty tasks that have succeeded, pauses it, and returns the ID of the first.
func pastRuns(s *servertest.Server, runs, tasks int) string {
	start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	position := s.State.Feed.Head()
	s.Apply(`{name: old, schedule: "@hourly", catchup: true, start_date: "%s", end_date: "%s", tasks: [%s]}`, start.Format(time.RFC3339),
		start.Add(time.Duration(runs-1)*time.Hour).Format(time.RFC3339), servertest.Repeated(tasks, "{name: t%d}"))
	await(s, position, runs, api.RunSuccess)
	s.SwitchDag("pauseDag", "old")
	return s.Runs("old")[0].ID
}

var largeOperations = []struct{ name, mutation string }{
	{"clear", `mutation { clear(run: "%s", future: true) { __typename } }`},
	{"mark", `mutation { markTasks(run: "%s", tasks: ["t0"], downstream: true, future: true, state: FAILED) { __typename } }`},
	{"delete", `mutation { deleteDag(dag: "old") { code } } # %s`},
}

// BenchmarkLarge does each large operation to 2,000 runs of 50 tasks.
func BenchmarkLarge(b *testing.B) {
	for _, one := range largeOperations {
		b.Run(one.name, func(b *testing.B) {
			each(b, func(b *testing.B, s *servertest.Server) {
				mutation := fmt.Sprintf(one.mutation, pastRuns(s, 2000, 50))
				beside(b, s, func() { s.Do(mutation, nil, nil) })
			})
		})
	}
	b.Run("expand", func(b *testing.B) {
		each(b, func(b *testing.B, s *servertest.Server) {
			s.Apply(`{name: wide, tasks: [{name: list, bash: "echo [$(seq -s, 100000)]"}, {name: each, expand: {n: {xcom: list}}}]}`)
			beside(b, s, func() { round(s, document{Name: "wide"}) })
		})
	})
	b.Run("prune", func(b *testing.B) {
		each(b, func(b *testing.B, s *servertest.Server) {
			s.Apply(`{name: wide, tasks: [{name: list, bash: "echo [$(seq -s, 100000)]"}, {name: each, expand: {n: {xcom: list}}}]}`)
			round(s, document{Name: "wide"})
			round(s, document{Name: "wide"}) // the latest is always kept
			beside(b, s, func() {
				s.Do(`mutation($at: Time) { prune(runsBefore: $at) { runs } }`, servertest.Vars{"at": time.Now()}, nil)
			})
		})
	})
	b.Run("register", func(b *testing.B) {
		each(b, func(b *testing.B, s *servertest.Server) {
			dags := repeated(1000, func(i int) document { return line(fmt.Sprint("d", i), 10, "true") })
			beside(b, s, func() { register(s, dags...) })
		})
	})
	b.Run("backfill", func(b *testing.B) {
		each(b, func(b *testing.B, s *servertest.Server) {
			s.Apply(`{name: old, schedule: "@hourly", start_date: 2020-01-01, end_date: 2020-12-31, tasks: [%s]}`, servertest.Repeated(50, "{name: t%d}"))
			position := s.State.Feed.Head()
			beside(b, s, func() {
				s.Do(`mutation { backfill(dag: "old", from: "2020-01-01T00:00:00Z", to: "2020-03-24T07:00:00Z") { __typename } }`, nil, nil)
				await(s, position, 2000, api.RunSuccess)
			})
		})
	})
}

// BenchmarkNoisyNeighbour times the chain beside a flood of OpenLineage events, against the chain alone.
func BenchmarkNoisyNeighbour(b *testing.B) {
	each(b, func(b *testing.B, s *servertest.Server) {
		chain := workloads["chain"]
		register(s, chain...)
		alone := median(5, func() time.Duration { return round(s, chain...) })
		ctx, stop := context.WithCancel(b.Context())
		var flood sync.WaitGroup
		var sent atomic.Int64
		flood.Go(func() {
			for ctx.Err() == nil {
				events := make([]any, 100)
				for i := range events {
					n := sent.Add(1)
					events[i] = map[string]any{"eventType": "COMPLETE", "eventTime": time.Now(), "run": map[string]any{"runId": fmt.Sprintf("00000000-0000-4000-8000-%012d", n)},
						"job": map[string]any{"namespace": "flood", "name": fmt.Sprint("job", n%50)}, "outputs": []any{map[string]any{"namespace": "s3://flood", "name": fmt.Sprint(n % 50)}}}
				}
				s.Do(`mutation($events: [JSON!]!) { reportLineage(events: $events) { __typename } }`, servertest.Vars{"events": events}, nil)
			}
		})
		began := time.Now()
		report(b, ratio(median(5, func() time.Duration { return round(s, chain...) }), alone), "×chain")
		report(b, float64(sent.Load())/time.Since(began).Seconds(), "events/s")
		stop()
		flood.Wait()
	})
}
