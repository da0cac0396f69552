package timetable

import (
	"slices"
	"time"
)

// Edit is the registration of a DAG's new version.
type Edit struct {
	Old, New            Timetable // of the two versions, without history
	WasTracked, Tracked bool      // its runs are made elsewhere
	Unbridged           bool      // the time up to the new schedule's first firing is left out
	Last                *Interval // the last scheduled interval, or nil
	Now                 time.Time
}

// Edited returns the history after an edit. An edit that leaves the schedule and its bounds alone changes nothing.
func (h History) Edited(e Edit) History {
	old := e.Old.With(h)
	if len(h.Eras) == 0 && old.Repeats() {
		h.Eras = []Era{{Rule: old.rule()}}
	}
	if !e.Old.Repeats() || e.WasTracked {
		h.UnscheduledAt = e.Now
	}
	if e.Old.Catchup != e.New.Catchup {
		h.Backlog = nil
		if e.Old.Catchup {
			h.Backlog = &Backlog{After: e.Last, At: e.Now}
		}
	}
	if e.Old.sameAs(e.New) && e.WasTracked == e.Tracked || !e.New.Repeats() {
		return h
	}
	last := e.Last
	if e.WasTracked && old.Repeats() {
		if latest, ok := old.LatestEndedBy(e.Now); ok && (last == nil || latest.End.After(last.End)) {
			last = &latest
		}
	}
	due, hadMore := old.Next(last, e.Now, time.Time{})
	wasBehind := hadMore && !due.End.After(e.Now) && !old.Catchup

	// An era that has had no interval yet was never in force.
	eras := slices.Clone(h.Eras)
	for n := len(eras); n > 1 && (last == nil || !last.End.After(eras[n-1].Since)); n-- {
		eras = eras[:n-1]
	}
	next := e.New.AsRegistered(e.Now)
	if n := len(eras); n > 0 && next.every > 0 && eras[n-1].Schedule == next.text && eras[n-1].Anchor.Equal(next.Start) {
		next.anchor = next.Start
	}
	switch n := len(eras); {
	case last == nil || n == 0:
		h.Eras, wasBehind = []Era{{Rule: next.rule()}}, false
	case eras[n-1].Rule != next.rule() || n < len(h.Eras):
		// An edit that is undone needs a bridge too, if the schedule would have fired meanwhile.
		era, beforePause := h.nextEra(eras[n-1].table(), next, *last, e)
		h.Eras, wasBehind = eras, beforePause
		if beforePause {
			h = h.scheduledSince(last.End)
		}
		if era.Rule != eras[n-1].Rule || !era.First.Equal(next.endingAt(era.First.End)) {
			h.Eras = append(eras[max(0, n+1-maxEras):], era)
		}
	}
	// What the edit has put in the past was never due on a running schedule. What was due already must still run.
	if !wasBehind || next.Catchup {
		h = h.pausedUntil(e.Now)
	}
	return h
}

// WithoutSpannedBridge returns the history without the bridge that has yet to run, if that would span a pause in which
// the old schedule was to fire. With catchup such time is made up, and the bridge stays.
func (h History) WithoutSpannedBridge(current Timetable, last *Interval, now time.Time) History {
	table := current.With(h)
	bridge, ok := table.Bridge(last)
	if !ok || current.Catchup {
		return h
	}
	n := len(h.Eras)
	for _, pause := range h.Paused(false, now).Pauses {
		if !pause.Start.IsZero() && pause.Start.Before(bridge.End) && h.Eras[n-2].table().firesIn(pause, *last) {
			firing := table.ceil(last.End)
			h.Eras = slices.Clone(h.Eras)
			h.Eras[n-1].First, h.Eras[n-1].LogicalDate = table.startingAt(firing), firing
		}
	}
	return h
}

// firesIn reports whether a schedule was to fire during a pause, after its last interval.
func (t Timetable) firesIn(pause, last Interval) bool {
	return t.after(later(pause.Start, last.End)).Before(pause.End)
}

// pausedUntil returns the history of a DAG that has been paused for all time up to now, and still is if it was.
func (h History) pausedUntil(now time.Time) History {
	since, paused := h.pausedSince()
	h.Pauses = []Interval{{End: now}}
	if paused {
		h.Pauses = append(h.Pauses, Interval{Start: slices.MinFunc([]time.Time{since, now}, time.Time.Compare)})
	}
	return h
}

// scheduledSince takes back what pausedUntil said of the time after a moment, as when the edit that said so never came into force.
func (h History) scheduledSince(moment time.Time) History {
	if len(h.Pauses) > 0 && h.Pauses[0].Start.IsZero() && h.Pauses[0].End.After(moment) {
		h.Pauses = slices.Clone(h.Pauses)
		h.Pauses[0].End = moment
	}
	return h
}

func (t Timetable) sameAs(other Timetable) bool {
	return t.rule() == other.rule() && t.Start.Equal(other.Start) && t.End.Equal(other.End) && t.Catchup == other.Catchup
}

// nextEra works out how a new schedule takes over from the last interval of an old one.
// It reports whether the bridge was cut short by a pause.
func (h History) nextEra(old, next Timetable, last Interval, e Edit) (era Era, beforePause bool) {
	era = Era{Rule: next.rule(), Since: last.End}
	if old.Trigger || next.Trigger || e.Tracked || e.Unbridged || !h.UnscheduledAt.Before(last.End) || next.beforeStart(last.End) {
		firing := next.ceil(last.End)
		if old.Trigger || next.Trigger {
			firing = next.after(last.End)
		}
		era.First, era.LogicalDate = next.startingAt(firing), firing
		return era, false
	}
	end := next.after(last.End)
	if !next.Catchup {
		until, paused := h.scheduledUntil(old, last, e.Now)
		end, beforePause = later(end, next.floor(until)), paused
	}
	era.First, era.LogicalDate = Interval{last.End, end}, last.End
	// A new zone may put the start on a date that has run already, so both zones have a say.
	endsOn := dateOf(end, next.Location)
	if !next.before(end).Equal(last.End) && (dateOf(last.End, next.Location) == endsOn || dateOf(last.End, old.Location) == endsOn) {
		era.First.End, era.LogicalDate = next.after(end), end
	}
	return era, beforePause
}

// scheduledUntil returns how far a bridge may reach: to now, or to a pause that lasts or that kept the old schedule from firing.
func (h History) scheduledUntil(old Timetable, last Interval, now time.Time) (until time.Time, paused bool) {
	for _, pause := range h.Pauses {
		if pause.End.IsZero() || !pause.Start.IsZero() && old.firesIn(pause, last) {
			return later(pause.Start, last.End), true
		}
	}
	return now, false
}

func dateOf(moment time.Time, zone *time.Location) string {
	return moment.In(zone).Format(time.DateOnly)
}

// Rewound returns the history after a clock that had run ahead was put right. last is the last interval that has really ended.
// It keeps the schedule, and takes back whatever was dated later than now.
func (h History) Rewound(current Timetable, last *Interval, now time.Time) History {
	h = h.pausedUntil(now)
	if h.UnscheduledAt.After(now) {
		h.UnscheduledAt = now
	}
	n := len(h.Eras)
	if n < 2 || !current.Repeats() || !h.Eras[n-1].First.End.After(now) {
		return h
	}
	// The latest edit was worked out by the wrong clock, so it is made again.
	return h.Edited(Edit{Old: h.Eras[n-2].table(), New: current, Last: last, Now: now})
}
