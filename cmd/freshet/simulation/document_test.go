package simulation

import (
	"slices"
	"strings"
	"time"
)

// document is a DAG as a user writes it. It has only the keys that the model knows the meaning of.
type document struct {
	Name          string     `json:"name"`
	RenamedFrom   string     `json:"renamed_from,omitempty"` // only as it is sent
	Holidays      string     `json:"holidays,omitempty"`
	SkipDates     []string   `json:"skip_dates,omitempty"`
	Schedule      string     `json:"schedule,omitempty"`
	Timezone      string     `json:"timezone,omitempty"`
	StartDate     time.Time  `json:"start_date,omitzero"`
	Catchup       bool       `json:"catchup,omitempty"`
	MaxActiveRuns int        `json:"max_active_runs,omitempty"`
	OnDatasets    *condition `json:"on_datasets,omitempty"`
	Match         string     `json:"match,omitempty"`
	Needs         []need     `json:"needs,omitempty"`
	Tasks         []taskSpec `json:"tasks"`
}

type condition struct {
	All []string `json:"all,omitempty"`
	Any []string `json:"any,omitempty"`
}

type need struct {
	Dag           string   `json:"dag,omitempty"`
	Task          string   `json:"task,omitempty"`
	Dataset       string   `json:"dataset,omitempty"`
	AllowedStates []string `json:"allowed_states,omitempty"`
	Offset        duration `json:"offset,omitempty"`
	Lookback      duration `json:"lookback,omitempty"`
	OnlyEnded     bool     `json:"only_ended,omitempty"`
	Timeout       duration `json:"timeout,omitempty"`
}

type taskSpec struct {
	Name        string           `json:"name"`
	RenamedFrom string           `json:"renamed_from,omitempty"` // only as it is sent
	Approval    *approval        `json:"approval,omitempty"`
	Upstream    []string         `json:"upstream,omitempty"`
	TriggerRule string           `json:"trigger_rule,omitempty"`
	Bash        string           `json:"bash,omitempty"`
	WaitFor     *waitFor         `json:"wait_for,omitempty"`
	TriggerDag  *triggerDag      `json:"trigger_dag,omitempty"`
	Expand      map[string][]int `json:"expand,omitempty"` // one key, "item"
	Retries     int              `json:"retries,omitempty"`
	Needs       []need           `json:"needs,omitempty"`
	Outlets     []string         `json:"outlets,omitempty"`
	Checks      []checkSpec      `json:"checks,omitempty"`
}

type waitFor struct {
	Dag   string   `json:"dag"`
	Tasks []string `json:"tasks,omitempty"`
	Delta duration `json:"execution_delta,omitempty"`
}

type approval struct {
	Timeout duration `json:"timeout,omitempty"`
}

type triggerDag struct {
	Dag  string `json:"dag"`
	Wait bool   `json:"wait,omitempty"`
}

// outsideDataset is written by no task.
const outsideDataset = "s3://lake/outside"

// jobDataset is written by the outside jobs that the tasks of a DAG start.
func jobDataset(dag string) string { return "s3://jobs/" + dag }

func (c *condition) datasets() []string {
	if c == nil {
		return nil
	}
	return slices.Concat(c.All, c.Any)
}

func (c *condition) holds(has func(uri string) bool) bool {
	if len(c.Any) > 0 {
		return slices.ContainsFunc(c.Any, has)
	}
	return every(c.All, has)
}

func (d *document) location() *time.Location {
	zone, err := time.LoadLocation(d.Timezone)
	if err != nil {
		panic(err)
	}
	return zone
}

// leadsTo reports whether a task is another, or lies before it.
func (d *document) leadsTo(from, to string) bool {
	at := slices.IndexFunc(d.Tasks, func(t taskSpec) bool { return t.Name == to })
	return from == to || at >= 0 && slices.ContainsFunc(d.Tasks[at].Upstream, func(up string) bool { return d.leadsTo(from, up) })
}

// duration is written as in a document: 6h, not 6h0m0s.
type duration time.Duration

func (d duration) MarshalText() ([]byte, error) {
	text := strings.Replace(time.Duration(d).String(), "m0s", "m", 1)
	return []byte(strings.Replace(text, "h0m", "h", 1)), nil
}

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}

func every[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}

func filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
