package api

import (
	"encoding/json"
	"time"
)

// ImportBatch is a part of what an Airflow database holds. Any batch may be sent again.
// A client sends settings, then each DAG's runs, then dataset events in their order, and last an ImportedDag for each DAG.
type ImportBatch struct {
	Settings []ImportedSetting `json:"settings,omitempty"`
	Runs     []ImportedRun     `json:"runs,omitempty"`
	Events   []ImportedEvent   `json:"events,omitempty"`
	Dags     []ImportedDag     `json:"dags,omitempty"`
}

// The kinds of ImportedSetting.
const (
	PoolSetting       = "pool"
	VariableSetting   = "variable"
	ConnectionSetting = "connection"
)

// ImportedSetting is a pool, a variable or a connection.
type ImportedSetting struct {
	Kind        string `json:"kind"`
	Name        string `json:"name"`
	Value       string `json:"value,omitempty"` // a connection's is in either of Airflow's forms
	Slots       int    `json:"slots,omitempty"`
	Description string `json:"description,omitempty"`
}

// RunRef names one of Airflow's runs.
type RunRef struct {
	Dag         string    `json:"dag"`
	Name        string    `json:"name"`
	LogicalDate time.Time `json:"logicalDate"`
}

// ImportedRun is one of Airflow's runs, with all its task instances.
type ImportedRun struct {
	RunRef
	Undated       bool               `json:"undated,omitempty"` // its LogicalDate is only when it was asked for
	Kind          RunKind            `json:"kind"`
	State         RunState           `json:"state"`
	IntervalStart time.Time          `json:"intervalStart,omitzero"`
	IntervalEnd   time.Time          `json:"intervalEnd,omitzero"`
	QueuedAt      time.Time          `json:"queuedAt,omitzero"`
	StartedAt     time.Time          `json:"startedAt,omitzero"`
	EndedAt       time.Time          `json:"endedAt,omitzero"`
	Conf          json.RawMessage    `json:"conf,omitempty"`
	Note          string             `json:"note,omitempty"`
	Error         string             `json:"error,omitempty"`
	Instances     []ImportedInstance `json:"instances,omitempty"`
}

// ImportedInstance is one of Airflow's task instances. There are millions, so its times are microseconds since 1970, or 0.
type ImportedInstance struct {
	Task      string    `json:"task"`
	MapIndex  int       `json:"index"`
	State     TaskState `json:"state"`
	TryNumber int       `json:"try,omitempty"`
	MaxTries  int       `json:"max,omitempty"` // the last try that may be followed by a retry
	QueuedAt  int64     `json:"queued,omitempty"`
	StartedAt int64     `json:"start,omitempty"`
	EndedAt   int64     `json:"end,omitempty"`
	Host      string    `json:"host,omitempty"`
	XComs     []XCom    `json:"xcoms,omitempty"`
}

// EventRef names one of Airflow's dataset events.
type EventRef struct {
	URI string `json:"uri"`
	Key string `json:"key"`
}

// ImportedEvent is one of Airflow's dataset events.
type ImportedEvent struct {
	EventRef
	At        time.Time       `json:"at"`
	Details   json.RawMessage `json:"details,omitempty"`
	Producer  *RunRef         `json:"producer,omitempty"`
	Task      string          `json:"task,omitempty"`
	Consumers []RunRef        `json:"consumers,omitempty"`
}

// ImportedDag ends the import of a DAG.
type ImportedDag struct {
	Name    string     `json:"name"`
	ReadAt  time.Time  `json:"readAt"`            // when the import began to read
	Last    *RunRef    `json:"last,omitempty"`    // the run after which its schedule goes on
	Pending []EventRef `json:"pending,omitempty"` // the events that no run of it has consumed
}

// ImportReport says what some batches changed, or would.
type ImportReport struct {
	Pools       int `json:"pools"`
	Variables   int `json:"variables"`
	Connections int `json:"connections"`
	Runs        int `json:"runs"`
	Unfinished  int `json:"unfinished"` // of Runs
	Instances   int `json:"taskInstances"`
	XComs       int `json:"xcoms"`
	Events      int `json:"datasetEvents"`
	Pending     int `json:"pending"`
	Unchanged   int `json:"unchangedRuns"`

	Notes    []string `json:"notes"`
	Failures []string `json:"failures"` // what must be fixed before a takeover
}

// Add adds another report to this one.
func (r *ImportReport) Add(other ImportReport) {
	r.Pools += other.Pools
	r.Variables += other.Variables
	r.Connections += other.Connections
	r.Runs += other.Runs
	r.Unfinished += other.Unfinished
	r.Instances += other.Instances
	r.XComs += other.XComs
	r.Events += other.Events
	r.Pending += other.Pending
	r.Unchanged += other.Unchanged
	r.Notes, r.Failures = append(r.Notes, other.Notes...), append(r.Failures, other.Failures...)
}

// ImportMark is how an import left a run. A run whose state or revision differs has since been changed here.
type ImportMark struct {
	Digest   string   `json:"digest"` // of what Airflow had; empty until all of it is stored
	State    RunState `json:"state"`
	Revision int      `json:"revision"`
}
