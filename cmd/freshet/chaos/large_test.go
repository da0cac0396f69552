package chaos

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// A clear across DAGs is killed again and again. Each run must then run once more, and each consumer on its producer's new update.
func TestKillsInTheMiddleOfLargeOperations(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, database string) {
		const runs, tasks = 300, 30
		server := servertest.Serve(t, database)
		server.Apply(`[{name: up, schedule: "@hourly", catchup: true, start_date: 2020-01-01, end_date: "%s", tasks: [%s, {name: last, outlets: [made]}]},
			{name: down, on_datasets: [made], tasks: [{name: t}]}]`, moment(runs-1).Format(time.RFC3339), servertest.Repeated(tasks-1, "{name: t%d}"))
		awaitSuccesses(server.Client, "down", runs)
		count := func(list, where string) int {
			var data struct{ Found struct{ TotalCount int } }
			server.Do(fmt.Sprintf(`{ found: %s(where: {%s}) { totalCount } }`, list, where), nil, &data)
			return data.Found.TotalCount
		}
		// killAfterSteps kills the server as soon as it tells of two steps of an operation.
		killAfterSteps := func(mutation string) {
			steps := server.Subscribe(`subscription { events(kinds: [SETTING_CHANGE]) { message } }`, nil)
			var sent sync.WaitGroup
			sent.Go(func() { _ = server.Try(mutation, nil, nil) }) // which gets no answer
			for seen := 0; seen < 2; {
				var data struct{ Events struct{ Message string } }
				pgtest.Check(t, steps.Next(&data))
				switch data.Events.Message {
				case "ended":
					t.Fatal("the operation ended before it could be killed")
				case "under way":
					seen++
				}
			}
			server.Kill()
			sent.Wait()
			server.Start()
			server.AwaitReady()
		}

		cleared := time.Now()
		killAfterSteps(fmt.Sprintf(`mutation { clear(run: %s, future: true, acrossDags: true) { count } }`, server.Runs("up")[0].ID))
		all := func() []servertest.Run { return append(server.Runs("up"), server.Runs("down")...) }
		server.Until("every run to run again", func() bool {
			return !slices.ContainsFunc(all(), func(run servertest.Run) bool { return run.State != "SUCCESS" || run.EndedAt.Before(cleared) })
		})
		for _, run := range all() {
			if at := slices.IndexFunc(server.Tasks(run), func(task servertest.Task) bool { return task.TryNumber != 2 }); at >= 0 {
				t.Fatalf("task %d of %s has not run exactly once more", at, run.Name)
			}
		}
		servertest.ExpectText(t, "runs, and audit entries of the clear", fmt.Sprint(count("runs", ""), count("auditLog", `action: "clear"`)), fmt.Sprint(2*runs, 2*runs))
		for _, run := range server.Runs("down") {
			server.ExpectData(fmt.Sprintf(`{ provenance(run: %s) { edges { stale } } }`, run.ID), `{'provenance':{'edges':[{'stale':false}]}}`)
		}

		killAfterSteps(`mutation { deleteDag(dag: "up") { code } }`)
		server.Until("the DAG to be gone", func() bool { return count("dags", "") == 1 })
		servertest.ExpectText(t, "the task instances that are left", count("taskInstances", ""), fmt.Sprint(runs))
	})
}
