package access_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

const waitersOnHidden = `
- {name: zq_up, %[1]s, tasks: [{name: zq_task, bash: exit 1}]}
- {name: zq_child, tasks: [{name: zq_task, bash: exit 1}]}
- {name: zq_strict, params: {zq_param: {type: integer}}, tasks: [{name: t}]}
- {name: zq_idle, tasks: [{name: t}]}
- {name: zq_passed, schedule: "@daily", tasks: [{name: t}]}
- {name: open_run, %[1]s, needs: [{dag: zq_up, task: zq_task, timeout: 1ms}], on_failure: [{bash: "echo {{ error }}"}], tasks: [{name: t}]}
- name: open_tasks
  %[2]s
  on_failure: [{bash: "echo {{ error }}"}]
  tasks:
    - {name: sensor, retries: 1, retry_delay: 0, wait_for: {dag: zq_up, tasks: [zq_task]}, on_failure: [{bash: "echo {{ error }}"}]}
    - {name: allows, wait_for: {dag: zq_up, skipped_states: [failed], failed_states: [queued]}}
    - {name: no_task, wait_for: {dag: zq_up, tasks: [zq_none], check_existence: true}}
    - {name: no_dag, wait_for: {dag: zq_none, check_existence: true}}
    - {name: no_date, wait_for: {dag: zq_idle, timeout: 1ms}}
    - {name: no_cover, needs: [{dag: zq_idle, timeout: 1ms}]}
    - {name: no_run, needs: [{dag: zq_passed, timeout: 1ms}]}
    - {name: lacks_task, needs: [{dag: zq_up, task: zq_none, timeout: 200ms}]}
    - {name: child, trigger_dag: {dag: zq_child, wait: true}}
    - {name: refused, trigger_dag: {dag: zq_strict, conf: {zq_param: text}}}
    - {name: unknown, trigger_dag: zq_none}`

func TestNoErrorNamesAHiddenDag(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		hook := servertest.NewInbox(t)
		s.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"url": hook.URL, "dags": []string{"open_run"}, "kinds": []string{"RUN_STATE"}, "states": []string{"FAILED"}}), nil)
		s.Apply(waitersOnHidden, servertest.InJuly("@daily", 1, 1), strings.ReplaceAll(servertest.InJuly("@daily", 1, 1), ", ", "\n  "))
		run, tasks := s.Await("open_run", "FAILED")[0], s.Await("open_tasks", "FAILED")[0]
		const callbacks = `{ runs(where: {hasDagWith: {nameHasPrefix: "open_"}}) { edges { node { callbacks { id state } } } } }`
		s.Until("the callbacks", func() bool { return strings.Count(s.RawAnswer(callbacks), "SUCCESS") == 3 })
		if l := hook.Expect("FAILED open_run"); hiddenText.Match(l.Body) {
			t.Errorf("a webhook of one DAG is sent %s", l.Body)
		}
		s.Apply(`{name: open_last, tasks: [{name: t}]}`)

		read := func(c servertest.Client) (texts []string) {
			for _, id := range []string{run.ID, tasks.ID} {
				for _, fields := range []string{"error", "callbacks { error log }", "taskInstances { edges { node { error log } } }"} {
					texts = append(texts, c.RawAnswer(`{ node(id: `+id+`) { ... on DagRun { `+fields+` } } }`))
				}
				texts = append(texts, c.RawAnswer(`{ why(id: `+id+`) { message } }`))
			}
			texts = append(texts, c.RawAnswer(`{ taskInstances(where: {run: `+tasks.ID+`}) { edges { node { tries { error } } } } }`))
			for _, id := range servertest.IDsIn(c.RawAnswer(callbacks)) {
				var piece json.RawMessage
				if err := c.Subscribe(`subscription { taskLog(task: `+id+`) { text } }`, nil).Next(&piece); err != nil {
					t.Fatal(err)
				}
				texts = append(texts, string(piece))
			}
			feed, stream := "", c.Subscribe(`subscription { events(dags: ["open_*"], after: "0") { dagName message } }`, nil)
			for event := json.RawMessage(nil); !strings.Contains(string(event), "open_last"); feed += string(event) {
				if err := stream.Next(&event); err != nil {
					t.Fatal(err)
				}
			}
			return append(texts, feed)
		}
		viewer, both := clientWith(s.Client, "VIEWER open_*"), clientWith(s.Client, "VIEWER open_*", "VIEWER zq_*")
		full := read(s.Client) // first, since subscribers share what has been encoded
		for i, text := range read(viewer) {
			if hiddenText.MatchString(text) || strings.Contains(text, `"errors"`) {
				t.Errorf("a viewer of the open DAGs reads %s", text)
			}
			if hiddenText.MatchString(full[i]) && !strings.Contains(text, "that you may not view") {
				t.Errorf("%s does not say that something is hidden", text)
			}
		}
		for i, text := range read(both) {
			if text != full[i] || strings.Contains(text, authz.HiddenReason) {
				t.Errorf("a viewer of both reads %s\nand an admin %s", text, full[i])
			}
		}
		for _, task := range s.Tasks(tasks) {
			if task.State == "FAILED" && !hiddenText.MatchString(task.Error) {
				t.Errorf("task %s failed with %q, which names no hidden DAG and so proves nothing", task.TaskName, task.Error)
			}
		}
		childRun := `{ node(id: ` + s.AwaitTask(tasks, "child", "FAILED").ID + `) { ... on TaskInstance { xcom(key: "trigger_run_id") } } }`
		viewer.ExpectData(childRun, `{'node':{'xcom':'***'}}`)
		both.ExpectData(childRun, `{'node':{'xcom':'`+s.Runs("zq_child")[0].Name+`'}}`)
	})
}

func TestACallbackIsToldOnlyOfTheDagsThatItsAuthorMayView(t *testing.T) {
	s := servertest.Start(t, "")
	s.Apply(`{name: zq_up, tasks: [{name: t}]}`)
	clientWith(s.Client, "AUTHOR open").Apply(`{name: open, needs: [{dag: zq_up, timeout: 1ms}], on_failure: [{bash: "echo {{ error }}"}], tasks: [{name: t}]}`)
	query := `{ node(id: ` + s.Trigger("open").ID + `) { ... on DagRun { callbacks { state log } } } }`
	s.Until("the callback", func() bool { return strings.Contains(s.RawAnswer(query), "SUCCESS") })
	if answer := s.RawAnswer(query); hiddenText.MatchString(answer) || !strings.Contains(answer, authz.HiddenReason) {
		t.Errorf("the callback printed %s", answer)
	}
}
