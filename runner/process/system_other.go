//go:build !linux

package process

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func pipe(ends []int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := syscall.Pipe(ends); err != nil {
		return err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return nil
}

func attributes(*int) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "freshet-watchdog-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// poller waits for a child's descriptors.
type poller struct{ fds *[sources]int }

func watch(fds *[sources]int) (*poller, error) { return &poller{fds}, nil }

func (p *poller) wait(deadline time.Time) (ready [sources]bool, err error) {
	var polled [sources]unix.PollFd
	for source, fd := range p.fds {
		polled[source] = unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
	}
	if _, err := unix.Poll(polled[:], max(0, int(time.Until(deadline).Milliseconds()))+1); err != nil && err != unix.EINTR {
		return ready, err
	}
	for source := range polled {
		ready[source] = p.fds[source] >= 0 && polled[source].Revents != 0
	}
	return ready, nil
}

func (p *poller) drop(source int) {
	if p.fds[source] >= 0 {
		syscall.Close(p.fds[source])
		p.fds[source] = -1
	}
}

func (p *poller) close() {
	for source := range sources {
		p.drop(source)
	}
}

// Without /proc, a session is known only by its leader's group.

func groupsIn(sessions []int) []int { return sessions }

func sessionsUnder(leader int) []int { return []int{leader} }

// Nor can a marked process be found.

func (mark) put(int) {}

func unmark(int) {}

func (mark) sessions() []int { return nil }

func (mark) killAll(int) {}

func growPipe(int) bool { return false }
