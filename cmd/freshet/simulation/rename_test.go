package simulation

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
)

// The model of a rename is that nothing changes. So the record goes by first names, and every other invariant must hold
// as before. Names are changed on the way to the server, by a suffix, and changed back on the way from it.
// Links, and the tasks that an operation is given, keep their first names, which the product must follow.

const (
	renameIsAccepted  = "a rename is accepted"
	eventsHaveNewName = "a renamed DAG is known by its new name"
)

var renameSuffix = regexp.MustCompile(`--r\d+`)

func firstName(name string) string { return renameSuffix.ReplaceAllString(name, "") }

func nthName(first string, renames int) string {
	if renames <= 0 {
		return first
	}
	return fmt.Sprint(first, "--r", renames)
}

// rename renames a DAG, or one of its tasks.
func (w *world) rename(s step) {
	d, key := w.dag(s.Dag), s.Dag
	if d == nil || s.Task != "" && !slices.ContainsFunc(d.Tasks, func(t taskSpec) bool { return t.Name == s.Task }) {
		return
	}
	if s.Task != "" {
		key += "/" + s.Task
	}
	w.renames[key]++
	if !w.apply(d.document) {
		violate(renameIsAccepted, "%s was not renamed", key)
	}
	d.updatesChanged = true
	w.observe()
}

// withPresentNames returns a document as it is sent.
func (w *world) withPresentNames(d *document) *document {
	names := func(first, key string) (present, former string) {
		if count := w.renames[key]; count > 0 {
			return nthName(first, count), nthName(first, count-1)
		}
		return first, ""
	}
	sent := *d
	sent.Name, sent.RenamedFrom = names(d.Name, d.Name)
	sent.Tasks = slices.Clone(d.Tasks)
	for i := range sent.Tasks {
		t := &sent.Tasks[i]
		t.Name, t.RenamedFrom = names(t.Name, d.Name+"/"+t.Name)
		t.Upstream = slices.Clone(t.Upstream)
		for j, up := range t.Upstream {
			t.Upstream[j], _ = names(up, d.Name+"/"+up)
		}
	}
	return &sent
}

// byPresentNames returns the variables of an operation as they are sent.
func (w *world) byPresentNames(variables vars) vars {
	sent := maps.Clone(variables)
	for _, key := range []string{"dag", "name"} {
		if name, ok := sent[key].(string); ok {
			sent[key] = nthName(name, w.renames[name])
		}
	}
	return sent
}

// withFirstNames returns copies of events for the record.
func (w *world) withFirstNames(events []*api.Event) []*api.Event {
	copies := make([]*api.Event, len(events))
	for i, e := range events {
		one := *e
		one.DagName, one.TaskName, copies[i] = firstName(e.DagName), firstName(e.TaskName), &one
		if present := nthName(one.DagName, w.renames[one.DagName]); e.DagName != present && e.State != api.Renamed {
			violate(eventsHaveNewName, "a %s event names %s, which is now %s", e.Kind, e.DagName, present)
		}
	}
	return copies
}
