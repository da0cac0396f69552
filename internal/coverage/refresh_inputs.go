package coverage

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// asItWillRun returns a run on the version that it will have if it is redone. One that only goes on keeps its own.
func (p *planner) asItWillRun(r *run) *plan.RunFact {
	fact := *r.RunFact
	if r.State.Ended() || p.redone[r] != nil {
		fact.Graph = p.version(r)
	}
	return &fact
}

// gate sees to what a run as a whole waits for.
func (p *planner) gate(r *run) supply {
	found, known := p.gates[r]
	if !known {
		fact := p.asItWillRun(r)
		found = p.recorded(result{run: r})
		found.add(p.needs(fact, fact.Graph.Needs))
		p.gates[r] = found
	}
	return found
}

// wants sees to what one task waits for outside its run.
func (p *planner) wants(r *run, task *dag.Task, start bool) supply {
	fact := p.asItWillRun(r)
	found := p.recorded(result{run: r, task: task.Name, start: start})
	willBe := task
	if fact.Graph != r.Graph {
		willBe = fact.Graph.Task(task.LatestName())
	}
	found.add(p.declared(fact, willBe))
	if task.DependsOnPast {
		// It waits for the task's end in the run before, and does not read its result.
		if before := p.run(p.world.RunBefore(r.Graph.Name, r.LogicalDate)); before != nil && p.progress(before, task.Name) >= pending {
			found.outlook = max(found.outlook, p.make(result{run: before, task: task.Name}).outlook)
		}
	}
	return found
}

// recorded sees to the inputs that a rerun would take from the same source again, and to what it is held for.
// A need is judged afresh, and may take others.
func (p *planner) recorded(of result) (found supply) {
	for _, in := range of.run.inputs {
		if !of.consumed(in) || in.kind == api.NeedsLink || in.source.run == nil {
			continue
		}
		source := p.make(in.source)
		if in.kind == api.DatasetLink && in.stale && source.outlook == ready && p.progress(in.source.run, in.source.task) == skipped {
			source.outlook = p.skippedTask(in.source)
		}
		found.add(source)
	}
	if of.run.Cleared {
		for _, hold := range p.world.Holds(of.run.ID) {
			if hold.Task == of.task {
				found.add(p.make(result{run: p.run(hold.Source), task: hold.SourceTask}))
			}
		}
	}
	return found
}

func (p *planner) skippedTask(of result) outlook {
	name := of.run.Graph.Name
	return p.block(Obstacle{Interval: of.run.Interval, DagName: &name}, "task %s of %s was skipped: mark it, or clear it with the tasks that had it skipped", of.task, name)
}

// declared sees to the needs and the sensor of a task.
func (p *planner) declared(r *plan.RunFact, task *dag.Task) supply {
	found := p.needs(r, task.Needs)
	sensor := task.WaitFor
	if sensor == nil || len(sensor.LogicalDates) > 0 || !p.Visible(sensor.Dag) {
		return found
	}
	date, tasks := r.LogicalDate.Add(-sensor.ExecutionDelta), sensor.Tasks
	if len(tasks) == 0 {
		tasks = []string{""}
	}
	d, target := p.world.Dag(sensor.Dag), p.run(p.world.RunAt(sensor.Dag, date))
	for _, name := range tasks {
		switch {
		case target != nil:
			found.add(p.meet(result{run: target, task: name}, slices.Concat(sensor.AllowedStates, sensor.SkippedStates)))
		case d == nil:
			found.outlook = p.runnable(sensor.Dag, r.Interval)
		default:
			if slot, onTimetable := d.Timetable.At(date); onTimetable {
				found.outlook = max(found.outlook, p.create(d, slot, name))
			} else {
				found.outlook = p.block(Obstacle{Interval: r.Interval, DagName: &sensor.Dag}, "DAG %s has no run with the date that %s waits for: trigger one", sensor.Dag, r.Graph.Name)
			}
		}
	}
	return found
}

