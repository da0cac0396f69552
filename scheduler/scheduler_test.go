package scheduler

import (
	"context"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/internal/api"
)

// unrivalled is a server that always leads, and keeps the last decisions.
type unrivalled struct {
	Server
	last api.Decisions
}

func (*unrivalled) Lead(context.Context, string, string, bool) (*api.Term, error) {
	return &api.Term{Leading: true, Epoch: 1}, nil
}

func (u *unrivalled) ApplyDecisions(_ context.Context, decisions api.Decisions) (*api.Applied, error) {
	u.last = decisions
	return &api.Applied{}, nil
}

func TestAFreezeIsABlinkOrEndsTheWatch(t *testing.T) {
	server, clock := &unrivalled{}, clockwork.NewFakeClock()
	s := New(server, Config{Clock: clock})
	s.pace = beat
	current := &term{epoch: 1, watchedSince: s.now()}
	for _, step := range []struct{ gap, watched time.Duration }{{beat, beat}, {beat + outage, 2*beat + outage}, {2*beat + outage, 0}} {
		clock.Advance(step.gap)
		if _, err := s.contend(t.Context(), current, s.begin); err != nil {
			t.Fatal(err)
		}
		if watch := server.last.Watched; server.last.Blink != step.gap || watch.End.Sub(watch.Start) != step.watched {
			t.Errorf("after %s it watched %v, with a blink of %s", step.gap, watch, server.last.Blink)
		}
	}
}
