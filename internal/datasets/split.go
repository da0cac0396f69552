package datasets

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/joblink"
	"github.com/freshet-dev/freshet/ent/outsiderun"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

var (
	copyInserter        = store.NewInserter[ent.DataUpdate](dataupdate.Table, "", dataupdate.Columns...)
	pendingCopyInserter = store.NewInserter[ent.PendingUpdate](pendingupdate.Table, "",
		pendingupdate.FieldDagID, pendingupdate.FieldUpdateID, pendingupdate.FieldSince, pendingupdate.FieldDormant)
	inputCopyInserter = store.NewInserter[ent.RunInput](runinput.Table, "", runinput.Columns...)
	inputMover        = store.NewUpdater[ent.RunInput](runinput.Table, []string{runinput.FieldUpdateID})
)

// copySharedUpdates follows a split. A task or an outside job that wrote several of the joined URIs recorded one update for
// them all, and each part gets its own. was has the dataset that each URI belonged to.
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
		if err != nil {
			return err
		}
		reported, err := tx.sharedReports(ids[whole], partOf[whole], outlets)
		if err != nil {
			return err
		}
		updates = append(updates, reported...)
		slices.SortFunc(updates, func(a, b *ent.DataUpdate) int { return a.ID - b.ID })
		if err := tx.copyUpdates(updates, outlets, partOf[whole]); err != nil {
			return err
		}
		if err := tx.forgetUnheard(ids[whole]); err != nil {
			return err
		}
	}
	return nil
}

// sharedUpdates returns the updates of some datasets by tasks that have several of them as outlets.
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
	return updates, outlets, nil
}

// ReportedKey begins the key of an outside run's updates. Its UUID follows.
const ReportedKey = "openlineage "

// sharedReports is sharedUpdates for outside runs, and adds to outlets.
func (tx *Tx) sharedReports(datasets []int, partOf map[string]int, outlets map[int][]string) (shared []*ent.DataUpdate, _ error) {
	parts := map[string]map[int]bool{} // by job
	for chunk := range slices.Chunk(slices.Collect(maps.Keys(partOf)), store.Chunk) {
		links, err := tx.DB.JobLink.Query().Where(joblink.URIIn(chunk...), joblink.Output(true)).Select(joblink.FieldJob, joblink.FieldURI).All(tx.Ctx)
		if err != nil {
			return nil, err
		}
		for _, link := range links {
			if parts[link.Job] == nil {
				parts[link.Job] = map[int]bool{}
			}
			parts[link.Job][partOf[link.URI]] = true
		}
	}
	maps.DeleteFunc(parts, func(_ string, written map[int]bool) bool { return len(written) < 2 })
	for job := range parts {
		updates, err := tx.DB.DataUpdate.Query().Where(dataupdate.DatasetIDIn(datasets...), dataupdate.CreatedBy(job), dataupdate.KeyHasPrefix(ReportedKey)).All(tx.Ctx)
		if err != nil {
			return nil, err
		}
		for chunk := range slices.Chunk(updates, store.Chunk) {
			if err := tx.readOutputs(chunk, partOf, outlets); err != nil {
				return nil, err
			}
		}
		shared = append(shared, updates...)
	}
	return shared, nil
}

// readOutputs gives outlets those of some URIs that the outside run of each update wrote.
func (tx *Tx) readOutputs(updates []*ent.DataUpdate, among map[string]int, outlets map[int][]string) error {
	byRun := map[string]*ent.DataUpdate{}
	for _, u := range updates {
		byRun[strings.TrimPrefix(u.Key, ReportedKey)] = u
	}
	rows, err := tx.DB.OutsideRun.Query().Where(outsiderun.UUIDIn(slices.Collect(maps.Keys(byRun))...)).All(tx.Ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		run, err := openlineage.Decode[openlineage.Run](row.Merged)
		if err != nil {
			return err
		}
		outlets[byRun[row.UUID].ID] = slices.DeleteFunc(slices.Sorted(maps.Keys(run.Outputs)), func(uri string) bool {
			return among[uri] == 0 || run.Outputs[uri].Dropped() || run.Updated.Lacks(uri)
		})
	}
	return nil
}

// twin is the copy of an update for another dataset.
type twin struct{ copy, original *ent.DataUpdate }

