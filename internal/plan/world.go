// Package plan decides what happens next: which runs are due or may start, what becomes of each task instance, whether a
// need or a promise is met, and which ready try a runner may take.
//
// It is pure. Equal facts and an equal time give equal plans in the same order, and it learns of the rest of the world only
// through World. Every decision, to wait included, carries its reason, so that the scheduler, the writer and package explain
// all ask here, and none of them may repeat a rule.
package plan

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// Interval is a data interval.
type Interval = timetable.Interval

// Dag is what is known of a registered DAG.
type Dag struct {
	ID           int
	VersionID    int
	Graph        *dag.Graph
	Paused       bool
	Active       bool
	RegisteredAt time.Time
	AwakeAt      time.Time // its last pause, unpause or edit: promises of freshness count from here, and a batch gathers until here

	Timetable     timetable.Timetable // the graph's, with the schedules that it had before
	History       timetable.History
	LastInterval  *Interval // the latest that the scheduler has dealt with
	ScheduledFrom time.Time // the logical date of the first; zero if that is not known
}

// RunFact is what is known of a run, its task instances aside.
type RunFact struct {
	ID          int
	Revision    int
	Name        string
	Graph       *dag.Graph // of the run's own version
	Kind        api.RunKind
	State       api.RunState
	LogicalDate time.Time
	Interval    Interval
	Claims      []Interval // nil when it covers its whole interval
	BackfillID  int
	Started     bool      // it has been RUNNING since it was made or cleared
	Cleared     bool      // so it may have holds
	Aborted     bool      // it was canceled or timed out, and only its teardowns are left to run
	WaitsSince  time.Time // when it was made or cleared
	RunsSince   time.Time // where run_timeout counts from, while it is RUNNING
}

// Update is a dataset update.
type Update struct {
	ID       int
	URI      string
	Aliases  []string // other URIs that it counts for
	Dormant  bool     // it is pending, and starts no run until another comes
	At       time.Time
	Interval Interval
	Claims   []Interval // nil when it covers its whole interval
	RunID    int        // the run that made it, if one did
	Task     string
}

// Is reports whether it is an update of the dataset that has a URI.
func (u *Update) Is(uri string) bool { return u.URI == uri || slices.Contains(u.Aliases, uri) }

// Backfill is a backfill that has not ended.
type Backfill struct {
	ID            int
	Dag           string
	MaxActiveRuns int
	Exhausted     bool // every date has its run
}

// World answers questions about stored state. One that cannot read returns nothing, and its owner discards the plan.
type World interface {
	Dag(name string) *Dag
	// RunsOver lists, newest first, the runs whose interval lies in or overlaps this one, and the latest instant after it.
	RunsOver(dagName string, interval Interval) []*RunFact
	// LatestRun returns the run whose interval ended last, at or before a moment.
	LatestRun(dagName string, endedBy time.Time) *RunFact
	// RunAt returns the newest run with a logical date, and RunBefore the newest with the latest earlier one.
	RunAt(dagName string, logicalDate time.Time) *RunFact
	RunBefore(dagName string, logicalDate time.Time) *RunFact
	// Child returns the run that a trigger_dag task instance started.
	Child(dagName string, instanceID int) *RunFact
	// States lists the distinct states that a task's instances in a run count as. StoredStates lists those that they are in.
	States(runID int, task string) []api.TaskState
	StoredStates(runID int, task string) []api.TaskState
	HasFailedTask(runID int) bool
	// UpdatesOver and LatestUpdate are for datasets what RunsOver and LatestRun are for DAGs. They leave out withdrawn updates.
	UpdatesOver(uri string, interval Interval) []*Update
	LatestUpdate(uri string, endedBy time.Time) *Update
	// Producers lists the DAGs that have a dataset among their outlets.
	Producers(uri string) []string

	Holds(runID int) []Hold
	// Expect tells of needs that are about to be judged, so that what they ask can be read together.
	Expect(needs []dag.Need)
	// BackfillStart returns the first logical date of a backfill.
	BackfillStart(id int) time.Time
}

// Reader is a World that also lists what the scheduler keeps in memory. It remembers its answers, so it serves one pass.
type Reader interface {
	World
	// Dags reads these DAGs, or with no names all of them.
	Dags(names ...string) []*Dag
	// Runs reads these runs, or with no IDs all that have not ended.
	Runs(ids ...int) []*RunFact
	Instances(runs ...*RunFact) map[int][]*Instance
	InstancesOf(run *RunFact, tasks []*dag.Task) []*Instance
	// Pending lists, oldest first, a DAG's pending updates whose IDs are above after, of the datasets that now start it.
	Pending(dagID, after int) []*Update
	// PendingDags lists the IDs of the DAGs that have any.
	PendingDags() []int
	// Matched reports whether the run of an interval's date has consumed an update of just that interval.
	Matched(dagID int, interval Interval) bool
	// LastEnd returns when a run of a DAG last ended, or the zero time. It looks at all of them.
	LastEnd(dagID int) time.Time
	Backfills() []*Backfill
	// Outages lists the times in which no server was up.
	Outages() []Interval
	// Err returns the first failure to read. After one, no answer can be trusted.
	Err() error
}
