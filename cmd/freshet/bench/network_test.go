package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/runner"
)

// across starts a server whose database is some time away.
func across(b *testing.B, delay time.Duration, options ...func(*server.Config)) (*servertest.Server, *pgtest.Link) {
	link := pgtest.NewLink(b, pgtest.URL(b))
	s := servertest.Start(b, link.URL, append([]func(*server.Config){servertest.Slots(runner.DefaultSlots)}, options...)...)
	link.Delay(delay)
	return s, link
}

// BenchmarkNetwork times each feature with 2 ms to PostgreSQL, against the same relay with no delay.
func BenchmarkNetwork(b *testing.B) {
	feature := func(name string, prepare func(s *servertest.Server) (work func()), options ...func(*server.Config)) {
		b.Run(name, func(b *testing.B) {
			s, link := across(b, 0, options...)
			work := prepare(s)
			near := typical(3, work)
			link.Delay(2 * time.Millisecond)
			far := typical(3, work)
			report(b, ms(far), "ms")
			report(b, ratio(far, near), "×near")
		})
	}
	running := func(dags []document) func(*servertest.Server) func() {
		return func(s *servertest.Server) func() {
			register(s, dags...)
			return func() { round(s, dags...) }
		}
	}
	for _, name := range []string{"chain", "wide", "many", "cascade"} {
		feature(name, running(workloads[name]))
	}
	feature("remote chain", func(s *servertest.Server) func() {
		servertest.NewProcess(s.T, "runner", "--server", s.URL, "--token", s.AdminToken).Start()
		return running(workloads["chain"])(s)
	}, servertest.Slots(0))
	feature("mapped", func(s *servertest.Server) func() {
		s.Apply(`{name: d, tasks: [{name: list, bash: "echo [$(seq -s, 1000)]"}, {name: t, expand: {x: {xcom: list}}, bash: "true"}]}`)
		return func() { round(s, document{Name: "d"}) }
	})
	filling := func(source string, runsADay int) func(*servertest.Server) func() {
		return func(s *servertest.Server) func() {
			s.Apply(source)
			first := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
			return func() {
				position := s.State.Feed.Head()
				s.Do(`mutation($from: Time!, $to: Time!) { backfill(dag: "d", from: $from, to: $to, upstream: true) { dag } }`,
					servertest.Vars{"from": first, "to": first.AddDate(0, 0, 299)}, nil)
				await(s, position, 300*runsADay, api.RunSuccess)
				first = first.AddDate(0, 0, 300)
			}
		}
	}
	const daily = `schedule: "@daily", start_date: 2000-01-01, end_date: 2010-01-01, tasks: [{name: t}]`
	feature("backfill", filling(`{name: d, `+daily+`}`, 1))
	feature("needs", filling(`[{name: up, `+daily+`}, {name: d, needs: [{dag: up}], `+daily+`}]`, 2))
	feature("page of DAGs", func(s *servertest.Server) func() {
		running(workloads["many"])(s)()
		return func() {
			s.Do(`{ dags(first: 100) { edges { node { name recentRuns { state } } } } pools { name used } runs(first: 100) { edges { node { name dag { name } } } } }`, nil, nil)
		}
	})
}

// BenchmarkFarClear clears 500 runs of 50 tasks with 10 ms to PostgreSQL.
func BenchmarkFarClear(b *testing.B) {
	s, link := across(b, 0)
	mutation := fmt.Sprintf(largeOperations[0].mutation, pastRuns(s, 500, 50))
	link.Delay(10 * time.Millisecond)
	beside(b, s, func() { s.Do(mutation, nil, nil) })
}
