package links_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func july(uri string, from, to int) servertest.Vars {
	return servertest.Vars{"uri": uri, "from": servertest.JulyDay(from), "to": servertest.JulyDay(to)}
}

const (
	intervalsQuery  = `query($uri: String!, $from: Time!, $to: Time!) { dataset(uri: $uri) { intervals(from: $from, to: $to) { start end state dagName } } }`
	refreshMutation = `mutation($uri: String!, $from: Time!, $to: Time!, $dry: Boolean) {
		refreshDataset(uri: $uri, from: $from, to: $to, dryRun: $dry) { steps { dagName logicalDate action cause tasks } unmade { message } } }`
)

// states gives the first letter of each interval's state.
func states(c servertest.Client, period servertest.Vars) (letters string) {
	var data struct {
		Dataset struct{ Intervals []struct{ State string } }
	}
	c.Do(intervalsQuery, period, &data)
	for _, one := range data.Dataset.Intervals {
		letters += one.State[:1]
	}
	return letters
}

func awaitStates(c servertest.Client, period servertest.Vars, want string) {
	c.T.Helper()
	c.Until(fmt.Sprint(period["uri"], " to be ", want), func() bool { return states(c, period) == want })
}

// refresh writes each step as "dag@day ACTION CAUSE [tasks]", and then each obstacle.
func refresh(c servertest.Client, period servertest.Vars, dry bool) string {
	c.T.Helper()
	var data struct {
		RefreshDataset struct {
			Steps []struct {
				DagName, LogicalDate, Action, Cause string
				Tasks                               []string
			}
			Unmade []struct{ Message string }
		}
	}
	c.Do(refreshMutation, servertest.Vars{"uri": period["uri"], "from": period["from"], "to": period["to"], "dry": dry}, &data)
	var lines []string
	for _, step := range data.RefreshDataset.Steps {
		lines = append(lines, fmt.Sprintf("%s@%s %s %s %v", step.DagName, step.LogicalDate[9:10], step.Action, step.Cause, step.Tasks))
	}
	for _, one := range data.RefreshDataset.Unmade {
		lines = append(lines, one.Message)
	}
	return strings.Join(lines, "; ")
}

func TestRefreshFollowsEveryKindOfLinkAndRunsNothingElse(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: d0, %[1]s, tasks: [{name: t, outlets: [a]}, {name: aside, outlets: [x]}]},
			{name: d1, %[1]s, needs: [{dataset: a}], tasks: [{name: t, bash: sleep 0.1, outlets: [b]}]},
			{name: d2, on_datasets: [b, x], match: interval, tasks: [{name: t, outlets: [c]}]},
			{name: d3, on_datasets: [c], tasks: [{name: t}]},
			{name: d4, %[1]s, needs: [{dag: d3}], tasks: [{name: t}]},
			{name: d5, %[1]s, tasks: [{name: before}, {name: t, upstream: [before], needs: [{dag: d4, task: t}]}]},
			{name: d6, %[1]s, tasks: [{name: wait, wait_for: d5}, {name: call, upstream: [wait], trigger_dag: {dag: d7, wait: true}},
				{name: t, upstream: [call], outlets: [z]}, {name: beside, upstream: [wait]}]},
			{name: d7, tasks: [{name: t, bash: sleep 0.1}]},
			{name: bystander, %[1]s, needs: [{dataset: a}], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 2))
		period := july("z", 1, 3)
		s.Succeeded("d6", 2)
		s.Succeeded("bystander", 2)
		servertest.ExpectText(t, "at first", states(s.Client, period)+refresh(s.Client, period, false), "PP")

		s.Operate(s.Succeeded("d0", 2)[0], "clear", `tasks: ["t"]`)
		s.Succeeded("d0", 2)
		want := "d1@1 REDO STALE [t]; d2@1 REDO STALE [t]; d3@1 REDO STALE [t]; d4@1 REDO STALE [t]; d5@1 REDO STALE [t]; " +
			"d6@1 REDO STALE [call t wait]; d7@1 REDO STALE [t]"
		servertest.ExpectText(t, "the preview", refresh(s.Client, period, true), want)
		servertest.ExpectText(t, "after the preview", states(s.Client, period), "SP")
		servertest.ExpectText(t, "the refresh", refresh(s.Client, period, false), want)
		servertest.ExpectText(t, "a second refresh at once", refresh(s.Client, period, false), "")
		awaitStates(s.Client, period, "PP")
		s.LetSchedulerCatchUp()
		var before servertest.Task
		for _, name := range []string{"d0", "d1", "d2", "d3", "d4", "d5", "d7", "d6"} {
			var again []servertest.Task
			for _, run := range s.Succeeded(name, 2) {
				if task := s.AwaitTask(run, "t", "SUCCESS"); task.TryNumber > 1 {
					again = append(again, task)
				}
			}
			if len(again) != 1 || again[0].TryNumber != 2 || again[0].StartedAt.Before(before.EndedAt) {
				t.Fatalf("%s ran again as %+v, after %+v", name, again, before)
			}
			before = again[0]
		}
		s.ExpectOutline(s.Runs("bystander")[0], "t SUCCESS 1")
	})
}

