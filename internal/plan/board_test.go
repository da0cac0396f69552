package plan

import (
	"fmt"
	"strings"
	"testing"
)

// boardOf has a ready ticket for each task of each run. The pool "p" has two slots, and a run's ID is also its age.
func boardOf(t *testing.T, keys string, runs ...int) (*Board, []*Ticket) {
	graph, board := compiled(t, `{name: d, `+keys+`}`), NewBoard(map[string]int{"p": 2})
	var tickets []*Ticket
	for _, run := range runs {
		for _, task := range graph.Tasks {
			ticket := &Ticket{InstanceID: len(tickets) + 1, RunID: run, Age: int64(run), Graph: graph, Task: task}
			tickets = append(tickets, ticket)
			board.Put(ticket)
		}
	}
	return board, tickets
}

func names(tickets []*Ticket) string {
	var words []string
	for _, ticket := range tickets {
		words = append(words, fmt.Sprint(ticket.Task.Name, ticket.RunID))
	}
	return strings.Join(words, " ")
}

// claimAll gives a runner every ticket that it may have.
func claimAll(board *Board, queues []string, mayRun func(string) bool) (claimed []*Ticket) {
	for next := board.Next(queues, mayRun); next != nil; next = board.Next(queues, mayRun) {
		held := &Ticket{InstanceID: next.InstanceID, RunID: next.RunID, Graph: next.Graph, Task: next.Task, Runner: "r"}
		board.Put(held)
		claimed = append(claimed, held)
	}
	return claimed
}

func TestTheBoardHandsOutTriesInOrderWithinTheLimits(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, keys string
		runs       []int
		claimed    string
		blocked    string
	}{
		{"priority goes before age", `tasks: [{name: a}, {name: b, priority_weight: 5}]`, []int{2, 1}, "b1 b2 a1 a2", ""},
		{"a pool counts across runs", `tasks: [{name: a, pool: p}]`, []int{1, 2, 3}, "a1 a2", "a3 POOL_FULL a1 a2"},
		{"pool_slots counts for more", `tasks: [{name: a, pool: p, pool_slots: 2}, {name: b, pool: p}]`, []int{1}, "a1", "b1 POOL_FULL a1"},
		{"a small task passes one that does not fit", `tasks: [{name: a, pool: p}, {name: b, pool: p, pool_slots: 2}, {name: c, pool: p}]`, []int{1}, "a1 c1", "b1 POOL_FULL a1 c1"},
		{"a missing pool holds back no other", `tasks: [{name: a, pool: none}, {name: b}]`, []int{1}, "b1", "a1 NO_SUCH_POOL"},
		{"a pool may be too small", `tasks: [{name: a, pool: p, pool_slots: 3}]`, []int{1}, "", "a1 POOL_TOO_SMALL"},
		{"max_active_tasks is for each run", `max_active_tasks: 1, tasks: [{name: a}, {name: b}]`, []int{1, 2}, "a1 a2", "b1 RUN_FULL a1, b2 RUN_FULL a2"},
		{"max_active_instances is across runs", `tasks: [{name: a, max_active_instances: 1}, {name: b}]`, []int{1, 2}, "a1 b1 b2", "a2 TASK_FULL a1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			board, tickets := boardOf(t, tt.keys, tt.runs...)
			expect(t, "claimed", names(claimAll(board, nil, nil)), tt.claimed)
			var blocked []string
			for _, ticket := range tickets {
				if board.Ticket(ticket.InstanceID).Runner == "" {
					why := board.Blocked(ticket)
					blocked = append(blocked, strings.TrimSpace(fmt.Sprint(names([]*Ticket{ticket}), " ", why.Limit, " ", names(why.Holders))))
				}
			}
			expect(t, "blocked", strings.Join(blocked, ", "), tt.blocked)
		})
	}
}

func TestATryThatEndsFreesItsSlots(t *testing.T) {
	t.Parallel()
	board, _ := boardOf(t, `tasks: [{name: a, pool: p, pool_slots: 2}]`, 1, 2)
	first := claimAll(board, nil, nil)[0]
	expect(t, "slots taken", board.PoolUse("p"), "2")
	board.Remove(first.InstanceID)
	expect(t, "claimed next", names(claimAll(board, nil, nil)), "a2")
	expect(t, "in the runner's hands", names(board.Held("r")), "a2")
}

func TestARunnerGetsOnlyItsQueuesAndItsDags(t *testing.T) {
	t.Parallel()
	board, _ := boardOf(t, `tasks: [{name: a}, {name: b, queue: gpu}]`, 1)
	expect(t, "for another DAG", names(claimAll(board, nil, func(name string) bool { return name != "d" })), "")
	expect(t, "for one queue", names(claimAll(board, []string{"gpu"}, nil)), "b1")
}
