// Package airflowimport turns a folder of Airflow 2 or 3 DAG files into Freshet's documents, with the user's own Python.
//
// One converter serves three ways in: Import writes the documents to files, Scan returns them, and Watch keeps them
// current. Loading a file runs its code, so that is always done in another process, and with a task's environment.
package airflowimport

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// header starts each document, and is followed by its cut-over. It also marks the files that an import may replace.
const header = "# Written by `freshet import airflow`, which replaces this file each time. Cut-over: "

// Options says what to import.
type Options struct {
	Dir    string // the folder of Airflow DAG files
	Python string // the interpreter that has Airflow: a path, or a name on the PATH
	Out    string // the folder to write to
	// Cutover is the moment from which runs are Freshet's. If it is zero, a DAG keeps that of its last import, or else takes Now.
	Cutover   time.Time
	Now       time.Time
	TrackOnly bool
}

// Import writes NAME.yaml for each DAG that it can. What goes wrong with one file or DAG is in the report, not the error.
func Import(ctx context.Context, o Options) (*Report, error) {
	if info, err := os.Stat(o.Dir); err != nil {
		return nil, fmt.Errorf("read the folder of DAG files: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder: give the folder that holds the DAG files", o.Dir)
	}
	c, err := Reader{Python: o.Python}.newConverter(o.Dir, o.Dir)
	if err != nil {
		return nil, err
	}
	defer c.close()
	c.Live, c.TrackOnly = false, o.TrackOnly
	files, _, err := c.convertAll(ctx)
	if err != nil {
		return nil, err
	}
	if o.Out, err = filepath.Abs(o.Out); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.Out, 0o777); err != nil {
		return nil, fmt.Errorf("make the output folder: %w", err)
	}
	report := &Report{Dags: []Dag{}, Failures: []Failure{}}
	all := newFolder(files, nil)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		hint := files[path].lookups.hint()
		for _, text := range files[path].Errors {
			report.Failures = append(report.Failures, Failure{File: path, Error: text + hint})
		}
		own, repeated := all.dagsOf(path)
		for _, found := range repeated {
			report.Failures = append(report.Failures, Failure{File: path, Dag: found.Name, Error: all.repetition(found).Error()})
		}
		for _, found := range own {
			if hint != "" {
				found.Notes = append(found.Notes, Note{Fix: true, Text: "its file may have fallen back on defaults" + hint, Tasks: []string{}})
			}
			imported, err := write(&o, found, all.assets)
			if err != nil {
				report.Failures = append(report.Failures, Failure{File: path, Dag: found.Name, Error: err.Error()})
				continue
			}
			imported.File = path
			report.Dags = append(report.Dags, imported)
		}
	}
	slices.SortFunc(report.Dags, func(a, b Dag) int { return strings.Compare(a.Name, b.Name) })
	if len(report.Dags)+len(report.Failures) == 0 {
		return nil, fmt.Errorf("no file in %s defines an Airflow DAG: give the folder that Airflow calls dags_folder", o.Dir)
	}
	return report, nil
}

func write(o *Options, found exportedDag, assets map[string]string) (Dag, error) {
	if !filepath.IsLocal(found.Name+".yaml") || strings.ContainsRune(found.Name, filepath.Separator) {
		return Dag{}, errors.New("its name cannot be that of a file: rename it")
	}
	path := filepath.Join(o.Out, found.Name+".yaml")
	earlier, err := earlierCutover(path)
	if err != nil {
		return Dag{}, err
	}
	cutover := cmp.Or(o.Cutover, earlier, o.Now).Truncate(time.Second)
	d, err := newDraft(found, assets)
	if err != nil {
		return Dag{}, err
	}
	definition, err := d.finish(func(graph *dag.Graph) bool {
		scheduled := !o.TrackOnly && graph.Timetable.Scheduled()
		if scheduled {
			d.cutOver(graph.Timetable, cutover)
		}
		return scheduled
	})
	if err != nil {
		return Dag{}, err
	}
	text, err := syntax.ToYAML(definition.Canonical)
	if err != nil {
		return Dag{}, err
	}
	imported := Dag{Name: found.Name, Document: path, Notes: d.notes}
	top := header + "none\n"
	if !o.TrackOnly {
		imported.Cutover, top = &cutover, header+cutover.Format(time.RFC3339)+"\n"
	}
	// A server may be watching the folder, and must not read half a file.
	temporary := filepath.Join(o.Out, "."+found.Name+".tmp")
	if err := os.WriteFile(temporary, []byte(top+comments(d.notes)+text), 0o666); err != nil {
		return Dag{}, err
	}
	return imported, os.Rename(temporary, path)
}

// earlierCutover returns the cut-over in a document that an import wrote, or zero if there is none.
func earlierCutover(path string) (time.Time, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Scan()
	text, ours := strings.CutPrefix(lines.Text(), header)
	if !ours {
		return time.Time{}, fmt.Errorf("%s exists and lacks an import's first line, so it was left alone: remove it to import this DAG", path)
	}
	cutover, _ := time.Parse(time.RFC3339, text) // a tracked DAG has none
	return cutover, nil
}

func comments(notes []Note) string {
	var text strings.Builder
	for _, note := range notes {
		text.WriteString("# " + note.String() + "\n")
	}
	return text.String()
}
