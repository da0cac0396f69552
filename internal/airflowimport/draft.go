package airflowimport

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// draft is a document on its way from Airflow's terms to a file.
type draft struct {
	document map[string]any
	notes    []Note
}

// finish returns the document as YAML that Freshet accepts, and that has the tasks and edges that Airflow has.
func (d *draft) finish(edges map[string][]string, cutover time.Time, trackOnly bool) (string, error) {
	definition, err := d.compile()
	if err == nil && !trackOnly && definition.Graph.Timetable.Scheduled() {
		d.cutOver(definition.Graph.Timetable, cutover)
		definition, err = d.compile()
	}
	if err != nil {
		return "", err
	}
	if err := compare(definition.Graph, edges); err != nil {
		return "", err
	}
	return syntax.ToYAML(definition.Canonical)
}

// compile parses the document. A part that Freshet refuses, and that a DAG can run without, is left out with a note.
func (d *draft) compile() (*dag.Definition, error) {
	for {
		source, err := json.Marshal(d.document)
		if err != nil {
			return nil, err
		}
		definitions, err := dag.Parse(source)
		var problems dag.Problems
		if err == nil {
			return definitions[0], nil
		} else if !errors.As(err, &problems) {
			return nil, err
		}
		dropped := false
		var reasons []string
		for _, problem := range problems {
			dropped = d.drop(problem) || dropped
			reasons = append(reasons, problem.Path+": "+problem.Message)
		}
		if !dropped {
			return nil, fmt.Errorf("its document is refused: %s", strings.Join(reasons, "; "))
		}
	}
}

var (
	itemPath     = regexp.MustCompile(`^tasks\[(\d+)\]\.`)
	callbackPath = regexp.MustCompile(`^on_(success|failure|retry)\b`)
)

func (d *draft) drop(problem dag.Problem) bool {
	holder, path, tasks := d.document, problem.Path, []string{}
	for step := itemPath.FindStringSubmatch(path); step != nil; step = itemPath.FindStringSubmatch(path) {
		index, _ := strconv.Atoi(step[1])
		holder, path = holder["tasks"].([]any)[index].(map[string]any), path[len(step[0]):]
		tasks = []string{holder["name"].(string)}
	}
	remove := func(key, what string) bool {
		_, held := holder[key]
		if held {
			delete(holder, key)
			d.notes = append(d.notes, Note{Fix: true, Text: fmt.Sprintf("%s (%s)", what, problem.Message), Tasks: tasks})
		}
		return held
	}
	if key := callbackPath.FindString(path); key != "" {
		return remove(key, key+"_callback will not be called: write an "+key+" for it")
	}
	if rest, ok := strings.CutPrefix(path, "params."); ok {
		holder, _ = holder["params"].(map[string]any)
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(holder))) { // a.b before a
			if rest == name || strings.HasPrefix(rest, name+".") || strings.HasPrefix(rest, name+"[") {
				return remove(name, fmt.Sprintf("param %q is not shown or checked here, though tasks still get it", name))
			}
		}
	}
	if path == "schedule" && remove(path, "the schedule was left out, so no clock starts this DAG") {
		d.unschedule()
		return true
	}
	return false
}

// compare guards against a name that means one task to Airflow and another in the document.
func compare(graph *dag.Graph, edges map[string][]string) error {
	for _, name := range slices.Sorted(maps.Keys(edges)) {
		task := graph.Task(name)
		if task == nil {
			return fmt.Errorf("task %q would get another name here: rename it or its group", name)
		}
		var upstream []string
		for _, other := range task.Upstream {
			if _, known := edges[other.Name]; known { // and not an added counter
				upstream = append(upstream, other.Name)
			}
		}
		slices.Sort(upstream)
		if !slices.Equal(upstream, edges[name]) {
			return fmt.Errorf("task %q would come after %q here, but comes after %q in Airflow: rename the tasks whose short names clash",
				name, upstream, edges[name])
		}
	}
	return nil
}
