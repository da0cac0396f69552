package coverage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// MaxSteps is the most runs that one refresh may make or redo.
const MaxSteps = 100_000

// maxLookedAt bounds the tasks of runs, and the runs that do not exist, that one round of planning looks at.
const maxLookedAt = 1_000_000

// outlook is whether something will be there once the plan has run. Of several things, the greatest speaks for all.
type outlook uint8

const (
	ready   outlook = iota // it is there, and fresh
	coming                 // a step will make it, or a run that is under way
	delayed                // it is coming, but only once a DAG is unpaused, or a place is freed
	blocked                // it cannot be made, and an obstacle says why
)

// supply is an outlook, with the results that it rests on.
type supply struct {
	outlook
	from []result
}

func (s *supply) add(other supply) {
	s.outlook, s.from = max(s.outlook, other.outlook), append(s.from, other.from...)
}

// planner works out a refresh as make would: it sees to what a thing is made from, and then to the thing.
type planner struct {
	*Reader
	period plan.Interval
	steps  int
	made   map[newRun]bool
	behind map[result]bool // the dbt tasks that have succeeded, but with a model that is stale or missing
	added  []*Step         // those of new runs
	growth int             // rises whenever more is to be cleared
	order
	knownUnseen []plan.Interval // the unseen of an earlier plan
	probe       *planner        // nil until it is needed

	// Of one round:
	unseen    []plan.Interval // what is lacking of the datasets that hidden DAGs write
	outlooks  map[any]outlook
	gates     map[*run]supply
	creating  map[string]int // how many new runs of each DAG wait for the one that is being planned
	obstacles []*Obstacle
	underWay  map[*run]bool
	awaited   map[newRun]bool // that a backfill has yet to make
	paused    map[string]bool
	batches   []*plan.Dag // that updates are to start under match: batch
	places    map[line]outlook
	starting  map[string]bool // the DAGs with no schedule that wait for the one that is being planned
}

// redo is what is to be cleared of one run.
type redo struct {
	step      *Step
	tasks     map[string]bool // false for a trigger_dag task that only waits for its child again
	instances map[int]string  // with their tasks
	holds     map[Hold]bool
}

// Refresh works out the runs that would make a dataset present for a period. It changes nothing.
// It must be the first question that a Reader is asked.
func (c *Reader) Refresh(uri string, period plan.Interval) (*Refresh, error) {
	if err := checkPeriod(period); err != nil {
		return nil, err
	}
	c.thorough = true
	l := c.ledger(uri)
	p := c.planRefresh(l, period, nil)
	if p.redoesInVain() { // a sensor is planned before the input that tells against it is found
		clear(c.redone)
		p = c.planRefresh(l, period, p.unseen)
	}
	for r, one := range c.redone {
		one.finish()
		for _, task := range one.step.Tasks {
			one.step.Kept = append(one.step.Kept, c.freshUpdates(r, task)...)
		}
		delete(p.underWay, r)
	}
	return &Refresh{Steps: p.upstreamFirst(), Unmade: joined(p.obstacles), UnderWay: len(p.underWay) + len(p.awaited)}, c.failure()
}

func (c *Reader) newPlanner(period plan.Interval, knownUnseen []plan.Interval) *planner {
	p := &planner{Reader: c, period: period, made: map[newRun]bool{}, behind: map[result]bool{}, creating: map[string]int{}, starting: map[string]bool{}, knownUnseen: knownUnseen}
	p.stepsOf = map[any][]*Step{}
	return p
}

func (p *planner) beginRound() {
	p.outlooks, p.awaited, p.obstacles, p.underWay, p.paused = map[any]outlook{}, map[newRun]bool{}, nil, map[*run]bool{}, map[string]bool{}
	p.forgetStaleness()
	p.gates, p.sources, p.unseen, p.batches, p.places = map[*run]supply{}, map[any][]any{}, nil, nil, map[line]outlook{}
}

