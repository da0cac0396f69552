// Package process runs programs so that none of their descendants outlives them, their deadline or this process.
//
// It is written over system calls because os/exec spends two goroutines and a blocked thread on each program,
// and short tasks start by the thousand.
package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/freshet-dev/freshet/internal/sets"
)

const (
	// KillAfter is how long a tree has between TERM and KILL.
	KillAfter = 1500 * time.Millisecond
	// InterruptGrace takes its place for a program that has work to stop on another machine.
	InterruptGrace = 10 * time.Second
	// linger is how long output may still arrive after the exit, as it does through `exec > >(tee log)`.
	linger = 250 * time.Millisecond
	// searchAfter is the age from which a program's whole session is searched for leftovers, even with no sign of any.
	// The search costs as much as a short task does.
	searchAfter = time.Second
	// catchUpTime is both how late a deadline must be noticed to show that this process was suspended,
	// and how long a program then gets.
	catchUpTime = time.Second
)

// Spec is a program to run.
type Spec struct {
	Path           string
	Args           []string // with the program's name
	Env            []string
	Dir            string
	Stdin          *os.File // nil is empty
	Stdout, Stderr io.Writer
	Files          []*os.File // descriptors 3 and up
	Started        func(pid int)
	// Interruptible has it asked to end with INT in place of TERM, and gives it InterruptGrace to do so.
	Interruptible bool
}

var devNull = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

// Run runs a program in a session and process group of its own, and ends whatever it leaves behind.
// If ctx ends first, the tree gets TERM, then KILL, and the error is the context's cause.
// A program that had exited by then keeps its own status, however late that is noticed.
func (w *Watchdog) Run(ctx context.Context, spec *Spec) (syscall.WaitStatus, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	cell, err := w.reserve()
	if err != nil {
		return 0, err
	}
	defer w.release(cell)
	marked := *spec
	mark := w.announce(cell)
	marked.Env = append(slices.Clip(spec.Env), mark.variable())
	began := time.Now()
	p, err := start(&marked)
	if err != nil {
		return 0, err
	}
	mark.put(p.pid)
	w.record(cell, p.pid)
	if spec.Started != nil {
		spec.Started(p.pid)
	}

	over, handled := make(chan struct{}), make(chan struct{})
	stopped := false
	undisturbed := context.AfterFunc(ctx, func() {
		defer close(handled)
		CatchUp(ctx, over)
		stopped = !p.reap()
		if stopped {
			terminate(p.pid, mark, over, spec.Interruptible)
		}
	})
	held, err := p.follow(ctx)
	close(over)
	if !undisturbed() {
		<-handled
	}
	if held || err != nil || time.Since(began) > searchAfter {
		kill([]int{p.pid})
		mark.killAll(0)
	} else {
		_ = syscall.Kill(-p.pid, syscall.SIGKILL) // usually there is nobody left
		mark.killAll(p.pid)
	}
	p.wait(0)
	if stopped {
		err = context.Cause(ctx)
	}
	return p.status, err
}

// CatchUp is for whoever is about to stop a program because ctx has ended. If this process was suspended past the
// deadline, the program may have done its work long ago, and be waiting only to hand over its output or its result.
// So CatchUp then waits a moment, or until over closes.
func CatchUp(ctx context.Context, over <-chan struct{}) {
	if deadline, set := ctx.Deadline(); set && time.Since(deadline) > catchUpTime {
		select {
		case <-over:
		case <-time.After(catchUpTime):
		}
	}
}

// The descriptors of a running program, by their place in child.fds.
const (
	stdout = iota
	stderr
	exit // readable once the program has exited
	sources
)

type child struct {
	pid  int
	fds  [sources]int // -1 once closed, and for exit where the system has no such thing
	out  [2]io.Writer
	pace [2]pacer

	mu     sync.Mutex // whoever stops the program reaps it too
	exited bool
	status syscall.WaitStatus
}

