package action

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// told returns the lineage that the try told, as "reads > writes" with the tables' bare names, or "nothing".
func (r *rigRun) told() string {
	bare := func(uris []string) string {
		names := make([]string, len(uris))
		for i, uri := range uris {
			names[i] = path.Base(strings.ReplaceAll(uri, ".", "/"))
		}
		return strings.Join(names, " ")
	}
	for _, news := range r.news {
		if found := news.Lineage; found != nil {
			return strings.TrimSpace(bare(found.Reads) + " > " + bare(found.Writes) + map[bool]string{true: " (adds)"}[found.Adds])
		}
	}
	return "nothing"
}

// uses runs a script, and checks the tables that it is found to use.
func (r *rig) uses(query, want string) *rigRun {
	r.t.Helper()
	run := r.sql(query, "").ends(api.Succeeded)
	if got := run.told(); got != want {
		r.t.Errorf("%s\nuses %q, want %q; log:\n%s", query, got, want, &run.log)
	}
	return run
}

// counts runs a script with one outlet, and checks the details of its update.
func (r *rig) counts(outlet, query, want string) {
	r.t.Helper()
	r.edit = func(work *api.Work) { work.Task.Outlets = []string{outlet} }
	defer func() { r.edit = nil }()
	if want != "" {
		want = fmt.Sprintf("{%q:%s}", outlet, want)
	}
	if got := string(r.sql(query, "").ends(api.Succeeded).Details); got != want {
		r.t.Errorf("%s\nhas the details %s, want %s", query, got, want)
	}
}

// checkLineage is what holds on every database. prefix begins the URI of each table.
func checkLineage(r *rig, prefix string) {
	made := r.uses("CREATE TABLE orders (id int, buyer int); CREATE TABLE buyers (id int); CREATE TABLE totals (n int); CREATE TABLE decoy (id int)",
		"> buyers decoy orders totals")
	made.logged("Wrote " + prefix + "buyers, ")
	for _, c := range [][2]string{
		{"SELECT 1", ">"},
		{"INSERT INTO orders VALUES (1, 1), (2, 1), (3, 2)", "> orders"},
		{"INSERT INTO buyers VALUES (1)", "> buyers"},
		{"SELECT count(*) FROM orders", "orders >"},
		{"SELECT 'FROM decoy' /* FROM decoy */ FROM orders decoy JOIN buyers b ON b.id = decoy.buyer", "buyers orders >"},
		{"INSERT INTO totals WITH decoy AS (SELECT id FROM orders) SELECT count(*) FROM decoy", "orders > totals"},
		{"WITH orders AS (SELECT id FROM decoy), later AS (SELECT id FROM orders) SELECT * FROM later", "decoy >"},
		{"SELECT id FROM (WITH decoy AS (SELECT id FROM buyers) SELECT id FROM decoy) x UNION SELECT id FROM decoy", "buyers decoy >"},
		{"WITH RECURSIVE decoy(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM decoy WHERE i < 3) SELECT * FROM decoy", ">"},
		{"INSERT INTO decoy SELECT * FROM buyers", "buyers > decoy"},
		{"UPDATE totals SET n = (SELECT count(*) FROM orders) WHERE n > 0", "orders > totals"},
		{"DELETE FROM decoy WHERE id IN (SELECT id FROM buyers)", "buyers > decoy"},
		{"CREATE TABLE copied AS SELECT * FROM orders", "orders > copied"},
		{"CREATE VIEW recent AS SELECT * FROM orders WHERE id > 1", "orders > recent"},
		{"CREATE INDEX by_buyer ON orders (buyer)", ">"},
		{"DROP TABLE copied", ">"},
		{"CREATE TEMPORARY TABLE stage AS SELECT id FROM orders; INSERT INTO totals SELECT id FROM stage; DROP TABLE stage", "orders > totals"},
		{"CREATE TABLE fresh AS SELECT id FROM buyers; DROP TABLE decoy; ALTER TABLE fresh RENAME TO decoy", "buyers > decoy"},
		{"BEGIN; INSERT INTO totals SELECT id FROM orders; COMMIT; BEGIN; INSERT INTO decoy SELECT id FROM buyers; ROLLBACK", "orders > totals"},
	} {
		r.uses(c[0], c[1])
	}
	if run := r.sql("INSERT INTO totals SELECT id FROM orders WHERE id = :id", `{"id": 1}`); run.told() != "orders > totals" {
		r.t.Errorf("a statement with parameters uses %q", run.told())
	}
	if run := r.sql("INSERT INTO totals SELECT id FROM orders; SELECT * FROM missing", "").ends(api.Errored); run.told() != "nothing" {
		r.t.Errorf("a script that failed told %q", run.told())
	}
	r.edit = func(work *api.Work) { work.MapIndex = 2 }
	r.uses("DELETE FROM totals", "> totals (adds)")

	r.counts(prefix+"totals", "INSERT INTO totals SELECT id FROM orders", `{"rows":3}`)
	r.counts(prefix+"totals", "DELETE FROM totals WHERE n < 3; INSERT INTO decoy SELECT id FROM orders; UPDATE totals SET n = 9", `{"rows":1,"rows_deleted":2}`)
	r.counts("af://totals", "INSERT INTO totals SELECT id FROM orders WHERE id > 99", `{"rows":0}`)
	r.counts("af://totals", "INSERT INTO totals VALUES (1); INSERT INTO decoy VALUES (1)", "")
	r.counts(prefix+"totals", "INSERT INTO totals VALUES (1), (2) RETURNING n", `{"rows":2}`)
	r.counts(prefix+"totals", "BEGIN; INSERT INTO totals VALUES (1); COMMIT; BEGIN; INSERT INTO totals VALUES (2); ROLLBACK", `{"rows":1}`)
	r.counts(prefix+"totals", "INSERT INTO totals VALUES (1); SAVEPOINT s; INSERT INTO totals VALUES (2); ROLLBACK TO s", "")
}

