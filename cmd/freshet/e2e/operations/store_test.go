package operations_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/ent/migrate/migrations"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

var storeDatabases = flag.Bool("store", false, "store a populated database of each dialect at the latest migration, in testdata/stored")

const storeCommand = "go test ./cmd/freshet/e2e/operations -run TestStoredDatabases -store"

// TestStoredDatabases opens each database that an earlier version left, so that every later migration is tried on it.
func TestStoredDatabases(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		dialect := filepath.Base(t.Name())
		folder := filepath.Join("testdata", "stored", dialect)
		if *storeDatabases {
			storeDatabase(t, url, dialect, folder)
		}
		paths, _ := filepath.Glob(filepath.Join(folder, "*.gz"))
		if len(paths) == 0 {
			t.Fatal("no database is stored: run " + storeCommand)
		}
		for _, path := range paths {
			version := strings.TrimSuffix(filepath.Base(path), ".gz")
			if !isMigration(dialect, version) {
				t.Fatalf("%s comes from a migration that is gone. If that was never released, run %s", path, storeCommand)
			}
			t.Run(version, func(t *testing.T) { openStored(t, path, url != "") })
		}
	})
}

func isMigration(dialect, version string) bool {
	found, _ := fs.Glob(migrations.Files, dialect+"/"+version+"_*")
	return len(found) > 0
}

// storeDatabase adds the latest migration's database, and removes those of migrations that no longer exist.
func storeDatabase(t *testing.T, url, dialect, folder string) {
	s := servertest.Start(t, url, sharedSecrets)
	kept := populate(s)
	name, err := s.State.Store.ServerName()
	pgtest.Check(t, err)
	s.Stop()
	var database []byte
	if url == "" {
		backup := filepath.Join(t.TempDir(), "backup")
		pgtest.Check(t, store.Backup(t.Context(), s.Config.Data, "", backup, nil))
		database = servertest.ReadFile(t, filepath.Join(backup, store.File))
	} else {
		database, err = exec.Command("pg_dump", "--inserts", "--no-owner", url).Output()
		pgtest.Check(t, err)
		database = regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`).ReplaceAll(database, nil) // commands for psql alone
	}
	answers, err := json.MarshalIndent(kept, "", " ")
	pgtest.Check(t, err)
	if url != "" { // the name holds that of the machine
		hide := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(name), []byte("server")) }
		database, answers = hide(database), hide(answers)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(database)
	pgtest.Check(t, packer.Close())

	old, _ := filepath.Glob(filepath.Join(folder, "*"))
	for _, path := range old {
		if version, _, _ := strings.Cut(filepath.Base(path), "."); !isMigration(dialect, version) {
			pgtest.Check(t, os.Remove(path))
		}
	}
	all, _ := fs.Glob(migrations.Files, dialect+"/*.sql")
	version, _, _ := strings.Cut(filepath.Base(all[len(all)-1]), "_")
	pgtest.Check(t, os.MkdirAll(folder, 0o755))
	pgtest.Check(t, os.WriteFile(filepath.Join(folder, version+".gz"), packed.Bytes(), 0o644))
	pgtest.Check(t, os.WriteFile(filepath.Join(folder, version+".json"), append(answers, '\n'), 0o644))
}

func openStored(t *testing.T, path string, postgres bool) {
	var kept population
	pgtest.Check(t, json.Unmarshal(servertest.ReadFile(t, strings.TrimSuffix(path, ".gz")+".json"), &kept))
	kept.expectIn(serveStored(t, path, postgres))
}

func serveStored(t *testing.T, path string, postgres bool) *servertest.Server {
	url, data := unpackStored(t, path, postgres)
	return servertest.Start(t, url, sharedSecrets, dataIn(data))
}

// unpackStored returns the address of a stored database, if it is PostgreSQL's, and its data folder.
func unpackStored(t *testing.T, path string, postgres bool) (url, data string) {
	unpacker, err := gzip.NewReader(bytes.NewReader(servertest.ReadFile(t, path)))
	pgtest.Check(t, err)
	database, err := io.ReadAll(unpacker)
	pgtest.Check(t, err)
	data = t.TempDir()
	if postgres {
		url = pgtest.URL(t)
		_, err = connect(t, url).Exec(string(database))
	} else {
		err = os.WriteFile(filepath.Join(data, store.File), database, 0o600)
	}
	pgtest.Check(t, err)
	return url, data
}

func dataIn(folder string) func(*server.Config) { return func(c *server.Config) { c.Data = folder } }
