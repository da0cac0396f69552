package links_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/explain"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// treeLine is a reason, or an entry of an impact.
type treeLine struct {
	Kind, Message, DagName, TaskName, DatasetURI, RunID, TaskInstanceID string
	LogicalDate                                                         time.Time
	Depth                                                               int
	Parent                                                              *int
	Root                                                                bool
}

// String writes "KIND dag/task@day root", indented by its depth. Only a date in July 2023 is written.
func (l treeLine) String() string {
	about := cmp.Or(l.DagName, l.DatasetURI)
	if l.TaskName != "" {
		about += "/" + l.TaskName
	}
	if l.LogicalDate.Year() == 2023 {
		about += fmt.Sprint("@", l.LogicalDate.Day())
	}
	if l.Root {
		about += " root"
	}
	return strings.Repeat(" ", l.Depth) + strings.Join(strings.Fields(l.Kind+" "+about), " ")
}

func whyOf(c servertest.Client, id string) []treeLine {
	c.T.Helper()
	var data struct{ Why []treeLine }
	c.Do(`query($id: ID!) { why(id: $id) { kind message dagName taskName datasetUri runId taskInstanceId logicalDate depth parent root } }`, servertest.Vars{"id": id}, &data)
	for i, line := range data.Why {
		if line.Message == "" || (line.Parent == nil) != (line.Depth == 0) || line.Parent != nil && (*line.Parent >= i || data.Why[*line.Parent].Depth != line.Depth-1) {
			c.T.Errorf("reason %d is out of place: %s", i, line)
		}
	}
	return data.Why
}

// expectWhy waits until why gives exactly these lines.
func expectWhy(c servertest.Client, id string, want ...string) (got []treeLine) {
	c.T.Helper()
	defer func() {
		if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			c.T.Logf("why gave %q", got)
		}
	}()
	c.Until(fmt.Sprintf("why to give %q", want), func() bool {
		got = whyOf(c, id)
		return fmt.Sprintf("%q", got) == fmt.Sprintf("%q", want)
	})
	for _, line := range got {
		c.T.Log(strings.Repeat("  ", line.Depth), line.Message)
	}
	return got
}

func dagID(c servertest.Client, name string) string {
	c.T.Helper()
	var data struct{ Dag struct{ ID string } }
	c.Do(`query($name: String!) { dag(name: $name) { id } }`, servertest.Vars{"name": name}, &data)
	return data.Dag.ID
}

type riskLine struct {
	DagName, TaskName, DatasetURI, Owner string
	ExpectedEnd                          *time.Time
	Missed                               bool
}

const riskFields = "dagName taskName datasetUri owner expectedEnd missed"

func (r riskLine) String() string {
	return fmt.Sprintf("%s/%s%s missed=%t", r.DagName, r.TaskName, r.DatasetURI, r.Missed)
}

type impactAnswer struct {
	Blocked, Stale         []treeLine
	Deadlines              []riskLine
	Dags, Datasets, Owners []string
	Truncated              bool
}

func impactOf(c servertest.Client, arguments string) impactAnswer {
	c.T.Helper()
	var data struct{ Impact impactAnswer }
	const line = "{ message dagName taskName logicalDate depth parent }"
	c.Do(`{ impact(`+arguments+`) { blocked `+line+` stale `+line+` deadlines { `+riskFields+` } dags datasets owners truncated } }`, nil, &data)
	for _, line := range slices.Concat(data.Impact.Blocked, data.Impact.Stale) {
		c.T.Log(strings.Repeat("  ", line.Depth), line.Message)
	}
	return data.Impact
}

