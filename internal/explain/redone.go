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
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/store"
)

// standing is what has become of an input's source.
type standing struct {
	stale       bool // it has been cleared or written again since it was consumed
	newerUpdate int  // the update that has taken its place, if one has
	reread      bool // it has been written again, but the consumer has run again since
	repeat      bool // what was consumed was itself made anew: by a run that had been cleared, or for an interval that had an update
}

// standings returns that of each input, by its ID.
func (e *Explainer) standings(inputs []*ent.RunInput) map[int]standing {
	newer, repeats := e.rewrittenUpdates(inputs)
	began := e.firstStarts(inputs, newer)
	found := make(map[int]standing, len(inputs))
	for _, input := range inputs {
		consumer, source := e.run(input.RunID), e.run(input.SourceRunID)
		if consumer == nil {
			continue
		}
		one := standing{stale: input.Undone, repeat: repeats[input.UpdateID] || source != nil && source.Cleared}
		if update := newer[input.UpdateID]; update != nil {
			// A run keeps the updates that started it when it is cleared, but its tasks read the data as it is by then.
			// A withdrawn one is replaced by a whole clear, so no time of day, which a wrong clock may have given, has a say.
			first, begun := began[input.RunID]
			one.reread = input.Kind == api.DatasetLink && !input.Undone && consumer.Cleared && (!begun || !first.Before(update.At))
			one.stale, one.newerUpdate = !one.reread, update.ID
		}
		found[input.ID] = one
	}
	return found
}

// firstStarts returns when the earliest try that still stands began, in the cleared runs whose updates have been written again.
func (e *Explainer) firstStarts(inputs []*ent.RunInput, newer map[int]*ent.DataUpdate) map[int]time.Time {
	var runs []int
	for _, input := range inputs {
		if consumer := e.run(input.RunID); newer[input.UpdateID] != nil && consumer != nil && consumer.Cleared {
			runs = append(runs, input.RunID)
		}
	}
	began := map[int]time.Time{}
	for _, row := range inChunks(e, distinct(runs), func(ids []int) ([]*ent.TaskInstance, error) {
		return e.DB.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), facts.Begun).Select(taskinstance.FieldRunID, taskinstance.FieldStartedAt).All(e.ctx)
	}) {
		if first, ok := began[row.RunID]; !ok || row.StartedAt.Before(first) {
			began[row.RunID] = *row.StartedAt
		}
	}
	return began
}

// rewrittenUpdates finds, for the updates that were consumed, the latest that the same writer has since made for the same
// interval, and whether it had made one before.
func (e *Explainer) rewrittenUpdates(inputs []*ent.RunInput) (newer map[int]*ent.DataUpdate, repeats map[int]bool) {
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
	latest, earliest := map[likeness]*ent.DataUpdate{}, map[likeness]int{}
	for chunk := range slices.Chunk(consumed, store.Chunk/2) {
		var datasets []int
		var ends []time.Time
		for _, u := range chunk {
			datasets, ends = append(datasets, u.DatasetID), append(ends, u.DataIntervalEnd)
		}
		rows, err := e.DB.DataUpdate.Query().Where(dataupdate.DatasetIDIn(distinct(datasets)...), dataupdate.DataIntervalEndIn(ends...)).
			Select(updateColumns...).WithRun(func(q *ent.DagRunQuery) { q.Select(dagrun.FieldDagID) }).All(e.ctx)
		e.check(err)
		for _, u := range rows {
			dagID := 0
			if u.Edges.Run != nil {
				dagID = u.Edges.Run.DagID
			}
			like := likenessOf(u, dagID)
			if latest[like] == nil || u.ID > latest[like].ID {
				latest[like] = u
			}
			earliest[like] = min(cmp.Or(earliest[like], u.ID), u.ID)
		}
	}
	newer, repeats = map[int]*ent.DataUpdate{}, map[int]bool{}
	for _, u := range consumed {
		dagID := 0
		if r := e.run(u.RunID); r != nil {
			dagID = r.row.DagID
		}
		like := likenessOf(u, dagID)
		if last := latest[like]; last != nil && last.ID > u.ID {
			newer[u.ID] = last
		}
		repeats[u.ID] = earliest[like] != 0 && earliest[like] < u.ID
	}
	return newer, repeats
}
