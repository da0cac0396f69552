package dag

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func names(tasks []*Task) string {
	var all []string
	for _, task := range tasks {
		all = append(all, task.Name)
	}
	return strings.Join(all, " ")
}

func TestEdges(t *testing.T) {
	const four = "tasks: [{name: a}, {name: b}, {name: c}, {name: d}]\n"
	tests := []struct{ name, source, want string }{
		{"lists join all to all", four + "dependencies: '[a, b] >> [c, d,]'", "a>c b>c a>d b>d"},
		{"arrows turn", four + "dependencies: a >> b << c", "a>b c>b"},
		{"labels", four + `dependencies: a >> Label("x >> y") >> b << Label('z') << c`, "a>b:x >> y c>b:z"},
		{"a chain is pairwise", four + "chain: [[a, b], [c, d]]", "a>c b>d"},
		{"a name in a chain joins a whole list", four + "chain: [a, [b, c], d]", "a>b a>c b>d c>d"},
		{"a group has first and last tasks",
			"tasks: [{name: s}, {name: g, upstream: s, tasks: [{name: a}, {name: b}, {name: c}]}, {name: e, upstream: g}]\ndependencies: g.a >> g.b",
			"s>g.a g.a>g.b s>g.c g.b>e g.c>e"},
		{"inner groups are joined first",
			"tasks: [{name: e, upstream: g}, {name: g, tasks: [{name: h, tasks: {name: a}}, {name: i, upstream: h, tasks: {name: a}}]}]",
			"g.h.a>g.i.a g.i.a>e"},
		{"members come first, but never the task itself",
			"tasks: [{name: a}, {name: g, tasks: [{name: a, upstream: a}, {name: b, upstream: a}]}]", "a>g.a g.a>g.b"},
		{"no prefix drops the outer ones too",
			"tasks: [{name: a}, {name: g, tasks: [{name: a}, {name: h, prefix: false, tasks: {name: b, upstream: a}}]}]", "g.a>b"},
		{"trailing teardowns are bypassed",
			"tasks: [{name: g, tasks: [{name: s, setup: true}, {name: w, upstream: s}, {name: t, teardown: true, upstream: [s, w]}, " +
				"{name: u, teardown: true, upstream: t}]}, {name: e, upstream: g}]",
			"g.s>g.w g.s>g.t g.w>g.t g.t>g.u g.w>e"},
		{"a mapped group's producer reaches its first tasks",
			"tasks: [{name: l}, {name: g, expand: {x: {xcom: l}}, tasks: [{name: a}, {name: b, upstream: a}]}]", "l>g.a g.a>g.b"},
		{"an XCom in arguments is an edge", "tasks: [{name: l}, {name: p, python: {callable: 'm:f', args: {xcom: l}}}]", "l>p"},
		{"other scripts", "tasks: [{name: नमस्ते}, {name: 报告}]\ndependencies: नमस्ते>>报告", "नमस्ते>报告"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			d := parseOne(t, "name: d\n"+tt.source)
			var edges []string
			for _, task := range d.Graph.Tasks {
				for _, up := range task.Upstream {
					edges = append(edges, strings.TrimSuffix(up.Name+">"+task.Name+":"+task.Labels[up.Name], ":"))
				}
			}
			if got := strings.Join(edges, " "); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
			checkRoundTrips(t, d)
		})
	}
}

func TestCompiledValues(t *testing.T) {
	g := parseOne(t, everything(t)).Graph
	nested := parseOne(t, `{name: d, default_args: {owner: data, trigger_rule: always, on_failure: {bash: x}}, tasks: [{name: g, tasks: [
  {name: a, teardown: true, on_failure: []}, {name: b, wait_for: {dag: x, tasks: t, allowed_states: [success, failed]}},
  {name: c, sql: {connection: c, query: q, parameters: {n: [{xcom: b, key: k}]}}}]}]}`).Graph
	for i, pair := range [][2]any{
		{g.Timetable.Start, time.Date(2024, 1, 30, 23, 0, 0, 0, time.UTC)},
		{g.Needs[0], Need{"daily", "load", "", []string{"SKIPPED"}, -24 * time.Hour, 7 * 24 * time.Hour, false, time.Hour}},
		{g.Freshness[0].Text + ", " + g.Freshness[1].Text, "updated by 10:00, never older than 6h"},
		{g.Task("list").Retries, 0},
		{g.Task("call").Retries, 2},
		{g.Task("call").Pool + " " + g.Task("call").Queue + " " + g.Task("call").Group, "shops default each"},
		{g.Task("call").Python.MultipleOutputs, true},
		{g.Task("call").Expand == g.Task("store").Expand, true},
		{g.Task("call").Expand.Axes[0].From.Name + " " + g.Task("call").Expand.Axes[1].Name, "list kind"},
		{g.Task("post").HTTP.Method, "PUT"},
		{names(g.Members("each")) + "/" + names(g.Group("each").First), "call post store/call"},
		{*g.Task("wait").WaitFor, WaitFor{"other", []string{"a", "g"}, time.Hour, nil, []string{"SUCCESS"}, []string{"FAILED", "UPSTREAM_FAILED"}, []string{"SKIPPED"}, true, 24 * time.Hour}},
		{[]time.Duration{g.Task("noon").Sensor.PokeInterval, g.Task("noon").Sensor.Timeout}, []time.Duration{time.Minute, 7 * 24 * time.Hour}},
		{g.Task("delete").Kind() + " " + g.Task("start").Kind(), "empty trigger_dag"},
		{nested.Owner, "data"},
		{nested.Task("g.a").TriggerRule, AllDone},
		{[]int{len(nested.Task("g.a").Callbacks.OnFailure), len(nested.Task("g.b").Callbacks.OnFailure)}, []int{0, 1}},
		{nested.Task("g.b").WaitFor.FailedStates, []string{"UPSTREAM_FAILED"}},
		{string(nested.Task("g.c").SQL.Parameters), `{"n":[{"key":"k","xcom":"g.b"}]}`},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%d: got %+v, want %+v", i, pair[0], pair[1])
		}
	}
}

