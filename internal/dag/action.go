package dag

import (
	"encoding/json"
	"time"
)

// Action is what a task does. At most one field is set; with none the task is empty.
type Action struct {
	Bash       *string     `json:"bash,omitempty"`
	Python     *Python     `json:"python,omitempty"`
	Container  *Container  `json:"container,omitempty"`
	HTTP       *HTTP       `json:"http,omitempty"`
	SQL        *SQL        `json:"sql,omitempty"`
	Email      *Email      `json:"email,omitempty"`
	Airflow    *Airflow    `json:"airflow,omitempty"`
	Dbt        *Dbt        `json:"dbt,omitempty"`
	Sensor     *Sensor     `json:"sensor,omitempty"`
	TriggerDag *TriggerDag `json:"trigger_dag,omitempty"`
	WaitFor    *WaitFor    `json:"wait_for,omitempty"`
	Approval   *Approval   `json:"approval,omitempty"`
	LatestOnly bool        `json:"latest_only,omitempty"`
	External   bool        `json:"external,omitempty"`
}

// NeedsRunner reports whether the action takes a slot on a runner.
func (a *Action) NeedsRunner() bool {
	return a.Bash != nil || a.Python != nil || a.Container != nil || a.HTTP != nil || a.SQL != nil ||
		a.Email != nil || a.Airflow != nil || a.Dbt != nil || a.Sensor != nil
}

// Pokes reports whether the action is a sensor, of ours or of Airflow's.
func (a *Action) Pokes() bool { return a.Sensor != nil || a.Airflow != nil && a.Airflow.Sensor }

// PokesFor returns how long a sensor goes on. One of Airflow's keeps its own time, and is taken to have the usual limit.
func (a *Action) PokesFor() time.Duration {
	if a.Sensor == nil {
		return time.Duration(defaultWaitTimeout)
	}
	return a.Sensor.Timeout
}

// Starts returns the DAG that the action is known to start, or "".
func (a *Action) Starts() string {
	switch {
	case a.TriggerDag != nil:
		return a.TriggerDag.Dag
	case a.Airflow != nil:
		return a.Airflow.Triggers
	}
	return ""
}

// Kind returns the action's key in a document, such as "bash", or "empty".
func (a *Action) Kind() string {
	switch {
	case a.Bash != nil:
		return "bash"
	case a.Python != nil:
		return "python"
	case a.Container != nil:
		return "container"
	case a.HTTP != nil:
		return "http"
	case a.SQL != nil:
		return "sql"
	case a.Email != nil:
		return "email"
	case a.Airflow != nil:
		return "airflow"
	case a.Dbt != nil:
		return "dbt"
	case a.Sensor != nil:
		return "sensor"
	case a.TriggerDag != nil:
		return "trigger_dag"
	case a.WaitFor != nil:
		return "wait_for"
	case a.Approval != nil:
		return "approval"
	case a.LatestOnly:
		return "latest_only"
	case a.External:
		return "external"
	default:
		return "empty"
	}
}

// Python calls a function.
type Python struct {
	Callable        string          `json:"callable" is:"short" template:"text" doc:"The function, as pkg.mod:fn or file.py:fn."`
	Args            json.RawMessage `json:"args,omitempty" template:"text" doc:"A list of positional arguments."`
	Kwargs          json.RawMessage `json:"kwargs,omitempty" template:"text" doc:"Keyword arguments, by name."`
	Interpreter     string          `json:"interpreter,omitempty" template:"text" doc:"The Python program to use."`
	Requirements    []string        `json:"requirements,omitempty" template:"text" doc:"Packages to install in a cached virtual environment."`
	Preload         []string        `json:"preload,omitempty" doc:"Installed modules to import once, ahead of the tries, such as pandas."`
	MultipleOutputs bool            `json:"multiple_outputs,omitempty" doc:"Whether a returned mapping is spread over XCom keys."`
}

// Container runs an image.
type Container struct {
	Image   string            `json:"image" is:"short" template:"text" doc:"The image to run."`
	Command []string          `json:"command,omitempty" template:"text" doc:"The arguments of the image's entrypoint: the program and its own, if it has none."`
	Env     map[string]string `json:"env,omitempty" template:"text" doc:"Environment variables, by name."`
}

// HTTP makes a request.
type HTTP struct {
	URL        string            `json:"url" is:"short" template:"url" doc:"The URL, or a path under the connection's."`
	Method     string            `json:"method,omitempty" template:"text" doc:"The method. Default: GET, or POST with a body."`
	Headers    map[string]string `json:"headers,omitempty" template:"header" doc:"Request headers, by name."`
	Body       json.RawMessage   `json:"body,omitempty" template:"text" doc:"The request body: text is sent as it is, anything else as JSON."`
	Connection string            `json:"connection,omitempty" template:"text" doc:"The connection that gives the host and credentials."`
	Check      string            `json:"check,omitempty" template:"expression" doc:"An expression over the response that must be true."`
}

