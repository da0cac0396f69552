package store

import (
	"context"
	"fmt"
	"strings"
	"sync"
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
