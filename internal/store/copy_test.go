package store

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"entgo.io/ent/dialect/sql/schema"
	"entgo.io/ent/schema/field"

	entmigrate "github.com/freshet-dev/freshet/ent/migrate"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

const rowsPerTable = 150

// fill gives every table random rows, whatever the schema has become, and then deletes the newest of each.
func fill(t *testing.T, s *Store) {
	t.Helper()
	tables, err := readTables(t.Context(), s.readers)
	if err != nil || len(tables) != len(entmigrate.Tables) {
		t.Fatalf("found %d of %d tables: %v", len(tables), len(entmigrate.Tables), err)
	}
	chance, ids := rand.New(rand.NewPCG(1, 2)), map[*schema.Table][]int64{}
	tx, err := s.writers.Begin()
	if err != nil {
		t.Fatal(err)
	}
	for _, found := range tables {
		table := entmigrate.Tables[slices.IndexFunc(entmigrate.Tables, func(table *schema.Table) bool { return table.Name == found.Name })]
		for n := range rowsPerTable + 1 {
			var names []string
			var values []any
			for _, column := range table.Columns[1:] {
				value := draw(chance, column, n)
				if at := slices.IndexFunc(table.ForeignKeys, func(key *schema.ForeignKey) bool { return key.Columns[0] == column }); at >= 0 && value != nil {
					value = ids[table.ForeignKeys[at].RefTable][n%rowsPerTable]
				}
				names, values = append(names, column.Name), append(values, value)
			}
			var id int64
			if err := tx.QueryRow(fmt.Sprintf(`INSERT INTO %s ("%s") VALUES (%s) ON CONFLICT DO NOTHING RETURNING id`, table.Name, strings.Join(names, `", "`),
				strings.Repeat(", ?", len(names))[2:]), values...).Scan(&id); err != nil && n < rowsPerTable {
				t.Fatalf("fill %s: %v", table.Name, err)
			}
			ids[table] = append(ids[table], id)
			if n == rowsPerTable {
				if _, err := tx.Exec("DELETE FROM "+table.Name+" WHERE id = ?", id); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	if err := tx.Commit(); err != nil {
		t.Fatal(err)
	}
}

func draw(chance *rand.Rand, column *schema.Column, n int) any {
	pick := func(values ...any) any { return values[chance.IntN(len(values))] }
	if column.Nullable && chance.IntN(3) == 0 {
		return nil
	}
	switch column.Type {
	case field.TypeBool:
		return pick(true, false)
	case field.TypeTime:
		return time.UnixMicro(chance.Int64N(8e15) - 2e15).UTC()
	case field.TypeBytes:
		return pick([]byte{}, []byte{0, 0xff, '\\', 'x'}, []byte("text"))
	case field.TypeJSON:
		if column.SchemaType == nil { // jsonb has its own spelling
			return pick([]byte(`["a", "ż"]`), `[]`)
		}
		return pick([]byte(`{"z":1.0,"a":"\u0000"}`), `{"b": [1]}`, []byte("1.0"), []byte("null"))
	case field.TypeString, field.TypeEnum:
		return fmt.Sprint(n, pick("", " żółw ", `'"\?$1`, "\n"))
	}
	return int64(n) + pick(int64(0), int64(-1<<40), int64(1<<60)).(int64)
}

// contents spells out every row in a way that both databases share.
func contents(t *testing.T, db *sql.DB) (lines []string) {
	t.Helper()
	for _, table := range entmigrate.Tables {
		for _, column := range table.Columns {
			rows, err := db.Query(fmt.Sprintf("SELECT id, %q FROM %q ORDER BY id", column.Name, table.Name))
			if err != nil {
				t.Fatal(err)
			}
			for rows.Next() {
				var id, value any
				if err := rows.Scan(&id, &value); err != nil {
					t.Fatal(err)
				}
				switch typed := value.(type) {
				case time.Time:
					value = typed.UTC()
				case []byte:
					value = string(typed)
				case bool:
					value = map[bool]int64{true: 1}[typed]
				}
				lines = append(lines, fmt.Sprintf("%s %d %s %#v", table.Name, id, column.Name, value))
			}
			_ = rows.Close()
		}
	}
	return lines
}

func expectSame(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("got %s, want %s", got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d values, want %d", len(got), len(want))
	}
}

func nextPoolID(t *testing.T, s *Store) (id int64) {
	t.Helper()
	if err := s.writers.QueryRow("INSERT INTO pools (name, slots) VALUES ('next', 1) RETURNING id").Scan(&id); err != nil {
		t.Fatal(err)
	}
	return id
}

func TestEveryValueSurvivesTheRoundTrip(t *testing.T) {
	t.Parallel()
	dir, url, back := t.TempDir(), pgtest.URL(t), filepath.Join(t.TempDir(), "new", "backup")
	source := open(t, dir, "")
	fill(t, source)
	want := contents(t, source.readers)
	expectRefusal(t, Move(t.Context(), dir, url, func(Copied) {}), "stop it first")
	_ = source.Close()

	tables := 0
	if err := Move(t.Context(), dir, url, func(table Copied) {
		tables++
		if table.Rows != rowsPerTable || table.Replaced != 0 {
			t.Errorf("copied %+v", table)
		}
	}); err != nil || tables != len(entmigrate.Tables) {
		t.Fatal(tables, err)
	}
	moved := open(t, t.TempDir(), url)
	expectSame(t, contents(t, moved.readers), want)
	_, err := Open(t.Context(), dir, "")
	expectRefusal(t, err, "was moved", "--database")
	expectRefusal(t, Backup(t.Context(), dir, "", back, nil), "was moved")
	pgtest.Check(t, os.Remove(filepath.Join(dir, movedFile)))
	expectRefusal(t, Move(t.Context(), dir, url, func(Copied) {}), "not empty")

	if err := Backup(t.Context(), "", url, back, func(Copied) {}); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(back), "*", "*")); len(left) != 1 {
		t.Errorf("the backup left %v", left)
	}
	expectPrivate(t, back, ".", File)
	for range 2 {
		pgtest.Check(t, Move(t.Context(), back, pgtest.URL(t), func(Copied) {}))
	}
	restored := open(t, back, "")
	expectSame(t, contents(t, restored.readers), want)

	if next, a, b := nextPoolID(t, open(t, dir, "")), nextPoolID(t, moved), nextPoolID(t, restored); a != next || b != next {
		t.Errorf("the next ID is %d, but %d after the move and %d after the backup", next, a, b)
	}
}

func TestMoveFixesTextAndFailsWhole(t *testing.T) {
	t.Parallel()
	dir, url := t.TempDir(), pgtest.URL(t)
	source := open(t, dir, "")
	run(t, source.writers, "INSERT INTO pools (name, slots, description) VALUES ('p', 1, ?)", "a\x00b\xff")
	run(t, source.writers, "INSERT INTO variables (name, sealed, secret, dags, updated_at) VALUES ('v', x'', false, 'not JSON', 0)")
	_ = source.Close()
	expectRefusal(t, Move(t.Context(), dir, url, func(Copied) {}), "variables")

	source = open(t, dir, "")
	run(t, source.writers, "DELETE FROM variables")
	_ = source.Close()
	fixed := 0
	if err := Move(t.Context(), dir, url, func(table Copied) { fixed += table.Replaced }); err != nil || fixed != 1 {
		t.Fatal(fixed, err)
	}
	if got := open(t, t.TempDir(), url).Read.Pool.Query().OnlyX(t.Context()).Description; got != "a\uFFFDb\uFFFD" {
		t.Errorf("the description is %q", got)
	}
}

func TestBackupRefusals(t *testing.T) {
	t.Parallel()
	empty, used := t.TempDir(), t.TempDir()
	to := filepath.Join(empty, "backup")
	open(t, used, "")
	expectRefusal(t, Backup(t.Context(), empty, "", to, nil), "no database", "--data")
	expectRefusal(t, Move(t.Context(), empty, "postgres://unused", nil), "no database", "--data")
	expectRefusal(t, Backup(t.Context(), used, "", used, nil), "in the way")
	expectRefusal(t, Backup(t.Context(), "", pgtest.URL(t), to, nil), "Freshet's tables")
	if left, _ := os.ReadDir(empty); len(left) > 0 {
		t.Errorf("the refusals left %v", left)
	}
}
