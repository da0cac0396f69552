package links_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkIntervals times whole requests for a year of an hourly dataset, and of one that is made from it.
func BenchmarkIntervals(b *testing.B) { onBoth(b, timeIntervals) }

func onBoth(b *testing.B, measure func(*testing.B, *servertest.Server)) {
	b.Run("sqlite", func(b *testing.B) { measure(b, servertest.Start(b, "")) })
	b.Run("postgres", func(b *testing.B) { measure(b, servertest.Start(b, pgtest.URL(b))) })
}

func timeIntervals(b *testing.B, s *servertest.Server) {
	s.Apply(`[{name: raw, %[1]s, tasks: [{name: t, outlets: [raw]}]}, {name: clean, %[1]s, needs: [{dataset: raw}], tasks: [{name: t, outlets: [clean]}]}]`,
		`schedule: "@hourly", start_date: 2023-01-01, end_date: "2023-12-31T23:00:00", catchup: true, max_active_runs: 200`)
	year := func(uri string) servertest.Vars {
		return servertest.Vars{"uri": uri, "from": "2023-01-01T00:00:00Z", "to": "2024-01-01T00:00:00Z"}
	}
	for month := 1; month <= 12; month++ {
		hour := servertest.Vars{"uri": "clean", "from": fmt.Sprintf("2023-%02d-28T00:00:00Z", month), "to": fmt.Sprintf("2023-%02d-28T01:00:00Z", month)}
		awaitStates(s.Client, hour, "P")
	}
	awaitStates(s.Client, year("clean"), strings.Repeat("P", 365*24))
	const query = `query($uri: String!, $from: Time!, $to: Time!) { dataset(uri: $uri) { intervals(from: $from, to: $to) { start end state } } }`
	for _, uri := range []string{"raw", "clean"} {
		b.Run(uri, func(b *testing.B) {
			servertest.Report(b, servertest.Milliseconds(servertest.Typical(21, func() { s.Do(query, year(uri), nil) })), "ms")
		})
	}
}

// BenchmarkRefresh times the plan of a refresh at the end of a chain of 500 DAGs: of a day that is stale, and of one that has no runs.
func BenchmarkRefresh(b *testing.B) { onBoth(b, timeRefresh) }

func timeRefresh(b *testing.B, s *servertest.Server) {
	const length = 500
	schedule := `schedule: "@daily", start_date: 2023-07-01, end_date: 2023-07-02, catchup: false`
	s.Apply(`{name: d0, %s, tasks: [{name: t, outlets: [x0]}]}`, schedule)
	for i := 1; i <= length; i++ {
		s.Apply(`{name: d%[1]d, %[2]s, needs: [{dataset: x%[3]d}], tasks: [{name: t, outlets: [x%[1]d]}]}`, i, schedule, i-1)
	}
	last := fmt.Sprint("x", length)
	refresh(s.Client, july(last, 2, 3), false)
	awaitStates(s.Client, july(last, 1, 3), "MP")
	s.Operate(s.Succeeded("d0", 1)[0], "clear", "")
	s.Succeeded("d0", 1)
	for name, period := range map[string]servertest.Vars{"stale": july(last, 2, 3), "missing": july(last, 1, 2)} {
		b.Run(name, func(b *testing.B) {
			before := s.State.Store.Reads()
			if steps := strings.Count(refresh(s.Client, period, true), "@"); steps < length {
				b.Fatalf("the plan has %d steps", steps)
			}
			servertest.Report(b, float64(s.State.Store.Reads()-before)/length, "queries/DAG")
			servertest.Report(b, servertest.Milliseconds(servertest.Typical(11, func() { refresh(s.Client, period, true) })), "ms")
		})
	}
}
