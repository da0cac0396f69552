package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestHowARunEnds(t *testing.T) {
	t.Parallel()
	const guarded = `{name: work, upstream: up, bash: %s}, {name: up, setup: true, bash: %s}, {name: down, teardown: true, upstream: [up, work], bash: %s}`
	tests := []struct{ name, tasks, before, want string }{
		{"a failure travels down", `{name: a, bash: fail}, {name: b, upstream: a}, {name: c, upstream: b}`, "", "FAILED: a FAILED, b UPSTREAM_FAILED, c UPSTREAM_FAILED"},
		{"only the last tasks decide", `{name: a, bash: fail}, {name: b, upstream: a, trigger_rule: all_done}`, "", "SUCCESS: a FAILED, b SUCCESS"},
		{"a later failure outranks a skip", `{name: a, bash: skip}, {name: b, bash: fail}, {name: c, upstream: [a, b]}`, "", "FAILED: a SKIPPED, b FAILED, c UPSTREAM_FAILED"},
		{"a branch skips whatever the rule", `{name: a, bash: choose b}, {name: b, upstream: a, trigger_rule: all_done}, {name: c, upstream: a}`, "", "SUCCESS: a SUCCESS, b SKIPPED, c SUCCESS"},

		{"a teardown follows failed work", fmt.Sprintf(guarded, "fail", "ok", "ok"), "", "FAILED: down SUCCESS, up SUCCESS, work FAILED"},
		{"a failed teardown does not fail the run", fmt.Sprintf(guarded, "ok", "ok", "fail"), "", "SUCCESS: down FAILED, up SUCCESS, work SUCCESS"},
		{"a failed setup leaves nothing to tear down", fmt.Sprintf(guarded, "ok", "fail", "ok"), "", "FAILED: down UPSTREAM_FAILED, up FAILED, work UPSTREAM_FAILED"},
		{"nor does a skipped one", fmt.Sprintf(guarded, "ok", "skip", "ok"), "", "SUCCESS: down SKIPPED, up SKIPPED, work SKIPPED"},
		{"a setup outranks the rule of a task in its scope", `{name: up, setup: true, bash: fail}, {name: a, upstream: up}, {name: b, upstream: a, trigger_rule: all_done}`, "",
			"FAILED: a UPSTREAM_FAILED, b UPSTREAM_FAILED, up FAILED"},
		{"where a failure meets a skipped setup the nearer arrives first", `{name: fails, bash: fail}, {name: skips, upstream: fails, trigger_rule: all_skipped},
			{name: far, setup: true, upstream: skips}, {name: near, setup: true, upstream: [far, fails]}, {name: work, upstream: near}`, "",
			"FAILED: fails FAILED, far SKIPPED, near UPSTREAM_FAILED, skips SKIPPED, work UPSTREAM_FAILED"},

		{"a mapped task waits for its list", `{name: l, bash: "[1, 2]"}, {name: m, expand: {x: {xcom: l}}, bash: fail 1}, {name: z, upstream: m}`, "",
			"FAILED: l SUCCESS, m[0] SUCCESS, m[1] FAILED, z UPSTREAM_FAILED"},
		{"no rule maps over a list that failed", `{name: l, bash: fail}, {name: m, expand: {x: {xcom: l}}, trigger_rule: all_done}`, "", "FAILED: l FAILED, m UPSTREAM_FAILED"},
		{"the items of a group go their own ways", `{name: g, expand: {x: [1, 2]}, tasks: [{name: a, bash: fail 0}, {name: b, upstream: a}]}`, "",
			"FAILED: g.a[0] FAILED, g.a[1] SUCCESS, g.b[0] UPSTREAM_FAILED, g.b[1] SUCCESS"},
		{"a skipped group is not expanded", `{name: l, bash: "[1, 2]"}, {name: pick, upstream: l, bash: choose g.a},
			{name: g, upstream: pick, expand: {x: {xcom: l}}, tasks: [{name: a}, {name: b, upstream: a}]}`, "", "SUCCESS: g.a SKIPPED, g.b SKIPPED, l SUCCESS, pick SUCCESS"},
		// As in Airflow, under any rule but all_success.
		{"a skip that is settled waits for no list and no setup", `{name: first, bash: ok}, {name: declines, bash: skip},
			{name: late, upstream: [first, declines], trigger_rule: all_done, bash: fail},
			{name: by_rule, upstream: first, trigger_rule: all_failed, expand: {x: {xcom: late}}},
			{name: by_list, upstream: late, trigger_rule: none_failed, expand: {x: {xcom: declines}}},
			{name: strict, upstream: late, expand: {x: {xcom: declines}}},
			{name: setup, setup: true, upstream: first, bash: fail}, {name: work, upstream: setup},
			{name: scoped, upstream: [first, work], trigger_rule: all_failed}`, "",
			"FAILED: by_list SKIPPED, by_rule SKIPPED, declines SKIPPED, first SUCCESS, late FAILED, scoped SKIPPED, setup FAILED, strict UPSTREAM_FAILED, work UPSTREAM_FAILED"},

		{"a skip satisfies none_failed", `{name: a}, {name: b, upstream: a, trigger_rule: none_failed}`, "a=SKIPPED", "SUCCESS: a SKIPPED, b SUCCESS"},
		{"a cancel counts as a failure", `{name: a}, {name: b, upstream: a, trigger_rule: none_failed}`, "a=CANCELED", "FAILED: a SKIPPED, b UPSTREAM_FAILED"},
		{"a run fails while any task is left canceled", `{name: a}, {name: b, upstream: a, trigger_rule: all_done}`, "a=CANCELED", "FAILED: a SKIPPED, b SUCCESS"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			p := newPlayer(t, `{name: d, tasks: [`+tt.tasks+`]}`, strings.Fields(tt.before)...)
			p.play()
			expect(t, "the end", fmt.Sprint(p.run.State, ": ", outline(p.run)), tt.want)
			for _, inst := range allInstances(p.run) {
				ran := inst.State == api.Success || inst.State == api.Failed || inst.Task.Bash != nil && *inst.Task.Bash == "skip"
				if ran && inst.TryNumber != 1 || !ran && inst.TryNumber != 0 {
					t.Errorf("%s is %s on try %d", inst.Task.Name, inst.State, inst.TryNumber)
				}
			}
		})
	}
}