func TestWhyFollowsAFailureAcrossDagsToOneRoot(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: raw, %[1]s, chain: [t, middle, last], tasks: [{name: t, bash: exit 3}, {name: middle}, {name: last, outlets: [a]}]},
			{name: clean, on_datasets: [a], tasks: [{name: t, outlets: [b]}]},
			{name: report, %[1]s, tasks: [{name: x, needs: [{dataset: b}]}, {name: y, needs: [{dag: raw}]}, {name: z, upstream: [x, y]}]}]`, servertest.InJuly("@daily", 1, 1))
		raw, report := s.Await("raw", "FAILED")[0], s.Await("report", "WAITING")[0]
		lines := expectWhy(s.Client, s.AwaitTask(report, "z", "NONE").ID,
			"UPSTREAM report/z@1",
			" WAITING report/x@1", "  DATASET b", "   NOT_DUE clean/t@1", "    DATASET a", "     WAITING raw/last@1", "      UPSTREAM raw/last@1", "       TASK_FAILED raw/t@1 root",
			" WAITING report/y@1", "  WAITING raw@1")
		if root := lines[7]; root.RunID != raw.ID || root.TaskInstanceID != s.AwaitTask(raw, "t", "FAILED").ID || !strings.Contains(root.Message, "3") {
			t.Errorf("the root is %#v", root)
		}
		expectWhy(s.Client, raw.ID, "TASK_FAILED raw/t@1 root")
		expectWhy(s.Client, dagID(s.Client, "clean"), "NOT_DUE clean", " DATASET a", "  WAITING raw/last@1", "   UPSTREAM raw/last@1", "    TASK_FAILED raw/t@1 root")
		s.Operate(raw, "markTasks", `tasks: ["t"], state: SUCCESS`)
		expectWhy(s.Client, s.Succeeded("report", 1)[0].ID)
		s.Refused(`{ why(id: 1) { kind } }`, nil, "NOT_FOUND")
	})
}

func TestWhyTellsARunThatWillComeFromOneThatWillNot(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: passed, schedule: "@daily", tasks: [{name: t}]}, {name: asleep, %[1]s, paused: true, tasks: [{name: t}]},
			{name: by_hand, tasks: [{name: t}]}, {name: noon, schedule: "0 12 * * *", tasks: [{name: t}]},
			{name: skips, %[1]s, tasks: [{name: t, bash: exit 99, outlets: [skipped]}]},
			{name: child, tasks: [{name: t}]}, {name: parent, %[1]s, tasks: [{name: hold, external: true}, {name: call, upstream: [hold], trigger_dag: child}]},
			{name: half, on_datasets: [a, b], match: interval, tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1))
		for i, test := range []struct {
			task string
			want []string
		}{
			{`needs: [{dag: passed}]`, []string{" NO_RUN passed@1 root"}},
			{`needs: [{dag: passed, offset: 5200w}]`, []string{" NOT_DUE passed"}},
			{`needs: [{dag: asleep}]`, []string{" NOT_DUE asleep@1", " PAUSED asleep root"}},
			{`needs: [{dag: by_hand}]`, []string{" NO_RUN by_hand@1 root"}},
			{`needs: [{dag: nowhere}]`, []string{" UNKNOWN_DAG nowhere root"}},
			{`needs: [{dag: skips, task: t}]`, []string{" WRONG_STATE skips/t@1 root"}},
			{`needs: [{dataset: skipped}]`, []string{" DATASET skipped", "  WRONG_STATE skips/t@1 root"}},
			{`needs: [{dataset: outside}]`, []string{" DATASET outside root"}},
			{`needs: [{dag: child}]`, []string{" NOT_DUE child@1", "  WAITING parent/call@1", "   UPSTREAM parent/call@1", "    EXTERNAL parent/hold@1"}},
			{`wait_for: noon`, []string{" NO_RUN noon@1 root"}},
		} {
			name := fmt.Sprint("d", i)
			s.Apply(`{name: %s, schedule: "@daily", tasks: [{name: t, %s}]}`, name, test.task)
			expectWhy(s.Client, s.TriggerDay(name, 1).ID, append([]string{"WAITING " + name + "/t@1"}, test.want...)...)
		}
		expectWhy(s.Client, dagID(s.Client, "passed"), "NOT_DUE passed")
		expectWhy(s.Client, dagID(s.Client, "by_hand"), "NO_RUN by_hand root")
		updateDays(s, "a", 4)
		if lines := expectWhy(s.Client, dagID(s.Client, "half"), "NOT_DUE half", " DATASET b root"); !strings.Contains(lines[1].Message, "2023-07-04") {
			t.Errorf("%q does not name the interval that has the other dataset", lines[1].Message)
		}
	})
}

func TestWhyNamesTheLimitAndWhoUsesItUp(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Do(`mutation { setPool(name: "one", slots: 1) { name } }`, nil, nil)
		s.Apply(`[{name: holder, max_active_runs: 1, max_active_tasks: 1, tasks: [{name: t, pool: one, bash: sleep 600, priority_weight: 9}, {name: u, bash: "true"}]},
			{name: pools, tasks: [{name: full, pool: one, bash: "true"}, {name: missing, pool: none, bash: "true"}, {name: small, pool: one, pool_slots: 2, bash: "true"}]},
			{name: others, tasks: [{name: queue, queue: gpu, bash: "true"}, {name: retry, bash: exit 1, retries: 1, retry_delay: 1h}]},
			{name: past, tasks: [{name: t, depends_on_past: true, bash: exit 1}]},
			{name: asleep, paused: true, tasks: [{name: t}]}]`)
		first := s.TriggerDay("holder", 1)
		expectWhy(s.Client, first.ID, "RUNNING holder/t@1", "MAX_ACTIVE_TASKS holder/u@1 root", " RUNNING holder/t@1")
		expectWhy(s.Client, s.TriggerDay("holder", 2).ID, "MAX_ACTIVE_RUNS holder@2 root", " RUNNING holder@1")
		expectWhy(s.Client, s.TriggerDay("pools", 1).ID, "POOL_FULL pools/full@1 root", " RUNNING holder/t@1", "POOL_MISSING pools/missing@1 root", "POOL_MISSING pools/small@1 root")
		expectWhy(s.Client, s.TriggerDay("others", 1).ID, "NO_RUNNER others/queue@1 root", "DELAY others/retry@1")
		s.TriggerDay("past", 1)
		expectWhy(s.Client, s.TriggerDay("past", 2).ID, "WAITING past/t@2", " PAST past/t@1", "  TASK_FAILED past/t@1 root")
		expectWhy(s.Client, s.TriggerDay("asleep", 1).ID, "PAUSED asleep root")
		s.Operate(first, "cancelRun", "")
		expectWhy(s.Client, first.ID, "RUN_FAILED holder@1 root")
	}, func(c *server.Config) { c.Queues = []string{"default"} })
}

func TestWhyIsBoundedAndEndsOnACircle(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		// Dates from templates hide this deadlock from the check at registration.
		s.Apply(`[{name: a, tasks: [{name: t, wait_for: {dag: b, logical_dates: ["{{ macros.ds_add(ds, 1) }}"]}}]},
			{name: b, tasks: [{name: t, wait_for: {dag: a, logical_dates: ["{{ macros.ds_add(ds, -1) }}"]}}]},
			{name: wide, tasks: [{name: t, external: true, expand: {x: [%s]}}]}]`, strings.Repeat("1, ", 30))
		s.TriggerDay("b", 2)
		expectWhy(s.Client, s.TriggerDay("a", 1).ID, "WAITING a/t@1", " WAITING b@2", "  WAITING b/t@2", "   WAITING a@1", "    CYCLE root")
		s.Apply(`{name: many, tasks: [%s]}`, servertest.Repeated(2100, "{name: t%d, external: true}"))
		s.Trigger("many")
		lines := whyOf(s.Client, s.Await("many", "RUNNING")[0].ID)
		servertest.ExpectText(t, "the end of a long answer", fmt.Sprint(len(lines), " ", lines[len(lines)-1]), "2001 TRUNCATED")
		expectWhy(s.Client, s.TriggerDay("wide", 1).ID, append(slices.Repeat([]string{"EXTERNAL wide/t@1"}, 10), "TRUNCATED wide/t@1")...)
	})
}

func TestWhyNamesARemovedFileAndAMissingLeader(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"kept", "gone"} {
		servertest.Latch(filepath.Join(folder, name+".yaml")).Set(t, `{name: `+name+`, schedule: "@daily", tasks: [{name: t}]}`)
	}
	s := servertest.Start(t, "", stoppedAt("03 12:00"), servertest.Slots(0), func(c *server.Config) { c.Dags = folder })
	s.Until("the folder to be read", func() bool { return dagID(s.Client, "gone") != "" })
	if err := os.Remove(filepath.Join(folder, "gone.yaml")); err != nil {
		t.Fatal(err)
	}
	s.Restart()
	expectWhy(s.Client, dagID(s.Client, "gone"), "NOT_DUE gone", "INACTIVE gone root")

	// While its clock stands still, the scheduler does not try to take the lead back.
	s.Do(`mutation { a: lead(server: "other", boot: "1", resign: false) { epoch } b: lead(server: "other", boot: "1", resign: true) { epoch } }`, nil, nil)
	expectWhy(s.Client, s.TriggerDay("kept", 1).ID, "NO_LEADER kept@1 root")
}

// brokenWeek is a week whose 5th has failed, with all that waits for it.
func brokenWeek(s *servertest.Server) (broken servertest.Run) {
	s.Apply(`[{name: daily, owner: ingest, %[1]s, tasks: [{name: t, bash: "test {{ ds }}/{{ ti.try_number }} != 2023-07-05/1"}, {name: fine}]},
		{name: team_weekly, owner: finance, %[2]s, needs: [{dag: daily}], tasks: [{name: t, outlets: [weekly]}]},
		{name: team_report, owner: sales, on_datasets: [weekly], freshness: [{dataset: report, max_age: 1h}], tasks: [{name: t, outlets: [report]}]},
		{name: team_sensor, schedule: "@daily", tasks: [{name: t, wait_for: daily, owner: ops, sla: 1h}, {name: aside, external: true, sla: 1h}]},
		{name: unharmed, owner: nobody, %[2]s, needs: [{dag: daily, task: fine}, {dataset: outside}], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 2, 8), servertest.InJuly("@weekly", 2, 2))
	broken = s.Await("daily", "SUCCESS", "SUCCESS", "SUCCESS", "FAILED", "SUCCESS", "SUCCESS", "SUCCESS")[3]
	s.AwaitTask(s.TriggerDay("team_sensor", 5), "t", "FAILED")
	s.Await("team_weekly", "WAITING")
	s.Await("unharmed", "WAITING")
	return broken
}

