package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
)

// Writer is a server's one writing connection. It is for one goroutine.
//
// Its transactions exclude those of every other writer, on PostgreSQL as on SQLite. So a transaction sees no change but its
// own, and events are numbered in the order of their commits.
//
// On PostgreSQL, a statement whose result is not asked for is sent with the next that is, or with the commit. Its failure
// shows only then, and fails everything after it.
type Writer struct {
	// DB writes in the open transaction. A cancelled context does not stop it, since others share the transaction.
	DB *ent.Client

	// Later is DB for updates and deletes that need not wait for the database. It does not count the rows that they change.
	Later *ent.Client

	// Before, if set, is called before each statement that comes through DB or Later.
	Before func() error

	// Changes counts the statements that changed something or failed.
	Changes int

	// Origin marks this writer's notifications.
	Origin string

	store    *Store
	conn     *sql.Conn
	prepared *statements // on SQLite
	pipe     *pipeline   // on PostgreSQL

	head          int // the latest event before this transaction
	doubted       int // the head before a transaction whose commit got no reply, and which is about to be redone
	changesBefore int
	assumed       bool  // head has yet to be checked
	failed        error // what broke this transaction
	counters      map[string]*counter
	latency       time.Duration
}

// NewWriter returns a writer, which connects when it is first used.
func (s *Store) NewWriter() *Writer {
	w := &Writer{store: s, Origin: rand.Text(), counters: map[string]*counter{}}
	w.DB = ent.NewClient(ent.Driver(&driver{Conn: entsql.Conn{ExecQuerier: entConn{w, false}}, dialect: s.Dialect}))
	w.Later = ent.NewClient(ent.Driver(&driver{Conn: entsql.Conn{ExecQuerier: entConn{w, true}}, dialect: s.Dialect}))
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
	doubted := w.doubted
	w.doubted = 0
	// The server may have closed an idle connection, which only its next use shows.
	for stale := w.conn != nil; ; stale = false {
		head, err = w.begin(known)
		// The lock has waited for a commit whose reply was lost. Should that arrive even later, its own check of the head refuses it.
		if err == nil && doubted != 0 && head != doubted {
			w.Rollback()
			return 0, errors.New("it did not confirm a change, which may have been stored")
		}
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
	w.head, w.assumed, w.failed = known, false, nil
	if w.conn == nil {
		if w.conn, err = w.store.writers.Conn(ctx); err != nil {
			return 0, err
		}
		w.prepared = newStatements(w.conn)
		if w.store.Shared() {
			w.pipe = &pipeline{conn: w.conn, names: map[string]string{}}
		}
	}
	if w.pipe == nil {
		_, err := w.prepared.ExecContext(ctx, "BEGIN IMMEDIATE")
		return known, err
	}
	w.lock()
	rows, err := w.query(headQuery, nil) // which takes its snapshot after the lock is held
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	w.head, err = entsql.ScanInt(rows)
	if w.head != known {
		clear(w.counters)
	}
	return w.head, err
}

func (w *Writer) lock() {
	w.pipe.pending, w.pipe.results, w.pipe.trips = append(w.pipe.pending[:0], "BEGIN;"...), 0, 0
	_ = w.pipe.addCheck("SELECT pg_advisory_xact_lock($1)", int64(writeLock)) // a number is always a valid literal
}

// A check raises an error by casting a sentence to a number.
const (
	headMoved   = "another server has written up to event "
	rowsChanged = "rows have changed since they were read, and only this many have not: "
	checkHead   = "SELECT ('" + headMoved + "' || max(id))::int FROM events HAVING coalesce(max(id), 0) <> $1"
)

// Assume opens a transaction with no round trip, on the assumption that no other server has written since the event numbered
// head. That is checked with its first statement. It returns false, and opens nothing, if it has no way to.
func (w *Writer) Assume(head int) bool {
	if w.conn == nil || w.pipe == nil || head == 0 {
		return false
	}
	w.head, w.assumed, w.failed, w.changesBefore = head, true, nil, w.Changes
	w.lock()
	return w.pipe.addCheck(checkHead, int64(head)) == nil
}

// ErrRedo fails a transaction that was opened by Assume, where Begin would have found that another server has written or
// that the connection is gone. It must be redone at once, with Begin, which refuses if some of it may be stored.
var ErrRedo = errors.New("the transaction must be redone")

// Failed returns what has broken the transaction, whether or not the caller of that statement passed it on.
func (w *Writer) Failed() error { return w.failed }

// sent notes the outcome of a round trip.
func (w *Writer) sent(began time.Time, err error) error {
	first := w.assumed
	w.assumed = false
	w.store.trips.Add(1)
	taken := time.Since(began)
	switch {
	case err == nil:
		w.latency = min(cmp.Or(w.latency+w.latency/8, taken), taken)
		return nil
	case first && (strings.Contains(err.Error(), headMoved) || isAway(err)):
		err = fmt.Errorf("%w: %w", ErrRedo, err)
	case strings.Contains(err.Error(), rowsChanged):
		err = errRowsChanged
	}
	w.failed = err
	return err
}

// Latency is about the time that a round trip to the database takes.
func (w *Writer) Latency() time.Duration { return w.latency }

// Commit makes the transaction durable and, if it has events, tells the other servers to read the feed.
// An error with the code Unavailable means that it may or may not have been stored. After any other it has been undone.
func (w *Writer) Commit(hasEvents bool) error {
	var err error
	if w.pipe == nil {
		_, err = w.prepared.ExecContext(context.Background(), "COMMIT")
	} else {
		err = w.commitShared(hasEvents)
		if err != nil && (errors.Is(err, ErrRedo) || !isAway(err)) {
			w.Rollback()
			return err
		}
	}
	if err != nil {
		w.Close()
		return api.Errorf(api.Unavailable, "the database did not confirm the change: %w", err)
	}
	return nil
}

func (w *Writer) commitShared(hasEvents bool) error {
	// If the reply is lost, only its events can tell whether a transaction was stored. So one with none tries the connection first.
	changed := w.Changes > w.changesBefore
	if w.assumed && changed && !hasEvents {
		if _, err := w.send(); err != nil {
			return err
		}
	}
	w.storeCounters()
	if hasEvents {
		w.pipe.pending = append(w.pipe.pending, "NOTIFY "+channel+", '"+w.Origin+"';"...)
	}
	w.pipe.pending = append(w.pipe.pending, "COMMIT"...)
	_, err := w.send()
	if changed && errors.Is(err, ErrRedo) && isAway(err) {
		w.doubted = w.head
	}
	return err
}

// Rollback abandons the transaction.
func (w *Writer) Rollback() {
	var err error
	switch {
	case w.conn == nil:
	case w.pipe == nil:
		_, err = w.conn.ExecContext(context.Background(), "ROLLBACK")
	default:
		err = w.pipe.rollback()
	}
	clear(w.counters)
	if err != nil || isAway(w.failed) { // after a failover, the old server may answer but refuse to write
		w.Close()
	}
}

// Skip ends, unchecked, a transaction that Assume opened and that has neither read nor changed anything. It reports whether it could.
func (w *Writer) Skip() bool {
	return w.assumed && w.Changes == w.changesBefore && !w.pipe.unsure && w.pipe.rollback() == nil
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
	clear(w.counters)
}
