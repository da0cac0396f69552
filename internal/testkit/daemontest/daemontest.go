// Package daemontest runs outside servers on loopback for the length of a test.
package daemontest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/testport"
)

// Program finds an outside program. Without it the test is skipped, or fails in CI.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, name)
	return ""
}

// Missing skips the test, or fails it in CI.
func Missing(t testing.TB, name string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed", name)
	}
	t.Skipf("%s is not installed", name)
}

// Port returns a port on loopback that nothing listens on.
func Port(t testing.TB) string {
	t.Helper()
	port, err := testport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	return strconv.Itoa(port)
}

// Serve runs a server in the foreground until the test ends, and waits for it to listen on the port.
// The test fails if the server exits by itself.
func Serve(t testing.TB, port, program string, args ...string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr, cmd.Dir = log, log, filepath.Dir(log.Name())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it is killed in the end
		close(exited)
	}()
	t.Cleanup(func() {
		select {
		case <-exited:
			text, _ := os.ReadFile(log.Name())
			t.Errorf("%s exited:\n%s", program, text)
		default:
			_ = cmd.Process.Kill() // it may have exited just now
			<-exited
		}
	})
	Await(t, program+" to listen", func() bool {
		select {
		case <-exited:
			t.FailNow() // the cleanup shows its log
		default:
		}
		conn, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", port))
		return err == nil && conn.Close() == nil
	})
}

// Await polls an outside program, which has no way to signal.
func Await(t testing.TB, what string, ready func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !ready(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
