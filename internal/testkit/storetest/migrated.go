// Package storetest gives tests real databases that are already migrated, and fills them through ent with no server.
// A package that uses PostgreSQL through it needs a TestMain that calls pgtest.Main.
package storetest

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// migrated holds one migrated database of each kind, since a copy costs much less than the migrations.
var migrated struct {
	sync.Mutex
	sqlite   []byte
	postgres string
}

// Folder returns a new data folder that holds an empty, migrated SQLite database.
func Folder(t testing.TB) string {
	t.Helper()
	folder := t.TempDir()
	pgtest.Check(t, os.WriteFile(filepath.Join(folder, store.File), migratedFile(t), 0o600))
	return folder
}

// PostgresURL returns a new empty, migrated PostgreSQL database.
func PostgresURL(t testing.TB) string {
	t.Helper()
	return pgtest.Copy(t, migratedURL(t))
}

// Each runs a test once on SQLite, for which url is empty, and once on a migrated PostgreSQL database.
func Each(t *testing.T, test func(t *testing.T, url string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, "") })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, PostgresURL(t)) })
}

// Open opens a store that closes with the test: on a new SQLite database if url is empty.
func Open(t testing.TB, url string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), Folder(t), url)
	pgtest.Check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func migratedFile(t testing.TB) []byte {
	migrated.Lock()
	defer migrated.Unlock()
	if migrated.sqlite == nil {
		file, err := os.ReadFile(filepath.Join(migrate(t, ""), store.File))
		pgtest.Check(t, err)
		migrated.sqlite = file
	}
	return migrated.sqlite
}

func migratedURL(t testing.TB) string {
	migrated.Lock()
	defer migrated.Unlock()
	if migrated.postgres == "" {
		url := pgtest.URL(t)
		migrate(t, url)
		migrated.postgres = url
	}
	return migrated.postgres
}

func migrate(t testing.TB, url string) (folder string) {
	folder = t.TempDir()
	s, err := store.Open(t.Context(), folder, url)
	pgtest.Check(t, err)
	pgtest.Check(t, s.Close())
	return folder
}
