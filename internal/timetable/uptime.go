package timetable

import (
	"slices"
	"time"
)

// MaxDrift is how far the wall clock may move against the monotonic one before that is a jump,
// and how long a database may be out of reach before that is an outage.
const MaxDrift = 30 * time.Second

// maxOutages bounds the outages that are remembered. Schedules have long passed the older ones.
const maxOutages = 50

// Uptime is the record of the time that no server saw pass. All servers on a database share it.
type Uptime struct {
	Outages []Interval `json:"outages,omitempty"` // in order
	// Ahead is the sum of the clock's jumps forward that have not been taken back.
	Ahead time.Duration `json:"ahead,omitempty"`
	// Reached is the latest time that the clock has wrongly fallen back from.
	Reached time.Time `json:"reached,omitzero"`
}

// Skip is a move of the wall clock that no server followed.
type Skip struct {
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Jumped bool      `json:"jumped,omitempty"` // no real time passed, as far as the monotonic clock can tell
}

// Note records a skip, and reports whether it puts right a clock that had run ahead.
//
// A clock can be ahead only by time that no server saw pass. Any other move back, such as to 1970 after a boot, is
// taken for the fault itself: what has run is then left alone, and schedules go on once the clock has come back.
func (u *Uptime) Note(skip Skip) (putRight bool) {
	back := skip.From.Sub(skip.To)
	if back <= MaxDrift {
		from := later(skip.From, u.Reached)
		if !skip.To.After(from) {
			return false
		}
		if skip.Jumped {
			u.Ahead += skip.To.Sub(from)
		}
		u.Outages = Join(append(u.Outages, Interval{from, skip.To}))
		u.Outages = u.Outages[max(0, len(u.Outages)-maxOutages):]
		return false
	}
	unseen := slices.ContainsFunc(u.Outages, func(outage Interval) bool { return outage.Holds(instant(skip.To)) })
	if skip.To.Before(u.Reached) || !unseen && back-MaxDrift > u.Ahead {
		u.Reached = later(u.Reached, skip.From)
		return false
	}
	u.Ahead = max(0, u.Ahead-back)
	u.Outages = slices.DeleteFunc(u.Outages, func(outage Interval) bool { return outage.Start.After(skip.To) })
	if n := len(u.Outages); n > 0 && u.Outages[n-1].End.After(skip.To) {
		u.Outages[n-1].End = skip.To
	}
	return true
}
