package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// dag is the model's record of a DAG.
type dag struct {
	*document           // as it is now
	original  *document // as it was first registered
	paused    bool
	timeline  *timeline // nil without a schedule
	runs      []*run

	owed           []*update // made while it listened, and not yet consumed
	updatesChanged bool      // since its pending updates were last checked
}

// run is the model's record of a run.
type run struct {
	interval
	id    int
	dag   *dag
	kind  api.RunKind
	date  time.Time
	made  time.Time // or when it was last given another interval that seemed to have ended
	zone  *time.Location
	state api.RunState
	tasks []*task
	conf  int // what a backfill gave it; 0 for nothing

	admitted  bool // it has begun on needs that were met, and has not been started afresh since
	yielded   bool // it gave up its place only to wait for its tasks' needs, and keeps what let it through
	worked    bool // a task of it has started since it was last admitted
	begun     bool // a task of it has ever started
	held      bool // a clear across DAGs has reached it, and it has not run since
	premature bool // the clock was turned back to before its end, and it has not been run when due since
	markedAs  api.RunState

	passed   map[*need]demand // what each need came to when it was last met
	readings []*reading
	inputs   []*update // what it has through on_datasets now
	consumed []*update // and all that it has ever had
	blockers []source  // what it timed out waiting for
	heldFor  []*task   // those whose withdrawn updates it had when it began to wait

	withdrawals int  // counts the times that one of its successes was taken back
	revisions   int  // counts the times that it was cleared, marked or stopped
	unchecked   bool // it has changed since the scheduler last rested
}

// task is one task in one run.
type task struct {
	*taskSpec
	run       *run
	instances []*instance // one, or one for each item
	expanded  bool
	begun     bool // since it was last cleared
	startsJob bool // one of its tries has started an outside job
	child     *run
	blockers  []source // what it timed out waiting for
	updates   []*update
	outputs   []output // of outside jobs, which are due to become updates

	withdrawals int
}

type instance struct {
	task     *task
	state    api.TaskState
	canceled bool      // a cancel skipped it
	id       int       // once an event has given it
	askedAt  time.Time // when its approval was asked for, unless it has been cleared since
	try      *try      // the latest, unless it has been cleared since

	failedCheck bool // that try did, if its task has a check
}

func (r *run) String() string {
	return fmt.Sprintf("%s#%d %s", r.dag.Name, slices.Index(r.dag.runs, r), r.interval)
}
func (t *task) String() string { return t.Name + " of " + t.run.String() }

func (w *world) dag(name string) *dag {
	if at := slices.IndexFunc(w.dags, func(d *dag) bool { return d.Name == name }); at >= 0 {
		return w.dags[at]
	}
	return nil
}

// runOf returns the run that a step is about, or nil.
func (w *world) runOf(s step) *run {
	d := w.dag(s.Dag)
	if d == nil || len(d.runs) == 0 {
		return nil
	}
	return d.runs[min(s.Run, len(d.runs)-1)]
}

// instanceOf returns the instance that a step is about, or nil.
func (w *world) instanceOf(s step) *instance {
	r := w.runOf(s)
	if r == nil || r.task(s.Task) == nil {
		return nil
	}
	return r.task(s.Task).instance(*cmp.Or(s.Item, new(0)))
}

func (r *run) task(name string) *task {
	if at := slices.IndexFunc(r.tasks, func(t *task) bool { return t.Name == name }); at >= 0 {
		return r.tasks[at]
	}
	return nil
}

func (t *task) instance(index int) *instance { return t.instances[max(index, 0)%len(t.instances)] }

func (w *world) anyInstance(state api.TaskState) bool {
	return slices.ContainsFunc(w.dags, func(d *dag) bool {
		return slices.ContainsFunc(d.runs, func(r *run) bool { return !r.state.Ended() && r.count(state) > 0 })
	})
}

// isFull reports whether the DAG has as many runs under way as it may.
func (d *dag) isFull() bool {
	return len(filter(d.runs, func(r *run) bool { return r.state == api.RunRunning || r.state == api.RunQueued })) >= cmp.Or(d.MaxActiveRuns, 16)
}

// ownsDate reports whether no other run of its DAG can be made for its logical date.
func (r *run) ownsDate() bool {
	return r.kind != api.TriggeredRun && (r.kind != api.DatasetRun || r.dag.original.Match == "interval")
}

// awaitsRerun reports whether a premature run has yet to be taken up again.
func (r *run) awaitsRerun() bool { return r.premature && r.state.Ended() }

// meaning is the state that counts for trigger rules, needs and outlets.
func (in *instance) meaning() api.TaskState {
	if in.canceled {
		return api.UpstreamFailed
	}
	return in.state
}

// count returns how many of its instances count as being in one of the states.
func (t *task) count(states ...api.TaskState) (n int) {
	for _, in := range t.instances {
		if slices.Contains(states, in.meaning()) {
			n++
		}
	}
	return n
}

func (r *run) count(states ...api.TaskState) (n int) {
	for _, t := range r.tasks {
		n += t.count(states...)
	}
	return n
}

func (t *task) all(states ...api.TaskState) bool { return t.count(states...) == len(t.instances) }

// succeeded reports whether all its instances have ended, none failed and one succeeded.
func (t *task) succeeded() bool { return t.all(api.Success, api.Skipped) && t.count(api.Success) > 0 }

// withdraw records that what the task has written no longer counts.
func (t *task) withdraw() {
	t.withdrawals++
	t.run.withdrawals++
	for _, u := range t.updates {
		u.withdrawn = true
	}
}
