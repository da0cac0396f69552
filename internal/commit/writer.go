// Package commit is the writer: it runs all of a server's changes, in batches, on one goroutine. It knows nothing of DAGs.
//
// What always holds:
//   - A change is acknowledged only once it is on disk, with its events, which are numbered in commit order with no gaps.
//   - Transactions exclude one another, across servers too, so a change sees no other that is under way.
//   - A change that fails leaves nothing behind, and does not fail its neighbours.
//
// The price of the last is that a change may be run more than once. It must keep no result from an earlier call, and
// must leave anything outside the database to Tx.OnCommit. It must never call Write, which would wait for itself.
package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/feed"
	"github.com/freshet-dev/freshet/internal/store"
)

// op is one change that succeeds or fails alone. It may be run more than once, since a neighbour's failure undoes it.
type op struct {
	ctx    context.Context
	do     func(*Tx) error
	alone  bool // it has a transaction to itself, so all that it sees is committed
	first  bool // it goes before all that are queued
	behind bool // see WriteBehind
	polls  bool // see Poll
	err    error
	done   *sync.WaitGroup // shared by the ops of one caller
}

// A transaction takes no further op once it has been open this long, so that what is queued behind it may start soon.
const longTransaction = 15 * time.Millisecond

// Once another server has written, transactions look for its writes first, for this long, where they would assume that there are none.
const sharedFor = 10 * time.Second

// Writer runs all of a server's writes on one goroutine. Whatever arrives during one commit goes into the next, with no timer.
type Writer struct {
	Store *store.Store
	Feed  *feed.Feed
	Now   func() time.Time

	conn *store.Writer
	tx   *Tx // the one transaction, which is opened again and again

	sharedAt time.Time // when another server's write was last seen

	mu       sync.Mutex
	queue    []*op
	closed   bool
	busyAt   time.Time // when a change last came, but for those of WriteBehind
	behindAt time.Time // when those may go on beside others
	bell     chan struct{}

	stop context.CancelFunc
	done sync.WaitGroup
}

// New returns a writer that has not started. Hooks may be added until it has.
func New(ctx context.Context, db *store.Store, now func() time.Time) (*Writer, error) {
	events, err := feed.New(ctx, db)
	if err != nil {
		return nil, err
	}
	w := &Writer{Store: db, Feed: events, Now: now, conn: db.NewWriter(), bell: make(chan struct{}, 1)}
	w.tx = &Tx{DB: w.conn.DB, Later: w.conn.Later, Conn: w.conn, head: events.Head()}
	w.conn.Before = w.tx.flush
	return w, nil
}

// Start begins to write and, on a shared database, to follow the other servers' writes.
func (w *Writer) Start() {
	var ctx context.Context
	ctx, w.stop = context.WithCancel(context.Background())
	w.done.Go(func() { w.run(ctx) })
	w.done.Go(func() {
		w.Store.Listen(ctx, w.conn.Origin, func() {
			if w.Feed.Sync(ctx) == nil {
				w.ring()
			}
		})
	})
}

// Close finishes the writes that are under way, and refuses any others.
func (w *Writer) Close() {
	w.stop()
	w.done.Wait()
}

// Write runs do in a transaction, perhaps beside other changes, and returns once it is on disk.
// If do returns an error, nothing of it is stored. It may be called again, so it must keep no result from an earlier call.
func (w *Writer) Write(ctx context.Context, do func(*Tx) error) error {
	one := &op{ctx: ctx, do: do}
	w.submit(one)
	return one.err
}

// WriteEach is Write for several changes, in order. Each fails alone, except that none passes one for which the database was away.
// do is told how the earlier ones have fared, since a change can still fail after it has returned.
func (w *Writer) WriteEach(ctx context.Context, count int, do func(tx *Tx, i int, earlier []error) error) []error {
	ops, errs := make([]*op, count), make([]error, count)
	for i := range ops {
		ops[i] = &op{ctx: ctx, do: func(tx *Tx) error {
			if i > 0 {
				errs[i-1] = ops[i-1].err
				if errs[i-1] != nil && api.CodeOf(errs[i-1]) == api.Unavailable {
					return errs[i-1]
				}
			}
			return do(tx, i, errs[:i])
		}}
	}
	w.submit(ops...)
	for i, one := range ops {
		errs[i] = one.err
	}
	return errs
}

