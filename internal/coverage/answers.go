package coverage

import (
	"time"

	"github.com/freshet-dev/freshet/internal/plan"
)

// State says what there is of a dataset for one interval. The GraphQL schema describes each.
type State string

// The states of an interval.
const (
	Present State = "PRESENT"
	Stale   State = "STALE"
	Running State = "RUNNING"
	Failed  State = "FAILED"
	Missing State = "MISSING"
)

// Piece is one interval of a dataset.
type Piece struct {
	plan.Interval
	State   State
	DagName *string // of the run that its state is about, if there is one
	RunID   *int
}

// Action is how a refresh gets a run.
type Action string

// The actions of a refresh.
const (
	Create Action = "CREATE"
	Redo   Action = "REDO"
	Follow Action = "FOLLOW" // upstream starts it
)

// Refresh is what it takes to make a dataset present for a period.
type Refresh struct {
	Steps    []*Step // upstream first
	Unmade   []*Obstacle
	UnderWay int // runs that it relies on, and that need no help
}

// Step is one run of a refresh.
type Step struct {
	plan.Interval
	DagName     string
	LogicalDate time.Time
	Action      Action
	Cause       State
	RunID       *int     // nil unless it is redone
	Tasks       []string // that are redone

	Instances []int // of those tasks, in order
	Kept      []int // the updates of their dbt models that are up to date, and are not made again
	OnlyWait  []int // trigger_dag instances among them that only wait for their child again
	Whole     bool
	Upgrade   bool // it moves to its DAG's current version
	Holds     []Hold
	Updates   []int // that a new run is made from; none for a date of its schedule
}

// Hold keeps a task that is redone, or with no name its run, waiting for another that is.
type Hold struct {
	Task       string
	SourceRun  int
	SourceTask string
}

// Obstacle is something that a refresh needs and cannot make.
type Obstacle struct {
	plan.Interval
	DatasetURI *string
	DagName    *string
	Message    string
}
