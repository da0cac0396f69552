package timetable

import (
	"iter"
	"time"
)

// Dated reports whether the timetable alone gives the logical dates of its runs, so that Needed has an answer.
// It does not without a schedule, nor for @once without a start_date.
func (t Timetable) Dated() bool { return t.Repeats() || t.once && !t.Start.IsZero() }

// Need is what a run downstream asks of a timetable.
type Need struct {
	Period    Interval  // that run's Span, after any offset and lookback
	OnlyEnded bool      // leave out the intervals that end after the period
	From      time.Time // where a timetable with no start_date starts; zero if it has always been there
}

// Range is the intervals of a timetable from one to another, both included.
type Range struct {
	First, Last Interval
	Partial     bool      // the timetable starts too late to give all that the period asks for
	TooEarly    bool      // it gives none: all of the range lies before its start
	Start       time.Time // where it starts, if either is so
}

// Needed returns the intervals of this timetable's runs that a run downstream waits for. The timetable must be Dated.
func (t Timetable) Needed(need Need) Range {
	if !t.Repeats() {
		return Range{First: instant(t.Start), Last: instant(t.Start)}
	}
	mine := need.Period
	latest := t.latest(mine.End)
	needed := Range{First: t.following(mine.Start), Last: t.successor(latest)}
	if !t.counts(needed.First, mine) {
		needed.First = t.successor(needed.First)
	}
	if need.OnlyEnded || !t.counts(needed.Last, mine) {
		needed.Last = latest
	}
	if needed.First.End.After(needed.Last.End) {
		needed = Range{First: latest, Last: latest}
	}
	start := t.Start
	if start.IsZero() {
		start = need.From
	}
	if !t.LogicalDate(needed.First).Before(start) {
		return needed
	}
	switch opening := t.firstFrom(start); {
	case !opening.End.After(needed.Last.End):
		return Range{First: opening, Last: needed.Last, Partial: true, Start: opening.Start}
	case t.Start.IsZero() && !need.OnlyEnded && t.Span(opening).Start.Before(mine.End):
		// No earlier interval will ever be scheduled, and this one holds the end of the period.
		return Range{First: opening, Last: opening, Partial: true, Start: opening.Start}
	}
	needed.TooEarly, needed.Start = true, start
	return needed
}

// Intervals yields the intervals of a range, oldest first.
func (t Timetable) Intervals(r Range) iter.Seq[Interval] {
	return func(yield func(Interval) bool) {
		for interval := r.First; yield(interval) && interval.End.Before(r.Last.End); {
			interval = t.successor(interval)
		}
	}
}

// counts reports whether enough of an interval lies in mine: more than half of its length, or of the schedule's usual
// length if that is shorter. Exactly half is enough if it ends there.
func (t Timetable) counts(interval, mine Interval) bool {
	span := t.Span(interval)
	endsInside := !span.End.After(mine.End)
	end := mine.End
	if endsInside {
		end = span.End
	}
	inside := max(end.Sub(later(span.Start, mine.Start)), 0)
	rest := min(span.End.Sub(span.Start), t.owner(interval).Usual()) - inside
	return inside > rest || inside == rest && endsInside
}
