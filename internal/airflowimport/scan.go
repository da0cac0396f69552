package airflowimport

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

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
	all := newFolder(made, nil)
	files = slices.DeleteFunc(files, func(file dagfiles.File) bool { return all.read[file.Path] || isForeign(file) })
	for _, path := range found.Files {
		files = append(files, all.file(path))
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

func isForeign(file dagfiles.File) bool {
	if file.IsShared() {
		return true
	} else if file.Err != nil {
		return errors.Is(file.Err, dagfiles.ErrTooLarge)
	}
	return !dag.Resembles(file.Source)
}
