package airflowimport

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"os"

	"github.com/freshet-dev/freshet/runner/airflow/launch"
)

//go:embed python/*.py
var modules embed.FS

// exportedFile is what python/main.py found in one file.
type exportedFile struct {
	File   string        `json:"file"`
	Errors []string      `json:"errors"`
	Dags   []exportedDag `json:"dags"`
}

type exportedDag struct {
	Name     string              `json:"name"`
	Document map[string]any      `json:"document"`
	Edges    map[string][]string `json:"edges"` // each task's upstream tasks, sorted, as Airflow has them
	Notes    []Note              `json:"notes"`
}

func export(ctx context.Context, o *Options) ([]exportedFile, error) {
	mode := "run"
	if o.TrackOnly {
		mode = "track"
	}
	env := append(os.Environ(), "AIRFLOW__CORE__DAGS_FOLDER="+o.Dir)
	process, err := launch.Program(o.Python, modules, env, o.Dir, o.Python, mode).Process(ctx)
	if err != nil {
		return nil, err
	}
	source, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	process.ExtraFiles = []*os.File{sink}
	err = process.Start()
	sink.Close()
	if err != nil {
		return nil, launch.Explain(process.Failure(err))
	}

	var files []exportedFile
	decoder := json.NewDecoder(source)
	decoder.UseNumber()
	readErr := decoder.Decode(&files)
	source.Close()
	switch err := process.Wait(); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case readErr == nil:
		return files, nil
	case err != nil:
		return nil, launch.Explain(process.Failure(err))
	default:
		return nil, fmt.Errorf("%s gave no DAGs (%w): give the path of the python that has Airflow installed", o.Python, readErr)
	}
}
