package timetable

import "time"

// Resumed returns the history of a DAG whose intervals up to last were run by another scheduler, and which has been paused since.
// Its next interval starts where that one ended: a duration counts on from there, and a cron that has been edited gets a bridge.
func (h History) Resumed(current Timetable, last Interval, now time.Time) History {
	if !current.Repeats() {
		return h
	}
	h = h.pausedUntil(now)
	h.Backlog, h.UnscheduledAt = nil, time.Time{}
	onGrid := current.floor(last.End).Equal(last.End)
	if current.every > 0 && !onGrid {
		current.anchor, onGrid = last.End, true
	}
	h.Eras = []Era{{Rule: current.rule()}}
	// Without catchup, time in which the schedule was to fire is not made up.
	if !onGrid && !current.Trigger && (current.Catchup || current.after(current.after(last.End)).After(now)) {
		era, _ := h.nextEra(current, current, last, Edit{Now: now})
		h.Eras = append(h.Eras, era)
	}
	return h
}
