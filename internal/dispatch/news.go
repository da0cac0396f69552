package dispatch

import (
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/checks"
	"github.com/freshet-dev/freshet/internal/runs"
)

// storeNews stores what a running try has told. A repeat changes nothing.
func (tx *Tx) storeNews(in runs.Instance, news []api.News) error {
	if len(news) == 0 {
		return nil
	}
	var results []api.Check
	for _, item := range news {
		if item.Check != nil {
			results = append(results, *item.Check)
		}
	}
	if err := tx.checks.Record(checks.OfTry(in), results...); err != nil {
		return err
	}
	return tx.models.Store(in, news)
}
