// Command diff writes the migration that brings each dialect up to the ent schema:
//
//	go run ./ent/diff NAME
//
// Run it in the project's root. It needs PostgreSQL's programs, for a scratch server.
package main

import (
	"context"
	"database/sql"
	"log"
	"os"

	"ariga.io/atlas/sql/sqltool"
	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/schema"
	_ "modernc.org/sqlite" // the driver

	"github.com/freshet-dev/freshet/ent/migrate"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./ent/diff NAME")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(name string) error {
	if err := diff(name, dialect.SQLite, "sqlite", "file:scratch?mode=memory&cache=shared&_pragma=foreign_keys(1)"); err != nil {
		return err
	}
	server, err := pgtest.New()
	if err != nil {
		return err
	}
	defer server.Remove()
	return diff(name, dialect.Postgres, "postgres", server.URL("postgres"))
}

func diff(name, entDialect, driver, source string) error {
	db, err := sql.Open(driver, source)
	if err != nil {
		return err
	}
	defer db.Close()
	dir, err := sqltool.NewGooseDir("ent/migrate/migrations/" + driver)
	if err != nil {
		return err
	}
	differ, err := schema.NewMigrate(entsql.OpenDB(entDialect, db), schema.WithDir(dir), schema.WithDialect(entDialect),
		schema.WithMigrationMode(schema.ModeReplay), schema.WithDropColumn(true), schema.WithDropIndex(true))
	if err != nil {
		return err
	}
	return differ.NamedDiff(context.Background(), name, migrate.Tables...)
}
