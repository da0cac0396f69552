package runs

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// Run is a run with the graph of its version. A transaction has one for each run.
type Run struct {
	*ent.DagRun
	Graph *dag.Graph

	dirty          bool
	storedRevision int
	ahead          map[string]int // the IDs of some instances that are to run soon, by task
	made           *plan.MadeRun  // if this server made it
	common         *api.Work      // what the work of all its tries has in common
}

type row struct {
	*ent.TaskInstance
	dirty       bool
	storedState api.TaskState
	storedTry   int
}

// Instance is a task instance with its run and its task.
type Instance struct {
	*row
	Run  *Run
	Task *dag.Task
}

// PermittedRun returns a run that the caller has a permission for.
func (tx *Tx) PermittedRun(id int, permission authz.Permission) (*Run, error) {
	run, err := tx.Run(id)
	if err != nil {
		return nil, err
	}
	return run, authz.Require(tx.Ctx, permission, run.Graph.Name)
}

func (tx *Tx) Run(id int) (*Run, error) {
	if run := tx.runs[id]; run != nil {
		return run, nil
	}
	found, err := tx.DB.DagRun.Get(tx.Ctx, id)
	if ent.IsNotFound(err) {
		return nil, api.Errorf(api.NotFound, "there is no run with ID %d", id)
	} else if err != nil {
		return nil, fmt.Errorf("read run %d: %w", id, err)
	}
	return tx.adoptRun(found)
}

// FindRuns returns the runs that match, oldest first.
func (tx *Tx) FindRuns(where ...predicate.DagRun) ([]*Run, error) {
	found, err := tx.DB.DagRun.Query().Where(where...).All(tx.Ctx)
	if err != nil {
		return nil, fmt.Errorf("read runs: %w", err)
	}
	slices.SortFunc(found, func(a, b *ent.DagRun) int { return a.ID - b.ID })
	runs := make([]*Run, 0, len(found))
	for _, one := range found {
		if run, err := tx.adoptRun(one); err == nil {
			runs = append(runs, run)
		} else if api.CodeOf(err) != api.InvalidDag {
			return nil, err
		}
	}
	return runs, nil
}

func (tx *Tx) LoadRuns(ids []int) error {
	missing := sets.Missing(tx.runs, ids)
	for chunk := range slices.Chunk(sets.Distinct(missing), store.Chunk) {
		if _, err := tx.FindRuns(dagrun.IDIn(chunk...)); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) adoptRun(found *ent.DagRun) (*Run, error) {
	if run := tx.runs[found.ID]; run != nil {
		return run, nil
	}
	graph, err := tx.graphs.Get(tx.Ctx, found.VersionID)
	if err != nil {
		return nil, err
	}
	return tx.remember(found, graph), nil
}

func (tx *Tx) remember(row *ent.DagRun, graph *dag.Graph) *Run {
	run := &Run{DagRun: row, Graph: graph, storedRevision: row.Revision}
	tx.runs[run.ID], tx.usedRuns = run, append(tx.usedRuns, run)
	return run
}

func (tx *Tx) SaveRun(run *Run) {
	tx.Touch()
	if !run.dirty {
		run.dirty, tx.dirtyRuns, tx.usedRuns = true, append(tx.dirtyRuns, run), append(tx.usedRuns, run)
	}
}

func (tx *Tx) Save(in Instance) {
	tx.Touch()
	if !in.dirty {
		in.dirty, tx.dirtyRows, tx.usedRows = true, append(tx.dirtyRows, in.row), append(tx.usedRows, in.row)
	}
	tx.post(in)
}

func (tx *Tx) Instance(id int) (Instance, error) {
	found, err := tx.InstancesByID([]int{id})
	if err != nil {
		return Instance{}, err
	}
	if len(found) == 0 {
		return Instance{}, api.Errorf(api.NotFound, "there is no task instance with ID %d", id)
	}
	return found[0], nil
}

// InstancesByID returns those of the instances that exist, in the order given.
func (tx *Tx) InstancesByID(ids []int) ([]Instance, error) {
	known := tx.instances
	for missing := sets.Distinct(sets.Missing(known, ids)); len(missing) > 0; {
		count := min(len(missing), store.Chunk)
		where := taskinstance.IDIn(missing[:count]...)
		if first, last := missing[0], missing[len(missing)-1]; len(missing) > 32 && last-first < 2*len(missing) { // close together
			count, where = len(missing), taskinstance.And(taskinstance.IDGTE(first), taskinstance.IDLTE(last))
		}
		if _, err := tx.FindInstances(where); err != nil {
			return nil, err
		}
		missing = missing[count:]
	}
	rows := make([]*row, 0, len(ids))
	for _, id := range ids {
		if r := known[id]; r != nil {
			rows = append(rows, r)
		}
	}
	return tx.withRuns(rows)
}

// Instances returns those of a run's task instances that match, callbacks aside, in the order that they were made.
func (tx *Tx) Instances(run *Run, where ...predicate.TaskInstance) ([]Instance, error) {
	return tx.FindInstances(append(where, taskinstance.RunID(run.ID), taskinstance.Callback(""))...)
}

// instanceColumns leaves out rendered, which may be large, and which changes without an event.
var instanceColumns = slices.DeleteFunc(slices.Clone(taskinstance.Columns), func(c string) bool { return c == taskinstance.FieldRendered })

func (tx *Tx) FindInstances(where ...predicate.TaskInstance) ([]Instance, error) {
	return tx.QueryInstances(tx.DB.TaskInstance.Query().Where(where...))
}

// QueryInstances returns the instances that a query finds, in the order that they were made.
func (tx *Tx) QueryInstances(query *ent.TaskInstanceQuery) ([]Instance, error) {
	found, err := query.Select(instanceColumns...).All(tx.Ctx)
	if err != nil {
		return nil, fmt.Errorf("read task instances: %w", err)
	}
	slices.SortFunc(found, func(a, b *ent.TaskInstance) int { return a.ID - b.ID })
	rows := make([]*row, len(found))
	for i, one := range found {
		rows[i] = tx.adopt(one)
	}
	return tx.withRuns(rows)
}

func (tx *Tx) adopt(found *ent.TaskInstance) *row {
	r := tx.instances[found.ID]
	if r == nil {
		r = &row{TaskInstance: found, storedState: found.State, storedTry: found.TryNumber}
		if tx.Conn != nil { // one that only reads may go through a great many
			tx.instances[r.ID], tx.usedRows = r, append(tx.usedRows, r)
		}
	}
	return r
}

func (tx *Tx) withRuns(rows []*row) ([]Instance, error) {
	var missing []int
	for _, r := range rows {
		if tx.runs[r.RunID] == nil {
			missing = append(missing, r.RunID)
		}
	}
	if err := tx.LoadRuns(missing); err != nil {
		return nil, err
	}
	instances := make([]Instance, 0, len(rows))
	for _, r := range rows {
		if run := tx.runs[r.RunID]; run != nil {
			instances = append(instances, Instance{r, run, facts.TaskOf(run.Graph, r.TaskInstance)})
		}
	}
	return instances, nil
}

// LoadedRun returns a run that readRuns has found, or nil.
func (tx *Tx) LoadedRun(id int) *Run { return tx.runs[id] }

// Found is false for the zero Instance, which stands for none.
func (in Instance) Found() bool { return in.row != nil }
