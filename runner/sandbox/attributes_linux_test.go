package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Under this name the test guards itself, and prints what came of some calls that no common program makes.
const guarded = "sandbox-guarded"

func tryTheGuard() {
	if err := GuardAttributes(func(path string, _ Attribute) bool { return strings.HasSuffix(path, "/own") }); err != nil {
		fmt.Println(err)
		return
	}
	page := os.Getpagesize()
	pages, _ := unix.Mmap(-1, 0, 3*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	_ = unix.MunmapPtr(unsafe.Pointer(&pages[2*page]), uintptr(page))
	cwd := unix.AT_FDCWD
	chmodAt := func(offset int, text string) error {
		copy(pages[offset:2*page], text)
		_, _, errno := unix.Syscall(unix.SYS_FCHMODAT, uintptr(cwd), uintptr(unsafe.Pointer(&pages[offset])), 0o640)
		return errno
	}
	other, _ := unix.Open("other", unix.O_RDONLY, 0)
	_, detached := unix.OpenTree(cwd, ".", 0)
	_, listening := install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	_, filtering := install(0)
	for _, try := range []struct {
		name string
		err  error
	}{
		{"across two pages", chmodAt(page-2, "own\x00")},
		{"at the end of memory", chmodAt(2*page-4, "own\x00")},
		{"with no end", chmodAt(2*page-3, "own")},
		{"another file", chmodAt(0, "other\x00")},
		{"an empty path", unix.Fchownat(other, "", -1, -1, unix.AT_EMPTY_PATH)},
		{"flags", unix.IoctlSetPointerInt(other, unix.FS_IOC_SETFLAGS, 0)},
		{"a mount", detached}, {"a listener", listening}, {"a filter", filtering},
	} {
		fmt.Printf("%s: %v\n", try.name, try.err)
	}
}

func TestTheGuardOfAttributesHasNoWayAround(t *testing.T) {
	needLandlock(t)
	folder := t.TempDir()
	for _, name := range []string{"/own", "/other"} {
		if err := os.WriteFile(folder+name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	ruleset, err := Build([]Rule{{"/", Read}})
	if err != nil {
		t.Fatal(err)
	}
	defer ruleset.Close()
	output, err := (&exec.Cmd{Path: Self, Args: Args(guarded), Dir: folder, ExtraFiles: []*os.File{ruleset}}).CombinedOutput()
	const want = `across two pages: errno 0
at the end of memory: errno 0
with no end: bad address
another file: permission denied
an empty path: permission denied
flags: permission denied
a mount: permission denied
a listener: seccomp: permission denied
a filter: <nil>
`
	if string(output) != want {
		t.Errorf("it ended with %v, and said:\n%s", err, output)
	}
	for name, mode := range map[string]os.FileMode{"/own": 0o640, "/other": 0o600} {
		if info, err := os.Stat(folder + name); err != nil || info.Mode() != mode {
			t.Errorf("%s is %v (%v), want %s", name, info, err, mode)
		}
	}
}
