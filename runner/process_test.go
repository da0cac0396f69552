package runner_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
	"github.com/freshet-dev/freshet/runner"
)

// tree starts a plain child, one that ignores TERM, and one in a group of its own, and prints their IDs.
const tree = `sleep 100 & echo pid $!
	(trap '' TERM; exec sleep 100) & echo pid $!
	set -m; (sleep 100 >/dev/null 2>&1 & echo pid $!); set +m
	`

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can find a session's other groups")
	}
}

func TestAStopOrderEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	needLinux(t)
	server := serve(t)
	ref := server.Add(bash(tree + `setsid bash -c 'echo pid $$; echo ready; exec sleep 100' &
		trap 'echo tidied; exit 0' TERM; echo trapped; wait`))
	server.Watch(t, ref, "the tree stands", func(try runnertest.Try) bool { return logHas("ready")(try) && logHas("trapped")(try) })
	server.Order(t, &api.Order{Stop: []api.TryRef{ref}})
	try := server.Ended(t, ref)
	wantOutcome(t, try, api.Stopped, "")
	wantGone(t, try.Log(), 4)
	if !strings.Contains(try.Log(), "tidied") {
		t.Errorf("the task got no TERM first:\n%s", try.Log())
	}
}

func TestATimeoutEndsATaskThatIgnoresTerm(t *testing.T) {
	t.Parallel()
	work := bash("trap '' TERM; sleep 100")
	work.Task.ExecutionTimeout = 200 * time.Millisecond
	server := serve(t)
	wantOutcome(t, server.Ended(t, server.Add(work)), api.Errored, "execution_timeout of 200ms")
}

func TestLeftoversEndWithTheirTask(t *testing.T) {
	t.Parallel()
	needLinux(t)
	server := serve(t)
	for script, count := range map[string]int{tree: 3, "sleep 100 >/dev/null 2>&1 & echo pid $!": 1, "yes >&2 & echo pid $!": 1} {
		try := server.Ended(t, server.Add(bash(script)))
		wantOutcome(t, try, api.Succeeded, "")
		if count == 1 {
			wantGone(t, strings.Trim(try.XCom(api.ReturnValue), `"`), 1)
		} else {
			wantGone(t, try.Log(), count)
		}
	}
}

// daemons leave their session and lose their parent. The second also has none of the task's environment.
const daemons = `setsid -w sh -c 'sleep 100 >/dev/null 2>&1 & echo pid $!'
	until [ "$(ulimit -x)" != unlimited ]; do sleep 0.01; done
	env -i PATH="$PATH" setsid -w sh -c 'sleep 100 >/dev/null 2>&1 & echo pid $!'
	`

// lasting is how docs/runners.md says to leave a process running.
const lasting = `(ulimit -x unlimited; env -u FRESHET_PROCESS setsid -w sh -c 'sleep 100 >/dev/null 2>&1 & echo $!')`

func TestDaemonsEndWithTheirOwnTry(t *testing.T) {
	t.Parallel()
	needLinux(t)
	server := serve(t)
	waitFirst, endFirst := gate(t)
	first := server.Add(bash(daemons + "echo ready; " + waitFirst))
	server.Watch(t, first, "its daemons run", logHas("ready"))
	// These start while the first try runs, so their IDs are among those that its end looks at.
	second := server.Add(bash(daemons + "echo ready; sleep 100"))
	others := server.Watch(t, second, "its daemons run", logHas("ready")).Log()
	stranger := exec.Command("sleep", "100")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = stranger.Process.Kill(), stranger.Wait() }()

	endFirst()
	wantGone(t, server.Ended(t, first).Log(), 2)
	wantGone(t, server.Ended(t, server.Add(bash(daemons))).Log(), 2)
	for _, word := range append(strings.Fields(others), strconv.Itoa(stranger.Process.Pid)) {
		if _, err := strconv.Atoi(word); err == nil && isGone(t, word) {
			t.Errorf("process %s ended with a try that did not start it", word)
		}
	}
	server.Order(t, &api.Order{Stop: []api.TryRef{second}})
	wantGone(t, server.Ended(t, second).Log(), 2)
}