func TestImpactFindsWhatIsBlockedAndWhose(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		broken := brokenWeek(s)
		for _, origin := range []string{"id: " + broken.ID, "id: " + s.AwaitTask(broken, "t", "FAILED").ID, `of: {dag: "daily", task: "t"}`} {
			impact := impactOf(s.Client, origin)
			servertest.ExpectText(t, origin+" blocks", fmt.Sprintf("%q", impact.Blocked), `["team_weekly@2" " team_report" "team_sensor/t@5"]`)
			servertest.ExpectText(t, origin+" endangers", impact.Deadlines, "[team_report/report missed=false team_sensor/t missed=false]")
			servertest.ExpectText(t, origin+" concerns", fmt.Sprint(impact.Owners, impact.Datasets, impact.Stale, impact.Truncated), "[finance ops sales] [weekly report] [] false")
		}
		servertest.ExpectText(t, "a day that succeeded blocks", impactOf(s.Client, "id: "+s.Runs("daily")[0].ID).Blocked, "[]")
		servertest.ExpectText(t, "a dataset blocks", impactOf(s.Client, `of: {dataset: "outside"}`).Blocked, "[unharmed@2]")
		s.Refused(`{ impact { truncated } }`, nil, "BAD_INPUT")
		s.Refused(`{ impact(of: {dag: "nowhere"}) { truncated } }`, nil, "NOT_FOUND")
	})
}

