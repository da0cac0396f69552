package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/airflowimport"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/reuse"
	"github.com/freshet-dev/freshet/internal/dagfiles"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/renames"
	"github.com/freshet-dev/freshet/internal/strict"
	"github.com/freshet-dev/freshet/internal/textfile"
)

// problem is an error or a warning about a DAG file.
type problem struct {
	File string `json:"file"`
	client.Problem
	Warning bool `json:"warning"`
}

type document struct {
	*dag.Definition
	file string // absolute; empty for standard input
}

// documents is what some files and folders hold.
type documents struct {
	sources  []client.DagSourceInput
	dags     []document
	byName   map[string]document
	datasets map[string]string   // where each is described, by its URI
	aliases  map[string][]string // that each declares
	problems []problem
	reported map[problem]bool // without their DAGs, so that a fault in a shared file is told once
	files    int
	shared   *dagfiles.Shared
	strict   *strict.Checker // nil without --strict
}

// shortPath writes a path as the user would, if it is under the working folder.
func shortPath(path string) string {
	here, _ := os.Getwd()
	if short, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(short) {
		return short
	} else if path == "" {
		return "-"
	}
	return path
}

// scanning says how files and folders are read.
type scanning struct {
	dagfiles.Options
	python string
	root   string
	strict bool // look for what would fail only in a run
}

func scanFlags(cmd *cobra.Command) *scanning {
	options := new(scanning)
	cmd.Flags().BoolVar(&options.AirflowIgnoreRegexp, "airflowignore-regexp", false, "read .airflowignore as regular expressions, not globs")
	cmd.Flags().StringVar(&options.python, "python", "", cli.PythonHelp)
	cli.ValuesFlag(cmd, &options.Values)
	cmd.Flags().StringVar(&options.root, "root", "", "the DAG folder that the paths are in (default: the nearest called dags, or else the outermost with a _defaults.yaml or _values.yaml)")
	return options
}

// scan loads a Python file that is named outright with python3, unless another interpreter is given.
func (o scanning) scan(s *cli.Session, path string) ([]dagfiles.File, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file or folder %s", path)
	}
	if o.python == "" && !airflowimport.IsPython(path) {
		return dagfiles.Scan(path, o.Options)
	}
	defer s.Stderr.Busy("loading " + path)()
	return airflowimport.Reader{Python: cmp.Or(o.python, "python3")}.Scan(s.Ctx, path, o.Options)
}

// readDocuments parses files, folders, and standard input for -.
func readDocuments(s *cli.Session, paths []string, options scanning) (*documents, error) {
	d, seen := &documents{byName: map[string]document{}, datasets: map[string]string{}, aliases: map[string][]string{}}, map[string]bool{}
	var err error
	if options.Values, err = cli.ValuesFiles(options.Values); err != nil {
		return nil, err
	}
	d.shared = &dagfiles.Shared{Options: options.Options, Root: options.root}
	if options.strict {
		d.strict = new(strict.Checker)
	}
	for _, path := range paths {
		folder, err := d.shared.Around(path)
		if err != nil {
			return nil, err
		}
		for _, values := range options.Values {
			d.note(values, folder.Check(values))
		}
		files, err := make([]dagfiles.File, 1), error(nil)
		if path == "-" {
			files[0].Source, err = s.ReadText(s.Cmd.InOrStdin(), "standard input")
		} else {
			files, err = options.scan(s, path)
		}
		if err != nil {
			return nil, err
		}
		done := s.Stderr.Busy("reading " + path)
		for _, file := range files {
			switch {
			case seen[file.Path] || file.Values:
			case file.IsShared():
				d.note(file.Path, folder.Check(file.Path))
				d.files++
			default:
				d.add(folder, file)
				d.files++
			}
			seen[file.Path] = true
		}
		d.warn(folder.Warnings())
		done()
	}
	for _, file := range d.shared.Read() {
		text, _ := textfile.Decode(file.Source) // its error is among the problems, if it is used
		d.sources = append(d.sources, client.DagSourceInput{Source: string(text), File: &file.Path, Values: cli.NilIfZero(file.Values)})
	}
	return d, nil
}

func (d *documents) add(folder *reuse.Folder, file dagfiles.File) {
	found, err := dag.ParseFile(folder, file.Path, file.Source, func(doc dag.Expanded) {
		if d.strict != nil {
			d.note(file.Path, d.strict.Check(file.Path, doc))
		}
	})
	err = cmp.Or(file.Err, err)
	for _, warning := range file.Warnings {
		d.problems = append(d.problems, problem{File: shortPath(file.Path), Problem: client.Problem{Message: warning}, Warning: true})
	}
	problems, ok := errors.AsType[dag.Problems](err)
	if err != nil && !ok {
		problems = dag.Problems{{Message: err.Error()}}
	}
	for _, declaration := range found.Datasets {
		if first, taken := d.datasets[declaration.URI]; taken {
			problems = append(problems, dag.Problem{Line: declaration.Line, Column: 1,
				Message: fmt.Sprintf("dataset %s is also described at %s: remove one of them", declaration.URI, first)})
			continue
		}
		d.datasets[declaration.URI] = fmt.Sprintf("%s:%d", shortPath(file.Path), declaration.Line)
		d.aliases[declaration.URI] = declaration.Aliases
	}
	for _, definition := range found.Dags {
		name := definition.Graph.Name
		if first, taken := d.byName[name]; taken {
			problems = append(problems, dag.Problem{Dag: name, Line: definition.Line, Column: 1,
				Message: fmt.Sprintf("it is also defined at %s:%d: rename or remove one of them", shortPath(first.file), first.Line)})
			continue
		}
		d.byName[name] = document{definition, file.Path}
		d.dags = append(d.dags, d.byName[name])
	}
	d.note(file.Path, problems)
	text, _ := textfile.Decode(file.Source) // its error is among the problems
	d.sources = append(d.sources, client.DagSourceInput{Source: string(text), File: cli.NilIfZero(file.Path)})
}

