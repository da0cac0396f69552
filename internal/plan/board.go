package plan

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/freshet-dev/freshet/internal/dag"
)

// DefaultPool is Airflow's name for no pool. It has no limit unless a pool of that name is defined.
const DefaultPool = "default_pool"

// Ticket is a task instance that is ready for a runner, or in a runner's hands.
type Ticket struct {
	InstanceID int
	RunID      int
	Age        int64 // orders equal priorities: the run's logical date
	Graph      *dag.Graph
	Task       *dag.Task

	Runner string // empty while it is ready
	Claim  string
	Try    int

	lane  *lane
	index int
}

// lane holds the ready tickets that the same limits apply to, so that a blocked backlog is passed over in one look.
type lane struct {
	key     laneKey
	tickets []*Ticket
}

type laneKey struct {
	queue, pool   string
	slots         int
	run, runLimit int
	dagName, task string
	instanceLimit int
}

func keyOf(t *Ticket) laneKey {
	key := laneKey{queue: t.Task.Queue, pool: PoolOf(t.Task), slots: max(t.Task.PoolSlots, 1)}
	if limit := t.Graph.MaxActiveTasks; limit > 0 {
		key.run, key.runLimit = t.RunID, limit
	}
	if limit := t.Task.MaxActiveInstances; limit > 0 {
		key.dagName, key.task, key.instanceLimit = t.Graph.Name, t.Task.LatestName(), limit
	}
	return key
}

func before(a, b *Ticket) bool {
	return cmp.Or(cmp.Compare(b.Task.Priority, a.Task.Priority), cmp.Compare(a.Age, b.Age), cmp.Compare(a.InstanceID, b.InstanceID)) < 0
}

func (l *lane) Len() int           { return len(l.tickets) }
func (l *lane) Less(i, j int) bool { return before(l.tickets[i], l.tickets[j]) }
func (l *lane) Swap(i, j int) {
	l.tickets[i], l.tickets[j] = l.tickets[j], l.tickets[i]
	l.tickets[i].index, l.tickets[j].index = i, j
}

func (l *lane) Push(x any) {
	t := x.(*Ticket)
	t.lane, t.index, l.tickets = l, len(l.tickets), append(l.tickets, t)
}

func (l *lane) Pop() any {
	last := len(l.tickets) - 1
	t := l.tickets[last]
	t.lane, l.tickets[last], l.tickets = nil, nil, l.tickets[:last]
	return t
}

// Board picks the next try for a runner, under pools, priorities and the limits of runs and tasks.
type Board struct {
	Pools map[string]int // slots, by name

	tickets map[int]*Ticket
	lanes   map[laneKey]*lane
	held    map[string]map[int]*Ticket // by runner
	inPool  map[string]int
	inRun   map[int]int
	inTask  map[[2]string]int
}

// NewBoard returns an empty board.
func NewBoard(pools map[string]int) *Board {
	return &Board{Pools: pools, tickets: map[int]*Ticket{}, lanes: map[laneKey]*lane{}, held: map[string]map[int]*Ticket{},
		inPool: map[string]int{}, inRun: map[int]int{}, inTask: map[[2]string]int{}}
}

// Put adds a ticket, in place of any that its instance had.
func (b *Board) Put(t *Ticket) {
	b.Remove(t.InstanceID)
	b.tickets[t.InstanceID] = t
	if t.Runner != "" {
		if b.held[t.Runner] == nil {
			b.held[t.Runner] = map[int]*Ticket{}
		}
		b.held[t.Runner][t.InstanceID] = t
		b.use(t, 1)
		return
	}
	key := keyOf(t)
	if b.lanes[key] == nil {
		b.lanes[key] = &lane{key: key}
	}
	heap.Push(b.lanes[key], t)
}

// Remove drops an instance's ticket, if it has one.
func (b *Board) Remove(instanceID int) {
	t := b.tickets[instanceID]
	if t == nil {
		return
	}
	delete(b.tickets, instanceID)
	if l := t.lane; l != nil {
		heap.Remove(l, t.index)
		if l.Len() == 0 {
			delete(b.lanes, l.key)
		}
		return
	}
	delete(b.held[t.Runner], instanceID)
	if len(b.held[t.Runner]) == 0 {
		delete(b.held, t.Runner)
	}
	b.use(t, -1)
}

