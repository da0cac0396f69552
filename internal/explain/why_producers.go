package explain

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/joblink"
	"github.com/freshet-dev/freshet/ent/outsiderun"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// actor is a task that writes a dataset or triggers a DAG.
type actor struct {
	dag, task string
	dataset   string // that it is waited for to write
}

// maxActors bounds those that are followed from one dataset or DAG.
const maxActors = 100

// eitherOf makes a link for each of some actors, any of which would do.
func eitherOf(actors []actor, what string, linkTo func(actor) link) (links []link) {
	for _, one := range actors[:min(len(actors), maxActors)] {
		links = append(links, linkTo(one))
	}
	if len(actors) > maxActors {
		links = append(links, leftOut("more than %d tasks %s, and the rest were not looked at", maxActors, what))
	}
	for i := range links {
		links[i].either = true
	}
	return links
}

func (e *Explainer) actors(key any, where ...predicate.Dependency) []actor {
	return once(e, key, func() (found []actor, _ error) {
		rows, err := e.DB.Dependency.Query().Where(where...).Order(dependency.ByID()).Limit(maxActors + 1).WithDag().All(e.ctx)
		for _, row := range rows {
			if row.Edges.Dag != nil {
				found = append(found, actor{dag: row.Edges.Dag.Name, task: row.TaskName})
			}
		}
		return found, err
	})
}

// producers lists the tasks that have a dataset among their outlets, or whose outside jobs write it.
func (e *Explainer) producers(uri string) []actor {
	type producers string
	type declared string
	return once(e, producers(uri), func() ([]actor, error) {
		throughJobs, err := e.jobStarters(uri)
		return distinctActors(slices.Concat(e.actors(declared(uri), dependency.KindEQ(api.OutletLink), catalog.OfDatasets(uri)), throughJobs)), err
	})
}

// jobStarters lists the tasks that started the latest runs of the outside jobs which write a dataset.
func (e *Explainer) jobStarters(uri string) (found []actor, _ error) {
	uris, err := catalog.URIs(e.ctx, e.DB, []string{uri})
	if err != nil {
		return nil, err
	}
	jobs, err := e.DB.JobLink.Query().Where(joblink.URIIn(uris[uri]...), joblink.Output(true), joblink.Retired(false)).Order(joblink.ByID()).Limit(maxActors).Select(joblink.FieldJob).Strings(e.ctx)
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		latest, err := e.DB.OutsideRun.Query().Where(outsiderun.Job(job)).Order(ent.Desc(outsiderun.FieldFirstAt)).Select(outsiderun.FieldInstanceID).First(e.ctx)
		if ent.MaskNotFound(err) != nil {
			return nil, err
		}
		if latest == nil || latest.InstanceID == 0 {
			continue
		}
		row, err := e.DB.TaskInstance.Query().Where(taskinstance.ID(latest.InstanceID), taskinstance.Callback("")).
			Select(taskinstance.FieldRunID, taskinstance.FieldTaskName).First(e.ctx)
		if ent.MaskNotFound(err) != nil {
			return nil, err
		}
		if row != nil && e.run(row.RunID) != nil {
			found = append(found, actor{dag: e.run(row.RunID).Graph.Name, task: row.TaskName})
		}
	}
	return found, nil
}

func distinctActors(actors []actor) (found []actor) {
	for _, one := range actors {
		if !slices.Contains(found, one) {
			found = append(found, one)
		}
	}
	return found
}

// parents lists the tasks that trigger a DAG.
func (e *Explainer) parents(name string) []actor {
	type parents string
	return e.actors(parents(name), dependency.KindEQ(api.TriggerLink), dependency.TargetDagIn(e.world.AllNames(name)...))
}

func (e *Explainer) byTriggers(d *plan.Dag, wanted plan.Interval, lacks string) []link {
	return eitherOf(e.parents(d.Graph.Name), "trigger "+d.Graph.Name, func(parent actor) link {
		return say(NotDue, "%s yet: it waits to be triggered", lacks).because(e.aside(e.awaitTask(parent, wanted)))
	})
}

// lacking describes a dataset update that has not come.
func (e *Explainer) lacking(uri string, wanted plan.Interval, message string) link {
	l := say(Dataset, "%s", message).because(subject{sort: ofDataset, dataset: uri, interval: utc(wanted)})
	l.DatasetURI = &uri
	if len(e.producers(uri)) == 0 {
		l.Message += "; no task writes it: whoever does must report it" + e.unknownModelsHint()
		return l.outside()
	}
	if e.isBetweenSchedules(uri, wanted) {
		l.Message += "; no task that writes it has an interval there, since a change of schedule left that time out: report an update for it"
		return l.because().dead()
	}
	return l
}

