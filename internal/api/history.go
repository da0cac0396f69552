package api

import (
	"encoding/json"
	"time"
)

// Limits on one History.
const (
	MaxHistoryRows  = 100_000
	MaxHistoryBytes = 64 << 20 // of its XComs and confs
)

// HistoryKind is what a HistoryQuery lists.
type HistoryKind string

// The kinds.
const (
	HistoryOfDags      HistoryKind = "DAGS"
	HistoryOfRuns      HistoryKind = "RUNS"
	HistoryOfInstances HistoryKind = "INSTANCES" // and the runs that they are in
	HistoryOfXComs     HistoryKind = "XCOMS"     // and their instances and runs
	HistoryOfUpdates   HistoryKind = "UPDATES"
)

// HistoryQuery is a try's question about DAGs, runs, task instances or dataset updates. An empty filter lets all pass.
type HistoryQuery struct {
	Of   HistoryKind `json:"of"`
	Dags []string    `json:"dags,omitempty"`

	Runs         []string    `json:"runs,omitempty"` // by name
	RunIDs       []int       `json:"runIds,omitempty"`
	RunStates    []RunState  `json:"runStates,omitempty"`
	LogicalDates []time.Time `json:"logicalDates,omitempty"`
	From         time.Time   `json:"from,omitzero"`    // the earliest logical date
	To           time.Time   `json:"to,omitzero"`      // the latest
	Latest       int         `json:"latest,omitempty"` // only so many runs, those with the latest logical dates

	Tasks      []string    `json:"tasks,omitempty"`
	Group      string      `json:"group,omitempty"` // only the tasks at any depth of this group
	MapIndexes []int       `json:"mapIndexes,omitempty"`
	States     []TaskState `json:"states,omitempty"`
	Keys       []string    `json:"keys,omitempty"`

	Dataset string `json:"dataset,omitempty"` // whose updates are wanted
}

// History answers a HistoryQuery. It is whole: a question with a larger answer is refused.
type History struct {
	Dags      []DagRecord      `json:"dags,omitempty"`
	Runs      []RunRecord      `json:"runs,omitempty"` // the latest logical date first
	Instances []InstanceRecord `json:"instances,omitempty"`
	Updates   []Update         `json:"updates,omitempty"` // oldest first
}

// DagRecord is a DAG in a History.
type DagRecord struct {
	Name        string `json:"name"`
	File        string `json:"file"`
	Owner       string `json:"owner"`
	Description string `json:"description"`
	Schedule    string `json:"schedule"`
	Paused      bool   `json:"paused"`
	Active      bool   `json:"active"`
}

// RunRecord is a run in a History.
type RunRecord struct {
	ID            int             `json:"id"`
	Dag           string          `json:"dag"`
	Name          string          `json:"name"`
	Kind          RunKind         `json:"kind"`
	State         RunState        `json:"state"`
	LogicalDate   time.Time       `json:"logicalDate"`
	IntervalStart time.Time       `json:"intervalStart"`
	IntervalEnd   time.Time       `json:"intervalEnd"`
	Conf          json.RawMessage `json:"conf"`
	CreatedAt     time.Time       `json:"createdAt"`
	StartedAt     *time.Time      `json:"startedAt"`
	EndedAt       *time.Time      `json:"endedAt"`
}

// InstanceRecord is a task instance in a History.
type InstanceRecord struct {
	ID          int        `json:"id"`
	RunID       int        `json:"runId"`
	Task        string     `json:"task"`
	MapIndex    int        `json:"mapIndex"`
	State       TaskState  `json:"state"`
	TryNumber   int        `json:"tryNumber"`
	Retries     int        `json:"retries"`
	Pool        string     `json:"pool"`
	Queue       string     `json:"queue"`
	Runner      string     `json:"runner"`
	ScheduledAt *time.Time `json:"scheduledAt"`
	StartedAt   *time.Time `json:"startedAt"`
	EndedAt     *time.Time `json:"endedAt"`
	XComs       []XCom     `json:"xcoms,omitempty"`
}

// VariableWrite is a try's change to a variable.
type VariableWrite struct {
	Name        string  `json:"name"`
	Value       *string `json:"value"` // nil deletes it
	Description *string `json:"description"`
	Secret      bool    `json:"secret"` // the value holds a secret; false leaves a secret variable secret
}

// RunRequest is a try's request for a run of some DAG.
type RunRequest struct {
	Dag         string          `json:"dag"`
	Name        string          `json:"name"`
	LogicalDate time.Time       `json:"logicalDate"`
	Conf        json.RawMessage `json:"conf,omitempty"`
	Reset       bool            `json:"reset"` // a run that has the name or the date is run again
}

// StartedRun answers a RunRequest.
type StartedRun struct {
	Name    string `json:"name"`
	Started bool   `json:"started"` // false if that run was there already, and was left alone
}

// MapLabelField is the rendered field that holds the label of a mapped instance.
const MapLabelField = "map_label"
