package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

// maxRemembered bounds each of the writer's caches.
const maxRemembered = 20_000

// memory spares the writer reading again what it wrote. Since transactions exclude one another, it is exact as long as
// it is dropped when one is undone, and when the feed shows that another server has written.
type memory struct {
	head      int // the latest event that the rest reflects
	board     *plan.Board
	epoch     int // of the leader; 0 if not read
	dags      map[string]*ent.Dag
	runs      map[int]*Run
	instances map[int]*row
	datasets  map[string]int
	aliases   map[string][]string // all the URIs of a dataset, by each that was asked for
	runners   map[string]*ent.Runner
	links     map[[3]any]bool // of outside jobs and aliases, that are stored; none is ever deleted
}

func (m *memory) forget() {
	*m = memory{head: m.head, dags: map[string]*ent.Dag{}, runs: map[int]*Run{}, instances: map[int]*row{},
		datasets: map[string]int{}, aliases: map[string][]string{}, runners: map[string]*ent.Runner{}, links: map[[3]any]bool{}}
}

// trim keeps, of what a transaction used, the rows that the next ones are likely to.
func (m *memory) trim(tx *Tx) {
	for _, r := range tx.usedRows {
		if !onBoard(r.TaskInstance) && r.State != api.None {
			delete(m.instances, r.ID)
		}
	}
	for _, run := range tx.usedRuns {
		if run.State.Ended() {
			delete(m.runs, run.ID)
		}
	}
	bound(&m.instances)
	bound(&m.runs)
	bound(&m.dags)
	bound(&m.datasets)
	bound(&m.aliases)
	bound(&m.links)
}

func bound[K comparable, V any](cache *map[K]V) {
	if len(*cache) > maxRemembered {
		*cache = map[K]V{}
	}
}

// catchUp takes in what other servers have written, up to the event numbered head.
func (tx *Tx) catchUp(head int) error {
	w := tx.writer
	if head == w.head {
		return context.Cause(w.state.Feed.Life())
	}
	if err := w.state.Feed.Sync(tx.ctx); err != nil {
		return err
	}
	board, after := w.board, w.head
	w.forget()
	w.head = head
	if board == nil || head < after || head-after > maxRemembered {
		return nil
	}
	var changed []int
	for after < head {
		events, _, err := w.state.Feed.Read(tx.ctx, after)
		if len(events) == 0 {
			return err
		}
		for _, e := range events {
			switch {
			case e.Kind == api.TaskEvent || e.Kind == api.CallbackEvent:
				changed = append(changed, e.InstanceID)
			case e.Kind == api.SettingEvent || e.State == api.Deleted:
				return nil // the board is read afresh
			}
		}
		after += len(events)
	}
	w.board = board
	slices.Sort(changed)
	changed = slices.Compact(changed)
	instances, err := tx.instances(changed)
	for _, id := range changed {
		board.Remove(id)
	}
	for _, in := range instances {
		tx.post(in)
	}
	return err
}

// Board returns the task instances that are ready for a runner or in one's hands.
func (tx *Tx) Board() (*plan.Board, error) {
	w := tx.writer
	if w.board != nil {
		return w.board, nil
	}
	board, err := emptyBoard(tx.ctx, tx.DB)
	if err != nil {
		return nil, err
	}
	instances, err := tx.find(taskinstance.StateIn(api.Scheduled, api.Queued, api.Running, api.Restarting))
	if err != nil {
		return nil, err
	}
	w.board = board
	for _, in := range instances {
		tx.post(in)
	}
	return w.board, nil
}

func emptyBoard(ctx context.Context, db *ent.Client) (*plan.Board, error) {
	pools, err := db.Pool.Query().All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the pools: %w", err)
	}
	slots := map[string]int{}
	for _, pool := range pools {
		slots[pool.Name] = pool.Slots
	}
	return plan.NewBoard(slots), nil
}

// held reports whether a runner has the instance.
func held(ti *ent.TaskInstance) bool {
	return ti.Runner != "" && (ti.State == api.Queued || ti.State == api.Running || ti.State == api.Restarting)
}

func onBoard(ti *ent.TaskInstance) bool { return ti.State == api.Scheduled || held(ti) }

// post brings the board, if it has been read, up to date with an instance.
func (tx *Tx) post(in Instance) {
	board := tx.writer.board
	switch {
	case board == nil:
	case !onBoard(in.TaskInstance):
		board.Remove(in.ID)
	default:
		ticket := &plan.Ticket{InstanceID: in.ID, RunID: in.RunID, Age: in.Run.LogicalDate.UnixMicro(), Graph: in.Run.Graph, Task: in.Task}
		if held(in.TaskInstance) {
			ticket.Runner, ticket.Claim, ticket.Try = in.Runner, in.Claim, in.TryNumber
		}
		board.Put(ticket)
	}
}
