// Package api holds the plain types that the scheduler and the runner exchange with the resolvers.
// The GraphQL server and the generated client both bind them.
package api

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
)

// Limits on what a try may store.
const (
	MaxXComBytes = 1 << 20
	MaxNesting   = 50      // of an XCom or a detail: with what lies around it in a report, within the limit of a request
	LogHeadBytes = 4 << 20 // a longer log keeps this much of its start,
	LogTailBytes = 4 << 20 // and this much of its end
)

// ReturnValue is the key of the XCom that holds a task's result.
const ReturnValue = "return_value"

// NotKept is the key of an XCom that says why a result could not be stored. Reading the result is then an error, and not null.
const NotKept = "return_value_not_kept"

// TryRef names one try of a task instance.
type TryRef struct {
	InstanceID int `json:"instanceId"`
	TryNumber  int `json:"tryNumber"`
}

// Heartbeat registers a runner, renews its lease and lists the tries that it holds.
//
// The name outlives a restart and the boot does not. A try of an earlier boot is adopted if it is listed,
// and is lost at once if it is not.
type Heartbeat struct {
	Runner   string   `json:"runner"`
	Boot     string   `json:"boot"`
	Executor string   `json:"executor"`
	Queues   []string `json:"queues"` // none is every queue
	Slots    int      `json:"slots"`
	Draining bool     `json:"draining"`
	Gone     bool     `json:"gone"`  // the last heartbeat of a clean stop
	Tries    []TryRef `json:"tries"` // every try whose result has not been acknowledged
}

// Lease answers a Heartbeat.
type Lease struct {
	Seconds float64  `json:"seconds"`
	Stop    []TryRef `json:"stop"` // listed tries that should not be running
}

// Order tells a runner to look again: for work, or at a try that it must stop.
type Order struct {
	Work bool     `json:"work"`
	Stop []TryRef `json:"stop"`
}

// Claim asks for tries to run.
type Claim struct {
	Runner string   `json:"runner"`
	Boot   string   `json:"boot"`
	Key    string   `json:"key"` // repeating a key returns the same tries, for when a reply is lost
	Queues []string `json:"queues"`
	Limit  int      `json:"limit"`
	Wait   bool     `json:"wait"`   // answer only when there is work, or with none once the context ends
	Queued bool     `json:"queued"` // the tries stay QUEUED until a Report says Started
}

// Work is all that a runner needs to run one try.
type Work struct {
	InstanceID int       `json:"instanceId"`
	TryNumber  int       `json:"tryNumber"`
	Token      string    `json:"token"` // good for this try alone
	Task       *dag.Task `json:"task"`  // for a callback, a task that has the callback's action
	MapIndex   int       `json:"mapIndex"`

	DagName  string `json:"dagName"`
	DagOwner string `json:"dagOwner"`
	DagDir   string `json:"dagDir"` // empty for a DAG that came from no file
	Timezone string `json:"timezone"`
	Confined bool   `json:"-"` // its code is not an admin's, so the server's own runner keeps it from the server

	RunID             int       `json:"runId"`
	RunName           string    `json:"runName"`
	RunKind           string    `json:"runKind"` // SCHEDULED, MANUAL, BACKFILL, DATASET or TRIGGERED
	LogicalDate       time.Time `json:"logicalDate"`
	DataIntervalStart time.Time `json:"dataIntervalStart"`
	DataIntervalEnd   time.Time `json:"dataIntervalEnd"`

	Conf    json.RawMessage `json:"conf,omitempty"`   // an object, or nil
	Params  json.RawMessage `json:"params,omitempty"` // the defaults with conf over them, or nil
	Item    json.RawMessage `json:"item,omitempty"`   // the object that a mapped instance reads as item, or nil
	Updates []Update        `json:"updates"`          // the dataset updates that started the run

	Failures       int             `json:"failures"`         // tries that have used a retry since it was last cleared
	FirstStartedAt time.Time       `json:"firstStartedAt"`   // of the first try since it was last cleared
	LogOffset      int             `json:"logOffset"`        // where the log goes on, when a try is taken up again
	Resume         json.RawMessage `json:"resume,omitempty"` // what the try left in Result.Resume
	Built          []BuiltModel    `json:"built,omitempty"`  // the models of a dbt task that need not be built again

	Callback string `json:"callback"` // on_success, on_failure, on_retry, on_sla_miss or on_approval; empty for a task
	Subject  TryRef `json:"subject"`  // the try that a task's callback is about
	Error    string `json:"error"`    // what a callback's templates read as error
	LogURL   string `json:"logUrl"`
}

// ShownTry is the try number that the task's code sees. A callback's is that of the try that it is about.
func (w *Work) ShownTry() int { return cmp.Or(w.Subject.TryNumber, w.TryNumber) }

