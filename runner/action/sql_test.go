package action

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"math/big"
	"sync"

	"context"
	"encoding/json"
	"encoding/pem"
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
	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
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
	r.sql("SELECT '5%%', '%%s', 7 %% 4 FROM t WHERE id = %(n)s AND note LIKE '2024%%'", `{"n": 3}`).returns(`[["5%","%s",3]]`)
	r.sql(`SELECT '5%%', '%{{ "%%" }}%', '%{{ "" }}%', {{ "%%" }}, %s`, `["%%"]`).returns(`[["5%","%%%%","%%","%%","%%"]]`)
	r.sql("SELECT '5%%' FROM t WHERE id = :n", `{"n": 3}`).returns(`[["5%%"]]`)
	r.sql("SELECT '5%%', 7 %s FROM (SELECT 4 AS s) x", "").returns(`[["5%%",3]]`)
	r.sql("SELECT :list", `{"list": [1, "a"]}`).returns(`[["[1, \"a\"]"]]`)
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
		if run.Outcome != api.Succeeded {
			r.t.FailNow()
		}
		return string(run.XComs[0].Value) != "[[0]]"
	}
	ctx, stop := context.WithCancelCause(r.t.Context())
	defer stop(nil)
	ended := make(chan *rigRun, 1)
	go func() { ended <- r.runUntil(ctx, dag.Action{SQL: &dag.SQL{Connection: "c", Query: slow}}) }()
	daemontest.Await(r.t, "the statement to start", running)
	stop(ErrStopped)
	(<-ended).ends(api.Stopped)
	daemontest.Await(r.t, "the statement to end", func() bool { return !running() })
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
	r.sql(`SET LOCAL TIME ZONE 'Asia/Kolkata'; SELECT TIMESTAMPTZ '2024-03-01 00:00Z', TIMETZ '06:30+02', 'infinity'::timestamp, 1.1::real, '-Infinity'::float,
		'', ''::bytea, NULL::int, 9007199254740993, 'NaN'::numeric`, "").
		returns(`[["2024-03-01T05:30:00+05:30","06:30:00+02:00","infinity",1.1,"-Inf","","",null,9007199254740993,"NaN"]]`)
	r.sql(`SET LOCAL bytea_output = escape; SELECT '\x00ff5c220a41'::bytea`, "").returns(`[["AP9cIgpB"]]`)
	r.sql("SELECT %s::text, %s::text IS NULL, %s::bool, %s::int", `["", null, true, 2.0]`).returns(`[["",true,true,2]]`)
	r.sql("COPY t FROM STDIN", "").ends(api.Errored, "STDIN")
	r.sql("COPY (SELECT * FROM t) TO STDOUT", "").ends(api.Errored, "STDOUT")
	r.sql("VACUUM t", "").returns("")
	checkArrays(r)
	checkSQLStops(r, "SELECT pg_sleep(600)", "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")

	_, server, _ := strings.Cut(url, "@")
	r.connect("postgres://nobody:"+rigSecret+"@"+server).sql("SELECT 1", "").ends(api.Errored, `connection "c"`, "nobody")
	r.connect(strings.Split(url, "?")[0]).sql("SELECT 1", "").returns("[[1]]")
	r.connect(strings.Split(url, "?")[0]+"?sslmode=require").sql("SELECT 1", "").ends(api.Errored, "refused TLS")
}

// checkArrays needs the table of checkSQL.
func checkArrays(r *rig) {
	r.sql("SELECT id FROM t WHERE id = any(%(ids)s) ORDER BY id", `{"ids": [1, 3, 99]}`).returns("[[1],[3]]")
	r.sql("SELECT id FROM t WHERE id = any(%s)", `[[]]`).returns("[]")
	r.sql("SELECT id FROM t WHERE note = any(:notes)", `{"notes": [`+rigOdd+`, null]}`).returns("[[1]]")
	r.sql("SELECT unnest(:a::text[])", `{"a": ["NULL", null, "", " a,b} ", {"k": 1}]}`).returns(`[["NULL"],[null],[""],[" a,b} "],["{\"k\": 1}"]]`)
	r.sql("SELECT (:a::int[])[2][1], :a::jsonb", `{"a": [[1, 2], [3, 4]]}`).returns(`[[3,[[1,2],[3,4]]]]`)
	r.sql(`CREATE TYPE mood AS ENUM ('up', 'down'); CREATE TABLE lists (moods mood[], doc jsonb);
		INSERT INTO lists VALUES (:l, :l) RETURNING moods[2], doc`, `{"l": ["up", "down"]}`).returns(`[["down",["up","down"]]]`)
	r.sql("SELECT * FROM missing WHERE id = any(:a)", `{"a": [1]}`).ends(api.Errored, "missing")
}