func TestWhatKeepsAReadyTaskFromStarting(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, task, state string
		paused            bool
		hour              int // a retry is due at 5
		want              string
	}{
		{"nothing", `bash: x`, "NONE", false, 0, "SCHEDULED"},
		{"a pause", `bash: x`, "NONE", true, 0, "waits: PAUSED d"},
		{"a retry's delay", `bash: x`, "UP_FOR_RETRY", false, 4, "waits: DELAY"},
		{"not once that is over", `bash: x`, "UP_FOR_RETRY", false, 5, "SCHEDULED"},
		{"the target of a waiting trigger", `trigger_dag: {dag: later, wait: true}`, "NONE", false, 0, "waits: UNKNOWN_DAG later"},
		{"not that of any other", `trigger_dag: {dag: later}`, "NONE", false, 0, "DEFERRED"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			p := newPlayer(t, `{name: d, tasks: [{name: t, `+tt.task+`}]}`, "t="+tt.state)
			inst := taskT(p.run)
			p.run.Paused, inst.DueAt = tt.paused, july(2, 5)
			expect(t, "the verdict", p.describe(p.run.Judge(inst, p, july(2, tt.hour))), tt.want)
		})
	}
}

func TestARunWakesForItsRetryAndThenForItsTimeout(t *testing.T) {
	t.Parallel()
	p := newPlayer(t, `{name: d, run_timeout: 9h, tasks: [{name: t, bash: x}]}`, "t=UP_FOR_RETRY")
	taskT(p.run).DueAt = july(2, 5)
	expect(t, "the first wake-up", short(p.run.Advance(p, july(2)).Until), "2T5")
	expect(t, "the second", short(p.run.Advance(p, july(2, 5)).Until), "2T9")
	expect(t, "the task", outline(p.run), "t SCHEDULED")
	plan := p.run.Advance(p, july(2, 9)).Plan
	expect(t, "the plan, and the place that the run keeps", fmt.Sprint(plan.To, " ", plan.Stop, " ", p.run.State), "FAILED CANCELED RUNNING")
}

func TestLatestOnlySkipsOnlyInAnEarlierIntervalOfTheSchedule(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		kind api.RunKind
		day  int
		want string
	}{{api.ScheduledRun, 2, "SUCCESS"}, {api.ScheduledRun, 3, "SKIPPED"}, {api.BackfillRun, 3, "SKIPPED"}, {api.ManualRun, 3, "SUCCESS"}} {
		p := newPlayer(t, `{name: d, schedule: "@daily", tasks: [{name: gate, latest_only: true}, {name: t, upstream: gate}]}`)
		p.run.Kind = tt.kind
		p.run.Advance(p, july(tt.day))
		expect(t, fmt.Sprint("a ", tt.kind, " run on day ", tt.day), taskT(p.run).State, tt.want)
	}
}

func TestAHugeRunIsPlannedInParts(t *testing.T) {
	t.Parallel()
	tasks := make([]string, maxSteps+1)
	for i := range tasks {
		tasks[i] = fmt.Sprintf("{name: t%d}", i)
	}
	p := newPlayer(t, `{name: d, tasks: [`+strings.Join(tasks, ", ")+`]}`)
	for _, want := range []string{fmt.Sprint(maxSteps, " true RUNNING"), "1 false SUCCESS"} {
		part := p.run.Advance(p, july(2))
		expect(t, "steps, more to come, and the state", fmt.Sprint(len(part.Plan.Steps), part.More, " ", p.run.State), want)
	}
}

func TestFollowersAreThoseThatWaitForNothingButOneSuccess(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		`upstream: a, bash: x`:                           "2",
		`upstream: a, bash: x, trigger_rule: all_done`:   "2",
		`upstream: a, bash: x, trigger_rule: all_failed`: "0",
		`upstream: [a, other], bash: x`:                  "0",
		`upstream: a, bash: x, depends_on_past: true`:    "0",
		`upstream: a, bash: x, needs: [{dataset: s}]`:    "0",
		`upstream: a, bash: x, expand: {x: [1]}`:         "0",
		`upstream: a`:                                    "0",
	} {
		graph := compiled(t, `{name: d, tasks: [{name: a}, {name: other}, {name: plain, upstream: a, bash: x}, {name: b, `+keys+`}]}`)
		expect(t, keys, len(Followers(graph.Task("a"))), want)
	}
}
