package lineage

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
)

const (
	randomDags     = 8
	randomDatasets = 10
)

// randomDag returns a DAG with tasks t0, t1, …, and links of every kind to whatever may or may not exist.
func randomDag(t *testing.T, r *rand.Rand, n int) *dag.Graph {
	t.Helper()
	maybe := func(odds int, format string, limits ...int) string {
		var args []any
		for _, limit := range limits {
			args = append(args, r.IntN(limit))
		}
		if r.IntN(odds) > 0 {
			return ""
		}
		return ", " + fmt.Sprintf(format, args...)
	}
	var tasks []string
	for i := range 1 + r.IntN(3) {
		task := fmt.Sprintf("name: t%d", i) + maybe(4, "inlets: [x%d]", randomDatasets) + maybe(2, "outlets: [x%d]", randomDatasets) +
			maybe(10, "needs: [{dag: d%d, task: t%d}]", randomDags, 3) +
			maybe(4, []string{"wait_for: {dag: d%d}", "trigger_dag: {dag: d%d}"}[r.IntN(2)], randomDags)
		if i > 0 {
			task += maybe(2, "upstream: t%d", i)
		}
		tasks = append(tasks, "{"+task+"}")
	}
	keys := maybe(3, "on_datasets: {any: [x%d, y]}", randomDatasets) + maybe(6, "needs: [{dag: d%d}]", randomDags)
	return compile(t, fmt.Sprintf("{name: d%d%s, tasks: [%s]}", n, keys, strings.Join(tasks, ", ")))[0]
}

// churned returns a graph that has seen DAGs come, change and go, and the DAGs that it ends with.
func churned(t *testing.T, r *rand.Rand) (*Graph, map[string]*dag.Graph) {
	t.Helper()
	g, dags := New(), map[string]*dag.Graph{}
	for range 3 * randomDags {
		if d := randomDag(t, r, r.IntN(randomDags)); r.IntN(6) > 0 {
			g.Put(d)
			dags[d.Name] = d
		} else {
			g.Remove(d.Name)
			delete(dags, d.Name)
		}
	}
	return g, dags
}

// naiveEdges lists the edges between names, where "d0$" is the end of d0.
func naiveEdges(dags map[string]*dag.Graph) (edges [][2]string) {
	add := func(from, to string) { edges = append(edges, [2]string{from, to}) }
	wait := func(dagName, task, waiter string) {
		if d := dags[dagName]; d != nil && task == "" {
			add(dagName+"$", waiter)
		} else if d != nil && d.Task(task) != nil {
			add(dagName+"/"+task, waiter)
		}
	}
	for name, d := range dags {
		if d.OnDatasets != nil {
			add(d.OnDatasets.Any[0].Dataset, name)
			add(d.OnDatasets.Any[1].Dataset, name)
		}
		for _, need := range d.Needs {
			wait(need.Dag, need.Task, name)
		}
		for _, task := range d.Tasks {
			self := name + "/" + task.Name
			for _, uri := range task.Inlets {
				add(uri, self)
			}
			for _, uri := range task.Outlets {
				add(self, uri)
			}
			for _, need := range task.Needs {
				wait(need.Dag, need.Task, self)
			}
			for _, next := range task.Downstream {
				add(self, name+"/"+next.Name)
			}
			if len(task.Upstream) == 0 {
				add(name, self)
			}
			if len(task.Downstream) == 0 {
				add(self, name+"$")
			}
			if task.WaitFor != nil {
				wait(task.WaitFor.Dag, "", self)
			}
			if task.TriggerDag != nil && dags[task.TriggerDag.Dag] != nil {
				add(self, task.TriggerDag.Dag)
			}
		}
	}
	return edges
}

// naiveDepths relaxes edges until nothing changes. It does not go on from names for which stop is true, but the first.
func naiveDepths(edges [][2]string, from string, s side, stop func(string) bool) map[string]int {
	depths := map[string]int{from: 0}
	for changed := true; changed; {
		changed = false
		relax := func(a, b string, cost int) {
			depth, reached := depths[a]
			if old, ok := depths[b]; reached && (a == from || !stop(a)) && (!ok || depth+cost < old) {
				depths[b], changed = depth+cost, true
			}
		}
		for _, e := range edges {
			relax(e[s], e[s.opposite()], 1)
			if start, ok := strings.CutSuffix(e[1], "$"); ok {
				twins := [2]string{start, e[1]}
				relax(twins[s], twins[s.opposite()], 0)
			}
		}
	}
	return depths
}

