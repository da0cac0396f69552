// Package renames says where the former names of DAGs and tasks lead. It is pure.
//
// A rename rewrites no history, so its cost does not depend on any. A DAG's row takes the new name, and its stored versions
// and those of other DAGs keep the names that they were written with. Follow puts the present names into a version's graph
// as it is compiled, so that no other package sees a DAG's former name. A run keeps the task names of its own version:
// code that goes from one version to another must look them up with Graph.Follow or Graph.Members.
package renames

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/lineage"
)

// Code is that of the warnings about renames.
const Code lineage.Code = "RENAMED"

// Names is the former names of all DAGs. It never changes once built.
type Names struct {
	former  map[string]api.FormerNames // by present name
	present map[string]string          // by former name
	ever    map[string]bool            // every name that one of these DAGs has had
}

// New returns the Names of the DAGs that have any, which are given by their present names.
func New(former map[string]api.FormerNames) *Names {
	n := &Names{former: former, present: map[string]string{}, ever: map[string]bool{}}
	for name, was := range former {
		for _, old := range was.Dags {
			n.present[old] = name
		}
		for _, one := range slices.Concat([]string{name}, was.Dags, was.Released) {
			n.ever[one] = true
		}
	}
	return n
}

// With returns the Names as they would be if some DAGs had these former names, and had given up any of them that is a key now.
func (n *Names) With(changed map[string]api.FormerNames) *Names {
	former := map[string]api.FormerNames{}
	maps.Copy(former, n.former)
	for _, was := range changed {
		for _, old := range was.Dags {
			delete(former, old)
		}
	}
	maps.Copy(former, changed)
	return New(former)
}

// Dag returns the present name of the DAG that a name leads to.
func (n *Names) Dag(name string) string { return cmp.Or(n.present[name], name) }

// Of returns the former names of the DAG with this present name.
func (n *Names) Of(name string) api.FormerNames { return n.former[name] }

// AllOfTask lists the names that a task has had, in a DAG with these former names or with none.
func AllOfTask(former *api.FormerNames, task string) []string {
	if former == nil {
		return []string{task}
	}
	names := []string{cmp.Or(former.Tasks[task], task)}
	for old, latest := range former.Tasks {
		if latest == names[0] {
			names = append(names, old)
		}
	}
	return names
}

// Touches reports whether Follow may change a graph, or may have.
func (n *Names) Touches(g *dag.Graph) (touched bool) {
	if len(n.ever) == 0 {
		return false
	}
	eachLink(g, func(dagName *string, _ ...*string) { touched = touched || n.ever[*dagName] })
	return touched || n.ever[g.Name]
}

// Link is a mention of a DAG, or of a task as DAG/TASK, by a former name.
type Link struct{ Written, Present, Dag string }

// Follow puts the present names into a graph that no one else has yet, and returns the links that had others.
// name is the present name of the graph's own DAG.
func (n *Names) Follow(g *dag.Graph, name string) (outdated []Link) {
	note := func(link Link) {
		if link.Written != link.Present && !slices.Contains(outdated, link) {
			outdated = append(outdated, link)
		}
	}
	eachLink(g, func(dagName *string, tasks ...*string) {
		target := n.Dag(*dagName)
		if *dagName == g.Name { // even if another DAG has taken that name since
			target = name
		}
		note(Link{*dagName, target, target})
		*dagName = target
		for _, task := range tasks {
			latest := cmp.Or(n.former[target].Tasks[*task], *task)
			note(Link{target + "/" + *task, target + "/" + latest, target})
			*task = latest
		}
	})
	g.Name, g.Names = name, dag.Names{Former: n.former[name].Dags, Tasks: followTasks(g, n.former[name].Tasks)}
	return outdated
}

// followTasks returns a graph's Names.Tasks, and tells its tasks their latest names.
func followTasks(g *dag.Graph, latest map[string]string) map[string]string {
	here := map[string]string{} // by latest name
	for _, old := range slices.Sorted(maps.Keys(latest)) {
		name := latest[old]
		if has(g, name) {
			here[name] = name
		} else if has(g, old) {
			here[name] = old
		}
		if task := g.Task(old); task != nil {
			task.RenamedTo = name
		}
	}
	aliases := map[string]string{}
	for old, name := range latest {
		for _, other := range [...]string{old, name} {
			if here[name] != "" && !has(g, other) {
				aliases[other] = here[name]
			}
		}
	}
	return aliases
}

func has(g *dag.Graph, name string) bool { return g.Task(name) != nil || g.Group(name) != nil }

// eachLink visits every place in which a graph names a DAG, with the names of that DAG's tasks and groups there.
func eachLink(g *dag.Graph, visit func(dagName *string, tasks ...*string)) {
	needs := func(all []dag.Need) {
		for i := range all {
			if all[i].Dag != "" {
				visit(&all[i].Dag, &all[i].Task)
			}
		}
	}
	needs(g.Needs)
	for _, task := range g.Tasks {
		needs(task.Needs)
		switch {
		case task.WaitFor != nil:
			names := make([]*string, len(task.WaitFor.Tasks))
			for i := range names {
				names[i] = &task.WaitFor.Tasks[i]
			}
			visit(&task.WaitFor.Dag, names...)
		case task.TriggerDag != nil:
			visit(&task.TriggerDag.Dag)
		case task.Airflow != nil:
			visit(&task.Airflow.WaitsFor)
			visit(&task.Airflow.Triggers)
		}
	}
}

// Warning words an outdated link of a DAG. visible says which DAGs its reader may see.
func (l Link) Warning(dagName string, visible func(string) bool) lineage.Finding {
	message := fmt.Sprintf("DAG %q names %q, which is now %q: the link follows it, but should be updated", dagName, l.Written, l.Present)
	if visible != nil && !visible(l.Dag) {
		message = fmt.Sprintf("DAG %q names a DAG or a task that has been renamed, and that you may not view: the link follows it", dagName)
	}
	return lineage.Finding{Code: Code, Dag: dagName, Message: message}
}
