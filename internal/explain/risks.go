package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// maxJudged bounds the deadlines that Risks judges of those that have been raised, and of those that have not.
const maxJudged = 1000

// Risks lists, earliest first, the deadlines ahead that are expected to be missed, and the datasets that are not fresh.
func (e *Explainer) Risks(limit int) ([]*Risk, error) {
	var risks []*Risk
	for _, where := range []func(*sql.Selector){deadline.ExpectedAtIsNil(), deadline.ExpectedAtNotNil()} {
		open, err := e.DB.Deadline.Query().Where(where, deadline.AtGTE(e.Now)).Order(deadline.ByAt()).Limit(maxJudged).All(e.ctx)
		e.check(err)
		endangered, _ := e.Endangered(open)
		for _, due := range open {
			if risk := endangered[due.ID]; risk != nil {
				risks = append(risks, risk)
			}
		}
	}
	for _, p := range e.promises(e.DB.Dependency.Query()) {
		if !p.Fresh {
			risks = append(risks, p.risk())
		}
	}
	sortRisks(risks)
	return risks[:min(len(risks), limit)], e.failure()
}

func sortRisks(risks []*Risk) {
	slices.SortStableFunc(risks, func(a, b *Risk) int { return cmp.Or(a.Deadline.Compare(b.Deadline), cmp.Compare(a.DagName, b.DagName)) })
}

// Endangered returns, by their IDs, those of some deadlines that are expected to be missed.
func (e *Explainer) Endangered(deadlines []*ent.Deadline) (map[int]*Risk, error) {
	for _, due := range deadlines {
		e.expect(due.RunID)
	}
	risks := map[int]*Risk{}
	for _, due := range deadlines {
		if r := e.visibleRun(due.RunID); r != nil {
			if end := e.estimate(r.task(due.TaskName)); end.hopeless() || end.at.After(due.At) {
				risks[due.ID] = e.risk(r, due.TaskName, due.At)
			}
		}
	}
	return risks, e.failure()
}

func (e *Explainer) risk(r *run, task string, due time.Time) *Risk {
	what := fmt.Sprintf("run %s of %s", r.Name, r.Graph.Name)
	if task != "" {
		what = "task " + task + " in " + what
	}
	end := e.estimate(r.task(task))
	outlook := "is expected at " + stamp(end.at, r.Graph)
	if end.hopeless() {
		outlook = "cannot succeed until a person acts"
	} else if end.unsure {
		outlook = "cannot succeed before " + stamp(end.at, r.Graph)
	}
	missed, tense := due.Before(e.Now), "is"
	if missed {
		tense = "was"
	}
	return &Risk{Place: r.place(task), DagName: r.Graph.Name, Deadline: due, ExpectedEnd: end.shown(), Missed: missed,
		Message: fmt.Sprintf("%s %s due by %s, and %s", what, tense, stamp(due, r.Graph), outlook)}
}

// promise is a DAG's promise about a dataset.
type promise struct {
	Freshness
	graph   *dag.Graph
	dataset *ent.Dataset
}

func (p promise) risk() *Risk {
	outlook := "was not at"
	if p.Fresh {
		outlook = "its next update is due by"
	}
	return &Risk{Place: placeIn(p.graph, ""), DagName: p.DagName, DatasetURI: &p.dataset.URI, Deadline: *p.Due, Missed: !p.Fresh,
		Message: fmt.Sprintf("dataset %s is to be %s, and %s %s", p.dataset.URI, p.Promise, outlook, stamp(*p.Due, p.graph))}
}

// Freshness returns, by dataset, the promises about some datasets.
func (e *Explainer) Freshness(datasetIDs []int) (map[int][]*Freshness, error) {
	found := map[int][]*Freshness{}
	for _, p := range e.promises(e.DB.Dependency.Query().Where(dependency.DatasetIDIn(datasetIDs...))) {
		found[p.dataset.ID] = append(found[p.dataset.ID], &p.Freshness)
	}
	return found, e.failure()
}

// promises judges the promises among some dependencies.
func (e *Explainer) promises(among *ent.DependencyQuery) (found []promise) {
	const most = 10_000
	rows, err := among.Where(dependency.KindEQ(api.PromiseLink)).Order(dependency.ByID()).Limit(most).WithDag().WithDataset().All(e.ctx)
	e.check(err)
	rows = slices.DeleteFunc(rows, func(row *ent.Dependency) bool {
		return row.Edges.Dag == nil || row.Edges.Dataset == nil || !row.Edges.Dag.Active || !e.Visible(row.Edges.Dag.Name)
	})
	var datasets []int
	for _, row := range rows {
		datasets = append(datasets, row.DatasetID)
	}
	updated := e.lastUpdated(distinct(datasets))
	seen := map[[2]int]bool{}
	for _, row := range rows {
		d, pair := row.Edges.Dag, [2]int{row.DagID, row.DatasetID}
		graph, err := e.Graphs.Get(e.ctx, d.VersionID)
		if err != nil || seen[pair] {
			continue
		}
		seen[pair] = true
		for _, made := range graph.Freshness {
			if made.Dataset == row.Edges.Dataset.URI {
				fresh, due := plan.Fresh(made, updated[row.DatasetID], d.RegisteredAt, d.AwakeAt, e.Now)
				found = append(found, promise{Freshness{DagName: d.Name, Owner: optional(graph.Owner), Promise: made.Text, Fresh: fresh, Due: optional(due)}, graph, row.Edges.Dataset})
			}
		}
	}
	return found
}

// lastUpdated returns when each of some datasets was last updated, with one index search for each.
func (e *Explainer) lastUpdated(datasetIDs []int) map[int]time.Time {
	updated := map[int]time.Time{}
	for _, update := range inChunks(e, datasetIDs, func(ids []int) ([]*ent.DataUpdate, error) {
		return e.DB.DataUpdate.Query().Where(func(s *sql.Selector) {
			s.Where(sql.P(func(b *sql.Builder) {
				b.WriteString(s.C("id") + " IN (SELECT (SELECT max(u.id) FROM " + dataupdate.Table + " u WHERE u.dataset_id = d.id) FROM " + dataset.Table + " d WHERE d.id IN (")
				for i, id := range ids {
					if i > 0 {
						b.Comma()
					}
					b.Arg(id)
				}
				b.WriteString("))")
			}))
		}).Select(dataupdate.FieldDatasetID, dataupdate.FieldAt).All(e.ctx)
	}) {
		updated[update.DatasetID] = update.At
	}
	return updated
}
