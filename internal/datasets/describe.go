package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/datasetcolumn"
	"github.com/freshet-dev/freshet/ent/datasetprofile"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/store"
)

// occasion is why datasets' descriptions are added up again, which decides the events that follow.
type occasion int

const (
	said      occasion = iota // something new is said of them
	regrouped                 // they were joined or split, so no table's columns have changed
	migrated                  // nothing has changed at all
)

// describedAtOnce bounds the datasets whose facets and columns are in memory together.
const describedAtOnce = 100

var (
	descriptionSetter = store.NewUpdater[ent.Dataset](dataset.Table, []string{dataset.FieldDescription, dataset.FieldOwner, dataset.FieldOwnerDag,
		dataset.FieldTags, dataset.FieldSchemaDigest, dataset.FieldOutdated})
	columnInserter = store.NewInserter[ent.DatasetColumn](datasetcolumn.Table, "", datasetcolumn.FieldDatasetID, datasetcolumn.FieldName,
		datasetcolumn.FieldType, datasetcolumn.FieldDescription, datasetcolumn.FieldTags)
	deleteColumns = store.NewStatement("DELETE FROM dataset_columns WHERE dataset_id = ?")
)

// Describe adds up again what is said of some datasets. It must follow any change to their facets or their producers.
func (tx *Tx) Describe(uris ...string) error { return tx.describe(uris, said) }

// KnowVersion makes a DAG's version known before it is committed, for Describe to find the owners of its tasks.
func (tx *Tx) KnowVersion(id int, graph *dag.Graph) {
	if tx.uncommitted == nil {
		tx.uncommitted = map[int]*dag.Graph{}
	}
	tx.uncommitted[id] = graph
}

// version returns a DAG's version, or nil if it no longer compiles.
func (tx *Tx) version(id int) (*dag.Graph, error) {
	if graph := tx.uncommitted[id]; graph != nil {
		return graph, nil
	}
	graph, err := tx.graphs.Get(tx.Ctx, id)
	if api.CodeOf(err) != "" {
		return nil, nil
	}
	return graph, err
}

// CatchUp describes the datasets that a migration has left for it, in short transactions.
func (s *Service) CatchUp(ctx context.Context) error {
	for {
		uris, err := s.Store.Read.Dataset.Query().Where(isOutdated).Limit(describedAtOnce).Select(dataset.FieldURI).Strings(ctx)
		if len(uris) == 0 {
			return err
		}
		if err := s.Write(ctx, func(tx *Tx) error { return tx.describe(uris, migrated) }); err != nil {
			return fmt.Errorf("describe the stored datasets: %w", err)
		}
	}
}

// isOutdated is written as the condition of its partial index is.
func isOutdated(s *sql.Selector) { s.Where(sql.ExprP(s.C(dataset.FieldOutdated))) }

func (tx *Tx) describe(uris []string, why occasion) error {
	identities, err := tx.distinct(uris)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(identities, describedAtOnce) {
		all, err := tx.readSources(chunk, why)
		if err != nil {
			return fmt.Errorf("read what is said of %s: %w", chunk[0].URIs[0], err)
		}
		if err := tx.storeDescriptions(all, why); err != nil {
			return fmt.Errorf("describe %s: %w", chunk[0].URIs[0], err)
		}
	}
	return nil
}

// sources is all that is said of one dataset, and what that last added up to.
type sources struct {
	*catalog.Identity
	declared        []*dag.Declaration // that of the main URI first
	documented      []*dag.Declaration // by dbt projects
	facets          openlineage.Facets
	producer, owner string // the first DAG by name that writes it and names an owner

	row     *ent.Dataset
	columns []*ent.DatasetColumn
}

