package timetable

import (
	"slices"
	"time"
)

// maxEras bounds the schedules that one DAG remembers. The oldest that is left stands for all earlier time.
const maxEras = 100

// History is what edits and pauses have made of a DAG's schedule. It is stored with the DAG.
type History struct {
	// Eras lists the schedules that have been in force, oldest first. The last is the latest that repeats.
	Eras []Era `json:"eras,omitempty"`
	// Pauses are the times, in order, in which the DAG could get no scheduled run. The last has no End while it lasts.
	Pauses []Interval `json:"pauses,omitempty"`
	// UnscheduledAt is the last moment at which the DAG had no schedule of its own to run by.
	UnscheduledAt time.Time `json:"unscheduledAt,omitzero"`
}

// Era is a schedule, and the time from which it was in force. The first era has only its Rule.
type Era struct {
	Rule
	Since       time.Time `json:"since,omitzero"`       // the end of the last interval of the era before
	First       Interval  `json:"first,omitzero"`       // a bridge, if it is not one of the rule's own intervals
	LogicalDate time.Time `json:"logicalDate,omitzero"` // of First, which is later than its start if it stretches back
}

// Rule is all that decides when a repeating schedule fires.
type Rule struct {
	Schedule string    `json:"schedule"`
	Zone     string    `json:"zone"`
	Anchor   time.Time `json:"anchor,omitzero"` // where a duration counts from; zero is the Unix epoch
	Trigger  bool      `json:"trigger,omitempty"`
}

func (t Timetable) rule() Rule {
	return Rule{Schedule: t.text, Zone: t.Location.String(), Anchor: t.origin().UTC(), Trigger: t.Trigger}
}

// Edit is the registration of a DAG's new version.
type Edit struct {
	Old, New            Timetable // of the two versions, without history
	WasTracked, Tracked bool      // its runs are made elsewhere
	Last                *Interval // the last scheduled interval, or nil
	Now                 time.Time
}

// NewHistory returns the history of a DAG that is registered now.
func NewHistory(t Timetable, now time.Time) History {
	h := History{Pauses: []Interval{{End: now}}}
	if t.Repeats() {
		h.Eras = []Era{{Rule: t.AsRegistered(now).rule()}}
	}
	return h
}

// AsRegistered returns the timetable as it is for a DAG that is registered now:
// a duration whose first interval has not ended counts from start_date, with or without catchup.
func (t Timetable) AsRegistered(now time.Time) Timetable {
	if t.every > 0 && !t.Start.IsZero() && t.Start.Add(t.every).After(now) {
		t.anchor = t.Start
	}
	return t
}

// Paused returns the history of a DAG that from now on gets no scheduled run, or with false gets them again.
func (h History) Paused(paused bool, now time.Time) History {
	_, open := h.pausedSince()
	h.Pauses = slices.Clone(h.Pauses)
	switch {
	case paused && !open:
		h.Pauses = append(h.Pauses, Interval{Start: now})
	case !paused && open:
		last := &h.Pauses[len(h.Pauses)-1]
		last.End = later(now, last.Start)
	}
	return h
}

func (h History) pausedSince() (time.Time, bool) {
	if n := len(h.Pauses); n > 0 && h.Pauses[n-1].End.IsZero() {
		return h.Pauses[n-1].Start, true
	}
	return time.Time{}, false
}

// Breaks lists, in order, the times in which the DAG was paused or no server was up. A pause that lasts is taken to end now.
func (h History) Breaks(outages []Interval, now time.Time) []Interval {
	return Join(slices.Concat(h.Paused(false, now).Pauses, outages))
}

// After returns the history without the pauses that the schedule has passed.
func (h History) After(last *Interval) History {
	if last != nil {
		h.Pauses = slices.DeleteFunc(slices.Clone(h.Pauses), func(p Interval) bool { return !p.End.IsZero() && !p.End.After(last.End) })
	}
	return h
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

// pausedUntil returns the history of a DAG that has been paused for all time up to now, and still is if it was.
func (h History) pausedUntil(now time.Time) History {
	_, paused := h.pausedSince()
	h.Pauses = []Interval{{End: now}}
	return h.Paused(paused, now)
}

func (t Timetable) sameAs(other Timetable) bool {
	return t.rule() == other.rule() && t.Start.Equal(other.Start) && t.End.Equal(other.End) && t.Catchup == other.Catchup
}

// nextEra works out how a new schedule takes over from the last interval of an old one.
// It reports whether the bridge was cut short by a pause.
func (h History) nextEra(old, next Timetable, last Interval, e Edit) (era Era, beforePause bool) {
	era = Era{Rule: next.rule(), Since: last.End}
	if old.Trigger || next.Trigger || e.Tracked || !h.UnscheduledAt.Before(last.End) || next.beforeStart(last.End) {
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
		if pause.End.IsZero() || !pause.Start.IsZero() && old.after(later(pause.Start, last.End)).Before(pause.End) {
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
