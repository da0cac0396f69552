package datasets

import (
	"errors"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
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
	return tx.DB.PendingUpdate.Delete().Where(pendingupdate.DagID(dagID), pendingupdate.UpdateIDIn(updateIDs...)).Exec(tx.Ctx)
}

// Redate dates now the updates that a wrong clock has dated later. An update for "now" would otherwise cover the future.
func (tx *Tx) Redate() error {
	forNow := sql.AndPredicates(sql.FieldsEQ(dataupdate.FieldDataIntervalStart, dataupdate.FieldAt), sql.FieldsEQ(dataupdate.FieldDataIntervalEnd, dataupdate.FieldAt))
	early := dataupdate.AtGT(tx.Now)
	return errors.Join(
		tx.DB.DataUpdate.Update().Where(early, dataupdate.RunIDIsNil(), forNow).SetDataIntervalStart(tx.Now).SetDataIntervalEnd(tx.Now).Exec(tx.Ctx),
		tx.DB.DataUpdate.Update().Where(early).SetAt(tx.Now).Exec(tx.Ctx))
}