func TestRefreshMakesWhatIsMissingAndNamesWhatItCannot(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: raw, schedule: "@daily", needs: [{dataset: feed}], tasks: [{name: t, outlets: [a]}]},
			{name: mid, on_datasets: [a], tasks: [{name: t, outlets: [b]}]},
			{name: top, schedule: "@daily", tasks: [{name: t, needs: [{dataset: b}], outlets: [c]}]}]`)
		s.Update("feed", servertest.JulyDay(1), servertest.JulyDay(2))
		s.Update("feed", servertest.JulyDay(3), servertest.JulyDay(4))
		period := july("c", 1, 4)
		servertest.ExpectText(t, "the feed, cut by its updates", states(s.Client, july("feed", 1, 5)), "PMPM")
		servertest.ExpectText(t, "the refresh", refresh(s.Client, period, false), "raw@1 CREATE MISSING []; mid@1 FOLLOW MISSING []; top@1 CREATE MISSING []; "+
			"raw@3 CREATE MISSING []; mid@3 FOLLOW MISSING []; top@3 CREATE MISSING []; no task writes dataset feed: whatever does must report it")
		awaitStates(s.Client, period, "PMP")
		s.Succeeded("raw", 2)

		// A DAG that is registered later has seen none of the updates.
		s.Apply(`{name: late, on_datasets: [a, b], tasks: [{name: t, outlets: [d]}]}`)
		servertest.ExpectText(t, "the refresh", refresh(s.Client, july("d", 1, 2), false), "late@1 CREATE MISSING []")
		awaitStates(s.Client, july("d", 1, 4), "PM")

		// The outside corrects more than one day at once.
		s.Update("feed", servertest.JulyDay(2), servertest.JulyDay(4))
		servertest.ExpectText(t, "after a correction", states(s.Client, period), "PMS")
		refresh(s.Client, period, false)
		awaitStates(s.Client, period, "PPP")
		s.Succeeded("mid", 3)
		servertest.ExpectText(t, "what is left", refresh(s.Client, period, true), "")
	})
}

func TestRefreshRedoesAFailureOnTheFixedVersionAndSurvivesARestart(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const source = `[{name: raw, %[1]s, tasks: [{name: first}, {name: t, upstream: [first], bash: %[2]q}, {name: last, upstream: [t], outlets: [a]}]},
			{name: clean, %[1]s, needs: [{dataset: a}], tasks: [{name: t, outlets: [b]}]}]`
		s.Apply(source, servertest.InJuly("@daily", 1, 2), "test {{ ds }} = 2023-07-01")
		s.Await("raw", "SUCCESS", "FAILED")
		awaitStates(s.Client, july("b", 1, 9), "PR")
		s.Apply(source, servertest.InJuly("@daily", 1, 2), "true")
		s.SwitchDag("pauseDag", "raw")
		servertest.ExpectText(t, "the refresh", refresh(s.Client, july("b", 1, 3), false), "raw@2 REDO FAILED [last t]; DAG raw is paused: its runs wait until it is unpaused")
		s.Restart()
		s.SwitchDag("unpauseDag", "raw")
		awaitStates(s.Client, july("b", 1, 9), "PP")

		// A task that is redone alone leaves those after it stale.
		s.Operate(s.Succeeded("raw", 2)[0], "clear", `tasks: ["t"]`)
		s.Succeeded("raw", 2)
		servertest.ExpectText(t, "the refresh", refresh(s.Client, july("b", 1, 3), false), "raw@1 REDO STALE [last]; clean@1 REDO STALE [t]")
		awaitStates(s.Client, july("b", 1, 9), "PP")
	})
}

func TestRefreshKeepsToWhatTheCallerMayDo(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`[{name: secret, %[1]s, tasks: [{name: t, bash: "test {{ ds }} = 2023-07-01", outlets: [a, unshared]}]},
		{name: ours, %[1]s, needs: [{dataset: a}], tasks: [{name: t, outlets: [b]}]}]`, servertest.InJuly("@daily", 1, 2))
	s.Await("secret", "SUCCESS", "FAILED")
	awaitStates(s.Client, july("b", 1, 3), "PR")
	ours, viewer := s.AsRole("OPERATOR", "ours"), s.AsRole("VIEWER", "*")
	both, _ := s.IssueToken("OPERATOR ours", "VIEWER *")

	servertest.ExpectText(t, "the shared dataset", states(viewer, july("a", 1, 3))+" "+states(ours, july("a", 1, 3)), "PF PM")
	if said := ours.Ask(`{ dataset(uri: "a") { intervals(from: "2023-07-01T00:00:00Z", to: "2023-07-03T00:00:00Z") { dagName runId } }
		runs { edges { node { criticalPath { dagName } } } } }`); strings.Contains(said, "secret") {
		t.Errorf("the hidden DAG is named in %s", said)
	}
	servertest.ExpectText(t, "the refresh", refresh(ours, july("b", 1, 3), false), "dataset a is written by a DAG that you may not view")
	ours.Refused(refreshMutation, july("unshared", 1, 3), "NOT_FOUND")
	viewer.Refused(refreshMutation, july("b", 1, 3), "FORBIDDEN")
	both.Refused(refreshMutation, july("b", 1, 3), "FORBIDDEN", "secret")
	s.ExpectOutline(s.Runs("secret")[1], "t FAILED 1")

	s.Refused(refreshMutation, july("b", 3, 3), "BAD_INPUT", "must end after it starts")
	s.Apply(`{name: often, schedule: 1m, paused: true, tasks: [{name: t, outlets: [c]}]}`)
	s.Refused(intervalsQuery, july("c", 1, 61), "LIMIT_EXCEEDED", "50000 intervals")
}

func TestRefreshListsARunAfterTheSourcesOfAllItsTasks(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`[{name: raw, %[1]s, tasks: [{name: t, outlets: [a]}]},
		{name: clean, %[1]s, needs: [{dataset: a}], tasks: [{name: t, outlets: [b]}]},
		{name: mart, %[1]s, needs: [{dataset: b}], tasks: [{name: t, outlets: [c]}]},
		{name: rep, %[1]s, tasks: [{name: wait, wait_for: raw}, {name: t, upstream: [wait], needs: [{dataset: c}], outlets: [d]}]}]`, servertest.InJuly("@daily", 1, 1))
	s.Succeeded("rep", 1)
	s.Operate(s.Succeeded("raw", 1)[0], "clear", `tasks: ["t"]`)
	s.Succeeded("raw", 1)
	servertest.ExpectText(t, "the preview", refresh(s.Client, july("d", 1, 2), true), "clean@1 REDO STALE [t]; mart@1 REDO STALE [t]; rep@1 REDO STALE [t wait]")
}

func TestRefreshLeavesASensorWhoseHiddenInputIsLacking(t *testing.T) {
	s := servertest.Start(t, "")
	const source = `[{name: secret, %[1]s, tasks: [{name: t, bash: %[2]q, outlets: [a]}]},
		{name: ours, %[1]s, tasks: [{name: wait, wait_for: {dag: secret, failed_states: [failed]}}, {name: t, upstream: [wait], needs: [{dataset: a}], outlets: [b]}]}]`
	s.Apply(source, servertest.InJuly("@daily", 1, 1), "false")
	s.Await("ours", "FAILED")
	ours := s.AsRole("OPERATOR", "ours")
	servertest.ExpectText(t, "the refresh", refresh(ours, july("b", 1, 2), false), "dataset a is written by a DAG that you may not view; "+
		"task wait of ours failed waiting for a DAG that you may not view, and is left as it is while an input from such a DAG is lacking")

	s.Apply(source, servertest.InJuly("@daily", 1, 1), "true")
	refresh(s.Client, july("a", 1, 2), false)
	s.Succeeded("secret", 1)
	servertest.ExpectText(t, "once the input is there", refresh(ours, july("b", 1, 2), false), "ours@1 REDO FAILED [t wait]")
}

func TestTheCriticalPathCrossesEveryLinkThatWasWaitedFor(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: a, %[1]s, tasks: [{name: quick}, {name: slow, bash: "sleep 0.2; test {{ ti.try_number }} = 2", retries: 1, retry_delay: 1s},
				{name: end, upstream: [quick, slow], outlets: [x]}]},
			{name: b, on_datasets: [x], tasks: [{name: first, bash: "true"}, {name: call, upstream: [first], trigger_dag: {dag: c, wait: true}}]},
			{name: c, tasks: [{name: t, bash: "true"}]},
			{name: d, %[1]s, tasks: [{name: idle}, {name: t, upstream: [idle], needs: [{dag: b}], bash: "true"}]},
			{name: e, %[1]s, tasks: [{name: t, wait_for: d}]}]`, servertest.InJuly("@daily", 1, 1))
		var data struct {
			Node struct {
				CriticalPath []struct {
					DagName, TaskName, Link        string
					WaitingSeconds, RunningSeconds float64
				}
			}
		}
		s.Do(`query($id: ID!) { node(id: $id) { ... on DagRun { criticalPath { dagName taskName link waitingSeconds runningSeconds } } } }`,
			servertest.Vars{"id": s.Succeeded("e", 1)[0].ID}, &data)
		var path []string
		for _, step := range data.Node.CriticalPath {
			path = append(path, strings.TrimSpace(step.Link+" "+step.DagName+"/"+step.TaskName))
		}
		servertest.ExpectText(t, "the path", strings.Join(path, ", "), "a/slow, a/end, DATASET b/first, TRIGGER c/t, SENSOR b/call, NEEDS d/t, SENSOR e/t")
		if first := data.Node.CriticalPath[0]; first.RunningSeconds < 0.4 || first.WaitingSeconds < 1 {
			t.Errorf("two tries of 0.2 s, a second apart, came to %+v", first)
		}
	})
}

func TestRefreshNamesABackfillThatStartsNoConsumer(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		latch := servertest.NewLatch(t)
		s.Apply(`[{name: raw, schedule: "@daily", tasks: [{name: t, bash: %q, outlets: [a]}]}, {name: mid, on_datasets: [a], tasks: [{name: t, outlets: [b]}]}]`, latch.Wait())
		s.BackfillJuly("raw", 1, 2, "downstream: false, maxActiveRuns: 1")
		period := july("b", 1, 3)
		s.Until("the first run", func() bool { return len(s.Runs("raw")) > 0 })
		servertest.ExpectText(t, "during the backfill", refresh(s.Client, period, true),
			"dataset a is being written by a backfill with downstream: false, which does not start mid: refresh again once that backfill has ended")
		latch.Set(t, "")
		awaitStates(s.Client, july("a", 1, 3), "PP")
		servertest.ExpectText(t, "after it", refresh(s.Client, period, true), "mid@1 CREATE MISSING []; mid@2 CREATE MISSING []")
	})
}
