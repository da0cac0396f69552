package lineage

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/dag"
)

// compile reads one DAG document from each string.
func compile(tb testing.TB, documents ...string) []*dag.Graph {
	tb.Helper()
	var graphs []*dag.Graph
	for _, document := range documents {
		definitions, err := dag.Parse([]byte(document))
		if err != nil {
			tb.Fatalf("%s: %v", document, err)
		}
		graphs = append(graphs, definitions[0].Graph)
	}
	return graphs
}

func build(tb testing.TB, documents ...string) *Graph {
	tb.Helper()
	g := New()
	for _, d := range compile(tb, documents...) {
		g.Put(d)
	}
	return g
}

// shown returns an answer's nodes as "name@depth" and its edges as "from>to", both sorted.
func shown(r Result) (nodes, edges string) {
	var n, e []string
	for _, node := range r.Nodes {
		n = append(n, fmt.Sprintf("%s@%d", node.Name, node.Depth))
	}
	for _, edge := range r.Edges {
		e = append(e, edge.From+">"+edge.To)
	}
	slices.Sort(n)
	slices.Sort(e)
	return strings.Join(n, " "), strings.Join(e, " ")
}

func sample(tb testing.TB) *Graph {
	return build(tb,
		`{name: load, tasks: [{name: get, inlets: [raw]}, {name: put, upstream: get, outlets: [clean]}]}`,
		`{name: join, on_datasets: [clean], tasks: [{name: g, tasks: [{name: a}, {name: b, outlets: [joined]}]}]}`,
		`{name: week, needs: [{dag: join}, {dag: absent}], tasks: [{name: t, trigger_dag: {dag: mail}}]}`,
		`{name: mail, tasks: [{name: t}]}`,
		`{name: audit, tasks: [{name: t, wait_for: {dag: join, group: g}}]}`,
	)
}

func TestWalk(t *testing.T) {
	t.Parallel()
	g := sample(t)
	tests := []struct {
		name         string
		query        Query
		nodes, edges string
	}{
		{
			"datasets are bridged", Query{From: Ref{Dataset: "raw"}, Direction: Downstream, Kinds: []Kind{KindDataset}},
			"clean@3 joined@6 raw@0", "clean>joined raw>clean",
		},
		{
			"DAGs are bridged", Query{From: Ref{Dag: "load"}, Direction: Downstream, Kinds: []Kind{KindDag}},
			"audit@6 join@4 load@0 mail@7 week@5", "join>audit join>week load>join week>mail",
		},
		{
			"a DAG stands for the tasks that a walk passes", Query{From: Ref{Dataset: "raw"}, Direction: Downstream, Kinds: []Kind{KindDag, KindDataset}, Depth: new(6)},
			"audit@6 clean@3 join@4 joined@6 load@1 raw@0 week@5", "clean>join join>audit join>joined join>week load>clean raw>load",
		},
		{"depth zero is the start", Query{From: Ref{Dag: "join"}, Direction: Both, Depth: new(0)}, "join@0", ""},
		{
			"a DAG leads to its first tasks and to what needs it", Query{From: Ref{Dag: "join"}, Direction: Downstream, Depth: new(1)},
			"join/g.a@1 join/g.b@1 join@0 week@1", "join>join/g.a join>join/g.b join>week",
		},
		{
			"a task leads to what needs its DAG or group", Query{From: Ref{Dag: "join", Task: "g.a"}, Direction: Downstream, Depth: new(2)},
			"audit/t@1 join/g.a@0 join@1 week@2", "join/g.a>audit/t join/g.a>join join>week",
		},
		{
			"upstream of a DAG is what starts it", Query{From: Ref{Dag: "join"}, Direction: Upstream, Depth: new(1)},
			"clean@1 join@0", "clean>join",
		},
		{
			"and what its tasks read", Query{From: Ref{Dag: "load"}, Direction: Upstream},
			"load/get@2 load/put@1 load@0 raw@3", "load/get>load/put load>load/get raw>load/get",
		},
		{
			"a needed DAG leads on through its tasks", Query{From: Ref{Dag: "week"}, Direction: Upstream, Depth: new(3)},
			"clean@2 join/g.a@2 join/g.b@2 join@1 load/put@3 week@0", "clean>join join>join/g.a join>join/g.b join>week load/put>clean",
		},
		{
			"a group stands for its members", Query{From: Ref{Dag: "join", Task: "g"}, Direction: Upstream, Depth: new(1)},
			"join/g.a@0 join/g.b@0 join@1", "join>join/g.a join>join/g.b",
		},
		{
			"both ways", Query{From: Ref{Dataset: "clean"}, Direction: Both, Depth: new(1)},
			"clean@0 join@1 load/put@1", "clean>join load/put>clean",
		},
		{
			"a hidden DAG is a wall",
			Query{From: Ref{Dataset: "clean"}, Direction: Downstream, Visible: func(name string) bool { return name != "join" }},
			"clean@0", "",
		},
	}
	for _, tt := range tests {
		result := g.Walk(tt.query)
		if nodes, edges := shown(result); nodes != tt.nodes || edges != tt.edges || result.Truncated || result.Unknown {
			t.Errorf("%s:\n got %s | %s\nwant %s | %s", tt.name, nodes, edges, tt.nodes, tt.edges)
		}
	}
}

