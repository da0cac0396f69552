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
	places *logGate
}

// NewSnapshots returns the source of a store's snapshots, of which there must be only one.
func (s *Store) NewSnapshots() *Snapshots { return &Snapshots{s, s.newLogGate(queriers / 2)} }

// Read gives read a client, for one goroutine, that sees what was committed before its first query and nothing later.
// It must not ask for another snapshot.
func (s *Snapshots) Read(ctx context.Context, read func(*ent.Client) error) error {
	if err := s.places.enter(ctx); err != nil {
		return err
	}
	defer s.places.leave()
	tx, err := s.store.queriers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return Explain(fmt.Errorf("take a snapshot: %w", err))
	}
	defer func() { _ = tx.Rollback() }() // it has nothing to lose
	conn := entsql.Conn{ExecQuerier: snapshot{tx, s.store.querying.statements()}}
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
