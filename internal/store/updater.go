package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lib/pq"
)

// Updater gives many rows of one table new values from the fields of a T, each row guarded by what it held before.
type Updater[T any] struct {
	set, guards []boundColumn
	one, many   *Statement
}

// Change is a row as it is to be, and as it was when it was read. Only the guards of Old are looked at.
type Change[T any] struct{ New, Old *T }

// NewUpdater makes an Updater. Rows are found by their IDs, and must still hold their old values in the guards.
func NewUpdater[T any](table string, set []string, guards ...string) *Updater[T] {
	u := &Updater[T]{set: bind[T](table, set), guards: bind[T](table, append([]string{"id"}, guards...))}
	var assigned, assignedMany, guarded, guardedMany, arrays, aliases []string
	for i, column := range slices.Concat(u.set, u.guards) {
		name := `"` + column.Name + `"`
		arrays, aliases = append(arrays, fmt.Sprintf("?::%s[]", postgresTypes[column.Type])), append(aliases, fmt.Sprint("c", i))
		if i < len(set) {
			assigned, assignedMany = append(assigned, name+" = ?"), append(assignedMany, fmt.Sprintf("%s = v.c%d", name, i))
		} else {
			guarded, guardedMany = append(guarded, name+" = ?"), append(guardedMany, fmt.Sprintf("t.%s = v.c%d", name, i))
		}
	}
	u.one = NewStatement(fmt.Sprintf("UPDATE %s SET %s WHERE %s", table, strings.Join(assigned, ", "), strings.Join(guarded, " AND ")))
	// ANY keeps the search to these IDs, whichever way the planner then joins.
	u.many = NewStatement(fmt.Sprintf("UPDATE %s AS t SET %s FROM unnest(%s) AS v(%s) WHERE t.id = ANY(%s) AND %s", table,
		strings.Join(assignedMany, ", "), strings.Join(arrays, ", "), strings.Join(aliases, ", "), fmt.Sprintf("$%d::bigint[]", len(set)+1), strings.Join(guardedMany, " AND ")))
	return u
}

// Set updates rows that have no guard but their IDs.
func (u *Updater[T]) Set(w *Writer, rows ...*T) error {
	changes := make([]Change[T], len(rows))
	for i, row := range rows {
		changes[i] = Change[T]{row, row}
	}
	return u.Update(w, changes)
}

// Update updates rows. It fails unless every guard holds.
func (u *Updater[T]) Update(w *Writer, changes []Change[T]) error {
	together := 1
	if w.store.Shared() { // one round trip for all
		together = mostBulkRows
	}
	width := len(u.set) + len(u.guards)
	for chunk := range slices.Chunk(changes, together) {
		statement, args := u.one, make([]any, 0, len(chunk)*width)
		for _, change := range chunk {
			args = appendValues(appendValues(args, u.set, change.New), u.guards, change.Old)
		}
		if len(chunk) > 1 {
			statement, args = u.many, byColumn(args, width)
		}
		if err := w.Expect(len(chunk), statement, args...); err != nil {
			return err
		}
	}
	return nil
}

// byColumn turns rows, whose values follow one another, into an array for each column.
func byColumn(values []any, width int) []any {
	arrays := make([]any, width)
	for i := range arrays {
		column := make([]any, len(values)/width)
		for row := range column {
			column[row] = values[row*width+i]
		}
		arrays[i] = pq.GenericArray{A: column}
	}
	return arrays
}
