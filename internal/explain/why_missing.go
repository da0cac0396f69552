package explain

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
)

// whyNoRun says why a DAG has no run for an interval, or with none no new run, and whether one will come.
func (e *Explainer) whyNoRun(s subject) []link {
	d := e.world.Dag(s.dag)
	if d == nil {
		return nil
	}
	lacks := noRunFor(d, s.interval)
	// Each of these would start a run.
	links := slices.Concat(e.bySchedule(d, s.interval, lacks), e.byDatasets(d, s.interval, lacks), e.byTriggers(d, s.interval, lacks))
	if len(links) == 0 {
		links = []link{e.never(d, s.interval, lacks)}
	}
	for i := range links {
		links[i] = links[i].in(d.Graph, s.task)
		links[i].LogicalDate, links[i].either = optional(d.Timetable.LogicalDate(s.interval)), true
	}
	return append(links, e.ifAsleep(s.dag, true)...)
}

// noRunFor words that a DAG lacks the run of an interval, or with none a new run.
func noRunFor(d *plan.Dag, interval plan.Interval) string {
	switch {
	case interval.End.After(interval.Start):
		return fmt.Sprintf("%s has no run for %s", d.Graph.Name, plan.Describe(interval, d.Graph.Timetable.Location))
	case !interval.Start.IsZero():
		return fmt.Sprintf("%s has no run for %s", d.Graph.Name, stamp(interval.Start, d.Graph))
	}
	return d.Graph.Name + " has no new run"
}

// scheduled returns the interval that the schedule has yet to give a run: the wanted one, or with none the next.
func (e *Explainer) scheduled(d *plan.Dag, wanted plan.Interval) (plan.Interval, bool) {
	table := d.Timetable
	upcoming, more := d.Upcoming(e.Now)
	if !more || d.Graph.TrackOnly || wanted.Start.IsZero() || !table.Dated() {
		return upcoming, more && !d.Graph.TrackOnly
	}
	date := table.LogicalDate(wanted)
	interval, exists := table.At(date)
	return interval, exists && table.InBounds(date) && !interval.Start.Before(upcoming.Start)
}

func (e *Explainer) bySchedule(d *plan.Dag, wanted plan.Interval, lacks string) []link {
	interval, coming := e.scheduled(d, wanted)
	switch {
	case coming && interval.End.After(e.Now):
		return []link{say(NotDue, "%s yet: it is due at %s", lacks, stamp(interval.End, d.Graph)).until(interval.End)}
	case coming && (d.Paused || !d.Active):
		return []link{say(NotDue, "%s yet: it fell due at %s", lacks, stamp(interval.End, d.Graph))}
	case coming:
		if full := e.ifLineIsFull(d, 0); full != nil {
			return full
		}
		return []link{e.nextInLine("the next run of " + d.Graph.Name)}
	case wanted.Start.IsZero() || !slices.ContainsFunc(e.backfills(), func(b *plan.Backfill) bool { return b.Dag == d.Graph.Name }):
		return nil
	}
	date := d.Timetable.LogicalDate(wanted)
	filling, err := e.DB.Backfill.Query().Where(backfill.DagID(d.ID), backfill.StateEQ(backfill.StateRUNNING),
		backfill.NextLTE(date), backfill.ToGTE(date)).Exist(e.ctx)
	e.check(err)
	if filling {
		return []link{say(NotDue, "%s yet: a backfill is on its way there", lacks)}
	}
	return nil
}

func (e *Explainer) never(d *plan.Dag, wanted plan.Interval, lacks string) link {
	table := d.Timetable
	date := table.LogicalDate(wanted)
	_, exists := table.At(date)
	switch {
	case d.Graph.TrackOnly:
		l := say(External, "%s: it runs elsewhere, and none has been reported", lacks)
		l.open = true
		return l
	case !table.Scheduled():
		return say(NoRun, "%s, and runs only when it is triggered: trigger it", lacks).outside()
	case wanted.Start.IsZero() || !table.Dated():
		return say(NoRun, "%s, and its schedule has ended: trigger it, or extend the schedule", lacks).dead()
	case !table.InBounds(date):
		return say(NoRun, "%s, which is outside its start_date and end_date: move those, or change what waits for it", lacks).dead()
	case !exists:
		return say(NoRun, "%s, a date that is not on its schedule: trigger that date, or correct what waits for it", lacks).dead()
	}
	return say(NoRun, "%s, and its schedule has passed that by: backfill or trigger it", lacks).dead()
}

// byDatasets leads to the updates that would complete a DAG's on_datasets.
func (e *Explainer) byDatasets(d *plan.Dag, wanted plan.Interval, lacks string) []link {
	condition := d.Graph.OnDatasets
	if condition == nil || d.Graph.TrackOnly {
		return nil
	}
	if d.Graph.Match == dag.MatchInterval {
		return e.byIntervals(d, wanted, lacks)
	}
	if d.Timetable.Dated() && !wanted.Start.IsZero() {
		return nil // the next updates would make a run of their own interval, not of this one of its schedule
	}
	if condition.Holds(updated(e.pending(d))) {
		return []link{e.whyUnmatched(d, lacks)}
	}
	// A run stands only for what its datasets cover, so it is of no use to start one before they do.
	has := func(uri string) bool { return e.isWritten(uri, wanted) }
	if wanted.Instant() || condition.Holds(has) {
		has = updated(e.pending(d))
	}
	return []link{e.waitsForDatasets(d, lacks, has, func(uri string) link { return e.lackingAgain(d, uri, wanted) })}
}

