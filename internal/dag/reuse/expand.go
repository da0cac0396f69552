package reuse

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/shape"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/template"
)

// The limits on what one source expands to. docs/limits.md lists them for users.
const (
	maxDocuments    = 100_000 // from for_each
	maxAddedBytes   = 64 << 20
	maxIncludeDepth = 20
	maxSteps        = 5 * template.MaxSteps // of all the templates that are evaluated as it is read
)

// The keys that this package takes out of a document.
const (
	ForEach = "for_each"
	Include = "include"
	With    = "with"
)

// Model names the structs that say which keys are rendered, and how.
type Model struct {
	Dag, Item, Dataset reflect.Type
	IsDataset          func(root *syntax.Node) bool
}

// Expander expands the documents of one source.
type Expander struct {
	Problems syntax.Problems
	Expanded bool // some document differs from what was typed

	model    Model
	folder   *Folder
	path     string
	mayUse   bool // the source has one of the words that this package acts on
	looked   map[string]bool
	typed    []*sharedFile
	reported map[syntax.Problem]bool
	failures int // counting the repeats that are not reported

	templates map[string]prepared
	runNames  map[string][]string // those that each text under for_each or with uses
	early     template.Early
	spent     struct{ documents, values, bytes int }
	maxBytes  int
	stopped   bool
}

// NewExpander takes the source's path, which may be empty, and its text.
func NewExpander(model Model, folder *Folder, path, text string) *Expander {
	return &Expander{
		model: model, folder: folder, path: path, maxBytes: 2*len(text) + maxAddedBytes,
		mayUse: strings.Contains(text, Include) || mentionsEarlyName(text),
		looked: map[string]bool{}, reported: map[syntax.Problem]bool{}, templates: map[string]prepared{}, runNames: map[string][]string{},
	}
}

// Looked returns the paths at which a change, or a new file, could change the result.
func (x *Expander) Looked() []string { return slices.Sorted(maps.Keys(x.looked)) }

// Typed returns the defaults and the parts that were used.
func (x *Expander) Typed() (files []TypedFile) {
	for _, file := range x.typed {
		files = append(files, TypedFile{file.path, file.text})
	}
	return files
}

// scope is what a part of a document can see.
type scope struct {
	each, with *variable
	including  []string // the parts that it is in, outermost first
	depth      int
	value      bool // it has come out of a value, so it holds no template and no key of this package
}

// Documents yields the whole documents that a typed one stands for, but none with a problem.
func (x *Expander) Documents(root *syntax.Node, yield func(*syntax.Node)) {
	if root.Kind != syntax.Map || root.Get("python_source") != nil { // what was made from an Airflow file has its own defaults
		yield(root)
		return
	}
	typ, defaults := x.model.Dataset, (*syntax.Node)(nil)
	if !x.model.IsDataset(root) {
		sum := x.folder.above(x.dir(), defaultsName)
		if !x.depend(sum) || !x.checkDefaults(sum.root) {
			return
		}
		x.noteTyped(sum.files...)
		typ, defaults = x.model.Dag, sum.root
	}
	if defaults == nil && !x.mayUse {
		yield(root)
		return
	}
	entries := root.Get(ForEach)
	if entries == nil && defaults != nil {
		entries = defaults.Get(ForEach)
	}
	x.forEach(entries, scope{}, func(s scope) {
		if s.each != nil {
			x.spent.documents++
		}
		if x.spent.documents > maxDocuments {
			x.stop(entries, "for_each makes more than %d documents from one source: split it", maxDocuments)
		}
		before := x.failures
		whole := x.keys(root, typ, s)
		if defaults != nil {
			// A default that the document overrides is not evaluated, so it may use names that have no value here.
			needed := without(defaults, func(key string) bool { return key != "default_args" && whole.Get(key) != nil })
			whole = keysOver(whole, x.keys(needed, typ, s))
		}
		x.Expanded = x.Expanded || whole != root
		if x.failures == before && !x.stopped {
			yield(whole)
		}
	})
}

func (x *Expander) dir() string {
	if x.path == "" {
		return ""
	}
	return filepath.Dir(x.path)
}

// depend notes that the result rests on some files, and reports whether they are sound.
func (x *Expander) depend(sum *inherited) bool {
	for _, path := range sum.paths {
		x.looked[path] = true
	}
	x.add(sum.problems...)
	return len(sum.problems) == 0
}

func (x *Expander) noteTyped(files ...*sharedFile) {
	for _, file := range files {
		if !slices.Contains(x.typed, file) {
			x.typed = append(x.typed, file)
		}
	}
}

func (x *Expander) checkDefaults(defaults *syntax.Node) bool {
	before := x.failures
	for _, key := range []string{"name", Include, With} {
		if defaults != nil && defaults.Get(key) != nil {
			x.report(defaults.Get(key), "%s cannot be a default: write it in each DAG", key)
		}
	}
	return x.failures == before
}

