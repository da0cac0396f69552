package editing_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
)

func refuse(c servertest.Client, source, code string, words ...string) {
	c.T.Helper()
	c.Refused(servertest.ApplyDags, vars{"source": source}, code, words...)
}

func TestARenamedDagGoesOnWhereItWas(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		latch := servertest.NewLatch(t)
		const script = `{%s, on_datasets: [s3://b/x, s3://b/y], match: update, %s, tasks: [
			{name: load, depends_on_past: true, bash: "{%% if ds == '2023-07-02' %%}%s;{%% endif %%} echo {{ ds }}"}, {name: say, upstream: [load], bash: "echo {{ dag.dag_id }}"}]}`
		s.Apply(script, "name: old", servertest.InJuly("@daily", 1, 3), latch.Wait())
		s.Apply(`{name: reader, needs: [{dag: old}], %s, tasks: [{name: t, bash: "echo {{ ti.xcom_pull('load', dag_id='old') }}"},
			{name: w, wait_for: {dag: old, tasks: [say], check_existence: true}}]}`, servertest.InJuly("@daily", 1, 4))
		s.Update("s3://b/x", "", "")
		before := s.Await("old", "SUCCESS", "RUNNING", "RUNNING")
		s.AwaitTask(before[1], "load", "RUNNING")

		warnings := s.Apply(script, "name: new, renamed_from: old", servertest.InJuly("@daily", 1, 4), latch.Wait())
		servertest.ExpectText(t, "the first warning", warnings[0], `{RENAMED DAG "reader" names "old", which is now "new": the link follows it, but should be updated}`)
		s.LetSchedulerCatchUp()
		s.ExpectOutline(before[2], "load NONE 0, say NONE 0")
		s.ExpectData(`{ dag(name: 'old') { name } renamedDag(name: 'old') { name formerNames version pendingUpdates { totalCount } } }`,
			`{'dag': null, 'renamedDag': {'name': 'new', 'formerNames': ['old'], 'version': 2, 'pendingUpdates': {'totalCount': 1}}}`)
		latch.Set(t, "")
		after := s.Succeeded("new", 4)
		servertest.ExpectText(t, "the run that was under way", fmt.Sprint(after[1].ID == before[1].ID, " ", s.Outline(after[1]), " ", s.ResultOf(after[1], "say")),
			"true load SUCCESS 1, say SUCCESS 1 new")
		servertest.ExpectText(t, "an XCom by the old name", s.ResultOf(s.Succeeded("reader", 4)[3], "t"), "2023-07-04")

		s.Restart()
		s.Operate(after[0], "clear", "acrossDags: true")
		s.Succeeded("new", 4)
		s.ExpectOutline(s.Succeeded("reader", 4)[0], "t SUCCESS 2, w SUCCESS 2")
		s.Update("s3://b/y", "", "")
		s.Succeeded("new", 5)
	})
}

func TestWhichNamesAreFree(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const tasks = `, tasks: [{name: t}]}`
		s.Apply(`[{name: a` + tasks + `, {name: other` + tasks + `, {name: parent, tasks: [{name: t, trigger_dag: a}]}]`)
		s.Trigger("a")
		refuse(s.Client, `[{name: a`+tasks+`, {name: b, renamed_from: a`+tasks+`]`, "INVALID_DAG", "still defined")
		refuse(s.Client, `[{name: c, renamed_from: a`+tasks+`, {name: b, renamed_from: a`+tasks+`]`, "INVALID_DAG", "both renamed from a")
		refuse(s.Client, `{name: other, renamed_from: a`+tasks, "INVALID_DAG", "has its own")
		refuse(s.Client, `{name: b, renamed_from: a, tasks: [{name: t, trigger_dag: parent}]}`, "INVALID_DAG", "parent")
		s.Do(`mutation($source: String!) { applyDags(source: $source, dryRun: true) { dags { name } } }`, vars{"source": `{name: b, renamed_from: a` + tasks}, nil)
		s.Succeeded("a", 1)

		s.Apply(`{name: b, renamed_from: a` + tasks)
		s.Apply(`{name: b, renamed_from: a, owner: me` + tasks)
		refuse(s.Client, `{name: a`+tasks, "INVALID_DAG", "has been renamed to b")
		refuse(s.Client, `{name: copy, renamed_from: a`+tasks, "INVALID_DAG", "already been renamed to b")
		s.Apply(`{name: c, renamed_from: b` + tasks)
		s.AwaitTask(s.Trigger("parent"), "t", "SUCCESS")
		first := s.Succeeded("c", 2)[0]

		servertest.ExpectText(t, "taking a former name", s.Apply(`{name: a` + tasks)[0].Code, "RENAMED")
		s.Trigger("parent")
		s.Succeeded("a", 1)
		s.Operate(first, "clear", "dryRun: false") // its version still says a
		s.AwaitTask(s.Succeeded("c", 2)[0], "t", "SUCCESS")
		s.Apply(`{name: b, renamed_from: c` + tasks)
		s.ExpectData(`{ dag(name: 'b') { formerNames runs { totalCount } } }`, `{'dag': {'formerNames': ['c'], 'runs': {'totalCount': 2}}}`)
		s.Do(`mutation { deleteDag(dag: "b") { code } }`, nil, nil)
		servertest.ExpectText(t, "the name of a deleted DAG", s.Apply(`{name: c`+tasks), "[]")
	})
}

