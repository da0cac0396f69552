// Package dag reads DAG documents, checks them, and compiles them into the flat graphs that the rest of Freshet uses.
// It owns the document model, from which DagInput and the JSON Schema are generated.
//
// It is pure: equal documents give equal graphs and digests. A Definition's Canonical form is what is stored, so Load must
// keep reading every form that an earlier release wrote. Graphs are shared between goroutines, and callers must not change them.
package dag

import (
	"encoding/json"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/freshet-dev/freshet/internal/timetable"
)

// Graph is a checked document with groups flattened, defaults applied and names resolved. It never changes once built.
type Graph struct {
	Name        string
	Description string
	DocMD       string
	Owner       string
	Tags        []string

	RenamedFrom string
	TaskRenames []TaskRename
	Names       Names

	PythonSource string // the Airflow file that the document was made from

	Schedule  string // as written; empty for a DAG that has none
	Timetable timetable.Timetable
	Paused    bool // on first registration
	TrackOnly bool // runs elsewhere, and is only followed here

	OnDatasets    *Condition // nil when datasets start no run
	Match         Match
	DatedByUpdate bool // a run that datasets start has the time of its last update as its logical date
	Needs         []Need
	Freshness     []Freshness

	MaxActiveRuns  int
	MaxActiveTasks int // 0 is no limit
	RunTimeout     time.Duration
	SLA            time.Duration
	Params         []Param // by name
	writtenParams  []Param
	Callbacks      Callbacks

	Tasks  []*Task // every task comes after its upstream tasks
	Groups []*Group

	byName map[string]*Task
	groups map[string]*Group
}

// Task returns the task with this full name, or nil.
func (g *Graph) Task(name string) *Task { return g.byName[name] }

// Members returns the task with this full name, or every task at any depth of the group with it.
// The name may be that of another version.
func (g *Graph) Members(name string) []*Task {
	name = g.Follow(name)
	if task := g.Task(name); task != nil {
		return []*Task{task}
	}
	if group := g.Group(name); group != nil {
		return group.Tasks
	}
	return nil
}

// Group returns the group with this full name, or nil.
func (g *Graph) Group(name string) *Group { return g.groups[name] }

// Group is a named set of tasks. Its edges are already part of the tasks' own.
type Group struct {
	Name   string
	Parent string // empty at the top level
	DocMD  string
	Tasks  []*Task // at any depth
	First  []*Task // those that an edge into the group reaches
}

// Task is one node of a Graph. Its JSON form is what a runner receives, so it leaves out the edges.
type Task struct {
	Name string `json:"name"` // with its groups' prefixes
	Action

	Env              map[string]string `json:"env,omitempty"`
	Cwd              string            `json:"cwd,omitempty"`
	ExecutionTimeout time.Duration     `json:"execution_timeout,omitempty"`
	ExecutorConfig   json.RawMessage   `json:"executor_config,omitempty"`
	Inlets           []string          `json:"inlets,omitempty"`
	Outlets          []string          `json:"outlets,omitempty"`
	Checks           []Check           `json:"checks,omitempty"`
	ChecksOnly       bool              `json:"checks_only,omitempty"` // it has no action, which tells it from one with an action that a runner does not know
	Retries          int               `json:"retries,omitempty"`
	Owner            string            `json:"owner,omitempty"` // the DAG's, unless the task has its own
	Queue            string            `json:"queue"`
	Pool             string            `json:"pool,omitempty"` // empty is no pool
	Branch           bool              `json:"branch,omitempty"`
	ShortCircuit     bool              `json:"short_circuit,omitempty"`
	LacksMatch       bool              `json:"lacks_match,omitempty"` // its template file may not use a single date: see CheckFile

	Index      int               `json:"-"` // its place in Graph.Tasks
	Group      string            `json:"-"` // the innermost group's full name
	DocMD      string            `json:"-"`
	RenamedTo  string            `json:"-"` // set, like Graph.Names, once a later version has renamed it
	Upstream   []*Task           `json:"-"`
	Downstream []*Task           `json:"-"`
	Labels     map[string]string `json:"-"` // edge labels, by the upstream task's name

	TriggerRule TriggerRule `json:"-"`
	Setup       bool        `json:"-"`
	Teardown    bool        `json:"-"`
	FailsRun    bool        `json:"-"`                // a teardown whose failure fails the run
	Setups      []*Task     `json:"-"`                // the setups in whose scope it lies, direct or not; none for a teardown
	Teardowns   []*Task     `json:"-"`                // the teardowns of those setups, or its own if it is a setup
	Expand      *Expansion  `json:"expand,omitempty"` // members of one mapped group share the pointer
	Needs       []Need      `json:"-"`

	RetryDelay         time.Duration `json:"-"`
	RetryBackoff       bool          `json:"-"`
	MaxRetryDelay      time.Duration `json:"-"` // 0 is not set
	DependsOnPast      bool          `json:"-"` // true too when WaitForDownstream is
	WaitForDownstream  bool          `json:"-"`
	PoolSlots          int           `json:"-"`
	Priority           int           `json:"-"` // priority_weight after its weight rule
	MaxActiveInstances int           `json:"-"` // 0 is no limit
	SLA                time.Duration `json:"-"`
	Callbacks          Callbacks     `json:"-"`
}

