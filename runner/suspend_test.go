package runner_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	suspendedVariable = "RUNNER_TEST_SUSPENDED" // the file whose making lets the tasks end
	suspendedTimeout  = 3 * time.Second
)

// TestSuspendedRunner is the process that TestATaskThatEndedInTimeKeepsItsOutcome suspends.
func TestSuspendedRunner(t *testing.T) {
	file := os.Getenv(suspendedVariable)
	if file == "" {
		t.Skip("runs as a child of another test")
	}
	server, project := serve(t), newPythonProject(t)
	project.write("job.py", fmt.Sprintf("import os, time\ndef f():\n print('ready')\n while not os.path.exists(%q): time.sleep(0.01)\n return 1", file))
	project.write("first.py", "def f(): pass")
	server.Ended(t, server.Add(project.work("first.py:f"))) // so that no timeout includes the interpreter's start
	wait := "echo ready; until [ -e " + file + " ]; do sleep 0.01; done; "
	tasks := []struct {
		work    *api.Work
		outcome api.Outcome
		inError string
	}{
		{bash(wait + "echo done"), api.Succeeded, ""},
		{bash(wait + "exit 99"), api.Declined, ""},
		{bash(wait + "exit 3"), api.Errored, "exit code 3"},
		{bash(wait + "head -c 200000 /dev/zero"), api.Succeeded, ""}, // more than its pipe holds
		{project.work("job.py:f"), api.Succeeded, ""},
		{bash(wait + "sleep 100"), api.Errored, "execution_timeout"},
	}
	var refs []api.TryRef
	for _, task := range tasks {
		task.work.Task.ExecutionTimeout = suspendedTimeout
		refs = append(refs, server.Add(task.work))
	}
	for _, ref := range refs {
		server.Watch(t, ref, "it runs", logHas("ready"))
	}
	fmt.Println("ready")
	for i, task := range tasks {
		wantOutcome(t, server.Ended(t, refs[i]), task.outcome, task.inError)
	}
}

func TestATaskThatEndedInTimeKeepsItsOutcome(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "gate")
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSuspendedRunner$")
	cmd.Env = append(os.Environ(), suspendedVariable+"="+file)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		fmt.Fprintln(&said, lines.Text())
		if lines.Text() != "ready" {
			continue
		}
		_ = cmd.Process.Signal(syscall.SIGSTOP)
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Error(err)
		}
		time.Sleep(suspendedTimeout + 1200*time.Millisecond) // the condition is that the deadlines are long past
		_ = cmd.Process.Signal(syscall.SIGCONT)
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("%v:\n%s", err, &said)
	}
}
