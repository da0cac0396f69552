package mergedatasets

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/openlineage"
)

// respell gives every stored URI its new spelling. Of the datasets that thereby become one, the oldest keeps its row.
func (m *merger) respell() {
	spellings := map[string][]string{}
	for _, uri := range slices.SortedFunc(maps.Keys(m.ids), func(a, b string) int { return m.ids[a] - m.ids[b] }) {
		spellings[spell(uri)] = append(spellings[spell(uri)], uri)
	}
	maps.DeleteFunc(spellings, func(uri string, old []string) bool { return slices.Equal(old, []string{uri}) })
	if len(spellings) == 0 {
		return
	}
	m.renewDigests()
	for _, uri := range slices.Sorted(maps.Keys(spellings)) {
		old := spellings[uri]
		kept := m.ids[old[0]]
		for _, other := range old[1:] {
			m.rekeyMisses(m.ids[other], kept)
			m.move(m.ids[other], kept)
			m.replace("datasets", m.ids[other], kept)
		}
		m.exec("UPDATE datasets SET uri = $1 WHERE id = $2", uri, kept)
		m.exec("UPDATE data_updates SET uri = $1 WHERE dataset_id = $2", uri, kept)
		m.exec("UPDATE dependencies SET uri = $1 WHERE dataset_id = $2", uri, kept)
		m.mergeProfiles(uri, old)
		for _, other := range old {
			if other != uri {
				m.exec("DELETE FROM job_links WHERE uri = $1 AND EXISTS (SELECT 1 FROM job_links x WHERE x.job = job_links.job AND x.output = job_links.output AND x.uri = $2)", other, uri)
				m.exec("UPDATE job_links SET uri = $1 WHERE uri = $2", uri, other)
			}
		}
	}
	m.respellColumnLinks()
	m.exec("DELETE FROM dataset_alias")
	for _, pair := range m.aliases {
		if alias, uri := spell(pair[0]), spell(pair[1]); alias != uri {
			m.exec("INSERT INTO dataset_alias (alias, uri) VALUES ($1, $2) ON CONFLICT DO NOTHING", alias, uri)
		}
	}
	m.respellRuns()
}

// respellColumnLinks does not go by the datasets, since a link may come from one that no event has named as an input.
func (m *merger) respellColumnLinks() {
	for _, column := range []string{"from_uri", "to_uri"} {
		var uri string
		var uris []string
		m.each("SELECT DISTINCT "+column+" FROM column_links", nil, []any{&uri}, func() { uris = append(uris, uri) })
		for _, uri := range uris {
			if spell(uri) != uri {
				m.exec("UPDATE column_links SET "+column+" = $1 WHERE "+column+" = $2", spell(uri), uri)
			}
		}
	}
}

// rekeyMisses keeps a miss from being recorded again, and its callbacks from running again: its key begins with the dataset's ID.
func (m *merger) rekeyMisses(from, to int) {
	keys := map[int]string{}
	var id int
	var key string
	m.each(`SELECT id, "key" FROM sla_misses WHERE dataset_id = $1`, []any{from}, []any{&id, &key}, func() { keys[id] = key })
	for id, key := range keys {
		_, rest, _ := strings.Cut(key, " ")
		m.exec(`UPDATE sla_misses SET "key" = CASE WHEN EXISTS (SELECT 1 FROM sla_misses x WHERE x.dag_id = sla_misses.dag_id AND x."key" = $1) THEN $2 ELSE $3 END WHERE id = $4`,
			fmt.Sprint(to, " ", rest), fmt.Sprint(to, " ", key), fmt.Sprint(to, " ", rest), id)
	}
}

func (m *merger) mergeProfiles(uri string, old []string) {
	var all *openlineage.Profile
	for _, other := range old {
		var merged []byte
		m.each("SELECT merged FROM dataset_profiles WHERE uri = $1", []any{other}, []any{&merged}, func() {
			profile, err := openlineage.Decode[openlineage.Profile](merged)
			m.fail("read the facets of "+other, err)
			if all != nil {
				profile.Include(all)
			}
			all = profile
		})
		m.exec("DELETE FROM dataset_profiles WHERE uri = $1", other)
	}
	if all != nil {
		m.exec("INSERT INTO dataset_profiles (uri, merged) VALUES ($1, $2)", uri, openlineage.Encode(all))
	}
}

// respellRuns lets an event that comes late, or again, find the outputs that its run has.
func (m *merger) respellRuns() {
	for after, more := 0, true; more && m.err == nil; {
		var merged []byte
		changed := map[int][]byte{}
		more = false
		m.each("SELECT id, merged FROM outside_runs WHERE id > $1 ORDER BY id LIMIT 200", []any{after}, []any{&after, &merged}, func() {
			more = true
			run, err := openlineage.Decode[openlineage.Run](merged)
			m.fail("read the run of an outside job", err)
			run.Respell(spell)
			if text := openlineage.Encode(run); !bytes.Equal(text, merged) {
				changed[after] = text
			}
		})
		for id, text := range changed {
			m.exec("UPDATE outside_runs SET merged = $1 WHERE id = $2", text, id)
		}
	}
}

// renewDigests keeps a DAG whose file is as it was from getting a new version, because its URIs are now spelled differently.
func (m *merger) renewDigests() {
	versions := map[int]bool{}
	var id int
	var uri string
	m.each("SELECT d.version_id, x.uri FROM dependencies x JOIN dags d ON d.id = x.dag_id WHERE x.uri <> ''", nil, []any{&id, &uri}, func() {
		if spell(uri) != uri {
			versions[id] = true
		}
	})
	for id := range versions {
		var canonical []byte
		m.each("SELECT canonical FROM dag_versions WHERE id = $1", []any{id}, []any{&canonical}, func() {})
		if found, _ := dag.Parse(canonical); len(found) == 1 { // one that is refused today needs a new version anyway
			m.exec("UPDATE dag_versions SET digest = $1 WHERE id = $2", found[0].Digest, id)
		}
	}
}
