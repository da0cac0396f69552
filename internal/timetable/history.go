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
	// Backlog is where a catch-up had got to when catchup was last turned off.
	Backlog *Backlog `json:"backlog,omitempty"`
}

// Backlog is a catch-up that an edit has called off.
type Backlog struct {
	After *Interval `json:"after"` // nil if it had made no run
	At    time.Time `json:"at"`
}

// backlogKept is how long a catch-up that was called off can be taken up again. An edit that is undone so soon was a
// file caught half written, while turning catchup off for longer is the way to drop a backlog.
const backlogKept = time.Minute

// TakenUp returns the backlog that an edit takes up again, or nil. The schedule must then go back to where that had got.
func (h History) TakenUp(e Edit) *Backlog {
	if h.Backlog == nil || e.Old.Catchup || !e.New.Catchup || e.Now.Sub(h.Backlog.At) > backlogKept {
		return nil
	}
	return h.Backlog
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
	Calendar Calendar  `json:"calendar,omitzero"`
}

func (t Timetable) rule() Rule {
	return Rule{Schedule: t.text, Zone: t.Location.String(), Anchor: t.origin().UTC(), Trigger: t.Trigger, Calendar: t.Calendar}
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
