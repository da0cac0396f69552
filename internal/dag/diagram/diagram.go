// Package diagram draws a compiled DAG as text, DOT or Mermaid. Equal DAGs give equal drawings.
package diagram

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// Render prints a graph in one of the formats text, dot and mermaid.
func Render(g *dag.Graph, format string) (string, error) {
	r := renderer{graph: g, tasks: map[string][]*dag.Task{}, groups: map[string][]int{}}
	for _, task := range g.Tasks {
		r.tasks[task.Group] = append(r.tasks[task.Group], task)
	}
	for i, group := range g.Groups {
		r.groups[group.Parent] = append(r.groups[group.Parent], i)
	}
	switch strings.ToLower(format) {
	case "text":
		r.text()
	case "dot":
		r.dot()
	case "mermaid":
		r.mermaid()
	default:
		return "", fmt.Errorf("unknown format %q: use text, dot or mermaid", format)
	}
	return r.out.String(), nil
}

type renderer struct {
	graph  *dag.Graph
	tasks  map[string][]*dag.Task // by their group
	groups map[string][]int       // by their parent
	out    strings.Builder
}

func (r *renderer) line(depth int, format string, args ...any) {
	fmt.Fprintf(&r.out, strings.Repeat("  ", depth)+format+"\n", args...)
}

// text lists the tasks in an order in which they can run, each with what it waits for.
func (r *renderer) text() {
	r.line(0, "%s", r.graph.Name)
	for _, task := range r.graph.Tasks {
		var upstream []string
		for _, up := range task.Upstream {
			if label := task.Labels[up.Name]; label != "" {
				upstream = append(upstream, fmt.Sprintf("%s %q", up.Name, label))
			} else {
				upstream = append(upstream, up.Name)
			}
		}
		if upstream == nil {
			r.line(1, "%s (%s)", task.Name, traits(task))
		} else {
			r.line(1, "%s (%s) <- %s", task.Name, traits(task), strings.Join(upstream, ", "))
		}
	}
}

func traits(task *dag.Task) string {
	words := task.Kind()
	for _, trait := range []struct {
		holds bool
		word  string
	}{
		{task.Expand != nil, "mapped"}, {task.Branch, "branch"}, {task.ShortCircuit, "short_circuit"},
		{task.Setup, "setup"}, {task.Teardown, "teardown"},
		{task.TriggerRule != dag.AllSuccess && !task.Teardown, string(task.TriggerRule)},
	} {
		if trait.holds {
			words += ", " + trait.word
		}
	}
	return words
}

// nest prints the tasks and groups inside a group, each group between the line that open gives and end.
func (r *renderer) nest(group string, depth int, node func(*dag.Task) string, open func(i int, name string) string, end string) {
	for _, task := range r.tasks[group] {
		r.line(depth, "%s", node(task))
	}
	for _, i := range r.groups[group] {
		name := r.graph.Groups[i].Name
		r.line(depth, "%s", open(i, name))
		r.nest(name, depth+1, node, open, end)
		r.line(depth, "%s", end)
	}
}

func (r *renderer) edges(edge func(up, down *dag.Task, label string) string) {
	for _, down := range r.graph.Tasks {
		for _, up := range down.Upstream {
			r.line(1, "%s", edge(up, down, down.Labels[up.Name]))
		}
	}
}

func (r *renderer) dot() {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)
	quoted := func(text string) string {
		return `"` + strings.Map(func(c rune) rune {
			if unicode.IsControl(c) {
				return ' '
			}
			return c
		}, escaper.Replace(text)) + `"`
	}
	r.line(0, "digraph %s {", quoted(r.graph.Name))
	r.line(1, "rankdir=LR;")
	r.line(1, "node [shape=box, style=rounded];")
	r.nest("", 1,
		func(task *dag.Task) string {
			return fmt.Sprintf("%s [tooltip=%s];", quoted(task.Name), quoted(traits(task)))
		},
		func(i int, name string) string {
			return fmt.Sprintf("subgraph cluster_%d { label=%s;", i, quoted(name))
		}, "}")
	r.edges(func(up, down *dag.Task, label string) string {
		if label != "" {
			label = " [label=" + quoted(label) + "]"
		}
		return quoted(up.Name) + " -> " + quoted(down.Name) + label + ";"
	})
	r.line(0, "}")
}

// mermaid numbers its nodes, since a task may be named after a keyword such as end.
func (r *renderer) mermaid() {
	r.line(0, "flowchart LR")
	r.nest("", 1,
		func(task *dag.Task) string { return fmt.Sprintf("t%d[%s]", task.Index, mermaidText(task.Name)) },
		func(i int, name string) string { return fmt.Sprintf("subgraph g%d[%s]", i, mermaidText(name)) }, "end")
	r.edges(func(up, down *dag.Task, label string) string {
		if label != "" {
			label = "|" + mermaidText(label) + "|"
		}
		return fmt.Sprintf("t%d -->%s t%d", up.Index, label, down.Index)
	})
}

func mermaidText(text string) string {
	var out strings.Builder
	for _, c := range text {
		if syntax.IsNameRune(c) || c == ' ' {
			out.WriteRune(c)
		} else {
			fmt.Fprintf(&out, "#%d;", c)
		}
	}
	return `"` + out.String() + `"`
}
