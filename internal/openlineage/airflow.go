package openlineage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// AirflowRun is what Airflow's own facets say of a DAG run, or of one try of a task in it.
type AirflowRun struct {
	Dag, Name   string
	LogicalDate time.Time
	Interval    timetable.Interval
	DueAt       time.Time
	StartedAt   *time.Time // of the DAG run, since it was last cleared
	Conf        json.RawMessage

	Task     string // empty for the DAG run itself
	MapIndex int
	Try      int

	TaskStates map[string]api.TaskState // of the tasks that had ended when the DAG run did
}

type airflowFacet struct {
	DagRun struct {
		DagID       string          `json:"dag_id"`
		RunID       string          `json:"run_id"`
		RunType     string          `json:"run_type"`
		LogicalDate string          `json:"logical_date"`
		RunAfter    string          `json:"run_after"`
		Start       string          `json:"data_interval_start"`
		End         string          `json:"data_interval_end"`
		StartDate   string          `json:"start_date"`
		Conf        json.RawMessage `json:"conf"`
	}
	Task struct {
		TaskID string `json:"task_id"`
	}
	TaskInstance struct {
		MapIndex  *int32 `json:"map_index"`
		TryNumber int32  `json:"try_number"`
	}
}

const maxConfBytes = 64 << 10

// Airflow returns nil unless the run is one of Airflow's, and has said which.
func (r *Run) Airflow() *AirflowRun {
	text, ofTask := r.Facets.Get("airflowDagRun"), false
	if text == nil {
		text, ofTask = r.Facets.Get("airflow"), true
	}
	facet := facetAs[airflowFacet](text)
	run, task := facet.DagRun, facet.Task.TaskID
	if run.DagID == "" || run.RunID == "" || ofTask && task == "" || !isName(run.DagID) || !isName(run.RunID) || !isName(task) {
		return nil
	}
	a := &AirflowRun{Dag: run.DagID, Name: run.RunID, StartedAt: optionalTime(run.StartDate)}
	if bytes.HasPrefix(run.Conf, []byte("{")) && len(run.Conf) > len("{}") && len(run.Conf) <= maxConfBytes {
		a.Conf = run.Conf
	}

	// In Airflow 3, a run that was triggered may have neither a logical date nor an interval.
	logical, after := optionalTime(run.LogicalDate), optionalTime(run.RunAfter)
	moment := *cmp.Or(logical, after, a.StartedAt, r.First.TimeOrNil())
	a.Interval = *cmp.Or(readInterval(run.Start, run.End), r.Nominal(), &timetable.Interval{Start: moment, End: moment})
	a.LogicalDate = *cmp.Or(logical, &a.Interval.Start)
	a.DueAt = *cmp.Or(after, a.StartedAt, r.First.TimeOrNil())
	if run.RunType == "scheduled" && after == nil {
		a.DueAt = a.Interval.End
	}

	if ofTask {
		a.Task, a.MapIndex, a.Try = task, -1, max(int(facet.TaskInstance.TryNumber), 1)
		if index := facet.TaskInstance.MapIndex; index != nil {
			a.MapIndex = max(int(*index), -1)
		}
		return a
	}
	a.StartedAt, a.TaskStates = cmp.Or(a.StartedAt, r.Started.TimeOrNil()), map[string]api.TaskState{}
	for name, word := range facetAs[struct{ TasksState map[string]string }](r.Facets.Get("airflowState")).TasksState {
		if state := api.TaskState(strings.ToUpper(word)); state.Ended() {
			a.TaskStates[name] = state
		}
	}
	return a
}

func optionalTime(text string) *time.Time {
	if at, ok := parseTime(text); ok {
		return &at
	}
	return nil
}
