// Package store opens the database, SQLite or PostgreSQL, and hides how the two differ.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"entgo.io/ent/dialect"
	"github.com/gofrs/flock"

	"github.com/freshet-dev/freshet/ent"
)

// File is the name of the SQLite database in the data folder.
const File = "freshet.db"

const lockFile = "lock"

// longLog is the size to which SQLite's write-ahead log is cut when it starts again.
const longLog = 64 << 20

// QueryLimit is how long a caller's query may take. statementLimit is PostgreSQL's own bound on any read.
const (
	QueryLimit     = 30 * time.Second
	statementLimit = 2 * QueryLimit
)

// The connections that read for the server itself, and those that answer callers' queries, which so cannot starve it.
const (
	ownReaders = 4
	queriers   = 8
)

var errInUse = errors.New("another server is using the data folder")

// Store is an open database.
type Store struct {
	Dialect string      // as ent names it
	Read    *ent.Client // for the server's own short reads; it sees everything that is committed, and cannot write

	address address
	network *network
	log     string // the path of SQLite's write-ahead log
	lock    *flock.Flock

	readers, queriers, writers *sql.DB
	driver, querying           *driver // on readers, and on queriers
	queries                    *logGate
	trips                      atomic.Int64
}

// Open opens the PostgreSQL database at databaseURL or, without one, the SQLite database in dir, and migrates it.
func Open(ctx context.Context, dir, databaseURL string) (_ *Store, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	s := &Store{lock: flock.New(filepath.Join(dir, lockFile))}
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	if _, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if databaseURL == "" {
		err = s.openSQLite(ctx, dir)
	} else {
		err = s.openPostgres(ctx, databaseURL)
	}
	if err != nil {
		return nil, err
	}
	for db, size := range map[*sql.DB]int{s.readers: ownReaders, s.queriers: queriers} {
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
	}
	s.driver, s.querying = newDriver(s.Dialect, s.readers), newDriver(s.Dialect, s.queriers)
	s.Read, s.queries = ent.NewClient(ent.Driver(s.driver)), s.newLogGate(math.MaxInt32)
	return s, nil
}

// Size returns the bytes that the database takes.
func (s *Store) Size(ctx context.Context) (bytes int64, err error) {
	query := "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
	if s.Shared() {
		query = "SELECT pg_database_size(current_database())"
	}
	err = s.readers.QueryRowContext(ctx, query).Scan(&bytes)
	return bytes, err
}

// NewReader returns a read-only client for callers' queries, which may take long. It can be given interceptors of its own.
func (s *Store) NewReader() *ent.Client { return ent.NewClient(ent.Driver(s.querying)) }

// Reads counts the queries that have been run outside the writer.
func (s *Store) Reads() int64 {
	return s.driver.statements().queries.Load() + s.querying.statements().queries.Load()
}

// WriterTrips counts the writer's round trips to PostgreSQL.
func (s *Store) WriterTrips() int64 { return s.trips.Load() }

// Shared reports whether other servers may use the database too.
func (s *Store) Shared() bool { return s.Dialect == dialect.Postgres }

// Close closes the database and frees the data folder.
func (s *Store) Close() error {
	var errs []error
	if s.network != nil {
		defer s.network.stop()
	}
	for _, db := range []*sql.DB{s.readers, s.queriers, s.writers} {
		if db != nil {
			errs = append(errs, db.Close())
		}
	}
	return errors.Join(append(errs, s.lock.Unlock())...)
}

// SQLiteSource returns the data source name with which to open the SQLite database at path.
// Times are whole microseconds, as on PostgreSQL, and compare rightly whatever their zone.
func SQLiteSource(path string, pragmas ...string) string {
	options := url.Values{
		"_pragma":              append([]string{"busy_timeout(10000)"}, pragmas...),
		"_time_integer_format": {"unix_micro"},
		"_inttotime":           {"1"},
	}
	return "file:" + (&url.URL{Path: path}).EscapedPath() + "?" + options.Encode()
}

func (s *Store) openSQLite(ctx context.Context, dir string) error {
	if !s.lock.Locked() {
		return fmt.Errorf("%w %s: stop it, choose another --data, or use PostgreSQL (--database) to run several", errInUse, dir)
	}
	if err := refuseMoved(dir); err != nil {
		return err
	}
	s.Dialect = dialect.SQLite
	path := filepath.Join(dir, File)
	s.log = path + "-wal"
	if err := makePrivate(path); err != nil {
		return err
	}
	// A migration rebuilds a table by dropping it, which would cascade if foreign keys were on.
	migrator, err := sql.Open("sqlite", SQLiteSource(path, "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(0)"))
	if err != nil {
		return err
	}
	defer migrator.Close()
	if err := migrate(ctx, migrator, s.Dialect); err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	// The cache, in KiB, takes about twice that in memory. One four times as large speeds up neither runs nor large clears and imports.
	if s.writers, err = openLikePostgres(path, "synchronous(FULL)", "foreign_keys(1)",
		"cache_size(-8000)", "temp_store(MEMORY)", fmt.Sprintf("journal_size_limit(%d)", longLog)); err != nil {
		return err
	}
	if s.readers, err = openLikePostgres(path, "query_only(1)"); err != nil {
		return err
	}
	s.queriers, err = openLikePostgres(path, "query_only(1)")
	return err
}

// makePrivate leaves a database file, new or old, to its owner alone. SQLite gives its journals the same mode.
func makePrivate(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	// Only the owner may change the mode. A file that a group shares on purpose, as on a Kubernetes volume, stays as it is.
	_ = file.Chmod(0o600)
	return file.Close()
}
