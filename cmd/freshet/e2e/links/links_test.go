package links_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func updateDays(s *servertest.Server, uri string, days ...int) {
	s.T.Helper()
	for _, day := range days {
		s.Update(uri, servertest.JulyDay(day), servertest.JulyDay(day+1))
	}
}

// spansOf writes the intervals of runs as days of July.
func spansOf(runs []servertest.Run) (spans []string) {
	for _, run := range runs {
		spans = append(spans, fmt.Sprintf("%d-%d", run.DataIntervalStart.Day(), run.DataIntervalEnd.Day()))
	}
	return spans
}

// sourcesOf lists a run's provenance as DAG@day, sorted.
func sourcesOf(c servertest.Client, run servertest.Run) (sources []string) {
	c.T.Helper()
	for _, source := range c.ProvenanceOf(run).Runs {
		sources = append(sources, fmt.Sprintf("%s@%d", source.Dag.Name, source.LogicalDate.Day()))
	}
	slices.Sort(sources)
	return sources
}

func pendingCount(s *servertest.Server, dag string) int {
	s.T.Helper()
	var data struct {
		Dag struct{ PendingUpdates struct{ TotalCount int } }
	}
	s.Do(`query($dag: String!) { dag(name: $dag) { pendingUpdates { totalCount } } }`, servertest.Vars{"dag": dag}, &data)
	return data.Dag.PendingUpdates.TotalCount
}

func TestUpdatesBecomeRunsByTheirOrderAlone(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		updateDays(s, "a", 20) // before any of them is registered
		conditions := map[string]string{"one": `[a]`, "all": `[a, b]`, "any": `{any: [a, b]}`, "nested": `{any: [c, {all: [a, b]}]}`, "paired": `[a, b], match: interval`}
		for name, condition := range conditions {
			s.Apply(`[{name: %[1]s, on_datasets: %[2]s, tasks: [{name: t}]}, {name: %[1]s_paused, paused: true, on_datasets: %[2]s, tasks: [{name: t}]}]`, name, condition)
		}
		updateDays(s, "a", 1, 2)
		s.Restart()
		updateDays(s, "b", 2, 3)
		updateDays(s, "c", 5)
		updateDays(s, "a", 4)
		s.LetSchedulerCatchUp()
		servertest.ExpectText(t, "runs and pending updates while paused", []int{len(s.Runs("any_paused")), pendingCount(s, "any_paused")}, "[0 5]")
		for name, want := range map[string]struct {
			spans   string
			pending int
		}{"one": {"1-2 2-3 4-5", 0}, "all": {"1-3 3-5", 0}, "any": {"1-2 2-3 2-3 3-4 4-5", 0}, "nested": {"1-3 3-6", 1}, "paired": {"2-3", 3}} {
			s.SwitchDag("unpauseDag", name+"_paused")
			for _, dag := range []string{name, name + "_paused"} {
				servertest.ExpectText(t, dag, spansOf(s.Succeeded(dag, len(strings.Fields(want.spans)))), "["+want.spans+"]")
				servertest.ExpectText(t, "pending for "+dag, pendingCount(s, dag), fmt.Sprint(want.pending))
			}
		}
	})
}

func TestALaterUpdateOfAnIntervalRerunsItsRun(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, on_datasets: [a, b], match: interval, tasks: [{name: t}]}`)
		updateDays(s, "a", 1)
		updateDays(s, "b", 1)
		run := s.Succeeded("d", 1)[0]
		updateDays(s, "b", 1)
		s.Until("the second try", func() bool { return s.Outline(run) == "t SUCCESS 2" })
		servertest.ExpectText(t, "runs and pending updates", []int{len(s.Succeeded("d", 1)), pendingCount(s, "d")}, "[1 0]")
		if stale := impactOf(s.Client, `of: {dataset: "b"}`).Stale; len(stale) > 0 {
			t.Errorf("a run that has been rerun is stale: %+v", stale)
		}
	})
}

func TestABatchGathersWhileARunIsUnderWay(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, on_datasets: [a], match: batch, tasks: [{name: t, external: true}]}`)
		updateDays(s, "a", 1)
		first := s.AwaitTask(s.Await("d", "RUNNING")[0], "t", "DEFERRED")
		updateDays(s, "a", 2, 3)
		s.Restart()
		updateDays(s, "a", 4)
		expectWhy(s.Client, dagID(s.Client, "d"), "NOT_DUE d", " EXTERNAL d/t@1")
		reportDone(s, first)
		servertest.ExpectText(t, "intervals", spansOf(s.Await("d", "SUCCESS", "RUNNING")), "[1-2 2-5]")
	})
}

