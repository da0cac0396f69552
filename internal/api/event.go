package api

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/timetable"
)

// EventKind is what an event is about.
type EventKind string

// The kinds of event.
const (
	RunEvent      EventKind = "RUN_STATE"
	TaskEvent     EventKind = "TASK_STATE"
	CallbackEvent EventKind = "CALLBACK_STATE"
	DatasetEvent  EventKind = "DATASET_UPDATE"
	SLAMissEvent  EventKind = "SLA_MISS"
	SLARiskEvent  EventKind = "SLA_RISK"
	DagEvent      EventKind = "DAG_CHANGE"
	RunEditEvent  EventKind = "RUN_CHANGE"
	BackfillEvent EventKind = "BACKFILL_STATE"
	JobEvent      EventKind = "JOB_STATE"
	SettingEvent  EventKind = "SETTING_CHANGE"
	ApprovalEvent EventKind = "APPROVAL"

	DatasetChangeEvent EventKind = "DATASET_CHANGE"
	ModelEvent         EventKind = "MODEL_STATE"
	CheckEvent         EventKind = "CHECK_RESULT"
)

// The states of DAG_CHANGE and RUN_CHANGE events.
const (
	Registered  = "REGISTERED"
	Paused      = "PAUSED"
	Unpaused    = "UNPAUSED"
	Deactivated = "DEACTIVATED"
	Deleted     = "DELETED"
	Renamed     = "RENAMED" // under the name that the DAG has given up
	Revised     = "REVISED" // the run's instances changed in a way that their own events do not tell
	Noted       = "NOTED"
	Imported    = "IMPORTED" // history has come from Airflow; also a state of DATASET_CHANGE
	Relinked    = "RELINKED" // one of the DAG's tasks was found to read or write other datasets; the message is its kind of action
)

// The states of DATASET_CHANGE events.
const (
	Joined         = "JOINED"    // an alias has made it one with other datasets
	Split          = "SPLIT"     // it has lost an alias
	Described      = "DESCRIBED" // its declaration, description, owner, tags or columns are different
	ColumnsChanged = "COLUMNS"   // a column came, went or changed its type
)

// Linked is the state of a JOB_STATE event that tells of new links among outside jobs and datasets.
const Linked = "LINKED"

// Documented is the state of a JOB_STATE event that tells of a job's new description, owners or tags. Its message is the job.
const Documented = "DOCUMENTED"

// OperationSetting is the state of the SettingEvent that tells of a large operation's beginning, steps and end.
const OperationSetting = "OPERATION"

// OperationEnded is the message of the last such event.
const OperationEnded = "ended"

// Event is one entry of the feed. Fields that do not apply are zero.
type Event struct {
	ID         int
	Kind       EventKind
	At         time.Time
	State      string
	DagName    string
	RunID      int
	RunName    string
	TaskName   string
	MapIndex   int
	InstanceID int
	TryNumber  int
	DatasetURI string
	Message    string
	Revision   int // the run's, after the change
	Detail     *EventDetail

	// Fact is a new run or update in the planner's terms, which spares a scheduler in this process reading it. It is not stored.
	Fact any `json:"-"`
}

// Cursor is the position from which a subscription resumes after this event.
func (e *Event) Cursor() string { return strconv.Itoa(e.ID) }

// DatasetURIs returns the URI that the event names, and then the dataset's others.
func (e *Event) DatasetURIs() []string {
	if e.Detail == nil {
		return []string{e.DatasetURI}
	}
	return append([]string{e.DatasetURI}, e.Detail.Aliases...)
}

// EventDetail spares the readers of the feed a query.
type EventDetail struct {
	Interval  *timetable.Interval `json:"interval,omitempty"`  // of a run or a dataset update
	Consumers []string            `json:"consumers,omitempty"` // DAGs for which an update is now pending
	Aliases   []string            `json:"aliases,omitempty"`   // other URIs of the dataset: all that DAGs name, if not all that it has
	Readers   []string            `json:"readers,omitempty"`   // of columns that went or changed their type
	Columns   *ColumnsDetail      `json:"columns,omitempty"`
	DueAt     time.Time           `json:"dueAt,omitzero"`
	Since     time.Time           `json:"since,omitzero"` // where a wait's or a run's timeout counts from
	Gated     bool                `json:"gated,omitempty"`
	Asks      bool                `json:"asks,omitempty"`  // it waits for a person, until DueAt if that is set
	Names     bool                `json:"names,omitempty"` // see ChangesNames
	Dates     []time.Time         `json:"dates,omitempty"`
	Choice    *Choice             `json:"choice,omitempty"`
	StopOn    string              `json:"stopOn,omitempty"` // the runner that must stop the try
	Check     string              `json:"check,omitempty"`  // the name of the check whose result it is
	Cause     string              `json:"cause,omitempty"`  // of a run that failed with no message of its own: the first task that did
}

// ColumnsDetail is what it takes to tell of a change of columns to those who may view only some DAGs.
type ColumnsDetail struct {
	Change string   `json:"change"`         // the message without the readers
	Dags   []string `json:"dags,omitempty"` // all that name the dataset
	Uses   []string `json:"uses,omitempty"` // the readers that are DAGs, or tasks as "dag/task"
}

// maxReaders bounds the readers that an event names.
const maxReaders = 100

// SetReaders has the event of a change of columns name its readers. It must have a Detail of its own.
func (e *Event) SetReaders(readers []string) {
	e.Message, e.Detail.Readers = e.Detail.Columns.Change, readers[:min(len(readers), maxReaders)]
	if len(readers) > 0 {
		e.Message += "; this bears on " + strings.Join(e.Detail.Readers, ", ")
	}
	if len(readers) > maxReaders {
		e.Message += " and " + strconv.Itoa(len(readers)-maxReaders) + " more"
	}
}

// Concerns reports whether an event is of one of some DAGs, or tells of the columns of a dataset that one of them names.
func (e *Event) Concerns(matches func(dagName string) bool) bool {
	if e.Detail != nil && e.Detail.Columns != nil {
		return slices.ContainsFunc(e.Detail.Columns.Dags, matches)
	}
	return e.DagName != "" && matches(e.DagName)
}

// Choice is what a task that succeeded decided about the tasks after it.
type Choice struct {
	Skip    []string `json:"skip,omitempty"`
	SkipAll bool     `json:"skipAll,omitempty"` // everything downstream but teardowns
}
