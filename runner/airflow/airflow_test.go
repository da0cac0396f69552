package airflow_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestResults(t *testing.T) {
	numbers := `[10,20,30]`
	tests := []struct {
		name, task string
		index      int
		xcoms      xcoms
		want       string
	}{
		{"a task sees its run, its conf over its params, and its env", "context_values", -1, nil,
			`["hello","2026-01-07","2026-01-08T00:00:00+00:00",{"region":"eu","size":5},1,"run_1","scheduled","mint"]`},
		{"arguments come from XComs", "add", -1, xcoms{"pair/a[-1]": "1", "pair/b[-1]": "2"}, "3"},
		{"templates read variables and connections", "template", -1, nil, `"orange db.test 2026-01-08"`},
		{"a provider's operator gets its connection", "query", -1, nil, `[{"__classname__":"builtins.tuple","__version__":1,"__data__":[6]}]`},
		{"a second interpreter reaches the runner", "elsewhere", -1, nil, `"orange"`},
		{"a second interpreter can take the whole context", "copies_context", -1, nil, `"2026-01-07"`},
		{"a tuple to map over is stored as a list", "numbers", -1, nil, numbers},
		{"a mapped instance takes its place in the cross product", "times", 3, xcoms{"numbers/return_value[-1]": numbers}, "60"},
		{"a mapped task's results arrive as a sequence", "total", -1, xcoms{"times/return_value": `[1,3]`}, "[1,3]"},
		{"a mapped group's argument is the instance's", "each.first", 2, xcoms{"numbers/return_value[-1]": numbers}, "60"},
		{"inside a mapped group a task reads its own index", "each.last", 1,
			xcoms{"each.first/return_value[0]": "1", "each.first/return_value[1]": "4"}, "8"},
		{"after a mapped group a task reads every index", "gather", -1,
			xcoms{"numbers/return_value[-1]": "[0,0]", "each.last/return_value[0]": "1", "each.last/return_value[1]": "4"}, "[1,4]"},
		{"a counter counts what zip gives", "second__count", -1,
			xcoms{"numbers/return_value[-1]": numbers, "letters/return_value[-1]": `["a","b"]`}, "[0,1]"},
		{"a zipped instance gets its pair", "second", 1,
			xcoms{"numbers/return_value[-1]": numbers, "letters/return_value[-1]": `["a","b"]`}, `"b"`},
		{"a trigger runs and the task resumes with its event", "defers", -1, nil, `["loader","kept",7]`},
		{"a wait whose state holds a secret stays on the runner", "defers_with_secret", -1, nil, `["time","kept","key-1234567"]`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			y := newTry(t, tt.task)
			y.MapIndex, y.server, y.Conf = tt.index, tt.xcoms, json.RawMessage(`{"size":5}`)
			y.run(t.Context()).want(t, api.Succeeded).wantXCom(t, api.ReturnValue, tt.want)
		})
	}
}

func TestEndings(t *testing.T) {
	tests := []struct {
		name, task string
		change     func(*api.Work)
		outcome    api.Outcome
		texts      []string
	}{
		{"an exception fails the try and calls back", "raises", nil, api.Errored, []string{"error: KeyError: 'because'", "callback failure for raises"}},
		{"with retries left it is the retry callback", "raises", func(w *api.Work) { w.Task.Retries = 1 }, api.Errored, []string{"callback retry"}},
		{"AirflowSkipException skips", "raises", region("skip"), api.Declined, nil},
		{"AirflowFailException is not retried", "raises", region("fail"), api.Fatal, []string{"because"}},
		{"sys.exit fails", "raises", region("exit"), api.Errored, []string{"SystemExit"}},
		{"a crash is reported and calls back", "dies", nil, api.Errored, []string{"error: killed by SIGSEGV", "callback failure for dies: killed by"}},
		{"exit 0 with no result is no success", "vanishes", nil, api.Errored, []string{"without a result"}},
		{"an XCom over the limit fails", "huge", nil, api.Errored, []string{"too large"}},
		{"a refused write fails the task", "sets_variable", nil, api.Errored, []string{"not this one"}},
		{"a refused read fails the task despite its default", "falls_back", nil, api.Errored, []string{`error: read variable "restricted"`}},
		{"a trigger's timeout fails the task", "defers_too_long", nil, api.Errored, []string{"TaskDeferralTimeout"}},
		{"an unknown task", "gone", nil, api.Fatal, []string{`has no task 'gone': clear this run`}},
		{"an unknown DAG", "nothing", func(w *api.Work) { w.Task.Airflow.Dag = "other" }, api.Fatal, []string{"defines no DAG 'other'"}},
		{"a missing file", "nothing", func(w *api.Work) { w.Task.Airflow.File = "none.py" }, api.Errored, []string{"this runner has no"}},
		{"a missing interpreter", "nothing", func(w *api.Work) { w.Task.Airflow.Interpreter = "none/python" }, api.Errored, []string{"give the path"}},
		{"a literal list that has grown since the import", "times", func(w *api.Work) {
			w.MapIndex, w.Item = 0, json.RawMessage(`{"x":10,"y":"1 of 1"}`)
		}, api.Fatal, []string{"now lists 2"}},
		{"a DAG's callback", "(dag)", func(w *api.Work) {
			w.Callback, w.Error = "on_failure", "a task failed"
		}, api.Succeeded, []string{"DAG tasks failed: a task failed"}},
		{"a task's callback", "nothing", func(w *api.Work) {
			w.Callback, w.Error, w.Subject = "on_retry", "timed out", api.TryRef{InstanceID: 2, TryNumber: 1}
		}, api.Succeeded, []string{"callback retry for nothing: timed out"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			y := newTry(t, tt.task)
			if tt.change != nil {
				tt.change(y.Work)
			}
			y.run(t.Context()).want(t, tt.outcome, tt.texts...)
		})
	}
}

