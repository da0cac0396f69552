package plan

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestDependsOnPast(t *testing.T) {
	t.Parallel()
	betweenIntervals := func(w *world, _ *Run) {
		w.add("d", Interval{Start: july(1, 10), End: july(1, 10)}, api.RunFailed, "t=FAILED").Kind = api.ManualRun
	}
	backfillFrom := func(day int) func(*world, *Run) {
		return func(w *world, run *Run) { run.BackfillID, w.backfills[7] = 7, july(day) }
	}
	tests := []struct {
		name, keys, before string
		arrange            func(*world, *Run)
		want               string
	}{
		{"a success lets it run", ``, "t=SUCCESS next=FAILED", nil, "SCHEDULED"},
		{"so does a skip", ``, "t=SKIPPED", nil, "SCHEDULED"},
		{"a failure holds it back", ``, "t=FAILED", nil, "waits: PAST d@1"},
		{"so does a task that has not ended", ``, "t=RUNNING", nil, "waits: PAST d@1"},
		{"wait_for_downstream looks one task further", `wait_for_downstream: true`, "t=SUCCESS next=FAILED", nil, "waits: PAST d@1"},
		{"and no further", `wait_for_downstream: true`, "t=SUCCESS next=SUCCESS last=FAILED", nil, "SCHEDULED"},
		{"a manual run between intervals is passed over", ``, "t=SUCCESS", betweenIntervals, "SCHEDULED"},
		{"a backfill's first run has no past", ``, "t=FAILED", backfillFrom(2), "SCHEDULED"},
		{"its later runs have", ``, "t=FAILED", backfillFrom(1), "waits: PAST d@1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, `{name: d, `+since("@daily", 1)+`, chain: [t, next, last],
				tasks: [{name: t, bash: x, depends_on_past: true, `+tt.keys+`}, {name: next}, {name: last}]}`)
			w.add("d", days(1, 2), api.RunRunning, strings.Fields(tt.before)...)
			run := w.add("d", days(2, 3), api.RunRunning)
			if tt.arrange != nil {
				tt.arrange(w, run)
			}
			expect(t, "the verdict", w.describe(run.Judge(taskT(run), w, july(3))), tt.want)
		})
	}
}
