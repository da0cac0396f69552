// Package dagdiff says how documents differ from the registered DAGs, and what lies downstream of the differences.
// It uses no database, clock or network.
package dagdiff

import (
	"cmp"
	"slices"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/sets"
)

// Change is what happens to a task or an edge.
type Change string

// The changes.
const (
	Added   Change = "ADDED"
	Removed Change = "REMOVED"
	Changed Change = "CHANGED"
)

// Diff is how some documents differ from the registered DAGs.
type Diff struct {
	Dags       []Dag
	Downstream Downstream
	Truncated  bool
}

// Dag is how one document differs.
type Dag struct {
	Name     string
	IsNew    bool
	Settings []Setting
	Tasks    []Task
	Edges    []Edge
}

// Setting is a value that differs. It is empty where it is not set.
type Setting struct{ Name, Before, After string }

// Task is a task that differs.
type Task struct {
	Name     string
	Change   Change
	Settings []Setting
}

// Edge is an edge that is added or removed.
type Edge struct {
	Change Change
	Edge   lineage.Edge
}

// Compare returns how after differs from before, which is nil for a new DAG. Only their Graph and Canonical are read.
func Compare(before, after *dag.Definition) (Dag, error) {
	diff := Dag{Name: after.Graph.Name, IsNew: before == nil}
	if diff.IsNew {
		before = &dag.Definition{Graph: &dag.Graph{Name: diff.Name}, Canonical: []byte("{}")}
	}
	old, err := dagSettings(before.Canonical)
	if err != nil {
		return diff, err
	}
	updated, err := dagSettings(after.Canonical)
	if err != nil {
		return diff, err
	}
	diff.Settings = differences(old, updated)
	oldEdges, newEdges := lineage.EdgesOf(before.Graph), lineage.EdgesOf(after.Graph)
	diff.Edges = slices.Concat(missingFrom(newEdges, oldEdges, Removed), missingFrom(oldEdges, newEdges, Added))
	diff.Tasks = compareTasks(before.Graph, after.Graph, len(diff.Edges) > 0)
	return diff, nil
}

func missingFrom(others, edges []lineage.Edge, change Change) (missing []Edge) {
	known := sets.Of(others)
	for _, edge := range edges {
		if !known[edge] {
			known[edge], missing = true, append(missing, Edge{change, edge})
		}
	}
	return missing
}

func compareTasks(before, after *dag.Graph, edgesDiffer bool) (tasks []Task) {
	renamed, kept := map[string]*dag.Task{}, map[*dag.Task]bool{} // the old task, by its new name
	for _, rename := range after.TaskRenames {
		at := slices.IndexFunc(rename.From, func(name string) bool { return before.Task(name) != nil })
		if at >= 0 && before.Task(rename.To) == nil && after.Task(rename.To) != nil {
			renamed[rename.To] = before.Task(rename.From[at])
			kept[renamed[rename.To]] = true
		}
	}
	for _, task := range before.Tasks {
		if after.Task(task.Name) == nil && !kept[task] {
			tasks = append(tasks, Task{Name: task.Name, Change: Removed})
		}
	}
	for _, task := range after.Tasks {
		old := cmp.Or(before.Task(task.Name), renamed[task.Name])
		if old == nil {
			tasks = append(tasks, Task{Name: task.Name, Change: Added})
			continue
		}
		settings := differences(taskSettings(before, old), taskSettings(after, task))
		// A priority is summed along the edges, so one new edge would show as a change to every task before it.
		settings = slices.DeleteFunc(settings, func(s Setting) bool { return edgesDiffer && s.Name == "priority" })
		if old.Name != task.Name {
			settings = append(settings, Setting{Name: "name", Before: string(jsontext.Must(old.Name)), After: string(jsontext.Must(task.Name))})
		}
		if len(settings) > 0 {
			tasks = append(tasks, Task{task.Name, Changed, settings})
		}
	}
	return tasks
}

// Limits on a Diff.
const (
	maxChanges    = 10_000
	maxValueBytes = 16 << 20
)

// Bound leaves out the changes that are past the limits. Every DAG stays listed.
func (d *Diff) Bound() {
	changes, bytes := 0, 0
	full := func(size int) bool {
		changes, bytes = changes+1, bytes+size
		over := changes > maxChanges || bytes > maxValueBytes
		d.Truncated = d.Truncated || over
		return over
	}
	fullWith := func(s Setting) bool { return full(len(s.Before) + len(s.After)) }
	for i := range d.Dags {
		one := &d.Dags[i]
		one.Settings = slices.DeleteFunc(one.Settings, fullWith)
		one.Tasks = slices.DeleteFunc(one.Tasks, func(Task) bool { return full(0) })
		for j := range one.Tasks {
			one.Tasks[j].Settings = slices.DeleteFunc(one.Tasks[j].Settings, fullWith)
		}
		one.Edges = slices.DeleteFunc(one.Edges, func(Edge) bool { return full(0) })
	}
}
