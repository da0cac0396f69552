package ingest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/columnlink"
	"github.com/freshet-dev/freshet/ent/datasetalias"
	"github.com/freshet-dev/freshet/ent/datasetprofile"
	"github.com/freshet-dev/freshet/ent/outsidejob"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/store"
)

var (
	jobInserter     = store.NewInserter[ent.OutsideJob](outsidejob.Table, "ON CONFLICT (name) DO UPDATE SET merged = excluded.merged", outsidejob.FieldName, outsidejob.FieldMerged)
	profileInserter = store.NewInserter[ent.DatasetProfile](datasetprofile.Table, "ON CONFLICT (uri) DO UPDATE SET merged = excluded.merged", datasetprofile.FieldURI, datasetprofile.FieldMerged)
	aliasInserter   = store.NewInserter[ent.DatasetAlias](datasetalias.Table, "ON CONFLICT DO NOTHING", datasetalias.FieldAlias, datasetalias.FieldURI)
	columnInserter  = store.NewInserter[ent.ColumnLink](columnlink.Table, "",
		columnlink.FieldFromURI, columnlink.FieldFromColumn, columnlink.FieldToURI, columnlink.FieldToColumn, columnlink.FieldJob, columnlink.FieldTransformations)
)

// Limits on what the events of one job, run or dataset add up to.
const (
	maxMerged   = 2 * openlineage.MaxEventBytes
	maxLinkKeys = 2600 // bytes in the two names of a link, which PostgreSQL must index together
)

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
				if len(alias)+len(d.URI) <= maxLinkKeys && first(alias, d.URI, nil) {
					aliases = append(aliases, &ent.DatasetAlias{Alias: alias, URI: d.URI})
				}
			}
		}
	}
	if _, err := tx.datasets.IDs(uris...); err != nil {
		return false, err
	}
	newAliases, err := aliasInserter.Count(tx.Conn, aliases...)
	if err != nil {
		return false, fmt.Errorf("store aliases: %w", err)
	}
	if newAliases > 0 {
		tx.datasets.ForgetAliases()
	}
	return newAliases > 0, nil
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
	columns := map[claimant][]openlineage.Link{}
	eachDescribed(func(e *openlineage.Event, d *openlineage.Dataset) {
		by := claimant{uri: d.URI}
		if e.Job.Name != "" {
			by.job = e.Job.Path()
		}
		grown, relink := profiles[d.URI].Add(e.Stamp, by.job, d)
		if grown {
			changed[d.URI] = true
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
	return tx.storeColumns(columns)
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
