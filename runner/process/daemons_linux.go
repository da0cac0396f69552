package process

import (
	"bytes"
	"os"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// maxRange is the most IDs that are cheaper to ask about one by one than to list in /proc.
	maxRange = 2048
	// maxSearches bounds the chase of a program that forks without end.
	maxSearches = 20
)

// limit is the mark as a number of file locks: too large for anyone to choose, and below "unlimited".
func (m mark) limit() uint64 { return 1<<62 | uint64(m.watchdog>>2)<<32 | uint64(m.program) }

// put marks a program that has just started. If it cannot be, as when it has changed user, the variable remains.
func (m mark) put(pid int) { limitLocks(pid, m.limit()) }

// unmark takes the limit off a process that has to outlast this one, which may itself be a marked program.
func unmark(pid int) { limitLocks(pid, unix.RLIM_INFINITY) }

func limitLocks(pid int, limit uint64) {
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: limit, Max: unix.RLIM_INFINITY}, nil)
}

// isOn costs one system call for an ID that is unused or another program's, as nearly all are.
func (m mark) isOn(pid int) bool {
	var locks unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &locks) != nil {
		return false // it has gone, or it is another user's
	}
	if locks.Cur>>32 == m.limit()>>32 {
		return locks.Cur == m.limit()
	}
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	for pair := range bytes.SplitSeq(environ, []byte{0}) {
		if string(pair) == m.variable() {
			return true
		}
	}
	return false
}

// sessions returns the sessions that marked processes lead.
func (m mark) sessions() (found []int) {
	for _, pid := range processes() {
		if session, _ := unix.Getsid(pid); session == pid && m.isOn(pid) {
			found = append(found, pid)
		}
	}
	return found
}

// killAll kills the marked processes. IDs are handed out in order, so if after is not 0 only the later ones are looked
// at: none, for a lone program that started no other. Pass it only if the IDs cannot have come full circle since.
func (m mark) killAll(after int) {
	killed := map[int]bool{} // a process is found until it has been reaped
	visit := func(pid int) {
		if !killed[pid] && m.isOn(pid) {
			killed[pid] = true
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just exited
		}
	}
	// A daemon may fork and exit during a search, so the next one covers the IDs that were handed out meanwhile.
	for range maxSearches {
		last, before := lastPID(), len(killed)
		switch {
		case after == 0 || last < after || last-after > maxRange:
			for _, pid := range processes() {
				visit(pid)
			}
			if last == 0 && len(killed) == before {
				return
			}
		case last == after:
			return
		default:
			for pid := after + 1; pid <= last; pid++ {
				visit(pid)
			}
		}
		after = last
	}
}

// lastPIDFile ends with the ID that the kernel handed out last. It stays open, and is -1 if there is none.
var lastPIDFile = sync.OnceValue(func() int {
	for _, path := range []string{"/proc/sys/kernel/ns_last_pid", "/proc/loadavg"} {
		if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			return fd
		}
	}
	return -1
})

// lastPID returns 0 if the system does not tell.
func lastPID() int {
	var buffer [128]byte
	n, _ := unix.Pread(lastPIDFile(), buffer[:], 0)
	text := bytes.TrimSpace(buffer[:max(n, 0)])
	pid, _ := strconv.Atoi(string(text[bytes.LastIndexByte(text, ' ')+1:]))
	return pid
}
