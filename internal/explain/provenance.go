package explain

import (
	"cmp"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// maxEdges bounds the inputs that one walk reads.
const maxEdges = 50_000

// inputs reads inputs by a key of theirs, with their updates. It reports whether they all fitted in what is left of a budget.
func (e *Explainer) inputs(keys []int, where func(...int) predicate.RunInput, budget *int) (found []*ent.RunInput, complete bool) {
	for chunk := range slices.Chunk(keys, store.Chunk) {
		rows, err := e.DB.RunInput.Query().Where(where(chunk...)).Limit(*budget - len(found) + 1).All(e.ctx)
		e.check(err)
		found = append(found, rows...)
		if len(found) > *budget {
			break
		}
	}
	complete, found = len(found) <= *budget, found[:min(len(found), *budget)]
	*budget -= len(found)
	slices.SortFunc(found, func(a, b *ent.RunInput) int { return a.ID - b.ID })
	var updateIDs []int
	for _, input := range found {
		e.expect(input.RunID, input.SourceRunID)
		if input.UpdateID != 0 {
			updateIDs = append(updateIDs, input.UpdateID)
		}
	}
	updates := map[int]*ent.DataUpdate{}
	for _, update := range inChunks(e, sets.Distinct(updateIDs), func(ids []int) ([]*ent.DataUpdate, error) {
		return e.DB.DataUpdate.Query().Where(dataupdate.IDIn(ids...)).Select(updateColumns...).WithDataset().All(e.ctx)
	}) {
		updates[update.ID] = update
	}
	for _, input := range found {
		input.Edges.DataUpdate = updates[input.UpdateID]
	}
	return found, complete
}

var updateColumns = slices.DeleteFunc(slices.Clone(dataupdate.Columns), func(c string) bool { return c == dataupdate.FieldDetails })

// Provenance lists what a run consumed, up to depth runs away, or with nil at any distance.
// Of a run further up it follows only what went into the result that was consumed.
func (e *Explainer) Provenance(runID int, depth *int) (*Provenance, error) {
	if e.visibleRun(runID) == nil {
		return nil, cmp.Or(e.failure(), error(api.Errorf(api.NotFound, "there is no run with ID %d", runID)))
	}
	found := &Provenance{}
	seen := map[int]bool{runID: true} // runs and updates, whose IDs never meet
	add := func(to *[]int, id int) {
		if id != 0 && !seen[id] {
			seen[id], *to = true, append(*to, id)
		}
	}
	var used []*ent.RunInput
	budget := maxEdges
	// A run may be reached again, for another of its tasks. So its inputs are kept until one of these uses takes them.
	untaken := map[int][]*ent.RunInput{}
	level := []*ent.RunInput{{SourceRunID: runID}}
	for away := 1; len(level) > 0 && !found.Truncated && (depth == nil || away <= *depth); away++ {
		found.Truncated = !e.readInputs(level, untaken, &budget)
		known := len(used)
		for _, input := range e.takeInputs(level, untaken) {
			if input.SourceRunID != 0 && e.visibleRun(input.SourceRunID) == nil {
				continue
			}
			edge := &Edge{Kind: input.Kind, FromRunID: optional(input.SourceRunID), FromTask: optional(input.SourceTaskName),
				ToRunID: input.RunID, ToTask: optional(input.TaskName), Depth: away, PartialFrom: input.PartialFrom}
			if update := input.Edges.DataUpdate; update != nil && update.Edges.Dataset != nil {
				edge.UpdateID, edge.DatasetURI = &update.ID, &update.Edges.Dataset.URI
				add(&found.UpdateIDs, update.ID)
			}
			add(&found.RunIDs, input.SourceRunID)
			found.Edges, used = append(found.Edges, edge), append(used, input)
		}
		level = used[known:]
	}
	standings := e.standings(used)
	for i, input := range used {
		found.Edges[i].Stale = standings[input.ID].Stale
	}
	return found, e.failure()
}

// readInputs adds, by run, the inputs of the sources of some uses that it does not hold yet. It reports whether they all fitted.
func (e *Explainer) readInputs(uses []*ent.RunInput, byRun map[int][]*ent.RunInput, budget *int) bool {
	var unread []int
	for _, use := range uses {
		if _, read := byRun[use.SourceRunID]; !read && use.SourceRunID != 0 {
			unread, byRun[use.SourceRunID] = append(unread, use.SourceRunID), nil
		}
	}
	inputs, complete := e.inputs(unread, runinput.RunIDIn, budget)
	for _, input := range inputs {
		byRun[input.RunID] = append(byRun[input.RunID], input)
	}
	return complete
}

// takeInputs removes and returns, in the order in which they were consumed, the inputs that went into what some uses consumed.
func (e *Explainer) takeInputs(uses []*ent.RunInput, byRun map[int][]*ent.RunInput) (taken []*ent.RunInput) {
	for _, use := range uses {
		if len(byRun[use.SourceRunID]) == 0 {
			continue
		}
		wentInto := e.run(use.SourceRunID).wentInto(use)
		byRun[use.SourceRunID] = slices.DeleteFunc(byRun[use.SourceRunID], func(input *ent.RunInput) bool {
			if !wentInto(input) {
				return false
			}
			taken = append(taken, input)
			return true
		})
	}
	slices.SortFunc(taken, func(a, b *ent.RunInput) int { return a.ID - b.ID })
	return taken
}

// wentInto returns a test of whether an input of the run went into what a use consumed of it. A task's result rests on
// the inputs of the run as a whole, on its own, and on those of the tasks before it: not on those of the tasks beside it.
func (r *run) wentInto(use *ent.RunInput) func(*ent.RunInput) bool {
	task := r.Graph.Task(use.SourceTaskName)
	if task == nil {
		return func(*ent.RunInput) bool { return true }
	}
	before, mayNotWait := map[string]bool{"": true}, false
	for _, one := range append(plan.Ancestors(task), task) {
		before[one.Name], mayNotWait = true, mayNotWait || plan.StartsEarly(one)
	}
	made := use.At
	if update := use.Edges.DataUpdate; update != nil {
		made = update.At
	}
	// Where a trigger rule lets a task go ahead of some before it, only the time tells. After a clear it no longer does.
	timed := mayNotWait && (r.row.ClearedAt == nil || !r.row.ClearedAt.After(made))
	return func(input *ent.RunInput) bool {
		if use.Kind == api.TriggerLink && input.TaskName == task.Name && r.awaitsChild(input) {
			return false // it started its children before it waited for any
		}
		return before[input.TaskName] && (!timed || !input.At.After(made))
	}
}

// awaitsChild reports whether an input of the run is a trigger_dag task's wait for a run that it started.
func (r *run) awaitsChild(input *ent.RunInput) bool {
	task := r.Graph.Task(input.TaskName)
	return input.Kind == api.SensorLink && task != nil && task.TriggerDag != nil
}
