package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	sqldriver "database/sql/driver"
	"fmt"
	"strings"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
)

// Writer is a server's one writing connection. It is for one goroutine.
//
// Its transactions exclude those of every other writer, on PostgreSQL as on SQLite. So a transaction sees no change but its
// own, and events are numbered in the order of their commits.
type Writer struct {
	// DB writes in the open transaction. A cancelled context does not stop it, since others share the transaction.
	DB *ent.Client

	// Before, if set, is called before each statement that comes through DB.
	Before func() error

	// Changes counts the statements that changed something or failed.
	Changes int

	// Origin marks this writer's notifications.
	Origin string

	store    *Store
	conn     *sql.Conn
	prepared *statements
}

// NewWriter returns a writer, which connects when it is first used.
func (s *Store) NewWriter() *Writer {
	w := &Writer{store: s, Origin: rand.Text()}
	w.DB = ent.NewClient(ent.Driver(&driver{Conn: entsql.Conn{ExecQuerier: (*entConn)(w)}, dialect: s.Dialect}))
	return w
}

const headQuery = "SELECT coalesce(max(id), 0) FROM events"

// Head returns the number of the latest committed event.
func (s *Store) Head(ctx context.Context) (int, error) {
	rows, err := s.driver.QueryContext(ctx, headQuery)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	return entsql.ScanInt(rows)
}

// Begin opens a transaction. On a shared database it returns the number of the latest event, and otherwise known.
func (w *Writer) Begin(known int) (head int, err error) {
	// The server may have closed an idle connection, which only its next use shows.
	for stale := w.conn != nil; ; stale = false {
		head, err = w.begin(known)
		if err == nil {
			return head, nil
		}
		w.Close()
		if !stale {
			return 0, err
		}
	}
}

func (w *Writer) begin(known int) (head int, err error) {
	ctx := context.Background()
	if w.conn == nil {
		if w.conn, err = w.store.writers.Conn(ctx); err != nil {
			return 0, err
		}
		w.prepared = newStatements(w.conn)
	}
	if !w.store.Shared() {
		_, err := w.prepared.ExecContext(ctx, "BEGIN IMMEDIATE")
		return known, err
	}
	// One round trip. The last statement takes its snapshot after the lock is held.
	rows, err := w.conn.QueryContext(ctx, beginShared)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		for rows.Next() {
			if err := rows.Scan(&head); err != nil {
				return 0, err
			}
		}
	}
	return head, rows.Err()
}

var beginShared = fmt.Sprintf("BEGIN; SELECT 0 FROM pg_advisory_xact_lock(%d); %s", int64(writeLock), headQuery)

// Commit makes the transaction durable and, if announce is set, tells the other servers to read the feed.
func (w *Writer) Commit(announce bool) (err error) {
	if announce && w.store.Shared() {
		_, err = w.conn.ExecContext(context.Background(), "NOTIFY "+channel+", '"+w.Origin+"'; COMMIT")
	} else {
		_, err = w.prepared.ExecContext(context.Background(), "COMMIT")
	}
	if err != nil {
		w.Close()
	}
	return err
}

// Rollback abandons the transaction.
func (w *Writer) Rollback() {
	if _, err := w.conn.ExecContext(context.Background(), "ROLLBACK"); err != nil {
		w.Close()
	}
}

// Close drops the connection, and with it any open transaction.
func (w *Writer) Close() {
	if w.conn == nil {
		return
	}
	for _, stmt := range w.prepared.byText {
		_ = stmt.Close()
	}
	_ = w.conn.Raw(func(any) error { return sqldriver.ErrBadConn }) // keeps it out of the pool
	_ = w.conn.Close()
	w.conn = nil
}

// entConn is the Writer as ent sees it.
type entConn Writer

func (c *entConn) ExecContext(_ context.Context, query string, args ...any) (sql.Result, error) {
	if err := c.before(); err != nil {
		return nil, err
	}
	c.Changes++
	return c.prepared.ExecContext(context.Background(), query, args...)
}

func (c *entConn) QueryContext(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := c.before(); err != nil {
		return nil, err
	}
	rows, err := c.prepared.QueryContext(context.Background(), query, args...)
	if err != nil || !strings.HasPrefix(query, "SELECT") {
		c.Changes++
	}
	return rows, err
}

func (c *entConn) before() error {
	if c.Before == nil {
		return nil
	}
	return c.Before()
}
