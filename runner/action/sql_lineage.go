package action

import (
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/runner/action/sqlaction"
)

const maxLoggedTables = 20

// reportUsage tells the server which tables a script used, and gives the updates of the task's outlets their counts of rows.
// Whatever goes wrong here is only logged, since the script has been committed.
func (t *Try) reportUsage(c *api.Connection, used *sqlaction.Usage) {
	for _, gap := range used.Gaps {
		t.Logf("Lineage is incomplete: %s", gap)
	}
	// The items of a mapped task each know only their own part, as does a try with gaps.
	mapped := t.Work.MapIndex >= 0
	found := &api.Lineage{Reads: t.tableURIs(c, "Read", used.Reads), Writes: t.tableURIs(c, "Wrote", used.Writes), Adds: mapped || len(used.Gaps) > 0}
	if !found.Adds || len(found.Reads)+len(found.Writes) > 0 {
		t.out.Tell(api.News{Lineage: found})
	}
	if mapped {
		return
	}
	for _, outlet := range t.Work.Task.Outlets {
		table, known := tableOf(outlet, c, used, len(t.Work.Task.Outlets))
		if counts, counted := used.Counts[table]; known && counted {
			if err := t.Detail(outlet, jsontext.Must(counts)); err != nil {
				t.Logf("The update of %s has no count of rows: %v", outlet, err)
			}
		}
	}
}

func (t *Try) tableURIs(c *api.Connection, verb string, tables []sqlaction.Table) (uris []string) {
	for _, table := range tables[:min(len(tables), api.MaxLineageTables)] {
		uri, err := table.URI(c)
		switch {
		case t.Secrets.Holds([]byte(table.Name)):
			t.Logf("Lineage is incomplete: the name of a table holds a secret")
		case err != nil:
			t.Logf("Lineage is incomplete: table %q: %v", table.Name, err)
		default:
			uris = append(uris, uri)
		}
	}
	if len(uris) > maxLoggedTables {
		t.Logf("%s %s and %d more", verb, strings.Join(uris[:maxLoggedTables], ", "), len(uris)-maxLoggedTables)
	} else if len(uris) > 0 {
		t.Logf("%s %s", verb, strings.Join(uris, ", "))
	}
	return uris
}

// tableOf finds the written table that an outlet stands for. Its URI may name the server in another way than the connection does,
// or be no table's at all, as that of a task with one outlet and one table may.
func tableOf(outlet string, c *api.Connection, used *sqlaction.Usage, outlets int) (sqlaction.Table, bool) {
	at := slices.IndexFunc(used.Writes, func(table sqlaction.Table) bool {
		uri, _ := table.URI(c) // one without a URI matches none
		return uri == outlet || strings.HasSuffix(strings.ToLower(outlet), "/"+strings.ToLower(table.String()))
	})
	if at < 0 && outlets == 1 && len(used.Writes) == 1 {
		at = 0
	}
	if at < 0 {
		return sqlaction.Table{}, false
	}
	return used.Writes[at], true
}
