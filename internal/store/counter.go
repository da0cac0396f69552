package store

import (
	entsql "entgo.io/ent/dialect/sql"
)

// counter gives out the IDs of one table, so that an insert need not wait to learn them.
//
// It stays right only while no one else inserts there. So it is dropped when another server has written, and such an insert
// must always make an event.
type counter struct {
	next   int
	behind bool // PostgreSQL's sequence has yet to hear of the latest
}

// takeIDs returns the first of some consecutive IDs, above any that the table has had.
func (w *Writer) takeIDs(table string, count int) (int, error) {
	c := w.counters[table]
	if c == nil {
		query := "SELECT seq + 1 FROM sqlite_sequence WHERE name = ?"
		if w.pipe != nil {
			query = "SELECT nextval(pg_get_serial_sequence($1, 'id'))"
		}
		rows, err := w.query(query, []any{table})
		if err != nil {
			return 0, err
		}
		defer rows.Close()
		c = &counter{}
		if c.next, err = entsql.ScanInt(rows); err != nil {
			return 0, err
		}
		w.counters[table] = c
	}
	c.next, c.behind = c.next+count, w.pipe != nil
	return c.next - count, nil
}

func (w *Writer) storeCounters() {
	for table, c := range w.counters {
		if c.behind {
			c.behind = false
			_ = w.pipe.addCheck("SELECT setval(pg_get_serial_sequence($1, 'id'), $2)", table, int64(c.next-1)) // both are valid literals
		}
	}
}

// yieldCounter leaves a table's next ID to the database.
func (w *Writer) yieldCounter(table string) {
	if w.counters[table] != nil {
		w.storeCounters()
		delete(w.counters, table)
	}
}
