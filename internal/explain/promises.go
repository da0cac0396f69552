package explain

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/datasetdeclaration"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// promise is a DAG's promise about a dataset.
type promise struct {
	Freshness
	graph   *dag.Graph
	dataset *ent.Dataset
	opens   time.Time // an update before then would not count towards the one that is due
}

func (p promise) nextUpdate() subject { return subject{sort: ofDataset, dataset: p.dataset.URI} }

func (p promise) risk() *Risk {
	status := "was not at"
	if p.Fresh {
		status = "its next update is due by"
	}
	place := placeIn(p.graph, "")
	place.Owner = p.Owner
	return &Risk{Place: place, DagName: p.graph.Name, DatasetURI: &p.dataset.URI, Deadline: *p.Due, Missed: !p.Fresh, Endangered: !p.Fresh,
		Message: fmt.Sprintf("dataset %s is to be %s, and %s %s", p.dataset.URI, p.Promise, status, stamp(*p.Due, p.graph))}
}

// Freshness returns, by dataset, the promises about some datasets.
func (e *Explainer) Freshness(datasetIDs []int) (map[int][]*Freshness, error) {
	found := map[int][]*Freshness{}
	for _, p := range e.promises(e.DB.Dependency.Query().Where(dependency.DatasetIDIn(datasetIDs...))) {
		found[p.dataset.ID] = append(found[p.dataset.ID], &p.Freshness)
	}
	e.addDeclared(found, func(s *sql.Selector) {
		uris := sql.Dialect(s.Dialect()).Select(dataset.FieldURI).From(sql.Table(dataset.Table))
		dataset.Or(dataset.IDIn(datasetIDs...), dataset.MainIDIn(datasetIDs...))(uris)
		s.Where(sql.In(s.C(datasetdeclaration.FieldURI), uris))
	})
	return found, e.failure()
}

// AllFreshness is Freshness for every dataset about which a promise is made.
func (e *Explainer) AllFreshness() (map[int][]*Freshness, error) {
	found := map[int][]*Freshness{}
	for _, p := range e.promises(e.DB.Dependency.Query()) {
		found[p.dataset.ID] = append(found[p.dataset.ID], &p.Freshness)
	}
	e.addDeclared(found)
	return found, e.failure()
}

func (e *Explainer) addDeclared(found map[int][]*Freshness, where ...predicate.DatasetDeclaration) {
	for _, p := range e.declared(where...) {
		found[p.dataset.ID] = append(found[p.dataset.ID], &p.Freshness)
	}
}

// seenDeclared gives each promise of a dataset's own document to the first visible DAG that writes the dataset.
// One that has none is for the viewers of all DAGs.
func (e *Explainer) seenDeclared() (seen []promise) {
	for _, p := range e.declared() {
		if e.Visible(authz.Everything) {
			p.graph = &dag.Graph{Timetable: timetable.Timetable{Location: time.UTC}}
		}
		for _, producer := range e.producers(p.dataset.URI) {
			if d := e.world.Dag(producer.dag); d != nil && e.Visible(producer.dag) {
				p.graph = d.Graph
				break
			}
		}
		if p.graph != nil {
			seen = append(seen, p)
		}
	}
	return seen
}

// declared judges the promises that datasets' own documents make. They have no graph.
func (e *Explainer) declared(where ...predicate.DatasetDeclaration) (found []promise) {
	uris, err := e.DB.DatasetDeclaration.Query().Where(datasetdeclaration.PromisedAtNotNil()).Where(where...).Select(datasetdeclaration.FieldURI).Strings(e.ctx)
	e.check(err)
	slices.Sort(uris)
	declared, unread := catalog.Declarations(e.ctx, e.DB, uris)
	identities, err := catalog.Identities(e.ctx, e.DB, uris)
	if err := errors.Join(unread, err); err != nil {
		e.check(err)
		return nil
	}
	ids := make([]int, len(uris))
	for i, uri := range uris {
		ids[i] = identities[uri].ID
	}
	updated := e.lastUpdated(sets.Distinct(slices.Clone(ids)))
	for i, uri := range uris {
		document := declared[uri]
		for _, made := range document.Freshness {
			fresh, due := plan.Fresh(made, updated[ids[i]], *document.Row.PromisedAt, *document.Row.PromisedAt, e.Now)
			status := Freshness{Owner: optional(document.Owner), Promise: made.Text, Fresh: fresh, Due: optional(due)}
			found = append(found, promise{status, nil, &ent.Dataset{ID: ids[i], URI: identities[uri].URIs[0]}, plan.CountsFrom(made, due)})
		}
	}
	return found
}

// promises judges the promises among some dependencies.
func (e *Explainer) promises(among *ent.DependencyQuery) (found []promise) {
	among.Where(dependency.KindEQ(api.PromiseLink)).Order(dependency.ByID()).Limit(store.Chunk)
	seen := map[mention]bool{}
	for after := 0; ; {
		rows, err := among.Clone().Where(dependency.IDGT(after)).WithDag().WithDataset().All(e.ctx)
		e.check(err)
		if len(rows) < store.Chunk {
			return append(found, e.judgePromises(rows, seen)...)
		}
		after = rows[len(rows)-1].ID
		found = append(found, e.judgePromises(rows, seen)...)
	}
}

// mention is a DAG, and a URI by which it names a dataset.
type mention struct {
	dagID int
	uri   string
}

// judgePromises judges all of a DAG's promises about a dataset when it first sees that pair.
func (e *Explainer) judgePromises(rows []*ent.Dependency, seen map[mention]bool) (found []promise) {
	rows = slices.DeleteFunc(rows, func(row *ent.Dependency) bool {
		return row.Edges.Dag == nil || row.Edges.Dataset == nil || !row.Edges.Dag.Active || !e.Visible(row.Edges.Dag.Name)
	})
	var datasets []int
	for _, row := range rows {
		datasets = append(datasets, row.DatasetID)
	}
	updated := e.lastUpdated(sets.Distinct(datasets))
	for _, row := range rows {
		d, pair := row.Edges.Dag, mention{row.DagID, row.URI}
		graph := e.graph(d.VersionID)
		if graph == nil || seen[pair] {
			continue
		}
		seen[pair] = true
		for _, made := range graph.Freshness {
			if made.Dataset == row.URI {
				fresh, due := plan.Fresh(made, updated[row.DatasetID], d.RegisteredAt, d.AwakeAt, e.Now)
				status := Freshness{DagName: d.Name, Owner: optional(graph.Owner), Promise: made.Text, Fresh: fresh, Due: optional(due)}
				found = append(found, promise{status, graph, row.Edges.Dataset, plan.CountsFrom(made, due)})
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
