package catalog

import (
	"context"
	"fmt"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/store"
)

// Named matches the datasets that have any of some URIs, as their own or as an alias.
func Named(uris ...string) predicate.Dataset { return among(dataset.FieldID, uris) }

// OfDatasets matches the updates, links or misses of the datasets that have any of some URIs.
func OfDatasets(uris ...string) func(*sql.Selector) { return among(dataupdate.FieldDatasetID, uris) }

func among(column string, uris []string) func(*sql.Selector) {
	return func(s *sql.Selector) {
		ids := sql.Dialect(s.Dialect()).Select().From(sql.Table(dataset.Table).As("named"))
		dataset.URIIn(uris...)(ids.SelectExpr(sql.Raw("coalesce(named.main_id, named.id)")))
		s.Where(sql.In(s.C(column), ids))
	}
}

// Identity is one dataset, with all of its URIs.
type Identity struct {
	ID   int
	URIs []string       // the main one, and then the aliases, newest first
	Rows map[string]int // the ID of each URI's own row
}

// Identities reads the datasets that have some URIs, and returns each under all of its own. Those that are not stored are left out.
func Identities(ctx context.Context, db *ent.Client, uris []string) (map[string]*Identity, error) {
	found := map[string]*Identity{}
	for chunk := range slices.Chunk(uris, store.Chunk/2) {
		rows, err := db.Dataset.Query().Where(dataset.Or(Named(chunk...), among(dataset.FieldMainID, chunk))).
			Select(dataset.FieldURI, dataset.FieldMainID).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read datasets: %w", err)
		}
		slices.SortFunc(rows, func(a, b *ent.Dataset) int { return b.ID - a.ID })
		byID := map[int]*Identity{}
		for _, row := range rows {
			if row.MainID == 0 {
				byID[row.ID] = &Identity{ID: row.ID, URIs: []string{row.URI}, Rows: map[string]int{row.URI: row.ID}}
				found[row.URI] = byID[row.ID]
			}
		}
		for _, row := range rows {
			if main := byID[row.MainID]; main != nil {
				main.URIs, main.Rows[row.URI], found[row.URI] = append(main.URIs, row.URI), row.ID, main
			}
		}
	}
	return found, nil
}

// MaxURIs bounds the URIs under which a dataset is looked up. A table that moves every day gains an alias each time.
const MaxURIs = 1000

// Latest returns the URIs under which to read what has been said of the dataset.
func (i *Identity) Latest() []string { return i.URIs[:min(len(i.URIs), MaxURIs)] }

// URIs returns the URIs of each of these datasets: the one given, and then its others.
func URIs(ctx context.Context, db *ent.Client, uris []string) (map[string][]string, error) {
	identities, err := Identities(ctx, db, uris)
	all := make(map[string][]string, len(uris))
	for _, uri := range uris {
		all[uri] = []string{uri}
		if identity := identities[uri]; identity != nil {
			all[uri] = append(all[uri], slices.DeleteFunc(slices.Clone(identity.Latest()), func(other string) bool { return other == uri })...)
		}
	}
	return all, err
}
