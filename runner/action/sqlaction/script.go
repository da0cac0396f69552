// Package sqlaction runs the script of a sql task or sensor on PostgreSQL, MySQL or SQLite: it splits the script into
// statements, binds parameters, turns rows into JSON, and finds out which tables were used. Templates are rendered before the text gets here.
//
// A script of several statements runs in one transaction unless it begins its own. Its statement is cancelled on the
// server when the context ends. Only the task's connection is used, never the settings of the runner's own process.
package sqlaction

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/sqllex"
	"github.com/freshet-dev/freshet/runner/action/network"
)

// Script is SQL to run on one connection.
type Script struct {
	Connection   *api.Connection
	Dialect      sqllex.Dialect
	Text         string
	Parameters   json.RawMessage // nil leaves placeholders alone
	FirstRowOnly bool
	Logf         func(format string, args ...any)
	// Used, if it is set, is told after a success what the script did with tables.
	Used func(*Usage)
}

// Run returns the rows of the last statement that has columns, or nil if none has.
func (s Script) Run(ctx context.Context) ([]Row, error) {
	c, dialect := s.Connection, s.Dialect
	parameters, err := parseParameters(s.Parameters)
	if err != nil {
		return nil, err
	}
	statements, err := split(s.Text, dialect, parameters)
	if err != nil {
		return nil, err
	}
	if len(statements) == 0 {
		return nil, errors.New("the query holds no statement")
	}
	// Ending the session rolls back whatever a failure left open.
	session, err := openSession(ctx, s.Logf, c, dialect)
	if err != nil {
		return nil, network.WrapError(c, err)
	}
	defer session.close()

	used := newLedger()
	if s.Used != nil {
		session = session.watch(ctx, used)
	}
	var last []Row
	beginAt, begin := planTransaction(statements, dialect)
	open := false
	for i, statement := range statements {
		if i == beginAt {
			if err := runCommand(ctx, session, used, begin); err != nil {
				return nil, network.WrapError(c, err)
			}
			open = true
		}
		place := fmt.Sprintf("statement %d (%s, line %d)", i+1, statement.verb, statement.line)
		rows, outcome, err := runStatement(ctx, session, used, statement, s.FirstRowOnly)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		s.Logf("%s: %s", place, outcome)
		if rows != nil {
			last = rows
		}
		if statement.controlsTransaction() {
			open = statement.begins()
		}
	}
	if open {
		if err := runCommand(ctx, session, used, "COMMIT"); err != nil {
			return nil, fmt.Errorf("commit: %w", err)
		}
	}
	if s.Used != nil {
		s.Used(used.usage())
	}
	return last, nil
}

// planTransaction returns the statement before which to begin a transaction, or -1, and the command that does it.
func planTransaction(statements []statement, dialect sqllex.Dialect) (at int, begin string) {
	// Inside a transaction, SQLite silently ignores PRAGMA foreign_keys.
	at = slices.IndexFunc(statements, func(s statement) bool { return s.verb != "PRAGMA" })
	own := slices.IndexFunc(statements, statement.controlsTransaction)
	switch {
	case at == len(statements)-1: // a lone statement needs none, and some, such as VACUUM, refuse one
		return -1, ""
	case own >= 0 && statements[own].begins():
		return -1, ""
	case dialect == sqllex.SQLite && slices.ContainsFunc(statements, statement.changesRows):
		return at, "BEGIN IMMEDIATE" // a reader that turns writer fails at once instead of waiting for the lock
	}
	return at, "BEGIN"
}

func runCommand(ctx context.Context, session session, used *ledger, command string) error {
	verb, _, _ := strings.Cut(command, " ")
	_, _, err := runStatement(ctx, session, used, statement{text: command, verb: verb}, false)
	return err
}

// runStatement returns nil rows for a statement with no columns.
func runStatement(ctx context.Context, session session, used *ledger, s statement, firstRowOnly bool) (rows []Row, outcome string, err error) {
	result := rowSet{firstOnly: firstRowOnly, rows: []Row{}}
	changed, err := session.run(ctx, s, &result)
	if err != nil {
		return nil, "", err
	}
	used.ran(s, changed)
	switch {
	case len(result.columns) > 0:
		return result.rows, fmt.Sprintf("rows read: %d", len(result.rows)), nil
	case s.changesRows():
		return nil, fmt.Sprintf("rows changed: %d", changed), nil
	}
	return nil, "done", nil
}
