package servertest

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/testport"
)

// The secrets of every server that runs as a process, so that replicas agree.
const (
	AdminToken = "admin-token-of-a-test-server"
	SecretKey  = "secret-key-of-a-test-server"
)

// Command runs freshet to its end, and returns all that it printed.
func Command(t testing.TB, args ...string) (string, error) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), Binary(t), args...).CombinedOutput()
	return string(out), err
}

// Process is freshet as a real process, which a test may kill, freeze and start again. It is killed when the test ends.
type Process struct {
	Client        // of a server
	Data   string // of a server
	Args   []string
	Env    []string // beside the test's own

	cmd   *exec.Cmd
	ended chan struct{}
	log   tail
}

// NewProcess returns a process that has not started.
func NewProcess(t testing.TB, args ...string) *Process {
	p := &Process{Client: Client{T: t, Token: AdminToken}, Args: args}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("freshet %v said:\n%s", p.Args, p.Log())
		}
	})
	return p
}

// NewServer returns a server that has not started, with a port and a data folder of its own. Later flags win.
func NewServer(t testing.TB, database string, flags ...string) *Process {
	t.Helper()
	port, err := testport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	address, data := fmt.Sprint("127.0.0.1:", port), t.TempDir()
	p := NewProcess(t, append([]string{"serve", "--listen", address, "--data", data, "--database", database,
		"--admin-token", AdminToken, "--secret-key", SecretKey}, flags...)...)
	p.Base, p.Data = "http://"+address, data
	return p
}

// Serve starts a server as a process, and waits until it is ready.
func Serve(t testing.TB, database string, flags ...string) *Process {
	t.Helper()
	p := NewServer(t, database, flags...)
	p.Start()
	p.AwaitReady()
	return p
}

// Start starts the process, and does not wait for it.
func (p *Process) Start() {
	http.DefaultClient.CloseIdleConnections() // those to an earlier process on its port are dead
	p.T.Helper()
	cmd, ended := exec.Command(Binary(p.T), p.Args...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), p.Env...), &p.log, &p.log, time.Second
	if err := cmd.Start(); err != nil {
		p.T.Fatal(err)
	}
	p.cmd, p.ended = cmd, ended
	go func() {
		defer close(ended)
		_ = cmd.Wait()
	}()
}

// AwaitReady waits until a server says that it is ready.
func (p *Process) AwaitReady() {
	p.T.Helper()
	p.Until("the server to be ready", func() bool {
		if !p.Running() {
			p.T.Fatal("the server has ended")
		}
		status, _ := p.Get("/readyz")
		return status == http.StatusOK
	})
}

// Running reports whether the process has started and not ended.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return p.cmd != nil
	}
}

// PID returns the ID of the latest process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends the process a signal.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Freeze returns once every thread of the process has stopped, which on a busy machine is well after the signal.
func (p *Process) Freeze() {
	p.T.Helper()
	p.Signal(syscall.SIGSTOP)
	p.Until("the process to stop", func() bool {
		stopped, _ := syscall.Wait4(p.PID(), nil, syscall.WUNTRACED|syscall.WNOHANG, nil)
		return stopped > 0
	})
}

// Kill is kill -9.
func (p *Process) Kill() {
	if p.cmd != nil {
		p.Signal(syscall.SIGKILL)
		<-p.ended
	}
}

// AwaitExit waits until the process ends, and returns its exit code.
func (p *Process) AwaitExit() int {
	p.T.Helper()
	p.Until("the process to end", func() bool { return !p.Running() })
	return p.cmd.ProcessState.ExitCode()
}

// Log returns the end of what the process has printed, over all its starts.
func (p *Process) Log() string {
	p.log.Lock()
	defer p.log.Unlock()
	return string(p.log.text)
}

type tail struct {
	sync.Mutex
	text []byte
}

func (t *tail) Write(more []byte) (int, error) {
	const kept = 4 << 10
	t.Lock()
	defer t.Unlock()
	t.text = append(t.text, more...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(more), nil
}

// Get fetches a path with the client's token. The status is 0 if the server cannot be reached.
func (c Client) Get(path string) (status int, body string) {
	request, err := http.NewRequest(http.MethodGet, c.Base+path, nil)
	if err != nil {
		return 0, err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}
