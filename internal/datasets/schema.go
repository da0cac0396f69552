package datasets

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/columnlink"
	"github.com/freshet-dev/freshet/ent/columnset"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/joblink"
	"github.com/freshet-dev/freshet/ent/schemaperiod"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

var (
	columnSetInserter = store.NewInserter[ent.ColumnSet](columnset.Table, "ON CONFLICT DO NOTHING", columnset.FieldDigest, columnset.FieldContent)
	periodInserter    = store.NewInserter[ent.SchemaPeriod](schemaperiod.Table, "",
		schemaperiod.FieldURI, schemaperiod.FieldDeclared, schemaperiod.FieldDigest, schemaperiod.FieldFirstAt, schemaperiod.FieldLastAt)
	deletePeriod = store.NewStatement("DELETE FROM schema_periods WHERE id = ?")
)

func typed(fields []openlineage.Field) []catalog.TypedColumn {
	columns := make([]catalog.TypedColumn, len(fields))
	for i, field := range fields {
		columns[i] = catalog.TypedColumn{Name: field.Name, Type: field.Type}
	}
	return columns
}

func declaredFields(columns []dag.Column) (fields []openlineage.Field) {
	for _, column := range columns {
		fields = append(fields, openlineage.Field{Name: column.Name, Type: column.Type})
	}
	return fields
}

func columnSet(fields []openlineage.Field) *ent.ColumnSet {
	content := jsontext.Must(typed(fields))
	digest := sha256.Sum256(content)
	return &ent.ColumnSet{Digest: hex.EncodeToString(digest[:16]), Content: content}
}

// RecordSchemas adds to the history of datasets' columns what events have reported. They may come in any order.
func (tx *Tx) RecordSchemas(sightings []openlineage.Sighting) error {
	return tx.recordSchemas(sightings, false)
}

func (tx *Tx) recordSchemas(sightings []openlineage.Sighting, declared bool) error {
	seen, sets := map[string][]*ent.SchemaPeriod{}, map[string]*ent.ColumnSet{}
	var set *ent.ColumnSet
	for i, s := range sightings {
		if i == 0 || !slices.EqualFunc(s.Columns, sightings[i-1].Columns, func(a, b openlineage.Field) bool { return a.Name == b.Name && a.Type == b.Type }) {
			set = columnSet(s.Columns)
		}
		at := s.At.UTC().Truncate(time.Microsecond)
		sets[set.Digest] = set
		seen[s.URI] = append(seen[s.URI], &ent.SchemaPeriod{URI: s.URI, Declared: declared, Digest: set.Digest, FirstAt: at, LastAt: at})
	}
	if err := columnSetInserter.Insert(tx.Conn, slices.Collect(maps.Values(sets))...); err != nil {
		return fmt.Errorf("store schemas: %w", err)
	}
	for chunk := range slices.Chunk(slices.Sorted(maps.Keys(seen)), store.Chunk) {
		rows, err := tx.DB.SchemaPeriod.Query().Where(schemaperiod.URIIn(chunk...), schemaperiod.Declared(declared)).All(tx.Ctx)
		if err != nil {
			return fmt.Errorf("read the history of columns: %w", err)
		}
		slices.SortFunc(rows, func(a, b *ent.SchemaPeriod) int { return a.ID - b.ID })
		stored := map[string][]*ent.SchemaPeriod{}
		for _, row := range rows {
			stored[row.URI] = append(stored[row.URI], row)
		}
		var fresh []*ent.SchemaPeriod
		for _, uri := range chunk {
			old, next := stored[uri], mergePeriods(slices.Concat(stored[uri], seen[uri]))
			same := 0 // a URI's IDs follow the order of its periods, so all after the first difference are written again
			for len(next) <= catalog.MaxSchemas && same < min(len(old), len(next)) && old[same].Digest == next[same].Digest &&
				old[same].FirstAt.Equal(next[same].FirstAt) && old[same].LastAt.Equal(next[same].LastAt) {
				same++
			}
			for _, row := range old[same:] {
				err = errors.Join(err, tx.Conn.Exec(deletePeriod, int64(row.ID)))
			}
			fresh = append(fresh, next[max(same, len(next)-catalog.MaxSchemas):]...)
		}
		if err := errors.Join(err, periodInserter.Insert(tx.Conn, fresh...)); err != nil {
			return fmt.Errorf("store the history of columns: %w", err)
		}
	}
	return nil
}

