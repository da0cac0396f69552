package renames

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

func compile(t *testing.T, source string) *dag.Graph {
	t.Helper()
	found, err := dag.Parse([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return found[0].Graph
}

func TestFormerNamesOfTasks(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name     string
		versions []string
		want     string
	}{
		{"a chain ends at the latest", []string{"{name: a}", "{name: b, renamed_from: a}", "{name: c, renamed_from: b}"}, "map[a:c b:c]"},
		{"the key may go", []string{"{name: a}", "{name: b, renamed_from: a}", "{name: b}"}, "map[a:b]"},
		{"or be left as it was", []string{"{name: a}", "{name: b, renamed_from: a}", "{name: c, renamed_from: a}"}, "map[a:c b:c]"},
		{"a rename back", []string{"{name: a}", "{name: b, renamed_from: a}", "{name: a, renamed_from: b}"}, "map[b:a]"},
		{"an edit that is undone", []string{"{name: a}", "{name: b, renamed_from: a}", "{name: a}"}, "map[b:a]"},
		{"a name that is used again", []string{"{name: a}", "{name: b, renamed_from: a}", "{name: a}, {name: b}"}, "map[]"},
		{"into a group", []string{"{name: a}", "{name: g, tasks: [{name: a, renamed_from: a}]}"}, "map[a:g.a]"},
		{"out of one", []string{"{name: g, tasks: [{name: a}]}", "{name: a, renamed_from: g.a}"}, "map[g.a:a]"},
		{"a group with its members", []string{"{name: g, tasks: [{name: a}]}", "{name: p, tasks: [{name: h, renamed_from: g, tasks: [{name: a}]}]}"}, "map[g:p.h g.a:p.h.a]"},
		{"a history that another task has", []string{"{name: a}", "{name: b, renamed_from: a}", "{name: b}, {name: c, renamed_from: a}"}, `whose history "b" has`},
	} {
		var former api.FormerNames
		var before *dag.Graph
		var err error
		for _, tasks := range tt.versions {
			after := compile(t, "{name: d, tasks: ["+tasks+"]}")
			former, err = Next(former, before, after)
			before = after
		}
		if got := fmt.Sprint(former.Tasks, err); !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestRenamesThatADocumentMayNotHave(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"{name: d, renamed_from: d, tasks: [{name: a}]}":                             "the DAG's own name",
		"{name: d, tasks: [{name: a}, {name: b, renamed_from: a}]}":                  "still the name of a task",
		"{name: d, tasks: [{name: b, renamed_from: a}, {name: c, renamed_from: a}]}": "both renamed from",
		"{name: d, tasks: [{name: b, renamed_from: d/a}]}":                           "use only letters",
	} {
		if _, err := dag.Parse([]byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

// However often a DAG and its tasks are renamed, each name that a task has had leads to that task in every version.
func TestEveryNameLeadsToTheSameTaskInEveryVersion(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var former api.FormerNames
		var versions []*dag.Graph
		var before *dag.Graph
		had := [][]string{{"d0"}, {"a0"}, {"b0"}} // the names of the DAG, and of its two tasks
		for range 8 {
			keys := make([]any, len(had))
			for i, names := range had {
				last, next := names[len(names)-1], fmt.Sprint(names[0][:1], random.IntN(4))
				keys[i], had[i] = next, append(names, next)
				if next != last {
					keys[i] = next + ", renamed_from: " + last
				}
			}
			after := compile(t, fmt.Sprintf("{name: %s, tasks: [{name: %s, doc_md: a}, {name: %s, doc_md: b}]}", keys...))
			var err error
			if former, err = Next(former, before, after); err != nil {
				t.Fatal(err)
			}
			versions, before = append(versions, after), after
		}
		present, latest := before.Name, map[string]string{}
		for _, task := range before.Tasks {
			latest[task.DocMD] = task.Name
		}
		names := New(map[string]api.FormerNames{present: former})
		for _, version := range versions {
			names.Follow(version, names.Dag(version.Name))
			for _, name := range append(had[1][1:], had[2][1:]...) {
				found := version.Members(name)
				if version.Name != present || len(found) != 1 || found[0].DocMD != name[:1] || found[0].LatestName() != latest[name[:1]] {
					t.Fatalf("after %v, %s leads to %v in a version that is called %s", had, name, found, version.Name)
				}
			}
		}
	}
}
