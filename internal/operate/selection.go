package operate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/runs"
)

// canceledAfter returns the instances that are brought back when some others of their run are cleared or marked: those after
// them that a cancel skipped. Making good a canceled instance also brings back those that have since failed for want of it.
func canceledAfter(chosen, all []runs.Instance) []runs.Instance {
	if len(chosen) == len(all) || !slices.ContainsFunc(all, runs.Instance.Canceled) {
		return nil
	}
	// Within a mapped group an item leads only to its own, so each group is followed apart.
	type item struct {
		group *dag.Expansion
		index int
	}
	ids, items, byGroup := map[int]bool{}, map[item]bool{}, map[*dag.Expansion][]*dag.Task{}
	for _, in := range chosen {
		ids[in.ID], items[item{in.Task.Expand, in.MapIndex}] = true, true
		byGroup[in.Task.Expand] = append(byGroup[in.Task.Expand], in.Task)
	}
	after, itemAfter := map[*dag.Task]bool{}, map[*dag.Task]bool{}
	for group, tasks := range byGroup {
		for _, task := range plan.Descendants(tasks...) {
			if group != nil && task.Expand == group && !items[item{group, -1}] {
				itemAfter[task] = true
			} else {
				after[task] = true
			}
		}
	}
	madeGood := slices.ContainsFunc(chosen, runs.Instance.Canceled)
	back := withTheirSetups(all, func(in runs.Instance) bool {
		undone := in.State == api.Skipped && in.Canceled() || in.State == api.UpstreamFailed && madeGood
		return undone && !ids[in.ID] && (after[in.Task] || itemAfter[in.Task] && (in.MapIndex < 0 || items[item{in.Task.Expand, in.MapIndex}]))
	})
	return slices.DeleteFunc(back, func(in runs.Instance) bool { return ids[in.ID] })
}

// maxCleared is the most task instances that one request may clear or mark.
const maxCleared = 250_000

var errTooMany = api.Errorf(api.LimitExceeded, "this would touch more than the limit of %d task instances: narrow it, or use a backfill", maxCleared)

// Selection picks task instances, starting from one run.
type Selection struct {
	RunID                int
	Tasks                []string // tasks or groups; nil is the whole run
	MapIndexes           []int    // narrows the tasks named, if they are mapped
	Upstream, Downstream bool
	Past, Future         bool // the same tasks in the DAG's runs with earlier or later logical dates

	failedOnly bool
}

// selected is the part of one run that a request touches.
type selected struct {
	kept      []int // as in part
	run       *runs.Run
	whole     bool
	instances []runs.Instance

	holds    []*ent.Hold // on the producers that are cleared with it
	onlyWait []int
}

// selectRuns resolves a selection, and gives take each run's part with all of that run's instances.
// withScope adds the setups and teardowns that the tasks rely on,
// and the tasks after them that a cancel skipped.
func (tx *Tx) selectRuns(s Selection, withScope bool, take func(*selected, []runs.Instance)) error {
	first, err := tx.runs.PermittedRun(s.RunID, authz.Operate)
	if err != nil {
		return err
	}
	if err := tx.checkRunsFree(first); err != nil {
		return err
	}
	if first.Graph.TrackOnly {
		return api.Errorf(api.Conflict, "DAG %s is track_only: it runs elsewhere", first.Graph.Name)
	}
	early := func(run *runs.Run) bool { return run.Void() && run.DataIntervalEnd.After(tx.Now) }
	if early(first) {
		return api.Errorf(api.Conflict, "run %s was made by a clock that was ahead, and its interval does not end until %s: it runs again by itself when it is due",
			first.Name, first.DataIntervalEnd.In(first.Graph.Timetable.Location).Format(time.RFC3339))
	}
	for _, name := range s.Tasks {
		if first.Graph.Members(name) == nil {
			return api.Errorf(api.NotFound, "run %s of %s has no task or group %q", first.Name, first.Graph.Name, name)
		}
	}
	found := []*runs.Run{first}
	if s.Past || s.Future {
		query := tx.DB.DagRun.Query().Where(dagrun.DagID(first.DagID))
		if !s.Past {
			query.Where(dagrun.LogicalDateGTE(first.LogicalDate))
		}
		if !s.Future {
			query.Where(dagrun.LogicalDateLTE(first.LogicalDate))
		}
		if s.failedOnly {
			query.Where(dagrun.HasTaskInstancesWith(facts.CountsAsFailed))
		}
		ids, err := query.Order(dagrun.ByLogicalDate(), dagrun.ByID()).Limit(min(maxCleared, tx.mayRead/runWeight) + 1).IDs(tx.Ctx)
		if err == nil && len(ids) > maxCleared {
			err = errTooMany
		}
		if err == nil {
			err = tx.spend(len(ids) * runWeight)
		}
		if err == nil {
			err = tx.runs.LoadRuns(ids)
		}
		if err != nil {
			return err
		}
		found = nil
		for _, id := range ids {
			if run := tx.runs.LoadedRun(id); run != nil && !early(run) {
				found = append(found, run)
			}
		}
	}
	if err := tx.checkRunsFree(found...); err != nil {
		return err
	}
	count := 0
	return tx.withInstances(found, func(run *runs.Run, all []runs.Instance) error {
		instances := those(all, s.within(run.Graph, withScope))
		if s.failedOnly {
			instances = withTheirSetups(instances, runs.Instance.CountsAsFailed)
		}
		if withScope {
			instances = append(instances, canceledAfter(instances, all)...)
		}
		count += len(instances)
		if count > maxCleared {
			return errTooMany
		}
		take(&selected{run: run, whole: s.Tasks == nil && !s.failedOnly, instances: instances}, all)
		return nil
	})
}

