package explain

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// whyNoRun says why a DAG has no run for an interval, or with none no new run, and whether one will come.
func (e *Explainer) whyNoRun(s subject) []link {
	d := e.world.Dag(s.dag)
	if d == nil {
		return nil
	}
	lacks := s.dag + " has no new run"
	switch zone := d.Graph.Timetable.Location; {
	case s.interval.End.After(s.interval.Start):
		lacks = fmt.Sprintf("%s has no run for %s", s.dag, plan.Describe(s.interval, zone))
	case !s.interval.Start.IsZero():
		lacks = fmt.Sprintf("%s has no run for %s", s.dag, stamp(s.interval.Start, d.Graph))
	}
	// Each of these would start a run.
	links := slices.Concat(e.bySchedule(d, s.interval, lacks), e.byDatasets(d, s.interval, lacks), e.byTriggers(d, s.interval, lacks))
	if len(links) == 0 {
		links = []link{e.never(d, s.interval, lacks)}
	}
	for i := range links {
		links[i] = links[i].in(d.Graph, s.task)
		links[i].LogicalDate, links[i].either = optional(s.interval.Start), true
	}
	return append(links, e.ifAsleep(s.dag, true)...)
}

// scheduled returns the interval that the schedule has yet to give a run: the wanted one, or with none the next.
func (e *Explainer) scheduled(d *plan.Dag, wanted plan.Interval) (plan.Interval, bool) {
	table := d.Graph.Timetable
	upcoming, more := d.Upcoming(e.Now)
	if !more || d.Graph.TrackOnly || wanted.Start.IsZero() || !table.Dated() {
		return upcoming, more && !d.Graph.TrackOnly
	}
	interval, exists := table.At(wanted.Start)
	return interval, exists && table.InBounds(interval.Start) && !interval.Start.Before(upcoming.Start)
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
	filling, err := e.DB.Backfill.Query().Where(backfill.DagID(d.ID), backfill.StateEQ(backfill.StateRUNNING),
		backfill.NextLTE(wanted.Start), backfill.ToGTE(wanted.Start)).Exist(e.ctx)
	if e.check(err); filling {
		return []link{say(NotDue, "%s yet: a backfill is on its way there", lacks)}
	}
	return nil
}

func (e *Explainer) never(d *plan.Dag, wanted plan.Interval, lacks string) link {
	table := d.Graph.Timetable
	_, exists := table.At(wanted.Start)
	switch {
	case d.Graph.TrackOnly:
		l := say(External, "%s: it runs elsewhere, and none has been reported", lacks)
		l.open = true
		return l
	case !table.Scheduled():
		return say(NoRun, "%s, and runs only when it is triggered: trigger it", lacks).outside()
	case wanted.Start.IsZero() || !table.Dated():
		return say(NoRun, "%s, and its schedule has ended: trigger it, or extend the schedule", lacks).dead()
	case !table.InBounds(wanted.Start):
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
	type pendingOf int
	pending := once(e, pendingOf(d.ID), func() ([]*plan.Update, error) { return e.world.Pending(d.ID, 0), nil })
	paired := d.Graph.Match == dag.MatchInterval
	if paired && wanted.Start.IsZero() && len(pending) > 0 {
		wanted = utc(pending[len(pending)-1].Interval)
	}
	has := map[string]bool{}
	for _, update := range pending {
		if !paired || !update.Interval.Start.Before(wanted.Start) && !update.Interval.End.After(wanted.End) {
			has[update.URI] = true
		}
	}
	if condition.Holds(func(uri string) bool { return has[uri] }) {
		return []link{e.whyUnmatched(d, lacks)}
	}
	var missing []link
	for _, uri := range lackingIn(condition, func(uri string) bool { return has[uri] }) {
		message := "dataset " + uri + " has no update that " + d.Graph.Name + " has yet to consume"
		if !wanted.Start.IsZero() {
			message += ", for " + plan.Describe(wanted, d.Graph.Timetable.Location)
		}
		l := e.lacking(uri, wanted, message)
		l.either = condition.Holds(func(other string) bool { return has[other] || other == uri })
		missing = append(missing, l)
	}
	return []link{say(NotDue, "%s yet: it waits for datasets", lacks).because(e.aside(missing))}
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
	return distinct(uris)
}
