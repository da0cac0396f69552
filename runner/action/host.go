package action

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/process"
	"github.com/freshet-dev/freshet/runner/warm"
)

// Reader is the part of the server that a running try calls.
type Reader interface {
	ReadXCom(ctx context.Context, try api.TryRef, query api.XComQuery) (*api.Value, error)
	ReadVariable(ctx context.Context, try api.TryRef, name string) (*api.Value, error)
	// ReadConnection returns nil for an unknown name.
	ReadConnection(ctx context.Context, try api.TryRef, name string) (*api.Connection, error)

	// These are for Airflow's tasks, which expect as much of its database.
	ReadHistory(ctx context.Context, try api.TryRef, query api.HistoryQuery) (*api.History, error)
	WriteVariable(ctx context.Context, try api.TryRef, write api.VariableWrite) (bool, error)
	StartRun(ctx context.Context, try api.TryRef, request api.RunRequest) (*api.StartedRun, error)
}

// RootPrefix begins the name of the temporary folder that holds the folders of a host's tries.
const RootPrefix = "freshet-tries-"

// Host is what the tries of one runner share.
type Host struct {
	// Environ is the runner's environment without its secrets. Do not change it.
	Environ []string
	// ServerURL is where tasks reach the server; empty if they cannot.
	ServerURL string
	// ExtraEnv, if set, adds NAME=value pairs to a try's environment.
	ExtraEnv func(*api.Work) []string
	// Airflow runs airflow tasks. It is set by package runner, since its package imports this one.
	Airflow Action
	// Terminal, if set, is the standard input of the tries' programs, for a person who is debugging one.
	Terminal *os.File

	server   Reader
	private  map[string]string // the variables that hold connections and Freshet's variables
	bash     func() (string, error)
	watchdog process.Watchdog
	pythons  warm.Pool
	oneTry   bool          // it runs a single try, which would gain nothing from a warm interpreter
	tries    atomic.Uint64 // names their folders

	mu     sync.Mutex
	root   string  // holds every try's folders; made on first use
	spares []files // empty working folders
}

// NewHost returns a host for a runner with the given environment. Close it after its last try.
func NewHost(server Reader, environ []string) *Host {
	h := &Host{server: server, private: map[string]string{}}
	h.pythons.IdleLimit, h.pythons.RetryAfter = pythonIdleLimit, pythonRetryAfter
	hasShell := false
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case isSetting(name):
			h.private[name] = value
		case strings.HasPrefix(name, "FRESHET_"), slices.Contains(withheld, name):
		default:
			h.Environ = append(h.Environ, pair)
			hasShell = hasShell || name == "SHELL"
		}
	}
	if !hasShell {
		// Without it, bash reads the user database each time it starts.
		h.Environ = append(h.Environ, "SHELL=/bin/sh")
	}
	h.bash = sync.OnceValues(func() (string, error) { return lookPath("bash") })
	return h
}

// withheld are the variables that may hold the server's database password, or that each try sets for itself.
var withheld = []string{"PGPASSWORD", "PGPASSFILE", "PGSSLKEY", "PGSSLPASSWORD", "DAG_DIR", "PWD", "OLDPWD"}

// Withhold takes the variables that hold any of these secrets out of Environ.
func (h *Host) Withhold(secrets []string) {
	h.Environ = slices.DeleteFunc(h.Environ, func(pair string) bool {
		_, value, _ := strings.Cut(pair, "=")
		return slices.ContainsFunc(secrets, func(secret string) bool {
			// A short secret, such as "admin", is part of many a PATH or HOME.
			return secret != "" && (value == secret || len(secret) >= 16 && strings.Contains(value, secret))
		})
	})
}

// Supervise runs a program that ends when ctx does and when the runner dies. Unlike Exec, it gives it nothing of a try.
func (h *Host) Supervise(ctx context.Context, spec *process.Spec) (syscall.WaitStatus, error) {
	if _, err := h.tempRoot(); err != nil {
		return 0, err
	}
	return h.watchdog.Run(ctx, spec)
}

// Close ends the host's own processes and removes its files.
func (h *Host) Close() {
	if closer, ok := h.Airflow.(interface{ Close() error }); ok {
		_ = closer.Close() // the watchdog ends whatever that left
	}
	h.pythons.Close()
	h.watchdog.Close()
	if h.root != "" {
		removeAll(h.root)
	}
}

func (h *Host) tempRoot() (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.root == "" {
		root, err := os.MkdirTemp("", RootPrefix)
		if err == nil {
			root, err = filepath.Abs(root)
		}
		if err != nil {
			return "", fmt.Errorf("make a temporary folder (set TMPDIR to a writable one): %w", err)
		}
		h.root, h.watchdog.Folder = root, root
	}
	return h.root, nil
}

func lookPath(program string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("the runner cannot start %s: %w", program, err)
	}
	return path, nil
}

// removeAll also removes folders that a task made read-only.
func removeAll(path string) {
	if os.RemoveAll(path) == nil {
		return
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(path) // what is left belongs to another user
}
