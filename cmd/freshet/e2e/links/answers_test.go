package links_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/ent/intercept"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/explain"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestWhyExplainsEachIntervalThatLacksAnUpdate(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: pair, on_datasets: [a, b], match: interval, tasks: [{name: t}]},
			{name: weekly, schedule: "@weekly", needs: [{dag: pair}], tasks: [{name: t}]}]`)
		updateDays(s, "a", 2)
		updateDays(s, "b", 3)
		lines := expectWhy(s.Client, dagID(s.Client, "pair"), "NOT_DUE pair", " DATASET b root", "NOT_DUE pair", " DATASET a root")
		if !strings.Contains(lines[1].Message, "for 2023-07-02") || !strings.Contains(lines[3].Message, "for 2023-07-03") {
			t.Errorf("%q and %q do not name the days that lack them", lines[1].Message, lines[3].Message)
		}
		// The week holds an update of each dataset, but no interval in it does.
		expectWhy(s.Client, s.TriggerDay("weekly", 2).ID, "NOT_DUE pair@2",
			" NOT_DUE pair", "  DATASET b root", " NOT_DUE pair", "  DATASET a root", " NOT_DUE pair", "  DATASET a root", "  DATASET b root")
	})
}

func TestWhyTellsOfIntervalsThatWillNeverBePaired(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: noon, schedule: "0 12 * * *", tasks: [{name: t, outlets: [b]}]}, {name: daily, schedule: "@daily", tasks: [{name: t, outlets: [c]}]},
			{name: unequal, on_datasets: [a, b], match: interval, tasks: [{name: t}]}]`)
		s.TriggerDay("daily", 2)
		s.Succeeded("daily", 1)
		s.Apply(`{name: latecomer, on_datasets: [a, c], match: interval, tasks: [{name: t}]}`)
		updateDays(s, "a", 2)
		for name, want := range map[string][2]string{"unequal": {"b", "pairs only equal ones"}, "latecomer": {"c", "registered later"}} {
			if lines := expectWhy(s.Client, dagID(s.Client, name), "NOT_DUE "+name, " DATASET "+want[0]+" root"); !strings.Contains(lines[1].Message, want[1]) {
				t.Errorf("%q does not say %q", lines[1].Message, want[1])
			}
		}
		s.Operate(s.Runs("daily")[0], "clear", "")
		s.Succeeded("latecomer", 1)
	})
}

func TestTheRootOfATimeoutIsWhatWasWaitedFor(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: up, %s, tasks: [{name: t, bash: "test {{ ti.try_number }} = 2"}]}`, servertest.InJuly("@daily", 1, 1))
		up := s.Await("up", "FAILED")[0]
		const sensor = `dag: up, failed_states: [queued]`
		s.Apply(`[{name: by_run, %[1]s, needs: [{dag: up, timeout: 1ms}], tasks: [{name: t}]},
			{name: by_task, %[1]s, tasks: [{name: t, needs: [{dag: up, timeout: 1ms}]}]},
			{name: by_dates, %[1]s, tasks: [{name: t, wait_for: {%[2]s, logical_dates: ["{{ ds }}"], timeout: 1ms}}]},
			{name: by_run_timeout, %[1]s, run_timeout: 500ms, tasks: [{name: t, wait_for: {%[2]s}}]},
			{name: canceled, %[1]s, needs: [{dag: up}], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1), sensor)
		tops := map[string]string{"by_run": "RUN_FAILED by_run@1", "by_task": "TASK_FAILED by_task/t@1", "by_dates": "TASK_FAILED by_dates/t@1",
			"by_run_timeout": "RUN_FAILED by_run_timeout@1"}
		for name, top := range tops {
			expectWhy(s.Client, s.Await(name, "FAILED")[0].ID, top, " WAITING up@1", "  TASK_FAILED up/t@1 root")
		}
		canceled := s.Await("canceled", "WAITING")[0]
		s.Operate(canceled, "cancelRun", "")
		expectWhy(s.Client, canceled.ID, "RUN_FAILED canceled@1 root", "WAITING up@1", " TASK_FAILED up/t@1 root")
		s.Operate(up, "clear", "")
		for name, top := range tops {
			expectWhy(s.Client, s.Runs(name)[0].ID, top+" root")
		}
	})
}

