package state

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/auditentry"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/store"
)

// Tx is an open transaction. No other writes, on any server, until it ends.
//
// Runs and task instances are changed through its methods, in memory, and written before the next statement that could
// see them. So an instance that is scheduled and claimed in one transaction costs one write.
type Tx struct {
	DB   *ent.Client   // the entities that it returns must not be queried from once the transaction has ended
	Conn *store.Writer // for statements that are written by hand
	Now  time.Time

	ctx    context.Context // of the op that is running
	writer *writer

	events     []*api.Event
	committed  []func()
	touched    int
	newWaiters []*waiter
	lastNow    time.Time // the latest logical date given to a trigger that named none

	usedRows, dirtyRows []*row
	usedRuns, dirtyRuns []*Run
	due                 []draftRun
	dueTasks            int
}

func (tx *Tx) changes() int { return tx.Conn.Changes + len(tx.events) + tx.touched }

// OnCommit has a function called once the transaction is on disk, before its events are seen. It must be quick.
func (tx *Tx) OnCommit(then func()) {
	tx.touched++
	tx.committed = append(tx.committed, then)
}

// Outdate drops what the writer remembers, after runs, DAGs or pools were changed through DB.
// The caller must not use the runs and instances that it has read.
func (tx *Tx) Outdate() error {
	err := tx.flush()
	tx.writer.forget()
	return err
}

// Facts reads the planner's facts, this transaction's changes included.
func (tx *Tx) Facts() *facts.Reader { return facts.New(tx.ctx, tx.DB, tx.writer.state.Graphs) }

// Emit appends an event to the feed.
func (tx *Tx) Emit(e *api.Event) {
	e.ID, e.At, e.Message = tx.writer.head+len(tx.events)+1, tx.Now, Storable(e.Message)
	tx.events = append(tx.events, e)
}

// Audit records that the caller changed something.
func (tx *Tx) Audit(action, dagName, subject string) error {
	return auditInserter.Insert(tx.Conn, &ent.AuditEntry{At: tx.Now, Actor: authz.Caller(tx.ctx).Name, Action: action, DagName: dagName, Subject: Storable(subject)})
}

var auditInserter = store.NewInserter[ent.AuditEntry](auditentry.Table, "",
	auditentry.FieldAt, auditentry.FieldActor, auditentry.FieldAction, auditentry.FieldDagName, auditentry.FieldSubject)

// maxText bounds a stored error or message.
const maxText = 16 << 10

// Storable returns text that both databases accept: valid UTF-8 with no NUL, and of a bounded length.
func Storable(text string) string {
	if len(text) > maxText {
		text = text[:maxText/2] + " … " + text[len(text)-maxText/2:]
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

var eventInserter = store.NewInserter[api.Event](event.Table, "", event.Columns...)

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
