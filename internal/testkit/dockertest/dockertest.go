// Package dockertest gives a test a real Docker engine of its own, which has no network and keeps nothing.
package dockertest

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// The engine's images. Each has a static shell and its tools in /tools, no entry point, and a user who is not root.
const (
	// Bare has no folder that its user may write.
	Bare = "bare"
	// hostLike takes its programs from this machine's /usr.
	hostLike = "host-like"
)

// Engine is a running engine.
type Engine struct {
	// Host is the value of DOCKER_HOST that leads to it.
	Host string
	// Bin is the folder with its docker command.
	Bin string

	t *testing.T
}

// The engine is alone in new namespaces, whose first process is this script. So all ends when the script's input does.
const script = `mount -t tmpfs tmpfs /run && mount -t tmpfs tmpfs "$1/data" || exit
PATH=$2/usr/bin:$2/usr/sbin:$PATH
dockerd --config-file "$1/daemon.json" --host "unix://$1/socket" --group "$3" --data-root "$1/data" --storage-driver vfs \
	--bridge none --iptables=false --ip-forward=false --ip-masq=false &
read -r _`

// Start starts an engine that ends with the test. $FRESHET_TEST_DOCKER is a folder with Debian's packages unpacked in it.
// It takes root, or sudo with no password.
func Start(t *testing.T) *Engine {
	t.Helper()
	root := os.Getenv("FRESHET_TEST_DOCKER")
	if root == "" && os.Getenv("CI") == "true" {
		t.Fatal("FRESHET_TEST_DOCKER is not set: source .ci/install")
	} else if root == "" || runtime.GOOS != "linux" || testing.Short() {
		t.Skip("needs a Docker engine: source .ci/install, and leave out -short")
	}
	dir, err := os.MkdirTemp("", "docker") // a test's own folder may be too long for a socket
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Mkdir(dir+"/data", 0o700))
	check(t, os.WriteFile(dir+"/daemon.json", fmt.Appendf(nil, `{"deprecated-key-path": %q}`, dir+"/key.json"), 0o600))
	log, err := os.Create(dir + "/log")
	check(t, err)
	defer log.Close()

	args := []string{"unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh", dir, root, fmt.Sprint(os.Getgid())}
	if os.Getuid() != 0 {
		args = append([]string{"sudo", "--non-interactive"}, args...)
	}
	daemon := exec.Command(args[0], args[1:]...)
	daemon.Stdout, daemon.Stderr = log, log
	leash, err := daemon.StdinPipe()
	check(t, err)
	check(t, daemon.Start())
	t.Cleanup(func() {
		_ = leash.Close()
		_ = daemon.Wait() // it exits with the status of read
	})

	e := &Engine{Host: "unix://" + dir + "/socket", Bin: root + "/usr/bin", t: t}
	for giveUp := time.Now().Add(time.Minute); e.command("version").Run() != nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(giveUp) {
			said, _ := os.ReadFile(log.Name())
			t.Fatalf("the engine did not start: %s", said)
		}
	}
	e.load(Bare, root)
	e.load(hostLike, root, "bin", "lib", "lib64", "sbin")
	return e
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (e *Engine) command(args ...string) *exec.Cmd {
	return exec.Command(e.Bin+"/docker", append([]string{"--host", e.Host}, args...)...)
}

// Docker runs a command that must succeed, and returns all that it printed.
func (e *Engine) Docker(args ...string) string {
	e.t.Helper()
	output, err := e.command(args...).CombinedOutput()
	if err != nil {
		e.t.Fatalf("docker %s: %v\n%s", args[0], err, output)
	}
	return string(output)
}

// load makes an image, in which some folders lead into /usr.
func (e *Engine) load(name, root string, inUsr ...string) {
	busybox, err := os.ReadFile(root + "/bin/busybox")
	check(e.t, err)
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	link := func(path, target string) {
		check(e.t, files.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: path, Linkname: target}))
	}
	check(e.t, files.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tools", Mode: 0o755}))
	check(e.t, files.WriteHeader(&tar.Header{Name: "tools/busybox", Mode: 0o755, Size: int64(len(busybox))}))
	_, err = files.Write(busybox)
	check(e.t, err)
	for _, tool := range strings.Fields("sh head ln mkdir rm sleep tr") {
		link("tools/"+tool, "busybox")
	}
	for _, folder := range inUsr {
		link(folder, "usr/"+folder)
	}
	check(e.t, files.Close())
	load := e.command("import", "--change", "USER 10001", "--change", "ENV PATH=/usr/bin:/tools", "-", name)
	load.Stdin = &archive
	if output, err := load.CombinedOutput(); err != nil {
		e.t.Fatalf("docker import: %v\n%s", err, output)
	}
}

// RunSelf runs the test's own binary as the first process of a container, and returns what it printed and how it ended.
// The container has this machine's programs, the default seccomp profile, no capabilities, and a user who is not root.
func (e *Engine) RunSelf(env []string, args ...string) (string, error) {
	e.t.Helper()
	self, err := os.Executable()
	check(e.t, err)
	inside := "/" + filepath.Base(self)
	run := []string{"run", "--rm", "--network", "none", "--cap-drop", "ALL", "--tmpfs", "/tmp:exec", "--tmpfs", "/home", "--env", "HOME=/home",
		"--volume", "/usr:/usr:ro", "--volume", self + ":" + inside + ":ro"}
	for _, pair := range env {
		run = append(run, "--env", pair)
	}
	output, err := e.command(append(append(run, hostLike, inside), args...)...).CombinedOutput()
	return string(output), err
}
