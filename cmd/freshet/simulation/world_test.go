package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// world is one scenario: the product, the runner that the simulation plays, and the model's record of what has happened.
type world struct {
	stepwise bool
	db       *databases
	url      string
	server   *server
	clock    *clock
	outcome

	cursor    int       // the last event that the record has taken in
	idle      bool      // the scheduler has nothing left to do
	idleAt    time.Time // when that was last so
	rewinding bool      // the scheduler is taking in a move of the clock
	needsBeat bool      // time has passed since the scheduler's last beat
	cause     string    // the verb of the user's operation whose events are being taken in; empty for the scheduler and the runner

	boot   int // counts the runner's lives
	claims int
	tries  []*try // that the runner holds

	dags      []*dag
	runs      map[int]*run
	updates   []*update
	lastChild *run // the newest run that a trigger_dag task has made
	backfills map[int]step
	jobs      int
	aliases   aliases
	checked   map[string]checked // by URI
	renames   map[string]int     // how often each DAG, and each task as DAG/TASK, has been renamed

	changedTasks []*task   // in the operation that is being taken in
	offered      []*update // that the refresh which is being taken in may start a DAG on
}

// violation is a broken invariant. The checks panic with one, and play recovers it.
type violation struct{ invariant, detail string }

func (v *violation) String() string {
	return fmt.Sprintf("the invariant %q is broken: %s", v.invariant, v.detail)
}

func violate(invariant, format string, args ...any) {
	panic(&violation{invariant, fmt.Sprintf(format, args...)})
}

func must(err error) {
	if err != nil {
		violate("the server answers", "%v", err)
	}
}

// actions holds what each verb does.
var actions = map[string]func(w *world, s step){
	"begin": (*world).begin, "wait": (*world).wait, "stall": (*world).stall, "restart": (*world).restart,
	"jump": (*world).jump, "correct": (*world).correct,
	"pass": func(w *world, _ step) { w.pass() },

	"start": func(w *world, _ step) { w.claim() }, "finish": (*world).finish, "work": func(w *world, _ step) { w.work() }, "job": (*world).reportJob,

	"register": (*world).register, "reschedule": (*world).reschedule, "listen": (*world).listen, "unlisten": (*world).listen,
	"rename": (*world).rename, "answer": (*world).answer,
	"pause": (*world).pause, "unpause": (*world).pause,

	"clear": (*world).clear, "cancel": (*world).cancel, "mark": (*world).mark, "backfill": (*world).backfill,
	"trigger": (*world).trigger, "update": (*world).updateDataset, "refresh": (*world).refresh, "remake": (*world).remake,

	"alias": (*world).alias, "unalias": (*world).alias,

	"heal": func(w *world, _ step) { w.heal() }, "repair": (*world).repair,
}

// play makes the steps that next gives, on an empty database, until they end or an invariant is broken.
func play(db *databases, next func(*world) (step, bool)) (result outcome) {
	w := &world{db: db, url: db.fresh(), runs: map[int]*run{}, backfills: map[int]step{}, aliases: aliases{}, checked: map[string]checked{}, renames: map[string]int{}}
	defer func() {
		if w.server != nil {
			w.server.close()
		}
		switch cause := recover().(type) {
		case nil:
		case *violation:
			w.failure = cause
		default:
			db.t.Log(w.transcript())
			panic(cause)
		}
		result = w.outcome
	}()
	for s, more := next(w); more; s, more = next(w) {
		w.steps, w.notes = append(w.steps, s), append(w.notes, nil)
		w.do(s)
	}
	return w.outcome
}

func replay(db *databases, steps []step) outcome {
	return play(db, func(w *world) (step, bool) {
		if len(w.steps) == len(steps) {
			return step{}, false
		}
		return steps[len(w.steps)], true
	})
}

func (w *world) do(s step) {
	if (s.Verb == "begin") != (w.server == nil) {
		w.db.t.Fatal("a script must have one begin step, as its first")
	}
	done := false
	act := func() {
		done = true
		actions[s.Verb](w, s)
	}
	if s.Race {
		w.beat()
		w.server.beforeWrite = act
		w.pass()
		w.server.beforeWrite = nil
	}
	if !done {
		act()
	}
	if !s.Hurry {
		w.settle()
	}
}

func (w *world) note(format string, args ...any) {
	last := &w.notes[len(w.notes)-1]
	*last = append(*last, fmt.Sprintf(format, args...))
}

// beat has the runner and then the scheduler give their signs of life, if time has passed.
func (w *world) beat() {
	if w.needsBeat {
		w.needsBeat, w.clock.seenAt = false, w.now()
		w.heartbeat()
		must(w.server.stepper.Beat(asRoot))
		w.observe()
	}
}

func (w *world) pass() bool {
	w.beat()
	worked, err := w.server.stepper.Pass(asRoot)
	must(err)
	w.observe()
	return worked
}

// settle lets the scheduler catch up, and then checks all that must hold once it has.
func (w *world) settle() {
	const mostPasses = 300
	for passes := 0; w.pass() || w.stopTries(); passes++ {
		if passes == mostPasses {
			violate("the scheduler comes to rest", "it is still busy after %d passes", passes)
		}
	}
	w.idle, w.idleAt = true, w.now()
	for _, d := range w.dags {
		w.checkNoIntervalIsOwed(d)
	}
	w.checkApprovalsAreListed()
	for _, d := range w.dags {
		w.checkPendingUpdates(d)
		for _, r := range d.runs {
			w.checkRunAtRest(r)
		}
	}
}

// query asks the API something that it must answer.
func (w *world) query(operation string, variables vars, into any) {
	must(w.server.post(operation, w.byPresentNames(variables), into))
}

// send makes a user's operation, and reports whether the server accepted it. The caller must then call observeAs.
func (w *world) send(operation string, variables vars, into any) bool {
	err := w.server.post(operation, w.byPresentNames(variables), into)
	if slices.Contains([]api.Code{api.BadInput, api.Conflict, api.InvalidDag, api.NotFound}, api.CodeOf(err)) {
		w.note("refused: %v", err)
		return false
	}
	must(err)
	return true
}

// mutate makes a user's operation, and takes in what it did.
func (w *world) mutate(verb, operation string, variables vars) bool {
	accepted := w.send(operation, variables, nil)
	w.observeAs(verb)
	return accepted
}
