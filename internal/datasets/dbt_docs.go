package datasets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/datasetprofile"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/store"
)

var dbtDocInserter = store.NewInserter[ent.DatasetProfile](datasetprofile.Table, "ON CONFLICT (uri) DO UPDATE SET dbt_doc = excluded.dbt_doc",
	datasetprofile.FieldURI, datasetprofile.FieldMerged, datasetprofile.FieldDbtDoc)

// Document stores what a dbt project says about some datasets. It wins over facets, and a dataset's own document wins over it.
func (tx *Tx) Document(docs []api.DatasetDoc) error {
	for chunk := range slices.Chunk(docs, store.Chunk) {
		changed, err := tx.changedDocs(chunk)
		if err != nil {
			return err
		}
		uris := slices.Sorted(maps.Keys(changed))
		declared, err := catalog.Declarations(tx.Ctx, tx.DB, uris)
		if err != nil {
			return err
		}
		var rows []*ent.DatasetProfile
		var sightings []openlineage.Sighting
		for _, uri := range uris {
			doc := changed[uri]
			rows = append(rows, &ent.DatasetProfile{URI: uri, Merged: []byte("{}"), DbtDoc: jsontext.Must(doc)})
			// A project often lists only some columns, so they count as declared ones do: until an event reports any.
			if len(doc.Columns) > 0 && (declared[uri] == nil || len(declared[uri].Columns) == 0) {
				sightings = append(sightings, openlineage.Sighting{URI: uri, At: tx.Now, Columns: declaredFields(doc.Columns)})
			}
		}
		if err := dbtDocInserter.Insert(tx.Conn, rows...); err != nil {
			return fmt.Errorf("store the descriptions of a dbt project: %w", err)
		}
		if err := tx.recordSchemas(sightings, true); err != nil {
			return err
		}
		if err := tx.Describe(uris...); err != nil {
			return err
		}
	}
	return nil
}

// changedDocs returns, by URI, those that differ from what is stored. The project that builds a table has the say over
// those that have it as a source.
func (tx *Tx) changedDocs(docs []api.DatasetDoc) (map[string]api.DatasetDoc, error) {
	changed := map[string]api.DatasetDoc{}
	for _, doc := range docs {
		var err error
		if doc.URI, err = dataseturi.Normalize(doc.URI); err == nil {
			doc.Columns = doc.Columns[:min(len(doc.Columns), dag.MaxDatasetColumns)]
			changed[doc.URI] = doc
		}
	}
	stored, err := tx.DB.DatasetProfile.Query().Where(datasetprofile.URIIn(slices.Collect(maps.Keys(changed))...), datasetprofile.DbtDocNotNil()).
		Select(datasetprofile.FieldURI, datasetprofile.FieldDbtDoc).All(tx.Ctx)
	if err != nil {
		return nil, fmt.Errorf("read the descriptions of a dbt project: %w", err)
	}
	for _, row := range stored {
		var old api.DatasetDoc
		if err := json.Unmarshal(row.DbtDoc, &old); err != nil {
			return nil, fmt.Errorf("read the description of %s: %w", row.URI, err)
		}
		if doc := changed[row.URI]; doc.Source && !old.Source || bytes.Equal(jsontext.Must(doc), row.DbtDoc) {
			delete(changed, row.URI)
		}
	}
	return changed, nil
}

func (s *sources) addDbtDoc(stored []byte) error {
	if len(stored) == 0 {
		return nil
	}
	var doc api.DatasetDoc
	err := json.Unmarshal(stored, &doc)
	s.documented = append(s.documented, &dag.Declaration{Description: doc.Description, Owner: doc.Owner, Tags: doc.Tags, Columns: doc.Columns})
	return err
}
