package airflowimport

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-dev/freshet/runner/airflow"
)

//go:embed python/*.py
var modules embed.FS

// Reader says how Airflow's files are loaded.
type Reader struct {
	Python string // the interpreter that has Airflow: a path, or a name on the PATH
	// Settings gives the variables and connections that the environment lacks. It may be nil.
	Settings func(context.Context) (Settings, error)
	Secrets  []string // that no file may find in its environment
	// Followed lists the files that the registered DAGs follow. Only Watch needs it.
	Followed func(context.Context) ([]string, error)
	// StartPaused has every new DAG start paused, for a folder that Airflow still runs. Otherwise each starts as it would in Airflow.
	StartPaused bool
}

// Check reports an interpreter that does not exist. Whether it has Airflow shows only once it is started.
func (r Reader) Check() error {
	_, err := r.interpreter()
	return err
}

// interpreter follows no links, since a virtual environment's python is one.
func (r Reader) interpreter() (string, error) {
	python, err := exec.LookPath(r.Python)
	if err != nil {
		return "", fmt.Errorf("find Airflow's Python: %w; give the path of the python that has Airflow installed", err)
	}
	return filepath.Abs(python)
}

// request is the Settings class in python/settings.py.
type request struct {
	Path        string            `json:"path"`
	Folder      string            `json:"folder"`
	Interpreter string            `json:"interpreter"`
	Env         map[string]string `json:"env"`
	Cwd         string            `json:"cwd"`
	Live        bool              `json:"live"`
	TrackOnly   bool              `json:"track_only"`
	StartPaused bool              `json:"start_paused"`
}

// converter loads the files of one folder, in processes that are forked from one that holds Airflow.
type converter struct {
	Reader
	request
	airflow airflow.Action

	running sync.WaitGroup
	mu      sync.Mutex
	idle    []chan order // of the processes that wait for another file
}

// newConverter takes a folder, or one file in a folder. Its paths follow no links, so that they outlast a swap by git-sync.
func (r Reader) newConverter(path, folder string) (_ *converter, err error) {
	c := &converter{Reader: r, request: request{Path: path, Folder: folder, Live: true, StartPaused: r.StartPaused}}
	if c.Interpreter, err = r.interpreter(); err != nil {
		return nil, err
	}
	// Tasks need what the files need to load, and may run under a runner that was started without it.
	c.Env = map[string]string{}
	for _, name := range []string{"AIRFLOW_HOME", "AIRFLOW_CONFIG", "PYTHONPATH"} {
		var paths []string
		for _, path := range filepath.SplitList(os.Getenv(name)) {
			if !strings.HasPrefix(path, "~") { // which Airflow expands
				if path, err = filepath.Abs(path); err != nil {
					return nil, err
				}
			}
			paths = append(paths, path)
		}
		if paths != nil {
			c.Env[name] = strings.Join(paths, string(filepath.ListSeparator))
		}
	}
	for _, path := range []*string{&c.Path, &c.Folder} {
		if *path, err = filepath.Abs(*path); err != nil {
			return nil, err
		}
	}
	c.Env["AIRFLOW__CORE__DAGS_FOLDER"], c.Cwd = c.Folder, filepath.Dir(c.Folder)
	return c, nil
}

func (c *converter) close() {
	c.running.Wait()
	_ = c.airflow.Close() // it never fails
}

// listing is what discover() in python/reading.py found.
type listing struct {
	Files        []string
	Inputs       []string
	IgnoreRegexp bool
	Timeout      float64 // seconds for one file; none if it is not positive
}

// conversion is what convert() in python/reading.py made of one file.
type conversion struct {
	Dags    []exportedDag
	Errors  []string
	Assets  map[string]string // URIs by name
	Inputs  []string          // the files and folders that it read; nil if its process did not say
	Outside bool              // it used the network, a database or a program

	lookups *lookups
	began   time.Time // of its process, which may have loaded other files first
}

type exportedDag struct {
	Name     string
	Origin   string // the module that made it, which the file may only have imported
	Document json.RawMessage
	Edges    map[string][]string // each task's upstream tasks, sorted, as Airflow has them
	Notes    []Note
}

// parallelism is how many files load at once, besides those that have turned out to be slow.
func parallelism() int { return min(max(runtime.GOMAXPROCS(0), 2), 8) }

// convertAll loads every file once, and returns the conversions by path.
func (c *converter) convertAll(ctx context.Context) (map[string]*conversion, listing, error) {
	found, err := c.discover(ctx)
	if err != nil {
		return nil, found, err
	}
	made := make([]*conversion, len(found.Files))
	var group errgroup.Group
	group.SetLimit(parallelism())
	for i, file := range found.Files {
		group.Go(func() error {
			made[i] = c.convert(ctx, file, found)
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, found, err
	}
	byPath := map[string]*conversion{}
	for i, file := range found.Files {
		byPath[file] = made[i]
	}
	return byPath, found, nil
}
