// Package scheduler decides what happens next, and asks for it by mutation. It keeps the DAGs and the runs that have
// not ended in memory, follows the event feed, and is woken by gocron when something falls due.
package scheduler

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/jonboulle/clockwork"
	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dagfiles"
	"github.com/freshet-dev/freshet/internal/plan"
)

// Server is the scheduler's whole view of Freshet.
type Server interface {
	Lead(ctx context.Context, server, boot string, resign bool) (*api.Term, error)
	ApplyDecisions(ctx context.Context, decisions api.Decisions) (*api.Applied, error)
	SyncDagFolder(ctx context.Context, files []*api.DagFile) ([]*api.FileNote, error)

	FeedHead(ctx context.Context) (int, error)
	// ReadEvents returns events that follow the one numbered after, or else a channel that closes when there may be some.
	ReadEvents(ctx context.Context, after int) ([]*api.Event, <-chan struct{}, error)
	ReadFacts(ctx context.Context) (plan.Reader, error)
}

// Config is a scheduler's settings.
type Config struct {
	Name   string // of this server; the same after a restart, and unlike any other's
	Folder string // of DAG files to follow; empty for none
	Files  dagfiles.Options
	// Watch follows the folder; dagfiles.Watch by default.
	Watch func(context.Context, string, dagfiles.Options, func([]dagfiles.File) bool)

	Chores []Chore
	Duties []func(context.Context) // long work that the leader alone does, until its context ends
	Clock  clockwork.Clock         // measures time that passes; the real one by default
	Wall   func() time.Time        // tells the date, and may jump; Clock's by default
	Logger zerolog.Logger

	NoSchedules bool // no schedule makes a run
}

// Chore is work that the leader alone does, at intervals.
type Chore struct {
	Name  string
	Every time.Duration
	Do    func(context.Context) error
}

const (
	// beat is how often a server renews its lead, or tries to take it, unless it is told that it may rest.
	beat = time.Second

	// A server that reaches its database later than it meant to by more than outage was down: no runner could be heard meanwhile.
	outage = 2 * beat
)

// Scheduler contends for the lead, and schedules while it has it.
type Scheduler struct {
	server Server
	Config
	boot string
	cron gocron.Scheduler

	settled context.Context
	settle  context.CancelFunc

	clock *clockWatch
	beats chan struct{}
	pace  time.Duration // from the last beat to the next
}

// New returns a scheduler that has not started.
func New(server Server, config Config) *Scheduler {
	if config.Clock == nil {
		config.Clock = clockwork.NewRealClock()
	}
	if config.Watch == nil {
		config.Watch = dagfiles.Watch
	}
	if config.Wall == nil {
		config.Wall = config.Clock.Now
	}
	s := &Scheduler{server: server, Config: config, boot: rand.Text(), beats: make(chan struct{}, 1)}
	s.clock = &clockWatch{steady: config.Clock, wall: config.Wall}
	s.clock.mark(s.clock.read())
	s.settled, s.settle = context.WithCancel(context.Background())
	if config.Folder == "" {
		s.settle()
	}
	return s
}

// Settled returns a channel that closes once the DAG folder has first been registered, or is not for this server to register.
func (s *Scheduler) Settled() <-chan struct{} { return s.settled.Done() }

func (s *Scheduler) now() time.Time { return s.clock.now() }

// timerAt returns the moment, by the clock that timers run on, at which the wall clock is to show a time.
func (s *Scheduler) timerAt(at time.Time) time.Time { return s.Clock.Now().Add(at.Sub(s.now())) }

