package runs

import (
	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// Board returns the task instances that are ready for a runner or in one's hands.
func (tx *Tx) Board() (*plan.Board, error) {
	if tx.board != nil {
		return tx.board, nil
	}
	board, err := facts.EmptyBoard(tx.Ctx, tx.DB)
	if err != nil {
		return nil, err
	}
	instances, err := tx.FindInstances(taskinstance.StateIn(api.Scheduled, api.Queued, api.Running, api.Restarting))
	if err != nil {
		return nil, err
	}
	tx.board = board
	for _, in := range instances {
		tx.post(in)
	}
	return tx.board, nil
}

// Held reports whether a runner has the instance.
func Held(ti *ent.TaskInstance) bool {
	return ti.Runner != "" && (ti.State == api.Queued || ti.State == api.Running || ti.State == api.Restarting)
}

func onBoard(ti *ent.TaskInstance) bool { return ti.State == api.Scheduled || Held(ti) }

// post brings the board, if it has been read, up to date with an instance.
func (tx *Tx) post(in Instance) {
	board := tx.board
	switch {
	case board == nil:
	case !onBoard(in.TaskInstance):
		board.Remove(in.ID)
	default:
		ticket := &plan.Ticket{InstanceID: in.ID, RunID: in.RunID, Age: in.Run.LogicalDate.UnixMicro(), Graph: in.Run.Graph, Task: in.Task}
		if Held(in.TaskInstance) {
			ticket.Runner, ticket.Claim, ticket.Try = in.Runner, in.Claim, in.TryNumber
		}
		board.Put(ticket)
	}
}
