package plan

import (
	"slices"
	"sort"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// parts returns what a run or an update covers.
func parts(interval Interval, claims []Interval) []Interval {
	if claims == nil {
		return []Interval{interval}
	}
	return claims
}

// gaps are intervals in order that do not overlap.
type gaps []Interval

// within returns the range of the gaps that a part covers some of. One that is an instant covers whatever had ended by then.
func (g gaps) within(part Interval) (from, to int) {
	from = sort.Search(len(g), func(i int) bool { return g[i].End.After(part.Start) })
	if part.Instant() {
		return 0, from
	}
	return from, max(from, sort.Search(len(g), func(i int) bool { return !g[i].Start.Before(part.End) }))
}

// middle returns an instant in the middle of the gaps. All of them must be covered, so it is enough to watch that; and
// whether they fill forwards or backwards, they are then judged only as often as they can be halved.
func (g gaps) middle() Interval {
	gap := g[len(g)/2]
	return instant(gap.Start.Add(gap.End.Sub(gap.Start) / 2))
}

// helpedBy reports whether some parts cover anything.
func (g gaps) helpedBy(covered []Interval) bool {
	return slices.ContainsFunc(covered, func(part Interval) bool { from, to := g.within(part); return from < to })
}

// without takes away, in place, what some parts cover.
func (g gaps) without(covered []Interval) gaps {
	for _, part := range covered {
		from, to := g.within(part)
		if from == to {
			continue
		}
		var rest gaps
		if !part.Instant() && part.Start.After(g[from].Start) {
			rest = append(rest, Interval{Start: g[from].Start, End: part.Start})
		}
		if part.End.Before(g[to-1].End) {
			rest = append(rest, Interval{Start: part.End, End: g[to-1].End})
		}
		g = slices.Replace(g, from, to, rest...)
	}
	return g
}

// instantsAgain repeats the instants at the end, since one covers a gap only once the others have cut off its later part.
func instantsAgain[T any](all []T, interval func(T) Interval) []T {
	return slices.Concat(all, slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !interval(one).Instant() }))
}

// Uncovered returns, in order, the parts of an interval that would still be missing for a need, given runs or updates of some others.
func Uncovered(whole Interval, others []Interval) []Interval {
	if whole.Instant() {
		return nil
	}
	return gaps{whole}.without(instantsAgain(others, func(other Interval) Interval { return other }))
}

// Hull returns the least interval that holds all of these, of which there must be one.
func Hull(intervals ...Interval) Interval {
	hull := intervals[0]
	for _, interval := range intervals[1:] {
		if interval.Start.Before(hull.Start) {
			hull.Start = interval.Start
		}
		if interval.End.After(hull.End) {
			hull.End = interval.End
		}
	}
	return hull
}

// Claims returns the parts of a run's interval that every dataset which its condition requires has covered,
// or nil if that is all of it. updates lists a dataset's updates so far.
func Claims(condition *dag.Condition, interval Interval, updates func(uri string) []*Update) []Interval {
	if interval.Instant() {
		return nil
	}
	covered := coverage(condition, updates)
	claims := covered.meet(cover{spans: []Interval{interval}})
	if len(claims.spans) == 1 && claims.spans[0].Start.Equal(interval.Start) && claims.spans[0].End.Equal(interval.End) {
		return nil
	}
	if len(claims.spans) == 0 && !covered.until.Before(interval.Start) {
		return []Interval{instant(covered.until)} // its inputs are instants, and the earliest speaks for all
	}
	return append([]Interval{}, claims.spans...)
}

// cover is everything up to a moment, which may be the zero time, and some spans.
type cover struct {
	until time.Time
	spans []Interval
}

func coverage(condition *dag.Condition, updates func(uri string) []*Update) cover {
	var c cover
	if condition.Dataset != "" {
		for _, update := range updates(condition.Dataset) {
			for _, part := range parts(update.Interval, update.Claims) {
				if part.Instant() {
					c.until = latest(c.until, part.End)
				} else {
					c.spans = append(c.spans, part)
				}
			}
		}
	}
	for _, option := range condition.Any {
		other := coverage(option, updates)
		c = cover{latest(c.until, other.until), append(c.spans, other.spans...)}
	}
	for i, required := range condition.All {
		if other := coverage(required, updates); i == 0 {
			c = other
		} else {
			c = c.meet(other)
		}
	}
	return c
}

// joined returns the cover as intervals in order, none of which touch.
func (c cover) joined() []Interval {
	all := slices.Clone(c.spans)
	if !c.until.IsZero() {
		all = append(all, Interval{End: c.until})
	}
	return timetable.Join(all)
}

// meet returns what both cover.
func (c cover) meet(other cover) cover {
	var both cover
	for a, b := c.joined(), other.joined(); len(a) > 0 && len(b) > 0; {
		shared := Interval{Start: latest(a[0].Start, b[0].Start), End: Earliest(a[0].End, b[0].End)}
		if shared.Start.IsZero() {
			both.until = shared.End
		} else if shared.End.After(shared.Start) {
			both.spans = append(both.spans, shared)
		}
		if a[0].End.Before(b[0].End) {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
