package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func TestWhyANeedIsNotMet(t *testing.T) {
	t.Parallel()
	const daily = `name: up, schedule: "@daily", start_date: 2023-07-01`
	ran := func(state api.RunState, tasks ...string) func(*scene) {
		return func(s *scene) { s.day("up", 1, state, tasks...); s.upToDate("up") }
	}
	passed := func(s *scene) { s.upToDate("up") }
	tests := []struct {
		name, upstream, need string
		arrange              func(*scene)
		want                 string
	}{
		{"the schedule has passed the interval", daily, `dag: up`, passed, "NO_RUN up@1 root"},
		{"the interval has not ended", daily, `dag: up, offset: 8d`, passed, "NOT_DUE up@9"},
		{"upstream would catch up but is paused", daily + `, catchup: true, paused: true`, `dag: up`, nil, "NOT_DUE up@1, PAUSED up root"},
		{"upstream runs only when it is triggered", `name: up`, `dag: up`, nil, "NO_RUN up@1 root"},
		{"upstream is not registered", daily, `dag: nowhere`, nil, "UNKNOWN_DAG nowhere root"},
		{"upstream is at work", daily, `dag: up`, ran(api.RunRunning, "t=RUNNING"), "WAITING up@1, >RUNNING up/t@1"},
		{"upstream failed", daily, `dag: up`, ran(api.RunFailed, "t=FAILED"), "WAITING up@1, >TASK_FAILED up/t@1 root"},
		{"the task was skipped", daily, `dag: up, task: t`, ran(api.RunSuccess, "t=SKIPPED"), "WRONG_STATE up/t@1 root"},
		{"the dataset's producer was skipped", daily, `dataset: a`, ran(api.RunSuccess, "t=SKIPPED"), "DATASET a, >WRONG_STATE up/t@1 root"},
		{"no task writes the dataset", daily, `dataset: outside`, nil, "DATASET outside root"},
		{"upstream is not the caller's to see", `name: hidden`, `dag: hidden`, func(s *scene) { s.day("hidden", 1, api.RunFailed, "t=FAILED") }, "HIDDEN"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newScene(t, `{`+tt.upstream+`, tasks: [{name: t, bash: x, outlets: [a]}]}`, `{name: d, schedule: "@daily", needs: [{`+tt.need+`}], tasks: [{name: t}]}`)
			if tt.arrange != nil {
				tt.arrange(s)
			}
			expect(t, "why", s.why(s.day("d", 1, api.RunWaiting).ID), tt.want)
		})
	}
}

func TestWhyNamesADbtDagWhoseModelsAreUnknown(t *testing.T) {
	t.Parallel()
	for name, named := range map[string]bool{"shop": true, "hidden": false} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, `{name: `+name+`, tasks: [{name: t, dbt: shop}]}`, `{name: d, schedule: "@daily", needs: [{dataset: orders}], tasks: [{name: t}]}`)
			s.DB.Task.Create().SetVersionID(s.Dags[name].VersionID).SetName("t").SetAction("dbt").SetUpstream([]string{}).ExecX(t.Context())
			hint := s.explainer().lacking("orders", plan.Interval{}, "no update").Message
			if strings.Contains(hint, "it may be a dbt model of "+name) != named {
				t.Errorf("with the dbt DAG %s, why says: %s", name, hint)
			}
		})
	}
}

