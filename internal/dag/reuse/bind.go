package reuse

import (
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-dev/freshet/internal/dag/shape"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/template"
)

// The names that are known when a document is read.
const (
	eachName = "each"
	valuesOf = "values"
)

var earlyNames = []string{eachName, valuesOf, With}

func mentionsEarlyName(text string) bool {
	return slices.ContainsFunc(earlyNames, func(name string) bool { return strings.Contains(text, name) })
}

// EarlyTemplate matches a text that is meant to use an early name, even if it is no valid template.
const EarlyTemplate = `\{[{%]([^}]*[^\w.}])?(each|values|with)([.\[]|\s*[|}])`

var earlyTemplate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(EarlyTemplate) })

// variable is the value of each or with.
type variable struct {
	node     *syntax.Node
	constant *template.Constant // made when a template needs it
}

// forTemplate converts a tree to the values of a template's scope.
func forTemplate(n *syntax.Node) any {
	switch n.Kind {
	case syntax.Text:
		return n.Text
	case syntax.List:
		items := make([]any, len(n.Children))
		for i := range items {
			items[i] = forTemplate(&n.Children[i])
		}
		return items
	case syntax.Map:
		pairs := make(template.Pairs, 0, len(n.Children)/2)
		for key, value := range n.Pairs {
			pairs = append(pairs, template.Pair{Key: key.Text, Value: forTemplate(value)})
		}
		return pairs
	}
	return template.Document(n.AppendJSON(nil))
}

// prepared is a text that has been parsed once, for all the entries that use it.
type prepared struct {
	*template.Partial // nil if it uses no early name
	path              []string
	err               error
}

func (x *Expander) prepare(text string) prepared {
	p, known := x.templates[text]
	if known {
		return p
	}
	p.Partial, p.err = template.Prepare(text, earlyNames...)
	if p.Partial != nil {
		p.path = p.Path()
	}
	// Documentation may hold any braces, and a mistake in an action is reported with its other checks.
	if p.err != nil && !earlyTemplate().MatchString(text) {
		p.err = nil
	}
	x.templates[text] = p
	return p
}

// refuseRunNames refuses a name of a run, such as ds, in what was typed under for_each or with. That becomes a value, which is
// never rendered again, so the task would get the braces.
func (x *Expander) refuseRunNames(typed *syntax.Node, key string) {
	eachTemplate(typed, func(n *syntax.Node) {
		names, known := x.runNames[n.Text]
		if !known {
			reads, _ := template.Reads(n.Text) // text that is no template of ours, such as {{.Id}}, is a value like any other
			names = reads.Names
			x.runNames[n.Text] = names
		}
		if len(names) > 0 {
			x.report(n, "%s is filled in when the file is read, so it cannot use %s, which only a run has: write that in the action", key, names[0])
		}
	})
}

// eachTemplate visits the texts with a template's braces, at any depth of n.
func eachTemplate(n *syntax.Node, visit func(*syntax.Node)) {
	if template.HasMarkers(n.Text) {
		visit(n)
	}
	for i := range n.Children {
		eachTemplate(&n.Children[i], visit)
	}
}

// lookup returns the value of an early name, or nil.
func (x *Expander) lookup(name string, s scope) *syntax.Node {
	switch {
	case name == eachName && s.each != nil:
		return s.each.node
	case name == With && s.with != nil:
		return s.with.node
	case name == valuesOf:
		return x.folder.values(x.dir()).root
	}
	return nil
}

func (x *Expander) constant(name string, s scope) *template.Constant {
	node := x.lookup(name, s)
	var made **template.Constant
	switch {
	case name == valuesOf:
		made = &x.folder.values(x.dir()).constant
		if node == nil {
			node = &syntax.Node{Kind: syntax.Map}
		}
	case node == nil:
		return nil
	case name == eachName:
		made = &s.each.constant
	default:
		made = &s.with.constant
	}
	if *made == nil {
		*made = &template.Constant{Value: forTemplate(node)}
	}
	return *made
}

