package action

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/render"
)

const maxSQLFileBytes = 16 << 20

func runSQL(ctx context.Context, t *Try) error {
	rows, err := runScript(ctx, t, "sql", t.Work.Task.SQL, false)
	if err != nil || rows == nil {
		return err
	}
	return t.Push(api.ReturnValue, rows)
}

// probeSQL is met when the first cell of the first row is true.
func probeSQL(ctx context.Context, t *Try) (bool, error) {
	rows, err := runScript(ctx, t, "sensor.sql", t.Work.Task.Sensor.SQL, true)
	if err != nil || len(rows) == 0 || !trueCell(rows[0][0]) {
		return false, err
	}
	return true, t.Push(api.ReturnValue, rows)
}

// runScript returns the rows of the last statement that has columns, or nil if none has.
func runScript(ctx context.Context, t *Try, field string, spec *dag.SQL, firstRowOnly bool) ([]sqlRow, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c, err := t.connectionFor(field+".connection", spec.Connection)
	if err != nil {
		return nil, err
	}
	dialect, err := dialectOf(c)
	if err != nil {
		return nil, onConnection(c, err)
	}
	statements, err := loadScript(t, field, spec, dialect)
	if err != nil {
		return nil, err
	}
	// Ending the session rolls back whatever a failure left open.
	session, end, err := openSession(ctx, t, c, dialect)
	if err != nil {
		return nil, onConnection(c, err)
	}
	defer end()

	var last []sqlRow
	beginAt, begin := planTransaction(statements, dialect)
	open := false
	for i, statement := range statements {
		if i == beginAt {
			if _, err := session.ExecContext(ctx, begin); err != nil {
				return nil, onConnection(c, err)
			}
			open = true
		}
		place := fmt.Sprintf("statement %d (%s, line %d)", i+1, statement.verb, statement.line)
		rows, outcome, err := runStatement(ctx, session, statement, firstRowOnly)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		t.Logf("%s: %s", place, outcome)
		if rows != nil {
			last = rows
		}
		if statement.controlsTransaction() {
			open = statement.begins()
		}
	}
	if open {
		if _, err := session.ExecContext(ctx, "COMMIT"); err != nil {
			return nil, fmt.Errorf("commit: %w", err)
		}
	}
	return last, nil
}

// planTransaction returns the statement before which to begin a transaction, or -1, and the command that does it.
func planTransaction(statements []sqlStatement, dialect render.Dialect) (at int, begin string) {
	// Inside a transaction, SQLite silently ignores PRAGMA foreign_keys.
	at = slices.IndexFunc(statements, func(s sqlStatement) bool { return s.verb != "PRAGMA" })
	own := slices.IndexFunc(statements, sqlStatement.controlsTransaction)
	switch {
	case at == len(statements)-1: // a lone statement needs none, and some, such as VACUUM, refuse one
		return -1, ""
	case own >= 0 && statements[own].begins():
		return -1, ""
	case dialect == render.SQLite && slices.ContainsFunc(statements, sqlStatement.changesRows):
		return at, "BEGIN IMMEDIATE" // a reader that turns writer fails at once instead of waiting for the lock
	}
	return at, "BEGIN"
}

func runStatement(ctx context.Context, session *sql.Conn, s sqlStatement, firstRowOnly bool) (rows []sqlRow, outcome string, err error) {
	if s.changesRows() && !s.returning {
		result, err := session.ExecContext(ctx, s.text, s.args...)
		if err != nil {
			return nil, "", err
		}
		changed, err := result.RowsAffected()
		return nil, fmt.Sprintf("rows changed: %d", changed), err
	}
	rows, err = queryRows(ctx, session, s, firstRowOnly)
	if rows == nil {
		return nil, "done", err
	}
	return rows, fmt.Sprintf("rows read: %d", len(rows)), err
}

func loadScript(t *Try, field string, spec *dag.SQL, dialect render.Dialect) ([]sqlStatement, error) {
	r := t.Render()
	src := spec.Query
	if spec.File != "" {
		name, err := r.Text(field+".file", spec.File)
		if err != nil {
			return nil, err
		}
		if src, err = readSQLFile(t.Path(name)); err != nil {
			return nil, err
		}
		if err := t.Work.Task.CheckFile(src); err != nil {
			return nil, Fatal(fmt.Errorf("%s: %w", name, err))
		}
	}
	script, err := r.SQL(field+".query", src, dialect)
	if err != nil {
		return nil, err
	}
	var parameters *sqlParameters
	if len(spec.Parameters) > 0 {
		raw, err := r.JSON(field+".parameters", spec.Parameters)
		if err != nil {
			return nil, err
		}
		if parameters, err = parseSQLParameters(raw); err != nil {
			return nil, err
		}
	}
	statements, err := splitSQL(script, dialect, parameters)
	if err == nil && len(statements) == 0 {
		err = errors.New("the query holds no statement")
	}
	return statements, err
}

func readSQLFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && (info.Size() > maxSQLFileBytes || !info.Mode().IsRegular()) {
		return "", fmt.Errorf("%s is not a file of at most %d MiB", path, maxSQLFileBytes>>20)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the query: %w", err)
	}
	return string(text), nil
}
