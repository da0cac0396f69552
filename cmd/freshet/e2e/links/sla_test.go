package links_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

type missLine struct {
	TaskName      string
	Deadline      time.Time
	BlockingTasks []string
}

func (m missLine) String() string {
	return fmt.Sprint(m.TaskName, "@", m.Deadline.UTC().Format("02 15:04"), m.BlockingTasks)
}

func awaitMisses(c servertest.Client, dag string, count int) (misses []missLine) {
	c.T.Helper()
	c.Until(fmt.Sprint(count, " misses of ", dag), func() bool {
		var data struct {
			Dag struct {
				SlaMisses servertest.Connection[missLine]
			}
		}
		c.Do(`query($dag: String!) { dag(name: $dag) { slaMisses { edges { node { taskName deadline blockingTasks } } } } }`, servertest.Vars{"dag": dag}, &data)
		misses = data.Dag.SlaMisses.Nodes()
		return len(misses) >= count
	})
	return misses
}

// stoppedAt gives a server a clock that stands still, at a day and time of July 2023.
func stoppedAt(moment string) func(*server.Config) {
	at, _ := time.Parse("2006-01-02 15:04", "2023-07-"+moment)
	return func(c *server.Config) { c.Clock = clockwork.NewFakeClockAt(at) }
}

func restartAt(s *servertest.Server, moment string) {
	s.T.Helper()
	s.Stop()
	stoppedAt(moment)(&s.Config)
	s.Restart()
}

func currentRisks(s *servertest.Server) []riskLine {
	s.T.Helper()
	var data struct{ Risks []riskLine }
	s.Do(`{ risks { `+riskFields+` } }`, nil, &data)
	return data.Risks
}

func TestAMissIsRecordedOnceAcrossRestartsWithItsBlockersInAnyDag(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: up, schedule: "@daily", tasks: [{name: slow, external: true}, {name: last, upstream: [slow]}]},
			{name: d, schedule: "@daily", start_date: 2023-07-01, catchup: true, sla: 3h, tasks: [
				{name: quick, sla: 1h}, {name: wait, needs: [{dag: up}]}, {name: late, upstream: [wait], sla: 2h}]}]`)
		s.Await("d", "WAITING") // due before it was registered, so it has no deadlines
		restartAt(s, "03 00:30")
		s.AwaitTask(s.Await("d", "WAITING", "WAITING")[1], "quick", "SUCCESS")
		s.AwaitTask(s.Await("up", "RUNNING")[0], "slow", "DEFERRED")
		restartAt(s, "03 02:30")
		servertest.ExpectText(t, "the first miss", awaitMisses(s.Client, "d", 1), "[late@03 02:00[d/wait up/slow]]")
		for _, moment := range []string{"03 03:30", "03 04:00"} {
			restartAt(s, moment)
			s.LetSchedulerCatchUp()
			servertest.ExpectText(t, "the misses", awaitMisses(s.Client, "d", 2), "[late@03 02:00[d/wait up/slow] @03 03:00[d/wait up/slow]]")
		}
	}, stoppedAt("02 12:00"), servertest.Slots(0))
}

func TestABackfillHasNoDeadlines(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, schedule: "@daily", sla: 1ms, tasks: [{name: t, external: true}]}`)
		s.BackfillJuly("d", 1, 1, "")
		s.Await("d", "RUNNING")
		s.TriggerDay("d", 2)
		awaitMisses(s.Client, "d", 1)
		s.LetSchedulerCatchUp()
		servertest.ExpectText(t, "misses", len(awaitMisses(s.Client, "d", 1)), "1")
	})
}