func TestWhyARunDoesNotMove(t *testing.T) {
	t.Parallel()
	const queued, running = api.RunQueued, api.RunRunning
	earlier := func(state api.RunState, task string) func(*scene) {
		return func(s *scene) { s.day("d", 1, state, task) }
	}
	tests := []struct {
		name, keys string
		arrange    func(*scene)
		state      api.RunState
		tasks      string
		want       string
	}{
		{"a success needs no reason", `tasks: [{name: t}]`, nil, api.RunSuccess, "", ""},
		{"a failure is given by its cause", `tasks: [{name: t, bash: x}, {name: u, upstream: t}]`, nil, api.RunFailed, "t=FAILED u=UPSTREAM_FAILED", "TASK_FAILED d/t@2 root"},
		{"the scheduler is about to start it", `tasks: [{name: t}]`, nil, queued, "", "READY d@2"},
		{"no scheduler leads", `tasks: [{name: t}]`, func(s *scene) { s.noLeader = true }, queued, "", "NO_LEADER d@2 root"},
		{"its DAG is paused", `paused: true, tasks: [{name: t}]`, nil, queued, "", "PAUSED d root"},
		{"max_active_runs", `max_active_runs: 1, tasks: [{name: t, bash: x}]`, earlier(running, "t=RUNNING"), queued, "", "MAX_ACTIVE_RUNS d@2 root, >RUNNING d@1"},
		{"max_active_tasks", `max_active_tasks: 1, tasks: [{name: t, bash: x}, {name: u, bash: x}]`, nil, running, "t=RUNNING u=SCHEDULED",
			"RUNNING d/t@2, MAX_ACTIVE_TASKS d/u@2 root, >RUNNING d/t@2"},
		{"max_active_instances", `tasks: [{name: t, bash: x, max_active_instances: 1}]`, earlier(running, "t=RUNNING"), running, "t=SCHEDULED", "MAX_ACTIVE_TASKS d/t@2 root, >RUNNING d/t@1"},
		{"its pool is full", `tasks: [{name: t, bash: x, pool: one}]`, earlier(running, "t=RUNNING"), running, "t=SCHEDULED", "POOL_FULL d/t@2 root, >RUNNING d/t@1"},
		{"its pool is not defined", `tasks: [{name: t, bash: x, pool: none}]`, nil, running, "t=SCHEDULED", "POOL_MISSING d/t@2 root"},
		{"its pool is too small", `tasks: [{name: t, bash: x, pool: one, pool_slots: 2}]`, nil, running, "t=SCHEDULED", "POOL_MISSING d/t@2 root"},
		{"no runner serves its queue", `tasks: [{name: t, bash: x, queue: gpu}]`, func(s *scene) { s.addRunner("default") }, running, "t=SCHEDULED", "NO_RUNNER d/t@2 root"},
		{"one does", `tasks: [{name: t, bash: x, queue: gpu}]`, func(s *scene) { s.addRunner("gpu") }, running, "t=SCHEDULED", "READY d/t@2"},
		{"its past failed", `tasks: [{name: t, bash: x, depends_on_past: true}]`, earlier(api.RunFailed, "t=FAILED"), running, "", "WAITING d/t@2, >PAST d/t@1, >>TASK_FAILED d/t@1 root"},
		{"another tool has not reported", `tasks: [{name: t, external: true}]`, nil, running, "t=DEFERRED", "EXTERNAL d/t@2"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newScene(t, `{name: d, `+tt.keys+`}`)
			if tt.arrange != nil {
				tt.arrange(s)
			}
			expect(t, "why", s.why(s.day("d", 2, tt.state, strings.Fields(tt.tasks)...).ID), tt.want)
		})
	}
}

func TestWhyADagHasNoNewRun(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, keys string
		arrange    func(*scene)
		want       string
	}{
		{"its interval has not ended", `schedule: "@daily"`, func(s *scene) { s.upToDate("d") }, "NOT_DUE d"},
		{"it runs only when it is triggered", `paused: false`, func(*scene) {}, "NO_RUN d root"},
		{"its file was removed", `schedule: "@daily"`, func(s *scene) {
			s.upToDate("d")
			s.Dags["d"].Update().SetActive(false).ExecX(s.t.Context())
		}, "NOT_DUE d, INACTIVE d root"},
		{"one of its datasets lacks an update", `on_datasets: [a, b]`, func(s *scene) { s.Pend("d", s.Update("a", days(4, 5))) }, "NOT_DUE d, >DATASET b root"},
		{"each interval lacks another", `on_datasets: [a, b], match: interval`, func(s *scene) {
			s.Pend("d", s.Update("a", days(4, 5)))
			s.Pend("d", s.Update("b", days(5, 6)))
		}, "NOT_DUE d, >DATASET b root, NOT_DUE d, >DATASET a root"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newScene(t, `{name: d, `+tt.keys+`, tasks: [{name: t}]}`)
			tt.arrange(s)
			expect(t, "why", s.why(s.Dags["d"].ID), tt.want)
		})
	}
}

