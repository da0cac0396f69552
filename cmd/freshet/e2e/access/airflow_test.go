package access_test

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestWhatAnAirflowTaskMayDo(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Do(`mutation { open: setVariable(name: "open", value: "x") { name } own: setVariable(name: "own", value: "x", dags: ["sales"], secret: true) { name }
			other: setVariable(name: "other", value: "x", dags: ["hr"]) { name }
			shared: setVariable(name: "shared", value: "x", dags: ["sales", "hr"]) { name } wide: setVariable(name: "wide", value: "x", dags: ["sales*"]) { name } }`, nil, nil)
		s.Apply(`[{name: hr, tasks: [{name: t}]}, {name: sales_child, tasks: [{name: t}]}, {name: plain, tasks: [{name: t, bash: "true"}]},
			{name: admins, tasks: [{name: t, airflow: {file: f.py, dag: d, task: t}}]}]`)
		author := clientWith(s.Client, "AUTHOR sales*")
		author.Refused(servertest.ApplyDags, servertest.Vars{"source": `{name: sales, tasks: [{name: t, airflow: {file: f.py, dag: d, task: t, triggers: hr}}]}`}, "FORBIDDEN")
		author.Apply(`{name: sales, tasks: [{name: t, airflow: {file: f.py, dag: d, task: t, triggers: sales_child}}]}`)
		s.Trigger("hr")
		s.Succeeded("hr", 1)

		write := func(name string) string { return `writeVariable(TRY, write: {name: "` + name + `", value: "y"})` }
		start := func(dag string) string {
			return `startRun(TRY, request: {dag: "` + dag + `", name: "asked", logicalDate: "2024-07-01T00:00:00Z"}) { started }`
		}
		history := func(filter string) string { return `readHistory(TRY, query: {of: "INSTANCES"` + filter + `})` }
		for _, tt := range []struct {
			dag     string
			refused []string
			answers [][2]string
		}{
			{"plain", []string{write("open"), start("hr"), history(`, dags: ["plain"]`)}, nil},
			{"sales", []string{write("open"), write("new"), write("other"), write("shared"), write("wide"), start("hr"), start("sales"), history(""), history(`, dags: ["hr"]`)},
				[][2]string{{write("own"), "true"}, {start("sales_child"), "true"}, {start("sales_child"), "true"},
					{strings.Replace(start("sales_child"), "asked", "another", 1), "false"}, {history(`, dags: ["sales"]`), `"QUEUED"`}}},
			{"admins", []string{write("other")},
				[][2]string{{write("open"), "true"}, {write("new"), "true"}, {`writeVariable(TRY, write: {name: "none"})`, "false"},
					{history(`, states: ["SUCCESS"]`), `"dag":"hr"`}, {start("hr"), "true"}}},
		} {
			s.Trigger(tt.dag)
			try := claimOneTry(s.Client, tt.dag)
			call := func(field string) string {
				return "mutation {" + strings.Replace(field, "TRY", "try: {"+try.ref()+"}", 1) + "}"
			}
			for _, field := range tt.refused {
				s.As(try.Token).Refused(call(field), nil, "FORBIDDEN")
			}
			for _, each := range tt.answers {
				if answer := s.As(try.Token).RawAnswer(call(each[0])); !strings.Contains(answer, each[1]) || strings.Contains(answer, `"errors"`) {
					t.Errorf("%s of %s got %s, want %s", each[0], tt.dag, answer, each[1])
				}
			}
		}
		s.ExpectData(`{ variable(name: "own") { secret dags } }`, `{'variable':{'secret':true,'dags':['sales']}}`)
	}, servertest.Slots(0))
}

func TestPythonIsShownToThoseWhoMayViewItsWholeFile(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	s.Do(`mutation($source: String!) { applyDags(source: $source, file: "/dags/both.py") { dags { name } } }`,
		servertest.Vars{"source": `[{name: sales, python_source: "salaries < \"é\"\n", tasks: [{name: t}]}, {name: hr, python_source: salaries}]`}, nil)
	const code = `{ dag(name: "sales") { currentVersion { source pythonSource } } }`
	if answer := clientWith(s.Client, "VIEWER sales").RawAnswer(code); strings.Contains(answer, "salaries") || !strings.Contains(answer, "name: sales") {
		t.Errorf("a viewer of one of its DAGs got %s", answer)
	}
	if answer := clientWith(s.Client, "VIEWER sales", "VIEWER hr").RawAnswer(code); strings.Count(answer, "salaries") != 2 {
		t.Errorf("a viewer of both got %s", answer)
	}
}

func TestPythonOfAnUnknownFileIsShownOnlyToViewersOfAll(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	const apply = `mutation($source: String!, $file: String) { applyDags(source: $source, file: $file) { dags { name } } }`
	s.Do(apply, servertest.Vars{"file": "/dags/both.py", "source": `[{name: sales, python_source: salaries}, {name: hr, python_source: salaries}]`}, nil)
	s.Do(apply, servertest.Vars{"file": "/dags/sales.py", "source": `{name: sales, python_source: orders}`}, nil)
	s.Apply(`{name: sales_loose, python_source: salaries}`)
	const code = `{ dags(first: 5) { edges { node { versions(first: 5) { edges { node { source pythonSource } } } } } } }`
	if answer := clientWith(s.Client, "VIEWER sales*").RawAnswer(code); strings.Contains(answer, "salaries") || strings.Count(answer, "orders") != 2 {
		t.Errorf("a viewer of some DAGs got %s", answer)
	}
	if answer := clientWith(s.Client, "VIEWER *").RawAnswer(code); strings.Count(answer, "salaries") != 6 {
		t.Errorf("a viewer of all got %s", answer)
	}
}

func TestWhichRunsATaskStarts(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: daily, schedule: "@daily", start_date: 2024-01-01, paused: true, tasks: [{name: t}]},
			{name: first, tasks: [{name: t, airflow: {file: f.py, dag: d, task: t}}]}, {name: second, tasks: [{name: t, airflow: {file: f.py, dag: d, task: t}}]}]`)
		s.Trigger("first")
		first := claimOneTry(s.Client, "first")
		s.Trigger("second")
		second := claimOneTry(s.Client, "second")
		start := func(try, day string) string {
			return `mutation { startRun(try: {` + try + `}, request: {dag: "daily", name: "for_` + day + `", logicalDate: "` + day + `T00:00:00Z"}) { started } }`
		}
		s.As(first.Token).Refused(start(first.ref(), "2124-07-01"), nil, "BAD_INPUT", "does not end until")
		for range 2 {
			s.As(first.Token).ExpectData(start(first.ref(), "2024-07-01"), `{'startRun':{'started':true}}`)
		}
		s.As(second.Token).ExpectData(start(second.ref(), "2024-07-01"), `{'startRun':{'started':false}}`)
		if runs := s.Runs("daily"); len(runs) != 1 {
			t.Errorf("%d runs, want 1", len(runs))
		}
	}, servertest.Slots(0))
}
