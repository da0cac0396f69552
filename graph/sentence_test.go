package graph_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// The query leaves message out, as the dashboard's does, and its column must be read all the same.
func TestAMissHasItsSentenceWithoutItsMessage(t *testing.T) {
	clock := clockwork.NewFakeClockAt(time.Date(2023, 7, 1, 12, 0, 0, 0, time.UTC))
	s := servertest.Start(t, "", func(c *server.Config) { c.Clock = clock })
	s.Apply(`{name: d, schedule: "@daily", start_date: 2023-07-01, sla: 1h, tasks: [{name: t, external: true}]}`)
	var got string
	s.Until("a miss", func() bool {
		clock.Advance(time.Hour)
		got = s.Ask(`{ slaMisses(first: 1) { edges { node { sentence { text time } } } } }`)
		return strings.Contains(got, "sentence")
	})
	if !strings.Contains(got, "run of d had not succeeded by ") || !strings.Contains(got, "2023-07-01T00:00:00Z") {
		t.Errorf("got %s", got)
	}
}
