package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	entsql "entgo.io/ent/dialect/sql"
)

// Copied says how many rows of a table were copied.
type Copied struct {
	Table string `json:"table"`
	Rows  int    `json:"rows"`
	// Replaced counts the texts in which a NUL or a byte that is not UTF-8, which PostgreSQL refuses, became U+FFFD.
	Replaced int `json:"replaced,omitempty"`
}

// copyAll copies one snapshot of a database into an empty one of the other dialect, whole or not at all.
// Rows keep their IDs, and an ID that the source has used is never given again.
func copyAll(ctx context.Context, from *sql.DB, to *Store, progress func(Copied)) error {
	source, err := from.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = source.Rollback() }()
	target := to.NewWriter()
	defer target.Close()
	if _, err := target.Begin(0); err != nil {
		return err
	}
	c := copier{ctx: ctx, source: source, target: target, toPostgres: to.Shared()}
	var sqlite entsql.ExecQuerier = target.conn
	if c.toPostgres {
		sqlite = source
		if _, err := target.conn.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0"); err != nil {
			return err
		}
	}
	tables, err := readTables(ctx, sqlite)
	if err != nil {
		return fmt.Errorf("list the tables: %w", err)
	}
	for _, table := range tables {
		if count, err := c.count(target.conn, table); err != nil {
			return err
		} else if count > 0 {
			return fmt.Errorf("the target is not empty, since its table %s has rows: make a new database, and start no server on it first", table.Name)
		}
	}
	for _, table := range tables {
		copied, err := c.table(table)
		if err != nil {
			return fmt.Errorf("copy table %s: %w", table.Name, err)
		}
		progress(copied)
	}
	return target.Commit(false)
}

type copier struct {
	ctx        context.Context
	source     *sql.Tx
	target     *Writer
	toPostgres bool
}

type rowQuerier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func (c copier) count(db rowQuerier, table *table) (count int, err error) {
	err = db.QueryRowContext(c.ctx, fmt.Sprintf("SELECT count(*) FROM %q", table.Name)).Scan(&count)
	return count, err
}

func (c copier) table(table *table) (Copied, error) {
	copied := Copied{Table: table.Name}
	if err := c.rows(table, &copied); err != nil {
		return copied, err
	}
	want, err := c.count(c.source, table)
	if err != nil {
		return copied, err
	}
	if copied.Rows, err = c.count(c.target.conn, table); err != nil {
		return copied, err
	}
	if copied.Rows != want {
		return copied, fmt.Errorf("it has %d rows, and its copy has %d", want, copied.Rows)
	}
	return copied, c.sequence(table)
}

func (c copier) rows(table *table, copied *Copied) error {
	const batchRows, batchBytes = 128, 4 << 20
	var names []string
	row, into := make([]any, len(table.Columns)), make([]any, len(table.Columns))
	for i, column := range table.Columns {
		names, into[i] = append(names, column.Name), &row[i]
	}
	rows, err := c.source.QueryContext(c.ctx, fmt.Sprintf(`SELECT "%s" FROM %q ORDER BY 1`, strings.Join(names, `", "`), table.Name))
	if err != nil {
		return err
	}
	defer rows.Close()
	inserter := newBulkInsert(table.Name, "", names)
	insert := func(s *Statement, args ...any) error { // at once, since the copy's other statements go past the pipeline
		_, err := c.target.Count(s, args...)
		return err
	}
	var batch []any
	for size := 0; rows.Next(); {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		for i, column := range table.Columns {
			value, bytes := c.convert(column, row[i], copied)
			batch, size = append(batch, value), size+bytes
		}
		if len(batch) == batchRows*len(row) || size > batchBytes {
			if err := inserter.run(c.target, batch, insert); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return inserter.run(c.target, batch, insert)
}

// convert turns a value as one driver gives it into what the other takes, and says roughly how large it is.
func (c copier) convert(column column, value any, copied *Copied) (_ any, size int) {
	if value == nil {
		return nil, 0
	}
	switch column.Type {
	case "bool":
		return value == true || value == int64(1), 0
	case "blob":
		data := append([]byte{}, asText(value)...) // nil would be NULL
		return data, len(data)
	case "text", "json":
		text := asText(value)
		if !c.toPostgres && column.Type == "json" {
			return []byte(text), len(text) // as text, SQLite would turn 1.0 into the number 1
		}
		fixed := strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
		if fixed != text {
			copied.Replaced++
		}
		return fixed, len(text)
	}
	return value, 0
}

func asText(value any) string {
	if data, ok := value.([]byte); ok {
		return string(data)
	}
	return fmt.Sprint(value)
}

// sequence carries over the last ID that a table gave, which is above those of its rows if the newest were deleted.
func (c copier) sequence(table *table) error {
	read, write := "SELECT pg_sequence_last_value(pg_get_serial_sequence($1, 'id')::regclass)",
		"UPDATE sqlite_sequence SET seq = max(seq, ?2) WHERE name = ?1"
	if c.toPostgres {
		read, write = "SELECT max(seq) FROM sqlite_sequence WHERE name = ?", "SELECT setval(pg_get_serial_sequence($1, 'id'), $2)"
	}
	var last sql.NullInt64
	if err := c.source.QueryRowContext(c.ctx, read, table.Name).Scan(&last); err != nil || last.Int64 == 0 {
		return err
	}
	_, err := c.target.conn.ExecContext(c.ctx, write, table.Name, last.Int64)
	return err
}
