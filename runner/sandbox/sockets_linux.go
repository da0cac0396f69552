package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// refuseSockets keeps the calling thread from every Unix socket but a connected pair, where Landlock cannot tell them apart.
// Docker, systemd and PostgreSQL each take a caller on theirs for the server's user.
func refuseSockets() error {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return fmt.Errorf("this kernel cannot close Unix sockets to a task on %s", runtime.GOARCH)
	}
	const (
		number, architecture, first, second = 0, 4, 16, 24 // places in seccomp_data
		x32, socketType                     = 1 << 30, 0xf
		pass, refuse                        = 13, 14 // the last two instructions
	)
	var program []unix.SockFilter
	do := func(code uint16, value uint32) { program = append(program, unix.SockFilter{Code: code, K: value}) }
	load := func(place uint32) { do(unix.BPF_LD|unix.BPF_W|unix.BPF_ABS, place) }
	// jump takes the instructions at which to go on; 0 is the next.
	jump := func(test uint16, value uint32, yes, no int) {
		next := len(program) + 1
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(max(yes-next, 0)), Jf: uint8(max(no-next, 0))})
	}
	load(architecture)
	jump(unix.BPF_JEQ, arch, 0, refuse) // another numbers its calls otherwise
	load(number)
	jump(unix.BPF_JGE, x32, refuse, 0)
	jump(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, refuse, 0) // a ring makes sockets with no call
	jump(unix.BPF_JEQ, unix.SYS_SOCKET, 0, len(program)+3)
	load(first)
	jump(unix.BPF_JEQ, unix.AF_UNIX, refuse, pass)
	jump(unix.BPF_JEQ, unix.SYS_SOCKETPAIR, 0, pass)
	load(second)
	do(unix.BPF_ALU|unix.BPF_AND|unix.BPF_K, socketType)
	jump(unix.BPF_JEQ, unix.SOCK_STREAM, pass, 0)
	jump(unix.BPF_JEQ, unix.SOCK_SEQPACKET, pass, refuse) // one of a pair for datagrams can send to any address
	do(unix.BPF_RET|unix.BPF_K, unix.SECCOMP_RET_ALLOW)
	do(unix.BPF_RET|unix.BPF_K, unix.SECCOMP_RET_ERRNO|uint32(unix.EACCES))

	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}