func TestWhyAndTheBlockersFollowAFailureAcrossDags(t *testing.T) {
	s := newScene(t, `[{name: raw, schedule: "@daily", start_date: 2023-07-01, chain: [t, last], tasks: [{name: t, bash: x}, {name: last, outlets: [a]}]},
		{name: clean, on_datasets: [a], tasks: [{name: t, outlets: [b]}]}, {name: report, tasks: [{name: t, needs: [{dataset: b}]}]}]`)
	s.day("raw", 1, api.RunFailed, "t=FAILED", "last=UPSTREAM_FAILED")
	report := s.day("report", 1, api.RunRunning, "t=GATED")
	expect(t, "why", s.why(s.Instance(report, "t").ID),
		"WAITING report/t@1, >DATASET b, >>NOT_DUE clean/t@1, >>>DATASET a, >>>>WAITING raw/last@1, >>>>>UPSTREAM raw/last@1, >>>>>>TASK_FAILED raw/t@1 root")
	blockers, err := s.explainer().RunBlockers(report.ID, "")
	pgtest.Check(t, err)
	expect(t, "the blockers", blockers, "[clean/t raw/t report/t]")
}

func TestWhyAsksForANewRunWhereTheLastCannotHelp(t *testing.T) {
	t.Parallel()
	instant := func(day int) plan.Interval { return plan.Interval{Start: july(day, 12), End: july(day, 12)} }
	const source = `[{name: raw, tasks: [{name: t, bash: x, outlets: [a]}]}, {name: clean, on_datasets: [a], tasks: [{name: t}]},
		{name: report, schedule: "@daily", needs: [{dag: clean}], tasks: [{name: t}]}]`
	t.Run("its instant lies inside the interval", func(t *testing.T) {
		s := newScene(t, source)
		s.Run("raw", instant(1), api.RunSuccess)
		s.Update("a", instant(1))
		s.Run("clean", instant(1), api.RunSuccess)
		expect(t, "why", s.why(s.day("report", 1, api.RunWaiting).ID), "NOT_DUE clean@1, >DATASET a, >>NO_RUN raw/t@1 root")
	})
	t.Run("a wrong clock made it", func(t *testing.T) {
		s := newScene(t, source)
		s.Run("raw", instant(20), api.RunFailed, "t=CANCELED").Update().SetStopCause(api.WrongClock).ExecX(t.Context())
		expect(t, "why", s.why(s.Dags["clean"].ID), "NOT_DUE clean, >DATASET a, >>NO_RUN raw/t root")
	})
}

func TestWhyEndsOnACircle(t *testing.T) {
	s := newScene(t, `[{name: a, tasks: [{name: t, wait_for: b}]}, {name: b, tasks: [{name: t, wait_for: a}]}]`)
	s.day("b", 8, api.RunRunning, "t=DEFERRED")
	expect(t, "why", s.why(s.day("a", 8, api.RunRunning, "t=DEFERRED").ID), "WAITING a/t@8, >WAITING b@8, >>WAITING b/t@8, >>>WAITING a@8, >>>>CYCLE root")
}

func TestWhatIsHiddenIsRefusedLikeWhatDoesNotExist(t *testing.T) {
	s := newScene(t, `{name: hidden, tasks: [{name: t}]}`)
	run := s.day("hidden", 1, api.RunQueued)
	for _, id := range []int{run.ID, s.Instance(run, "t").ID, run.DagID, 1 << 50} {
		_, err := s.explainer().Why(id)
		expect(t, "the refusal", fmt.Sprint(api.CodeOf(err), ": ", err), fmt.Sprint("NOT_FOUND: there is no run, task instance or DAG with ID ", id))
	}
}
