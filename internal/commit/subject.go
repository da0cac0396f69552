package commit

import "context"

// Hooks let a subject keep rows in memory from one transaction to the next. Since transactions exclude one another, that
// memory is exact as long as it is dropped whenever Forget is called. Any hook may be nil. All but Waiting run on the
// writer's goroutine, in the order in which the subjects were added.
type Hooks struct {
	Begin     func()       // a transaction has opened
	Flush     func() error // write what was put off, since a statement that could see it comes next
	Finish    func() error // every change of the transaction has run, and it is about to be committed
	Committed func()
	Forget    func() // a transaction was undone, or another server has written

	// CatchUp is called in place of Forget when other servers have written the events after one number, up to another.
	CatchUp func(after, head int) error
	// Waiting reports whether Finish has callers to answer, so that another server's write is worth an empty transaction.
	Waiting func() bool
}

// Subject is the writer as one package uses it. T is that package's side of the transaction: its memory, and its writes.
type Subject[T any] struct {
	*Writer
	Tx T // for use inside a transaction only, by the package itself and by those that build on it
}

// Tx returns the writer's transaction, for a subject to build its own on.
func (w *Writer) Tx() *Tx { return w.tx }

// NewSubject adds a subject to a writer that has not started.
func NewSubject[T any](w *Writer, tx T, hooks Hooks) Subject[T] {
	w.tx.hooks = append(w.tx.hooks, hooks)
	if hooks.Forget != nil {
		hooks.Forget()
	}
	return Subject[T]{w, tx}
}

// Write is Writer.Write.
func (s Subject[T]) Write(ctx context.Context, do func(T) error) error {
	return s.Writer.Write(ctx, func(*Tx) error { return do(s.Tx) })
}

// WriteAlone is Writer.WriteAlone.
func (s Subject[T]) WriteAlone(ctx context.Context, do func(T) error) error {
	return s.Writer.WriteAlone(ctx, func(*Tx) error { return do(s.Tx) })
}

// WriteFirst is Writer.WriteFirst.
func (s Subject[T]) WriteFirst(ctx context.Context, do func(T) error) error {
	return s.Writer.WriteFirst(ctx, func(*Tx) error { return do(s.Tx) })
}

// WriteBehind is Writer.WriteBehind.
func (s Subject[T]) WriteBehind(ctx context.Context, do func(T) error) error {
	return s.Writer.WriteBehind(ctx, func(*Tx) error { return do(s.Tx) })
}

// Poll is Writer.Poll.
func (s Subject[T]) Poll(ctx context.Context, do func(T) error) error {
	return s.Writer.Poll(ctx, func(*Tx) error { return do(s.Tx) })
}

// WriteEach is Writer.WriteEach.
func (s Subject[T]) WriteEach(ctx context.Context, count int, do func(tx T, i int, earlier []error) error) []error {
	return s.Writer.WriteEach(ctx, count, func(_ *Tx, i int, earlier []error) error { return do(s.Tx, i, earlier) })
}

// MaxRemembered bounds each of a subject's caches.
const MaxRemembered = 20_000

// Bound empties a cache that has grown too large.
func Bound[K comparable, V any](cache *map[K]V) {
	if len(*cache) > MaxRemembered {
		*cache = map[K]V{}
	}
}
