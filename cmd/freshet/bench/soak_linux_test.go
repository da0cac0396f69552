package bench

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

var soak = flag.Duration("soak", 0, "how long BenchmarkSoak runs; it is skipped without this")

const soakDags = `
- {name: ticks, schedule: 1s, tasks: [{name: a, bash: "seq 2000", outlets: [tick]}, {name: b, bash: "exit 1", retries: 1, retry_delay: 100ms, upstream: [a]}]}
- {name: follows, on_datasets: [tick], tasks: [{name: list, bash: "echo [1, 2, 3]"}, {name: each, expand: {n: {xcom: list}}, bash: "true"}]}
- {name: needs, schedule: 2s, needs: [{dataset: tick}], tasks: [{name: t}]}
- {name: polls, tasks: [{name: t, sensor: {poke_interval: 500ms, bash: "false"}}]}`

// level is what the soak holds level, over one stretch of it.
type level struct{ heapMiB, goroutines, files, chainMs float64 }

// BenchmarkSoak keeps schedules, datasets, sensors, clears, edits, subscribers and queries going. It fails if its last
// fifth needs much more memory, goroutines, files or time than its second, by when the caches are full.
func BenchmarkSoak(b *testing.B) {
	if *soak == 0 {
		b.Skip("give -soak 30m")
	}
	each(b, func(b *testing.B, s *servertest.Server) {
		s.Apply(soakDags)
		s.Trigger("polls")
		var fifths [5]level
		for i := range fifths {
			var chains []time.Duration
			for began := time.Now(); time.Since(began) < *soak/5; time.Sleep(time.Second) {
				chains = append(chains, soakRound(b, s, len(chains)))
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			files, err := os.ReadDir("/proc/self/fd")
			pgtest.Check(b, err)
			slices.Sort(chains)
			fifths[i] = level{float64(memory.HeapAlloc) / (1 << 20), float64(runtime.NumGoroutine()), float64(len(files)), ms(chains[len(chains)/2])}
		}
		b.Logf("%+.1f", fifths)
		early, late := fifths[1], fifths[4]
		if late.heapMiB > 1.25*early.heapMiB+10 || late.goroutines > early.goroutines+50 || late.files > early.files+50 || late.chainMs > 1.5*early.chainMs {
			b.Errorf("it went from %+v to %+v", early, late)
		}
	})
}

// soakRound does a little of everything, and returns how long a chain of 20 tasks took.
func soakRound(b *testing.B, s *servertest.Server, n int) time.Duration {
	register(s, line("chain", 20, fmt.Sprint("true ", n%2)))
	ctx, leave := context.WithCancel(b.Context())
	defer leave()
	response, err := s.Post(ctx, `subscription { events(dags: ["chain"], kinds: [RUN_STATE]) { state } }`, nil, "text/event-stream")
	pgtest.Check(b, err)
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	awaitSuccess := func() {
		for lines.Scan() && !strings.Contains(lines.Text(), "SUCCESS") {
			continue
		}
	}
	var run servertest.Run
	taken := timed(func() {
		run = s.Trigger("chain")
		awaitSuccess()
	})
	s.Operate(run, "clear", `tasks: ["t10"], downstream: true`)
	awaitSuccess()
	s.Do(`{ runs(last: 100) { edges { node { name taskCounts { count } } } } taskInstances(last: 20) { edges { node { log } } } pools { used } }`, nil, nil)
	return taken
}
