// Package testport gives tests ports on loopback that no other test, in any process, is given too.
package testport

import (
	"os"
	"runtime"
	"syscall"
)

// Reserve returns a port that refuses connections until a server listens on it by its number, and whenever that has stopped.
//
// It stays bound, without listening, until the process ends. Linux then hands it to nobody who asks for any port, and
// still lets a server have it that sets SO_REUSEADDR, as all do. Other systems would not, so there it is only free for now.
func Reserve() (int, error) {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(fd)
	syscall.ForkLock.RUnlock()
	if err == nil {
		err = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	}
	if err == nil {
		err = syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	}
	var bound syscall.Sockaddr
	if err == nil {
		bound, err = syscall.Getsockname(fd)
	}
	if err != nil || runtime.GOOS != "linux" {
		syscall.Close(fd)
	}
	if err != nil {
		return 0, os.NewSyscallError("reserve a port", err)
	}
	return bound.(*syscall.SockaddrInet4).Port, nil
}
