package main

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/checking"
	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

// directions are the ways that a walk goes: those asked for, or else both.
type directions struct {
	up, down bool
	marks    map[string]string // what is wrong with some nodes, by their lines
}

func directionFlags(cmd *cobra.Command) *directions {
	d := new(directions)
	cmd.Flags().BoolVar(&d.up, "upstream", false, "only what it depends on")
	cmd.Flags().BoolVar(&d.down, "downstream", false, "only what depends on it")
	return d
}

// arrow is an edge of a graph, from upstream to downstream. Its ends are the nodes' lines, so no two nodes may have the same.
type arrow struct{ from, to, label string }

// walk is one direction's answer: the value for --json, and what a tree is made of.
type walk struct {
	value     any
	starts    []string
	arrows    []arrow
	truncated bool
}

func linksOf(arrows []arrow, direction client.Direction) map[string][]ui.Link {
	links := map[string][]ui.Link{}
	for _, a := range arrows {
		if direction == client.DirectionUpstream {
			a.from, a.to = a.to, a.from
		}
		links[a.from] = append(links[a.from], ui.Link{To: a.to, Parts: ui.Row{a.to, ui.Faint(cli.TextIf(a.label != "", "("+a.label+")"))}})
	}
	return links
}

// show prints a tree for each direction.
func (d *directions) show(s *cli.Session, ask func(client.Direction) (walk, error)) error {
	values, truncated := map[string]any{}, false
	var tree []ui.Branch
	for i, direction := range []client.Direction{client.DirectionUpstream, client.DirectionDownstream} {
		if wanted := []bool{d.up, d.down}[i]; !wanted && d.up != d.down {
			continue
		}
		found, err := ask(direction)
		if err != nil {
			return err
		}
		way, links := strings.ToLower(string(direction)), linksOf(found.arrows, direction)
		values[way], truncated = found.value, truncated || found.truncated
		var roots []ui.Link
		for _, start := range found.starts {
			roots = append(roots, ui.Link{To: start, Parts: ui.Row{ui.Bold(start), ui.Faint(cli.TextIf(len(links[start]) == 0, "has nothing ") + way)}})
		}
		for _, some := range append(slices.Collect(maps.Values(links)), roots) {
			for i, link := range some {
				if mark := d.marks[link.To]; mark != "" {
					some[i].Parts = append(link.Parts, ui.Bad(mark))
				}
			}
		}
		tree = append(tree, ui.Unfold(roots, links)...)
	}
	return s.Show(values, func() {
		s.Out.Tree(tree)
		remarkTruncated(s, truncated)
	})
}

func lineageCommand() *cobra.Command {
	cmd := cli.NewCommand("lineage NODE [NODE]", "Show what lies upstream and downstream, or the path between two things",
		"lineage demo://report --upstream", "lineage hello/count --kind dataset", "lineage hello demo://report", "lineage postgres://db/shop.orders --column total")
	cmd.Long = "Shows what lies upstream and downstream of a node, or a shortest path between two. A node that ends in … is unfolded elsewhere.\n" + cli.NodeHelp
	ways, depth := directionFlags(cmd), depthFlag(cmd, "edges")
	kindNames := cmd.Flags().StringSlice("kind", nil, "show only these, and bridge the others: "+cli.JoinEnum(client.AllLineageKind, ", "))
	column := cmd.Flags().String("column", "", "follow this column of a dataset")
	asOfText := cmd.Flags().String("as-of", "", "show the graph as it was at this date or time")
	cli.CompleteFlag(cmd, "kind", cli.JoinEnum(client.AllLineageKind, "|"))
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		kinds, err := cli.ReadEnums("--kind", *kindNames, client.AllLineageKind)
		if err != nil {
			return err
		}
		asOf, err := cli.ReadDate("--as-of", *asOfText, time.Local)
		if err != nil {
			return err
		} else if asOf != nil && (*column != "" || len(args) > 1) {
			return cli.Usagef("--as-of takes one node, and no --column")
		} else if *column != "" {
			return ways.show(s, func(direction client.Direction) (walk, error) {
				return walkColumns(s, args[0], *column, direction, cli.IfGiven(s, "depth", depth))
			})
		}
		from, err := s.FindNode(args[0])
		if err != nil {
			return err
		} else if len(args) > 1 {
			return showPath(s, from, args)
		}
		if asOf == nil {
			if ways.marks, err = checking.Marks(s); err != nil {
				return err
			}
		}
		return ways.show(s, func(direction client.Direction) (walk, error) {
			answer, err := client.GetLineageAsOf(s.Ctx, s.API, from, direction, cli.IfGiven(s, "depth", depth), kinds, asOf)
			return lineageWalk(args[0], from, answer.Lineage, direction), err
		})
	})
}

// lineageLines returns what to call a node. It adds the kind to a name that several share, as a DAG and a dataset may.
func lineageLines(nodes []client.LineageNodesLineageNode) func(client.LineageKind, string) string {
	kinds, shared := map[string]client.LineageKind{}, map[string]bool{}
	for _, node := range nodes {
		kind, seen := kinds[node.Name]
		kinds[node.Name], shared[node.Name] = node.Kind, shared[node.Name] || seen && kind != node.Kind
	}
	return func(kind client.LineageKind, name string) string {
		return name + cli.TextIf(shared[name], " ["+strings.ToLower(string(kind))+"]")
	}
}

func kindOf(ref client.LineageRef) client.LineageKind {
	switch {
	case ref.Dataset != nil:
		return client.LineageKindDataset
	case ref.Job != nil:
		return client.LineageKindJob
	case ref.Task != nil:
		return client.LineageKindTask
	}
	return client.LineageKindDag
}

