package runs_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestEveryTryIsKeptWithItsLog(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: t, retries: 5, retry_delay: 40ms, retry_exponential_backoff: true,
			bash: "echo try {{ ti.try_number }}; test {{ ti.try_number }} = 3 || exit 7"}]}`)
		s.Trigger("d")
		task := s.Tasks(s.Succeeded("d", 1)[0])[0]
		var data struct {
			Node struct {
				First string
				Tries []struct {
					Number, ExitCode   int
					State              string
					StartedAt, EndedAt time.Time
					Rendered           map[string]string
				}
			}
		}
		s.Do(`query($id: ID!) { node(id: $id) { ... on TaskInstance { first: log(try: 1) tries { number state exitCode startedAt endedAt rendered } } } }`,
			servertest.Vars{"id": task.ID}, &data)
		tries := data.Node.Tries
		if len(tries) != 3 || tries[0].State != "FAILED" || tries[1].ExitCode != 7 || tries[2].State != "SUCCESS" || !strings.Contains(data.Node.First, "try 1") {
			t.Fatalf("got %+v", data.Node)
		}
		if !strings.Contains(tries[1].Rendered["bash"], "try 2") || !strings.Contains(tries[2].Rendered["bash"], "try 3") {
			t.Errorf("rendered: %+v", tries)
		}
		if gap := tries[2].StartedAt.Sub(tries[1].EndedAt); gap < 80*time.Millisecond {
			t.Errorf("the second retry came after %s", gap)
		}
	})
}

func TestMappingOverAnXCom(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		list := servertest.NewLatch(t)
		list.Set(t, "[1,2,3]")
		s.Apply(`
name: d
tasks:
  - {name: list, bash: cat %s}
  - name: g
    expand: {n: {xcom: list}}
    tasks:
      - {name: double, bash: "test {{ item.n }} != 2 || exit 99; echo $(( {{ item.n }} * 2 ))"}
      - {name: show, upstream: double, bash: "echo got {{ ti.xcom_pull('g.double') }}"}
  - {name: all, upstream: g, trigger_rule: none_failed, bash: "echo {{ ti.xcom_pull('g.show') | join(',') }}"}`, list)
		run := s.Trigger("d")
		again := func(text, state, want string) {
			t.Helper()
			list.Set(t, text)
			s.Do(`mutation($run: ID!) { clear(run: $run) { count } }`, servertest.Vars{"run": run.ID}, nil)
			s.Await("d", state)
			live := slices.DeleteFunc(strings.Split(s.Outline(run), ", "), func(line string) bool { return strings.Contains(line, "REMOVED") })
			if got := strings.Join(live, ", "); got != want {
				t.Errorf("over %s:\ngot  %s\nwant %s", text, got, want)
			}
		}
		s.Succeeded("d", 1)
		if _, xcom := s.Output(s.AwaitTask(run, "all", "SUCCESS")); xcom != `"got 2,got 6"` {
			t.Errorf("gathered %s", xcom)
		}
		s.ExpectOutline(run, "all SUCCESS 1, g.double[0] SUCCESS 1, g.double[1] SKIPPED 1, g.double[2] SUCCESS 1, "+
			"g.show[0] SUCCESS 1, g.show[1] SKIPPED 0, g.show[2] SUCCESS 1, list SUCCESS 1")
		again("[5]", "SUCCESS", "all SUCCESS 2, g.double[0] SUCCESS 2, g.show[0] SUCCESS 2, list SUCCESS 2")
		again("[]", "SUCCESS", "all SUCCESS 3, g.double SKIPPED 0, g.show SKIPPED 0, list SUCCESS 3")
		again("words", "FAILED", "all UPSTREAM_FAILED 3, g.double FAILED 0, g.show FAILED 0, list SUCCESS 4")
		again("[7,8]", "SUCCESS", "all SUCCESS 4, g.double[0] SUCCESS 3, g.double[1] SUCCESS 2, g.show[0] SUCCESS 3, g.show[1] SUCCESS 1, list SUCCESS 5")
	})
}

func TestAMappedTaskUpdatesItsOutletOnce(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: d, tasks: [{name: t, bash: "test {{ item.n }} != {{ params.bad }}", expand: {n: [1, 2, 3, 4]}, outlets: [out]}], params: {bad: 0}},
			{name: next, on_datasets: [out], tasks: [{name: t}]}]`)
		s.Trigger("d", servertest.Vars{"conf": servertest.Vars{"bad": 3}})
		s.Trigger("d")
		s.Await("d", "FAILED", "SUCCESS")
		var data struct {
			Dataset struct{ Updates struct{ TotalCount int } }
		}
		s.Do(`{ dataset(uri: "out") { updates { totalCount } } }`, nil, &data)
		if data.Dataset.Updates.TotalCount != 1 {
			t.Errorf("%d updates", data.Dataset.Updates.TotalCount)
		}
		s.Succeeded("next", 1)
	})
}

