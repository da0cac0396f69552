package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// observe takes in what the scheduler or the runner has just done.
func (w *world) observe() { w.observeAs("") }

// observeAs takes the new events into the record in their order, so that each is checked against the state that it met.
// It must follow every call that can write, since what the events do not tell is asked of the server as it then is.
func (w *world) observeAs(cause string) {
	if w.server.errors.Len() > 0 {
		violate("the server logs no error", "%s", w.server.errors.String())
	}
	var events []*api.Event
	for {
		more, _, err := w.server.ReadEvents(asRoot, w.cursor)
		must(err)
		if len(more) == 0 {
			break
		}
		events, w.cursor = append(events, w.withFirstNames(more)...), more[len(more)-1].ID
	}
	w.cause, w.changedTasks = cause, nil
	for i, e := range events {
		w.idle = false
		w.takeIn(e, events[i:])
	}
	for _, t := range w.changedTasks {
		w.checkOutletsAreUpdated(t)
	}
	if len(events) > 0 {
		w.clock.seenAt = w.now()
		w.clock.steady.Advance(time.Millisecond) // no two commits of a real server have the same time
	}
}

// takeIn records the first of the events that are left.
func (w *world) takeIn(e *api.Event, left []*api.Event) {
	r := w.runs[e.RunID]
	if r != nil {
		r.unchecked = true
	}
	switch {
	case e.Kind == api.DatasetEvent && e.State == "":
		w.takeInUpdate(e, left)
	case e.Kind == api.RunEvent && r == nil:
		w.addRun(e)
	case e.Kind == api.RunEvent:
		w.moveRun(r, api.RunState(e.State), e.Message)
	case e.Kind == api.RunEditEvent && e.State == api.Deleted && r != nil:
		w.note("%s is deleted", r)
		r.dag.runs, r.state = filter(r.dag.runs, func(other *run) bool { return other != r }), api.RunFailed
		delete(w.runs, r.id)
	case e.Kind == api.RunEditEvent && r != nil && e.TaskName != "":
		r.task(e.TaskName).expanded = true
	case e.Kind == api.RunEditEvent && r != nil:
		r.revisions++
		end := r.end
		w.readRun(r)
		// Updates and parent tasks give a run whatever interval they have, so the clock has no part in that.
		if !r.end.Equal(end) && !r.end.After(e.At) && r.kind != api.DatasetRun && r.kind != api.TriggeredRun {
			r.made = e.At
		}
	case e.Kind == api.ApprovalEvent && e.State == api.Requested:
		w.takeInRequest(r.task(e.TaskName).instances[0], e.At)
	case e.Kind == api.TaskEvent:
		w.takeInInstance(r.task(e.TaskName), e)
	}
}

// readRun asks for what the events of a run do not tell.
func (w *world) readRun(r *run) {
	var answer struct {
		Node *struct {
			Kind                                            api.RunKind
			LogicalDate, DataIntervalStart, DataIntervalEnd time.Time
			Backfill                                        *node
		}
	}
	w.query(`query($id: ID!) { node(id: $id) { ... on DagRun { kind logicalDate dataIntervalStart dataIntervalEnd backfill { id } } } }`, vars{"id": r.id}, &answer)
	found := answer.Node
	if found == nil { // the same operation has deleted it
		return
	}
	r.kind, r.date, r.interval = found.Kind, found.LogicalDate, interval{found.DataIntervalStart, found.DataIntervalEnd}
	if found.Backfill != nil {
		r.conf = w.backfills[found.Backfill.ID].Conf
	}
	w.readConsumedUpdates(r)
}

func (w *world) addRun(e *api.Event) {
	r := &run{id: e.RunID, dag: w.dag(e.DagName), state: api.RunState(e.State), passed: map[*need]demand{}, unchecked: true}
	r.zone, r.made = r.dag.location(), e.At
	for i := range r.dag.Tasks {
		t := &task{taskSpec: &r.dag.Tasks[i], run: r}
		for range max(len(t.Expand["item"]), 1) {
			t.instances = append(t.instances, &instance{task: t, state: api.None})
		}
		r.tasks = append(r.tasks, t)
	}
	w.runs[r.id], r.dag.runs = r, append(r.dag.runs, r)
	w.readRun(r)
	w.note("%s is made: %s, %s", r, r.kind, r.state)
	switch r.kind {
	case api.ScheduledRun:
		w.checkScheduled(r)
	case api.DatasetRun:
		w.checkConditionIsMet(r)
	case api.TriggeredRun:
		w.lastChild = r
	}
}

