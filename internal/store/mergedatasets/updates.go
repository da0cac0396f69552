package mergedatasets

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/lineage"
)

// dropCopies keeps the first of the copies that each update had, one under each alias. It takes over what refers to the others.
func (m *merger) dropCopies() {
	aliased, groups := lineage.New(), map[string][]string{}
	for _, pair := range m.aliases {
		aliased.PutAlias(pair[0], pair[1])
	}
	for _, pair := range m.aliases {
		if main := aliased.MainURI(pair[1]); groups[main] == nil {
			groups[main] = aliased.URIs(main)
		}
	}
	for _, main := range slices.Sorted(maps.Keys(groups)) {
		for _, copies := range m.copiesAmong(groups[main]) {
			slices.Sort(copies)
			for _, id := range copies[1:] {
				m.mergeUpdate(id, copies[0])
			}
		}
	}
}

// copiesAmong returns the IDs of the copies of each update. Copies are alike in all but their dataset and, if they have
// a key, their time. Updates of one dataset that are alike are several, and pair off with those of another in order.
func (m *merger) copiesAmong(uris []string) [][]int {
	type likeness struct {
		text string
		nth  int
	}
	found := map[likeness][]int{}
	for _, uri := range uris {
		var id int
		var at, start, end, run any
		var key sql.NullString
		var task, by string
		var details []byte
		count := map[string]int{}
		m.each(`SELECT id, "at", data_interval_start, data_interval_end, run_id, "key", task_name, created_by, details FROM data_updates WHERE dataset_id = $1 ORDER BY id`,
			[]any{m.ids[uri]}, []any{&id, &at, &start, &end, &run, &key, &task, &by, &details}, func() {
				if key.String != "" {
					at, run, task = nil, nil, ""
				}
				text := fmt.Sprintf("%v %v %v %v %q %q %q %x", at, start, end, run, key.String, task, by, sha256.Sum256(details))
				count[text]++
				found[likeness{text, count[text]}] = append(found[likeness{text, count[text]}], id)
			})
	}
	return slices.Collect(maps.Values(found))
}

func (m *merger) mergeUpdate(old, kept int) {
	// A DAG that has consumed the update under one URI is not to consume it again under another.
	m.exec("UPDATE run_inputs SET update_id = $1 WHERE update_id = $2", kept, old)
	m.exec(`UPDATE pending_updates SET dormant = false WHERE update_id = $1 AND dag_id IN (SELECT x.dag_id FROM pending_updates x WHERE x.update_id = $2 AND NOT x.dormant)`, kept, old)
	m.exec(`DELETE FROM pending_updates WHERE update_id = $1 AND dag_id IN (SELECT x.dag_id FROM pending_updates x WHERE x.update_id = $2)`, old, kept)
	m.exec("UPDATE pending_updates SET update_id = $1 WHERE update_id = $2", kept, old)
	m.exec(`DELETE FROM pending_updates WHERE update_id = $1 AND dag_id IN (SELECT r.dag_id FROM run_inputs x JOIN dag_runs r ON r.id = x.run_id
		WHERE x.update_id = $1 AND x.kind = 'DATASET')`, kept)
	var owed []int
	var text []byte
	m.each("SELECT pending_for FROM data_updates WHERE id IN ($1, $2) AND pending_for IS NOT NULL", []any{old, kept}, []any{&text}, func() {
		var dags []int
		m.fail("read for whom an update was pending", json.Unmarshal(text, &dags))
		owed = append(owed, dags...)
	})
	if owed != nil {
		m.exec("UPDATE data_updates SET pending_for = $1 WHERE id = $2", string(jsontext.Must(slices.Compact(slices.Sorted(slices.Values(owed))))), kept)
	}
	m.replace("data_updates", old, kept)
}

// keepPendingDormant sees to it that the merge starts no run. A DAG that waits for two datasets which become one may have
// an update of one of them pending. That stays pending, but only those that completed the condition as it was may start a run.
func (m *merger) keepPendingDormant() {
	var id, version int
	versions := map[int]int{}
	m.each("SELECT id, version_id FROM dags WHERE id IN (SELECT dag_id FROM pending_updates)", nil, []any{&id, &version}, func() { versions[id] = version })
	for dagID, version := range versions {
		var document struct {
			OnDatasets any    `json:"on_datasets"`
			Match      string `json:"match"`
		}
		var canonical []byte
		m.each("SELECT canonical FROM dag_versions WHERE id = $1", []any{version}, []any{&canonical}, func() {
			m.fail("read a DAG's document", json.Unmarshal(canonical, &document))
		})
		for _, id := range m.tooEarly(dagID, asWritten(document.OnDatasets), strings.EqualFold(document.Match, string(dag.MatchInterval))) {
			m.exec("UPDATE pending_updates SET dormant = true WHERE id = $1", id)
		}
	}
}

// tooEarly returns those of a DAG's pending rows that must not start a run.
func (m *merger) tooEarly(dagID int, condition *dag.Condition, byInterval bool) (ids []int) {
	named, merged := condition.Datasets(), map[string]bool{}
	for _, uri := range named {
		merged[m.mainOf(uri)] = true
	}
	var id int
	var uri string
	var start, end any
	groups := map[string]map[string]bool{}
	m.each(`SELECT p.id, u.uri, u.data_interval_start, u.data_interval_end FROM pending_updates p JOIN data_updates u ON u.id = p.update_id
		WHERE p.dag_id = $1 ORDER BY u.id`, []any{dagID}, []any{&id, &uri, &start, &end}, func() {
		if !slices.Contains(named, uri) { // it is left from a time when the DAG listened to another dataset
			if merged[m.mainOf(uri)] {
				ids = append(ids, id)
			}
			return
		}
		key := ""
		if byInterval {
			key = fmt.Sprint(start, " ", end)
		}
		if groups[key] == nil {
			groups[key] = map[string]bool{}
		}
		groups[key][uri] = true
		if condition.Holds(func(uri string) bool { return groups[key][uri] }) {
			delete(groups, key)
		} else if len(merged) < len(named) {
			ids = append(ids, id)
		}
	})
	return ids
}

// asWritten reads a stored on_datasets, and leaves its URIs as they are.
func asWritten(value any) *dag.Condition {
	parts := func(list any) (all []*dag.Condition) {
		items, _ := list.([]any)
		for _, item := range items {
			all = append(all, asWritten(item))
		}
		return all
	}
	switch value := value.(type) {
	case string:
		return &dag.Condition{Dataset: value}
	case []any:
		return &dag.Condition{All: parts(value)}
	case map[string]any:
		return &dag.Condition{Any: parts(value["any"])}
	}
	return nil
}
