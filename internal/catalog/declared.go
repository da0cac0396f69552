package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/datasetdeclaration"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/store"
)

// Declared is a stored document about a dataset.
type Declared struct {
	*dag.Declaration
	Row *ent.DatasetDeclaration
}

// Declarations reads the documents that have any of some URIs for their own, by URI.
func Declarations(ctx context.Context, db *ent.Client, uris []string) (map[string]*Declared, error) {
	found := map[string]*Declared{}
	for chunk := range slices.Chunk(uris, store.Chunk) {
		rows, err := db.DatasetDeclaration.Query().Where(datasetdeclaration.URIIn(chunk...)).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the documents of datasets: %w", err)
		}
		for _, row := range rows {
			declaration, err := dag.LoadDeclaration(row.Canonical)
			if err != nil {
				return nil, fmt.Errorf("read the document of %s: %w", row.URI, err)
			}
			found[row.URI] = &Declared{declaration, row}
		}
	}
	return found, nil
}
