package runs_test

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func awaitExit(s *servertest.Server, pidFile servertest.Latch) {
	s.T.Helper()
	pid, err := strconv.Atoi(pidFile.Text())
	if err != nil {
		s.T.Fatal(err)
	}
	s.Until("the process to end", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestClearChoosesItsTasksAndRuns(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, schedule: "@daily", start_date: 2023-07-01, end_date: 2023-07-03, catchup: true, dependencies: ["a >> b >> c"],
			tasks: [{name: a}, {name: b, bash: "test {{ ds }} != 2023-07-01"}, {name: c}, {name: m, expand: {x: [1, 2, 3]}}]}`)
		runs := s.Await("d", "FAILED", "SUCCESS", "SUCCESS")
		for arguments, want := range map[string]int{
			``: 6, `tasks: ["b"]`: 1, `tasks: ["b"], upstream: true`: 2, `tasks: ["b"], upstream: true, downstream: true`: 3,
			`tasks: ["b"], past: true`: 2, `tasks: ["b"], past: true, future: true`: 3, `past: true, failedOnly: true`: 2, `tasks: ["m"], mapIndexes: [0, 2]`: 2,
		} {
			if got := s.Operate(runs[1], "clear", "dryRun: true, "+arguments); got != want {
				t.Errorf("clear(%s) would touch %d, want %d", arguments, got, want)
			}
		}
		s.Refused(`mutation($run: ID!) { clear(run: $run, tasks: ["z"]) { count } }`, servertest.Vars{"run": runs[1].ID}, "NOT_FOUND", `"z"`)
		s.Operate(runs[1], "clear", `tasks: ["b", "m"], mapIndexes: [1], future: true`)
		s.Await("d", "FAILED", "SUCCESS", "SUCCESS")
		s.ExpectOutline(runs[2], "a SUCCESS 1, b SUCCESS 2, c SUCCESS 1, m[0] SUCCESS 1, m[1] SUCCESS 2, m[2] SUCCESS 1")
	})
}

func TestClearKeepsTheRunsVersionUnlessAsked(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: old}, {name: t, bash: "false"}, {name: m, expand: {x: [1]}}]}`)
		run := s.Trigger("d")
		s.Await("d", "FAILED")
		s.Apply(`{name: d, tasks: [{name: t, bash: "true", expand: {x: [1, 2]}}, {name: m}, {name: new, upstream: t}]}`)
		s.Operate(run, "clear", "")
		s.Await("d", "FAILED")
		s.Operate(run, "clear", "latestVersion: true")
		s.Succeeded("d", 1)
		s.ExpectOutline(run, "m SUCCESS 1, m[0] REMOVED 2, new SUCCESS 1, old REMOVED 2, t REMOVED 2, t[0] SUCCESS 1, t[1] SUCCESS 1")
	})
}

func TestClearingARunningTaskStopsItFirst(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		pid := servertest.NewLatch(t)
		s.Apply(`{name: d, tasks: [{name: t, bash: "if test -s %[1]s; then ! kill -0 $(cat %[1]s); else echo $$ > %[1]s; sleep 600; fi"}]}`, pid)
		run := s.Trigger("d")
		s.Until("the task to begin", func() bool { return pid.Text() != "" })
		s.Operate(run, "clear", "")
		s.Succeeded("d", 1)
		s.ExpectOutline(run, "t SUCCESS 2")
	})
}

