package datasets

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// draftUpdate is an update on its way to being stored.
type draftUpdate struct {
	UpdateSpec
	datasetID int
	id        int // 0 until it is stored
}

// recordOne is Record for one.
func (tx *Tx) recordOne(spec UpdateSpec) (int, error) {
	ids, err := tx.Record(spec)
	if err != nil {
		return 0, err
	}
	return ids[0], nil
}

// Record stores updates, makes each pending for the DAGs that its dataset starts, and returns their IDs.
func (tx *Tx) Record(specs ...UpdateSpec) ([]int, error) {
	drafts, distinct, err := tx.draftUpdates(specs)
	if err != nil {
		return nil, err
	}
	if err := tx.findKeyed(slices.Clone(distinct)); err != nil {
		return nil, err
	}
	var fresh []*draftUpdate
	for _, u := range distinct {
		if u.id == 0 {
			fresh = append(fresh, u)
		} else if err := tx.reachAliases(u); err != nil {
			return nil, fmt.Errorf("give an update of %s to the consumers of its aliases: %w", u.URI, err)
		}
	}
	for chunk := range slices.Chunk(fresh, tx.Conn.BulkRows()) {
		if err := tx.storeUpdates(chunk); err != nil {
			return nil, err
		}
	}
	ids := make([]int, len(specs))
	for i, u := range drafts {
		ids[i] = u.id
	}
	return ids, nil
}

type updateKey struct {
	datasetID int
	key       string
}

// draftUpdates returns a draft for each update, and then each draft once: updates with one dataset and key share theirs.
func (tx *Tx) draftUpdates(specs []UpdateSpec) (drafts, distinct []*draftUpdate, _ error) {
	keyed := map[updateKey]*draftUpdate{}
	for _, spec := range specs {
		if err := spec.check(); err != nil {
			return nil, nil, err
		}
		identity, err := tx.Identity(spec.URI)
		if err != nil {
			return nil, nil, err
		}
		key := updateKey{identity.ID, spec.Key}
		if keyed[key] == nil || spec.Key == "" {
			keyed[key] = &draftUpdate{UpdateSpec: spec, datasetID: identity.ID}
			distinct = append(distinct, keyed[key])
		}
		drafts = append(drafts, keyed[key])
	}
	return drafts, distinct, nil
}

// reachAliases makes a stored update pending for the DAGs that listen to none of the URIs that it has reached.
func (tx *Tx) reachAliases(u *draftUpdate) error {
	if u.Reached == nil || u.Producer != nil && u.Producer.Quiet {
		return nil
	}
	consumers, err := tx.consumersOf(u.datasetID)
	if err != nil {
		return err
	}
	e := &api.Event{Kind: api.DatasetEvent, State: api.Revised, DatasetURI: u.URI, MapIndex: -1, Detail: &api.EventDetail{Interval: &u.Interval}}
	for _, c := range consumers[u.datasetID] {
		if slices.ContainsFunc(c.uris, func(uri string) bool { return slices.Contains(u.Reached, uri) }) {
			continue
		}
		owed, err := tx.DB.DataUpdate.Query().Where(dataupdate.ID(u.id), dataupdate.WithdrawnAtIsNil(),
			dataupdate.Not(dataupdate.HasInputsWith(runinput.HasRunWith(dagrun.DagID(c.ID))))).Exist(tx.Ctx)
		if err == nil && owed {
			e.Detail.Consumers, err = append(e.Detail.Consumers, c.Name), tx.Pend(c.ID, []int{u.id})
		}
		if err != nil {
			return err
		}
	}
	if e.Detail.Consumers == nil {
		return nil
	}
	return tx.emit(e)
}

