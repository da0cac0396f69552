package sqlaction

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// maxParsedBytes bounds a statement that is parsed, whose tree takes some 50 times its size.
const maxParsedBytes = 1 << 20

// watchedMySQL parses each statement once it has run, and asks the server nothing: MySQL shows its locks only to
// those with special rights, and any query would change what ROW_COUNT() and SHOW WARNINGS give next.
type watchedMySQL struct {
	*mysqlSession
	mysqlTables
}

// mysqlTables follows the statements of one session.
type mysqlTables struct {
	used      *ledger
	database  string // the current one
	temporary map[Table]bool
}

func (s *mysqlSession) watch(_ context.Context, used *ledger) session {
	return &watchedMySQL{s, mysqlTables{used, s.schema, map[Table]bool{}}}
}

func (w *watchedMySQL) run(ctx context.Context, s statement, result *rowSet) (changed int64, err error) {
	changed, err = w.mysqlSession.run(ctx, s, result)
	if err == nil && (s.usesTables() || s.verb == "USE") {
		text := s.text
		if s.returning && s.changesRows() { // which only MariaDB has
			text = text[:min(s.returningAt, len(text))]
		}
		if failure := w.follow(text); failure != nil {
			w.used.gap("the %s on line %d was not understood: %v", s.verb, s.line, failure)
		}
	}
	return changed, err
}

// follow notes nothing if it returns an error.
func (m *mysqlTables) follow(text string) (err error) {
	if len(text) > maxParsedBytes {
		return errors.New("it is longer than 1 MiB")
	}
	defer func() {
		if recover() != nil {
			err = errors.New("the parser failed on it")
		}
	}()
	parser, err := sqlparser.New(sqlparser.Options{MySQLServerVersion: "8.4.0"})
	if err != nil {
		return err
	}
	parsed, err := parser.ParseStrictDDL(text)
	if err != nil {
		return err
	}
	written, err := m.targets(parsed)
	if err != nil {
		return err
	}
	for _, name := range tablesIn(parsed, nil) {
		m.note(m.used.read, name)
	}
	for _, name := range written {
		m.note(m.used.write, name)
	}
	return nil
}

func (m *mysqlTables) table(name sqlparser.TableName) Table {
	return Table{Schema: cmp.Or(name.Qualifier.String(), m.database), Name: name.Name.String()}
}

var mysqlOwnSchemas = []string{"", "information_schema", "performance_schema", "mysql", "sys"}

func (m *mysqlTables) note(use func(Table), name sqlparser.TableName) {
	if t := m.table(name); !m.temporary[t] && !slices.Contains(mysqlOwnSchemas, strings.ToLower(t.Schema)) && !strings.EqualFold(t.Name, "dual") {
		use(t)
	}
}

// targets returns the tables that a statement writes, and follows what it does to their names.
func (m *mysqlTables) targets(parsed sqlparser.Statement) (written []sqlparser.TableName, _ error) {
	switch s := parsed.(type) {
	case *sqlparser.Insert:
		name, err := s.Table.TableName()
		return append(written, name), err
	case *sqlparser.Update:
		var named []sqlparser.TableName
		for _, set := range s.Exprs {
			named = append(named, set.Name.Qualifier)
		}
		return amongJoined(s.TableExprs, named)
	case *sqlparser.Delete:
		if len(s.Targets) == 0 {
			return amongJoined(s.TableExprs, []sqlparser.TableName{{}})
		}
		return amongJoined(s.TableExprs, s.Targets)
	case *sqlparser.CreateTable:
		m.temporary[m.table(s.Table)] = s.Temp
		written = append(written, s.Table)
	case *sqlparser.CreateView:
		written = append(written, s.ViewName)
	case *sqlparser.AlterView:
		written = append(written, s.ViewName)
	case *sqlparser.TruncateTable:
		written = append(written, s.Table)
	case *sqlparser.AlterTable:
		name := s.Table
		for _, option := range s.AlterOptions {
			if rename, ok := option.(*sqlparser.RenameTableName); ok {
				m.rename(name, rename.Table)
				name = rename.Table
			}
		}
		m.note(m.used.write, name)
	case *sqlparser.RenameTable:
		for _, pair := range s.TablePairs {
			m.rename(pair.FromTable, pair.ToTable)
		}
	case *sqlparser.DropTable:
		m.drop(s.FromTables)
	case *sqlparser.DropView:
		m.drop(s.FromTables)
	case *sqlparser.Use:
		m.database = s.DBName.String()
	case *sqlparser.CallProc, *sqlparser.ExecuteStmt, *sqlparser.Load:
		return nil, errors.New("its tables cannot be told from its text")
	}
	return written, nil
}