func TestSQLBehindPgBouncer(t *testing.T) {
	t.Parallel()
	for _, mode := range []pgtest.PoolMode{pgtest.Session, pgtest.Transaction} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			r := newRig(t).connect(pgtest.Pooler(t, pgtest.URL(t), mode, "default_pool_size = 2"))
			checkSQL(r)
			checkArrays(r)
			checkSQLStops(r, "SELECT pg_sleep(600)", "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")

			// More writers than connections, whose statements differ only in their table.
			const writers, each = 8, 10
			var all sync.WaitGroup
			for n := range writers {
				table := fmt.Sprint("own", n)
				r.sql("CREATE TABLE "+table+" (owner int)", "").returns("")
				all.Go(func() {
					for range each {
						r.sql("INSERT INTO "+table+" VALUES (%s)", fmt.Sprintf("[%d]", n)).returns("")
						r.sql("INSERT INTO "+table+" SELECT unnest(%s::int[])", fmt.Sprintf("[[%d]]", n)).returns("")
					}
				})
			}
			all.Wait()
			for n := range writers {
				r.sql(fmt.Sprintf("SELECT owner, count(*) FROM own%d GROUP BY owner", n), "").returns(fmt.Sprintf("[[%d,%d]]", n, 2*each))
			}
		})
	}
}

func TestSQLReadsDatesAsTheDatabaseDoes(t *testing.T) {
	t.Parallel()
	for _, style := range []string{"ISO, DMY", "SQL, DMY", "German"} {
		url := pgtest.URL(t)
		r := newRig(t).connect(url)
		r.sql("DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET DateStyle = "+style+"', current_database()); END $$", "").returns("")
		for _, url := range []string{url, pgtest.Pooler(t, url, pgtest.Transaction)} {
			r.connect(url).sql("SELECT '03/04/2024'::date, %s::timestamp", `["03/04/2024 06:30"]`).returns(`[["2024-04-03","2024-04-03T06:30:00Z"]]`)
		}
	}
}

func TestSQLOnPostgresWithAPasswordAndTLS(t *testing.T) {
	server, err := pgtest.New()
	pgtest.Check(t, err)
	defer server.Remove()
	for name, value := range map[string]string{
		"PGPASSWORD": rigSecret, "PGOPTIONS": "-c no_such_setting=1", "PGTZ": "Nowhere", "PGSSLMODE": "disable", "PGTARGETSESSIONATTRS": "standby",
	} {
		t.Setenv(name, value)
	}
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
	daemontest.Await(t, "the reload", func() bool { return r.connect(url+"?sslmode=require").sql("SELECT 1", "").Outcome == api.Succeeded })
	r.connect(url).sql("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", "").returns("[[true]]")
	r.connect(url+"?sslmode=verify-full&sslrootcert="+r.write("ca.pem", certificate)).sql("SELECT 1", "").returns("[[1]]")
	r.connect(url+"?sslmode=verify-full").sql("SELECT 1", "").ends(api.Errored, "certificate")
	r.connect(url+"?sslmode=verify_full").sql("SELECT 1", "").ends(api.Errored, "sslmode")
	r.connect(url+"?sslmode=require&channel_binding=require&keepalives=1").sql("SELECT 1", "").returns("[[1]]")
	r.connect(url+"?target_session_attrs=standby").sql("SELECT 1", "").ends(api.Errored, "standby")
	r.connect(url+"?options=-c%20search_path%3Dshop").sql("SHOW search_path", "").returns(`[["shop"]]`)
	r.connect("postgres://ann@"+address+"?passfile="+r.write("pgpass", "*:*:*:ann:"+rigSecret)).sql("SELECT 1", "").returns("[[1]]")
	r.connect("postgres://ann@"+address).sql("SELECT 1", "").ends(api.Errored, "password authentication failed")
}

