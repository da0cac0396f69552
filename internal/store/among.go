package store

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
)

// idList is any number of IDs as one argument. A statement that takes them so is prepared once, which one with a
// placeholder or a literal for each is not.
type idList []int

// in returns the table of the IDs, whose column is "value", and the argument for its one placeholder.
func (ids idList) in(name string) (table, argument string) {
	var text []byte
	for _, id := range ids {
		text = strconv.AppendInt(append(text, ','), int64(id), 10)
	}
	list := strings.TrimPrefix(string(text), ",")
	if name == dialect.Postgres {
		return "unnest(?::bigint[]) AS given(value)", "{" + list + "}"
	}
	return "json_each(?) AS given", "[" + list + "]"
}

// Among matches the rows that have one of some IDs, of which there may be any number, in a column.
func Among(column string, ids []int) *entsql.Predicate {
	return entsql.P(func(b *entsql.Builder) {
		table, argument := idList(ids).in(b.Dialect())
		before, after, _ := strings.Cut(table, "?")
		b.WriteString(column + " IN (SELECT given.value FROM " + before).Arg(argument).WriteString(after + ")")
	})
}

// Given stands for a table of IDs in the query of a Scan. It is named "given", and its column "value".
const Given = "{given}"

// Scan is a query that is written by hand, for rows so many that ent would take several times as long as the database.
// It passes no interceptor, so it sees every row.
type Scan struct {
	Query string // with at most one Given, and after that a ? for each of Args
	IDs   []int
	Args  []any
	Into  []any // a pointer for each column
}

// Each runs the query, and calls visit whenever Into holds a row. visit must not use db.
func (s Scan) Each(ctx context.Context, db *ent.Client, visit func()) error {
	if len(s.IDs) == 0 && strings.Contains(s.Query, Given) {
		return nil
	}
	rows, err := db.QueryContext(ctx, s.Query, s)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(s.Into...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// QueryContext words the query of a Scan for the database. ent's own queries do not come this way.
func (d *driver) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	var scan Scan
	if len(args) == 1 {
		scan, _ = args[0].(Scan)
	}
	if scan.Query == "" {
		return d.Conn.QueryContext(ctx, query, args...)
	}
	args = scan.Args
	if strings.Contains(query, Given) {
		table, argument := idList(scan.IDs).in(d.dialect)
		query, args = strings.Replace(query, Given, table, 1), append([]any{argument}, args...)
	}
	if d.dialect == dialect.Postgres {
		query = numbered(query)
	}
	return d.Conn.QueryContext(ctx, query, args...)
}
