package registry

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/tasklineage"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// lineagesKept is how many changes of one task's lineage stay, for questions about the past. It is listed in docs/limits.md.
const lineagesKept = 50

type taskKey struct {
	dagID int
	task  string
}

// SetLineage stores what a task was found to read and write. A task of an earlier version says nothing of the present one,
// unless its action is the same. Being told the same again takes no statement.
func (tx *Tx) SetLineage(dagName string, task *dag.Task, told *api.Lineage) error {
	d, err := tx.Get(dagName)
	if api.CodeOf(err) != "" {
		return nil // the DAG has gone, or no longer compiles
	} else if err != nil {
		return err
	}
	current := d.Graph.Task(task.Name)
	if current == nil || !catalog.MayHaveLineage(current) || current.Dbt.Scope() != task.Dbt.Scope() || !reflect.DeepEqual(current.SQL, task.SQL) {
		return nil
	}
	timeless := *told
	timeless.AsOf = time.Time{}
	key, digest := taskKey{d.ID, task.Name}, sha256.Sum256(append(jsontext.Must(timeless), task.Dbt.Scope()...))
	if tx.told[key] == digest {
		return nil
	}
	old, err := catalog.FoundFor(tx.Ctx, tx.DB, dagName, current)
	if err != nil {
		return err
	}
	merged := merge(old.Lineage, told)
	if old.Row == nil || old.Row.Scope != commit.Storable(task.Dbt.Scope()) || !bytes.Equal(jsontext.Must(merged), old.Row.Content) {
		merged.AsOf = told.AsOf
		if err := tx.storeLineage(d, current, old.Lineage, merged); err != nil {
			return fmt.Errorf("store the lineage of task %s: %w", task.Name, err)
		}
	}
	tx.told[key] = digest
	return nil
}

// merge returns what is known of a task after it is told more, in the one form that is stored, and with the old date.
func merge(old, told *api.Lineage) *api.Lineage {
	merged := &api.Lineage{Reads: told.Reads, Writes: told.Writes, AsOf: old.AsOf}
	if told.Adds {
		merged.Reads, merged.Writes = slices.Concat(told.Reads, old.Reads), slices.Concat(told.Writes, old.Writes)
	}
	merged.Reads, merged.Writes = normalized(merged.Reads), normalized(merged.Writes)
	known, taken := map[string]bool{}, map[string]bool{}
	for _, model := range old.Models {
		known[model.ID] = true
	}
	for _, model := range told.Models[:min(len(told.Models), api.MaxModels)] {
		uri, err := dataseturi.Normalize(model.URI)
		if err == nil && !taken[uri] && (!model.Unsure || known[model.ID]) {
			from := slices.DeleteFunc(normalized(model.From), func(other string) bool { return other == uri })
			taken[uri], merged.Models = true, append(merged.Models, api.Model{ID: commit.Storable(model.ID), URI: uri, From: from})
		}
	}
	slices.SortFunc(merged.Models, func(a, b api.Model) int { return strings.Compare(a.ID, b.ID) })
	return merged
}

// normalized returns, sorted, the first of some URIs up to the limit. It leaves out what is no URI.
func normalized(written []string) (uris []string) {
	seen := map[string]bool{}
	for _, text := range written {
		if uri, err := dataseturi.Normalize(text); err == nil && !seen[uri] && len(uris) < api.MaxLineageTables {
			seen[uri], uris = true, append(uris, uri)
		}
	}
	slices.Sort(uris)
	return uris
}

