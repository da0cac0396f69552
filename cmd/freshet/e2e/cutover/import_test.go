package cutover_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

const daily = "paused: true, schedule: '@daily', catchup: true, start_date: 2024-07-01"

const linked = `{name: orders, ` + daily + `, end_date: 2024-07-04, sla: 1m, on_success: [{bash: 'true'}], tasks: [{name: load, depends_on_past: true, outlets: ['s3://lake/orders']}]}
---
{name: revenue, paused: true, on_datasets: ['s3://lake/orders', 's3://lake/rates'], match: batch, tasks: [{name: combine}]}`

// threeDays is a history of linked in which revenue has consumed the first day's orders, and the other two are pending.
func threeDays(m *metadata) {
	m.dags("orders", "revenue", "unknown")
	m.exec(`INSERT INTO dataset VALUES (1, 's3://lake/orders')`)
	first := m.run("orders", "scheduled", 1, "success", "load=success", "dropped=failed")
	m.xcom(first, "load", "return_value", `{"b": 1, "a": 12345678901234567890}`)
	m.exec(`INSERT INTO dagrun_dataset_event VALUES (%d, %d)`, m.run("revenue", "dataset_triggered", 1, "success", "combine=success"), m.event(1, first))
	m.event(1, m.run("orders", "scheduled", 2, "success", "load=success"))
	m.event(1, m.run("orders", "scheduled", 3, "success", "load=success"))
	m.exec(`INSERT INTO dataset_dag_run_queue VALUES (1, 'revenue', %s)`, july(3))
	m.exec(`INSERT INTO slot_pool VALUES (1, 'default_pool', 128, NULL), (2, 'warehouse', -1, 'Queries')`)
	m.exec(`INSERT INTO variable VALUES (1, 'region', 'eu', false, NULL), (2, 'mark', '1', false, NULL)`)
	m.exec(`INSERT INTO connection VALUES (1, 'db', 'postgres', NULL, 'db.example.com', 'shop', 'etl', 'pw', 5432, false, false, '{"sslmode": "require"}')`)
}

func pending(s *servertest.Server, dag string) string {
	return strings.Trim(s.Ask(`{ d: dag(name: '`+dag+`') { p: pendingUpdates { t: totalCount } } }`), "{}':dpt")
}

func statesOf(s *servertest.Server, run servertest.Run) (states []string) {
	for _, task := range s.Tasks(run) {
		states = append(states, task.TaskName+"="+task.State)
	}
	return states
}

func TestEachKindOfDatabaseIsRead(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sqlite", "postgres", "mysql"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			m, s := newMetadata(t, kind), servertest.Start(t, "")
			threeDays(m)
			s.Apply(linked)
			const counts = "4 runs of 2 DAGs from Airflow 2, with 5 task instances and 1 XCom."
			says(s.Client, true, "import airflow-db --dry-run "+m.url, "Would import "+counts, "3 dataset events, 1 pool, 2 variables and 1 connection", "2 pending", "not registered here: unknown")
			s.ExpectData(`{ runs { totalCount } variables { name } pools { name } dag(name: 'orders') { importedAt } }`, `{'runs': {'totalCount': 0}, 'variables': [], 'pools': [], 'dag': {'importedAt': null}}`)
			says(s.Client, false, "takeover "+m.url, "has not been imported")
			says(s.AsRole("AUTHOR", "*"), false, "import airflow-db "+m.url, "lacks the admin permission")

			says(s.Client, true, "import airflow-db "+m.url, "Imported "+counts, "2 pending")
			first := s.Succeeded("orders", 3)[0]
			servertest.ExpectText(t, "the first run", fmt.Sprint(first.LogicalDate, " ", first.EndedAt, statesOf(s, first)), "2024-07-01 00:00:00 +0000 UTC 2024-07-02 00:00:00 +0000 UTC [dropped=REMOVED load=SUCCESS]")
			_, xcom := s.Output(s.Tasks(first)[1])
			servertest.ExpectText(t, "its XCom", xcom, `{"b":1,"a":12345678901234567890}`)
			s.ExpectData(`{ dag(name: 'revenue') { recentRuns { inputs { edges { node { sourceRun { name } dataUpdate { details } } } } } } }`,
				`{'dag': {'recentRuns': [{'inputs': {'edges': [{'node': {'sourceRun': {'name': 'scheduled_1'}, 'dataUpdate': {'details': {'rows': 5}}}}]}}]}}`)
			says(s.Client, true, "takeover "+m.url, "Unpaused 2 DAGs", "DAG unknown was not taken over")
			s.Succeeded("orders", 4)
			s.LetSchedulerCatchUp()
			s.ExpectData(`{ slaMisses { totalCount } dag(name: 'orders') { run(name: 'scheduled_3') { callbacks { id } } } }`, `{'slaMisses': {'totalCount': 0}, 'dag': {'run': {'callbacks': []}}}`)
			s.Update("s3://lake/rates", "", "")
			s.Succeeded("revenue", 2)
			servertest.ExpectText(t, "what is pending", pending(s, "revenue"), "0")
		})
	}
}

