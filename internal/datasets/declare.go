package datasets

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/datasetalias"
	"github.com/freshet-dev/freshet/ent/datasetdeclaration"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// Edit is a change to the document of a URI.
type Edit struct {
	URI  string
	Old  *catalog.Declared // nil if it has none
	New  *dag.Declaration  // nil to delete it
	File string            // of the DAG folder, that it is to follow
}

// Edits pairs documents with what is stored under their URIs.
func Edits(ctx context.Context, db *ent.Client, declarations []*dag.Declaration) ([]*Edit, error) {
	uris := make([]string, len(declarations))
	for i, declaration := range declarations {
		uris[i] = declaration.URI
	}
	stored, err := catalog.Declarations(ctx, db, uris)
	edits := make([]*Edit, len(declarations))
	for i, declaration := range declarations {
		edits[i] = &Edit{URI: declaration.URI, Old: stored[declaration.URI], New: declaration}
	}
	return edits, err
}

// Changes reports whether the document is to be different.
func (e *Edit) Changes() bool {
	return e.Old == nil || e.New == nil || !bytes.Equal(e.Old.Row.Canonical, e.New.Canonical)
}

// sides returns the document before and after, either of which may be empty.
func (e *Edit) sides() (before, after *dag.Declaration) {
	before = new(dag.Declaration)
	if e.Old != nil {
		before = e.Old.Declaration
	}
	return before, cmp.Or(e.New, new(dag.Declaration))
}

// Aliases returns those that the edit adds, and those that it removes.
func (e *Edit) Aliases() (added, removed []string) {
	before, after := e.sides()
	without := func(all, these []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(uri string) bool { return slices.Contains(these, uri) })
	}
	return without(after.Aliases, before.Aliases), without(before.Aliases, after.Aliases)
}

// Permit refuses an edit that its caller may not make. An author of only some DAGs must be one of all that write the dataset
// or, if none does, of one that names it, if any does. An alias bears on every DAG that names either URI, now or later.
func (e *Edit) Permit(ctx context.Context, db *ent.Client) error {
	caller := authz.Caller(ctx)
	if err := authz.RequireSome(ctx, authz.Author); err != nil || caller.Can(authz.Author, authz.Everything) {
		return err
	}
	if added, removed := e.Aliases(); len(added)+len(removed) > 0 {
		return api.Errorf(api.Forbidden, "changing the aliases of %s needs the author's role for all DAGs", e.URI)
	}
	links, err := db.Dependency.Query().Where(catalog.OfDatasets(e.URI)).WithDag(func(q *ent.DagQuery) { q.Select(entdag.FieldName) }).All(ctx)
	own := func(link *ent.Dependency) bool { return caller.Can(authz.Author, link.Edges.Dag.Name) }
	if !mayDescribe(links, own) {
		return api.Errorf(api.Forbidden, "describing %s needs the author's role for the DAGs that write it or, if none does, for one that names it", e.URI)
	}
	return err
}

// mayDescribe is Permit's rule, given all the links of a dataset.
func mayDescribe(links []*ent.Dependency, own func(*ent.Dependency) bool) bool {
	return (len(links) == 0 || slices.ContainsFunc(links, own)) &&
		!slices.ContainsFunc(links, func(link *ent.Dependency) bool { return link.Kind == api.OutletLink && !own(link) })
}

// ClosedTo reports which of some URIs the author of one DAG may not describe.
func ClosedTo(ctx context.Context, db *ent.Client, dagID int, uris []string) (map[string]bool, error) {
	closed := map[string]bool{}
	for chunk := range slices.Chunk(sets.Distinct(uris), store.Chunk) {
		identities, err := catalog.Identities(ctx, db, chunk)
		if err != nil {
			return nil, err
		}
		links, err := db.Dependency.Query().Where(catalog.OfDatasets(chunk...)).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the links of datasets: %w", err)
		}
		byDataset := map[int][]*ent.Dependency{}
		for _, link := range links {
			byDataset[link.DatasetID] = append(byDataset[link.DatasetID], link)
		}
		for _, uri := range chunk {
			if identity := identities[uri]; identity != nil {
				closed[uri] = !mayDescribe(byDataset[identity.ID], func(link *ent.Dependency) bool { return link.DagID == dagID })
			}
		}
	}
	return closed, nil
}

// Followed refuses to change a document that a file of the DAG folder would put back.
func (e *Edit) Followed() error {
	if e.Old == nil || e.Old.Row.File == "" || !e.Changes() {
		return nil
	}
	return api.Errorf(api.Conflict, "the description of %s follows the file %s in the server's DAG folder: edit or remove that file", e.URI, e.Old.Row.File)
}

