package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/columnset"
	"github.com/freshet-dev/freshet/ent/schemaperiod"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/store"
)

// TypedColumn is a column as a schema's history keeps it.
type TypedColumn struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
}

// Retyped is a column whose type has changed.
type Retyped struct{ Name, From, To string }

// SchemaChange is a dataset's columns from some time on, and how they differ from those before.
type SchemaChange struct {
	At             time.Time
	Columns        []TypedColumn
	Added, Removed []string
	Retyped        []Retyped
}

// Empty reports whether no column came, went or changed its type.
func (c *SchemaChange) Empty() bool { return len(c.Added)+len(c.Removed)+len(c.Retyped) == 0 }

// CompareSchemas compares two schemas of the dataset with a URI. A type that one of them does not give has not changed.
func CompareSchemas(uri string, before, after []TypedColumn) *SchemaChange {
	change := &SchemaChange{Columns: after}
	byName := func(columns []TypedColumn) map[string]*TypedColumn {
		found := make(map[string]*TypedColumn, len(columns))
		for i, column := range columns {
			found[dataseturi.Fold(uri, column.Name)] = &columns[i]
		}
		return found
	}
	had, has := byName(before), byName(after)
	for _, column := range after {
		if old := had[dataseturi.Fold(uri, column.Name)]; old == nil {
			change.Added = append(change.Added, column.Name)
		} else if old.Type != "" && column.Type != "" && !strings.EqualFold(old.Type, column.Type) {
			change.Retyped = append(change.Retyped, Retyped{column.Name, old.Type, column.Type})
		}
	}
	for _, column := range before {
		if has[dataseturi.Fold(uri, column.Name)] == nil {
			change.Removed = append(change.Removed, column.Name)
		}
	}
	return change
}

// ColumnSets reads schemas by their digests.
func ColumnSets(ctx context.Context, db *ent.Client, digests []string) (map[string][]TypedColumn, error) {
	found := map[string][]TypedColumn{}
	for chunk := range slices.Chunk(digests, store.Chunk) {
		rows, err := db.ColumnSet.Query().Where(columnset.DigestIn(chunk...)).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read schemas: %w", err)
		}
		for _, row := range rows {
			var columns []TypedColumn
			if err := json.Unmarshal(row.Content, &columns); err != nil {
				return nil, fmt.Errorf("read schema %s: %w", row.Digest, err)
			}
			found[row.Digest] = columns
		}
	}
	return found, nil
}

// MaxSchemas bounds the history of one URI's columns. The oldest go first.
const MaxSchemas = 100

// Schemas returns the changes of a dataset's columns, oldest first. The main URI comes first among its URIs.
// Declared columns count only until events report some, since they may be just those that need a comment.
func Schemas(ctx context.Context, db *ent.Client, uris []string) (changes []*SchemaChange, _ error) {
	periods, err := db.SchemaPeriod.Query().Where(schemaperiod.URIIn(uris...)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", uris[0], err)
	}
	slices.SortFunc(periods, func(a, b *ent.SchemaPeriod) int { return cmp.Or(a.FirstAt.Compare(b.FirstAt), a.ID-b.ID) })
	reported := false
	periods = slices.DeleteFunc(periods, func(period *ent.SchemaPeriod) bool {
		reported = reported || !period.Declared
		return reported && period.Declared
	})
	periods = slices.CompactFunc(periods, func(a, b *ent.SchemaPeriod) bool { return a.Digest == b.Digest })
	periods = periods[max(0, len(periods)-MaxSchemas):]
	digests := make([]string, len(periods))
	for i, period := range periods {
		digests[i] = period.Digest
	}
	sets, err := ColumnSets(ctx, db, digests)
	var before []TypedColumn
	for _, period := range periods {
		if change := CompareSchemas(uris[0], before, sets[period.Digest]); !change.Empty() {
			change.At, changes = period.FirstAt, append(changes, change)
		}
		before = sets[period.Digest]
	}
	return changes, err
}
