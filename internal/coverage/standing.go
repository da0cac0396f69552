package coverage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// Standing is what has become of an input's source.
type Standing struct {
	Stale  bool            // it has been cleared or written again since it was consumed
	Newer  *ent.DataUpdate // the update that has taken its place, if one has
	Reread bool            // it has been written again, but the consumer has run again since
	Repeat bool            // what was consumed was itself made anew: by a run that had been cleared, or for an interval that had an update
}

// Judge tells what has become of inputs.
type Judge struct {
	DB    *ent.Client
	World *facts.Reader
	Run   func(id int) *plan.RunFact // nil for one that is gone
}

var updateColumns = []string{dataupdate.FieldDatasetID, dataupdate.FieldAt, dataupdate.FieldDataIntervalStart, dataupdate.FieldDataIntervalEnd,
	dataupdate.FieldClaims, dataupdate.FieldRunID, dataupdate.FieldTaskName, dataupdate.FieldWithdrawnAt, dataupdate.FieldKey}

func intervalOf(u *ent.DataUpdate) plan.Interval {
	return plan.Interval{Start: u.DataIntervalStart, End: u.DataIntervalEnd}
}

// Standings returns that of each input, by its ID. The inputs must have their updates.
func (j Judge) Standings(ctx context.Context, inputs []*ent.RunInput) (map[int]Standing, error) {
	newer, repeats, err := j.rewrittenUpdates(ctx, inputs)
	began, beganErr := j.firstStarts(ctx, inputs, newer)
	corrections, correctionsErr := j.corrections(ctx, inputs)
	found := make(map[int]Standing, len(inputs))
	for _, input := range inputs {
		consumer, source := j.Run(input.RunID), j.Run(input.SourceRunID)
		if consumer == nil {
			continue
		}
		one := Standing{Stale: input.Undone, Repeat: repeats[input.UpdateID] || source != nil && source.Cleared}
		if update := cmp.Or(newer[input.UpdateID], corrections[input.ID]); update != nil {
			// A run keeps the updates that started it when it is cleared, but its tasks read the data as it is by then.
			// A withdrawn one is replaced by a whole clear, so no time of day, which a wrong clock may have given, has a say.
			first, begun := began[input.RunID]
			one.Reread = input.Kind == api.DatasetLink && !input.Undone && consumer.Cleared && (!begun || !first.Before(update.At))
			one.Stale, one.Newer = !one.Reread, update
		}
		found[input.ID] = one
	}
	return found, errors.Join(err, beganErr, correctionsErr)
}

// firstStarts returns when the earliest try that still stands began, in the cleared runs whose updates have been written again.
func (j Judge) firstStarts(ctx context.Context, inputs []*ent.RunInput, newer map[int]*ent.DataUpdate) (map[int]time.Time, error) {
	var runs []int
	for _, input := range inputs {
		if consumer := j.Run(input.RunID); newer[input.UpdateID] != nil && consumer != nil && consumer.Cleared {
			runs = append(runs, input.RunID)
		}
	}
	began := map[int]time.Time{}
	for ids := range slices.Chunk(sets.Distinct(runs), store.Chunk) {
		rows, err := j.DB.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), facts.Begun).Select(taskinstance.FieldRunID, taskinstance.FieldStartedAt).All(ctx)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if first, ok := began[row.RunID]; !ok || row.StartedAt.Before(first) {
				began[row.RunID] = *row.StartedAt
			}
		}
	}
	return began, nil
}

// likeness is the same for the updates that a task of one name made of one interval.
type likeness struct {
	dataset    int
	task       string
	start, end int64
}

func likenessOf(u *ent.DataUpdate) likeness {
	return likeness{u.DatasetID, u.TaskName, u.DataIntervalStart.UnixMicro(), u.DataIntervalEnd.UnixMicro()}
}

// sameWrite reports whether two updates tell of one write, which was recorded for two datasets that have since become one.
// A task's are of one run and moment, and an outside job's have one key.
func sameWrite(a, b *ent.DataUpdate) bool {
	return a.RunID == b.RunID && (a.WithdrawnAt == nil) == (b.WithdrawnAt == nil) && (a.RunID != 0 && a.At.Equal(b.At) || a.Key != "" && a.Key == b.Key)
}