// mergePeriods orders the ends of some periods by time, and joins neighbours that have the same columns.
func mergePeriods(periods []*ent.SchemaPeriod) (merged []*ent.SchemaPeriod) {
	var points []*ent.SchemaPeriod
	for _, p := range periods {
		for _, at := range []time.Time{p.FirstAt, p.LastAt} {
			repeated := slices.ContainsFunc(points, func(other *ent.SchemaPeriod) bool { return other.Digest == p.Digest && other.FirstAt.Equal(at) })
			if !repeated || p.Declared { // declarations come in order, so one may undo another in the same instant
				points = append(points, &ent.SchemaPeriod{URI: p.URI, Declared: p.Declared, Digest: p.Digest, FirstAt: at, LastAt: at})
			}
		}
	}
	slices.SortStableFunc(points, func(a, b *ent.SchemaPeriod) int { return a.FirstAt.Compare(b.FirstAt) })
	for _, point := range points {
		if last := len(merged) - 1; last >= 0 && merged[last].Digest == point.Digest {
			merged[last].LastAt = point.LastAt
		} else {
			merged = append(merged, point)
		}
	}
	return merged
}

// maxNamed bounds each list of columns in an event's message.
const maxNamed = 100

func listed(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

// announceColumns raises the event of a change of columns.
func (tx *Tx) announceColumns(identity *catalog.Identity, change *catalog.SchemaChange) error {
	var parts, retyped []string
	broken := slices.Clone(change.Removed)
	for _, column := range change.Retyped {
		broken, retyped = append(broken, column.Name), append(retyped, fmt.Sprintf("%s from %s to %s", column.Name, column.From, column.To))
	}
	for i, names := range [][]string{change.Added, change.Removed, retyped} {
		if len(names) > 0 {
			parts = append(parts, [...]string{"added ", "removed ", "retyped "}[i]+listed(names))
		}
	}
	detail := &api.ColumnsDetail{Change: commit.Storable(fmt.Sprintf("the columns of %s have changed: %s", identity.URIs[0], strings.Join(parts, "; ")))}
	jobs, err := tx.readingJobs(identity, broken)
	if err == nil {
		detail.Dags, detail.Uses, err = tx.namingDags(identity.ID)
	}
	if err != nil {
		return fmt.Errorf("find the readers of %s: %w", identity.URIs[0], err)
	}
	if len(broken) == 0 {
		detail.Uses = nil
	}
	e := &api.Event{Kind: api.DatasetChangeEvent, State: api.ColumnsChanged, DatasetURI: identity.URIs[0], MapIndex: -1, Detail: &api.EventDetail{Columns: detail}}
	e.SetReaders(sets.Distinct(append(jobs, detail.Uses...)))
	return tx.emit(e)
}

// readingJobs names the outside jobs that may read any of some columns: all that read the dataset, but for those whose
// column lineage shows that they read only others.
func (tx *Tx) readingJobs(identity *catalog.Identity, columns []string) (names []string, _ error) {
	if len(columns) == 0 {
		return nil, nil
	}
	wanted := map[string]bool{}
	for _, name := range columns {
		wanted[dataseturi.Fold(identity.URIs[0], name)] = true
	}
	links, err := tx.DB.ColumnLink.Query().Where(columnlink.FromURIIn(identity.Latest()...)).
		Select(columnlink.FieldFromColumn, columnlink.FieldJob, columnlink.FieldToURI).All(tx.Ctx)
	if err != nil {
		return nil, err
	}
	traced := map[string]bool{}
	for _, link := range links {
		traced[link.Job] = true
		if wanted[dataseturi.Fold(identity.URIs[0], link.FromColumn)] {
			names = append(names, cmp.Or(link.Job, link.ToURI))
		}
	}
	jobs, err := tx.DB.JobLink.Query().Where(joblink.URIIn(identity.Latest()...), joblink.Output(false), joblink.Retired(false)).Select(joblink.FieldJob).Strings(tx.Ctx)
	return append(names, slices.DeleteFunc(jobs, func(job string) bool { return traced[job] })...), err
}

// namingDags returns the DAGs that name a dataset, and those of the active DAGs and their tasks that read it.
func (tx *Tx) namingDags(datasetID int) (dags, readers []string, _ error) {
	links, err := tx.DB.Dependency.Query().Where(dependency.DatasetID(datasetID)).
		WithDag(func(q *ent.DagQuery) { q.Select(entdag.FieldName, entdag.FieldActive) }).All(tx.Ctx)
	for _, link := range links {
		d := link.Edges.Dag
		dags = append(dags, d.Name)
		if d.Active && slices.Contains([]api.LinkKind{api.InletLink, api.NeedsLink, api.DatasetLink}, link.Kind) {
			readers = append(readers, strings.TrimSuffix(d.Name+"/"+link.TaskName, "/"))
		}
	}
	return sets.Distinct(dags), sets.Distinct(readers), err
}
