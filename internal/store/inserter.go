package store

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
)

// Inserter inserts many rows into one table, taking each column from the field of that name in a T.
type Inserter[T any] struct {
	table   string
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
	return &Inserter[T]{table, bind[T](table, columns), newBulkInsert(table, suffix, columns)}
}

// Insert inserts rows. If the first column is id, it first gives consecutive IDs to rows that have none.
func (in *Inserter[T]) Insert(w *Writer, rows ...*T) error {
	values, err := in.values(w, rows)
	if err != nil {
		return err
	}
	return in.insert.run(w, values, w.Exec)
}

// Count is Insert, and returns the number of rows that it changed.
func (in *Inserter[T]) Count(w *Writer, rows ...*T) (total int, _ error) {
	values, err := in.values(w, rows)
	if err != nil {
		return 0, err
	}
	err = in.insert.run(w, values, func(s *Statement, args ...any) error {
		changed, err := w.Count(s, args...)
		total += changed
		return err
	})
	return total, err
}

func (in *Inserter[T]) values(w *Writer, rows []*T) ([]any, error) {
	id := func(row *T) reflect.Value { return reflect.ValueOf(row).Elem().FieldByIndex(in.columns[0].field) }
	if len(rows) > 0 && in.columns[0].Name == "id" && id(rows[0]).IsZero() {
		first, err := w.takeIDs(in.table, len(rows))
		if err != nil {
			return nil, fmt.Errorf("find the next ID of %s: %w", in.table, err)
		}
		for i, row := range rows {
			id(row).SetInt(int64(first + i))
		}
	}
	values := make([]any, 0, len(rows)*len(in.columns))
	for _, row := range rows {
		values = appendValues(values, in.columns, row)
	}
	return values, nil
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

// run inserts rows, whose values follow one another in one list.
func (in *bulkInsert) run(w *Writer, values []any, exec func(*Statement, ...any) error) error {
	for len(values) > 0 {
		rows := min(len(values)/in.columns, w.BulkRows())
		if rows > anyRows {
			rows -= rows % anyRows
		}
		count := in.columns * rows
		if err := exec(in.sized(rows), values[:count]...); err != nil {
			return err
		}
		values = values[count:]
	}
	return nil
}
