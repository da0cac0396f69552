package cutover_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// Airflow runs testdata/dags for 1 and 2 July, and Freshet for 3 and 4 July. The ledger must then hold each piece of work once.
func TestFreshetGoesOnWhereARealAirflowStopped(t *testing.T) {
	t.Parallel()
	for _, major := range []int{2, 3} {
		t.Run(fmt.Sprint("airflow", major), func(t *testing.T) {
			t.Parallel()
			airflowtest.PythonOf(t, major)
			dags, ledger := filepath.Join(t.TempDir(), "dags"), filepath.Join(t.TempDir(), "ledger")
			pgtest.Check(t, os.CopyFS(dags, os.DirFS("testdata/dags")))
			a := airflowtest.Install(t, major, dags, pgtest.URL(t), "CUTOVER_LEDGER="+ledger, "CUTOVER_END=2024-07-02")
			s := servertest.NewServer(t, "", "--dags", dags, "--python", a.Python, "--airflow-start-paused")
			s.Env = []string{"AIRFLOW_HOME=" + t.TempDir(), "CUTOVER_LEDGER=" + ledger, "CUTOVER_END=2024-07-04"}
			s.Env = append(s.Env, "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION=false") // which must not start a DAG here, nor must its own argument
			s.Start()
			exports := prepare(a)
			stop := a.StartScheduler()

			s.AwaitReady()
			s.Until("the DAGs", func() bool { return strings.Count(s.Ask(`{ dagNames }`), ",") == 4 })
			const tasks = `SELECT dag_id || '.' || task_id || ' ' || state FROM task_instance WHERE state IS NOT NULL ORDER BY 1`
			awaitRows(a, tasks, "orders.load success, orders.load success, report.gate up_for_retry, report.prepare success, report.yesterday success")
			says(s.Client, true, "import airflow-db "+a.URL, "1 variable and 1 connection")
			says(s.Client, false, "takeover "+a.URL, "scheduler was running")

			// Both inputs of revenue now come, and it runs. Then one comes again, and is pending at the switch.
			a.Run([]string{"dags", "trigger", "rates", "--run-id", "first", "--conf", `{"rate": 1.5, "for": ["eu", null]}`})
			awaitRows(a, `SELECT state FROM dag_run WHERE dag_id IN ('rates', 'revenue')`, "success, success")
			a.Run([]string{"dags", "trigger", "rates", "--run-id", "second"})
			awaitRows(a, `SELECT state FROM dag_run WHERE dag_id IN ('rates', 'revenue', 'orders')`, "success, success, success, success, success")
			stop()
			theirs := readLedger(t, ledger)
			servertest.ExpectText(t, "Airflow's work", theirs, "[callback orders callback orders combine s3://lake/orders=2 s3://lake/rates=1 "+
				"fetch eu p@ss w/rd fetch eu p@ss w/rd load 2024-07-01 1 load 2024-07-02 2 prepare 2024-07-02]")

			says(s.Client, true, "import airflow-db "+a.URL, "1 pending dataset event")
			s.LetSchedulerCatchUp()
			servertest.ExpectText(t, "the work after the import", readLedger(t, ledger), fmt.Sprint(theirs))
			s.ExpectData(`{ dag(name: 'rates') { run(name: 'first') { state conf } } }`, map[int]string{ // PostgreSQL reorders Airflow 3's
				2: `{'dag': {'run': {'state': 'SUCCESS', 'conf': {'rate': 1.5, 'for': ['eu', null]}}}}`,
				3: `{'dag': {'run': {'state': 'SUCCESS', 'conf': {'for': ['eu', null], 'rate': 1.5}}}}`}[major])
			says(s.Client, true, "takeover "+a.URL, "Unpaused 4 DAGs: orders, rates, report, revenue.")
			s.Succeeded("orders", 4)
			s.Succeeded("report", 3)
			s.Succeeded("revenue", 2)

			// The second day's orders wait for rates again.
			s.LetSchedulerCatchUp()
			ours := readLedger(t, ledger)
			for _, line := range theirs {
				ours = slices.Delete(ours, slices.Index(ours, line), slices.Index(ours, line)+1)
			}
			servertest.ExpectText(t, "Freshet's work", ours, "[callback orders callback orders combine s3://lake/orders=1 s3://lake/rates=1 "+
				"gate 2024-07-02 made-2024-07-02 gate 2024-07-03 made-2024-07-03 gate 2024-07-04 made-2024-07-04 "+
				"load 2024-07-03 3 load 2024-07-04 4 prepare 2024-07-03 prepare 2024-07-04]")
			s.ExpectData(`{ slaMisses { totalCount } retired: dag(name: 'retired') { paused runs { totalCount } } revenue: dag(name: 'revenue') { pendingUpdates { totalCount } } }`,
				`{'slaMisses': {'totalCount': 0}, 'retired': {'paused': true, 'runs': {'totalCount': 0}}, 'revenue': {'pendingUpdates': {'totalCount': 1}}}`)
			s.Trigger("rates") // with the variable and the connection that came from Airflow
			s.Succeeded("revenue", 3)
			servertest.ExpectText(t, "the fetches", servertest.Tally(readLedger(t, ledger))["fetch eu p@ss w/rd"], "3")

			// A repeat after the switch undoes nothing.
			says(s.Client, true, "import airflow-db "+a.URL, "Imported 0 runs", "Imported 0 dataset events, 0 pools, 0 variables and 0 connections")
			s.Succeeded("report", 3)
			loadsExports(t, exports)
		})
	}
}