func TestPrioritiesOrderTheTasksOfAPool(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		order := servertest.NewLatch(t)
		warnings := s.Apply(`{name: d, default_args: {pool: narrow}, tasks: [{name: low, bash: "echo low >> %[1]s"},
			{name: high, priority_weight: 9, bash: "echo high >> %[1]s"}, {name: middle, priority_weight: 5, bash: "echo middle >> %[1]s"}]}`, order)
		if len(warnings) != 1 || warnings[0].Code != "UNKNOWN_POOL" {
			t.Errorf("warnings: %v", warnings)
		}
		s.AwaitTask(s.Trigger("d"), "low", "SCHEDULED")
		s.Do(`mutation { setPool(name: "narrow", slots: 1) { used } }`, nil, nil)
		s.Succeeded("d", 1)
		if order.Text() != "high middle low" {
			t.Errorf("ran as %s", order.Text())
		}
	})
}

func TestRunTimeoutStopsTheRunAfterItsTeardown(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, run_timeout: 2s, tasks: [{name: up, setup: true}, {name: slow, upstream: up, bash: sleep 600},
			{name: next, upstream: slow}, {name: down, teardown: true, upstream: [up, next], bash: "true"}]}`)
		s.Trigger("d")
		run := s.Await("d", "FAILED")[0]
		s.ExpectOutline(run, "down SUCCESS 1, next SKIPPED 0, slow FAILED 1, up SUCCESS 1")
		if !strings.Contains(run.Error, "run_timeout") {
			t.Errorf("the run's error is %q", run.Error)
		}
	})
}

func TestLatestOnlySkipsInEarlierScheduledRuns(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, schedule: 1000d, start_date: %q, catchup: true, tasks: [{name: l, latest_only: true}, {name: t, upstream: l}]}`,
			time.Now().AddDate(0, 0, -2500).Format(time.DateOnly))
		runs := s.Succeeded("d", 2)
		s.ExpectOutline(runs[0], "l SUCCESS 1, t SKIPPED 0")
		s.ExpectOutline(runs[1], "l SUCCESS 1, t SUCCESS 1")
	})
}

func TestARunBlockedByItsPastGivesUpItsPlace(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		fixed := servertest.NewLatch(t)
		s.Apply(`{name: d, schedule: "@daily", start_date: 2023-07-01, end_date: 2023-07-02, catchup: true, max_active_runs: 1,
			tasks: [{name: a, wait_for_downstream: true}, {name: b, upstream: a, bash: "test {{ ds }} != 2023-07-01 || test -e %s"}]}`, fixed)
		runs := s.Await("d", "FAILED", "RUNNING")
		s.ExpectOutline(runs[1], "a NONE 0, b NONE 0")
		fixed.Set(t, "")
		s.Do(`mutation($run: ID!) { clear(run: $run, failedOnly: true) { count } }`, servertest.Vars{"run": runs[0].ID}, nil)
		s.Succeeded("d", 2)
		s.ExpectOutline(runs[0], "a SUCCESS 1, b SUCCESS 2")
	})
}

func TestASensorGivesUpItsSlotBetweenPokes(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		marker := servertest.NewLatch(t)
		s.Apply(`[{name: d, tasks: [{name: t, sensor: {bash: "echo poke; test -e %[1]s", poke_interval: 50ms}}]},
			{name: maker, tasks: [{name: t, bash: "touch %[1]s"}]},
			{name: soft, tasks: [{name: t, retries: 3, sensor: {bash: "false", poke_interval: 20ms, timeout: 100ms, soft_fail: true}}]}]`, marker)
		run := s.Trigger("d")
		s.AwaitTask(run, "t", "UP_FOR_RESCHEDULE")
		s.Restart()
		s.Trigger("maker")
		if log, _ := s.Output(s.AwaitTask(run, "t", "SUCCESS")); strings.Count(log, "poke\n") < 2 {
			t.Errorf("the log lacks a poke: %q", log)
		}
		s.ExpectOutline(run, "t SUCCESS 1")
		s.AwaitTask(s.Trigger("soft"), "t", "SKIPPED")
	}, servertest.Slots(1))
}

func TestAnExternalTaskTakesReports(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: e, external: true, retries: 1, retry_delay: 0}, {name: t, upstream: e, bash: "echo {{ ti.xcom_pull('e').n }}"}]}`)
		run := s.Trigger("d")
		const report = `mutation($id: ID!, $state: TaskState!) { reportTask(task: $id, state: $state, result: {n: 4}) }`
		id := s.AwaitTask(run, "e", "DEFERRED").ID
		s.Do(report, servertest.Vars{"id": id, "state": "RUNNING"}, nil)
		s.Do(report, servertest.Vars{"id": id, "state": "FAILED"}, nil)
		s.AwaitTask(run, "e", "DEFERRED")
		s.Do(report, servertest.Vars{"id": id, "state": "SUCCESS"}, nil)
		if _, xcom := s.Output(s.AwaitTask(run, "t", "SUCCESS")); xcom != `"4"` {
			t.Errorf("read %s", xcom)
		}
		s.ExpectOutline(run, "e SUCCESS 2, t SUCCESS 1")
		s.Refused(report, servertest.Vars{"id": id, "state": "FAILED"}, "CONFLICT", "SUCCESS")
	})
}

func TestCallbacksSurviveARestartAndChangeNoState(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		release := servertest.NewLatch(t)
		s.Apply(`
