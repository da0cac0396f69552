package airflowimport

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dagfiles"
)

// folder is what follows from the conversions of all files together.
type folder struct {
	made   map[string]*conversion // nil for a file that has yet to load
	assets map[string]string      // URIs by name
	owners map[string]string      // the file that each DAG is taken from
	// read has what the files read. A YAML or JSON file among that is a factory's config, however much it looks like a DAG.
	read map[string]bool
	// followed leaves a name that several files define to the registry, which knows the file that the DAG follows.
	followed bool
}

// newFolder leaves a DAG that several files define with its earlier owner, or else gives it to the first of them.
func newFolder(made map[string]*conversion, earlierOwners map[string]string) *folder {
	f := &folder{made: made, assets: map[string]string{}, owners: map[string]string{}, read: map[string]bool{}}
	for _, path := range slices.Sorted(maps.Keys(made)) {
		if made[path] == nil {
			continue
		}
		maps.Copy(f.assets, made[path].Assets)
		for _, input := range made[path].Inputs {
			f.read[input] = true
		}
		for _, found := range made[path].Dags {
			if !f.borrows(path, found) && (f.owners[found.Name] == "" || earlierOwners[found.Name] == path) {
				f.owners[found.Name] = path
			}
		}
	}
	return f
}

// borrows reports whether a file has a DAG only by importing another DAG file, which has it too or may yet have.
func (f *folder) borrows(path string, found exportedDag) bool {
	origin, listed := f.made[found.Origin]
	if !listed || found.Origin == path {
		return false
	}
	return origin == nil || len(origin.Errors) > 0 || slices.ContainsFunc(origin.Dags, func(d exportedDag) bool { return d.Name == found.Name })
}

// dagsOf returns the DAGs that are taken from a file, and those that it defines although they are taken from another.
func (f *folder) dagsOf(path string) (own, repeated []exportedDag) {
	for _, found := range f.made[path].Dags {
		switch owner := f.owners[found.Name]; {
		case owner == path:
			own = append(own, found)
		case f.borrows(path, found):
		case !slices.ContainsFunc(f.made[owner].Dags, func(d exportedDag) bool { return d.Name == found.Name && d.Origin == found.Origin }):
			repeated = append(repeated, found)
		}
	}
	return own, repeated
}

func (f *folder) repetition(found exportedDag) error {
	return fmt.Errorf("%s defines a DAG of this name too: rename one", f.owners[found.Name])
}

// bearing returns all that file takes from other files, as text to compare.
func (f *folder) bearing(path string) string {
	var text strings.Builder
	for _, found := range f.made[path].Dags {
		fmt.Fprintln(&text, f.owners[found.Name], f.borrows(path, found))
		if found.refersByName() {
			fmt.Fprintln(&text, f.assets)
		}
	}
	return text.String()
}

// file returns the documents of the DAGs that Freshet accepts, and why the others and the file itself failed.
func (f *folder) file(path string) dagfiles.File {
	made := f.made[path]
	file, problems := dagfiles.File{Path: path}, slices.Clone(made.Errors)
	if len(problems) > 0 {
		problems[len(problems)-1] += made.lookups.hint()
	}
	own, repeated := f.dagsOf(path)
	if f.followed {
		own, repeated = append(own, repeated...), nil
	}
	for _, found := range repeated {
		problems = append(problems, fmt.Sprintf("DAG %s: %v", found.Name, f.repetition(found)))
	}
	var documents [][]byte
	for _, found := range own {
		d, err := newDraft(found, f.assets)
		var definition *dag.Definition
		if err == nil {
			definition, err = d.finish(func(*dag.Graph) bool { return d.documentFixes() })
		}
		if err != nil {
			problems = append(problems, fmt.Sprintf("DAG %s: %v", found.Name, err))
			continue
		}
		documents = append(documents, definition.Canonical)
		for _, text := range d.fixes() {
			file.Warnings = append(file.Warnings, fmt.Sprintf("DAG %s: %s", found.Name, text))
		}
	}
	if documents != nil {
		file.Source = slices.Concat([]byte("["), bytes.Join(documents, []byte(",")), []byte("]"))
	}
	if len(problems) > 0 {
		file.Err = errors.New(strings.Join(problems, "\n"))
	}
	return file
}
