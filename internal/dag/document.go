package dag

import (
	"encoding/json"
	"reflect"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// The structs in this file and in document_action.go are the one model of the document. Decoding, the canonical form,
// DagInput and the JSON Schema all follow from their tags:
//
//	json      the key in files
//	doc       its description
//	is        "required", "short" (a bare scalar stands for a mapping with this key; implies required) or "action"
//	min       the least number, or the least duration in nanoseconds
//	template  how the text is rendered: a key of templateModes

// origin remembers where a struct was written.
type origin struct{ src *syntax.Node }

func (o *origin) setOrigin(n *syntax.Node) { o.src = n }

type document struct {
	origin
	Name        name     `json:"name" is:"required" doc:"The DAG's unique name: letters of any script, digits, _, - and dots."`
	RenamedFrom name     `json:"renamed_from,omitzero" doc:"The name that it had. It takes over that DAG's history, pending updates and place in the schedule, and links to that name follow it."`
	Description string   `json:"description,omitzero" doc:"One line about the DAG."`
	DocMD       string   `json:"doc_md,omitzero" doc:"Longer documentation, in Markdown."`
	Owner       string   `json:"owner,omitzero" doc:"Who answers for the DAG."`
	Tags        []string `json:"tags,omitzero" doc:"Words to filter DAGs by."`

	Schedule     schedule     `json:"schedule,omitzero" doc:"A five-field cron, a preset such as @daily, or a duration. Several crons are a list, or one text with semicolons between them. Without one the DAG runs only when triggered."`
	ScheduleMode scheduleMode `json:"schedule_mode,omitzero" doc:"What a run's logical date is. Default: interval."`
	Intervals    []string     `json:"intervals,omitzero" doc:"In place of a schedule, the data intervals themselves, in order: each START/END in ISO 8601, or START/END/DUE if its run is due later than its end."`
	Timezone     string       `json:"timezone,omitzero" doc:"The IANA time zone of the schedule and of dates in templates. Default: UTC."`
	StartDate    string       `json:"start_date,omitzero" doc:"The earliest start of a data interval, in ISO 8601."`
	EndDate      string       `json:"end_date,omitzero" doc:"The latest start of a data interval, in ISO 8601."`
	Catchup      bool         `json:"catchup,omitzero" doc:"Whether every missed interval gets a run, and not only the latest."`
	calendarDoc
	Paused    bool `json:"paused,omitzero" doc:"Whether the DAG starts out paused. Applies on first registration only."`
	TrackOnly bool `json:"track_only,omitzero" doc:"Whether the DAG runs elsewhere and is only followed here."`

	OnDatasets    *Condition     `json:"on_datasets,omitzero" doc:"Datasets whose updates start a run: a list of URIs (all of them), or {any: [...]} and {all: [...]}, nested."`
	Match         Match          `json:"match,omitzero" doc:"How dataset updates become runs. Default: update."`
	DatedByUpdate bool           `json:"dated_by_update,omitzero" doc:"Whether a run that datasets start takes the time of its last update as its logical date, as in Airflow 2, and not the start of its interval."`
	Needs         []needDoc      `json:"needs,omitzero" doc:"DAGs, tasks and datasets that a run waits for."`
	Freshness     []freshnessDoc `json:"freshness,omitzero" doc:"Promises about how up to date datasets are."`

	MaxActiveRuns  int      `json:"max_active_runs,omitzero" min:"1" doc:"The most runs that may be active at once. Default: 16."`
	MaxActiveTasks int      `json:"max_active_tasks,omitzero" min:"1" doc:"The most task instances of one run that may run at once. Default: no limit."`
	RunTimeout     duration `json:"run_timeout,omitzero" min:"0" doc:"How long a run may take before it fails."`
	SLA            duration `json:"sla,omitzero" min:"0" doc:"The time allowed from when a run was due to its success."`
	Params         params   `json:"params,omitzero" doc:"Parameters by name: each a default value, or {default, type, enum, ...} in JSON Schema's words."`

	DefaultArgs  *settings `json:"default_args,omitzero" doc:"Task keys that every task inherits."`
	Tasks        []item    `json:"tasks,omitzero" doc:"The tasks and groups."`
	Dependencies []string  `json:"dependencies,omitzero" doc:"Edges written as a >> [b, c] >> d or d << c."`
	Chain        chain     `json:"chain,omitzero" doc:"Names or lists of names, each joined to the next. Neighbouring lists are joined pairwise."`

	OnSuccess  []callback `json:"on_success,omitzero" doc:"Actions to run when a run has succeeded."`
	OnFailure  []callback `json:"on_failure,omitzero" doc:"Actions to run when a run has failed."`
	OnSLAMiss  []callback `json:"on_sla_miss,omitzero" doc:"Actions to run when a deadline has been missed."`
	OnApproval []callback `json:"on_approval,omitzero" doc:"Actions to run when a task asks for an approval, unless it has its own."`

	PythonSource string `json:"python_source,omitzero" doc:"The Airflow file that the document was made from, for the dashboard to show. It is never run."`
}

// item is an entry of tasks: a group if it has tasks of its own, or else a task.
type item struct {
	origin
	Name        name              `json:"name" is:"required" doc:"The name, unique in the DAG once prefixed by its groups."`
	RenamedFrom string            `json:"renamed_from,omitzero" doc:"The name that it had in its group, or its old full name. It keeps that task's or group's history, and links to that name follow it."`
	Upstream    []string          `json:"upstream,omitzero" doc:"The tasks and groups that come before it."`
	EdgeLabels  map[string]string `json:"edge_labels,omitzero" doc:"Labels to draw on edges, by the names in upstream."`
	Expand      axes              `json:"expand,omitzero" doc:"Lists to map over. Several give their cross product, the last varying fastest."`
	actionDoc
	Checks []checkDoc `json:"checks,omitzero" doc:"Conditions to try once the action has succeeded. One that fails keeps the outlets from being updated."`

	Branch              bool `json:"branch,omitzero" doc:"Whether the result names the direct downstream tasks or groups to follow."`
	ShortCircuit        bool `json:"short_circuit,omitzero" doc:"Whether a false result skips everything downstream but teardowns."`
	Setup               bool `json:"setup,omitzero" doc:"Whether the task prepares something for the tasks between it and its teardowns."`
	Teardown            bool `json:"teardown,omitzero" doc:"Whether the task cleans up after the setups directly upstream of it."`
	OnFailureFailDagrun bool `json:"on_failure_fail_dagrun,omitzero" doc:"Whether this teardown's failure fails the run."`
	settings
	groupDoc
}

type groupDoc struct {
	Prefix       *bool     `json:"prefix,omitzero" doc:"Whether a group's members are named group.member. Default: true."`
	DefaultArgs  *settings `json:"default_args,omitzero" doc:"Task keys that a group's members inherit."`
	Tasks        []item    `json:"tasks,omitzero" doc:"The members, which make this item a group."`
	Dependencies []string  `json:"dependencies,omitzero" doc:"Edges inside a group, written as a >> [b, c] >> d."`
	Chain        chain     `json:"chain,omitzero" doc:"Names or lists of names inside a group, each joined to the next."`
}

// settings are the task keys that can be inherited. A zero field is one that was not written.
type settings struct {
	TriggerRule TriggerRule `json:"trigger_rule,omitzero" doc:"Which upstream outcomes let the task run. Default: all_success."`
	Needs       []needDoc   `json:"needs,omitzero" doc:"DAGs, tasks and datasets that this task waits for."`
	Inlets      []uri       `json:"inlets,omitzero" doc:"URIs of the datasets that it reads."`
	Outlets     []uri       `json:"outlets,omitzero" doc:"URIs of the datasets that its success updates."`

	Retries                 *int      `json:"retries,omitzero" min:"0" doc:"How many times to try again after a failure. Default: 0."`
	RetryDelay              *duration `json:"retry_delay,omitzero" min:"0" doc:"The wait before a retry. Default: 5m."`
	RetryExponentialBackoff *bool     `json:"retry_exponential_backoff,omitzero" doc:"Whether the wait doubles with each retry."`
	MaxRetryDelay           *duration `json:"max_retry_delay,omitzero" min:"0" doc:"The longest wait before a retry."`
	ExecutionTimeout        *duration `json:"execution_timeout,omitzero" min:"0" doc:"How long one try may take."`
	SLA                     *duration `json:"sla,omitzero" min:"0" doc:"The time allowed from when the run was due to this task's success."`
	DependsOnPast           *bool     `json:"depends_on_past,omitzero" doc:"Whether it waits until it has succeeded or been skipped in the previous run."`
	WaitForDownstream       *bool     `json:"wait_for_downstream,omitzero" doc:"Whether it also waits for its direct downstream tasks in the previous run."`

	Pool               *string    `json:"pool,omitzero" doc:"The pool whose slots it takes."`
	PoolSlots          *int       `json:"pool_slots,omitzero" min:"1" doc:"How many slots of the pool it takes. Default: 1."`
	PriorityWeight     *int       `json:"priority_weight,omitzero" doc:"Its weight when tasks compete for slots; the heaviest goes first. Default: 1."`
	WeightRule         weightRule `json:"weight_rule,omitzero" doc:"Whose weights are added to its own. Default: downstream."`
	Queue              *string    `json:"queue,omitzero" doc:"The queue of the runners that may take it. Default: default."`
	MaxActiveInstances *int       `json:"max_active_instances,omitzero" min:"1" doc:"The most instances of this task that may run at once, over all runs."`

	Env            map[string]string `json:"env,omitzero" template:"text" doc:"Environment variables to add, by name."`
	Cwd            *string           `json:"cwd,omitzero" template:"text" doc:"The working folder. Default: a fresh temporary one."`
	ExecutorConfig object            `json:"executor_config,omitzero" doc:"Kubernetes settings such as image and resources."`
	Owner          *string           `json:"owner,omitzero" doc:"Who answers for the task. Default: the DAG's owner."`
	DocMD          *string           `json:"doc_md,omitzero" doc:"Documentation, in Markdown."`

	OnSuccess  []callback `json:"on_success,omitzero" doc:"Actions to run when the task has succeeded."`
	OnFailure  []callback `json:"on_failure,omitzero" doc:"Actions to run when the task has failed for good."`
	OnRetry    []callback `json:"on_retry,omitzero" doc:"Actions to run when a try has failed and another will follow."`
	OnSLAMiss  []callback `json:"on_sla_miss,omitzero" doc:"Actions to run when the task has missed its deadline."`
	OnApproval []callback `json:"on_approval,omitzero" doc:"Actions to run when the task asks for an approval."`
}

type axisDoc struct {
	origin
	Name   string            `json:"name" is:"required" doc:"The name under which templates read the value, as item.NAME."`
	Values []json.RawMessage `json:"values,omitzero" template:"item" doc:"The values, when they are known in advance."`
	Xcom   string            `json:"xcom,omitzero" doc:"The task whose XCom holds the values. It becomes upstream."`
	Key    string            `json:"key,omitzero" doc:"The XCom's key. Default: return_value."`
}

type needDoc struct {
	Dag           name     `json:"dag,omitzero" doc:"The DAG whose runs must cover this run's interval."`
	Task          string   `json:"task,omitzero" doc:"A task or group of that DAG, when the whole run is not needed."`
	Dataset       uri      `json:"dataset,omitzero" doc:"The dataset whose updates must cover this run's interval."`
	AllowedStates []state  `json:"allowed_states,omitzero" doc:"States that meet the need besides success."`
	Offset        duration `json:"offset,omitzero" doc:"Shifts this run's interval first, as in -1d."`
	Lookback      duration `json:"lookback,omitzero" min:"0" doc:"Extends this run's interval backwards."`
	OnlyEnded     bool     `json:"only_ended,omitzero" doc:"Waits only for the upstream intervals that had ended by the end of this run's."`
	Timeout       duration `json:"timeout,omitzero" min:"0" doc:"How long to wait before failing. Default: for ever."`
}

type freshnessDoc struct {
	origin
	Dataset uri      `json:"dataset" is:"required" doc:"The dataset's URI."`
	By      string   `json:"by,omitzero" doc:"When an update is due: a time of day such as 10:00, or a cron, in the DAG's time zone."`
	MaxAge  duration `json:"max_age,omitzero" min:"1" doc:"The longest time allowed without an update."`
}

// isTop reports whether a struct of the model is a whole document.
func isTop(t reflect.Type) bool {
	return t == reflect.TypeFor[document]() || t == reflect.TypeFor[datasetDoc]()
}
