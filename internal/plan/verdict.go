package plan

import (
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// Cause is a kind of reason to wait.
type Cause string

// The causes.
const (
	CauseUpstream   Cause = "UPSTREAM"    // tasks before it in its own run
	CausePaused     Cause = "PAUSED"      // its DAG is paused
	CauseDelay      Cause = "DELAY"       // a retry or a poke is not due yet
	CauseExternal   Cause = "EXTERNAL"    // another tool has yet to report
	CauseApproval   Cause = "APPROVAL"    // a person has yet to answer
	CausePast       Cause = "PAST"        // depends_on_past
	CauseRun        Cause = "RUN"         // a run, or a task in it, is not in the state that is wanted
	CauseNoRun      Cause = "NO_RUN"      // the run that is wanted does not exist
	CauseUnknownDag Cause = "UNKNOWN_DAG" // the DAG that is wanted is not registered
	CauseDataset    Cause = "DATASET"     // no update covers the interval
	CauseHold       Cause = "HOLD"        // a cleared producer has yet to run again
)

// Reason is one thing that is waited for. Fields that do not apply are zero.
// Its message may be stored as an error, so one that names another DAG must be worded in a way that authz.HideDags knows.
type Reason struct {
	Cause    Cause
	Message  string
	Dag      string
	Run      *RunFact
	Task     string
	Dataset  string
	Interval Interval // that is missing
}

// AnyTask in a Watch stands for every task.
const AnyTask = "*"

// Watch names the changes after which a wait must be judged again: those of a dataset, or those of a DAG and its runs,
// and of one task in them. With a non-zero interval, only those whose own touches it.
type Watch struct {
	Dag      string
	Task     string
	Dataset  string
	Interval Interval
	OrLater  bool // and those of any later instant, since that covers whatever had ended by then
}

// Extent returns the interval by which a run is watched. Needs look at its own, and sensors at its logical date.
func Extent(interval Interval, logicalDate time.Time) Interval {
	return Hull(interval, instant(logicalDate))
}

// Verdict is what should become of a task instance now. Without a Step it waits.
type Verdict struct {
	Step    *api.Step
	Reasons []Reason
	Watches []Watch
	Until   time.Time // when to judge again even if nothing changes

	blocker int // the number, from 1, of a need that is not met
}

// MaxReasons bounds the reasons that one need gives, since it may lack thousands of intervals.
const MaxReasons = 100

func move(to api.TaskState, reason string) Verdict {
	return Verdict{Step: &api.Step{To: to, Reason: reason}}
}

func wait(reason Reason, watches ...Watch) Verdict {
	return Verdict{Reasons: []Reason{reason}, Watches: watches}
}

// Earliest returns the earlier of two times, of which zero is never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func stamp(t time.Time, zone *time.Location) string { return t.In(zone).Format(time.RFC3339) }

// Describe writes an interval, or an instant, as reasons do.
func Describe(i Interval, zone *time.Location) string {
	if i.Instant() {
		return stamp(i.Start, zone)
	}
	return stamp(i.Start, zone) + " to " + stamp(i.End, zone)
}
