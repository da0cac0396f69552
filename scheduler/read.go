package scheduler

import (
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// read brings into memory whatever is stale, or on the first pass everything.
//
// What it reads may be ahead of the cursor. That is harmless: within one revision a run only moves forward, and the
// events in between lead to the same state.
func (l *leader) read(world plan.Reader) {
	if l.fresh {
		l.outages = world.Outages()
	}
	if l.fresh || len(l.staleDags) > 0 {
		l.readDags(world)
	}
	if l.fresh || l.staleBackfills {
		l.readBackfills(world)
	}
	if l.fresh || len(l.staleRuns) > 0 {
		l.readRuns(world)
	}
	if l.fresh {
		l.next.Deadlines, l.next.Freshness = true, append(l.next.Freshness, api.DeclaredPromises)
	}
	l.fresh, l.staleBackfills = false, false
}

func (l *leader) readDags(world plan.Reader) {
	var names []string
	if !l.fresh {
		names = slices.Sorted(maps.Keys(l.staleDags))
	}
	l.staleDags = map[string]struct{}{}
	for _, name := range names {
		l.dag(name).Dag = nil
	}
	found := world.Dags(names...)
	pending := world.PendingDags()
	slices.Sort(pending)
	for _, fact := range found {
		d := l.dag(fact.Graph.Name)
		d.Dag, d.matcher = fact, nil
		_, d.pending = slices.BinarySearch(pending, fact.ID)
		if len(fact.Graph.Freshness) > 0 {
			l.next.Freshness = append(l.next.Freshness, d.name)
		}
		for _, r := range d.runs {
			if r.Paused != d.Paused {
				r.Paused = d.Paused
				r.Rethink()
			}
			l.touchRun(r)
		}
		l.touchDag(d)
	}
	for _, name := range names {
		if d := l.dags[name]; d.Dag == nil {
			for _, r := range d.runs {
				l.drop(r)
			}
			delete(l.dags, name)
		}
	}
}

func (l *leader) readBackfills(world plan.Reader) {
	running := map[int]bool{}
	for _, fact := range world.Backfills() {
		d := l.dag(fact.Dag)
		if d.backfills == nil {
			d.backfills = map[int]*backfill{}
		}
		if d.backfills[fact.ID] == nil {
			d.backfills[fact.ID] = &backfill{}
		}
		d.backfills[fact.ID].Backfill, running[fact.ID], l.backfilled[d] = fact, true, struct{}{}
		l.touchDag(d)
	}
	for d := range l.backfilled {
		for id, b := range d.backfills {
			if running[id] {
				continue
			}
			for _, r := range b.line.Runs() { // they move to the DAG's own line
				l.staleRuns[r.ID] = struct{}{}
			}
			delete(d.backfills, id)
		}
		if len(d.backfills) == 0 {
			delete(l.backfilled, d)
		}
	}
}

func (l *leader) readRuns(world plan.Reader) {
	var ids []int
	if !l.fresh {
		ids = slices.Sorted(maps.Keys(l.staleRuns))
	}
	l.staleRuns = map[int]struct{}{}
	facts := world.Runs(ids...)
	ended := map[*dagState]struct{}{} // the DAGs of runs whose end the feed has yet to tell of
	for _, fact := range facts {
		if r := l.runs[fact.ID]; r != nil && fact.State.Ended() {
			ended[r.dag] = struct{}{}
		}
	}
	for d := range ended {
		d.readGathered(world)
	}
	for _, id := range ids {
		if r := l.runs[id]; r != nil {
			l.drop(r)
		}
	}
	slices.SortFunc(facts, func(a, b *plan.RunFact) int { return a.LogicalDate.Compare(b.LogicalDate) })
	for _, fact := range facts {
		l.watches.take(topic{dag: fact.Graph.Name}, "", plan.Extent(fact.Interval, fact.LogicalDate), l.wakeWaiter)
		if !fact.State.Ended() && !fact.Graph.TrackOnly {
			l.add(fact)
		}
	}
}

// add takes a run that has not ended into memory.
func (l *leader) add(fact *plan.RunFact) *run {
	d := l.dag(fact.Graph.Name)
	r := &run{Run: plan.Run{RunFact: *fact, Paused: d.Dag != nil && d.Paused}, dag: d, line: &d.line}
	if b := d.backfills[fact.BackfillID]; b != nil {
		r.line = &b.line
	}
	if d.runs == nil {
		d.runs = map[int]*run{}
	}
	l.runs[r.ID], d.runs[r.ID] = r, r
	l.place(r)
	l.touchRun(r)
	return r
}

// loadAsMade gives a run its instances with no read, if it was heard of as it was made, and reports whether it has them.
func (r *run) loadAsMade() bool {
	if !r.Loaded() && r.made != nil {
		r.Load(r.made.Instances())
	}
	return r.Loaded()
}

// readGathered tells a matcher of batches how far they have gathered. From then on, the feed does.
func (d *dagState) readGathered(world plan.Reader) {
	if d.matcher != nil && d.Dag != nil && d.Graph.Match == dag.MatchBatch {
		d.matcher.GatherUntil(world.LastEnd(d.ID))
		d.matcher.GatherUntil(d.AwakeAt)
	}
}

// readInstances gives their instances to those of the runs that now need them.
func readInstances(world plan.Reader, runs []*run) {
	var lacking []*run
	for _, r := range runs {
		if (r.State == api.RunRunning || r.State == api.RunWaiting && r.Started) && !r.loadAsMade() {
			lacking = append(lacking, r)
		} else if tasks := r.Outdated(); len(tasks) > 0 {
			r.Reload(world.InstancesOf(&r.RunFact, tasks))
		}
	}
	for chunk := range slices.Chunk(lacking, 100) {
		facts := make([]*plan.RunFact, len(chunk))
		for i, r := range chunk {
			facts[i] = &r.RunFact
		}
		instances := world.Instances(facts...)
		for _, r := range chunk {
			r.Load(instances[r.ID])
		}
	}
}