// spend counts what a plan looks at, and ends one that is too large to be made inside the writer.
func (tx *Tx) spend(instances int) error {
	tx.mayRead -= instances
	if tx.mayRead < 0 {
		return errLarge
	}
	return nil
}

// withInstances gives use each of some runs with its task instances, which it reads for many at once.
func (tx *Tx) withInstances(all []*runs.Run, use func(*runs.Run, []runs.Instance) error) error {
	const runsAtOnce = 100
	for chunk := range slices.Chunk(all, runsAtOnce) {
		ids := make([]int, len(chunk))
		for i, run := range chunk {
			ids[i] = run.ID
		}
		found, err := tx.runs.QueryInstances(tx.DB.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), taskinstance.Callback("")).Limit(tx.mayRead + 1))
		if err := cmp.Or(err, tx.spend(len(found))); err != nil {
			return err
		}
		byRun := map[int][]runs.Instance{}
		for _, in := range found {
			byRun[in.RunID] = append(byRun[in.RunID], in)
		}
		for _, run := range chunk {
			if err := use(run, byRun[run.ID]); err != nil {
				return err
			}
		}
	}
	return nil
}

// within returns the test of whether an instance is selected in a run of this graph.
func (s Selection) within(graph *dag.Graph, withScope bool) func(runs.Instance) bool {
	if s.Tasks == nil {
		return func(runs.Instance) bool { return true }
	}
	var named []*dag.Task
	for _, name := range s.Tasks {
		named = append(named, graph.Members(name)...)
	}
	tasks := slices.Clone(named)
	if s.Upstream {
		tasks = append(tasks, plan.Ancestors(named...)...)
	}
	if s.Downstream {
		tasks = append(tasks, plan.Descendants(named...)...)
	}
	if withScope {
		tasks = withSetups(tasks)
	}
	wanted, narrowed := map[string]bool{}, map[*dag.Expansion]bool{}
	for _, task := range tasks {
		wanted[task.Name] = true
	}
	for _, task := range named {
		narrowed[task.Expand] = task.Expand != nil && s.MapIndexes != nil
	}
	return func(in runs.Instance) bool {
		return wanted[in.TaskName] && (!narrowed[in.Task.Expand] || slices.Contains(s.MapIndexes, in.MapIndex))
	}
}

func withSetups(tasks []*dag.Task) []*dag.Task {
	for _, task := range tasks {
		tasks = append(append(tasks, task.Setups...), task.Teardowns...)
	}
	return tasks
}

// those returns the instances that pass a test, but for the removed.
func those(instances []runs.Instance, test func(runs.Instance) bool) (passed []runs.Instance) {
	for _, in := range instances {
		if in.State != api.Removed && test(in) {
			passed = append(passed, in)
		}
	}
	return passed
}

// withTheirSetups returns the instances that pass a test. Teardowns that have run are kept with their setups,
// so that a task which runs again finds what it needs.
func withTheirSetups(instances []runs.Instance, test func(runs.Instance) bool) []runs.Instance {
	scope := map[*dag.Task]bool{}
	for _, in := range instances {
		if test(in) && len(in.Task.Teardowns) > 0 {
			for _, task := range slices.Concat(in.Task.Setups, in.Task.Teardowns) {
				scope[task] = true
			}
		}
	}
	return those(instances, func(in runs.Instance) bool { return test(in) || scope[in.Task] })
}

func (part *selected) describe() string {
	if part.whole {
		return part.run.Name
	}
	return fmt.Sprintf("%s %v", part.run.Name, runs.TaskNames(part.instances))
}