func TestExecutionTimeoutLimitsOneTryOfAWaitAndTimeoutAll(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: up, tasks: [{name: t}]},
			{name: d, tasks: [{name: t, execution_timeout: 2h, retries: 5, retry_delay: 0, wait_for: {dag: up, timeout: 5h}}]}]`)
		run := s.Trigger("d")
		expectTry := func(state string, number int) (found servertest.Task) {
			t.Helper()
			s.Until(fmt.Sprint("try ", number, " to be ", state), func() bool {
				found = s.Tasks(run)[0]
				return found.State == state && found.TryNumber == number
			})
			s.LetSchedulerCatchUp()
			servertest.ExpectText(t, "the try", s.Tasks(run)[0].TryNumber, fmt.Sprint(number))
			return found
		}
		expectTry("DEFERRED", 1)
		for _, step := range []struct {
			moment string
			try    int
		}{{"01 01:59", 1}, {"01 02:00", 2}, {"01 03:59", 2}, {"01 04:00", 3}} {
			restartAt(s, step.moment)
			expectTry("DEFERRED", step.try)
		}
		restartAt(s, "01 05:00")
		if failed := expectTry("FAILED", 3); !strings.HasPrefix(failed.Error, "timed out after 5h") {
			t.Errorf("it failed with %q", failed.Error)
		}
	}, stoppedAt("01 00:00"), servertest.Slots(0))
}

func TestProvenanceLeavesOutWhatTheTasksBesideAProducerConsumed(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: x, %[1]s, tasks: [{name: t}]}, {name: y, %[1]s, tasks: [{name: t}]}, {name: z, %[1]s, tasks: [{name: t}]},
			{name: one, tasks: [{name: t}]}, {name: other, tasks: [{name: t}]}, {name: item, tasks: [{name: t}]},
			{name: p, %[1]s, needs: [{dag: z}], tasks: [{name: first, needs: [{dag: x}]}, {name: made, upstream: [first], outlets: [a]}, {name: beside, wait_for: y},
				{name: call_one, trigger_dag: {dag: one, wait: true}}, {name: call_other, trigger_dag: {dag: other, wait: true}},
				{name: call_items, expand: {n: [1, 2]}, trigger_dag: {dag: item, wait: true}}]},
			{name: by_dataset, on_datasets: [a], tasks: [{name: t}]},
			{name: by_both, %[1]s, needs: [{dag: by_dataset}, {dag: p, task: call_one}], tasks: [{name: t}]},
			{name: by_run, %[1]s, needs: [{dag: p}], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1))
		servertest.ExpectText(t, "all of a run", sourcesOf(s.Client, s.Succeeded("by_run", 1)[0]), "[item@1 item@1 one@1 other@1 p@1 x@1 y@1 z@1]")
		servertest.ExpectText(t, "one task", sourcesOf(s.Client, s.Succeeded("by_dataset", 1)[0]), "[p@1 x@1 z@1]")
		servertest.ExpectText(t, "two tasks, at different distances", sourcesOf(s.Client, s.Succeeded("by_both", 1)[0]), "[by_dataset@1 one@1 p@1 x@1 z@1]")
		servertest.ExpectText(t, "a child", sourcesOf(s.Client, s.Runs("one")[0]), "[p@1 z@1]")
		items := s.Runs("item")
		servertest.ExpectText(t, "a child of a mapped task", sourcesOf(s.Client, items[0]), "[p@1 z@1]")
		s.Operate(items[0], "clear", "")
		s.Succeeded("item", 2)
		servertest.ExpectText(t, "stale once a child is redone", sortedLines(impactOf(s.Client, "id: "+items[0].ID).Stale), "[ by_run@1 p/call_items@1]")
	})
}

func TestProvenanceLeavesOutATaskThatATriggerRuleDidNotWaitFor(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`[{name: p, tasks: [{name: quick}, {name: slow, needs: [{dataset: late}]}, {name: t, upstream: [quick, slow], trigger_rule: one_success, outlets: [a]}]},
		{name: c, on_datasets: [a], tasks: [{name: t}]}]`)
	s.Trigger("p")
	run := s.Succeeded("c", 1)[0]
	s.Update("late", "", "")
	s.Succeeded("p", 1)
	servertest.ExpectText(t, "the edges", len(s.ProvenanceOf(run).Edges), "1")
}

func TestImpactNamesEveryOwnerAndOutsideJobDownstream(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: p, owner: own, tasks: [{name: t, bash: exit 1, outlets: ["s3://raw"]}, {name: after, upstream: [t], owner: colleague}]},
			{name: c, owner: dag_owner, on_datasets: ["s3://raw"], tasks: [{name: t, owner: task_owner}]},
			{name: later, owner: not_yet_due, schedule: "@yearly", needs: [{dataset: "s3://model"}], tasks: [{name: t}]},
			{name: watch, owner: promiser, freshness: [{dataset: "s3://model", max_age: 1d}]},
			{name: apart, owner: nobody, tasks: [{name: t}]}]`)
		s.Do(`mutation { reportLineage(events: [{eventTime: "2024-01-01T00:00:00Z", producer: "https://example.com", schemaURL: "https://example.com",
			job: {namespace: "spark", name: "train"}, inputs: [{namespace: "s3", name: "raw"}], outputs: [{namespace: "s3", name: "model"}]}]) { accepted } }`, nil, nil)
		s.Trigger("p")
		for _, origin := range []string{"id: " + s.Await("p", "FAILED")[0].ID, `of: {dag: "p"}`} {
			s.ExpectData(`{ impact(`+origin+`) { owners jobs } }`,
				`{'impact':{'owners':['colleague','dag_owner','not_yet_due','promiser','task_owner'],'jobs':['spark/train']}}`)
		}
		s.Trigger("later")
		s.Await("later", "WAITING")
		s.ExpectData(`{ impact(of: {job: "spark/train"}) { blocked { dagName } owners jobs } }`,
			`{'impact':{'blocked':[{'dagName':'later'}],'owners':['not_yet_due','promiser'],'jobs':[]}}`)
	})
}

