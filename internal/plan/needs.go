package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// gate judges the holds and needs of a task, or with no name of the run. Its Step is to Scheduled or to Failed.
//
// blocker is that of the last verdict, or 0. All needs must be met, so with one it looks from there only until it finds one that
// is not, and watches that alone. Each change then costs a need or two, however many there are.
func (r *Run) gate(w World, now time.Time, task string, needs []dag.Need, since time.Time, blocker int) Verdict {
	all := r.held(w, task, needs)
	inputs := make([][]api.Input, len(needs))
	for i := range needs {
		at := (max(blocker-1, 0) + i) % len(needs)
		need := needs[at]
		deadline := since.Add(need.Timeout)
		overdue := need.Timeout > 0 && !now.Before(deadline)
		if blocker == 0 || all.blocker == 0 || overdue {
			if i%needsAtOnce == 2 { // after two, it is likely to go on
				w.Expect(needs[at:min(at+needsAtOnce, len(needs))])
			}
			verdict := r.judgeNeed(w, need)
			switch {
			case verdict.Step != nil && verdict.Step.To == api.Failed:
				return verdict
			case verdict.Step != nil:
				inputs[at] = verdict.Step.Inputs
				continue
			case overdue:
				return timedOut(need.Timeout, verdict.Reasons[0])
			}
			all.Reasons, all.Watches = append(all.Reasons, verdict.Reasons...), append(all.Watches, verdict.Watches...)
			all.blocker = cmp.Or(all.blocker, at+1)
		}
		if need.Timeout > 0 {
			all.Until = Earliest(all.Until, deadline)
		}
	}
	if len(all.Reasons) > 0 {
		return all
	}
	return met(slices.Concat(inputs...))
}

// needsAtOnce is how many needs a World is told to expect together.
const needsAtOnce = 100

// Unmet lists the holds and needs that a task, or with no name the run, still lacks, however long it has waited.
func (r *Run) Unmet(w World, task string, needs []dag.Need) []Reason {
	return r.gate(w, time.Time{}, task, needs, time.Time{}, 0).Reasons
}

func met(inputs []api.Input) Verdict {
	return Verdict{Step: &api.Step{To: api.Scheduled, Reason: "its needs are met", Inputs: inputs}}
}

func (r *RunFact) judgeNeed(w World, need dag.Need) Verdict {
	asked := r.Ask(w, need)
	var verdict Verdict
	switch {
	case need.Dataset != "":
		verdict = r.needDatasetSinceStart(w, need.Dataset, asked.Period)
	case asked.Upstream == nil:
		verdict = unknownDag(need.Dag)
	case asked.Scheduled:
		verdict = needSchedule(w, need, asked)
	default:
		verdict = needRuns(w, need, asked.Upstream, asked.Period)
	}
	if verdict.Step != nil {
		return verdict
	}
	if start, opens := r.opensLoop(w, need, &asked); opens {
		return met([]api.Input{{Kind: api.NeedsLink, PartialFrom: &start}})
	}
	verdict.Watches = append(verdict.Watches, asked.watches...)
	return verdict
}

// needDatasetSinceStart is needDataset, but a scheduled run does not wait for the part of its period that lies before the
// first interval of producers with no start_date. No run of theirs will ever be scheduled for it.
func (r *RunFact) needDatasetSinceStart(w World, uri string, mine Interval) Verdict {
	zone := r.Graph.Timetable.Location
	verdict := needDataset(w, uri, mine, zone)
	if verdict.Step != nil || r.Kind != api.ScheduledRun {
		return verdict
	}
	start, implied := r.producersStart(w, uri)
	if !implied || !start.After(mine.Start) || !start.Before(mine.End) {
		return verdict
	}
	verdict = needDataset(w, uri, Interval{Start: start, End: mine.End}, zone)
	if verdict.Step != nil {
		verdict.Step.Inputs[0].PartialFrom = &start
	}
	return verdict
}

// meets reports whether a run meets a need, with what is then consumed, or else with the reasons why not.
func meets(w World, need dag.Need, run *RunFact) (inputs []api.Input, reasons []Reason) {
	var names []string
	if need.Task != "" {
		names = []string{need.Task}
	}
	for _, seen := range sight(w, run, names...) {
		switch {
		case seen.state != string(api.Success) && !slices.Contains(need.AllowedStates, seen.state):
			reasons = append(reasons, seen.reason())
		case need.Task == "" && !slices.Contains(need.AllowedStates, string(api.Failed)) && w.HasFailedTask(run.ID):
			reason := seen.reason()
			reason.Message += ", but a task in it failed"
			reasons = append(reasons, reason)
		default:
			inputs = append(inputs, api.Input{Kind: api.NeedsLink, RunID: run.ID, Revision: run.Revision, Task: seen.task})
		}
	}
	return slices.Compact(inputs), reasons
}

