package state

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/store"
)

// Dag is a DAG with its current graph.
type Dag struct {
	*ent.Dag
	Graph *dag.Graph
}

// Run is a run with the graph of its version. A transaction has one for each run.
type Run struct {
	*ent.DagRun
	Graph *dag.Graph

	dirty          bool
	storedRevision int
	ahead          map[string]int // the IDs of some instances that are to run soon, by task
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

// Dag returns a DAG that the caller has a permission for.
func (tx *Tx) Dag(name string, permission authz.Permission) (Dag, error) {
	if err := authz.Require(tx.ctx, permission, name); err != nil {
		return Dag{}, err
	}
	return tx.dag(name)
}

func (tx *Tx) dag(name string) (Dag, error) {
	found, err := tx.dagRow(name)
	if err != nil {
		return Dag{}, err
	}
	graph, err := tx.writer.state.Graphs.Get(tx.ctx, found.VersionID)
	return Dag{found, graph}, err
}

func (tx *Tx) dagRow(name string) (*ent.Dag, error) {
	if err := tx.readDags(name); err != nil {
		return nil, err
	}
	if found := tx.writer.dags[name]; found != nil {
		return found, nil
	}
	return nil, api.Errorf(api.NotFound, "DAG %q is not registered", name)
}

func (tx *Tx) readDags(names ...string) error {
	known := tx.writer.dags
	for chunk := range slices.Chunk(lacking(known, names), store.Chunk) {
		found, err := tx.DB.Dag.Query().Where(entdag.NameIn(chunk...)).All(tx.ctx)
		if err != nil {
			return fmt.Errorf("read DAGs: %w", err)
		}
		for _, d := range found {
			known[d.Name] = d
		}
	}
	return nil
}

func lacking[K comparable, V any](known map[K]*V, keys []K) (missing []K) {
	for _, key := range keys {
		if known[key] == nil {
			missing = append(missing, key)
		}
	}
	return missing
}

// Run returns a run that the caller has a permission for.
func (tx *Tx) Run(id int, permission authz.Permission) (*Run, error) {
	run, err := tx.run(id)
	if err != nil {
		return nil, err
	}
	return run, authz.Require(tx.ctx, permission, run.Graph.Name)
}

func (tx *Tx) run(id int) (*Run, error) {
	if run := tx.writer.runs[id]; run != nil {
		return run, nil
	}
	found, err := tx.DB.DagRun.Get(tx.ctx, id)
	if ent.IsNotFound(err) {
		return nil, api.Errorf(api.NotFound, "there is no run with ID %d", id)
	} else if err != nil {
		return nil, fmt.Errorf("read run %d: %w", id, err)
	}
	return tx.adoptRun(found)
}

// FindRuns returns the runs that match, oldest first.
func (tx *Tx) FindRuns(where ...predicate.DagRun) ([]*Run, error) {
	found, err := tx.DB.DagRun.Query().Where(where...).All(tx.ctx)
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

func (tx *Tx) readRuns(ids []int) error {
	missing := lacking(tx.writer.runs, ids)
	slices.Sort(missing)
	for chunk := range slices.Chunk(slices.Compact(missing), store.Chunk) {
		if _, err := tx.FindRuns(dagrun.IDIn(chunk...)); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) adoptRun(found *ent.DagRun) (*Run, error) {
	if run := tx.writer.runs[found.ID]; run != nil {
		return run, nil
	}
	graph, err := tx.writer.state.Graphs.Get(tx.ctx, found.VersionID)
	if err != nil {
		return nil, err
	}
	run := &Run{DagRun: found, Graph: graph, storedRevision: found.Revision}
	tx.writer.runs[run.ID], tx.usedRuns = run, append(tx.usedRuns, run)
	return run, nil
}

func (tx *Tx) saveRun(run *Run) {
	tx.touched++
	if !run.dirty {
		run.dirty, tx.dirtyRuns, tx.usedRuns = true, append(tx.dirtyRuns, run), append(tx.usedRuns, run)
	}
}

func (tx *Tx) save(in Instance) {
	tx.touched++
	if !in.dirty {
		in.dirty, tx.dirtyRows, tx.usedRows = true, append(tx.dirtyRows, in.row), append(tx.usedRows, in.row)
	}
	tx.post(in)
}

func (tx *Tx) instance(id int) (Instance, error) {
	found, err := tx.instances([]int{id})
	if err != nil {
		return Instance{}, err
	}
	if len(found) == 0 {
		return Instance{}, api.Errorf(api.NotFound, "there is no task instance with ID %d", id)
	}
	return found[0], nil
}

// instances returns those of the instances that exist, in the order given.
func (tx *Tx) instances(ids []int) ([]Instance, error) {
	known := tx.writer.instances
	for chunk := range slices.Chunk(lacking(known, ids), store.Chunk) {
		if _, err := tx.find(taskinstance.IDIn(chunk...)); err != nil {
			return nil, err
		}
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
	return tx.find(append(where, taskinstance.RunID(run.ID), taskinstance.Callback(""))...)
}

// instanceColumns leaves out rendered, which may be large, and which changes without an event.
var instanceColumns = slices.DeleteFunc(slices.Clone(taskinstance.Columns), func(c string) bool { return c == taskinstance.FieldRendered })

func (tx *Tx) find(where ...predicate.TaskInstance) ([]Instance, error) {
	found, err := tx.DB.TaskInstance.Query().Where(where...).Select(instanceColumns...).All(tx.ctx)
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
	r := tx.writer.instances[found.ID]
	if r == nil {
		r = &row{TaskInstance: found, storedState: found.State, storedTry: found.TryNumber}
		tx.writer.instances[r.ID], tx.usedRows = r, append(tx.usedRows, r)
	}
	return r
}

func (tx *Tx) withRuns(rows []*row) ([]Instance, error) {
	var missing []int
	for _, r := range rows {
		if tx.writer.runs[r.RunID] == nil {
			missing = append(missing, r.RunID)
		}
	}
	if err := tx.readRuns(missing); err != nil {
		return nil, err
	}
	instances := make([]Instance, 0, len(rows))
	for _, r := range rows {
		if run := tx.writer.runs[r.RunID]; run != nil {
			instances = append(instances, Instance{r, run, TaskOf(run.Graph, r.TaskInstance)})
		}
	}
	return instances, nil
}

// TaskOf returns what an instance runs: its task, a task made for its callback, or an empty one if the graph has lost it.
func TaskOf(graph *dag.Graph, ti *ent.TaskInstance) *dag.Task {
	if ti.Callback != "" {
		return callbackTask(graph, ti)
	}
	if task := graph.Task(ti.TaskName); task != nil {
		return task
	}
	return &dag.Task{Name: ti.TaskName}
}
