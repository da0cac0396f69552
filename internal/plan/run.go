package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// Instance is what is known of a task instance.
type Instance struct {
	ID        int
	Task      *dag.Task
	MapIndex  int
	State     api.TaskState
	TryNumber int
	HasItem   bool // its list has been read
	Gated     bool // DEFERRED for its needs
	Asks      bool // DEFERRED for a person's answer, until DueAt if that is set
	Canceled  bool // its run was stopped before it could finish
	DueAt     time.Time
	Since     time.Time // where its wait's timeout counts from
	TrySince  time.Time // where execution_timeout counts from, for a try that no runner has
	Dates     []time.Time
	Choice    *api.Choice

	queued      bool
	pastBlocked bool
	blocker     int32 // of its last verdict
	wakeAt      time.Time
}

// busy reports whether the instance gives its run a claim to a place under max_active_runs.
func (i *Instance) busy() bool {
	return !i.State.Ended() && i.State != api.None && !i.gated()
}

// CountsAs returns the state that trigger rules, needs and outlets see in an instance. One that a cancel skipped has
// not been found unnecessary: its work is undone.
func CountsAs(state api.TaskState, canceled bool) api.TaskState {
	if canceled && state == api.Skipped {
		return api.UpstreamFailed
	}
	return state
}

func (i *Instance) counted() api.TaskState { return CountsAs(i.State, i.Canceled) }

func (i *Instance) gated() bool { return i.State == api.Deferred && i.Gated }

type taskState struct {
	instances []*Instance // by map index
	own       Tally
	outer     Tally // over its upstream tasks, but for those in its own mapped group
	inner     bool  // it has upstream tasks in its own mapped group
	queued    bool
	expanding bool
	outdated  bool        // it has been expanded, and its instances are to be read again
	scope     []*dag.Task // the tasks that wait for it with no edge: those that rely on its setup, or on its list
}

// skip names what a branch or short circuit skips: one instance in a mapped group, or with index -1 all of a task.
type skip struct{ task, index int }

// Run is a run with its task instances. It keeps the tallies that make a change cost only as much as its edges.
type Run struct {
	RunFact

	// Paused withholds whatever would start work.
	Paused bool

	tasks    []taskState
	byID     map[int]*Instance
	skips    map[skip]string // by whom
	alarms   alarms
	dirty    []*Instance
	reached  []*dag.Task // whose waiting instances are all to be judged again
	outdated []*dag.Task

	blocker int // of the last verdict on its own needs

	open, busy, gated, canceled, pastBlocked int
}

// Loaded reports whether the run has its instances. One that has not started needs none.
func (r *Run) Loaded() bool { return r.tasks != nil }

// Load gives the run its instances, which are all to be judged.
func (r *Run) Load(instances []*Instance) {
	*r = Run{RunFact: r.RunFact, Paused: r.Paused, tasks: make([]taskState, len(r.Graph.Tasks)), byID: make(map[int]*Instance, len(instances))}
	for _, task := range r.Graph.Tasks {
		r.tasks[task.Index].inner = slices.ContainsFunc(task.Upstream, func(up *dag.Task) bool { return paired(up, task) })
		for _, setup := range task.Setups {
			r.tasks[setup.Index].scope = append(r.tasks[setup.Index].scope, task)
		}
		if !r.tasks[task.Index].inner {
			continue
		}
		for _, axis := range task.Expand.Axes { // only the first tasks of a group have an edge from its list
			if axis.From != nil {
				r.tasks[axis.From.Index].scope = append(r.tasks[axis.From.Index].scope, task)
			}
		}
	}
	for _, inst := range instances {
		r.add(inst)
	}
	for _, task := range r.Graph.Tasks {
		slices.SortFunc(r.tasks[task.Index].instances, byMapIndex)
		r.passOn(task, 1)
	}
	r.Rethink()
}

func (r *Run) add(inst *Instance) {
	r.byID[inst.ID] = inst
	t := &r.tasks[inst.Task.Index]
	t.instances = append(t.instances, inst)
	r.count(inst, 1)
	r.noteChoice(inst)
}

func byMapIndex(a, b *Instance) int { return cmp.Compare(a.MapIndex, b.MapIndex) }

// passOn adds a task's instances to the tallies of the tasks after it, or with -1 takes them out.
func (r *Run) passOn(task *dag.Task, sign int32) {
	own := r.tasks[task.Index].own
	own = Tally{sign * own.Succeeded, sign * own.Failed, sign * own.UpstreamFailed, sign * own.Skipped, sign * own.Unfinished}
	for _, down := range task.Downstream {
		if t := &r.tasks[down.Index]; !paired(task, down) {
			t.outer = t.outer.plus(own)
		}
	}
}

// Rethink has every instance that has not ended judged again.
func (r *Run) Rethink() {
	for _, t := range r.tasks {
		for _, inst := range t.instances {
			r.touch(inst)
		}
	}
}

// Instance returns the instance with this ID, or nil.
func (r *Run) Instance(id int) *Instance { return r.byID[id] }

// Instances returns a task's instances, by map index.
func (r *Run) Instances(task *dag.Task) []*Instance { return r.tasks[task.Index].instances }

// Wake has an instance judged again, because something that it watched has changed.
func (r *Run) Wake(id int) {
	if inst := r.byID[id]; inst != nil {
		r.touch(inst)
	}
}

