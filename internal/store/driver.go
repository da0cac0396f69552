package store

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
)

// A statement with more arguments than this is a list of some odd length, and unlikely to come again.
const (
	maxPreparedArgs = 32
	maxPrepared     = 1000
)

type session interface {
	entsql.ExecQuerier
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// statements prepares each statement once, which halves the cost of a small one on both databases.
type statements struct {
	session session
	mu      sync.RWMutex
	byText  map[string]*sql.Stmt
	queries atomic.Int64
}

func newStatements(s session) *statements {
	return &statements{session: s, byText: map[string]*sql.Stmt{}}
}

// prepared returns nil for a statement that is not worth keeping, unless always is set.
func (s *statements) prepared(ctx context.Context, query string, args int, always bool) (*sql.Stmt, error) {
	s.mu.RLock()
	stmt, full := s.byText[query], len(s.byText) >= maxPrepared
	s.mu.RUnlock()
	if stmt != nil || !always && (full || args > maxPreparedArgs) {
		return stmt, nil
	}
	stmt, err := s.session.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if first := s.byText[query]; first != nil {
		return first, stmt.Close()
	}
	s.byText[query] = stmt
	return stmt, nil
}

func (s *statements) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	stmt, err := s.prepared(ctx, query, len(args), false)
	if err != nil {
		return nil, err
	}
	if stmt == nil {
		return s.session.ExecContext(ctx, query, args...)
	}
	return stmt.ExecContext(ctx, args...)
}

func (s *statements) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	s.queries.Add(1)
	stmt, err := s.prepared(ctx, query, len(args), false)
	if err != nil {
		return nil, err
	}
	if stmt == nil {
		return s.session.QueryContext(ctx, query, args...)
	}
	return stmt.QueryContext(ctx, args...)
}

// driver lets ent use a connection whose transactions, if it has any, are managed elsewhere.
type driver struct {
	entsql.Conn
	dialect string
}

func newDriver(name string, db session) *driver {
	return &driver{Conn: entsql.Conn{ExecQuerier: newStatements(db)}, dialect: name}
}

func (d *driver) Tx(context.Context) (dialect.Tx, error) { return dialect.NopTx(d), nil }

func (d *driver) Dialect() string { return d.dialect }

func (d *driver) Close() error { return nil }

func (d *driver) statements() *statements { return d.ExecQuerier.(*statements) }