func TestARunCanBeDatedByItsLastUpdate(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, on_datasets: [a, b], match: batch, dated_by_update: true, tasks: [{name: t}]}`)
		updateDays(s, "a", 1)
		updateDays(s, "b", 2)
		runs := s.Succeeded("d", 1)
		servertest.ExpectText(t, "the interval", spansOf(runs), "[1-3]")
		var data struct {
			Dataset struct {
				Updates servertest.Connection[struct{ At time.Time }]
			}
		}
		s.Do(`{ dataset(uri: "b") { updates { edges { node { at } } } } }`, nil, &data)
		if at := data.Dataset.Updates.Nodes()[0].At; !runs[0].LogicalDate.Equal(at) {
			t.Errorf("the run is dated %s, and its last update came at %s", runs[0].LogicalDate, at)
		}
	})
}

func reportDone(s *servertest.Server, task servertest.Task) {
	s.T.Helper()
	s.Do(`mutation($id: ID!) { reportTask(task: $id, state: SUCCESS) }`, servertest.Vars{"id": task.ID}, nil)
}

func TestOutletsClaimOnlyWhatEveryDatasetCovered(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: join, on_datasets: [a, b], tasks: [{name: t, outlets: [joined]}]},
			{name: by_dataset, %[1]s, needs: [{dataset: joined}], tasks: [{name: t}]},
			{name: by_dag, %[1]s, needs: [{dag: join}], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 3))
		updateDays(s, "a", 1, 3)
		s.Update("b", servertest.JulyDay(1), servertest.JulyDay(4))
		servertest.ExpectText(t, "the join's interval", spansOf(s.Succeeded("join", 1)), "[1-4]")
		s.LetSchedulerCatchUp()
		s.Await("by_dataset", "SUCCESS", "WAITING", "SUCCESS")
		s.Await("by_dag", "SUCCESS", "WAITING", "SUCCESS")
		updateDays(s, "a", 2)
		updateDays(s, "b", 9)
		s.Succeeded("by_dataset", 3)
		s.Succeeded("by_dag", 3)
	})
}

func TestAScheduleAndDatasetsEachStartRuns(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, %s, on_datasets: [a], tasks: [{name: t}]}`, servertest.InJuly("@daily", 1, 1))
		updateDays(s, "a", 1)
		runs := s.Succeeded("d", 2)
		servertest.ExpectText(t, "kinds", servertest.Tally([]string{runs[0].Kind, runs[1].Kind}), "map[DATASET:1 SCHEDULED:1]")
		s.Refused(servertest.ApplyDags, servertest.Vars{"source": `{name: e, on_datasets: [a, b], tasks: [{name: t, bash: "echo {{ ds }}"}]}`}, "INVALID_DAG", "match")
	})
}

func TestAnEditedConditionDropsTheUpdatesThatItNoLongerNames(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, on_datasets: [a, b, c], tasks: [{name: t}]}`)
		updateDays(s, "a", 1)
		updateDays(s, "b", 5)
		s.Apply(`{name: d, on_datasets: [b], tasks: [{name: t}]}`)
		servertest.ExpectText(t, "intervals", spansOf(s.Succeeded("d", 1)), "[5-6]")
	})
}

func TestOnlyTheSuccessOfEveryInstanceUpdatesAnOutlet(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: p, tasks: [{name: all, expand: {x: [0, 0, 0]}, bash: "exit {{ item.x }}", outlets: [all]},
				{name: some, expand: {x: [0, 1]}, bash: "exit {{ item.x }}", outlets: [some]}, {name: skips, bash: exit 99, outlets: [some]}]},
			{name: of_all, on_datasets: [all], tasks: [{name: t}]}, {name: of_some, on_datasets: [some], tasks: [{name: t}]}]`)
		s.Trigger("p")
		s.Await("p", "FAILED")
		s.LetSchedulerCatchUp()
		s.Succeeded("of_all", 1)
		s.Succeeded("of_some", 0)
	})
}

