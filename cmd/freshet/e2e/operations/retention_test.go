package operations_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/retention"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// prune deletes one kind of history from before a moment.
func prune(s *servertest.Server, kind string, before time.Time) retention.Pruned {
	s.T.Helper()
	var data struct{ Prune retention.Pruned }
	s.Do(`mutation($at: Time) { prune(`+kind+`Before: $at) { runs updates backfills versions log_chunks: logChunks events audit_entries: auditEntries } }`,
		servertest.Vars{"at": before}, &data)
	return data.Prune
}

// expectDaysLeft expects a DAG's runs to be of these days of the month.
func expectDaysLeft(s *servertest.Server, dag string, want ...int) {
	s.T.Helper()
	var got []int
	for _, run := range s.Runs(dag) {
		got = append(got, run.LogicalDate.Day())
	}
	if !slices.Equal(got, want) {
		s.T.Errorf("%s has runs of the days %v, want %v", dag, got, want)
	}
}

func onJuly(day int) servertest.Vars {
	return servertest.Vars{"date": time.Date(2023, 7, day, 0, 0, 0, 0, time.UTC)}
}

func unpauseDag(s *servertest.Server, name string) {
	s.T.Helper()
	s.Do(`mutation($name: String!) { unpauseDag(dag: $name) { name } }`, servertest.Vars{"name": name}, nil)
}

const (
	julyDays   = `schedule: "@daily", catchup: true, start_date: 2023-07-01, end_date: 2023-07-10`
	julyEighth = `schedule: "@daily", catchup: true, start_date: 2023-07-08, end_date: 2023-07-08, paused: true`
)

func TestRetentionDeletesOldRunsForGood(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const document = `{name: d, ` + julyDays + `, tasks: [{name: t, bash: "echo %s", outlets: ["s3://made"]}]}`
		began := time.Now()
		s.Apply(document, "one")
		first := s.Succeeded("d", 10)[0]
		s.Do(`mutation { backfill(dag: "d", from: "2023-07-02T00:00:00Z", to: "2023-07-03T00:00:00Z", redo: ALL) { dag } }`, nil, nil)
		s.Until("the backfill to end", func() bool {
			var data struct{ Backfills struct{ TotalCount int } }
			s.Do(`{ backfills(where: {state: DONE}) { totalCount } }`, nil, &data)
			return data.Backfills.TotalCount == 1
		})
		s.Apply(document, "two")
		s.Apply(document, "three")
		if got := prune(s, "runs", began); got != (retention.Pruned{}) {
			t.Errorf("runs of old dates that ended lately were deleted: %+v", got)
		}

		stream := s.Subscribe(`subscription { events(kinds: [RUN_CHANGE]) { state runId } }`, nil)
		// The schedule's last days stay, with their version and their updates. So do the two updates that the backfill made last.
		if got, want := prune(s, "runs", time.Now()), (retention.Pruned{Runs: 7, Updates: 7, Backfills: 1, Versions: 1}); got != want {
			t.Errorf("deleted %+v, want %+v", got, want)
		}
		var message struct{ Events struct{ State, RunID string } }
		if err := stream.Next(&message); err != nil || message.Events.State != "DELETED" || message.Events.RunID != first.ID {
			t.Errorf("the feed says %+v, %v", message, err)
		}
		if left := s.State.Store.Read.XCom.Query().CountX(t.Context()); left != 3 {
			t.Errorf("%d XComs are left", left)
		}

		s.Restart() // catchup must not make them again
		s.Apply(strings.Replace(document, "07-10", "07-11", 1), "four")
		s.Succeeded("d", 4)
		expectDaysLeft(s, "d", 8, 9, 10, 11)
	})
}

