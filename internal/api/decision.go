package api

import (
	"time"

	"github.com/freshet-dev/freshet/internal/timetable"
)

// Term is a server's standing in the contest to lead the scheduler.
type Term struct {
	Leading bool
	Epoch   int // changes whenever another process has led in between
}

// Decisions is what one pass of the scheduler asks for. Each item succeeds or fails alone.
type Decisions struct {
	Epoch     int            `json:"epoch"`
	Seen      int            `json:"seen,omitempty"` // the last event that the scheduler had taken in
	Runs      []RunPlan      `json:"runs,omitempty"`
	NewRuns   []NewRun       `json:"newRuns,omitempty"`
	Backfills []BackfillStep `json:"backfills,omitempty"`
	Deadlines bool           `json:"deadlines,omitempty"` // judge the SLAs that are due
	Freshness []string       `json:"freshness,omitempty"` // judge these DAGs' promises about datasets

	// Skip tells of a jump of the clock, or of a time in which the database could not be reached.
	Skip *timetable.Skip `json:"skip,omitempty"`

	// Watched asks to give up the tries of runners that were silent for a whole lease, up to its end. No outage lies within it.
	Watched *timetable.Interval `json:"watched,omitempty"`
	// SinceLastCheck is the time from the watch's previous look to its end, which may hide a freeze too short to count as an outage.
	SinceLastCheck time.Duration `json:"sinceLastCheck,omitempty"`
}

// Empty reports whether there is nothing to ask for.
func (d *Decisions) Empty() bool {
	return len(d.Runs)+len(d.NewRuns)+len(d.Backfills)+len(d.Freshness) == 0 &&
		!d.Deadlines && d.Watched == nil && d.Skip == nil
}

// RunPlan moves a run's task instances and then, if To is set, the run.
// It is refused unless the run still has this revision and is in state From.
type RunPlan struct {
	RunID    int       `json:"runId"`
	Revision int       `json:"revision"`
	From     RunState  `json:"from"`
	Steps    []Step    `json:"steps,omitempty"`
	To       RunState  `json:"to,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Stop     StopCause `json:"stop,omitempty"` // stop whatever has not ended
	Inputs   []Input   `json:"inputs,omitempty"`
}

// Step moves one task instance, if it is still in state From on this try.
type Step struct {
	InstanceID int       `json:"instanceId"`
	From       TaskState `json:"from"`
	TryNumber  int       `json:"tryNumber"`
	To         TaskState `json:"to,omitempty"`
	Reason     string    `json:"reason"`
	Expand     bool      `json:"expand,omitempty"` // read the task's lists and make its instances, instead of moving
	Gate       bool      `json:"gate,omitempty"`   // DEFERRED for its needs, which begins no try
	Begins     bool      `json:"begins,omitempty"` // it is a try, although no runner is involved
	Retry      bool      `json:"retry,omitempty"`  // a failure that may be retried
	GaveUp     bool      `json:"gaveUp,omitempty"` // a failure because its wait timed out
	Choice     *Choice   `json:"choice,omitempty"`
	Inputs     []Input   `json:"inputs,omitempty"`
}

// Input is something that a run consumes. The plan is stale if the source run's revision has changed.
type Input struct {
	Kind     LinkKind `json:"kind"`
	RunID    int      `json:"runId,omitempty"`
	Revision int      `json:"revision,omitempty"`
	Task     string   `json:"task,omitempty"`
	UpdateID int      `json:"updateId,omitempty"`

	PartialFrom *time.Time `json:"partialFrom,omitempty"` // where upstream starts, if that cut the period short
}

// NewRun makes a run: of a timetable's interval, or from the pending dataset updates that it lists.
type NewRun struct {
	Dag       string             `json:"dag"`
	VersionID int                `json:"versionId"`
	Interval  timetable.Interval `json:"interval"`
	Updates   []int              `json:"updates,omitempty"`
	Start     bool               `json:"start,omitempty"` // there is a place for it, so it may start as it is made
}

// BackfillStep lets a backfill take its next dates, or with no places ends it.
type BackfillStep struct {
	ID     int    `json:"id"`
	Dag    string `json:"dag"`
	Places int    `json:"places"`
}

// Applied answers Decisions.
type Applied struct {
	Rejections   []Rejection          `json:"rejections"`
	NextDeadline time.Time            `json:"nextDeadline,omitzero"`
	NextCheck    map[string]time.Time `json:"nextCheck,omitempty"` // of freshness, by DAG
	Rest         time.Duration        `json:"rest,omitempty"`      // after Watched: for this long no lease needs renewing or watching
}

// Rejection names a run or a DAG that the scheduler must read again.
type Rejection struct {
	RunID int    `json:"runId,omitempty"`
	Dag   string `json:"dag,omitempty"`
	Error string `json:"error,omitempty"` // empty if the decision was only stale
	Later bool   `json:"later,omitempty"` // it must wait for a large operation to end
}

// DeclaredPromises stands among the DAGs of Decisions.Freshness for the promises that datasets' own documents make. No DAG has this name.
const DeclaredPromises = "(datasets)"

// MaxRunsDue is where the count of Dag.runsDue stops.
const MaxRunsDue = 10_000