// WriteAlone is Write in a transaction that holds nothing else.
func (w *Writer) WriteAlone(ctx context.Context, do func(*Tx) error) error {
	one := &op{ctx: ctx, do: do, alone: true}
	w.submit(one)
	return one.err
}

// WriteFirst is Write for a small change that must not wait behind a queue.
func (w *Writer) WriteFirst(ctx context.Context, do func(*Tx) error) error {
	one := &op{ctx: ctx, do: do, first: true}
	w.submit(one)
	return one.err
}

// WriteBehind is Write for a flood of changes that can wait. While others keep coming, it takes a sixth of the writer's time.
func (w *Writer) WriteBehind(ctx context.Context, do func(*Tx) error) error {
	for w.othersGoFirst() {
		time.Sleep(time.Millisecond)
	}
	one, began := &op{ctx: ctx, do: do, behind: true}, time.Now()
	w.submit(one)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.behindAt = time.Now().Add(min(5*time.Since(began), time.Second))
	return one.err
}

func (w *Writer) othersGoFirst() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Now().Before(w.behindAt) && time.Since(w.busyAt) < longTransaction
}

// Poll is Write for a change that often finds nothing to do. It then costs no round trip, and may have missed another
// server's latest write. A subject's Waiting hook must then say that its caller waits.
func (w *Writer) Poll(ctx context.Context, do func(*Tx) error) error {
	one := &op{ctx: ctx, do: do, polls: true}
	w.submit(one)
	return one.err
}

func (w *Writer) submit(ops ...*op) {
	var done sync.WaitGroup
	done.Add(len(ops))
	for _, one := range ops {
		one.done = &done
	}
	w.mu.Lock()
	if w.closed {
		w.mu.Unlock()
		finish(ops, errClosed)
		return
	}
	if len(ops) > 0 && !ops[0].behind {
		w.busyAt = time.Now()
	}
	if len(ops) > 0 && ops[0].first {
		w.queue = append(ops, w.queue...)
	} else {
		w.queue = append(w.queue, ops...)
	}
	w.mu.Unlock()
	w.ring()
	done.Wait()
}

var errClosed = api.Errorf(api.Unavailable, "the server is stopping")

func (w *Writer) ring() {
	select {
	case w.bell <- struct{}{}:
	default:
	}
}

// wakeWaiting gives whoever waits inside the writer a look at what another server has done.
func (w *Writer) wakeWaiting() {
	if w.Feed.Head() > w.tx.head && slices.ContainsFunc(w.tx.hooks, func(h Hooks) bool { return h.Waiting != nil && h.Waiting() }) {
		nothing := &op{ctx: context.Background(), do: func(*Tx) error { return nil }, done: new(sync.WaitGroup)}
		nothing.done.Add(1)
		w.commit([]*op{nothing})
	}
}

func (w *Writer) run(ctx context.Context) {
	defer w.conn.Close()
	for closed := false; !closed; {
		select {
		case <-w.bell:
		case <-ctx.Done():
			closed = true
		}
		w.mu.Lock()
		ops := w.queue
		w.queue, w.closed = nil, closed
		w.mu.Unlock()
		for len(ops) > 0 {
			count := 1
			for count < len(ops) && !ops[0].alone && !ops[count].alone {
				count++
			}
			ops = ops[w.commit(ops[:count]):]
			if len(ops) > 0 && !closed {
				// What has arrived meanwhile goes first, so that a large request delays a small one by one transaction at most.
				w.mu.Lock()
				ops, w.queue = append(w.queue, ops...), nil
				w.mu.Unlock()
			}
		}
		w.wakeWaiting()
	}
}

// commit deals with as many of the ops as fit in a transaction, and returns their number.
// If one fails after it has changed something, the transaction is undone and each half is tried apart.
func (w *Writer) commit(ops []*op) int {
	tx, err := w.begin()
	if err != nil {
		finish(ops, api.Errorf(api.Unavailable, "the database is not available: %w", err))
		return len(ops)
	}
	count, err := tx.runAll(ops)
	ops = ops[:count]
	began := time.Now()
	if err != nil {
		err = cmp.Or(w.conn.Failed(), err)
		w.conn.Rollback()
	} else if slices.ContainsFunc(ops, func(one *op) bool { return !one.polls || one.err != nil }) || !w.conn.Skip() {
		err = w.conn.Commit(len(tx.events) > 0)
	}
	if err != nil {
		return w.undo(ops, err)
	}
	tx.committed()
	w.Feed.Publish(tx.events)
	queued := w.callersQueued()
	for _, one := range ops {
		one.done.Done()
	}
	w.gather(time.Since(began), queued+callers(ops))
	return count
}