// scalar returns what a scalar comes to.
func (x *Expander) scalar(n *syntax.Node, at position, s scope) *syntax.Node {
	element := at.element()
	if element != nil && element.Kind() == reflect.Struct {
		if short := shape.Of(element).Short; short != nil {
			at.mode = short.Template
		}
	}
	if s.value {
		return asValue(n, at)
	}
	text := n.Text
	if at.mode == expressionMode && !strings.HasPrefix(strings.TrimSpace(text), "{{") && mentionsEarlyName(text) {
		text = "{{ " + text + " }}"
	}
	if !template.HasMarkers(text) || !mentionsEarlyName(text) {
		return n
	}
	p := x.prepare(text)
	if p.err != nil {
		x.report(n, "bad template: %v", p.err)
	}
	if p.Partial == nil || slices.Contains(p.Names, valuesOf) && !x.depend(x.folder.values(x.dir())) {
		return n
	}
	x.early.Lookup = func(name string) *template.Constant { return x.constant(name, s) }
	made, err := x.fill(n, p, at, s)
	if err != nil {
		x.report(n, "%v%s", err, x.advice(p, s))
		return n
	}
	x.spend(n, 0, len(made.Text))
	return made
}

// The modes that this package treats apart. In all others, a value is quoted for its place as the task runs.
const (
	expressionMode = "expression"
	textMode       = "text"
	itemMode       = "item"
)

func (at position) isPlainText() bool { return at.mode == textMode || at.mode == itemMode }

func (x *Expander) fill(n *syntax.Node, p prepared, at position, s scope) (_ *syntax.Node, err error) {
	element := at.element()
	oneText := element != nil && element.Kind() == reflect.String && at.typ.Kind() != reflect.Slice
	if p.Whole && (at.mode == "" || !oneText) {
		value, err := x.value(n, p, s)
		if err != nil {
			return nil, err
		}
		keepsType := at.mode == "" || element == nil || value.Kind == syntax.Null && element.Kind() != reflect.String
		if keepsType || !value.IsScalar() {
			s.value, s.depth = true, s.depth-1
			return x.walk(value, at, s), nil
		}
	}
	made := *n
	switch {
	case at.mode == "" && p.Static:
		made.Text, err = p.Text(&x.early)
	case at.mode == "":
		made.Text, err = p.Bind(&x.early, func(string) bool { return true })
	case at.isPlainText() && p.Static:
		made.Text, err = p.Text(&x.early)
		return asValue(&made, at), err
	case at.isPlainText():
		made.Text, err = p.Bind(&x.early, isInert)
	default:
		made.Text, err = p.Bind(&x.early, nil)
	}
	return &made, err
}

// isInert reports whether text means the same among a template's own, whatever tags stand beside it.
func isInert(text string) bool {
	return text != "" && text == strings.TrimSpace(text) && !strings.ContainsAny(text, "{$\r")
}

// asValue keeps a task from reading a value as a template, or as code.
func asValue(n *syntax.Node, at position) *syntax.Node {
	if n.Kind != syntax.Text || at.mode == "" || at.isPlainText() && !strings.Contains(n.Text, "{#") && !template.HasMarkers(n.Text) {
		return n
	}
	quoted := *n
	quoted.Text = "{{ " + template.Literal(n.Text) + " }}"
	return &quoted
}

// value evaluates a template that is one expression. A value that it only names keeps the place where it was typed.
func (x *Expander) value(n *syntax.Node, p prepared, s scope) (*syntax.Node, error) {
	if p.path != nil {
		found := x.lookup(p.path[0], s)
		for _, key := range p.path[1:] {
			if found != nil {
				x.early.Steps += len(found.Children) / 64 // which Get searches
				found = found.Get(key)
			}
		}
		if found != nil {
			return found, nil
		}
	}
	raw, err := p.JSON(&x.early)
	if err != nil {
		return nil, err
	}
	var r syntax.Reader
	value := r.ReadJSON(raw, 0)
	if r.Problems != nil {
		return nil, fmt.Errorf("%s", r.Problems[0].Message)
	}
	placeAt(&value, n)
	return &value, nil
}

func placeAt(n, place *syntax.Node) {
	n.File, n.Line, n.Column = place.File, place.Line, place.Column
	for i := range n.Children {
		placeAt(&n.Children[i], place)
	}
}

// advice says where the values that a template failed on come from.
func (x *Expander) advice(p prepared, s scope) string {
	var notes []string
	for _, name := range p.Names {
		switch node := x.lookup(name, s); {
		case node == nil && name == eachName:
			notes = append(notes, "each has a value only under for_each")
		case node == nil && name == With:
			notes = append(notes, "with has a value only in an included file")
		case node == nil:
			notes = append(notes, "no _values.yaml or --values file gives any values here")
		case name != valuesOf:
			file := x.folder.paths[node.File]
			if node.File == 0 {
				file = x.path
			}
			notes = append(notes, strings.TrimSuffix(fmt.Sprintf("%s is on line %d of %s", name, node.Line, filepath.Base(file)), " of ."))
		}
	}
	if notes == nil {
		return ""
	}
	return " (" + strings.Join(notes, "; ") + ")"
}
