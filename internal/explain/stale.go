package explain

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

// stale lists the runs that consumed something of the origin which has since been redone, and those that consumed theirs.
// It leaves out a run that is about to run again, and one whose DAG has made another from the new update.
func (s *search) stale() []*Affected {
	budget := maxEdges
	uses := s.usesOfOrigin(&budget)
	redone := s.redone(uses)
	caughtUp := s.caughtUp(redone)
	uses = slices.DeleteFunc(uses, func(use *ent.RunInput) bool {
		update, ok := redone[use.ID]
		return !ok || use.Kind == api.DatasetLink && caughtUp[[2]int{update, s.run(use.RunID).row.DagID}]
	})
	var entries []*Affected
	index := map[int]int{}
	tainted := map[int]map[string]bool{} // by run, the tasks that worked on stale data; "" for all
	for first := true; len(uses) > 0; first = false {
		var changed []int
		for _, use := range uses {
			r := s.visibleRun(use.RunID)
			if r == nil || !r.Started || r.ID == s.runID || tainted[r.ID][""] || tainted[r.ID][use.TaskName] {
				continue
			}
			if tainted[r.ID] == nil {
				entry := r.affected(use.TaskName, s.describeStale(r, use, first))
				if !first {
					entry.Parent = new(index[use.SourceRunID])
				}
				tainted[r.ID], index[r.ID], entries = map[string]bool{}, len(entries), append(entries, entry)
			}
			tainted[r.ID][use.TaskName], changed = true, append(changed, r.ID)
			if task := r.Graph.Task(use.TaskName); task != nil {
				for _, after := range plan.Descendants(task) {
					tainted[r.ID][after.Name] = true
				}
			}
		}
		uses = slices.DeleteFunc(s.uses(distinct(changed), runinput.SourceRunIDIn, &budget), func(use *ent.RunInput) bool {
			tasks := tainted[use.SourceRunID]
			return use.SourceTaskName != "" && !tasks[""] && !tasks[use.SourceTaskName]
		})
	}
	return inReadingOrder(entries)
}

func (s *search) usesOfOrigin(budget *int) []*ent.RunInput {
	if s.Dataset != "" {
		ids, err := s.DB.DataUpdate.Query().Where(ofDatasets(s.Dataset)).Order(ent.Desc(dataupdate.FieldID)).Limit(maxRecent + 1).IDs(s.ctx)
		s.check(err)
		return s.uses(upTo(s, ids, maxRecent), runinput.UpdateIDIn, budget)
	}
	uses := s.uses(s.recentRuns(dagrun.ClearedAtNotNil()), runinput.SourceRunIDIn, budget)
	if d := s.world.Dag(s.Dag); d != nil && s.Task != "" {
		members := d.Graph.Members(s.Task)
		wanted := map[string]bool{"": true}
		for _, task := range append(plan.Descendants(members...), members...) {
			wanted[task.Name] = true
		}
		uses = slices.DeleteFunc(uses, func(use *ent.RunInput) bool { return !wanted[use.SourceTaskName] })
	}
	return uses
}

// caughtUp finds the pairs of a new update and the ID of a DAG that it has started.
func (s *search) caughtUp(redone map[int]int) map[[2]int]bool {
	var updates []int
	for _, id := range redone {
		updates = append(updates, id)
	}
	pairs := map[[2]int]bool{}
	for _, use := range s.uses(distinct(updates), runinput.UpdateIDIn, new(maxEdges)) {
		if r := s.run(use.RunID); r != nil && use.Kind == api.DatasetLink {
			pairs[[2]int{use.UpdateID, r.row.DagID}] = true
		}
	}
	return pairs
}

func (s *search) describeStale(r *run, use *ent.RunInput, direct bool) string {
	what := "a run"
	if update := use.Edges.DataUpdate; update != nil && update.Edges.Dataset != nil {
		what = "an update of " + update.Edges.Dataset.URI
	} else if source := s.visibleRun(use.SourceRunID); source != nil {
		what = fmt.Sprintf("run %s of %s", source.Name, source.Graph.Name)
	}
	if direct {
		return fmt.Sprintf("run %s of %s consumed %s, which has since been redone", r.Name, r.Graph.Name, what)
	}
	return fmt.Sprintf("run %s of %s consumed %s, which is stale", r.Name, r.Graph.Name, what)
}