func isDataset(name string) bool { return name[0] != 'd' }

func TestWalkAgreesWithANaiveOne(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		g, dags := churned(t, r)
		edges := naiveEdges(dags)
		for i := range randomDatasets {
			from, s, limit := fmt.Sprint("x", i), side(r.IntN(2)), r.IntN(12)
			q := Query{From: Ref{Dataset: from}, Direction: []Direction{down: Downstream, up: Upstream}[s], Depth: &limit}
			result := g.Walk(q)
			if result.Unknown == slices.ContainsFunc(edges, func(e [2]string) bool { return e[0] == from || e[1] == from }) {
				t.Fatalf("%s: unknown is %v in %v", from, result.Unknown, edges)
			}
			if result.Unknown {
				continue
			}
			depths := naiveDepths(edges, from, s, func(string) bool { return false })
			want, got := map[string]int{}, map[string]int{}
			for name, depth := range depths {
				bare, isEnd := strings.CutSuffix(name, "$")
				idle := isEnd && s == down && !slices.ContainsFunc(edges, func(e [2]string) bool { return e[0] == name })
				if old, ok := want[bare]; depth <= limit && !idle && (!ok || depth < old) {
					want[bare] = depth
				}
			}
			for _, node := range result.Nodes {
				got[node.Name] = node.Depth
			}
			if !maps.Equal(got, want) || len(got) != len(result.Nodes) {
				t.Fatalf("%s of %s to depth %d in %v:\n got %v\nwant %v", q.Direction, from, limit, edges, result.Nodes, want)
			}

			var bridges Result
			for a := range depths {
				for b := range naiveDepths(edges, a, s, isDataset) {
					if ends := [2]string{a, b}; isDataset(a) && isDataset(b) && a != b {
						bridges.Edges = append(bridges.Edges, Edge{From: ends[s], To: ends[s.opposite()]})
					}
				}
			}
			q.Depth, q.Kinds = nil, []Kind{KindDataset}
			_, gotEdges := shown(g.Walk(q))
			if _, wantEdges := shown(bridges); gotEdges != wantEdges {
				t.Fatalf("%s of %s in %v:\n got %s\nwant %s", q.Direction, from, edges, gotEdges, wantEdges)
			}
		}
	}
}

func TestAWalkByDagIsTheWalkByTaskWithEachTaskAsItsDag(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(7, 8))
	dagOf := func(name string) string { dagName, _, _ := strings.Cut(name, "/"); return dagName }
	for range 100 {
		g, _ := churned(t, r)
		for i := range randomDatasets {
			q := Query{From: Ref{Dataset: fmt.Sprint("x", i)}, Direction: []Direction{Upstream, Downstream, Both}[r.IntN(3)], Depth: new(r.IntN(12))}
			var want Result
			byTask, depths, joined := g.Walk(q), map[string]int{}, map[Edge]bool{}
			for _, node := range byTask.Nodes {
				if old, ok := depths[dagOf(node.Name)]; !ok || node.Depth < old {
					depths[dagOf(node.Name)] = node.Depth
				}
			}
			for name, depth := range depths {
				want.Nodes = append(want.Nodes, Node{Name: name, Depth: depth})
			}
			for _, edge := range byTask.Edges {
				if outer := (Edge{From: dagOf(edge.From), To: dagOf(edge.To)}); outer.From != outer.To && !joined[outer] {
					joined[outer], want.Edges = true, append(want.Edges, outer)
				}
			}
			q.Kinds = []Kind{KindDag, KindDataset}
			nodes, edges := shown(g.Walk(q))
			if wantNodes, wantEdges := shown(want); nodes != wantNodes || edges != wantEdges {
				t.Fatalf("%s of %s:\n got %s | %s\nwant %s | %s", q.Direction, q.From.Dataset, nodes, edges, wantNodes, wantEdges)
			}
		}
	}
}

