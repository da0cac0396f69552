package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/store"
)

// redone finds the inputs whose source has been cleared or written again since they were consumed.
// It gives each the ID of the update that replaces it, if there is one.
func (e *Explainer) redone(inputs []*ent.RunInput) map[int]int {
	newer, tasks := e.newerUpdates(inputs), e.clearedTasks(inputs)
	found := map[int]int{}
	for _, input := range inputs {
		consumer := e.run(input.RunID)
		if consumer == nil {
			continue
		}
		// A run keeps the updates that started it when it is cleared, but reads the data as it is by then.
		again := consumer.row.ClearedAt
		rereadAfter := func(at time.Time) bool { return input.Kind == api.DatasetLink && again != nil && again.After(at) }
		if update := newer[input.UpdateID]; update != nil {
			if !rereadAfter(update.At) {
				found[input.ID] = update.ID
			}
			continue
		}
		if !e.clearedSince(input) {
			continue
		}
		if began, ok := tasks[actorIn{input.SourceRunID, input.SourceTaskName}]; input.SourceTaskName == "" || ok && began.After(input.At) {
			found[input.ID] = 0
		}
	}
	return found
}

// clearedSince leaves out triggers: a child is run again with its parent task, or else was meant not to be.
func (e *Explainer) clearedSince(input *ent.RunInput) bool {
	source := e.run(input.SourceRunID)
	return source != nil && input.Kind != api.TriggerLink && source.row.ClearedAt != nil && source.row.ClearedAt.After(input.At)
}

type actorIn struct {
	run  int
	task string
}

// clearedTasks returns when the source tasks in cleared runs were last begun. One that is to run again counts as not yet begun.
func (e *Explainer) clearedTasks(inputs []*ent.RunInput) map[actorIn]time.Time {
	var runs []int
	for _, input := range inputs {
		if input.SourceTaskName != "" && e.clearedSince(input) {
			runs = append(runs, input.SourceRunID)
		}
	}
	began := map[actorIn]time.Time{}
	for _, row := range inChunks(e, distinct(runs), func(ids []int) ([]*ent.TaskInstance, error) {
		return e.DB.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), taskinstance.Callback("")).
			Select(taskinstance.FieldRunID, taskinstance.FieldTaskName, taskinstance.FieldState, taskinstance.FieldStartedAt, taskinstance.FieldEndedAt).All(e.ctx)
	}) {
		at := e.Now.Add(time.Hour)
		if row.State.Ended() {
			at = *cmp.Or(row.StartedAt, row.EndedAt, &time.Time{})
		}
		if key := (actorIn{row.RunID, row.TaskName}); at.After(began[key]) {
			began[key] = at
		}
	}
	return began
}

// newerUpdates finds, for the updates that were consumed, the latest that the same writer has since made for the same interval.
func (e *Explainer) newerUpdates(inputs []*ent.RunInput) map[int]*ent.DataUpdate {
	type likeness struct {
		dataset, dag int
		task         string
		start, end   int64
	}
	likenessOf := func(u *ent.DataUpdate, dagID int) likeness {
		return likeness{u.DatasetID, dagID, u.TaskName, u.DataIntervalStart.UnixMicro(), u.DataIntervalEnd.UnixMicro()}
	}
	var consumed []*ent.DataUpdate
	for _, input := range inputs {
		if update := input.Edges.DataUpdate; update != nil {
			consumed = append(consumed, update)
		}
	}
	latest := map[likeness]*ent.DataUpdate{}
	for chunk := range slices.Chunk(consumed, store.Chunk/2) {
		var datasets []int
		var ends []time.Time
		oldest := chunk[0].ID
		for _, u := range chunk {
			datasets, ends, oldest = append(datasets, u.DatasetID), append(ends, u.DataIntervalEnd), min(oldest, u.ID)
		}
		rows, err := e.DB.DataUpdate.Query().Where(dataupdate.DatasetIDIn(distinct(datasets)...), dataupdate.DataIntervalEndIn(ends...)).
			Select(updateColumns...).WithRun(func(q *ent.DagRunQuery) { q.Select(dagrun.FieldDagID) }).All(e.ctx)
		e.check(err)
		for _, u := range rows {
			dagID := 0
			if u.Edges.Run != nil {
				dagID = u.Edges.Run.DagID
			}
			if like := likenessOf(u, dagID); u.ID > oldest && (latest[like] == nil || u.ID > latest[like].ID) {
				latest[like] = u
			}
		}
	}
	newer := map[int]*ent.DataUpdate{}
	for _, u := range consumed {
		dagID := 0
		if r := e.run(u.RunID); r != nil {
			dagID = r.row.DagID
		}
		if last := latest[likenessOf(u, dagID)]; last != nil && last.ID > u.ID {
			newer[u.ID] = last
		}
	}
	return newer
}