func (c *Reader) planRefresh(l *ledger, period plan.Interval, knownUnseen []plan.Interval) *planner {
	p := c.newPlanner(period, knownUnseen)
	// What is cleared for one piece may leave another stale, so it looks again until that adds nothing.
	for known := -1; known != p.growth && c.failure() == nil; {
		known = p.growth
		p.beginRound()
		found := c.survey(l, period, false)
		for _, f := range found {
			p.piece(l, f)
		}
		p.unblockBatches()
		p.outOfBounds(l, found)
		if len(found)+len(p.obstacles) == 0 && len(l.producers) > 0 && c.lastInstant(l) == nil {
			p.block(Obstacle{Interval: period, DatasetURI: &l.uri}, "the schedule of %s has no interval in this period", l.producers[0].Graph.Name)
		}
	}
	return p
}

// outOfBounds names the parts of the period that have no piece because the producer had not started, or had ended.
func (p *planner) outOfBounds(l *ledger, found []*finding) {
	at := slices.IndexFunc(l.producers, func(d *plan.Dag) bool { return d.Timetable.Repeats() })
	if at < 0 {
		return
	}
	d, left := l.producers[at], gaps{p.period}
	for _, f := range found {
		left.take(f.Interval)
	}
	if last := p.lastInstant(l); last != nil {
		left.take(upTo(last.DataIntervalEnd))
	}
	for _, gap := range left {
		if !d.Timetable.InBounds(gap.Start) || !d.Timetable.InBounds(gap.End.Add(-1)) {
			p.outside(d.Graph.Name, gap)
		}
	}
}

func (p *planner) outside(name string, interval plan.Interval) outlook {
	return p.block(Obstacle{Interval: interval, DagName: &name}, "that time is outside the start_date and end_date of %s", name)
}

func (one *redo) finish() {
	step := one.step
	step.Tasks, step.Instances = slices.Sorted(maps.Keys(one.tasks)), slices.Sorted(maps.Keys(one.instances))
	for _, id := range step.Instances {
		if !one.tasks[one.instances[id]] {
			step.OnlyWait = append(step.OnlyWait, id)
		}
	}
	step.Holds = slices.SortedFunc(maps.Keys(one.holds), func(a, b Hold) int {
		return cmp.Or(cmp.Compare(a.Task, b.Task), a.SourceRun-b.SourceRun, cmp.Compare(a.SourceTask, b.SourceTask))
	})
}

func (p *planner) addStep(step *Step) {
	p.place(step)
	p.steps++
	if p.steps > MaxSteps {
		p.check(api.Errorf(api.LimitExceeded, "this would take more than the limit of %d runs: refresh a shorter period", MaxSteps))
	}
}

// block records an obstacle. Its message names no time, so that those of neighbouring intervals can be joined.
func (p *planner) block(about Obstacle, format string, args ...any) outlook {
	about.Message = fmt.Sprintf(format, args...)
	p.obstacles = append(p.obstacles, &about)
	return blocked
}

// joined makes one obstacle of those that say the same of times that touch.
func joined(all []*Obstacle) (few []*Obstacle) {
	slices.SortStableFunc(all, func(a, b *Obstacle) int { return cmp.Or(cmp.Compare(a.Message, b.Message), a.Start.Compare(b.Start)) })
	for _, one := range all {
		if last := len(few) - 1; last >= 0 && few[last].Message == one.Message && !one.Start.After(few[last].End) {
			few[last].Interval = plan.Hull(few[last].Interval, one.Interval)
		} else {
			few = append(few, one)
		}
	}
	return few
}

// once plans each thing once in a round. One that leads back to itself is taken for ready there.
func (p *planner) once(key any, plan func() outlook) outlook {
	defer p.leave(p.enter(key))
	if known, ok := p.outlooks[key]; ok || p.failure() != nil {
		return known
	}
	if len(p.outlooks) > maxLookedAt {
		p.check(api.Errorf(api.LimitExceeded, "this involves more than the limit of %d tasks and new runs: refresh a shorter period", maxLookedAt))
	}
	p.check(p.ctx.Err())
	p.outlooks[key] = ready
	found := plan()
	p.outlooks[key] = found
	return found
}

// runnable blocks what a DAG cannot be made to run.
func (p *planner) runnable(name string, interval plan.Interval) outlook {
	about := Obstacle{Interval: interval, DagName: &name}
	switch d := p.world.Dag(name); {
	case d == nil:
		return p.block(about, "DAG %s is not registered", name)
	case d.Graph.TrackOnly:
		return p.block(about, "DAG %s is track_only: run it where it runs", name)
	case !d.Active:
		return p.block(about, "DAG %s is not active: restore its file", name)
	}
	return ready
}

