package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/sqllex"
	"github.com/freshet-dev/freshet/internal/template"
)

// store is a Source that counts its questions. It answers the task "echo" with the query itself.
type store struct{ asked int }

func (s *store) XCom(q api.XComQuery) (api.Value, error) {
	s.asked++
	switch {
	case q.Task == "echo":
		raw, err := json.Marshal(q)
		return api.Value{Found: true, Value: raw}, err
	case q.Task == "broken":
		return api.Value{}, errors.New("the server is away")
	case q.Task == "extract" && q.Key == api.ReturnValue:
		return api.Value{Found: true, Value: []byte(`{"z":1.0,"id":123456789012345678901,"note":"{{ ds }}"}`)}, nil
	}
	return api.Value{}, nil
}

func (s *store) Variable(name string) (api.Value, error) {
	s.asked++
	text, found := map[string]string{"bucket": "lake", "limits": `{"rows": 5}`, "secret": "o'p w/d"}[name]
	raw, err := json.Marshal(text)
	return api.Value{Found: found, Value: raw}, err
}

func (s *store) Connection(name string) (*api.Connection, error) {
	s.asked++
	if name != "db" {
		return nil, nil
	}
	return &api.Connection{Type: "postgres", Host: "db", Port: 5432, Login: "me", Password: "p@ss", Extra: []byte(`{"sslmode":"off"}`)}, nil
}

func newWork() *api.Work {
	start := time.Date(2024, 2, 28, 0, 0, 0, 0, time.UTC)
	return &api.Work{
		Task: &dag.Task{Name: "t", Outlets: []string{"s3://out"}}, TryNumber: 1, MapIndex: -1,
		DagName: "templates", Timezone: "UTC", RunName: "manual__1", RunKind: "MANUAL",
		LogicalDate: start, DataIntervalStart: start, DataIntervalEnd: start.AddDate(0, 0, 1),
		Conf: []byte(`{"who":"ops"}`), Params: []byte(`{"region":"eu","n":3,"tables":["a","b"],"who":"ops"}`),
	}
}

func TestRecordedResults(t *testing.T) {
	for _, file := range []string{"testdata/templates.jsonl", "testdata/jinja.jsonl"} {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			var tt struct {
				Template string
				Expect   *string // nil if it fails
			}
			if err := json.Unmarshal([]byte(line), &tt); err != nil {
				t.Fatal(err)
			}
			got, err := New(newWork(), &store{}).Text("field", tt.Template)
			if tt.Expect == nil {
				if err == nil {
					t.Errorf("%s\n got %s\nwant an error", tt.Template, got)
				}
				continue
			}
			if err != nil || got != *tt.Expect {
				t.Errorf("%s\n got %s (%v)\nwant %s", tt.Template, got, err, *tt.Expect)
			}
			if _, err := template.Check(tt.Template, template.Text); err != nil {
				t.Errorf("Check(%s): %v", tt.Template, err)
			}
		}
	}
}

// expect renders a template that Check accepts. A want that starts with "!" is part of an error.
func expect(t *testing.T, work *api.Work, src, want string) {
	t.Helper()
	if _, err := template.Check(src, template.Text); err != nil {
		t.Errorf("Check(%s): %v", src, err)
	}
	got, err := New(work, &store{}).Text("env.X", src)
	if part, fails := strings.CutPrefix(want, "!"); fails && (err == nil || !strings.Contains(err.Error(), part)) || !fails && (err != nil || got != want) {
		t.Errorf("%s\n got %s (%v)\nwant %s", src, got, err, want)
	}
}