// lineageWalk hangs from the start whatever no edge leads to: the start may be a group, or of a kind that is not shown.
func lineageWalk(name string, from client.LineageRef, lineage client.Lineage, direction client.Direction) walk {
	if i := slices.IndexFunc(lineage.Nodes, func(n client.LineageNodesLineageNode) bool { return n.Depth == 0 && from.Dataset != nil }); i >= 0 {
		name = lineage.Nodes[i].Name // as the server spells it
	}
	lineOf := lineageLines(append(slices.Clip(lineage.Nodes), client.LineageNodesLineageNode{Kind: kindOf(from), Name: name}))
	start := lineOf(kindOf(from), name)
	found := walk{value: lineage, starts: []string{start}, truncated: lineage.Truncated}
	depths, reached := map[string]int{}, map[string]bool{start: true}
	for _, node := range lineage.Nodes {
		depths[lineOf(node.Kind, node.Name)] = node.Depth
	}
	for _, edge := range lineage.Edges {
		near, far := lineOf(edge.FromKind, edge.From), lineOf(edge.ToKind, edge.To)
		found.arrows = append(found.arrows, arrow{near, far, cli.TextIf(slices.Contains(crossings, edge.Kind), strings.ToLower(string(edge.Kind)))})
		if direction == client.DirectionUpstream {
			near, far = far, near
		}
		reached[far] = reached[far] || depths[near] < depths[far]
	}
	for _, node := range lineage.Nodes {
		if line := lineOf(node.Kind, node.Name); !reached[line] && direction == client.DirectionUpstream {
			found.arrows = append(found.arrows, arrow{from: line, to: start})
		} else if !reached[line] {
			found.arrows = append(found.arrows, arrow{from: start, to: line})
		}
	}
	return found
}

// crossings are the kinds of edge that the names at their ends do not explain.
var crossings = []client.EdgeKind{client.EdgeKindTrigger, client.EdgeKindSensor, client.EdgeKindNeeds}

func walkColumns(s *cli.Session, dataset, column string, direction client.Direction, depth *int) (walk, error) {
	answer, err := client.GetColumnLineage(s.Ctx, s.API, dataset, column, direction, depth)
	found := walk{value: answer.ColumnLineage, truncated: answer.ColumnLineage.Truncated}
	name := func(dataset, column string) string { return strings.TrimSpace(dataset + " " + column) }
	for _, node := range answer.ColumnLineage.Nodes {
		if node.Depth == 0 {
			found.starts = append(found.starts, name(node.Dataset, node.Column))
		}
	}
	if found.starts == nil {
		found.starts = []string{name(dataset, column)}
	}
	for _, edge := range answer.ColumnLineage.Edges {
		found.arrows = append(found.arrows, arrow{name(edge.FromDataset, edge.FromColumn), name(edge.ToDataset, edge.ToColumn), edge.Job})
	}
	return found, err
}

func showPath(s *cli.Session, from client.LineageRef, names []string) error {
	to, err := s.FindNode(names[1])
	if err != nil {
		return err
	}
	answer, err := client.GetLineagePath(s.Ctx, s.API, from, to)
	if err != nil {
		return err
	} else if len(answer.LineagePath.Nodes) == 0 {
		return cli.NotFoundf("no path joins %s and %s", names[0], names[1])
	}
	return s.Show(answer.LineagePath, func() {
		lineOf := lineageLines(answer.LineagePath.Nodes)
		for i, node := range answer.LineagePath.Nodes {
			s.Out.Sayf("%s%s", ui.Faint(cli.TextIf(i > 0, "→ ")), lineOf(node.Kind, node.Name))
		}
	})
}

func depsCommand() *cobra.Command {
	cmd := cli.NewCommand("deps [DAG]", "Show which DAGs start, or are waited for by, which", "deps", "deps report --upstream")
	ways, depth := directionFlags(cmd), depthFlag(cmd, "DAGs")
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		ask := func(direction client.Direction) (walk, error) {
			answer, err := client.ListDagDependencies(s.Ctx, s.API, cli.NilIfZero(cli.Arg(args, 0)), direction, cli.IfGiven(s, "depth", depth))
			found := walk{value: answer.DagDependencies, starts: args}
			for _, d := range answer.DagDependencies {
				found.arrows = append(found.arrows, arrow{d.Upstream.Name, d.Downstream.Name, strings.TrimSpace(strings.ToLower(string(d.Kind)) + " " + d.Via)})
			}
			return found, err
		}
		if len(args) > 0 {
			if _, err := s.FindDag(args[0]); err != nil {
				return err
			}
			return ways.show(s, ask)
		}
		all, err := ask(client.DirectionBoth)
		if err != nil {
			return err
		}
		return s.Show(all.value, func() {
			links := linksOf(all.arrows, client.DirectionDownstream)
			s.Out.Tree(ui.Unfold(sources(links), links))
			if len(links) == 0 {
				s.Stderr.Sayf("No DAG depends on another.")
			}
		})
	})
}

// sources returns nodes from which all are reached: those that nothing leads to, and one of each loop that is left.
func sources(links map[string][]ui.Link) (roots []ui.Link) {
	led, reached := map[string]bool{}, map[string]bool{}
	for _, out := range links {
		for _, link := range out {
			led[link.To] = true
		}
	}
	var reach func(string)
	reach = func(name string) {
		if !reached[name] {
			reached[name] = true
			for _, link := range links[name] {
				reach(link.To)
			}
		}
	}
	names := slices.Sorted(maps.Keys(links))
	for _, inLoop := range []bool{false, true} {
		for _, name := range names {
			if led[name] == inLoop && !reached[name] {
				roots = append(roots, ui.Link{To: name, Parts: ui.Row{ui.Bold(name)}})
				reach(name)
			}
		}
	}
	return roots
}
