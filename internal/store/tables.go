package store

import (
	"context"
	"errors"
	"slices"

	entsql "entgo.io/ent/dialect/sql"
)

// table is one of Freshet's tables, which are the same in both dialects.
type table struct {
	Name    string
	Columns []column
}

type column struct {
	Table  string `json:"tbl"`
	Name   string `json:"name"`
	Type   string `json:"type"`   // as SQLite declares it
	Parent string `json:"parent"` // the table that it refers to, if any
}

const columnsQuery = `SELECT t.name AS tbl, c.name, lower(c.type) AS type, coalesce(k."table", '') AS parent
	FROM sqlite_schema AS t JOIN pragma_table_info(t.name) AS c LEFT JOIN pragma_foreign_key_list(t.name) AS k ON k."from" = c.name
	WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND t.name <> '` + migrationsTable + `' ORDER BY t.name, c.cid`

// readTables lists the tables of a SQLite database, each after those that it refers to.
func readTables(ctx context.Context, sqlite entsql.ExecQuerier) ([]*table, error) {
	rows, err := sqlite.QueryContext(ctx, columnsQuery)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var columns []column
	if err := entsql.ScanSlice(rows, &columns); err != nil {
		return nil, err
	}
	var tables []*table
	for i, c := range columns {
		if i == 0 || c.Table != columns[i-1].Table {
			tables = append(tables, &table{Name: c.Table})
		}
		last := tables[len(tables)-1]
		last.Columns = append(last.Columns, c)
	}
	return parentsFirst(tables)
}

func parentsFirst(tables []*table) (ordered []*table, _ error) {
	placed := map[string]bool{"": true}
	for len(ordered) < len(tables) {
		next := slices.IndexFunc(tables, func(t *table) bool {
			return !placed[t.Name] && !slices.ContainsFunc(t.Columns, func(c column) bool { return c.Parent != t.Name && !placed[c.Parent] })
		})
		if next < 0 {
			return nil, errors.New("the tables refer to one another in a loop")
		}
		ordered, placed[tables[next].Name] = append(ordered, tables[next]), true
	}
	return ordered, nil
}
