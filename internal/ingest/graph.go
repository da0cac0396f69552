package ingest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/columnlink"
	"github.com/freshet-dev/freshet/ent/datasetprofile"
	"github.com/freshet-dev/freshet/ent/outsidejob"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/store"
)

var (
	jobInserter     = store.NewInserter[ent.OutsideJob](outsidejob.Table, "ON CONFLICT (name) DO UPDATE SET merged = excluded.merged", outsidejob.FieldName, outsidejob.FieldMerged)
	profileInserter = store.NewInserter[ent.DatasetProfile](datasetprofile.Table, "ON CONFLICT (uri) DO UPDATE SET merged = excluded.merged", datasetprofile.FieldURI, datasetprofile.FieldMerged)
	columnInserter  = store.NewInserter[ent.ColumnLink](columnlink.Table, "",
		columnlink.FieldFromURI, columnlink.FieldFromColumn, columnlink.FieldToURI, columnlink.FieldToColumn, columnlink.FieldJob, columnlink.FieldTransformations)
)

// maxMerged bounds what the events of one job, run or dataset add up to.
const maxMerged = 2 * openlineage.MaxEventBytes

func encodeMerged(name string, value any) ([]byte, error) {
	text := openlineage.Encode(value)
	if len(text) > maxMerged {
		return nil, api.Errorf(api.LimitExceeded, "the facets of %s add up to more than the limit of %d MiB", name, maxMerged>>20)
	}
	return text, nil
}

// storeMerged writes those of the values that have changed, to a table of names and values.
func storeMerged[T, Row any](tx *Tx, into *store.Inserter[Row], values map[string]*T, changed map[string]bool, row func(string, []byte) *Row) error {
	var rows []*Row
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		text, err := encodeMerged(name, values[name])
		if err != nil {
			return err
		}
		rows = append(rows, row(name, text))
	}
	return into.Insert(tx.Conn, rows...)
}

func (tx *Tx) storeJobs(events []*openlineage.Event) (_ map[string]*openlineage.Job, anyNew bool, _ error) {
	events = slices.DeleteFunc(slices.Clone(events), func(e *openlineage.Event) bool { return e.Job.Name == "" })
	jobs, changed := map[string]*openlineage.Job{}, map[string]bool{}
	for _, e := range events {
		jobs[e.Job.Path()] = &openlineage.Job{}
	}
	if len(jobs) == 0 {
		return nil, false, nil
	}
	stored, err := tx.DB.OutsideJob.Query().Where(outsidejob.NameIn(slices.Collect(maps.Keys(jobs))...)).All(tx.Ctx)
	if err != nil {
		return nil, false, fmt.Errorf("read outside jobs: %w", err)
	}
	about := map[string][]string{}
	for _, row := range stored {
		if jobs[row.Name], err = openlineage.Decode[openlineage.Job](row.Merged); err != nil {
			return nil, false, fmt.Errorf("read job %s: %w", row.Name, err)
		}
		about[row.Name] = jobs[row.Name].About()
	}
	for _, e := range events {
		if name := e.Job.Path(); jobs[name].Add(e) {
			changed[name] = true
		}
	}
	for _, row := range stored {
		if changed[row.Name] && !slices.Equal(about[row.Name], jobs[row.Name].About()) {
			tx.Emit(&api.Event{Kind: api.JobEvent, State: api.Documented, Message: row.Name, MapIndex: -1})
		}
	}
	return jobs, len(stored) < len(jobs), storeMerged(tx, jobInserter, jobs, changed, func(name string, merged []byte) *ent.OutsideJob {
		return &ent.OutsideJob{Name: name, Merged: merged}
	})
}

// storeLinks makes the datasets that the events name, and ties them to their aliases.
func (tx *Tx) storeLinks(events []*openlineage.Event) (anyNew bool, _ error) {
	var uris []string
	var aliases []*ent.DatasetAlias
	seen := tx.links
	first := func(key ...any) bool {
		known := seen[[3]any(key)]
		seen[[3]any(key)] = true
		return !known
	}
	for _, e := range events {
		for _, d := range slices.Concat(e.Inputs, e.Outputs) {
			uris = append(append(uris, d.URI), d.Aliases...)
			for _, alias := range d.Aliases {
				if len(alias)+len(d.URI) <= dataseturi.MaxAliasBytes && first(alias, d.URI, nil) {
					aliases = append(aliases, &ent.DatasetAlias{Alias: alias, URI: d.URI})
				}
			}
		}
	}
	if err := tx.datasets.Load(uris...); err != nil {
		return false, err
	}
	return tx.datasets.Join(aliases)
}

