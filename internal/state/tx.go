package state

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/store"
)

// Tx is an open transaction. No other writes, on any server, until it ends.
//
// Runs and task instances are changed through its methods, in memory, and written before the next statement that could
// see them. So an instance that is scheduled and claimed in one transaction costs one write.
type Tx struct {
	DB  *ent.Client // the entities that it returns must not be queried from once the transaction has ended
	Now time.Time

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

func (tx *Tx) changes() int { return tx.writer.conn.Changes + len(tx.events) + tx.touched }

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
	return tx.writer.conn.Insert(auditInserter, []any{tx.Now, authz.Caller(tx.ctx).Name, action, dagName, Storable(subject)})
}

var auditInserter = store.NewInserter("audit_entries", "", "at", "actor", "action", "dag_name", "subject")

// maxText bounds a stored error or message.
const maxText = 16 << 10

// Storable returns text that both databases accept: valid UTF-8 with no NUL, and of a bounded length.
func Storable(text string) string {
	if len(text) > maxText {
		text = text[:maxText/2] + " … " + text[len(text)-maxText/2:]
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

var eventInserter = store.NewInserter(event.Table, "", "id", "kind", "at", "state", "dag_name", "run_id", "run_name", "task_name",
	"map_index", "instance_id", "try_number", "dataset_uri", "message", "revision", "detail")

func (tx *Tx) storeEvents() error {
	values := make([]any, 0, 15*len(tx.events))
	for _, e := range tx.events {
		var detail any
		if e.Detail != nil {
			detail = jsonText(e.Detail)
		}
		values = append(values, int64(e.ID), string(e.Kind), e.At, e.State, e.DagName, int64(e.RunID), e.RunName, e.TaskName,
			int64(e.MapIndex), int64(e.InstanceID), int64(e.TryNumber), e.DatasetURI, e.Message, int64(e.Revision), detail)
	}
	if err := tx.writer.conn.Insert(eventInserter, values); err != nil {
		return fmt.Errorf("store events: %w", err)
	}
	return nil
}

// jsonText encodes one of our own types, which holds only valid JSON and so cannot fail to encode.
func jsonText(value any) string {
	return string(jsontext.Must(value))
}

var (
	instanceUpdater = store.NewUpdater(taskinstance.Table, []string{"state text", "try_number bigint", "failures bigint", "scheduled_at timestamptz",
		"started_at timestamptz", "first_started_at timestamptz", "ended_at timestamptz", "due_at timestamptz", "runner text", "claim text",
		"error text", "stop_cause text", "detail json"}, []string{"id bigint", "state text", "try_number bigint"})
	runUpdater = store.NewUpdater(dagrun.Table, []string{"state text", "revision bigint", "cleared_at timestamptz", "started_at timestamptz",
		"ended_at timestamptz", "clock_at timestamptz", "spent bigint", "error text", "stop_cause text"}, []string{"id bigint", "revision bigint"})
)

// flush makes the runs that are due, and writes the runs and instances that have changed, each guarded by what it was when it was read.
func (tx *Tx) flush() error {
	if err := tx.flushDue(); err != nil {
		return err
	}
	values := make([]any, 0, 16*len(tx.dirtyRows))
	for _, r := range tx.dirtyRows {
		values = append(values, string(r.State), int64(r.TryNumber), int64(r.Failures), orNull(r.ScheduledAt), orNull(r.StartedAt),
			orNull(r.FirstStartedAt), orNull(r.EndedAt), orNull(r.DueAt), r.Runner, r.Claim, r.Error, unlessZero(string(r.StopCause)), detailText(&r.Detail),
			int64(r.ID), string(r.storedState), int64(r.storedTry))
		r.dirty, r.storedState, r.storedTry = false, r.State, r.TryNumber
	}
	if err := tx.writer.conn.Update(instanceUpdater, values); err != nil {
		return fmt.Errorf("update task instances: %w", err)
	}
	values = values[:0]
	for _, r := range tx.dirtyRuns {
		values = append(values, string(r.State), int64(r.Revision), orNull(r.ClearedAt), orNull(r.StartedAt), orNull(r.EndedAt),
			orNull(r.ClockAt), r.Spent, r.Error, unlessZero(string(r.StopCause)), int64(r.ID), int64(r.storedRevision))
		r.dirty, r.storedRevision = false, r.Revision
	}
	tx.dirtyRows, tx.dirtyRuns = tx.dirtyRows[:0], tx.dirtyRuns[:0]
	if err := tx.writer.conn.Update(runUpdater, values); err != nil {
		return fmt.Errorf("update runs: %w", err)
	}
	return nil
}

func orNull(t *time.Time) any {
	if t == nil {
		return nil
	}
	return *t
}

func detailText(detail *api.InstanceDetail) any {
	if text := jsonText(detail); text != "{}" {
		return text
	}
	return nil
}
