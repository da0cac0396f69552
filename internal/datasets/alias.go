package datasets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/datasetalias"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/slamiss"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/store"
)

var aliasInserter = store.NewInserter[ent.DatasetAlias](datasetalias.Table, "ON CONFLICT DO NOTHING",
	datasetalias.FieldAlias, datasetalias.FieldURI, datasetalias.FieldDeclared)

// Join stores the aliases that symlinks facets give, and reports whether any is new.
func (tx *Tx) Join(aliases []*ent.DatasetAlias) (anyNew bool, _ error) {
	count, err := aliasInserter.Count(tx.Conn, aliases...)
	if err != nil {
		return false, fmt.Errorf("store aliases: %w", err)
	} else if count == 0 {
		return false, nil
	}
	var uris []string
	for _, row := range aliases {
		uris = append(uris, row.URI, row.Alias)
	}
	changed, err := tx.regroup(uris, false)
	if err != nil {
		return false, err
	}
	return true, tx.describe(changed, regrouped)
}

// RemoveAlias takes a URI out of the dataset that symlinks have made it part of.
func (s *Service) RemoveAlias(ctx context.Context, alias string) (err error) {
	if err := authz.Require(ctx, authz.Author, authz.Everything); err != nil {
		return err
	}
	if alias, err = dataseturi.Normalize(alias); err != nil {
		return api.Errorf(api.BadInput, "%s", err)
	}
	return s.WriteAlone(ctx, func(tx *Tx) error {
		its := datasetalias.Or(datasetalias.Alias(alias), datasetalias.URI(alias))
		declared, err := tx.DB.DatasetAlias.Query().Where(its, datasetalias.Declared(true)).First(ctx)
		if err == nil {
			return api.Errorf(api.Conflict, "the document of %s declares the alias %s: remove it there", declared.URI, declared.Alias)
		} else if !ent.IsNotFound(err) {
			return err
		}
		count, err := tx.DB.DatasetAlias.Delete().Where(its).Exec(ctx)
		if err != nil {
			return err
		} else if count == 0 {
			return api.Errorf(api.NotFound, "no alias joins %s to another URI", alias)
		}
		changed, err := tx.regroup([]string{alias}, true)
		if err != nil {
			return err
		}
		// Outdate has the intake forget that it has stored these aliases.
		return errors.Join(tx.describe(changed, regrouped), tx.Audit("removeDatasetAlias", "", alias), tx.Outdate())
	})
}

