package links_test

import (
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkPendingWaits reports what 100,000 waits cost the server: heap for each, CPU while nothing happens,
// and the time of a task in a chain, without them and with them.
func BenchmarkPendingWaits(b *testing.B) {
	const waits = 100_000
	hours := hourly(1000)
	for _, kind := range []struct {
		name, waiting string
		dags          int
		dag           string
	}{
		{"runs", `runs(where: {state: WAITING})`, 100, hours + `, needs: [{dag: up}], tasks: [{name: t}]`},
		{"sensors", `taskInstances(where: {state: DEFERRED})`, 100, hours + `, max_active_runs: 1000, tasks: [{name: t, wait_for: up}]`},
		{"tasks", `taskInstances(where: {state: DEFERRED})`, 1000, `schedule: "@once", tasks: [` + servertest.Repeated(50, "{name: s%[1]d, wait_for: up}, {name: n%[1]d, needs: [{dataset: a%[1]d}]}") + `]`},
	} {
		b.Run(kind.name, func(b *testing.B) {
			s := servertest.Start(b, "")
			s.Apply(`[{name: up, schedule: 1h, paused: true, tasks: [{name: t}]}, {name: chain, chain: [%s], tasks: [%s]}]`,
				servertest.Repeated(chainLength, "t%d"), servertest.Repeated(chainLength, `{name: t%d, bash: "true"}`))
			alone, idleAlone, before := chainCost(s), idleCPU(), liveHeap()
			s.Apply("[" + servertest.Repeated(kind.dags, "{name: w%d, "+kind.dag+"}") + "]")
			awaitCount(s, kind.waiting, waits)
			s.LetSchedulerCatchUp()
			beside := chainCost(s)
			b.ReportMetric(float64(liveHeap()-before)/waits, "B/wait")
			b.ReportMetric(idleAlone, "idle-%cpu-alone")
			b.ReportMetric(idleCPU(), "idle-%cpu")
			b.ReportMetric(alone, "chain-ms/task-alone")
			b.ReportMetric(beside, "chain-ms/task")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkRelease reports the time for each of many runs that wait for one DAG, whose own runs end one by one.
// It should not grow with their number.
func BenchmarkRelease(b *testing.B) {
	for _, kind := range [][2]string{{"plain", `{name: t}`}, {"mapped", `{name: l, bash: "echo [1]"}, {name: t, expand: {x: {xcom: l}}}`}} {
		for _, count := range []int{500, 2000, 10_000} {
			b.Run(fmt.Sprint(kind[0], "/", count), func(b *testing.B) {
				s := servertest.Start(b, "")
				s.Apply(`[{name: up, %[1]s, paused: true, max_active_runs: 1, tasks: [%[2]s]}, {name: down, %[1]s, needs: [{dag: up}], tasks: [{name: t}]}]`, hourly(count), kind[1])
				awaitCount(s, `runs(where: {state: WAITING})`, count)
				s.LetSchedulerCatchUp()
				began := time.Now()
				s.SwitchDag("unpauseDag", "up")
				awaitCount(s, `runs(where: {state: WAITING})`, 0)
				b.ReportMetric(time.Since(began).Seconds()*1000/float64(count), "ms/run")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

// BenchmarkExpansions reports the time for each of a chain of mapped tasks. It should not grow with their number.
func BenchmarkExpansions(b *testing.B) {
	for _, count := range []int{250, 1000, 4000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s := servertest.Start(b, "")
			s.Apply(`{name: d, chain: [%s], tasks: [{name: l, bash: "echo [1,2,3]"}, %s]}`, servertest.Repeated(count, "t%d"), servertest.Repeated(count, "{name: t%d, expand: {x: {xcom: l}}}"))
			s.Trigger("d")
			awaitCount(s, `runs(where: {state: SUCCESS})`, 1)
			run := s.Runs("d")[0]
			b.ReportMetric(run.EndedAt.Sub(run.StartedAt).Seconds()*1000/float64(count), "ms/task")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// hourly gives a DAG a schedule with this many intervals, all in the past.
func hourly(count int) string {
	start := time.Date(2010, 1, 1, 0, 0, 0, 0, time.UTC)
	return fmt.Sprintf(`schedule: 1h, catchup: true, start_date: %q, end_date: %q`, start.Format(time.RFC3339), start.Add(time.Duration(count-1)*time.Hour).Format(time.RFC3339))
}

// awaitCount waits, for minutes if it must, until a connection has this many nodes.
func awaitCount(s *servertest.Server, connection string, want int) {
	s.T.Helper()
	for began := time.Now(); ; time.Sleep(min(time.Since(began)/20, time.Second)) {
		var data struct{ Nodes struct{ TotalCount int } }
		s.Do(`{ nodes: `+connection+` { totalCount } }`, nil, &data)
		if data.Nodes.TotalCount == want {
			return
		} else if time.Since(began) > 10*time.Minute {
			s.T.Fatalf("%s has %d nodes, want %d", connection, data.Nodes.TotalCount, want)
		}
	}
}

const chainLength = 200

// chainCost returns the milliseconds that a task took in the quickest of several runs.
func chainCost(s *servertest.Server) float64 {
	var taken []time.Duration
	for range 7 {
		count := len(s.Runs("chain")) + 1
		s.Trigger("chain")
		run := s.Succeeded("chain", count)[count-1]
		taken = append(taken, run.EndedAt.Sub(run.StartedAt))
	}
	return slices.Min(taken).Seconds() * 1000 / chainLength
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which also empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

// idleCPU returns the percentage of one core that the process uses while it is left alone.
func idleCPU() float64 {
	const span = 6 * time.Second
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	time.Sleep(time.Second) // for the sweep after a collection
	before := used()
	time.Sleep(span)
	return 100 * float64(used()-before) / float64(span)
}