func TestLineageOnSQLite(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.connect("sqlite:///" + r.dir + "/Shop.db")
	prefix := "sqlite://" + r.dir + "/Shop.db/"
	checkLineage(r, prefix)
	r.uses("SELECT id FROM recent", "orders recent >")
	r.uses("SELECT buyer FROM orders WHERE buyer = 1", "orders >") // from the index alone
	r.uses("SELECT value FROM json_each('[1]') UNION SELECT name FROM sqlite_schema", ">")
	r.uses("CREATE TRIGGER audit AFTER INSERT ON buyers BEGIN INSERT INTO decoy VALUES (new.id); END", ">")
	r.uses("INSERT INTO buyers VALUES (5)", "> buyers decoy")
	r.uses("BEGIN; COMMIT; ATTACH '"+r.dir+"/other.db' AS other; CREATE TABLE other.\"A/b\" AS SELECT * FROM buyers; DETACH other", "buyers > a%2fb").
		logged("Wrote sqlite://" + r.dir + "/other.db/a%2fb")
	r.counts(prefix+"totals", "WITH decoy AS (SELECT id FROM orders) INSERT INTO totals SELECT id FROM decoy", `{"rows":3}`)
	r.sql("UPDATE orders SET id = id; INSERT INTO totals SELECT changes() FROM orders LIMIT 1 RETURNING n", "").returns("[[3]]")
	r.sql("UPDATE orders SET id = id; SELECT count(*) FROM buyers; SELECT changes()", "").returns("[[3]]")
	r.sql("DELETE FROM buyers WHERE id IN (SELECT 5 FROM orders); SELECT changes()", "").returns("[[1]]")
}

func TestLineageOnPostgres(t *testing.T) {
	t.Parallel()
	for _, mode := range []pgtest.PoolMode{"", pgtest.Transaction} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			url := pgtest.URL(t)
			if mode != "" {
				url = pgtest.Pooler(t, url, mode)
			}
			_, place, _ := strings.Cut(strings.Split(url, "?")[0], "@")
			r, prefix := newRig(t).connect(url), "postgres://"+place+".public."
			checkLineage(r, prefix)
			checkPostgresLineage(r)
			r.counts("postgres://elsewhere:5432/"+path.Base(place)+".public.made", "CREATE TABLE made AS SELECT * FROM orders; DELETE FROM decoy", `{"rows":3}`)
			r.counts(prefix+"made", "WITH gone AS (DELETE FROM decoy) INSERT INTO public.\"made\" SELECT * FROM orders", `{"rows":3}`)
		})
	}
}

