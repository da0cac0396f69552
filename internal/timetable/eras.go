package timetable

import (
	"slices"
	"sort"
	"sync"
	"time"
)

// A timetable with a history has the intervals that each of its schedules had while it was in force.
// An era owns the intervals that end after its Since, up to the next era's. Nothing here heeds Start or End.

// With returns the timetable of a DAG that has this history.
func (t Timetable) With(h History) Timetable {
	if n := len(h.Eras); n > 0 && t.Repeats() {
		t.anchor, t.eras = h.Eras[n-1].Anchor, h.Eras
	}
	return t
}

var ruleTables sync.Map // Rule to Timetable

// table returns a rule's endless timetable. The rule was parsed before it was stored; if its zone has since gone, UTC stands in.
func (r Rule) table() Timetable {
	if known, ok := ruleTables.Load(r); ok {
		return known.(Timetable)
	}
	zone, _ := time.LoadLocation(r.Zone)
	t, _ := Parse(r.Schedule, Timetable{Location: zone, Trigger: r.Trigger, Calendar: r.Calendar})
	t.anchor = r.Anchor
	ruleTables.Store(r, t)
	return t
}

// era returns the grid of an era, by its index.
func (t Timetable) era(i int) Timetable {
	if i >= len(t.eras)-1 {
		return t
	}
	return t.eras[i].table()
}

// lastEra returns the index of the last era that has begun, by some moment of each. The first has always begun.
func (t Timetable) lastEra(begun func(Era) bool) int {
	return sort.Search(max(len(t.eras)-1, 0), func(i int) bool { return !begun(t.eras[i+1]) })
}

// owner returns the grid of the era that an interval belongs to.
func (t Timetable) owner(interval Interval) Timetable {
	return t.era(t.lastEra(func(e Era) bool { return e.Since.Before(interval.End) }))
}

// following returns the first interval that ends after moment.
func (t Timetable) following(moment time.Time) Interval {
	i := t.lastEra(func(e Era) bool { return !e.Since.After(moment) })
	if i > 0 && moment.Before(t.eras[i].First.End) {
		return t.eras[i].First
	}
	grid := t.era(i)
	interval := grid.endingAt(grid.after(moment))
	if i+1 < len(t.eras) && interval.End.After(t.eras[i+1].Since) {
		return t.eras[i+1].First
	}
	return interval
}

// successor returns the interval after one of the timetable's own. It spares following's search backwards.
func (t Timetable) successor(interval Interval) Interval {
	switch n := len(t.eras); {
	case n > 1 && interval.End.Before(t.eras[n-1].First.End):
		return t.following(interval.End)
	case t.Trigger:
		return instant(t.after(interval.End))
	}
	return t.startingAt(interval.End)
}

// latest returns the last interval that ends at or before moment.
func (t Timetable) latest(moment time.Time) Interval {
	i := t.lastEra(func(e Era) bool { return !e.First.End.After(moment) })
	if i+1 < len(t.eras) && moment.After(t.eras[i+1].Since) {
		moment = t.eras[i+1].Since
	}
	grid := t.era(i)
	interval := grid.endingAt(grid.floor(moment))
	if i > 0 && !interval.End.After(t.eras[i].First.End) {
		return t.eras[i].First
	}
	return interval
}

// firstFrom returns the first interval whose logical date is at or after moment.
func (t Timetable) firstFrom(moment time.Time) Interval {
	interval := t.following(moment.Add(-1))
	for t.LogicalDate(interval).Before(moment) {
		interval = t.successor(interval)
	}
	return interval
}

// LogicalDate returns the logical date of an interval's run: its start, unless it stretches back over a change of schedule.
func (t Timetable) LogicalDate(interval Interval) time.Time {
	if at := slices.IndexFunc(t.eras, func(e Era) bool { return e.First.Equal(interval) }); at > 0 {
		return t.eras[at].LogicalDate
	}
	return interval.Start
}

// Bridge returns the interval that leads from the last scheduled one into the current schedule, if that has yet to run
// and is not simply one of the schedule's own.
func (t Timetable) Bridge(last *Interval) (Interval, bool) {
	n := len(t.eras)
	if n < 2 || last == nil || last.End.After(t.eras[n-1].Since) {
		return Interval{}, false
	}
	first := t.eras[n-1].First
	return first, !first.Equal(t.endingAt(first.End))
}
