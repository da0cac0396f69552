package action

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func (r *rig) sql(query, parameters string) *rigRun {
	r.t.Helper()
	return r.run(dag.Action{SQL: &dag.SQL{Connection: "c", Query: query, Parameters: []byte(parameters)}})
}

// checkSQL is what holds on every database.
func checkSQL(r *rig) {
	r.sql("CREATE TABLE t (id integer PRIMARY KEY, note varchar(99));", "").returns("")
	r.sql("SELECT * FROM t", "").returns("[]")
	r.write("sql/load.sql", "\ufeff-- a; comment\r\nINSERT INTO t VALUES (1, {{ params.odd }});\r\nINSERT INTO t VALUES (:n, '{{ ds }};');\r\nSELECT * FROM t ORDER BY id;\r\n-- end")
	r.run(dag.Action{SQL: &dag.SQL{Connection: "c", File: "sql/load.sql", Parameters: []byte(`{"n": "{{ params.n }}"}`)}}).
		returns(`[[1,` + rigOdd + `],[3,"2024-03-01;"]]`).logged("statement 2 (INSERT, line 3): rows changed: 1")
	r.sql("SELECT id FROM t WHERE note = %s AND id < %s", `[`+rigOdd+`, 2]`).returns("[[1]]")
	r.sql("SELECT id, NULL FROM t WHERE id IN ($2, $1) AND id > $2 AND id %% 2 = 1", `[3, 1]`).returns("[[3,null]]")
	r.sql("SELECT id FROM t WHERE id = %(n)s", `{"m": 1}`).ends(api.Errored, "no value for %(n)s")

	r.sql("INSERT INTO t VALUES (5, '');\nINSERT INTO t VALUES (1, '')", "").ends(api.Errored, "statement 2 (INSERT, line 2)")
	r.sql("BEGIN; INSERT INTO t VALUES (6, ''); COMMIT; BEGIN; INSERT INTO t VALUES (7, ''); ROLLBACK", "").returns("")
	r.sql("INSERT INTO t VALUES (4, ''); ROLLBACK", "").returns("")
	r.sql("BEGIN; INSERT INTO t VALUES (8, '')", "").returns("")
	r.sql("SELECT id FROM t WHERE id > 3 ORDER BY id", "").returns("[[6],[8]]")
	r.sql("DELETE FROM t WHERE id = 8 RETURNING id", "").returns("[[8]]")
	r.sql("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900) SELECT a.i, b.i FROM n a, n b", "").ends(api.Fatal, "add a LIMIT")
	r.sql("-- nothing", "").ends(api.Errored, "no statement")
	r.run(dag.Action{SQL: &dag.SQL{Connection: "c", File: "none.sql"}}).ends(api.Errored, "none.sql")

	poke := func(query string) *rigRun { return r.poke(dag.Sensor{SQL: &dag.SQL{Connection: "c", Query: query}}) }
	for _, query := range []string{"SELECT id FROM t WHERE id = 99", "SELECT count(*) FROM t WHERE id = 99", "SELECT NULL", "SELECT 1 = 2", "SELECT 0.00"} {
		poke(query).ends(api.Rescheduled)
	}
	poke("SELECT id FROM t ORDER BY id").returns("[[1]]")
	poke("SELECT * FROM missing").ends(api.Errored, "missing")
}

// checkSQLStops stops a try during a slow statement, which count must see on the server until then and not after.
func checkSQLStops(r *rig, slow, count string) {
	running := func() bool {
		run := r.sql(count, "").ends(api.Succeeded)
		return string(run.XComs[0].Value) != "[[0]]"
	}
	ctx, stop := context.WithCancelCause(r.t.Context())
	defer stop(nil)
	ended := make(chan *rigRun)
	go func() { ended <- r.runUntil(ctx, dag.Action{SQL: &dag.SQL{Connection: "c", Query: slow}}) }()
	rigAwait(r.t, "the statement to start", running)
	stop(ErrStopped)
	(<-ended).ends(api.Stopped)
	rigAwait(r.t, "the statement to end", func() bool { return !running() })
}

