package plan

import "time"

// MaxWaiting is the most runs of one DAG that a catch-up leaves waiting for their needs before it pauses.
const MaxWaiting = 10_000

// maxDue bounds the runs that one pass makes for one DAG.
const maxDue = 100

// Due lists the intervals that get a run now, and says when to ask again: the zero time for when a place is free, or never.
//
// An interval that ends while the DAG is unpaused and a server is up always gets its run, however late that is seen and
// if only to queue, so that its SLA is judged. One that catches up on a pause or an outage waits for one of the free places.
func (d *Dag) Due(now time.Time, outages []Interval, places int) (due []Interval, next time.Time) {
	if d.Paused || !d.Active || d.Graph.TrackOnly {
		return nil, time.Time{}
	}
	breaks := d.History.Breaks(outages, now)
	for last := d.LastInterval; len(due) < maxDue; places-- {
		interval, ok := d.Timetable.NextAround(last, d.RegisteredAt, breaks)
		switch {
		case !ok:
			return due, time.Time{}
		case d.Timetable.DueAt(interval).After(now):
			return due, d.Timetable.DueAt(interval)
		case places <= 0 && d.Timetable.Catchup && len(breaks) > 0 && !interval.End.After(breaks[len(breaks)-1].End):
			return due, time.Time{}
		}
		due, last = append(due, interval), &interval
	}
	return due, now
}

// Upcoming returns the next interval that would get a run, were the DAG active and unpaused now.
func (d *Dag) Upcoming(now time.Time) (Interval, bool) {
	return d.Timetable.NextAround(d.LastInterval, d.RegisteredAt, d.History.Breaks(nil, now))
}

// Overdue counts, up to a limit, the intervals that would get a run without any wait for the clock, were the DAG unpaused now.
func (d *Dag) Overdue(now time.Time, limit int) (count int) {
	if !d.Active || d.Graph.TrackOnly {
		return 0
	}
	breaks := d.History.Breaks(nil, now)
	for last := d.LastInterval; count < limit; count++ {
		interval, ok := d.Timetable.NextAround(last, d.RegisteredAt, breaks)
		if !ok || d.Timetable.DueAt(interval).After(now) {
			break
		}
		last = &interval
	}
	return count
}

// firstScheduled returns the logical date of the DAG's first scheduled interval, or of the one that is set to be.
func (d *Dag) firstScheduled() time.Time {
	if !d.ScheduledFrom.IsZero() {
		return d.ScheduledFrom
	}
	if d.LastInterval != nil {
		return d.Timetable.LogicalDate(*d.LastInterval)
	}
	first, _ := d.Upcoming(time.Time{})
	return d.Timetable.LogicalDate(first)
}