// Ref names the try.
func (w *Work) Ref() TryRef { return TryRef{InstanceID: w.InstanceID, TryNumber: w.TryNumber} }

// Update is a dataset update as templates see it.
type Update struct {
	URI               string          `json:"uri"`
	Aliases           []string        `json:"aliases,omitempty"` // by which templates find it too
	At                time.Time       `json:"at"`
	DataIntervalStart time.Time       `json:"dataIntervalStart"`
	DataIntervalEnd   time.Time       `json:"dataIntervalEnd"`
	Details           json.RawMessage `json:"details,omitempty"`
	DagName           string          `json:"dagName"` // the producer, if a task made it
	RunName           string          `json:"runName"`
	TaskName          string          `json:"taskName"`
}

// Report is news of one try. Sending it twice is harmless.
type Report struct {
	InstanceID int             `json:"instanceId"`
	TryNumber  int             `json:"tryNumber"`
	Started    bool            `json:"started"`
	Rendered   json.RawMessage `json:"rendered,omitempty"` // the fields that held templates, by name, masked
	Log        []LogChunk      `json:"log"`
	News       []News          `json:"news,omitempty"`
	Result     *Result         `json:"result"`
}

// LogChunk is part of a log, masked. A gap between offsets is a part that was cut.
type LogChunk struct {
	Offset int    `json:"offset"`
	Data   []byte `json:"data"`
}

// Outcome is how a try left its runner.
type Outcome string

// The outcomes.
const (
	Succeeded   Outcome = "SUCCEEDED"
	Errored     Outcome = "ERRORED"     // failed, and is retried if it has retries left
	Fatal       Outcome = "FATAL"       // failed, and is not retried
	Declined    Outcome = "DECLINED"    // asked to be skipped
	Rescheduled Outcome = "RESCHEDULED" // goes on, as the same try, at ResumeAt
	Stopped     Outcome = "STOPPED"     // ended on the server's order
	Interrupted Outcome = "INTERRUPTED" // ended because the runner is stopping; a task that has retries runs again and uses none
)

// Result ends a try's stay on a runner.
type Result struct {
	Outcome  Outcome         `json:"outcome"`
	Error    string          `json:"error"` // masked
	ExitCode *int            `json:"exitCode"`
	XComs    []XCom          `json:"xcoms"`
	Details  json.RawMessage `json:"details,omitempty"` // an object from outlet URI to the details of its update
	Skip     []string        `json:"skip"`              // downstream tasks that the task itself chose to skip
	Read     []int           `json:"read"`              // instances in other runs whose XComs it read
	ResumeAt *time.Time      `json:"resumeAt"`
	Resume   json.RawMessage `json:"resume,omitempty"`

	// Approval is an Approval as JSON. With it, a rescheduled try goes on when a person has answered, or when that times out.
	// Resume must be an object, and gets the answer and its values under the keys "answer" and "values".
	Approval json.RawMessage `json:"approval,omitempty"`
}

// Receipt answers a Report. A refused report must not be sent again, and its try must stop.
// A report that gets no receipt was not stored, and must be sent again.
type Receipt struct {
	InstanceID int    `json:"instanceId"`
	TryNumber  int    `json:"tryNumber"`
	Refused    string `json:"refused"` // the reason; empty if it was stored
}

// XCom is a value that a task instance left for others.
type XCom struct {
	Key    string          `json:"key"`
	Value  json.RawMessage `json:"value"`
	Secret bool            `json:"secret"` // holds a secret: stored encrypted, shown masked
}

// XComQuery asks for an XCom on behalf of a try.
type XComQuery struct {
	Dag      string `json:"dag"` // empty is the try's own run; else that DAG's newest run with the same logical date
	Run      string `json:"run"` // a run's name, to choose another run
	Task     string `json:"task"`
	Key      string `json:"key"`
	MapIndex *int   `json:"mapIndex"` // nil is the same index within a mapped group, and else a list of all
	Prior    bool   `json:"prior"`    // the latest value at or before the logical date
}

// Value is a variable or an XCom that a try asked for.
type Value struct {
	Found  bool            `json:"found"`
	Value  json.RawMessage `json:"value,omitempty"` // a variable is a JSON string
	Secret bool            `json:"secret"`
	From   []int           `json:"from"` // instances in other runs that it came from
}

// Connection says how to reach an outside system.
type Connection struct {
	Name     string          `json:"name"`
	Type     string          `json:"type"`
	Host     string          `json:"host"`
	Port     int             `json:"port"`
	Login    string          `json:"login"`
	Password string          `json:"password"`
	Schema   string          `json:"schema"`
	Extra    json.RawMessage `json:"extra,omitempty"`
}