func start(spec *Spec) (_ *child, err error) {
	stdin := spec.Stdin
	if stdin == nil {
		if stdin, err = devNull(); err != nil {
			return nil, err
		}
	}
	p := &child{fds: [sources]int{-1, -1, -1}, out: [2]io.Writer{spec.Stdout, spec.Stderr}}
	files := append(make([]uintptr, 0, 3+len(spec.Files)), stdin.Fd())
	for stream := range p.out {
		var ends [2]int
		if err := pipe(ends[:]); err != nil {
			p.closeAll()
			return nil, fmt.Errorf("make a pipe: %w", err)
		}
		defer syscall.Close(ends[1])
		p.fds[stream], files = ends[0], append(files, uintptr(ends[1]))
	}
	for _, file := range spec.Files {
		files = append(files, file.Fd())
	}
	p.pid, err = syscall.ForkExec(spec.Path, spec.Args, &syscall.ProcAttr{
		Dir: spec.Dir, Env: spec.Env, Files: files, Sys: attributes(&p.fds[exit]),
	})
	if err != nil {
		p.closeAll()
		return nil, &os.PathError{Op: "start", Path: spec.Path, Err: err}
	}
	return p, nil
}

func (p *child) closeAll() {
	for _, fd := range p.fds {
		if fd >= 0 {
			syscall.Close(fd)
		}
	}
}

// follow copies output until the program has exited and its streams have ended.
// It reports whether it gave up on a stream that something else still holds open.
func (p *child) follow(ctx context.Context) (held bool, err error) {
	poller, err := watch(&p.fds)
	if err != nil {
		p.closeAll()
		return false, fmt.Errorf("watch a process: %w", err)
	}
	defer poller.close()
	var deadline time.Time
	for exited := false; !exited || p.fds[stdout] >= 0 || p.fds[stderr] >= 0; {
		until := deadline
		asks := !exited && p.fds[exit] < 0
		if asks {
			until = time.Now().Add(20 * time.Millisecond)
		}
		ready, err := poller.wait(until)
		if err != nil {
			return false, fmt.Errorf("watch a process: %w", err)
		}
		for stream := range p.out {
			if ready[stream] && !p.copy(stream) {
				poller.drop(stream)
			}
		}
		switch {
		case exited:
			if time.Now().After(deadline) {
				return true, nil
			}
		case ready[exit] || asks:
			exited = p.reap()
			if exited {
				poller.drop(exit)
				deadline = time.Now().Add(linger)
				if ctx.Err() != nil {
					deadline = time.Now().Add(KillAfter) // its children may still be tidying up
				}
			}
		}
	}
	return false, nil
}

// copy passes on what a readable stream has, and returns false at its end.
func (p *child) copy(stream int) bool {
	data := buffers.Get().(*buffer)
	defer buffers.Put(data)
	n, err := syscall.Read(p.fds[stream], data[:])
	if n > 0 {
		_, _ = p.out[stream].Write(data[:n]) // the pipe must be emptied whatever becomes of its bytes
		p.pace[stream].afterRead(p.fds[stream], n)
	}
	return n > 0 || err == syscall.EINTR
}

// reap collects the program's status if it has exited, and reports whether it has.
func (p *child) reap() bool { return p.wait(syscall.WNOHANG) }

func (p *child) wait(options int) (exited bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.exited {
		pid, err := syscall.Wait4(p.pid, &p.status, options, nil)
		if err != syscall.EINTR {
			p.exited = pid != 0
			break
		}
	}
	return p.exited
}

// terminate asks a tree to end, and makes sure of it once it is over or its time is up.
func terminate(leader int, mark mark, over <-chan struct{}, interruptible bool) {
	request, grace := syscall.SIGTERM, KillAfter
	if interruptible {
		request, grace = syscall.SIGINT, InterruptGrace
	}
	sessions := slices.Concat(sessionsUnder(leader), mark.sessions())
	sessions = sets.Distinct(sessions) // a second TERM would cut short the handling of the first
	signal(sessions, request)
	signal(sessions, syscall.SIGCONT) // a stopped process could not act on TERM
	select {
	case <-over:
	case <-time.After(grace):
	}
	kill(sessions)
}

// kill signals twice, in case a process moved to a new group during the first search.
func kill(sessions []int) {
	if signal(sessions, syscall.SIGKILL) {
		signal(sessions, syscall.SIGKILL)
	}
}

// signal reaches each process group in the sessions once, and reports whether there was any.
func signal(sessions []int, sig syscall.Signal) (found bool) {
	for _, group := range groupsIn(sessions) {
		found = syscall.Kill(-group, sig) == nil || found
	}
	return found
}
