package quote_test

import (
	"bufio"
	"database/sql"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/lib/pq"
	_ "modernc.org/sqlite"

	"github.com/freshet-dev/freshet/internal/sqllex"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func TestSQL(t *testing.T) {
	for _, tt := range []struct {
		dialect sqllex.Dialect
		query   string
		value   any
		want    string
	}{
		{sqllex.SQLite, `a = § AND b LIKE '%§%' AND "§" = [x§]`, `o'"`, `a = 'o''"' AND b LIKE '%o''"%' AND "o'""" = [xo'"]`},
		{sqllex.SQLite, "{{ none }}, {{ true }}, {{ 1.5 }}, 1-§, a!=§, {{ logical_date }}, {{ {'a': 1} }}", -1, `NULL, TRUE, 1.5, 1- -1, a!= -1, '2024-02-28 00:00:00+00:00', '{"a":1}'`},
		{sqllex.Postgres, "IN § OR IN (§) OR ARRAY[§]", []any{1, "a"}, "IN (1, 'a') OR IN (1, 'a') OR ARRAY[ 1, 'a']"},
		{sqllex.Postgres, "FROM events_§ JOIN §.t JOIN {{ 'a.b' | ident }} {{ 'LIMIT 1' | raw }}", "x1", "FROM events_x1 JOIN x1.t JOIN a.b LIMIT 1"},
		{sqllex.Postgres, "-- it's §\n/* /* ' */ § */ §", "*/\n", "-- it's      \n/* /* ' */       */ '*/\n'"},
		{sqllex.Postgres, `§, 'a\§', E'\n§', $$'§$$`, `\`, `E'\\',  E'a\\\\',  E'\n\\',  E'''\\'`},
		{sqllex.Postgres, "DO $x$ BEGIN PERFORM '§', §; END $x$; SELECT $1, §", "'", "DO $x$ BEGIN PERFORM '''', ''''; END $x$; SELECT $1, ''''"},
		{sqllex.MySQL, `"§" 'it\'s §' 1--§ # '`, `"`, `"""" 'it\'s "' 1-- '"' # '`},
		{sqllex.MySQL, `§, 'a§'`, `\`, `_utf8mb4 X'5c',  CONCAT('a', _utf8mb4 X'5c', '')`},
		{sqllex.Postgres, "FROM t_§", "a; DROP TABLE b", "!part of a name"},
		{sqllex.Postgres, "DO $$ '§' $$", "$$", "!could end that body"},
		{sqllex.Postgres, "IN ({{ params.v | join(',') }})", []any{1, 2}, "!leave out | join"},
		{sqllex.Postgres, "IN §", []any{}, "!is empty"},
		{sqllex.Postgres, "§", "a\x00", "!NUL"},
		{sqllex.Postgres, "'§", "a", "!never closed"},
		{sqllex.MySQL, `'\§'`, "a", "!backslash"},
		{sqllex.MySQL, "/*! § */", "a", "!only an integer"},
	} {
		got, err := output(t, tt.query, tt.value).SQL(tt.dialect, false)
		compare(t, tt.query, got, err, tt.want)
	}
}

func checkDatabase(t *testing.T, dialect sqllex.Dialect, address string, settings ...string) {
	db, err := sql.Open(string(dialect), address)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	for _, setting := range settings {
		if _, err := db.Exec(setting); err != nil {
			t.Fatal(err)
		}
		for _, value := range awkwardValues(200) {
			query, err := output(t, "SELECT §, /* § */ '<''§>', §§ -- §\n, 1", value).SQL(dialect, false)
			if err != nil {
				t.Fatal(err)
			}
			var got [4]string
			err = db.QueryRow(query).Scan(&got[0], &got[1], &got[2], &got[3])
			compare(t, query, "|"+strings.Join(got[:], "|"), err, strings.ReplaceAll("|§|<'§>|§§|1", "§", value))
		}
	}
}

func TestValuesComeBackFromSQLite(t *testing.T) {
	checkDatabase(t, sqllex.SQLite, ":memory:", "SELECT 1")
}

func TestValuesComeBackFromPostgres(t *testing.T) {
	t.Parallel()
	checkDatabase(t, sqllex.Postgres, pgtest.URL(t), "SET standard_conforming_strings = on", "SET standard_conforming_strings = off")
}

func TestValuesComeBackFromMariaDB(t *testing.T) {
	t.Parallel()
	needProgram(t, "mariadbd")
	dir, err := os.MkdirTemp("", "maria") // short, for the socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	server := exec.Command("mariadbd", "--no-defaults", "--datadir="+dir, "--socket="+dir+"/s", "--user="+me.Username,
		"--skip-networking", "--skip-grant-tables", "--skip-innodb", "--default-storage-engine=memory")
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}()
	for lines, seen := bufio.NewScanner(log), ""; !strings.Contains(seen, "ready for connections"); seen += lines.Text() + "\n" {
		if !lines.Scan() {
			t.Fatalf("mariadbd stopped:\n%s", seen)
		}
	}
	checkDatabase(t, sqllex.MySQL, "root@unix("+dir+"/s)/", "SET sql_mode = ''", "SET sql_mode = 'NO_BACKSLASH_ESCAPES'")
}
