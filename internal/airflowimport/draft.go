package airflowimport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// draft is a document on its way from Airflow's terms to a file.
type draft struct {
	document map[string]any
	notes    []Note
	edges    map[string][]string
	params   []string // their names in the order written, which document loses
}

// byName starts a name that stands for the URI of the asset with that name. assetURIs is the variable that tells tasks the URIs.
const byName, assetURIs = "\x00", "AIRFLOW_ASSET_URIS"

// refersByName reports whether the document needs the assets of other files.
func (e exportedDag) refersByName() bool { return bytes.Contains(e.Document, []byte(`"\u0000`)) }

// newDraft takes the URIs that the folder's files give to the names of assets.
func newDraft(found exportedDag, assets map[string]string) (*draft, error) {
	d := &draft{notes: slices.Clone(found.Notes), edges: found.Edges}
	decoder := json.NewDecoder(bytes.NewReader(found.Document))
	decoder.UseNumber()
	if err := decoder.Decode(&d.document); err != nil {
		return d, err
	}
	if params, _ := d.document["params"].(map[string]any); len(params) > 0 {
		written := new(syntax.Reader).ReadJSON(found.Document, 0)
		for key := range written.Get("params").Pairs {
			d.params = append(d.params, key.Text)
		}
	}
	if !found.refersByName() {
		return d, nil
	}
	used := map[string]string{}
	var resolve func(any) any
	resolve = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			for key, item := range value {
				value[key] = resolve(item)
			}
		case []any:
			for i, item := range value {
				value[i] = resolve(item)
			}
		case string:
			if name, found := strings.CutPrefix(value, byName); found {
				used[name] = cmp.Or(assets[name], name)
				return used[name]
			}
		}
		return value
	}
	resolve(d.document)
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if assets[name] == "" {
			d.fix(fmt.Sprintf("no file in the folder defines the asset named %q, so its name stands for its URI", name))
		}
	}
	if defaults, ok := d.document["default_args"].(map[string]any); ok {
		defaults["env"].(map[string]any)[assetURIs] = string(jsontext.Must(used))
	}
	return d, nil
}

func (d *draft) fix(text string, tasks ...string) {
	d.notes = append(d.notes, Note{Fix: true, Text: text, Tasks: append([]string{}, tasks...)})
}

// finish returns the document in a form that Freshet accepts, and that has the tasks and edges that Airflow has.
// amend may change the document once it is known to compile, and reports whether it did.
func (d *draft) finish(amend func(*dag.Graph) bool) (*dag.Definition, error) {
	definition, err := d.compile()
	if err == nil && amend(definition.Graph) {
		definition, err = d.compile()
	}
	if err != nil {
		return nil, err
	}
	return definition, compare(definition.Graph, d.edges)
}

// marshal writes the document with its params in the order written.
func (d *draft) marshal() ([]byte, error) {
	document := maps.Clone(d.document)
	if params, ok := document["params"].(map[string]any); ok {
		var members [][]byte
		for _, name := range d.params {
			if value, kept := params[name]; kept {
				members = append(members, slices.Concat(jsontext.Must(name), []byte(":"), jsontext.Must(value)))
			}
		}
		document["params"] = json.RawMessage(slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")))
	}
	return json.Marshal(document)
}

// compile parses the document. A part that Freshet refuses, and that a DAG can run without, is left out with a note.
func (d *draft) compile() (*dag.Definition, error) {
	for {
		source, err := d.marshal()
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
	itemPath = regexp.MustCompile(`^tasks\[(\d+)\]\.`)
	// optionalKeys take values in Airflow, such as a negative duration, that Freshet refuses.
	optionalKeys = []string{"description", "execution_timeout", "max_retry_delay", "retries", "retry_delay", "run_timeout", "sla"}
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
			d.fix(fmt.Sprintf("%s (%s)", what, problem.Message), tasks...)
		}
		return held
	}
	if slices.Contains(optionalKeys, path) {
		return remove(path, path+" was left out")
	}
	if rest, ok := strings.CutPrefix(path, "params."); ok {
		holder, _ = holder["params"].(map[string]any)
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(holder))) { // a.b before a
			if rest == name || strings.HasPrefix(rest, name+".") || strings.HasPrefix(rest, name+"[") {
				return remove(name, fmt.Sprintf("param %q is not shown or checked here, though tasks still get it", name))
			}
		}
	}
	if (path == "schedule" || path == "end_date") && remove(path, "the schedule was left out, so no clock starts this DAG") {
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

func (d *draft) fixes() (texts []string) {
	for _, note := range d.notes {
		if note.Fix {
			texts = append(texts, note.sentence())
		}
	}
	return texts
}

// documentFixes puts what a person must see to at the top of the DAG's documentation, and reports whether there is any.
func (d *draft) documentFixes() bool {
	fixes := d.fixes()
	if fixes != nil {
		own, _ := d.document["doc_md"].(string)
		d.document["doc_md"] = "**Not as in Airflow:**\n\n- " + strings.Join(fixes, "\n- ") + "\n\n" + own
	}
	return fixes != nil
}
