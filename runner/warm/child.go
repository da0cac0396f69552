package warm

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/freshet-dev/freshet/runner/process"
)

const (
	// stopMargin is added to a stop's grace. It matters only if the keeper is stuck, or was never forked.
	stopMargin = 5 * time.Second
	// drainLimit bounds the wait for the end of the output, which a process that could not be killed may hold open.
	drainLimit = time.Second
)

// Task is a process to fork.
type Task struct {
	// Hint goes to the parent, which may load more for it. It must hold no secret.
	Hint string
	// Stdout gets both streams, in their order, if Stderr is nil.
	Stdout, Stderr io.Writer
	// Files are what forkserver.serve returns in the task's process.
	Files []*os.File
	// Started, if set, is called once the files have been sent. It must not block.
	Started func()
	// Stop says how to stop the task, once its context has ended.
	Stop func() Stop
}

// Stop is a signal, after which all the task's processes have Grace to end before they are killed.
type Stop struct {
	Signal    syscall.Signal
	Grace     time.Duration // at most 25 s
	WholeTree bool          // whether the task's descendants get the signal too
}

// order is what Keeper.obey takes.
func (s Stop) order() []byte {
	order := []byte{byte(s.Signal), byte(s.Grace / (time.Second / 10)), 0}
	if s.WholeTree {
		order[2] = 1
	}
	return order
}

// Run forks a task from a parent of the program, and returns once all the task's processes have ended.
// If ctx ends before the task has, the error is the context's cause. A *LoadError means that nothing was forked.
func (pool *Pool) Run(ctx context.Context, program *Program, task *Task) (syscall.WaitStatus, error) {
	child, err := pool.Start(ctx, program, task)
	if err != nil {
		return 0, err
	}
	if task.Started != nil {
		task.Started()
	}
	return child.Wait(ctx, task.Stop)
}

// Child is a task that has been forked. Its caller must call Wait.
type Child struct {
	control *net.UnixConn
	out     output
}

// Start is the first half of Run, without the task's Started and Stop. ctx bounds only the wait for a parent.
func (pool *Pool) Start(ctx context.Context, program *Program, task *Task) (*Child, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	control, theirControl, err := SocketPair()
	if err != nil {
		return nil, err
	}
	child := &Child{control: control}
	theirs, err := child.out.open(task)
	if err == nil {
		err = pool.fork(ctx, program, task.Hint, append([]*os.File{theirControl, theirs[0], theirs[len(theirs)-1]}, task.Files...))
	}
	for _, file := range append(theirs, theirControl) {
		file.Close()
	}
	if err != nil {
		child.out.finish()
		control.Close()
		return nil, err
	}
	return child, nil
}

// Wait is the second half of Run.
func (c *Child) Wait(ctx context.Context, stop func() Stop) (syscall.WaitStatus, error) {
	defer c.control.Close()
	defer c.out.finish()
	return attend(ctx, c.control, stop)
}

// attend waits for the keeper's report.
func attend(ctx context.Context, control *net.UnixConn, how func() Stop) (status syscall.WaitStatus, err error) {
	over := make(chan struct{})
	defer close(over)
	defer context.AfterFunc(ctx, func() {
		process.CatchUp(ctx, over)
		stop := how()
		_ = control.SetDeadline(time.Now().Add(stop.Grace + stopMargin))
		_, _ = control.Write(stop.order()) // it fails if the keeper has just ended
	})()
	var stopped bool
	_, err = fmt.Fscanln(bufio.NewReaderSize(control, 32), &status, &stopped)
	switch {
	case stopped || err != nil && ctx.Err() != nil:
		return status, context.Cause(ctx)
	case err != nil:
		return 0, fmt.Errorf("lost the process that watched over the task: %w", err)
	}
	return status, nil
}

// output copies a task's streams. They are pipes, since /dev/stdout cannot be opened on a socket.
type output struct {
	pipes   []*os.File
	copying sync.WaitGroup
}

// open returns the ends for the task to write to, even with an error.
func (o *output) open(task *Task) (theirs []*os.File, err error) {
	for _, out := range []io.Writer{task.Stdout, task.Stderr} {
		if out == nil {
			continue
		}
		ours, end, err := os.Pipe()
		if err != nil {
			return theirs, err
		}
		o.pipes, theirs = append(o.pipes, ours), append(theirs, end)
		o.copying.Go(func() { process.CopyOutput(out, ours) })
	}
	return theirs, nil
}

func (o *output) finish() {
	for _, pipe := range o.pipes {
		_ = pipe.SetReadDeadline(time.Now().Add(drainLimit))
	}
	o.copying.Wait()
	for _, pipe := range o.pipes {
		pipe.Close()
	}
}
