package runs

import (
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/sets"
)

func (tx *Tx) begin() {
	tx.usedRows, tx.dirtyRows, tx.usedRuns, tx.dirtyRuns, tx.due, tx.dueTasks = nil, nil, nil, nil, nil, 0
}

func (tx *Tx) forget() { tx.board, tx.runs, tx.instances = nil, map[int]*Run{}, map[int]*row{} }

// trim keeps, of what a transaction used, the rows that the next ones are likely to.
func (tx *Tx) trim() {
	for _, r := range tx.usedRows {
		if !onBoard(r.TaskInstance) && r.State != api.None {
			delete(tx.instances, r.ID)
		}
	}
	for _, run := range tx.usedRuns {
		if run.State.Ended() {
			delete(tx.runs, run.ID)
		}
	}
	commit.Bound(&tx.instances)
	commit.Bound(&tx.runs)
}

// catchUp forgets the rows, but keeps the board, which is costly to read, if the events say which of its tickets have changed.
func (tx *Tx) catchUp(after, head int) error {
	board := tx.board
	tx.forget()
	if board == nil || head < after || head-after > commit.MaxRemembered {
		return nil
	}
	var changed []int
	for after < head {
		events, _, err := tx.feed.Read(tx.Ctx, after)
		if len(events) == 0 {
			return err
		}
		for _, e := range events {
			switch {
			case e.Kind == api.TaskEvent || e.Kind == api.CallbackEvent:
				changed = append(changed, e.InstanceID)
			case e.Kind == api.SettingEvent && e.State != api.OperationSetting || e.State == api.Deleted || e.ChangesNames():
				return nil // the board is read afresh
			}
		}
		after += len(events)
	}
	tx.board = board
	changed = sets.Distinct(changed)
	instances, err := tx.InstancesByID(changed)
	for _, id := range changed {
		board.Remove(id)
	}
	for _, in := range instances {
		tx.post(in)
	}
	return err
}
