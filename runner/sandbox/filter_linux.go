package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filter is part of a seccomp program, which judges system calls for what Landlock does not.
type filter []unix.SockFilter

// Places in the kernel's seccomp_data. An argument is two words, the low one first.
const (
	callNumber   = 0
	architecture = 4
)

func argument(index uint32) uint32 { return 16 + 8*index }

func load(place uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: place}}
}

func masked(bits uint32) filter {
	return filter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: bits}}
}

func verdict(action uint32) filter { return filter{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func failWith(errno unix.Errno) filter { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

var pass, refuse = verdict(unix.SECCOMP_RET_ALLOW), failWith(unix.EACCES)

// when goes through the steps if the word that was loaded last passes a test, and otherwise jumps over them.
func when(test uint16, value uint32, steps ...filter) filter {
	body := slices.Concat(steps...)
	return slices.Concat(filter{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(body))}}, body)
}

func is(value uint32, steps ...filter) filter { return when(unix.BPF_JEQ, value, steps...) }

// install subjects the calling thread to rules, which begin with the call's number loaded, and passes what they do not judge.
// It returns what seccomp does.
func install(flags uintptr, rules ...filter) (int, error) {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return 0, fmt.Errorf("system calls cannot be filtered on %s", runtime.GOARCH)
	}
	const x32 = 1 << 30
	program := slices.Concat(
		load(architecture), filter{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: arch, Jt: 1}}, refuse, // another numbers its calls otherwise
		load(callNumber), when(unix.BPF_JGE, x32, refuse),
		is(unix.SYS_IO_URING_SETUP, refuse), // a ring makes sockets and sets attributes with no call
		slices.Concat(rules...), pass)
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	return int(result), nil
}
