// Package registry owns the registered DAGs: their versions, their links, the history of their schedules, and the DAG folder.
//
// A version never changes once it is stored. A registration has a transaction to itself, and is checked against all other
// DAGs in it, so that no two registrations can together close a loop that each alone would not.
// Every change to a DAG's row, but for its schedule's progress, makes an event.
package registry

import (
	"crypto/sha256"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/datasets"
)

// Service registers DAGs.
type Service struct {
	commit.Subject[*Tx]
	folder folderCache
}

// Tx is the registry's side of a transaction.
type Tx struct {
	*commit.Tx
	// Deleting reports whether the deletion of a DAG has begun. It is nil in a transaction that only reads.
	Deleting func(dagID int) (bool, error)

	datasets *datasets.Tx
	graphs   *catalog.Graphs
	lineage  *catalog.Lineage

	dags map[string]*ent.Dag           // by name
	told map[taskKey][sha256.Size]byte // the lineage that was last told of each task
}

// New adds the registry to a writer.
func New(w *commit.Writer, graphs *catalog.Graphs, lineage *catalog.Lineage, data *datasets.Tx) *Service {
	tx := &Tx{Tx: w.Tx(), datasets: data, graphs: graphs, lineage: lineage}
	return &Service{Subject: commit.NewSubject(w, tx, commit.Hooks{
		Forget: func() { tx.dags, tx.told = map[string]*ent.Dag{}, map[taskKey][sha256.Size]byte{} },
		Committed: func() {
			commit.Bound(&tx.dags)
			commit.Bound(&tx.told)
		},
	})}
}

// Reading returns the registry as a transaction that only reads sees it.
func (s *Service) Reading(reading *commit.Tx) *Tx {
	return &Tx{Tx: reading, graphs: s.Tx.graphs, lineage: s.Tx.lineage, dags: map[string]*ent.Dag{}}
}
