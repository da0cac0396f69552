package operations_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestARunnersRestartFailsNoTaskUnlessItIsHurried(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	p := servertest.NewProcess(t, "runner", "--server", s.URL, "--token", s.AdminToken)
	p.Start()
	gate, never := servertest.NewLatch(t), servertest.NewLatch(t)
	s.Apply(`
name: d
tasks:
  - {name: once, bash: %[1]q}
  - {name: again, retries: 1, bash: %[1]q}
  - {name: sensor, sensor: {bash: %[1]q, mode: poke}}
---
{name: endless, tasks: [{name: t, bash: %q}]}`, gate.Wait(), never.Wait())
	run := s.Trigger("d")
	for _, name := range []string{"once", "again", "sensor"} {
		s.AwaitTask(run, name, "RUNNING")
	}
	p.Signal(syscall.SIGTERM)
	s.AwaitTask(run, "again", "SCHEDULED")
	s.AwaitTask(run, "sensor", "SCHEDULED")
	gate.Set(t, "")
	p.AwaitExit()
	p.Start()
	s.Succeeded("d", 1)

	run = s.Trigger("endless")
	s.AwaitTask(run, "t", "RUNNING")
	p.Signal(syscall.SIGTERM)
	s.Until("the drain to begin", func() bool { return strings.Contains(p.Log(), `"tasks":1,"without_retries":1`) })
	p.Signal(syscall.SIGTERM)
	if code := p.AwaitExit(); code != 0 {
		t.Errorf("it exited with %d", code)
	}
	p.Start()
	if task := s.AwaitTask(run, "t", "FAILED"); !strings.Contains(task.Error, "its runner is stopping") {
		t.Errorf("it failed with %q", task.Error)
	}
}

func TestAContainerEndsWithARunnerThatIsKilled(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	standIn := "#!/bin/sh\necho \"$1 $DOCKER_HOST\" >> " + dir + "/calls\n[ $1 != start ] || exec sleep 100\n"
	if err := os.WriteFile(dir+"/docker", []byte(standIn), 0o700); err != nil {
		t.Fatal(err)
	}
	called := func(want string) func() bool {
		return func() bool { calls, _ := os.ReadFile(dir + "/calls"); return string(calls) == want }
	}
	p := servertest.NewServer(t, "")
	p.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH")}
	p.Start()
	p.AwaitReady()
	p.Apply(`{name: d, tasks: [{name: t, container: {image: none}, env: {DOCKER_HOST: engine}}]}`)
	p.Trigger("d")
	const started = "create engine\ncp engine\nstart engine\n"
	p.Until("the container to start", called(started))
	p.Kill()
	p.Until("the container to be removed", called(started+"rm engine\n"))
}