// note records the errors of a file, each in the file where it was typed.
func (d *documents) note(file string, problems dag.Problems) {
	if d.reported == nil {
		d.reported = map[problem]bool{}
	}
	for _, p := range problems {
		found := problem{File: shortPath(cmp.Or(p.File, file)), Problem: client.Problem{Path: p.Path, Line: p.Line, Column: p.Column, Message: p.Message}}
		key := found
		key.Path = cli.TextIf(p.Line == 0, p.Path)
		if !d.reported[key] {
			d.reported[key], found.Dag = true, p.Dag
			d.problems = append(d.problems, found)
		}
	}
}

// warn records each warning about a shared file once.
func (d *documents) warn(warnings dag.Problems) {
	for _, p := range warnings {
		found := problem{File: shortPath(p.File), Problem: client.Problem{Line: p.Line, Column: p.Column, Message: p.Message}, Warning: true}
		if !slices.Contains(d.problems, found) {
			d.problems = append(d.problems, found)
		}
	}
}

// blame records a problem with a whole DAG, at the place where that begins.
func (d *documents) blame(dagName, message string, warning bool) {
	p := problem{Problem: client.Problem{Dag: dagName, Message: message}, Warning: warning}
	if found, ok := d.byName[dagName]; ok {
		p.File, p.Line, p.Column = shortPath(found.file), found.Line, 1
	}
	d.problems = append(d.problems, p)
}

// check judges the DAGs together, as a server with no others would.
func (d *documents) check() {
	graphs := make([]*dag.Graph, len(d.dags))
	for i, found := range d.dags {
		graphs[i] = found.Graph
	}
	incomplete := slices.ContainsFunc(d.problems, func(p problem) bool { return !p.Warning })
	all := lineage.New()
	for uri, aliases := range d.aliases {
		for _, alias := range aliases {
			all.PutAlias(alias, uri)
		}
	}
	unfit, outdated := renames.Among(graphs)
	refusals, warnings := all.Check(nil, time.Now(), graphs, nil)
	refusals, warnings = append(unfit, refusals...), append(outdated, warnings...)
	for _, refusal := range refusals {
		d.blame(refusal.Dag, refusal.Message, false)
	}
	for _, warning := range warnings {
		if !incomplete || warning.Code != lineage.CodeUnknownDag { // which may be in a file that was refused
			d.blame(warning.Dag, warning.Message, true)
		}
	}
}

// judge prints the problems in the form that editors know, and returns an error if any is more than a warning.
func (d *documents) judge(s *cli.Session) error {
	count := 0
	for _, p := range d.problems {
		kind := ui.Doubtful("warning:")
		if !p.Warning {
			kind, count = ui.Bad("error:"), count+1
		}
		place := p.File + cli.TextIf(p.Line > 0, fmt.Sprintf(":%d:%d", p.Line, max(p.Column, 1))) + cli.TextIf(p.File != "", ": ")
		if !s.JSON {
			first, traceback, _ := strings.Cut(p.Message, "\n")
			s.Stderr.Sayf("%s%s %s", place, kind, dag.Problem{Dag: p.Dag, Path: p.Path, Message: first})
			s.Stderr.Indent("  ", traceback)
		}
	}
	if count > 0 {
		return api.Errorf(api.InvalidDag, "found %s", ui.Count(count, "error"))
	}
	return nil
}

// refuse is judge for a command that goes on only if all is well.
func (d *documents) refuse(s *cli.Session) error {
	if err := d.judge(s); err != nil {
		return errors.Join(err, s.Show(map[string]any{"problems": d.problems}, func() {}))
	} else if len(d.dags)+len(d.datasets) == 0 {
		return errors.New("found no DAG there: a folder's DAG files end in .yaml, .yml or .json, and Airflow's need --python")
	}
	return nil
}

// choose returns the DAG with a name, or for "" the only one.
func (d *documents) choose(name string) (document, error) {
	if found, ok := d.byName[name]; ok {
		return found, nil
	} else if name == "" && len(d.dags) == 1 {
		return d.dags[0], nil
	}
	var names []string
	for _, found := range d.dags[:min(len(d.dags), 20)] {
		names = append(names, found.Graph.Name)
	}
	return document{}, cli.Usagef("name one of its %s: %s%s", ui.Count(len(d.dags), "DAG"), strings.Join(names, ", "), cli.TextIf(len(names) < len(d.dags), ", …"))
}

// readDag returns the DAG that the arguments FILE [DAG] name.
func readDag(s *cli.Session, args []string, options scanning) (document, error) {
	d, err := readDocuments(s, args[:1], options)
	if err == nil {
		err = d.refuse(s)
	}
	if err != nil {
		return document{}, err
	}
	return d.choose(cli.Arg(args, 1))
}

// counted words a number of DAGs and of datasets, and leaves out the datasets if the documents have none.
func (d *documents) counted(dags, datasets int) string {
	return ui.Count(dags, "DAG") + cli.TextIf(len(d.datasets) > 0, " and "+ui.Count(datasets, "dataset"))
}
