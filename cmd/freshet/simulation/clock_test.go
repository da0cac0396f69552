package simulation

import (
	"slices"
	"time"

	"github.com/jonboulle/clockwork"
)

// clock is the time that really passes, and a wall clock that may be wrong.
type clock struct {
	steady *clockwork.FakeClock
	skew   time.Duration

	// What a server can know of it:
	seenAt   time.Time     // when one last gave a sign of life
	unseen   []interval    // the outages
	ahead    time.Duration // its jumps forward that have not been taken back
	fellFrom time.Time     // the latest time that it has wrongly fallen back from
}

// skip records time that no server saw pass, and returns how much of it is new to the clock.
func (c *clock) skip(from, to time.Time) time.Duration {
	skipped := interval{later(from, c.fellFrom), to}
	c.unseen = append(c.unseen, skipped)
	return max(skipped.length(), 0)
}

// fallBack records a move back, and reports whether the clock can have been ahead by that much.
// A server cannot tell such a move from one that puts the clock right.
func (c *clock) fallBack(from, to time.Time) bool {
	inOutage := slices.ContainsFunc(c.unseen, func(outage interval) bool { return !to.Before(outage.start) && !to.After(outage.end) })
	if to.Before(c.fellFrom) || !inOutage && from.Sub(to) > c.ahead {
		c.fellFrom = later(c.fellFrom, from)
		return false
	}
	c.ahead = max(c.ahead-from.Sub(to), 0)
	for i := range c.unseen {
		c.unseen[i].end = earlier(c.unseen[i].end, to)
	}
	return true
}

func (c *clock) wall() time.Time { return c.steady.Now().Add(c.skew) }

func (w *world) now() time.Time { return w.clock.wall() }

func (w *world) begin(s step) {
	w.clock = &clock{steady: clockwork.NewFakeClockAt(s.At)}
	w.stepwise = s.Stepwise
	w.server = openServer(w.db, w.url, w.clock, w.stepwise)
	w.needsBeat, w.idleAt = true, s.At
}

func (w *world) advance(by time.Duration) {
	w.clock.steady.Advance(by)
	w.needsBeat, w.idle = true, false
}

// wait lets time pass for a healthy scheduler, which wakes whenever a schedule fires.
func (w *world) wait(s step) {
	until := w.now().Add(time.Duration(s.For))
	for {
		w.settle()
		wake := until
		for _, d := range w.dags {
			if d.timeline != nil {
				wake = earlier(wake, d.timeline.calendar.after(w.now()))
			}
		}
		w.advance(max(wake.Sub(w.now()), 0))
		if !wake.Before(until) {
			return
		}
	}
}

// stall lets time pass for a scheduler that is up, but too slow to do anything.
func (w *world) stall(s step) {
	w.beat()
	w.advance(time.Duration(s.For))
}

// outage lets the DAGs without catchup skip what ended between two moments. A scheduler that was behind when it went down
// left no trace of having been up, so they may also skip what had ended since it last caught up.
func (w *world) outage(from, to time.Time) {
	for _, d := range w.dags {
		if d.timeline != nil {
			d.timeline.absences = append(d.timeline.absences, absence{interval: interval{from, to}, doubtFrom: earlier(w.idleAt, from)})
		}
	}
}

func (w *world) restart(s step) {
	w.server.close()
	w.server = nil
	down := w.now()
	w.advance(time.Duration(s.For))
	w.outage(down, w.now())
	w.clock.skip(w.clock.seenAt, w.now())
	w.server = openServer(w.db, w.url, w.clock, w.stepwise)
	if s.Kill {
		w.boot, w.tries = w.boot+1, nil
	}
	w.beat()
}

func (w *world) jump(s step) { w.setWall(time.Duration(s.For)) }

func (w *world) correct(step) { w.setWall(0) }

func (w *world) setWall(skew time.Duration) {
	w.beat()
	from := w.now()
	w.clock.skew = skew
	to := w.now()
	w.note("the wall clock reads %s", stamp(to))
	w.needsBeat, w.idle, w.idleAt = true, false, earlier(w.idleAt, to)
	if to.After(from) {
		w.outage(from, to)
		w.clock.ahead += w.clock.skip(from, to)
	} else if to.Before(from) && (w.clock.fallBack(from, to) || skew == 0) {
		w.turnBack(to)
	}
	w.rewinding = true
	w.beat()
	w.rewinding = false
}

// turnBack records that a clock that was ahead has been put right: intervals which seemed to have ended have not.
func (w *world) turnBack(to time.Time) {
	for _, u := range w.updates {
		u.misdated = u.misdated || u.end.After(to)
	}
	var void []*run
	for _, d := range w.dags {
		if d.timeline != nil {
			d.timeline.turnBack(to)
		}
		for _, r := range d.runs {
			if r.made.After(to) && r.end.After(to) {
				r.premature = true
				void = append(void, r)
				for _, t := range r.tasks {
					t.withdraw()
				}
			}
		}
	}
	for _, r := range void {
		r.returnUpdates()
	}
}
