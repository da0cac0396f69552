package simulation

import (
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// databases gives each scenario an empty database. It copies one that is already migrated, since migrating takes longer
// than a scenario does. Only one copy exists at a time.
type databases struct {
	t        *testing.T
	postgres bool
	template string // the folder of a SQLite database, or the URL of a PostgreSQL one
	folder   string // the data folder of the copy
}

func eachDatabase(t *testing.T, test func(t *testing.T, db *databases)) {
	t.Run("sqlite", func(t *testing.T) { test(t, newDatabases(t, false)) })
	t.Run("postgres", func(t *testing.T) { test(t, newDatabases(t, true)) })
}

func newDatabases(t *testing.T, postgres bool) *databases {
	d := &databases{t: t, postgres: postgres, template: t.TempDir(), folder: filepath.Join(t.TempDir(), "data")}
	folder, address := d.template, ""
	if postgres {
		address = pgtest.URL(t)
		d.template = address
		// The server is this package's own, and no scenario crashes it, so nothing need wait for the disk.
		d.administer("ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()")
	}
	db, err := store.Open(t.Context(), folder, address)
	d.must(err)
	d.must(db.Close())
	return d
}

// fresh replaces the copy, and returns its URL, which is empty on SQLite.
func (d *databases) fresh() string {
	d.must(os.RemoveAll(d.folder))
	if !d.postgres {
		d.must(os.CopyFS(d.folder, os.DirFS(d.template)))
		return ""
	}
	address, err := url.Parse(d.template)
	d.must(err)
	name := strings.TrimPrefix(address.Path, "/")
	d.administer("DROP DATABASE IF EXISTS "+name+"_copy WITH (FORCE)", "CREATE DATABASE "+name+"_copy TEMPLATE "+name)
	address.Path += "_copy"
	return address.String()
}

// administer runs statements on the PostgreSQL server, outside the template, which cannot be copied while it is in use.
func (d *databases) administer(statements ...string) {
	address, err := url.Parse(d.template)
	d.must(err)
	address.Path = "/postgres"
	admin, err := sql.Open("postgres", address.String())
	d.must(err)
	defer admin.Close()
	for _, statement := range statements {
		_, err = admin.Exec(statement)
		d.must(err)
	}
}

func (d *databases) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}
