package datasets

import (
	"slices"

	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// keepPendingDormant follows a join. A DAG that waited for two of the datasets may have many updates of one pending, each of
// which is now enough for a run. was has the dataset that each URI belonged to.
func (tx *Tx) keepPendingDormant(joined []string, was map[string]*catalog.Identity) error {
	for _, main := range joined {
		identity, err := tx.Identity(main)
		if err != nil {
			return err
		}
		consumers, err := tx.consumersOf(identity.ID)
		if err != nil {
			return err
		}
		for _, c := range consumers[identity.ID] {
			if !slices.ContainsFunc(c.uris, func(uri string) bool { return was[uri] != was[c.uris[0]] }) {
				continue
			}
			early, err := tx.tooEarly(c.ID, was)
			if err != nil {
				return err
			}
			for chunk := range slices.Chunk(early, store.Chunk) {
				if err := tx.DB.PendingUpdate.Update().Where(pendingupdate.DagID(c.ID), pendingupdate.UpdateIDIn(chunk...)).SetDormant(true).Exec(tx.Ctx); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// tooEarly returns a DAG's pending updates, but for the newest and those that completed its condition before the join.
func (tx *Tx) tooEarly(dagID int, was map[string]*catalog.Identity) (ids []int, _ error) {
	rows, err := tx.DB.DataUpdate.Query().Where(dataupdate.HasPendingWith(pendingupdate.DagID(dagID)), facts.Starting(dagID)).Order(dataupdate.ByID()).
		Select(dataupdate.FieldURI, dataupdate.FieldAt, dataupdate.FieldDataIntervalStart, dataupdate.FieldDataIntervalEnd).All(tx.Ctx)
	if len(rows) < 2 {
		return nil, err
	}
	d, err := tx.DB.Dag.Get(tx.Ctx, dagID)
	if err != nil {
		return nil, err
	}
	graph, err := tx.version(d.VersionID)
	if graph == nil || graph.OnDatasets == nil {
		return nil, err
	}
	matcher := plan.NewMatcher(graph)
	for _, row := range rows[:len(rows)-1] {
		identity := was[row.URI]
		if identity == nil {
			if identity, err = tx.Identity(row.URI); err != nil {
				return nil, err
			}
		}
		update := facts.Update(row, row.URI)
		update.Aliases = identity.URIs
		matcher.Add([]*plan.Update{update})
		if matcher.Next(func(plan.Interval) bool { return false }) == nil {
			ids = append(ids, row.ID)
		}
	}
	return ids, nil
}
