package coverage

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// newRun names a run that does not exist, and perhaps the task that is wanted of it.
type newRun struct {
	dag        string
	start, end int64
	task       string
}

func newRunOf(d *plan.Dag, interval plan.Interval, task string) newRun {
	return newRun{d.Graph.Name, interval.Start.UnixMicro(), interval.End.UnixMicro(), task}
}

// prepare sees to what a run that does not exist will wait for on its way to a task, or with no name to its end.
func (p *planner) prepare(d *plan.Dag, r *plan.RunFact, wanted string) outlook {
	name := d.Graph.Name
	about := Obstacle{Interval: r.Interval, DagName: &name}
	if p.runnable(name, r.Interval) == blocked {
		return blocked
	}
	if p.creating[name] > 0 && d.Timetable.Start.IsZero() && !r.Interval.End.After(p.period.Start) {
		return p.block(about, "DAG %s needs its own past, and has no start_date at which that would end: give it one, or mark an earlier run", name)
	}
	if _, err := d.Graph.ResolveParams(nil); err != nil && r.Kind == api.BackfillRun {
		return p.block(about, "DAG %s needs a conf: backfill it with one", name)
	}
	p.creating[name]++
	defer func() { p.creating[name]-- }()
	tasks := d.Graph.Tasks
	if wanted != "" {
		tasks = append(plan.Ancestors(d.Graph.Members(wanted)...), d.Graph.Members(wanted)...)
	}
	found := p.needs(r, d.Graph.Needs).outlook
	for _, task := range tasks {
		found = max(found, p.declared(r, task).outlook)
	}
	return found
}

// addNew adds the step for a new run, unless it has one.
func (p *planner) addNew(d *plan.Dag, r *plan.RunFact, action Action, updates []int) outlook {
	if key := newRunOf(d, r.Interval, ""); !p.made[key] {
		p.made[key] = true
		step := &Step{Interval: r.Interval, DagName: d.Graph.Name, LogicalDate: r.LogicalDate, Action: action, Cause: Missing, Tasks: []string{}, Updates: updates}
		p.added = append(p.added, step)
		p.addStep(step)
	}
	return p.relyOn(d.Graph.Name)
}

// create sees that an interval of a DAG's schedule gets its run.
func (p *planner) create(d *plan.Dag, slot plan.Interval, task string) outlook {
	return p.once(newRunOf(d, slot, task), func() outlook {
		name, date := d.Graph.Name, d.Timetable.LogicalDate(slot)
		about := Obstacle{Interval: d.Timetable.Span(slot), DagName: &name}
		switch {
		case slot.End.After(p.Now):
			return p.tooEarly(name, about.Interval)
		case !d.Timetable.InBounds(date):
			return p.outside(name, about.Interval)
		case p.runAt(d, slot) != nil:
			return p.block(about, "DAG %s has a run for that date, which as it was then did not write all that is needed: backfill it with redo", name)
		}
		r := &plan.RunFact{Graph: d.Graph, Kind: api.BackfillRun, LogicalDate: date, Interval: slot}
		found, maker := p.prepare(d, r, task), p.backfillOf(d, slot)
		switch {
		case found == blocked:
			return blocked
		case maker == nil:
			return max(found, p.addNew(d, r, Create, nil))
		}
		found = max(found, p.relyOn(name))
		if found == coming {
			found = p.placeIn(d, maker.ID)
		}
		if found == coming {
			p.awaited[newRunOf(d, slot, "")] = true
		}
		return found
	})
}

// start sees that a DAG with no schedule gets runs for a period, from whatever starts it.
func (p *planner) start(d *plan.Dag, gap plan.Interval, task string) outlook {
	type period newRun
	return p.once(period(newRunOf(d, gap, task)), func() outlook {
		name := d.Graph.Name
		if p.starting[name] { // the datasets that start it lead back to it
			return p.block(Obstacle{Interval: gap, DagName: &name}, "DAG %s is started only by what it writes itself: trigger it", name)
		}
		p.starting[name] = true
		defer delete(p.starting, name)
		if d.Graph.OnDatasets != nil {
			return p.startByUpdates(d, gap, task)
		}
		return p.startByParent(d, gap, task)
	})
}

// startByParent sees to the runs of the scheduled DAG whose trigger_dag task hands its interval to a DAG.
func (p *planner) startByParent(d *plan.Dag, gap plan.Interval, task string) (found outlook) {
	name := d.Graph.Name
	parent, call := p.parentOf(name)
	if parent == nil {
		return p.block(Obstacle{Interval: gap, DagName: &name}, "DAG %s has no schedule, and no dataset starts it: trigger it", name)
	}
	for slot := range p.slots(parent.Timetable, gap) {
		r := &plan.RunFact{Graph: d.Graph, Kind: api.TriggeredRun, LogicalDate: parent.Timetable.LogicalDate(slot), Interval: slot}
		inputs := p.prepare(d, r, task)
		one := inputs
		if one != blocked {
			one = p.slot(parent, slot, dag.Need{Task: call.Name}).outlook
		}
		switch one {
		case ready:
			one = p.block(Obstacle{Interval: slot, DagName: &name}, "task %s of %s has ended, and there is no run of %s: clear that task", call.Name, parent.Graph.Name, name)
		case coming, delayed:
			one = max(one, inputs, p.addNew(d, r, Follow, nil))
		case blocked:
		}
		found = max(found, one)
		if p.failure() != nil || slot.End.After(p.Now) {
			break
		}
	}
	if found == ready {
		return p.block(Obstacle{Interval: gap, DagName: &name}, "the schedule of %s, which starts %s, has no interval there", parent.Graph.Name, name)
	}
	return found
}

