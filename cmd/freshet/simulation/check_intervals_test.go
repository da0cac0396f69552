package simulation

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	intervalsTile    = "scheduled intervals tile time"
	noIntervalIsLost = "no interval is lost"
	absenceIsSkipped = "without catchup, an absence gets only its latest interval"
	runsWhenDue      = "a scheduled run counts only once its interval has ended"
)

// hasRun reports whether an interval needs no new run, because its date has one from a backfill or a trigger, or one that
// has been run again since the clock was put right.
func (d *dag) hasRun(s slot) bool {
	return slices.ContainsFunc(d.runs, func(r *run) bool { return r.ownsDate() && r.date.Equal(s.date) && !r.awaitsRerun() })
}

// checkScheduled checks that a new scheduled run follows from the timeline, and adds it.
func (w *world) checkScheduled(r *run) {
	t := r.dag.timeline
	if r.end.After(w.now()) {
		violate(runsWhenDue, "%s was made at %s", r, stamp(w.now()))
	}
	var lost *slot
	choices := t.upcoming(w.now())
	for _, s := range choices {
		var passed []slot
		for ; !s.end.After(r.start); s = t.regular(s.end) {
			s.skipped = !r.dag.hasRun(s)
			passed = append(passed, s)
		}
		if !s.equal(r.interval) || !s.date.Equal(r.date) {
			continue
		}
		if at := slices.IndexFunc(passed, func(s slot) bool { return s.skipped && !t.maySkip(s) }); at >= 0 {
			lost = &passed[at]
			continue
		}
		if t.calendar.from(s.start).equal(s.interval) && t.mustSkip(s) {
			violate(absenceIsSkipped, "%s was made, although a later interval ended in the same absence", r)
		}
		t.past = append(append(t.past, passed...), s)
		return
	}
	if lost != nil {
		violate(noIntervalIsLost, "%s of %s got no run, although it was the latest of an absence or ended in none", lost, r.dag.Name)
	}
	violate(intervalsTile, "%s has the logical date %s, but the next interval is %s, dated %s", r, stamp(r.date), choices[0], stamp(choices[0].date))
}

// takeInReruns adds to the timeline the intervals whose void runs have fallen due, which no new run tells of.
func (w *world) takeInReruns(d *dag) {
	for {
		rerun := filter(d.timeline.upcoming(w.now()), func(next slot) bool {
			return slices.ContainsFunc(d.runs, func(r *run) bool { return r.kind == api.ScheduledRun && r.equal(next.interval) && !r.awaitsRerun() })
		})
		if len(rerun) == 0 {
			return
		}
		d.timeline.past = append(d.timeline.past, rerun[0])
	}
}

// checkNoIntervalIsOwed checks, while the scheduler rests, that every interval that has ended has been dealt with.
func (w *world) checkNoIntervalIsOwed(d *dag) {
	t := d.timeline
	if t == nil || d.paused || d.Catchup && d.isFull() {
		return
	}
	for {
		choices := t.upcoming(w.now())
		if slices.ContainsFunc(choices, func(s slot) bool { return s.end.After(w.now()) }) {
			return
		}
		s := choices[max(slices.IndexFunc(choices, d.hasRun), 0)]
		s.skipped = !d.hasRun(s)
		if s.skipped && !t.maySkip(s) {
			violate(noIntervalIsLost, "%s of %s has no run at %s", s, d.Name, stamp(w.now()))
		}
		t.past = append(t.past, s)
	}
}