name: d
on_failure: [{bash: "%s; echo run: {{ error }} {{ log_url }}"}]
tasks:
  - {name: good, on_success: [{bash: "echo alas; exit 1"}]}
  - {name: bad, bash: exit 3, retries: 1, retry_delay: 0, on_retry: [{bash: "echo again {{ ti.try_number }}"}], on_failure: [{bash: "echo {{ task.task_id }}: {{ error }}"}]}`,
			release.Wait())
		s.Trigger("d")
		run := s.Await("d", "FAILED")[0]
		var seen []string
		look := func(want string) func() bool {
			return func() bool {
				var data struct {
					Node struct {
						Callbacks []struct{ Occasion, TaskName, State, Log string }
					}
				}
				s.Do(`query($id: ID!) { node(id: $id) { ... on DagRun { callbacks { occasion taskName state log } } } }`, servertest.Vars{"id": run.ID}, &data)
				var states []string
				seen = nil
				for _, c := range data.Node.Callbacks {
					states, seen = append(states, c.TaskName+" "+c.Occasion+" "+c.State), append(seen, c.Log)
				}
				slices.Sort(states)
				return strings.Join(states, ",") == " on_failure "+want+",bad on_failure SUCCESS,bad on_retry SUCCESS,good on_success FAILED"
			}
		}
		s.Until("the run's callback to begin", look("RUNNING"))
		s.Restart()
		release.Set(t, "")
		s.Until("the run's callback to end", look("SUCCESS"))
		for _, want := range []string{"alas", "again 1", "bad: ", "run: task bad failed", "/tasks/"} {
			if !strings.Contains(strings.Join(seen, ""), want) {
				t.Errorf("no callback logged %q: %q", want, seen)
			}
		}
		s.ExpectOutline(run, "bad FAILED 2, good SUCCESS 1")
	})
}

func TestAStopRetriesOnlyTheTasksThatAllowIt(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		release := servertest.NewLatch(t)
		s.Apply(`{name: d, tasks: [{name: once, bash: %[1]q}, {name: twice, bash: %[1]q, retries: 1}]}`, release.Wait())
		run := s.Trigger("d")
		s.AwaitTask(run, "once", "RUNNING")
		s.AwaitTask(run, "twice", "RUNNING")
		s.Restart()
		release.Set(t, "")
		s.Await("d", "FAILED")
		s.ExpectOutline(run, "once FAILED 1, twice SUCCESS 2")
	})
}

func TestALogIsStreamedWhileItIsWritten(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		release := servertest.NewLatch(t)
		s.Apply(`{name: d, tasks: [{name: t, bash: "printf 'caf\\xc3'; %s; printf '\\xa9 end\\n'"}]}`, release.Wait())
		stream := s.Subscribe(`subscription($id: ID!) { taskLog(task: $id) { text } }`, servertest.Vars{"id": s.AwaitTask(s.Trigger("d"), "t", "RUNNING").ID})
		var text string
		for piece := new(struct{ TaskLog struct{ Text string } }); stream.Next(piece) == nil; {
			text += piece.TaskLog.Text
			release.Set(t, "")
		}
		if text != "café end\n" {
			t.Errorf("got %q", text)
		}
	})
}

func TestAFaultInReadingAValueFailsTheTry(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	ctx := context.Background()
	if err := s.State.Write(ctx, func(tx *commit.Tx) error {
		_, err := tx.DB.ExecContext(ctx, "DROP TABLE variables")
		return err
	}); err != nil {
		t.Fatal(err)
	}
	s.Apply(`{name: d, tasks: [{name: t, bash: "echo {{ var.value.x }}"}]}`)
	if task := s.AwaitTask(s.Trigger("d"), "t", "FAILED"); !strings.Contains(task.Error, "its log has the cause") {
		t.Errorf("the error is %q", task.Error)
	}
}

func TestAResultThatWasTooLargeFailsItsReaders(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: big, bash: "head -c 1100000 /dev/zero | tr '\\0' x"}, {name: other, upstream: big},
			{name: reader, upstream: big, bash: "echo {{ ti.xcom_pull('big') }}"}, {name: mapped, expand: {x: {xcom: big}}}]}`)
		run := s.Trigger("d")
		for _, name := range []string{"reader", "mapped"} {
			if task := s.AwaitTask(run, name, "FAILED"); !strings.Contains(task.Error, "too large") {
				t.Errorf("the error of %s is %q", name, task.Error)
			}
		}
		s.AwaitTask(run, "other", "SUCCESS")
	})
}
