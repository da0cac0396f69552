package simulation

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	approvalWaits   = "an approval ends only by an answer or its timeout"
	answerCounts    = "an answer counts if the approval waits, and only then"
	approvalsListed = "the approvals that wait are announced and listed"
)

// asking lists the instances that wait for an answer.
func (w *world) asking() (found []*instance) {
	for _, d := range w.dags {
		for _, r := range d.runs {
			for _, t := range r.tasks {
				if in := t.instances[0]; t.Approval != nil && in.state == api.Deferred && !in.askedAt.IsZero() {
					found = append(found, in)
				}
			}
		}
	}
	return found
}

func (w *world) isOverdue(in *instance) bool {
	timeout := time.Duration(in.task.Approval.Timeout)
	return timeout > 0 && !w.now().Before(in.askedAt.Add(timeout))
}

// checkApproval follows an approval task. A hold may defer it before it asks, which only the event of its request tells apart.
func (w *world) checkApproval(in *instance, from, to api.TaskState) {
	asked := from == api.Deferred && !in.askedAt.IsZero()
	switch {
	case to == api.Success && (!asked || w.cause != "approve"):
		violate(approvalWaits, "%s succeeded, although no one has approved it", in.task)
	case to == api.Failed && asked && w.cause != "reject" && !w.isOverdue(in):
		violate(approvalWaits, "%s failed, although it was asked at %s and not rejected", in.task, stamp(in.askedAt))
	case to == api.UpForRetry:
		violate(approvalWaits, "%s is retried", in.task)
	case to == api.Deferred && from == api.None:
		w.checkTriggerRule(in.task)
	}
}

// takeInRequest records that an approval has been asked for.
func (w *world) takeInRequest(in *instance, at time.Time) {
	if in.task.run.dag.paused || in.state != api.Deferred || !in.askedAt.IsZero() {
		violate(approvalsListed, "%s asks although it is %s, has asked before or is paused", in.task, in.state)
	}
	in.askedAt = at
	w.checkStart(in.task)
}

func (w *world) answer(s step) {
	if in := w.instanceOf(s); in != nil && in.task.Approval != nil {
		w.answerInstance(in, s.As == "")
	}
}

func (w *world) answerInstance(in *instance, approve bool) {
	if in.id == 0 { // nothing has happened to it yet
		return
	}
	cause, want := "approve", api.Success
	if !approve {
		cause, want = "reject", api.Failed
	}
	open := slices.Contains(w.asking(), in) && !w.isOverdue(in)
	accepted := w.mutate(cause, `mutation($task: ID!, $approve: Boolean!) { answerApproval(task: $task, approve: $approve) { id } }`, vars{"task": in.id, "approve": approve})
	if accepted != open || accepted && in.state != want {
		violate(answerCounts, "%s is %s: it waited (%t), and its answer was accepted (%t)", in.task, in.state, open, accepted)
	}
}

// checkApprovalsAreListed compares, while the scheduler rests, the server's list with the record.
func (w *world) checkApprovalsAreListed() {
	if !slices.ContainsFunc(w.dags, func(d *dag) bool {
		return slices.ContainsFunc(d.Tasks, func(t taskSpec) bool { return t.Approval != nil })
	}) {
		return
	}
	var answer struct{ Approvals []node }
	w.query(`{ approvals(first: 1000) { id } }`, nil, &answer)
	asking := w.asking()
	for _, in := range asking {
		if !slices.Contains(answer.Approvals, node{in.id}) {
			violate(approvalsListed, "%s is not among %v", in.task, answer.Approvals)
		}
		if w.isOverdue(in) && in.task.run.state == api.RunRunning && w.clock.skew == 0 {
			violate(approvalWaits, "%s still waits at %s, since %s", in.task, stamp(w.now()), stamp(in.askedAt))
		}
	}
	if len(answer.Approvals) != len(asking) {
		violate(approvalsListed, "%d are listed, and %d have been announced", len(answer.Approvals), len(asking))
	}
}