// relatives is the plain, slow way to find all tasks that next leads to.
func relatives(task *Task, next func(*Task) []*Task) map[*Task]bool {
	found := map[*Task]bool{}
	for queue := slices.Clone(next(task)); len(queue) > 0; queue = queue[1:] {
		if !found[queue[0]] {
			found[queue[0]] = true
			queue = append(queue, next(queue[0])...)
		}
	}
	return found
}

func TestRandomGraphsAgreeWithTheDefinitions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var tasks []string
		weights, rules := map[string]int{}, map[string]string{}
		for i := range 1 + random.IntN(30) {
			name := fmt.Sprint("t", i)
			weights[name], rules[name] = random.IntN(20)-5, []string{"downstream", "upstream", "absolute"}[random.IntN(3)]
			var upstream []string
			for range min(i, random.IntN(4)) {
				upstream = append(upstream, fmt.Sprint("t", random.IntN(i)))
			}
			role := random.IntN(5)
			tasks = append(tasks, fmt.Sprintf("{name: %s, priority_weight: %d, weight_rule: %s, setup: %t, teardown: %t, upstream: [%s]}",
				name, weights[name], rules[name], role == 0, role == 1, strings.Join(upstream, ",")))
		}
		random.Shuffle(len(tasks), reflect.Swapper(tasks))
		source := "name: d\ntasks: [" + strings.Join(tasks, ",\n  ") + "]"
		d := parseOne(t, source)
		checkRoundTrips(t, d)

		for i, task := range d.Graph.Tasks {
			above := relatives(task, func(t *Task) []*Task { return t.Upstream })
			below := relatives(task, func(t *Task) []*Task { return t.Downstream })
			priority := weights[task.Name]
			var setups, teardowns []*Task
			for _, other := range d.Graph.Tasks {
				if task.Index != i || above[other] && other.Index >= i || slices.Contains(task.Upstream, other) != slices.Contains(other.Downstream, task) {
					t.Fatalf("%s and %s are out of order in\n%s", task.Name, other.Name, source)
				}
				if rules[task.Name] == "downstream" && below[other] || rules[task.Name] == "upstream" && above[other] {
					priority += weights[other.Name]
				}
				own := slices.DeleteFunc(slices.Clone(other.Downstream), func(t *Task) bool { return !t.Teardown })
				if other.Setup && above[other] && !task.Teardown && (len(own) == 0 || slices.ContainsFunc(own, func(t *Task) bool { return below[t] })) {
					setups, teardowns = append(setups, other), append(teardowns, own...)
				} else if other.Setup && other == task {
					teardowns = append(teardowns, own...)
				}
			}
			got, want := fmt.Sprint(task.Priority, "/", names(task.Setups), "/", names(task.Teardowns)), fmt.Sprint(priority, "/", names(setups), "/", names(inOrder(teardowns)))
			if got != want {
				t.Fatalf("%s has priority/setups/teardowns %s, want %s, in\n%s", task.Name, got, want, source)
			}
		}
	}
}

func TestPrioritiesFallAlongTheEdgesOfATangledGraph(t *testing.T) {
	for _, task := range parseOne(t, `{"name":"d","tasks":`+tangleOf(20_000)+"}").Graph.Tasks {
		for _, down := range task.Downstream {
			if down.Priority >= task.Priority {
				t.Fatalf("%s has priority %d, below %s with %d", down.Name, down.Priority, task.Name, task.Priority)
			}
		}
	}
}
