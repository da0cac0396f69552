package scheduler

import (
	"context"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/internal/api"
)

// soleLeader is a server that always leads, and keeps the last decisions.
type soleLeader struct {
	Server
	last api.Decisions
}

func (*soleLeader) Lead(context.Context, string, string, bool) (*api.Term, error) {
	return &api.Term{Leading: true, Epoch: 1}, nil
}

func (u *soleLeader) ApplyDecisions(_ context.Context, decisions api.Decisions) (*api.Applied, error) {
	u.last = decisions
	return &api.Applied{}, nil
}

func TestAShortFreezeIsReportedAndALongOneEndsTheWatch(t *testing.T) {
	server, clock := &soleLeader{}, clockwork.NewFakeClock()
	s := New(server, Config{Clock: clock})
	s.pace = beat
	current := &term{epoch: 1, watchedSince: s.now()}
	for _, step := range []struct{ gap, watched time.Duration }{{beat, beat}, {beat + outage, 2*beat + outage}, {2*beat + outage, 0}} {
		clock.Advance(step.gap)
		if _, err := s.contend(t.Context(), current, s.begin); err != nil {
			t.Fatal(err)
		}
		if watch := server.last.Watched; server.last.SinceLastCheck != step.gap || watch.End.Sub(watch.Start) != step.watched {
			t.Errorf("after %s it watched %v, %s after its last check", step.gap, watch, server.last.SinceLastCheck)
		}
	}
}