// TriggerRule says which upstream outcomes let a task run.
type TriggerRule string

// The trigger rules.
const (
	AllSuccess              TriggerRule = "all_success"
	AllFailed               TriggerRule = "all_failed"
	AllDone                 TriggerRule = "all_done"
	AllSkipped              TriggerRule = "all_skipped"
	OneSuccess              TriggerRule = "one_success"
	OneFailed               TriggerRule = "one_failed"
	OneDone                 TriggerRule = "one_done"
	NoneFailed              TriggerRule = "none_failed"
	NoneFailedMinOneSuccess TriggerRule = "none_failed_min_one_success"
	NoneSkipped             TriggerRule = "none_skipped"
	AllDoneMinOneSuccess    TriggerRule = "all_done_min_one_success"
	Always                  TriggerRule = "always"
)

// MaxMapped is the most instances that one mapped task may have.
const MaxMapped = 100_000

// Expansion maps a task or a group over the cross product of its axes, the last varying fastest.
type Expansion struct {
	Axes []Axis `json:"-"`
	// Templated names the axes whose values were typed in the document and hold templates. Those of an XCom are never rendered.
	Templated []string `json:"templated,omitempty"`
}

// Axis is one key of expand: a literal list, or an XCom when From is set.
type Axis struct {
	Name   string
	Values []json.RawMessage
	From   *Task
	Key    string // return_value unless the document names another
}

// Match says how dataset updates become runs.
type Match string

// The ways to match.
const (
	MatchUpdate   Match = "update"
	MatchInterval Match = "interval"
	MatchBatch    Match = "batch"
)

// Condition is on_datasets. Exactly one field is set.
type Condition struct {
	Dataset string
	Any     []*Condition
	All     []*Condition
}

// Need is one entry of needs. Either Dag or Dataset is set.
type Need struct {
	Dag           string
	Task          string // a task or a group of Dag
	Dataset       string
	AllowedStates []string // upper case; states that meet it besides SUCCESS
	Offset        time.Duration
	Lookback      time.Duration
	OnlyEnded     bool
	Timeout       time.Duration // 0 waits for ever
}

// Freshness is a promise about a dataset. Either By or MaxAge is set.
type Freshness struct {
	Dataset string
	By      *timetable.Timetable // an update is due within each of its intervals
	MaxAge  time.Duration
	DaysOff *timetable.Timetable // gives the deadline of MaxAge, if there are days that do not count
	Text    string               // the promise in words, such as "updated by 10:00"
}

// Param is one entry of params.
type Param struct {
	Name    string
	Default json.RawMessage // nil when a trigger must supply it
	Schema  json.RawMessage // JSON Schema; nil when any value will do

	validator *jsonschema.Resolved
}

// Callbacks are the actions to run when something has happened to a task or a run.
type Callbacks struct {
	OnSuccess  []Action
	OnFailure  []Action
	OnRetry    []Action
	OnSLAMiss  []Action
	OnApproval []Action
}
