package runs

import (
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/store"
)

var (
	instanceUpdater = store.NewUpdater[ent.TaskInstance](taskinstance.Table, []string{taskinstance.FieldState, taskinstance.FieldTryNumber, taskinstance.FieldFailures,
		taskinstance.FieldScheduledAt, taskinstance.FieldStartedAt, taskinstance.FieldFirstStartedAt, taskinstance.FieldEndedAt, taskinstance.FieldDueAt,
		taskinstance.FieldRunner, taskinstance.FieldClaim, taskinstance.FieldError, taskinstance.FieldStopCause, taskinstance.FieldDetail},
		taskinstance.FieldState, taskinstance.FieldTryNumber)
	runUpdater = store.NewUpdater[ent.DagRun](dagrun.Table, []string{dagrun.FieldState, dagrun.FieldRevision, dagrun.FieldClearedAt, dagrun.FieldStartedAt,
		dagrun.FieldEndedAt, dagrun.FieldClockAt, dagrun.FieldSpent, dagrun.FieldError, dagrun.FieldStopCause}, dagrun.FieldRevision)
)

// flush makes the runs that are due, and writes the runs and instances that have changed, each guarded by what it was when it was read.
func (tx *Tx) flush() error {
	if err := tx.flushDue(); err != nil {
		return err
	}
	instances := make([]store.Change[ent.TaskInstance], len(tx.dirtyRows))
	for i, r := range tx.dirtyRows {
		instances[i] = store.Change[ent.TaskInstance]{New: r.TaskInstance, Old: &ent.TaskInstance{ID: r.ID, State: r.storedState, TryNumber: r.storedTry}}
		r.dirty, r.storedState, r.storedTry = false, r.State, r.TryNumber
	}
	changed := make([]store.Change[ent.DagRun], len(tx.dirtyRuns))
	for i, r := range tx.dirtyRuns {
		changed[i] = store.Change[ent.DagRun]{New: r.DagRun, Old: &ent.DagRun{ID: r.ID, Revision: r.storedRevision}}
		r.dirty, r.storedRevision = false, r.Revision
	}
	tx.dirtyRows, tx.dirtyRuns = nil, nil
	if err := instanceUpdater.Update(tx.Conn, instances); err != nil {
		return fmt.Errorf("update task instances: %w", err)
	}
	if err := runUpdater.Update(tx.Conn, changed); err != nil {
		return fmt.Errorf("update runs: %w", err)
	}
	return nil
}