func TestRetentionSparesWhatALateConsumerWillRead(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		consumer string
		first    int // the earliest day that stays
	}{
		"needs":               {`needs: [{dag: up}], tasks: [{name: t}]`, 6},
		"offset and lookback": {`needs: [{dag: up, offset: -1d, lookback: 2d}], tasks: [{name: t}]`, 3},
		"a task's dataset":    {`tasks: [{name: t, needs: [{dataset: "s3://made", lookback: 3d}]}]`, 8},
		"execution_delta":     {`tasks: [{name: t, wait_for: {dag: up, execution_delta: 3d}}]`, 3},
		"logical_dates":       {`tasks: [{name: t, wait_for: {dag: up, logical_dates: ["{{ macros.ds_add(ds, -7) }}"]}}]`, 1},
		"a child's needs":     {`tasks: [{name: t, trigger_dag: {dag: child, wait: true}}]`, 5},
	} {
		t.Run(name, func(t *testing.T) {
			servertest.Each(t, func(t *testing.T, s *servertest.Server) {
				s.Apply(`[{name: up, ` + julyDays + `, tasks: [{name: t, outlets: ["s3://made"]}]}, {name: late, ` + julyEighth + `, ` + tt.consumer + `},
					{name: child, needs: [{dag: up, lookback: 1d}], tasks: [{name: t}]}]`)
				s.Succeeded("up", 10)
				if got := prune(s, "runs", time.Now()); got.Runs != tt.first-1 {
					t.Errorf("deleted %+v, want %d runs", got, tt.first-1)
				}
				unpauseDag(s, "late")
				s.Succeeded("late", 1)
			})
		})
	}
}

func TestRetentionSparesWhatAWaitingRunNeeds(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: up, ` + julyDays + `, tasks: [{name: t}]}, {name: down, needs: [{dag: up}, {dataset: "s3://late"}], tasks: [{name: t}]}]`)
		s.Succeeded("up", 10)
		s.Trigger("down", onJuly(5))
		prune(s, "runs", time.Now())
		expectDaysLeft(s, "up", 3, 4, 5, 6, 7, 8, 9, 10)

		beforeItEnds := time.Now()
		s.Update("s3://late", "", "")
		s.Succeeded("down", 1)
		prune(s, "runs", beforeItEnds)
		expectDaysLeft(s, "up", 4, 8, 9, 10) // a run that is kept has consumed the first
	})
}

func TestRetentionKeepsThePastThatIsDependedOn(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const document = `{name: d, schedule: "@daily", catchup: true, start_date: 2023-07-01, end_date: 2023-07-0%d,
			tasks: [{name: t, depends_on_past: true, bash: "test {{ ds }} != 2023-07-04"}]}`
		s.Apply(document, 4)
		failed := s.Await("d", "SUCCESS", "SUCCESS", "SUCCESS", "FAILED")[3]
		prune(s, "runs", time.Now())
		expectDaysLeft(s, "d", 2, 3, 4)
		s.Apply(document, 5)
		s.Await("d", "SUCCESS", "SUCCESS", "FAILED", "RUNNING")
		prune(s, "runs", time.Now())
		s.Operate(failed, "markTasks", `tasks: ["t"], state: SUCCESS`)
		s.Succeeded("d", 3)
	})
}

func TestRetentionSparesKeysAndPendingUpdates(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: keyed, on_datasets: ["s3://keyed"], tasks: [{name: t}]}, {name: up, ` + julyDays + `, tasks: [{name: t, outlets: ["s3://made"]}]},
			{name: paused, paused: true, on_datasets: ["s3://made"], tasks: [{name: t}]}]`)
		record := func(day int) string {
			var data struct{ UpdateDataset struct{ ID string } }
			vars := onJuly(day)
			vars["key"] = strings.Repeat("k", day)
			s.Do(`mutation($date: Time, $key: String) { updateDataset(uri: "s3://keyed", dataIntervalEnd: $date, idempotencyKey: $key) { id } }`, vars, &data)
			return data.UpdateDataset.ID
		}
		first := record(1)
		for day := 2; day <= 5; day++ {
			record(day)
		}
		s.Succeeded("keyed", 5)
		s.Succeeded("up", 10)
		if got := prune(s, "runs", time.Now()); got != (retention.Pruned{Runs: 4}) {
			t.Errorf("deleted %+v, want only four runs of keyed", got)
		}
		if again := record(1); again != first {
			t.Errorf("a repeated key made update %s beside %s", again, first)
		}
		unpauseDag(s, "paused")
		s.Succeeded("paused", 10)
	})
}

