package airflow

import (
	"context"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/freshet-dev/freshet/runner/airflow/launch"
)

//go:embed python/*.py
var modules embed.FS

const (
	// idleLimit is how long a parent keeps its memory with no task.
	idleLimit = 30 * time.Minute
	// loadLimit bounds a start, since a stuck one would hold up every task of that interpreter.
	loadLimit = 5 * time.Minute
)

// startupPrefixes name the variables that Python or Airflow read as they load. Tasks that differ in them cannot share a parent.
var startupPrefixes = []string{"AIRFLOW__", "AIRFLOW_HOME=", "AIRFLOW_CONFIG=", "PYTHON", "LD_"}

// parent is a Python process with Airflow loaded. It exits when its socket closes, so it cannot outlive the runner.
type parent struct {
	key    string
	kill   context.CancelFunc
	ready  chan struct{} // closed once socket is set
	exited chan struct{} // closed once err is set
	err    error

	sending sync.Mutex
	socket  *net.UnixConn

	users int // guarded by Action.mu, as idle is
	idle  *time.Timer
}

// acquire returns the parent for an interpreter, starting one if there is none or the last has exited.
func (a *Action) acquire(interpreter string, environ, taskEnv []string) *parent {
	startup := slices.DeleteFunc(slices.Clone(taskEnv), func(pair string) bool {
		return !slices.ContainsFunc(startupPrefixes, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
	key := strings.Join(append([]string{interpreter}, startup...), "\x00")

	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.parents[key]
	if p == nil || p.hasExited() {
		ctx, kill := context.WithCancel(context.Background())
		p = &parent{key: key, kill: kill, ready: make(chan struct{}), exited: make(chan struct{})}
		go func() {
			defer close(p.exited)
			defer kill()
			p.err = p.run(ctx, interpreter, slices.Concat(environ, startup))
		}()
		if a.parents == nil {
			a.parents = map[string]*parent{}
		}
		a.parents[key] = p
	}
	p.users++
	if p.idle != nil {
		p.idle.Stop()
	}
	return p
}

func (a *Action) release(p *parent) {
	a.mu.Lock()
	defer a.mu.Unlock()
	p.users--
	if p.users > 0 {
		return
	}
	p.idle = time.AfterFunc(idleLimit, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if p.users == 0 && a.parents[p.key] == p {
			delete(a.parents, p.key)
			p.kill()
		}
	})
}

// Close ends the warm parents. Call it after the last try.
func (a *Action) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.parents {
		p.kill()
		<-p.exited
	}
	clear(a.parents)
	return nil
}

func (p *parent) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// run lasts as long as the process, and returns why it ended.
func (p *parent) run(ctx context.Context, interpreter string, env []string) error {
	process, err := launch.New(ctx, interpreter, modules)
	if err != nil {
		return err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer ours.Close()
	process.Env, process.ExtraFiles = env, []*os.File{theirs}
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that Ctrl-C reaches only the runner, which drains
	err = process.Start()
	theirs.Close()
	if err != nil {
		return process.Explain(err)
	}
	_ = ours.SetReadDeadline(time.Now().Add(loadLimit))
	if _, err := ours.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		p.kill()
		_ = process.Wait()
		return fmt.Errorf("it took over %s to %w", loadLimit, process.Explain(err))
	} else if err == nil {
		p.socket = ours
		close(p.ready)
	}
	return process.Explain(process.Wait())
}

// fork has the parent start a keeper and a task, after importing the providers that file names.
func (p *parent) fork(ctx context.Context, file string) (*child, error) {
	select {
	case <-p.ready:
	case <-p.exited:
		return nil, p.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	c, theirs, err := newChild()
	var descriptors []int
	for _, file := range theirs {
		defer file.Close()
		descriptors = append(descriptors, int(file.Fd()))
	}
	if err != nil {
		c.close()
		return nil, err
	}
	p.sending.Lock()
	defer p.sending.Unlock()
	message := append(binary.BigEndian.AppendUint32(nil, uint32(len(file))), file...)
	if _, _, err := p.socket.WriteMsgUnix(message, syscall.UnixRights(descriptors...), nil); err != nil {
		c.close()
		return nil, fmt.Errorf("reach the process that holds Airflow: %w", err)
	}
	return c, nil
}

// socketPair returns this side of a new connection, and the file to pass to the other.
func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock() // or a task that starts now would inherit both
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "airflow"), os.NewFile(uintptr(pair[1]), "runner")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}
