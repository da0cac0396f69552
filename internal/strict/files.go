package strict

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/template"
	"github.com/freshet-dev/freshet/internal/textfile"
)

// maxFileBytes is the size of the largest file that is looked into.
const maxFileBytes = template.MaxSourceBytes

// file checks a field that names a file or a folder, and passes over any other.
func (in *inspection) file(n *syntax.Node, owner reflect.Type, key string, at place) {
	if in.dir == "" || !n.IsScalar() || template.HasMarkers(n.Text) {
		return
	}
	switch {
	case owner == reflect.TypeFor[dag.SQL]() && key == "file":
		in.query(n, at)
	case owner == reflect.TypeFor[dag.Python]() && key == "callable":
		in.function(n)
	case owner == reflect.TypeFor[dag.Airflow]() && key == "file":
		in.find(n, in.dir, n.Text)
	case owner == reflect.TypeFor[dag.Dbt]() && key == "project":
		in.find(n, in.dir, filepath.Join(withoutDagDir(n.Text), "dbt_project.yml"))
	case owner == reflect.TypeFor[dag.Dbt]() && key == "profiles":
		in.find(n, in.dir, filepath.Join(withoutDagDir(n.Text), "profiles.yml"))
	case key == "cwd":
		in.find(n, in.dir, withoutDagDir(n.Text))
	}
}

// withoutDagDir turns a path that starts with $DAG_DIR into a relative one.
func withoutDagDir(path string) string {
	for _, prefix := range []string{"$DAG_DIR", "${DAG_DIR}"} {
		if rest, ok := strings.CutPrefix(path+"/", prefix+"/"); ok {
			return filepath.Clean("./" + rest)
		}
	}
	return path
}

// find returns what is at a relative path, and reports it if nothing is. It returns nil for an absolute one.
func (in *inspection) find(n *syntax.Node, dir, name string) fs.FileInfo {
	if filepath.IsAbs(name) {
		return nil
	}
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		entries, _ := os.ReadDir(filepath.Dir(path)) // a folder that is missing has nothing to suggest
		in.report(n, "there is no %s in %s%s", name, dir, syntax.DidYouMean(filepath.Base(name), namesOf(entries, fs.DirEntry.Name)))
	} else if err != nil {
		in.report(n, "%v", err)
	}
	return info
}

// read returns the text of a file beside the DAG's, or nil.
func (in *inspection) read(n *syntax.Node, name string) []byte {
	info := in.find(n, in.dir, name)
	if info == nil || info.Size() > maxFileBytes {
		return nil
	}
	if !info.Mode().IsRegular() {
		in.report(n, "%s is not a file", name)
		return nil
	}
	text, err := os.ReadFile(filepath.Join(in.dir, name))
	if err != nil {
		in.report(n, "%v", err)
	}
	return text
}

// query checks a .sql file, which is a template that no registration sees.
func (in *inspection) query(n *syntax.Node, at place) {
	report := func(line int, message string) {
		in.inFiles = append(in.inFiles, dag.Problem{File: filepath.Join(in.dir, n.Text), Dag: in.graph.Name, Line: max(line, 1), Message: message})
	}
	text, err := textfile.Decode(in.read(n, n.Text))
	if err == nil {
		_, err = template.Check(string(text), template.SQL)
	}
	if err == nil {
		err = at.task.CheckFile(string(text))
	}
	if fault, ok := errors.AsType[*template.Error](err); ok {
		report(fault.Line, "bad template: "+fault.Err.Error())
	} else if err != nil {
		report(0, err.Error())
	} else {
		in.names(string(text), at, report)
	}
}

// function checks file.py:function, and package.module:function if the package is beside the DAG file.
func (in *inspection) function(n *syntax.Node) {
	colon := strings.LastIndex(n.Text, ":")
	file, function := n.Text[:colon], n.Text[colon+1:]
	if !strings.HasSuffix(file, ".py") {
		module := strings.ReplaceAll(file, ".", "/")
		top, _, _ := strings.Cut(module, "/")
		if exists(in.dir, module) || !exists(in.dir, top+".py") && !exists(in.dir, top+"/__init__.py") {
			return // it is a whole package, or may be installed on the runners
		}
		file = module + ".py"
	}
	function, _, _ = strings.Cut(function, ".")
	text := in.read(n, file)
	mayHaveAny := bytes.Contains(text, []byte("import *")) || bytes.Contains(text, []byte("__getattr__"))
	if text != nil && !mayHaveAny && !regexp.MustCompile(`(^|[^\pL\pN_])`+regexp.QuoteMeta(function)+`($|[^\pL\pN_])`).Match(text) {
		defined := regexp.MustCompile(`(?m)^(?:async )?def (\w+)`).FindAllSubmatch(text, -1)
		in.report(n, "%s has no function %s%s", file, syntax.Quote(function), syntax.DidYouMean(function, namesOf(defined, func(match [][]byte) string { return string(match[1]) })))
	}
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
