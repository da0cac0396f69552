package dag

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// TaskRename says that a task or a group had another name: the first of From that its DAG is known to have had, or else From[0].
type TaskRename struct {
	From []string // full names
	To   string
}

// Names is what later renames have made of a stored version's names. Package renames fills it in; it is empty in a Definition.
type Names struct {
	Former []string          // the earlier names of the DAG that still lead to it
	Tasks  map[string]string // from the names that tasks and groups have in other versions, to those that they have in this one
}

// Follow returns the name that this version has for a task or a group of another version of its DAG.
func (g *Graph) Follow(name string) string { return cmp.Or(g.Names.Tasks[name], name) }

// AllNames lists the names by which documents may refer to the DAG, its present one first.
func (g *Graph) AllNames() []string { return append([]string{g.Name}, g.Names.Former...) }

// HasOtherNames reports whether a task of this version is called something else in another.
func (g *Graph) HasOtherNames(name string) bool {
	for _, here := range g.Names.Tasks {
		if here == name {
			return true
		}
	}
	return false
}

// LatestName returns what the task is called in its DAG's latest version.
func (t *Task) LatestName() string { return cmp.Or(t.RenamedTo, t.Name) }

// renames reads renamed_from in a group and at any depth of it. If the group has been renamed, so have its members,
// whose names used to begin with one of formerPrefixes.
func (c *compiler) renames(group *member, formerPrefixes []string) {
	for _, m := range group.children {
		old := strings.TrimSpace(m.RenamedFrom)
		var from, inner []string
		for _, prefix := range formerPrefixes {
			from = append(from, prefix+cmp.Or(old, string(m.Name)))
		}
		if old != "" {
			c.checkName(m.src.At("renamed_from"), old)
			from = distinct(append(from, group.prefix+old, old))
		}
		from = slices.DeleteFunc(from, func(name string) bool { return c.byName[name] != nil })
		if len(from) > 0 {
			c.graph.TaskRenames = append(c.graph.TaskRenames, TaskRename{From: from, To: m.fullName})
		} else if old != "" {
			c.report(m.src.At("renamed_from"), "%s is still the name of a task or a group, which keeps its history: remove renamed_from", syntax.Quote(old))
		}
		for i := 0; i < len(from) && m.prefix != ""; i++ {
			inner = append(inner, from[i]+".")
		}
		c.renames(m, inner)
	}
}

func (c *compiler) checkRenames(root *member) {
	if c.graph.RenamedFrom != "" && c.graph.RenamedFrom == c.graph.Name {
		c.report(c.doc.src.At("renamed_from"), "renamed_from is the DAG's own name: give the name that it had before")
	}
	c.renames(root, nil)
	taken := map[string]string{}
	for _, rename := range c.graph.TaskRenames {
		if other := taken[rename.From[0]]; other != "" {
			c.report(c.doc.src.At("tasks"), "%s and %s are both renamed from %s: only one can have its history",
				syntax.Quote(other), syntax.Quote(rename.To), syntax.Quote(rename.From[0]))
		}
		taken[rename.From[0]] = rename.To
	}
}
