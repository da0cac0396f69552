package plan

import (
	"cmp"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// Fresh reports whether a promise about a dataset is kept now. If it is, due is when the next update must have come,
// or zero if none must; if not, it is the deadline that was missed. updated is zero for a dataset that never was.
// A promise asks nothing of the time before its DAG was registered, nor a deadline by of the time before it was awake.
func Fresh(promise dag.Freshness, updated, registered, awake, now time.Time) (fresh bool, due time.Time) {
	if promise.By == nil {
		due = cmp.Or(promise.DaysOff, &timetable.Timetable{}).Deadline(cmp.Or(updated, registered), promise.MaxAge)
		return !due.Before(now), due
	}
	window, ok := promise.By.LatestEndedBy(now)
	if ok && window.End.After(awake) && !updated.After(window.Start) {
		return false, window.End
	}
	next, more := promise.By.Next(&window, now, now)
	if more && updated.After(next.Start) {
		next, _ = promise.By.Next(&next, now, now)
	}
	return true, next.End
}

// CountsFrom returns the moment after which an update meets the deadline that Fresh gave, or zero if any will.
func CountsFrom(promise dag.Freshness, due time.Time) time.Time {
	if promise.By == nil || due.IsZero() {
		return time.Time{}
	}
	window, _ := promise.By.LatestEndedBy(due)
	return window.Start
}
