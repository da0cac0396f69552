package bench

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/internal/testkit/testport"
)

const chainFile = `from datetime import datetime
from airflow import DAG
from %s.operators.python import PythonOperator
with DAG("%s", schedule=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    tasks = [PythonOperator(task_id=f"t{i}", python_callable=lambda: None) for i in range(%d)]
    for before, after in zip(tasks, tasks[1:]):
        before >> after
`

// installation is an Airflow on PostgreSQL, tuned for low latency, with a folder of chains.
type installation struct {
	b              *testing.B
	python, folder string
	db             *sql.DB
	port           int
}

func install(b *testing.B, major, files, tasks int) *installation {
	home, url := b.TempDir(), pgtest.URL(b)
	port, err := testport.Reserve()
	pgtest.Check(b, err)
	a := &installation{b: b, python: airflowtest.PythonOf(b, major), folder: filepath.Join(home, "dags"), port: port}
	a.db, err = sql.Open("postgres", url)
	pgtest.Check(b, err)
	b.Cleanup(func() { a.db.Close() })
	pgtest.Check(b, os.Mkdir(a.folder, 0o700))
	for i := range files {
		text := fmt.Sprintf(chainFile, map[int]string{2: "airflow", 3: "airflow.providers.standard"}[major], fmt.Sprint("chain", i), tasks)
		pgtest.Check(b, os.WriteFile(filepath.Join(a.folder, fmt.Sprintf("chain%d.py", i)), []byte(text), 0o600))
	}
	b.Setenv("AIRFLOW_HOME", home)
	b.Setenv("SCARF_ANALYTICS", "false")
	address, _, _ := strings.Cut(strings.TrimPrefix(url, "postgres://"), "?")
	for key, value := range map[string]any{
		"DATABASE__SQL_ALCHEMY_CONN": "postgresql+psycopg2://" + address, "CORE__LOAD_EXAMPLES": false, "CORE__EXECUTOR": "LocalExecutor",
		"CORE__PARALLELISM": 8, "SCHEDULER__MAX_TIS_PER_QUERY": 8, "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": 0.05, "WORKERS__MIN_HEARTBEAT_INTERVAL": 1,
		"SCHEDULER__MIN_FILE_PROCESS_INTERVAL": 3600, "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 3600, "LOGGING__LOGGING_LEVEL": "WARNING",
		"CORE__HOSTNAME_CALLABLE": "socket.gethostname", "CORE__MAX_NUM_RENDERED_TI_FIELDS_PER_TASK": 0,
		"API__HOST": "127.0.0.1", "API__PORT": port, "API__WORKERS": 1, "API_AUTH__JWT_SECRET": strings.Repeat("s", 64),
		"CORE__EXECUTION_API_SERVER_URL": fmt.Sprintf("http://127.0.0.1:%d/execution/", port),
	} {
		b.Setenv("AIRFLOW__"+key, fmt.Sprint(value))
	}
	a.run("db", "migrate")
	return a
}

// command imports the operator first, so that no task that the scheduler forks has to.
func (a *installation) command(args ...string) *exec.Cmd {
	const main = "import importlib.util, airflow; from airflow.__main__ import main\n" +
		"importlib.import_module('airflow.operators.python' if airflow.__version__ < '3' else 'airflow.providers.standard.operators.python'); main()"
	return exec.Command(a.python, append([]string{"-c", main}, args...)...)
}

func (a *installation) run(args ...string) {
	if out, err := a.command(args...).CombinedOutput(); err != nil {
		a.b.Fatalf("airflow %s: %v: %s", args, err, out)
	}
}

func (a *installation) serve(args ...string) {
	cmd := a.command(args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pgtest.Check(a.b, cmd.Start())
	a.b.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) // so that it ends what it has started in other groups
		defer time.AfterFunc(20*time.Second, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }).Stop()
		_ = cmd.Wait()
	})
}

// freshet starts a server on the same folder, and waits for its DAGs.
func (a *installation) freshet(files int) *servertest.Server {
	s := servertest.Start(a.b, "", func(c *server.Config) { c.Dags, c.Python = a.folder, a.python })
	s.Until("the DAGs", func() bool {
		var data struct{ DagNames []string }
		s.Do(`{ dagNames }`, nil, &data)
		return len(data.DagNames) == files
	})
	return s
}

// BenchmarkAirflowFolder sets a start of the server against airflow dags reserialize, which is Airflow's quickest way to know a folder.
func BenchmarkAirflowFolder(b *testing.B) {
	const files = 500
	for _, major := range []int{2, 3} {
		b.Run(fmt.Sprint("airflow", major), func(b *testing.B) {
			a := install(b, major, files, 10)
			theirs, own := timed(func() { a.run("dags", "reserialize") }), timed(func() { a.freshet(files) })
			report(b, ms(own), "ms")
			report(b, ratio(theirs, own), "×speed")
		})
	}
}

// BenchmarkAirflowChain takes turns with Airflow's scheduler on a chain of PythonOperator tasks.
func BenchmarkAirflowChain(b *testing.B) {
	const tasks, rounds = 30, 3
	for _, major := range []int{2, 3} {
		b.Run(fmt.Sprint("airflow", major), func(b *testing.B) {
			a := install(b, major, 1, tasks)
			a.run("dags", "reserialize")
			s := a.freshet(1)
			if major == 3 {
				a.serve("api-server", "--apps", "execution")
				s.Until("Airflow's API", func() bool { return listens(a.port) })
			}
			a.serve("scheduler", "--skip-serve-logs")
			var ratios []float64
			own := median(rounds, func() time.Duration {
				name := fmt.Sprint("round", len(ratios))
				a.run("dags", "trigger", "chain0", "--run-id", name)
				var seconds float64
				for deadline := time.Now().Add(5 * time.Minute); seconds == 0; time.Sleep(250 * time.Millisecond) {
					err := a.db.QueryRow(`SELECT extract(epoch FROM end_date - start_date) FROM dag_run WHERE run_id = $1 AND state = 'success'`, name).Scan(&seconds)
					if err != nil && time.Now().After(deadline) {
						b.Fatalf("Airflow's run has not succeeded: %v", err)
					}
				}
				taken := timed(func() {
					s.Trigger("chain0")
					s.Succeeded("chain0", len(ratios)+1)
				})
				ratios = append(ratios, seconds/taken.Seconds())
				return taken
			})
			slices.Sort(ratios)
			report(b, ms(own)/tasks, "ms/task")
			report(b, ratios[rounds/2], "×speed")
		})
	}
}

func listens(port int) bool {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	if err == nil {
		conn.Close()
	}
	return err == nil
}
