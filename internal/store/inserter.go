package store

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

// Inserter inserts many rows into one table, taking each column from the field of that name in a T.
type Inserter[T any] struct {
	columns []boundColumn
	insert  *bulkInsert
}

// NewInserter makes an Inserter. The suffix, such as an ON CONFLICT clause, may be empty.
// It panics unless the columns include all that the table requires.
func NewInserter[T any](table, suffix string, columns ...string) *Inserter[T] {
	for _, column := range columnsOf(table) {
		if column.Required && !slices.Contains(columns, column.Name) {
			panic(fmt.Sprintf("store: an insert into %s must set %s", table, column.Name))
		}
	}
	return &Inserter[T]{bind[T](table, columns), newBulkInsert(table, suffix, columns)}
}

// Insert inserts rows.
func (in *Inserter[T]) Insert(w *Writer, rows ...*T) error {
	_, err := in.Count(w, rows...)
	return err
}

// Count is Insert, and returns the number of rows that it changed.
func (in *Inserter[T]) Count(w *Writer, rows ...*T) (int, error) {
	values := make([]any, 0, len(rows)*len(in.columns))
	for _, row := range rows {
		values = appendValues(values, in.columns, row)
	}
	return in.insert.run(w, values)
}

// bulkInsert inserts rows in statements of a few fixed sizes, so that all can stay prepared.
type bulkInsert struct {
	columns int
	sized   func(rows int) *Statement
}

func newBulkInsert(table, suffix string, columns []string) *bulkInsert {
	var made [mostBulkRows + 1]atomic.Pointer[Statement]
	return &bulkInsert{len(columns), func(rows int) *Statement {
		if made[rows].Load() == nil {
			row := ",(" + strings.Repeat(",?", len(columns))[1:] + ")"
			made[rows].Store(NewStatement(fmt.Sprintf(`INSERT INTO %s ("%s") VALUES %s %s`, table, strings.Join(columns, `", "`), strings.Repeat(row, rows)[1:], suffix)))
		}
		return made[rows].Load()
	}}
}

// run inserts rows, whose values follow one another in one list, and returns the number that it changed.
func (in *bulkInsert) run(w *Writer, values []any) (total int, _ error) {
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
