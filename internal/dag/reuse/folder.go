// Package reuse turns the documents that people type into whole ones: it applies _defaults.yaml, for_each and include, and fills
// in each, values and with. Package dag then gives the result its meaning.
//
// It works on trees, never on text, so a value cannot change a document's structure, and each node keeps the file and line where
// it was typed. In a field that a task renders, a value stays a value. Trees are shared, and none is changed.
package reuse

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/template"
	"github.com/freshet-dev/freshet/internal/textfile"
)

// The names of shared files, without .yaml or .yml.
const (
	defaultsName = "_defaults"
	valuesName   = "_values"
	partSuffix   = ".part"
	valuesSuffix = ".values" // a file to give to --values
)

var extensions = []string{".yaml", ".yml"}

// stem returns a YAML file's name without its extension, and "" for any other file.
func stem(path string) string {
	name := filepath.Base(path)
	if extension := filepath.Ext(name); slices.Contains(extensions, extension) {
		return strings.TrimSuffix(name, extension)
	}
	return ""
}

// IsShared reports whether a file serves DAG files and is not one itself.
func IsShared(path string) bool {
	name := stem(path)
	return IsInherited(path) || strings.HasSuffix(name, partSuffix) || strings.HasSuffix(name, valuesSuffix)
}

// IsInherited reports whether a file applies to its folder and those below.
func IsInherited(path string) bool { return stem(path) == defaultsName || stem(path) == valuesName }

// IsPart reports whether a file can be included.
func IsPart(path string) bool { return strings.HasSuffix(stem(path), partSuffix) }

// TypedFile is a file as it was typed.
type TypedFile struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// ErrOutside is what reading gives for a file that is not in the DAG folder.
var ErrOutside = errors.New("it is outside the DAG folder")

// Folder is the shared files around some DAG files. Each is read once, when it is first needed. It is not safe for concurrent use.
type Folder struct {
	read      func(path string) ([]byte, error)
	overrides []string
	files     map[string]*sharedFile
	paths     []string // by a node's File
	scopes    map[string]*inherited
}

// NewFolder takes a way to read a shared file, whose error is fs.ErrNotExist or ErrOutside if the folder has none at that path,
// and the files whose values override all others, the last winning.
func NewFolder(read func(path string) ([]byte, error), overrides ...string) *Folder {
	return &Folder{read: read, overrides: overrides, files: map[string]*sharedFile{}, paths: []string{""}, scopes: map[string]*inherited{}}
}

// Paths returns what the File of a node stands for. The first, for the DAG file itself, is empty.
func (f *Folder) Paths() []string { return f.paths }

type sharedFile struct {
	path     string
	text     string
	absent   error // why the folder has no such file
	root     *syntax.Node
	problems syntax.Problems
}

func (f *Folder) file(path string) *sharedFile {
	if known := f.files[path]; known != nil {
		return known
	}
	file := &sharedFile{path: path}
	f.files[path] = file
	source, err := f.read(path)
	if (errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrOutside)) && !slices.Contains(f.overrides, path) {
		file.absent = err
		return file
	}
	if err == nil {
		source, err = textfile.Decode(source)
	}
	if err != nil {
		file.problems = syntax.Problems{{File: path, Message: err.Error()}}
		return file
	}
	file.text = string(source)
	var r syntax.Reader
	documents := slices.DeleteFunc(r.Read(source), func(n syntax.Node) bool { return n.Kind == syntax.Null })
	fail := func(n syntax.Node, message string) {
		file.problems = syntax.Problems{{Line: int(n.Line), Column: int(n.Column), Message: message}}
	}
	switch {
	case r.Problems != nil:
		file.problems = r.Problems
	case len(documents) == 0: // as it is for a moment while it is saved
		fail(syntax.Node{}, "the file is empty: remove it, or write {} in it")
	case len(documents) > 1:
		fail(documents[1], "a shared file holds one document: remove the --- above this line")
	case documents[0].Kind != syntax.Map:
		fail(documents[0], "expected a mapping, but found "+documents[0].Describe())
	default:
		file.root = &documents[0]
		mark(file.root, int32(len(f.paths)))
		f.paths = append(f.paths, path)
	}
	for i := range file.problems {
		file.problems[i].File = path
	}
	return file
}