// undo deals with the ops of a transaction that has failed, or with some of them, and returns their number.
func (w *Writer) undo(ops []*op, cause error) int {
	w.tx.forget()
	if errors.Is(cause, store.ErrRedo) {
		w.sharedAt = time.Now()
		return w.commit(ops)
	}
	cause = store.Explain(cause)
	if len(ops) == 1 || api.CodeOf(cause) == api.Unavailable {
		finish(ops, cause)
		return len(ops)
	}
	return w.commit(ops[:len(ops)/2])
}

// slowCommit is a commit that mostly waited for the disk.
const slowCommit = 2 * time.Millisecond

// gather lets the callers that a slow commit has just answered join the next one. They would otherwise miss it by a
// moment, and each call of theirs would wait for two. A writer with one caller or a quick disk never holds one back.
func (w *Writer) gather(taken time.Duration, expected int) {
	if taken < slowCommit || expected < 2 {
		return
	}
	defer w.ring()
	for patience := time.After(min(taken/2, 2*slowCommit)); w.callersQueued() < expected; {
		select {
		case <-w.bell:
		case <-patience:
			return
		}
	}
}

func (w *Writer) callersQueued() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return callers(w.queue)
}

func callers(ops []*op) (count int) {
	for i, one := range ops {
		if i == 0 || one.done != ops[i-1].done {
			count++
		}
	}
	return count
}

func finish(ops []*op, err error) {
	for _, one := range ops {
		one.err = err
		one.done.Done()
	}
}

func (w *Writer) begin() (*Tx, error) {
	tx := w.tx
	if w.Feed.Head() == tx.head && w.Feed.Life().Err() == nil && time.Since(w.sharedAt) > sharedFor && w.conn.Assume(tx.head) {
		tx.open(w.Now())
		return tx, nil
	}
	head, err := w.conn.Begin(tx.head)
	if err != nil {
		return nil, err
	}
	tx.open(w.Now())
	if err := w.catchUp(head); err != nil {
		w.conn.Rollback()
		tx.forget()
		return nil, err
	}
	return tx, nil
}

// catchUp takes in what other servers have written, up to the event numbered head.
func (w *Writer) catchUp(head int) error {
	tx := w.tx
	if head == tx.head {
		return context.Cause(w.Feed.Life())
	}
	if err := w.Feed.Sync(tx.Ctx); err != nil {
		return err
	}
	after := tx.head
	tx.head, w.sharedAt = head, time.Now()
	for _, h := range tx.hooks {
		switch {
		case h.CatchUp != nil:
			if err := h.CatchUp(after, head); err != nil {
				return err
			}
		case h.Forget != nil:
			h.Forget()
		}
	}
	return nil
}

// Budget is about how long a transaction, or one step of a large operation, should last. Across a network
// that is some round trips, or each would hold a single change.
func (tx *Tx) Budget() time.Duration { return longTransaction + 30*tx.Conn.Latency() }

// runAll runs ops until the transaction is long enough. An error means that it must be undone.
func (tx *Tx) runAll(ops []*op) (count int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	began := time.Now()
	for _, one := range ops {
		count++
		before := tx.Changes()
		tx.Ctx = one.ctx
		// A refusal that has changed nothing leaves the others alone. Any other error may have broken the transaction.
		one.err = one.do(tx)
		if one.err != nil && (tx.Changes() != before || api.CodeOf(one.err) == "") {
			return count, one.err
		}
		if time.Since(began) > tx.Budget() {
			break
		}
	}
	tx.Ctx = context.Background()
	for _, h := range tx.hooks {
		if h.Finish != nil {
			if err := h.Finish(); err != nil {
				return count, err
			}
		}
	}
	if err := tx.flush(); err != nil {
		return count, err
	}
	return count, eventInserter.Insert(tx.Conn, tx.events...)
}
