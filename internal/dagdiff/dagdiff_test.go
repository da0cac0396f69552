package dagdiff

import (
	"fmt"
	"testing"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/lineage"
)

func parse(t *testing.T, source string) []*dag.Definition {
	t.Helper()
	found, err := dag.Parse([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func compare(t *testing.T, before, after string) Dag {
	t.Helper()
	diff, err := Compare(parse(t, "{name: d, "+before+"}")[0], parse(t, "{name: d, "+after+"}")[0])
	if err != nil {
		t.Fatal(err)
	}
	return diff
}

func TestCompare(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ name, before, after, want string }{
		{"a schedule", `schedule: "@daily", tasks: [{name: t}]`, `schedule: "@hourly", tasks: [{name: t}]`, "[{schedule @daily @hourly}] [] []"},
		{"an owner is not repeated for each task", `owner: a, tasks: [{name: t}]`, `owner: b, tasks: [{name: t}]`, "[{owner a b}] [] []"},
		{"defaults are applied", `tasks: [{name: t, bash: x}]`, `default_args: {retries: 2}, tasks: [{name: t, bash: x}]`,
			"[{default_args.retries  2}] [{t CHANGED [{retries  2}]}] []"},
		{"nested settings", `tasks: [{name: t, bash: x, env: {A: "1"}}]`, `tasks: [{name: t, bash: z, env: {B: ""}, execution_timeout: 90s}]`,
			`[] [{t CHANGED [{bash x z} {env.A 1 } {env.B  ""} {execution_timeout  1m30s}]}] []`},
		{"a new task leaves those before it alone", `tasks: [{name: t}]`, `tasks: [{name: t}, {name: u, upstream: [t]}]`, "[] [{u ADDED []}] [ADDED d/t d/u ORDER]"},
		{"a weight", `tasks: [{name: t}]`, `tasks: [{name: t, priority_weight: 5}]`, "[] [{t CHANGED [{priority 1 5}]}] []"},
		{"edges to datasets and absent DAGs", `tasks: [{name: t, outlets: [a]}]`, `needs: [{dag: up}], tasks: [{name: t}]`,
			`[{needs  [{"dag":"up"}]}] [] [REMOVED d/t a WRITES ADDED up d NEEDS]`},
	} {
		diff := compare(t, tt.before, tt.after)
		var edges []any
		for _, e := range diff.Edges {
			edges = append(edges, e.Change, e.Edge.From, e.Edge.To, e.Edge.Kind)
		}
		if got := fmt.Sprint(diff.Settings, diff.Tasks, edges); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", tt.name, got, tt.want)
		}
	}
}

func TestReach(t *testing.T) {
	t.Parallel()
	const before = `tasks: [{name: t, bash: x, outlets: [a]}, {name: u, outlets: [b]}]`
	all := lineage.New()
	for _, d := range parse(t, `[{name: d, `+before+`}, {name: on_a, owner: ann, on_datasets: [a], tasks: [{name: t, owner: al, outlets: [far]}]},
		{name: on_b, owner: bo, on_datasets: [b], tasks: [{name: t}]}, {name: on_c, on_datasets: [c], tasks: [{name: t}]}, {name: after, needs: [{dag: d}], tasks: [{name: t}]}]`) {
		all.Put(d.Graph)
	}
	for _, tt := range []struct{ name, after, want string }{
		{"a task reaches only what follows it", `tasks: [{name: t, bash: z, outlets: [a]}, {name: u, outlets: [b]}]`, "{[after on_a] [a far] [] [al ann]}"},
		{"a schedule reaches all", `schedule: "@daily", ` + before, "{[after on_a on_b] [a b far] [] [al ann bo]}"},
		{"a description reaches nothing", `description: x, ` + before, "{[] [] [] []}"},
		{"a moved outlet reaches old and new readers", `tasks: [{name: t, bash: x, outlets: [a]}, {name: u, outlets: [c]}]`, "{[on_b on_c] [b c] [] [bo]}"},
		{"a new task reaches what waits for the run", before[:len(before)-1] + `, {name: v}]`, "{[after] [] [] []}"},
	} {
		diff := Diff{Dags: []Dag{compare(t, before, tt.after)}}
		nodes := diff.Reach(all, nil).Nodes
		if got := fmt.Sprint(List(nodes, OwnersOf(all, nodes))); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", tt.name, got, tt.want)
		}
	}
}

func TestBoundKeepsEveryDag(t *testing.T) {
	t.Parallel()
	diff := Diff{Dags: []Dag{{Tasks: make([]Task, maxChanges)}, {Edges: make([]Edge, 1)}}}
	diff.Bound()
	if len(diff.Dags) != 2 || len(diff.Dags[0].Tasks) != maxChanges || len(diff.Dags[1].Edges) != 0 || !diff.Truncated {
		t.Errorf("got %d DAGs, truncated: %t", len(diff.Dags), diff.Truncated)
	}
}
