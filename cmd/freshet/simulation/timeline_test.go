package simulation

import (
	"slices"
	"time"
)

// slot is an interval of a DAG's timeline.
type slot struct {
	interval
	date     time.Time // logical
	calendar *calendar // the schedule that was in force
	skipped  bool
	choice   bool // the docs allow another bridge in its place, so only a run can tell that it is the one
}

// absence is a time in which, without catchup, only the latest interval to end gets a run.
type absence struct {
	interval
	doubtFrom time.Time // what ended from here to its start may be skipped too
	pause     bool
	skew      time.Duration // of the clock that dated a pause's start
}

// timeline is the model of a DAG's intervals: those that have been scheduled or skipped, and those to come.
type timeline struct {
	calendar   *calendar
	original   *calendar // the first that it had
	startDate  time.Time
	catchup    bool
	registered time.Time
	edited     time.Time // when the schedule last changed
	past       []slot
	absences   []absence
}

var endOfTime = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

func newTimeline(d *document, now time.Time) *timeline {
	c := newCalendar(d, now)
	return &timeline{calendar: c, original: c, startDate: d.StartDate, catchup: d.Catchup, registered: now,
		absences: []absence{{interval: interval{end: now}}}}
}

func (t *timeline) regular(from time.Time) slot {
	i := t.calendar.from(from)
	return slot{interval: i, date: i.start, calendar: t.calendar}
}

// upcoming lists what may follow the past. There is more than one only where the docs leave a choice.
func (t *timeline) upcoming(now time.Time) []slot {
	c := t.calendar
	if len(t.past) == 0 {
		if !t.startDate.IsZero() {
			return []slot{t.regular(t.startDate)}
		}
		// Either the first registration or the edit may count as the registration of this schedule.
		return distinct(t.regular(c.latest(t.registered)), t.regular(c.latest(later(t.registered, t.edited))))
	}
	last := t.past[len(t.past)-1]
	if last.calendar == c {
		return []slot{t.regular(last.end)}
	}
	if t.catchup {
		return t.bridges(last, c.after(last.end))
	}
	// The latest firing that has passed is that at the edit, or that at any time until the scheduler comes to it.
	// A bridge may end in a pause, but spans none in which the old schedule would have fired.
	from, until := t.edited, endOfTime
	pauses := filter(t.absences, func(a absence) bool { return a.pause && a.end.After(last.end) })
	for _, pause := range pauses {
		from = earlier(from, pause.start)
		if last.calendar.after(later(pause.start, last.end)).Before(pause.end) {
			until = earlier(until, pause.start)
		}
	}
	var choices []slot
	for end := later(c.after(last.end), c.latest(from)); len(choices) == 0 || !end.After(now); end = c.after(end) {
		choices = append(choices, t.bridges(last, end)...)
	}
	choices = filter(choices, func(bridge slot) bool { return !bridge.end.After(until) })
	// A schedule that fires where the old one stopped needs no bridge, and none is owed across a pause.
	if c.fires(last.end) || len(pauses) > 0 {
		choices = append(choices, t.regular(last.end))
	}
	choices = distinct(choices...)
	for i := range choices {
		choices[i].choice = len(choices) > 1
	}
	return choices
}

// bridges lists the ways from the last interval to a firing of the new schedule.
func (t *timeline) bridges(last slot, end time.Time) []slot {
	c, old, start := t.calendar, last.calendar, last.end
	plain := slot{interval: interval{start, end}, date: start, calendar: c}
	stretched := slot{interval: interval{start, c.after(end)}, date: end, calendar: c}
	switch {
	case c.fires(start) && c.after(start).Equal(end):
		return []slot{plain}
	case c.ds(start) == c.ds(end):
		return []slot{stretched}
	case c.zone.String() != old.zone.String() && (old.ds(start) == old.ds(end) || old.ds(start) == c.ds(end) || c.ds(start) <= old.ds(last.date)):
		// It ends on the date that it starts only if one end or both are read in the old zone, or in the new one its ds is one that has run.
		return []slot{stretched, plain}
	}
	return []slot{plain}
}