// SQL runs statements on a connection.
type SQL struct {
	Connection string          `json:"connection" is:"required" template:"text" doc:"The connection to the database."`
	Query      string          `json:"query,omitempty" template:"sql" doc:"The statements to run."`
	File       string          `json:"file,omitempty" template:"text" doc:"A .sql file that holds the statements."`
	Parameters json.RawMessage `json:"parameters,omitempty" template:"text" doc:"Values to bind, as a list or by name."`
}

// Email sends a message.
type Email struct {
	To         []string `json:"to" is:"required" template:"text" doc:"The recipients."`
	Subject    string   `json:"subject,omitempty" template:"text" doc:"The subject line."`
	Body       string   `json:"body,omitempty" template:"text" doc:"The message."`
	Connection string   `json:"connection,omitempty" template:"text" doc:"The connection to the SMTP server."`
}

// Airflow runs one task of an Airflow DAG file.
type Airflow struct {
	File        string `json:"file" is:"required" template:"text" doc:"The Airflow DAG file."`
	Dag         string `json:"dag" is:"required" template:"text" doc:"The DAG's id in that file."`
	Task        string `json:"task" is:"required" template:"text" doc:"The task's id in that DAG."`
	Interpreter string `json:"interpreter,omitempty" template:"text" doc:"The Python program that has Airflow installed."`
	WaitsFor    string `json:"waits_for,omitempty" doc:"A DAG that the task's own code waits for, to show in lineage."`
	Triggers    string `json:"triggers,omitempty" doc:"A DAG that the task's own code starts, to show in lineage. A confined task may start no other."`
	Sensor      bool   `json:"sensor,omitempty" doc:"The task is a sensor, so a poke that is cut short is made again and uses no retry."`
}

// Sensor polls the outside world with the one probe that is set.
type Sensor struct {
	Bash   *string `json:"bash,omitempty"`
	Python *Python `json:"python,omitempty"`
	HTTP   *HTTP   `json:"http,omitempty"`
	SQL    *SQL    `json:"sql,omitempty"`
	File   *string `json:"file,omitempty"`
	SFTP   *SFTP   `json:"sftp,omitempty"`
	S3     *S3     `json:"s3,omitempty"`
	Time   *string `json:"time,omitempty"` // a time of day, a date and time, or a duration after the interval's end

	PokeInterval time.Duration `json:"poke_interval"`
	Timeout      time.Duration `json:"timeout"`
	KeepsSlot    bool          `json:"keeps_slot,omitempty"` // mode: poke
	SoftFail     bool          `json:"soft_fail,omitempty"`
}

// SFTP looks for a file on an SFTP server.
type SFTP struct {
	Connection string `json:"connection" is:"required" template:"text" doc:"The connection to the server."`
	Path       string `json:"path" is:"required" template:"text" doc:"The path to look for."`
}

// S3 looks for an object.
type S3 struct {
	Connection string `json:"connection,omitempty" template:"text" doc:"The connection that gives the endpoint and credentials."`
	Bucket     string `json:"bucket" is:"required" template:"text" doc:"The bucket."`
	Key        string `json:"key" is:"required" template:"text" doc:"The key to look for."`
}

// TriggerDag starts a run of another DAG. States are upper case, with their defaults filled in.
type TriggerDag struct {
	Dag           string          `json:"dag"`
	Conf          json.RawMessage `json:"conf,omitempty"`
	LogicalDate   string          `json:"logical_date,omitempty"`
	Wait          bool            `json:"wait,omitempty"`
	Reset         bool            `json:"reset,omitempty"`
	AllowedStates []string        `json:"allowed_states,omitempty"`
	FailedStates  []string        `json:"failed_states,omitempty"`
}

// WaitFor waits for another DAG's run, or tasks in it, at exact logical dates.
// States are upper case, with their defaults filled in.
type WaitFor struct {
	Dag            string        `json:"dag"`
	Tasks          []string      `json:"tasks,omitempty"` // the names under both tasks and group
	ExecutionDelta time.Duration `json:"execution_delta,omitempty"`
	LogicalDates   []string      `json:"logical_dates,omitempty"` // templates
	AllowedStates  []string      `json:"allowed_states,omitempty"`
	FailedStates   []string      `json:"failed_states,omitempty"`
	SkippedStates  []string      `json:"skipped_states,omitempty"`
	CheckExistence bool          `json:"check_existence,omitempty"`
	Timeout        time.Duration `json:"timeout,omitempty"` // 0 waits for ever
}