func TestARepeatFollowsAirflowAndKeepsWhatWasChangedHere(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		m := newMetadata(t, "sqlite")
		threeDays(m)
		s.Apply(linked)
		says(s.Client, true, "import airflow-db --since 2024-07-04 "+m.url, "Imported 2 runs", "2 pending")
		says(s.Client, true, "import airflow-db "+m.url, "Imported 2 runs", "Already here: 2 runs", "Imported 1 dataset event,")
		s.ExpectData(`{ dataset(uri: 's3://lake/orders') { updates { totalCount } lastUpdate { at } } }`, `{'dataset': {'updates': {'totalCount': 3}, 'lastUpdate': {'at': '2024-07-04T00:00:00Z'}}}`)
		servertest.ExpectText(t, "what is pending", pending(s, "revenue"), "2")

		s.Do(`mutation { setVariable(name: "mark", value: "here") { name } }`, nil, nil)
		s.Operate(s.Runs("orders")[0], "markRun", "state: FAILED")
		m.exec(`UPDATE variable SET val = 'new'; UPDATE task_instance SET state = 'skipped' WHERE dag_id = 'orders' AND run_id <> 'scheduled_3'; DELETE FROM dataset_dag_run_queue`)
		says(s.Client, true, "import airflow-db "+m.url, "Imported 1 run ", "1 variable", "variable mark differs", "run scheduled_1 of orders was left out")
		runs := s.Await("orders", "FAILED", "SUCCESS", "SUCCESS")
		servertest.ExpectText(t, "the second run", statesOf(s, runs[1]), "[load=SKIPPED]")
		s.ExpectData(`{ variables { name value } }`, `{'variables': [{'name': 'mark', 'value': 'here'}, {'name': 'region', 'value': 'new'}]}`)
		servertest.ExpectText(t, "what is pending", pending(s, "revenue"), "0")

		m.exec(`INSERT INTO variable VALUES (3, 'sealed', 'gAAAA', true, NULL)`)
		says(s.Client, false, "takeover "+m.url, "variable sealed was left out", "no DAG was unpaused")
		s.Restart()
		says(s.Client, true, "takeover --history-only --dag orders "+m.url, "Unpaused 1 DAG: orders.")
		s.Await("orders", "FAILED", "SUCCESS", "SUCCESS", "SUCCESS")
	})
}

func TestAnXComThatHoldsASecretIsMasked(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		m := newMetadata(t, "sqlite")
		m.dags("login")
		m.exec(`INSERT INTO variable VALUES (1, 'api_token', 'tok-91x', false, NULL), (2, 'site', '{"region": "north", "password": "grüß-77"}', false, NULL)`)
		m.exec(`INSERT INTO connection VALUES (1, 'db', 'postgres', NULL, 'db', 'shop', 'etl', 'p@ss-42', 5432, false, false, ''),
			(2, 'own', 'postgres', NULL, 'db', 'airflow', 'airflow', 'airflow', 5432, false, false, '')`)
		run := m.run("login", "manual", 1, "running", "a=success", "b=success", "c=success", "d=success", "use=")
		for task, value := range map[string]string{"a": `{"bearer": "tok-91x"}`, "b": `"postgres://etl:p%40ss-42@db"`, "c": `"gr\u00fc\u00df-77"`, "d": `["/opt/airflow/north"]`} {
			m.xcom(run, task, "return_value", value)
		}
		s.Apply(`{name: login, paused: true, tasks: [{name: a}, {name: b}, {name: c}, {name: d},
			{name: use, upstream: [a], bash: 'test {{ ti.xcom_pull(task_ids="a").bearer }} = tok-9"1x" && echo read'}]}`)
		results := func() (all []string) {
			for _, task := range []string{"a", "b", "c", "d"} {
				all = append(all, s.ResultOf(s.Runs("login")[0], task))
			}
			return all
		}
		says(s.Client, true, "import airflow-db --history-only "+m.url)
		says(s.Client, true, "takeover "+m.url, "Imported 1 run ") // again, since its secrets have come
		servertest.ExpectText(t, "the XComs", results(), `[*** *** *** ["/opt/airflow/north"]]`)
		servertest.ExpectText(t, "what a task made of one", s.ResultOf(s.Succeeded("login", 1)[0], "use"), "read")
	})
}

