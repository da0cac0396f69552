package explain

import (
	"cmp"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/store"
)

// maxEdges bounds the inputs that one walk reads.
const maxEdges = 50_000

// inputs reads inputs by a key of theirs, with their updates. It reports whether they all fitted in what is left of a budget.
func (e *Explainer) inputs(keys []int, where func(...int) predicate.RunInput, budget *int) (found []*ent.RunInput, complete bool) {
	for chunk := range slices.Chunk(keys, store.Chunk) {
		rows, err := e.DB.RunInput.Query().Where(where(chunk...)).Limit(*budget - len(found) + 1).All(e.ctx)
		e.check(err)
		if found = append(found, rows...); len(found) > *budget {
			break
		}
	}
	complete, found = len(found) <= *budget, found[:min(len(found), *budget)]
	*budget -= len(found)
	slices.SortFunc(found, func(a, b *ent.RunInput) int { return a.ID - b.ID })
	var updateIDs []int
	for _, input := range found {
		if e.expect(input.RunID, input.SourceRunID); input.UpdateID != 0 {
			updateIDs = append(updateIDs, input.UpdateID)
		}
	}
	updates := map[int]*ent.DataUpdate{}
	for _, update := range inChunks(e, distinct(updateIDs), func(ids []int) ([]*ent.DataUpdate, error) {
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
	for level, away := []int{runID}, 1; len(level) > 0 && !found.Truncated && (depth == nil || away <= *depth); away++ {
		inputs, complete := e.inputs(level, runinput.RunIDIn, &budget)
		known := len(found.RunIDs)
		for _, input := range inputs {
			if input.SourceRunID != 0 && e.visibleRun(input.SourceRunID) == nil {
				continue
			}
			edge := &Edge{Kind: input.Kind, FromRunID: optional(input.SourceRunID), FromTask: optional(input.SourceTaskName),
				ToRunID: input.RunID, ToTask: optional(input.TaskName), Depth: away}
			if update := input.Edges.DataUpdate; update != nil && update.Edges.Dataset != nil {
				edge.UpdateID, edge.DatasetURI = &update.ID, &update.Edges.Dataset.URI
				add(&found.UpdateIDs, update.ID)
			}
			add(&found.RunIDs, input.SourceRunID)
			found.Edges, used = append(found.Edges, edge), append(used, input)
		}
		level, found.Truncated = found.RunIDs[known:], !complete
	}
	redone := e.redone(used)
	for i, input := range used {
		_, found.Edges[i].Stale = redone[input.ID]
	}
	return found, e.failure()
}