// findKeyed gives their IDs to those drafts whose key has been used.
func (tx *Tx) findKeyed(drafts []*draftUpdate) error {
	for chunk := range slices.Chunk(slices.DeleteFunc(drafts, func(u *draftUpdate) bool { return u.Key == "" }), tx.Conn.BulkRows()) {
		byKey := map[updateKey]*draftUpdate{}
		var matches []predicate.DataUpdate
		for _, u := range chunk {
			byKey[updateKey{u.datasetID, u.Key}] = u
			matches = append(matches, dataupdate.And(dataupdate.DatasetID(u.datasetID), dataupdate.Key(u.Key)))
		}
		found, err := tx.DB.DataUpdate.Query().Where(dataupdate.Or(matches...)).Select(dataupdate.FieldDatasetID, dataupdate.FieldKey).All(tx.Ctx)
		if err != nil {
			return fmt.Errorf("look for repeated updates: %w", err)
		}
		for _, row := range found {
			u := byKey[updateKey{row.DatasetID, row.Key}]
			u.id = min(cmp.Or(u.id, row.ID), row.ID) // there are several if datasets that had seen the key were joined
		}
	}
	return nil
}

var updateInserter = store.NewInserter[ent.DataUpdate](dataupdate.Table, "", dataupdate.FieldID, dataupdate.FieldDatasetID, dataupdate.FieldURI, dataupdate.FieldAt,
	dataupdate.FieldDataIntervalStart, dataupdate.FieldDataIntervalEnd, dataupdate.FieldClaims, dataupdate.FieldDetails, dataupdate.FieldKey,
	dataupdate.FieldRunID, dataupdate.FieldTaskName, dataupdate.FieldCreatedBy)

var lastUpdateSetter = store.NewUpdater[ent.Dataset](dataset.Table, []string{dataset.FieldLastUpdateID})

func (tx *Tx) storeUpdates(drafts []*draftUpdate) error {
	rows := make([]*ent.DataUpdate, len(drafts))
	for i, u := range drafts {
		rows[i] = u.row(tx.Now)
	}
	if err := updateInserter.Insert(tx.Conn, rows...); err != nil {
		return fmt.Errorf("record an update of %s: %w", drafts[0].URI, err)
	}
	ids, latest := make([]int, len(rows)), map[int]*ent.Dataset{}
	for i, row := range rows {
		ids[i], latest[row.DatasetID] = row.DatasetID, &ent.Dataset{ID: row.DatasetID, LastUpdateID: row.ID}
	}
	if err := lastUpdateSetter.Set(tx.Conn, slices.Collect(maps.Values(latest))...); err != nil {
		return fmt.Errorf("record an update of %s: %w", drafts[0].URI, err)
	}
	consumers, err := tx.consumersOf(ids...)
	if err != nil {
		return err
	}
	var pending []*ent.PendingUpdate
	for i, u := range drafts {
		u.id = rows[i].ID
		wanting, err := tx.wanting(u, rows[i], consumers[u.datasetID])
		if err != nil {
			return err
		}
		e := &api.Event{Kind: api.DatasetEvent, MapIndex: -1}
		if u.Producer != nil {
			e = new(u.Producer.Event)
		}
		e.DatasetURI, e.Detail = u.URI, &api.EventDetail{Interval: &plan.Interval{Start: rows[i].DataIntervalStart, End: rows[i].DataIntervalEnd}}
		for _, c := range wanting {
			pending, e.Detail.Consumers = append(pending, &ent.PendingUpdate{DagID: c.ID, UpdateID: u.id, Since: tx.Now}), append(e.Detail.Consumers, c.Name)
		}
		if e.Detail.Aliases, err = tx.Aliases(u.URI); err != nil {
			return err
		}
		fact := facts.Update(rows[i], u.URI)
		fact.Aliases, e.Fact = e.Detail.Aliases, fact
		tx.rememberUpdate(rows[i], e, wanting)
		tx.Emit(e)
	}
	return pendingInserter.Insert(tx.Conn, pending...)
}

var pendingInserter = store.NewInserter[ent.PendingUpdate](pendingupdate.Table, "ON CONFLICT DO NOTHING",
	pendingupdate.FieldDagID, pendingupdate.FieldUpdateID, pendingupdate.FieldSince)

