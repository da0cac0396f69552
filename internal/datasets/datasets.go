// Package datasets owns datasets, their updates, and the record of which DAG has yet to consume which update.
//
// An update becomes pending for each of its consumers in the transaction that stores it, so none is lost, and stops being
// pending in the one that gives it to a run, so none is used twice. A withdrawn update is pending for no one.
// An update is stored once, with the dataset's ID and the URI under which it was recorded. What is declared or reported is
// stored by URI too, and added up in the dataset's row, so aliases can join datasets and split them again.
// The package knows of runs only what a Producer tells it.
package datasets

import (
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
)

// Service takes the writes that are about datasets alone.
type Service struct{ commit.Subject[*Tx] }

// Tx is the datasets' side of a transaction.
type Tx struct {
	*commit.Tx
	graphs *catalog.Graphs

	identities  map[string]*catalog.Identity // by each of their URIs
	named       map[int][]string             // by a dataset that has many aliases: the URIs by which DAGs name it
	uncommitted map[int]*dag.Graph           // the versions that this transaction has stored
	consumers   map[int][]consumer           // by dataset
	recent      map[int]*recentUpdate
}

// New adds the datasets to a writer.
func New(w *commit.Writer, graphs *catalog.Graphs) *Service {
	tx := &Tx{Tx: w.Tx(), graphs: graphs}
	return &Service{commit.NewSubject(w, tx, commit.Hooks{
		Forget: func() {
			tx.identities, tx.named, tx.uncommitted = map[string]*catalog.Identity{}, map[int][]string{}, nil
			tx.consumers, tx.recent = map[int][]consumer{}, map[int]*recentUpdate{}
		},
		Committed: func() {
			tx.uncommitted = nil
			commit.Bound(&tx.identities)
			commit.Bound(&tx.named)
			commit.Bound(&tx.consumers)
			commit.Bound(&tx.recent)
		},
	})}
}
