package store

import (
	"cmp"
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// Statement is SQL that runs often enough to be written by hand.
type Statement struct {
	sqlite   string
	postgres func() string
	counted  func() string // on PostgreSQL, with one more argument: it fails unless it changes that many rows
}

// NewStatement words a statement, whose arguments are marked ?, for both databases.
func NewStatement(text string) *Statement {
	return &Statement{
		sqlite:   text,
		postgres: sync.OnceValue(func() string { return numbered(text) }),
		counted: sync.OnceValue(func() string {
			return numbered("WITH changed AS (" + text + " RETURNING 1) SELECT ('" + rowsChanged + "' || count(*))::int FROM changed HAVING count(*) <> ?")
		}),
	}
}

func numbered(text string) string {
	var out strings.Builder
	for i, part := range strings.Split(text, "?") {
		if i > 0 {
			fmt.Fprintf(&out, "$%d", i)
		}
		out.WriteString(part)
	}
	return out.String()
}

func (w *Writer) text(s *Statement) string {
	if w.store.Shared() {
		return s.postgres()
	}
	return s.sqlite
}

// Count runs a statement and returns the number of rows that it changed.
func (w *Writer) Count(s *Statement, args ...any) (int, error) {
	result, err := w.exec(w.text(s), args, true, false)
	if err != nil {
		return 0, err
	}
	changed, err := result.RowsAffected()
	return int(changed), err
}

// Exec runs a statement, and need not wait for it.
func (w *Writer) Exec(s *Statement, args ...any) error {
	_, err := w.exec(w.text(s), args, true, true)
	return err
}

var errRowsChanged = errors.New("rows have changed since they were read")

// Expect is Exec for a statement that must change a number of rows.
func (w *Writer) Expect(rows int, s *Statement, args ...any) error {
	if w.pipe != nil {
		w.Changes++
		return cmp.Or(w.pipe.addCheck(s.counted(), append(args, int64(rows))...), w.sendIfLarge())
	}
	changed, err := w.Count(s, args...)
	if err == nil && changed != rows {
		return errRowsChanged
	}
	return err
}

// exec runs a statement that returns no rows. hot tells that it comes often, and later that its result is not needed.
func (w *Writer) exec(query string, args []any, hot, later bool) (sql.Result, error) {
	w.Changes++
	if w.pipe == nil {
		stmt, err := w.prepared.prepared(context.Background(), query, len(args), hot)
		if err != nil {
			return nil, err
		}
		if stmt == nil {
			return w.conn.ExecContext(context.Background(), query, args...)
		}
		return stmt.Exec(args...)
	}
	if err := w.pipe.add(query, args, hot || len(args) <= maxPreparedArgs); err != nil {
		return nil, err
	}
	if later {
		return sqldriver.RowsAffected(0), w.sendIfLarge()
	}
	return w.send()
}

func (w *Writer) sendIfLarge() (err error) {
	if len(w.pipe.pending) > maxPipelineBytes {
		_, err = w.send()
	}
	return err
}

func (w *Writer) send() (sql.Result, error) {
	if w.failed != nil {
		return nil, w.failed
	}
	began := time.Now()
	result, err := w.pipe.exec()
	return result, w.sent(began, err)
}

func (w *Writer) query(query string, args []any) (*sql.Rows, error) {
	if w.pipe == nil {
		return w.prepared.QueryContext(context.Background(), query, args...)
	}
	if err := cmp.Or(w.failed, w.pipe.add(query, args, len(args) <= maxPreparedArgs)); err != nil {
		return nil, err
	}
	began := time.Now()
	rows, err := w.pipe.query()
	return rows, w.sent(began, err)
}

// entConn is the Writer as ent sees it.
type entConn struct {
	*Writer
	later bool
}

func (c entConn) ExecContext(_ context.Context, query string, args ...any) (sql.Result, error) {
	if err := c.before(query); err != nil {
		return nil, err
	}
	return c.exec(query, args, false, c.later)
}

func (c entConn) QueryContext(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := c.before(query); err != nil {
		return nil, err
	}
	rows, err := c.query(query, args)
	if err != nil || !strings.HasPrefix(query, "SELECT") {
		c.Changes++
	}
	return rows, err
}

func (c entConn) before(query string) error {
	if c.Before != nil {
		if err := c.Before(); err != nil {
			return err
		}
	}
	if into, ok := strings.CutPrefix(query, "INSERT INTO "); ok {
		c.yieldCounter(into[1 : 1+strings.IndexAny(into[1:], "\"`")])
	}
	return nil
}

const (
	anyRows      = 16 // an insert of more rows than this has a multiple of it
	mostBulkRows = 128
)

// BulkRows is how many rows are best written by one statement. SQLite has no round trip to save, and binds the arguments
// of a statement in quadratic time.
func (w *Writer) BulkRows() int {
	if w.store.Shared() {
		return mostBulkRows
	}
	return 8
}

// Chunk is the most values to put in one IN list or bulk insert.
const Chunk = 500