func (u *draftUpdate) row(now time.Time) *ent.DataUpdate {
	row, interval := &ent.DataUpdate{DatasetID: u.datasetID, URI: u.URI, At: now, Key: u.Key, CreatedBy: u.By}, u.Interval
	if len(u.Details) > 0 && string(u.Details) != "null" {
		row.Details = u.Details
	}
	if by := u.Producer; by != nil {
		row.RunID, row.TaskName = by.Event.RunID, by.Event.TaskName
		if u.Interval.Equal(by.Interval) {
			row.Claims = by.Claims
		}
		if len(row.Claims) > 0 {
			interval = plan.Hull(row.Claims...)
		}
	}
	row.DataIntervalStart, row.DataIntervalEnd = interval.Start.UTC().Truncate(time.Microsecond), interval.End.UTC().Truncate(time.Microsecond)
	return row
}

// consumer is a DAG that a dataset starts.
type consumer struct {
	DatasetID int    `json:"dataset_id"`
	ID        int    `json:"id"`
	Name      string `json:"name"`
	URI       string `json:"uri"`

	uris []string // all by which it names the dataset
}

// consumersOf returns a map that has the consumers of some datasets. It may change the list.
func (tx *Tx) consumersOf(ids ...int) (map[int][]consumer, error) {
	ids = slices.DeleteFunc(ids, func(id int) bool { return tx.consumers[id] != nil })
	if len(ids) == 0 {
		return tx.consumers, nil
	}
	var found []consumer
	err := tx.DB.Dependency.Query().Where(dependency.DatasetIDIn(ids...), dependency.KindEQ(api.DatasetLink)).Modify(func(s *sql.Selector) {
		dags := sql.Table(entdag.Table).As("g")
		s.Join(dags).On(s.C(dependency.FieldDagID), dags.C(entdag.FieldID)).
			Select(s.C(dependency.FieldDatasetID), dags.C(entdag.FieldID), dags.C(entdag.FieldName), s.C(dependency.FieldURI))
	}).Scan(tx.Ctx, &found)
	if err != nil {
		return nil, fmt.Errorf("find the consumers of a dataset: %w", err)
	}
	slices.SortFunc(found, func(a, b consumer) int { return a.ID - b.ID })
	for _, id := range ids {
		tx.consumers[id] = []consumer{}
	}
	for _, c := range found {
		list := tx.consumers[c.DatasetID]
		if len(list) == 0 || list[len(list)-1].ID != c.ID {
			list = append(list, c)
		}
		list[len(list)-1].uris = append(list[len(list)-1].uris, c.URI)
		tx.consumers[c.DatasetID] = list
	}
	return tx.consumers, nil
}

// ForgetConsumers must follow any new version of a DAG.
func (tx *Tx) ForgetConsumers() {
	clear(tx.consumers)
	clear(tx.named)
}

// wanting returns the DAGs for which an update is to be pending: its dataset's consumers, and those for which it takes the place
// of a withdrawn one. It leaves out those with a run that is held for the producer, which takes the update in place of its own.
func (tx *Tx) wanting(u *draftUpdate, row *ent.DataUpdate, consumers []consumer) (wanting []consumer, err error) {
	var served []int
	by := cmp.Or(u.Producer, &Producer{})
	if by.Serve != nil {
		if served, err = by.Serve(row); err != nil {
			return nil, err
		}
		wanting, err = tx.takePendingPlaces(dataupdate.RunID(row.RunID), dataupdate.TaskName(row.TaskName), dataupdate.DatasetID(u.datasetID))
		if err != nil {
			return nil, fmt.Errorf("replace a pending update of %s: %w", u.URI, err)
		}
	}
	if by.Quiet {
		consumers = nil
	}
	replaced := len(wanting)
	for _, c := range consumers {
		if !slices.ContainsFunc(wanting[:replaced], func(other consumer) bool { return other.ID == c.ID }) {
			wanting = append(wanting, c)
		}
	}
	return slices.DeleteFunc(wanting, func(c consumer) bool { return slices.Contains(served, c.ID) }), nil
}
