package search

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"entgo.io/ent/dialect/sql"
	"golang.org/x/sync/errgroup"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/outsidejob"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/store"
)

// These turn stored rows into documents. What only some of an entry's viewers may read is a second document, under this prefix.
const restricted = "\x00"

// lastParts returns what follows a name's last slash and, as that may be a table within its schema, what follows its last dot.
func lastParts(name string) []string {
	last := name[strings.LastIndexByte(name, '/')+1:]
	return slices.Compact([]string{last, last[strings.LastIndexByte(last, '.')+1:]})
}

func (s *Service) loadDags(ctx context.Context, names []string) error {
	rows, err := s.db.Dag.Query().Where(entdag.NameIn(names...)).
		Select(entdag.FieldName, entdag.FieldDescription, entdag.FieldOwner, entdag.FieldTags, entdag.FieldVersionID).All(ctx)
	if err != nil {
		return err
	}
	versions, stored := make([]int, len(rows)), map[string]bool{}
	for i, row := range rows {
		versions[i], stored[row.Name] = row.VersionID, true
	}
	if err := s.graphs.Warm(ctx, versions); err != nil {
		return err
	}
	for _, row := range rows {
		graph, err := s.graphs.Get(ctx, row.VersionID)
		if err != nil && api.CodeOf(err) == "" {
			return err
		}
		var tasks []entry
		for i := 0; graph != nil && i < len(graph.Tasks); i++ { // a version that no longer compiles has none
			task := graph.Tasks[i]
			one := entry{name: row.Name + "/" + task.Name, shortNames: lastParts(task.Name), about: []string{task.DocMD}}
			if task.Owner != graph.Owner {
				one.about = append(one.about, task.Owner)
			}
			tasks = append(tasks, one)
		}
		s.put(Dag, row.Name, document{dag: row.Name}, entry{name: row.Name, about: append(row.Tags, row.Description, row.Owner)})
		s.put(Task, row.Name, document{dag: row.Name}, tasks...)
	}
	for _, name := range names {
		if !stored[name] {
			s.put(Dag, name, document{})
			s.put(Task, name, document{})
		}
	}
	return nil
}

// loadNewDatasets reads two chunks at a time, since that takes longer than indexing them, and leaves the server its other connections.
func (s *Service) loadNewDatasets(ctx context.Context) error {
	for {
		rows, err := s.db.Dataset.Query().Where(dataset.IDGT(s.lastDataset)).Order(dataset.ByID()).Limit(2 * store.Chunk).All(ctx)
		if len(rows) == 0 {
			return err
		}
		var loads errgroup.Group
		for chunk := range slices.Chunk(rows, store.Chunk) {
			loads.Go(func() error { return s.putDatasets(ctx, chunk) })
		}
		if err := loads.Wait(); err != nil {
			return err
		}
		s.lastDataset = rows[len(rows)-1].ID
	}
}

// loadDatasets also reads the URIs that were aliases of these, since a split makes them datasets of their own.
func (s *Service) loadDatasets(ctx context.Context, uris []string) error {
	all := slices.Clone(uris)
	for _, uri := range uris {
		all = append(all, s.aliases[uri]...)
	}
	for chunk := range slices.Chunk(all, store.Chunk) {
		rows, err := s.db.Dataset.Query().Where(dataset.URIIn(chunk...)).All(ctx)
		if err == nil {
			err = s.putDatasets(ctx, rows)
		}
		if err != nil {
			s.markStale(Dataset, all...)
			return err
		}
	}
	return nil
}

func (s *Service) putDatasets(ctx context.Context, rows []*ent.Dataset) error {
	if len(rows) == 0 {
		return nil
	}
	ids := make([]int, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	others, err := s.db.Dataset.Query().Where(func(q *sql.Selector) { q.Where(store.Among(dataset.FieldMainID, ids)) }).Select(dataset.FieldURI, dataset.FieldMainID).All(ctx)
	if err != nil {
		return err
	}
	columns, err := s.readColumns(ctx, ids)
	if err != nil {
		return err
	}
	s.aliasMu.Lock()
	defer s.aliasMu.Unlock()
	aliases := map[int][]string{}
	for _, other := range others {
		aliases[other.MainID] = append(aliases[other.MainID], other.URI)
		s.put(Dataset, other.URI, document{})
		s.put(Dataset, restricted+other.URI, document{})
		s.put(Column, other.URI, document{})
		delete(s.aliases, other.URI)
	}
	for _, row := range rows {
		if row.MainID != 0 {
			continue
		}
		own := entry{name: row.URI, otherNames: aliases[row.ID], shortNames: lastParts(row.URI), about: append(row.Tags, row.Description)}
		var inherited []entry
		if row.OwnerDag == "" {
			own.about = append(own.about, row.Owner)
		} else {
			inherited = []entry{{name: row.URI, about: []string{row.Owner}}}
		}
		s.put(Dataset, row.URI, document{}, own)
		s.put(Dataset, restricted+row.URI, document{dag: row.OwnerDag}, inherited...)
		s.put(Column, row.URI, document{dataset: row.URI}, columns[row.ID]...)
		delete(s.aliases, row.URI)
		if own.otherNames != nil {
			s.aliases[row.URI] = own.otherNames
		}
	}
	return nil
}

const columnsOfDatasets = `SELECT c.dataset_id, c.name, c.description, c.tags FROM ` + store.Given + ` CROSS JOIN dataset_columns c WHERE c.dataset_id = given.value`

func (s *Service) readColumns(ctx context.Context, datasetIDs []int) (map[int][]entry, error) {
	columns := make(map[int][]entry, len(datasetIDs))
	var id int64
	var name, description string
	var tags []byte
	var badTags error
	err := store.Scan{Query: columnsOfDatasets, IDs: datasetIDs, Into: []any{&id, &name, &description, &tags}}.Each(ctx, s.db, func() {
		about := []string{description}
		if tags != nil {
			var more []string
			badTags = cmp.Or(badTags, json.Unmarshal(tags, &more))
			about = append(more, description)
		}
		columns[int(id)] = append(columns[int(id)], entry{name: name, about: about})
	})
	return columns, cmp.Or(err, badTags)
}

func (s *Service) loadNewJobs(ctx context.Context) error {
	return catalog.EachJob(ctx, s.db.OutsideJob.Query().Where(outsidejob.IDGT(s.lastJob)), func(row *ent.OutsideJob, job *openlineage.Job) {
		s.putJob(row, job)
		s.lastJob = row.ID
	})
}

func (s *Service) loadJobs(ctx context.Context, names []string) error {
	return catalog.EachJob(ctx, s.db.OutsideJob.Query().Where(outsidejob.NameIn(names...)), s.putJob)
}

// putJob keeps a job's facets to the viewers of all DAGs, as the API does.
func (s *Service) putJob(row *ent.OutsideJob, job *openlineage.Job) {
	s.put(Job, row.Name, document{}, entry{name: row.Name, shortNames: append(lastParts(row.Name), job.Name.Name)})
	s.put(Job, restricted+row.Name, document{dag: authz.Everything}, entry{name: row.Name, about: job.About()})
}
