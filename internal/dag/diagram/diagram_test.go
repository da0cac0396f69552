package diagram

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/dag"
)

func TestRender(t *testing.T) {
	definitions, err := dag.Parse([]byte(`{name: d, tasks: [{name: end, bash: x, branch: true},
  {name: g, upstream: end, edge_labels: {end: 'a "b" <i>|\'}, tasks: {name: t, trigger_rule: all_done}}]}`))
	if err != nil || len(definitions) != 1 {
		t.Fatalf("got %d DAGs and the error %v", len(definitions), err)
	}
	g := definitions[0].Graph
	for format, want := range map[string]string{
		"text": `d
  end (bash, branch)
  g.t (empty, all_done) <- end "a \"b\" <i>|\\"
`,
		"dot": `digraph "d" {
  rankdir=LR;
  node [shape=box, style=rounded];
  "end" [tooltip="bash, branch"];
  subgraph cluster_0 { label="g";
    "g.t" [tooltip="empty, all_done"];
  }
  "end" -> "g.t" [label="a \"b\" <i>|\\"];
}
`,
		"mermaid": `flowchart LR
  t0["end"]
  subgraph g0["g"]
    t1["g.t"]
  end
  t0 -->|"a #34;b#34; #60;i#62;#124;#92;"| t1
`,
		"svg": "",
	} {
		if got, err := Render(g, format); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %v and\n%s", format, err, got)
		}
	}
}
