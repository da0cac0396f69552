package airflow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/process"
)

const (
	// timeoutGrace is for on_kill and the callbacks of a task that has timed out.
	timeoutGrace = 10 * time.Second
	// stopLimit matters only if the keeper is stuck, or was never forked.
	stopLimit = timeoutGrace + 5*time.Second
	// drainLimit bounds the wait for the end of the log, which a process that escaped may hold open.
	drainLimit = time.Second
	tenth      = time.Second / 10
)

// child is this side of one forked try.
type child struct {
	control *net.UnixConn // to the keeper; closing it ends the try's processes
	channel *net.UnixConn // to the task
	log     *os.File      // a pipe, since /dev/stdout cannot be opened on a socket
}

// newChild also returns the other ends, in the order that keeper.keep takes them.
func newChild() (c *child, theirs []*os.File, err error) {
	var control, channel, log *os.File
	c = &child{}
	c.control, control, err = socketPair()
	if err == nil {
		c.channel, channel, err = socketPair()
		if err == nil {
			c.log, log, err = os.Pipe()
		}
	}
	return c, []*os.File{control, channel, log}, err
}

func (c *child) close() {
	if c.control != nil {
		c.control.Close()
	}
	if c.channel != nil {
		c.channel.Close()
	}
	c.log.Close()
}

// attend serves the task and copies its output until all its processes have ended. The error is how it exited.
func (c *child) attend(ctx context.Context, s *session, w *work) error {
	defer c.close()
	defer context.AfterFunc(ctx, func() {
		order := []byte{'S', byte(process.KillAfter / tenth)}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			order = []byte{'T', byte(timeoutGrace / tenth)}
		}
		_ = c.control.SetDeadline(time.Now().Add(stopLimit))
		_, _ = c.control.Write(order) // it fails if the keeper has just ended
	})()

	var code int
	var lost error
	var helpers sync.WaitGroup
	helpers.Go(func() { _, _ = io.Copy(s.try.Log, c.log) })
	helpers.Go(func() {
		_, lost = fmt.Fscanln(c.control, &code)
		c.channel.Close()
		_ = c.log.SetReadDeadline(time.Now().Add(drainLimit))
	})
	broken := s.serve(c.channel, w)
	if broken != nil {
		c.control.Close()
	}
	helpers.Wait()

	switch {
	case broken != nil:
		return broken
	case lost != nil:
		return fmt.Errorf("lost the process that watched over the task: %w", lost)
	case code < 0:
		return &action.ExitError{Code: 128 - code, Signal: unix.SignalName(syscall.Signal(-code))}
	case code > 0:
		return &action.ExitError{Code: code}
	}
	return nil
}
