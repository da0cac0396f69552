package store

import (
	"context"
	"os"

	"golang.org/x/sync/semaphore"

	"github.com/freshet-dev/freshet/internal/api"
)

// logGate admits long readers. SQLite's log can start again only when no reader needs it, and would grow for as long as they
// overlapped. So once it is long, the next waits for the others to end, and copies it into the database.
type logGate struct {
	store  *Store
	places *semaphore.Weighted
	most   int64
}

func (s *Store) newLogGate(most int64) *logGate {
	return &logGate{s, semaphore.NewWeighted(most), most}
}

func (g *logGate) enter(ctx context.Context) error {
	if log, err := os.Stat(g.store.log); err != nil || log.Size() <= longLog {
		return g.places.Acquire(ctx, 1)
	}
	if err := g.places.Acquire(ctx, g.most); err != nil {
		return err
	}
	defer g.places.Release(g.most - 1)
	_, _ = g.store.writers.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)") // failing that, the next one tries
	return nil
}

func (g *logGate) leave() { g.places.Release(1) }

// Query runs one of a caller's queries, with a context that ends after QueryLimit.
func (s *Store) Query(ctx context.Context, run func(context.Context)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, QueryLimit, ErrSlowQuery)
	defer cancel()
	if s.queries.enter(ctx) == nil {
		defer s.queries.leave()
		run(ctx)
	}
	return context.Cause(ctx)
}

// ErrSlowQuery ends a query that has reached QueryLimit.
var ErrSlowQuery = api.Errorf(api.LimitExceeded, "the query took longer than the limit of %s: narrow its filters, or ask for less at once", QueryLimit)