func TestNodesAndEdgesSayWhatTheyAre(t *testing.T) {
	t.Parallel()
	got := sample(t).Walk(Query{From: Ref{Dag: "join", Task: "g.b"}, Direction: Downstream, Depth: new(1)})
	for _, want := range []Edge{{"join/g.b", "audit/t", EdgeSensor, taskRole, taskRole}, {"join/g.b", "joined", EdgeWrites, taskRole, datasetRole},
		{"join/g.b", "join", EdgeEnds, taskRole, startRole}} {
		if !slices.Contains(got.Edges, want) {
			t.Errorf("%v lacks %v", got.Edges, want)
		}
	}
	if want := (Node{KindTask, "audit/t", 1}); !slices.Contains(got.Nodes, want) || want.Dag() != "audit" || want.Task() != "t" {
		t.Errorf("%v lacks %v", got.Nodes, want)
	}
}

func TestADagAndADatasetOfOneNameStayApart(t *testing.T) {
	t.Parallel()
	g := build(t, `{name: orders, tasks: [{name: t, outlets: [orders]}]}`, `{name: report, on_datasets: [orders], tasks: [{name: t}]}`)
	var got []string
	for _, edge := range g.Walk(Query{From: Ref{Dag: "report"}, Direction: Upstream, Kinds: []Kind{KindDag, KindDataset}}).Edges {
		got = append(got, fmt.Sprint(edge.FromKind(), " ", edge.From, ">", edge.ToKind(), " ", edge.To))
	}
	if want := []string{"DATASET orders>DAG report", "DAG orders>DATASET orders"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestUnknownStart(t *testing.T) {
	t.Parallel()
	g := sample(t)
	for _, from := range []Ref{{}, {Dataset: "none"}, {Dag: "absent"}, {Dag: "load", Task: "none"}, {Job: "load"}, {Dag: "mail"}} {
		if got := g.Walk(Query{From: from, Visible: func(name string) bool { return name != "mail" }}); !got.Unknown || got.Nodes != nil {
			t.Errorf("from %+v: %+v", from, got)
		}
	}
}

func TestLimitsAreReported(t *testing.T) {
	t.Parallel()
	g := sample(t)
	q := Query{From: Ref{Dataset: "clean"}, Direction: Both}
	whole := g.Walk(q)
	for limit := 1; limit <= len(whole.Edges)+1; limit++ {
		q.MaxNodes, q.MaxEdges = limit, 0
		if got := g.Walk(q); len(got.Nodes) != min(limit, len(whole.Nodes)) || got.Truncated != (limit < len(whole.Nodes)) {
			t.Errorf("at most %d nodes: %+v", limit, got)
		}
		q.MaxNodes, q.MaxEdges = 0, limit
		if got := g.Walk(q); len(got.Edges) != min(limit, len(whole.Edges)) || got.Truncated != (limit < len(whole.Edges)) {
			t.Errorf("at most %d edges: %+v", limit, got)
		}
	}
}

func TestPath(t *testing.T) {
	t.Parallel()
	g := sample(t)
	for _, tt := range []struct {
		from, to Ref
		want     string
	}{
		{Ref{Dataset: "raw"}, Ref{Dag: "mail"}, "raw load/get load/put clean join week week/t mail"},
		{Ref{Dag: "audit"}, Ref{Dataset: "clean"}, "clean join join/g.a audit/t audit"},
		{Ref{Dag: "mail"}, Ref{Dag: "mail"}, "mail"},
		{Ref{Dag: "mail"}, Ref{Dataset: "joined"}, ""},
	} {
		got := g.Path(tt.from, tt.to, nil)
		var names []string
		for _, node := range got.Nodes {
			names = append(names, node.Name)
		}
		if strings.Join(names, " ") != tt.want || len(got.Edges) != max(len(names)-1, 0) {
			t.Fatalf("from %+v to %+v: %+v, want %s", tt.from, tt.to, got, tt.want)
		}
		for i, edge := range got.Edges {
			if edge.From != names[i] || edge.To != names[i+1] {
				t.Errorf("edge %d of %v is %v", i, names, edge)
			}
		}
	}
}

func TestJobsAndAliasesInAnyOrder(t *testing.T) {
	t.Parallel()
	for first := range 5 {
		for _, stride := range []int{1, 2, 3, 4} {
			g := New()
			writes := []func(){
				func() { g.PutJob("spark", []string{"hdfs:in"}, nil) },
				func() { g.PutJob("spark", []string{"hdfs:in"}, []string{"a:table"}) },
				func() { g.PutAlias("a:table", "b:view") },
				func() { g.PutAlias("b:view", "hdfs:out") },
				func() { g.Put(compile(t, `{name: d, tasks: [{name: t, inlets: ["b:view"], outlets: [end]}]}`)[0]) },
			}
			for i := range 2 * len(writes) {
				writes[(first+i*stride)%len(writes)]()
			}
			_, edges := shown(g.Walk(Query{From: Ref{Job: "spark"}, Direction: Both}))
			if want := "d/t>end hdfs:in>spark hdfs:out>d/t spark>hdfs:out"; edges != want {
				t.Fatalf("got %s, want %s", edges, want)
			}
			if got, want := g.Producers("b:view"), []Use{{Job: "spark", How: EdgeWrites, URI: "a:table"}}; !slices.Equal(got, want) {
				t.Fatalf("producers are %v, want %v", got, want)
			}
			if got := g.URIs("b:view"); len(got) != 3 {
				t.Fatalf("the URIs are %v", got)
			}
			g.Remove("d")
			_, edges = shown(g.Walk(Query{From: Ref{Dataset: "a:table"}, Depth: new(1)}))
			if edges != "spark>a:table" {
				t.Fatalf("from an alias, got %s", edges)
			}
		}
	}
}

func TestDependencies(t *testing.T) {
	t.Parallel()
	g := sample(t)
	g.Put(compile(t, `{name: reader, tasks: [{name: t, inlets: [clean], needs: [{dataset: joined}, {dag: join, task: g.a}]}]}`)[0])
	audit, reader := Dependency{"join", "audit", EdgeSensor, "g"}, Dependency{"join", "reader", EdgeNeeds, "g.a"}
	week, join := Dependency{"join", "week", EdgeNeeds, ""}, Dependency{"load", "join", EdgeDataset, "clean"}
	mail := Dependency{"week", "mail", EdgeTrigger, "t"}
	for _, tt := range []struct {
		filter Filter
		want   []Dependency
	}{
		{Filter{}, []Dependency{audit, reader, week, join, mail}},
		{Filter{Dag: "load", Direction: Downstream}, []Dependency{audit, reader, week, join, mail}},
		{Filter{Dag: "mail", Direction: Upstream, Depth: new(2)}, []Dependency{week, mail}},
		{Filter{Dag: "week"}, []Dependency{week, join, mail}},
		{Filter{Visible: func(name string) bool { return name != "join" }}, []Dependency{mail}},
		{Filter{Dag: "absent"}, nil},
	} {
		if got := g.Dependencies(tt.filter); !slices.Equal(got, tt.want) {
			t.Errorf("%+v: got %v, want %v", tt.filter, got, tt.want)
		}
	}
	want := []Use{{Dag: "join", How: EdgeDataset, URI: "clean"}, {Dag: "reader", Task: "t", How: EdgeReads, URI: "clean"}}
	if got := g.Consumers("clean"); !slices.Equal(got, want) {
		t.Errorf("consumers are %v, want %v", got, want)
	}
}
