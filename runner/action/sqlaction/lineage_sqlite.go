package sqlaction

import (
	"context"
	"fmt"
	"strings"

	"modernc.org/sqlite"
)

type sqliteSession struct{ *driverSession }

// watchedSQLite takes writes from the authorizer, which SQLite asks as it compiles a statement, and reads from EXPLAIN.
// The authorizer's own reads miss a table that is copied whole, and take a WITH name for a table.
type watchedSQLite struct {
	sqliteSession
	used  *ledger
	files []sqliteFile // nil until they are read, and after they may have changed

	listening bool
	heard     []sqliteAction
}

// sqliteFile is one of a connection's databases. The temporary one, and one in memory, have no path.
type sqliteFile struct {
	number     int
	name, path string
}

type sqliteAction struct {
	code          sqlite.AuthorizerActionCode
	schema, table string
}

// rootPage is where a table or an index begins, in the file with some number.
type rootPage struct{ file, page int }

func (s sqliteSession) watch(_ context.Context, used *ledger) session {
	w := &watchedSQLite{sqliteSession: s, used: used}
	if err := s.conn.Raw(func(conn any) error { return conn.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(w.authorize) }); err != nil {
		used.gap("SQLite does not say what it compiles: %v", err)
		return s
	}
	return w
}

func (w *watchedSQLite) authorize(code sqlite.AuthorizerActionCode, first, second, schema, _ string) sqlite.AuthorizerReturnCode {
	action := sqliteAction{code, schema, first}
	if code == sqlite.AuthAlterTable {
		action.schema, action.table = first, second
	}
	if w.listening && (code != sqlite.AuthRead || second != "") && (len(w.heard) == 0 || w.heard[len(w.heard)-1] != action) {
		w.heard = append(w.heard, action)
	}
	return sqlite.AuthorizerOK
}

// run reads no table of its own before the statement: a transaction that has read cannot wait for the lock to write.
func (w *watchedSQLite) run(ctx context.Context, s statement, result *rowSet) (changed int64, err error) {
	if !s.usesTables() {
		w.files = nil // as after ATTACH
		return w.driverSession.run(ctx, s, result)
	}
	var opened []rootPage
	var failure error
	reads := s.hasFrom && s.verb != "ALTER"
	if reads && !s.usesChanges {
		opened, failure = w.explain(ctx, s.text, s.args...)
	}
	w.heard, w.listening = nil, true
	changed, err = w.driverSession.run(ctx, s, result)
	w.listening = false
	if err != nil {
		return 0, err
	}
	if failure == nil {
		failure = w.note(ctx, s, reads, opened)
	}
	if failure != nil {
		w.used.gap("the %s on line %d could not be followed: %v", s.verb, s.line, failure)
	}
	return changed, nil
}

func (w *watchedSQLite) note(ctx context.Context, s statement, reads bool, opened []rootPage) error {
	if err := w.listFiles(ctx); err != nil {
		return err
	}
	for _, action := range w.heard {
		t, stored := w.table(func(file sqliteFile) bool { return file.name == action.schema }, action.table)
		switch code := action.code; {
		case !stored:
		case code == sqlite.AuthDropTable || code == sqlite.AuthDropView || code == sqlite.AuthDropVTable:
			w.used.drop(t)
		case s.verb == "DROP":
		case code == sqlite.AuthRead && reads: // for views and virtual tables, which have no pages
			w.used.read(t)
		case code == sqlite.AuthAlterTable && s.renamedTo != "":
			w.used.drop(t)
			t.Name = strings.ToLower(s.renamedTo)
			w.used.write(t)
		case code == sqlite.AuthCreateView: // whose query is compiled only when it is used
			w.used.write(t)
			behind, err := w.explain(ctx, "SELECT * FROM "+quoteName(t.Schema)+"."+quoteName(action.table))
			if err != nil {
				return err
			}
			opened = append(opened, behind...)
		case code == sqlite.AuthInsert, code == sqlite.AuthUpdate, code == sqlite.AuthDelete,
			code == sqlite.AuthCreateTable, code == sqlite.AuthCreateVTable, code == sqlite.AuthAlterTable:
			w.used.write(t)
		}
	}
	return w.noteOpened(ctx, opened)
}

func (w *watchedSQLite) noteOpened(ctx context.Context, opened []rootPage) error {
	for _, root := range opened {
		itsFile := func(file sqliteFile) bool { return file.number == root.file }
		place, stored := w.table(itsFile, "")
		if !stored || root.page == 1 { // the page of sqlite_schema itself
			continue
		}
		var name string
		if err := w.conn.QueryRowContext(ctx, "SELECT tbl_name FROM "+quoteName(place.Schema)+".sqlite_schema WHERE rootpage = ?", root.page).Scan(&name); err != nil {
			return err
		}
		if t, stored := w.table(itsFile, name); stored {
			w.used.read(t)
		}
	}
	return nil
}

// table reports false for one of SQLite's own, and one that is in no file.
func (w *watchedSQLite) table(in func(sqliteFile) bool, name string) (_ Table, stored bool) {
	name = strings.ToLower(name)
	for _, file := range w.files {
		if in(file) {
			builtIn := strings.HasPrefix(name, "sqlite_") || strings.HasPrefix(name, "pragma_") || sqliteFunctionTables[name]
			return Table{file.path, file.name, name}, file.path != "" && !builtIn
		}
	}
	return Table{}, false
}

// sqliteFunctionTables are functions that the authorizer takes for tables.
var sqliteFunctionTables = map[string]bool{"json_each": true, "json_tree": true, "jsonb_each": true, "jsonb_tree": true, "dbstat": true}

func (w *watchedSQLite) listFiles(ctx context.Context) error {
	if w.files != nil {
		return nil
	}
	rows, err := w.conn.QueryContext(ctx, "PRAGMA database_list")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var file sqliteFile
		if err := rows.Scan(&file.number, &file.name, &file.path); err != nil {
			return err
		}
		w.files = append(w.files, file)
	}
	return rows.Err()
}

// explain returns what a statement would open to read. It runs nothing, and holds no lock afterwards.
func (w *watchedSQLite) explain(ctx context.Context, text string, args ...any) (opened []rootPage, _ error) {
	rows, err := w.conn.QueryContext(ctx, "EXPLAIN "+text, args...)
	if err != nil {
		return nil, fmt.Errorf("EXPLAIN: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var opcode string
		var root rootPage
		var unused any
		if err := rows.Scan(&unused, &opcode, &unused, &root.page, &root.file, &unused, &unused, &unused); err != nil {
			return nil, fmt.Errorf("EXPLAIN: %w", err)
		}
		if opcode == "OpenRead" || opcode == "ReopenIdx" {
			opened = append(opened, root)
		}
	}
	return opened, rows.Err()
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
