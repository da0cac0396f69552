package plan

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestAHoldLastsUntilItsSourceHasRunAgain(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, link, sourceTask string
		state                  api.RunState
		tasks, want            string
	}{
		{"no other run stands in for a needed run", `needs: [{dag: up}]`, "", api.RunRunning, "", "waits: HOLD up@1"},
		{"it lasts through the run's failure", `needs: [{dag: up}]`, "", api.RunFailed, "", "waits: HOLD up@1"},
		{"the run's success lifts it", `needs: [{dag: up}]`, "", api.RunSuccess, "", "SCHEDULED up@1"},
		{"allowed_states lets a failure lift it", `needs: [{dag: up, allowed_states: [failed]}]`, "", api.RunFailed, "", "SCHEDULED up@1"},
		{"a needed task lifts it before its run ends", `needs: [{dag: up, task: t}]`, "t", api.RunRunning, "t=SUCCESS", "SCHEDULED up@1/t"},
		{"a task whose update started the run keeps it by failing", `on_datasets: [a]`, "t", api.RunFailed, "t=FAILED", "waits: HOLD up@1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, oneTask("up", since("@daily", 1)), oneTask("d", tt.link))
			source := w.add("up", days(1, 2), tt.state, strings.Fields(tt.tasks)...)
			w.add("up", days(1, 2), api.RunSuccess)
			run := w.add("d", days(1, 2), api.RunWaiting)
			run.Cleared, w.holds[run.ID] = true, []Hold{{Source: &source.RunFact, SourceTask: tt.sourceTask}}
			expect(t, "the verdict", w.describe(run.JudgeRun(w, july(2))), tt.want)
		})
	}
}

func TestAHoldOnATaskKeepsBackNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneTask("up", since("@daily", 1)), `{name: d, tasks: [{name: reads, bash: x}, {name: beside, bash: x}]}`)
	source, run := w.add("up", days(1, 2), api.RunRunning), w.add("d", days(1, 2), api.RunRunning)
	run.Cleared, w.holds[run.ID] = true, []Hold{{Task: "reads", Source: &source.RunFact, SourceTask: "t"}}
	run.Advance(w, july(2))
	expect(t, "the tasks", outline(run), "beside SCHEDULED, reads DEFERRED")
}
