package bench

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// peakHeap returns how far the live heap rose during some work.
func peakHeap(work func()) (bytes float64) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	live := func() float64 { metrics.Read(sample); return float64(sample[0].Value.Uint64()) }
	runtime.GC()
	before, over := live(), make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-time.After(2 * time.Millisecond):
				bytes = max(bytes, live()-before)
			case <-over:
				return
			}
		}
	})
	work()
	close(over)
	watcher.Wait()
	return bytes
}

// BenchmarkSize runs empty tasks, which show the cost of scheduling alone.
func BenchmarkSize(b *testing.B) {
	shapes := map[string]func(size int) document{
		"wide":  func(size int) document { return fan("d", size-2, "") },
		"chain": func(size int) document { return line("d", size, "") },
		"mapped": func(size int) document {
			return document{Name: "d", Tasks: []task{{Name: "t", Expand: map[string]any{"x": make([]int, size)}}}}
		},
	}
	for _, shape := range []string{"wide", "chain", "mapped"} {
		for _, size := range []int{1000, 100_000} {
			b.Run(fmt.Sprint(shape, "/", size), func(b *testing.B) {
				each(b, func(b *testing.B, s *servertest.Server) {
					d := shapes[shape](size)
					register(s, d)
					var taken time.Duration
					heap := peakHeap(func() { taken = median(max(1, 9000/size), func() time.Duration { return round(s, d) }) })
					report(b, float64(size)/taken.Seconds(), "tasks/s")
					report(b, heap/float64(size), "B/task")
				})
			})
		}
	}
}

// BenchmarkDueTogether times how long after their common moment 10,000 schedules all have their runs.
func BenchmarkDueTogether(b *testing.B) {
	each(b, func(b *testing.B, s *servertest.Server) {
		due := time.Now().Add(8 * time.Second).Truncate(time.Second)
		register(s, repeated(10_000, func(i int) document {
			d := line(fmt.Sprint("d", i), 1, "")
			d.Schedule, d.StartDate = "@once", due.Format(time.RFC3339)
			return d
		})...)
		if time.Now().After(due) {
			b.Fatal("registering took too long")
		}
		await(s, 0, 10_000, api.RunQueued)
		report(b, time.Since(due).Seconds(), "s")
	})
}

// BenchmarkBacklog times the chain beside 10,000 runs that max_active_runs holds back.
func BenchmarkBacklog(b *testing.B) {
	each(b, func(b *testing.B, s *servertest.Server) {
		chain := workloads["chain"]
		register(s, chain...)
		usual := median(9, func() time.Duration { return round(s, chain...) })
		s.Apply(`{name: capped, max_active_runs: 1, on_datasets: [x], tasks: [{name: t, external: true}]}`)
		position := s.State.Feed.Head()
		var updaters sync.WaitGroup
		for range 10 {
			updaters.Go(func() {
				for range 1000 {
					s.Update("x", "", "")
				}
			})
		}
		updaters.Wait()
		await(s, position, 10_000, api.RunQueued)
		report(b, ratio(median(9, func() time.Duration { return round(s, chain...) }), usual), "×time")
	})
}

// BenchmarkRequests times registering 1,000 DAGs, and reading pages of 100.
func BenchmarkRequests(b *testing.B) {
	each(b, func(b *testing.B, s *servertest.Server) {
		dags := repeated(1000, func(i int) document { return line(fmt.Sprint("d", i), 10, "true") })
		report(b, timed(func() { register(s, dags...) }).Seconds(), "s/register")
		listed := fan("listed", 98, "")
		register(s, listed)
		for range 100 {
			round(s, listed)
		}
		run := s.Runs("listed")[0]
		report(b, ms(typical(201, func() { s.Runs("listed") })), "ms/100runs")
		report(b, ms(typical(201, func() { s.Tasks(run) })), "ms/100tasks")
	})
}