func TestFreshnessIsJudgedWithNoRun(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: watch, owner: ops, freshness: [{dataset: a, by: "10:00"}, {dataset: b, max_age: 6h}]},
			{name: raw, schedule: "@daily", paused: true, tasks: [{name: t, outlets: [raw]}]}, {name: p, on_datasets: [raw], tasks: [{name: t, outlets: [a]}]}]`)
		status := func() (text string) {
			var data struct {
				Datasets servertest.Connection[struct {
					URI       string
					Freshness []struct {
						Fresh bool
						Due   time.Time
					}
				}]
			}
			s.Do(`{ datasets(orderBy: {field: URI}) { edges { node { uri freshness { fresh due } } } } }`, nil, &data)
			for _, dataset := range data.Datasets.Nodes() {
				for _, promise := range dataset.Freshness {
					text += fmt.Sprintf("%s %t %s; ", dataset.URI, promise.Fresh, promise.Due.UTC().Format("02 15:04"))
				}
			}
			return text
		}
		servertest.ExpectText(t, "at first", status(), "a true 01 10:00; b true 01 14:00; ")
		restartAt(s, "01 11:00")
		servertest.ExpectText(t, "the miss", awaitMisses(s.Client, "watch", 1), "[@01 10:00[p/t raw/t]]")
		servertest.ExpectText(t, "when late", fmt.Sprint(status(), currentRisks(s)), "a false 01 10:00; b true 01 14:00; [watch/a missed=true]")
		s.Update("a", "", "")
		s.Update("b", "", "")
		servertest.ExpectText(t, "once updated", fmt.Sprint(status(), currentRisks(s)), "a true 03 10:00; b true 01 17:00; []")
		for _, moment := range []string{"02 11:00", "02 12:00"} {
			restartAt(s, moment)
			s.LetSchedulerCatchUp()
			servertest.ExpectText(t, "the misses", awaitMisses(s.Client, "watch", 2), "[@01 10:00[p/t raw/t] @01 17:00[]]")
		}
	}, stoppedAt("01 08:00"), servertest.Slots(0))
}

func TestAMissCallsBackEvenIfItsDagHasNoRun(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for name, keys := range map[string]string{"no_tasks": `freshness: [{dataset: a, max_age: 50ms}]`,
			"no_run": `freshness: [{dataset: b, max_age: 50ms}], tasks: [{name: t}]`, "late_task": `schedule: "@once", tasks: [{name: t, external: true, sla: 50ms}]`} {
			alert := servertest.NewLatch(t)
			s.Apply(`{name: %s, %s, on_sla_miss: [{bash: "echo {{ dag.dag_id }} {{ error }} >> %s"}]}`, name, keys, alert)
			s.Until("the callback of "+name, func() bool { return strings.HasPrefix(alert.Text(), name+" ") })
		}
	})
}

func TestARiskIsRaisedOnceFromPastDurationsUpstream(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: up, schedule: "@daily", tasks: [{name: first, external: true}, {name: second, upstream: [first], external: true, outlets: [a]}]},
			{name: middle, on_datasets: [a], tasks: [{name: t, external: true, outlets: [b]}]},
			{name: d, owner: ops, schedule: "@daily", needs: [{dataset: b}], tasks: [{name: tight, sla: 5h}, {name: loose, sla: 8h}]}]`)
		expectedEnd := func(run servertest.Run) string {
			var data struct {
				Node struct{ ExpectedEnd *time.Time }
			}
			s.Do(`query($id: ID!) { node(id: $id) { ... on DagRun { expectedEnd } } }`, servertest.Vars{"id": run.ID}, &data)
			if data.Node.ExpectedEnd == nil {
				return "unknown"
			}
			return data.Node.ExpectedEnd.UTC().Format("02 15:04")
		}
		finish := func(dag string, index int, task, moment string) {
			s.Until("the run of "+dag, func() bool { return len(s.Runs(dag)) > index })
			instance := s.AwaitTask(s.Runs(dag)[index], task, "DEFERRED")
			restartAt(s, moment)
			reportDone(s, instance)
		}
		restartAt(s, "02 00:00")
		servertest.ExpectText(t, "with no history", expectedEnd(s.Await("d", "WAITING")[0]), "unknown")
		finish("up", 0, "first", "02 01:00")
		finish("up", 0, "second", "02 03:00")
		finish("middle", 0, "t", "02 04:00")
		s.Succeeded("d", 1)

		restartAt(s, "03 00:00")
		run := s.Await("d", "SUCCESS", "WAITING")[1]
		s.AwaitTask(s.Await("up", "SUCCESS", "RUNNING")[1], "first", "DEFERRED")
		servertest.ExpectText(t, "on time", fmt.Sprint(expectedEnd(run), currentRisks(s)), "03 04:00[]")
		finish("up", 1, "first", "03 02:30")
		s.AwaitTask(s.Runs("up")[1], "second", "DEFERRED")
		servertest.ExpectText(t, "after a slow start", fmt.Sprint(expectedEnd(run), currentRisks(s)), "03 05:30[d/tight missed=false]")
		s.Operate(s.Runs("up")[1], "cancelRun", "")
		servertest.ExpectText(t, "after a failure", fmt.Sprint(expectedEnd(run), currentRisks(s)), "unknown[d/tight missed=false d/loose missed=false]")

		restartAt(s, "03 02:40") // the leader looks as soon as it leads
		events := s.Subscribe(`subscription { events(kinds: [SLA_RISK, DATASET_UPDATE], dags: ["d", "marker"], after: "0") { dagName taskName } }`, nil)
		next := func() string {
			var data struct {
				Events struct{ DagName, TaskName string }
			}
			if err := events.Next(&data); err != nil {
				t.Fatal(err)
			}
			return data.Events.DagName + "/" + data.Events.TaskName
		}
		servertest.ExpectText(t, "the events", []string{next(), next()}, "[d/tight d/loose]")
		s.Do(`mutation { raiseRisks }`, nil, nil)
		s.Apply(`{name: marker, schedule: "@once", tasks: [{name: t, outlets: [end]}]}`)
		servertest.ExpectText(t, "the event after another look", next(), "marker/t")
	}, stoppedAt("01 12:00"), servertest.Slots(0))
}

func TestARunWhoseLastTaskBeforeItsTeardownFailedIsAtRisk(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`{name: d, sla: 1h, chain: [up, work, down], tasks: [{name: up, setup: true}, {name: work, bash: exit 1}, {name: down, teardown: true, external: true}]}`)
	s.AwaitTask(s.Trigger("d"), "down", "DEFERRED")
	servertest.ExpectText(t, "the risks", currentRisks(s), "[d/ missed=false]")
}

func TestTheRunThatHoldsTheCallbacksOfAMissMeetsNoNeed(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`[{name: up, freshness: [{dataset: a, max_age: 1ms}], on_sla_miss: [{bash: "true"}], tasks: [{name: t}]},
		{name: down, needs: [{dag: up, task: t}], tasks: [{name: t}]}]`)
	s.Await("up", "FAILED")
	s.Trigger("down")
	s.LetSchedulerCatchUp()
	s.Await("down", "WAITING")
	s.Trigger("up")
	s.Succeeded("down", 1)
}
