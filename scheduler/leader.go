package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

// backoffDelay is how long a run or a DAG is left alone after something went wrong with it.
const backoffDelay = 5 * time.Second

type dagState struct {
	*plan.Dag // nil until it has been read, and if it cannot be

	name      string
	line      plan.Line
	backfills map[int]*backfill
	runs      map[int]*run // until the feed says that they have ended
	matcher   *plan.Matcher
	pending   bool // it has updates that the matcher has not been given
	dirty     bool
}

type backfill struct {
	*plan.Backfill
	line plan.Line
}

type run struct {
	plan.Run
	dag     *dagState
	line    *plan.Line
	waiters map[int]*waiter
	made    *plan.MadeRun // if it was not read, but heard of as it was made
	dirty   bool
	gone    bool
}

// leader is the memory of one term. One goroutine uses it, and each pass costs only as much as what has changed.
type leader struct {
	*Scheduler
	epoch   int
	outages []plan.Interval // a new one ends the term
	cursor  int
	fresh   bool // nothing has been read yet

	dags       map[string]*dagState
	runs       map[int]*run
	watches    watches
	backfilled map[*dagState]struct{} // the DAGs that have backfills
	alarms     *alarms

	staleDags      map[string]struct{}
	staleRuns      map[int]struct{}
	staleBackfills bool
	parked         []subject // until a large operation ends
	dirtyDags      []*dagState
	dirtyRuns      []*run
	next           api.Decisions // what the next pass will ask for, beside its plans
}

func (s *Scheduler) newLeader(epoch int) *leader {
	return &leader{Scheduler: s, epoch: epoch, fresh: true, dags: map[string]*dagState{}, runs: map[int]*run{},
		watches: watches{}, backfilled: map[*dagState]struct{}{}, alarms: newAlarms(s.cron, s.timerAt), staleDags: map[string]struct{}{}, staleRuns: map[int]struct{}{}}
}

// startOver forgets everything but its place in the feed. After a rename, any graph or wait in memory may have an old name.
func (l *leader) startOver() {
	cursor := l.cursor
	l.alarms.close()
	*l = *l.newLeader(l.epoch)
	l.cursor = cursor
}

// lead schedules until ctx ends. After a failure that is not one run's or one DAG's, it reads everything again.
func (s *Scheduler) lead(ctx context.Context, epoch int) {
	for logged := ""; ; {
		l := s.newLeader(epoch)
		err := l.loop(ctx)
		l.alarms.close()
		if ctx.Err() == nil && api.CodeOf(err) != api.NotLeader && !errors.Is(err, errOutage) && err.Error() != logged {
			s.Logger.Error().Err(err).Msg("scheduling failed, and starts again")
			logged = err.Error()
		}
		if !pause(ctx) {
			return
		}
	}
}

func (l *leader) loop(ctx context.Context) (err error) {
	if l.cursor, err = l.server.FeedHead(ctx); err != nil {
		return err
	}
	for ctx.Err() == nil {
		grown, err := l.follow(ctx)
		if err != nil {
			return err
		}
		l.alarms.take(l.wake)
		if l.busy() {
			if err := l.pass(ctx); err != nil {
				return err
			}
			continue
		}
		select {
		case <-grown:
		case <-l.alarms.bell:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (l *leader) busy() bool {
	return l.fresh || l.staleBackfills || len(l.staleDags)+len(l.staleRuns)+len(l.dirtyDags)+len(l.dirtyRuns) > 0 || !l.next.Empty()
}

// errOutage keeps a leader from planning across an outage that is not on record yet. The next beat records it.
var errOutage = errors.New("there has been an outage")

// pass reads what is stale, plans what has changed, and asks for the result.
func (l *leader) pass(ctx context.Context) error {
	reading := l.clock.read()
	if reading.skip != nil {
		ring(l.beats)
		return errOutage
	}
	now := reading.wall
	world, err := l.server.ReadFacts(ctx)
	if err != nil {
		return err
	}
	l.read(world)
	decisions := l.decide(world, now)
	if err := world.Err(); err != nil {
		return fmt.Errorf("read the stored state: %w", err)
	}
	if decisions.Empty() {
		return nil
	}
	applied, err := l.server.ApplyDecisions(ctx, decisions)
	if err != nil {
		return err
	}
	if decisions.Deadlines {
		l.alarms.set(subject{kind: judgeDeadlines}, applied.NextDeadline)
	}
	for name, at := range applied.NextCheck {
		l.alarms.set(subject{kind: judgeFreshness, dag: name}, at)
	}
	for _, rejection := range applied.Rejections {
		l.backOff(rejection)
	}
	if len(applied.Rejections) > 0 {
		l.keepPlaces(decisions.Runs)
	}
	return nil
}

// keepPlaces has the runs that were set aside while running keep their places, though their refused plans may have given them up.
func (l *leader) keepPlaces(plans []api.RunPlan) {
	for _, p := range plans {
		if r := l.runs[p.RunID]; r != nil && r.gone && p.From == api.RunRunning {
			r.Run, r.made = plan.Run{RunFact: r.RunFact}, nil // with no instances, it is not asked to yield again
			r.State = api.RunRunning
			l.place(r)
		}
	}
}

// backOff forgets a run or a DAG and has it read again: at once if it was only stale, when the large operation ends
// that it must wait for, and otherwise after a while.
func (l *leader) backOff(rejection api.Rejection) {
	again := subject{kind: readDag, dag: rejection.Dag}
	if rejection.RunID != 0 {
		again = subject{kind: readRun, run: rejection.RunID}
	}
	if rejection.Error == "" && !rejection.Later {
		l.wake(again)
		return
	}
	if r := l.runs[rejection.RunID]; r != nil {
		rejection.Dag, r.gone = r.dag.name, true
	} else if d := l.dags[rejection.Dag]; d != nil {
		d.Dag = nil
	}
	if rejection.Later {
		l.parked = append(l.parked, again)
		return
	}
	l.Logger.Error().Str("dag", rejection.Dag).Int("run", rejection.RunID).Msg("cannot schedule: " + rejection.Error)
	l.alarms.set(again, l.now().Add(backoffDelay))
}

func (l *leader) wake(who subject) {
	switch who.kind {
	case planRun:
		l.touchRun(l.runs[who.run])
	case planDag:
		l.touchDag(l.dags[who.dag])
	case readRun:
		l.staleRuns[who.run] = struct{}{}
	case readDag:
		l.staleDags[who.dag], l.staleBackfills = struct{}{}, true
	case judgeFreshness:
		l.next.Freshness = append(l.next.Freshness, who.dag)
	case judgeDeadlines:
		l.next.Deadlines = true
	}
}

func (l *leader) touchRun(r *run) {
	if r != nil && !r.dirty {
		r.dirty, l.dirtyRuns = true, append(l.dirtyRuns, r)
	}
}

func (l *leader) touchDag(d *dagState) {
	if d != nil && !d.dirty {
		d.dirty, l.dirtyDags = true, append(l.dirtyDags, d)
	}
}

func (l *leader) dag(name string) *dagState {
	if l.dags[name] == nil {
		l.dags[name] = &dagState{name: name}
	}
	return l.dags[name]
}
