package runs

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/store"
)

// checkInputs refuses a plan that rests on a run or an update which has been cleared or marked since it was read.
func (tx *Tx) checkInputs(inputs []api.Input) error {
	var runs, updates []int
	for _, input := range inputs {
		switch {
		case input.RunID == 0:
		case input.UpdateID == 0:
			runs = append(runs, input.RunID)
		default:
			updates = append(updates, input.UpdateID)
		}
	}
	if err := tx.LoadRuns(runs); err != nil {
		return err
	}
	for _, input := range inputs {
		if source := tx.runs[input.RunID]; input.RunID != 0 && input.UpdateID == 0 && (source == nil || source.Revision != input.Revision) {
			return commit.ErrStale
		}
	}
	for chunk := range slices.Chunk(updates, store.Chunk) {
		withdrawn, err := tx.DB.DataUpdate.Query().Where(dataupdate.IDIn(chunk...), dataupdate.WithdrawnAtNotNil()).Exist(tx.Ctx)
		if err != nil {
			return fmt.Errorf("check the updates of a plan: %w", err)
		}
		if withdrawn {
			return commit.ErrStale
		}
	}
	return nil
}

var inputInserter = store.NewInserter[ent.RunInput](runinput.Table, "",
	runinput.FieldRunID, runinput.FieldTaskName, runinput.FieldKind, runinput.FieldSourceRunID, runinput.FieldSourceTaskName, runinput.FieldUpdateID, runinput.FieldAt, runinput.FieldPartialFrom)

// consume records what a task, or with no name the run, has consumed. Where part of a run is cleared, what the rest
// consumed stays on record with its time, and so stays stale if it is.
func (tx *Tx) consume(run *Run, task string, inputs ...api.Input) error {
	if len(inputs) == 0 {
		return nil
	}
	known := map[api.Input]bool{}
	if run.ClearedAt != nil {
		rows, err := tx.DB.RunInput.Query().Where(runinput.RunID(run.ID), runinput.TaskName(task)).All(tx.Ctx)
		if err != nil {
			return fmt.Errorf("read the inputs of %s: %w", run.Name, err)
		}
		for _, row := range rows {
			known[api.Input{Kind: row.Kind, RunID: row.SourceRunID, Task: row.SourceTaskName, UpdateID: row.UpdateID}] = true
		}
	}
	var rows []*ent.RunInput
	for _, input := range inputs {
		if !known[api.Input{Kind: input.Kind, RunID: input.RunID, Task: input.Task, UpdateID: input.UpdateID}] {
			rows = append(rows, &ent.RunInput{RunID: run.ID, TaskName: task, Kind: input.Kind, SourceRunID: input.RunID, SourceTaskName: input.Task,
				UpdateID: input.UpdateID, At: tx.Now, PartialFrom: input.PartialFrom})
		}
	}
	if err := inputInserter.Insert(tx.Conn, rows...); err != nil {
		return fmt.Errorf("record the inputs of %s: %w", run.Name, err)
	}
	return tx.dropHolds(run, task, inputs)
}

// BegunTasks returns the tasks of a run that have an instance whose try stands or is under way.
func (tx *Tx) BegunTasks(run *Run) (map[string]bool, error) {
	names, err := tx.DB.TaskInstance.Query().Where(taskinstance.RunID(run.ID), facts.Begun).Unique(true).Select(taskinstance.FieldTaskName).Strings(tx.Ctx)
	if err != nil {
		return nil, fmt.Errorf("find the tasks of %s that have begun: %w", run.Name, err)
	}
	begun := make(map[string]bool, len(names))
	for _, name := range names {
		begun[name] = true
	}
	return begun, nil
}

// dropInputs forgets what some tasks consumed, but for those that have begun on it.
func (tx *Tx) dropInputs(run *Run, tasks []string, begun map[string]bool) error {
	for names := range slices.Chunk(slices.DeleteFunc(tasks, func(name string) bool { return begun[name] }), store.Chunk) {
		if _, err := tx.DB.RunInput.Delete().Where(runinput.RunID(run.ID), runinput.TaskNameIn(names...)).Exec(tx.Ctx); err != nil {
			return fmt.Errorf("drop the inputs of %s: %w", run.Name, err)
		}
	}
	return nil
}