func (tx *Tx) readSources(identities []*catalog.Identity, why occasion) ([]*sources, error) {
	all, ids := make([]*sources, len(identities)), make([]int, len(identities))
	byID, byURI := map[int]*sources{}, map[string]*sources{}
	var uris []string
	for i, identity := range identities {
		all[i], ids[i] = &sources{Identity: identity}, identity.ID
		byID[identity.ID], uris = all[i], append(uris, identity.Latest()...)
		for _, uri := range identity.Latest() {
			byURI[uri] = all[i]
		}
	}
	declared, err := catalog.Declarations(tx.Ctx, tx.DB, uris)
	if err != nil {
		return nil, err
	}
	var sightings []openlineage.Sighting
	for chunk := range slices.Chunk(uris, store.Chunk) {
		for _, uri := range chunk {
			if found := declared[uri]; found != nil {
				byURI[uri].declared = append(byURI[uri].declared, found.Declaration)
			}
		}
		profiles, err := tx.DB.DatasetProfile.Query().Where(datasetprofile.URIIn(chunk...)).All(tx.Ctx)
		if err != nil {
			return nil, err
		}
		for _, row := range profiles {
			profile, err := openlineage.Decode[openlineage.Profile](row.Merged)
			if err != nil {
				return nil, err
			}
			byURI[row.URI].facets.Include(profile.Facets)
			if err := byURI[row.URI].addDbtDoc(row.DbtDoc); err != nil {
				return nil, err
			}
			if why == migrated { // the history begins with the last schema that was reported
				sightings = append(sightings, profile.Facets.LastSighting(row.URI)...)
			}
		}
	}
	rows, err := tx.DB.Dataset.Query().Where(dataset.IDIn(ids...)).All(tx.Ctx)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		byID[row.ID].row = row
	}
	columns, err := tx.DB.DatasetColumn.Query().Where(datasetcolumn.DatasetIDIn(ids...)).All(tx.Ctx)
	slices.SortFunc(columns, func(a, b *ent.DatasetColumn) int { return a.ID - b.ID })
	for _, column := range columns {
		byID[column.DatasetID].columns = append(byID[column.DatasetID].columns, column)
	}
	return all, errors.Join(err, tx.readProducers(ids, byID), tx.RecordSchemas(sightings))
}

