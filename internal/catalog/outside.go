package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/datasetalias"
	"github.com/freshet-dev/freshet/ent/joblink"
	"github.com/freshet-dev/freshet/ent/outsidejob"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/store"
)

// outsideMarks has the IDs of the last rows that a graph has taken in. Every change that bears on it is a new row, by one writer at a time.
type outsideMarks struct{ job, link, alias int }

func (m *outsideMarks) load(ctx context.Context, db *ent.Client, into *lineage.Graph) error {
	aliases, err := db.DatasetAlias.Query().Where(datasetalias.IDGT(m.alias)).All(ctx)
	if err != nil {
		return fmt.Errorf("read the datasets' aliases: %w", err)
	}
	for _, row := range aliases {
		into.PutAlias(row.Alias, row.URI)
		m.alias = max(m.alias, row.ID)
	}
	jobs, err := db.OutsideJob.Query().Where(outsidejob.IDGT(m.job)).Select(outsidejob.FieldName).All(ctx)
	if err != nil {
		return fmt.Errorf("read the outside jobs: %w", err)
	}
	for _, row := range jobs {
		into.PutJob(row.Name, nil, nil)
		m.job = max(m.job, row.ID)
	}
	links, err := db.JobLink.Query().Where(joblink.IDGT(m.link)).All(ctx)
	if err != nil {
		return fmt.Errorf("read the outside jobs' datasets: %w", err)
	}
	for _, row := range links {
		into.SetJobLink(row.Job, row.URI, row.Output, !row.Retired)
		m.link = max(m.link, row.ID)
	}
	return nil
}

// MaxAliases bounds the URIs under which one update is recorded. A table that moves every day gains an alias each time.
const MaxAliases = 32

// URIs returns the URIs of each of these datasets: the one given, and then its aliases, nearest first.
func URIs(ctx context.Context, db *ent.Client, uris []string) (map[string][]string, error) {
	all, neighbours := make(map[string][]string, len(uris)), map[string][]string{}
	for _, uri := range uris {
		all[uri] = []string{uri}
	}
	for frontier := slices.Collect(maps.Keys(all)); len(frontier) > 0; {
		if err := readNeighbours(ctx, db, frontier, neighbours); err != nil {
			return nil, err
		}
		unread := map[string]bool{}
		for uri, names := range all {
			for _, name := range names { // those that it had before this round
				for _, other := range neighbours[name][:min(len(neighbours[name]), MaxAliases)] {
					if len(all[uri]) < MaxAliases && !slices.Contains(all[uri], other) {
						all[uri], unread[other] = append(all[uri], other), true
					}
				}
			}
		}
		frontier = slices.Collect(maps.Keys(unread))
	}
	return all, nil
}

func readNeighbours(ctx context.Context, db *ent.Client, uris []string, into map[string][]string) error {
	uris = slices.DeleteFunc(uris, func(uri string) bool { return into[uri] != nil })
	for chunk := range slices.Chunk(uris, store.Chunk) {
		rows, err := db.DatasetAlias.Query().Where(datasetalias.Or(datasetalias.URIIn(chunk...), datasetalias.AliasIn(chunk...))).All(ctx)
		if err != nil {
			return fmt.Errorf("read the datasets' aliases: %w", err)
		}
		found := map[string][]string{}
		for _, row := range rows {
			found[row.URI], found[row.Alias] = append(found[row.URI], row.Alias), append(found[row.Alias], row.URI)
		}
		for _, uri := range chunk {
			into[uri] = append([]string{}, slices.Sorted(slices.Values(found[uri]))...)
		}
	}
	return nil
}
