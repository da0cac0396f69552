package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkRename renames a DAG and one of its tasks, which should take no longer for a longer history.
func BenchmarkRename(b *testing.B) {
	for _, runs := range []int{10, 2000} {
		b.Run(fmt.Sprint(runs, "-runs"), func(b *testing.B) {
			each(b, func(b *testing.B, s *servertest.Server) {
				pastRuns(s, runs, 10)
				dag, task := "old", "t1"
				taken := median(9, func() time.Duration {
					oldDag, oldTask := dag, task
					dag, task = dag+"x", task+"x"
					return timed(func() {
						s.Apply(`{name: %s, renamed_from: %s, schedule: "@hourly", tasks: [{name: %s, renamed_from: %s}]}`, dag, oldDag, task, oldTask)
					})
				})
				report(b, ms(taken), "ms/rename")
			})
		})
	}
}

// BenchmarkApprovals lists a page of the approvals that wait, of which there are 1,000.
func BenchmarkApprovals(b *testing.B) {
	each(b, func(b *testing.B, s *servertest.Server) {
		const waiting = 1000
		s.Apply(`{name: d, max_active_tasks: %d, tasks: [%s]}`, waiting, servertest.Repeated(waiting, "{name: t%d, approval: {}}"))
		s.AwaitTask(s.Trigger("d"), fmt.Sprint("t", waiting-1), "DEFERRED")
		taken := median(21, func() time.Duration {
			return timed(func() { s.Do(`{ approvals(first: 100) { id approval { message } } }`, nil, nil) })
		})
		report(b, ms(taken), "ms/page")
	})
}
