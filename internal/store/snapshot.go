package store

import (
	"context"
	"database/sql"
	"fmt"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
)

// Snapshots lets several queries see one moment of the database. No writer waits for them.
type Snapshots struct {
	store *Store
	// Each keeps a connection, and its holder may need a second meanwhile. If they could take all, none would end.
	places chan struct{}
}

// NewSnapshots returns the source of a store's snapshots, of which there must be only one.
func (s *Store) NewSnapshots() *Snapshots {
	return &Snapshots{s, make(chan struct{}, s.readers.Stats().MaxOpenConnections/2)}
}

// Read gives read a client, for one goroutine, that sees what was committed before its first query and nothing later.
// It must not ask for another snapshot.
func (s *Snapshots) Read(ctx context.Context, read func(*ent.Client) error) error {
	select {
	case s.places <- struct{}{}:
		defer func() { <-s.places }()
	case <-ctx.Done():
		return ctx.Err()
	}
	tx, err := s.store.readers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return Explain(fmt.Errorf("take a snapshot: %w", err))
	}
	defer func() { _ = tx.Rollback() }() // it has nothing to lose
	conn := entsql.Conn{ExecQuerier: snapshot{tx, s.store.driver.ExecQuerier.(*statements)}}
	return read(ent.NewClient(ent.Driver(&driver{Conn: conn, dialect: s.store.Dialect})))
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
