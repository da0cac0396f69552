package explain

import (
	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dependency"
)

// ofDatasets matches the dependencies or updates of some datasets. With HasDatasetWith, SQLite would read them all.
func ofDatasets(uris ...string) func(*sql.Selector) {
	return func(s *sql.Selector) {
		ids := sql.Select(dataset.FieldID).From(sql.Table(dataset.Table))
		dataset.URIIn(uris...)(ids)
		s.Where(sql.In(s.C(dependency.FieldDatasetID), ids))
	}
}