func (p *planner) tooEarly(name string, interval plan.Interval) outlook {
	return p.block(Obstacle{Interval: interval, DagName: &name}, "the interval of %s has not ended yet", name)
}

// relyOn notes that the refresh waits for a DAG. A pause blocks no step, since the runs only wait for its end.
func (p *planner) relyOn(name string) outlook {
	if d := p.world.Dag(name); d == nil || !d.Paused {
		return coming
	}
	if !p.paused[name] {
		p.paused[name] = true
		p.block(Obstacle{Interval: p.period, DagName: &name}, "DAG %s is paused: its runs wait until it is unpaused", name)
	}
	return delayed
}

// await notes that the refresh waits for a run, which is under way only if neither it nor its inputs are held up.
func (p *planner) await(r *run, inputs outlook) outlook {
	found := max(inputs, p.relyOn(r.Graph.Name))
	if d := p.world.Dag(r.Graph.Name); found == coming && r.State == api.RunQueued && d != nil {
		found = p.placeIn(d, r.BackfillID)
	}
	if found == coming {
		p.underWay[r] = true
	}
	return found
}

// make sees to a result of a run that exists.
func (p *planner) make(of result) supply {
	if of.run == nil {
		return supply{}
	}
	found := supply{from: []result{of}}
	if of.model != 0 && p.isFresh(of) {
		return found
	} else if of.model != 0 && p.progress(of.run, of.task) == succeeded {
		p.behind[of.whole()] = true
		delete(p.outlooks, of.whole())
	}
	for _, task := range of.run.members(of.task) {
		found.outlook = max(found.outlook, p.task(of.run, task, of.start))
	}
	if of.task == "" && found.outlook == ready {
		switch p.progress(of.run, "") {
		case pending:
			found.outlook = p.await(of.run, p.gate(of.run).outlook)
		case failed:
			found.outlook = p.block(Obstacle{Interval: of.run.Interval, DagName: &of.run.Graph.Name}, "a run of %s failed although none of its tasks did: clear or mark it", of.run.Graph.Name)
		default:
		}
	}
	return found
}

// task sees to one task of a run, and to all that it is made from. With start, only the start of its child is wanted.
func (p *planner) task(r *run, task *dag.Task, start bool) outlook {
	of := result{run: r, task: task.Name, start: start}
	return p.once(of, func() outlook {
		progress, stale := p.progress(r, task.Name), p.stale(of) || p.behind[of]
		child := p.childOf(r, task)
		if start && child != nil {
			progress = succeeded
		}
		if progress < pending && !stale && !p.willRedo(of) {
			return ready
		}
		if r.void && r.Interval.End.After(p.Now) {
			return p.tooEarly(r.Graph.Name, r.Interval)
		}
		// What a run consumed as a whole is taken afresh only if all of it is cleared. One that is held for that needs no help.
		whole := p.staleInput(result{run: r}) && (r.State.Ended() || !r.Cleared || p.redone[r] != nil || p.begun(r, ""))
		clears := whole || progress != pending || stale && p.begun(r, task.Name)
		if clears && p.runnable(r.Graph.Name, r.Interval) == blocked {
			return blocked
		}
		var gate, own supply
		if clears || r.State != api.RunRunning {
			gate = p.gate(r)
		}
		found := gate.outlook
		for _, before := range task.Upstream {
			found = max(found, p.task(r, before, false))
		}
		restarts := true
		if child != nil && task.TriggerDag.Wait && !start {
			found = max(found, p.task(r, task, true), p.make(result{run: child}).outlook)
			p.ignoreSource(child) // which is listed after the run that starts it
			restarts = false
		} else {
			own = p.wants(r, task, start)
		}
		if p.waitsInVain(r, task, p.knownUnseen) {
			found = p.block(Obstacle{Interval: r.Interval, DagName: &r.Graph.Name},
				"task %s of %s failed waiting for a DAG that you may not view, and is left as it is while an input from such a DAG is lacking", task.Name, r.Graph.Name)
		}
		if max(found, own.outlook) == blocked {
			return blocked
		}
		if whole {
			if one := p.redone[r]; one == nil || !one.step.Whole {
				p.clear(r, r.Graph.Tasks, true, true).step.Whole = true
			}
			p.hold(r, "", gate.from)
		}
		if clears {
			p.clear(r, []*dag.Task{task}, stale, restarts)
			p.clear(r, append(slices.Clip(task.Setups), task.Teardowns...), true, true)
			p.hold(r, task.Name, own.from)
		}
		return p.await(r, max(found, own.outlook))
	})
}

