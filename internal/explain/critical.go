package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// maxPath is the most steps of a critical path. A longer one loses its beginning.
const maxPath = 2000

// stop is a task instance on a path.
type stop struct {
	*ent.TaskInstance
	run  *run
	task *dag.Task
}

func (e *Explainer) stops(r *run, tasks ...*dag.Task) (found []stop) {
	for _, task := range tasks {
		for _, inst := range e.load(r).Instances(task) {
			found = append(found, stop{r.rows[inst.ID], r, task})
		}
	}
	return found
}

// lastEnded returns, of the stops that had ended by a moment, the one that did so last; of two at once, the later in its DAG.
func lastEnded(stops []stop, by time.Time) (last *stop) {
	for i, s := range stops {
		if s.State.Ended() && s.State != api.Removed && s.EndedAt != nil && !s.EndedAt.After(by) && (last == nil || !s.EndedAt.Before(*last.EndedAt)) {
			last = &stops[i]
		}
	}
	return last
}

var never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// CriticalPath lists, earliest first, the task instances that decided when a run ended: each is the last to end of those
// that the next one waited for. It goes by what was consumed, and stops at a result that has been redone since.
func (e *Explainer) CriticalPath(runID int) ([]*PathStep, error) {
	r := e.visibleRun(runID)
	if r == nil {
		return nil, cmp.Or(e.failure(), error(api.Errorf(api.NotFound, "there is no run with ID %d", runID)))
	}
	var path []stop
	var links []*api.LinkKind
	seen := map[int]bool{}
	for at := e.lastStop(r); at != nil && !seen[at.ID] && len(path) < maxPath; {
		seen[at.ID], path = true, append(path, *at)
		var link *api.LinkKind
		at, link = e.waitedFor(*at, false, seen)
		links = append(links, link)
	}
	slices.Reverse(path)
	slices.Reverse(links)
	instances := make([]*ent.TaskInstance, len(path))
	for i, s := range path {
		instances[i] = s.TaskInstance
	}
	tries := e.world.EndedTries(instances)
	steps := make([]*PathStep, len(path))
	for i, s := range path {
		step := &PathStep{DagName: s.run.Graph.Name, RunID: s.RunID, RunName: s.run.Name, TaskName: s.TaskName, MapIndex: s.MapIndex, TaskInstanceID: s.ID,
			State: s.State, ReadyAt: s.run.row.CreatedAt, StartedAt: s.StartedAt}
		end := e.Now
		if s.State.Ended() && s.EndedAt != nil {
			end, step.EndedAt = *s.EndedAt, s.EndedAt
		}
		if i > 0 {
			step.ReadyAt, step.Link = *path[i-1].EndedAt, links[i]
		} else if !s.run.WaitsSince.After(*cmp.Or(s.StartedAt, &end)) {
			step.ReadyAt = s.run.WaitsSince
		}
		ran := s.ran(tries[s.ID], step.ReadyAt, end)
		step.RunningSeconds, step.WaitingSeconds = ran.Seconds(), max(end.Sub(step.ReadyAt)-ran, 0).Seconds()
		steps[i] = step
	}
	return steps, e.failure()
}

// lastStop returns the instance that ended last or, while the run goes on, the one that has been under way longest.
func (e *Explainer) lastStop(r *run) *stop {
	all := e.stops(r, r.Graph.Tasks...)
	open := slices.DeleteFunc(slices.Clone(all), func(s stop) bool { return s.State.Ended() || r.State.Ended() })
	if len(open) == 0 {
		return lastEnded(all, never)
	}
	since := func(s stop) time.Time { return *cmp.Or(s.StartedAt, s.ScheduledAt, &never) }
	return new(slices.MinFunc(open, func(a, b stop) int { return since(a).Compare(since(b)) }))
}

