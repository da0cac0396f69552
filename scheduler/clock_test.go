package scheduler

import (
	"cmp"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/internal/timetable"
)

func TestOnlyAJumpOrALostDatabaseIsAnOutage(t *testing.T) {
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	tests := []struct {
		name                string
		frozen, away, jump  time.Duration
		wantFrom, wantUntil time.Duration // both zero for no outage
	}{
		{"a freeze", time.Hour, 0, 0, 0, 0},
		{"a freeze and one failure", time.Hour, time.Second, 0, 0, 0},
		{"a database that is away", time.Hour, time.Minute, 0, time.Hour, time.Hour + time.Minute},
		{"a small step", time.Second, 0, 20 * time.Second, 0, 0},
		{"a jump forward", time.Second, 0, time.Hour, time.Second, time.Hour + time.Second},
		{"a jump back", time.Second, 0, -time.Hour, time.Second, time.Second - time.Hour},
	}
	for _, tt := range tests {
		steady, jump := clockwork.NewFakeClockAt(start), time.Duration(0)
		watch := &clockWatch{steady: steady, wall: func() time.Time { return steady.Now().Add(jump) }}
		watch.mark(watch.read())
		steady.Advance(tt.frozen)
		if tt.away > 0 {
			watch.fail()
		}
		steady.Advance(tt.away)
		jump = tt.jump
		got := cmp.Or(watch.read().skip, &timetable.Skip{From: start, To: start})
		if got.From.Sub(start) != tt.wantFrom || got.To.Sub(start) != tt.wantUntil {
			t.Errorf("%s gives %+v", tt.name, got)
		}
	}
}
