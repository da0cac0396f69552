package runs

import (
	"cmp"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/render"
	"github.com/freshet-dev/freshet/internal/values"
)

// askAsWritten carries out an approval task. Its message is stored and sent on, so secrets in it are masked.
func (tx *Tx) askAsWritten(in Instance) error {
	work, err := tx.Work(in)
	if err != nil {
		return err
	}
	written := in.Task.Approval
	asked := api.Approval{Params: written.Params}
	if written.Timeout > 0 {
		asked.Until = new(tx.Now.Add(written.Timeout))
	}
	context := render.New(work, &values.WithoutSecrets{Source: tx.source(in.Run, in.Task, in.MapIndex)})
	err = context.RenderItem()
	if err == nil {
		asked.Message, err = context.Text("approval.message", written.Message)
	}
	if err != nil {
		return tx.Fail(in, err.Error(), Delayed)
	}
	return tx.Ask(in, asked)
}

// Ask has a try wait for a person, and tells of that by an event and by its callbacks.
func (tx *Tx) Ask(in Instance, asked api.Approval) error {
	asked.Message = commit.Storable(cmp.Or(strings.TrimSpace(asked.Message), "Approve "+in.TaskName+"?"))
	asked.AskedAt, asked.Answer = tx.Now, nil
	in.Detail.Approval, in.DueAt = &asked, asked.Until
	if err := tx.Move(in, api.Deferred, Change{Reason: "it waits for an approval"}); err != nil {
		return err
	}
	tx.EmitApproval(in, api.Requested, asked.Message)
	about := api.InstanceDetail{Cause: asked.Message, Item: in.Detail.Item, Subject: api.TryRef{InstanceID: in.ID, TryNumber: in.TryNumber}}
	return tx.CallBack(in.Run, in.TaskName, in.MapIndex, facts.OnApproval, about)
}

// EmitApproval tells that an instance has asked a person, or has been answered.
func (tx *Tx) EmitApproval(in Instance, state, message string) {
	e := in.Run.Event(api.ApprovalEvent, state, message)
	e.TaskName, e.MapIndex, e.InstanceID, e.TryNumber = in.TaskName, in.MapIndex, in.ID, in.TryNumber
	tx.Emit(e)
}
