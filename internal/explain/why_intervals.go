package explain

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/internal/plan"
)

// pairing is what the planner's matcher makes of the pending updates of a DAG with match: interval.
type pairing struct {
	ready     []plan.Interval  // each is about to get its run, or to run again
	unmatched [][]*plan.Update // by interval
}

func (e *Explainer) pairing(d *plan.Dag) pairing {
	type pairingOf int
	return once(e, pairingOf(d.ID), func() (found pairing, _ error) {
		pending := e.pending(d)
		matcher := plan.NewMatcher(d.Graph)
		matcher.Add(pending)
		// Each look for an interval's run is a query, and orphaned updates may have piled up. One that has a run is
		// consumed within moments, so only those at the end can be.
		recent := pending[max(len(pending)-plan.MaxReasons, 0):]
		hasRun := func(interval plan.Interval) bool {
			return slices.ContainsFunc(recent, func(u *plan.Update) bool { return u.Interval.Equal(interval) }) && e.world.Matched(d.ID, interval)
		}
		for updates := matcher.Next(hasRun); len(updates) > 0; updates = matcher.Next(hasRun) {
			found.ready = append(found.ready, updates[0].Interval)
		}
		found.unmatched = matcher.Unmatched()
		return found, nil
	})
}

// byIntervals is byDatasets under match: interval, where each interval waits for its own updates.
// It explains those that touch the wanted one, or with none all that have some update.
func (e *Explainer) byIntervals(d *plan.Dag, wanted plan.Interval, lacks string) (links []link) {
	found := e.pairing(d)
	next := wanted.Start.IsZero()
	// The run of an instant within a period does nothing for that period.
	concerns := func(interval plan.Interval) bool {
		return next || overlap(interval, wanted) && (wanted.Instant() || !interval.Instant())
	}
	begun := slices.DeleteFunc(slices.Clone(found.ready), func(interval plan.Interval) bool { return !concerns(interval) })
	if len(begun) > 0 {
		links = append(links, e.whyUnmatched(d, lacks))
	}
	groups := slices.DeleteFunc(slices.Clone(found.unmatched), func(updates []*plan.Update) bool { return !concerns(updates[0].Interval) })
	for i, updates := range groups {
		begun = append(begun, updates[0].Interval)
		if i >= len(groups)-plan.MaxReasons {
			links = append(links, e.whyUnpaired(d, updates))
		}
	}
	if len(groups) > plan.MaxReasons {
		links = append(links, leftOut("%d earlier intervals of %s lack updates too", len(groups)-plan.MaxReasons, d.Graph.Name))
	}
	if len(begun) == 0 {
		if d.Timetable.Dated() && !next {
			return nil // nothing says that updates will have just this interval of its schedule
		}
		return []link{e.whyUnbegun(d, wanted, lacks)}
	}
	if next {
		return links
	}
	for _, gap := range uncovered(wanted, begun) {
		links = append(links, e.whyUnbegun(d, gap, noRunFor(d, gap)))
	}
	// What waits for a long interval needs the runs of all its parts.
	if len(links) > 1 {
		for i := range links {
			links[i] = links[i].in(d.Graph, "")
		}
		return []link{say(NotDue, "%s yet: each interval in it gets its own", lacks).because(e.aside(links))}
	}
	return links
}

// uncovered returns the first few parts of an interval that some others do not cover.
func uncovered(whole plan.Interval, others []plan.Interval) []plan.Interval {
	gaps := plan.Uncovered(whole, others)
	return gaps[:min(len(gaps), plan.MaxReasons)]
}

// whyUnbegun leads to the updates of a period for which none is pending.
func (e *Explainer) whyUnbegun(d *plan.Dag, wanted plan.Interval, lacks string) link {
	return e.waitsForDatasets(d, lacks, updated(nil), func(uri string) link {
		l := e.lackingAgain(d, uri, wanted)
		if !l.Root && !wanted.Start.IsZero() && !slices.ContainsFunc(e.producers(uri), func(producer actor) bool { return e.mayPair(d, producer.dag) }) {
			return neverPaired(l)
		}
		return l
	})
}

