// Package dbttest finds a real dbt for tests, and writes projects for it.
package dbttest

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite" // the warehouse

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

const variable = "FRESHET_TEST_DBT"

// Find returns the path of a dbt that has the adapter in .ci/dbt-sqlite, or "". In CI there must be one, and with -short there is none.
func Find(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		return ""
	}
	path := os.Getenv(variable)
	if path == "" && os.Getenv("CI") == "true" {
		t.Fatalf("set %s to a dbt that has an adapter for SQLite", variable)
	}
	return path
}

// Executable is Find for a test that is skipped without dbt.
func Executable(t testing.TB) string {
	t.Helper()
	path := Find(t)
	if path == "" {
		t.Skipf("this needs %s, and no -short", variable)
	}
	return path
}

// Project is a dbt project named shop, whose warehouse is a SQLite file.
type Project struct {
	t             testing.TB
	Dir, Database string
}

// NewProject writes a project in a folder. Its models are tables, unless they say otherwise.
func NewProject(t testing.TB, dir string, files map[string]string) *Project {
	p := &Project{t: t, Dir: dir, Database: filepath.Join(t.TempDir(), "shop.db")}
	p.Write("dbt_project.yml", "{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false}, models: {+materialized: table}}")
	p.Write("profiles.yml", fmt.Sprintf("shop: {target: t, outputs: {t: {type: sqlite, path: '%s', database: db, schema: main, threads: 2}}}", p.Database))
	for name, text := range files {
		p.Write(name, text)
	}
	return p
}

// Write makes or replaces a file.
func (p *Project) Write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.Dir, name)
	pgtest.Check(p.t, os.MkdirAll(filepath.Dir(path), 0o700))
	pgtest.Check(p.t, os.WriteFile(path, []byte(text), 0o600))
}

// SQL runs statements in the warehouse, and returns the first value of the last, if it has one.
func (p *Project) SQL(statements ...string) (value string) {
	p.t.Helper()
	db, err := sql.Open("sqlite", "file:"+p.Database+"?_pragma=busy_timeout(60000)")
	pgtest.Check(p.t, err)
	defer db.Close()
	for _, statement := range statements {
		var found sql.NullString
		if err := db.QueryRow(statement).Scan(&found); !errors.Is(err, sql.ErrNoRows) {
			pgtest.Check(p.t, err)
		}
		value = found.String
	}
	return value
}
