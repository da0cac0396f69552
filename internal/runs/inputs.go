package runs

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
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

// Begun holds, by run, the tasks that have an instance whose try stands or is under way.
type Begun map[int]map[string]bool

// BegunTasks reads which tasks of some runs have begun.
func (tx *Tx) BegunTasks(of ...*Run) (Begun, error) {
	begun := Begun{}
	for chunk := range slices.Chunk(of, store.Chunk) {
		var rows []*ent.TaskInstance
		if err := tx.DB.TaskInstance.Query().Where(taskinstance.RunIDIn(idsOf(chunk)...), facts.Begun).Unique(true).
			Select(taskinstance.FieldRunID, taskinstance.FieldTaskName).Scan(tx.Ctx, &rows); err != nil {
			return nil, fmt.Errorf("find the tasks of %s that have begun: %w", chunk[0].Name, err)
		}
		for _, row := range rows {
			if begun[row.RunID] == nil {
				begun[row.RunID] = map[string]bool{}
			}
			begun[row.RunID][row.TaskName] = true
		}
	}
	return begun, nil
}

// dropInputs forgets what some tasks consumed, but for those that have begun on it.
func (tx *Tx) dropInputs(run *Run, tasks []string, begun map[string]bool) error {
	for names := range slices.Chunk(slices.DeleteFunc(slices.Clone(tasks), func(name string) bool { return begun[name] }), store.Chunk) {
		if _, err := tx.Later.RunInput.Delete().Where(runinput.RunID(run.ID), runinput.TaskNameIn(names...)).Exec(tx.Ctx); err != nil {
			return fmt.Errorf("drop the inputs of %s: %w", run.Name, err)
		}
	}
	return nil
}

// replaceInputs gives a run an update in place of some of those that started it.
func (tx *Tx) replaceInputs(run *Run, inputIDs []int, update *ent.DataUpdate) error {
	if _, err := tx.Later.RunInput.Delete().Where(runinput.IDIn(inputIDs...)).Exec(tx.Ctx); err != nil {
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
			err = tx.Later.RunInput.Update().Where(input).SetUndone(true).Exec(tx.Ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