// waitedFor returns the last to end of what an instance waited for, and the link to it if that is in another run.
// With toStart, it leaves out what the instance waited for once it had begun.
func (e *Explainer) waitedFor(s stop, toStart bool, seen map[int]bool) (last *stop, link *api.LinkKind) {
	began, ended := *cmp.Or(s.StartedAt, s.EndedAt, &never), *cmp.Or(s.EndedAt, &never)
	consider := func(other *stop, kind *api.LinkKind) {
		if other != nil && !seen[other.ID] && (last == nil || other.EndedAt.After(*last.EndedAt)) {
			last, link = other, kind
		}
	}
	var before []stop
	for _, inst := range s.run.Upstream(s.run.Instance(s.ID)) {
		before = append(before, stop{s.run.rows[inst.ID], s.run, inst.Task})
	}
	consider(lastEnded(before, began), nil)
	// What had ended before the run was due held nothing up, unless it is what started the run.
	sinceDue := func(other *stop) *stop {
		if other == nil || !other.EndedAt.After(s.run.row.DueAt) {
			return nil
		}
		return other
	}
	if s.task.DependsOnPast {
		if fact := e.world.RunBefore(s.run.Graph.Name, s.run.LogicalDate); fact != nil && e.run(fact.ID) != nil {
			consider(sinceDue(lastEnded(e.stops(e.run(fact.ID), fact.Graph.Members(s.TaskName)...), began)), nil)
		}
	}
	for _, in := range e.inputsOf(s.run) {
		source := e.visibleRun(in.SourceRunID)
		if source == nil || in.TaskName != "" && in.TaskName != s.TaskName || in.Kind == api.XComLink || in.Kind == api.SensorLink && toStart {
			continue
		}
		tasks := source.Graph.Tasks
		if in.SourceTaskName != "" {
			tasks = source.Graph.Members(in.SourceTaskName)
		}
		switch stops := e.stops(source, tasks...); in.Kind {
		case api.TriggerLink:
			consider(e.starter(stops, s.run, began, seen), &in.Kind)
		case api.DatasetLink:
			consider(lastEnded(stops, began), &in.Kind)
		case api.SensorLink:
			consider(sinceDue(lastEnded(stops, ended)), &in.Kind)
		default:
			consider(sinceDue(lastEnded(stops, began)), &in.Kind)
		}
	}
	return last, link
}

// starter returns the trigger_dag instance that started a child. One that went on to wait for the child comes after it
// on the path, so what it had waited for itself stands in its place.
func (e *Explainer) starter(calls []stop, child *run, began time.Time, seen map[int]bool) *stop {
	at := slices.IndexFunc(calls, func(s stop) bool { return facts.ChildKey(s.ID) == child.row.Key })
	if at < 0 {
		return lastEnded(calls, began)
	}
	if call := calls[at]; call.task.TriggerDag != nil && call.task.TriggerDag.Wait {
		before, _ := e.waitedFor(call, true, seen)
		return before
	}
	return lastEnded(calls[at:at+1], began)
}

func (e *Explainer) inputsOf(r *run) []*ent.RunInput {
	type inputsOf int
	return once(e, inputsOf(r.ID), func() ([]*ent.RunInput, error) {
		inputs, err := e.DB.RunInput.Query().Where(runinput.RunID(r.ID)).Order(runinput.ByID()).Limit(maxEdges).All(e.ctx)
		for _, in := range inputs {
			e.expect(in.SourceRunID)
		}
		for _, in := range inputs { // so that their instances are read together
			if source := e.visibleRun(in.SourceRunID); source != nil {
				e.unloaded = append(e.unloaded, source)
			}
		}
		return inputs, err
	})
}

// ran adds up the time between two moments in which an instance's tries ran. A task that only watches for something never runs.
func (s stop) ran(tries []plan.Interval, from, to time.Time) (total time.Duration) {
	if s.task.WaitFor != nil || s.task.TriggerDag != nil || s.task.Pokes() {
		return 0
	}
	if s.StartedAt != nil {
		tries = append(tries, plan.Interval{Start: *s.StartedAt, End: *cmp.Or(s.EndedAt, &to)})
	}
	for _, one := range tries {
		total += max(min(one.End.Sub(from), to.Sub(from))-max(one.Start.Sub(from), 0), 0)
	}
	return total
}
