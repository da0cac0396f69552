package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lib/pq"
)

// Updater gives many rows of one table new values from the fields of a T, each row guarded by what it held before.
type Updater[T any] struct {
	set, guards      []boundColumn
	one, alike, many *Statement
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
	u.alike = NewStatement(fmt.Sprintf("UPDATE %s SET %s WHERE %s", table, strings.Join(assigned, ", "),
		strings.Join(slices.Concat([]string{"id >= ?"}, guarded[1:], []string{"id <= ?"}), " AND ")))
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
	id, width := len(u.set), len(u.set)+len(u.guards)
	values := make([]any, 0, len(changes)*width)
	for _, change := range changes {
		values = appendValues(appendValues(values, u.set, change.New), u.guards, change.Old)
	}
	var others []any
	for len(values) > 0 {
		// Neighbours that change alike, as in a clear or a wide graph, take one statement.
		first, count := values[:width:width], 1
		for count*width < len(values) && follows(values[count*width:][:width], first, id, count) {
			count++
		}
		if count < leastAlike {
			others = append(others, values[:count*width]...)
		} else if err := w.Expect(count, u.alike, append(first, first[id].(int64)+int64(count-1))...); err != nil {
			return err
		}
		values = values[count*width:]
	}
	together := 1
	if w.store.Shared() {
		together = mostBulkRows
	}
	for args := range slices.Chunk(others, together*width) {
		statement, count := u.one, len(args)/width
		if count > 1 {
			statement, args = u.many, byColumn(args, width)
		}
		if err := w.Expect(count, statement, args...); err != nil {
			return err
		}
	}
	return nil
}

const leastAlike = 4

// follows reports whether a row's values are those of another, but for an ID that is some distance later.
func follows(row, first []any, id, distance int) bool {
	for i, value := range row {
		if _, raw := value.([]byte); raw || i != id && value != first[i] {
			return false
		}
	}
	return row[id].(int64) == first[id].(int64)+int64(distance)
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
