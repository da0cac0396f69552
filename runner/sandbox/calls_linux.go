package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// form says what a system call sets, and at which of its arguments each part is. The first is a descriptor, unless the path is.
type form struct {
	what                Attribute
	path, values, flags int
	ofLink              bool // it never follows a link at the path's end
}

const none = -1

var calls = map[uint32]form{
	unix.SYS_FCHMOD:    {what: Mode, path: none, values: 1, flags: none},
	unix.SYS_FCHMODAT:  {what: Mode, path: 1, values: 2, flags: none},
	unix.SYS_FCHMODAT2: {what: Mode, path: 1, values: 2, flags: 3},
	unix.SYS_FCHOWN:    {what: Owner, path: none, values: 1, flags: none},
	unix.SYS_FCHOWNAT:  {what: Owner, path: 1, values: 2, flags: 4},
	unix.SYS_UTIMENSAT: {what: Times, path: 1, values: 2, flags: 3},
}

// unsupported are the other calls that change something about a file.
var unsupported = []uint32{
	unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
	unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR,
}

// ownPaths lead elsewhere for each process: to these places in its folder of /proc. The C library goes through the first to
// change a file that it holds open.
var ownPaths = map[string]string{
	"/proc/self/": "", "/proc/thread-self/": "", "/dev/fd/": "fd/", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
}

// notice is the kernel's seccomp_notif: a call that waits for its answer.
type notice struct {
	id        uint64
	thread, _ uint32
	number, _ uint32
	_         uint64
	arguments [6]uint64
}

// open finds the file that the call is about, as its caller would.
func (n *notice) open(form form) (int, error) {
	process, flags := fmt.Sprintf("/proc/%d/", n.thread), unix.O_PATH|unix.O_CLOEXEC
	var options uint64
	if form.flags != none {
		options = n.arguments[form.flags]
	}
	start := process + "cwd"
	if fd := int32(n.arguments[0]); form.path != 0 && fd != unix.AT_FDCWD {
		start = fmt.Sprint(process, "fd/", fd)
	}
	if form.path == none || form.what == Times && n.arguments[form.path] == 0 {
		return unix.Open(start, flags, 0)
	}
	path, err := n.text(n.arguments[form.path])
	switch {
	case err != nil:
		return 0, err
	case path == "" && options&unix.AT_EMPTY_PATH != 0:
		return unix.Open(start, flags, 0)
	case form.ofLink || options&unix.AT_SYMLINK_NOFOLLOW != 0:
		flags |= unix.O_NOFOLLOW
	}
	for own, theirs := range ownPaths {
		if rest, found := strings.CutPrefix(path, own); found {
			return unix.Open(process+theirs+rest, flags, 0)
		}
	}
	if strings.HasPrefix(path, "/") {
		return unix.Open(path, flags, 0)
	}
	folder, err := unix.Open(start, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(folder)
	return unix.Openat(folder, path, flags, 0)
}

// text reads a path from the caller's memory, a page at a time, since the next one may not exist.
func (n *notice) text(address uint64) (string, error) {
	page := uint64(os.Getpagesize())
	var text []byte
	for len(text) < unix.PathMax {
		at := address + uint64(len(text))
		part, err := n.read(at, int(page-at%page))
		if err != nil {
			return "", err
		}
		part, _, ended := bytes.Cut(part, []byte{0})
		text = append(text, part...)
		if ended {
			return string(text), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

// read copies up to a page of the caller's memory. The default seccomp profiles of Docker 20.10 and containerd 1.6 refuse
// process_vm_readv, so it goes through /proc.
func (n *notice) read(address uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	if unix.Tgkill(os.Getpid(), int(n.thread), 0) == nil {
		return data, readOwn(address, data)
	}
	memory, err := unix.Open(fmt.Sprintf("/proc/%d/mem", n.thread), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(memory)
	count, err := unix.Pread(memory, data, int64(address))
	if err != nil || count < size {
		return nil, unix.EFAULT
	}
	return data, nil
}

// readOwn is for a thread of this process, which is concealed, so that only root could open its memory in /proc.
// The bytes go through a pipe, since the kernel checks the address that it is given.
func readOwn(address uint64, into []byte) error {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return err
	}
	defer unix.Close(ends[0])
	defer unix.Close(ends[1])
	count, _, errno := unix.Syscall(unix.SYS_WRITE, uintptr(ends[1]), uintptr(address), uintptr(len(into)))
	if errno != 0 || int(count) < len(into) {
		return unix.EFAULT
	}
	_, err := unix.Read(ends[0], into)
	return err
}