func TestTemplatesReadUpdatesAndXComsOfOtherDags(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`
name: p
tasks:
  - {name: t, outlets: [a], bash: 'echo "rows=7" >> "$FRESHET_DETAILS"; echo made-{{ ds }}'}
---
name: c
on_datasets: [a, b]
match: update
tasks:
  - name: events
    bash: echo {% for uri in ['a', 'b'] %}{% for e in triggering_dataset_events[uri] %} {{ e.uri }}:{{ e.extra.rows }}:{{ e.source_dag_id or 'outside' }}{% endfor %}{% endfor %}
  - {name: pull, bash: "echo {{ ti.xcom_pull(dag_id='p', task_ids='t') }}"}
---
name: unlinked
tasks:
  - {name: pull, bash: "echo {{ ti.xcom_pull(dag_id='p', task_ids='t', default='none') }}"}`)
		s.TriggerDay("p", 3)
		s.Succeeded("p", 1)
		s.Do(`mutation($at: Time) { updateDataset(uri: "b", dataIntervalEnd: $at, details: {rows: 9}) { id } }`, servertest.Vars{"at": servertest.JulyDay(1)}, nil)
		run := s.Succeeded("c", 1)[0]
		var last struct {
			Dataset struct {
				LastUpdate struct {
					Run struct{ Dag struct{ Name string } }
				}
			}
		}
		s.Do(`{ dataset(uri: "a") { lastUpdate { run { conf dag { name } } } } }`, nil, &last)
		servertest.ExpectText(t, "the update's producer", last.Dataset.LastUpdate.Run.Dag.Name, "p")
		servertest.ExpectText(t, "the events", s.ResultOf(run, "events"), "a:7:p b:9:outside")
		servertest.ExpectText(t, "the XCom of the run consumed", s.ResultOf(run, "pull"), "made-2023-07-03")
		same, other := s.TriggerDay("unlinked", 3), s.TriggerDay("unlinked", 4)
		servertest.ExpectText(t, "XComs by date", []string{s.ResultOf(same, "pull"), s.ResultOf(other, "pull")}, "[made-2023-07-03 none]")
		servertest.ExpectText(t, "provenance", [][]string{sourcesOf(s.Client, same), sourcesOf(s.Client, other)}, "[[p@3] []]")
	})
}

func TestEachParentTaskHasOneChild(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: child, tasks: [{name: t, bash: "test {{ params.n }} != 3"}]},
			{name: parent, %s, tasks: [
				{name: a, trigger_dag: {dag: child, conf: {n: 1}, wait: true}},
				{name: b, trigger_dag: {dag: child, conf: {n: 2}, wait: true, reset: false}},
				{name: c, trigger_dag: {dag: child, conf: {n: 3}, wait: true}, retries: 1, retry_delay: 1ms}]}]`, servertest.InJuly("@daily", 1, 1))
		parent := s.Await("parent", "FAILED")[0]
		children := s.Await("child", "SUCCESS", "SUCCESS", "FAILED")
		servertest.ExpectText(t, "the children's intervals", spansOf(children), "[1-2 1-2 1-2]")
		s.ExpectOutline(parent, "a SUCCESS 1, b SUCCESS 1, c FAILED 2")
		expectWhy(s.Client, parent.ID, "TASK_FAILED parent/c@1", " WAITING child@1", "  TASK_FAILED child/t@1 root")
		s.Operate(parent, "clear", `tasks: ["a", "b"]`)
		s.Await("parent", "FAILED")
		s.ExpectOutline(s.Await("child", "SUCCESS", "SUCCESS", "FAILED")[0], "t SUCCESS 2")
		s.ExpectOutline(children[1], "t SUCCESS 1")
	})
}

func TestWaitForFollowsItsTargetsState(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, %s, tasks: [
			{name: exact, wait_for: {dag: up, tasks: [good]}},
			{name: delta, wait_for: {dag: up, tasks: [good], execution_delta: 1d}},
			{name: dates, wait_for: {dag: up, group: g, logical_dates: ["{{ ds }}", "{{ yesterday_ds }}"]}},
			{name: failing, wait_for: {dag: up, tasks: [bad]}},
			{name: allowed, wait_for: {dag: up, allowed_states: [failed]}},
			{name: skipping, wait_for: {dag: up, tasks: [skips], skipped_states: [skipped]}},
			{name: checked, wait_for: {dag: nowhere, check_existence: true}},
			{name: impatient, wait_for: {dag: nowhere, timeout: 10ms}}]}`, servertest.InJuly("@daily", 2, 2))
		run := s.Await("d", "RUNNING")[0]
		s.AwaitTask(run, "impatient", "FAILED")
		s.Restart()
		s.Apply(`{name: up, %s, tasks: [{name: good}, {name: bad, bash: exit 1}, {name: skips, bash: exit 99}, {name: g, tasks: [{name: x}, {name: y}]}]}`, servertest.InJuly("@daily", 1, 2))
		s.Await("d", "FAILED")
		s.ExpectOutline(run, "allowed SUCCESS 1, checked FAILED 1, dates SUCCESS 1, delta SUCCESS 1, exact SUCCESS 1, failing FAILED 1, impatient FAILED 1, skipping SKIPPED 1")
		servertest.ExpectText(t, "provenance", sourcesOf(s.Client, run), "[up@1 up@2]")
	})
}