// childOf returns the run that a trigger_dag task has started, or nil. Each item of a mapped one is known only as an input.
func (p *planner) childOf(r *run, task *dag.Task) *run {
	if task.TriggerDag == nil || task.Expand != nil {
		return nil
	}
	for _, in := range p.instancesOf(r, task.Name) {
		if in.State != api.None && in.State != api.UpstreamFailed && in.State != api.Skipped {
			return p.run(p.world.Child(task.TriggerDag.Dag, in.ID))
		}
	}
	return nil
}

func (p *planner) begun(r *run, name string) bool {
	return slices.ContainsFunc(r.members(name), func(task *dag.Task) bool {
		return slices.ContainsFunc(p.instancesOf(r, task.Name), func(in *ent.TaskInstance) bool { return in.StartedAt != nil && in.State != api.Restarting })
	})
}

// clear adds tasks to what is cleared of a run: all their instances, or else those that failed.
func (p *planner) clear(r *run, tasks []*dag.Task, all, restarts bool) *redo {
	one := p.redone[r]
	if one == nil {
		step := &Step{Interval: r.Interval, DagName: r.Graph.Name, LogicalDate: r.LogicalDate, Action: Redo, Cause: Stale, RunID: &r.ID, Upgrade: p.version(r) != r.Graph}
		one = &redo{step: step, tasks: map[string]bool{}, instances: map[int]string{}, holds: map[Hold]bool{}}
		p.redone[r] = one
		p.addStep(step)
	}
	for _, task := range tasks {
		if was, known := one.tasks[task.Name]; !known || restarts && !was {
			one.tasks[task.Name] = restarts
			p.growth++
		}
		for _, in := range p.instancesOf(r, task.Name) {
			if r.progressOf(in) == failed {
				one.step.Cause = Failed
			}
			if all || r.progressOf(in) == failed {
				one.instances[in.ID] = task.Name
			}
		}
	}
	return one
}

// willRedo reports whether the refresh that is being planned clears a result.
func (c *Reader) willRedo(of result) bool {
	one := c.redone[of.run]
	if one == nil || of.task == "" {
		return one != nil
	}
	if of.model != 0 && c.isFresh(of) {
		return false
	}
	return slices.ContainsFunc(of.run.members(of.task), func(task *dag.Task) bool {
		restarts, cleared := one.tasks[task.Name]
		return restarts || cleared && !of.start
	})
}

// hold keeps a cleared task waiting for those of its sources that are cleared too, so that no older run stands in for them.
func (p *planner) hold(r *run, task string, sources []result) {
	for _, source := range sources {
		names := []string{""}
		if source.task != "" {
			names = nil
			for _, member := range source.run.members(source.task) {
				names = append(names, member.Name)
			}
		}
		for _, name := range names {
			if source.run != r && p.willRedo(result{run: source.run, task: name, start: source.start, model: source.model}) {
				p.redone[r].holds[Hold{task, source.run.ID, name}] = true
			}
		}
	}
}

// version returns the graph that a run is redone on: its DAG's current one, so that a fix takes effect, unless that has
// lost one of the run's tasks or outlets, and so might not write again what the clear takes back.
func (p *planner) version(r *run) *dag.Graph {
	d := p.world.Dag(r.Graph.Name)
	if d == nil || d.Graph == r.Graph {
		return r.Graph
	}
	for _, old := range r.Graph.Tasks {
		now := d.Graph.Task(old.LatestName())
		if now == nil || (now.Expand == nil) != (old.Expand == nil) || slices.ContainsFunc(old.Outlets, func(uri string) bool { return !slices.Contains(now.Outlets, uri) }) {
			return r.Graph
		}
	}
	return d.Graph
}
