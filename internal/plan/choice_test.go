package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
)

func compiled(t testing.TB, source string) *dag.Graph {
	t.Helper()
	definitions, err := dag.Parse([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return definitions[0].Graph
}

func TestChoose(t *testing.T) {
	t.Parallel()
	graph := compiled(t, `{name: d, tasks: [{name: pick, bash: x, branch: true}, {name: stop, bash: x, short_circuit: true},
		{name: count, sql: {connection: c, query: q}, short_circuit: true},
		{name: a, upstream: pick}, {name: b, upstream: pick}, {name: join, upstream: [pick, a]}, {name: far, upstream: a},
		{name: g, upstream: pick, tasks: [{name: x}, {name: y, upstream: x}]}]}`)
	tests := []struct{ name, task, result, want string }{
		{"one name spares what follows it", "pick", `"a"`, "[b g.x] false"},
		{"a list in text", "pick", `"[\"a\", \"b\"]"`, "[g.x] false"},
		{"a group", "pick", `["g"]`, "[a b join] false"},
		{"nothing skips all", "pick", ``, "[a b g.x join] false"},
		{"a task that is not next", "pick", `"far"`, `chose "far"`},
		{"a list of numbers", "pick", `[1]`, "must give a name"},
		{"a query that counts none", "count", `[[0]]`, "[] true"},
		{"a query with no rows", "count", `[]`, "[] true"},
		{"false in any case", "stop", `" False "`, "[] true"},
		{"an empty list", "stop", `[]`, "[] true"},
		{"no result", "stop", ``, "[] true"},
		{"any other text", "stop", `"no"`, "nothing"},
	}
	for _, tt := range tests {
		choice, err := Choose(graph, graph.Task(tt.task), json.RawMessage(tt.result))
		got := "nothing"
		if err != nil {
			got = err.Error()
		} else if choice != nil {
			got = fmt.Sprint(slices.Sorted(slices.Values(choice.Skip)), choice.SkipAll)
		}
		if !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestRetryDelay(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name     string
		task     dag.Task
		failures int
		want     time.Duration
	}{
		{"steady without backoff", dag.Task{RetryDelay: time.Minute}, 5, time.Minute},
		{"doubles with each failure", dag.Task{RetryDelay: time.Minute, RetryBackoff: true}, 4, 8 * time.Minute},
		{"stops at its own ceiling", dag.Task{RetryDelay: time.Minute, RetryBackoff: true, MaxRetryDelay: 3 * time.Minute}, 4, 3 * time.Minute},
		{"never overflows", dag.Task{RetryDelay: time.Minute, RetryBackoff: true}, 1000, 24 * time.Hour},
		{"grows from nothing", dag.Task{RetryBackoff: true}, 3, 4 * time.Second},
	}
	for _, tt := range tests {
		if got := RetryDelay(&tt.task, tt.failures); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestItems(t *testing.T) {
	t.Parallel()
	expansion := &dag.Expansion{Axes: []dag.Axis{{Name: "a", Values: []json.RawMessage{[]byte("1"), []byte("2")}}, {Name: "b", From: &dag.Task{Name: "src"}}}}
	tests := []struct{ name, xcom, want string }{
		{"the last key varies fastest", `["x","y"]`, `[{"a":1,"b":"x"} {"a":1,"b":"y"} {"a":2,"b":"x"} {"a":2,"b":"y"}]`},
		{"text that holds a list", `"[3]"`, `[{"a":1,"b":3} {"a":2,"b":3}]`},
		{"an object gives its pairs", `{"k":null}`, `[{"a":1,"b":["k",null]} {"a":2,"b":["k",null]}]`},
		{"an empty list", `[]`, `[]`},
		{"other text", `"a b"`, `task src gave "a b"`},
		{"too many", "[0" + strings.Repeat(",0", dag.MaxMapped/2) + "]", "more than the limit"},
	}
	for _, tt := range tests {
		items, err := Items(expansion, func(dag.Axis) (json.RawMessage, error) { return []byte(tt.xcom), nil })
		got := fmt.Sprintf("%s", items)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %.200s, want %s", tt.name, got, tt.want)
		}
	}
}