func checkPostgresLineage(r *rig) {
	for _, c := range [][2]string{
		{"SELECT id FROM recent", "orders recent >"},
		{"TRUNCATE totals", "> totals"},
		{"LOCK TABLE decoy; SELECT * FROM pg_class LIMIT 0", ">"},
		{"CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (1)", "> parents"},
		{"CREATE TABLE children (id int REFERENCES parents DEFERRABLE INITIALLY DEFERRED)", "parents > children"},
		{"INSERT INTO children VALUES (1)", "> children"},
		{"CREATE TABLE days (n int) PARTITION BY RANGE (n); CREATE TABLE days_1 PARTITION OF days FOR VALUES FROM (0) TO (9)", "> days"},
		{"INSERT INTO days SELECT id FROM orders", "orders > days"},
		{"CREATE MATERIALIZED VIEW summary AS SELECT count(*) FROM days", "days > summary"},
		{"REFRESH MATERIALIZED VIEW summary", "days > summary"},
		{"DO $$ BEGIN EXECUTE 'INSERT INTO totals SELECT id FROM buyers'; END $$", "buyers > totals"},
		{"SET LOCAL search_path = ''; INSERT INTO public.totals SELECT id FROM public.buyers", "buyers > totals"},
		// These refuse to run inside a transaction block.
		{"CREATE PROCEDURE twice() LANGUAGE plpgsql AS $$ BEGIN INSERT INTO totals VALUES (71); COMMIT; INSERT INTO totals VALUES (72); END $$", ">"},
		{"CALL twice()", "> totals"},
		{"VACUUM totals", ">"},
		{"CREATE INDEX CONCURRENTLY by_n ON totals (n)", ">"},
		{"ALTER TABLE days DETACH PARTITION days_1 CONCURRENTLY", "> days_1"},
	} {
		r.uses(c[0], c[1])
	}
	r.sql("SELECT n FROM totals WHERE n > 70 ORDER BY n", "").returns("[[71],[72]]")
	r.sql("INSERT INTO children VALUES (2)", "").ends(api.Errored, "statement 1 (INSERT", "foreign key")
	r.uses("DROP TABLE children; SELECT 1", ">")
	r.sql("BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SHOW transaction_isolation", "").returns(`[["serializable"]]`)
}

func TestLocksThatCannotBeReadFailNothing(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	r, role := newRig(t).connect(url), "plain_"+path.Base(strings.Split(url, "?")[0])
	r.sql("CREATE ROLE "+role+"; CREATE TABLE t (n int); GRANT ALL ON t TO "+role+"; REVOKE EXECUTE ON FUNCTION pg_lock_status FROM PUBLIC", "").returns("")
	r.uses("SET ROLE "+role+"; INSERT INTO t VALUES (1)", "nothing").logged("Lineage is incomplete: the locks of a transaction could not be read")
	r.uses("DO $$ BEGIN SET ROLE "+role+"; INSERT INTO t VALUES (2); END $$", "nothing").logged("permission denied")
	newRig(t).connect(url+"&options=-c%20role%3D"+role).uses("INSERT INTO t VALUES (3)", "nothing").logged("does not show its locks")
	r.sql("SELECT n FROM t ORDER BY n", "").returns("[[1],[2],[3]]")
	r.sql("DROP TABLE t; DROP ROLE "+role, "").returns("")
}

func TestLineageBehindAPoolerThatRefusesTransactions(t *testing.T) {
	t.Parallel()
	r := newRig(t).connect(pgtest.Pooler(t, pgtest.URL(t), "statement"))
	r.uses("CREATE TABLE t (n int)", "> t")
	r.uses("SELECT count(*) FROM t", "t >").returns("[[0]]")
}

func checkMySQLLineage(r *rig, prefix string) {
	checkLineage(r, prefix)
	for _, c := range [][2]string{
		{"UPDATE totals t JOIN orders o ON o.id = t.n SET t.n = o.buyer", "orders > totals"},
		{"DELETE d FROM decoy d JOIN buyers ON buyers.id = d.id", "buyers > decoy"},
		{"REPLACE INTO `totals` SELECT id FROM shop.orders", "orders > totals"},
		{"TRUNCATE totals", "> totals"},
		{"CREATE TABLE fresh LIKE totals; RENAME TABLE totals TO old, fresh TO totals; DROP TABLE old", "> totals"},
		{"USE information_schema; SELECT count(*) FROM tables, shop.buyers", "buyers >"},
		{"CREATE PROCEDURE fill() INSERT INTO totals VALUES (1)", ">"},
	} {
		r.uses(c[0], c[1])
	}
	r.uses("CALL fill()", "nothing").logged("Lineage is incomplete: the CALL on line 1 was not understood")
	r.uses("UPDATE totals JOIN orders ON id = n SET n = buyer; DELETE FROM decoy", "> decoy (adds)").logged("which of its tables it changes")
	r.counts(prefix+"made", "CREATE TABLE made AS SELECT * FROM orders", `{"rows":3}`)
	r.sql("INSERT INTO totals VALUES (1), (2); SELECT ROW_COUNT()", "").returns("[[2]]")
}
