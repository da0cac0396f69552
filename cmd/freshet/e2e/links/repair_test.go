package links_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestClearAcrossDagsFollowsEveryKindOfLinkInOrder(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		// Each DAG consumes the one before it in another way. None has a reason to run again but the clear.
		s.Apply(`[{name: d0, %[1]s, tasks: [{name: t, bash: sleep 0.1, outlets: [a]}, {name: aside, outlets: [x]}]},
			{name: d1, on_datasets: [a], tasks: [{name: t, outlets: [b]}]},
			{name: d2, on_datasets: [b, x], match: interval, tasks: [{name: t, outlets: [c]}]},
			{name: d3, on_datasets: [c], match: batch, tasks: [{name: t, outlets: [d]}]},
			{name: d4, %[1]s, needs: [{dataset: d}], tasks: [{name: t}]},
			{name: d5, %[1]s, needs: [{dag: d4}], tasks: [{name: t}]},
			{name: d6, %[1]s, tasks: [{name: before}, {name: t, upstream: [before], needs: [{dag: d5, task: t}]}]},
			{name: d7, %[1]s, tasks: [{name: wait, wait_for: d6}, {name: t, upstream: [wait]}, {name: call, upstream: [t], trigger_dag: d8}]},
			{name: d8, tasks: [{name: t, bash: "sleep 0.1; echo try-{{ ti.try_number }}"}]},
			{name: d9, tasks: [{name: t, bash: "echo {{ ti.xcom_pull(dag_id='d8', task_ids='t') }}"}]},
			{name: bystander, on_datasets: [x], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1))
		s.Succeeded("d8", 1)
		s.ResultOf(s.TriggerDay("d9", 1), "t")
		first := s.Succeeded("d0", 1)[0]
		servertest.ExpectText(t, "a dry run", s.Operate(first, "clear", `tasks: ["t"], acrossDags: true, dryRun: true`), "12")
		s.ExpectOutline(first, "aside SUCCESS 1, t SUCCESS 1")

		servertest.ExpectText(t, "the clear", s.Operate(first, "clear", `tasks: ["t"], acrossDags: true`), "12")
		servertest.ExpectText(t, "the XCom read again", s.ResultOf(s.Succeeded("d9", 1)[0], "t"), "try-2")
		s.LetSchedulerCatchUp()
		var before servertest.Task
		for i := range 10 {
			name := fmt.Sprint("d", i)
			task := s.AwaitTask(s.Succeeded(name, 1)[0], "t", "SUCCESS")
			if task.TryNumber != 2 || task.StartedAt.Before(before.EndedAt) || pendingCount(s, name) > 0 {
				t.Errorf("%s ran as %+v after %+v, with %d updates left", name, task, before, pendingCount(s, name))
			}
			before = task
		}
		s.ExpectOutline(s.Runs("d6")[0], "before SUCCESS 1, t SUCCESS 2")
		s.ExpectOutline(s.Succeeded("bystander", 1)[0], "t SUCCESS 1")
		for _, edge := range s.ProvenanceOf(s.Runs("d9")[0]).Edges {
			if edge.Stale {
				t.Errorf("%+v is stale after the repair", edge)
			}
		}
	})
}

func TestAHeldConsumerWaitsThroughItsProducersFailure(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: p, %s, tasks: [{name: t, bash: "test {{ ti.try_number }} != 2", outlets: [a]}]}, {name: c, on_datasets: [a], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1))
		consumer := s.Succeeded("c", 1)[0]
		producer := s.Succeeded("p", 1)[0]
		s.Operate(producer, "clear", "acrossDags: true")
		s.Await("p", "FAILED")
		if said := expectWhy(s.Client, consumer.ID, "HOLD p/t@1", " TASK_FAILED p/t@1 root")[0].Message; !strings.Contains(said, "has failed since") {
			t.Errorf("why says %q", said)
		}
		s.Operate(producer, "clear", "")
		s.Succeeded("p", 1)
		s.LetSchedulerCatchUp()
		s.ExpectOutline(s.Succeeded("c", 1)[0], "t SUCCESS 2")
		servertest.ExpectText(t, "updates consumed", len(s.ProvenanceOf(consumer).Updates), "1")
	})
}

func TestAnotherRunOfTheIntervalDoesNotStandInForAClearedProducer(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: p, %[1]s, tasks: [{name: t, external: true}]}, {name: again, schedule: "@daily", tasks: [{name: t, trigger_dag: p}]},
			{name: by_run, %[1]s, needs: [{dag: p}], tasks: [{name: t}]},
			{name: by_task, %[1]s, tasks: [{name: t, needs: [{dag: p, task: t}]}]},
			{name: lenient_run, %[1]s, needs: [{dag: p, allowed_states: [failed]}], tasks: [{name: t}]},
			{name: lenient_task, %[1]s, needs: [{dag: p, task: t, allowed_states: [failed]}], tasks: [{name: t}]},
			{name: sensor, %[1]s, tasks: [{name: t, wait_for: p}]}]`, servertest.InJuly("@daily", 1, 1))
		strict, lenient := []string{"by_run", "by_task"}, []string{"lenient_run", "lenient_task", "sensor"}
		expect := func(state string, dags ...string) {
			t.Helper()
			s.LetSchedulerCatchUp()
			for _, dag := range dags {
				s.Await(dag, state)
			}
		}
		producer := s.Await("p", "RUNNING")[0]
		reportDone(s, s.AwaitTask(producer, "t", "DEFERRED"))
		expect("SUCCESS", slices.Concat(strict, lenient)...)
		s.TriggerDay("again", 1)
		reportDone(s, s.AwaitTask(s.Await("p", "SUCCESS", "RUNNING")[1], "t", "DEFERRED"))
		s.Succeeded("p", 2)

		s.Operate(producer, "clear", "acrossDags: true")
		expect("WAITING", slices.Concat(strict, lenient)...)
		expectWhy(s.Client, s.Runs("by_run")[0].ID, "HOLD p@1", " EXTERNAL p/t@1")
		s.Operate(producer, "markTasks", `tasks: ["t"], state: FAILED`)
		expect("SUCCESS", lenient...)
		expect("WAITING", strict...)
		s.Operate(producer, "clear", "")
		reportDone(s, s.AwaitTask(producer, "t", "DEFERRED"))
		expect("SUCCESS", strict...)
		servertest.ExpectText(t, "holds left", s.State.Store.Read.Hold.Query().CountX(t.Context()), "0")
	})
}