func TestImpactFindsWhatIsStaleBeyondThoseThatCaughtUp(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: p, %[1]s, tasks: [{name: t, outlets: [a]}]},
			{name: anew, on_datasets: [a], tasks: [{name: t, outlets: [b]}]},
			{name: again, on_datasets: [b], match: interval, tasks: [{name: t, outlets: [c]}]},
			{name: far, %[1]s, needs: [{dataset: c}], tasks: [{name: t}]},
			{name: farther, %[1]s, needs: [{dag: far}], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1))
		s.Succeeded("farther", 1)
		run := s.Succeeded("p", 1)[0]
		expectStale := func(want string) {
			t.Helper()
			for _, origin := range []string{"id: " + run.ID, `of: {dag: "p"}`, `of: {dataset: "a"}`, `of: {dag: "anew"}`} {
				servertest.ExpectText(t, origin, sortedLines(impactOf(s.Client, origin).Stale), want)
			}
		}
		expectStale("[]")
		s.Operate(run, "clear", "")
		s.Until("the second update of c", func() bool {
			return strings.Contains(s.RawAnswer(`{ dataset(uri: "c") { updates { totalCount } } }`), `"totalCount":2`)
		})
		s.Succeeded("again", 1)
		expectStale("[ farther@1 far@1]")
		s.Operate(s.Runs("far")[0], "clear", "")
		s.Succeeded("far", 1)
		expectStale("[farther@1]")
		s.Operate(s.Runs("farther")[0], "clear", "")
		s.Succeeded("farther", 1)
		expectStale("[]")
	})
}

func TestRisksHasADatasetWhoseNextUpdateWillBeLate(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: by_hand, freshness: [{dataset: a, max_age: 20m}], tasks: [{name: t, external: true, outlets: [a]}]},
			{name: daily, schedule: "@daily", freshness: [{dataset: b, by: "08:20"}], tasks: [{name: t, outlets: [b]}]},
			{name: often, schedule: "*/5 * * * *", freshness: [{dataset: c, max_age: 1h}], tasks: [{name: t, external: true, outlets: [c]}]},
			{name: outside, freshness: [{dataset: d, max_age: 20m}]}]`)
		servertest.ExpectText(t, "with a schedule that fires too late", currentRisks(s), "[daily/b missed=false]")
		fail := func(run servertest.Run) {
			s.Do(`mutation($id: ID!) { reportTask(task: $id, state: FAILED) }`, servertest.Vars{"id": s.AwaitTask(run, "t", "DEFERRED").ID}, nil)
		}
		reportDone(s, s.AwaitTask(s.Trigger("often", servertest.Vars{"date": servertest.JulyDay(1)}), "t", "DEFERRED"))
		s.Succeeded("often", 1)
		fail(s.Trigger("often"))
		fail(s.Trigger("by_hand"))
		servertest.ExpectText(t, "after the failures", currentRisks(s), "[by_hand/a missed=false daily/b missed=false]")
	}, stoppedAt("01 08:00"), servertest.Slots(0))
}

func TestAPromiseThatCannotBeReadFailsTheAnswer(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`{name: watch, freshness: [{dataset: a, max_age: 1ms}]}`)
	failure, broken := errors.New("the disk failed"), s.State.Store.NewReader()
	broken.Intercept(intercept.Func(func(context.Context, intercept.Query) error { return failure }))
	risks, err := explain.Ask(authz.With(t.Context(), authz.Root("test")), s.State.Answers, func(e *explain.Explainer) ([]*explain.Risk, error) {
		e.Graphs = catalog.NewGraphs(broken)
		return e.Risks(e.DB.Deadline.Query(), 10)
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %d risks and %v, want the failure", len(risks), err)
	}
}

func TestEventsTakesPatternsOfDags(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`[{name: other, tasks: [{name: t}]}, {name: ts_a, tasks: [{name: t}]}]`)
	s.Update("a", "", "")
	s.Apply(`{name: named, tasks: [{name: t}]}`)
	stream := s.Subscribe(`subscription { events(dags: ["ts_*", "named"], after: "0") { dagName } }`, nil)
	for _, want := range []string{"ts_a", "named"} {
		var data struct{ Events struct{ DagName string } }
		if err := stream.Next(&data); err != nil || data.Events.DagName != want {
			t.Fatalf("got %+v and %v, want an event of %s", data, err, want)
		}
	}
	if err := s.Subscribe(`subscription { eventBatches(dags: ["ts_.+"]) { dagName } }`, nil).Next(nil); err == nil || !strings.HasPrefix(err.Error(), "BAD_INPUT") {
		t.Errorf("a regular expression gives %v", err)
	}
}
