// Package datasets owns datasets, their updates, and the record of which DAG has yet to consume which update.
//
// An update becomes pending for each of its consumers in the transaction that stores it, so none is lost, and stops being
// pending in the one that gives it to a run, so none is used twice. A withdrawn update is pending for no one.
// The package knows of runs only what a Producer tells it.
package datasets

import (
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
)

// Service takes the writes that are about datasets alone.
type Service struct{ commit.Subject[*Tx] }

// Tx is the datasets' side of a transaction.
type Tx struct {
	*commit.Tx
	graphs *catalog.Graphs

	datasets  map[string]int      // IDs, by URI
	aliases   map[string][]string // all the URIs of a dataset, by each that was asked for
	consumers map[int][]consumer  // by dataset
	recent    map[int]*recentUpdate
}

// New adds the datasets to a writer.
func New(w *commit.Writer, graphs *catalog.Graphs) *Service {
	tx := &Tx{Tx: w.Tx(), graphs: graphs}
	return &Service{commit.NewSubject(w, tx, commit.Hooks{
		Forget: func() {
			tx.datasets, tx.aliases = map[string]int{}, map[string][]string{}
			tx.consumers, tx.recent = map[int][]consumer{}, map[int]*recentUpdate{}
		},
		Committed: func() {
			commit.Bound(&tx.datasets)
			commit.Bound(&tx.aliases)
			commit.Bound(&tx.consumers)
			commit.Bound(&tx.recent)
		},
	})}
}