func TestRetentionSparesChildrenAndHolds(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		done := servertest.NewLatch(t)
		s.Apply(`[{name: parent, tasks: [{name: start, trigger_dag: {dag: child, logical_date: "2023-07-01"}}, {name: slow, bash: %q}]},
			{name: child, tasks: [{name: t}]}, {name: up, tasks: [{name: t, outlets: ["s3://made"]}]}, {name: down, on_datasets: ["s3://made"], tasks: [{name: t}]}]`, done.Wait())
		s.Trigger("parent")
		s.Succeeded("child", 1)
		for day := 2; day <= 4; day++ {
			s.Trigger("child", onJuly(day))
			s.Trigger("up", onJuly(day))
		}
		s.Succeeded("child", 4)
		s.Succeeded("down", 3)
		s.Do(`mutation { pauseDag(dag: "up") { name } }`, nil, nil)
		s.Operate(s.Succeeded("up", 3)[0], "clear", "acrossDags: true")

		prune(s, "runs", time.Now())
		expectDaysLeft(s, "child", 1, 4)
		unpauseDag(s, "up")
		if task := s.Tasks(s.Succeeded("down", 3)[0])[0]; task.TryNumber != 2 {
			t.Errorf("the held consumer has %+v", task)
		}
		done.Set(t, "")
		s.Succeeded("parent", 1)
		prune(s, "runs", time.Now())
		expectDaysLeft(s, "child", 4)
	})
}

func TestRetentionOfLogsKeepsTheRuns(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		done := servertest.NewLatch(t)
		s.Apply(`[{name: slow, tasks: [{name: t, bash: %q}]}, {name: d, tasks: [{name: t, bash: "echo hello", expand: {x: [%s]}}]}]`,
			"echo hello; "+done.Wait(), strings.Repeat("0,", 70))
		running := s.AwaitTask(s.Trigger("slow"), "t", "RUNNING")
		s.Until("its log", func() bool { log, _ := s.Output(running); return strings.Contains(log, "hello") })
		s.Trigger("d")
		s.Succeeded("d", 1)
		between := time.Now()
		s.Trigger("d")
		runs := s.Succeeded("d", 2)

		prune(s, "logs", between)
		for _, task := range s.Tasks(runs[0]) {
			if log, xcom := s.Output(task); log != "" || xcom != `"hello"` {
				t.Fatalf("an old task has the log %q and the XCom %s", log, xcom)
			}
		}
		for _, task := range []servertest.Task{running, s.Tasks(runs[1])[0]} {
			if log, _ := s.Output(task); !strings.Contains(log, "hello") {
				t.Errorf("%+v has lost its log", task)
			}
		}
		if got := prune(s, "audit", between).AuditEntries; got != 4 { // two DAGs and two triggers
			t.Errorf("deleted %d audit entries", got)
		}
		s.Refused(`mutation { prune(runsBefore: "2999-01-01T00:00:00Z") { runs } }`, nil, "BAD_INPUT", "future")
	})
}