func TestUnfinishedRunsGoOnFromWhereTheyWere(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		m := newMetadata(t, "sqlite")
		m.dags("wide", "parent", "child")
		s.Apply(`{name: wide, ` + daily + `, end_date: 2024-07-01, tasks: [{name: list, bash: 'exit 1'}, {name: each, expand: {n: {xcom: list}}, bash: 'echo {{ item.n }}'}, {name: added, upstream: [each]}]}
---
{name: parent, paused: true, tasks: [{name: call, trigger_dag: {dag: child, wait: true}}]}
---
{name: child, paused: true, tasks: [{name: done, bash: 'exit 1'}, {name: left, upstream: [done]}]}`)
		const items = 1500 // more than one step takes
		m.xcom(m.run("wide", "scheduled", 1, "running", "list=success", "each=running=0"), "list", "return_value", "["+servertest.Repeated(items, "%d")+"]")
		m.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
			INSERT INTO task_instance (dag_id, run_id, task_id, state, map_index) SELECT 'wide', 'scheduled_1', 'each', iif(i = 7, NULL, 'success'), i FROM n`, items)
		m.xcom(m.run("parent", "manual", 1, "running", "call=deferred"), "call", "trigger_run_id", `"manual_2"`)
		m.run("child", "manual", 2, "running", "done=success", "left=")
		says(s.Client, true, "import airflow-db "+m.url, "3 unfinished runs")
		m.exec(`UPDATE task_instance SET state = 'success' WHERE map_index = 7`)
		says(s.Client, false, "takeover "+m.url, "still queued or running in Airflow (1 of wide)")
		says(s.Client, true, "takeover --rerun-tasks "+m.url, "Imported 1 run ", "3 unfinished runs", "Unpaused 3 DAGs")

		run := s.Succeeded("wide", 1)[0]
		var tries []string
		for _, task := range s.Tasks(run) {
			tries = append(tries, fmt.Sprint(task.State, task.TryNumber))
		}
		servertest.ExpectText(t, "the tries", servertest.Tally(tries), fmt.Sprintf("map[SUCCESS1:%d SUCCESS2:1]", items+1))
		s.Succeeded("parent", 1)
		s.Succeeded("child", 1)
	})
}

func TestTakeoverRefusesToStartDeferredWorkAgain(t *testing.T) {
	t.Parallel()
	m, s := newMetadata(t, "sqlite"), servertest.Start(t, "")
	m.dags("jobs")
	m.run("jobs", "manual", 1, "running", "SubmitJobOperator=deferred", "FileSensor=deferred", "TriggerDagRunOperator=deferred", "BashOperator=scheduled")
	m.exec(`UPDATE task_instance SET operator = task_id, next_method = iif(state = 'deferred', 'execute_complete', NULL)`)
	s.Apply(`{name: jobs, paused: true, tasks: [{name: SubmitJobOperator}]}`)
	says(s.Client, true, "import airflow-db "+m.url)
	for _, state := range []string{"deferred", "scheduled"} { // the second once its trigger has fired
		m.exec(`UPDATE task_instance SET state = '%s' WHERE task_id = 'SubmitJobOperator'`, state)
		says(s.Client, false, "takeover "+m.url, "deferred in Airflow (1 of jobs)")
	}
	says(s.Client, true, "takeover --dry-run --rerun-tasks "+m.url, "Would unpause 1 DAG")
	m.exec(`UPDATE task_instance SET state = 'success' WHERE task_id = 'SubmitJobOperator'`)
	says(s.Client, true, "takeover "+m.url, "Unpaused 1 DAG")
}

func TestALimitOnTheDefaultPoolIsKept(t *testing.T) {
	t.Parallel()
	m, s := newMetadata(t, "sqlite"), servertest.Start(t, "")
	m.exec(`INSERT INTO slot_pool VALUES (1, 'default_pool', 4, NULL)`)
	says(s.Client, true, "import airflow-db "+m.url)
	s.ExpectData(`{ pools { name slots } }`, `{'pools': [{'name': 'default_pool', 'slots': 4}]}`)
}

func TestADurationGoesOnFromAirflowsLastInterval(t *testing.T) {
	t.Parallel()
	m, s := newMetadata(t, "sqlite"), servertest.Start(t, "")
	m.dags("odd")
	end := time.Now().UTC().Truncate(time.Hour).Add(-2*time.Hour - 7*time.Minute)
	m.run("odd", "scheduled", 1, "success", "t=success")
	m.exec(`UPDATE dag_run SET execution_date = '%s', data_interval_start = '%[1]s', data_interval_end = '%s'`, end.Add(-time.Hour).Format(time.DateTime), end.Format(time.DateTime))
	s.Apply(`{name: odd, paused: true, schedule: 1h, catchup: true, start_date: 2024-07-01, tasks: [{name: t}]}`)
	says(s.Client, true, "import airflow-db "+m.url)
	s.ExpectData(`{ dag(name: 'odd') { nextInterval { start } } }`, `{'dag': {'nextInterval': {'start': '`+end.Format(time.RFC3339)+`'}}}`)
}

func TestAListOfIntervalsThatMissesAirflowsLastStopsTheTakeover(t *testing.T) {
	t.Parallel()
	m, s := newMetadata(t, "sqlite"), servertest.Start(t, "")
	for name, first := range map[string]string{"fits": "2024-07-01/2024-07-02", "follows": "2024-07-02/2024-07-03", "shifted": "2024-06-30/2024-07-03"} {
		m.dags(name)
		m.run(name, "scheduled", 1, "success", "t=success")
		s.Apply(`{name: %s, paused: true, intervals: [%s, 2024-07-03/2024-07-04], tasks: [{name: t}]}`, name, first)
	}
	out, err := command(s.Client, "import", "airflow-db", m.url).CombinedOutput()
	if text := string(out); err == nil || strings.Count(text, "failed:") != 1 || !strings.Contains(text, "DAG shifted") || !strings.Contains(text, "start_date to 2024-07-02T00:00:00Z") {
		t.Errorf("%v: %s", err, out)
	}
	says(s.Client, false, "takeover --dry-run "+m.url, "DAG shifted")
	says(s.Client, false, "takeover "+m.url, "no DAG was unpaused")
	s.Apply(`{name: shifted, paused: true, intervals: [2024-07-02/2024-07-04], tasks: [{name: t}]}`)
	says(s.Client, true, "takeover "+m.url, "Unpaused 3 DAGs")
}

func TestWhatOpenLineageToldOfIsNotDoubled(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		m := newMetadata(t, "sqlite")
		threeDays(m)
		s.Apply(`{name: orders, track_only: true, ` + daily + `, tasks: [{name: load, outlets: ['s3://lake/orders']}]}`)
		s.Do(`mutation($events: [JSON!]!) { reportLineage(events: $events) { accepted } }`, servertest.Vars{"events": []json.RawMessage{json.RawMessage(`{
			"eventType": "COMPLETE", "eventTime": "2024-07-04T00:00:00Z", "producer": "https://example.com", "job": {"namespace": "airflow", "name": "orders.load"},
			"run": {"runId": "01908a2e-0000-7000-8000-000000000001", "facets": {"airflow": {"dag": {"dag_id": "orders"}, "task": {"task_id": "load"}, "taskInstance": {"try_number": 1},
			"dagRun": {"dag_id": "orders", "run_id": "scheduled_3", "data_interval_start": "2024-07-03T00:00:00Z", "data_interval_end": "2024-07-04T00:00:00Z"}}}}}`)}}, nil)
		s.Await("orders", "RUNNING")
		says(s.Client, true, "import airflow-db "+m.url, "track_only here: orders")
		s.Apply(linked)
		says(s.Client, true, "import airflow-db "+m.url)
		s.Succeeded("orders", 3)
		s.ExpectData(`{ dataset(uri: 's3://lake/orders') { updates { totalCount } } }`, `{'dataset': {'updates': {'totalCount': 3}}}`)
		says(s.Client, true, "takeover "+m.url)
		s.Succeeded("orders", 4)
	})
}

func TestAnAliasAndAQueueWithNoEventStayPending(t *testing.T) {
	t.Parallel()
	m, s := newMetadata(t, "sqlite"), servertest.Start(t, "")
	threeDays(m)
	m.dags("aliased")
	m.exec(`INSERT INTO dataset_alias VALUES (1, 'daily'); INSERT INTO dataset_alias_dataset_event SELECT 1, max(id) FROM dataset_event; INSERT INTO dataset VALUES (2, 's3://lake/rates');
		INSERT INTO dataset_dag_run_queue VALUES (1, 'aliased', %s), (2, 'revenue', %[1]s)`, july(4))
	s.Apply(linked + "\n---\n{name: aliased, paused: true, on_datasets: ['airflow-alias://daily'], match: batch, tasks: [{name: t}]}")
	says(s.Client, true, "import airflow-db "+m.url, "4 pending")
	says(s.Client, true, "takeover --dag aliased,revenue "+m.url)
	s.Succeeded("aliased", 1)
	s.Succeeded("revenue", 2)
}

// BenchmarkImport brings a million task instances from SQLite, a tenth of them with an XCom, and 300 connections, while another caller keeps writing.
func BenchmarkImport(b *testing.B) {
	const dags, runs, tasks = 50, 1000, 20
	m := newMetadata(b, "sqlite")
	count := func(n int) string {
		return fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d) ", n)
	}
	m.exec("%s", count(dags)+`INSERT INTO dag SELECT 'd' || i, false, true FROM n;`+
		count(300)+`INSERT INTO connection SELECT i, 'c' || i, 'postgres', NULL, 'db', 'shop', 'etl', hex(randomblob(8)) || '!', 5432, false, false, '' FROM n;`+
		count(runs)+`INSERT INTO dag_run SELECT NULL, dag_id, 'scheduled__' || at, 'scheduled', 'success', at, at, at, at, at, at, NULL
			FROM (SELECT datetime('2020-01-01', i || ' days') || '.000000' AS at FROM n), dag;`+
		count(tasks)+`INSERT INTO task_instance SELECT dag_id, run_id, 't' || i, -1, state, 1, 0, end_date, end_date, end_date, 'worker-1.example.com', NULL, NULL FROM dag_run CROSS JOIN n;`+
		count(tasks/10)+`INSERT INTO xcom SELECT id, run_id, 't' || i, -1, 'return_value', '{"rows": 12345}' FROM dag_run CROSS JOIN n`)
	for _, target := range []string{"sqlite", "postgres"} {
		b.Run(target, func(b *testing.B) {
			database := ""
			if target == "postgres" {
				database = pgtest.URL(b)
			}
			s := servertest.Serve(b, database)
			for i := range dags {
				s.Apply(`{name: d%d, paused: true, schedule: '@daily', tasks: [%s]}`, i, servertest.Repeated(tasks, "{name: t%d}"))
			}
			for _, pass := range []string{"first", "repeat"} {
				cmd, began, done := command(s.Client, "import", "airflow-db", m.url), time.Now(), make(chan error, 1)
				go func() { done <- cmd.Run() }()
				var slowest time.Duration
				for ; len(done) == 0; time.Sleep(100 * time.Millisecond) {
					sent := time.Now()
					s.Update("s3://lake/other", "", "")
					slowest = max(slowest, time.Since(sent))
				}
				pgtest.Check(b, <-done)
				b.ReportMetric(time.Since(began).Seconds(), pass+"-s")
				b.ReportMetric(float64(slowest.Milliseconds()), pass+"-slowest-write-ms")
				b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), pass+"-command-cpu-s")
				b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10), pass+"-command-MiB")
			}
			s.ExpectData(`{ taskInstances { totalCount } }`, `{'taskInstances': {'totalCount': 1000000}}`)
		})
	}
}
