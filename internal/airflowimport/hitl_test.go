package airflowimport_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// answerFor waits for a task to ask, answers it, and returns its question.
func (c client) answerFor(t *testing.T, task string, approve bool, values map[string]any) string {
	t.Helper()
	var id, message string
	var waiting struct {
		Approvals []struct {
			ID, TaskName string
			Approval     struct{ Message string }
		}
	}
	c.until(t, `{ approvals { id taskName approval { message } } }`, nil, &waiting, func() bool {
		for _, one := range waiting.Approvals {
			if one.TaskName == task {
				id, message = one.ID, one.Approval.Message
			}
		}
		return id != ""
	})
	if id == "" {
		t.Fatalf("%s does not ask\n%s", task, c.failures(t))
	}
	c.ask(t, `mutation($task: ID!, $approve: Boolean!, $values: JSON) { answerApproval(task: $task, approve: $approve, values: $values) { id } }`,
		map[string]any{"task": id, "approve": approve, "values": values}, nil)
	return message
}

func TestHumanInTheLoop(t *testing.T) {
	python, dags, records := airflowtest.Python(t), t.TempDir(), t.TempDir()
	t.Setenv("RECORDS", records)
	t.Setenv("AIRFLOW__API__BASE_URL", "http://127.0.0.1") // the example's notifier makes a link
	site, err := exec.Command(python, "-c", `import sysconfig; print(sysconfig.get_path("purelib"), end="")`).Output()
	pgtest.Check(t, err)
	example, err := os.ReadFile(filepath.Join(string(site), "airflow/providers/standard/example_dags/example_hitl_operator.py"))
	pgtest.Check(t, err)
	// Its one second also limits each stay on a runner, which on a busy machine is not enough to load the file.
	example = regexp.MustCompile(`timedelta\(seconds=1\)`).ReplaceAll(example, []byte("timedelta(seconds=8)"))
	pgtest.Check(t, os.WriteFile(filepath.Join(dags, "example.py"), example, 0o600))
	pgtest.Check(t, os.CopyFS(dags, os.DirFS("testdata/asking")))
	api := start(t, server.Config{Dags: dags, Python: python})
	if errors := api.awaitFolder(t, "example_hitl_operator", "asking"); errors != "" {
		t.Fatal(errors)
	}
	api.ask(t, `mutation { unpauseDag(dag: "example_hitl_operator") { name } }`, nil, nil)
	shipped, own := api.trigger(t, "example_hitl_operator"), api.trigger(t, "asking")

	api.answerFor(t, "declined", false, nil)
	api.answerFor(t, "refused", false, nil)
	api.answerFor(t, "wait_for_input", true, map[string]any{"information": "all is well"})
	api.answerFor(t, "wait_for_option", true, map[string]any{"_options": "option 2"})
	api.answerFor(t, "wait_for_multiple_options", true, map[string]any{"_options": []string{"option 4", "option 6"}})
	question := api.answerFor(t, "valid_input_and_options", true, nil)
	for _, part := range []string{"Input: all is well", "Option: ['option 2']", "Options: ['option 4', 'option 6']", "Timeout Option: ['option 7']"} {
		if !strings.Contains(question, part) {
			t.Errorf("the question lacks %q:\n%s", part, question)
		}
	}
	api.answerFor(t, "choose_a_branch_to_run", true, map[string]any{"_options": "task_3"})
	state, tasks, logs := api.await(t, shipped)
	if got := fmt.Sprint(state, tasks["task_1[-1]"], tasks["task_3[-1]"]); got != "SUCCESSSKIPPEDSUCCESS" {
		t.Errorf("the example is %s, with %v\n%s", state, tasks, logs)
	}

	_, tasks, logs = api.await(t, own)
	called, _ := os.ReadFile(filepath.Join(records, "refused"))
	if got := fmt.Sprint(tasks, string(called)); got != "map[after[-1]:SKIPPED declined[-1]:SUCCESS refused[-1]:FAILED]failed\n" {
		t.Errorf("after the rejections: %s\n%s", got, logs)
	}
}
