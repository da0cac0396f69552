package runs_test

import (
	"testing"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMarkingTheLastWaitingTaskEndsItsRun(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: t, needs: {dataset: never}}]}`)
		run := s.Trigger("d")
		s.Await("d", "WAITING")
		s.Operate(run, "markTasks", `tasks: ["t"], state: SUCCESS`)
		s.Succeeded("d", 1)
	})
}

func TestANeedsTimeoutCountsFromWhenTheTaskBeganToWait(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: a}, {name: m, upstream: a, expand: {x: [1, 2]}, needs: {dataset: later, timeout: 1h}}]}`)
		run := s.Trigger("d")
		s.Until("the run to wait or fail", func() bool { state := s.Runs("d")[0].State; return state == "WAITING" || state == "FAILED" })
		s.Update("later", "", "")
		s.Succeeded("d", 1)
		s.ExpectOutline(run, "a SUCCESS 1, m[0] SUCCESS 1, m[1] SUCCESS 1")
	})
}

func TestAnExecutionTimeoutBoundsEachTryOfAWait(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, default_args: {retries: 1, retry_delay: 0}, tasks: [{name: external, external: true, execution_timeout: 50ms},
			{name: whole, wait_for: {dag: nowhere, timeout: 50ms}}]}`)
		run := s.Trigger("d")
		s.Await("d", "FAILED")
		s.ExpectOutline(run, "external FAILED 2, whole FAILED 1")
	})
}

func TestABackfillsFirstRunHasNoPast(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, schedule: "@daily", tasks: [{name: t, depends_on_past: true, bash: "test {{ logical_date.day }} = 5"}]}`)
		s.TriggerDay("d", 1)
		s.Await("d", "FAILED")
		s.BackfillJuly("d", 5, 7, "")
		s.Await("d", "FAILED", "SUCCESS", "FAILED", "RUNNING")
	})
}

func TestAWaitingTriggerWaitsForItsTargetToBeRegistered(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: waits, trigger_dag: {dag: later, wait: true}}, {name: fires, trigger_dag: {dag: later}}]}`)
		run := s.Trigger("d")
		s.AwaitTask(run, "fires", "FAILED")
		s.Apply(`{name: later, tasks: [{name: t}]}`)
		s.Succeeded("later", 1)
		s.Await("d", "FAILED")
		s.ExpectOutline(run, "fires FAILED 1, waits SUCCESS 1")
	})
}

func TestARunThatTimedOutKeepsItsPlaceThroughItsTeardown(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, paused: true, max_active_runs: 1, run_timeout: 300ms, tasks: [{name: up, setup: true},
			{name: slow, upstream: up, external: true}, {name: down, teardown: true, upstream: [up, slow], bash: "true"}]}`)
		s.Trigger("d")
		s.Trigger("d")
		s.SwitchDag("unpauseDag", "d")
		if runs := s.Await("d", "FAILED", "FAILED"); runs[1].StartedAt.Before(runs[0].EndedAt) {
			t.Errorf("the second run began at %s, before the first ended at %s", runs[1].StartedAt, runs[0].EndedAt)
		}
	})
}

func TestAPokeThatAStopCutsShortIsMadeAgain(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		poked := servertest.NewLatch(t)
		s.Apply(`{name: d, tasks: [{name: t, sensor: {bash: "test -s %[1]s || { echo once > %[1]s; sleep 600; }"}}]}`, poked)
		run := s.Trigger("d")
		s.Until("the first poke", func() bool { return poked.Text() != "" })
		s.Restart()
		s.Succeeded("d", 1)
		s.ExpectOutline(run, "t SUCCESS 1")
	})
}

func TestNoRunStartsInAPlaceThatAStalePlanDidNotFree(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, max_active_runs: 1, tasks: [{name: t, external: true}]}`)
		s.AwaitTask(s.Trigger("d"), "t", "DEFERRED")
		s.Trigger("d")
		ctx := authz.With(t.Context(), authz.Root("test"))
		runs := s.State.Store.Read.DagRun.Query().Order(dagrun.ByID()).AllX(ctx)
		applied, err := s.State.Leader.ApplyDecisions(ctx, api.Decisions{Epoch: 1, Runs: []api.RunPlan{
			{RunID: runs[0].ID, Revision: runs[0].Revision - 1, From: api.RunRunning, To: api.RunSuccess},
			{RunID: runs[1].ID, Revision: runs[1].Revision, From: api.RunQueued, To: api.RunRunning},
		}})
		if err != nil || len(applied.Rejections) != 2 {
			t.Fatalf("got %+v and %v, want both plans refused", applied, err)
		}
		s.Await("d", "RUNNING", "QUEUED")
	})
}
