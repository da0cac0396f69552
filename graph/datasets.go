package graph

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/datasetcolumn"
	"github.com/freshet-dev/freshet/ent/datasetprofile"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/joblink"
	"github.com/freshet-dev/freshet/ent/mergedid"
	"github.com/freshet-dev/freshet/graph/datasetlist"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/views"
)

func (r *Resolver) lastUpdates(ctx context.Context, datasetIDs []int) (map[int]*ent.DataUpdate, error) {
	updates, err := r.db.DataUpdate.Query().Where(views.FirstOfEach(dataupdate.Table, dataupdate.FieldDatasetID, "ORDER BY id DESC", datasetIDs, 1)).All(ctx)
	return sets.Keyed(updates, func(u *ent.DataUpdate) int { return u.DatasetID }), err
}

func (r *Resolver) datasetNamed(ctx context.Context, uri string) (*ent.Dataset, error) {
	uri, err := dataseturi.Normalize(uri)
	if err != nil {
		return nil, api.Errorf(api.BadInput, "%s", err)
	}
	return orNull(r.db.Dataset.Query().Where(catalog.Named(uri)).Only(ctx))
}

// datasetsByURI returns the dataset that has each of some URIs, as its own or as an alias.
func (r *Resolver) datasetsByURI(ctx context.Context, uris []string) (map[string]*ent.Dataset, error) {
	identities, err := catalog.Identities(ctx, r.db, uris)
	if err != nil {
		return nil, err
	}
	rows, err := r.db.Dataset.Query().Where(catalog.Named(uris...)).All(ctx)
	byID, found := sets.Keyed(rows, func(d *ent.Dataset) int { return d.ID }), map[string]*ent.Dataset{}
	for uri, identity := range identities {
		found[uri] = byID[identity.ID]
	}
	return found, err
}

// urisOf lists a dataset's URIs, the one given first. What OpenLineage says under any of them is said of it.
func (r *Resolver) urisOf(ctx context.Context, uri string) ([]string, error) {
	return load(ctx, "aliases", uri, store.Chunk, func(ctx context.Context, uris []string) (map[string][]string, error) {
		return catalog.URIs(ctx, r.db, uris)
	})
}

// underAllURIs loads something of a dataset. read gets all the URIs of some datasets, and returns what gathers it for one.
func underAllURIs[V any](ctx context.Context, r *Resolver, name, uri string, read func(context.Context, []string) (func([]string) V, error)) (V, error) {
	return load(ctx, name, uri, 10, func(ctx context.Context, uris []string) (map[string]V, error) {
		names, err := catalog.URIs(ctx, r.db, uris)
		if err != nil {
			return nil, err
		}
		gather, err := read(ctx, slices.Concat(slices.Collect(maps.Values(names))...))
		if err != nil {
			return nil, err
		}
		found := map[string]V{}
		for _, uri := range uris {
			found[uri] = gather(names[uri])
		}
		return found, nil
	})
}

func (r *Resolver) datasetFacets(ctx context.Context, uri string) (openlineage.Facets, error) {
	return underAllURIs(ctx, r, "dataset facets", uri, func(ctx context.Context, uris []string) (func([]string) openlineage.Facets, error) {
		rows, err := r.db.DatasetProfile.Query().Where(datasetprofile.URIIn(uris...)).All(ctx)
		byURI := map[string]openlineage.Facets{}
		for _, row := range rows {
			profile, err := decodeMerged[openlineage.Profile](ctx, row.Merged)
			if err != nil {
				return nil, err
			}
			byURI[row.URI] = profile.Facets
		}
		return func(uris []string) (all openlineage.Facets) {
			for _, uri := range uris {
				all.Include(byURI[uri])
			}
			return all
		}, err
	})
}

func (r *Resolver) jobsOfDataset(ctx context.Context, uri string, output bool) ([]*model.Job, error) {
	return underAllURIs(ctx, r, fmt.Sprint("jobs of datasets ", output), uri, func(ctx context.Context, uris []string) (func([]string) []*model.Job, error) {
		links, err := r.db.JobLink.Query().Where(views.FirstOfEach(joblink.Table, joblink.FieldURI, fmt.Sprintf("AND NOT retired AND output = %t ORDER BY job", output), uris, transport.MaxPage)).All(ctx)
		if err != nil {
			return nil, err
		}
		var all []string
		byURI := map[string][]string{}
		for _, link := range links {
			all, byURI[link.URI] = append(all, link.Job), append(byURI[link.URI], link.Job)
		}
		jobs, err := r.jobsNamed(ctx, all)
		return func(uris []string) (found []*model.Job) {
			var names []string
			for _, uri := range uris {
				names = append(names, byURI[uri]...)
			}
			for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
				found = append(found, jobs[name])
			}
			return found[:min(len(found), transport.MaxPage)]
		}, err
	})
}

// currentIDs follows the IDs that a client may hold of aliases, and of what a migration has merged. It reads nothing else of them.
func (r *Resolver) currentIDs(ctx context.Context, ids []int) ([]int, error) {
	ids = slices.Clone(ids)
	replace := func(old, current int) {
		for i := range ids {
			if ids[i] == old {
				ids[i] = current
			}
		}
	}
	merged, err := r.state.Store.Read.MergedID.Query().Where(mergedid.OldIDIn(ids...)).All(ctx)
	if err != nil {
		return nil, err
	}
	for _, row := range merged {
		replace(row.OldID, row.NewID)
	}
	aliases, err := r.state.Store.Read.Dataset.Query().Where(dataset.IDIn(ids...), dataset.MainIDNotNil()).Select(dataset.FieldMainID).All(ctx)
	for _, row := range aliases {
		replace(row.ID, row.MainID)
	}
	return ids, err
}

func (r *Resolver) columnsOf(ctx context.Context, datasetIDs []int) (map[int][]*model.Column, error) {
	rows, err := r.db.DatasetColumn.Query().Where(datasetcolumn.DatasetIDIn(datasetIDs...)).All(ctx)
	slices.SortFunc(rows, func(a, b *ent.DatasetColumn) int { return a.ID - b.ID })
	found := map[int][]*model.Column{}
	for _, row := range rows {
		found[row.DatasetID] = append(found[row.DatasetID], &model.Column{Name: row.Name, Type: row.Type, Description: row.Description, Tags: row.Tags})
	}
	return found, err
}

// documentsOf lists the documents about a dataset, the one that wins first.
func (r *Resolver) documentsOf(ctx context.Context, uri string) ([]*catalog.Declared, error) {
	return underAllURIs(ctx, r, "dataset documents", uri, func(ctx context.Context, uris []string) (func([]string) []*catalog.Declared, error) {
		byURI, err := catalog.Declarations(ctx, r.db, uris)
		return func(uris []string) (found []*catalog.Declared) {
			for _, uri := range uris {
				if byURI[uri] != nil {
					found = append(found, byURI[uri])
				}
			}
			return found
		}, err
	})
}

func (r *Resolver) datasetList() datasetlist.Reader {
	return datasetlist.Reader{DB: r.db, Answers: r.state.Answers}
}
