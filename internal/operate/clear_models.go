package operate

import (
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/coverage"
	"github.com/freshet-dev/freshet/internal/runs"
)

// keepBuiltModels lets a dbt task that has failed keep the models which it built, where those are still good. Its next try
// then builds only the rest. One that succeeded, or is running, starts afresh.
func (tx *Tx) keepBuiltModels(graphs *catalog.Graphs, parts []*selected) (err error) {
	var reader *coverage.Reader
	for _, one := range parts {
		failed := those(one.instances, func(in runs.Instance) bool {
			return in.Task.Dbt != nil && (in.State == api.Failed || in.State == api.UpForRetry || in.Canceled())
		})
		if len(failed) == 0 {
			continue
		}
		if reader == nil { // what it finds decides only what is built again, and is shown to no one
			reader = coverage.New(tx.Ctx, coverage.Sources{DB: tx.DB, Graphs: graphs, Now: tx.Now, Visible: func(string) bool { return true }})
		}
		if one.kept, err = reader.KeptByClear(one.run.ID, runs.TaskNames(one.instances), runs.TaskNames(failed)); err != nil {
			return err
		}
	}
	return nil
}
