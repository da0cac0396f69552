package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup copies one moment of a database, on which servers may be running, into a new data folder that holds it as SQLite.
// The folder appears whole and on disk, or not at all.
func Backup(ctx context.Context, dir, databaseURL, to string, progress func(Copied)) error {
	to = filepath.Clean(to)
	if _, err := os.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, fmt.Errorf("%s is in the way: name a folder that does not exist yet", to))
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(to), ".unfinished-backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if databaseURL == "" {
		err = snapshotSQLite(ctx, dir, draft)
	} else {
		err = snapshotPostgres(ctx, databaseURL, draft, progress)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(checkSQLite(ctx, filepath.Join(draft, File)), syncPath(filepath.Join(draft, File)), syncPath(draft)); err != nil {
		return err
	}
	if err := os.Rename(draft, to); err != nil {
		return err
	}
	return syncPath(filepath.Dir(to))
}

func snapshotSQLite(ctx context.Context, dir, to string) error {
	if err := errors.Join(requireSQLite(dir), refuseMoved(dir)); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", SQLiteSource(filepath.Join(dir, File)))
	if err != nil {
		return err
	}
	defer db.Close()
	path, err := filepath.Abs(filepath.Join(to, File)) // a relative one could be taken for a URI
	if err == nil {
		err = makePrivate(path)
	}
	if err == nil {
		_, err = db.ExecContext(ctx, "VACUUM INTO ?", path)
	}
	return err
}

// snapshotPostgres changes nothing in its source, and so cannot migrate it.
func snapshotPostgres(ctx context.Context, databaseURL, to string, progress func(Copied)) error {
	address, err := parseAddress(databaseURL)
	if err == nil {
		err = address.checkSessions(ctx)
	}
	if err != nil {
		return err
	}
	source := address.open(nil, map[string]string{"statement_timeout": "0", "idle_in_transaction_session_timeout": "0"})
	defer source.Close()
	if err := requireCurrent(ctx, source); err != nil {
		return err
	}
	target, err := Open(ctx, to, "")
	if err != nil {
		return err
	}
	return errors.Join(copyAll(ctx, source, target, progress), target.Close(), os.Remove(target.lock.Path()))
}

// Move copies the SQLite database of a data folder that no server is using into an empty PostgreSQL database.
func Move(ctx context.Context, dir, databaseURL string, progress func(Copied)) error {
	if err := requireSQLite(dir); err != nil {
		return err
	}
	_, err := os.Stat(filepath.Join(dir, lockFile))
	isBackup := errors.Is(err, fs.ErrNotExist) // which no server has used, and which may be restored many times
	if isBackup {
		defer os.Remove(filepath.Join(dir, lockFile))
		older, err := needsMigration(ctx, dir)
		if err != nil {
			return err
		}
		if older {
			return restoreOlder(ctx, dir, databaseURL, progress)
		}
	}
	source, err := Open(ctx, dir, "")
	if errors.Is(err, errInUse) {
		return fmt.Errorf("a server is using the data folder %s: stop it first, or what it does next would be left behind", dir)
	} else if err != nil {
		return err
	}
	defer source.Close()
	target, err := Open(ctx, dir, databaseURL)
	if err != nil {
		return err
	}
	defer target.Close()
	if err := copyAll(ctx, source.readers, target, progress); err != nil {
		return err
	}
	_, _ = target.writers.ExecContext(ctx, "ANALYZE") // autovacuum would get to it, later
	if isBackup {
		return nil
	}
	note := "This folder's database was moved to PostgreSQL. Delete this file to use the SQLite copy, as it was then, again.\n"
	if err := os.WriteFile(filepath.Join(dir, movedFile), []byte(note), 0o600); err != nil {
		return fmt.Errorf("the database was moved, but the old one cannot be marked as such, so take care not to serve it: %w", err)
	}
	return syncPath(dir)
}

// restoreOlder migrates and moves a copy of a backup. The backup itself must stay as it is, since it is the way back to the older version.
func restoreOlder(ctx context.Context, backup, databaseURL string, progress func(Copied)) error {
	scratch, err := os.MkdirTemp("", "freshet-restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := snapshotSQLite(ctx, backup, scratch); err != nil {
		return fmt.Errorf("copy the backup of an older version to %s, to migrate it there (TMPDIR chooses the place): %w", scratch, err)
	}
	migrated, err := Open(ctx, scratch, "")
	if err != nil {
		return err
	}
	if err := migrated.Close(); err != nil {
		return err
	}
	return Move(ctx, scratch, databaseURL, progress)
}

// movedFile marks a data folder whose SQLite database is out of date. Served too, it would run every schedule a second time.
const movedFile = "moved"

func refuseMoved(dir string) error {
	mark := filepath.Join(dir, movedFile)
	if _, err := os.Stat(mark); err == nil {
		return fmt.Errorf("the database in %s was moved to PostgreSQL: give its URL with --database, or delete %s to go back to the old copy", dir, mark)
	}
	return nil
}

func requireSQLite(dir string) error {
	_, err := os.Stat(filepath.Join(dir, File))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no database in %s: name the server's data folder with --data", dir)
	}
	return err
}

func checkSQLite(ctx context.Context, path string) error {
	db, err := sql.Open("sqlite", SQLiteSource(path))
	if err != nil {
		return err
	}
	defer db.Close()
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return fmt.Errorf("the copy is damaged: %s", verdict)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
