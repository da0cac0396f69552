// Package mergedatasets is the migration that makes one dataset of the several that a table could have: one for each
// spelling of its name, and one for each alias, with a copy of each update.
//
// It is written in Go because it must spell URIs as the server does. It reads and writes the tables as they are at its
// Version, so it must not use ent's client, which follows the latest.
package mergedatasets

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/lineage"
)

// Version is its place among the migrations.
const Version = 20270103024200

// LoopsUnchecked names the setting that it leaves for the server, which then looks for the loops that the merge has closed.
const LoopsUnchecked = "loops unchecked"

// merger keeps its first error, after which it does nothing.
type merger struct {
	ctx context.Context
	tx  *sql.Tx
	err error

	ids     map[string]int // of the datasets, by their URIs as they were
	aliases [][2]string    // each alias, and the URI that it was given for, as they were
	joined  *lineage.Graph // has those aliases in their new spelling
}

// Up runs the migration.
func Up(ctx context.Context, tx *sql.Tx) error {
	m := &merger{ctx: ctx, tx: tx, ids: map[string]int{}, joined: lineage.New()}
	var id int
	var uri, alias string
	m.each("SELECT id, uri FROM datasets", nil, []any{&id, &uri}, func() { m.ids[uri] = id })
	m.each("SELECT alias, uri FROM dataset_alias", nil, []any{&alias, &uri}, func() {
		m.aliases = append(m.aliases, [2]string{alias, uri})
		m.joined.PutAlias(spell(alias), spell(uri))
	})
	m.keepPendingDormant()
	m.dropCopies()
	m.respell()
	m.join()
	m.exec("UPDATE datasets SET last_update_id = coalesce((SELECT max(u.id) FROM data_updates u WHERE u.dataset_id = datasets.id), 0)")
	if len(m.ids) > 0 {
		m.exec("INSERT INTO settings (name, value) VALUES ($1, $2)", LoopsUnchecked, []byte("true"))
	}
	return m.err
}

// spell leaves as it is a URI that can no longer be written, such as one that its port makes too long.
func spell(uri string) string {
	if normal, err := dataseturi.Normalize(uri); err == nil {
		return normal
	}
	return uri
}

// mainOf returns the main URI of the dataset that an old URI becomes part of.
func (m *merger) mainOf(uri string) string { return m.joined.MainURI(spell(uri)) }

func (m *merger) fail(query string, err error) {
	if m.err == nil && err != nil {
		m.err = fmt.Errorf("merge datasets: %s: %w", query, err)
	}
}

func (m *merger) exec(query string, args ...any) {
	if m.err == nil {
		_, err := m.tx.ExecContext(m.ctx, query, args...)
		m.fail(query, err)
	}
}

// each scans each row into some values, and then calls visit, which must not use the database.
func (m *merger) each(query string, args, into []any, visit func()) {
	if m.err != nil {
		return
	}
	rows, err := m.tx.QueryContext(m.ctx, query, args...)
	if err != nil {
		m.fail(query, err)
		return
	}
	defer rows.Close()
	for m.err == nil && rows.Next() {
		m.fail(query, rows.Scan(into...))
		if m.err == nil {
			visit()
		}
	}
	m.fail(query, rows.Err())
}

// replace deletes a row, and lets whoever holds its ID find the one that takes its place.
func (m *merger) replace(table string, old, kept int) {
	m.exec("DELETE FROM "+table+" WHERE id = $1", old)
	m.exec("INSERT INTO merged_ids (old_id, new_id) VALUES ($1, $2)", old, kept)
}

func (m *merger) move(from, to int) {
	for _, table := range []string{"data_updates", "dependencies", "sla_misses"} {
		m.exec("UPDATE "+table+" SET dataset_id = $1 WHERE dataset_id = $2", to, from)
	}
}

// join points each alias's row at its dataset's, which takes over its history.
func (m *merger) join() {
	rows := map[string]int{}
	var id int
	var uri string
	m.each("SELECT id, uri FROM datasets", nil, []any{&id, &uri}, func() { rows[uri] = id })
	for _, uri := range slices.Sorted(maps.Keys(rows)) {
		if main := rows[m.joined.MainURI(uri)]; main != rows[uri] {
			m.move(rows[uri], main)
			m.exec("UPDATE datasets SET main_id = $1, outdated = false WHERE id = $2", main, rows[uri])
		}
	}
}
