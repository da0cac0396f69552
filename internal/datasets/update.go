package datasets

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// draftUpdate is an update under one of its dataset's URIs.
type draftUpdate struct {
	UpdateSpec
	datasetID int
	uris      []string // all of the dataset's
	earlier   []string // those under which it is recorded before this one
	id        int      // 0 until it is stored
}

// recordOne is RecordUpdates for one.
func (tx *Tx) recordOne(spec UpdateSpec) (int, error) {
	ids, err := tx.Record(spec)
	if err != nil {
		return 0, err
	}
	return ids[0], nil
}

// Record stores each update under each of its dataset's URIs, and makes it pending for each DAG that the dataset starts.
// It returns the IDs of the updates under the URIs given.
func (tx *Tx) Record(specs ...UpdateSpec) ([]int, error) {
	groups, err := tx.draftUpdates(specs)
	if err != nil {
		return nil, err
	}
	if err := tx.findKeyed(slices.Concat(groups...)); err != nil {
		return nil, err
	}
	var fresh []*draftUpdate
	for _, twins := range groups {
		var earlier []string
		for _, u := range twins {
			if u.id != 0 || u.earlier != nil {
				earlier = append(earlier, u.URI)
			}
		}
		for _, u := range twins {
			if u.id == 0 && u.earlier == nil {
				u.earlier, earlier, fresh = append([]string{}, earlier...), append(earlier, u.URI), append(fresh, u)
			}
		}
	}
	for chunk := range slices.Chunk(fresh, tx.Conn.BulkRows()) {
		if err := tx.storeUpdates(chunk); err != nil {
			return nil, err
		}
	}
	ids := make([]int, len(specs))
	for i, twins := range groups {
		ids[i] = twins[0].id
	}
	return ids, nil
}

type updateKey struct {
	datasetID int
	key       string
}

// draftUpdates returns each update under all its URIs. Those with one dataset and key are one draft.
func (tx *Tx) draftUpdates(specs []UpdateSpec) ([][]*draftUpdate, error) {
	groups, keyed := make([][]*draftUpdate, len(specs)), map[updateKey]*draftUpdate{}
	for i, spec := range specs {
		if err := spec.check(); err != nil {
			return nil, err
		}
		uris, err := tx.URIs(spec.URI)
		if err != nil {
			return nil, err
		}
		datasets, err := tx.IDs(uris...)
		if err != nil {
			return nil, err
		}
		for _, spec.URI = range uris {
			key := updateKey{datasets[spec.URI], spec.Key}
			if keyed[key] == nil || spec.Key == "" {
				keyed[key] = &draftUpdate{UpdateSpec: spec, datasetID: key.datasetID, uris: uris}
			}
			groups[i] = append(groups[i], keyed[key])
		}
	}
	return groups, nil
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
			byKey[updateKey{row.DatasetID, row.Key}].id = row.ID
		}
	}
	return nil
}

var updateInserter = store.NewInserter[ent.DataUpdate](dataupdate.Table, "", dataupdate.FieldID, dataupdate.FieldDatasetID, dataupdate.FieldURI, dataupdate.FieldAt,
	dataupdate.FieldDataIntervalStart, dataupdate.FieldDataIntervalEnd, dataupdate.FieldClaims, dataupdate.FieldDetails, dataupdate.FieldKey,
	dataupdate.FieldRunID, dataupdate.FieldTaskName, dataupdate.FieldCreatedBy)

func (tx *Tx) storeUpdates(drafts []*draftUpdate) error {
	rows := make([]*ent.DataUpdate, len(drafts))
	for i, u := range drafts {
		rows[i] = u.row(tx.Now)
	}
	if err := updateInserter.Insert(tx.Conn, rows...); err != nil {
		return fmt.Errorf("record an update of %s: %w", drafts[0].URI, err)
	}
	consumers, err := tx.consumersOf(drafts)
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
		e.Fact = facts.Update(rows[i], u.URI)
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
	VersionID int    `json:"version_id"`
}

func (tx *Tx) consumersOf(drafts []*draftUpdate) (map[int][]consumer, error) {
	ids := make([]int, len(drafts))
	for i, u := range drafts {
		ids[i] = u.datasetID
	}
	ids = slices.DeleteFunc(ids, func(id int) bool { return tx.consumers[id] != nil })
	if len(ids) == 0 {
		return tx.consumers, nil
	}
	var found []consumer
	err := tx.DB.Dependency.Query().Where(dependency.DatasetIDIn(ids...), dependency.KindEQ(api.DatasetLink)).Modify(func(s *sql.Selector) {
		dags := sql.Table(entdag.Table).As("g")
		s.Join(dags).On(s.C(dependency.FieldDagID), dags.C(entdag.FieldID)).
			Select(s.C(dependency.FieldDatasetID), dags.C(entdag.FieldID), dags.C(entdag.FieldName), dags.C(entdag.FieldVersionID))
	}).Scan(tx.Ctx, &found)
	if err != nil {
		return nil, fmt.Errorf("find the consumers of a dataset: %w", err)
	}
	slices.SortFunc(found, func(a, b consumer) int { return a.ID - b.ID })
	for _, id := range ids {
		tx.consumers[id] = []consumer{}
	}
	for _, c := range found {
		tx.consumers[c.DatasetID] = append(tx.consumers[c.DatasetID], c)
	}
	return tx.consumers, nil
}

// ForgetConsumers must follow any new version of a DAG.
func (tx *Tx) ForgetConsumers() { clear(tx.consumers) }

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
		had, err := tx.hasHadTwin(c, u)
		if err != nil {
			return nil, err
		}
		if !had && !slices.ContainsFunc(wanting[:replaced], func(other consumer) bool { return other.ID == c.ID }) {
			wanting = append(wanting, c)
		}
	}
	return slices.DeleteFunc(wanting, func(c consumer) bool { return slices.Contains(served, c.ID) }), nil
}