// copyUpdates gives each outlet that has no update from the same write a copy.
func (tx *Tx) copyUpdates(updates []*ent.DataUpdate, outlets map[int][]string, partOf map[string]int) error {
	type write struct {
		dataset, run int
		task, key    string
		at           int64
	}
	writeOf := func(u *ent.DataUpdate, dataset int) write {
		if u.Key != "" {
			return write{dataset: dataset, key: u.Key}
		}
		return write{dataset, u.RunID, u.TaskName, "", u.At.UnixMicro()}
	}
	made := map[write]bool{}
	for _, u := range updates {
		made[writeOf(u, u.DatasetID)] = true
	}
	var twins []twin
	for _, u := range updates {
		for _, uri := range outlets[u.ID] {
			if key := writeOf(u, partOf[uri]); !made[key] {
				one := twin{new(*u), u}
				one.copy.ID, one.copy.DatasetID, one.copy.URI = 0, key.dataset, uri
				made[key], twins = true, append(twins, one)
			}
		}
	}
	if len(twins) == 0 {
		return nil
	}
	links, err := tx.linksOf(sets.Distinct(slices.Collect(maps.Values(partOf))))
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(twins, store.Chunk) {
		if err := tx.storeTwins(chunk, links); err != nil {
			return err
		}
	}
	return nil
}

// link is that a DAG listens to a dataset, or needs it.
type link struct {
	dag, dataset int
	kind         api.LinkKind
}

func (tx *Tx) linksOf(datasets []int) (map[link]bool, error) {
	rows, err := tx.DB.Dependency.Query().Where(dependency.DatasetIDIn(datasets...)).All(tx.Ctx)
	links := map[link]bool{}
	for _, row := range rows {
		links[link{row.DagID, row.DatasetID, row.Kind}] = true
	}
	return links, err
}

// storeTwins makes each copy what the original is to the DAGs that name the copy's dataset: pending, or an input of their runs.
// So a clear or a rewrite of either dataset reaches its own consumers.
func (tx *Tx) storeTwins(twins []twin, links map[link]bool) error {
	var copies []*ent.DataUpdate
	copiesOf, datasetOf := map[int][]*ent.DataUpdate{}, map[int]int{}
	for _, one := range twins {
		id := one.original.ID
		copies, copiesOf[id], datasetOf[id] = append(copies, one.copy), append(copiesOf[id], one.copy), one.original.DatasetID
	}
	if err := copyInserter.Insert(tx.Conn, copies...); err != nil {
		return err
	}
	originals := slices.Collect(maps.Keys(copiesOf))
	pending, err := tx.DB.PendingUpdate.Query().Where(pendingupdate.UpdateIDIn(originals...)).All(tx.Ctx)
	if err != nil {
		return err
	}
	var alsoPending []*ent.PendingUpdate // announce drops the originals' rows for the DAGs that do not listen to them
	for _, row := range pending {
		for _, u := range copiesOf[row.UpdateID] {
			if links[link{row.DagID, u.DatasetID, api.DatasetLink}] {
				alsoPending = append(alsoPending, &ent.PendingUpdate{DagID: row.DagID, UpdateID: u.ID, Since: row.Since, Dormant: row.Dormant})
			}
		}
	}
	inputs, err := tx.DB.RunInput.Query().Where(runinput.UpdateIDIn(originals...)).WithRun(func(q *ent.DagRunQuery) { q.Select(dagrun.FieldDagID) }).All(tx.Ctx)
	if err != nil {
		return err
	}
	var moved, added []*ent.RunInput
	for _, in := range inputs {
		named := func(dataset int) bool { return links[link{in.Edges.Run.DagID, dataset, in.Kind}] }
		inUse := named(datasetOf[in.UpdateID])
		for _, u := range copiesOf[in.UpdateID] {
			other := new(*in)
			other.UpdateID = u.ID
			switch {
			case !named(u.DatasetID):
			case inUse:
				other.ID, added = 0, append(added, other)
			default:
				moved, inUse = append(moved, other), true
			}
		}
	}
	return errors.Join(pendingCopyInserter.Insert(tx.Conn, alsoPending...), inputMover.Set(tx.Conn, moved...), inputCopyInserter.Insert(tx.Conn, added...))
}

// forgetUnheard keeps the withdrawn updates of some datasets from becoming pending again for DAGs that do not listen to them.
func (tx *Tx) forgetUnheard(datasets []int) error {
	updates, err := tx.DB.DataUpdate.Query().Where(dataupdate.DatasetIDIn(datasets...), dataupdate.PendingForNotNil()).
		Select(dataupdate.FieldDatasetID, dataupdate.FieldPendingFor).All(tx.Ctx)
	if len(updates) == 0 {
		return err
	}
	links, err := tx.linksOf(datasets)
	for _, u := range updates {
		heard := slices.DeleteFunc(u.PendingFor, func(dagID int) bool { return !links[link{dagID, u.DatasetID, api.DatasetLink}] })
		err = errors.Join(err, tx.Later.DataUpdate.Update().Where(dataupdate.ID(u.ID)).SetPendingFor(heard).Exec(tx.Ctx))
	}
	return err
}
