package state

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// RunSpec describes a run to make.
type RunSpec struct {
	Kind        api.RunKind
	Key         string
	Suffix      string // tells its name from those of other runs with its logical date
	LogicalDate time.Time
	Interval    plan.Interval
	Claims      []plan.Interval
	Conf        json.RawMessage
	BackfillID  int

	Name  string    // of a tracked run, which is named elsewhere
	DueAt time.Time // likewise
}

// draftRun is a run that is yet to be made.
type draftRun struct {
	RunSpec
	dag Dag
}

// RunByKey returns the run of a DAG that has a key, or nil.
func (tx *Tx) RunByKey(d Dag, key string) (*Run, error) {
	runs, err := tx.runsWithKeys([]draftRun{{RunSpec{Key: key}, d}})
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

// runsWithKeys returns, for each draft, the run that has its key, or nil.
func (tx *Tx) runsWithKeys(drafts []draftRun) ([]*Run, error) {
	type runKey struct {
		dagID int
		key   string
	}
	found := map[runKey]*Run{}
	for chunk := range slices.Chunk(drafts, tx.Conn.BulkRows()) {
		matches := make([]predicate.DagRun, len(chunk))
		for i, draft := range chunk {
			matches[i] = dagrun.And(dagrun.DagID(draft.dag.ID), dagrun.Key(draft.Key))
		}
		runs, err := tx.FindRuns(dagrun.Or(matches...))
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			found[runKey{run.DagID, run.Key}] = run
		}
	}
	runs := make([]*Run, len(drafts))
	for i, draft := range drafts {
		runs[i] = found[runKey{draft.dag.ID, draft.Key}]
	}
	return runs, nil
}

// CreateRun makes a run of a DAG's current version, with its task instances and its deadlines. Its key must be free.
func (tx *Tx) CreateRun(d Dag, spec RunSpec) (*Run, error) {
	runs, err := tx.createRuns([]draftRun{{spec, d}})
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

// createRuns is CreateRun for many, in a few statements.
func (tx *Tx) createRuns(drafts []draftRun) (runs []*Run, _ error) {
	for chunk := range slices.Chunk(drafts, tx.Conn.BulkRows()) {
		rows, err := tx.DB.DagRun.MapCreateBulk(chunk, func(create *ent.DagRunCreate, i int) { tx.fillRun(create, chunk[i]) }).Save(tx.ctx)
		if err != nil {
			return nil, fmt.Errorf("make a run of %s: %w", chunk[0].dag.Name, err)
		}
		var instances []*ent.TaskInstance
		var deadlines []*ent.Deadline
		for i, made := range rows {
			run, err := tx.adoptRun(made)
			if err != nil {
				return nil, err
			}
			runs, instances = append(runs, run), firstInstances(instances, run)
			e := run.stateEvent("")
			if run.Kind != api.BackfillRun && !run.DueAt.Before(chunk[i].dag.RegisteredAt) {
				deadlines, e.Detail.DueAt = newDeadlines(deadlines, run)
			}
			tx.Emit(e)
		}
		if err := instanceInserter.Insert(tx.Conn, instances...); err != nil {
			return nil, fmt.Errorf("make the task instances of %s: %w", chunk[0].dag.Name, err)
		}
		if err := deadlineInserter.Insert(tx.Conn, deadlines...); err != nil {
			return nil, fmt.Errorf("set the deadlines of %s: %w", chunk[0].dag.Name, err)
		}
	}
	return runs, nil
}

func (tx *Tx) fillRun(create *ent.DagRunCreate, draft draftRun) {
	state, due := api.RunQueued, tx.Now
	if len(draft.dag.Graph.Needs) > 0 {
		state = api.RunWaiting
	}
	switch draft.Kind {
	case api.ScheduledRun:
		due = draft.Interval.End
	case api.ManualRun:
		create.SetCreatedBy(authz.Caller(tx.ctx).Name)
	case api.BackfillRun:
		create.SetBackfillID(draft.BackfillID)
	case api.TrackedRun:
		due = draft.DueAt
	}
	if draft.Claims != nil {
		create.SetClaims(draft.Claims)
	}
	if draft.Conf != nil {
		create.SetConf(draft.Conf)
	}
	create.SetDagID(draft.dag.ID).SetVersionID(draft.dag.VersionID).SetKey(draft.Key).SetKind(draft.Kind).SetState(state).
		SetName(cmp.Or(draft.Name, runName(draft.Kind, draft.LogicalDate)+draft.Suffix)).SetLogicalDate(draft.LogicalDate.UTC()).
		SetDataIntervalStart(draft.Interval.Start.UTC()).SetDataIntervalEnd(draft.Interval.End.UTC()).SetDueAt(due).SetCreatedAt(tx.Now)
}

func expandsAtOnce(task *dag.Task) bool { return task.Expand != nil && plan.Literal(task.Expand) }

// firstInstances adds the rows of the instances that a run is made with.
func firstInstances(rows []*ent.TaskInstance, run *Run) []*ent.TaskInstance {
	for _, task := range run.Graph.Tasks {
		var items []json.RawMessage
		if expandsAtOnce(task) {
			items, _ = plan.Items(task.Expand, nil) // a fault shows when the scheduler expands it
		}
		if len(items) == 0 {
			rows = append(rows, newInstance(run, task, -1, nil))
		}
		for index, item := range items {
			rows = append(rows, newInstance(run, task, index, item))
		}
	}
	return rows
}

func runName(kind api.RunKind, logicalDate time.Time) string {
	return strings.ToLower(string(kind)) + "__" + logicalDate.UTC().Format("2006-01-02T15:04:05.999999-07:00")
}

var instanceInserter = store.NewInserter[ent.TaskInstance](taskinstance.Table, "",
	taskinstance.FieldRunID, taskinstance.FieldTaskName, taskinstance.FieldMapIndex, taskinstance.FieldState, taskinstance.FieldDetail)

func newInstance(run *Run, task *dag.Task, index int, item json.RawMessage) *ent.TaskInstance {
	return &ent.TaskInstance{RunID: run.ID, TaskName: task.Name, MapIndex: index, State: api.None, Detail: api.InstanceDetail{Item: item}}
}