// forEach calls do with the scope of each entry, or once if there is no for_each.
func (x *Expander) forEach(entries *syntax.Node, s scope, do func(scope)) {
	if entries == nil || entries.Kind == syntax.Null && entries.Text != "" { // null turns off a default
		do(s)
		return
	}
	before := x.failures
	x.refuseRunNames(entries, ForEach)
	list := x.walk(entries, position{}, s)
	if x.failures > before {
		return
	}
	if list.Kind != syntax.List {
		x.report(list, "for_each takes a list, but found %s", list.Describe())
		return
	}
	x.Expanded = true
	for i := 0; i < len(list.Children) && x.spend(entries, 1, 0); i++ {
		entry, inner := &list.Children[i], s
		if s.each != nil {
			entry = over(entry, s.each.node, ownWins)
			x.spend(entries, len(entry.Children), 0)
		}
		inner.each = &variable{node: entry}
		do(inner)
	}
}

// items expands the entries of tasks.
func (x *Expander) items(n *syntax.Node, s scope) *syntax.Node {
	list, same := *n, true
	list.Kind, list.Text, list.Children = syntax.List, "", nil
	for _, typed := range n.Items {
		count := len(list.Children)
		x.forEach(typed.Get(ForEach), s, func(s scope) {
			item := x.keys(typed, x.model.Item, s)
			same = same && item == typed
			list.Children = append(list.Children, *item)
		})
		same = same && len(list.Children) == count+1
	}
	if same {
		return n
	}
	return &list
}

// keys expands a document or an item of tasks, whose for_each has been dealt with.
func (x *Expander) keys(n *syntax.Node, typ reflect.Type, s scope) *syntax.Node {
	own := x.walk(without(n, func(key string) bool { return key == ForEach || key == Include || key == With }), position{typ: typ}, s)
	name, with := n.Get(Include), n.Get(With)
	if name == nil {
		if with != nil {
			x.report(with, "with gives values to an included file, but there is no include")
		}
		return own
	}
	before := x.failures
	name = x.walk(name, position{}, s)
	if with == nil || with.Kind == syntax.Null {
		with = &syntax.Node{Kind: syntax.Map, File: n.File, Line: n.Line, Column: n.Column}
	}
	x.refuseRunNames(with, With)
	with = x.walk(with, position{}, s)
	if x.failures > before {
		return own
	}
	if with.Kind != syntax.Map {
		x.report(with, "with takes a mapping of names to values, but found %s", with.Describe())
	}
	part := x.part(n.Get(Include), name, s)
	if x.failures > before {
		return own
	}
	if entries := part.root.Get(ForEach); entries != nil {
		x.report(entries, "for_each cannot be at the top of an included file: write it beside include, or on a task in the file")
	}
	s.with, s.including = &variable{node: with}, append(slices.Clip(s.including), part.path)
	needed := without(part.root, func(key string) bool {
		return key != "default_args" && own.Get(key) != nil || strings.HasPrefix(key, "x-") || key == "$schema"
	})
	return keysOver(own, x.keys(needed, typ, s))
}

// part finds the file that an include names, starting in the folder of the file where that was typed.
func (x *Expander) part(place, name *syntax.Node, s scope) *sharedFile {
	from := x.path
	if place.File != 0 {
		from = x.folder.paths[place.File]
	}
	path, quoted := filepath.Join(filepath.Dir(from), name.Text), syntax.Quote(name.Text)
	switch {
	case !IsPart(name.Text):
		x.report(place, "include takes the path of a file whose name ends in .part.yaml, but found %s", name.Describe())
	case from == "":
		x.report(place, "this text comes from no file, so it has no folder to include %s from", quoted)
	case filepath.IsAbs(name.Text):
		x.report(place, "cannot include %s: write its path from this file's folder", quoted)
	case slices.Contains(s.including, path):
		var loop []string
		for _, step := range append(slices.Clip(s.including[slices.Index(s.including, path):]), path) {
			loop = append(loop, filepath.Base(step))
		}
		x.report(place, "the includes form a loop: %s", strings.Join(loop, " -> "))
	case len(s.including) == maxIncludeDepth:
		x.report(place, "includes are nested more than %d deep", maxIncludeDepth)
	default:
		file := x.folder.file(path)
		x.looked[path] = true
		x.add(file.problems...)
		x.noteTyped(file)
		if errors.Is(file.absent, ErrOutside) {
			x.report(place, "cannot include %s: %v", quoted, file.absent)
		} else if file.absent != nil {
			x.report(place, "cannot include %s: the DAG folder has no such file, or ignores it", quoted)
		}
		return file
	}
	return nil
}

// without returns a mapping that lacks some keys.
func without(n *syntax.Node, drop func(key string) bool) *syntax.Node {
	drops := false
	for key := range n.Pairs {
		drops = drops || drop(key.Text)
	}
	if !drops {
		return n
	}
	rest := *n
	rest.Children = make([]syntax.Node, 0, len(n.Children))
	for key, value := range n.Pairs {
		if !drop(key.Text) {
			rest.Children = append(rest.Children, *key, *value)
		}
	}
	return &rest
}