// waitsInVain reports whether a task is a sensor that has failed on a hidden DAG, for a time of which such a DAG's data is lacking.
// How that DAG stands is not for the caller to know, so the lack is all that there is to go by.
func (p *planner) waitsInVain(r *run, task *dag.Task, unseen []plan.Interval) bool {
	sensor := task.WaitFor
	if len(unseen) == 0 || sensor == nil || p.Visible(sensor.Dag) || p.progress(r, task.Name) != failed {
		return false
	}
	own := p.span(r.RunFact, r.Interval)
	awaited := plan.Interval{Start: own.Start.Add(-sensor.ExecutionDelta), End: own.End.Add(-sensor.ExecutionDelta)}
	return slices.ContainsFunc(unseen, func(gap plan.Interval) bool { return overlap(gap, awaited) })
}

// redoesInVain reports whether the plan clears a sensor that waits in vain.
func (p *planner) redoesInVain() bool {
	for r, one := range p.redone {
		if slices.ContainsFunc(r.Graph.Tasks, func(task *dag.Task) bool { return one.tasks[task.Name] && p.waitsInVain(r, task, p.unseen) }) {
			return true
		}
	}
	return false
}

// meet sees to a result that is waited for, which some states besides success may satisfy.
func (p *planner) meet(of result, allowed []string) supply {
	progress := p.progress(of.run, of.task)
	if progress == failed && slices.Contains(allowed, string(api.Failed)) && !p.stale(of) {
		return supply{from: []result{of}}
	}
	found := p.make(of)
	if found.outlook == ready && p.anySkipped(of) && !slices.Contains(allowed, string(api.Skipped)) {
		found.outlook = p.skippedTask(of)
	}
	return found
}

// anySkipped reports whether a task or a group has an instance that was skipped. A run that is waited for may have any.
func (p *planner) anySkipped(of result) bool {
	return of.task != "" && slices.ContainsFunc(of.run.members(of.task), func(task *dag.Task) bool {
		return slices.ContainsFunc(p.instancesOf(of.run, task.Name), func(in *ent.TaskInstance) bool { return of.run.progressOf(in) == skipped })
	})
}

func (p *planner) needs(r *plan.RunFact, needs []dag.Need) (found supply) {
	for _, need := range needs {
		if need.Dag != "" && !p.Visible(need.Dag) {
			continue // whether it is met is not for the caller to know
		}
		asked, required := r.Required(p.world, need)
		switch {
		case !required:
		case need.Dataset != "":
			found.add(p.dataset(p.ledger(need.Dataset), asked.Period))
		case asked.Upstream == nil:
			found.outlook = p.runnable(need.Dag, r.Interval)
		case asked.Scheduled:
			for slot := range asked.Upstream.Timetable.Intervals(asked.Intervals) {
				found.add(p.slot(asked.Upstream, slot, need))
				if len(found.from) > plan.MaxNeeded || p.failure() != nil {
					break
				}
			}
		default:
			found.add(p.unscheduled(asked.Upstream, asked.Period, need))
		}
	}
	return found
}

// slot sees to one interval of a scheduled DAG.
func (p *planner) slot(d *plan.Dag, slot plan.Interval, need dag.Need) supply {
	span := d.Timetable.Span(slot)
	runs, left := p.runsOver(d, span), gaps{span}
	// As for the need itself, the runs of its parts count only if no run holds all of it.
	partial := func(r *run) bool {
		return !slices.ContainsFunc(r.coversForNeed(), func(part plan.Interval) bool { return part.Holds(span) })
	}
	if whole := slices.DeleteFunc(slices.Clone(runs), partial); len(whole) > 0 {
		runs = whole
	}
	for _, r := range runs {
		left.take(r.coversForNeed()...)
	}
	if len(left) > 0 { // its own run will stand for all of it, so the runs of some parts are of no use
		return supply{outlook: p.create(d, slot, need.Task)}
	}
	return p.cover(&gaps{span}, runs, need)
}

// unscheduled sees to the runs of a DAG with no schedule that cover a period.
func (p *planner) unscheduled(d *plan.Dag, period plan.Interval, need dag.Need) supply {
	facts := p.world.RunsOver(need.Dag, period)
	if latest := p.world.LatestRun(need.Dag, period.End); period.Instant() && (latest != nil || len(facts) > 0) {
		if latest == nil {
			latest = facts[0]
		}
		if r := p.run(latest); r != nil {
			return p.meet(result{run: r, task: need.Task}, need.AllowedStates)
		}
	}
	var runs []*run
	for _, fact := range facts {
		if r := p.run(fact); r != nil {
			runs = append(runs, r)
		}
	}
	left := gaps{period}
	found := p.cover(&left, runs, need)
	for _, gap := range left {
		found.outlook = max(found.outlook, p.start(d, gap, need.Task))
	}
	return found
}

