package lineage

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestCheck(t *testing.T) {
	t.Parallel()
	const (
		hen      = `{name: hen, schedule: "@daily", tasks: [{name: t, outlets: [x]}]}`
		egg      = `{name: egg, schedule: "@daily", needs: [{dag: hen}], tasks: [{name: t}]}`
		relay    = `{name: relay, on_datasets: [x], tasks: [{name: t, outlets: [y]}]}`
		watcher  = `{name: watcher, schedule: "0 0 * * *", tasks: [{name: w, wait_for: {dag: hen, tasks: [t]}}]}`
		weekdays = `{name: weekdays, schedule: "0 0 * * 1-5", tasks: [{name: t}]}`
		crossed  = `{name: b, tasks: [{name: t1}, {name: t2, upstream: t1, needs: [{dag: a, task: t1}]}]}`
	)
	henWith := func(keys, task string) []string {
		return []string{fmt.Sprintf(`{name: hen, schedule: "@daily", %s tasks: [{name: t, %s}]}`, keys, task)}
	}
	watching := func(schedule, keys string) []string {
		return []string{fmt.Sprintf(`{name: w, schedule: %s, tasks: [{name: t, wait_for: {dag: hen, %s}}]}`, schedule, keys)}
	}
	list := func(documents ...string) []string { return documents }
	tests := []struct {
		name                     string
		before, changed, removed []string
		want                     string // "refused" or "warned", a code, a DAG, and part of the message
	}{
		{"needs that cross", list(hen, egg), henWith("needs: [{dag: egg}],", ""), nil, "refused DEADLOCK hen (hen -> egg/t -> egg -> hen/t -> hen)"},
		{"a loop within one batch", nil, append(henWith("needs: [{dag: egg}],", ""), egg), nil, "refused DEADLOCK hen egg"},
		{"a negative offset", list(egg), henWith("needs: [{dag: egg, offset: -1d}],", ""), nil, ""},
		{"any negative offset", list(egg), henWith("needs: [{dag: egg, offset: -1h}],", ""), nil, ""},
		{"a sensor in a loop", list(egg), henWith("", "wait_for: {dag: egg}"), nil, "refused DEADLOCK hen egg"},
		{"a positive execution_delta", list(egg), henWith("", "wait_for: {dag: egg, execution_delta: 1d}"), nil, ""},
		{"a child that needs its waiting parent", list(egg), henWith("", "trigger_dag: {dag: egg, wait: true}"), nil, "refused DEADLOCK hen egg"},
		{"a child that needs a parent who goes on", list(egg), henWith("", "trigger_dag: {dag: egg}"), nil, ""},
		{"needing oneself", nil, henWith("", "needs: [{dag: hen, task: t}]"), nil, "refused DEADLOCK hen (hen/t -> hen/t)"},
		{"tasks that interleave", list(crossed), list(`{name: a, tasks: [{name: t1}, {name: t2, upstream: t1, needs: [{dag: b, task: t2}]}]}`), nil, ""},
		{"tasks that cross", list(crossed), list(`{name: a, tasks: [{name: t1, needs: [{dag: b, task: t2}]}]}`), nil, "refused DEADLOCK a (a/t1 -> b/t2 -> a/t1)"},
		{
			"one_success has a way out", list(crossed),
			list(`{name: a, tasks: [{name: free}, {name: held, needs: [{dag: b, task: t2}]}, {name: t1, upstream: [free, held], trigger_rule: one_success}]}`), nil, "",
		},
		{"a loop through a group", list(crossed), list(`{name: a, tasks: [{name: t1, tasks: [{name: m, needs: [{dag: b}]}]}]}`), nil, "refused DEADLOCK a a/t1.m"},
		{"a dataset whose producer waits", list(`{name: p, needs: [{dag: hen}], tasks: [{name: t, outlets: [z]}]}`), henWith("needs: [{dataset: z}],", ""), nil, "refused DEADLOCK hen -> z ->"},
		{
			"its other producer goes", append(henWith("needs: [{dataset: y}],", ""), relay, `{name: p, needs: [{dag: hen}], tasks: [{name: t, outlets: [y]}]}`),
			nil, list("relay"), "refused DEADLOCK hen -> y ->",
		},

		{"datasets in a ring", list(relay), henWith("on_datasets: [y],", "outlets: [x]"), nil, "refused ENDLESS_LOOP hen (hen -> hen/t -> x -> relay -> relay/t -> y -> hen)"},
		{"any with an outside dataset", list(relay), henWith("on_datasets: {any: [y, z]},", "outlets: [x]"), nil, "refused ENDLESS_LOOP hen relay"},
		{"all with an outside dataset", list(relay), henWith("on_datasets: [y, z],", "outlets: [x]"), nil, ""},
		{"all from inside", list(relay), henWith("on_datasets: [y, z],", "outlets: [x, z]"), nil, "refused ENDLESS_LOOP hen -> z ->"},
		{"reruns by interval", list(relay), henWith("on_datasets: [y, z], match: interval,", "outlets: [x]"), nil, "warned ENDLESS_LOOP hen relay"},
		{"inlets never loop", list(relay), henWith("", "inlets: [x, y], outlets: [x]"), nil, ""},
		{"a trigger closes a ring", list(hen), list(`{name: back, on_datasets: [x], tasks: [{name: t, trigger_dag: {dag: hen}}]}`), nil, "refused ENDLESS_LOOP back hen"},
		{
			"a short circuit can end it", nil,
			list(`{name: a, tasks: [{name: more, bash: "true", short_circuit: true}, {name: again, upstream: more, trigger_dag: {dag: a}}]}`), nil,
			"warned ENDLESS_LOOP a (a -> a/again -> a)",
		},

		{"a sensor that meets", list(hen), list(watcher), nil, ""},
		{"a sensor five minutes off", list(hen), watching(`"5 0 * * *"`, ""), nil, `warned SENSOR_NEVER_MEETS w "hen"`},
		{"a delta that fixes it", list(hen), watching(`"5 10 * * *"`, "execution_delta: 10h5m"), nil, ""},
		{"a sensor that meets now and then", list(hen), watching(`"* * * * *"`, ""), nil, ""},
		{"zones that agree only in winter", list(hen), watching(`"@daily", timezone: Europe/London, start_date: 2024-04-01`, ""), nil, ""},
		{"the target moves", list(hen, watcher), list(`{name: hen, schedule: "0 1 * * *", tasks: [{name: t}]}`), nil, `warned SENSOR_NEVER_MEETS hen "watcher"`},

		{"a weekend upstream", list(weekdays), henWith("needs: [{dag: weekdays}],", ""), nil, "warned LONG_WAIT hen wait 2d for one to end: to go on with what had ended, set only_ended"},
		{"only_ended does not wait for it", list(weekdays), henWith("needs: [{dag: weekdays, only_ended: true}],", ""), nil, ""},
		{"the same weekend", list(weekdays), list(`{name: b, schedule: "5 0 * * 1-5", needs: [{dag: weekdays}], tasks: [{name: t}]}`), nil, ""},
		{"upstream drops its weekends", list(hen, egg), list(strings.ReplaceAll(weekdays, "weekdays", "hen")), nil, `warned LONG_WAIT hen "egg"`},
		{"only_ended with no schedule", list(relay), henWith("needs: [{dag: relay, only_ended: true}],", "outlets: [z]"), nil, "warned NO_EFFECT hen only_ended"},
		{"upstream has ended", list(egg), henWith("end_date: 2020-01-01,", ""), nil, "warned NEED_NEVER_MET hen 2020-01-01"},
		{"upstream will end", list(egg), henWith("end_date: 2030-01-01,", ""), nil, ""},
		{"both have ended", henWith("end_date: 2020-01-01,", ""), list(strings.Replace(egg, "needs", "end_date: 2020-01-01, needs", 1)), nil, ""},

		{"an unknown DAG", nil, list(egg), nil, `warned UNKNOWN_DAG egg "hen"`},
		{"a target in the same batch", nil, list(egg, hen), nil, ""},
		{"an unknown task", list(hen), watching(`"@daily"`, "tasks: [typo]"), nil, `warned UNKNOWN_TASK w "typo"`},
		{"a task is dropped", list(hen, watcher), list(`{name: hen, schedule: "@daily", tasks: [{name: u}]}`), nil, "warned REMOVED_TASK hen by watcher"},
		{"a dataset is dropped", list(hen, relay), henWith("", ""), nil, "warned REMOVED_DATASET hen by relay"},
		{"a dataset moves", list(hen, relay), append(henWith("", ""), `{name: heir, tasks: [{name: t, outlets: [x]}]}`), nil, ""},
		{"a DAG is removed", list(hen, egg, watcher), nil, list("hen"), "warned REMOVED_DAG hen by egg, watcher"},
		{"with all that rely on it", list(hen, egg, relay), nil, list("hen", "egg", "relay", "unknown"), ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			g := build(t, tt.before...)
			refusals, warnings := g.Check(nil, time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), compile(t, tt.changed...), tt.removed)
			got := append(refusals, warnings...)
			if len(g.dags) != len(tt.before) || len(got) != min(len(tt.want), 1) {
				t.Fatalf("got %+v, want %q", got, tt.want)
			}
			if want := strings.SplitN(tt.want, " ", 4); tt.want != "" && ((len(refusals) == 1) != (want[0] == "refused") ||
				got[0].Code != Code(want[1]) || got[0].Dag != want[2] || !strings.Contains(got[0].Message, want[3])) {
				t.Errorf("got refusals %+v and warnings %+v, want %q", refusals, warnings, tt.want)
			}
		})
	}
}

func TestALongLoopIsOneShortFinding(t *testing.T) {
	t.Parallel()
	const count = 1000
	var ring []string
	for i := range count {
		ring = append(ring, fmt.Sprintf(`{name: d%d, needs: [{dag: d%d}], tasks: [{name: t}]}`, i, (i+1)%count))
	}
	refusals, _ := New().Check(nil, time.Time{}, compile(t, ring...), nil)
	if len(refusals) != 1 || len(refusals[0].Message) > 2000 || !strings.Contains(refusals[0].Message, "more) -> d0)") {
		t.Errorf("got %+v", refusals)
	}
}