func TestSQLOnSQLite(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	file := filepath.Join(r.dir, "a b.db")
	checkSQL(r.connect("sqlite:///" + file))
	r.sql(`CREATE TRIGGER g AFTER INSERT ON t BEGIN UPDATE t SET note = CASE WHEN 1 THEN 'x;' END WHERE id = new.id; SELECT 1; END;
		INSERT INTO t VALUES (?, ''); SELECT note, x'00ff', 1.5 FROM t WHERE id = 9`, "[9]").returns(`[["x;","AP8=",1.5]]`)
	r.sql("VACUUM", "").returns("")
	r.sql("CREATE TABLE u (id REFERENCES t); COMMIT; VACUUM", "").returns("")
	r.sql("PRAGMA foreign_keys = on; INSERT INTO u VALUES (1); INSERT INTO u VALUES (99)", "").ends(api.Errored, "FOREIGN KEY")
	r.sql("SELECT * FROM u", "").returns("[]")
	r.edit = func(w *api.Work) { w.Task.ExecutionTimeout = 200 * time.Millisecond }
	r.sql("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e8) SELECT count(*) FROM n", "").ends(api.Errored, "execution_timeout")
	r.edit = nil
	r.connect(`{"conn_type":"sqlite","host":"`+file+`","extra":{"mode":"ro"}}`).sql("DELETE FROM t", "").ends(api.Errored, "readonly")
	r.connect("sqlite:///no/such/folder.db").sql("SELECT 1", "").ends(api.Errored, "no/such/folder.db", "sqlite:////")
}

func TestSQLOnPostgres(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	r := newRig(t).connect(url)
	checkSQL(r)
	r.sql(`SELECT 12345678901234567890.10, 'NaN'::float, DATE '2024-03-01', TIME '06:30', TIMESTAMP '2024-03-01 06:30:00.5',
		'{"a": [1]}'::jsonb ? 'a', :j::jsonb, 'ab'::bytea, (ARRAY[1,2,3])[2:id] FROM t WHERE id = 3`, `{"j": {"a": 1}}`).
		returns(`[[12345678901234567890.10,"NaN","2024-03-01","06:30:00","2024-03-01T06:30:00.5Z",true,{"a":1},"YWI=","{2,3}"]]`)
	r.sql(`DO $x$ BEGIN RAISE NOTICE 'one; two'; END $x$; /* a /* b; */ c; */
		CREATE FUNCTION f() RETURNS text BEGIN ATOMIC SELECT 1; SELECT E'\';'; END; SELECT f()`, "").returns(`[["';"]]`).logged("NOTICE: one; two")
	r.sql("VACUUM t", "").returns("")
	checkSQLStops(r, "SELECT pg_sleep(600)", "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")

	_, server, _ := strings.Cut(url, "@")
	r.connect("postgres://nobody:"+rigSecret+"@"+server).sql("SELECT 1", "").ends(api.Errored, `connection "c"`, "nobody")
	r.connect(strings.Split(url, "?")[0]).sql("SELECT 1", "").returns("[[1]]")
	r.connect(strings.Split(url, "?")[0]+"?sslmode=require").sql("SELECT 1", "").ends(api.Errored, "SSL")
}

func TestSQLOnPostgresWithAPasswordAndTLS(t *testing.T) {
	t.Setenv("PGPASSWORD", rigSecret)
	server, err := pgtest.New()
	pgtest.Check(t, err)
	defer server.Remove()
	admin := server.URL("postgres")
	r := newRig(t).connect(admin)
	var rows [][]string
	rigCheck(t, json.Unmarshal(r.sql("SHOW data_directory", "").XComs[0].Value, &rows))
	info, err := os.Stat(rows[0][0])
	rigCheck(t, err)
	certificate := rigCertificate(t)
	for name, text := range map[string]string{
		"server.crt": certificate, "server.key": certificate, "pg_hba.conf": "hostssl all ann 127.0.0.1/32 scram-sha-256\n",
	} {
		path := filepath.Join(rows[0][0], name)
		rigCheck(t, os.WriteFile(path, []byte(text), 0o600))
		rigCheck(t, os.Chown(path, int(info.Sys().(*syscall.Stat_t).Uid), -1))
	}
	r.sql("CREATE USER ann PASSWORD {{ var.value.api_token }}; COMMIT; ALTER SYSTEM SET ssl = on; SELECT pg_reload_conf()", "").ends(api.Succeeded)

	_, address, _ := strings.Cut(strings.Split(admin, "?")[0], "@")
	url := "postgres://ann:" + rigSecret + "@" + address
	rigAwait(t, "the reload", func() bool { return r.connect(url+"?sslmode=require").sql("SELECT 1", "").Outcome == api.Succeeded })
	r.connect(url).sql("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", "").returns("[[true]]")
	r.connect(url+"?sslmode=verify-full&sslrootcert="+r.write("ca.pem", certificate)).sql("SELECT 1", "").returns("[[1]]")
	r.connect(url+"?sslmode=verify-full").sql("SELECT 1", "").ends(api.Errored, "certificate")
	r.connect(url+"?sslmode=verify_full").sql("SELECT 1", "").ends(api.Errored, "sslmode")
	r.connect("postgres://ann@"+address).sql("SELECT 1", "").ends(api.Errored, "password authentication failed")
}