func distinct(slots ...slot) (list []slot) {
	for _, s := range slots {
		if !slices.ContainsFunc(list, func(other slot) bool { return other.equal(s.interval) && other.date.Equal(s.date) }) {
			list = append(list, s)
		}
	}
	return list
}

// maySkip reports whether an interval ended in an absence, and was not the latest to.
func (t *timeline) maySkip(s slot) bool {
	absent := func(at time.Time) bool {
		// An edit before the first run registers the schedule afresh.
		return len(filter(t.past, func(s slot) bool { return !s.skipped })) == 0 && !at.After(t.edited) ||
			slices.ContainsFunc(t.absences, func(a absence) bool { return !at.Before(a.doubtFrom) && !at.After(a.end) })
	}
	return !t.catchup && absent(s.end) && absent(t.calendar.after(s.end))
}

// mustSkip reports whether an interval and the next both ended within one absence.
func (t *timeline) mustSkip(s slot) bool {
	return !t.catchup && slices.ContainsFunc(t.absences, func(a absence) bool { return s.end.After(a.start) && t.calendar.after(s.end).Before(a.end) })
}

// turnBack forgets what lies after a moment to which the wall clock has gone back.
func (t *timeline) turnBack(to time.Time) {
	t.past = filter(t.past, func(s slot) bool { return !s.end.After(to) })
	for len(t.past) > 0 && t.past[len(t.past)-1].skipped { // the latest that has really ended is owed a run after all
		t.past = t.past[:len(t.past)-1]
	}
	t.edited = earlier(t.edited, to)
	for i := range t.absences {
		a := &t.absences[i]
		// A pause began earlier than the wrong clock said.
		a.start, a.doubtFrom, a.skew = earlier(a.start, to), earlier(a.doubtFrom.Add(-max(a.skew, 0)), to), 0
		if !a.end.Equal(endOfTime) {
			a.end = earlier(a.end, to)
		}
	}
}

// around lists the intervals from the last to end by a period's start, to the first to reach past its end, each by the
// schedule that was or will be in force. They are not certain if the period touches a hole or a choice of bridges.
func (t *timeline) around(period interval, now time.Time) (slots []slot, certain bool) {
	choices := t.upcoming(now)
	slots = append(slices.Clone(t.past), choices[0])
	certain = len(choices) == 1 || len(t.past) > 0 && !period.end.After(choices[0].start)
	for last := choices[0]; !last.end.After(period.end); last = slots[len(slots)-1] {
		slots = append(slots, t.regular(last.end))
	}
	for first := slots[0]; first.end.After(period.start); first = slots[0] {
		start := first.calendar.latest(first.start.Add(-time.Nanosecond))
		slots = slices.Insert(slots, 0, slot{interval: interval{start, first.start}, date: start, calendar: first.calendar})
		// Nothing says which schedule holds before the first run, if there were several.
		certain = certain && first.calendar == t.original
	}
	for i := 1; i < len(slots); i++ {
		hole := interval{slots[i-1].end, slots[i].start}
		guessed := slots[i].choice && slots[i].skipped
		certain = certain && (hole.length() == 0 && !guessed || hole.start.After(period.end) || slots[i].end.Before(period.start))
	}
	return slots, certain
}

// beginning returns where the DAG's intervals begin for a consumer: at its start_date, or else at its first scheduled interval.
func (t *timeline) beginning(now time.Time) (at time.Time, certain bool) {
	if !t.startDate.IsZero() {
		return t.startDate, true
	}
	for _, s := range t.past {
		if !s.skipped {
			return s.start, true
		}
	}
	choices := t.upcoming(now)
	return choices[0].start, len(choices) == 1 && choices[0].end.After(now)
}
