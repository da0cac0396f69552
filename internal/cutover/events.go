package cutover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

const eventsAtOnce = 200

// eventKeyPrefix starts the key of an imported update.
const eventKeyPrefix = "airflow event "

// located is where one of Airflow's events stands here.
type located struct {
	uri       string // as it is written here; empty if it is not a valid one
	datasetID int    // 0 if there is no such dataset yet
	key       string
	row       *ent.DataUpdate
}

// locate finds the datasets and updates of some events. With create, it makes the datasets that do not exist.
func (tx *Tx) locate(refs []api.EventRef, create bool) ([]located, error) {
	found := make([]located, len(refs))
	var uris, keys []string
	for i, ref := range refs {
		if uri, err := dataseturi.Normalize(ref.URI); err == nil {
			found[i] = located{uri: uri, key: eventKeyPrefix + commit.Storable(ref.Key)}
			uris, keys = append(uris, uri), append(keys, found[i].key)
		}
	}
	uris = sets.Distinct(uris)
	if create {
		if err := tx.datasets.Load(uris...); err != nil {
			return nil, err
		}
	}
	identities, err := catalog.Identities(tx.Ctx, tx.DB, uris)
	if err != nil {
		return nil, err
	}
	var ids []int
	for _, identity := range identities {
		ids = append(ids, identity.ID)
	}
	rows, err := tx.DB.DataUpdate.Query().Where(dataupdate.DatasetIDIn(ids...), dataupdate.KeyIn(keys...)).All(tx.Ctx)
	byKey := map[string]*ent.DataUpdate{}
	for _, row := range rows {
		byKey[row.Key] = row
	}
	for i := range found {
		if identity := identities[found[i].uri]; identity != nil {
			found[i].datasetID, found[i].row = identity.ID, byKey[found[i].key]
		}
	}
	return found, err
}

var (
	updateInserter = store.NewInserter[ent.DataUpdate](dataupdate.Table, "", dataupdate.Columns...)
	updateLinker   = store.NewUpdater[ent.DataUpdate](dataupdate.Table, []string{dataupdate.FieldKey, dataupdate.FieldRunID, dataupdate.FieldTaskName, dataupdate.FieldCreatedBy})
	inputInserter  = store.NewInserter[ent.RunInput](runinput.Table, "", runinput.FieldRunID, runinput.FieldKind, runinput.FieldSourceRunID,
		runinput.FieldSourceTaskName, runinput.FieldUpdateID, runinput.FieldAt)
)

// storeEvents makes an update of each event, pending for no one, and records which runs made and consumed it.
func (tx *Tx) storeEvents(events []api.ImportedEvent, dryRun bool, report *api.ImportReport) error {
	var eventRefs []api.EventRef
	var runRefs []api.RunRef
	for _, e := range events {
		eventRefs, runRefs = append(eventRefs, e.EventRef), append(runRefs, e.Consumers...)
		if e.Producer != nil {
			runRefs = append(runRefs, *e.Producer)
		}
	}
	places, err := tx.locate(eventRefs, !dryRun)
	if err != nil {
		return err
	}
	runs, err := tx.importedRuns(runRefs)
	if err != nil {
		return err
	}
	tracked, err := tx.trackedUpdates(runs)
	if err != nil {
		return err
	}
	var fresh, linked []*ent.DataUpdate
	for i, e := range events {
		place := &places[i]
		if place.uri == "" {
			report.Notes = append(report.Notes, fmt.Sprintf("the events of %.200q were left out, since that cannot name a dataset here", e.URI))
			continue
		}
		row := updateOf(e, *place, runs)
		if made := (outlet{row.RunID, row.DatasetID, row.TaskName}); place.row == nil && tracked[made] != nil {
			place.row = tracked[made]
			delete(tracked, made)
		}
		switch {
		case place.row == nil:
			place.row, fresh = row, append(fresh, row)
		case place.row.Key == "" || place.row.RunID == 0 && row.RunID != 0:
			row.ID = place.row.ID
			place.row, linked = row, append(linked, row)
		}
	}
	report.Events += len(fresh)
	if dryRun {
		return nil
	}
	tx.datasets.ForgetUpdates()
	if err := cmp.Or(updateInserter.Insert(tx.Conn, fresh...), updateLinker.Set(tx.Conn, linked...)); err != nil {
		return fmt.Errorf("store dataset events: %w", err)
	}
	if err := tx.storeInputs(events, places, runs); err != nil {
		return fmt.Errorf("record which runs consumed dataset events: %w", err)
	}
	return tx.announce(fresh)
}

func updateOf(e api.ImportedEvent, place located, runs map[runName]*ent.DagRun) *ent.DataUpdate {
	at := stored(e.At)
	row := &ent.DataUpdate{DatasetID: place.datasetID, URI: place.uri, Key: place.key, At: at, DataIntervalStart: at, DataIntervalEnd: at, CreatedBy: source}
	if len(e.Details) <= datasets.MaxDetails {
		row.Details = e.Details
	}
	if e.Producer == nil {
		return row
	}
	if run := runs[runName{e.Producer.Dag, e.Producer.Name}]; run != nil {
		row.RunID, row.TaskName, row.CreatedBy = run.ID, commit.Storable(e.Task), ""
		row.DataIntervalStart, row.DataIntervalEnd = run.DataIntervalStart, run.DataIntervalEnd
	}
	return row
}

// outlet is a dataset as one task of one run writes it.
type outlet struct {
	runID, datasetID int
	task             string
}

