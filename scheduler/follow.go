package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

// follow takes in every event so far, those of its own decisions too, and returns a channel that closes when there are more.
func (l *leader) follow(ctx context.Context) (<-chan struct{}, error) {
	for {
		events, grown, err := l.server.ReadEvents(ctx, l.cursor)
		if len(events) == 0 {
			return grown, err
		}
		for _, e := range events {
			l.observe(e)
		}
		l.cursor = events[len(events)-1].ID
	}
}

func (l *leader) observe(e *api.Event) {
	var changed plan.Interval
	if e.Detail != nil && e.Detail.Interval != nil {
		changed = *e.Detail.Interval
	}
	switch e.Kind {
	case api.TaskEvent:
		if r := l.current(e); r != nil {
			l.observeTask(r, e)
		}
		l.wakeWatchers(e)
	case api.RunEvent:
		l.observeRun(e)
		l.watches.take(topic{dag: e.DagName}, "", changed, l.wakeWaiter)
	case api.RunEditEvent:
		l.observeEdit(e, changed)
	case api.DatasetEvent:
		l.observeDataset(e, changed)
	case api.DatasetChangeEvent:
		if e.State == api.Joined || e.State == api.Split || e.State == api.Imported {
			l.observeDataset(e, changed)
		} else if e.State == api.Described && !e.Detail.DueAt.IsZero() {
			l.alarms.advance(subject{kind: judgeFreshness, dag: api.DeclaredPromises}, e.Detail.DueAt)
		}
	case api.DagEvent:
		if e.ChangesNames() {
			l.startOver()
		}
		l.staleDags[e.DagName] = struct{}{}
		l.watches.take(topic{dag: e.DagName}, "", changed, l.wakeWaiter)
	case api.BackfillEvent:
		l.staleBackfills = true
	case api.SettingEvent:
		if e.State == api.OperationSetting && e.Message == api.OperationEnded {
			for _, who := range l.parked {
				l.wake(who)
			}
			l.parked = nil
		}
	}
}

// current returns the run that an event is about, if the event is of the revision in memory. A later one makes it stale.
func (l *leader) current(e *api.Event) *run {
	r := l.runs[e.RunID]
	if r != nil && e.Revision > r.Revision {
		l.staleRuns[r.ID] = struct{}{}
	}
	if r == nil || e.Revision != r.Revision {
		return nil
	}
	return r
}

func (l *leader) observeEdit(e *api.Event, changed plan.Interval) {
	r := l.runs[e.RunID]
	switch {
	case e.State == api.Noted:
		return
	case e.State == api.Deleted:
		if r != nil {
			l.drop(r)
		}
		l.watches.take(topic{dag: e.DagName}, "", changed, l.wakeWaiter)
		return
	case e.TaskName != "" && r != nil && e.Revision == r.Revision+1 && r.Outdate(e.TaskName):
		r.Revision++
		l.touchRun(r)
	default:
		l.current(e)
	}
	l.wakeWatchers(e)
}

// wakeWatchers wakes those who watch the run or the task that an event is about. The event lacks the run's interval,
// so for a run that is not in memory, such as a tracked one, they are woken once it has been read.
func (l *leader) wakeWatchers(e *api.Event) {
	about := topic{dag: e.DagName}
	if l.watches[about] == nil {
		return
	}
	if r := l.runs[e.RunID]; r != nil {
		l.watches.take(about, e.TaskName, plan.Extent(r.Interval, r.LogicalDate), l.wakeWaiter)
	} else {
		l.staleRuns[e.RunID] = struct{}{}
	}
}

func (l *leader) observeTask(r *run, e *api.Event) {
	if !r.loadAsMade() {
		return
	}
	if !r.Observe(e) {
		l.staleRuns[r.ID] = struct{}{}
	}
	// Nothing follows from a runner's taking a try.
	if state := api.TaskState(e.State); state != api.Scheduled && state != api.Queued && (state != api.Running || e.Detail != nil) {
		l.touchRun(r)
	}
}

func (l *leader) observeRun(e *api.Event) {
	if !e.Detail.DueAt.IsZero() {
		l.alarms.advance(subject{kind: judgeDeadlines}, e.Detail.DueAt)
	}
	state := api.RunState(e.State)
	if d := l.dags[e.DagName]; state.Ended() && d != nil && d.matcher != nil {
		d.matcher.GatherUntil(e.At)
	}
	r := l.current(e)
	switch {
	case l.runs[e.RunID] == nil && !state.Ended():
		l.observeNewRun(e)
	case r == nil:
	case state.Ended():
		l.drop(r)
	default:
		r.RunsSince, r.Started = e.Detail.Since, r.Started || state == api.RunRunning
		if r.State != state {
			r.State = state
			l.place(r)
		}
		if state != api.RunRunning || r.Graph.RunTimeout > 0 {
			l.touchRun(r)
		}
	}
}

// observeNewRun takes in a run that is not in memory: from the event if that has it, and otherwise by a read.
func (l *leader) observeNewRun(e *api.Event) {
	made, _ := e.Fact.(*plan.MadeRun)
	if made != nil && !l.fresh && (made.BackfillID == 0 || l.dag(e.DagName).backfills[made.BackfillID] != nil) {
		l.add(&made.RunFact).made = made
	} else {
		l.staleRuns[e.RunID] = struct{}{}
	}
}

// observeDataset tells those who listen or wait, under any of a dataset's URIs, that its updates have changed.
func (l *leader) observeDataset(e *api.Event, changed plan.Interval) {
	for _, name := range e.Detail.Consumers {
		l.observeUpdate(l.dag(name), e)
	}
	for _, uri := range e.DatasetURIs() {
		l.watches.take(topic{dataset: uri}, "", changed, l.wakeWaiter)
	}
}

// observeUpdate gives a DAG's matcher an update: from the event if that has it and the matcher lacks no other, and otherwise by a read.
func (l *leader) observeUpdate(d *dagState, e *api.Event) {
	l.touchDag(d)
	if e.State != "" { // an update that it may have been given was revised or taken back
		d.matcher = nil
	}
	update, _ := e.Fact.(*plan.Update)
	if update == nil || d.pending || d.Dag == nil || d.Paused || !d.Active || !slices.ContainsFunc(d.Graph.OnDatasets.Datasets(), update.Is) ||
		d.matcher == nil && d.Graph.Match == dag.MatchBatch {
		d.pending = true
		return
	}
	if d.matcher == nil {
		d.matcher = plan.NewMatcher(d.Graph)
	}
	if update.ID > d.matcher.Last() {
		d.matcher.Add([]*plan.Update{update})
	}
}

func (l *leader) wakeWaiter(w *waiter) {
	w.run.Wake(w.instance)
	l.touchRun(w.run)
}

// place files a run in its line after a change of state.
func (l *leader) place(r *run) {
	r.line.Place(&r.Run)
	l.touchDag(r.dag)
}

// drop forgets a run.
func (l *leader) drop(r *run) {
	r.gone = true
	r.line.Remove(&r.Run)
	for _, w := range r.waiters {
		l.watches.remove(w)
	}
	l.alarms.set(subject{kind: planRun, run: r.ID}, time.Time{})
	delete(l.runs, r.ID)
	delete(r.dag.runs, r.ID)
	l.touchDag(r.dag)
}
