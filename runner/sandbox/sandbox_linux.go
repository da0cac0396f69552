package sandbox

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought each restriction.
const (
	sinceTruncate = 3 // Linux 6.2; without it, any file can be emptied
	sinceIoctl    = 5
	sinceScopes   = 6 // Linux 6.12
	sinceSockets  = 9
)

const (
	reading = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE
	// ofFiles are the rights that a rule may give for something that is not a folder.
	ofFiles = reading | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE |
		unix.LANDLOCK_ACCESS_FS_IOCTL_DEV | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	rulesetFD = 3
)

var version = sync.OnceValues(func() (int, error) {
	number, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, fmt.Errorf("its kernel lacks Landlock or has it turned off, or a seccomp profile refuses it, as that of Docker before 20.10.18 does (%w)", errno)
	}
	if number < sinceTruncate {
		return 0, errors.New("its kernel is older than Linux 6.2")
	}
	return int(number), nil
})

// Check says why this machine has no sandbox, or returns nil if it has.
func Check() error {
	_, err := version()
	return err
}

// restricted is all that a version can refuse, but for listing folders: a rule that allows that for a folder would for
// all below it, and Python imports nothing from a folder that it cannot list.
func restricted(version int) (all unix.LandlockRulesetAttr) {
	all.Handled_access_fs = (unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1) &^ unix.LANDLOCK_ACCESS_FS_READ_DIR
	if version >= sinceIoctl {
		all.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if version >= sinceScopes {
		all.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if version >= sinceSockets {
		all.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	return all
}

// Build returns the file that describes a sandbox with these rules.
func Build(rules []Rule) (*os.File, error) {
	version, err := version()
	if err != nil {
		return nil, err
	}
	all := restricted(version)
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&all)), unsafe.Sizeof(all), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	ruleset := os.NewFile(fd, "sandbox")
	err = allow(fd, Self, 0, reading)
	for _, rule := range rules {
		rights := uint64(reading)
		if rule.Access == Write {
			rights = all.Handled_access_fs
		}
		// A task that may write on the way to a path could put a link there, to what it must not have.
		err = errors.Join(err, allow(fd, rule.Path, unix.RESOLVE_NO_SYMLINKS, rights))
	}
	if err != nil {
		return nil, errors.Join(err, ruleset.Close())
	}
	return ruleset, nil
}

func allow(ruleset uintptr, path string, resolve, rights uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolve})
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOSYS) {
		return &os.PathError{Op: "open", Path: path, Err: err}
	} else if err != nil {
		return nil // it is missing, a link, or closed to this user anyway
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= ofFiles
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 && errno != unix.EBADFD { // which is for a mounted namespace, and the like
		return &os.PathError{Op: "allow", Path: path, Err: errno}
	}
	return nil
}

// Conceal keeps the other processes of this user out of this one's environment, memory and descriptors.
// It also turns core dumps off. A program that this one starts is not affected.
func Conceal() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

// Any program that can build a sandbox must be able to enter one, a test too. And init runs on one thread throughout.
func init() {
	if len(os.Args) != 2 || os.Args[0] != entry {
		return
	}
	err := enter()
	if err == nil {
		err = unix.Exec(Self, os.Args[1:], os.Environ())
	}
	fmt.Fprintln(os.Stderr, "freshet: enter the sandbox:", err)
	os.Exit(1)
}

// enter restricts the calling thread.
func enter() error {
	version, err := version()
	if err != nil {
		return err
	}
	// From here no program gains rights by being started: neither sudo, nor any that root starts.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	var powerless [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &powerless[0]); err != nil {
		return os.NewSyscallError("capset", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rulesetFD, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	if version < sinceSockets {
		if err := refuseSockets(); err != nil {
			return err
		}
	}
	return unix.Close(rulesetFD)
}