// trackedUpdates returns the updates that some runs made while OpenLineage told of them. Airflow's event for one is the same update.
func (tx *Tx) trackedUpdates(runs map[runName]*ent.DagRun) (map[outlet]*ent.DataUpdate, error) {
	var replaced []int
	for _, run := range runs {
		if run.Revision > 0 && untouched(run) {
			replaced = append(replaced, run.ID)
		}
	}
	found := map[outlet]*ent.DataUpdate{}
	for ids := range slices.Chunk(replaced, store.Chunk) {
		rows, err := tx.DB.DataUpdate.Query().Where(dataupdate.RunIDIn(ids...), dataupdate.KeyIsNil(), dataupdate.WithdrawnAtIsNil()).All(tx.Ctx)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			found[outlet{row.RunID, row.DatasetID, row.TaskName}] = row
		}
	}
	return found, nil
}

// storeInputs records the consumers of events. An event that came through an alias is here twice, and counts for a DAG under
// the dataset that the DAG names.
func (tx *Tx) storeInputs(events []api.ImportedEvent, places []located, runs map[runName]*ent.DagRun) error {
	var updateIDs, datasetIDs []int
	for i, place := range places {
		if place.row != nil && len(events[i].Consumers) > 0 {
			updateIDs, datasetIDs = append(updateIDs, place.row.ID), append(datasetIDs, place.datasetID)
		}
	}
	if len(updateIDs) == 0 {
		return nil
	}
	inputs, err := tx.DB.RunInput.Query().Where(runinput.UpdateIDIn(updateIDs...)).All(tx.Ctx)
	if err != nil {
		return err
	}
	links, err := tx.DB.Dependency.Query().Where(dependency.DatasetIDIn(sets.Distinct(datasetIDs)...), dependency.KindEQ(api.DatasetLink)).All(tx.Ctx)
	if err != nil {
		return err
	}
	consumed, listens := map[[2]int]bool{}, map[[2]int]bool{}
	for _, input := range inputs {
		consumed[[2]int{input.RunID, input.UpdateID}] = true
	}
	for _, link := range links {
		listens[[2]int{link.DagID, link.DatasetID}] = true
	}
	var rows []*ent.RunInput
	for i, place := range places {
		for _, ref := range events[i].Consumers {
			run := runs[runName{ref.Dag, ref.Name}]
			if run != nil && place.row != nil && listens[[2]int{run.DagID, place.datasetID}] && !consumed[[2]int{run.ID, place.row.ID}] {
				rows = append(rows, &ent.RunInput{RunID: run.ID, Kind: api.DatasetLink, SourceRunID: place.row.RunID, SourceTaskName: place.row.TaskName,
					UpdateID: place.row.ID, At: run.CreatedAt})
			}
		}
	}
	return inputInserter.Insert(tx.Conn, rows...)
}

// announce gives the datasets of some new updates their latest, and wakes what waits for them.
func (tx *Tx) announce(fresh []*ent.DataUpdate) error {
	latest := map[int]*ent.DataUpdate{}
	for _, row := range fresh {
		latest[row.DatasetID] = row
	}
	for _, id := range slices.Sorted(maps.Keys(latest)) {
		last := latest[id]
		before, err := tx.DB.DataUpdate.Query().Where(dataupdate.DatasetID(id), dataupdate.IDLT(fresh[0].ID)).Order(ent.Desc(dataupdate.FieldID)).First(tx.Ctx)
		if before != nil && before.At.After(last.At) {
			last, err = tx.moveToEnd(before)
		}
		if ent.MaskNotFound(err) != nil {
			return fmt.Errorf("keep the latest update of %s last: %w", latest[id].URI, err)
		}
		if err := tx.Later.Dataset.Update().Where(dataset.ID(id)).SetLastUpdateID(last.ID).Exec(tx.Ctx); err != nil {
			return err
		}
		if err := tx.emit(&api.Event{Kind: api.DatasetChangeEvent, State: api.Imported, DatasetURI: last.URI, Detail: &api.EventDetail{}}); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) emit(e *api.Event) (err error) {
	e.MapIndex = -1
	e.Detail.Aliases, err = tx.datasets.Aliases(e.DatasetURI)
	tx.Emit(e)
	return err
}

// moveToEnd gives an update a new ID, after older ones have been stored behind it. Freshness takes the highest ID for the latest.
func (tx *Tx) moveToEnd(old *ent.DataUpdate) (*ent.DataUpdate, error) {
	consumers, err := tx.DB.PendingUpdate.Query().Where(pendingupdate.UpdateID(old.ID)).WithDag().All(tx.Ctx)
	if err != nil {
		return nil, err
	}
	moved := new(*old)
	moved.ID = 0
	if err := updateInserter.Insert(tx.Conn, moved); err != nil {
		return nil, err
	}
	err = cmp.Or(
		tx.Later.RunInput.Update().Where(runinput.UpdateID(old.ID)).SetUpdateID(moved.ID).Exec(tx.Ctx),
		tx.Later.PendingUpdate.Update().Where(pendingupdate.UpdateID(old.ID)).SetUpdateID(moved.ID).Exec(tx.Ctx))
	if err == nil {
		_, err = tx.Later.DataUpdate.Delete().Where(dataupdate.ID(old.ID)).Exec(tx.Ctx)
	}
	if err != nil || len(consumers) == 0 {
		return moved, err
	}
	detail := &api.EventDetail{Interval: &plan.Interval{Start: old.DataIntervalStart, End: old.DataIntervalEnd}}
	for _, c := range consumers {
		detail.Consumers = append(detail.Consumers, c.Edges.Dag.Name)
	}
	return moved, tx.emit(&api.Event{Kind: api.DatasetEvent, State: api.Revised, DatasetURI: old.URI, Detail: detail})
}