func (tx *Tx) readProducers(ids []int, into map[int]*sources) error {
	outlets, err := tx.DB.Dependency.Query().Where(dependency.DatasetIDIn(ids...), dependency.KindIn(api.OutletLink)).
		WithDag(func(q *ent.DagQuery) { q.Select(entdag.FieldName, entdag.FieldActive, entdag.FieldVersionID) }).All(tx.Ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(outlets, func(a, b *ent.Dependency) int {
		return cmp.Or(cmp.Compare(a.Edges.Dag.Name, b.Edges.Dag.Name), a.ID-b.ID)
	})
	for _, outlet := range outlets {
		s, d := into[outlet.DatasetID], outlet.Edges.Dag
		if s.owner != "" || !d.Active {
			continue
		}
		if graph, err := tx.version(d.VersionID); err != nil {
			return err
		} else if graph != nil { // one that no longer compiles names no owner
			s.producer, s.owner = d.Name, cmp.Or(graph.Task(outlet.TaskName).Owner, graph.Owner)
		}
	}
	return nil
}

// addUp gives a dataset's row and columns, in which what is declared wins field by field, and the schema that its history follows.
func (s *sources) addUp() (row *ent.Dataset, columns []*ent.DatasetColumn, schema []openlineage.Field) {
	reported := s.facets.Describe()
	row, schema = &ent.Dataset{ID: s.ID, Description: reported.Text, Owner: reported.Owner, Tags: reported.Tags}, s.facets.Schema()
	byName := map[string]*ent.DatasetColumn{}
	say := func(said dag.Column) {
		name := dataseturi.Fold(s.URIs[0], said.Name)
		if byName[name] == nil {
			byName[name] = &ent.DatasetColumn{DatasetID: s.ID, Name: commit.Storable(said.Name)}
			columns = append(columns, byName[name])
		}
		column := byName[name]
		column.Type, column.Description = cmp.Or(commit.Storable(said.Type), column.Type), cmp.Or(commit.Storable(said.Description), column.Description)
		if said.Tags != nil {
			column.Tags = labels(said.Tags)
		}
	}
	for _, field := range schema {
		say(dag.Column{Name: field.Name, Type: field.Type, Description: field.Description, Tags: reported.ColumnTags[field.Name]})
	}
	documents := slices.Concat(s.declared, s.documented)
	for _, declared := range slices.Backward(documents) {
		row.Description, row.Owner = cmp.Or(declared.Description, row.Description), cmp.Or(declared.Owner, row.Owner)
		if declared.Tags != nil {
			row.Tags = declared.Tags
		}
		for _, column := range declared.Columns {
			say(column)
		}
	}
	for _, declared := range documents {
		if schema == nil {
			schema = declaredFields(declared.Columns)
		}
	}
	if row.Owner == "" && s.owner != "" {
		row.Owner, row.OwnerDag = s.owner, s.producer
	}
	row.Description, row.Owner, row.Tags = commit.Storable(row.Description), label(row.Owner), labels(row.Tags)
	if schema != nil {
		row.SchemaDigest = columnSet(schema).Digest
	}
	return row, columns[:min(len(columns), dag.MaxDatasetColumns)], schema
}

// label cuts short an owner or a tag that an event gives, since one facet too long is no reason to refuse it.
func label(text string) string {
	return commit.Storable(strings.ToValidUTF8(text[:min(len(text), dag.MaxLabelBytes)], ""))
}

func labels(texts []string) (distinct []string) {
	for _, text := range texts {
		text = label(text)
		if text != "" && len(distinct) < dag.MaxDatasetTags && !slices.Contains(distinct, text) {
			distinct = append(distinct, text)
		}
	}
	return distinct
}

func sameColumn(a, b *ent.DatasetColumn) bool {
	return a.Name == b.Name && a.Type == b.Type && a.Description == b.Description && slices.Equal(a.Tags, b.Tags)
}

func (tx *Tx) storeDescriptions(all []*sources, why occasion) (err error) {
	var rows []*ent.Dataset
	var fresh []*ent.DatasetColumn
	for _, s := range all {
		row, columns, schema := s.addUp()
		sameColumns := slices.EqualFunc(columns, s.columns, sameColumn)
		same := sameColumns && row.Description == s.row.Description && row.Owner == s.row.Owner && slices.Equal(row.Tags, s.row.Tags)
		if !same || row.OwnerDag != s.row.OwnerDag || row.SchemaDigest != s.row.SchemaDigest || s.row.Outdated {
			rows = append(rows, row)
		}
		if !sameColumns {
			fresh, err = append(fresh, columns...), errors.Join(err, tx.Conn.Exec(deleteColumns, int64(s.ID)))
		}
		if !same && why != migrated {
			err = errors.Join(err, tx.emit(described(s.URIs[0])))
		}
		if why == said && schema != nil && row.SchemaDigest != s.row.SchemaDigest {
			err = errors.Join(err, tx.schemaChanged(s, schema))
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(descriptionSetter.Set(tx.Conn, rows...), columnInserter.Insert(tx.Conn, fresh...))
}

func described(uri string) *api.Event {
	return &api.Event{Kind: api.DatasetChangeEvent, State: api.Described, DatasetURI: uri, MapIndex: -1, Detail: &api.EventDetail{}}
}

func (tx *Tx) schemaChanged(s *sources, schema []openlineage.Field) error {
	var before []catalog.TypedColumn
	if digest := s.row.SchemaDigest; digest != "" {
		sets, err := catalog.ColumnSets(tx.Ctx, tx.DB, []string{digest})
		if err != nil {
			return err
		}
		before = sets[digest]
	}
	if change := catalog.CompareSchemas(s.URIs[0], before, typed(schema)); !change.Empty() {
		return tx.announceColumns(s.Identity, change)
	}
	return nil
}
