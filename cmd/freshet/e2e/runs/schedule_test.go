package runs_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/operate"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestTheClockMakesEachRunOnceAndNeverEarly(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, schedule: 200ms, max_active_runs: 1, tasks: [{name: t, bash: sleep 0.3}]}`)
		var runs []servertest.Run
		s.Until("four runs to end", func() bool { runs = s.Runs("d"); return len(runs) > 4 && runs[3].State == "SUCCESS" })
		for i, run := range runs[:4] {
			if next := runs[i+1]; !run.DataIntervalEnd.Equal(next.DataIntervalStart) || run.StartedAt.Before(run.DataIntervalEnd) ||
				!next.StartedAt.IsZero() && next.StartedAt.Before(run.EndedAt) {
				t.Errorf("%+v is followed by %+v", run, next)
			}
		}
	})
}

func TestAfterADowntimeOnlyCatchupMakesUpEveryInterval(t *testing.T) {
	at := func(day int) func(*server.Config) {
		return func(c *server.Config) {
			c.Clock = clockwork.NewFakeClockAt(time.Date(2024, 3, day, 12, 0, 0, 0, time.UTC))
		}
	}
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: all, schedule: "@daily", start_date: 2024-03-01, catchup: true, tasks: [{name: t}]},
			{name: latest, schedule: "@daily", start_date: 2024-03-01, tasks: [{name: t}]},
			{name: fresh, schedule: "@daily", tasks: [{name: t}]},
			{name: once, schedule: "@once", start_date: 2024-03-01, tasks: [{name: t}]},
			{name: fires, schedule: "0 6 * * *", schedule_mode: trigger, start_date: 2024-03-03, catchup: true, tasks: [{name: t}]}]`)
		s.Succeeded("all", 3)
		s.Succeeded("latest", 1)
		s.Succeeded("once", 1)
		at(8)(&s.Config)
		s.Restart()
		for name, want := range map[string][]int{"all": {1, 2, 3, 4, 5, 6, 7}, "latest": {3, 7}, "fresh": {7}, "once": {1}, "fires": {3, 4, 5, 6, 7, 8}} {
			var days []int
			for _, run := range s.Succeeded(name, len(want)) {
				days = append(days, run.LogicalDate.Day())
			}
			if !slices.Equal(days, want) {
				t.Errorf("%s ran for the days %v, want %v", name, days, want)
			}
		}
	}, at(4))
}

func TestALongCatchUpMakesRunsAsPlacesFreeUp(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: d, schedule: "@hourly", start_date: 2001-01-01, catchup: true, max_active_runs: 2, tasks: [{name: t, external: true}]},
			{name: other, tasks: [{name: t}]}]`)
		s.Operate(s.Await("d", "RUNNING", "RUNNING")[0], "markRun", "state: SUCCESS")
		s.Trigger("other")
		s.Succeeded("other", 1)
		s.Await("d", "SUCCESS", "RUNNING", "RUNNING")
	})
}

func TestACappedBacklogAndABrokenDagHoldUpNoOther(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: capped, max_active_runs: 1, tasks: [{name: t, external: true}]}, {name: broken, paused: true, tasks: [{name: t}]},
			{name: other, tasks: [{name: t, bash: "true"}]}]`)
		ctx := authz.With(context.Background(), authz.Root("test"))
		var triggers sync.WaitGroup
		for range 50 {
			triggers.Go(func() {
				for range 10 {
					if _, err := s.State.Operate.Trigger(ctx, "capped", nil, nil, operate.RunOptions{}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		triggers.Wait()
		s.Trigger("broken")
		if err := s.State.Write(ctx, func(tx *commit.Tx) error {
			return tx.DB.DagVersion.Update().Where(dagversion.HasDagWith(entdag.Name("broken"))).SetCanonical([]byte("{")).Exec(ctx)
		}); err != nil {
			t.Fatal(err)
		}
		s.Restart()
		s.Trigger("other")
		s.Succeeded("other", 1)
		if runs := s.Runs("capped"); len(runs) != 500 || slices.ContainsFunc(runs, func(run servertest.Run) bool { return run.State == "SUCCESS" }) {
			t.Errorf("the backlog has %d runs", len(runs))
		}
		s.Refused(`mutation { triggerDag(dag: "broken") { id } }`, nil, "INVALID_DAG", "register the DAG again")
	})
}
