package action

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/freshet-dev/freshet/runner/process"
	"github.com/freshet-dev/freshet/runner/warm"
)

//go:embed python/*.py
var pythonModules embed.FS

const (
	// pythonIdleLimit is how long a warm interpreter keeps its memory with no task.
	pythonIdleLimit = 10 * time.Minute
	// pythonRetryAfter keeps an interpreter that cannot be warmed from costing each try two starts.
	pythonRetryAfter = time.Minute
)

// startupPrefixes name the variables that are read before a task's code runs: by a version manager, the loader,
// the C library, OpenSSL or Python. Tasks that differ in them cannot share a parent.
var startupPrefixes = []string{
	"PYTHON", "_PYTHON", "VIRTUAL_ENV=", "CONDA_", "SETUPTOOLS_", "COVERAGE_", "PYENV_", "ASDF_", "MISE_", "PATH=", "HOME=",
	"LD_", "DYLD_", "GLIBC_", "MALLOC_", "LANG", "LC_", "LOCPATH=", "TZ", "OPENSSL_",
}

// searchPaths are the startup variables that name folders. A relative one depends on the try's working folder.
var searchPaths = []string{"PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONPYCACHEPREFIX", "LD_LIBRARY_PATH"}

// pythonFork is a try's way to a warm interpreter.
type pythonFork struct {
	program *warm.Program
	dir     string
	env     []string // what the try adds to its parent's environment
}

// planFork returns nil if a fork could differ from a new interpreter, or would not pay.
func (t *Try) planFork(cmd Command, preload []string) (*pythonFork, error) {
	if t.Host.oneTry || t.Host.Terminal != nil {
		return nil, nil
	}
	spec, err := t.specify(&cmd)
	if err != nil {
		return nil, err
	}
	program := &warm.Program{
		Package:     warm.Package{Name: "freshet_python", Entry: "parent", Modules: []fs.FS{pythonModules}},
		Interpreter: spec.Path, Flags: []string{"-B"}, Args: preload, Dir: "/", Watch: []string{spec.Path},
	}
	if folder := filepath.Dir(spec.Path); filepath.Base(folder) == "shims" {
		// pyenv, asdf and mise choose the interpreter by these files.
		program.Watch = append(program.Watch, filepath.Join(folder, "..", "version"), filepath.Join(os.Getenv("HOME"), ".tool-versions"))
		if t.Work.Task.Cwd != "" {
			program.Dir = spec.Dir
			program.Watch = append(program.Watch, filepath.Join(spec.Dir, ".python-version"), filepath.Join(spec.Dir, ".tool-versions"))
		}
	} else if isScript(spec.Path) {
		return nil, nil // a wrapper may do anything, and expects to do it for each try
	}
	if slices.ContainsFunc(spec.Env, hasRelativeFolder) {
		return nil, nil
	}

	own, err := t.Env()
	if err != nil {
		return nil, err
	}
	if err := t.Host.watchdog.GuardFolder(); err != nil {
		return nil, err
	}
	fork := &pythonFork{program: program, dir: spec.Dir}
	var startup []string
	for _, pair := range override(append([]string{"PWD=" + spec.Dir}, own...), cmd.Env) {
		// There is no telling which variables a preloaded module reads, so it gets all of the task's.
		_, isTasks := t.Work.Task.Env[nameOf(pair)]
		if isTasks && len(preload) > 0 || slices.ContainsFunc(startupPrefixes, func(prefix string) bool { return strings.HasPrefix(pair, prefix) }) {
			startup = append(startup, pair)
		} else {
			fork.env = append(fork.env, pair)
		}
	}
	program.Env = slices.Concat(t.Host.Environ, startup)
	return fork, nil
}

// isScript is also true for a file that cannot be read, so that an ordinary start says what is wrong with it.
func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	var start [2]byte
	_, err = file.Read(start[:])
	return err != nil || string(start[:]) == "#!"
}

func hasRelativeFolder(pair string) bool {
	name, value, _ := strings.Cut(pair, "=")
	return slices.Contains(searchPaths, name) &&
		slices.ContainsFunc(filepath.SplitList(value), func(folder string) bool { return !filepath.IsAbs(folder) })
}

// run is Exec for a fork, which gets cmd's files. It reports false, and runs nothing, if the parent failed to load.
func (f *pythonFork) run(ctx context.Context, t *Try, cmd Command) (forked bool, err error) {
	stdout, stderr := t.Secrets.Writer(t.out), t.Secrets.Writer(t.out)
	t.Publish()
	status, err := t.Host.pythons.Run(ctx, f.program, &warm.Task{
		Stdout: stdout, Stderr: stderr, Files: cmd.Files, Started: func() { cmd.Started(0) },
		Stop: func() warm.Stop { return warm.Stop{Signal: syscall.SIGTERM, Grace: process.KillAfter, WholeTree: true} },
	})
	if failure, failed := errors.AsType[*warm.LoadError](err); failed {
		if len(f.program.Args) > 0 {
			t.Logf("Starting a new interpreter, since preload failed: %s", failure.LastLine())
		}
		return false, nil
	}
	return true, t.Ended(status, errors.Join(err, stdout.Flush(), stderr.Flush()))
}
