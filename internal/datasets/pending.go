package datasets

import (
	"errors"
	"fmt"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/store"
)

// Pend makes updates pending for a DAG.
func (tx *Tx) Pend(dagID int, updateIDs []int) error {
	rows := make([]*ent.PendingUpdate, len(updateIDs))
	for i, id := range updateIDs {
		rows[i] = &ent.PendingUpdate{DagID: dagID, UpdateID: id, Since: tx.Now}
	}
	return pendingInserter.Insert(tx.Conn, rows...)
}

// TakePending has updates be pending for a DAG no longer, and returns how many were.
func (tx *Tx) TakePending(dagID int, updateIDs ...int) (int, error) {
	for _, id := range updateIDs {
		delete(tx.recent, id)
	}
	return tx.DB.PendingUpdate.Delete().Where(pendingupdate.DagID(dagID), pendingupdate.UpdateIDIn(updateIDs...)).Exec(tx.Ctx)
}

// recentUpdate is an update that this server recorded, and that is still pending. Its consumers' runs are made with no read.
type recentUpdate struct {
	row        *ent.DataUpdate
	described  api.Update
	pendingFor map[int]bool
}

// maxRecentDetails keeps the updates in memory small.
const maxRecentDetails = 2 << 10

func (tx *Tx) rememberUpdate(row *ent.DataUpdate, e *api.Event, consumers []consumer) {
	if len(consumers) == 0 || len(row.Details) > maxRecentDetails {
		return
	}
	update := &recentUpdate{row: row, pendingFor: make(map[int]bool, len(consumers)), described: api.Update{URI: e.DatasetURI, At: row.At,
		DataIntervalStart: row.DataIntervalStart, DataIntervalEnd: row.DataIntervalEnd, Details: row.Details, DagName: e.DagName, RunName: e.RunName, TaskName: e.TaskName}}
	for _, c := range consumers {
		update.pendingFor[c.ID] = true
	}
	tx.recent[row.ID] = update
}

// ForgetUpdates must go with any change to stored updates.
func (tx *Tx) ForgetUpdates() { clear(tx.recent) }

var deletePending = store.NewStatement("DELETE FROM pending_updates WHERE dag_id = ? AND update_id = ?")

// Consume takes updates, which are in order, that must all be pending for a DAG. It returns their rows and, if it has that at
// hand, what templates see of them.
func (tx *Tx) Consume(dagID int, ids []int) (rows []*ent.DataUpdate, described []api.Update, _ error) {
	if slices.ContainsFunc(ids, func(id int) bool { return tx.recent[id] == nil || !tx.recent[id].pendingFor[dagID] }) {
		rows, err := tx.consumeStored(dagID, ids)
		return rows, nil, err
	}
	for _, id := range ids {
		if err := tx.Conn.Expect(1, deletePending, int64(dagID), int64(id)); err != nil {
			return nil, nil, fmt.Errorf("consume updates: %w", err)
		}
		update := tx.recent[id]
		rows, described = append(rows, update.row), append(described, update.described)
		delete(update.pendingFor, dagID)
		if len(update.pendingFor) == 0 {
			delete(tx.recent, id)
		}
	}
	return rows, described, nil
}

func (tx *Tx) consumeStored(dagID int, ids []int) (rows []*ent.DataUpdate, _ error) {
	for chunk := range slices.Chunk(ids, store.Chunk) {
		count, err := tx.TakePending(dagID, chunk...)
		if err != nil {
			return nil, fmt.Errorf("consume updates: %w", err)
		}
		if count != len(chunk) {
			return nil, commit.ErrStale
		}
		found, err := tx.DB.DataUpdate.Query().Where(dataupdate.IDIn(chunk...)).Order(ent.Asc(dataupdate.FieldID)).All(tx.Ctx)
		if err != nil {
			return nil, fmt.Errorf("read updates: %w", err)
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

// Redate dates now the updates that a wrong clock has dated later. An update for "now" would otherwise cover the future.
func (tx *Tx) Redate() error {
	tx.ForgetUpdates()
	forNow := sql.AndPredicates(sql.FieldsEQ(dataupdate.FieldDataIntervalStart, dataupdate.FieldAt), sql.FieldsEQ(dataupdate.FieldDataIntervalEnd, dataupdate.FieldAt))
	early := dataupdate.AtGT(tx.Now)
	return errors.Join(
		tx.Later.DataUpdate.Update().Where(early, dataupdate.RunIDIsNil(), forNow).SetDataIntervalStart(tx.Now).SetDataIntervalEnd(tx.Now).Exec(tx.Ctx),
		tx.Later.DataUpdate.Update().Where(early).SetAt(tx.Now).Exec(tx.Ctx))
}