func (p *planner) parentOf(child string) (*plan.Dag, *dag.Task) {
	names, err := p.DB.Dependency.Query().Where(dependency.KindEQ(api.TriggerLink), dependency.TargetDagIn(p.world.AllNames(child)...)).QueryDag().
		Order(entdag.ByName()).Select(entdag.FieldName).Strings(p.ctx)
	p.check(err)
	for _, name := range names {
		if d := p.world.Dag(name); d != nil && p.Visible(name) && d.Timetable.Repeats() {
			for _, task := range d.Graph.Tasks {
				if call := task.TriggerDag; call != nil && call.Dag == child && call.LogicalDate == "" {
					return d, task
				}
			}
		}
	}
	return nil, nil
}

// required lists datasets that together meet a condition. Of a choice it takes the first that some task writes.
func (p *planner) required(condition *dag.Condition) (ledgers []*ledger) {
	if condition.Dataset != "" {
		return []*ledger{p.ledger(condition.Dataset)}
	}
	for _, option := range condition.Any {
		if found := p.required(option); !slices.ContainsFunc(found, func(l *ledger) bool { return len(l.producers) == 0 }) {
			return found
		}
	}
	if len(condition.Any) > 0 {
		return p.required(condition.Any[0])
	}
	for _, part := range condition.All {
		ledgers = append(ledgers, p.required(part)...)
	}
	return ledgers
}

// startByUpdates sees to the datasets that start a DAG. It gets a run for each piece of the one that has the fewest.
func (p *planner) startByUpdates(d *plan.Dag, gap plan.Interval, task string) (found outlook) {
	ledgers := p.required(d.Graph.OnDatasets)
	if gap.Instant() {
		gap.Start = gap.Start.Add(-time.Microsecond)
	}
	var pieces []*finding
	for _, l := range ledgers {
		if own := p.survey(l, gap, true); pieces == nil || len(own) < len(pieces) {
			pieces = own
		}
	}
	for _, piece := range pieces {
		r := &plan.RunFact{Graph: d.Graph, Kind: api.DatasetRun, LogicalDate: piece.Start, Interval: piece.Interval}
		found = max(found, p.startFor(d, r, task, ledgers))
	}
	return found
}

// startFor sees that the updates of some datasets start one run. Its needs are seen to as late as can be, but before those
// datasets are, so that neither is made for a run that the other rules out.
func (p *planner) startFor(d *plan.Dag, r *plan.RunFact, task string, ledgers []*ledger) (found outlook) {
	name := d.Graph.Name
	needs := sync.OnceValue(func() outlook { return p.prepare(d, r, task) })
	about := Obstacle{Interval: r.Interval, DagName: &name}
	var there []int // the updates that need no run
	paired := true
	for _, l := range ledgers {
		for _, f := range p.survey(l, r.Interval, true) {
			if f.State != Present && needs() == blocked {
				return blocked
			}
			piece := p.piece(l, f)
			one := piece.outlook
			if (one == coming || one == delayed) && p.comesQuietly(f, piece.from) {
				one = p.block(about, "dataset %s is being written by a backfill with downstream: false, which does not start %s: refresh again once that backfill has ended", l.uri, name)
			}
			found, paired = max(found, one), paired && f.Equal(r.Interval)
			for _, u := range f.written {
				if one == ready && !slices.Contains(there, u.ID) {
					there = append(there, u.ID)
				}
			}
		}
	}
	if found == blocked {
		return blocked
	}
	slices.Sort(there)
	waiting, consumed := 0, false
	for ids := range slices.Chunk(there, store.Chunk) {
		count, err := p.DB.PendingUpdate.Query().Where(pendingupdate.DagID(d.ID), pendingupdate.UpdateIDIn(ids...)).Count(p.ctx)
		p.check(err)
		used, err := Consumed(p.ctx, p.DB, d.ID, ids)
		p.check(err)
		waiting, consumed = waiting+count, consumed || used
	}
	switch {
	case d.Graph.Match == dag.MatchInterval && !paired:
		return p.block(about, "the datasets that start %s have different intervals there, which match: interval does not pair", name)
	case consumed:
		return p.block(about, "DAG %s has already consumed an update that it would need for that time: update its datasets again, or trigger it", name)
	case needs() == blocked:
		return blocked
	case found == ready:
		return max(needs(), p.addNew(d, r, Create, there))
	case waiting < len(there):
		return p.block(about, "DAG %s was not given some of the updates that start it: refresh again once its other datasets are made", name)
	}
	p.expectStart(d)
	return max(found, needs(), p.addNew(d, r, Follow, nil))
}

// comesQuietly reports whether a backfill whose updates start no DAG is to write any of a piece, by one of some results or by a new run.
func (p *planner) comesQuietly(f *finding, from []result) bool {
	return slices.ContainsFunc(p.runningBackfills(), func(b *ent.Backfill) bool {
		return !b.Downstream && (slices.ContainsFunc(from, func(of result) bool { return of.run.BackfillID == b.ID }) ||
			f.dag != nil && len(f.lacking) > 0 && p.willReach(b, f.dag, f.slot))
	})
}

// Consumed reports whether any of some updates has started a run of a DAG. None may start two.
func Consumed(ctx context.Context, db *ent.Client, dagID int, updates []int) (bool, error) {
	return db.RunInput.Query().Where(runinput.UpdateIDIn(updates...), runinput.KindEQ(api.DatasetLink), runinput.HasRunWith(dagrun.DagID(dagID))).Exist(ctx)
}