func needWatch(need dag.Need, upstream *Dag, interval Interval) Watch {
	watch := Watch{Dag: need.Dag, Interval: interval}
	if need.Task != "" {
		watch.Task = watched(upstream.Graph, need.Task)
	}
	return watch
}

// needRuns asks that the runs of a DAG with no schedule cover mine.
func needRuns(w World, need dag.Need, upstream *Dag, mine Interval) Verdict {
	runs := w.RunsOver(need.Dag, mine)
	watch := needWatch(need, upstream, mine)
	watch.OrLater = true
	if mine.Instant() {
		watch.Interval.Start = time.Time{}
		if latest := w.LatestRun(need.Dag, mine.End); latest != nil {
			watch.Interval.Start = latest.Interval.End
			runs = append([]*RunFact{latest}, slices.DeleteFunc(slices.Clone(runs), func(r *RunFact) bool { return !r.Interval.End.After(mine.End) })...)
		}
	}
	left := gaps{mine}
	var inputs []api.Input
	var reasons []Reason
	for _, run := range instantsAgain(runs, func(r *RunFact) Interval { return r.Interval }) {
		covered := parts(run.Interval, run.Claims)
		if !mine.Instant() && !left.helpedBy(covered) {
			continue
		}
		consumed, against := meets(w, need, run)
		if len(against) > 0 {
			if len(reasons) < MaxReasons && !slices.Contains(reasons, against[0]) {
				reasons = append(reasons, against...)
			}
			continue
		}
		inputs = append(inputs, consumed...)
		if mine.Instant() {
			return met(inputs)
		}
		left = left.without(covered)
		if len(left) == 0 {
			return met(inputs)
		}
	}
	if len(reasons) == 0 {
		message := fmt.Sprintf("no run of %s covers %s", need.Dag, Describe(left[0], upstream.Graph.Timetable.Location))
		reasons = []Reason{{Cause: CauseNoRun, Message: message, Dag: need.Dag, Task: need.Task, Interval: left[0]}}
	}
	if !mine.Instant() {
		watch.Interval = left.middle()
	}
	return Verdict{Reasons: reasons, Watches: []Watch{watch}}
}

// needDataset asks that a dataset's updates cover mine, and takes the newest that do.
func needDataset(w World, uri string, mine Interval, zone *time.Location) Verdict {
	input := func(u *Update) api.Input {
		return api.Input{Kind: api.NeedsLink, UpdateID: u.ID, RunID: u.RunID, Task: u.Task}
	}
	if mine.Instant() {
		update := w.LatestUpdate(uri, mine.End)
		if update == nil {
			update = w.LatestUpdate(uri, endOfTime)
		}
		if update == nil {
			return wait(Reason{Cause: CauseDataset, Message: "dataset " + uri + " has never been updated", Dataset: uri, Interval: mine}, Watch{Dataset: uri})
		}
		return met([]api.Input{input(update)})
	}
	left := gaps{mine}
	var inputs []api.Input
	for _, update := range instantsAgain(w.UpdatesOver(uri, mine), func(u *Update) Interval { return u.Interval }) {
		if covered := parts(update.Interval, update.Claims); left.helpedBy(covered) {
			inputs, left = append(inputs, input(update)), left.without(covered)
			if len(left) == 0 {
				return met(inputs)
			}
		}
	}
	waiting := Verdict{Watches: []Watch{{Dataset: uri, Interval: left[len(left)-1], OrLater: true}}}
	if len(inputs) >= manyUpdates { // each would wake it. The end is watched too, since where the producers start may cut the period.
		waiting.Watches = []Watch{{Dataset: uri, Interval: left.middle(), OrLater: true}, {Dataset: uri, Interval: instant(left[len(left)-1].End)}}
	}
	for _, gap := range left[:min(len(left), MaxReasons)] {
		message := fmt.Sprintf("no update of dataset %s covers %s", uri, Describe(gap, zone))
		waiting.Reasons = append(waiting.Reasons, Reason{Cause: CauseDataset, Message: message, Dataset: uri, Interval: gap})
	}
	return waiting
}

const manyUpdates = 8

var endOfTime = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
