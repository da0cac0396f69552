package sandbox

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// guard makes the calls that set a file's mode, owner or times, for itself and all that it starts. Landlock leaves those open.
//
// It has no more rights than its callers. It opens the file that a call names, judges that, and changes it by its descriptor,
// so that no caller can put another file in its place.
type guard struct {
	may      func(path string, what Attribute) bool
	listener int
	// A filter holds for a whole process, so the guard's own calls carry this in an argument that they do not use.
	password uint64
}

// GuardAttributes keeps this process, and all that it starts, from changing anything about a file without leave.
// The process must be in a sandbox, and concealed. Once it has ended, no change is possible.
func GuardAttributes(may func(path string, what Attribute) bool) error {
	var random [8]byte
	rand.Read(random[:])
	g := &guard{may: may, password: binary.LittleEndian.Uint64(random[:])}
	// A caller that has been heard is not interrupted, or it would make its call twice.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV |
		unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	var err error
	g.listener, err = install(flags, g.rules()...)
	if errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("the container's manager already intercepts system calls, and only one program may (%w)", err)
	} else if err != nil {
		return err
	}
	// Until it has been heard, a caller can be interrupted. This shortens that time, from Linux 6.6 on.
	_ = unix.IoctlSetInt(g.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	go g.serve()
	return nil
}

func (g *guard) rules() (rules []filter) {
	ask := slices.Concat(load(argument(5)), is(uint32(g.password), load(argument(5)+4), is(uint32(g.password>>32), pass)),
		verdict(unix.SECCOMP_RET_USER_NOTIF))
	for _, number := range slices.Sorted(maps.Keys(calls)) {
		rules = append(rules, is(number, ask))
	}
	// An extended attribute can stand for a mode. Programs that copy files carry on where a disk has none.
	for _, number := range unsupported {
		rules = append(rules, is(number, failWith(unix.EOPNOTSUPP)))
	}
	// In a mount that is attached nowhere, a file has a path that is not its own. Landlock refuses only to attach one.
	for _, number := range []uint32{unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_FSOPEN} {
		rules = append(rules, is(number, refuse))
	}
	const setExtendedFlags = 0x401c5820 // FS_IOC_FSSETXATTR
	return append(rules,
		is(unix.SYS_IOCTL, load(argument(1)), is(unix.FS_IOC_SETFLAGS, refuse), is(setExtendedFlags, refuse), pass),
		// A later listener could let calls through, once it had ended this one.
		is(unix.SYS_SECCOMP, load(argument(1)), when(unix.BPF_JSET, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, refuse), pass))
}

// reply is the kernel's seccomp_notif_resp.
type reply struct {
	id    uint64
	value int64
	errno int32 // negative
	flags uint32
}

func (g *guard) serve() {
	defer unix.Close(g.listener) // so that calls fail, and do not wait for ever
	for {
		var asked notice
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(g.listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&asked))); errno {
		case 0:
		case unix.EINTR, unix.ENOENT: // this thread or the caller had a signal
			continue
		default:
			return
		}
		answer := reply{id: asked.id}
		if err := g.change(&asked); err != nil {
			errno := unix.EACCES
			errors.As(err, &errno)
			answer.errno = -int32(errno)
		}
		for errno := unix.EINTR; errno == unix.EINTR; { // any other failure means that the caller has gone
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(g.listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
		}
	}
}

func (g *guard) change(asked *notice) error {
	form := calls[asked.number]
	fd, err := asked.open(form)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	held := "/proc/self/fd/" + strconv.Itoa(fd)
	if path, err := os.Readlink(held); err != nil || !g.may(path, form.what) {
		return unix.EACCES
	}
	values := asked.arguments[form.values:]
	switch {
	case form.what == Mode:
		return g.call(unix.SYS_FCHMODAT, unix.AT_FDCWD, held, uintptr(values[0]), 0, 0)
	case form.what == Owner:
		return g.call(unix.SYS_FCHOWNAT, fd, "", uintptr(values[0]), uintptr(values[1]), unix.AT_EMPTY_PATH)
	case values[0] == 0: // now
		return g.call(unix.SYS_UTIMENSAT, fd, "", 0, unix.AT_EMPTY_PATH, 0)
	}
	times, err := asked.read(values[0], 2*int(unsafe.Sizeof(unix.Timespec{})))
	if err != nil {
		return err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&times[0])
	return g.call(unix.SYS_UTIMENSAT, fd, "", uintptr(unsafe.Pointer(&times[0])), unix.AT_EMPTY_PATH, 0)
}

func (g *guard) call(number uintptr, folder int, path string, third, fourth, fifth uintptr) error {
	name := append([]byte(path), 0)
	if _, _, errno := unix.Syscall6(number, uintptr(folder), uintptr(unsafe.Pointer(&name[0])), third, fourth, fifth, uintptr(g.password)); errno != 0 {
		return errno
	}
	return nil
}
