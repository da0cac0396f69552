package timetable

import (
	"iter"
	"time"
)

// lastYear ends every schedule, because RFC 3339 cannot write a later one.
const lastYear = 9999

// Next returns the next interval to get a run, which is due at DueAt.
//
// last is the previous scheduled run's interval, or nil; it is neither overlapped nor repeated. registered is when
// the DAG was first registered. Without Catchup, of the intervals that ended by awake only the latest is returned.
func (t Timetable) Next(last *Interval, registered, awake time.Time) (Interval, bool) {
	return t.NextAround(last, registered, []Interval{{End: awake}})
}

// NextAround is Next for a DAG that went unscheduled in any number of pauses and outages, as History.Breaks lists them.
// Without Catchup, of the intervals that ended in one of them only the latest is returned.
func (t Timetable) NextAround(last *Interval, registered time.Time, breaks []Interval) (Interval, bool) {
	if t.Listed != nil {
		return t.nextListed(last, breaks)
	}
	if t.once && last == nil {
		if t.Start.IsZero() {
			return t.bounded(instant(registered))
		}
		return t.bounded(instant(t.Start))
	}
	if !t.Repeats() {
		return Interval{}, false
	}
	var next Interval
	switch {
	case last != nil:
		next = t.firstFrom(later(later(last.End, last.Start.Add(1)), t.Start))
	case t.Start.IsZero():
		next = t.following(registered)
	default:
		next = t.firstFrom(t.Start)
	}
	for _, gap := range breaks {
		if !t.Catchup && next.End.After(gap.Start) && next.End.Before(gap.End) {
			next = t.latest(gap.End)
		}
	}
	return t.bounded(next)
}

func (t Timetable) bounded(interval Interval) (Interval, bool) {
	if !t.InBounds(t.LogicalDate(interval)) || interval.End.Year() > lastYear {
		return Interval{}, false
	}
	return interval, true
}

// Preview returns the first count intervals that would get a run, were the DAG registered at now.
func (t Timetable) Preview(now time.Time, count int) []Interval {
	t = t.AsRegistered(now)
	var intervals []Interval
	for next, ok := t.Next(nil, now, now); ok && len(intervals) < count; next, ok = t.Next(&next, now, now) {
		intervals = append(intervals, next)
	}
	return intervals
}

// At returns the interval of a run triggered for this logical date: the one that starts there if the date is
// on the timetable, and otherwise the latest complete one. It is the instant itself in trigger mode, and
// when nothing repeats. Start and End play no part; see InBounds.
func (t Timetable) At(logical time.Time) (interval Interval, onTimetable bool) {
	if at, found := t.listedFrom(logical); found {
		return t.Listed[at].Interval, true
	}
	if latest, found := t.latestListed(logical); found {
		return latest, false
	}
	if !t.Repeats() {
		return instant(logical), t.once && logical.Equal(t.Start)
	}
	if interval := t.firstFrom(logical); t.LogicalDate(interval).Equal(logical) {
		return interval, true
	}
	if t.Trigger {
		return instant(logical), false
	}
	return t.latest(logical), false
}

// Between yields, oldest first, the intervals whose logical date lies in [from, to] and between Start and End.
func (t Timetable) Between(from, to time.Time) iter.Seq[Interval] {
	return func(yield func(Interval) bool) {
		if only, ok := t.only(); ok && !only.Start.Before(from) && !only.Start.After(to) {
			yield(only)
		}
		for at, _ := t.listedFrom(later(from, t.Start)); at < len(t.Listed); at++ {
			if l := t.Listed[at]; l.Start.After(to) || !t.InBounds(l.Start) || !yield(l.Interval) {
				return
			}
		}
		if !t.Repeats() {
			return
		}
		for interval := t.firstFrom(later(from, t.Start)); !t.LogicalDate(interval).After(to); interval = t.successor(interval) {
			if _, ok := t.bounded(interval); !ok || !yield(interval) {
				return
			}
		}
	}
}

// Overlapping yields, oldest first, the intervals of a repeating timetable that share time with a period.
// Start and End play no part.
func (t Timetable) Overlapping(period Interval) iter.Seq[Interval] {
	return func(yield func(Interval) bool) {
		for interval := t.following(period.Start); interval.Start.Before(period.End) && yield(interval); {
			interval = t.successor(interval)
		}
	}
}

// LatestEndedBy returns the last interval between Start and End that ends at or before moment.
func (t Timetable) LatestEndedBy(moment time.Time) (Interval, bool) {
	if only, ok := t.only(); ok && !only.End.After(moment) {
		return only, true
	}
	if !t.Repeats() {
		return t.latestListed(moment)
	}
	latest := t.latest(moment)
	if !t.End.IsZero() && t.LogicalDate(latest).After(t.End) {
		latest = t.latest(t.firstFrom(t.End.Add(1)).End.Add(-1))
	}
	return t.bounded(latest)
}

// Unbounded returns the timetable without its start_date and end_date, on the same grid.
func (t Timetable) Unbounded() Timetable {
	if t.Repeats() {
		t.anchor, t.Start, t.End = t.origin(), time.Time{}, time.Time{}
	}
	return t
}

// only returns the interval of @once. Without a start_date its date is the registration's, and unknown here.
func (t Timetable) only() (Interval, bool) {
	if !t.once || t.Start.IsZero() {
		return Interval{}, false
	}
	return t.bounded(instant(t.Start))
}

// Span returns the time that a run stands for in needs. A firing in trigger mode spans from the previous one;
// any other interval, a manual run's instant between firings included, is unchanged.
func (t Timetable) Span(interval Interval) Interval {
	if grid := t.owner(interval); grid.Trigger && grid.Repeats() && interval.Instant() && grid.floor(interval.End).Equal(interval.End) {
		return Interval{grid.before(interval.End), interval.End.UTC()}
	}
	return Interval{interval.Start.UTC(), interval.End.UTC()}
}