func TestContext(t *testing.T) {
	for _, tt := range [][2]string{
		{"{{ ts }} {{ ts_nodash_with_tz }} {{ yesterday_ds }} {{ tomorrow_ds_nodash }}", "2024-02-28T00:00:00+00:00 20240228T000000+0000 2024-02-27 20240229"},
		{"{{ dag_run.run_type }} {{ task_instance_key_str }} {{ outlets[0].uri }} {{ ti.task.task_id }}", "manual templates__t__20240228 s3://out t"},
		{"{{ macros.datetime_diff_for_humans(logical_date, macros.datetime(2024, 3, 1)) }}", "2 days before"},
		{"{{ var.value.bucket }} {{ var.json.limits.rows + 1 }} {{ var.value.get('no', 'x') }} {{ var.json.get('no', {'a': 1}).a }}", "lake 6 x 1"},
		{"{{ var.value.no | default('x') }} {{ var.value['bucket'] }} {{ var.value.get('no') }}", "x lake None"},
		{"{{ conn.db.port }} {{ conn.db.schema }} {{ conn.db.extra_dejson.sslmode }} {{ conn.get('no', {'host': 'h'}).host }}", "5432 None off h"},
		{"{{ conn.db.get_uri() }}", "postgres://me:p%40ss@db:5432?sslmode=off"},
		{"{{ ti.xcom_pull('extract') }}", "{'z': 1.0, 'id': 123456789012345678901, 'note': '{{ ds }}'}"},
		{"{{ ti.xcom_pull(task_ids=['no', 'none'], default=0) }} {{ ti.xcom_pull(task_ids='no') }} {{ ti.xcom_pull([]) }}", "[0, 0] None []"},
		{"{{ ti.xcom_pull('echo', 'other', 'k', true, map_indexes=2, run_id='r').values() | list }}", "['other', 'r', 'echo', 'k', 2, True]"},
		{"{{ ti.xcom_pull('echo', dag_id=dag.dag_id, map_indexes=range(2)) | map(attribute='mapIndex') | list }}", "[0, 1]"},
		{"{{ macros.ds_add(ds, -59) }} {{ macros.ds_format(ds_nodash, '%Y%m%d', '%b %-d') }} {{ macros.datetime.now().year > 2000 }}", "2023-12-31 Feb 28 True"},
		{"{{ params.regoin }}", `!render env.X: params.regoin is undefined; did you mean "region"?`},
		{"a\n{{ var.value.nope }}", "!line 2 of the template: var.value.nope is undefined"},
		{"{{ conn.nope.host }}", "!conn.nope is undefined"},
		{"{{ var.json.bucket }}", `!"bucket" does not hold JSON`},
		{"{{ ti.xcom_pull('broken') | default(1) }}", "!the server is away"},
		{"{{ ti.xcom_pull(task='a') }}", `!no argument "task"`},
		{"{{ ti.xcom_pull('no').a }}", "!is None"},
		{"{{ item.x }}", "!item is undefined"},
		{"{{ error }}", "!error is undefined"},
		{"{% for i in range(20000) %}{{ var.value.get(i | string) }}{% endfor %}", "!more than 10000"},
	} {
		expect(t, newWork(), tt[0], tt[1])
	}
}

func TestEveryCheckedNameIsDefined(t *testing.T) {
	work := newWork()
	work.Callback, work.Item, work.Error, work.Subject.TryNumber = "on_failure", []byte(`{"x":1}`), "exit 1", 4
	for _, name := range template.ContextNames() {
		expect(t, work, "{{ "+name+" is defined }}", "True")
	}
	expect(t, work, "{{ error }} in try {{ ti.try_number }}", "exit 1 in try 4")
}

func TestDatesAreInTheZoneOfTheDAG(t *testing.T) {
	work := newWork()
	work.Timezone = "Europe/Warsaw"
	// The day of 23 hours.
	work.LogicalDate = time.Date(2024, 3, 30, 23, 0, 0, 0, time.UTC)
	work.DataIntervalStart, work.DataIntervalEnd = work.LogicalDate, work.LogicalDate.Add(23*time.Hour)
	expect(t, work, "{{ ds }} {{ data_interval_end }}", "2024-03-31 2024-04-01 00:00:00+02:00")
	expect(t, work, "{{ data_interval_end - macros.timedelta(days=1) }}", "2024-03-31 00:00:00+01:00")
	expect(t, work, "{{ logical_date + macros.timedelta(hours=3) }}", "2024-03-31 04:00:00+02:00")
	expect(t, work, "{% set d = data_interval_end - logical_date %}{{ d.days }} {{ d.in_hours() }} {{ logical_date + d == data_interval_end }}", "1 23 True")
}

func TestUpdates(t *testing.T) {
	work := newWork()
	work.Updates = []api.Update{
		{URI: "s3://b", Details: []byte(`{"rows":2}`), DagName: "load", DataIntervalStart: work.LogicalDate},
		{URI: "s3://a"}, {URI: "s3://b"},
	}
	expect(t, work, "{% for uri, events in triggering_asset_events.items() %}{{ uri }}={{ events | length }} {% endfor %}", "s3://b=2 s3://a=1 ")
	expect(t, work, "{% set e = triggering_dataset_events.values() | first | first %}"+
		"{{ e.extra.rows }} {{ e.source_dag_run.dag_id }} {{ e.source_dag_run.data_interval_start | ds }}", "2 load 2024-02-28")
}