func TestEveryKindOfWaitSurvivesARestartWithNoSlot(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: up, %[1]s, tasks: [{name: t, external: true, outlets: [a]}]},
			{name: child, tasks: [{name: t, needs: [{dag: up}]}]},
			{name: run_needs, %[1]s, needs: [{dag: up}, {dag: up, task: t}, {dataset: a}], tasks: [{name: t}]},
			{name: tasks_wait, %[1]s, tasks: [{name: needs, needs: [{dataset: a}]}, {name: sensor, wait_for: up}, {name: parent, trigger_dag: {dag: child, wait: true}}]},
			{name: consumer, on_datasets: [a, b], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1))
		updateDays(s, "b", 1)
		up := s.Await("up", "RUNNING")[0]
		for round := 1; round <= 2; round++ { // the second time, they are held by a clear
			task := s.AwaitTask(up, "t", "DEFERRED")
			s.Await("child", "WAITING")
			s.Restart()
			s.LetSchedulerCatchUp()
			s.Await("run_needs", "WAITING")
			reportDone(s, task)
			for _, name := range []string{"run_needs", "child", "consumer"} {
				s.ExpectOutline(s.Succeeded(name, 1)[0], fmt.Sprint("t SUCCESS ", round))
			}
			s.ExpectOutline(s.Succeeded("tasks_wait", 1)[0], fmt.Sprintf("needs SUCCESS %[1]d, parent SUCCESS %[1]d, sensor SUCCESS %[1]d", round))
			s.Operate(up, "clear", "acrossDags: true")
		}
	}, servertest.Slots(0))
}

func TestATriggeredDateLiesBetweenStartDateAndEndDate(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`{name: d, %s, paused: true, tasks: [{name: t}]}`, servertest.InJuly("@daily", 2, 3))
	for day, bound := range map[int]string{1: "start_date", 4: "end_date"} {
		s.Refused(`mutation($date: Time) { triggerDag(dag: "d", logicalDate: $date) { id } }`, servertest.Vars{"date": servertest.JulyDay(day)}, "BAD_INPUT", bound)
	}
	offTimetable := s.Trigger("d", servertest.Vars{"date": "2023-07-04T12:00:00Z"})
	servertest.ExpectText(t, "the intervals", spansOf([]servertest.Run{s.TriggerDay("d", 2), s.TriggerDay("d", 3), offTimetable}), "[2-3 3-4 3-4]")
	s.Trigger("d") // with no date, as in Airflow
}

// A backfill must not do for each past date what is meant for the present alone, such as replacing the current table.
func TestLatestOnlySkipsInABackfillButNotInATriggeredRun(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`{name: d, schedule: "@daily", tasks: [{name: l, latest_only: true}, {name: t, upstream: l}]}`)
	s.BackfillJuly("d", 1, 1, "")
	s.TriggerDay("d", 2)
	runs := s.Succeeded("d", 2)
	s.ExpectOutline(runs[0], "l SUCCESS 1, t SKIPPED 0")
	s.ExpectOutline(runs[1], "l SUCCESS 1, t SUCCESS 1")
}

func TestARestartDoesNotTimeOutATaskThatWaitsWithoutARunner(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`[{name: child, tasks: [{name: t, external: true, execution_timeout: 1h}]},
		{name: parent, tasks: [{name: t, trigger_dag: {dag: child, wait: true}, execution_timeout: 1h}]}]`)
	s.Trigger("parent")
	task := s.AwaitTask(s.Await("child", "RUNNING")[0], "t", "DEFERRED")
	s.Restart()
	s.LetSchedulerCatchUp()
	s.Await("parent", "RUNNING")
	reportDone(s, task)
	s.Succeeded("parent", 1)
}
