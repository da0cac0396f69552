package warm

import (
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"
)

// printsParent is a package whose tasks print the ID of the parent that they were forked from.
var printsParent = Package{Name: "sample", Entry: "main", Modules: []fs.FS{fstest.MapFS{"python/main.py": {Data: []byte(`
import os
from . import forkserver

def main(name: str) -> None:
    parent = os.getpid()
    forkserver.serve(9)
    print(parent)
`)}}}}

var interpreter = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
})

func newPool(t *testing.T, idleLimit time.Duration) *Pool {
	if _, err := interpreter(); err != nil && os.Getenv("CI") != "true" {
		t.Skip("no python3:", err)
	}
	pool := &Pool{IdleLimit: idleLimit}
	t.Cleanup(pool.Close)
	return pool
}

// parentOf runs a task of the program with this name.
func parentOf(t *testing.T, pool *Pool, name string) int {
	path, _ := interpreter()
	var out strings.Builder
	program := &Program{Package: printsParent, Interpreter: string(path), Flags: []string{"-S"}, Args: []string{name}}
	status, err := pool.Run(t.Context(), program, &Task{Stdout: &out, Stop: func() Stop { return Stop{Signal: syscall.SIGKILL} }})
	pid, _ := strconv.Atoi(strings.TrimSpace(out.String()))
	if err != nil || status != 0 || pid == 0 {
		t.Errorf("status %d, error %v, output %q", status, err, &out)
	}
	return pid
}

func awaitAtMost(t *testing.T, most int, pids ...int) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		alive := 0
		for _, pid := range pids {
			if pid > 0 && syscall.Kill(pid, 0) == nil {
				alive++
			}
		}
		if alive <= most {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%d parents are alive, want at most %d", alive, most)
		}
	}
}

func TestAnIdleParentEnds(t *testing.T) {
	t.Parallel()
	awaitAtMost(t, 0, parentOf(t, newPool(t, time.Millisecond), "a"))
}

func TestAParentIsSharedUntilItDies(t *testing.T) {
	t.Parallel()
	pool := newPool(t, time.Hour)
	first := parentOf(t, pool, "a")
	if second := parentOf(t, pool, "a"); first == 0 || second != first {
		t.Fatalf("the tries had the parents %d and %d", first, second)
	}
	if err := syscall.Kill(first, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	awaitAtMost(t, 0, first)
	if parentOf(t, pool, "a") == first {
		t.Error("a try had a dead parent")
	}
}

func TestMoreProgramsThanParentsAllRun(t *testing.T) {
	t.Parallel()
	pool := newPool(t, time.Hour)
	pids := make([]int, MaxParents+4)
	var tries sync.WaitGroup
	for i := range pids {
		tries.Go(func() { pids[i] = parentOf(t, pool, strconv.Itoa(i)) })
	}
	tries.Wait()
	awaitAtMost(t, MaxParents, pids...)
	pool.Close()
	awaitAtMost(t, 0, pids...)
}
