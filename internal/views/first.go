package views

import (
	"fmt"

	"entgo.io/ent/dialect/sql"
)

// EachBatch is how many values FirstOfEach takes at once.
const EachBatch = 200

// FirstOfEach matches the first count rows of a table for each of some values of a column, with one index search for each.
// A window function, as entgql uses, would read all of their rows. rest is SQL: any more conditions, and the order.
func FirstOfEach[K any](table, column, rest string, values []K, count int) func(*sql.Selector) {
	return func(s *sql.Selector) {
		s.Where(sql.P(func(b *sql.Builder) {
			b.WriteString(s.C("id") + " IN (")
			for i, value := range values {
				if i > 0 {
					b.WriteString(" UNION ALL ")
				}
				b.WriteString(fmt.Sprintf("SELECT id FROM (SELECT id FROM %s WHERE %s = ", table, column)).Arg(value)
				b.WriteString(fmt.Sprintf(" %s LIMIT %d) AS few", rest, count))
			}
			b.WriteString(")")
		}))
	}
}
