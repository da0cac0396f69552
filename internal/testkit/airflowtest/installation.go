package airflowtest

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the driver

	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// FernetKey is the key of every Installation.
const FernetKey = "dGhlLWtleS1vZi1hLXRlc3RzLW93bi1haXJmbG93ISE="

// Installation is a real Airflow with a home and a database of its own. It listens on loopback alone, and calls no outside host.
type Installation struct {
	T      testing.TB
	Major  int
	Python string
	URL    string   // its sql_alchemy_conn
	Env    []string // beside the test's own
	DB     *sql.DB

	port string
}

// Install makes the database of an Airflow that runs a folder of DAGs: on PostgreSQL, or on SQLite if that URL is empty.
func Install(t testing.TB, major int, dags, postgres string, env ...string) *Installation {
	t.Helper()
	home := t.TempDir()
	a := &Installation{T: t, Major: major, Python: PythonOf(t, major), port: daemontest.Port(t)}
	driver, source := "postgres", postgres
	address, _, _ := strings.Cut(strings.TrimPrefix(postgres, "postgres://"), "?")
	a.URL = "postgresql+psycopg2://" + address
	executor := "LocalExecutor"
	if postgres == "" {
		file := filepath.Join(home, "airflow.db")
		driver, source, a.URL = "sqlite", "file:"+file+"?_pragma=busy_timeout(30000)", "sqlite:///"+file
		executor = map[int]string{2: "SequentialExecutor", 3: executor}[major]
	}
	a.Env = append([]string{"AIRFLOW_HOME=" + home, "SCARF_ANALYTICS=false", "PATH=" + filepath.Dir(a.Python) + ":" + os.Getenv("PATH")}, env...)
	for key, value := range map[string]any{
		"DATABASE__SQL_ALCHEMY_CONN": a.URL, "CORE__DAGS_FOLDER": dags, "CORE__LOAD_EXAMPLES": false, "CORE__EXECUTOR": executor, "CORE__FERNET_KEY": FernetKey,
		"CORE__PARALLELISM": 2, "SCHEDULER__MAX_TIS_PER_QUERY": 2, "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": 0.2, "LOGGING__LOGGING_LEVEL": "WARNING",
		"SCHEDULER__MIN_FILE_PROCESS_INTERVAL": 3600, "CORE__HOSTNAME_CALLABLE": "socket.gethostname",
		"API__HOST": "127.0.0.1", "API__PORT": a.port, "API__WORKERS": 1, "API_AUTH__JWT_SECRET": strings.Repeat("s", 64),
		"CORE__EXECUTION_API_SERVER_URL": "http://127.0.0.1:" + a.port + "/execution/",
	} {
		a.Env = append(a.Env, fmt.Sprint("AIRFLOW__", key, "=", value))
	}
	var err error
	a.DB, err = sql.Open(driver, source)
	pgtest.Check(t, err)
	t.Cleanup(func() { a.DB.Close() })
	a.Run([]string{"db", "migrate"})
	return a
}

// inOneProcess runs the commands that its arguments give, between "--then"s, since Airflow takes seconds to load.
const inOneProcess = `
import itertools, sys
import airflow
from airflow.__main__ import main
for _, command in [(is_gap, list(words)) for is_gap, words in itertools.groupby(sys.argv[1:], "--then".__eq__) if not is_gap]:
    sys.argv = ["airflow", *command]
    main()
`

func (a *Installation) command(commands ...[]string) *exec.Cmd {
	args := []string{"-c", inOneProcess}
	for _, command := range commands {
		args = append(append(args, command...), "--then")
	}
	cmd := exec.Command(a.Python, args...)
	cmd.Env = append(os.Environ(), a.Env...)
	return cmd
}

// Run runs some of Airflow's commands to their end.
func (a *Installation) Run(commands ...[]string) {
	a.T.Helper()
	if out, err := a.command(commands...).CombinedOutput(); err != nil {
		a.T.Fatalf("airflow %s: %v: %s", commands, err, out)
	}
}

// StartScheduler starts what runs tasks. It stops with the test, or when stop is called.
func (a *Installation) StartScheduler() (stop func()) {
	if a.Major == 2 {
		return a.serve("scheduler", "--skip-serve-logs")
	}
	stopAPI := a.serve("api-server", "--apps", "execution")
	daemontest.Await(a.T, "Airflow's API", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+a.port)
		return err == nil && conn.Close() == nil
	})
	stopScheduler := a.serve("scheduler", "--skip-serve-logs")
	return func() {
		stopScheduler()
		stopAPI()
	}
}

func (a *Installation) serve(args ...string) (stop func()) {
	log, err := os.Create(filepath.Join(a.T.TempDir(), "log"))
	pgtest.Check(a.T, err)
	defer log.Close()
	cmd := a.command(args)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	pgtest.Check(a.T, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // so that it ends what it has started in other groups
		defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // most often none is left
	})
	a.T.Cleanup(func() {
		stop()
		if text, _ := os.ReadFile(log.Name()); a.T.Failed() {
			a.T.Logf("airflow %s said:\n%s", args[0], text[max(len(text)-4000, 0):])
		}
	})
	return stop
}

// Rows returns the rows of a query for one column of text, joined by commas.
func (a *Installation) Rows(query string) string {
	a.T.Helper()
	rows, err := a.DB.Query(query)
	pgtest.Check(a.T, err)
	defer rows.Close()
	var all []string
	for rows.Next() {
		var text string
		pgtest.Check(a.T, rows.Scan(&text))
		all = append(all, text)
	}
	pgtest.Check(a.T, rows.Err())
	return strings.Join(all, ", ")
}