// rewrittenUpdates finds, for the updates that were consumed, the latest that the same writer has since made for the same
// interval, and whether it had made one before.
func (j Judge) rewrittenUpdates(ctx context.Context, inputs []*ent.RunInput) (newer map[int]*ent.DataUpdate, repeats map[int]bool, _ error) {
	var consumed []*ent.DataUpdate
	for _, input := range inputs {
		if update := input.Edges.DataUpdate; update != nil {
			consumed = append(consumed, update)
		}
	}
	newer, repeats = map[int]*ent.DataUpdate{}, map[int]bool{}
	for chunk := range slices.Chunk(consumed, store.Chunk/2) {
		var datasets []int
		var ends []time.Time
		for _, u := range chunk {
			datasets, ends = append(datasets, u.DatasetID), append(ends, u.DataIntervalEnd)
		}
		rows, err := j.DB.DataUpdate.Query().Where(dataupdate.DatasetIDIn(sets.Distinct(datasets)...), dataupdate.DataIntervalEndIn(ends...), sharesInterval).
			Select(updateColumns...).WithRun(func(q *ent.DagRunQuery) { q.Select(dagrun.FieldDagID) }).All(ctx)
		if err != nil {
			return nil, nil, err
		}
		alike, dags := map[likeness][]*ent.DataUpdate{}, map[int]int{}
		for _, u := range rows {
			alike[likenessOf(u)] = append(alike[likenessOf(u)], u)
			if u.Edges.Run != nil {
				dags[u.ID] = u.Edges.Run.DagID
			}
		}
		for _, u := range chunk {
			for _, other := range alike[likenessOf(u)] {
				switch {
				case dags[other.ID] != dags[u.ID], sameWrite(other, u):
				case other.ID < u.ID:
					repeats[u.ID] = true
				case other.ID > cmp.Or(newer[u.ID], u).ID:
					newer[u.ID] = other
				}
			}
		}
	}
	return newer, repeats, nil
}

// sharesInterval matches an update whose dataset has another of the same interval.
func sharesInterval(s *sql.Selector) {
	other := sql.Table(dataupdate.Table).As("other")
	equal := func(column string) *sql.Predicate { return sql.ColumnsEQ(other.C(column), s.C(column)) }
	s.Where(sql.Exists(sql.Select(other.C(dataupdate.FieldID)).From(other).Where(sql.And(equal(dataupdate.FieldDatasetID),
		equal(dataupdate.FieldDataIntervalEnd), equal(dataupdate.FieldDataIntervalStart), sql.ColumnsNEQ(other.C(dataupdate.FieldID), s.C(dataupdate.FieldID))))))
}

// corrections finds, by input, the latest update from outside that has since covered some of what a need took.
// An instant is no correction: it adds to a dataset, or every earlier reader would be stale for ever.
func (j Judge) corrections(ctx context.Context, inputs []*ent.RunInput) (map[int]*ent.DataUpdate, error) {
	type reading struct {
		run, dataset int
		task         string
		at           int64
	}
	readingOf := func(in *ent.RunInput) reading {
		return reading{in.RunID, in.Edges.DataUpdate.DatasetID, in.TaskName, in.At.UnixMicro()}
	}
	// A need takes the newest updates first, so it had seen all that are older than the newest that it took.
	seen, byDataset := map[reading]*ent.DataUpdate{}, map[int][]*ent.RunInput{}
	for _, in := range inputs {
		if u := in.Edges.DataUpdate; u != nil && in.Kind == api.NeedsLink && j.Run(in.RunID) != nil {
			byDataset[u.DatasetID] = append(byDataset[u.DatasetID], in)
			if newest := seen[readingOf(in)]; newest == nil || u.ID > newest.ID {
				seen[readingOf(in)] = u
			}
		}
	}
	found := map[int]*ent.DataUpdate{}
	for dataset, inputs := range byDataset {
		hull, oldest := intervalOf(inputs[0].Edges.DataUpdate), inputs[0].UpdateID
		for _, in := range inputs {
			hull, oldest = plan.Hull(hull, intervalOf(in.Edges.DataUpdate)), min(oldest, in.UpdateID)
		}
		rows, err := j.DB.DataUpdate.Query().Where(dataupdate.DatasetID(dataset), dataupdate.DataIntervalEndGT(hull.Start), dataupdate.DataIntervalStartLT(hull.End),
			dataupdate.IDGT(oldest), dataupdate.TaskName(""), dataupdate.WithdrawnAtIsNil()).Select(updateColumns...).All(ctx)
		if err != nil {
			return nil, err
		}
		outside := window[*ent.DataUpdate]{read: func(plan.Interval) []*ent.DataUpdate { return rows },
			place: func(u *ent.DataUpdate) (int, plan.Interval) { return u.ID, intervalOf(u) }}
		outside.widen(hull)
		for _, in := range inputs {
			for _, u := range outside.over(intervalOf(in.Edges.DataUpdate)) {
				if newest := seen[readingOf(in)]; u.ID > newest.ID && !sameWrite(u, newest) && !intervalOf(u).Instant() && j.asksFor(in, u) {
					found[in.ID] = u
					break
				}
			}
		}
	}
	return found, nil
}

// asksFor reports whether the need behind an input is about any of an update's time.
func (j Judge) asksFor(in *ent.RunInput, u *ent.DataUpdate) bool {
	consumer := j.Run(in.RunID)
	needs := consumer.Graph.Needs
	if task := consumer.Graph.Task(in.TaskName); task != nil {
		needs = task.Needs
	}
	return slices.ContainsFunc(needs, func(need dag.Need) bool {
		if need.Dataset == "" || j.World.DatasetID(need.Dataset) != u.DatasetID {
			return false
		}
		asked, _ := consumer.Required(j.World, need)
		return !asked.Period.Instant() && overlap(asked.Period, intervalOf(u))
	})
}
