package coverage

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// MaxPieces is the most intervals that a period may be cut into.
const MaxPieces = 50_000

var errTooLong = api.Errorf(api.LimitExceeded, "the period has more than the limit of %d intervals: ask about a shorter one", MaxPieces)

// finding is a piece, with what its state rests on.
type finding struct {
	Piece
	dag  *plan.Dag     // whose schedule cut it, if one did
	slot plan.Interval // the interval that a run of that DAG has for it

	written  []*ent.DataUpdate
	attempts []result // that have yet to write the rest, or have failed to
	lacking  gaps
}

// Intervals cuts a period into pieces, oldest first, and says what there is of a dataset in each.
func (c *Reader) Intervals(uri string, period plan.Interval) ([]*Piece, error) {
	if err := checkPeriod(period); err != nil {
		return nil, err
	}
	found := c.survey(c.ledger(uri), period, false)
	pieces := make([]*Piece, len(found))
	for i, f := range found {
		pieces[i] = &f.Piece
	}
	return pieces, c.failure()
}

func checkPeriod(period plan.Interval) error {
	if !period.End.After(period.Start) {
		return api.Errorf(api.BadInput, "the period must end after it starts: its end is not part of it")
	}
	return cmp.Or(api.CheckDate(period.Start), api.CheckDate(period.End))
}

// survey is the one place where a dataset's state is worked out. For a need, every moment of the period is in some piece.
func (c *Reader) survey(l *ledger, period plan.Interval, forNeed bool) []*finding {
	found := c.cut(l, period, forNeed)
	var makers []*run
	for _, f := range found {
		for _, u := range l.updates.over(f.Interval) {
			if u.WithdrawnAt == nil && len(f.lacking.take(c.covers(u)...)) > 0 {
				f.written, makers = append(f.written, u), append(makers, c.runs[u.RunID])
			}
		}
	}
	c.trace(makers)
	var unsettled []plan.Interval
	for _, f := range found {
		if len(f.lacking) > 0 || slices.ContainsFunc(f.written, func(u *ent.DataUpdate) bool { return c.suspect[u.RunID] }) {
			unsettled = append(unsettled, f.Interval)
		}
	}
	if unsettled != nil {
		c.readProducers(l, plan.Hull(unsettled...))
	}
	for _, f := range found {
		c.judge(l, f)
	}
	return found
}

// cut divides a period by the producers' schedules, and what those leave by the intervals of updates and runs.
func (c *Reader) cut(l *ledger, period plan.Interval, forNeed bool) (found []*finding) {
	add := func(interval plan.Interval) *finding {
		interval = plan.Interval{Start: interval.Start.UTC(), End: interval.End.UTC()}
		found = append(found, &finding{Piece: Piece{Interval: interval}, lacking: gaps{interval}})
		return found[len(found)-1]
	}
	// So that a piece at either end is whole, all of time is cut, and what lies outside the period is dropped.
	uncut, scheduled, hull := gaps{{End: endOfTime}}, false, period
	claim := func(parts ...plan.Interval) []plan.Interval {
		return slices.DeleteFunc(uncut.take(parts...), func(part plan.Interval) bool { return !overlap(part, period) })
	}
	for _, d := range l.producers {
		if !d.Timetable.Repeats() {
			continue
		}
		scheduled = true
		for slot := range c.slots(d.Timetable, period) {
			for _, part := range claim(d.Timetable.Span(slot)) {
				f := add(part)
				f.dag, f.slot, hull = d, slot, plan.Hull(hull, part)
			}
		}
	}
	if c.err != nil {
		return nil
	}
	l.updates.widen(hull)
	if slices.ContainsFunc(uncut, func(gap plan.Interval) bool { return overlap(gap, period) }) {
		instants := map[int64]bool{}
		for _, part := range c.ownIntervals(l, period) {
			for _, piece := range claim(part) {
				add(piece)
			}
			if at := part.End.UnixMicro(); part.Instant() && !forNeed && !scheduled && part.End.Before(period.End) && !instants[at] {
				instants[at] = true
				add(part)
			}
		}
		if last := c.lastInstant(l); last != nil && !forNeed {
			uncut.take(upTo(last.DataIntervalEnd))
		}
		if forNeed || !scheduled {
			for _, gap := range uncut.take(period) {
				add(gap)
			}
		}
	}
	if len(found) > MaxPieces {
		c.check(errTooLong)
		return nil
	}
	slices.SortFunc(found, func(a, b *finding) int { return cmp.Or(a.Start.Compare(b.Start), a.End.Compare(b.End)) })
	return found
}

var endOfTime = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)

// slots yields the intervals of a schedule that stand for any of a period's time.
func (c *Reader) slots(table timetable.Timetable, period plan.Interval) iter.Seq[plan.Interval] {
	return func(yield func(plan.Interval) bool) {
		from := table.Start
		if before, ok := table.LatestEndedBy(period.Start); ok {
			from = table.LogicalDate(before)
		}
		count := 0
		for slot := range table.Between(from, endOfTime) {
			switch span := table.Span(slot); {
			case !span.Start.Before(period.End):
				return
			case !span.End.After(period.Start):
				continue
			case count == MaxPieces:
				c.check(errTooLong)
			}
			if c.err != nil || !yield(slot) {
				return
			}
			count++
		}
	}
}

