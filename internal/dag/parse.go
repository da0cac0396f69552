package dag

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/freshet-dev/freshet/internal/dag/reuse"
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
	Typed     *Typed // nil unless its source was expanded
}

// Typed is what was typed for the DAGs of one source.
type Typed struct {
	Files []reuse.TypedFile `json:"files"` // the source, and then the defaults and parts that it uses
	Dags  []string          `json:"dags"`
}

// Expanded is a DAG with the tree that it was compiled from, whose nodes say where they were typed.
type Expanded struct {
	Graph *Graph
	Root  *syntax.Node
	Files []string // what the File of a node stands for
}

// Source is what a text holds.
type Source struct {
	Dags     []*Definition
	Datasets []*Declaration
	Looked   []string // the shared files that it rests on, and those that it would if they were there
}

// Parse is ParseSource for those who want only the DAGs.
func Parse(source []byte) ([]*Definition, error) {
	found, err := ParseSource(source)
	return found.Dags, err
}

// ParseSource is ParseFile for a text that has no file, and no shared files around it.
func ParseSource(source []byte) (Source, error) {
	return ParseFile(new(reuse.Listed).Folder(), "", source)
}

// Model names the structs of the model, for the packages that walk a document by its shape.
var Model = reuse.Model{Dag: reflect.TypeFor[document](), Item: reflect.TypeFor[item](), Dataset: reflect.TypeFor[datasetDoc](), IsDataset: isDeclaration}

// ParseFile reads the DAGs and the datasets in YAML or JSON text: one document, several, or a list. It expands them with the
// shared files of a folder. Its error is Problems. Each of inspect sees every DAG that compiles.
func ParseFile(folder *reuse.Folder, path string, source []byte, inspect ...func(Expanded)) (Source, error) {
	if len(source) > MaxSourceBytes {
		return Source{}, Problems{{Message: fmt.Sprintf("the source is larger than %d MiB: split it", MaxSourceBytes>>20)}}
	}
	source, err := textfile.Decode(source)
	if err != nil {
		return Source{}, Problems{{Message: err.Error()}}
	}
	var r syntax.Reader
	documents := r.Read(source)
	if r.Stopped {
		return Source{}, r.Problems
	}
	text := string(source)
	expander := reuse.NewExpander(Model, folder, path, text)
	g := newGathering(&decoder{folder: folder}, r.Problems)
	g.inspect = inspect
	for i := range documents {
		for _, root := range documents[i].Items {
			expander.Documents(root, g.add)
		}
	}
	for i, p := range g.problems {
		if hint := reuse.NameHint(path); hint != "" && p.Path == "" && p.Message == "name is required" {
			g.problems[i].Message += ": " + hint
		}
	}
	found, err := g.finish(expander.Problems)
	found.Looked = expander.Looked()
	if expander.Expanded {
		typed := &Typed{Files: append([]reuse.TypedFile{{Path: path, Text: text}}, expander.Typed()...)}
		for _, definition := range found.Dags {
			definition.Typed, typed.Dags = typed, append(typed.Dags, definition.Graph.Name)
		}
	}
	return found, err
}

// FromInput reads a DagInput as the GraphQL server hands it over. Its error is Problems.
func FromInput(input map[string]any) (*Definition, error) {
	var r syntax.Reader
	root := r.ReadInput(reflect.ValueOf(input), 0)
	root.Kind = syntax.Map // a nil input is an empty one
	g := newGathering(&decoder{input: true}, r.Problems)
	if !r.Stopped {
		g.add(&root)
	}
	found, err := g.finish(nil)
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

// gathering collects what the documents of one source hold.
type gathering struct {
	*decoder
	inspect         []func(Expanded)
	found           Source
	problems        Problems
	seen            map[Problem]bool // by where they were typed
	named, declared map[string]*syntax.Node
}

func newGathering(d *decoder, problems Problems) *gathering {
	d.reported = len(problems)
	return &gathering{decoder: d, problems: problems, seen: map[Problem]bool{}, named: map[string]*syntax.Node{}, declared: map[string]*syntax.Node{}}
}

func (g *gathering) add(root *syntax.Node) {
	if root.Kind == syntax.Null || g.reported >= syntax.MaxProblems {
		return
	}
	if !g.input && isDeclaration(root) {
		declaration, problems := g.declaration(root)
		g.note(problems...)
		g.claim(g.declared, declaration.URI, root, Problem{Path: "dataset", Message: "the document on line %d describes this dataset too: keep one"})
		g.found.Datasets = append(g.found.Datasets, declaration)
		return
	}
	doc, graph, problems := g.dag(root)
	g.note(problems...)
	g.claim(g.named, string(doc.Name), root, Problem{Dag: string(doc.Name), Path: "name", Message: "the DAG on line %d has this name too: rename one"})
	for _, inspect := range g.inspect {
		if graph != nil {
			inspect(Expanded{graph, root, g.files()})
		}
	}
	if g.problems == nil {
		g.found.Dags = append(g.found.Dags, &Definition{Graph: graph, Canonical: jsontext.Must(doc), Digest: digest(graph), Line: int(root.Line)})
	}
}

// claim reports a second document of one name, as the problem whose message takes the line of the first.
func (g *gathering) claim(owners map[string]*syntax.Node, name string, root *syntax.Node, p Problem) {
	if first := owners[name]; first != nil && name != "" {
		p.Line, p.Column, p.Message = int(root.Line), int(root.Column), fmt.Sprintf(p.Message, first.Line)
		if first.Line == root.Line && first.Column == root.Column {
			p.Message = fmt.Sprintf("several entries of for_each give the %s %s: put a value of each in it", p.Path, syntax.Quote(name))
		}
		g.reported++
		g.note(p)
	}
	owners[name] = &syntax.Node{Line: root.Line, Column: root.Column}
}

// note keeps one problem for a fault that was typed once, however many DAGs it reaches.
func (g *gathering) note(problems ...Problem) {
	for _, p := range problems {
		key := p
		if p.Line > 0 {
			key.Dag, key.Path = "", ""
		}
		if !g.seen[key] {
			g.seen[key] = true
			g.problems = append(g.problems, p)
		}
	}
}

func (g *gathering) finish(more Problems) (Source, error) {
	problems := append(g.problems, more...)
	if problems == nil {
		return g.found, nil
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column) })
	return Source{}, problems[:min(len(problems), syntax.MaxProblems)]
}

// files returns what the File of a node stands for.
func (d *decoder) files() []string {
	if d.folder == nil {
		return nil
	}
	return d.folder.Paths()
}

// dag decodes and compiles one document. The graph is whole only when there are no problems.
func (d *decoder) dag(root *syntax.Node) (*document, *Graph, Problems) {
	d.findings, d.templates.dateName = nil, ""
	doc := new(document)
	d.object(root, reflect.ValueOf(doc).Elem())
	graph := compile(d, doc)
	if d.findings != nil {
		return doc, nil, syntax.Locate(root, string(doc.Name), d.findings, d.files())
	}
	return doc, graph, nil
}
