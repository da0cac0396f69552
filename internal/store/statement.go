package store

import (
	"context"
	"fmt"
	"math/bits"
	"strings"
	"sync"
)

// Statement is SQL that runs often enough to be written by hand.
type Statement struct{ sqlite, postgres func() string }

// NewStatement words a statement, whose arguments are marked ?, for both databases.
func NewStatement(text string) *Statement { return lazyStatement(func() string { return text }) }

func lazyStatement(text func() string) *Statement {
	return &Statement{sqlite: sync.OnceValue(text), postgres: sync.OnceValue(func() string {
		var numbered strings.Builder
		for i, part := range strings.Split(text(), "?") {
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
		text = s.postgres
	}
	stmt, err := w.prepared.prepared(context.Background(), text(), len(args), true)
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
	sizes   [8]*Statement // for 1, 2, 4 … rows
}

// NewInserter makes an Inserter. The suffix, such as an ON CONFLICT clause, may be empty.
func NewInserter(table, suffix string, columns ...string) *Inserter {
	in := &Inserter{columns: len(columns)}
	for i := range in.sizes {
		in.sizes[i] = lazyStatement(func() string {
			row := ",(" + strings.Repeat(",?", len(columns))[1:] + ")"
			return fmt.Sprintf(`INSERT INTO %s ("%s") VALUES %s %s`, table, strings.Join(columns, `", "`), strings.Repeat(row, 1<<i)[1:], suffix)
		})
	}
	return in
}

// Insert inserts rows, whose values follow one another in one list.
func (w *Writer) Insert(in *Inserter, values []any) error {
	_, err := w.InsertCount(in, values)
	return err
}

// InsertCount is Insert, and returns the number of rows that it changed.
func (w *Writer) InsertCount(in *Inserter, values []any) (total int, _ error) {
	for len(values) > 0 {
		size := bits.Len(uint(min(len(values)/in.columns, w.BulkRows()))) - 1
		count := in.columns << size
		changed, err := w.Exec(in.sizes[size], values[:count]...)
		if err != nil {
			return 0, err
		}
		total, values = total+changed, values[count:]
	}
	return total, nil
}

// BulkRows is how many rows are best written by one statement. SQLite has no round trip to save, and binds the arguments
// of a statement in quadratic time.
func (w *Writer) BulkRows() int {
	if w.store.Shared() {
		return 128
	}
	return 8
}

// Chunk is the most values to put in one IN list or bulk insert.
const Chunk = 500
