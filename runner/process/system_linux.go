package process

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func pipe(ends []int) error { return syscall.Pipe2(ends, syscall.O_CLOEXEC) }

// growPipe fails if the user's pipes already hold as much as the system allows.
func growPipe(fd int) bool {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, floodPipeBytes)
	return err == nil
}

// attributes has the kernel kill the program with its parent, which covers the moment before the watchdog knows of it.
func attributes(exitFD *int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL, PidFD: exitFD}
}

// namelessFile is in memory, so that writing it never waits for a disk's journal.
func namelessFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("freshet-watchdog", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "watchdog table"), nil
}

// poller waits for a child's descriptors. It is an epoll set inside Go's own, so waiting holds no thread.
type poller struct {
	fds      *[sources]int
	epoll    int
	file     *os.File
	conn     syscall.RawConn
	deadline time.Time
	events   [sources]unix.EpollEvent
}

var pollers sync.Pool // a dropped one is closed with its file

// watch takes over the descriptors, unless it fails.
func watch(fds *[sources]int) (*poller, error) {
	p, _ := pollers.Get().(*poller)
	if p == nil {
		epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
		if err != nil {
			return nil, err
		}
		err = syscall.SetNonblock(epoll, true) // which is what makes os.NewFile poll it
		p = &poller{epoll: epoll, file: os.NewFile(uintptr(epoll), "epoll")}
		if err == nil {
			p.conn, err = p.file.SyscallConn()
		}
		if err != nil {
			return nil, errors.Join(err, p.file.Close())
		}
	}
	p.fds = fds
	for source, fd := range fds {
		if fd < 0 {
			continue
		}
		if err := unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(source)}); err != nil {
			return nil, errors.Join(err, p.file.Close())
		}
	}
	return p, nil
}

// wait returns which descriptors are readable; none, if the deadline passed. A zero deadline is none.
func (p *poller) wait(deadline time.Time) (ready [sources]bool, err error) {
	if !deadline.Equal(p.deadline) {
		p.deadline = deadline
		if err := p.file.SetReadDeadline(deadline); err != nil {
			return ready, err
		}
	}
	n := 0
	err = p.conn.Read(func(uintptr) bool {
		n, _ = unix.EpollWait(p.epoll, p.events[:], 0) // with no timeout it is never interrupted
		return n > 0
	})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// On a starved machine the deadline can pass before the first look, which must not lose output.
		n, _ = unix.EpollWait(p.epoll, p.events[:], 0)
		err = nil
	}
	for _, event := range p.events[:max(n, 0)] {
		ready[event.Fd] = true
	}
	return ready, err
}

// drop closes a descriptor. Closing alone would leave it in the set while another child, about to exec, has a copy.
func (p *poller) drop(source int) {
	if fd := p.fds[source]; fd >= 0 {
		_ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, fd, nil) // it was added
		syscall.Close(fd)
		p.fds[source] = -1
	}
}

func (p *poller) close() {
	for source := range sources {
		p.drop(source)
	}
	p.fds = nil
	pollers.Put(p)
}

func processes() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	var pids []int
	for _, name := range names {
		if name[0] >= '1' && name[0] <= '9' {
			pid, _ := strconv.Atoi(name)
			pids = append(pids, pid)
		}
	}
	return pids
}

// groupsIn finds the process groups of sessions: timeout(1) and job control make their own.
func groupsIn(sessions []int) []int {
	groups := slices.Clone(sessions)
	for _, pid := range processes() {
		if session, err := unix.Getsid(pid); err != nil || !slices.Contains(sessions, session) {
			continue
		}
		if group, err := unix.Getpgid(pid); err == nil && group > 1 && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return groups
}

// sessionsUnder returns a leader's session, and those that its members' children have started, at any depth.
func sessionsUnder(leader int) []int {
	sessionOf, parentOf := map[int]int{}, map[int]int{}
	for _, pid := range processes() {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		// After the name in brackets come the state, the parent, the group and the session.
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 3 {
			parentOf[pid], _ = strconv.Atoi(string(fields[1]))
			sessionOf[pid], _ = strconv.Atoi(string(fields[3]))
		}
	}
	sessions := []int{leader}
	for i := 0; i < len(sessions); i++ {
		for pid, parent := range parentOf {
			if pid > 1 && sessionOf[pid] == pid && sessionOf[parent] == sessions[i] && !slices.Contains(sessions, pid) {
				sessions = append(sessions, pid)
			}
		}
	}
	return sessions
}