func (m *mysqlTables) rename(from, to sqlparser.TableName) {
	m.temporary[m.table(to)] = m.temporary[m.table(from)]
	m.drop([]sqlparser.TableName{from})
	m.note(m.used.write, to)
}

func (m *mysqlTables) drop(names []sqlparser.TableName) {
	for _, name := range names {
		m.note(m.used.drop, name)
		delete(m.temporary, m.table(name))
	}
}

// amongJoined finds the tables of a join that have some names or aliases. An empty name is the only table.
func amongJoined(joined []sqlparser.TableExpr, named []sqlparser.TableName) (found []sqlparser.TableName, _ error) {
	var members []*sqlparser.AliasedTableExpr
	for _, part := range joined {
		_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) { // it returns only the errors of this function
			member, isMember := node.(*sqlparser.AliasedTableExpr)
			if isMember {
				if _, isTable := member.Expr.(sqlparser.TableName); isTable {
					members = append(members, member)
				}
			}
			_, isCondition := node.(*sqlparser.JoinCondition)
			return !isMember && !isCondition, nil
		}, part)
	}
	for _, name := range named {
		at := slices.IndexFunc(members, func(member *sqlparser.AliasedTableExpr) bool {
			table := member.Expr.(sqlparser.TableName)
			return name.IsEmpty() && len(members) == 1 ||
				cmp.Or(member.As.String(), table.Name.String()) == name.Name.String() && (name.Qualifier.IsEmpty() || name.Qualifier == table.Qualifier)
		})
		if at < 0 {
			return nil, errors.New("it does not say which of its tables it changes: write the table's name before each column that it sets")
		}
		found = append(found, members[at].Expr.(sqlparser.TableName))
	}
	return found, nil
}

// tablesIn returns the tables that a statement or a part of one selects from. shadowed has the names that a WITH around it defines.
func tablesIn(root sqlparser.SQLNode, shadowed []string) (found []sqlparser.TableName) {
	if with := withOf(root); with != nil {
		for _, common := range with.CTEs {
			including := append(slices.Clip(shadowed), common.ID.String())
			if with.Recursive {
				shadowed = including
			}
			found, shadowed = append(found, tablesIn(common.Subquery, shadowed)...), including
		}
	}
	atRoot := true
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) { // it returns only the errors of this function
		if !atRoot && withOf(node) != nil {
			found = append(found, tablesIn(node, shadowed)...)
			return false, nil
		}
		atRoot = false
		if member, ok := node.(*sqlparser.AliasedTableExpr); ok {
			if name, ok := member.Expr.(sqlparser.TableName); ok && (!name.Qualifier.IsEmpty() || !slices.Contains(shadowed, name.Name.String())) {
				found = append(found, name)
			}
		}
		_, isWith := node.(*sqlparser.With)
		return !isWith, nil
	}, root)
	return found
}

func withOf(node sqlparser.SQLNode) *sqlparser.With {
	switch s := node.(type) {
	case *sqlparser.Select:
		return s.With
	case *sqlparser.Union:
		return s.With
	case *sqlparser.Update:
		return s.With
	case *sqlparser.Delete:
		return s.With
	}
	return nil
}
