// Package runs owns runs, task instances and their tries, what each run has consumed, and the holds and deadlines on it.
// It is their state machine, and takes no requests itself: dispatch, operate, leader and ingest call it inside their transactions.
//
// What always holds:
//   - An instance changes state only through Move, and a run only through MoveRun. Each makes the event, and all that
//     follows from the new state: updates of outlets, callbacks, the end of holds and deadlines.
//   - A change that a run's events do not tell in full goes with Revise, which makes every earlier plan for the run stale.
//   - A result stops counting, through TakeBack, in the transaction that clears or marks it.
//
// Callers change a Run or an Instance in memory, and then call Save or SaveRun. They must not update those rows through DB.
package runs

import (
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/feed"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/secret"
	"github.com/freshet-dev/freshet/internal/settings"
)

// Tx is the runs' side of a transaction.
//
// Changed rows are written before the next statement that could see them. So an instance that is scheduled and claimed
// in one transaction costs one write.
type Tx struct {
	*commit.Tx
	Jobs   Jobs
	Models Models
	// Frozen returns the DAGs and the runs that large operations are working on, by ID.
	Frozen func() (dags, runs map[int]bool, _ error)

	dags      *registry.Tx
	datasets  *datasets.Tx
	settings  *settings.Tx
	feed      *feed.Feed
	graphs    *catalog.Graphs
	keys      *secret.Keyring
	publicURL string

	// Kept from one transaction to the next.
	board     *plan.Board
	runs      map[int]*Run
	instances map[int]*row

	// Of this transaction.
	usedRows, dirtyRows []*row
	usedRuns, dirtyRuns []*Run
	due                 []draftRun
	dueTasks            int
}

// Jobs is the outside jobs that tries start.
type Jobs interface {
	// ReleaseOutputs makes the updates that waited for a try's success.
	ReleaseOutputs(Instance) error
	// UnfinishedOutputs returns the URIs of the datasets that the jobs of a try have begun to write, but not completed.
	UnfinishedOutputs(Instance) (map[string]bool, error)
}

// Models is the models of dbt tasks.
type Models interface {
	// Built lists those that an instance's next try need not build.
	Built(Instance) ([]api.BuiltModel, error)
	// UpdateRest updates those that have no update, for a task that is marked as a success.
	UpdateRest(Instance) error
	// Settle goes before the update of a task's outlets, and adds to updated those that need none.
	Settle(in Instance, updated map[string]bool) error
}

// New adds the runs to a writer. publicURL is where people reach the dashboard, for links in alerts.
func New(w *commit.Writer, graphs *catalog.Graphs, dags *registry.Tx, data *datasets.Tx, shared *settings.Service, publicURL string) *Tx {
	tx := &Tx{Tx: w.Tx(), dags: dags, datasets: data, settings: shared.Tx, feed: w.Feed, graphs: graphs, keys: shared.Keys, publicURL: publicURL}
	commit.NewSubject(w, tx, commit.Hooks{Begin: tx.begin, Flush: tx.flush, Committed: tx.trim, Forget: tx.forget, CatchUp: tx.catchUp})
	return tx
}

// Reading returns the runs as a transaction that only reads sees them.
func Reading(reading *commit.Tx, graphs *catalog.Graphs) *Tx {
	tx := &Tx{Tx: reading, graphs: graphs}
	tx.forget()
	return tx
}

// Facts reads the planner's facts, this transaction's changes included.
func (tx *Tx) Facts() *facts.Reader { return facts.New(tx.Ctx, tx.DB, tx.graphs) }