func TestARenameNeedsBothNamesAndMovesPermissions(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: sales_x, tasks: [{name: t}]}, {name: sales_reader, needs: [{dag: sales_x}], tasks: [{name: t}]}]`)
		run := s.Trigger("sales_x")
		sales, _ := s.IssueToken("AUTHOR sales_*")
		hr, _ := s.IssueToken("AUTHOR hr_*")
		const renamed = `{name: hr_x, renamed_from: sales_x, tasks: [{name: t}]}`
		refuse(sales, renamed, "FORBIDDEN")
		refuse(hr, renamed, "FORBIDDEN")
		refuse(hr, `{name: hr_y, renamed_from: sales_unknown, tasks: [{name: t}]}`, "FORBIDDEN")
		servertest.ExpectText(t, "the warning", s.Apply(renamed)[1].Message, "some grants have patterns that fit sales_x but not hr_x, and no longer apply to it: an admin can add the new name")

		const clear = `mutation($run: ID!) { clear(run: $run) { count } }`
		sales.Refused(clear, vars{"run": run.ID}, "FORBIDDEN")
		sales.ExpectData(`{ renamedDag(name: 'sales_x') { name } runs { totalCount } }`, `{'renamedDag': null, 'runs': {'totalCount': 0}}`)
		refuse(sales, `{name: sales_x, tasks: [{name: t}]}`, "INVALID_DAG", "a DAG that you may not view")
		refuse(sales, `{name: sales_parent, tasks: [{name: t, trigger_dag: sales_x}]}`, "FORBIDDEN", "that DAG")
		told := fmt.Sprint(sales.Apply(`{name: sales_reader, owner: me, needs: [{dag: sales_x}], tasks: [{name: t}]}`))
		if !strings.Contains(told, "RENAMED") || strings.Contains(told, "hr_x") {
			t.Errorf("an author who cannot view the new name is told %s", told)
		}
		hr.Do(clear, vars{"run": run.ID}, nil)
		hr.Apply(`{name: hr_x, renamed_from: sales_x, owner: me, tasks: [{name: t}]}`)
	})
}

func TestARenamedTaskKeepsItsHistory(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const dag = `{name: d, %s, tasks: [{name: %s, tasks: [{name: %s, depends_on_past: true, outlets: [s3://b/x], bash: "%s"}]}]}`
		s.Apply(dag, servertest.InJuly("@daily", 1, 2), "g", "copy", "test {{ ds }} != 2023-07-02; echo {{ ds }}")
		s.Apply(`{name: by_old, needs: [{dag: d, task: g.copy}], %s, tasks: [{name: t}]}`, servertest.InJuly("@daily", 1, 3))
		s.Await("d", "SUCCESS", "FAILED")

		warnings := s.Apply(dag, servertest.InJuly("@daily", 1, 3), "h, renamed_from: g", "load, renamed_from: copy", "echo new")
		servertest.ExpectText(t, "the warnings", warnings[0].Message, `DAG "by_old" names "d/g.copy", which is now "d/h.load": the link follows it, but should be updated`)
		s.Apply(`{name: by_new, %s, tasks: [{name: w, wait_for: {dag: d, tasks: [h.load]}}, {name: t, upstream: [w], bash: "echo {{ ti.xcom_pull('h.load', dag_id='d') }}"}]}`,
			servertest.InJuly("@daily", 1, 1))
		servertest.ExpectText(t, "an old run's XCom by the new name", s.ResultOf(s.Succeeded("by_new", 1)[0], "t"), "2023-07-01")
		runs := s.Await("d", "SUCCESS", "FAILED", "RUNNING")
		s.LetSchedulerCatchUp()
		s.ExpectData(`{ dag(name: 'd') { grid(runs: 5) { rows { task states } } } }`, `{'dag': {'grid': {'rows': [{'task': 'h.load', 'states': 'SFN'}]}}}`)

		s.Operate(runs[0], "clear", `tasks: ["h.load"], future: true, latestVersion: true, acrossDags: true`)
		s.Succeeded("d", 3)
		s.ExpectOutline(runs[1], "h.load SUCCESS 2")
		s.ExpectOutline(s.Succeeded("by_old", 3)[0], "t SUCCESS 2")
		servertest.ExpectText(t, "after the clear", s.ResultOf(s.Succeeded("by_new", 1)[0], "t"), "new")
	})
}

func TestARenamedTaskKeepsItsChecks(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, url string) {
		s := servertest.Start(t, url)
		const dag = `{name: %s, tasks: [{name: %s, outlets: [orders], checks: [{name: rows, bash: "%s"}]}]}`
		const checks = `{ dataset(uri: 'orders') { checks { state } } }`
		s.Apply(dag, "old", "copy", "false")
		s.Trigger("old")
		s.Await("old", "FAILED")
		s.Apply(dag, "new, renamed_from: old", "load, renamed_from: copy", "true")
		s.ExpectData(checks, `{'dataset': {'checks': [{'state': 'FAILED'}]}}`)
		s.Trigger("new")
		s.Await("new", "FAILED", "SUCCESS")
		s.ExpectData(checks, `{'dataset': {'checks': [{'state': 'PASSED'}]}}`)
	})
}

func TestARenameInTheFolderCanBeUndone(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, url string) {
		dir := t.TempDir()
		write := func(file, keys string) {
			servertest.Latch(filepath.Join(dir, file)).Set(t, fmt.Sprintf(`{%s, %s, tasks: [{name: t}]}`, keys, servertest.InJuly("@daily", 1, 2)))
		}
		write("a.yaml", "name: old")
		s := servertest.Start(t, url, func(c *server.Config) { c.Dags = dir })
		await := func(name string, errors int) {
			t.Helper()
			want := fmt.Sprintf(`{'dagNames':['%s'],'fileErrors':[%s]}`, name, strings.Repeat(`{'__typename':'FileError'}`, errors))
			s.Until(want, func() bool { return s.Ask(`{ dagNames fileErrors { __typename } }`) == want })
		}
		await("old", 0)
		before := fmt.Sprint(s.Succeeded("old", 2))
		write("b.yaml", "name: new, renamed_from: old")
		await("old", 1)
		pgtest.Check(t, os.Remove(filepath.Join(dir, "a.yaml")))
		await("new", 0)
		write("a.yaml", "name: old")
		await("new", 1)
		pgtest.Check(t, os.Remove(filepath.Join(dir, "b.yaml")))
		await("old", 0)
		s.LetSchedulerCatchUp()
		servertest.ExpectText(t, "the runs", s.Runs("old"), before)
	})
}

