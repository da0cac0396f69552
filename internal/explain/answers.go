package explain

import (
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// Kind is a kind of reason. The GraphQL schema describes each.
type Kind string

// The kinds of reason.
const (
	TaskFailed     Kind = "TASK_FAILED"
	CheckFailed    Kind = "CHECK_FAILED"
	Model          Kind = "MODEL"
	RunFailed      Kind = "RUN_FAILED"
	WrongState     Kind = "WRONG_STATE"
	Upstream       Kind = "UPSTREAM"
	Waiting        Kind = "WAITING"
	Past           Kind = "PAST"
	Hold           Kind = "HOLD"
	Paused         Kind = "PAUSED"
	Inactive       Kind = "INACTIVE"
	UnknownDag     Kind = "UNKNOWN_DAG"
	NoRun          Kind = "NO_RUN"
	NotDue         Kind = "NOT_DUE"
	Dataset        Kind = "DATASET"
	PoolFull       Kind = "POOL_FULL"
	PoolMissing    Kind = "POOL_MISSING"
	MaxActiveRuns  Kind = "MAX_ACTIVE_RUNS"
	MaxActiveTasks Kind = "MAX_ACTIVE_TASKS"
	NoRunner       Kind = "NO_RUNNER"
	NoLeader       Kind = "NO_LEADER"
	Ready          Kind = "READY"
	Running        Kind = "RUNNING"
	Delay          Kind = "DELAY"
	External       Kind = "EXTERNAL"
	Approval       Kind = "APPROVAL"
	Cycle          Kind = "CYCLE"
	Hidden         Kind = "HIDDEN"
	Truncated      Kind = "TRUNCATED"
)

// Place is what an answer is about. Fields that do not apply are nil.
type Place struct {
	Owner       *string
	RunID       *int
	RunName     *string
	LogicalDate *time.Time
	TaskName    *string
	Timezone    *string // of the DAG
}

// Reason is one link in a chain of reasons.
type Reason struct {
	Place
	Kind           Kind
	Message        string
	Root           bool // a person must act here
	Depth          int
	Parent         *int
	DagName        *string
	TaskInstanceID *int
	DatasetURI     *string
	CheckName      *string
	Until          *time.Time
}

// Provenance is what a run consumed.
type Provenance struct {
	RunIDs    []int
	UpdateIDs []int
	Edges     []*Edge
	Truncated bool
}

// Edge says that a run consumed another run's result or a dataset update.
type Edge struct {
	Kind       api.LinkKind
	FromRunID  *int
	FromTask   *string
	UpdateID   *int
	DatasetURI *string
	ToRunID    int
	ToTask     *string
	Depth      int
	Stale      bool

	PartialFrom *time.Time
}

// Impact is what depends on a run, a task or a dataset.
type Impact struct {
	Blocked   []*Affected
	Stale     []*Affected
	Deadlines []*Risk
	Dags      []string
	Datasets  []string
	Jobs      []string
	Owners    []string
	Truncated bool
}

// Affected is a run that is blocked or stale.
type Affected struct {
	Place
	Message string
	Depth   int
	Parent  *int
	DagName string
	State   *api.RunState
}

// Risk is a deadline that is in danger.
type Risk struct {
	Place
	Message     string
	DagName     string
	DatasetURI  *string
	Deadline    time.Time
	ExpectedEnd *time.Time
	Missed      bool
	Endangered  bool // missed, or expected to be
}

// Freshness is a DAG's promise about a dataset, and whether it is kept.
type Freshness struct {
	DagName string
	Owner   *string
	Promise string
	Fresh   bool
	Due     *time.Time
}

// PathStep is one task instance on a run's critical path.
type PathStep struct {
	DagName        string
	RunID          int
	RunName        string
	TaskName       string
	MapIndex       int
	TaskInstanceID int
	State          api.TaskState
	Link           *api.LinkKind // from the step before; nil within one run
	ReadyAt        time.Time
	StartedAt      *time.Time
	EndedAt        *time.Time
	WaitingSeconds float64
	RunningSeconds float64
}