func TestSQLOnMariaDB(t *testing.T) {
	t.Parallel()
	server, install := rigProgram(t, "mariadbd"), rigProgram(t, "mariadb-install-db")
	r, port := newRig(t), rigPorts(t, 1)[0]
	me, err := user.Current()
	rigCheck(t, err)
	dir, err := os.MkdirTemp("", "maria") // short, for the socket
	rigCheck(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	common := []string{"--no-defaults", "--datadir=" + dir, "--user=" + me.Username, "--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0"}
	if output, err := exec.Command(install, append(common, "--skip-test-db", "--skip-name-resolve")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	setup := r.write("setup.sql", "CREATE DATABASE shop CHARACTER SET utf8mb4;\nGRANT ALL ON shop.* TO ann@'127.0.0.1' IDENTIFIED BY '"+rigSecret+"';\n")
	certificate := r.write("cert.pem", rigCertificate(t))
	common = append(common, "--ssl-cert="+certificate, "--ssl-key="+certificate)
	rigServe(t, port, server, append(common, "--bind-address=127.0.0.1", "--port="+port, "--socket="+dir+"/s", "--skip-name-resolve", "--init-file="+setup)...)

	url := "mysql://ann:" + rigSecret + "@127.0.0.1:" + port + "/shop"
	checkSQL(r.connect(url))
	r.sql(`SELECT 1.10, DATE '2024-03-01', 'it\'s;', x'00ff', 18446744073709551615 # c;`, "").returns(`[[1.10,"2024-03-01","it's;","AP8=",18446744073709551615]]`)
	r.sql(`CREATE PROCEDURE p() BEGIN IF 1 THEN SELECT 4; END IF; END; CALL p()`, "").returns("[[4]]")
	r.sql("DELIMITER $$\nCREATE PROCEDURE q() BEGIN SELECT 5; END$$\nDELIMITER ;\nCALL q();", "").returns("[[5]]")
	r.sql("CREATE PROCEDURE late() BEGIN SELECT 1; SELECT * FROM missing; END; CALL late()", "").ends(api.Errored, "missing")
	checkSQLStops(r, "SELECT BENCHMARK(50000000000, 1 + 1)", "SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'SELECT BENCHMARK%'")
	const encrypted = "SELECT variable_value <> '' FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'"
	r.sql(encrypted, "").returns("[[1]]")
	r.connect(url+"?ssl_mode=disabled").sql(encrypted, "").returns("[[0]]")
	r.connect(url+"?verify="+certificate).sql(encrypted, "").returns("[[1]]")
	r.connect(url+"?ssl_mode=verify_identity").sql(encrypted, "").ends(api.Errored, "certificate")
	r.connect(strings.Replace(url, rigSecret, rigSecret+"x", 1)).sql("SELECT 1", "").ends(api.Errored, "Access denied")
}

func TestSQLWithNoServer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.connect("http://127.0.0.1").sql("SELECT 1", "").ends(api.Errored, `type is "http"`)
	for _, kind := range []string{"postgres", "mysql"} {
		start := kind + "://u:" + rigSecret + "@"
		r.connect(start).sql("SELECT 1", "").ends(api.Errored, "host")
		r.connect(start+"127.0.0.1:"+rigPorts(t, 1)[0]).sql("SELECT 1", "").ends(api.Errored, `connection "c"`, "refused")
		silent, ctx := rigSilent(t)
		r.connect(start+silent).runUntil(ctx, dag.Action{SQL: &dag.SQL{Connection: "c", Query: "SELECT 1"}}).ends(api.Stopped)
	}
}