// prepare gives Airflow its DAGs and settings, and returns the folder of what its export commands make of those.
func prepare(a *airflowtest.Installation) (exports string) {
	exports = a.T.TempDir()
	a.Run(
		[]string{"variables", "set", "region", "eu"},
		[]string{"connections", "add", "bank", "--conn-uri", "https://ann:p%40ss%20w%2Frd@bank.example.com:8443/?tier=gold"},
		[]string{"pools", "set", "warehouse", "4", "Queries"},
		[]string{"variables", "export", exports + "/variables.json"},
		[]string{"pools", "export", exports + "/pools.json"},
		[]string{"connections", "export", exports + "/connections.json"},
		[]string{"connections", "export", exports + "/connections.yaml"},
		[]string{"connections", "export", exports + "/connections.env"},
		[]string{"dags", "reserialize"})
	_, err := a.DB.Exec(`UPDATE dag SET is_paused = (dag_id = 'retired')`)
	pgtest.Check(a.T, err)
	return exports
}

func loadsExports(t *testing.T, folder string) {
	s := servertest.Start(t, "")
	says(s.Client, true, "variables import "+folder+"/variables.json", "Set 1 variable.")
	says(s.Client, true, "pools import "+folder+"/pools.json", "Set 2 pools.")
	s.ExpectData(`{ variable(name: 'region') { value } }`, `{'variable': {'value': 'eu'}}`)
	for _, form := range []string{"json", "yaml", "env"} {
		says(s.Client, true, "connections import "+folder+"/connections."+form, "Set 1 connection.")
		s.ExpectData(`{ connection(name: 'bank') { type host port login hasPassword extraKeys } }`,
			`{'connection': {'type': 'https', 'host': 'bank.example.com', 'port': 8443, 'login': 'ann', 'hasPassword': true, 'extraKeys': ['tier']}}`)
		says(s.Client, true, "connections delete bank")
	}
}

func awaitRows(a *airflowtest.Installation, query, want string) {
	a.T.Helper()
	var got string
	defer func() {
		if got != want {
			a.T.Logf("%s gives %s", query, got)
		}
	}()
	daemontest.Await(a.T, want, func() bool {
		got = a.Rows(query)
		return got == want
	})
}

func readLedger(t *testing.T, path string) []string {
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(string(servertest.ReadFile(t, path))), "\n")))
}