// isBetweenSchedules reports whether no producer of a dataset has, or could get, a run for any of an interval.
// The schedule of a hidden DAG is not looked at.
func (e *Explainer) isBetweenSchedules(uri string, wanted plan.Interval) bool {
	return !wanted.Instant() && !slices.ContainsFunc(e.producers(uri), func(producer actor) bool {
		d := e.world.Dag(producer.dag)
		return d == nil || !e.Visible(producer.dag) || len(partsOf(d, wanted)) > 0
	})
}

func (e *Explainer) whyNoUpdate(s subject) []link {
	wanted := s.interval
	if wanted.Instant() && !s.exact {
		wanted = plan.Interval{} // any update will do
	}
	return eitherOf(e.producers(s.dataset), "write "+s.dataset, func(producer actor) link {
		producer.dataset = s.dataset
		return through(e.aside(e.awaitTask(producer, wanted)))
	})
}

const endedWithout = "has ended without doing what is waited for"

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
		if model := e.awaitedOf(r, who); model.sort == ofModel && len(e.links(model)) > 0 {
			return through(model)
		}
		return e.towards(Waiting, r, who.task, fmt.Sprintf("task %s in run %s of %s %s", who.task, r.Name, who.dag, outcome))
	}
	pending := func(r *run) bool { return len(e.links(e.awaitedOf(r, who))) > 0 }
	// With no schedule, someone has to bring about the next run, and it may leave the work undone just as the latest did.
	anew := func(latestFirst []*run, interval plan.Interval) link {
		if d.Timetable.Dated() || len(latestFirst) == 0 {
			return coming(interval)
		}
		latest := latestFirst[0]
		if !e.load(latest).skipped(who.task) && (interval.Instant() || !covers(latest.Interval, interval)) {
			return coming(interval)
		}
		ways := []link{towards(latest, endedWithout), coming(interval)}
		ways[0].either, ways[1].either = true, true
		return through(e.aside(ways))
	}
	if wanted.Start.IsZero() {
		latest := e.findRuns(e.DB.DagRun.Query().Where(dagrun.DagID(d.ID), facts.NotVoid()).Order(ent.Desc(dagrun.FieldID)).Limit(1))
		for _, r := range slices.Concat(e.unended(d), latest) {
			if pending(r) {
				return []link{towards(r, "has not succeeded")}
			}
		}
		return []link{anew(latest, wanted)}
	}
	stored := e.world.RunsOver(who.dag, wanted)
	for _, fact := range stored {
		e.expect(fact.ID)
	}
	parts := partsOf(d, wanted)
	for _, part := range parts[:min(len(parts), plan.MaxReasons)] {
		var runs []*run
		for _, fact := range stored {
			if r := e.run(fact.ID); r != nil && (overlap(fact.Interval, part) || !d.Timetable.Dated() && covers(fact.Interval, part)) {
				runs = append(runs, r)
			}
		}
		responsible := slices.IndexFunc(runs, func(r *run) bool {
			if d.Timetable.Dated() { // one of an earlier schedule may overlap the part only where nothing is wanted
				return part.Instant() || overlap(r.Interval, wanted)
			}
			nested := part.Holds(r.Interval) || r.Interval.Holds(part)
			return r.Claims == nil && nested && r.Interval.Instant() == part.Instant()
		})
		switch at := slices.IndexFunc(runs, pending); {
		case at >= 0:
			links = append(links, towards(runs[at], "has not succeeded"))
		case responsible >= 0:
			links = append(links, towards(runs[responsible], endedWithout))
		default:
			links = append(links, anew(runs, part))
		}
	}
	if len(parts) > plan.MaxReasons {
		links = append(links, leftOut("it may wait for more than these %d runs of %s", plan.MaxReasons, who.dag).in(d.Graph, who.task))
	}
	return links
}

func overlap(a, b plan.Interval) bool {
	return a.Start.Equal(b.Start) || a.Start.Before(b.End) && b.Start.Before(a.End)
}

// covers reports whether an instant stands for an interval, as it does for whatever had ended by then.
func covers(instant, interval plan.Interval) bool {
	return instant.Instant() && !instant.End.Before(interval.End)
}

// partsOf splits an interval into the first of those that a DAG's runs would have: one more than is followed, at most.
// There is none if it lies between two schedules, where no bridge was made.
func partsOf(d *plan.Dag, whole plan.Interval) (parts []plan.Interval) {
	table := d.Timetable.Unbounded() // so that a part which it will never have is named as such
	if table.Repeats() && !table.Trigger && !whole.Instant() {
		for part := range table.Overlapping(whole) {
			parts = append(parts, part)
			if len(parts) > plan.MaxReasons {
				break
			}
		}
		return parts
	}
	from, to := whole.Start, whole.End
	if table.Trigger && !whole.Instant() { // a firing covers what had ended by then
		from, to = whole.End, whole.End.AddDate(1, 0, 0)
	}
	for part := range table.Between(from, to) {
		return []plan.Interval{part}
	}
	return []plan.Interval{whole}
}
