package runs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/sets"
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

	Name  string    // of a run that is named elsewhere: a tracked one, or one that a task asks for
	DueAt time.Time // of a tracked run
}

// draftRun is a run that is yet to be made.
type draftRun struct {
	RunSpec
	dag registry.Dag
}

// RunByKey returns the run of a DAG that has a key, or nil.
func (tx *Tx) RunByKey(d registry.Dag, key string) (*Run, error) {
	runs, err := tx.RunsByKeys(d, []string{key})
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

// RunsByKeys is RunByKey for many keys, in few queries.
func (tx *Tx) RunsByKeys(d registry.Dag, keys []string) ([]*Run, error) {
	drafts := make([]draftRun, len(keys))
	for i, key := range keys {
		drafts[i] = draftRun{RunSpec{Key: key}, d}
	}
	return tx.runsWithKeys(drafts)
}

const keysAtOnce = 100

// runsWithKeys returns, for each draft, the run that has its key, or nil.
func (tx *Tx) runsWithKeys(drafts []draftRun) ([]*Run, error) {
	type runKey struct {
		dagID int
		key   string
	}
	found := map[runKey]*Run{}
	for chunk := range slices.Chunk(drafts, keysAtOnce) {
		dags, keys := make([]int, len(chunk)), make([]string, len(chunk))
		for i, draft := range chunk {
			dags[i], keys[i] = draft.dag.ID, draft.Key
		}
		// There is usually one DAG or one key, and a long OR would keep SQLite from its index.
		runs, err := tx.FindRuns(dagrun.DagIDIn(sets.Distinct(dags)...), dagrun.KeyIn(sets.Distinct(keys)...))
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
func (tx *Tx) CreateRun(d registry.Dag, spec RunSpec) (*Run, error) {
	runs, err := tx.createRuns([]draftRun{{spec, d}})
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

var runInserter = store.NewInserter[ent.DagRun](dagrun.Table, "", dagrun.FieldID, dagrun.FieldDagID, dagrun.FieldVersionID, dagrun.FieldName,
	dagrun.FieldKey, dagrun.FieldKind, dagrun.FieldState, dagrun.FieldLogicalDate, dagrun.FieldDataIntervalStart, dagrun.FieldDataIntervalEnd,
	dagrun.FieldClaims, dagrun.FieldConf, dagrun.FieldDueAt, dagrun.FieldCreatedAt, dagrun.FieldCreatedBy, dagrun.FieldBackfillID)

// createRuns is CreateRun for many, in a few statements.
func (tx *Tx) createRuns(drafts []draftRun) ([]*Run, error) {
	rows := make([]*ent.DagRun, len(drafts))
	for i, draft := range drafts {
		rows[i] = tx.newRun(draft)
	}
	if err := runInserter.Insert(tx.Conn, rows...); err != nil {
		return nil, fmt.Errorf("make a run of %s: %w", drafts[0].dag.Name, err)
	}
	runs, instances := make([]*Run, len(rows)), make([][]*ent.TaskInstance, len(rows))
	for i, row := range rows {
		runs[i] = tx.remember(row, drafts[i].dag.Graph)
		instances[i] = firstInstances(runs[i])
	}
	if err := instanceInserter.Insert(tx.Conn, slices.Concat(instances...)...); err != nil {
		return nil, fmt.Errorf("make the task instances of %s: %w", drafts[0].dag.Name, err)
	}
	var deadlines []*ent.Deadline
	for i, run := range runs {
		e := run.StateEvent("")
		if run.Kind != api.BackfillRun && !run.DueAt.Before(drafts[i].dag.RegisteredAt) {
			deadlines, e.Detail.DueAt = newDeadlines(deadlines, run)
		}
		if len(instances[i]) > 0 && !run.Graph.TrackOnly {
			run.made = &plan.MadeRun{RunFact: *facts.Run(run.DagRun, run.Graph), FirstID: instances[i][0].ID}
			e.Fact = run.made
			tx.rememberAhead(run, instances[i])
		}
		tx.Emit(e)
	}
	if err := deadlineInserter.Insert(tx.Conn, deadlines...); err != nil {
		return nil, fmt.Errorf("set the deadlines of %s: %w", drafts[0].dag.Name, err)
	}
	return runs, nil
}

func (tx *Tx) newRun(draft draftRun) *ent.DagRun {
	stored := func(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
	run := &ent.DagRun{DagID: draft.dag.ID, VersionID: draft.dag.VersionID, Key: draft.Key, Kind: draft.Kind, State: api.RunQueued,
		Name: cmp.Or(draft.Name, RunName(draft.Kind, draft.LogicalDate)+draft.Suffix), LogicalDate: stored(draft.LogicalDate),
		DataIntervalStart: stored(draft.Interval.Start), DataIntervalEnd: stored(draft.Interval.End),
		Claims: draft.Claims, Conf: draft.Conf, DueAt: tx.Now, CreatedAt: tx.Now}
	if len(draft.dag.Graph.Needs) > 0 {
		run.State = api.RunWaiting
	}
	switch draft.Kind {
	case api.ScheduledRun:
		run.DueAt = run.DataIntervalEnd
	case api.ManualRun:
		run.CreatedBy = authz.Caller(tx.Ctx).Name
	case api.BackfillRun:
		run.BackfillID = draft.BackfillID
	case api.TrackedRun:
		run.DueAt = stored(draft.DueAt)
	}
	return run
}

func expandsAtOnce(task *dag.Task) bool { return task.Expand != nil && plan.Literal(task.Expand) }

// firstInstances returns the rows of the instances that a run is made with.
func firstInstances(run *Run) (rows []*ent.TaskInstance) {
	for _, task := range run.Graph.Tasks {
		items := plan.FirstItems(task)
		if len(items) == 0 {
			rows = append(rows, newInstance(run, task, -1, nil))
		}
		for index, item := range items {
			rows = append(rows, newInstance(run, task, index, item))
		}
	}
	return rows
}

func RunName(kind api.RunKind, logicalDate time.Time) string {
	return strings.ToLower(string(kind)) + "__" + logicalDate.UTC().Format("2006-01-02T15:04:05.999999-07:00")
}

var instanceInserter = store.NewInserter[ent.TaskInstance](taskinstance.Table, "",
	taskinstance.FieldID, taskinstance.FieldRunID, taskinstance.FieldTaskName, taskinstance.FieldMapIndex, taskinstance.FieldState, taskinstance.FieldDetail)

func newInstance(run *Run, task *dag.Task, index int, item json.RawMessage) *ent.TaskInstance {
	return &ent.TaskInstance{RunID: run.ID, TaskName: task.Name, MapIndex: index, State: api.None, Detail: api.InstanceDetail{Item: item}}
}

// RunForCallbacks returns the run that the callbacks of a dataset's miss belong to: the DAG's latest.
// A DAG that has had none, or that has no tasks, gets one for the purpose, which has failed already and holds nothing else.
func (tx *Tx) RunForCallbacks(d registry.Dag, miss string) (*Run, error) {
	latest, err := tx.DB.DagRun.Query().Where(dagrun.DagID(d.ID)).Order(ent.Desc(dagrun.FieldID)).First(tx.Ctx)
	if ent.MaskNotFound(err) != nil {
		return nil, err
	} else if latest != nil && len(d.Graph.Tasks) > 0 {
		return tx.adoptRun(latest)
	}
	name := fmt.Sprintf("%s__%d", RunName("freshness", tx.Now), tx.Head())
	made, err := tx.DB.DagRun.Create().SetDagID(d.ID).SetVersionID(d.VersionID).SetName(name).SetKey(name).SetKind(api.DatasetRun).
		SetState(api.RunFailed).SetError(commit.Storable(miss)).SetLogicalDate(tx.Now).SetDataIntervalStart(tx.Now).SetDataIntervalEnd(tx.Now).
		SetClaims([]plan.Interval{}).SetDueAt(tx.Now).SetCreatedAt(tx.Now).SetEndedAt(tx.Now).Save(tx.Ctx)
	if err != nil {
		return nil, fmt.Errorf("make a run for the callbacks of %s: %w", d.Name, err)
	}
	run, err := tx.adoptRun(made)
	if err == nil {
		tx.Emit(run.StateEvent(miss))
	}
	return run, err
}

var deadlineInserter = store.NewInserter[ent.Deadline](deadline.Table, "",
	deadline.FieldRunID, deadline.FieldTaskName, deadline.FieldAt)

// newDeadlines adds the rows of a new run's SLAs, each of which is deleted when it is met, and returns the earliest.
func newDeadlines(rows []*ent.Deadline, run *Run) (_ []*ent.Deadline, earliest time.Time) {
	add := func(task string, allowed time.Duration) {
		if allowed > 0 {
			at := run.Graph.Timetable.Deadline(run.DueAt, allowed)
			rows = append(rows, &ent.Deadline{RunID: run.ID, TaskName: task, At: at})
			if earliest.IsZero() || at.Before(earliest) {
				earliest = at
			}
		}
	}
	add("", run.Graph.SLA)
	for _, task := range run.Graph.Tasks {
		add(task.Name, task.SLA)
	}
	return rows, earliest
}

// maxConf bounds a run's conf.
const maxConf = 1 << 20

// Runnable refuses a DAG that cannot be given a run with this conf, and returns the conf as it is stored.
func Runnable(d registry.Dag, conf json.RawMessage) (json.RawMessage, error) {
	conf = bytes.TrimSpace(conf)
	if string(conf) == "null" || len(conf) == 0 {
		conf = nil
	}
	switch {
	case !d.Active:
		return nil, api.Errorf(api.Conflict, "DAG %s is not active, because its file was removed", d.Name)
	case d.Graph.TrackOnly:
		return nil, api.Errorf(api.Conflict, "DAG %s is track_only: it runs elsewhere", d.Name)
	case conf != nil && conf[0] != '{':
		return nil, api.Errorf(api.BadInput, "conf must be a JSON object")
	case len(conf) > maxConf:
		return nil, api.Errorf(api.LimitExceeded, "conf is larger than the limit of %d KiB", maxConf>>10)
	}
	if _, err := d.Graph.ResolveParams(conf); err != nil {
		problems, _ := errors.AsType[dag.ParamErrors](err)
		fields := map[string]string{}
		for name, problem := range problems {
			fields["conf."+name] = "it " + problem
		}
		return nil, api.InFields(fields, api.Errorf(api.BadInput, "%s", err))
	}
	return conf, nil
}
