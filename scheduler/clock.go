package scheduler

import (
	"cmp"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/internal/timetable"
)

// clockWatch notices the time that this server did not see pass: a jump of the wall clock against the monotonic one,
// or a stretch in which the database refused it. Being slow or frozen is neither, however long it lasts.
type clockWatch struct {
	steady clockwork.Clock
	wall   func() time.Time

	mu       sync.Mutex
	wallAt   time.Time // both clocks, when the database last answered
	steadyAt time.Time
	failedAt time.Time // by the steady clock, when it first did not since; zero while it does
}

// now has no monotonic reading, which would stand still while the machine sleeps.
func (c *clockWatch) now() time.Time { return c.wall().UTC().Truncate(time.Microsecond) }

// reading is both clocks at one moment, and what lies between that and the last mark.
type reading struct {
	wall, steady time.Time
	passed       time.Duration
	skip         *timetable.Skip // nil if all of the time was seen
}

func (c *clockWatch) read() reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := reading{wall: c.now(), steady: c.steady.Now()}
	r.passed = r.steady.Sub(c.steadyAt)
	expected := c.wallAt.Add(r.passed)
	jumped := r.wall.Sub(expected).Abs() > timetable.MaxDrift
	away := r.steady.Sub(c.failedAt)
	switch from := expected.Add(-away); {
	case !c.failedAt.IsZero() && away > timetable.MaxDrift && r.wall.After(from):
		r.skip = &timetable.Skip{From: from, To: r.wall, Jumped: jumped}
	case jumped:
		r.skip = &timetable.Skip{From: expected, To: r.wall, Jumped: true}
	}
	return r
}

// mark notes that the time up to a reading has been accounted for.
func (c *clockWatch) mark(r reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wallAt, c.steadyAt, c.failedAt = r.wall, r.steady, time.Time{}
}

// fail notes that the database did not answer.
func (c *clockWatch) fail() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failedAt = cmp.Or(c.failedAt, c.steady.Now())
}
