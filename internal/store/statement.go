package store

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
)

// Statement is SQL that runs often enough to be written by hand.
type Statement struct {
	sqlite   string
	postgres func() string
}

// NewStatement words a statement, whose arguments are marked ?, for both databases.
func NewStatement(text string) *Statement {
	return &Statement{sqlite: text, postgres: sync.OnceValue(func() string {
		var numbered strings.Builder
		for i, part := range strings.Split(text, "?") {
			if i > 0 {
				fmt.Fprintf(&numbered, "$%d", i)
			}
			numbered.WriteString(part)
		}
		return numbered.String()
	})}
}

// Exec runs a statement and returns the number of rows that it changed.
func (w *Writer) Exec(s *Statement, args ...any) (int, error) {
	w.Changes++
	text := s.sqlite
	if w.store.Shared() {
		text = s.postgres()
	}
	stmt, err := w.prepared.prepared(context.Background(), text, len(args), true)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	changed, err := result.RowsAffected()
	return int(changed), err
}

// Inserter inserts many rows into one table, in statements of a few fixed sizes so that all can stay prepared.
type Inserter struct {
	columns int
	sized   func(rows int) *Statement
}

// NewInserter makes an Inserter. The suffix, such as an ON CONFLICT clause, may be empty.
func NewInserter(table, suffix string, columns ...string) *Inserter {
	var made [mostBulkRows + 1]atomic.Pointer[Statement]
	return &Inserter{len(columns), func(rows int) *Statement {
		if made[rows].Load() == nil {
			row := ",(" + strings.Repeat(",?", len(columns))[1:] + ")"
			made[rows].Store(NewStatement(fmt.Sprintf(`INSERT INTO %s ("%s") VALUES %s %s`, table, strings.Join(columns, `", "`), strings.Repeat(row, rows)[1:], suffix)))
		}
		return made[rows].Load()
	}}
}

// Insert inserts rows, whose values follow one another in one list.
func (w *Writer) Insert(in *Inserter, values []any) error {
	_, err := w.InsertCount(in, values)
	return err
}

// InsertCount is Insert, and returns the number of rows that it changed.
func (w *Writer) InsertCount(in *Inserter, values []any) (total int, _ error) {
	for len(values) > 0 {
		rows := min(len(values)/in.columns, w.BulkRows())
		if rows > anyRows {
			rows -= rows % anyRows
		}
		count := in.columns * rows
		changed, err := w.Exec(in.sized(rows), values[:count]...)
		if err != nil {
			return 0, err
		}
		total, values = total+changed, values[count:]
	}
	return total, nil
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