func TestMarkingATaskLetsTheRunGoOn(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: d, tasks: [{name: a, bash: "false", outlets: [made]}, {name: b, upstream: a}]}, {name: next, on_datasets: [made], tasks: [{name: t}]}]`)
		run := s.Trigger("d")
		s.Await("d", "FAILED")
		s.Operate(run, "markTasks", `tasks: ["a"], state: SUCCESS`)
		s.Succeeded("d", 1)
		s.Succeeded("next", 1)
		s.ExpectOutline(run, "a SUCCESS 1, b SUCCESS 1")
		s.Operate(run, "markTasks", `tasks: ["b"], state: FAILED`)
		s.Await("d", "FAILED")
		s.Operate(run, "markRun", `state: SUCCESS`)
		s.Succeeded("d", 1)
		s.ExpectOutline(run, "a SUCCESS 1, b SUCCESS 1")
	})
}

func TestCancelStopsProcessesAndCanBeUndone(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		pid := servertest.NewLatch(t)
		s.Apply(`{name: d, tasks: [{name: a, retries: 3, bash: "test -s %[1]s || { echo $$ > %[1]s; sleep 600; }"}, {name: b, upstream: a}]}`, pid)
		run := s.Trigger("d")
		s.Until("the task to begin", func() bool { return pid.Text() != "" })
		s.Operate(run, "cancelRun", "")
		awaitExit(s, pid)
		s.Await("d", "FAILED")
		s.ExpectOutline(run, "a FAILED 1, b SKIPPED 0")
		s.Refused(`mutation($run: ID!) { cancelRun(run: $run) { count } }`, servertest.Vars{"run": run.ID}, "CONFLICT", "already ended")
		s.Operate(run, "clear", "failedOnly: true")
		s.Succeeded("d", 1)
		s.ExpectOutline(run, "a SUCCESS 2, b SUCCESS 1")
	})
}

func TestPausingHoldsBackWhatHasNotStarted(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		release := servertest.NewLatch(t)
		s.Apply(`[{name: d, tasks: [{name: a, bash: %q, priority_weight: 5}, {name: b, bash: "true"}]}, {name: other, tasks: [{name: t, bash: "true"}]}]`, release.Wait())
		run := s.Trigger("d")
		s.AwaitTask(run, "a", "RUNNING")
		s.Do(`mutation { pauseDag(dag: "d") { paused } }`, nil, nil)
		s.Trigger("d")
		release.Set(t, "")
		s.Trigger("other")
		s.Succeeded("other", 1)
		s.Await("d", "RUNNING", "QUEUED")
		s.ExpectOutline(run, "a SUCCESS 1, b NONE 0")
		s.Do(`mutation { unpauseDag(dag: "d") { paused } }`, nil, nil)
		s.Succeeded("d", 2)
	}, servertest.Slots(1))
}

func TestDeletingADagStopsItAndFreesItsName(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		pid := servertest.NewLatch(t)
		s.Apply(`{name: d, tasks: [{name: t, bash: "echo $$ > %s; sleep 600"}]}`, pid)
		run := s.Trigger("d")
		s.Until("the task to begin", func() bool { return pid.Text() != "" })
		var noted struct{ SetRunNote struct{ Note string } }
		s.Do(`mutation($run: ID!) { setRunNote(run: $run, note: "mine") { note } }`, servertest.Vars{"run": run.ID}, &noted)
		if noted.SetRunNote.Note != "mine" {
			t.Errorf("the note is %q", noted.SetRunNote.Note)
		}
		s.Do(`mutation { deleteDag(dag: "d") { code } }`, nil, nil)
		awaitExit(s, pid)
		s.Refused(`mutation { triggerDag(dag: "d") { id } }`, nil, "NOT_FOUND")
		s.Apply(`{name: d, tasks: [{name: t, bash: "true"}]}`)
		s.Trigger("d")
		s.Succeeded("d", 1)
	}, servertest.Slots(1))
}

func TestTriggerRefusals(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, schedule: "@yearly", start_date: 2020-01-01, paused: true, params: {n: {default: 1, type: integer}}, tasks: [{name: t}]}`)
		if run := s.Trigger("d", servertest.Vars{"date": "2021-01-01T00:00:00Z"}); run.DataIntervalEnd.Year() != 2022 {
			t.Errorf("got %+v", run)
		}
		for _, c := range [][3]string{
			{`logicalDate: "2021-01-01T01:00:00+01:00"`, "CONFLICT", "already has a run"},
			{`logicalDate: "2900-01-01T00:00:00Z"`, "BAD_INPUT", "does not end until"},
			{`logicalDate: "2019-01-01T00:00:00Z"`, "BAD_INPUT", "start_date"},
			{`logicalDate: "yesterday"`, "BAD_INPUT", "yesterday"},
			{`conf: {n: "x"}`, "BAD_INPUT", "n"},
			{`conf: [1]`, "BAD_INPUT", "object"},
		} {
			s.Refused(`mutation { triggerDag(dag: "d", `+c[0]+`) { id } }`, nil, c[1], c[2])
		}
	})
}

func TestBackfill(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		fixed, release := servertest.NewLatch(t), servertest.NewLatch(t)
		s.Apply(`{name: d, schedule: "@yearly", tasks: [{name: t, bash: "test {{ ds }} '<' 2010 || { %s; }; test {{ ds }} != 2002-01-01 || test -e %s"}]}`, release.Wait(), fixed)
		type plan struct {
			Backfill struct{ ID string }
			Dates    []struct{ Action string }
		}
		start := func(from, to int, arguments string) plan {
			var data struct{ Backfill []plan }
			s.Do(fmt.Sprintf(`mutation { backfill(dag: "d", from: "%d-01-01T00:00:00Z", to: "%d-01-01T00:00:00Z", %s) { backfill { id } dates { action } } }`, from, to, arguments), nil, &data)
			return data.Backfill[0]
		}
		await := func(p plan, want string) {
			s.Until("the backfill to be "+want, func() bool {
				var data struct{ Node any }
				s.Do(`query($id: ID!) { node(id: $id) { ... on Backfill { state total progress { active failed succeeded } } } }`, servertest.Vars{"id": p.Backfill.ID}, &data)
				return fmt.Sprint(data.Node) == want
			})
		}
		await(start(2001, 2003, ""), "map[progress:map[active:0 failed:1 succeeded:2] state:DONE total:3]")
		if got := fmt.Sprint(start(2001, 2004, "redo: FAILED, dryRun: true")); got != "{{} [{KEEP} {REDO} {KEEP} {CREATE}]}" {
			t.Errorf("the dry run gave %s", got)
		}
		fixed.Set(t, "")
		await(start(2001, 2004, "redo: FAILED"), "map[progress:map[active:0 failed:0 succeeded:2] state:DONE total:2]")
		s.ExpectOutline(s.Succeeded("d", 4)[1], "t SUCCESS 2")

		slow := start(2010, 2020, "maxActiveRuns: 2")
		s.Await("d", append(slices.Repeat([]string{"SUCCESS"}, 4), "RUNNING", "RUNNING")...)
		s.Do(`mutation($id: ID!) { cancelBackfill(id: $id) { state } }`, servertest.Vars{"id": slow.Backfill.ID}, nil)
		await(slow, "map[progress:map[active:0 failed:2 succeeded:0] state:CANCELED total:11]")
	})
}

func TestClearingWhatFailedInOtherRunsFindsEachKindOfFailure(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, paused: true, tasks: [{name: a}, {name: b, upstream: [a]}]}`)
		s.Operate(s.TriggerDay("d", 1), "markRun", "state: FAILED") // which skips its tasks
		s.Operate(s.TriggerDay("d", 2), "markTasks", `tasks: ["b"], state: FAILED`)
		last := s.TriggerDay("d", 3)
		s.Operate(last, "markTasks", `tasks: ["b"], state: SKIPPED`)
		if got := s.Operate(last, "clear", "past: true, failedOnly: true"); got != 3 {
			t.Errorf("%d were cleared, want 3", got)
		}
	})
}
