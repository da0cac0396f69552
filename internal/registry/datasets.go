package registry

import (
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent/datasetdeclaration"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/store"
)

// Described is one dataset's part of a Registration.
type Described struct {
	URI    string
	Effect Effect
}

// compareDatasets judges the documents about datasets that come with a registration.
func (tx *Tx) compareDatasets(declarations []*dag.Declaration, entries []*entry, dryRun bool) (edits []*datasets.Edit, effects []Described, _ error) {
	edits, err := datasets.Edits(tx.Ctx, tx.DB, declarations)
	if err != nil {
		return nil, nil, err
	}
	for _, edit := range edits {
		if err := edit.Permit(tx.Ctx, tx.DB); err != nil {
			return nil, nil, err
		}
		if err := edit.Followed(); err != nil && !dryRun {
			return nil, nil, err
		}
		effect := Created
		if edit.Old != nil {
			edit.File, effect = edit.Old.Row.File, Unchanged
			if edit.Changes() {
				effect = Updated
			}
		}
		effects = append(effects, Described{edit.URI, effect})
	}
	refusals, err := tx.checkAliases(edits, entries)
	if len(refusals) > 0 {
		return nil, nil, api.Errorf(api.InvalidDag, "%w", problemsOf(refusals))
	}
	return edits, effects, err
}

// checkAliases refuses the aliases that would close a loop among the DAGs, as they would be with these entries.
// Only an author of all DAGs may add one, so its findings hide none.
func (tx *Tx) checkAliases(edits []*datasets.Edit, entries []*entry) (refusals []lineage.Finding, err error) {
	added := map[string][]string{}
	var losing []string
	for _, edit := range edits {
		more, fewer := edit.Aliases()
		losing = append(losing, fewer...)
		if len(more) > 0 {
			added[edit.URI] = more
		}
	}
	if len(added) == 0 {
		return nil, nil
	}
	graphs := make([]*dag.Graph, len(entries))
	for i, e := range entries {
		graphs[i] = e.Graph
	}
	err = tx.lineage.View(tx.Ctx, func(all *lineage.Graph) { refusals = all.CheckAliases(tx.Now, graphs, added, losing) })
	for i := range refusals {
		refusals[i].Message = "with the new aliases, " + refusals[i].Message
	}
	return refusals, err
}

// checkDatasets marks as broken the files whose documents about datasets cannot be stored.
func (tx *Tx) checkDatasets(parsed map[string]parsedFile, entries []*entry, broken map[string]string) error {
	if err := tx.refuseRedeclared(parsed, broken); err != nil {
		return err
	}
	edits, err := tx.folderEdits(parsed, broken)
	if err != nil {
		return err
	}
	refusals, err := tx.checkAliases(edits, entries)
	for _, edit := range edits {
		if added, _ := edit.Aliases(); len(refusals) > 0 && len(added) > 0 {
			broken[edit.File] = refusals[0].Message
		}
	}
	return err
}

// folderEdits pairs the documents of the files that are not broken with what is stored.
func (tx *Tx) folderEdits(parsed map[string]parsedFile, broken map[string]string) ([]*datasets.Edit, error) {
	var declarations []*dag.Declaration
	files := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(parsed)) {
		for _, declaration := range parsed[path].datasets {
			if broken[path] == "" {
				declarations, files[declaration.URI] = append(declarations, declaration), path
			}
		}
	}
	edits, err := datasets.Edits(tx.Ctx, tx.DB, declarations)
	for _, edit := range edits {
		edit.File = files[edit.URI]
	}
	return edits, err
}

// refuseRedeclared marks as broken the files that describe a dataset which another does. The one that it already follows keeps it.
func (tx *Tx) refuseRedeclared(parsed map[string]parsedFile, broken map[string]string) error {
	followed, err := tx.followedDatasets()
	first := map[string]string{}
	paths := slices.Sorted(maps.Keys(parsed))
	for _, path := range paths {
		for _, declaration := range parsed[path].datasets {
			if first[declaration.URI] == "" || followed[declaration.URI] == path {
				first[declaration.URI] = path
			}
		}
	}
	for _, path := range paths {
		for _, declaration := range parsed[path].datasets {
			if other := first[declaration.URI]; other != path {
				broken[path] = fmt.Sprintf("dataset %s is also described in %s: remove one of them", declaration.URI, other)
			}
		}
	}
	return err
}

// followedDatasets returns, by URI, the file that each document from the DAG folder follows.
func (tx *Tx) followedDatasets() (map[string]string, error) {
	rows, err := tx.DB.DatasetDeclaration.Query().Where(datasetdeclaration.FileGT("")).Select(datasetdeclaration.FieldURI, datasetdeclaration.FieldFile).All(tx.Ctx)
	if err != nil {
		return nil, fmt.Errorf("list the datasets of the folder: %w", err)
	}
	files := map[string]string{}
	for _, row := range rows {
		files[row.URI] = row.File
	}
	return files, nil
}

// syncDatasets makes the documents about datasets agree with the folder. As with DAGs, a broken or pending file keeps its last good ones.
func (tx *Tx) syncDatasets(parsed map[string]parsedFile, broken map[string]string) error {
	edits, err := tx.folderEdits(parsed, broken)
	if err != nil {
		return err
	}
	mentioned := map[string]bool{}
	for _, file := range parsed {
		for _, declaration := range file.datasets {
			mentioned[declaration.URI] = true
		}
	}
	followed, err := tx.followedDatasets()
	if err != nil {
		return err
	}
	maps.DeleteFunc(followed, func(uri, file string) bool {
		return mentioned[uri] || len(parsed) == 0 || broken[file] != "" || isUnread(parsed, file)
	})
	uris := slices.Sorted(maps.Keys(followed))
	gone, err := catalog.Declarations(tx.Ctx, tx.DB, uris)
	if err != nil {
		return err
	}
	for _, uri := range uris {
		edits = append(edits, &datasets.Edit{URI: uri, Old: gone[uri]})
	}
	return tx.datasets.Declare(edits)
}

// ownedThrough returns the URIs of the datasets that some DAGs write, whose owners may be theirs.
func (tx *Tx) ownedThrough(dagIDs ...int) (uris []string, _ error) {
	for chunk := range slices.Chunk(dagIDs, store.Chunk) {
		links, err := tx.DB.Dependency.Query().Where(dependency.DagIDIn(chunk...)).Select(dependency.FieldKind, dependency.FieldURI).All(tx.Ctx)
		if err != nil {
			return nil, fmt.Errorf("read the outlets of DAGs: %w", err)
		}
		for _, link := range links {
			if link.Kind == api.OutletLink {
				uris = append(uris, link.URI)
			}
		}
	}
	return uris, nil
}
