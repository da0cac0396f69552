package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestAdmit(t *testing.T) {
	t.Parallel()
	type onDays = map[int]api.RunState
	const queued, running, waiting, failed = api.RunQueued, api.RunRunning, api.RunWaiting, api.RunFailed
	tests := []struct {
		name, task string
		runs       onDays
		limit      int
		want       string
	}{
		{"the oldest go first", `bash: x`, onDays{3: queued, 1: queued, 2: queued}, 2, "d@1 RUNNING, d@2 RUNNING"},
		{"a running run takes a place", `bash: x`, onDays{1: queued, 2: queued, 3: running}, 2, "d@1 RUNNING"},
		{"one that waits or has ended takes none", `bash: x`, onDays{1: waiting, 2: failed, 3: queued}, 1, "d@3 RUNNING"},
		{"a busy run keeps its place", `bash: x`, onDays{1: queued, 2: running}, 1, ""},
		{"the newest that is blocked by its past yields", `depends_on_past: true`, onDays{1: queued, 2: running, 3: running}, 2, "d@3 QUEUED, d@1 RUNNING"},
		{"but never to a later run", `depends_on_past: true`, onDays{1: failed, 2: running, 3: queued}, 1, ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, `{name: d, tasks: [{name: t, `+tt.task+`}]}`)
			for day, state := range tt.runs {
				w.add("d", days(day, day+1), state)
			}
			var line Line
			for _, run := range w.runs {
				if run.State == running {
					run.Advance(w, july(9))
				}
				line.Place(run)
			}
			plans, _ := line.Admit(tt.limit, july(9))
			var moves []string
			for _, plan := range plans {
				moves = append(moves, fmt.Sprint(w.run(plan.RunID).Name, " ", plan.To))
			}
			expect(t, "the plans", strings.Join(moves, ", "), tt.want)
		})
	}
}

func TestALineCountsARunOnceWhereverItMoves(t *testing.T) {
	t.Parallel()
	run := newWorld(t, `{name: d, tasks: [{name: t}]}`).add("d", days(1, 2), api.RunWaiting)
	var line Line
	for _, tt := range []struct {
		state api.RunState
		want  string
	}{{api.RunWaiting, "1 3"}, {api.RunQueued, "1 2"}, {api.RunRunning, "1 2"}, {api.RunSuccess, "0 3"}} {
		run.State = tt.state
		line.Place(run)
		expect(t, "runs and free places when it is "+string(tt.state), fmt.Sprint(line.Len(), line.Places(3)), tt.want)
	}
}
