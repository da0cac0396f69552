package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// july returns the start of a day of July 2023, whose 2nd is a Sunday, or an hour of that day.
func july(day int, hour ...int) time.Time {
	return time.Date(2023, 7, day, append(hour, 0)[0], 0, 0, 0, time.UTC)
}

func days(from, to int) Interval { return Interval{Start: july(from), End: july(to)} }

// short writes a moment as its day of the month, with the hour unless that is midnight.
func short(t time.Time) string {
	switch {
	case t.IsZero():
		return "never"
	case t.Hour() == 0:
		return fmt.Sprint(t.Day())
	}
	return fmt.Sprintf("%dT%d", t.Day(), t.Hour())
}

func spans(intervals ...Interval) string {
	var words []string
	for _, interval := range intervals {
		words = append(words, short(interval.Start)+"-"+short(interval.End))
	}
	return strings.Join(words, " ")
}

func expect(t testing.TB, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s:\n got %s\nwant %s", what, text, want)
	}
}

// world is a World in memory. Its runs and updates are in the order in which they were made.
type world struct {
	t         testing.TB
	dags      map[string]*Dag
	runs      []*Run
	updates   []*Update
	holds     map[int][]Hold
	children  map[int]*Run // by the trigger_dag instance
	backfills map[int]time.Time
	lastID    int
}

// newWorld registers DAGs on the 1st of July.
func newWorld(t testing.TB, sources ...string) *world {
	w := &world{t: t, dags: map[string]*Dag{}, holds: map[int][]Hold{}, children: map[int]*Run{}, backfills: map[int]time.Time{}}
	for _, source := range sources {
		graph := compiled(t, source)
		history := timetable.NewHistory(graph.Timetable, july(1))
		w.dags[graph.Name] = &Dag{ID: w.newID(), Graph: graph, Active: true, RegisteredAt: july(1), History: history, Timetable: graph.Timetable.With(history)}
	}
	return w
}

func (w *world) newID() int {
	w.lastID++
	return w.lastID
}

// edit registers a new version of a DAG whose schedule has come as far as last.
func (w *world) edit(source string, last Interval, now time.Time) {
	graph := compiled(w.t, source)
	d := w.dags[graph.Name]
	d.History = d.History.Edited(timetable.Edit{Old: d.Graph.Timetable, New: graph.Timetable, Last: &last, Now: now})
	d.Graph, d.Timetable, d.LastInterval = graph, graph.Timetable.With(d.History), &last
}

// add makes a scheduled run, named like "up@3". Its tasks have succeeded if it has, and are otherwise in the state NONE
// unless words such as "load=FAILED" say otherwise.
func (w *world) add(dagName string, interval Interval, state api.RunState, states ...string) *Run {
	graph := w.dags[dagName].Graph
	run := &Run{RunFact: RunFact{ID: w.newID(), Name: dagName + "@" + short(interval.Start), Graph: graph, Kind: api.ScheduledRun, State: state,
		LogicalDate: interval.Start, Interval: interval, Started: state == api.RunRunning || state.Ended(), WaitsSince: interval.End, RunsSince: interval.End}}
	var instances []*Instance
	for _, task := range graph.Tasks {
		inst := &Instance{ID: w.newID(), Task: task, MapIndex: -1, State: api.None, Since: interval.End, TrySince: interval.End}
		if state == api.RunSuccess {
			inst.State = api.Success
		}
		for _, word := range states {
			if given, ok := strings.CutPrefix(word, task.Name+"="); ok {
				inst.State = api.TaskState(given)
				if given == "CANCELED" {
					inst.State, inst.Canceled = api.Skipped, true
				}
			}
		}
		instances = append(instances, inst)
	}
	run.Load(instances)
	w.runs = append(w.runs, run)
	return run
}

// updateA records an update of the dataset "a".
func (w *world) updateA(interval Interval) *Update {
	update := &Update{ID: w.newID(), URI: "a", Interval: interval, At: interval.End}
	w.updates = append(w.updates, update)
	return update
}

// describe writes a verdict as its step and what that consumes, or else as the causes of its wait.
func (w *world) describe(verdict Verdict) string {
	var words []string
	if verdict.Step == nil {
		for _, reason := range verdict.Reasons {
			about := cmp.Or(reason.Dag, reason.Dataset)
			if reason.Run != nil {
				about = reason.Run.Name
			} else if !reason.Interval.Start.IsZero() {
				about += " " + spans(reason.Interval)
			}
			words = append(words, strings.TrimSpace(string(reason.Cause)+" "+about))
		}
		return "waits: " + strings.Join(words, ", ")
	}
	for _, input := range verdict.Step.Inputs {
		if at := slices.IndexFunc(w.updates, func(u *Update) bool { return u.ID == input.UpdateID }); at >= 0 {
			words = append(words, spans(w.updates[at].Interval))
		} else if input.RunID == 0 {
			words = append(words, "with nothing before "+short(*input.PartialFrom))
		} else {
			words = append(words, strings.TrimSuffix(w.run(input.RunID).Name+"/"+input.Task, "/"))
		}
	}
	return strings.Join(append([]string{string(verdict.Step.To)}, words...), " ")
}

