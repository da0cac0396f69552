package action

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/dockertest"
)

func shellIn(script string) dag.Action {
	return dag.Action{Container: &dag.Container{Image: dockertest.Bare, Command: []string{"sh", "-c", script}}}
}

func TestContainersOnARealEngine(t *testing.T) {
	engine := dockertest.Start(t)
	bin := newRig(t)
	calls := bin.dir + "/calls"
	bin.write("docker", "#!/bin/sh\necho \"$*\" >>"+calls+"\nexec "+engine.Bin+"/docker \"$@\"\n")
	t.Setenv("PATH", bin.dir+":"+os.Getenv("PATH"))
	for name, test := range map[string]func(*testing.T, *rig){
		"environment": testContainerEnvironment, "outputs": testContainerOutputs, "outcomes": testContainerOutcomes,
		"a retry removes what the last try left": func(_ *testing.T, r *rig) {
			r.edit = func(w *api.Work) {
				w.TryNumber = 2
				engine.Docker("create", "--name", containerName(&Try{Work: w}), dockertest.Bare, "sh")
			}
			r.run(shellIn("echo again")).returns(`"again"`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, newRig(t, "DOCKER_HOST="+engine.Host, "OF_THE_RUNNER=1"))
			if left := engine.Docker("ps", "--all", "--quiet"); left != "" {
				t.Errorf("containers are left: %s", left)
			}
		})
	}
	if text, _ := os.ReadFile(calls); strings.Contains(string(text), rigSecret) || !strings.Contains(string(text), "--label freshet.dag=shop") {
		t.Errorf("docker was called with:\n%s", text)
	}
}

func testContainerEnvironment(t *testing.T, r *rig) {
	action := shellIn(`echo "$TOKEN"; echo "$FRESHET_DAG_NAME {{ ds }} $PATH ${#TOKEN} ${#LINES_} [$OF_THE_RUNNER$FRESHET_DETAILS]"; echo warning >&2`)
	action.Container.Command[2] = strings.ReplaceAll(action.Container.Command[2], "{#", "{{ '{#' }}")
	action.Container.Env = map[string]string{"TOKEN": "{{ var.value.api_token }}", "PATH": "/tools", "LINES_": "{{ params.lines }}"}
	run := r.run(action).returns(`"shop 2024-03-01 /tools 14 25 []"`)
	if log := strings.Replace(run.log.String(), "warning\n", "", 1); !strings.HasSuffix(log, "***\nshop 2024-03-01 /tools 14 25 []\n") || strings.Contains(log, outputFolder) {
		t.Errorf("the log is %q", log)
	}
	r.run(shellIn("--token={{ var.value.api_token }}")).ends(api.Fatal, "pass it in env")
}

func testContainerOutputs(t *testing.T, r *rig) {
	r.run(shellIn(`echo a=1 >>$FRESHET_XCOM; echo '{"return_value": [2]}' >>$FRESHET_XCOM; echo last`)).returns("[2]").pushed("a", `"1"`)
	r.run(shellIn(`echo a=1 >>$FRESHET_XCOM; exit 3`)).ends(api.Errored, "exit code 3").pushed("a", `"1"`)
	r.run(shellIn(`echo nonsense >$FRESHET_XCOM`)).ends(api.Errored, "entry 1")
	r.run(shellIn(`head -c 6000000 /dev/zero >$FRESHET_XCOM`)).ends(api.Errored, "too large")
	r.run(shellIn(`ln -s `+r.write("private", "a=1")+` $FRESHET_XCOM`)).ends(api.Errored, "plain file").pushed("a", "")

	r.edit = func(w *api.Work) { w.Task.Outlets = []string{"s3://lake/a"} }
	if result, _ := json.Marshal(r.run(shellIn(`echo rows=4 >>$FRESHET_DETAILS`)).returns("").Result); !strings.Contains(string(result), `{"rows":"4"}`) {
		t.Errorf("the result is %s", result)
	}
}

func testContainerOutcomes(t *testing.T, r *rig) {
	r.run(shellIn("exit 99")).ends(api.Declined)
	r.run(shellIn("exit 100")).ends(api.Fatal, "exit code 100")
	if run := r.run(dag.Action{Container: &dag.Container{Image: "Not A Name"}}).ends(api.Errored, "could not start the container"); !strings.Contains(run.log.String(), "invalid reference") {
		t.Errorf("the log is %q", &run.log)
	}
	if run := r.run(dag.Action{Container: &dag.Container{Image: dockertest.Bare, Command: []string{"absent"}}}).ends(api.Errored); !strings.Contains(run.log.String(), "executable file not found") {
		t.Errorf("the log is %q", &run.log)
	}
	r.stopOn = "started"
	if run := r.run(shellIn("trap 'echo tidied; exit' TERM; echo started; sleep 600 & wait")).ends(api.Stopped); !strings.Contains(run.log.String(), "tidied") || run.ExitCode != nil {
		t.Errorf("the log is %q, and the exit code %v", &run.log, run.ExitCode)
	}
}

func TestAContainerNeedsDocker(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	newRig(t).run(shellIn("true")).ends(api.Errored, "docker", "not found")
}
