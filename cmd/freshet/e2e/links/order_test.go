package links_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// outcomeOf writes, a line for each run of a DAG, its interval, what it claims and the updates that it consumed.
func outcomeOf(s *servertest.Server, dag string) string {
	var lines []string
	for _, run := range s.State.Store.Read.DagRun.Query().Where(dagrun.HasDagWith(entdag.Name(dag))).Order(ent.Asc(dagrun.FieldID)).WithInputs().AllX(s.T.Context()) {
		var updates []int
		for _, input := range run.Edges.Inputs {
			updates = append(updates, input.UpdateID)
		}
		slices.Sort(updates)
		claims := "all"
		if run.Claims != nil {
			claims = ""
			for _, part := range run.Claims {
				claims += fmt.Sprintf("(%d-%d)", part.Start.Day(), part.End.Day())
			}
		}
		lines = append(lines, fmt.Sprintf("%d-%d claims %s of %v", run.DataIntervalStart.Day(), run.DataIntervalEnd.Day(), claims, updates))
	}
	return strings.Join(lines, "\n     ")
}

// Each DAG has a twin that is paused until the last update has come, which is a scheduler as slow as can be.
func TestRandomUpdatesGiveTheSameRunsHoweverSlowTheScheduler(t *testing.T) {
	t.Parallel()
	conditions := []string{`[a], match: interval`, `[a, b]`, `{any: [a, b]}`, `{any: [c, {all: [a, b]}]}`, `[a, b, c]`, `[a, b], match: interval`}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			servertest.Each(t, func(t *testing.T, s *servertest.Server) {
				for i, condition := range conditions {
					s.Apply(`[{name: fast%[1]d, on_datasets: %[2]s, tasks: [{name: t}]}, {name: slow%[1]d, paused: true, on_datasets: %[2]s, tasks: [{name: t}]}]`, i, condition)
				}
				s.LetSchedulerCatchUp()
				chance := rand.New(rand.NewPCG(seed, 7))
				for step := range 40 {
					start, days := 1+chance.IntN(3+3*int(seed)), 1+chance.IntN(2)
					if chance.IntN(5) == 0 {
						start, days = start+step/2, 0 // instants move on, as the time of day does
					}
					s.Update([]string{"a", "a", "b", "b", "c"}[chance.IntN(5)], servertest.JulyDay(start), servertest.JulyDay(start+days))
					s.AwaitTask(s.Trigger("probe"), "t", "SUCCESS")
				}
				for i := range conditions {
					s.SwitchDag("unpauseDag", fmt.Sprint("slow", i))
				}
				s.LetSchedulerCatchUp()
				for i, condition := range conditions {
					fast := outcomeOf(s, fmt.Sprint("fast", i))
					if fast == "" {
						t.Errorf("%s made no run", condition)
					}
					servertest.ExpectText(t, condition, outcomeOf(s, fmt.Sprint("slow", i)), fast)
				}
			}, servertest.Slots(0))
		})
	}
}

func TestARunThatIsMatchedAgainSpansAndClaimsWhatItNowHas(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: join, on_datasets: [a, b], tasks: [{name: t, outlets: [joined]}]},
			{name: paired, on_datasets: [joined], match: interval, tasks: [{name: t, outlets: [paired]}]},
			{name: daily, %s, needs: [{dataset: paired}], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 4))
		updateDays(s, "a", 1, 3)
		s.Update("b", servertest.JulyDay(1), servertest.JulyDay(4))
		s.Await("daily", "SUCCESS", "WAITING", "SUCCESS", "WAITING")
		s.Update("joined", servertest.JulyDay(1), servertest.JulyDay(4))
		s.Await("daily", "SUCCESS", "SUCCESS", "SUCCESS", "WAITING")
		s.Update("joined", servertest.JulyDay(1), servertest.JulyDay(5)) // it has the same logical date, and so the same run
		s.Succeeded("daily", 4)
		servertest.ExpectText(t, "the intervals", spansOf(s.Succeeded("paired", 1)), "[1-5]")
	})
}

func TestABatchGathersWhileAnOlderRunIsUnderWay(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, on_datasets: [a], match: batch, tasks: [{name: t, external: true}]}`)
		finish := func(run servertest.Run) { reportDone(s, s.AwaitTask(run, "t", "DEFERRED")) }
		updateDays(s, "a", 1)
		oldest := s.Await("d", "RUNNING")[0]
		finish(oldest)
		updateDays(s, "a", 2)
		finish(s.Await("d", "SUCCESS", "RUNNING")[1])
		s.Succeeded("d", 2)

		s.Operate(oldest, "clear", "")
		updateDays(s, "a", 3, 4, 5)
		finish(oldest)
		runs := s.Await("d", "SUCCESS", "SUCCESS", "RUNNING")
		servertest.ExpectText(t, "the intervals", spansOf(runs), "[1-2 2-3 3-6]")
		finish(runs[2])
		s.Succeeded("d", 3)

		// What comes during a pause joins them, also for a scheduler that saw none of it.
		s.Operate(oldest, "clear", "")
		updateDays(s, "a", 6, 7)
		s.SwitchDag("pauseDag", "d")
		s.Operate(oldest, "cancelRun", "")
		updateDays(s, "a", 8)
		s.Restart()
		s.SwitchDag("unpauseDag", "d")
		servertest.ExpectText(t, "the intervals", spansOf(s.Await("d", "FAILED", "SUCCESS", "SUCCESS", "RUNNING")), "[1-2 2-3 3-6 6-9]")
	})
}

func TestABatchGathersWhatCameDuringAPause(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, on_datasets: [a], match: batch, tasks: [{name: t}]}`)
		s.SwitchDag("pauseDag", "d")
		updateDays(s, "a", 1, 2, 3)
		s.SwitchDag("unpauseDag", "d")
		s.Succeeded("d", 1)
		updateDays(s, "a", 4)
		servertest.ExpectText(t, "the intervals", spansOf(s.Await("d", "SUCCESS", "SUCCESS")), "[1-4 4-5]")
	})
}
