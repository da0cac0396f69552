package datasets

import (
	"errors"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

// Amend gives the updates that have a key their true interval, and takes back those of spared datasets that no run has consumed.
func (tx *Tx) Amend(uris []string, was plan.Interval, spec UpdateSpec, spared map[string]bool) error {
	moved := !was.Equal(spec.Interval)
	amended := map[int]bool{}
	for _, uri := range uris {
		if !moved && !spared[uri] {
			continue
		}
		tx.ForgetUpdates()
		datasets, err := tx.IDs(uri)
		if err != nil {
			return err
		}
		if amended[datasets[uri]] {
			continue
		}
		amended[datasets[uri]] = true
		update := []predicate.DataUpdate{dataupdate.DatasetID(datasets[uri]), dataupdate.Key(spec.Key)}
		consumers, err := tx.DB.DataUpdate.Query().Where(update...).QueryPending().QueryDag().Select(entdag.FieldName).Strings(tx.Ctx)
		if err != nil {
			return err
		}
		var count int
		e := &api.Event{Kind: api.DatasetEvent, State: api.Revised, DatasetURI: uri, MapIndex: -1, Detail: &api.EventDetail{Interval: &spec.Interval, Consumers: consumers}}
		if spared[uri] {
			e.State, e.Detail.Interval = api.Deleted, &was
			count, err = tx.DB.DataUpdate.Delete().Where(append(update, dataupdate.Not(dataupdate.HasInputs()))...).Exec(tx.Ctx)
		} else {
			count, err = tx.DB.DataUpdate.Update().Where(update...).SetDataIntervalStart(spec.Interval.Start).SetDataIntervalEnd(spec.Interval.End).Save(tx.Ctx)
		}
		if err == nil && count > 0 {
			err = errors.Join(tx.Conn.Exec(countLastUpdate, int64(datasets[uri])), tx.emit(e))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Withdraw has updates stop counting. Each remembers the DAGs for which it was pending, for the one that takes its place.
func (tx *Tx) Withdraw(where ...predicate.DataUpdate) error {
	updates, err := tx.DB.DataUpdate.Query().Where(dataupdate.WithdrawnAtIsNil()).Where(where...).Select(dataupdate.FieldID).WithPending().All(tx.Ctx)
	if err != nil {
		return err
	}
	for _, update := range updates {
		delete(tx.recent, update.ID)
		change := tx.Later.DataUpdate.Update().Where(dataupdate.ID(update.ID)).SetWithdrawnAt(tx.Now)
		if pending := update.Edges.Pending; len(pending) > 0 {
			dags := make([]int, len(pending))
			for i, row := range pending {
				dags[i] = row.DagID
			}
			change.SetPendingFor(dags)
			if _, err := tx.Later.PendingUpdate.Delete().Where(pendingupdate.UpdateID(update.ID)).Exec(tx.Ctx); err != nil {
				return err
			}
		}
		if err := change.Exec(tx.Ctx); err != nil {
			return err
		}
	}
	return nil
}

// takePendingPlaces returns the DAGs for which some withdrawn updates were pending, and has those updates forget them.
func (tx *Tx) takePendingPlaces(where ...predicate.DataUpdate) (consumers []consumer, _ error) {
	where = append(where, dataupdate.PendingForNotNil())
	updates, err := tx.DB.DataUpdate.Query().Where(where...).Select(dataupdate.FieldPendingFor).All(tx.Ctx)
	if len(updates) == 0 {
		return nil, err
	}
	var ids []int
	for _, update := range updates {
		ids = append(ids, update.PendingFor...)
	}
	if err := tx.DB.Dag.Query().Where(entdag.IDIn(ids...)).Order(entdag.ByID()).Select(entdag.FieldID, entdag.FieldName).Scan(tx.Ctx, &consumers); err != nil {
		return nil, err
	}
	return consumers, tx.Later.DataUpdate.Update().Where(where...).ClearPendingFor().Exec(tx.Ctx)
}

// Restore has a withdrawn update count again, and be pending wherever it was.
func (tx *Tx) Restore(update *ent.DataUpdate) error {
	consumers, err := tx.takePendingPlaces(dataupdate.ID(update.ID))
	if err != nil {
		return err
	}
	e := &api.Event{Kind: api.DatasetEvent, State: api.Revised, DatasetURI: update.URI, MapIndex: -1,
		Detail: &api.EventDetail{Interval: &plan.Interval{Start: update.DataIntervalStart, End: update.DataIntervalEnd}}}
	var pending []*ent.PendingUpdate
	for _, c := range consumers {
		pending, e.Detail.Consumers = append(pending, &ent.PendingUpdate{DagID: c.ID, UpdateID: update.ID, Since: tx.Now}), append(e.Detail.Consumers, c.Name)
	}
	return errors.Join(tx.emit(e), pendingInserter.Insert(tx.Conn, pending...),
		tx.Later.DataUpdate.Update().Where(dataupdate.ID(update.ID)).ClearWithdrawnAt().Exec(tx.Ctx))
}
