package scheduler

import "context"

// Stepper runs a scheduler one step at a time on its caller's goroutine, where Run would use timers and goroutines.
// It does no chores or duties, and follows no folder.
type Stepper struct {
	scheduler *Scheduler
	term      *term
	leader    *leader // nil until a pass needs one, and again after a pass has failed
}

// Stepper returns a stepper, to be used instead of Run.
func (s *Scheduler) Stepper() *Stepper { return &Stepper{scheduler: s} }

// Beat renews or takes the lead, and looks for lost runners.
func (s *Stepper) Beat(ctx context.Context) (err error) {
	s.term, err = s.scheduler.contend(ctx, s.term, func(_ context.Context, epoch int) *term {
		s.leader = nil
		return &term{epoch: epoch, watchedSince: s.scheduler.now(), stop: func() {}}
	})
	return err
}

// Pass takes in the feed and the wake-ups that are due, and plans once. It reports whether there was anything to do.
func (s *Stepper) Pass(ctx context.Context) (worked bool, err error) {
	if s.scheduler.clock.read().skip != nil { // as Run does, where a pass rings for the beat
		if err := s.Beat(ctx); err != nil {
			return false, err
		}
	}
	if s.term == nil {
		return false, nil
	}
	defer func() {
		if err != nil {
			s.leader = nil
		}
	}()
	if s.leader == nil {
		s.leader = s.scheduler.newLeader(s.term.epoch)
		if s.leader.cursor, err = s.scheduler.server.FeedHead(ctx); err != nil {
			return false, err
		}
	}
	l := s.leader
	if _, err := l.follow(ctx); err != nil {
		return false, err
	}
	l.alarms.ringUntil(l.now())
	l.alarms.take(l.wake)
	if !l.busy() {
		return false, nil
	}
	return true, l.pass(ctx)
}
