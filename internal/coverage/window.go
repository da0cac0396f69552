package coverage

import (
	"slices"
	"sort"
	"time"

	"github.com/freshet-dev/freshet/internal/plan"
)

// window holds the runs or the updates of a span of time, which grows as it is asked about more.
type window[T any] struct {
	read  func(plan.Interval) []T
	place func(T) (id int, interval plan.Interval)

	span    *plan.Interval // nil until it has been read
	entries []entry[T]     // by start
}

type entry[T any] struct {
	plan.Interval
	id    int
	item  T
	reach time.Time // the latest end of this entry and those before it
}

// widen reads a period, if it has not. It at least doubles, so that a walk back through time reads each row only a few times.
func (w *window[T]) widen(period plan.Interval) {
	if w.span != nil {
		if w.span.Holds(period) {
			return
		}
		length := w.span.End.Sub(w.span.Start)
		if period.Start.Before(w.span.Start) {
			period.Start = period.Start.Add(-length)
		}
		if period.End.After(w.span.End) {
			period.End = period.End.Add(length)
		}
		period = plan.Hull(period, *w.span)
	}
	items := w.read(period)
	w.span, w.entries = &period, make([]entry[T], len(items))
	for i, item := range items {
		w.entries[i].item = item
		w.entries[i].id, w.entries[i].Interval = w.place(item)
	}
	slices.SortFunc(w.entries, func(a, b entry[T]) int { return a.Start.Compare(b.Start) })
	var reach time.Time
	for i := range w.entries {
		if w.entries[i].End.After(reach) {
			reach = w.entries[i].End
		}
		w.entries[i].reach = reach
	}
}

// over lists, newest first, the items that share time with a period, or that are an instant in it.
func (w *window[T]) over(period plan.Interval) []T {
	w.widen(period)
	var found []int
	after := sort.Search(len(w.entries), func(i int) bool { return w.entries[i].Start.After(period.End) })
	for i := after - 1; i >= 0 && !w.entries[i].reach.Before(period.Start); i-- {
		if e := &w.entries[i]; overlap(e.Interval, period) || e.Instant() && period.Holds(e.Interval) {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, func(a, b int) int { return w.entries[b].id - w.entries[a].id })
	items := make([]T, len(found))
	for i, at := range found {
		items[i] = w.entries[at].item
	}
	return items
}

func overlap(a, b plan.Interval) bool { return a.Start.Before(b.End) && b.Start.Before(a.End) }

// gaps is what has yet to be accounted for of a period: intervals in order, or one instant.
type gaps []plan.Interval

// take removes what some parts cover, and returns that. An instant covers only itself.
func (g *gaps) take(parts ...plan.Interval) (taken []plan.Interval) {
	for _, part := range parts {
		if len(*g) == 1 && (*g)[0].Instant() {
			if part.Equal((*g)[0]) {
				taken, *g = *g, nil
			}
			continue
		}
		at := sort.Search(len(*g), func(i int) bool { return (*g)[i].End.After(part.Start) })
		for !part.Instant() && at < len(*g) && (*g)[at].Start.Before(part.End) {
			shared := (*g)[at]
			var rest []plan.Interval
			if shared.Start.Before(part.Start) {
				rest, shared.Start = append(rest, plan.Interval{Start: shared.Start, End: part.Start}), part.Start
			}
			if shared.End.After(part.End) {
				rest, shared.End = append(rest, plan.Interval{Start: part.End, End: shared.End}), part.End
			}
			*g, taken, at = slices.Replace(*g, at, at+1, rest...), append(taken, shared), at+len(rest)
		}
	}
	return taken
}

// upTo returns all time before a moment, which is what an instant covers for a need.
func upTo(moment time.Time) plan.Interval { return plan.Interval{End: moment} }