// Observe takes in a task event. It returns false if the instance is unknown, and the run must be read again.
func (r *Run) Observe(e *api.Event) bool {
	inst := r.byID[e.InstanceID]
	if inst == nil {
		task := r.Graph.Task(e.TaskName)
		return task != nil && r.tasks[task.Index].outdated
	}
	if inst.Canceled { // only a later revision undoes that, so this event is older than what was read
		return true
	}
	var detail api.EventDetail
	if e.Detail != nil {
		detail = *e.Detail
	}
	inst.TryNumber, inst.DueAt, inst.Since, inst.Dates, inst.Choice = e.TryNumber, detail.DueAt, detail.Since, detail.Dates, detail.Choice
	inst.TrySince, inst.Asks = detail.Since, detail.Asks
	if inst.Task.WaitFor != nil { // its Since is that of its first try, and each try is deferred as it begins
		inst.TrySince = e.At
	}
	r.set(inst, api.TaskState(e.State), detail.Gated)
	r.touch(inst)
	return true
}

// paired reports whether two tasks are in one mapped group, where an edge joins only instances with the same index.
func paired(a, b *dag.Task) bool { return a.Expand != nil && a.Expand == b.Expand }

// expanded reports whether a task has had items.
func (r *Run) expanded(task *dag.Task) bool {
	all := r.tasks[task.Index].instances
	return len(all) > 0 && all[len(all)-1].MapIndex >= 0
}

// partners returns the instances of a task that matter to an instance of another.
func (r *Run) partners(task *dag.Task, of *Instance) []*Instance {
	all := r.tasks[task.Index].instances
	if paired(task, of.Task) && of.MapIndex >= 0 {
		at, found := slices.BinarySearchFunc(all, of.MapIndex, func(i *Instance, index int) int { return cmp.Compare(i.MapIndex, index) })
		if found && all[at].State != api.Removed {
			return all[at : at+1]
		}
	}
	return all
}

// Upstream lists the instances that an instance's trigger rule and setups look at.
func (r *Run) Upstream(inst *Instance) []*Instance {
	var found []*Instance
	for _, task := range inst.Task.Upstream {
		found = append(found, r.partners(task, inst)...)
	}
	for _, task := range inst.Task.Setups {
		if !slices.Contains(inst.Task.Upstream, task) {
			found = append(found, r.partners(task, inst)...)
		}
	}
	return found
}

func (r *Run) tally(task *dag.Task, of *Instance) Tally {
	if partners := r.partners(task, of); len(partners) == 1 {
		var one Tally
		one.add(partners[0].counted(), 1)
		return one
	}
	return r.tasks[task.Index].own
}

func (r *Run) count(inst *Instance, n int) {
	r.tasks[inst.Task.Index].own.add(inst.counted(), int32(n))
	if !inst.State.Ended() {
		r.open += n
	}
	if inst.busy() {
		r.busy += n
	}
	if inst.gated() {
		r.gated += n
	}
	if inst.Canceled {
		r.canceled += n
	}
}

func (r *Run) set(inst *Instance, to api.TaskState, gated bool) {
	from := inst.counted()
	r.count(inst, -1)
	inst.State, inst.Gated = to, gated
	r.count(inst, 1)
	to = inst.counted()
	r.blockByPast(inst, false)
	if from == to || !from.Ended() && !to.Ended() {
		return
	}
	r.noteChoice(inst)
	for _, down := range inst.Task.Downstream {
		if !paired(inst.Task, down) {
			outer := &r.tasks[down.Index].outer
			outer.add(from, -1)
			outer.add(to, 1)
		}
		r.reach(down, inst)
	}
	for _, task := range r.tasks[inst.Task.Index].scope {
		r.reach(task, inst)
	}
}

// noteChoice records what an instance that succeeded chose to skip.
func (r *Run) noteChoice(inst *Instance) {
	if inst.State != api.Success || inst.Choice == nil {
		return
	}
	if r.skips == nil {
		r.skips = map[skip]string{}
	}
	mark := func(task *dag.Task) {
		key := skip{task.Index, -1}
		if paired(inst.Task, task) {
			key.index = inst.MapIndex
		} else if inst.MapIndex >= 0 {
			return // one item does not speak for the others: the trigger rule decides
		}
		r.skips[key] = inst.Task.Name
		r.reach(task, inst)
	}
	for _, name := range inst.Choice.Skip {
		if task := r.Graph.Task(r.Graph.Follow(name)); task != nil {
			mark(task)
		}
	}
	if inst.Choice.SkipAll {
		for _, task := range Descendants(inst.Task) {
			if !task.Teardown {
				mark(task)
			}
		}
	}
}

// reach has the instances of a task judged again after a change to an instance before them.
func (r *Run) reach(task *dag.Task, from *Instance) {
	partners := r.tasks[task.Index].instances
	if from.HasItem { // one that ended before its list was read also stands for the items that the list has gained
		partners = r.partners(task, from)
	}
	if len(partners) == 1 {
		if partners[0].State == api.None || partners[0].gated() {
			r.touch(partners[0])
		}
	} else {
		r.reachAll(task)
	}
}

func (r *Run) reachAll(task *dag.Task) {
	if t := &r.tasks[task.Index]; !t.queued {
		t.queued = true
		r.reached = append(r.reached, task)
	}
}

func (r *Run) touch(inst *Instance) {
	if !inst.queued && !inst.State.Ended() {
		inst.queued = true
		r.dirty = append(r.dirty, inst)
	}
}

func (r *Run) blockByPast(inst *Instance, blocked bool) {
	if inst.pastBlocked == blocked {
		return
	}
	inst.pastBlocked = blocked
	if blocked {
		r.pastBlocked++
	} else {
		r.pastBlocked--
	}
}

// BlockedByPast reports whether the run can do nothing until an earlier run has gone on.
func (r *Run) BlockedByPast() bool { return r.Loaded() && r.busy == 0 && r.pastBlocked > 0 }
