package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestWaitForFollowsItsTarget(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, sensor string
		state        api.RunState
		tasks, want  string
	}{
		{"a run under way", `dag: up`, api.RunRunning, "", "waits: RUN up@2"},
		{"a run that succeeded", `dag: up`, api.RunSuccess, "", "SUCCESS up@2"},
		{"a run that failed", `dag: up`, api.RunFailed, "", "FAILED up@2"},
		{"execution_delta looks for an earlier date", `dag: up, execution_delta: 1d`, api.RunSuccess, "", "waits: NO_RUN up 1-2"},
		{"every task is waited for", `dag: up, tasks: [a, b]`, api.RunRunning, "a=SUCCESS", "waits: RUN up@2"},
		{"tasks are enough before their run ends", `dag: up, tasks: [a, b]`, api.RunRunning, "a=SUCCESS b=SUCCESS", "SUCCESS up@2/a up@2/b"},
		{"a skip outranks waiting", `dag: up, tasks: [a, b], skipped_states: [skipped]`, api.RunRunning, "b=SKIPPED", "SKIPPED up@2/b"},
		{"a failure outranks a skip", `dag: up, tasks: [a, b], skipped_states: [skipped]`, api.RunRunning, "a=SKIPPED b=FAILED", "FAILED up@2/b"},
		{"an unknown DAG is waited for", `dag: nowhere`, api.RunSuccess, "", "waits: UNKNOWN_DAG nowhere"},
		{"check_existence fails on an unknown DAG", `dag: nowhere, check_existence: true`, api.RunSuccess, "", "FAILED"},
		{"check_existence fails on an unknown task", `dag: up, tasks: [c], check_existence: true`, api.RunSuccess, "", "FAILED"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, `{name: up, schedule: "@daily", tasks: [{name: a}, {name: b}]}`, `{name: d, tasks: [{name: t, wait_for: {`+tt.sensor+`}}]}`)
			w.add("up", days(2, 3), tt.state, strings.Fields(tt.tasks)...)
			run := w.add("d", days(2, 3), api.RunRunning, "t=DEFERRED")
			expect(t, "the verdict", w.describe(run.Judge(taskT(run), w, july(3))), tt.want)
		})
	}
}

func TestAWaitTimesOutForOneTryOrForAll(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, task string
		hour       int // the wait began at midnight, and this try at 2
		want       string
	}{
		{"it wakes for the earlier limit", `wait_for: {dag: up, timeout: 9h}, execution_timeout: 3h`, 4, "waits until 2T5"},
		{"execution_timeout ends one try", `wait_for: {dag: up, timeout: 9h}, execution_timeout: 3h`, 5, "FAILED retry=true"},
		{"timeout ends them all", `wait_for: {dag: up, timeout: 4h}, execution_timeout: 3h`, 4, "FAILED retry=false"},
		{"timeout outranks execution_timeout", `wait_for: {dag: up, timeout: 4h}, execution_timeout: 3h`, 6, "FAILED retry=false"},
		{"an external task has only execution_timeout", `external: true, execution_timeout: 1h`, 3, "FAILED retry=true"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, `{name: d, tasks: [{name: t, `+tt.task+`}]}`)
			run := w.add("d", days(1, 2), api.RunRunning, "t=DEFERRED")
			inst := taskT(run)
			inst.TrySince = july(2, 2)
			verdict := run.Judge(inst, w, july(2, tt.hour))
			got := "waits until " + short(verdict.Until)
			if step := verdict.Step; step != nil {
				got = fmt.Sprintf("%s retry=%t", step.To, step.Retry)
			}
			expect(t, "the verdict", got, tt.want)
		})
	}
}

func TestAWaitingTriggerFollowsItsChild(t *testing.T) {
	t.Parallel()
	for state, want := range map[api.RunState]string{api.RunQueued: "waits: RUN child@1", api.RunSuccess: "SUCCESS child@1", api.RunFailed: "FAILED child@1", "deleted": "FAILED"} {
		w := newWorld(t, `{name: child, tasks: [{name: t}]}`, `{name: d, tasks: [{name: t, trigger_dag: {dag: child, wait: true}}]}`)
		run := w.add("d", days(1, 2), api.RunRunning, "t=DEFERRED")
		if state != "deleted" {
			w.children[taskT(run).ID] = w.add("child", days(1, 2), state)
		}
		expect(t, "with a child that is "+string(state), w.describe(run.Judge(taskT(run), w, july(2))), want)
	}
}
