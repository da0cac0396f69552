// Package warm forks tries from Python processes that have already loaded what the tries need.
//
// A parent forks a keeper for each try, and the keeper forks the task. A keeper answers to the runner alone, so a
// parent can be ended at any time without harm to the tries that it started. Callers must give a parent nothing that
// belongs to one try: all of a Program is shared by the tries that name an equal one.
package warm

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

var (
	//go:embed bootstrap.py
	bootstrap string
	//go:embed python/*.py
	ownModules embed.FS
)

// Package is Python code that is embedded in the binary. It reaches the interpreter on its standard input,
// and is never written to disk.
type Package struct {
	Name  string
	Entry string // the module whose main() is called, with the program's arguments
	// Modules hold the package's files under python/, and nothing else. It also gets forkserver.py and keeper.py from here.
	Modules []fs.FS
}

func (p *Package) encode() ([]byte, error) {
	sources := map[string]string{}
	for _, modules := range append([]fs.FS{ownModules}, p.Modules...) {
		err := fs.WalkDir(modules, "python", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			source, err := fs.ReadFile(modules, name)
			sources[strings.TrimSuffix(strings.TrimPrefix(name, "python/"), ".py")] = string(source)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal([]any{p.Name, p.Entry, sources})
}

// Program is a package and how to run it. That of a parent calls forkserver.serve once it has loaded.
type Program struct {
	Package     Package
	Interpreter string
	Flags       []string // the interpreter's
	Args        []string // the package's
	Env         []string // of two equal names, the later counts
	Dir         string
	// Watch are paths whose change makes a parent stale, besides those that it names itself.
	Watch []string
}

// Key is equal for programs that can share a parent.
func (p *Program) Key() string {
	return strings.Join(slices.Concat([]string{p.Package.Name, p.Interpreter, p.Dir}, p.Flags, []string{""}, p.Args, []string{""}, p.Env), "\x00")
}

// Process is a program that has not been started.
type Process struct {
	*exec.Cmd
	output tail
}

// Process prepares the program, which is killed if ctx ends.
func (p *Program) Process(ctx context.Context) (*Process, error) {
	input, err := p.Package.encode()
	if err != nil {
		return nil, err
	}
	process := &Process{Cmd: exec.CommandContext(ctx, p.Interpreter, slices.Concat(p.Flags, []string{"-u", "-c", bootstrap}, p.Args)...)}
	process.Env, process.Dir, process.Stdin = p.Env, p.Dir, bytes.NewReader(input)
	process.Stdout, process.Stderr = &process.output, &process.output // libraries print, so results travel on other descriptors
	process.WaitDelay = time.Second
	return process, nil
}

// LoadError is a program that did not start, or that ended too soon.
type LoadError struct {
	Path   string
	State  *os.ProcessState // nil if it did not start
	Output string           // the end of what it printed
	Err    error
}

func (e *LoadError) Error() string {
	if e.State == nil {
		return e.Err.Error()
	}
	return fmt.Sprintf("%s: %s: %s", e.Path, e.State, e.Output)
}

func (e *LoadError) Unwrap() error { return e.Err }

// LastLine is the last line of Output, which is where Python says what went wrong.
func (e *LoadError) LastLine() string { return e.Output[strings.LastIndexByte(e.Output, '\n')+1:] }

// Failure describes an error from Start or Wait.
func (p *Process) Failure(err error) *LoadError {
	return &LoadError{Path: p.Path, State: p.ProcessState, Output: p.output.String(), Err: err}
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const keep = 4 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, data...)
	t.data = t.data[max(0, len(t.data)-keep):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.data))
}