// claimant is a job that says where a dataset's columns come from.
type claimant struct{ uri, job string }

func (tx *Tx) storeProfiles(events []*openlineage.Event) error {
	profiles, changed := map[string]*openlineage.Profile{}, map[string]bool{}
	eachDescribed := func(visit func(*openlineage.Event, *openlineage.Dataset)) {
		for _, e := range events {
			for _, d := range slices.Concat(e.Inputs, e.Outputs) {
				if d.Described() {
					visit(e, &d)
				}
			}
		}
	}
	eachDescribed(func(_ *openlineage.Event, d *openlineage.Dataset) { profiles[d.URI] = &openlineage.Profile{} })
	for chunk := range slices.Chunk(slices.Collect(maps.Keys(profiles)), store.Chunk) {
		stored, err := tx.DB.DatasetProfile.Query().Where(datasetprofile.URIIn(chunk...)).All(tx.Ctx)
		if err != nil {
			return fmt.Errorf("read the facets of datasets: %w", err)
		}
		for _, row := range stored {
			if profiles[row.URI], err = openlineage.Decode[openlineage.Profile](row.Merged); err != nil {
				return fmt.Errorf("read the facets of %s: %w", row.URI, err)
			}
		}
	}
	shared, err := tx.sharingProfiles(slices.Collect(maps.Keys(profiles)))
	if err != nil {
		return err
	}
	var sightings []openlineage.Sighting
	columns, redescribed := map[claimant][]openlineage.Link{}, map[string]bool{}
	eachDescribed(func(e *openlineage.Event, d *openlineage.Dataset) {
		by := claimant{uri: d.URI}
		if e.Job.Name != "" {
			by.job = e.Job.Path()
		}
		profile := profiles[d.URI]
		sightings = append(sightings, d.Sightings(e.Stamp, profile.Facets)...)
		before := profile.Facets.Descriptive()
		grown, relink := profile.Add(e.Stamp, by.job, d)
		if grown {
			changed[d.URI] = true
			// Under one of several URIs, saying the same again may overrule what was said under another.
			redescribed[d.URI] = redescribed[d.URI] || !before.Equal(profile.Facets.Descriptive()) || !before.Equal(openlineage.Descriptive{}) && shared[d.URI]
		}
		if relink {
			columns[by] = d.Links()
		}
	})
	row := func(uri string, merged []byte) *ent.DatasetProfile {
		return &ent.DatasetProfile{URI: uri, Merged: merged}
	}
	if err := storeMerged(tx, profileInserter, profiles, changed, row); err != nil {
		return err
	}
	// Who reads a column that has gone is told by the column lineage as it was.
	maps.DeleteFunc(redescribed, func(_ string, is bool) bool { return !is })
	if err := tx.datasets.RecordSchemas(sightings); err != nil {
		return err
	}
	if err := tx.datasets.Describe(slices.Sorted(maps.Keys(redescribed))...); err != nil {
		return err
	}
	return tx.storeColumns(columns)
}

// sharingProfiles reports which of some URIs belong to a dataset that has others.
func (tx *Tx) sharingProfiles(uris []string) (map[string]bool, error) {
	shared := map[string]bool{}
	for _, uri := range uris {
		all, err := tx.datasets.URIs(uri)
		if err != nil {
			return nil, err
		}
		shared[uri] = len(all) > 1
	}
	return shared, nil
}

var deleteColumns = store.NewStatement(`DELETE FROM column_links WHERE to_uri = ? AND job = ?`)

func (tx *Tx) storeColumns(columns map[claimant][]openlineage.Link) error {
	var rows []*ent.ColumnLink
	for by, links := range columns {
		if err := tx.Conn.Exec(deleteColumns, by.uri, by.job); err != nil {
			return fmt.Errorf("replace the column lineage of %s: %w", by.uri, err)
		}
		for _, l := range links {
			rows = append(rows, &ent.ColumnLink{FromURI: l.From.Dataset, FromColumn: l.From.Name, ToURI: by.uri, ToColumn: l.To.Name, Job: by.job,
				Transformations: openlineage.Encode(l.Transformations)})
		}
	}
	return columnInserter.Insert(tx.Conn, rows...)
}