// certify makes an authority and a certificate that it has signed for a host. It returns their files; the second has its key too.
func (r *rig) certify(name, host string) (authority, certificate string) {
	issue := func(subject, issuer *x509.Certificate, key, issuerKey *ecdsa.PrivateKey) []byte {
		subject.SerialNumber, subject.NotAfter = big.NewInt(1), time.Now().Add(time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, subject, issuer, key.Public(), issuerKey)
		rigCheck(r.t, err)
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	}
	rootKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rigCheck(r.t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rigCheck(r.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	rigCheck(r.t, err)
	root := &x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	authority = r.write(name+"-ca.pem", string(issue(root, root, rootKey, rootKey)))
	leaf := issue(&x509.Certificate{Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}}, root, key, rootKey)
	return authority, r.write(name+".pem", string(leaf)+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}

func TestSQLOnMariaDB(t *testing.T) {
	t.Parallel()
	server, install := daemontest.Program(t, "mariadbd"), daemontest.Program(t, "mariadb-install-db")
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
	setup := r.write("setup.sql", "CREATE DATABASE shop CHARACTER SET utf8mb4;\nGRANT ALL ON shop.* TO ann@'127.0.0.1' IDENTIFIED BY '"+rigSecret+"';\n"+
		"CREATE USER bob@'127.0.0.1' REQUIRE X509;\nGRANT ALL ON shop.* TO bob@'127.0.0.1';\n")
	// As on a managed server, the certificate does not name every address at which it can be reached.
	authority, certificate := r.certify("db", "localhost")
	stranger, _ := r.certify("other", "localhost")
	common = append(common, "--ssl-ca="+authority, "--ssl-cert="+certificate, "--ssl-key="+certificate)
	daemontest.Serve(t, port, server, append(common, "--bind-address=127.0.0.1", "--port="+port, "--socket="+dir+"/s", "--skip-name-resolve", "--init-file="+setup)...)

	url := "mysql://ann:" + rigSecret + "@127.0.0.1:" + port + "/shop"
	checkSQL(r.connect(url))
	checkMySQLLineage(r, "mysql://127.0.0.1:"+port+"/shop.")
	r.sql(`SELECT 1.10, DATE '2024-03-01', 'it\'s;', x'00ff', 18446744073709551615 # c;`, "").returns(`[[1.10,"2024-03-01","it's;","AP8=",18446744073709551615]]`)
	r.sql(`CREATE PROCEDURE p() BEGIN IF 1 THEN SELECT 4; END IF; END; CALL p()`, "").returns("[[4]]")
	r.sql("DELIMITER $$\nCREATE PROCEDURE q() BEGIN SELECT 5; END$$\nDELIMITER ;\nCALL q();", "").returns("[[5]]")
	r.sql("CREATE PROCEDURE late() BEGIN SELECT 1; SELECT * FROM missing; END; CALL late()", "").ends(api.Errored, "missing")
	checkSQLStops(r, "SELECT BENCHMARK(50000000000, 1 + 1)", "SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'SELECT BENCHMARK%'")
	const encrypted = "SELECT variable_value <> '' FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'"
	r.sql(encrypted, "").returns("[[1]]")
	r.connect(url+"?ssl_mode=disabled").sql(encrypted, "").returns("[[0]]")
	byName := strings.Replace(url, "127.0.0.1", "localhost", 1)
	folder := t.TempDir()
	rigCheck(t, os.Symlink(authority, filepath.Join(folder, "0123abcd.0")))
	for url, refusal := range map[string]string{
		url + `?ssl={"ca":"` + authority + `"}`:                          "",
		url + `?ssl={"capath":"` + folder + `"}`:                         "",
		url + "?ssl_mode=VERIFY_CA&verify=" + authority:                  "",
		byName + "?verify=" + authority:                                  "",
		byName + "?ssl_mode=VERIFY_IDENTITY&ssl_ca=" + authority:         "",
		url + `?ssl={"ca":"` + stranger + `"}`:                           "unknown authority",
		url + `?ssl={"ca":"/no/such.pem"}`:                               "/no/such.pem",
		url + `?ssl_mode=VERIFY_IDENTITY&ssl={"ca":"` + authority + `"}`: "127.0.0.1",
		byName + "?ssl_mode=VERIFY_CA":                                   "unknown authority",
		byName + "?ssl_mode=verify_identity":                             "unknown authority",
		url + "?ssl_mode=on":                                             "ssl_mode must be",
		"mysql://bob@127.0.0.1:" + port + "/shop":                        "Access denied",
		"mysql://bob@127.0.0.1:" + port + `/shop?ssl={"cert":"` + certificate + `","key":"` + certificate + `"}`: "",
	} {
		if run := r.connect(url).sql(encrypted, ""); refusal == "" {
			run.returns("[[1]]")
		} else {
			run.ends(api.Errored, refusal)
		}
	}
	r.connect(url+"?ssl_mode=REQUIRED&ssl_ca="+stranger).sql(encrypted, "").returns("[[1]]").logged("is not checked")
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
