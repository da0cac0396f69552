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

// Limits on what one DAG remembers.
const (
	maxDagNames  = 100
	maxTaskNames = 100_000
)

// Next returns a DAG's former names once it has a new version. before is its last version, or nil.
func Next(was api.FormerNames, before, after *dag.Graph) (next api.FormerNames, _ error) {
	olds := []string{after.RenamedFrom}
	if before != nil {
		olds = append(olds, before.Name)
	}
	next.Dags = slices.Clone(was.Dags)
	for _, old := range olds {
		if old != "" && !slices.Contains(next.Dags, old) {
			next.Dags = append(next.Dags, old)
		}
	}
	next.Dags = slices.DeleteFunc(next.Dags, func(old string) bool { return old == after.Name })
	next.Released = was.Released
	var err error
	if next.Tasks, err = nextTasks(was.Tasks, before, after); err != nil {
		return next, err
	}
	if len(next.Dags)+len(next.Released) > maxDagNames || len(next.Tasks) > maxTaskNames {
		return next, fmt.Errorf("DAG %s may have %d former names, and %d of tasks", after.Name, maxDagNames, maxTaskNames)
	}
	return next, nil
}

func nextTasks(was map[string]string, before, after *dag.Graph) (map[string]string, error) {
	known := func(name string) bool { return was[name] != "" || before != nil && has(before, name) }
	tasks, moved := map[string]string{}, map[string]string{}
	for _, rename := range after.TaskRenames {
		old := rename.From[max(slices.IndexFunc(rename.From, known), 0)]
		latest := cmp.Or(was[old], old)
		if latest != rename.To && (has(after, latest) || moved[latest] != "") {
			return nil, fmt.Errorf("in DAG %s, %q cannot be renamed from %q, whose history %q has: remove renamed_from",
				after.Name, rename.To, old, cmp.Or(moved[latest], latest))
		}
		moved[latest], tasks[latest] = rename.To, rename.To
	}
	for _, old := range slices.Sorted(maps.Keys(was)) {
		if latest := was[old]; has(after, old) && !has(after, latest) && moved[latest] == "" { // the edit that renamed it has been undone
			moved[latest], tasks[latest] = old, old
		}
	}
	for old, latest := range was {
		tasks[old] = cmp.Or(moved[latest], latest)
	}
	maps.DeleteFunc(tasks, func(old, _ string) bool { return has(after, old) }) // a name that is in use leads nowhere else
	return tasks, nil
}

// Same reports whether two records of former names mean the same.
func Same(a, b api.FormerNames) bool {
	return slices.Equal(a.Dags, b.Dags) && slices.Equal(a.Released, b.Released) && maps.Equal(a.Tasks, b.Tasks)
}

// Release returns the former names of a DAG once another has taken one of them.
func Release(was api.FormerNames, name string) api.FormerNames {
	was.Dags = slices.DeleteFunc(slices.Clone(was.Dags), func(old string) bool { return old == name })
	if !slices.Contains(was.Released, name) {
		was.Released = append(slices.Clone(was.Released), name)
	}
	return was
}

// StillDefined is the refusal of a DAG that is renamed from one whose document is still there.
func StillDefined(name, old string) string {
	return fmt.Sprintf("DAG %s is renamed from %s, which is still defined: remove either %s or renamed_from", name, old, old)
}

// ClaimedTwice is the refusal of a DAG that is renamed from the same one as another.
func ClaimedTwice(name, other, old string) string {
	return fmt.Sprintf("DAGs %s and %s are both renamed from %s, and only one can have its history", other, name, old)
}

// Among follows, in place, the renames that some graphs declare, as a server with no other DAGs would.
func Among(graphs []*dag.Graph) (refusals, warnings []lineage.Finding) {
	defined, claims := map[string]bool{}, map[string]string{}
	for _, g := range graphs {
		defined[g.Name] = true
	}
	former := map[string]api.FormerNames{}
	for _, g := range graphs {
		if g.RenamedFrom == "" && len(g.TaskRenames) == 0 {
			continue
		}
		refuse := func(message string) {
			refusals = append(refusals, lineage.Finding{Code: Code, Dag: g.Name, Message: message})
		}
		switch next, err := Next(api.FormerNames{}, nil, g); {
		case err != nil:
			refuse(err.Error())
		case defined[g.RenamedFrom]:
			refuse(StillDefined(g.Name, g.RenamedFrom))
		case g.RenamedFrom != "" && claims[g.RenamedFrom] != "":
			refuse(ClaimedTwice(g.Name, claims[g.RenamedFrom], g.RenamedFrom))
		default:
			former[g.Name], claims[g.RenamedFrom] = next, g.Name
		}
	}
	names := New(former)
	for _, g := range graphs {
		if names.Touches(g) {
			for _, link := range names.Follow(g, g.Name) {
				warnings = append(warnings, link.Warning(g.Name, nil))
			}
		}
	}
	return refusals, warnings
}
