package airflow_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/airflow"
)

// shared is one action for all tests, so that Airflow loads once.
var (
	shared airflow.Action
	home   string
)

func TestMain(m *testing.M) {
	var err error
	if home, err = os.MkdirTemp("", "airflow"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	defer shared.Close()
	m.Run()
}

// xcoms is a server that holds XComs as JSON, under "task/key[index]". With no index it is the list of all instances.
type xcoms map[string]string

func (x xcoms) ReadXCom(_ context.Context, _ api.TryRef, q api.XComQuery) (*api.Value, error) {
	key := q.Task + "/" + q.Key
	if q.MapIndex != nil {
		key += fmt.Sprintf("[%d]", *q.MapIndex)
	}
	if value, found := x[key]; found {
		return &api.Value{Found: true, Value: json.RawMessage(value)}, nil
	}
	return &api.Value{}, nil
}

func (xcoms) ReadVariable(_ context.Context, _ api.TryRef, name string) (*api.Value, error) {
	if name == "restricted" {
		return nil, api.Errorf(api.Forbidden, "not this one")
	}
	return map[string]*api.Value{
		"colour":  {Found: true, Value: json.RawMessage(`"orange"`)},
		"api_key": {Found: true, Value: json.RawMessage(`"key-1234567"`), Secret: true},
	}[name], nil
}

func (xcoms) ReadConnection(_ context.Context, _ api.TryRef, name string) (*api.Connection, error) {
	return map[string]*api.Connection{
		"warehouse": {Type: "generic", Host: "db.test", Login: "loader", Password: "hunter-22", Extra: json.RawMessage(`{"token":"tok-998877"}`)},
		"memory":    {Type: "generic", Schema: ":memory:"},
	}[name], nil
}

// fake adds a history that has only the try's own run and instance, and the updates that started it.
type fake struct {
	xcoms
	try *try
}

func (f *fake) ReadHistory(context.Context, api.TryRef, api.HistoryQuery) (*api.History, error) {
	w := f.try.Work
	return &api.History{
		Runs: []api.RunRecord{{Dag: w.DagName, Name: w.RunName, Kind: api.RunKind(w.RunKind), State: api.RunFailed, LogicalDate: w.LogicalDate,
			IntervalStart: w.DataIntervalStart, IntervalEnd: w.DataIntervalEnd, Conf: w.Conf, CreatedAt: w.FirstStartedAt}},
		Instances: []api.InstanceRecord{{Task: "nothing", MapIndex: w.MapIndex, State: api.Failed}},
		Updates:   w.Updates,
	}, nil
}

func (*fake) WriteVariable(context.Context, api.TryRef, api.VariableWrite) (bool, error) {
	return false, api.Errorf(api.Forbidden, "not this one")
}

func (*fake) StartRun(context.Context, api.TryRef, api.RunRequest) (*api.StartedRun, error) {
	return nil, api.Errorf(api.Forbidden, "not this one")
}

// output keeps a try's log, and calls onPID once the task has printed "pid=N.".
type output struct {
	mu    sync.Mutex
	text  strings.Builder
	pid   int
	onPID func()
}

var pidLine = regexp.MustCompile(`pid=(\d+)\.`)

func (o *output) SetRendered(json.RawMessage) {}

func (*output) Tell(api.News) {}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text.Write(p)
	if found := pidLine.FindStringSubmatch(o.text.String()); found != nil && o.pid == 0 {
		o.pid, _ = strconv.Atoi(found[1])
		if o.onPID != nil {
			o.onPID()
		}
	}
	return len(p), nil
}

// try is one try of a task in testdata/dags/team/tasks.py.
type try struct {
	*api.Work
	*api.Result
	action *airflow.Action
	server xcoms
	log    output
}

func newTry(t testing.TB, task string) *try {
	t.Helper()
	dags, err := filepath.Abs("testdata/dags")
	if err != nil {
		t.Fatal(err)
	}
	start := time.Date(2026, 1, 7, 0, 0, 0, 0, time.UTC)
	return &try{action: &shared, Work: &api.Work{
		InstanceID: 1, TryNumber: 1, MapIndex: -1, DagName: "tasks", DagDir: dags, Timezone: "UTC",
		RunName: "run_1", RunKind: "SCHEDULED", LogicalDate: start, DataIntervalStart: start, DataIntervalEnd: start.AddDate(0, 0, 1),
		FirstStartedAt: time.Now(),
		Task: &dag.Task{
			Name:   task,
			Env:    map[string]string{"AIRFLOW__CORE__DAGS_FOLDER": dags, "FLAVOUR": "mint"},
			Action: dag.Action{Airflow: &dag.Airflow{File: "team/tasks.py", Dag: "tasks", Task: task, Interpreter: airflowtest.Python(t)}},
		},
	}}
}

func (y *try) run(ctx context.Context) *try {
	host := action.NewHost(&fake{xcoms: y.server, try: y}, append(os.Environ(), "AIRFLOW_HOME="+home, "PYTHONDONTWRITEBYTECODE=1"))
	defer host.Close()
	host.Airflow = action.Func(y.action.Run) // a Func, so that the host does not close it
	y.Result = host.Run(ctx, y.Work, &y.log)
	return y
}

// want checks the outcome, and that each text is in the log or the error.
func (y *try) want(t testing.TB, outcome api.Outcome, texts ...string) *try {
	t.Helper()
	said := y.said()
	if y.Outcome != outcome {
		t.Fatalf("outcome %s, want %s:\n%s", y.Outcome, outcome, said)
	}
	for _, text := range texts {
		if !strings.Contains(said, text) {
			t.Errorf("no %q in:\n%s", text, said)
		}
	}
	return y
}

func (y *try) said() string { return y.log.text.String() + "\nerror: " + y.Result.Error }

func (y *try) wantXCom(t testing.TB, key, want string) {
	t.Helper()
	got := "none"
	for _, xcom := range y.XComs {
		if xcom.Key == key {
			got = string(xcom.Value)
		}
	}
	if got != want {
		t.Errorf("XCom %s = %s, want %s:\n%s", key, got, want, y.said())
	}
}