func (w *world) run(id int) *Run {
	return w.runs[slices.IndexFunc(w.runs, func(run *Run) bool { return run.ID == id })]
}

// taskT returns the instance of the task named "t".
func taskT(run *Run) *Instance { return run.Instances(run.Graph.Task("t"))[0] }

func (w *world) Dag(name string) *Dag { return w.dags[name] }

func (w *world) runsWhere(dagName string, keep func(*Run) bool) (newestFirst []*RunFact) {
	for _, run := range slices.Backward(w.runs) {
		if run.Graph.Name == dagName && keep(run) {
			newestFirst = append(newestFirst, &run.RunFact)
		}
	}
	return newestFirst
}

// greatest returns the first of the items whose time is the latest, or nil.
func greatest[T any](items []*T, timeOf func(*T) time.Time) *T {
	if len(items) == 0 {
		return nil
	}
	return slices.MaxFunc(items, func(a, b *T) int { return timeOf(a).Compare(timeOf(b)) })
}

func bearsOn(other, asked Interval) bool {
	return !other.End.Before(asked.Start) && (other.Instant() || !other.Start.After(asked.End))
}

func (w *world) RunsOver(dagName string, interval Interval) []*RunFact {
	return w.runsWhere(dagName, func(run *Run) bool { return bearsOn(run.Interval, interval) })
}

func (w *world) LatestRun(dagName string, endedBy time.Time) *RunFact {
	ended := w.runsWhere(dagName, func(run *Run) bool { return !run.Interval.End.After(endedBy) })
	return greatest(ended, func(run *RunFact) time.Time { return run.Interval.End })
}

func logicalDate(run *RunFact) time.Time { return run.LogicalDate }

func (w *world) RunAt(dagName string, date time.Time) *RunFact {
	return greatest(w.runsWhere(dagName, func(run *Run) bool { return run.LogicalDate.Equal(date) }), logicalDate)
}

func (w *world) RunBefore(dagName string, date time.Time) *RunFact {
	return greatest(w.runsWhere(dagName, func(run *Run) bool { return run.LogicalDate.Before(date) }), logicalDate)
}

func (w *world) Child(_ string, instanceID int) *RunFact {
	if child := w.children[instanceID]; child != nil {
		return &child.RunFact
	}
	return nil
}

func (w *world) states(runID int, task string, stateOf func(*Instance) api.TaskState) (states []api.TaskState) {
	run := w.run(runID)
	for _, inst := range run.Instances(run.Graph.Task(task)) {
		states = append(states, stateOf(inst))
	}
	slices.Sort(states)
	return slices.Compact(states)
}

func (w *world) States(runID int, task string) []api.TaskState {
	return w.states(runID, task, func(inst *Instance) api.TaskState { return CountsAs(inst.State, inst.Canceled) })
}

func (w *world) StoredStates(runID int, task string) []api.TaskState {
	return w.states(runID, task, func(inst *Instance) api.TaskState { return inst.State })
}

func (w *world) HasFailedTask(runID int) bool {
	return slices.ContainsFunc(w.run(runID).Graph.Tasks, func(task *dag.Task) bool {
		states := w.States(runID, task.Name)
		return slices.Contains(states, api.Failed) || slices.Contains(states, api.UpstreamFailed)
	})
}

func (w *world) updatesWhere(uri string, keep func(*Update) bool) (newestFirst []*Update) {
	for _, update := range slices.Backward(w.updates) {
		if update.URI == uri && keep(update) {
			newestFirst = append(newestFirst, update)
		}
	}
	return newestFirst
}

func (w *world) UpdatesOver(uri string, interval Interval) []*Update {
	return w.updatesWhere(uri, func(update *Update) bool { return bearsOn(update.Interval, interval) })
}

func (w *world) LatestUpdate(uri string, endedBy time.Time) *Update {
	ended := w.updatesWhere(uri, func(update *Update) bool { return !update.Interval.End.After(endedBy) })
	return greatest(ended, func(update *Update) time.Time { return update.Interval.End })
}

func (w *world) Producers(uri string) (names []string) {
	for name, d := range w.dags {
		if slices.ContainsFunc(d.Graph.Tasks, func(task *dag.Task) bool { return slices.Contains(task.Outlets, uri) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (w *world) Expect([]dag.Need) {}

func (w *world) Holds(runID int) []Hold { return w.holds[runID] }

func (w *world) BackfillStart(id int) time.Time { return w.backfills[id] }