func TestJSON(t *testing.T) {
	for _, tt := range [][2]string{
		{`{"b":"{{ params.n }}","a":["{{ params.tables }}"," {{ params.n }}",1.0]}`, `{"b":3,"a":[["a","b"]," 3",1.0]}`},
		{`["{{ logical_date }}","{{ none }}","{{ 2 / 1 }}","{{ '3' }}","{{ 1 if false }}"]`, `["2024-02-28T00:00:00+00:00",null,2.0,"3",""]`},
		{`[{"xcom":"extract"},{"xcom":"silent"}]`, `[{"z":1.0,"id":123456789012345678901,"note":"{{ ds }}"},null]`},
		{`{"xcom":"a","other":{"xcom":1}}`, `{"xcom":"a","other":{"xcom":1}}`},
		{`"\u007b{ ds }}"`, `"2024-02-28"`},
		{`{"a":[{"xcom":"extract","key":"k"}]}`, `render kwargs.a[0]: task "extract" left no XCom with the key "k"`},
		{`{"a":"{{ params.zzz }}"}`, `render kwargs.a: params.zzz is undefined`},
		{``, ``},
	} {
		raw, err := New(newWork(), &store{}).JSON("kwargs", []byte(tt[0]))
		if err != nil {
			raw = []byte(err.Error())
		}
		if string(raw) != tt[1] {
			t.Errorf("%s\n got %s\nwant %s", tt[0], raw, tt[1])
		}
	}
}

func TestTruth(t *testing.T) {
	extra := map[string]any{"response": Response(201, http.Header{"X-State": {"done"}}, []byte(`{"rows":[1,2]}`))}
	for expr, want := range map[string]bool{
		"response.status_code == 201 and response.ok":                             true,
		"response.json().rows | length > params.n":                                false,
		"{{ 'rows' in response.text }}":                                           true,
		"response.headers['x-state'] == 'done' and 'X-STATE' in response.headers": true,
		"response.headers.get('etag')":                                            false,
	} {
		_, checkErr := template.CheckExpression(expr)
		if got, err := New(newWork(), nil).Truth(expr, extra); got != want || err != nil || checkErr != nil {
			t.Errorf("Truth(%s) = %v, %v, %v; want %v", expr, got, err, checkErr, want)
		}
	}
}

func TestSourceIsAskedOnceAndRenderedShowsSecretsUnescaped(t *testing.T) {
	source := &store{}
	c := New(newWork(), source)
	if _, err := c.Text("plain", "no markers"); err != nil || c.Rendered() != nil || source.asked != 0 {
		t.Fatalf("plain text: %v, %s, %d questions", err, c.Rendered(), source.asked)
	}
	_, urlErr := c.URL("url", "/?k={{ var.value.secret }}")
	_, sqlErr := c.SQL("sql", "select {{ var.value.secret }}", sqllex.SQLite, false)
	want := `{"url":"/?k=o'p w/d","sql":"select o'p w/d"}`
	if err := errors.Join(urlErr, sqlErr); err != nil || string(c.Rendered()) != want || source.asked != 1 {
		t.Errorf("got %s, %v after %d questions; want %s after 1", c.Rendered(), err, source.asked, want)
	}
}

func TestATemplateChangesOnlyItsOwnCopy(t *testing.T) {
	c := New(newWork(), nil)
	for range 2 {
		if got, err := c.Text("f", "{% do params.tables.append(1) %}{{ params.tables }}"); got != "['a', 'b', 1]" {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestValues(t *testing.T) {
	var values map[string]any
	if err := json.Unmarshal(New(newWork(), nil).Values(), &values); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(values["ds"], " ", values["data_interval_end"], " ", values["dag_run"].(map[string]any)["conf"], values["var"], values["item"])
	if want := "2024-02-28 2024-02-29T00:00:00+00:00 map[who:ops] <nil> <nil>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFieldsGoesOnPastAnError(t *testing.T) {
	work := newWork()
	work.Task.Env = map[string]string{"A": "{{ params.zzz }}", "B": "{{ ds }}", "C": "plain"}
	work.Task.Sensor = &dag.Sensor{HTTP: &dag.HTTP{URL: "/{{ ds_nodash }}", Body: []byte(`{"n":"{{ params.n }}"}`)}}
	got, err := Fields(work, nil)
	want := `{"sensor.http.url":"/20240228","sensor.http.body":{"n":3},"env.B":"2024-02-28"}`
	if string(got) != want || err == nil || !strings.Contains(err.Error(), "env.A") {
		t.Errorf("got %s, %v; want %s and an error about env.A", got, err, want)
	}
}

func BenchmarkBash(b *testing.B) {
	work := newWork()
	for name, src := range map[string]string{"plain": "./load.sh today", "values": `./load.sh {{ ds }} "{{ params.region }}"`} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := New(work, nil).Bash("bash", src); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
