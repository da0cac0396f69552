package timetable

import (
	"errors"
	"slices"
	"time"
)

// A timetable with listed intervals has no grid. Like @once it does not repeat, so it has no eras and needs no bridges.

// Listed is an interval that was given as it is.
type Listed struct {
	Interval
	Due time.Time // never before End
}

// List adds an interval after the others, from its start, its end, and perhaps when its run is due.
func (t *Timetable) List(moments ...time.Time) error {
	if len(moments) < 2 || len(moments) > 3 {
		return errors.New("write an interval as START/END or START/END/DUE")
	}
	next := Listed{Interval{moments[0], moments[1]}, moments[len(moments)-1]}
	if !slices.IsSortedFunc(moments, time.Time.Compare) {
		return errors.New("an interval cannot end before it starts, or be due before it ends")
	}
	if n := len(t.Listed); n > 0 && (!next.Start.After(t.Listed[n-1].Start) || next.Due.Before(t.Listed[n-1].Due)) {
		return errors.New("each interval must start after the one before it, and be due no earlier")
	}
	t.Listed = append(t.Listed, next)
	return nil
}

// DueAt returns when an interval's run is due.
func (t Timetable) DueAt(interval Interval) time.Time {
	if at, found := t.listedFrom(interval.Start); found {
		return t.Listed[at].Due
	}
	return interval.End
}

// listedFrom returns the place of the first listed interval that starts at or after moment, and whether it starts then.
func (t Timetable) listedFrom(moment time.Time) (int, bool) {
	return slices.BinarySearchFunc(t.Listed, moment, func(l Listed, moment time.Time) int { return l.Start.Compare(moment) })
}

func (t Timetable) nextListed(last *Interval, breaks []Interval) (Interval, bool) {
	from := t.Start
	if last != nil {
		from = later(from, last.Start.Add(1))
	}
	at, _ := t.listedFrom(from)
	for _, gap := range breaks {
		for !t.Catchup && at+1 < len(t.Listed) && t.Listed[at].Due.After(gap.Start) && !t.Listed[at+1].Due.After(gap.End) {
			at++
		}
	}
	if at == len(t.Listed) {
		return Interval{}, false
	}
	return t.bounded(t.Listed[at].Interval)
}

// latestListed returns the last listed interval within the bounds that ends at or before moment.
func (t Timetable) latestListed(moment time.Time) (Interval, bool) {
	for _, l := range slices.Backward(t.Listed) {
		if !l.End.After(moment) && t.InBounds(l.Start) {
			return l.Interval, true
		}
	}
	return Interval{}, false
}
