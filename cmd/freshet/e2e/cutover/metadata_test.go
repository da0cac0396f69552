package cutover_test

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"

	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// metadata is the part of Airflow 2's database that an import reads, for histories that a real Airflow would be slow to make.
type metadata struct {
	t      testing.TB
	db     *sql.DB
	url    string
	lastID int
}

const tables = `
CREATE TABLE dag (dag_id NAME PRIMARY KEY, is_paused BOOLEAN, is_active BOOLEAN);
CREATE TABLE job (job_type NAME, state NAME, latest_heartbeat MOMENT);
CREATE TABLE task_map (length INTEGER);
CREATE TABLE dag_run (id INTEGER PRIMARY KEY, dag_id NAME, run_id NAME, run_type NAME, state NAME, execution_date MOMENT, data_interval_start MOMENT,
  data_interval_end MOMENT, queued_at MOMENT, start_date MOMENT, end_date MOMENT, conf BYTES, UNIQUE (dag_id, run_id), UNIQUE (dag_id, execution_date));
CREATE TABLE task_instance (dag_id NAME, run_id NAME, task_id NAME, map_index INTEGER DEFAULT -1, state NAME, try_number INTEGER DEFAULT 1, max_tries INTEGER DEFAULT 0,
  queued_dttm MOMENT, start_date MOMENT, end_date MOMENT, hostname NAME, operator NAME, next_method NAME);
CREATE INDEX ti_dag_run ON task_instance (dag_id, run_id);
CREATE INDEX ti_state ON task_instance (state);
CREATE TABLE xcom (dag_run_id INTEGER, run_id NAME, task_id NAME, map_index INTEGER, "key" NAME, value BYTES, PRIMARY KEY (dag_run_id, task_id, map_index, "key"));
CREATE TABLE dataset (id INTEGER PRIMARY KEY, uri NAME);
CREATE TABLE dataset_event (id INTEGER PRIMARY KEY, dataset_id INTEGER, extra TEXT, source_dag_id NAME, source_run_id NAME, source_task_id NAME, timestamp MOMENT);
CREATE TABLE dagrun_dataset_event (dag_run_id INTEGER, event_id INTEGER);
CREATE TABLE dataset_dag_run_queue (dataset_id INTEGER, target_dag_id NAME, created_at MOMENT);
CREATE TABLE dataset_alias (id INTEGER, name NAME);
CREATE TABLE dataset_alias_dataset_event (alias_id INTEGER, event_id INTEGER);
CREATE TABLE slot_pool (id INTEGER, pool NAME, slots INTEGER, description TEXT);
CREATE TABLE variable (id INTEGER, "key" NAME, val TEXT, is_encrypted BOOLEAN, description TEXT);
CREATE TABLE connection (id INTEGER, conn_id NAME, conn_type NAME, description TEXT, host NAME, "schema" NAME, login TEXT, password TEXT, port INTEGER,
  is_encrypted BOOLEAN, is_extra_encrypted BOOLEAN, extra TEXT)`

// newMetadata makes the tables in sqlite, postgres or mysql. The last two are read in another zone than UTC.
func newMetadata(t testing.TB, kind string) *metadata {
	m := &metadata{t: t, url: filepath.Join(t.TempDir(), "airflow.db")}
	source, moment, bytes := "file:"+m.url+"?_pragma=synchronous(off)", "TIMESTAMP", "BLOB"
	switch kind {
	case "postgres":
		m.url = pgtest.URL(t)
		source, moment, bytes = m.url+"&timezone=UTC", "TIMESTAMPTZ", "BYTEA"
		m.url += "&timezone=Asia/Tokyo"
	case "mysql":
		address := startMariaDB(t)
		m.url = "mysql+mysqldb://reader:p#ss/w@" + address + "/airflow"
		source, moment = "writer@tcp("+address+")/airflow?multiStatements=true&sql_mode=ANSI_QUOTES&time_zone=%27%2B00:00%27", "TIMESTAMP(6) NULL"
	}
	var err error
	m.db, err = sql.Open(kind, source)
	pgtest.Check(t, err)
	t.Cleanup(func() { m.db.Close() })
	m.exec("%s", strings.NewReplacer("NAME", "VARCHAR(100)", "MOMENT", moment, "BYTES", bytes).Replace(tables))
	return m
}

func startMariaDB(t testing.TB) (address string) {
	server, install, port := daemontest.Program(t, "mariadbd"), daemontest.Program(t, "mariadb-install-db"), daemontest.Port(t)
	me, err := user.Current()
	pgtest.Check(t, err)
	dir, err := os.MkdirTemp("", "maria") // short, for the socket
	pgtest.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	common := []string{"--no-defaults", "--datadir=" + dir, "--user=" + me.Username, "--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0", "--skip-name-resolve"}
	if output, err := exec.Command(install, append(common, "--skip-test-db")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	pgtest.Check(t, os.WriteFile(dir+"/setup.sql", []byte("CREATE DATABASE airflow;\nCREATE USER writer@'127.0.0.1';\nGRANT ALL ON airflow.* TO writer@'127.0.0.1';\n"+
		"GRANT SELECT ON airflow.* TO reader@'127.0.0.1' IDENTIFIED BY 'p#ss/w';\n"), 0o600))
	daemontest.Serve(t, port, server, append(common, "--bind-address=127.0.0.1", "--port="+port, "--socket="+dir+"/s", "--default-time-zone=+09:00", "--init-file="+dir+"/setup.sql")...)
	return "127.0.0.1:" + port
}

func (m *metadata) exec(format string, args ...any) {
	m.t.Helper()
	_, err := m.db.Exec(fmt.Sprintf(format, args...))
	pgtest.Check(m.t, err)
}

func (m *metadata) dags(names ...string) {
	for _, name := range names {
		m.exec(`INSERT INTO dag VALUES ('%s', false, true)`, name)
	}
}

func july(day int) string { return fmt.Sprintf("'2024-07-%02d 00:00:00.000000'", day) }

// run adds the run of a day in July, named KIND_DAY, and returns its ID. Each task is NAME=STATE, or NAME=STATE=INDEX.
func (m *metadata) run(dag, kind string, day int, state string, tasks ...string) int {
	m.lastID++
	name, ended := fmt.Sprint(kind, "_", day), map[bool]string{true: "NULL", false: july(day + 1)}[state == "running"]
	m.exec(`INSERT INTO dag_run VALUES (%d, '%s', '%s', '%s', '%s', %s, %[6]s, %s, %[7]s, %[7]s, %s, NULL)`, m.lastID, dag, name, kind, state, july(day), july(day+1), ended)
	for _, task := range tasks {
		parts := strings.Split(task+"=-1", "=")
		m.exec(`INSERT INTO task_instance (dag_id, run_id, task_id, state, map_index, start_date, end_date) VALUES ('%s', '%s', '%s', nullif('%s', ''), %s, %s, %[6]s)`,
			dag, name, parts[0], parts[1], parts[2], july(day+1))
	}
	return m.lastID
}

func (m *metadata) xcom(run int, task, key, value string) {
	m.exec(`INSERT INTO xcom SELECT id, run_id, '%s', -1, '%s', '%s' FROM dag_run WHERE id = %d`, task, key, value, run)
}

// event adds an event of a dataset that a run's task load made as it ended, and returns its ID.
func (m *metadata) event(dataset, run int) int {
	m.lastID++
	m.exec(`INSERT INTO dataset_event SELECT %d, %d, '{"rows": 5}', dag_id, run_id, 'load', data_interval_end FROM dag_run WHERE id = %d`, m.lastID, dataset, run)
	return m.lastID
}