// cover sees to as few of some runs as cover some gaps. It takes those that are furthest along, as the need will.
func (p *planner) cover(left *gaps, runs []*run, need dag.Need) (found supply) {
	rank := map[progress]int{succeeded: 0, pending: 1, failed: 2, skipped: 3}
	slices.SortStableFunc(runs, func(a, b *run) int {
		return cmp.Compare(rank[p.progress(a, need.Task)], rank[p.progress(b, need.Task)])
	})
	for _, r := range runs {
		if len(left.take(r.coversForNeed()...)) > 0 {
			found.add(p.meet(result{run: r, task: need.Task}, need.AllowedStates))
		}
	}
	return found
}

func (r *run) coversForNeed() []plan.Interval {
	if len(r.covers) == 1 && r.covers[0].Instant() && !r.Graph.Timetable.Dated() {
		return []plan.Interval{upTo(r.covers[0].End)}
	}
	return r.covers
}

// dataset sees to a period of a dataset that is needed.
func (p *planner) dataset(l *ledger, period plan.Interval) (found supply) {
	if period.Instant() { // any one update will do
		latest := p.world.LatestUpdate(l.uri, period.End)
		if latest == nil {
			latest = p.world.LatestUpdate(l.uri, endOfTime.Add(-1))
		}
		if latest != nil {
			p.readRuns(latest.RunID)
			return p.make(p.writing(p.runs[latest.RunID], latest.Task, l.id))
		}
		period.Start = period.End.Add(-time.Microsecond)
		if len(l.producers) > 0 {
			if last, ok := l.producers[0].Timetable.LatestEndedBy(period.End); ok && l.producers[0].Timetable.Repeats() {
				period = l.producers[0].Timetable.Span(last)
			}
		}
	}
	for _, f := range p.survey(l, period, true) {
		// Of a piece at either end, only some may be needed.
		f.lacking = f.lacking.take(period)
		found.add(p.piece(l, f))
	}
	return found
}

// piece sees to one interval of a dataset.
func (p *planner) piece(l *ledger, f *finding) (found supply) {
	for _, u := range f.written {
		if maker := p.maker(u); p.stale(maker) || p.willRedo(maker) {
			found.add(p.make(maker))
		}
	}
	for _, attempt := range f.attempts {
		found.add(p.make(attempt))
	}
	for _, gap := range f.lacking {
		found.outlook = max(found.outlook, p.lacking(l, f, gap))
	}
	return found
}

// lacking sees to a part of a dataset that no run has written, or is to.
func (p *planner) lacking(l *ledger, f *finding, gap plan.Interval) outlook {
	about := Obstacle{Interval: gap, DatasetURI: &l.uri}
	switch {
	case len(l.producers) == 0 && l.hidden:
		p.unseen = append(p.unseen, gap)
		return p.block(about, "dataset %s is written by a DAG that you may not view", l.uri)
	case len(l.producers) == 0:
		return p.block(about, "no task writes dataset %s: whatever does must report it", l.uri)
	}
	d := f.dag
	if d == nil {
		at := slices.IndexFunc(l.producers, func(d *plan.Dag) bool { return !d.Timetable.Repeats() })
		if at < 0 {
			return p.block(about, "the schedule of %s, which writes dataset %s, has no interval there", l.producers[0].Graph.Name, l.uri)
		}
		d = l.producers[at]
	}
	for _, r := range p.runsOver(d, gap) {
		for _, task := range p.writersIn(l, r.Graph) {
			// A dbt task that has succeeded may have gained the model since.
			writer, progress := p.writing(r, task, l.id), p.progress(r, task)
			if (progress == skipped || progress == succeeded && writer.model != 0) && slices.ContainsFunc(r.covers, func(part plan.Interval) bool { return part.Holds(gap) }) {
				return p.meet(writer, nil).outlook
			}
		}
	}
	found := ready
	for _, task := range p.writersIn(l, d.Graph) {
		if f.dag != nil {
			found = max(found, p.create(d, f.slot, task))
		} else {
			found = max(found, p.start(d, gap, task))
		}
	}
	return found
}
