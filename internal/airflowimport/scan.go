package airflowimport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dagfiles"
)

// IsPython reports whether a path is that of a file which only Airflow can read.
func IsPython(path string) bool { return filepath.Ext(path) == ".py" || filepath.Ext(path) == ".zip" }

// Scan is dagfiles.Scan for a folder, or one file, that has Airflow's DAGs. Their files come with documents as their sources.
func (r Reader) Scan(ctx context.Context, path string, options dagfiles.Options) ([]dagfiles.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() && !IsPython(path) {
		return dagfiles.Scan(path, options)
	}
	folder, err := importFolder(path, info.IsDir())
	if err != nil {
		return nil, err
	}
	c, err := r.newConverter(path, folder)
	if err != nil {
		return nil, err
	}
	defer c.close()
	made, found, err := c.convertAll(ctx)
	if err != nil {
		return nil, err
	}
	var files []dagfiles.File
	if info.IsDir() {
		options.AirflowIgnoreRegexp = options.AirflowIgnoreRegexp || found.IgnoreRegexp
		if files, err = dagfiles.Scan(path, options); err != nil {
			return nil, err
		}
	}
	read := inputsOf(made)
	files = slices.DeleteFunc(files, func(file dagfiles.File) bool { return read[file.Path] || isForeign(file) })
	assets := assetsOf(made)
	for _, path := range slices.Sorted(maps.Keys(made)) {
		files = append(files, made[path].file(path, assets))
	}
	return files, nil
}

// importFolder returns the folder that the files at a path import from: the nearest that is called dags, or else their own.
func importFolder(path string, isFolder bool) (string, error) {
	own, err := filepath.Abs(path)
	if !isFolder {
		own = filepath.Dir(own)
	}
	for folder := own; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if filepath.Base(folder) == "dags" {
			return folder, err
		}
	}
	return own, err
}

func assetsOf(files map[string]*conversion) map[string]string {
	assets := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		maps.Copy(assets, files[path].Assets)
	}
	return assets
}

// inputsOf returns what the files read. A YAML or JSON file among that is a factory's config, however much it looks like a DAG.
func inputsOf(files map[string]*conversion) map[string]bool {
	read := map[string]bool{}
	for _, made := range files {
		for _, path := range made.Inputs {
			read[path] = true
		}
	}
	return read
}

func isForeign(file dagfiles.File) bool {
	if file.Err != nil {
		return errors.Is(file.Err, dagfiles.ErrTooLarge)
	}
	return !dag.Resembles(file.Source)
}

// file returns the documents of the DAGs that Freshet accepts, and why the others and the file itself failed.
func (made *conversion) file(path string, assets map[string]string) dagfiles.File {
	file, problems := dagfiles.File{Path: path}, slices.Clone(made.Errors)
	if len(problems) > 0 {
		problems[len(problems)-1] += made.lookups.hint()
	}
	var documents [][]byte
	for _, found := range made.Dags {
		d, err := newDraft(found, assets)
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

func (d *draft) fixes() (texts []string) {
	for _, note := range d.notes {
		if note.Fix {
			texts = append(texts, note.sentence())
		}
	}
	return texts
}

// documentFixes puts what a person must see to at the top of the DAG's documentation, and reports whether there is any.
func (d *draft) documentFixes() bool {
	fixes := d.fixes()
	if fixes != nil {
		own, _ := d.document["doc_md"].(string)
		d.document["doc_md"] = "**Not as in Airflow:**\n\n- " + strings.Join(fixes, "\n- ") + "\n\n" + own
	}
	return fixes != nil
}
