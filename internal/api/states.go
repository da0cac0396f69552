package api

import (
	"fmt"
	"io"
	"slices"
	"strconv"
)

// TaskState is where a task instance stands.
type TaskState string

// The task states.
const (
	None            TaskState = "NONE"
	Scheduled       TaskState = "SCHEDULED"
	Queued          TaskState = "QUEUED"
	Running         TaskState = "RUNNING"
	Success         TaskState = "SUCCESS"
	Failed          TaskState = "FAILED"
	Skipped         TaskState = "SKIPPED"
	UpstreamFailed  TaskState = "UPSTREAM_FAILED"
	UpForRetry      TaskState = "UP_FOR_RETRY"
	UpForReschedule TaskState = "UP_FOR_RESCHEDULE"
	Deferred        TaskState = "DEFERRED"
	Restarting      TaskState = "RESTARTING"
	Removed         TaskState = "REMOVED"
)

// transitions is the one table of the changes that the scheduler and runners may make.
// A person may besides clear any instance, or mark it with a state that ends it.
var transitions = map[TaskState][]TaskState{
	None:            {Scheduled, Deferred, Success, Failed, Skipped, UpstreamFailed, UpForRetry, Removed},
	Scheduled:       {Queued, Running, Failed, Skipped, None},
	Queued:          {Running, Success, Failed, Skipped, UpForRetry, UpForReschedule, Deferred, Restarting},
	Running:         {Success, Failed, Skipped, UpForRetry, UpForReschedule, Deferred, Restarting},
	Deferred:        {Scheduled, Deferred, Running, Success, Failed, Skipped, UpstreamFailed, UpForRetry, UpForReschedule},
	UpForRetry:      {Scheduled, Deferred, Success, Failed, Skipped, UpForRetry},
	UpForReschedule: {Scheduled, Failed, Skipped},
	Restarting:      {None, Failed, Skipped},
	Removed:         {None},
}

// Next lists the states that may follow s without a person's say.
func (s TaskState) Next() []TaskState { return transitions[s] }

// Ended reports whether nothing more will happen to the instance unless it is cleared.
func (s TaskState) Ended() bool {
	return s == Success || s == Failed || s == Skipped || s == UpstreamFailed || s == Removed
}

// Values lists the task states.
func (TaskState) Values() []string {
	return names(None, Scheduled, Queued, Running, Success, Failed, Skipped, UpstreamFailed, UpForRetry,
		UpForReschedule, Deferred, Restarting, Removed)
}

// MarshalGQL writes the state as an enum value.
func (s TaskState) MarshalGQL(w io.Writer) { writeEnum(w, s) }

// UnmarshalGQL reads an enum value.
func (s *TaskState) UnmarshalGQL(v any) error { return readEnum(s, v) }

// RunState is where a run stands.
type RunState string

// The run states.
const (
	RunWaiting RunState = "WAITING"
	RunQueued  RunState = "QUEUED"
	RunRunning RunState = "RUNNING"
	RunSuccess RunState = "SUCCESS"
	RunFailed  RunState = "FAILED"
)

// Ended reports whether nothing more will happen to the run unless it is cleared.
func (s RunState) Ended() bool { return s == RunSuccess || s == RunFailed }

// Values lists the run states.
func (RunState) Values() []string {
	return names(RunWaiting, RunQueued, RunRunning, RunSuccess, RunFailed)
}

// MarshalGQL writes the state as an enum value.
func (s RunState) MarshalGQL(w io.Writer) { writeEnum(w, s) }

// UnmarshalGQL reads an enum value.
func (s *RunState) UnmarshalGQL(v any) error { return readEnum(s, v) }

// RunKind is what made a run.
type RunKind string

// The kinds of run.
const (
	ScheduledRun RunKind = "SCHEDULED"
	ManualRun    RunKind = "MANUAL"
	BackfillRun  RunKind = "BACKFILL"
	DatasetRun   RunKind = "DATASET"
	TriggeredRun RunKind = "TRIGGERED"
	TrackedRun   RunKind = "TRACKED"
)

// Values lists the kinds of run.
func (RunKind) Values() []string {
	return names(ScheduledRun, ManualRun, BackfillRun, DatasetRun, TriggeredRun, TrackedRun)
}

// MarshalGQL writes the kind as an enum value.
func (k RunKind) MarshalGQL(w io.Writer) { writeEnum(w, k) }

// UnmarshalGQL reads an enum value.
func (k *RunKind) UnmarshalGQL(v any) error { return readEnum(k, v) }

// LinkKind is how a DAG is tied to a dataset or to another DAG.
type LinkKind string

// The kinds of link.
const (
	DatasetLink LinkKind = "DATASET" // on_datasets
	NeedsLink   LinkKind = "NEEDS"
	SensorLink  LinkKind = "SENSOR" // wait_for, and the wait of a trigger_dag
	TriggerLink LinkKind = "TRIGGER"
	XComLink    LinkKind = "XCOM"
	InletLink   LinkKind = "INLET"
	OutletLink  LinkKind = "OUTLET"
	PromiseLink LinkKind = "FRESHNESS"
	WritesLink  LinkKind = "WRITES" // a task was seen to write it, and does not update it
)

// Values lists the kinds of link.
func (LinkKind) Values() []string {
	return names(DatasetLink, NeedsLink, SensorLink, TriggerLink, XComLink, InletLink, OutletLink, PromiseLink, WritesLink)
}

// MarshalGQL writes the kind as an enum value.
func (k LinkKind) MarshalGQL(w io.Writer) { writeEnum(w, k) }

// UnmarshalGQL reads an enum value.
func (k *LinkKind) UnmarshalGQL(v any) error { return readEnum(k, v) }

type enum interface {
	~string
	Values() []string
}

func names[E ~string](values ...E) []string {
	out := make([]string, len(values))
	for i, value := range values {
		out[i] = string(value)
	}
	return out
}

func writeEnum[E enum](w io.Writer, value E) { _, _ = io.WriteString(w, strconv.Quote(string(value))) }

func readEnum[E enum](into *E, v any) error {
	name, _ := v.(string)
	if !slices.Contains((*into).Values(), name) {
		return fmt.Errorf("%v is not one of %v", v, (*into).Values())
	}
	*into = E(name)
	return nil
}
