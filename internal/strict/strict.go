// Package strict finds, in a DAG that is valid, what would fail only once it runs: files that are not there, names that nothing
// gives a value, and scripts that bash cannot parse. It is for validate --strict.
//
// It looks at this machine's files, so it judges only those beside the DAG file: an absolute path may exist on runners alone.
// It runs nothing of a DAG's.
package strict

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/shape"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/template"
)

// Checker remembers what many DAGs share. Its zero value works.
type Checker struct {
	scripts map[string]*script // by their outlines
}

// inspection is the check of one DAG.
type inspection struct {
	*Checker
	graph    *dag.Graph
	dir      string // of its file; empty if it has none
	findings []syntax.Finding
	inFiles  dag.Problems // those in a .sql file
}

// Check returns the problems of a document from a file, whose path may be empty.
func (c *Checker) Check(path string, doc dag.Expanded) dag.Problems {
	in := &inspection{Checker: c, graph: doc.Graph}
	if path != "" {
		in.dir = filepath.Dir(path)
	}
	in.walk(doc.Root, dag.Model.Dag, place{task: &dag.Task{}})
	if in.findings == nil {
		return in.inFiles
	}
	return append(syntax.Locate(doc.Root, doc.Graph.Name, in.findings, doc.Files), in.inFiles...)
}

func (in *inspection) report(n *syntax.Node, format string, args ...any) {
	if len(in.findings) < syntax.MaxProblems {
		in.findings = append(in.findings, syntax.Finding{Place: n, Message: fmt.Sprintf(format, args...)})
	}
}

// place is where in a DAG a field stands.
type place struct {
	task   *dag.Task // for a key of a group or of the DAG, one that has only its Group
	prefix string    // of the names of tasks
}

// walk visits the fields of a struct of the model, or of each in a list.
func (in *inspection) walk(n *syntax.Node, typ reflect.Type, at place) {
	keys := shape.Of(typ)
	for _, one := range n.Items {
		here := at
		if typ == dag.Model.Item {
			here = in.enter(one, at)
		}
		if one.IsScalar() && keys.Short != nil {
			in.field(one, typ, keys.Short, here)
		}
		for key, value := range one.Pairs {
			if f := keys.ByKey[key.Text]; f != nil {
				in.field(value, typ, f, here)
			}
		}
	}
}

func (in *inspection) enter(item *syntax.Node, outer place) place {
	name := outer.prefix + item.At("name").Text
	if task := in.graph.Task(name); task != nil {
		return place{task, outer.prefix}
	}
	inner := place{&dag.Task{Group: name}, name + "."}
	if slices.Contains([]string{"false", "no", "off"}, strings.ToLower(item.At("prefix").Text)) {
		inner.prefix = ""
	}
	return inner
}

func (in *inspection) field(n *syntax.Node, owner reflect.Type, f *shape.Field, at place) {
	typ := f.Type
	for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
		typ = typ.Elem()
	}
	switch {
	case n.Kind == syntax.Null:
	case f.Key == "expand":
		in.templates(n, at)
	case typ.Kind() == reflect.Struct:
		in.walk(n, typ, at)
	case f.Template == "expression" && !template.HasMarkers(n.Text):
		in.names("{{ "+n.Text+" }}", at, func(_ int, message string) { in.report(n, "%s", message) })
	case f.Template == "bash":
		in.templates(n, at)
		in.script(n, at)
	default:
		if f.Template != "" {
			in.templates(n, at)
		}
		in.file(n, owner, f.Key, at)
	}
}

// templates checks the texts at any depth of n.
func (in *inspection) templates(n *syntax.Node, at place) {
	for i := range n.Children {
		if n.Kind == syntax.List || i%2 == 1 {
			in.templates(&n.Children[i], at)
		}
	}
	in.names(n.Text, at, func(line int, message string) {
		if line > 0 {
			message = fmt.Sprintf("line %d of the template: %s", line, message)
		}
		in.report(n, "%s", message)
	})
}

// names checks the params, the keys of item and the tasks that a template reads.
func (in *inspection) names(source string, at place, report func(line int, message string)) {
	if !template.HasMarkers(source) {
		return
	}
	reads, _ := template.Reads(source) // the template has been checked
	for _, read := range reads.Params {
		if !slices.ContainsFunc(in.graph.Params, func(p dag.Param) bool { return p.Name == read.Name }) {
			known := namesOf(in.graph.Params, func(p dag.Param) string { return p.Name })
			report(read.Line, fmt.Sprintf("the DAG has no param %s%s: add it to params, or give it a default here", syntax.Quote(read.Name), syntax.DidYouMean(read.Name, known)))
		}
	}
	for _, read := range reads.Item {
		if fault := itemFault(at.task, read.Name); fault != "" {
			report(read.Line, fault)
		}
	}
	for _, read := range reads.Tasks {
		if fault := in.xcomFault(at.task, read.Name); fault != "" {
			report(read.Line, fault)
		}
	}
}

// itemFault says why a task has no such key in item, or returns "".
func itemFault(task *dag.Task, key string) string {
	switch {
	case task.Name == "": // a default, which may be meant for the tasks that are mapped
		return ""
	case task.Expand == nil:
		return fmt.Sprintf("the task has no expand, so it has no item.%s: an entry of for_each is called each", key)
	case slices.ContainsFunc(task.Expand.Axes, func(axis dag.Axis) bool { return axis.Name == key }):
		return ""
	}
	known := namesOf(task.Expand.Axes, func(axis dag.Axis) string { return axis.Name })
	return fmt.Sprintf("the task's expand has no key %s%s", syntax.Quote(key), syntax.DidYouMean(key, known))
}

// xcomFault says why a task should not pull an XCom by this name, or returns "".
func (in *inspection) xcomFault(task *dag.Task, name string) string {
	if in.graph.Task(name) != nil || len(plan.Nearest(in.graph, task, name)) == 1 {
		return ""
	}
	for _, rename := range in.graph.TaskRenames {
		if slices.Contains(rename.From, name) {
			return fmt.Sprintf("xcom_pull names %s, which is now %s: update it", syntax.Quote(name), syntax.Quote(rename.To))
		}
	}
	known := namesOf(in.graph.Tasks, func(t *dag.Task) string { return t.Name })
	return fmt.Sprintf("xcom_pull names %s, which is not a task of the DAG%s", syntax.Quote(name), syntax.DidYouMean(name, known))
}

func namesOf[T any](items []T, name func(T) string) func(func(string) bool) {
	return func(yield func(string) bool) {
		for _, item := range items {
			if !yield(name(item)) {
				return
			}
		}
	}
}