// mayPair reports whether a producer's next updates can complete a condition under match: interval.
// No other DAG shares the instant of a run that a person triggers, so such a run must complete it alone.
func (e *Explainer) mayPair(consumer *plan.Dag, producer string) bool {
	return !e.runsForInstants(producer) || consumer.Graph.OnDatasets.Holds(func(uri string) bool {
		return slices.ContainsFunc(e.producers(uri), func(other actor) bool { return other.dag == producer })
	})
}

// runsForInstants reports whether only a person starts a DAG's runs. A hidden DAG is not looked at.
func (e *Explainer) runsForInstants(name string) bool {
	d := e.world.Dag(name)
	return d != nil && e.Visible(name) && !d.Timetable.Dated() && d.Graph.OnDatasets == nil && !d.Graph.TrackOnly && len(e.parents(name)) == 0
}

// whyUnpaired leads to the updates that one interval still lacks.
func (e *Explainer) whyUnpaired(d *plan.Dag, updates []*plan.Update) link {
	interval, zone := utc(updates[0].Interval), d.Graph.Timetable.Location
	return e.waitsForDatasets(d, noRunFor(d, interval), updated(updates), func(uri string) link {
		l := e.lackingFor(d, uri, interval)
		l.next[0].exact = true
		others := e.world.UpdatesOver(uri, interval)
		other := slices.IndexFunc(others, func(u *plan.Update) bool { return overlap(u.Interval, interval) })
		switch {
		case slices.ContainsFunc(others, func(u *plan.Update) bool { return u.Interval.Equal(interval) }):
			// A producer that is running again will fix this by itself.
			if !e.isRedoing(uri, interval) {
				return notPending(d, uri, interval)
			}
		case len(e.producers(uri)) > 0 && !e.mayWrite(uri, interval, other >= 0):
			return neverPaired(l)
		case len(e.producers(uri)) == 0 && other >= 0:
			l.Message += fmt.Sprintf(" for just that interval, since match: interval does not pair it with its update for %s", plan.Describe(others[other].Interval, zone))
		}
		return l
	})
}

// neverPaired makes a root of an update that no producer will write for the interval that is wanted.
func neverPaired(lacking link) link {
	lacking.Message += "; no task that writes it has that interval, and match: interval pairs only equal ones: " +
		"give the producers the same schedule, or use needs"
	return lacking.because().dead()
}

// runsOf lists a DAG's runs that have just this interval.
func (e *Explainer) runsOf(dagName string, interval plan.Interval) []*plan.RunFact {
	return slices.DeleteFunc(slices.Clone(e.world.RunsOver(dagName, interval)), func(r *plan.RunFact) bool { return !r.Interval.Equal(interval) })
}

// isRedoing reports whether a task that writes a dataset has yet to succeed in a run of an interval.
func (e *Explainer) isRedoing(uri string, interval plan.Interval) bool {
	return slices.ContainsFunc(e.producers(uri), func(producer actor) bool {
		return slices.ContainsFunc(e.runsOf(producer.dag, interval), func(fact *plan.RunFact) bool {
			r := e.run(fact.ID)
			return r != nil && len(e.links(r.task(producer.task))) > 0
		})
	})
}

// mayWrite reports whether a task that writes a dataset has a run of just this interval, or could get one.
// cutOtherwise says that some of the time has been written, as part of another interval. The schedule of a hidden DAG is not looked at.
func (e *Explainer) mayWrite(uri string, interval plan.Interval, cutOtherwise bool) bool {
	return slices.ContainsFunc(e.producers(uri), func(producer actor) bool {
		d := e.world.Dag(producer.dag)
		if d == nil || !e.Visible(producer.dag) {
			return true
		}
		if d.Graph.OnDatasets != nil {
			return !cutOtherwise || len(e.runsOf(producer.dag, interval)) > 0
		}
		if !d.Timetable.Dated() {
			return interval.Instant() || !e.runsForInstants(producer.dag) || len(e.runsOf(producer.dag, interval)) > 0
		}
		own, exists := d.Timetable.At(d.Timetable.LogicalDate(interval))
		return exists && own.Equal(interval) || len(e.runsOf(producer.dag, interval)) > 0
	})
}
