package plan

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// WaitedFor returns the link through which a task of this run, or with no name the run itself, waits for something
// in another run. redone tells which tasks of that run count, and updated which datasets each updates.
// It does not look at the state of either run.
func (r *RunFact) WaitedFor(w World, inst *Instance, source *RunFact, redone func(*dag.Task) bool, updated map[*dag.Task][]string) (api.LinkKind, bool) {
	among := func(names ...string) bool {
		return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool {
			return name == "" || slices.ContainsFunc(source.Graph.Members(name), redone)
		})
	}
	needs := r.Graph.Needs
	if inst != nil {
		needs = inst.Task.Needs
		if sensor := inst.Task.WaitFor; sensor != nil && sensor.Dag == source.Graph.Name && among(sensor.Tasks...) &&
			slices.ContainsFunc(r.sensedDates(inst), source.LogicalDate.Equal) {
			return api.SensorLink, true
		}
		if call := inst.Task.TriggerDag; call != nil && call.Wait && call.Dag == source.Graph.Name {
			if child := w.Child(call.Dag, inst.ID); child != nil && child.ID == source.ID {
				return api.SensorLink, true
			}
		}
	}
	for _, need := range needs {
		writes := func(task *dag.Task) bool { return slices.Contains(updated[task], need.Dataset) && redone(task) }
		if (need.Dag != source.Graph.Name || !among(need.Task)) && !slices.ContainsFunc(source.Graph.Tasks, writes) {
			continue
		}
		asked := r.Ask(w, need)
		covered := parts(source.Interval, source.Claims)
		if asked.Scheduled && asked.Period.Holds(source.Interval) || !asked.Scheduled && asked.Period.Instant() || (gaps{asked.Period}).helpedBy(covered) {
			return api.NeedsLink, true
		}
	}
	return "", false
}

// sensedDates returns the logical dates that a wait_for looks for.
func (r *RunFact) sensedDates(inst *Instance) []time.Time {
	if sensor := inst.Task.WaitFor; len(sensor.LogicalDates) == 0 {
		return []time.Time{r.LogicalDate.Add(-sensor.ExecutionDelta)}
	}
	return inst.Dates
}