// regroup makes the datasets that have some URIs agree with the stored aliases, and returns the main URIs of those that changed.
// The URIs must include both ends of each new alias. removed says that an alias has gone.
func (tx *Tx) regroup(uris []string, removed bool) (changed []string, _ error) {
	old, err := tx.distinct(uris)
	if len(old) == 0 {
		return nil, err
	}
	was := map[string]*catalog.Identity{}
	for _, identity := range old {
		for _, uri := range identity.URIs {
			was[uri] = identity
		}
	}
	members, graph := slices.Sorted(maps.Keys(was)), lineage.New()
	for chunk := range slices.Chunk(members, store.Chunk) {
		aliases, err := tx.DB.DatasetAlias.Query().Where(datasetalias.URIIn(chunk...)).All(tx.Ctx)
		if err != nil {
			return nil, fmt.Errorf("read aliases: %w", err)
		}
		for _, row := range aliases {
			graph.PutAlias(row.Alias, row.URI)
		}
	}
	groups := map[string][]string{}
	for _, uri := range members {
		groups[graph.MainURI(uri)] = append(groups[graph.MainURI(uri)], uri)
		delete(tx.identities, uri)
	}
	tx.ForgetConsumers()
	tx.ForgetUpdates()
	for _, main := range slices.Sorted(maps.Keys(groups)) {
		before := was[main]
		if before.URIs[0] == main && len(before.URIs) == len(groups[main]) && !slices.ContainsFunc(groups[main], func(uri string) bool { return was[uri] != before }) {
			continue
		}
		if err := tx.gather(main, groups[main], was); err != nil {
			return nil, fmt.Errorf("give %s its aliases: %w", main, err)
		}
		changed = append(changed, main)
	}
	state, announced, settle := api.Joined, changed, tx.keepPendingDormant
	if removed {
		state, settle = api.Split, tx.copySharedUpdates
	}
	if err := settle(changed, was); err != nil {
		return nil, fmt.Errorf("sort out the updates of %s: %w", members[0], err)
	}
	if changed == nil { // the dataset is as it was, but the lineage graph has to learn of the alias all the same
		announced = old[0].URIs[:1]
	}
	for _, main := range announced {
		if err := tx.announce(main, state); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

var (
	countLastUpdate = store.NewStatement(`UPDATE datasets SET last_update_id = coalesce((SELECT max(u.id) FROM data_updates u WHERE u.dataset_id = datasets.id), 0) WHERE id = ?`)

	dropUnheard = store.NewStatement(`DELETE FROM pending_updates WHERE EXISTS (SELECT 1 FROM data_updates u WHERE u.id = pending_updates.update_id AND u.dataset_id = ?
		AND NOT EXISTS (SELECT 1 FROM dependencies x WHERE x.dataset_id = u.dataset_id AND x.kind = '` + string(api.DatasetLink) + `' AND x.dag_id = pending_updates.dag_id))`)
)

// gather makes one dataset of some URIs, with all that was recorded under them.
func (tx *Tx) gather(main string, uris []string, was map[string]*catalog.Identity) (err error) {
	id := was[main].Rows[main]
	var aliasRows []int
	moving := map[*catalog.Identity][]string{}
	for _, uri := range uris {
		if was[uri].ID != id {
			moving[was[uri]] = append(moving[was[uri]], uri)
			if uri != main {
				aliasRows = append(aliasRows, was[uri].Rows[uri])
			}
		}
	}
	for from, uris := range moving {
		for chunk := range slices.Chunk(uris, store.Chunk/2) {
			keys := make([]func(*sql.Selector), len(chunk))
			for i, uri := range chunk {
				keys[i] = slamiss.KeyHasPrefix(MissKey(from.Rows[uri]))
			}
			err = errors.Join(err,
				tx.DB.DataUpdate.Update().Where(dataupdate.DatasetID(from.ID), dataupdate.URIIn(chunk...)).SetDatasetID(id).Exec(tx.Ctx),
				tx.DB.Dependency.Update().Where(dependency.DatasetID(from.ID), dependency.URIIn(chunk...)).SetDatasetID(id).Exec(tx.Ctx),
				tx.DB.SlaMiss.Update().Where(slamiss.DatasetID(from.ID), sql.OrPredicates(keys...)).SetDatasetID(id).Exec(tx.Ctx))
		}
		if slices.Contains(uris, from.URIs[0]) { // its row no longer stands for a dataset
			err = errors.Join(err, tx.Conn.Exec(deleteColumns, int64(from.ID)), tx.DB.Dataset.Update().Where(dataset.ID(from.ID)).
				SetDescription("").SetOwner("").SetOwnerDag("").ClearTags().SetSchemaDigest("").SetLastUpdateID(0).Exec(tx.Ctx))
		}
	}
	for chunk := range slices.Chunk(aliasRows, store.Chunk) {
		err = errors.Join(err, tx.DB.Dataset.Update().Where(dataset.IDIn(chunk...)).SetMainID(id).Exec(tx.Ctx))
	}
	return errors.Join(err, tx.DB.Dataset.Update().Where(dataset.ID(id)).ClearMainID().Exec(tx.Ctx))
}

// MissKey begins the key of each miss of a promise about the URI that has a row. It stays the same as aliases come and go.
func MissKey(rowID int) string { return fmt.Sprint(rowID, " ") }

// announce finishes a join or a split, once all rows have moved, and has those who listen to the dataset or wait for it look again.
func (tx *Tx) announce(main, state string) error {
	identity, err := tx.Identity(main)
	if err != nil {
		return err
	}
	err = tx.Conn.Exec(countLastUpdate, int64(identity.ID))
	if state == api.Split {
		err = errors.Join(err, tx.Conn.Exec(dropUnheard, int64(identity.ID)))
	}
	if err != nil {
		return err
	}
	consumers, err := tx.consumersOf(identity.ID)
	if err != nil {
		return err
	}
	aliases, err := tx.Aliases(main)
	if err != nil {
		return err
	}
	e := &api.Event{Kind: api.DatasetChangeEvent, State: state, DatasetURI: main, MapIndex: -1, Detail: &api.EventDetail{}, Message: main + " now has no other URI"}
	if len(aliases) > 0 {
		e.Message = main + " is now the same dataset as " + strings.Join(aliases, ", ")
	}
	for _, c := range consumers[identity.ID] {
		e.Detail.Consumers = append(e.Detail.Consumers, c.Name)
	}
	return tx.emit(e)
}