// position is what the model expects at a place in a document. Its zero value is for any data that is not rendered.
type position struct {
	typ  reflect.Type // nil where anything may stand
	mode string       // as in the template tag; empty if a task does not render it
}

// under returns the position of a key's value.
func (p position) under(key string) position {
	typ := p.element()
	switch {
	case typ == nil:
		return p
	case typ.Kind() == reflect.Map:
		return position{typ.Elem(), p.mode}
	case typ.Kind() != reflect.Struct:
		return position{nil, p.mode}
	}
	field := shape.Of(typ).ByKey[key]
	switch {
	case field == nil:
		return position{}
	case key == "expand": // a mapping of the author's own names, which decodes itself
		return position{nil, "text"}
	}
	return position{field.Type, field.Template}
}

// element returns the type of what stands here, or of each item if that is a list. It is nil for JSON of any form.
func (p position) element() reflect.Type {
	typ := p.typ
	for typ != nil && (typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice) {
		typ = typ.Elem()
	}
	if typ != nil && typ.Kind() == reflect.Uint8 {
		return nil
	}
	return typ
}

// walk returns n with its early values in place. That is n itself if nothing in it changes.
func (x *Expander) walk(n *syntax.Node, at position, s scope) *syntax.Node {
	s.depth++
	if s.depth > syntax.MaxDepth+1 {
		x.stop(n, "lists and mappings are nested more than %d deep, counting what is included", syntax.MaxDepth)
	}
	if !x.spend(n, 1, len(n.Text)) {
		return n
	}
	if n.IsScalar() {
		return x.scalar(n, at, s)
	}
	var kids []syntax.Node // nil until one differs
	put := func(i int, made ...syntax.Node) {
		if kids == nil {
			kids = append(make([]syntax.Node, 0, len(n.Children)), n.Children[:i]...)
		}
		kids = append(kids, made...)
	}
	newKeys := false
	for i := range n.Children {
		typed := &n.Children[i]
		made := typed
		switch {
		case n.Kind == syntax.List:
			made = x.walk(typed, at, s)
			// In a list of names, say, a value that is a list stands for its items.
			if element := at.element(); made.Kind == syntax.List && typed.IsScalar() && element != nil && element.Kind() == reflect.String {
				put(i, made.Children...)
				continue
			}
		case i%2 == 0:
			made = x.walk(typed, position{}, s)
			newKeys = newKeys || made != typed
			if !made.IsScalar() {
				x.report(typed, "a key must be text, but this one gives %s", made.Describe())
			}
		default:
			made = x.child(n.Children[i-1].Text, typed, at, s)
		}
		if made != typed || kids != nil {
			put(i, *made)
		}
	}
	if kids == nil {
		return n
	}
	if newKeys {
		if key := syntax.RepeatedKey(kids); key != nil {
			x.report(key, "two keys of one mapping both come to %s", syntax.Quote(key.Text))
		}
	}
	changed := *n
	changed.Children = kids
	return &changed
}

func (x *Expander) child(key string, n *syntax.Node, parent position, s scope) *syntax.Node {
	at, owner := parent.under(key), parent.element()
	switch {
	case (owner == x.model.Dag || owner == x.model.Dataset) && strings.HasPrefix(key, "x-"): // it only holds anchors
		return n
	case at.element() == x.model.Item && !n.IsScalar() && !s.value:
		s.depth++
		return x.items(n, s)
	}
	return x.walk(n, at, s)
}

// spend counts values and text against the limits, and reports whether the work may go on.
func (x *Expander) spend(n *syntax.Node, values, bytes int) bool {
	x.spent.values += values
	x.spent.bytes += bytes
	switch {
	case x.spent.values > syntax.MaxValues:
		x.stop(n, "the source expands to more than %d values: split it", syntax.MaxValues)
	case x.spent.bytes > x.maxBytes:
		x.stop(n, "the source expands to more than %d MiB of text: split it", x.maxBytes>>20)
	case x.early.Steps > maxSteps:
		x.stop(n, "the source's templates take more than %d steps to expand: split it", maxSteps)
	}
	return !x.stopped
}

func (x *Expander) stop(n *syntax.Node, format string, args ...any) {
	x.report(n, format, args...)
	x.stopped = true
}

func (x *Expander) report(n *syntax.Node, format string, args ...any) {
	x.add(syntax.Problem{File: x.folder.paths[n.File], Line: int(n.Line), Column: int(n.Column), Message: fmt.Sprintf(format, args...)})
}

// add records each problem once, however many entries of for_each meet it.
func (x *Expander) add(problems ...syntax.Problem) {
	for _, p := range problems {
		x.failures++
		if !x.reported[p] && !x.stopped {
			x.reported[p] = true
			x.Problems = append(x.Problems, p)
		}
		x.stopped = x.stopped || len(x.Problems) >= syntax.MaxProblems
	}
}
