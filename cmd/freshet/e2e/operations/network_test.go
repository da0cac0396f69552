package operations_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
)

// costOf counts the round trips to PostgreSQL from a trigger until some runs have succeeded. It takes the least of three
// rounds, which leaves out cold caches and the leases' own.
func costOf(s *servertest.Server, first string, runs int) (least int64) {
	db := s.State.Store
	least = math.MaxInt64
	for range 3 {
		position := s.State.Feed.Head()
		before := db.WriterTrips() + db.Reads()
		s.Trigger(first)
		for left := runs; left > 0; {
			<-s.State.Feed.Past(position)
			events, _, err := s.State.Feed.Read(context.Background(), position)
			pgtest.Check(s.T, err)
			position += len(events)
			for _, e := range events {
				if e.Kind == api.RunEvent && api.RunState(e.State).Ended() {
					left--
				}
			}
		}
		least = min(least, db.WriterTrips()+db.Reads()-before)
	}
	return least
}

func TestRoundTripsToPostgreSQL(t *testing.T) {
	t.Parallel()
	const count, overhead = 30, 15
	chain, hops := `{name: first, tasks: [{name: t0, bash: "true"}`, `{name: first, tasks: [{name: t, bash: "true", outlets: [d0]}]}`
	for i := 1; i < count; i++ {
		chain += fmt.Sprintf(`, {name: t%d, bash: "true", upstream: [t%d]}`, i, i-1)
		hops += fmt.Sprintf(`, {name: hop%d, on_datasets: [d%d], tasks: [{name: t, bash: "true", outlets: [d%[1]d]}]}`, i, i-1)
	}
	tests := []struct {
		name, source string
		runs         int
		most         int64
	}{
		{"one for a chained task", chain + "]}", 1, count},
		{"two for a dataset hop", "[" + hops + "]", count, 2 * count},
		{"none for each consumer of an update", `[{name: first, tasks: [{name: t, outlets: [d]}]}, ` +
			servertest.Repeated(100, `{name: reader%d, on_datasets: [d], tasks: [{name: t}]}`) + "]", 101, 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := servertest.Start(t, storetest.PostgresURL(t))
			s.Apply(tt.source)
			if got := costOf(s, "first", tt.runs); got > tt.most+overhead {
				t.Errorf("it took %d round trips, want at most %d", got, tt.most+overhead)
			}
		})
	}
}

func TestADatabaseThatGoesSilentIsLeftBehind(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	link := pgtest.NewLink(t, storetest.PostgresURL(t))
	s := servertest.Start(t, link.URL)
	s.Apply(`{name: d, tasks: [{name: t, bash: "true"}]}`)
	ready := func() bool {
		status, _ := s.Get("/readyz")
		return status == http.StatusOK
	}
	link.GoSilent()
	s.Refused(`mutation { pauseDag(dag: "d") { name } }`, nil, "UNAVAILABLE")
	if ready() {
		t.Error("it is still ready")
	}
	link.Return()
	s.Until("it is ready again", ready)
	s.Until("a write succeeds", func() bool { return s.Try(`mutation { triggerDag(dag: "d") { id } }`, nil, nil) == nil })
	s.Succeeded("d", 1)
}