func region(name string) func(*api.Work) {
	return func(w *api.Work) { w.Conf, _ = json.Marshal(map[string]string{"region": name}) }
}

func TestSecretsAreMasked(t *testing.T) {
	y := newTry(t, "secrets").run(t.Context()).want(t, api.Errored, "loader *** *** *** orange", "error: ValueError: refused ***")
	for _, secret := range []string{"hunter-22", "tok-998877", "key-1234567", "made-up-at-run-time"} {
		if strings.Contains(y.said(), secret) {
			t.Errorf("%s is in:\n%s", secret, y.said())
		}
	}
}

func TestMultipleOutputs(t *testing.T) {
	newTry(t, "pair").run(t.Context()).want(t, api.Succeeded).wantXCom(t, "b", "2")
}

func TestFileTransfer(t *testing.T) {
	y, target := newTry(t, "copy"), filepath.Join(t.TempDir(), "copy.py")
	region(target)(y.Work)
	y.run(t.Context()).want(t, api.Succeeded)
	if _, err := os.Stat(target); err != nil {
		t.Error(err)
	}
}

func TestSkips(t *testing.T) {
	if y := newTry(t, "choose").run(t.Context()).want(t, api.Succeeded); !slices.Equal(y.Skip, []string{"right"}) {
		t.Errorf("a branch skipped %q, want right", y.Skip)
	}
	y := newTry(t, "each.gate")
	y.MapIndex = 1
	y.run(t.Context()).want(t, api.Succeeded)
	if !slices.Equal(y.Skip, []string{"each.last"}) {
		t.Errorf("a short circuit in a mapped group skipped %q, want each.last", y.Skip)
	}
}

func TestRescheduledSensorKeepsItsClock(t *testing.T) {
	first := newTry(t, "never").run(t.Context()).want(t, api.Rescheduled, "poke 0")
	if first.ResumeAt.Before(first.FirstStartedAt.Add(time.Minute)) {
		t.Errorf("goes on at %s, before its poke_interval has passed", first.ResumeAt)
	}
	next := newTry(t, "never")
	next.Work.Resume, next.FirstStartedAt = first.Result.Resume, time.Now().Add(-2*time.Hour)
	next.run(t.Context()).want(t, api.Fatal, "poke 1", "AirflowSensorTimeout")
}

func TestWaitForAClockFreesTheSlot(t *testing.T) {
	first := newTry(t, "defers_to_clock").run(t.Context()).want(t, api.Rescheduled)
	if first.ResumeAt.Before(first.FirstStartedAt.Add(time.Hour)) {
		t.Errorf("goes on at %s, want an hour from now", first.ResumeAt)
	}
	var state map[string]any
	if err := json.Unmarshal(first.Result.Resume, &state); err != nil {
		t.Fatal(err)
	}
	moment := state
	for _, key := range []string{"deferral", "trigger_kwargs", "__var", "moment"} {
		moment = moment[key].(map[string]any)
	}
	moment["__var"] = time.Now().Unix() - 1 // the hour has passed

	next := newTry(t, "defers_to_clock")
	next.Work.Resume, _ = json.Marshal(state)
	next.run(t.Context()).want(t, api.Succeeded).wantXCom(t, api.ReturnValue, `["time","kept",7]`)
}

func TestAssetEvents(t *testing.T) {
	producer := newTry(t, "produce")
	producer.Task.Outlets = []string{"s3://lake/orders", "airflow-alias://daily"}
	producer.run(t.Context()).want(t, api.Succeeded)
	want := `{"airflow-alias://daily":{"assets":[{"name":"s3://lake/day","uri":"s3://lake/day","extra":{"day":1}}]},"s3://lake/orders":{"rows":3}}`
	if string(producer.Details) != want {
		t.Errorf("details = %s, want %s", producer.Details, want)
	}

	consumer := newTry(t, "consume")
	consumer.Updates = []api.Update{{URI: "s3://lake/orders", At: time.Now(), Details: json.RawMessage(`{"rows":3}`), DagName: "loader"}}
	consumer.run(t.Context()).want(t, api.Succeeded).wantXCom(t, api.ReturnValue, `[{"rows":3},"loader",{"rows":3}]`)
}

func BenchmarkWarmTask(b *testing.B) {
	newTry(b, "nothing").run(b.Context()).want(b, api.Succeeded)
	for b.Loop() {
		newTry(b, "nothing").run(b.Context()).want(b, api.Succeeded)
	}
}
