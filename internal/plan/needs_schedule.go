package plan

import (
	"fmt"
	"slices"
	"sort"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// MaxNeeded is the most upstream intervals that one need may come to.
const MaxNeeded = 100_000

// needSchedule asks for a run of each of some intervals of the upstream schedule.
func needSchedule(w World, need dag.Need, asked Asked) Verdict {
	upstream := asked.Upstream
	var needed []Interval
	for interval := range upstream.Timetable.Intervals(asked.Intervals) {
		if len(needed) == MaxNeeded {
			return move(api.Failed, fmt.Sprintf("it needs more than %d runs of %s", MaxNeeded, need.Dag))
		}
		needed = append(needed, interval)
	}
	touching := make([][]*RunFact, len(needed))
	for _, run := range w.RunsOver(need.Dag, asked.Period) {
		at := sort.Search(len(needed), func(i int) bool { return !needed[i].End.Before(run.Interval.Start) })
		for ; at < len(needed) && !needed[at].Start.After(run.Interval.End); at++ {
			touching[at] = append(touching[at], run)
		}
	}
	var waiting Verdict
	var inputs []api.Input
	for i, interval := range needed {
		consumed, reasons := serve(w, need, interval, touching[i])
		if consumed == nil && reasons == nil {
			message := fmt.Sprintf("%s has no run for %s", need.Dag, Describe(interval, upstream.Timetable.Location))
			reasons = []Reason{{Cause: CauseNoRun, Message: message, Dag: need.Dag, Task: need.Task, Interval: interval}}
		}
		inputs = append(inputs, consumed...)
		if len(reasons) == 0 {
			continue
		}
		// All are needed, so watching one is enough; the last usually comes last.
		waiting.Watches = append(waiting.Watches[:0], needWatch(need, upstream, interval))
		if len(waiting.Reasons) < MaxReasons {
			waiting.Reasons = append(waiting.Reasons, reasons...)
		}
	}
	if len(waiting.Reasons) > 0 {
		return waiting
	}
	inputs = distinct(inputs)
	if asked.Intervals.Partial && len(inputs) > 0 {
		inputs[0].PartialFrom = &asked.Intervals.Start
	}
	return met(inputs)
}

// serve finds what meets a need for one interval, among the runs that touch it, which are newest first: one run that
// holds all of it, or else several that cover it together, as those of an earlier schedule may. It returns nothing
// at all if the runs that would do it do not exist.
func serve(w World, need dag.Need, interval Interval, runs []*RunFact) (inputs []api.Input, reasons []Reason) {
	var smaller []*RunFact
	for _, run := range runs {
		covered := parts(run.Interval, run.Claims)
		if !slices.ContainsFunc(covered, func(part Interval) bool { return part.Holds(interval) }) {
			if !slices.ContainsFunc(covered, Interval.Instant) {
				smaller = append(smaller, run)
			}
			continue
		}
		consumed, against := meets(w, need, run)
		if len(against) == 0 {
			return append([]api.Input{}, consumed...), nil
		}
		if reasons == nil {
			reasons = against
		}
	}
	if reasons != nil || interval.Instant() {
		return nil, reasons
	}
	unmet, unrun := gaps{interval}, gaps{interval}
	for _, run := range smaller {
		covered := parts(run.Interval, run.Claims)
		if !unmet.helpedBy(covered) {
			continue
		}
		consumed, against := meets(w, need, run)
		reasons, unrun = append(reasons, against...), unrun.without(covered)
		if len(against) == 0 {
			inputs, unmet = append(inputs, consumed...), unmet.without(covered)
		}
	}
	switch {
	case len(unrun) > 0:
		return nil, nil
	case len(unmet) > 0:
		return nil, reasons
	}
	return append([]api.Input{}, inputs...), nil
}

func distinct[T comparable](all []T) []T {
	seen := make(map[T]bool, len(all))
	return slices.DeleteFunc(all, func(one T) bool {
		again := seen[one]
		seen[one] = true
		return again
	})
}
