package datasets

import (
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

var datasetInserter = store.NewInserter[ent.Dataset](dataset.Table, "ON CONFLICT DO NOTHING", dataset.FieldURI, dataset.FieldCreatedAt)

// Load makes those of these datasets that do not exist, and keeps all of them at hand.
func (tx *Tx) Load(uris ...string) error {
	if !slices.ContainsFunc(uris, func(uri string) bool { return tx.identities[uri] == nil }) {
		return nil
	}
	unknown := func() []string {
		missing := slices.DeleteFunc(slices.Clone(uris), func(uri string) bool { return tx.identities[uri] != nil })
		return sets.Distinct(missing)
	}
	read := func() error {
		found, err := catalog.Identities(tx.Ctx, tx.DB, unknown())
		maps.Copy(tx.identities, found)
		return err
	}
	if err := read(); err != nil {
		return err
	}
	var rows []*ent.Dataset
	for _, uri := range unknown() {
		rows = append(rows, &ent.Dataset{URI: uri, CreatedAt: tx.Now})
	}
	if err := datasetInserter.Insert(tx.Conn, rows...); err != nil {
		return fmt.Errorf("make datasets: %w", err)
	}
	return read()
}

// Identity returns the dataset that has a URI, and makes it if there is none. The caller must not change it.
func (tx *Tx) Identity(uri string) (*catalog.Identity, error) {
	err := tx.Load(uri)
	return tx.identities[uri], err
}

// distinct returns the datasets that have some URIs, each once.
func (tx *Tx) distinct(uris []string) (found []*catalog.Identity, _ error) {
	if err := tx.Load(uris...); err != nil {
		return nil, err
	}
	seen := map[int]bool{}
	for _, uri := range uris {
		if identity := tx.identities[uri]; !seen[identity.ID] {
			seen[identity.ID], found = true, append(found, identity)
		}
	}
	return found, nil
}

// IDs makes those of these datasets that do not exist, and returns the IDs of all, by URI.
func (tx *Tx) IDs(uris ...string) (map[string]int, error) {
	if err := tx.Load(uris...); err != nil {
		return nil, err
	}
	ids := make(map[string]int, len(uris))
	for _, uri := range uris {
		ids[uri] = tx.identities[uri].ID
	}
	return ids, nil
}

// URIs returns all the URIs of a dataset. The caller must not change them.
func (tx *Tx) URIs(uri string) ([]string, error) {
	identity, err := tx.Identity(uri)
	if err != nil {
		return nil, err
	}
	return identity.URIs, nil
}

// FirstOfDataset adds all of a dataset's URIs to seen, and reports whether the one given was missing.
func (tx *Tx) FirstOfDataset(uri string, seen map[string]bool) (bool, error) {
	if seen[uri] {
		return false, nil
	}
	names, err := tx.URIs(uri)
	for _, name := range names {
		seen[name] = true
	}
	return true, err
}

// maxListed bounds the URIs that go with an event, beside those that DAGs name.
const maxListed = 32

// Aliases returns those of a dataset's other URIs that go with an event about it.
func (tx *Tx) Aliases(uri string) ([]string, error) {
	identity, err := tx.Identity(uri)
	if err != nil || len(identity.URIs) == 1 {
		return nil, err
	}
	if len(identity.URIs) > maxListed && tx.named[identity.ID] == nil {
		named, err := tx.DB.Dependency.Query().Where(dependency.DatasetID(identity.ID)).Select(dependency.FieldURI).Strings(tx.Ctx)
		if err != nil {
			return nil, fmt.Errorf("read the links of %s: %w", uri, err)
		}
		tx.named[identity.ID] = append([]string{}, sets.Distinct(named)...)
	}
	listed := slices.Concat(identity.URIs[:min(len(identity.URIs), maxListed)], tx.named[identity.ID])
	return slices.DeleteFunc(sets.Distinct(listed), func(other string) bool { return other == uri }), nil
}

// emit sends an event about the dataset with e.DatasetURI, so that it reaches those who know the dataset by another.
func (tx *Tx) emit(e *api.Event) (err error) {
	if e.Detail.Aliases, err = tx.Aliases(e.DatasetURI); err != nil {
		return err
	}
	tx.Emit(e)
	return nil
}

// AsNamedBy lists updates under each URI by which a condition names their dataset, as its DAG's tasks expect to find them.
func (tx *Tx) AsNamedBy(condition *dag.Condition, updates []api.Update) ([]api.Update, error) {
	listed := make([]api.Update, 0, len(updates))
	for _, update := range updates {
		identity, err := tx.Identity(update.URI)
		if err != nil {
			return nil, err
		}
		var named []string
		if len(identity.URIs) > 1 {
			named = slices.DeleteFunc(condition.Datasets(), func(uri string) bool { return identity.Rows[uri] == 0 })
		}
		if len(named) == 0 {
			named = []string{update.URI}
		}
		for _, update.URI = range named {
			if update.Aliases, err = tx.Aliases(update.URI); err != nil {
				return nil, err
			}
			listed = append(listed, update)
		}
	}
	return listed, nil
}
