package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"entgo.io/ent/dialect"
	"github.com/pressly/goose/v3"

	"github.com/freshet-dev/freshet/ent/migrate/migrations"
	"github.com/freshet-dev/freshet/internal/store/mergedatasets"
)

// Keys of PostgreSQL advisory locks.
const (
	migrationLock = 0x46726573_0001
	writeLock     = 0x46726573_0002
)

const migrationsTable = "migrations"

func newProvider(db *sql.DB, entDialect string) (*goose.Provider, error) {
	folder, gooseDialect := "sqlite", goose.DialectSQLite3
	if entDialect == dialect.Postgres {
		folder, gooseDialect = "postgres", goose.DialectPostgres
	}
	files, err := fs.Sub(migrations.Files, folder)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(gooseDialect, db, files, goose.WithTableName(migrationsTable),
		goose.WithGoMigrations(goose.NewGoMigration(mergedatasets.Version, &goose.GoFunc{RunTx: mergedatasets.Up}, nil)))
}

// requireCurrent refuses a PostgreSQL database whose tables are not exactly this version's.
func requireCurrent(ctx context.Context, db *sql.DB) error {
	provider, err := newProvider(db, dialect.Postgres)
	if err != nil {
		return err
	}
	var stored int64
	if err := db.QueryRowContext(ctx, "SELECT max(version_id) FROM migrations").Scan(&stored); err != nil {
		return fmt.Errorf("find Freshet's tables in the PostgreSQL database: %w", err)
	}
	sources := provider.ListSources()
	if known := sources[len(sources)-1].Version; stored != known {
		return fmt.Errorf("the database is at version %d, and this Freshet is for %d: use the same Freshet as the servers", stored, known)
	}
	return nil
}

// needsMigration reports whether the SQLite database in a folder is an older version's.
func needsMigration(ctx context.Context, dir string) (bool, error) {
	path := filepath.Join(dir, File)
	db, err := sql.Open("sqlite", SQLiteSource(path))
	if err != nil {
		return false, err
	}
	defer db.Close()
	provider, err := newProvider(db, dialect.SQLite)
	if err != nil {
		return false, err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return false, fmt.Errorf("open %s: %w", path, err)
	}
	return stored < known, nil
}

func migrate(ctx context.Context, db *sql.DB, entDialect string) error {
	if entDialect == dialect.Postgres {
		// Replicas that start together migrate in turn. The lock ends when the caller closes db.
		holder, err := db.Conn(ctx)
		if err != nil {
			return err
		}
		defer holder.Close()
		if _, err := holder.ExecContext(ctx, "SELECT pg_advisory_lock($1)", int64(migrationLock)); err != nil {
			return err
		}
	}
	provider, err := newProvider(db, entDialect)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case stored > known:
		return fmt.Errorf("a newer Freshet has migrated this database to version %d, and this one knows only %d: upgrade Freshet", stored, known)
	case stored == known:
		return nil
	case stored > 0 && entDialect == dialect.Postgres: // on SQLite, the data folder's lock keeps other servers out
		if err := refuseOlderServers(ctx, db); err != nil {
			return err
		}
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	if entDialect == dialect.Postgres {
		return nil
	}
	var table string
	err = db.QueryRowContext(ctx, `SELECT "table" FROM pragma_foreign_key_check LIMIT 1`).Scan(&table)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return errors.Join(err, fmt.Errorf("check the references of table %q after migrating", table))
}
