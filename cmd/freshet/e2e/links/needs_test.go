package links_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestNeedsKeepsWaitingThroughAFailure(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: up, %s, tasks: [{name: g, tasks: [{name: bad, bash: "test {{ ti.try_number }} = 2"}, {name: good}]},
			{name: last, upstream: [g], trigger_rule: all_done}]}`, servertest.InJuly("@daily", 1, 1))
		needs := map[string]string{"run": ``, "group": `task: g`, "task": `task: g.good`, "lenient": `task: g.bad, allowed_states: [failed]`}
		for name, need := range needs {
			s.Apply(`{name: %s, %s, needs: [{dag: up, %s}], tasks: [{name: t}]}`, name, servertest.InJuly("@daily", 1, 1), need)
		}
		up := s.Succeeded("up", 1)[0]
		s.Succeeded("task", 1)
		s.Succeeded("lenient", 1)
		s.LetSchedulerCatchUp()
		expectWhy(s.Client, s.Await("run", "WAITING")[0].ID, "WAITING up@1", " TASK_FAILED up/g.bad@1 root")
		expectWhy(s.Client, s.Await("group", "WAITING")[0].ID, "WAITING up/g.bad@1", " TASK_FAILED up/g.bad@1 root")
		s.Operate(up, "clear", `failedOnly: true`)
		s.Succeeded("run", 1)
		s.Succeeded("group", 1)
	})
}

func TestUpdatesAndUnscheduledRunsMustCoverTheInterval(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: follower, on_datasets: [a], tasks: [{name: t}]},
			{name: by_dataset, %[1]s, needs: [{dataset: a}], tasks: [{name: t}]},
			{name: by_runs, %[1]s, needs: [{dag: follower}], tasks: [{name: t}]},
			{name: instant, needs: [{dataset: a}], tasks: [{name: t}]}]`, servertest.InJuly("2d", 1, 5))
		s.TriggerDay("instant", 20)
		expect := func(states ...string) {
			t.Helper()
			s.LetSchedulerCatchUp()
			s.Await("by_dataset", states...)
			s.Await("by_runs", states...)
		}
		expect("WAITING", "WAITING", "WAITING")
		s.Await("instant", "WAITING")
		updateDays(s, "a", 2, 3, 6)
		expect("WAITING", "WAITING", "WAITING")
		s.Succeeded("instant", 1)
		updateDays(s, "a", 1)
		expect("SUCCESS", "WAITING", "WAITING")
		s.Update("a", servertest.JulyDay(5), servertest.JulyDay(5)) // an instant covers what had ended by then
		expect("SUCCESS", "SUCCESS", "WAITING")
		s.Update("a", "", "")
		expect("SUCCESS", "SUCCESS", "SUCCESS")
		servertest.ExpectText(t, "provenance", sourcesOf(s.Client, s.Runs("by_runs")[0]), "[follower@1 follower@2]")
	})
}

func TestWaitingCountsTowardNoLimitButItsOwn(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: whole, %[1]s, max_active_runs: 1, needs: [{dataset: a}], tasks: [{name: t}]},
			{name: part, %[1]s, max_active_runs: 1, tasks: [{name: first}, {name: t, upstream: [first], needs: [{dataset: a}]}]},
			{name: brisk, %[2]s, run_timeout: 1ms, needs: [{dataset: a}], tasks: [{name: t}]},
			{name: gives_up, %[2]s, needs: [{dataset: a, timeout: 50ms}], tasks: [{name: t}]},
			{name: task_gives_up, %[2]s, tasks: [{name: t, needs: [{dataset: a, timeout: 50ms}]}]}]`, servertest.InJuly("@daily", 1, 2), servertest.InJuly("@daily", 1, 1))
		updateDays(s, "a", 2)
		s.Await("whole", "WAITING", "SUCCESS")
		s.Await("part", "WAITING", "SUCCESS")
		expectWhy(s.Client, s.Await("gives_up", "FAILED")[0].ID, "RUN_FAILED gives_up@1", " DATASET a root")
		expectWhy(s.Client, s.Await("task_gives_up", "FAILED")[0].ID, "TASK_FAILED task_gives_up/t@1", " DATASET a root")
		s.Await("brisk", "WAITING")
		updateDays(s, "a", 1)
		s.Succeeded("whole", 2)
		s.Succeeded("part", 2)
	})
}

func TestANegativeOffsetBreaksALoopOfNeeds(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		pair := `[{name: a, %[1]s, needs: [{dag: b%[2]s}], tasks: [{name: t}]}, {name: b, %[1]s, needs: [{dag: a}], tasks: [{name: t}]}]`
		s.Refused(servertest.ApplyDags, servertest.Vars{"source": fmt.Sprintf(pair, servertest.InJuly("@daily", 2, 3), "")}, "INVALID_DAG", "a", "b")
		s.Apply(pair, servertest.InJuly("@daily", 2, 3), ", offset: -1d")
		// The loop's first run asks only for time before b starts, so it goes ahead.
		servertest.ExpectText(t, "the first run's provenance", sourcesOf(s.Client, s.Succeeded("a", 2)[0]), "[]")
		servertest.ExpectText(t, "provenance", sourcesOf(s.Client, s.Succeeded("b", 2)[1]), "[a@2 a@3 b@2]")
	})
}

func TestADistantTimeoutComesAtItsExactMoment(t *testing.T) {
	clock := clockwork.NewFakeClockAt(time.Date(2023, 7, 1, 12, 0, 0, 0, time.UTC))
	s := servertest.Start(t, "", servertest.Slots(0), func(c *server.Config) { c.Clock = clock })
	s.Apply(`{name: d, needs: [{dataset: a, timeout: 2h0m20s}], tasks: [{name: t}]}`)
	s.Trigger("d")
	s.LetSchedulerCatchUp()
	// Its first wake-up is the one that all share at 14:00.
	for _, step := range []time.Duration{2 * time.Hour, 19 * time.Second} {
		clock.Advance(step)
		s.LetSchedulerCatchUp()
		s.Await("d", "WAITING")
	}
	s.Until("the timeout", func() bool {
		clock.Advance(time.Second)
		return s.Runs("d")[0].State == "FAILED"
	})
}

func TestANeedOfManyRunsIsJudgedInFewQueries(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const hours = 31 * 24
		s.Apply(`{name: up, schedule: "@hourly", catchup: true, start_date: 2020-01-01, end_date: "2020-01-31T23:00:00", tasks: [{name: t}]}`)
		s.Succeeded("up", hours)
		before := s.State.Store.Reads()
		s.Apply(`{name: down, schedule: "@monthly", catchup: true, start_date: 2020-01-01, end_date: 2020-01-01, needs: [{dag: up}, {dag: up, task: t}], tasks: [{name: t}]}`)
		s.Succeeded("down", 1)
		if reads := s.State.Store.Reads() - before; reads >= hours {
			t.Errorf("%d queries for %d runs", reads, hours)
		}
	})
}
