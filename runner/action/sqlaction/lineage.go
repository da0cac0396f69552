package sqlaction

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/sqllex"
)

// Each database has its own way to learn which tables a script used: PostgreSQL's locks, SQLite's compiler, and for MySQL a
// library's parser. All three keep two promises. No statement does anything else than it would unwatched, and a failure to
// learn something is a gap, never an error.

// Table is a table or a view.
type Table struct {
	Database string // PostgreSQL's database, or SQLite's file
	Schema   string // MySQL's database, or the name under which SQLite has the file
	Name     string
}

// Counts is what a script's own statements did to the rows of a table.
type Counts struct {
	Written int64 `json:"rows"` // inserted, updated or merged
	Deleted int64 `json:"rows_deleted,omitempty"`
}

// Usage is what a script that succeeded did with the tables of its database. Temporary tables are left out.
type Usage struct {
	Reads, Writes []Table // a table that is written is not also read
	Counts        map[Table]Counts
	Gaps          []string // what could not be understood, in words
}

const maxGaps = 10

// ledger adds up a script's use of tables, statement by statement.
type ledger struct {
	entries
	committed entries // as they were when the open transaction began
	gaps      []string
	uncounted bool // a rollback to a savepoint has undone an unknown part of the counts
}

type entries struct {
	tables map[Table]bool // true for one that was written
	counts []count
}

// count is the rows that one statement changed in the table that it names.
type count struct {
	target []string
	Counts
}

func newLedger() *ledger { return &ledger{entries: entries{tables: map[Table]bool{}}} }

func (l *ledger) read(t Table) {
	if !l.tables[t] {
		l.tables[t] = false
	}
}

func (l *ledger) write(t Table) { l.tables[t] = true }

// drop forgets a table that the script itself filled. One that it only read was its source all the same.
func (l *ledger) drop(t Table) {
	if l.tables[t] {
		delete(l.tables, t)
	}
}

func (l *ledger) gap(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); len(l.gaps) < maxGaps && !slices.Contains(l.gaps, text) {
		l.gaps = append(l.gaps, text)
	}
}

// ran follows a statement that has succeeded. changed is below zero if the database did not say.
func (l *ledger) ran(s statement, changed int64) {
	switch {
	case s.toSavepoint:
		l.uncounted = true
	case s.verb == "ROLLBACK" || s.verb == "ABORT":
		if l.committed.tables != nil {
			l.entries, l.committed = l.committed, entries{}
		}
	case s.begins():
		l.committed = entries{maps.Clone(l.tables), slices.Clip(l.counts)}
	case s.controlsTransaction():
		l.committed = entries{}
	case s.target == nil || changed < 0:
	case s.action == "DELETE":
		l.counts = append(l.counts, count{s.target, Counts{Deleted: changed}})
	default:
		l.counts = append(l.counts, count{s.target, Counts{Written: changed}})
	}
}

func (l *ledger) usage() *Usage {
	u := &Usage{Counts: map[Table]Counts{}, Gaps: l.gaps}
	written := map[string][]Table{}
	for _, t := range slices.SortedFunc(maps.Keys(l.tables), func(a, b Table) int {
		return cmp.Or(cmp.Compare(a.Database, b.Database), cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	}) {
		if name := strings.ToUpper(t.Name); l.tables[t] {
			u.Writes, written[name] = append(u.Writes, t), append(written[name], t)
		} else {
			u.Reads = append(u.Reads, t)
		}
	}
	if l.uncounted {
		return u
	}
	for _, c := range l.counts {
		last := len(c.target) - 1
		named := slices.DeleteFunc(slices.Clone(written[c.target[last]]), func(t Table) bool { return last > 0 && strings.ToUpper(t.Schema) != c.target[last-1] })
		if len(named) == 1 {
			sum := u.Counts[named[0]]
			u.Counts[named[0]] = Counts{sum.Written + c.Written, sum.Deleted + c.Deleted}
		}
	}
	return u
}

// inURI keeps a name from being taken for more of the path, or for a query.
var inURI = strings.NewReplacer("/", "%2F", "?", "%3F")

// URI returns the table's URI on a connection, as OpenLineage would name it.
func (t Table) URI(c *api.Connection) (string, error) {
	dialect, err := DialectOf(c)
	if err != nil {
		return "", err
	}
	if dialect == sqllex.SQLite {
		return dataseturi.Normalize("sqlite://" + strings.ReplaceAll(t.Database, "?", "%3F") + "/" + inURI.Replace(t.Name))
	}
	host := c.Host
	if host == "" || strings.HasPrefix(host, "/") { // a socket
		host = "localhost"
	}
	if c.Port != 0 {
		host = net.JoinHostPort(host, strconv.Itoa(c.Port))
	} else if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return dataseturi.Normalize(string(dialect) + "://" + host + "/" + inURI.Replace(t.String()))
}

// String returns the table's full name within its server.
func (t Table) String() string { return strings.TrimPrefix(t.Database+"."+t.Schema+"."+t.Name, ".") }
