package editing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

const answer = `mutation($task: ID!, $approve: Boolean! = true, $values: JSON, $reason: String, $try: Int) {
	answerApproval(task: $task, approve: $approve, values: $values, reason: $reason, try: $try) { state } }`

type vars = servertest.Vars

func waitingFor(c servertest.Client) (messages []string) {
	var data struct {
		Approvals []struct{ Approval struct{ Message string } }
	}
	c.Do(`{ approvals { approval { message } } }`, nil, &data)
	for _, task := range data.Approvals {
		messages = append(messages, task.Approval.Message)
	}
	return messages
}

func TestAnApprovalWaitsForAPerson(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		told := servertest.NewLatch(t)
		s.Do(`mutation { setVariable(name: "key", value: "hunter-22", secret: true) { name } }`, nil, nil)
		s.Apply(`
name: release
on_approval: [{bash: "echo {{ task.task_id }} {{ approval_message }} >> %s"}]
tasks:
  - name: gate
    approval: {message: "Publish {{ ds }} with {{ var.value.key }}?", params: {note: "", share: {type: integer, maximum: 100}}}
    outlets: [s3://b/approved]
  - {name: say, upstream: [gate], bash: "echo {{ ti.xcom_pull('gate').share }}"}`, told)
		events := s.Subscribe(`subscription { events(kinds: [APPROVAL]) { state message } }`, nil)
		run := s.TriggerDay("release", 4)
		gate := s.AwaitTask(run, "gate", "DEFERRED")
		var seen struct {
			Events struct{ State, Message string }
		}
		servertest.ExpectText(t, "the event", fmt.Sprint(events.Next(&seen), seen), "<nil> {{REQUESTED Publish 2023-07-04 with ***?}}")
		s.Until("the callback", func() bool {
			return strings.Contains(s.Ask(`{ node(id: '`+run.ID+`') { ... on DagRun { callbacks { state } } } }`), "SUCCESS")
		})
		s.Restart()

		operator, viewer, other := s.AsRole("OPERATOR", "rel*"), s.AsRole("VIEWER", "*"), s.AsRole("AUTHOR", "other")
		servertest.ExpectText(t, "who is asked", fmt.Sprint(waitingFor(operator), waitingFor(viewer), waitingFor(other)), "[Publish 2023-07-04 with ***?] [] []")
		s.ExpectData(`{ why(id: '`+run.ID+`') { kind root taskName } }`, `{'why': [{'kind': 'APPROVAL', 'root': true, 'taskName': 'gate'}]}`)
		viewer.Refused(answer, vars{"task": gate.ID}, "FORBIDDEN")
		other.Refused(answer, vars{"task": gate.ID}, "FORBIDDEN", "that DAG")
		operator.Refused(answer, vars{"task": gate.ID}, "BAD_INPUT", `"share" has no default`)
		operator.Refused(answer, vars{"task": gate.ID, "values": vars{"share": 101}}, "BAD_INPUT", "does not fit")
		operator.Refused(answer, vars{"task": gate.ID, "values": []int{1}}, "BAD_INPUT", "JSON object")
		operator.Refused(answer, vars{"task": gate.ID, "values": vars{"note": strings.Repeat("x", 65<<10)}}, "LIMIT_EXCEEDED")
		operator.Refused(answer, vars{"task": s.AwaitTask(run, "say", "NONE").ID}, "BAD_INPUT", "not an approval")

		operator.Do(answer, vars{"task": gate.ID, "values": vars{"share": 40}, "reason": "looks right"}, nil)
		s.Refused(answer, vars{"task": gate.ID, "approve": false}, "CONFLICT", "already been approved by token operator: looks right")
		servertest.ExpectText(t, "the values", s.ResultOf(run, "gate")+" "+s.ResultOf(run, "say"), `{"note":"","share":40} 40`)
		servertest.ExpectText(t, "the callback", told.Text(), "gate Publish 2023-07-04 with ***?")
		servertest.ExpectText(t, "who is asked", waitingFor(operator), "[]")
		s.ExpectUpdates("s3://b/approved", 1)
		s.ExpectData(`{ auditLog(where: {action: 'answerApproval'}) { edges { node { actor subject } } } }`,
			`{'auditLog': {'edges': [{'node': {'actor': 'token operator', 'subject': '`+run.Name+` gate approved by token operator: looks right'}}]}}`)
	})
}

func TestWhatEndsAnApproval(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`
- {name: gated, default_args: {retries: 2, retry_delay: 0s, execution_timeout: 1ms}, tasks: [{name: gate, approval: {}}, {name: after, upstream: [gate]}]}
- {name: brief, tasks: [{name: gate, retries: 2, approval: {timeout: 50ms}}]}
- {name: twice, tasks: [{name: gate, retries: 1, retry_delay: 0s, execution_timeout: 50ms, approval: {}}]}
- {name: each, tasks: [{name: gate, expand: {region: [eu, "u\0s"]}, approval: {message: "{{ item.region }}?"}}]}`)
		run := s.Trigger("gated")
		gate := s.AwaitTask(run, "gate", "DEFERRED")
		s.Do(answer, vars{"task": gate.ID, "approve": false, "reason": "not yet"}, nil)
		s.Await("gated", "FAILED")
		s.ExpectOutline(run, "after UPSTREAM_FAILED 0, gate FAILED 1")
		servertest.ExpectText(t, "the error", s.AwaitTask(run, "gate", "FAILED").Error, "rejected by admin: not yet")

		s.Operate(run, "clear", `tasks: ["gate"], downstream: true`)
		s.AwaitTask(run, "gate", "DEFERRED")
		servertest.ExpectText(t, "after a clear", waitingFor(s.Client), "[Approve gate?]")
		s.Refused(answer, vars{"task": gate.ID, "try": 1}, "CONFLICT", "asked again")
		s.Operate(run, "cancelRun", "dryRun: false")
		s.Refused(answer, vars{"task": gate.ID}, "CONFLICT", "is FAILED")
		servertest.ExpectText(t, "after a cancel", waitingFor(s.Client), "[]")

		late := s.AwaitTask(s.Trigger("brief"), "gate", "FAILED")
		servertest.ExpectText(t, "a timeout", fmt.Sprint(late.TryNumber, " ", late.Error), "1 no one answered within 50ms")
		late = s.AwaitTask(s.Trigger("twice"), "gate", "FAILED")
		servertest.ExpectText(t, "its own execution_timeout", fmt.Sprint(late.TryNumber, " ", late.Error), "2 timed out after 50ms: no one has approved or rejected it")

		run = s.Trigger("each")
		s.Until("each item to ask", func() bool { return len(waitingFor(s.Client)) == 2 })
		s.SwitchDag("pauseDag", "each")
		for _, task := range s.Tasks(run) {
			s.Do(answer, vars{"task": task.ID}, nil)
		}
		s.Succeeded("each", 1)
	})
}