func TestHistoryLeavesNoTrace(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		g, dags := churned(t, r)
		fresh := New()
		for _, name := range slices.Sorted(maps.Keys(dags)) {
			fresh.Put(dags[name])
		}
		all := g.Dependencies(Filter{})
		var readers sync.WaitGroup
		for name := range dags {
			readers.Go(func() {
				q := Query{From: Ref{Dag: name}, Direction: Both}
				nodes, edges := shown(g.Walk(q))
				if wantNodes, wantEdges := shown(fresh.Walk(q)); nodes != wantNodes || edges != wantEdges {
					t.Errorf("from %s:\n got %s | %s\nwant %s | %s", name, nodes, edges, wantNodes, wantEdges)
				}
				if list := strings.Fields(edges); len(list) != len(slices.Compact(slices.Clone(list))) {
					t.Errorf("from %s, an edge is repeated: %s", name, edges)
				}
				want := slices.DeleteFunc(slices.Clone(all), func(d Dependency) bool { return d.Upstream != name && d.Downstream != name })
				if got := fresh.Dependencies(Filter{Dag: name, Depth: new(1)}); !slices.Equal(got, want) {
					t.Errorf("around %s: got %v, want %v", name, got, want)
				}
			})
		}
		readers.Wait()
		for name := range dags {
			g.Remove(name)
		}
		if len(g.freeNodes) != len(g.nodes) || len(g.freeLinks) != len(g.links) {
			t.Fatalf("%d of %d nodes and %d of %d links are free", len(g.freeNodes), len(g.nodes), len(g.freeLinks), len(g.links))
		}
	}
}

// hasLoop strips edges that begin where no edge ends, until only loops can be left.
func hasLoop(edges [][2]string) bool {
	for size := -1; size != len(edges); {
		size = len(edges)
		rest := slices.Clone(edges)
		edges = slices.DeleteFunc(edges, func(e [2]string) bool {
			return !slices.ContainsFunc(rest, func(other [2]string) bool { return other[1] == e[0] })
		})
	}
	return len(edges) > 0
}

// A change to DAGs without loops is refused exactly if they would then have one.
func TestCheckAgreesWithANaiveSearch(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(5, 6))
	refused := map[Code]int{}
	g, dags := New(), map[string]*dag.Graph{}
	for range 1500 {
		d := randomDag(t, r, r.IntN(randomDags))
		next := maps.Clone(dags)
		next[d.Name] = d

		waits := slices.DeleteFunc(naiveEdges(next), func(e [2]string) bool { return isDataset(e[0]) || isDataset(e[1]) })
		var starts [][2]string
		for name, each := range next {
			if each.OnDatasets != nil {
				starts = append(starts, [2]string{each.OnDatasets.Any[0].Dataset, name})
			}
			for _, task := range each.Tasks {
				for _, uri := range task.Outlets {
					starts = append(starts, [2]string{name, uri})
				}
				if call := task.TriggerDag; call != nil && next[call.Dag] != nil {
					starts = append(starts, [2]string{name, call.Dag})
					i := slices.Index(waits, [2]string{name + "/" + task.Name, call.Dag})
					waits = slices.Delete(waits, i, i+1)
				}
			}
		}

		refusals, _ := g.Check(nil, time.Time{}, []*dag.Graph{d}, nil)
		for code, want := range map[Code]bool{CodeDeadlock: hasLoop(waits), CodeEndlessLoop: hasLoop(starts)} {
			if slices.ContainsFunc(refusals, func(f Finding) bool { return f.Code == code }) != want {
				t.Fatalf("%s should be %v, got %v for %s in %v", code, want, refusals, d.Name, naiveEdges(next))
			}
			if want {
				refused[code]++
			}
		}
		if refusals == nil {
			g.Put(d)
			dags = next
		}
	}
	if refused[CodeDeadlock] < 50 || refused[CodeEndlessLoop] < 50 {
		t.Errorf("too few loops were tried: %v", refused)
	}
}