func TestEveryReplicaLearnsOfARename(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	leader := servertest.Start(t, url)
	leader.Apply(`{name: old, tasks: [{name: gate, approval: {}}, {name: say, upstream: [gate], bash: "echo {{ dag.dag_id }}"}]}`)
	run := leader.Trigger("old")
	gate := leader.AwaitTask(run, "gate", "DEFERRED")
	other := servertest.Start(t, url, func(c *server.Config) { c.Data = leader.Config.Data })
	other.Apply(`{name: new, renamed_from: old, tasks: [{name: t}]}`)
	leader.AsRole("OPERATOR", "new").Do(answer, vars{"task": gate.ID}, nil)
	servertest.ExpectText(t, "the name in the old run", leader.ResultOf(run, "say"), "new")
}

func TestAnAlertFromBeforeARenameNamesItsOwner(t *testing.T) {
	t.Parallel()
	s, inbox := servertest.Start(t, ""), servertest.NewInbox(t)
	inbox.Status.Store(http.StatusServiceUnavailable)
	s.Do(servertest.SetWebhook, servertest.WebhookInput(vars{"url": inbox.URL, "states": []string{"FAILED"}}), nil)
	const dag = `{name: %s, owner: team, tasks: [{name: %s, owner: ana, bash: "false"}]}`
	s.Apply(dag, "old", "copy")
	s.Trigger("old")
	inbox.Next()
	s.Apply(dag, "new, renamed_from: old", "load, renamed_from: copy")
	s.Stop()
	inbox.Status.Store(http.StatusNoContent)
	s.Restart()
	if body := string(inbox.Expect("").Body); !strings.Contains(body, `"owner":"ana"`) {
		t.Errorf("the alert has no owner: %s", body)
	}
}

func TestAnEventFromBeforeARenameLinksToItsDag(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: old, tasks: [{name: t}]}`)
		s.Apply(`{name: new, renamed_from: old, tasks: [{name: t}]}`)
		linkFor := func(c servertest.Client) string {
			var data struct {
				Events struct {
					DagName string
					Dag     *struct{ Name string }
				}
			}
			pgtest.Check(t, c.Subscribe(`subscription { events(after: "0", dags: ["old"]) { dagName dag { name } } }`, nil).Next(&data))
			return fmt.Sprint(data.Events.DagName, " ", data.Events.Dag)
		}
		servertest.ExpectText(t, "the link", linkFor(s.Client), "old &{new}")
		servertest.ExpectText(t, "for one who may not view the new name", linkFor(s.AsRole("VIEWER", "old")), "old <nil>")
	})
}
