package openlineage

import (
	"encoding/json"
	"slices"
	"time"
)

// RetireAfter is how long an edge that a job's runs leave out stays in the lineage, since a job may use a dataset only now and then.
const RetireAfter = 30 * 24 * time.Hour

const retireMicros = int64(RetireAfter / time.Microsecond)

// Periods holds moments as sorted periods, each from its first to its last microsecond. Moments that are less than
// RetireAfter apart share a period, which keeps the list short and loses nothing that retiring depends on.
type Periods [][2]int64

// Add takes in a moment. It is commutative and idempotent, and reports whether it changed anything.
func (p *Periods) Add(at time.Time) bool {
	joined := [2]int64{at.UnixMicro(), at.UnixMicro()}
	if slices.ContainsFunc(*p, func(known [2]int64) bool { return known[0] <= joined[0] && joined[1] <= known[1] }) {
		return false
	}
	var before, after Periods
	for _, known := range *p {
		switch {
		case at.UnixMicro()-known[1] >= retireMicros:
			before = append(before, known)
		case known[0]-at.UnixMicro() >= retireMicros:
			after = append(after, known)
		default:
			joined = [2]int64{min(joined[0], known[0]), max(joined[1], known[1])}
		}
	}
	*p = slices.Concat(before, Periods{joined}, after)
	return true
}

// Last returns the latest moment, or the zero time.
func (p Periods) Last() time.Time {
	if len(p) == 0 {
		return time.Time{}
	}
	return time.UnixMicro(p[len(p)-1][1]).UTC()
}

// Activity is when a job has reported, by its events' own times.
type Activity struct {
	Latest    Stamp   `json:"latest,omitempty"`
	Completed Periods `json:"completed,omitempty"`
}

func (a *Activity) add(at Stamp) bool {
	completed := at.Type() == Complete && a.Completed.Add(at.Time())
	return a.Latest.raise(at) || completed
}

// RetiredThrough returns the time up to which the edges that were last named then have retired, if any can have.
// The job's events are the only clock, so a job that falls silent keeps its edges.
func (a *Activity) RetiredThrough() (time.Time, bool) {
	if len(a.Completed) == 0 {
		return time.Time{}, false
	}
	return time.UnixMicro(min(a.Completed.Last().UnixMicro()-1, a.Latest.Time().UnixMicro()-retireMicros)).UTC(), true
}

// Had reports whether the job had, at a time, an edge that was named in these periods.
func (a *Activity) Had(named Periods, at time.Time) bool {
	then := at.UnixMicro()
	begun := slices.DeleteFunc(slices.Clone(named), func(period [2]int64) bool { return period[0] > then })
	if len(begun) == 0 {
		return false
	}
	last := begun[len(begun)-1][1]
	leftOut := slices.ContainsFunc(a.Completed, func(period [2]int64) bool { return period[1] > last && period[0] <= then })
	return !leftOut || min(then, a.Latest.Time().UnixMicro())-last < retireMicros
}

// NamedPeriods reads the periods in which an edge was named. One that was stored without them has been there all along,
// up to last, or with no end if that is not known either.
func NamedPeriods(stored []byte, last time.Time) (Periods, error) {
	if stored == nil && last.IsZero() {
		return Periods{{0, time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()}}, nil
	} else if stored == nil {
		return Periods{{0, last.UnixMicro()}}, nil
	}
	var named Periods
	err := json.Unmarshal(stored, &named)
	return named, err
}

// MaxAhead is how far a sender's clock may be ahead and still be believed. It allows for a local time that is sent as UTC.
const MaxAhead = 24 * time.Hour

// Believed returns when something counts as having been reported. One time far in the future would otherwise retire a job's
// edges at once, and overrule every facet that follows until that time has come.
func Believed(at, now time.Time) time.Time {
	if at.Sub(now) > MaxAhead {
		return now
	}
	return at
}

// Believed returns the event as it bears on its job and its datasets. Its run goes by the times as they were sent.
func (e *Event) Believed(now time.Time) *Event {
	at := Believed(e.Stamp.Time(), now)
	if at.Equal(e.Stamp.Time()) {
		return e
	}
	redated := *e
	redated.Stamp = newStamp(at, slices.Index(typesInOrder[:], e.Stamp.Type()))
	return &redated
}
