package store

import (
	"fmt"
	"strings"

	"github.com/lib/pq"
)

// Updater gives many rows of one table new values, each row guarded by what it held before.
type Updater struct {
	columns   int
	one, many *Statement
}

// NewUpdater makes an Updater. Each column is its name and its PostgreSQL type, as in "state text". The first guard is the ID.
func NewUpdater(table string, set, guards []string) *Updater {
	var assigned, assignedMany, guarded, guardedMany, arrays, aliases []string
	for i, column := range append(set[:len(set):len(set)], guards...) {
		name, kind, _ := strings.Cut(column, " ")
		arrays, aliases = append(arrays, fmt.Sprintf("$%d::%s[]", i+1, kind)), append(aliases, fmt.Sprint("c", i))
		if i < len(set) {
			assigned, assignedMany = append(assigned, name+" = ?"), append(assignedMany, fmt.Sprintf("%s = v.c%d", name, i))
		} else {
			guarded, guardedMany = append(guarded, name+" = ?"), append(guardedMany, fmt.Sprintf("t.%s = v.c%d", name, i))
		}
	}
	return &Updater{
		columns: len(arrays),
		one:     NewStatement(fmt.Sprintf("UPDATE %s SET %s WHERE %s", table, strings.Join(assigned, ", "), strings.Join(guarded, " AND "))),
		// ANY keeps the search to these IDs, whichever way the planner then joins.
		many: NewStatement(fmt.Sprintf("UPDATE %s AS t SET %s FROM unnest(%s) AS v(%s) WHERE t.id = ANY(%s) AND %s", table,
			strings.Join(assignedMany, ", "), strings.Join(arrays, ", "), strings.Join(aliases, ", "), arrays[len(set)], strings.Join(guardedMany, " AND "))),
	}
}

// Update updates rows, whose new values and guards follow one another in one list. It fails unless every guard holds.
func (w *Writer) Update(u *Updater, values []any) error {
	for len(values) > 0 {
		statement, rows, args := u.one, 1, values[:u.columns]
		if w.store.Shared() && len(values) > u.columns { // one round trip for all
			statement, rows, args = u.many, min(len(values)/u.columns, mostBulkRows), make([]any, u.columns)
			for i := range args {
				column := make([]any, rows)
				for row := range column {
					column[row] = values[row*u.columns+i]
				}
				args[i] = pq.GenericArray{A: column}
			}
		}
		changed, err := w.Exec(statement, args...)
		if err != nil {
			return err
		}
		if changed != rows {
			return fmt.Errorf("%d of %d rows have changed since they were read", rows-changed, rows)
		}
		values = values[rows*u.columns:]
	}
	return nil
}
