package datasets

import (
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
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

var (
	copyInserter        = store.NewInserter[ent.DataUpdate](dataupdate.Table, "", dataupdate.Columns...)
	pendingCopyInserter = store.NewInserter[ent.PendingUpdate](pendingupdate.Table, "",
		pendingupdate.FieldDagID, pendingupdate.FieldUpdateID, pendingupdate.FieldSince, pendingupdate.FieldDormant)
)

// copySharedUpdates follows a split. A task with several of the joined URIs as outlets recorded one update for them all,
// and each part gets its own. was has the dataset that each URI belonged to.
func (tx *Tx) copySharedUpdates(parts []string, was map[string]*catalog.Identity) error {
	identities, err := tx.distinct(parts)
	if err != nil {
		return err
	}
	ids, partOf := map[*catalog.Identity][]int{}, map[*catalog.Identity]map[string]int{}
	for _, part := range identities {
		whole := was[part.URIs[0]]
		ids[whole] = append(ids[whole], part.ID)
		if partOf[whole] == nil {
			partOf[whole] = map[string]int{}
		}
		for _, uri := range part.URIs {
			partOf[whole][uri] = part.ID
		}
	}
	for whole := range ids {
		updates, outlets, err := tx.sharedUpdates(ids[whole], partOf[whole])
		if err == nil {
			err = tx.copyUpdates(updates, outlets, partOf[whole])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sharedUpdates returns, oldest first, the updates of some datasets by tasks that have several of them as outlets.
// outlets has those for each update, by its ID.
func (tx *Tx) sharedUpdates(datasets []int, partOf map[string]int) (updates []*ent.DataUpdate, outlets map[int][]string, _ error) {
	byOutlet := dataupdate.And(dataupdate.DatasetIDIn(datasets...), dataupdate.CreatedBy(""))
	versions, err := tx.DB.DagRun.Query().Where(dagrun.HasUpdatesWith(byOutlet)).Unique(true).Select(dagrun.FieldVersionID).Ints(tx.Ctx)
	if err != nil {
		return nil, nil, err
	}
	outlets = map[int][]string{}
	for _, version := range sets.Distinct(versions) {
		graph, err := tx.version(version)
		if err != nil {
			return nil, nil, err
		} else if graph == nil {
			continue
		}
		for _, task := range graph.Tasks {
			uris := slices.DeleteFunc(slices.Clone(task.Outlets), func(uri string) bool { return partOf[uri] == 0 })
			if len(uris) < 2 {
				continue
			}
			found, err := tx.DB.DataUpdate.Query().Where(byOutlet, dataupdate.TaskName(task.Name), dataupdate.HasRunWith(dagrun.VersionID(version))).All(tx.Ctx)
			if err != nil {
				return nil, nil, err
			}
			for _, u := range found {
				updates, outlets[u.ID] = append(updates, u), uris
			}
		}
	}
	slices.SortFunc(updates, func(a, b *ent.DataUpdate) int { return a.ID - b.ID })
	return updates, outlets, nil
}

// copyUpdates gives each outlet that has no update from the same success a copy. The copy is pending for the DAGs that were to
// consume the original, and now listen to the copy's dataset and not to the original's.
func (tx *Tx) copyUpdates(updates []*ent.DataUpdate, outlets map[int][]string, partOf map[string]int) error {
	type write struct {
		dataset, run int
		task         string
		at           int64
	}
	writeOf := func(u *ent.DataUpdate, dataset int) write {
		return write{dataset, u.RunID, u.TaskName, u.At.UnixMicro()}
	}
	made := map[write]bool{}
	for _, u := range updates {
		made[writeOf(u, u.DatasetID)] = true
	}
	for chunk := range slices.Chunk(updates, store.Chunk) {
		var copies []*ent.DataUpdate
		var originals, datasets []int
		from := map[*ent.DataUpdate]*ent.DataUpdate{}
		for _, u := range chunk {
			for _, uri := range outlets[u.ID] {
				if key := writeOf(u, partOf[uri]); !made[key] {
					twin := new(*u)
					twin.ID, twin.DatasetID, twin.URI = 0, key.dataset, uri
					made[key], from[twin], copies = true, u, append(copies, twin)
					originals, datasets = append(originals, u.ID), append(datasets, u.DatasetID, key.dataset)
				}
			}
		}
		consumers, err := tx.consumersOf(sets.Distinct(datasets)...)
		if err != nil {
			return err
		}
		listens := func(dagID, dataset int) bool {
			return slices.ContainsFunc(consumers[dataset], func(c consumer) bool { return c.ID == dagID })
		}
		for _, twin := range copies {
			twin.PendingFor = nil
			for _, dagID := range from[twin].PendingFor {
				if listens(dagID, twin.DatasetID) {
					twin.PendingFor = append(twin.PendingFor, dagID)
				}
			}
		}
		if err := copyInserter.Insert(tx.Conn, copies...); err != nil {
			return err
		}
		rows, err := tx.DB.PendingUpdate.Query().Where(pendingupdate.UpdateIDIn(sets.Distinct(originals)...)).All(tx.Ctx)
		if err != nil {
			return err
		}
		pending := map[int][]*ent.PendingUpdate{}
		for _, row := range rows {
			pending[row.UpdateID] = append(pending[row.UpdateID], row)
		}
		var moved []*ent.PendingUpdate // announce drops the rows that these stand for
		for _, twin := range copies {
			for _, row := range pending[from[twin].ID] {
				if listens(row.DagID, twin.DatasetID) && !listens(row.DagID, from[twin].DatasetID) {
					moved = append(moved, &ent.PendingUpdate{DagID: row.DagID, UpdateID: twin.ID, Since: row.Since, Dormant: row.Dormant})
				}
			}
		}
		if err := pendingCopyInserter.Insert(tx.Conn, moved...); err != nil {
			return err
		}
	}
	return nil
}