func (w *world) moveRun(r *run, to api.RunState, message string) {
	from, resumes := r.state, r.yielded
	r.yielded = from == api.RunRunning && to == api.RunWaiting && strings.HasPrefix(message, "all that is left waits")
	r.state, r.dag.updatesChanged = to, r.dag.updatesChanged || r.dag.Match == "batch"
	w.note("%s: %s %s", r, to, message)
	switch {
	case from.Ended() && !to.Ended():
		// A mark lets a run go on where it was, and anything else has it pass its needs again.
		r.admitted, r.markedAs = r.admitted && r.worked && w.cause == "mark" && to != api.RunWaiting, ""
		r.blockers = nil
		clear(r.passed)
	case from == api.RunRunning && to == api.RunWaiting && w.cause == "" && slices.ContainsFunc(r.tasks, func(t *task) bool { return t.begun }):
		// The tasks that a clear has left count as begun, so it has only stopped for the needs of the others.
	case from == api.RunRunning && !to.Ended() && !r.worked:
		r.admitted = false // none of its tasks has begun, so it has read nothing yet
	case from != api.RunRunning && to == api.RunWaiting:
		r.admitted = false // a clear has come before it went on, so it passes its needs again
	case from == api.RunWaiting && to == api.RunFailed && w.cause == "" && !r.admitted && !r.end.After(w.now()):
		r.blockers = w.blockers(r, r.dag.Needs)
	}
	switch to {
	case api.RunWaiting:
		for _, u := range r.inputs {
			if !u.counts() && !r.admitted {
				r.heldFor = append(r.heldFor, u.run.task(u.task))
			}
		}
	case api.RunQueued:
		r.heldFor = nil
		if !r.admitted && resumes {
			w.reads(r, "", r.dag.Needs)
		} else if !r.admitted {
			w.mayRead(r, "", r.dag.Needs)
		}
	case api.RunRunning:
		w.admit(r)
	case api.RunSuccess:
		w.checkNothingIsUndone(r)
	}
}

func (w *world) takeInInstance(t *task, e *api.Event) {
	label := t.Name
	instances := t.instances // until a mapped task is expanded, one instance stands for all its items
	if e.MapIndex >= 0 {
		label, instances, t.expanded = fmt.Sprintf("%s[%d]", t.Name, e.MapIndex), t.instances[e.MapIndex:e.MapIndex+1], true
	} else if t.expanded {
		return
	}
	w.note("  %s of %s: %s %s", label, t.run, e.State, e.Message)
	if !slices.Contains(w.changedTasks, t) {
		w.changedTasks = append(w.changedTasks, t)
	}
	for _, in := range instances {
		in.id = e.InstanceID
		w.moveInstance(in, api.TaskState(e.State))
	}
}

func (w *world) moveInstance(in *instance, to api.TaskState) {
	t, r, from := in.task, in.task.run, in.state
	in.state, in.canceled = to, to == api.Skipped && w.isCanceled(in)
	t.blockers = nil
	if from == api.Success && to != api.Success {
		t.withdraw()
	}
	if !t.succeeded() {
		for _, u := range t.updates {
			u.withdrawn = true
		}
	} else {
		w.restoreOutput(in)
	}
	switch {
	case to == api.None && from == api.Scheduled && r.dag.paused && w.cause == "": // the pause has taken it out of line
	case to == api.None || to == api.Restarting:
		w.reset(in)
	case w.cause == "mark" || w.cause == "cancel":
		if to == api.Success && in.try != nil && in.try.hasJob && from != api.Success {
			t.outputs = append(t.outputs, output{optional: true})
		}
	case to == api.Failed && from == api.Deferred && t.Needs != nil:
		t.blockers = w.blockers(r, t.Needs)
	case t.Approval != nil:
		w.checkApproval(in, from, to)
	case t.Bash == "":
		w.checkLinkTask(t, from, to)
	case to == api.Scheduled && !t.begun:
		if from == api.None {
			w.checkTriggerRule(t)
		}
		w.mayRead(r, t.Name, t.Needs)
	case to == api.Running:
		w.checkStart(t)
	case to == api.Success:
		w.checkSuccessIsEarned(in)
	}
}

// reset records that an instance has been cleared.
func (w *world) reset(in *instance) {
	t, r := in.task, in.task.run
	in.try, in.askedAt = nil, time.Time{}
	t.begun, r.blockers = false, nil
	if every(t.instances, func(item *instance) bool { return item.try == nil }) { // or another item still rests on what it read
		t.forget()
	}
	// Updates and parent tasks start runs of whatever interval they have, so they need not wait for it to end.
	startedAgain := !w.rewinding && (r.kind == api.DatasetRun || r.kind == api.TriggeredRun)
	if !r.end.After(w.now()) || startedAgain {
		r.premature = false
	}
	if every(r.tasks, func(t *task) bool {
		return t.all(api.None, api.Restarting) || !t.begun && t.all(api.None, api.Deferred)
	}) {
		r.admitted = false
	}
}