func TestRetentionOfEventsExpiresCursors(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		s := servertest.Start(t, url, servertest.Slots(0))
		s.Apply(`{name: d, tasks: [{name: t, expand: {x: [%s]}}]}`, strings.Repeat("0,", 2500))
		s.Trigger("d")
		s.Succeeded("d", 1)
		if got := prune(s, "events", time.Now()).Events; got != 0 {
			t.Errorf("deleted %d events that another server may not have read", got)
		}
		write := func(do func(*commit.Tx) error) { pgtest.Check(t, s.State.Write(t.Context(), do)) }
		head := s.State.Feed.Head()
		write(func(tx *commit.Tx) error {
			return tx.DB.FeedCursor.Create().SetName("a receiver").SetStream("s").SetPosition(10).Exec(t.Context())
		})
		write(func(tx *commit.Tx) error {
			return tx.DB.Event.Update().Where(event.IDLT(head)).SetAt(time.Now().Add(-48 * time.Hour)).Exec(t.Context())
		})
		if got := prune(s, "events", time.Now()).Events; got != 10 {
			t.Errorf("deleted %d events, of which a delivery has had 10", got)
		}
		write(func(tx *commit.Tx) error { _, err := tx.DB.FeedCursor.Delete().Exec(t.Context()); return err })

		s.Config.Keep.Events = 24 * time.Hour
		s.Restart()
		s.Until("the leader to delete them", func() bool { return !s.State.Store.Read.Event.Query().Where(event.IDLT(head)).ExistX(t.Context()) })
		const resume = `subscription($after: String) { events(after: $after) { cursor } }`
		var message struct{ Events struct{ Cursor string } }
		for _, cursor := range []int{0, head - 2} {
			if err := s.Subscribe(resume, servertest.Vars{"after": strconv.Itoa(cursor)}).Next(&message); err == nil || !strings.HasPrefix(err.Error(), "CURSOR_EXPIRED") {
				t.Errorf("cursor %d gives %v", cursor, err)
			}
		}
		if err := s.Subscribe(resume, servertest.Vars{"after": strconv.Itoa(head - 1)}).Next(&message); err != nil || message.Events.Cursor != strconv.Itoa(head) {
			t.Errorf("the oldest good cursor gives %+v, %v", message, err)
		}
	})
}

func TestRetentionNeverDeletesTheNewestEvent(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	s.Apply(`{name: d, tasks: [{name: t}]}`)
	s.Trigger("d")
	s.Succeeded("d", 1)
	head := s.State.Feed.Head()
	pgtest.Check(t, s.State.Write(t.Context(), func(tx *commit.Tx) error { return tx.DB.Event.Update().SetAt(time.Unix(0, 0)).Exec(t.Context()) }))
	if got := prune(s, "events", time.Now()).Events; got != head-1 {
		t.Errorf("deleted %d of %d events", got, head)
	}
	s.Restart()
	if s.State.Feed.Head() < head {
		t.Errorf("the cursors start again at %d", s.State.Feed.Head())
	}
}

func TestRetentionKeepsAnOutsideJobsLatestRunAndItsUpdates(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		older := servertest.LineageRun("COMPLETE", 1, "spark load", 1).Writes(servertest.LineageDataset("s3://lake orders"))
		s.SendLineage(older, servertest.LineageRun("COMPLETE", 2, "spark load", 2).Writes(servertest.LineageDataset("s3://lake orders")))
		if pruned := prune(s, "runs", time.Now()); pruned.Runs != 1 {
			t.Errorf("deleted %+v", pruned)
		}
		s.SendLineage(older)
		s.ExpectUpdates("s3://lake/orders", 2)
	})
}

func TestRetentionDeletesALargeRunInSteps(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [%s]}`, servertest.Repeated(1100, "{name: t%d}"))
		for day := 1; day <= 3; day++ {
			s.TriggerDay("d", day)
		}
		s.Succeeded("d", 3)
		position := s.State.Feed.Head()
		deleted := prune(s, "runs", time.Now()).Runs
		left := len(s.Runs("d"))
		if instances := s.State.Store.Read.TaskInstance.Query().CountX(t.Context()); deleted < 2 || deleted+left != 3 || instances != left*1100 {
			t.Errorf("%d runs were deleted, and %d are left with %d instances", deleted, left, instances)
		}
		if steps := s.StepsSince(position); steps < deleted {
			t.Errorf("it took %d steps", steps)
		}
	})
}