// ownIntervals lists those of the updates that count, newest first, and then those of the runs that have yet to make one.
func (c *Reader) ownIntervals(l *ledger, period plan.Interval) (parts []plan.Interval) {
	written := map[int][]plan.Interval{} // by run
	for _, u := range l.updates.over(period) {
		if u.WithdrawnAt == nil {
			written[u.RunID] = c.covers(u)
			parts = append(parts, written[u.RunID]...)
		}
	}
	// A run whose time is listed already would add nothing, so its instances need not be read.
	listed := func(of result) bool { return slices.EqualFunc(of.run.covers, written[of.run.ID], plan.Interval.Equal) }
	for _, attempt := range c.unfinished(slices.DeleteFunc(c.writes(l, period), listed)) {
		parts = append(parts, attempt.run.covers...)
	}
	return parts
}

// attempts lists the tasks that are to write some of a period, and then those that have failed to; the newest first.
func (c *Reader) attempts(l *ledger, period plan.Interval) []result {
	return c.unfinished(c.writes(l, period))
}

// writes lists the tasks that have some of a period to write, whether or not they have; the newest first.
func (c *Reader) writes(l *ledger, period plan.Interval) (found []result) {
	for _, d := range l.producers {
		for _, r := range c.runsOver(d, period) {
			for _, task := range c.writersIn(l, r.Graph) {
				found = append(found, c.writing(r, task, l.id))
			}
		}
	}
	for _, u := range l.updates.over(period) { // an outside job writes for a task that declares no outlet
		if maker := c.maker(u); u.WithdrawnAt != nil && maker.run != nil && !maker.run.void && !slices.Contains(found, maker) {
			found = append(found, maker)
		}
	}
	return found
}

func (c *Reader) unfinished(found []result) []result {
	found = slices.DeleteFunc(found, func(of result) bool { return c.progress(of.run, of.task) < pending })
	slices.SortStableFunc(found, func(a, b result) int { return cmp.Compare(c.progress(a.run, a.task), c.progress(b.run, b.task)) })
	return found
}

// judge gives its state to a piece whose updates are known.
func (c *Reader) judge(l *ledger, f *finding) {
	f.State = Present
	set := func(state State, r *run) {
		f.State, f.DagName, f.RunID = state, nil, nil
		if r != nil {
			f.DagName, f.RunID = &r.Graph.Name, &r.ID
		}
	}
	if len(f.lacking) > 0 {
		for _, attempt := range c.attempts(l, f.Interval) {
			if len(f.lacking.take(attempt.run.covers...)) > 0 {
				f.attempts = append(f.attempts, attempt)
			}
		}
	}
	if len(f.lacking) > 0 {
		if last := c.lastInstant(l); last != nil && len(f.lacking.take(upTo(last.DataIntervalEnd))) > 0 {
			f.written = append(f.written, last)
		}
	}
	for i := len(f.written) - 1; i >= 0; i-- {
		switch maker := c.maker(f.written[i]); {
		case !c.stale(maker):
			if f.State == Present {
				set(Present, maker.run)
			}
		case c.replaceStale(l, f, f.written[i]):
			f.written = slices.Delete(f.written, i, i+1)
		default:
			set(Stale, maker.run)
		}
	}
	if len(f.attempts) > 0 {
		set(Running, f.attempts[0].run)
	}
	switch at := slices.IndexFunc(f.attempts, func(of result) bool { return c.progress(of.run, of.task) == failed }); {
	case at >= 0:
		set(Failed, f.attempts[at].run)
	case len(f.lacking) == 0:
	case f.dag != nil && c.backfillOf(f.dag, f.slot) != nil:
		set(Running, nil)
	default:
		set(Missing, nil)
	}
}

// replaceStale has a piece rest on a run that is under way in place of a stale update, if there is one that will write all of that anew.
func (c *Reader) replaceStale(l *ledger, f *finding, u *ent.DataUpdate) bool {
	for _, attempt := range c.attempts(l, f.Interval) {
		covers := func(part plan.Interval) bool { return part.Holds(intervalOf(u)) }
		if attempt.run.ID != u.RunID && c.progress(attempt.run, attempt.task) == pending && slices.ContainsFunc(attempt.run.covers, covers) {
			f.attempts = append(f.attempts, attempt)
			return true
		}
	}
	return false
}

func (c *Reader) runningBackfills() []*ent.Backfill {
	if c.backfills == nil {
		rows, err := c.DB.Backfill.Query().Where(backfill.StateEQ(backfill.StateRUNNING)).All(c.ctx)
		c.check(err)
		c.backfills = append([]*ent.Backfill{}, rows...)
	}
	return c.backfills
}

// willReach reports whether a backfill has yet to come to an interval of a DAG, and will make its run.
func (c *Reader) willReach(b *ent.Backfill, d *plan.Dag, slot plan.Interval) bool {
	date := d.Timetable.LogicalDate(slot)
	return b.DagID == d.ID && b.Next != nil && !date.Before(*b.Next) && !date.After(b.To) && c.runAt(d, slot) == nil
}

// backfillOf returns the backfill that will make the run of an interval, or nil.
func (c *Reader) backfillOf(d *plan.Dag, slot plan.Interval) *ent.Backfill {
	for _, b := range c.runningBackfills() {
		if c.willReach(b, d, slot) {
			return b
		}
	}
	return nil
}

// runAt returns the newest run that has the logical date of an interval, or nil.
func (c *Reader) runAt(d *plan.Dag, slot plan.Interval) *run {
	date := d.Timetable.LogicalDate(slot)
	for _, r := range c.runsOver(d, d.Timetable.Span(slot)) {
		if r.LogicalDate.Equal(date) {
			return r
		}
	}
	return nil
}