func (b *Board) use(t *Ticket, n int) {
	key := keyOf(t)
	bump(b.inPool, key.pool, n*key.slots)
	bump(b.inRun, t.RunID, n)
	bump(b.inTask, [2]string{t.Graph.Name, t.Task.LatestName()}, n)
}

func bump[K comparable](counts map[K]int, key K, n int) {
	counts[key] += n
	if counts[key] == 0 {
		delete(counts, key)
	}
}

// Limit is what keeps a ready ticket from any runner.
type Limit string

// The limits.
const (
	NoLimit       Limit = ""
	NoSuchPool    Limit = "NO_SUCH_POOL"
	PoolTooSmall  Limit = "POOL_TOO_SMALL"
	PoolFull      Limit = "POOL_FULL"
	RunFull       Limit = "RUN_FULL"  // max_active_tasks
	InstancesFull Limit = "TASK_FULL" // max_active_instances
)

func (b *Board) limit(key laneKey) Limit {
	size, defined := b.Pools[key.pool]
	switch {
	case !defined && key.pool != DefaultPool:
		return NoSuchPool
	case defined && key.slots > size:
		return PoolTooSmall
	case defined && b.inPool[key.pool]+key.slots > size:
		return PoolFull
	case key.runLimit > 0 && b.inRun[key.run] >= key.runLimit:
		return RunFull
	case key.instanceLimit > 0 && b.inTask[[2]string{key.dagName, key.task}] >= key.instanceLimit:
		return InstancesFull
	}
	return NoLimit
}

// Next returns the best ticket that no limit holds back, among those that a runner accepts, or nil.
// With no queues it accepts all. mayRun, if it is not nil, narrows that to some DAGs, at the cost of a search.
func (b *Board) Next(queues []string, mayRun func(dagName string) bool) *Ticket {
	var best *Ticket
	for key, l := range b.lanes {
		if len(queues) > 0 && !slices.Contains(queues, key.queue) || b.limit(key) != NoLimit {
			continue
		}
		for i, t := range l.tickets {
			if mayRun != nil && !mayRun(t.Graph.Name) {
				continue
			}
			if best == nil || before(t, best) {
				best = t
			}
			if i == 0 {
				break
			}
		}
	}
	return best
}

// Ticket returns an instance's ticket, or nil.
func (b *Board) Ticket(instanceID int) *Ticket { return b.tickets[instanceID] }

// Held lists the tickets in a runner's hands, by instance.
func (b *Board) Held(runner string) []*Ticket {
	held := make([]*Ticket, 0, len(b.held[runner]))
	for _, t := range b.held[runner] {
		held = append(held, t)
	}
	slices.SortFunc(held, func(a, b *Ticket) int { return cmp.Compare(a.InstanceID, b.InstanceID) })
	return held
}

// Blockage is what holds a ready ticket back.
type Blockage struct {
	Limit       Limit
	Pool        string
	Slots, Size int       // that the ticket needs of the pool, and that the pool has
	Holders     []*Ticket // that use the limit up
}

// Lane returns a key that is equal for tickets with the same Blockage.
func (t *Ticket) Lane() any { return keyOf(t) }

// Blocked says what holds a ready ticket back.
func (b *Board) Blocked(t *Ticket) Blockage {
	key := keyOf(t)
	found := Blockage{Limit: b.limit(key), Pool: key.pool, Slots: key.slots, Size: b.Pools[key.pool]}
	for _, held := range b.held {
		for _, other := range held {
			if limit := found.Limit; limit == PoolFull && keyOf(other).pool == key.pool || limit == RunFull && other.RunID == t.RunID ||
				limit == InstancesFull && other.Graph.Name == key.dagName && other.Task.LatestName() == key.task {
				found.Holders = append(found.Holders, other)
			}
		}
	}
	slices.SortFunc(found.Holders, func(a, b *Ticket) int { return cmp.Compare(a.InstanceID, b.InstanceID) })
	return found
}

// PoolUse returns how many of a pool's slots are taken.
func (b *Board) PoolUse(pool string) int { return b.inPool[pool] }

// PoolOf names the pool whose slots a task takes.
func PoolOf(task *dag.Task) string { return cmp.Or(task.Pool, DefaultPool) }