func TestClearingAChildAcrossDagsHasItsParentWaitAgain(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: child, tasks: [{name: first}, {name: t, upstream: [first], bash: "test {{ ti.try_number }} = 2"}]},
			{name: parent, tasks: [{name: call, trigger_dag: {dag: child, wait: true}}, {name: next, upstream: [call]}]}]`)
		s.Trigger("parent")
		s.Await("parent", "FAILED")
		s.Operate(s.Await("child", "FAILED")[0], "clear", `tasks: ["t"], acrossDags: true`)
		s.ExpectOutline(s.Succeeded("parent", 1)[0], "call SUCCESS 2, next SUCCESS 1")
		s.ExpectOutline(s.Succeeded("child", 1)[0], "first SUCCESS 1, t SUCCESS 2")
	})
}

func TestBackfillFillsInWhatItNeedsFirst(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: raw, schedule: "@daily", tasks: [{name: t, bash: "test {{ ds }}/{{ ti.try_number }} != 2023-07-03/1", outlets: [raw]}]},
			{name: rates, schedule: "@daily", tasks: [{name: t}]},
			{name: clean, schedule: "@daily", needs: [{dataset: raw}], tasks: [{name: t, wait_for: {dag: rates, execution_delta: 1d}}]},
			{name: report, schedule: "@daily", needs: [{dag: clean, lookback: 1d}], tasks: [{name: t}]}]`)
		s.TriggerDay("raw", 2)
		s.TriggerDay("raw", 3)
		s.Await("raw", "SUCCESS", "FAILED")
		const want = "[rates 01C 02C 03C; raw 02K 03R 04C; clean 02C 03C 04C; report 03C 04C;]"
		servertest.ExpectText(t, "a dry run", s.BackfillJuly("report", 3, 4, "upstream: true, dryRun: true"), want)
		s.Succeeded("clean", 0)
		servertest.ExpectText(t, "the plans", s.BackfillJuly("report", 3, 4, "upstream: true"), want)
		servertest.ExpectText(t, "provenance", sourcesOf(s.Client, s.Succeeded("report", 2)[1]), "[clean@3 clean@4 rates@2 rates@3 raw@3 raw@4]")
	})
}

func TestBackfillReachesProducersThroughDagsThatDatasetsStart(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: raw, schedule: "@daily", tasks: [{name: t, outlets: [raw]}]},
			{name: clean, on_datasets: [raw], tasks: [{name: t, outlets: [clean]}]},
			{name: by_dataset, schedule: "@daily", needs: [{dataset: clean}], tasks: [{name: t}]},
			{name: by_dag, schedule: "@daily", needs: [{dag: clean}], tasks: [{name: t}]}]`)
		servertest.ExpectText(t, "the plans", s.BackfillJuly("by_dataset", 1, 2, "upstream: true, downstream: false"), "[raw 01C 02C; by_dataset 01C 02C;]")
		s.Succeeded("by_dataset", 2)
		servertest.ExpectText(t, "the plans", s.BackfillJuly("by_dag", 2, 3, "upstream: true"), "[raw 02K 03C; by_dag 02C 03C;]")
		s.Succeeded("by_dag", 2)
	})
}

func TestBackfillGoesOnToConsumersOnlyIfAsked(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: p, schedule: "@daily", tasks: [{name: t, outlets: [a]}]}, {name: c, on_datasets: [a], tasks: [{name: t}]}]`)
		s.BackfillJuly("p", 1, 2, "downstream: false")
		s.BackfillJuly("p", 3, 4, "downstream: true")
		s.Succeeded("p", 4)
		s.LetSchedulerCatchUp()
		servertest.ExpectText(t, "the consumer's intervals", spansOf(s.Succeeded("c", 2)), "[3-4 4-5]")
	})
}
