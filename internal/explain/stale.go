package explain

import (
	"fmt"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/coverage"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
)

// exposure is how a task stands to a result of the origin that has been redone. A greater one outranks a lesser.
type exposure uint8

const (
	unreached exposure = iota
	reached            // it lies downstream, and has the new result; what consumed it may not have
	tainted            // it worked on stale data
)

// exposures holds that of each task in a run. Under the empty name is that of the run as a whole, and so of all its tasks.
type exposures map[string]exposure

// passedTo returns the exposure of what a use consumed of the run.
func (x exposures) passedTo(use *ent.RunInput) exposure {
	switch {
	case use.SourceTaskName == "":
		return x[anyTask]
	case use.Kind == api.TriggerLink:
		return max(x[""], x[beforeWait+use.SourceTaskName])
	}
	return max(x[""], x[use.SourceTaskName])
}

// Keys of exposures that no task's name can be.
const (
	anyTask    = "*"
	beforeWait = "^" // with a trigger_dag task's name: when it started its children, which owe nothing to those that it then waited for
)

// raise records that a run has made a use with some exposure, and reports whether that is news.
func (x exposures) raise(r *run, use *ent.RunInput, to exposure) (raised bool) {
	set := func(key string) {
		if x[key] < to {
			x[key], raised = to, true
		}
	}
	set(anyTask)
	set(use.TaskName)
	task := r.Graph.Task(use.TaskName)
	if task != nil && !r.awaitsChild(use) {
		set(beforeWait + task.Name)
	}
	if task != nil && raised {
		for _, after := range plan.Descendants(task) {
			set(after.Name)
			if after.TriggerDag != nil {
				set(beforeWait + after.Name)
			}
		}
	}
	return raised
}

// stale lists the runs that a redone result of the origin has left behind, at any distance. The walk goes on through
// those that have caught up, since what consumed them before then has not. It lists neither those, nor a run that is
// about to run again, nor one whose DAG has made another from the new update.
func (s *search) stale() []*Affected {
	budget := maxEdges
	var entries []*Affected
	index := map[int]int{}
	replaced := map[int]bool{} // by a newer run of their DAG, and so not to be listed for the children that they left stale
	exposed := map[int]exposures{}
	uses := s.usesOfOrigin(&budget)
	for first := true; len(uses) > 0; first = false {
		standings := s.standings(uses)
		caughtUp := s.caughtUp(standings)
		var changed []int
		for _, use := range uses {
			r, standing := s.visibleRun(use.RunID), standings[use.ID]
			level := exposed[use.SourceRunID].passedTo(use)
			switch {
			case standing.Stale:
				level = tainted
			case standing.Reread, first && standing.Repeat, level == tainted && s.tookFreshModel(use):
				level = reached
			}
			if r == nil || r.ID == s.runID || level == unreached {
				continue
			}
			if exposed[r.ID] == nil {
				exposed[r.ID] = exposures{}
			}
			if exposed[r.ID].raise(r, use, level) {
				changed = append(changed, r.ID)
			}
			_, listed := index[r.ID]
			if use.Kind == api.DatasetLink && standing.Newer != nil && caughtUp[[2]int{standing.Newer.ID, r.row.DagID}] {
				replaced[r.ID] = true
				continue
			}
			if listed || level != tainted || !r.Started || replaced[r.ID] && r.awaitsChild(use) {
				continue
			}
			entry := r.affected(use.TaskName, s.describeStale(r, use, standing.Stale))
			if parent, ok := index[use.SourceRunID]; ok && !first {
				entry.Parent = &parent
			}
			index[r.ID], entries = len(entries), append(entries, entry)
		}
		uses = slices.DeleteFunc(s.uses(sets.Distinct(changed), runinput.SourceRunIDIn, &budget), func(use *ent.RunInput) bool {
			return exposed[use.SourceRunID].passedTo(use) == unreached
		})
	}
	return inReadingOrder(entries)
}

// sharesInterval matches a run whose DAG has another of the same interval, which may have written its datasets again.
func sharesInterval(s *sql.Selector) {
	other := sql.Table(dagrun.Table).As("other")
	equal := func(column string) *sql.Predicate { return sql.ColumnsEQ(other.C(column), s.C(column)) }
	s.Where(sql.Exists(sql.Select(other.C(dagrun.FieldID)).From(other).Where(sql.And(equal(dagrun.FieldDagID),
		equal(dagrun.FieldDataIntervalEnd), equal(dagrun.FieldDataIntervalStart), sql.ColumnsNEQ(other.C(dagrun.FieldID), s.C(dagrun.FieldID))))))
}

func (s *search) usesOfOrigin(budget *int) []*ent.RunInput {
	if s.Dag == "" {
		ids := inChunks(s.Explainer, s.datasets, func(uris []string) ([]int, error) {
			return s.DB.DataUpdate.Query().Where(catalog.OfDatasets(uris...)).Order(ent.Desc(dataupdate.FieldID)).Limit(maxRecent + 1).IDs(s.ctx)
		})
		return s.uses(upTo(s, ids, maxRecent), runinput.UpdateIDIn, budget)
	}
	uses := s.uses(s.recentRuns(dagrun.Or(dagrun.ClearedAtNotNil(), sharesInterval)), runinput.SourceRunIDIn, budget)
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
func (s *search) caughtUp(standings map[int]coverage.Standing) map[[2]int]bool {
	var updates []int
	for _, one := range standings {
		if one.Stale && one.Newer != nil {
			updates = append(updates, one.Newer.ID)
		}
	}
	pairs := map[[2]int]bool{}
	for _, use := range s.uses(sets.Distinct(updates), runinput.UpdateIDIn, new(maxEdges)) {
		if r := s.run(use.RunID); r != nil && use.Kind == api.DatasetLink {
			pairs[[2]int{use.UpdateID, r.row.DagID}] = true
		}
	}
	return pairs
}

func (s *search) describeStale(r *run, use *ent.RunInput, redone bool) string {
	what := "a run"
	if update := use.Edges.DataUpdate; update != nil && update.Edges.Dataset != nil {
		what = "an update of " + update.Edges.Dataset.URI
	} else if source := s.visibleRun(use.SourceRunID); source != nil {
		what = fmt.Sprintf("run %s of %s", source.Name, source.Graph.Name)
	}
	if redone {
		return fmt.Sprintf("run %s of %s consumed %s, which has since been redone", r.Name, r.Graph.Name, what)
	}
	return fmt.Sprintf("run %s of %s consumed %s, which is stale", r.Name, r.Graph.Name, what)
}

// standings returns that of each input, by its ID.
func (e *Explainer) standings(inputs []*ent.RunInput) map[int]coverage.Standing {
	found, err := coverage.Judge{DB: e.DB, World: e.world, Run: func(id int) *plan.RunFact {
		if r := e.run(id); r != nil {
			return &r.RunFact
		}
		return nil
	}}.Standings(e.ctx, inputs)
	e.check(err)
	return found
}

// Intervals says what exists of a dataset in a period.
func (e *Explainer) Intervals(uri string, period plan.Interval) ([]*coverage.Piece, error) {
	return e.coverage().Intervals(uri, period)
}

// States is coverage's Latest.
func (e *Explainer) States(datasetIDs []int) (map[int]coverage.State, error) {
	return e.coverage().Latest(datasetIDs)
}

func (e *Explainer) coverage() *coverage.Reader {
	return coverage.New(e.ctx, coverage.Sources{DB: e.DB, Graphs: e.Graphs, Now: e.Now, Visible: e.Visible})
}
