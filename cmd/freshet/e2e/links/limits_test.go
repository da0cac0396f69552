package links_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// updateHours records, in one request, an update for each of these hours of the schedule that hourly gives.
func updateHours(s *servertest.Server, uri string, from, to int) {
	s.T.Helper()
	hour := func(n int) string { return time.Date(2010, 1, 1, n, 0, 0, 0, time.UTC).Format(time.RFC3339) }
	var fields strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&fields, "u%d: updateDataset(uri: %q, dataIntervalStart: %q, dataIntervalEnd: %q) { id } ", n, uri, hour(n), hour(n+1))
	}
	s.Do("mutation {"+fields.String()+"}", nil, nil)
}

// impactSize returns how many runs an impact lists as blocked and as stale, and whether it is truncated.
func impactSize(s *servertest.Server, origin string) string {
	s.T.Helper()
	var data struct{ Impact impactAnswer }
	s.Do(`{ impact(`+origin+`) { blocked { depth } stale { depth } truncated } }`, nil, &data)
	return fmt.Sprint(len(data.Impact.Blocked), len(data.Impact.Stale), data.Impact.Truncated)
}

func TestACatchUpLeavesOnlySoManyRunsWaiting(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`{name: d, %s, max_active_runs: 100, needs: [{dataset: a}], tasks: [{name: t}]}`, hourly(plan.MaxWaiting+50))
	awaitCount(s, `runs(where: {kind: SCHEDULED})`, plan.MaxWaiting)
	servertest.ExpectText(t, "the impact", impactSize(s, `of: {dataset: "a"}`), "5000 0 true")
	updateHours(s, "a", 0, 20)
	awaitCount(s, `runs(where: {kind: SCHEDULED, state: SUCCESS})`, 20)
	s.LetSchedulerCatchUp()
	awaitCount(s, `runs(where: {state: WAITING})`, plan.MaxWaiting)
}

func TestANeedOfTooManyRunsFailsAndALongOneIsExplainedInPart(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`[{name: up, schedule: 1m, paused: true, tasks: [{name: t, outlets: [a]}]},
		{name: most, needs: [{dag: up, lookback: %dm}], tasks: [{name: t}]}, {name: more, needs: [{dag: up, lookback: %dm}], tasks: [{name: t}]},
		{name: endless, needs: [{dag: up, lookback: 5000w}], tasks: [{name: t}]},
		{name: by_dataset, needs: [{dataset: a, lookback: 1d}], tasks: [{name: t}]}]`, plan.MaxNeeded, plan.MaxNeeded+1)
	for _, name := range []string{"more", "endless"} {
		s.TriggerDay(name, 1)
		servertest.ExpectText(t, name, s.Await(name, "FAILED")[0].Error, "it needs more than 100000 runs of up")
	}
	for _, name := range []string{"most", "by_dataset"} {
		var kinds []string
		for _, line := range whyOf(s.Client, s.TriggerDay(name, 1).ID) {
			kinds = append(kinds, line.Kind)
		}
		if counts := servertest.Tally(kinds); counts["NO_RUN"] != plan.MaxReasons || counts["TRUNCATED"] != 1 {
			t.Errorf("why %s waits: %v", name, counts)
		}
	}
}

func TestProvenanceAndImpactSayWhenTheyAreCutShort(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	s := servertest.Start(t, "")
	for from := 0; from < 500; from += 250 {
		updateHours(s, "a", from, from+250)
	}
	// Each task consumes all 500 updates.
	s.Apply(`[{name: most, default_args: {needs: [{dataset: a, lookback: 500h}]}, tasks: [%s]}, {name: more, needs: [{dag: most}], tasks: [{name: t}]}]`, servertest.Repeated(100, "{name: t%d}"))
	finish := func(name string) servertest.Run {
		run := s.Trigger(name, servertest.Vars{"date": time.Date(2010, 1, 1, 500, 0, 0, 0, time.UTC)})
		awaitCount(s, `runs(where: {stateNEQ: SUCCESS})`, 0)
		return run
	}
	size := func(run servertest.Run) string {
		var data struct{ Provenance servertest.Provenance }
		s.Do(`query($run: ID!) { provenance(run: $run) { edges { depth } truncated } }`, servertest.Vars{"run": run.ID}, &data)
		return fmt.Sprint(len(data.Provenance.Edges), data.Provenance.Truncated)
	}
	servertest.ExpectText(t, "a provenance at the limit", size(finish("most")), "50000 false")
	updateHours(s, "a", 0, 1)
	servertest.ExpectText(t, "an impact at the limit", impactSize(s, `of: {dataset: "a"}`), "0 1 false")
	servertest.ExpectText(t, "a provenance past it", size(finish("more")), "50000 true")
	servertest.ExpectText(t, "an impact past it", impactSize(s, `of: {dataset: "a"}`), "0 1 true")

	for from := 0; from < 1000; from += 250 {
		updateHours(s, "b", from, from+250)
	}
	servertest.ExpectText(t, "an impact over 1,000 updates", impactSize(s, `of: {dataset: "b"}`), "0 0 false")
	updateHours(s, "b", 0, 1)
	servertest.ExpectText(t, "an impact over more", impactSize(s, `of: {dataset: "b"}`), "0 0 true")
}

func TestWhySaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`[{name: writers, tasks: [%s]}, {name: reader, needs: [{dataset: a}], tasks: [{name: t}]},
		{name: wide, tasks: [{name: t, external: true, expand: {x: [%s]}}, {name: last, upstream: t}]}]`, servertest.Repeated(101, "{name: t%d, outlets: [a]}"), servertest.Repeated(11, "%d"))
	lines := whyOf(s.Client, s.Trigger("reader").ID)
	servertest.ExpectText(t, "many producers", fmt.Sprint(len(lines), lines[len(lines)-1]), "102  TRUNCATED")
	last := s.AwaitTask(s.TriggerDay("wide", 1), "last", "NONE")
	expectWhy(s.Client, last.ID, strings.Split("UPSTREAM wide/last@1,"+strings.Repeat(" EXTERNAL wide/t@1,", 10)+" TRUNCATED wide/t@1", ",")...)
}

func TestRisksJudgesEveryPromise(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`[{name: kept, paused: true, freshness: [%s]}, {name: broken, paused: true, freshness: [{dataset: a, max_age: 1ms}]}]`, servertest.Repeated(10_001, "{dataset: a%d, max_age: 1d}"))
	s.Until("the broken promise", func() bool { return fmt.Sprint(currentRisks(s)) == "[broken/a missed=true]" })
}

func TestADeadlineThatIsTooLargeToJudgeHidesNoOther(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`[{name: large, sla: 1h, tasks: [%s]}, {name: doomed, sla: 2h, paused: true, tasks: [{name: t}]}]`,
		servertest.Repeated(26_000, "{name: t%d, needs: [{dataset: never}]}"))
	s.Trigger("large")
	s.Await("large", "WAITING")
	s.Trigger("doomed")
	for range 3 {
		if _, err := s.State.Deadlines.RaiseRisks(authz.With(t.Context(), authz.Root("test"))); err != nil {
			t.Fatal(err)
		}
	}
	if raised, err := s.State.Store.Read.Deadline.Query().Where(deadline.ExpectedAtNotNil()).Count(t.Context()); raised != 1 {
		t.Errorf("%d risks were raised, want 1: %v", raised, err)
	}
	servertest.ExpectText(t, "the risks", fmt.Sprint(currentRisks(s)), "[doomed/ missed=false]")
}

func TestRisksLeavesOutNoneThatWasRaised(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	s := servertest.Start(t, "")
	const runs = 250 // which have more tasks together than one explanation looks at
	s.Apply(`{name: d, sla: 1h, max_active_runs: %d, tasks: [%s]}`, runs, servertest.Repeated(120, "{name: t%d, needs: [{dag: absent}]}"))
	for hour := range runs {
		s.Trigger("d", servertest.Vars{"date": time.Date(2010, 1, 1, hour, 0, 0, 0, time.UTC)})
	}
	s.Until("every risk to be raised", func() bool {
		s.Do(`mutation { raiseRisks }`, nil, nil)
		raised, err := s.State.Store.Read.Deadline.Query().Where(deadline.ExpectedAtNotNil()).Count(t.Context())
		return err == nil && raised >= runs
	})
	var data struct {
		Risks []struct{ RunName, Message string }
	}
	s.Do(`{ risks(limit: 1000) { runName message } }`, nil, &data)
	listed := map[string]bool{}
	for _, risk := range data.Risks {
		listed[risk.RunName] = true
	}
	if len(listed) != runs || len(data.Risks) != runs {
		t.Fatalf("%d risks of %d runs are listed, want %d", len(data.Risks), len(listed), runs)
	}
	if first, last := data.Risks[0].Message, data.Risks[runs-1].Message; !strings.HasSuffix(first, "a person acts") || !strings.HasSuffix(last, "was found to be at risk") {
		t.Errorf("the first says %q, and the last %q", first, last)
	}
}

func TestHiddenDeadlinesCrowdOutNoRisk(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: theirs, paused: true, default_args: {sla: 1h}, tasks: [%s]}, {name: mine, sla: 2h, paused: true, tasks: [{name: t}]}]`, servertest.Repeated(2100, "{name: t%d}"))
		s.Trigger("theirs")
		s.Trigger("mine")
		s.AsRole("VIEWER", "mine").ExpectData(`{ risks { dagName } }`, `{'risks':[{'dagName':'mine'}]}`)
		var data struct{ Risks []struct{ TaskName string } }
		s.Do(`{ risks(limit: 1000) { taskName } }`, nil, &data)
		tasks := map[string]bool{}
		for _, risk := range data.Risks {
			tasks[risk.TaskName] = true
		}
		if len(tasks) != 1000 {
			t.Errorf("of deadlines that all fall together, %d distinct ones are listed", len(tasks))
		}
	})
}