func (tx *Tx) storeLineage(d Dag, task *dag.Task, old, found *api.Lineage) error {
	ofTask := tasklineage.And(tasklineage.DagID(d.ID), tasklineage.TaskName(task.Name))
	earlier, err := tx.DB.TaskLineage.Query().Where(ofTask).Order(ent.Desc(tasklineage.FieldID)).IDs(tx.Ctx)
	if err == nil && len(earlier) >= lineagesKept {
		_, err = tx.Later.TaskLineage.Delete().Where(tasklineage.IDIn(earlier[lineagesKept-1:]...)).Exec(tx.Ctx)
	}
	if err != nil {
		return err
	}
	if err := tx.Later.TaskLineage.Update().Where(ofTask, tasklineage.Latest(true)).SetLatest(false).Exec(tx.Ctx); err != nil {
		return err
	}
	if err := tx.DB.TaskLineage.Create().SetDagID(d.ID).SetTaskName(task.Name).SetAction(task.Kind()).SetScope(commit.Storable(task.Dbt.Scope())).
		SetAt(tx.Now).SetLatest(true).SetContent(jsontext.Must(found)).Exec(tx.Ctx); err != nil {
		return err
	}
	if err := tx.relink(d, task, old, found); err != nil {
		return err
	}
	tx.Emit(&api.Event{Kind: api.DagEvent, State: api.Relinked, DagName: d.Name, TaskName: task.Name, Message: task.Kind(), MapIndex: -1})
	return nil
}

// relink changes a task's links from those of one lineage to those of another.
func (tx *Tx) relink(d Dag, task *dag.Task, old, found *api.Lineage) error {
	before, after := foundLinks(task, old), foundLinks(task, found)
	had, has := sets.Of(before), sets.Of(after)
	gone, reowned := map[api.LinkKind][]string{}, []string(nil)
	var fresh []string
	for _, l := range slices.Concat(before, after) {
		switch {
		case had[l] && has[l]:
			continue
		case had[l]:
			gone[l.kind] = append(gone[l.kind], l.uri)
		default:
			fresh = append(fresh, l.uri)
		}
		if l.kind == api.OutletLink {
			reowned = append(reowned, l.uri)
		}
	}
	datasets, err := tx.datasets.IDs(fresh...)
	for kind, uris := range gone {
		for chunk := range slices.Chunk(uris, store.Chunk) {
			_, failure := tx.Later.Dependency.Delete().Where(dependency.DagID(d.ID), dependency.TaskName(task.Name), dependency.KindEQ(kind), dependency.URIIn(chunk...)).Exec(tx.Ctx)
			err = errors.Join(err, failure)
		}
	}
	if err != nil {
		return err
	}
	var rows []*ent.Dependency
	for _, l := range after {
		if !had[l] {
			rows = append(rows, &ent.Dependency{DagID: d.ID, Kind: l.kind, TaskName: l.task, DatasetID: datasets[l.uri], URI: l.uri})
		}
	}
	if err := dependencyInserter.Insert(tx.Conn, rows...); err != nil {
		return err
	}
	tx.datasets.ForgetConsumers()
	return tx.datasets.Describe(reowned...)
}

// foundLinks returns the links that a task's lineage adds to those of its document.
func foundLinks(task *dag.Task, found *api.Lineage) (links []link) {
	add := func(kind api.LinkKind, declared []string, uris ...string) {
		for _, uri := range uris {
			if !slices.Contains(declared, uri) {
				links = append(links, link{kind, task.Name, "", uri})
			}
		}
	}
	add(api.InletLink, task.Inlets, sets.Distinct(slices.Concat(found.Reads, found.Sources()))...)
	add(api.WritesLink, task.Outlets, found.Writes...)
	for _, model := range found.Models {
		add(api.OutletLink, task.Outlets, model.URI)
	}
	return links
}

// foundOf returns, by DAG, the lineage that the tasks of some new versions keep.
func (tx *Tx) foundOf(entries []*entry) (map[string][]*catalog.Found, error) {
	byDag, graphs := map[string][]*catalog.Found{}, map[string]*dag.Graph{}
	var ids []int
	for _, e := range entries {
		if e.stored.Version > 1 && slices.ContainsFunc(e.Graph.Tasks, catalog.MayHaveLineage) {
			ids, graphs[e.Graph.Name] = append(ids, e.stored.ID), e.Graph
		}
	}
	for chunk := range slices.Chunk(ids, store.Chunk) {
		all, err := catalog.ReadFound(tx.Ctx, tx.DB, tasklineage.DagIDIn(chunk...), tasklineage.Latest(true))
		if err != nil {
			return nil, err
		}
		for _, found := range all {
			if found.IsOf(graphs[found.Dag]) {
				byDag[found.Dag] = append(byDag[found.Dag], found)
			}
		}
	}
	return byDag, nil
}