func TestATaskCanLeaveAProcessRunning(t *testing.T) {
	t.Parallel()
	needLinux(t)
	server := runnertest.New()
	stop := start(t, server, runner.Config{})
	word := strings.TrimSpace(server.Ended(t, server.Add(bash(lasting))).Log())
	pid, err := strconv.Atoi(word)
	if err = errors.Join(err, stop()); err != nil {
		t.Fatal(err)
	}
	if isGone(t, word) {
		t.Fatal("the process ended with its try or its runner")
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
}

// doomedVariable holds "bash", or a DAG folder for a python task.
const doomedVariable = "RUNNER_TEST_DOOMED"

// TestDoomedRunner is the process that TestTasksDieWithAKilledRunner kills.
func TestDoomedRunner(t *testing.T) {
	if os.Getenv(doomedVariable) == "" {
		t.Skip("runs as a child of another test")
	}
	server := serve(t)
	if dir := os.Getenv(doomedVariable); filepath.IsAbs(dir) {
		project := newPythonProject(t)
		project.dir = dir
		project.write("job.py", `
import os, subprocess, time
def f():
    subprocess.run(["setsid", "-w", "sh", "-c", "sleep 100 & echo pid $!"])
    print(f"pid {os.getpid()}\npid {os.getppid()}\ndir {os.getcwd()}\nready")
    time.sleep(100)`)
		ref := server.Add(project.work("job.py:f"))
		fmt.Println(server.Watch(t, ref, "it runs", logHas("ready")).Log())
		server.Ended(t, ref)
		return
	}
	server.Ended(t, server.Add(bash("true"))) // its place in the watchdog's table is used again
	script := tree + `setsid -w sh -c 'sleep 100 >/dev/null 2>&1 & echo pid $!'; ` + "echo pid $$; echo dir $PWD; wait"
	first, second := server.Add(bash(script)), server.Add(bash(script))
	fmt.Print(server.Watch(t, first, "it runs", logHas("dir")).Log(), server.Watch(t, second, "it runs", logHas("dir")).Log(), "ready\n")
	server.Ended(t, first)
}

func TestTasksDieWithAKilledRunner(t *testing.T) {
	t.Parallel()
	needLinux(t)
	t.Run("bash", func(t *testing.T) { killRunner(t, "bash", 10) })
	t.Run("python", func(t *testing.T) { killRunner(t, newPythonProject(t).dir, 3) })
}

func killRunner(t *testing.T, setting string, processes int) {
	cmd := exec.Command(os.Args[0], "-test.run=^TestDoomedRunner$")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "TMPDIR="+t.TempDir(), doomedVariable+"="+setting), &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var log, dir string
	for lines := bufio.NewScanner(stdout); lines.Scan() && lines.Text() != "ready"; {
		log += lines.Text() + "\n"
		if strings.HasPrefix(lines.Text(), "dir ") {
			dir = lines.Text()[len("dir "):]
		}
	}
	if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	wantGone(t, log, processes)
	eventually(t, "the task's folder is removed", func() bool {
		_, err := os.Stat(dir)
		return os.IsNotExist(err)
	})
}

func TestManyTasksLeakNoDescriptors(t *testing.T) {
	needLinux(t)
	pipes := func() (n int) {
		entries, _ := os.ReadDir("/proc/self/fd")
		for _, entry := range entries {
			if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.HasPrefix(target, "pipe") || strings.Contains(target, "pidfd") {
				n++
			}
		}
		return n
	}
	before, server := pipes(), runnertest.New()
	stop := start(t, server, runner.Config{})
	var refs []api.TryRef
	for i := range 200 {
		work := bash(fmt.Sprint("echo ", i))
		if i%10 == 0 {
			work.Task.Env = map[string]string{"BIG": strings.Repeat("x", 200_000)}
		}
		refs = append(refs, server.Add(work))
	}
	for i, ref := range refs {
		if try := server.Ended(t, ref); i%10 == 0 {
			wantOutcome(t, try, api.Errored, "128 KiB")
		} else if try.Log() != fmt.Sprintln(i) {
			t.Errorf("task %d printed %q", i, try.Log())
		}
	}
	if err := stop(); err != nil || pipes() != before {
		t.Errorf("%d descriptors before and %d after (%v)", before, pipes(), err)
	}
}