// mark is the one change to a tree, made before anything else sees it.
func mark(n *syntax.Node, file int32) {
	n.File = file
	for i := range n.Children {
		mark(&n.Children[i], file)
	}
}

// Check returns what is wrong with a shared file by itself.
func (f *Folder) Check(path string) syntax.Problems { return f.file(path).problems }

// inherited is what the files of one name in a folder, and in those above it, add up to.
type inherited struct {
	root     *syntax.Node // nil if there are none
	files    []*sharedFile
	paths    []string // that were looked at
	problems syntax.Problems
	constant *template.Constant
}

// above adds up the files of a name from the top down to dir, which is "" for a text that has no file.
func (f *Folder) above(dir, name string) *inherited {
	if dir == "" {
		return &inherited{}
	}
	key := filepath.Join(dir, name)
	if known := f.scopes[key]; known != nil {
		return known
	}
	sum := &inherited{}
	if parent := filepath.Dir(dir); parent != dir {
		sum = f.above(parent, name)
	}
	count := len(sum.files)
	for _, extension := range extensions {
		sum = sum.under(f.file(key + extension))
	}
	if len(sum.files) > count+1 {
		sum.problems = append(sum.problems, syntax.Problem{File: key + extensions[1], Message: fmt.Sprintf("the folder has a %s%s too: keep one", name, extensions[0])})
	}
	f.scopes[key] = sum
	return sum
}

// under returns the sum with one more file, which wins.
func (sum *inherited) under(file *sharedFile) *inherited {
	next := &inherited{root: sum.root, files: sum.files, paths: append(slices.Clip(sum.paths), file.path), problems: slices.Concat(sum.problems, file.problems)}
	if file.absent != nil {
		return next
	}
	next.files = append(slices.Clip(sum.files), file)
	switch {
	case file.root == nil:
	case stem(file.path) == defaultsName:
		next.root = keysOver(file.root, sum.root)
	default:
		next.root = valuesOver(file.root, sum.root)
	}
	return next
}

// values returns what values holds in a folder.
func (f *Folder) values(dir string) *inherited {
	key := dir + "\x00"
	if known := f.scopes[key]; known != nil {
		return known
	}
	sum := f.above(dir, valuesName)
	for _, path := range f.overrides {
		sum = sum.under(f.file(path))
	}
	f.scopes[key] = sum
	return sum
}

// over returns a mapping with the keys that it lacks taken from another, which may be nil. both says what a key of both holds.
func over(own, under *syntax.Node, both func(key string, own, under *syntax.Node) *syntax.Node) *syntax.Node {
	if under == nil || own.Kind != syntax.Map || under.Kind != syntax.Map {
		return own
	}
	at := make(map[string]int, len(under.Children)/2)
	for i := 0; i < len(under.Children); i += 2 {
		at[under.Children[i].Text] = i
	}
	merged := *own
	merged.Children = append(make([]syntax.Node, 0, len(own.Children)+len(under.Children)), under.Children...)
	for key, value := range own.Pairs {
		if i, shared := at[key.Text]; shared {
			merged.Children[i], merged.Children[i+1] = *key, *both(key.Text, value, &under.Children[i+1])
		} else {
			merged.Children = append(merged.Children, *key, *value)
		}
	}
	return &merged
}

func ownWins(_ string, own, _ *syntax.Node) *syntax.Node { return own }

// keysOver merges the keys of a DAG or a group: each is taken whole, but for default_args, whose own keys are.
func keysOver(own, under *syntax.Node) *syntax.Node {
	return over(own, under, func(key string, own, under *syntax.Node) *syntax.Node {
		if key == "default_args" {
			return over(own, under, ownWins)
		}
		return own
	})
}

// valuesOver merges mappings at any depth.
func valuesOver(own, under *syntax.Node) *syntax.Node {
	return over(own, under, func(_ string, own, under *syntax.Node) *syntax.Node { return valuesOver(own, under) })
}
