package commit

import (
	"context"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/auditentry"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/store"
)

// Tx is the open transaction. No other writes, on any server, until it ends.
//
// A writer has one Tx, which it opens again and again. So nothing may keep a pointer into it, such as to Now, and the
// entities that DB returns must not be queried from once the transaction has ended.
type Tx struct {
	DB    *ent.Client
	Later *ent.Client   // for updates and deletes whose counts are not needed, which then cost no round trip
	Conn  *store.Writer // for statements that are written by hand
	Now   time.Time
	Ctx   context.Context // of the change that is running, which names its caller

	hooks    []Hooks
	head     int // the latest event before this transaction
	events   []*api.Event
	onCommit []func()
	touched  int
}

// Reading returns a Tx that only reads, through db and outside the writer, for code that serves both a change and its preview.
// Its Conn and Later are nil.
func (w *Writer) Reading(ctx context.Context, db *ent.Client) *Tx {
	return &Tx{DB: db, Now: w.Now().UTC().Truncate(time.Microsecond), Ctx: ctx}
}

// ErrStale refuses a decision that was made on facts which have since changed.
var ErrStale = api.Errorf(api.Conflict, "the decision is stale")

func (tx *Tx) open(now time.Time) {
	tx.Now, tx.Ctx, tx.events, tx.onCommit = now.UTC().Truncate(time.Microsecond), context.Background(), nil, nil
	tx.call(func(h Hooks) func() { return h.Begin })
}

func (tx *Tx) committed() {
	tx.head += len(tx.events)
	tx.call(func(h Hooks) func() { return h.Committed })
	for _, then := range tx.onCommit {
		then()
	}
}

func (tx *Tx) forget() { tx.call(func(h Hooks) func() { return h.Forget }) }

func (tx *Tx) call(which func(Hooks) func()) {
	for _, h := range tx.hooks {
		if hook := which(h); hook != nil {
			hook()
		}
	}
}

func (tx *Tx) flush() error {
	for _, h := range tx.hooks {
		if h.Flush != nil {
			if err := h.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Changes is a count that rises whenever the transaction changes something, in the database or in memory.
func (tx *Tx) Changes() int { return tx.Conn.Changes + len(tx.events) + tx.touched }

// Touch notes a change to memory, so that a refusal which follows it undoes the transaction.
func (tx *Tx) Touch() { tx.touched++ }

// OnCommit has a function called once the transaction is on disk, before its events are seen. It must be quick.
func (tx *Tx) OnCommit(then func()) {
	tx.Touch()
	tx.onCommit = append(tx.onCommit, then)
}

// Outdate drops all that is remembered, after rows that may be in memory were changed through DB.
// The caller must not use the rows that it has read.
func (tx *Tx) Outdate() error {
	err := tx.flush()
	tx.forget()
	return err
}

// OutdateOnCommit drops all that is remembered once the transaction is on disk, for a change that shows only then.
func (tx *Tx) OutdateOnCommit() { tx.OnCommit(tx.forget) }

// Head returns the number of the latest event, this transaction's included.
func (tx *Tx) Head() int { return tx.head + len(tx.events) }

var eventInserter = store.NewInserter[api.Event](event.Table, "", event.Columns...)

// Emit appends an event to the feed.
func (tx *Tx) Emit(e *api.Event) {
	e.ID, e.At, e.Message = tx.Head()+1, tx.Now, Storable(e.Message)
	tx.events = append(tx.events, e)
}

// Changed tells every server, and any admin who is watching, that a setting of some kind has changed.
func (tx *Tx) Changed(kind, name string) {
	tx.Emit(&api.Event{Kind: api.SettingEvent, State: kind, Message: name, MapIndex: -1})
}

var auditInserter = store.NewInserter[ent.AuditEntry](auditentry.Table, "",
	auditentry.FieldAt, auditentry.FieldActor, auditentry.FieldAction, auditentry.FieldDagName, auditentry.FieldSubject)

// Audit records that the caller changed something.
func (tx *Tx) Audit(action, dagName, subject string) error {
	return auditInserter.Insert(tx.Conn, &ent.AuditEntry{At: tx.Now, Actor: authz.Caller(tx.Ctx).Name, Action: action, DagName: dagName, Subject: Storable(subject)})
}

// MaxText bounds a stored error or message.
const MaxText = 16 << 10

// Storable returns text that both databases accept: valid UTF-8 with no NUL, and of a bounded length.
func Storable(text string) string {
	if len(text) > MaxText {
		text = text[:MaxText/2] + " … " + text[len(text)-MaxText/2:]
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