func (e *Explainer) pending(d *plan.Dag) []*plan.Update {
	type pendingOf int
	return once(e, pendingOf(d.ID), func() ([]*plan.Update, error) { return e.world.Pending(d.ID, 0), nil })
}

// updated returns a test of whether a dataset is among those of some updates.
func updated(updates []*plan.Update) func(uri string) bool {
	has := map[string]bool{}
	for _, update := range updates {
		for _, uri := range append([]string{update.URI}, update.Aliases...) {
			has[uri] = has[uri] || !update.Dormant
		}
	}
	return func(uri string) bool { return has[uri] }
}

// waitsForDatasets leads to the datasets that a DAG's condition lacks beside those that it has.
func (e *Explainer) waitsForDatasets(d *plan.Dag, lacks string, has func(uri string) bool, linkTo func(uri string) link) link {
	condition := d.Graph.OnDatasets
	var missing []link
	for _, uri := range lackingIn(condition, has) {
		l := linkTo(uri)
		l.either = condition.Holds(func(other string) bool { return has(other) || other == uri })
		missing = append(missing, l)
	}
	return say(NotDue, "%s yet: it waits for datasets", lacks).because(e.aside(missing))
}

// lackingFor describes an update that a DAG waits for: of an interval, or with none of any.
func (e *Explainer) lackingFor(d *plan.Dag, uri string, wanted plan.Interval) link {
	message := "dataset " + uri + " has no update that " + d.Graph.Name + " has yet to consume"
	if !wanted.Start.IsZero() {
		message += ", for " + plan.Describe(wanted, d.Graph.Timetable.Location)
	}
	return e.lacking(uri, wanted, message)
}

// lackingAgain is lackingFor, but leads to the producers only for the parts of the interval that they have not written already.
func (e *Explainer) lackingAgain(d *plan.Dag, uri string, wanted plan.Interval) link {
	if wanted.Instant() || len(e.producers(uri)) == 0 {
		return e.lackingFor(d, uri, wanted)
	}
	gaps := e.unwritten(uri, wanted)
	if len(gaps) == 0 {
		return notPending(d, uri, wanted)
	}
	l := e.lackingFor(d, uri, gaps[0])
	for _, gap := range gaps[1:] {
		l.next = append(l.next, subject{sort: ofDataset, dataset: uri, interval: utc(gap)})
	}
	return l
}

// unwritten returns the first few parts of an interval that a dataset's updates within it do not cover.
func (e *Explainer) unwritten(uri string, wanted plan.Interval) []plan.Interval {
	var written []plan.Interval
	for _, update := range e.world.UpdatesOver(uri, wanted) {
		if update.Claims == nil && overlap(update.Interval, wanted) {
			written = append(written, update.Interval)
		}
	}
	return uncovered(wanted, written)
}

// isWritten reports whether a dataset's updates cover an interval, as one of a later instant does too.
func (e *Explainer) isWritten(uri string, wanted plan.Interval) bool {
	return len(e.unwritten(uri, wanted)) == 0 ||
		slices.ContainsFunc(e.world.UpdatesOver(uri, wanted), func(u *plan.Update) bool { return covers(u.Interval, wanted) })
}

// notPending describes an update that has come, but cannot start a run of a DAG.
func notPending(d *plan.Dag, uri string, interval plan.Interval) link {
	l := say(Dataset, "dataset %s was updated for %s, but not for %s to consume, as when that was registered later or has consumed it already: "+
		"clear the task that wrote it, or report it again", uri, plan.Describe(interval, d.Graph.Timetable.Location), d.Graph.Name)
	l.DatasetURI = &uri
	return l.dead()
}

// whyUnmatched is the reason of a DAG whose updates are all there.
func (e *Explainer) whyUnmatched(d *plan.Dag, lacks string) link {
	if d.Paused || !d.Active {
		return say(NotDue, "%s yet, though its datasets have been updated", lacks)
	}
	if busy := e.unended(d); len(busy) > 0 && d.Graph.Match == dag.MatchBatch {
		l := say(NotDue, "%s yet: under match: batch, its updates gather until run %s has ended", lacks, busy[0].Name)
		return l.because(busy[0].subject())
	}
	return e.nextInLine("the next run of " + d.Graph.Name)
}

// unended lists the oldest of a DAG's runs that have not ended.
func (e *Explainer) unended(d *plan.Dag) []*run {
	type unended int
	return once(e, unended(d.ID), func() ([]*run, error) {
		return e.findRuns(e.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.StateIn(facts.Unended...)).Order(dagrun.ByID()).Limit(maxAlike)), nil
	})
}

// lackingIn lists the datasets that would bring a condition nearer to being met.
func lackingIn(condition *dag.Condition, has func(uri string) bool) (uris []string) {
	if condition.Holds(has) {
		return nil
	} else if condition.Dataset != "" {
		return []string{condition.Dataset}
	}
	for _, part := range slices.Concat(condition.Any, condition.All) {
		uris = append(uris, lackingIn(part, has)...)
	}
	return sets.Distinct(uris)
}
