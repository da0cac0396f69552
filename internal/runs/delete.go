package runs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/hold"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// DeleteInstances deletes task instances that are not on the board, with their tries, logs and XComs.
func (tx *Tx) DeleteInstances(ids []int) error {
	for chunk := range slices.Chunk(ids, store.Chunk) {
		if _, err := tx.Later.TaskInstance.Delete().Where(taskinstance.IDIn(chunk...)).Exec(tx.Ctx); err != nil {
			return fmt.Errorf("delete task instances: %w", err)
		}
	}
	for _, id := range ids {
		delete(tx.instances, id)
	}
	return nil
}

// DeleteRuns deletes runs, none of whose instances is on the board, with all that belongs to them.
func (tx *Tx) DeleteRuns(ids []int, reason string) error {
	if len(ids) == 0 {
		return nil
	}
	rows, err := tx.DB.DagRun.Query().Where(dagrun.IDIn(ids...)).WithDag(func(q *ent.DagQuery) { q.Select(entdag.FieldName) }).Order(dagrun.ByID()).
		Select(dagrun.FieldName, dagrun.FieldRevision, dagrun.FieldLogicalDate, dagrun.FieldDataIntervalStart, dagrun.FieldDataIntervalEnd).All(tx.Ctx)
	if err != nil {
		return fmt.Errorf("read the runs to delete: %w", err)
	}
	if err := tx.failHeldFor(ids); err != nil {
		return err
	}
	for _, row := range rows {
		delete(tx.runs, row.ID)
		extent := plan.Extent(plan.Interval{Start: row.DataIntervalStart, End: row.DataIntervalEnd}, row.LogicalDate)
		tx.Emit(&api.Event{Kind: api.RunEditEvent, State: api.Deleted, DagName: row.Edges.Dag.Name, RunID: row.ID, RunName: row.Name,
			Revision: row.Revision, MapIndex: -1, Message: reason, Detail: &api.EventDetail{Interval: &extent}})
	}
	tx.datasets.ForgetUpdates() // theirs lose their run
	_, err = tx.Later.DagRun.Delete().Where(dagrun.IDIn(ids...)).Exec(tx.Ctx)
	return err
}

// failHeldFor fails the runs that wait for some others, which are being deleted, to make anew the updates that started them.
// They would otherwise be let go with nothing to work on.
func (tx *Tx) failHeldFor(deleted []int) error {
	held, err := tx.FindRuns(dagrun.StateEQ(api.RunWaiting), dagrun.IDNotIn(deleted...),
		dagrun.HasHoldsWith(hold.SourceRunIDIn(deleted...), hold.TaskName("")),
		dagrun.HasInputsWith(runinput.KindEQ(api.DatasetLink), runinput.SourceRunIDIn(deleted...), runinput.HasDataUpdateWith(dataupdate.WithdrawnAtNotNil())))
	for _, run := range held {
		err = cmp.Or(err, tx.Abort(run, api.Canceled, Change{Reason: "the update that started it was withdrawn, and the run that was to make it anew has been deleted"}))
	}
	return err
}
