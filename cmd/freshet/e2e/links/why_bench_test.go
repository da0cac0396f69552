package links_test

import (
	"fmt"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkExplain times whole requests about a chain of DAGs that has run for one day and is held up at its head on the next,
// beside 5,000 runs that wait for something else.
func BenchmarkExplain(b *testing.B) {
	for _, length := range []int{10, 500} {
		s := servertest.Start(b, "")
		s.Apply(`[{name: d0, %s, tasks: [{name: t, bash: "test {{ ds }} = 2023-07-01"}]},
			{name: other, schedule: 1h, start_date: 2020-01-01, end_date: "2020-07-27T07:00:00", catchup: true, needs: [{dataset: never}], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 2))
		for i := 1; i <= length; i++ {
			s.Apply(`{name: d%d, %s, needs: [{dag: d%d}], tasks: [{name: t}]}`, i, servertest.InJuly("@daily", 1, 2), i-1)
		}
		head, tail := s.Await("d0", "SUCCESS", "FAILED"), s.Await(fmt.Sprint("d", length), "SUCCESS", "WAITING")
		s.Until("the other runs", func() bool { return len(s.Runs("other")) == 5000 })
		for _, request := range [][2]string{
			{"why", "{ why(id: " + tail[1].ID + ") { message } }"},
			{"expectedEnd", "{ node(id: " + tail[1].ID + ") { ... on DagRun { expectedEnd } } }"},
			{"provenance", "{ provenance(run: " + tail[0].ID + ") { runs { dag { name } } } }"},
			{"impact", "{ impact(id: " + head[1].ID + ") { blocked { message } } }"},
		} {
			b.Run(fmt.Sprint(request[0], "/", length), func(b *testing.B) {
				servertest.Report(b, servertest.Milliseconds(servertest.Typical(51, func() { s.Do(request[1], nil, nil) })), "ms")
			})
		}
		s.Stop()
	}
}
