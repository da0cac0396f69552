package dag

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/textfile"
)

// Definition is one DAG that has passed its checks.
type Definition struct {
	Graph     *Graph
	Canonical []byte // the document as compact JSON, which Load reads
	Digest    string // the same for documents that compile to the same Graph, Paused aside
	Line      int    // where it starts in its source
}

// Parse reads the DAGs in YAML or JSON text: one document, several, or a list. Its error is Problems.
func Parse(source []byte) ([]*Definition, error) {
	if len(source) > MaxSourceBytes {
		return nil, Problems{{Message: fmt.Sprintf("the source is larger than %d MiB: split it", MaxSourceBytes>>20)}}
	}
	source, err := textfile.Decode(source)
	if err != nil {
		return nil, Problems{{Message: err.Error()}}
	}
	var r reader
	var documents []node
	if json.Valid(source) {
		documents = []node{r.readJSON(source, 0)}
	} else {
		documents = r.readYAML(source)
	}
	return new(decoder).source(&r, documents)
}

// FromInput reads a DagInput as the GraphQL server hands it over. Its error is Problems.
func FromInput(input map[string]any) (*Definition, error) {
	var r reader
	root := r.readInput(reflect.ValueOf(input), 0)
	root.kind = mapNode // a nil input is an empty one
	definitions, err := (&decoder{input: true}).source(&r, []node{root})
	if err != nil {
		return nil, err
	}
	return definitions[0], nil
}

// Load compiles a Definition's Canonical form again, without checking its templates.
func Load(canonical []byte) (*Graph, error) {
	root, err := readCanonical(canonical)
	if err != nil {
		return nil, err
	}
	_, graph, problems := (&decoder{stored: true}).dag(root)
	if problems != nil {
		return nil, problems
	}
	return graph, nil
}

func readCanonical(canonical []byte) (*node, error) {
	if !json.Valid(canonical) {
		return nil, errors.New("the stored DAG document is not JSON")
	}
	// The canonical form spells out shorthands, so it may be a little larger and deeper than the limits on a source.
	r := reader{values: -4 * maxValues}
	root := r.readJSON(canonical, -maxDepth)
	if r.problems != nil {
		return nil, r.problems
	}
	return &root, nil
}

func (d *decoder) source(r *reader, documents []node) ([]*Definition, error) {
	problems := r.problems
	if r.stopped {
		return nil, problems
	}
	d.reported = len(problems)
	var definitions []*Definition
	lines := map[name]int32{}
	for i := range documents {
		for _, root := range documents[i].items {
			if root.kind == nullNode || d.reported >= maxProblems {
				continue
			}
			doc, graph, found := d.dag(root)
			problems = append(problems, found...)
			if first, taken := lines[doc.Name]; taken && doc.Name != "" {
				d.reported++
				problems = append(problems, Problem{
					Dag: string(doc.Name), Path: "name", Line: int(root.line), Column: int(root.column),
					Message: fmt.Sprintf("the DAG on line %d has this name too: rename one", first),
				})
			}
			lines[doc.Name] = root.line
			if problems == nil {
				definitions = append(definitions, &Definition{Graph: graph, Canonical: jsontext.Must(doc), Digest: digest(graph), Line: int(root.line)})
			}
		}
	}
	if problems != nil {
		slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
		return nil, problems
	}
	return definitions, nil
}

// dag decodes and compiles one document. The graph is whole only when there are no problems.
func (d *decoder) dag(root *node) (*document, *Graph, Problems) {
	d.findings, d.templates.dateName = nil, ""
	doc := new(document)
	d.object(root, reflect.ValueOf(doc).Elem())
	graph := compile(d, doc)
	if d.findings != nil {
		return doc, nil, locate(root, string(doc.Name), d.findings)
	}
	return doc, graph, nil
}
