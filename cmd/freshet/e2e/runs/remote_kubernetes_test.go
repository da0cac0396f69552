package runs_test

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/kubetest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestKubernetesRunnerWithARealServer(t *testing.T) {
	t.Parallel()
	cluster := kubetest.Start(t, kubetest.Config{Freshet: servertest.Binary(t)})
	s := servertest.Start(t, "", servertest.Slots(0))
	s.Config.Listen = strings.TrimPrefix(s.URL, "http://")
	var made struct{ CreateToken struct{ Secret string } }
	s.Do(`mutation { createToken(name: "cluster", grants: [{role: RUNNER}]) { secret }
		setVariable(name: "api_key", value: "hunter2") { name }
		setConnection(name: "db", input: {host: "db.example.com"}) { name } }`, nil, &made)
	runner := servertest.NewProcess(t, "runner", "--server", s.URL, "--name", "cluster", "--queues", "default",
		"--executor", "kubernetes", "--kubernetes-image", "freshet", "--kubeconfig", cluster.Kubeconfig, "--kubernetes-defaults", cluster.Defaults)
	runner.Env = []string{"FRESHET_TOKEN=" + made.CreateToken.Secret}
	runner.Start()

	gate, pid := servertest.NewLatch(t), servertest.NewLatch(t)
	s.Apply(`
name: values
tasks:
  - {name: put, bash: 'echo "$VALUE" >> $FRESHET_XCOM', env: {VALUE: '{"return_value": {"z": 1, "a": 2}}'}}
  - {name: get, upstream: put, bash: "echo {{ var.value.api_key }}; echo {{ ti.xcom_pull('put') | list | join(',') }} {{ conn.db.host }}"}
  - {name: fail, bash: exit 3}
  - {name: noisy, container: {image: splitting, command: [sh, -c, "echo 42; echo warning >&2"]}}
  - {name: misled, upstream: noisy, bash: "echo {{ ti.xcom_pull('noisy') }}"}
  - {name: elsewhere, queue: gpu, bash: "true"}
---
{name: long, tasks: [{name: a, executor_config: {labels: {day: 20240101, version: 1.10}}, bash: "echo before; %s; echo after"}]}
---
{name: endless, tasks: [{name: a, bash: "echo $$ > %s; echo up; sleep 100"}]}`, gate.Wait(), pid)
	values, long, endless := s.Trigger("values"), s.Trigger("long"), s.Trigger("endless")

	// Pods read with their own tokens.
	if log, xcom := s.Output(s.AwaitTask(values, "get", "SUCCESS")); xcom != `"z,a db.example.com"` || !strings.Contains(log, "\n***\n") {
		t.Errorf("get left %s, and the log %q", xcom, log)
	}
	if failed := s.AwaitTask(values, "fail", "FAILED"); !strings.Contains(failed.Error, "exit code 3") {
		t.Errorf("fail failed with %q", failed.Error)
	}
	// As it comes, the API server refuses a request for one stream.
	s.AwaitTask(values, "noisy", "SUCCESS")
	if failed := s.AwaitTask(values, "misled", "FAILED"); !strings.Contains(failed.Error, "mixes a container's standard error") {
		t.Errorf("misled failed with %q", failed.Error)
	}
	s.AwaitTask(values, "elsewhere", "SCHEDULED")

	awaitLogged(s, endless, "up\n")
	s.Do(`mutation($run: ID!) { cancelRun(run: $run) { count } }`, servertest.Vars{"run": endless.ID}, nil)
	awaitExit(s, pid)

	// A Pod outlasts both its server and its runner.
	awaitLogged(s, long, "before\n")
	if count := cluster.Count(t, "day=20240101,version=1.10"); count != 3 {
		t.Errorf("%d objects have the task's labels as they were typed, want its Job, Pod and Secret", count)
	}
	runner.Kill()
	s.Restart()
	runner.Start()
	gate.Set(t, "")
	task := s.AwaitTask(long, "a", "SUCCESS")
	if log, _ := s.Output(task); task.TryNumber != 1 || strings.Count(log, "before\n") != 1 || !strings.HasSuffix(log, "before\nafter\n") {
		t.Errorf("try %d has the log %q", task.TryNumber, log)
	}
	s.Until("every Job to be deleted", func() bool { return cluster.Count(t, "freshet/runner=cluster") == 0 })
}
