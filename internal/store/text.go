package store

import (
	"database/sql"
	sqldriver "database/sql/driver"
	"strings"

	"modernc.org/sqlite"
)

// textDriver is SQLite with a LOWER for every script, where its own knows only A to Z. Users' SQL tasks keep the stock one.
const textDriver = "sqlite-unicode"

func init() {
	var unicode sqlite.Driver
	unicode.MustRegisterFunction("lower", &sqlite.FunctionImpl{NArgs: 1, Deterministic: true,
		Scalar: func(_ *sqlite.FunctionContext, args []sqldriver.Value) (sqldriver.Value, error) {
			if text, ok := args[0].(string); ok {
				return strings.ToLower(text), nil
			}
			return args[0], nil
		}})
	sql.Register(textDriver, &unicode)
}

// openLikePostgres opens a SQLite database in which filters on text mean what they do on PostgreSQL.
func openLikePostgres(path string, pragmas ...string) (*sql.DB, error) {
	return sql.Open(textDriver, SQLiteSource(path, append(pragmas, "case_sensitive_like(1)")...))
}
