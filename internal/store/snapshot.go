package store

import (
	"context"
	"database/sql"
	"fmt"
	"os"

	entsql "entgo.io/ent/dialect/sql"
	"golang.org/x/sync/semaphore"

	"github.com/freshet-dev/freshet/ent"
)

// Snapshots lets several queries see one moment of the database. No writer waits for them.
type Snapshots struct {
	store *Store
	// Each keeps a connection, and its holder may need a second meanwhile. If they could take all, none would end.
	places *semaphore.Weighted
	most   int64
}

// NewSnapshots returns the source of a store's snapshots, of which there must be only one.
func (s *Store) NewSnapshots() *Snapshots {
	most := int64(s.readers.Stats().MaxOpenConnections / 2)
	return &Snapshots{s, semaphore.NewWeighted(most), most}
}

// Read gives read a client, for one goroutine, that sees what was committed before its first query and nothing later.
// It must not ask for another snapshot.
func (s *Snapshots) Read(ctx context.Context, read func(*ent.Client) error) error {
	if err := s.enter(ctx); err != nil {
		return err
	}
	defer s.places.Release(1)
	tx, err := s.store.readers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return Explain(fmt.Errorf("take a snapshot: %w", err))
	}
	defer func() { _ = tx.Rollback() }() // it has nothing to lose
	conn := entsql.Conn{ExecQuerier: snapshot{tx, s.store.driver.ExecQuerier.(*statements)}}
	return read(ent.NewClient(ent.Driver(&driver{Conn: conn, dialect: s.store.Dialect})))
}

// enter takes a place. SQLite's log can start again only when no snapshot needs it, and would grow for as long as they
// overlapped. So once it is long, the next waits for the others to end, and copies it into the database.
func (s *Snapshots) enter(ctx context.Context) error {
	if log, err := os.Stat(s.store.log); err != nil || log.Size() <= longLog {
		return s.places.Acquire(ctx, 1)
	}
	if err := s.places.Acquire(ctx, s.most); err != nil {
		return err
	}
	defer s.places.Release(s.most - 1)
	_, _ = s.store.writers.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)") // failing that, the next one tries
	return nil
}

// snapshot runs the readers' prepared statements in a transaction.
type snapshot struct {
	*sql.Tx
	shared *statements
}

func (s snapshot) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	s.shared.queries.Add(1)
	stmt, err := s.shared.prepared(ctx, query, len(args), false)
	if err != nil {
		return nil, err
	}
	if stmt == nil {
		return s.Tx.QueryContext(ctx, query, args...)
	}
	return s.StmtContext(ctx, stmt).QueryContext(ctx, args...) //nolint:sqlclosecheck // the transaction's end closes it
}
