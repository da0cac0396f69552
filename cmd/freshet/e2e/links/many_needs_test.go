package links_test

import (
	"fmt"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// The reads of a wait follow what changes, not how much is waited for.
func TestManyNeedsAreNotJudgedAgainAtEachChange(t *testing.T) {
	t.Parallel()
	const count, day = 150, `schedule: "@daily", start_date: 2023-07-01, end_date: 2023-07-01, catchup: true`
	s := servertest.Start(t, "")
	s.Apply(`[%s, {name: all, %s, needs: [%s], tasks: [{name: t}]}]`,
		servertest.Repeated(count, `{name: up%d, paused: true, `+day+`, tasks: [{name: t}]}`), day, servertest.Repeated(count, `{dag: up%d}`))
	s.Await("all", "WAITING")
	before := s.State.Store.Reads()
	for i := range count {
		position := s.State.Feed.Head()
		s.SwitchDag("unpauseDag", fmt.Sprint("up", i))
		for ended := false; !ended; position++ {
			<-s.State.Feed.Past(position)
			events, _, _ := s.State.Feed.Read(t.Context(), position)
			ended = events[0].Kind == api.RunEvent && events[0].State == "SUCCESS"
		}
	}
	s.Succeeded("all", 1)
	if each := (s.State.Store.Reads() - before) / count; each > 25 {
		t.Errorf("each upstream run cost %d reads", each)
	}
}