// renewInputs readies a run in which no try stands to start afresh. Its needs will be judged again. In place of each
// withdrawn update that started it, it takes the one that has come since, or else is held until one does.
func (tx *Tx) renewInputs(run *Run) error {
	if len(run.Graph.Needs) > 0 {
		if _, err := tx.DB.RunInput.Delete().Where(runinput.RunID(run.ID), runinput.TaskName(""), runinput.KindEQ(api.NeedsLink)).Exec(tx.Ctx); err != nil {
			return fmt.Errorf("drop the inputs of %s: %w", run.Name, err)
		}
	}
	if !run.startedByUpdates() {
		return nil
	}
	inputs, err := tx.DB.RunInput.Query().Where(runinput.RunID(run.ID), runinput.KindEQ(api.DatasetLink), runinput.SourceRunIDNotNil()).
		WithDataUpdate(func(q *ent.DataUpdateQuery) { q.Where(dataupdate.WithdrawnAtNotNil()).WithDataset() }).Order(runinput.ByID()).All(tx.Ctx)
	if err != nil {
		return fmt.Errorf("read the inputs of %s: %w", run.Name, err)
	}
	var holds []*ent.Hold
	for _, input := range inputs {
		old := input.Edges.DataUpdate
		if old == nil {
			continue
		}
		next, err := tx.DB.DataUpdate.Query().Where(dataupdate.DatasetID(old.DatasetID), dataupdate.IDGT(old.ID), dataupdate.WithdrawnAtIsNil(),
			dataupdate.Or(dataupdate.And(dataupdate.RunID(old.RunID), dataupdate.TaskName(old.TaskName)), sameInterval(old))).
			Order(ent.Desc(dataupdate.FieldID)).First(tx.Ctx)
		if ent.IsNotFound(err) {
			writer, err := tx.nextWriter(old)
			if err != nil {
				return err
			}
			if writer != "" {
				holds = append(holds, &ent.Hold{RunID: run.ID, SourceRunID: old.RunID, SourceTaskName: writer})
			}
			continue
		}
		if err == nil {
			_, err = tx.datasets.TakePending(run.DagID, next.ID)
		}
		if err == nil {
			err = tx.replaceInputs(run, []int{input.ID}, next)
		}
		if err != nil {
			return fmt.Errorf("replace a withdrawn input of %s: %w", run.Name, err)
		}
	}
	return tx.Hold(holds)
}

// nextWriter returns the task that is to make a withdrawn update anew. Its run may have moved to a version in which that
// is another task, or none.
func (tx *Tx) nextWriter(update *ent.DataUpdate) (string, error) {
	run, err := tx.Run(update.RunID)
	if err != nil {
		return "", err
	}
	uris, err := tx.datasets.URIs(update.Edges.Dataset.URI)
	writes := func(task *dag.Task) bool {
		return slices.ContainsFunc(task.Outlets, func(uri string) bool { return slices.Contains(uris, uri) })
	}
	if same := run.Graph.Task(update.TaskName); same != nil && (update.CreatedBy != "" || writes(same)) {
		return same.Name, err
	}
	if at := slices.IndexFunc(run.Graph.Tasks, writes); at >= 0 {
		return run.Graph.Tasks[at].Name, err
	}
	return "", err
}

func sameInterval(update *ent.DataUpdate) predicate.DataUpdate {
	return dataupdate.And(dataupdate.DataIntervalStart(update.DataIntervalStart), dataupdate.DataIntervalEnd(update.DataIntervalEnd))
}

// replaceInputs gives a run an update in place of some of those that started it.
func (tx *Tx) replaceInputs(run *Run, inputIDs []int, update *ent.DataUpdate) error {
	if _, err := tx.DB.RunInput.Delete().Where(runinput.IDIn(inputIDs...)).Exec(tx.Ctx); err != nil {
		return fmt.Errorf("replace the inputs of %s: %w", run.Name, err)
	}
	run.common = nil
	return tx.consume(run, "", api.Input{Kind: api.DatasetLink, UpdateID: update.ID, RunID: update.RunID, Task: update.TaskName})
}

func (run *Run) startedByUpdates() bool {
	return run.Kind == api.DatasetRun || run.Graph.Match == dag.MatchInterval
}

// NoteReads records the other runs whose XComs a task read. One that has been cleared while the task ran is stale at once.
func (tx *Tx) NoteReads(in Instance, read []int) error {
	sources, err := tx.InstancesByID(read)
	if err != nil || in.Callback != "" {
		return err
	}
	since := func(at *time.Time) bool { return at != nil && in.StartedAt != nil && at.After(*in.StartedAt) }
	for _, source := range slices.DeleteFunc(sources, func(source Instance) bool { return source.RunID == in.RunID }) {
		input := runinput.And(runinput.RunID(in.RunID), runinput.TaskName(in.TaskName), runinput.KindEQ(api.XComLink),
			runinput.SourceRunID(source.RunID), runinput.SourceTaskName(source.TaskName))
		known, err := tx.DB.RunInput.Query().Where(input).Exist(tx.Ctx)
		if err == nil && !known {
			err = tx.consume(in.Run, in.TaskName, api.Input{Kind: api.XComLink, RunID: source.RunID, Task: source.TaskName})
		}
		if err == nil && since(source.Run.ClearedAt) && (!source.State.Ended() || since(source.EndedAt)) {
			err = tx.DB.RunInput.Update().Where(input).SetUndone(true).Exec(tx.Ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
