// Package store opens the database, SQLite or PostgreSQL, and hides how the two differ.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"entgo.io/ent/dialect"
	"github.com/gofrs/flock"
	"github.com/lib/pq"

	"github.com/freshet-dev/freshet/ent"
)

// File is the name of the SQLite database in the data folder.
const File = "freshet.db"

const lockFile = "lock"

// longLog is the size to which SQLite's write-ahead log is cut when it starts again.
const longLog = 64 << 20

const (
	stallLimit   = 3 * time.Second // how long PostgreSQL lets a frozen server keep the write lock
	connectLimit = 10 * time.Second
)

var errInUse = errors.New("another server is using the data folder")

// Store is an open database.
type Store struct {
	Dialect string      // as ent names it
	Read    *ent.Client // sees everything that is committed, and cannot write

	url     string
	log     string // the path of SQLite's write-ahead log
	readers *sql.DB
	writers *sql.DB
	driver  *driver
	lock    *flock.Flock
}

// Open opens the PostgreSQL database at databaseURL or, without one, the SQLite database in dir, and migrates it.
func Open(ctx context.Context, dir, databaseURL string) (_ *Store, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	s := &Store{url: databaseURL, lock: flock.New(filepath.Join(dir, lockFile))}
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
		err = s.openPostgres(ctx)
	}
	if err != nil {
		return nil, err
	}
	const readers = 8
	s.readers.SetMaxOpenConns(readers)
	s.readers.SetMaxIdleConns(readers)
	s.driver = newDriver(s.Dialect, s.readers)
	s.Read = s.NewReader()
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

// NewReader returns another read-only client, for a caller that wants interceptors of its own.
func (s *Store) NewReader() *ent.Client { return ent.NewClient(ent.Driver(s.driver)) }

// Shared reports whether other servers may use the database too.
func (s *Store) Shared() bool { return s.Dialect == dialect.Postgres }

// Close closes the database and frees the data folder.
func (s *Store) Close() error {
	var errs []error
	for _, db := range []*sql.DB{s.readers, s.writers} {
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
	if s.writers, err = openLikePostgres(path, "synchronous(FULL)", "foreign_keys(1)",
		"cache_size(-32000)", "temp_store(MEMORY)", fmt.Sprintf("journal_size_limit(%d)", longLog)); err != nil {
		return err
	}
	s.readers, err = openLikePostgres(path, "query_only(1)")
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

func (s *Store) openPostgres(ctx context.Context) (err error) {
	s.Dialect = dialect.Postgres
	migrator, err := s.connect(nil)
	if err != nil {
		return err
	}
	defer migrator.Close()
	if err := migrate(ctx, migrator, s.Dialect); errors.Is(err, pq.ErrSSLNotSupported) {
		return errors.New("PostgreSQL offers no TLS: turn that on there or, on a network that you trust, end the URL with ?sslmode=disable")
	} else if err != nil {
		return fmt.Errorf("open the PostgreSQL database: %w", err)
	}
	// Prepared statements keep their plans. One made while a table was tiny must not scan it once it has grown.
	if s.writers, err = s.connect(map[string]string{
		"enable_seqscan":                      "off",
		"idle_in_transaction_session_timeout": fmt.Sprint(stallLimit.Milliseconds()),
		"tcp_user_timeout":                    fmt.Sprint(stallLimit.Milliseconds()), // frozen while it was being sent rows
		"default_transaction_isolation":       "read committed",
		"synchronous_commit":                  "on",
	}); err != nil {
		return err
	}
	// A filter's best index depends on its value: few tasks have failed, and most have succeeded.
	s.readers, err = s.connect(map[string]string{"enable_seqscan": "off", "plan_cache_mode": "force_custom_plan", "default_transaction_read_only": "on"})
	return err
}

func (s *Store) connect(settings map[string]string) (*sql.DB, error) {
	// The errors of both parsers would repeat a malformed URL, or a piece of it, password and all.
	if !strings.HasPrefix(s.url, "postgres://") && !strings.HasPrefix(s.url, "postgresql://") {
		return nil, errors.New("--database must start with postgres:// or postgresql://, with no +driver, as in postgres://USER:PASSWORD@HOST/NAME")
	}
	if _, err := url.Parse(s.url); err != nil {
		return nil, errors.New("--database is not a well-formed URL: check its host and port, and write any / ? # or % in its password as %2F %3F %23 or %25")
	}
	config, err := pq.NewConfig(s.url)
	if err != nil {
		return nil, fmt.Errorf("--database: %w", err)
	}
	runtime := map[string]string{"jit": "off", "timezone": "UTC"}
	for _, more := range []map[string]string{settings, config.Runtime} {
		for name, value := range more {
			runtime[name] = value
		}
	}
	config.Runtime, config.ConnectTimeout = runtime, cmp.Or(config.ConnectTimeout, connectLimit)
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
