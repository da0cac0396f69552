package datasets

import (
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/internal/catalog"
)

// URIs returns all the URIs of a dataset, the one given first.
func (tx *Tx) URIs(uri string) ([]string, error) {
	err := tx.LoadAliases(uri)
	return tx.aliases[uri], err
}

func (tx *Tx) LoadAliases(uris ...string) error {
	known := tx.aliases
	found, err := catalog.URIs(tx.Ctx, tx.DB, slices.DeleteFunc(uris, func(uri string) bool { return known[uri] != nil }))
	maps.Copy(known, found)
	return err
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

// hasHadTwin reports whether a DAG was given an update under another of its dataset's URIs, and its condition does not ask for both.
func (tx *Tx) hasHadTwin(c consumer, u *draftUpdate) (bool, error) {
	if len(u.earlier) == 0 {
		return false, nil
	}
	graph, err := tx.graphs.Get(tx.Ctx, c.VersionID)
	if err != nil {
		return false, err
	}
	had := func(uri string) bool { return slices.Contains(u.earlier, uri) }
	condition := graph.OnDatasets
	return slices.ContainsFunc(condition.Datasets(), had) &&
		condition.Holds(func(uri string) bool { return had(uri) || !slices.Contains(u.uris, uri) }), nil
}

// ForgetAliases must follow the storing of new ones.
func (tx *Tx) ForgetAliases() { clear(tx.aliases) }