// Run works until ctx ends.
func (s *Scheduler) Run(ctx context.Context) (err error) {
	if s.cron, err = gocron.NewScheduler(gocron.WithClock(s.Clock), gocron.WithLocation(time.UTC)); err != nil {
		return fmt.Errorf("start the clock: %w", err)
	}
	s.cron.Start()
	defer func() { _ = s.cron.Shutdown() }()
	ringing, set := gocron.NewTask(func() { ring(s.beats) }), beat
	pulse, err := s.cron.NewJob(gocron.DurationJob(set), ringing)
	if err != nil {
		return fmt.Errorf("start the clock: %w", err)
	}

	var current *term
	for failing := false; ctx.Err() == nil; {
		var err error
		current, err = s.contend(ctx, current, s.begin)
		if current == nil {
			s.settle()
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.Logger.Error().Err(err).Msg("the scheduler cannot reach the database, and keeps trying")
		}
		failing = err != nil
		if failing && current != nil {
			current.watchedSince = time.Time{}
		}
		if s.pace != set {
			if _, err := s.cron.Update(pulse.ID(), gocron.DurationJob(s.pace), ringing); err == nil {
				set = s.pace
			}
		}
		select {
		case <-s.beats:
		case <-ctx.Done():
		}
	}
	current.end()
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), beat)
	defer cancel()
	_, _ = s.server.Lead(leaving, s.Name, s.boot, true) // failing that, the lease runs out
	return nil
}

func ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// term is one stretch of leading.
type term struct {
	epoch        int
	watchedSince time.Time // zero while the database is away
	stop         context.CancelFunc
	done         sync.WaitGroup
}

func (t *term) end() {
	if t != nil {
		t.stop()
		t.done.Wait()
	}
}

// contend renews or takes the lead, and returns the term that this server is then in, if any.
func (s *Scheduler) contend(ctx context.Context, current *term, begin func(context.Context, int) *term) (*term, error) {
	planned := s.pace
	s.pace = beat
	standing, err := s.server.Lead(ctx, s.Name, s.boot, false)
	if err != nil {
		s.clock.fail()
		return current, err
	}
	reading := s.clock.read()
	now, away := reading.wall, reading.passed
	if current != nil && (!standing.Leading || standing.Epoch != current.epoch || reading.skip != nil) {
		current.end()
		current = nil
		s.Logger.Info().Msg("stopped leading the scheduler")
	}
	if skip := reading.skip; skip != nil && standing.Leading {
		s.Logger.Warn().Time("from", skip.From).Time("to", skip.To).Bool("clock_jumped", skip.Jumped).Msg("there was an outage")
		if _, err := s.server.ApplyDecisions(ctx, api.Decisions{Epoch: standing.Epoch, Skip: skip}); err != nil {
			return nil, err
		}
	}
	s.clock.mark(reading)
	switch {
	case !standing.Leading:
		return nil, nil
	case current == nil:
		s.Logger.Debug().Int("epoch", standing.Epoch).Msg("leading the scheduler")
		return begin(ctx, standing.Epoch), nil
	case away > planned+outage || current.watchedSince.IsZero():
		current.watchedSince = now
	}
	watch := &plan.Interval{Start: current.watchedSince, End: now}
	applied, err := s.server.ApplyDecisions(ctx, api.Decisions{Epoch: current.epoch, Watched: watch, SinceLastCheck: away})
	if err == nil {
		s.pace = max(beat, applied.Rest)
	}
	return current, err
}

func (s *Scheduler) begin(ctx context.Context, epoch int) *term {
	t := &term{epoch: epoch, watchedSince: s.now()}
	ctx, t.stop = context.WithCancel(ctx)
	t.done.Go(func() { s.lead(ctx, epoch) })
	if s.Folder != "" {
		t.done.Go(func() { s.followFolder(ctx) })
	}
	for _, duty := range s.Duties {
		t.done.Go(func() { duty(ctx) })
	}
	for _, chore := range s.Chores {
		t.done.Go(func() { s.repeat(ctx, chore) })
	}
	return t
}

func (s *Scheduler) repeat(ctx context.Context, chore Chore) {
	due := make(chan struct{}, 1)
	job, err := s.cron.NewJob(gocron.DurationJob(chore.Every), gocron.NewTask(func() { ring(due) }))
	if err != nil {
		s.Logger.Error().Err(err).Msg("cannot start " + chore.Name)
		return
	}
	defer func() { _ = s.cron.RemoveJob(job.ID()) }()
	for {
		if err := chore.Do(ctx); err != nil && ctx.Err() == nil {
			s.Logger.Warn().Err(err).Msg(chore.Name + " failed, and will be tried again")
		}
		select {
		case <-due:
		case <-ctx.Done():
			return
		}
	}
}

// pause waits a moment before something that failed is tried again, and reports whether ctx is still live.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(250 * time.Millisecond):
		return true
	case <-ctx.Done():
		return false
	}
}
