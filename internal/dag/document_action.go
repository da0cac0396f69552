package dag

import "encoding/json"

type actionDoc struct {
	Bash            *string        `json:"bash,omitzero" is:"action" template:"bash" doc:"A script, run with -e -o pipefail. Exit 99 skips and 100 fails without retry."`
	Python          *Python        `json:"python,omitzero" is:"action" doc:"Calls a Python function."`
	Container       *Container     `json:"container,omitzero" is:"action" doc:"Runs a container image."`
	HTTP            *HTTP          `json:"http,omitzero" is:"action" doc:"Makes an HTTP request."`
	SQL             *SQL           `json:"sql,omitzero" is:"action" doc:"Runs SQL on a connection."`
	Email           *Email         `json:"email,omitzero" is:"action" doc:"Sends an email."`
	Airflow         *Airflow       `json:"airflow,omitzero" is:"action" doc:"Runs one task of an unchanged Airflow DAG file."`
	Dbt             *Dbt           `json:"dbt,omitzero" is:"action" doc:"Runs one dbt build, and updates each model's dataset as soon as its tests have passed."`
	Sensor          *sensorDoc     `json:"sensor,omitzero" is:"action" doc:"Polls the outside world until something is true."`
	TriggerDag      *triggerDagDoc `json:"trigger_dag,omitzero" is:"action" doc:"Starts a run of another DAG."`
	WaitFor         *waitForDoc    `json:"wait_for,omitzero" is:"action" doc:"Waits for another DAG's run or tasks at an exact logical date."`
	Approval        *approvalDoc   `json:"approval,omitzero" is:"action" doc:"Waits, with no slot, for a person to approve or reject."`
	LatestOnly      bool           `json:"latest_only,omitzero" is:"action" doc:"Skips the direct downstream tasks in a scheduled run that is not the latest."`
	External        bool           `json:"external,omitzero" is:"action" doc:"The task runs elsewhere, and another tool reports its state."`
	MultipleOutputs bool           `json:"multiple_outputs,omitzero" doc:"Whether the mapping that a python action returns is spread over XCom keys."`
}

type callback struct {
	Bash    *string  `json:"bash,omitzero" is:"action" template:"bash" doc:"A script."`
	Python  *Python  `json:"python,omitzero" is:"action" doc:"Calls a Python function."`
	HTTP    *HTTP    `json:"http,omitzero" is:"action" doc:"Makes an HTTP request."`
	Email   *Email   `json:"email,omitzero" is:"action" doc:"Sends an email."`
	Airflow *Airflow `json:"airflow,omitzero" is:"action" doc:"Calls the callbacks that an Airflow DAG file has for this occasion."`
}

type sensorDoc struct {
	Bash   *string `json:"bash,omitzero" is:"action" template:"bash" doc:"A script that exits 0 once the wait is over."`
	Python *Python `json:"python,omitzero" is:"action" doc:"A function that returns a true value once the wait is over."`
	HTTP   *HTTP   `json:"http,omitzero" is:"action" doc:"A request that succeeds once the wait is over."`
	SQL    *SQL    `json:"sql,omitzero" is:"action" doc:"A query whose first value is true once the wait is over."`
	File   *string `json:"file,omitzero" is:"action" template:"text" doc:"A path or glob on the runner."`
	SFTP   *SFTP   `json:"sftp,omitzero" is:"action" doc:"A file on an SFTP server."`
	S3     *S3     `json:"s3,omitzero" is:"action" doc:"An object in S3 or a compatible store."`
	Time   *string `json:"time,omitzero" is:"action" template:"text" doc:"A time of day, a date and time, or a duration after the interval's end."`

	PokeInterval *duration  `json:"poke_interval,omitzero" min:"0" doc:"The wait between pokes. Default: 1m."`
	Timeout      *duration  `json:"timeout,omitzero" min:"1" doc:"How long to keep poking, over all tries. Default: 7d."`
	Mode         sensorMode `json:"mode,omitzero" doc:"Whether it keeps its slot between pokes. Default: reschedule."`
	SoftFail     bool       `json:"soft_fail,omitzero" doc:"Whether a timeout skips the task instead of failing it."`
}

type triggerDagDoc struct {
	Dag           string          `json:"dag" is:"short" template:"text" doc:"The DAG to start."`
	Conf          json.RawMessage `json:"conf,omitzero" template:"text" doc:"The new run's conf."`
	LogicalDate   string          `json:"logical_date,omitzero" template:"text" doc:"The new run's logical date. Default: this run's date and interval."`
	Wait          bool            `json:"wait,omitzero" doc:"Whether the task ends only when the new run does."`
	Reset         *bool           `json:"reset,omitzero" doc:"Whether clearing this task reruns the run that it started. Default: true."`
	AllowedStates []state         `json:"allowed_states,omitzero" doc:"States of the new run in which this task succeeds. Default: success."`
	FailedStates  []state         `json:"failed_states,omitzero" doc:"States of the new run in which this task fails. Default: failed."`
}

type waitForDoc struct {
	Dag            name      `json:"dag" is:"short" doc:"The DAG to wait for."`
	Tasks          []string  `json:"tasks,omitzero" doc:"Tasks of that DAG, when the whole run is not needed."`
	Group          string    `json:"group,omitzero" doc:"A group of that DAG, when the whole run is not needed."`
	ExecutionDelta duration  `json:"execution_delta,omitzero" doc:"How much earlier than this run's the target's logical date is."`
	LogicalDates   []string  `json:"logical_dates,omitzero" template:"text" doc:"The logical dates to wait for, instead of this run's."`
	AllowedStates  []state   `json:"allowed_states,omitzero" doc:"States of the target in which this task succeeds. Default: success."`
	FailedStates   []state   `json:"failed_states,omitzero" doc:"States of the target in which this task fails. Default: failed and upstream_failed."`
	SkippedStates  []state   `json:"skipped_states,omitzero" doc:"States of the target in which this task is skipped."`
	CheckExistence bool      `json:"check_existence,omitzero" doc:"Whether to fail at once if the target is not registered."`
	Timeout        *duration `json:"timeout,omitzero" min:"0" doc:"How long to wait before failing; 0 is for ever. Default: 7d."`
}
