package explain

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/api"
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

// actor is a task that writes a dataset or triggers a DAG.
type actor struct{ dag, task string }

// maxActors bounds those that are followed from one dataset or DAG.
const maxActors = 100

func (e *Explainer) actors(key any, where ...predicate.Dependency) []actor {
	return once(e, key, func() (found []actor, _ error) {
		rows, err := e.DB.Dependency.Query().Where(where...).Order(dependency.ByID()).Limit(maxActors).WithDag().All(e.ctx)
		for _, row := range rows {
			if row.Edges.Dag != nil {
				found = append(found, actor{row.Edges.Dag.Name, row.TaskName})
			}
		}
		return found, err
	})
}

func (e *Explainer) producers(uri string) []actor {
	type producers string
	return e.actors(producers(uri), dependency.KindEQ(api.OutletLink), dependency.HasDatasetWith(dataset.URI(uri)))
}

func (e *Explainer) byTriggers(d *plan.Dag, wanted plan.Interval, lacks string) (links []link) {
	type parents string
	name := d.Graph.Name
	for _, parent := range e.actors(parents(name), dependency.KindEQ(api.TriggerLink), dependency.TargetDag(name)) {
		links = append(links, say(NotDue, "%s yet: it waits to be triggered", lacks).because(e.aside(e.awaitTask(parent, wanted))))
	}
	return links
}

// lacking describes a dataset update that has not come.
func (e *Explainer) lacking(uri string, wanted plan.Interval, message string) link {
	l := say(Dataset, "%s", message).because(subject{sort: ofDataset, dataset: uri, interval: utc(wanted)})
	if l.DatasetURI = &uri; len(e.producers(uri)) == 0 {
		l.Message += "; no task writes it: whoever does must report it"
		return l.outside()
	}
	return l
}

func (e *Explainer) whyNoUpdate(s subject) (links []link) {
	wanted := s.interval
	if wanted.Instant() {
		wanted = plan.Interval{} // any update will do
	}
	for _, producer := range e.producers(s.dataset) {
		l := through(e.aside(e.awaitTask(producer, wanted)))
		l.either = true
		links = append(links, l)
	}
	return links
}

// awaitTask leads to the runs in which a task is to act for an interval, or with none next.
func (e *Explainer) awaitTask(who actor, wanted plan.Interval) (links []link) {
	d := e.world.Dag(who.dag)
	if d == nil {
		return nil
	}
	coming := func(interval plan.Interval) link {
		return through(subject{sort: ofComing, dag: who.dag, task: who.task, interval: utc(interval)})
	}
	towards := func(r *run, outcome string) link {
		return e.towards(Waiting, r, who.task, fmt.Sprintf("task %s in run %s of %s %s", who.task, r.Name, who.dag, outcome))
	}
	pending := func(r *run) bool { return len(e.links(r.task(who.task))) > 0 }
	if wanted.Start.IsZero() {
		latest := e.findRuns(e.DB.DagRun.Query().Where(dagrun.DagID(d.ID)).Order(ent.Desc(dagrun.FieldID)).Limit(1))
		for _, r := range slices.Concat(e.unended(d), latest) {
			if pending(r) {
				return []link{towards(r, "has not succeeded")}
			}
		}
		return []link{coming(wanted)}
	}
	stored := e.world.RunsOver(who.dag, wanted)
	for _, fact := range stored {
		e.expect(fact.ID)
	}
	for _, part := range partsOf(d, wanted) {
		var runs []*run
		for _, fact := range stored {
			if r := e.run(fact.ID); r != nil && overlap(fact.Interval, part) {
				runs = append(runs, r)
			}
		}
		switch at := slices.IndexFunc(runs, pending); {
		case at >= 0:
			links = append(links, towards(runs[at], "has not succeeded"))
		case len(runs) > 0 && d.Graph.Timetable.Dated():
			links = append(links, towards(runs[0], "has ended without doing what is waited for"))
		default:
			links = append(links, coming(part))
		}
	}
	return links
}

func overlap(a, b plan.Interval) bool {
	return a.Start.Equal(b.Start) || a.Start.Before(b.End) && b.Start.Before(a.End)
}

// partsOf splits an interval into the first of those that a DAG's runs would have.
func partsOf(d *plan.Dag, whole plan.Interval) (parts []plan.Interval) {
	table := d.Graph.Timetable
	from, to := whole.Start, whole.End.Add(-time.Microsecond)
	if !whole.End.After(whole.Start) {
		to = from
	} else if before, ok := table.LatestEndedBy(from); ok && !table.Trigger {
		from = before.End
	}
	if table.Trigger && to.After(from) { // a firing covers what had ended by then
		from, to = whole.End, whole.End.AddDate(1, 0, 0)
	}
	for part := range table.Between(from, to) {
		if parts = append(parts, part); len(parts) == plan.MaxReasons || table.Trigger {
			break
		}
	}
	if len(parts) == 0 {
		return []plan.Interval{whole}
	}
	return parts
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
