package store

import (
	"bytes"
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/schema"

	entmigrate "github.com/freshet-dev/freshet/ent/migrate"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func open(t *testing.T, dir, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir, url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func run(t *testing.T, db *sql.DB, statement string, args ...any) {
	t.Helper()
	if _, err := db.Exec(statement, args...); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}

func expectRefusal(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want a refusal that mentions %q", err, word)
		}
	}
}

func TestOneServerAtATimeOnSQLite(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir, "")
	_, err := Open(t.Context(), dir, "")
	expectRefusal(t, err, "another server", dir, "--database")
	_, err = Open(t.Context(), dir, "")
	expectRefusal(t, err, "another server") // being refused must not free the lock
	_ = first.Close()
	open(t, dir, "")
}

func TestNewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		dir := t.TempDir()
		s := open(t, dir, url)
		run(t, s.writers, "INSERT INTO migrations (version_id, is_applied) VALUES (99990101000000, true)")
		_ = s.Close()
		_, err := Open(t.Context(), dir, url)
		expectRefusal(t, err, "newer Freshet", "99990101000000", "upgrade")
		if url != "" {
			expectRefusal(t, Backup(t.Context(), dir, url, filepath.Join(dir, "backup"), func(Copied) {}), "99990101000000", "same Freshet")
		}
	})
}

// missingFrom returns the statements that would bring a database up to the ent schema.
func missingFrom(t *testing.T, s *Store) string {
	t.Helper()
	var statements bytes.Buffer
	differ, err := schema.NewMigrate(&schema.WriteDriver{Driver: entsql.OpenDB(s.Dialect, s.writers), Writer: &statements},
		schema.WithDropColumn(true), schema.WithDropIndex(true))
	if err != nil {
		t.Fatal(err)
	}
	tables, err := schema.CopyTables(entmigrate.Tables) // the differ writes to them
	if err != nil {
		t.Fatal(err)
	}
	if err := differ.Create(context.Background(), tables...); err != nil {
		t.Fatal(err)
	}
	var changes []string
	for line := range strings.Lines(statements.String()) {
		if !strings.HasPrefix(line, "PRAGMA") {
			changes = append(changes, line)
		}
	}
	return strings.Join(changes, "")
}

func TestMigrationsEqualTheSchema(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		s := open(t, t.TempDir(), url)
		if missing := missingFrom(t, s); missing != "" {
			t.Fatalf("the migrations lag behind ent/schema, so run `go run ./ent/diff NAME`:\n%s", missing)
		}
		run(t, s.writers, "ALTER TABLE pools DROP COLUMN description")
		if !strings.Contains(missingFrom(t, s), "description") {
			t.Fatal("a missing column goes unnoticed")
		}
	})
}

func TestReplicasStartTogether(t *testing.T) {
	t.Parallel()
	url, dir := pgtest.URL(t), t.TempDir()
	names := make([]string, 6)
	var starting sync.WaitGroup
	for i := range names {
		starting.Go(func() {
			s, err := Open(t.Context(), dir, url)
			if err == nil {
				t.Cleanup(func() { _ = s.Close() })
				names[i], err = s.ServerName()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			t.Errorf("two servers are named %q", name)
		}
		seen[name] = true
	}
}

func TestNameOutlivesARestartButNotACopy(t *testing.T) {
	t.Parallel()
	url, dir, copied := pgtest.URL(t), t.TempDir(), t.TempDir()
	name := func(dir string) string {
		s := open(t, dir, url)
		defer s.Close()
		name, err := s.ServerName()
		if err != nil {
			t.Fatal(err)
		}
		return name
	}
	first := name(dir)
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	if again, other := name(dir), name(copied); again != first || other == first {
		t.Errorf("%s restarts as %s, and its copy is %s", first, again, other)
	}
}

func expectPrivate(t *testing.T, dir string, files ...string) {
	t.Helper()
	for _, name := range files {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", filepath.Join(dir, name), info.Mode())
		}
	}
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a folder?#%")
	check := func() {
		s := open(t, dir, "")
		defer s.Close()
		run(t, s.writers, "DELETE FROM pools")
		expectPrivate(t, dir, ".", "lock", File, File+"-wal", File+"-shm")
	}
	check()
	if err := os.Chmod(filepath.Join(dir, File), 0o644); err != nil { // as after a careless restore
		t.Fatal(err)
	}
	check()
}

func TestDatabaseErrorsKeepThePasswordOut(t *testing.T) {
	for _, url := range []string{"postgres://me:hunter2@%zz/db", "postgres://me:hunter2@127.0.0.1:port/db",
		"postgresql+psycopg2://me:hunter2@127.0.0.1/db", "me:hunter2@127.0.0.1/db", "postgres://me:hunter2/x@127.0.0.1/db", "postgres://me:hunter2#@127.0.0.1/db"} {
		if _, err := Open(t.Context(), t.TempDir(), url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", url, err)
		}
	}
}

func TestADatabaseWithoutTLSIsExplained(t *testing.T) {
	_, err := Open(t.Context(), t.TempDir(), strings.TrimSuffix(pgtest.URL(t), "?sslmode=disable"))
	expectRefusal(t, err, "sslmode=disable")
}

func TestAcknowledgedMeansOnDisk(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, url string) {
		dir, query, want := t.TempDir(), "PRAGMA synchronous", "2"
		if s := open(t, t.TempDir(), url); s.Dialect == dialect.Postgres {
			run(t, s.writers, `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database()); END $$`)
			query, want = "SHOW synchronous_commit", "on"
		}
		var got string
		if err := open(t, dir, url).writers.QueryRow(query).Scan(&got); err != nil || got != want {
			t.Errorf("%s gives %q, %v; want %q", query, got, err, want)
		}
	})
}

// A writer that is frozen while PostgreSQL sends it rows is not idle in its transaction, and must be cut off all the same.
func TestWriterThatStopsReadingLosesTheLock(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux gives up on a peer that stops reading")
	}
	t.Parallel()
	s := open(t, t.TempDir(), pgtest.URL(t))
	frozen, other := s.NewWriter(), s.NewWriter()
	defer frozen.Close()
	_, err := frozen.Begin(0)
	pgtest.Check(t, err)
	rows, err := frozen.conn.QueryContext(context.Background(), "SELECT repeat('x', 1000) FROM generate_series(1, 50000)")
	pgtest.Check(t, err)
	defer rows.Close()

	since, began := time.Now(), make(chan error, 1)
	go func() {
		defer other.Close()
		_, err := other.Begin(0)
		began <- err
	}()
	select {
	case err := <-began:
		pgtest.Check(t, err)
		t.Logf("the lock was free after %.1f s", time.Since(since).Seconds())
	case <-time.After(time.Minute):
		t.Fatal("the other writer still waits")
	}
}
