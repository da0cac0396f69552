package dag

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/textfile"
)

// Problem is one thing that is wrong with a source, and Problems is the error that lists them.
type (
	Problem  = syntax.Problem
	Problems = syntax.Problems
)

// Definition is one DAG that has passed its checks.
type Definition struct {
	Graph     *Graph
	Canonical []byte // the document as compact JSON, which Load reads
	Digest    string // the same for documents that compile to the same Graph, Paused aside
	Line      int    // where it starts in its source
}

// Source is what a text holds.
type Source struct {
	Dags     []*Definition
	Datasets []*Declaration
}

// Parse is ParseSource for those who want only the DAGs.
func Parse(source []byte) ([]*Definition, error) {
	found, err := ParseSource(source)
	return found.Dags, err
}

// ParseSource reads the DAGs and the datasets in YAML or JSON text: one document, several, or a list. Its error is Problems.
func ParseSource(source []byte) (Source, error) {
	if len(source) > MaxSourceBytes {
		return Source{}, Problems{{Message: fmt.Sprintf("the source is larger than %d MiB: split it", MaxSourceBytes>>20)}}
	}
	source, err := textfile.Decode(source)
	if err != nil {
		return Source{}, Problems{{Message: err.Error()}}
	}
	var r syntax.Reader
	return new(decoder).source(&r, read(&r, source))
}

// FromInput reads a DagInput as the GraphQL server hands it over. Its error is Problems.
func FromInput(input map[string]any) (*Definition, error) {
	var r syntax.Reader
	root := r.ReadInput(reflect.ValueOf(input), 0)
	root.Kind = syntax.Map // a nil input is an empty one
	found, err := (&decoder{input: true}).source(&r, []syntax.Node{root})
	if err != nil {
		return nil, err
	}
	return found.Dags[0], nil
}

// Load compiles a Definition's Canonical form again, without checking its templates.
func Load(canonical []byte) (*Graph, error) {
	root, err := syntax.ReadCanonical(canonical)
	if err != nil {
		return nil, err
	}
	_, graph, problems := (&decoder{stored: true}).dag(root)
	if problems != nil {
		return nil, problems
	}
	return graph, nil
}

func (d *decoder) source(r *syntax.Reader, documents []syntax.Node) (Source, error) {
	problems := r.Problems
	if r.Stopped {
		return Source{}, problems
	}
	d.reported = len(problems)
	var definitions []*Definition
	var declarations []*Declaration
	lines, declared := map[name]int32{}, map[string]int32{}
	for i := range documents {
		for _, root := range documents[i].Items {
			if root.Kind == syntax.Null || d.reported >= syntax.MaxProblems {
				continue
			}
			if !d.input && isDeclaration(root) {
				declaration, found := d.declaration(root)
				problems, declarations = append(problems, found...), append(declarations, declaration)
				if first, taken := declared[declaration.URI]; taken && declaration.URI != "" {
					d.reported++
					problems = append(problems, Problem{Path: "dataset", Line: int(root.Line), Column: int(root.Column),
						Message: fmt.Sprintf("the document on line %d describes this dataset too: keep one", first)})
				}
				declared[declaration.URI] = root.Line
				continue
			}
			doc, graph, found := d.dag(root)
			problems = append(problems, found...)
			if first, taken := lines[doc.Name]; taken && doc.Name != "" {
				d.reported++
				problems = append(problems, Problem{
					Dag: string(doc.Name), Path: "name", Line: int(root.Line), Column: int(root.Column),
					Message: fmt.Sprintf("the DAG on line %d has this name too: rename one", first),
				})
			}
			lines[doc.Name] = root.Line
			if problems == nil {
				definitions = append(definitions, &Definition{Graph: graph, Canonical: jsontext.Must(doc), Digest: digest(graph), Line: int(root.Line)})
			}
		}
	}
	if problems != nil {
		slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
		return Source{}, problems
	}
	return Source{definitions, declarations}, nil
}

// dag decodes and compiles one document. The graph is whole only when there are no problems.
func (d *decoder) dag(root *syntax.Node) (*document, *Graph, Problems) {
	d.findings, d.templates.dateName = nil, ""
	doc := new(document)
	d.object(root, reflect.ValueOf(doc).Elem())
	graph := compile(d, doc)
	if d.findings != nil {
		return doc, nil, syntax.Locate(root, string(doc.Name), d.findings)
	}
	return doc, graph, nil
}