func TestImpactFindsTheRunsThatGaveUpWaiting(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: up, %[1]s, tasks: [{name: t, external: true, outlets: [a]}]},
			{name: by_run, %[1]s, needs: [{dag: up, timeout: 1ms}], tasks: [{name: t}]},
			{name: by_task, %[1]s, tasks: [{name: t, needs: [{dataset: a, timeout: 1ms}]}]},
			{name: by_sensor, %[1]s, tasks: [{name: t, wait_for: {dag: up, timeout: 1ms}}]},
			{name: further, %[1]s, needs: [{dag: by_run}], tasks: [{name: t}]},
			{name: own_fault, %[1]s, tasks: [{name: bad, bash: exit 1}, {name: t, upstream: [bad], needs: [{dag: up}]}]}]`, servertest.InJuly("@daily", 1, 1))
		for _, name := range []string{"by_run", "by_task", "by_sensor", "own_fault"} {
			s.Await(name, "FAILED")
		}
		s.Await("further", "WAITING")
		for _, origin := range []string{"id: " + s.Await("up", "RUNNING")[0].ID, `of: {dag: "up"}`} {
			servertest.ExpectText(t, origin+" blocks", sortedLines(impactOf(s.Client, origin).Blocked), "[ further@1 by_run@1 by_sensor/t@1 by_task/t@1]")
		}
		servertest.ExpectText(t, "the dataset blocks", impactOf(s.Client, `of: {dataset: "a"}`).Blocked, "[by_task/t@1]")
	})
}

func sortedLines(tree []treeLine) (lines []string) {
	for _, line := range tree {
		lines = append(lines, line.String())
	}
	slices.Sort(lines)
	return lines
}

func TestImpactFindsWhatIsStaleUntilItIsRedone(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: p, %[1]s, tasks: [{name: t, outlets: [a]}, {name: other}]},
			{name: by_task, %[1]s, needs: [{dag: p, task: t}], tasks: [{name: t, outlets: [b]}]},
			{name: further, on_datasets: [b], tasks: [{name: t}]},
			{name: by_dataset, %[1]s, needs: [{dataset: a}], tasks: [{name: t}]},
			{name: by_other, %[1]s, needs: [{dag: p, task: other}], tasks: [{name: t}]},
			{name: follows, on_datasets: [a], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1))
		for _, name := range []string{"further", "by_dataset", "by_other", "follows"} {
			s.Succeeded(name, 1)
		}
		run := s.Succeeded("p", 1)[0]
		stale := func(origin string) []string { return sortedLines(impactOf(s.Client, origin).Stale) }
		servertest.ExpectText(t, "at first", stale("id: "+run.ID), "[]")
		s.Operate(run, "clear", `tasks: ["t"]`)
		s.Succeeded("follows", 2)
		servertest.ExpectText(t, "by run", stale("id: "+run.ID), "[ further@1 by_dataset@1 by_task@1]")
		servertest.ExpectText(t, "by DAG", stale(`of: {dag: "p"}`), "[ further@1 by_dataset@1 by_task@1]")
		servertest.ExpectText(t, "by dataset", stale(`of: {dataset: "a"}`), "[by_dataset@1]")
		edges := s.ProvenanceOf(s.Runs("further")[0]).Edges
		servertest.ExpectText(t, "the edges", fmt.Sprintf("%d: %s %s %t, %s %d %t", len(edges), edges[0].Kind, edges[0].DatasetURI, edges[0].Stale, edges[1].Kind, edges[1].Depth, edges[1].Stale),
			"2: DATASET b false, NEEDS 2 true")
		for _, name := range []string{"by_task", "by_dataset"} {
			s.Operate(s.Runs(name)[0], "clear", "acrossDags: true")
			s.Succeeded(name, 1)
		}
		s.Succeeded("further", 1)
		servertest.ExpectText(t, "after the repair", stale("id: "+run.ID), "[]")
	})
}

func TestExplanationsShowNothingOfHiddenDags(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		broken := brokenWeek(s)
		var made struct{ CreateToken struct{ Secret string } }
		s.Do(`mutation { createToken(name: "team", grants: [{role: VIEWER, dags: "team_*"}]) { secret } }`, nil, &made)
		team := s.As(made.CreateToken.Secret)
		weekly := s.Runs("team_weekly")[0]
		expectWhy(team, weekly.ID, "HIDDEN")
		for _, query := range []string{"why(id: %s) { kind }", "provenance(run: %s) { truncated }", "impact(id: %s) { truncated }"} {
			team.Refused("{"+fmt.Sprintf(query, broken.ID)+"}", nil, "NOT_FOUND")
		}
		team.Refused(`mutation { raiseRisks }`, nil, "FORBIDDEN", string(authz.Schedule))
		servertest.ExpectText(t, "what an outside dataset blocks", impactOf(team, `of: {dataset: "outside"}`), "{[] [] [] [] [] [] false}")

		s.Apply(`{name: team_late, sla: 1ms, schedule: "@daily", needs: [{dag: daily}], tasks: [{name: t}]}`)
		s.TriggerDay("team_late", 5)
		servertest.ExpectText(t, "blocking tasks", [][]string{awaitMisses(s.Client, "team_late", 1)[0].BlockingTasks, awaitMisses(team, "team_late", 1)[0].BlockingTasks}, "[[daily/t] []]")

		s.Operate(broken, "clear", "")
		report := s.Succeeded("team_report", 1)[0]
		servertest.ExpectText(t, "provenance", sourcesOf(team, report), "[team_weekly@2]")
		if text, _ := json.Marshal(team.ProvenanceOf(report)); strings.Contains(string(text), broken.ID) {
			t.Errorf("provenance names a hidden run: %s", text)
		}
	})
}

func TestAnExplanationIsOfOneMomentAndHoldsUpNoWrite(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Do(`mutation { setPool(name: "one", slots: 1) { name } }`, nil, nil)
		s.Apply(`[{name: first, tasks: [{name: t, external: true}]}, {name: holder, tasks: [{name: t, pool: one, bash: sleep 600}]},
			{name: next, tasks: [{name: t, pool: one, bash: "true"}]}]`)
		first, holder := s.Trigger("first"), s.Trigger("holder")
		s.AwaitTask(holder, "t", "RUNNING")
		next := s.Trigger("next")
		s.AwaitTask(next, "t", "SCHEDULED")
		number := func(run servertest.Run) int { id, _ := strconv.Atoi(run.ID); return id }
		reasons, err := explain.Ask(authz.With(t.Context(), authz.Root("test")), s.State.Answers, func(e *explain.Explainer) ([]*explain.Reason, error) {
			if _, err := e.Why(number(first)); err != nil {
				return nil, err
			}
			s.Operate(holder, "cancelRun", "")
			s.Succeeded("next", 1)
			return e.Why(number(next))
		})
		if err != nil || len(reasons) != 2 || reasons[0].Kind != explain.PoolFull || *reasons[1].DagName != "holder" {
			t.Errorf("got %d reasons (%v), want the full pool and its holder", len(reasons), err)
		}

		// More questions than there are connections, none of whose statements has been prepared.
		s.Restart()
		var asking sync.WaitGroup
		for range 40 {
			asking.Go(func() {
				if err := s.Try(`query($id: ID!) { why(id: $id) { kind } impact(id: $id) { truncated } }`, servertest.Vars{"id": first.ID}, nil); err != nil {
					t.Error(err)
				}
			})
		}
		asking.Wait()
	})
}
