package warm

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// loadLimit bounds each wait for a parent, since a stuck one would hold up every task of that program.
const loadLimit = 5 * time.Minute

// dismissLimit is the time that a parent gets to fork the tries that it was sent before it was dismissed.
const dismissLimit = 30 * time.Second

// parent is a Python process that has loaded a program. It exits when its socket closes, so it cannot outlive the runner.
type parent struct {
	key     string
	began   time.Time
	dismiss context.CancelFunc
	ready   chan struct{} // closed once socket and watched are set
	exited  chan struct{} // closed once err is set
	err     error
	watched snapshot

	sending sync.Mutex
	socket  *net.UnixConn

	users int // tries that have yet to be sent to it; guarded by Pool.mu, as the rest is
	used  time.Time
	idle  *time.Timer
}

func startParent(key string, program *Program, running *sync.WaitGroup) *parent {
	ctx, dismiss := context.WithCancel(context.Background())
	p := &parent{key: key, began: time.Now(), dismiss: dismiss, ready: make(chan struct{}), exited: make(chan struct{})}
	running.Go(func() {
		defer close(p.exited)
		defer dismiss()
		p.err = p.run(ctx, program)
	})
	return p
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (p *parent) isReady() bool { return isClosed(p.ready) }

func (p *parent) hasExited() bool { return isClosed(p.exited) }

// run lasts as long as the process, and returns why it ended.
func (p *parent) run(ctx context.Context, program *Program) error {
	process, err := program.Process(ctx)
	if err != nil {
		return err
	}
	ours, theirs, err := SocketPair()
	if err != nil {
		return err
	}
	defer ours.Close()
	process.ExtraFiles = []*os.File{theirs}
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that Ctrl-C reaches only the runner, which drains
	process.Cancel = func() error {
		ours.Close()
		if p.isReady() {
			return nil // it exits once it has read all, and is killed after WaitDelay
		}
		return syscall.Kill(-process.Process.Pid, syscall.SIGKILL)
	}
	process.WaitDelay = dismissLimit
	err = process.Start()
	theirs.Close()
	if err != nil {
		return process.Failure(err)
	}
	_ = ours.SetReadDeadline(time.Now().Add(loadLimit))
	var paths []string
	err = json.NewDecoder(ours).Decode(&paths)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		p.dismiss()
		return fmt.Errorf("%w (it took over %s to load)", process.Failure(process.Wait()), loadLimit)
	}
	if err == nil {
		p.socket, p.watched = ours, takeSnapshot(append(paths, program.Watch...), p.began)
		close(p.ready)
	}
	return process.Failure(process.Wait())
}

// await returns once the parent has loaded, or has failed to.
func (p *parent) await(ctx context.Context) error {
	select {
	case <-p.ready:
		return nil
	case <-p.exited:
		if p.isReady() {
			return nil // fork says that it has gone
		}
		return p.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// fork sends a try. The parent gets its own copies of the files.
func (p *parent) fork(hint string, files []*os.File) error {
	descriptors := make([]int, len(files))
	for i, file := range files {
		descriptors[i] = int(file.Fd())
	}
	message := append(binary.BigEndian.AppendUint32(nil, uint32(len(hint))), hint...)
	p.sending.Lock()
	defer p.sending.Unlock()
	_ = p.socket.SetWriteDeadline(time.Now().Add(loadLimit))
	if _, _, err := p.socket.WriteMsgUnix(message, syscall.UnixRights(descriptors...), nil); err != nil {
		return fmt.Errorf("reach the warm interpreter: %w", err)
	}
	return nil
}

// SocketPair returns this side of a new connection, and the file to pass to the other.
func SocketPair() (*net.UnixConn, *os.File, error) {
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
	ours, theirs := os.NewFile(uintptr(pair[0]), "warm"), os.NewFile(uintptr(pair[1]), "runner")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}
