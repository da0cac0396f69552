package timetable

import (
	"math/bits"
	"time"
)

// The grid of a repeating schedule is the endless series of its firings. Every interval runs from one
// to the next, so that intervals meet exactly whichever method found them. Nothing here heeds Start or End.

// floor returns the last firing at or before moment.
func (t Timetable) floor(moment time.Time) time.Time {
	if t.Calendar.isEmpty() {
		return t.plainFloor(moment)
	}
	return t.floorDaysOff(moment)
}

// plainFloor and plainAfter know of no days off.
func (t Timetable) plainFloor(moment time.Time) time.Time {
	if t.crons != nil {
		return time.Unix(t.crons.seek(t.Location, moment.Unix(), backward), 0).UTC()
	}
	past := phase(moment, t.every)
	if origin := t.origin(); !origin.IsZero() {
		past -= phase(origin, t.every)
	}
	if past < 0 {
		past += t.every
	}
	return moment.UTC().Add(-past)
}

// origin returns where a duration counts from. The zero time stands for the Unix epoch.
func (t Timetable) origin() time.Time {
	if t.every > 0 && t.Catchup && t.anchor.IsZero() {
		return t.Start
	}
	return t.anchor
}

// after returns the first firing later than moment.
func (t Timetable) after(moment time.Time) time.Time {
	if t.Calendar.isEmpty() {
		return t.plainAfter(moment)
	}
	return t.afterDaysOff(moment)
}

func (t Timetable) plainAfter(moment time.Time) time.Time {
	if t.crons != nil {
		return time.Unix(t.crons.seek(t.Location, moment.Unix()+1, forward), 0).UTC()
	}
	return t.plainFloor(moment).Add(t.every)
}

func (t Timetable) ceil(moment time.Time) time.Time   { return t.after(moment.Add(-1)) }
func (t Timetable) before(moment time.Time) time.Time { return t.floor(moment.Add(-1)) }

// startingAt returns the interval whose logical date is this firing.
func (t Timetable) startingAt(firing time.Time) Interval {
	if t.Trigger {
		return instant(firing)
	}
	return Interval{firing, t.after(firing)}
}

// endingAt returns the interval that falls due at this firing.
func (t Timetable) endingAt(firing time.Time) Interval {
	if t.Trigger {
		return instant(firing)
	}
	return Interval{t.before(firing), firing}
}

// phase is the time since the Unix epoch, modulo period. It takes 128 bits, as a Duration holds only 292 years.
func phase(moment time.Time, period time.Duration) time.Duration {
	seconds := moment.Unix() % int64(period)
	if seconds < 0 {
		seconds += int64(period)
	}
	high, low := bits.Mul64(uint64(seconds), uint64(time.Second))
	low, carry := bits.Add64(low, uint64(moment.Nanosecond()), 0)
	return time.Duration(bits.Rem64(high+carry, low, uint64(period)))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