// DeleteDescription deletes the document of a URI. What events report of the dataset stays.
func (s *Service) DeleteDescription(ctx context.Context, uri string) (err error) {
	if uri, err = dataseturi.Normalize(uri); err != nil {
		return api.Errorf(api.BadInput, "%s", err)
	}
	return s.WriteAlone(ctx, func(tx *Tx) error {
		stored, err := catalog.Declarations(ctx, tx.DB, []string{uri})
		if err != nil {
			return err
		}
		edit := &Edit{URI: uri, Old: stored[uri]}
		if err := cmp.Or(edit.Permit(ctx, tx.DB), edit.Followed()); err != nil {
			return err
		}
		if edit.Old == nil {
			return api.Errorf(api.NotFound, "no document describes %s", uri)
		}
		return tx.Declare([]*Edit{edit})
	})
}

var declarationInserter = store.NewInserter[ent.DatasetDeclaration](datasetdeclaration.Table,
	"ON CONFLICT (uri) DO UPDATE SET canonical = excluded.canonical, file = excluded.file, promised_at = excluded.promised_at", datasetdeclaration.FieldURI,
	datasetdeclaration.FieldCanonical, datasetdeclaration.FieldFile, datasetdeclaration.FieldPromisedAt)

// Declare stores edits that have been permitted.
func (tx *Tx) Declare(edits []*Edit) error {
	edits = slices.DeleteFunc(slices.Clone(edits), func(e *Edit) bool { return !e.Changes() && e.Old.Row.File == commit.Storable(e.File) })
	var uris []string
	var sightings []openlineage.Sighting
	for _, e := range edits {
		uris = append(uris, e.URI)
		if _, after := e.sides(); len(after.Columns) > 0 {
			sightings = append(sightings, openlineage.Sighting{URI: e.URI, At: tx.Now, Columns: declaredFields(after.Columns)})
		}
	}
	if err := tx.Load(uris...); err != nil {
		return err
	}
	for _, e := range edits {
		if err := tx.storeDeclaration(e); err != nil {
			return fmt.Errorf("store the document of %s: %w", e.URI, err)
		}
	}
	if err := tx.recordSchemas(sightings, true); err != nil {
		return err
	}
	changed, err := tx.declareAliases(edits)
	if err != nil {
		return err
	}
	if err := tx.describe(changed, regrouped); err != nil {
		return err
	}
	return tx.Describe(uris...)
}

func (tx *Tx) storeDeclaration(e *Edit) error {
	event := described(e.URI)
	if e.New == nil {
		return errors.Join(tx.DB.DatasetDeclaration.DeleteOneID(e.Old.Row.ID).Exec(tx.Ctx), tx.emit(event), tx.Audit("deleteDatasetDescription", "", e.URI))
	}
	row := &ent.DatasetDeclaration{URI: e.URI, Canonical: e.New.Canonical, File: commit.Storable(e.File)}
	before, after := e.sides()
	switch {
	case len(after.Freshness) == 0:
	case slices.EqualFunc(before.Freshness, after.Freshness, samePromise):
		row.PromisedAt = e.Old.Row.PromisedAt
	default:
		row.PromisedAt, event.Detail.DueAt = new(tx.Now), tx.Now
	}
	return errors.Join(declarationInserter.Insert(tx.Conn, row), tx.emit(event), tx.Audit("describeDataset", "", e.URI))
}

func samePromise(a, b dag.Freshness) bool {
	return a.Text == b.Text && (a.By == nil || a.By.Location.String() == b.By.Location.String())
}

// declareAliases splits before it joins, so that an alias can move from one document to another.
func (tx *Tx) declareAliases(edits []*Edit) (changed []string, _ error) {
	var split, joined []string
	var rows []*ent.DatasetAlias
	for _, e := range edits {
		added, removed := e.Aliases()
		for _, alias := range added {
			rows, joined = append(rows, &ent.DatasetAlias{Alias: alias, URI: e.URI, Declared: true}), append(joined, e.URI, alias)
		}
		if len(removed) == 0 {
			continue
		}
		split = append(split, e.URI)
		if _, err := tx.DB.DatasetAlias.Delete().Where(datasetalias.URI(e.URI), datasetalias.AliasIn(removed...), datasetalias.Declared(true)).Exec(tx.Ctx); err != nil {
			return nil, fmt.Errorf("remove aliases of %s: %w", e.URI, err)
		}
	}
	changed, err := tx.regroup(split, true)
	if err == nil {
		err = aliasInserter.Insert(tx.Conn, rows...)
	}
	if err != nil {
		return nil, err
	}
	more, err := tx.regroup(joined, false)
	return append(changed, more...), err
}
