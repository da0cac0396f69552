package sandbox

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// Under this name the test is the program in the sandbox. It exits with a bit for each thing that it could do.
const probe = "sandbox-probe"

const (
	reachedSocket = 2 << iota
	signalledParent
)

func TestMain(m *testing.M) {
	if os.Args[0] == guarded {
		tryTheGuard()
		return
	}
	if os.Args[0] != probe {
		os.Exit(m.Run())
	}
	code := 0
	if _, err := net.Dial("unix", os.Getenv("SOCKET")); err == nil {
		code |= reachedSocket
	}
	if unix.Kill(os.Getppid(), 0) == nil {
		code |= signalledParent
	}
	os.Exit(code)
}

// needLandlock returns its version.
func needLandlock(t *testing.T) int {
	version, err := version()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return version
}

func TestASandboxClosesSocketsAndSignals(t *testing.T) {
	version := needLandlock(t)
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for _, access := range []Access{Read, Write} {
		ruleset, err := Build([]Rule{{"/", Read}, {socket, access}})
		if err != nil {
			t.Fatal(err)
		}
		defer ruleset.Close()
		want := 0
		if version < sinceScopes {
			want |= signalledParent
		}
		if version >= sinceSockets && access == Write {
			want |= reachedSocket
		}
		cmd := &exec.Cmd{Path: Self, Args: Args(probe), Env: []string{"SOCKET=" + socket}, ExtraFiles: []*os.File{ruleset}}
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("with access %d it exited with %s, want %d: %s", access, cmd.ProcessState, want, output)
		}
	}
}

func TestAnOlderKernelRefusesUnixSocketsButPairs(t *testing.T) {
	runtime.LockOSThread() // for good, so that the thread ends with the test
	if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), refuseSockets()); err != nil {
		t.Fatal(err)
	}
	socket := func(family int) error {
		_, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		return err
	}
	pair := func(kind int) error { _, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0); return err }
	if err := errors.Join(socket(unix.AF_INET), pair(unix.SOCK_STREAM), pair(unix.SOCK_SEQPACKET)); err != nil {
		t.Error(err)
	}
	for i, err := range []error{socket(unix.AF_UNIX), pair(unix.SOCK_DGRAM)} {
		if !errors.Is(err, unix.EACCES) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
}
