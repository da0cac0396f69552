package dag

import (
	"strings"
	"testing"
)

func TestWhatWouldBeIgnoredIsRefused(t *testing.T) {
	for task, want := range map[string]string{
		`pool: "{{ params.p }}"`:                                "pool is not rendered",
		`queue: "{{ params.q }}"`:                               "queue is not rendered",
		`executor_config: {image: "app:{{ ds }}"}`:              "image is not rendered",
		`env: {"{{ ds }}": x}`:                                  "a name in env is not rendered",
		`http: {url: "http://a", headers: {"{{ ds }}": x}}`:     "a name in headers is not rendered",
		`needs: [{dag: a, task: "{{ ds }}"}]`:                   "task is not rendered",
		`wait_for: {dag: a, tasks: [b, "{{ ds }}"]}`:            "tasks is not rendered",
		`wait_for: {dag: a, group: "{{ ds }}"}`:                 "group is not rendered",
		`expand: {x: {xcom: first, key: "{{ ds }}"}}`:           "the key of an XCom is not rendered",
		`expand: [{name: x, values: "{{ params.all }}"}]`:       "a template cannot give the whole list",
		`expand: {x: ["{{ nothing }}"]}`:                        "bad template",
		`expand: [{name: x, values: [{deep: "{{ item.y }}"}]}]`: "cannot use item",
		`trigger_dag: {dag: a, failed_states: [queued]}`:        "add wait: true",
	} {
		_, err := Parse([]byte("{name: d, tasks: [{name: first}, {name: t, " + task + "}]}"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", task, err, want)
		}
	}
}

func TestAStoredVersionOpensWithWhatIsNowRefused(t *testing.T) {
	_, err := Load([]byte(`{"name":"d","tasks":[{"name":"t","pool":"{{ p }}","expand":{"x":["{{ .Name }}"]},
		"trigger_dag":{"dag":"a","failed_states":["queued"]}}]}`))
	if err != nil {
		t.Error(err)
	}
}

func TestTheRuleThatDemandsMatchCoversEveryTemplate(t *testing.T) {
	const several = "name: d\non_datasets: [a, b]\n"
	if _, err := Parse([]byte(several + `tasks: [{name: t, expand: {x: ["{{ ds }}"]}}]`)); err == nil || !strings.Contains(err.Error(), "set match") {
		t.Errorf("a date in expand gives %v", err)
	}
	const sql = "sql: {connection: c, file: q.sql}"
	for _, tt := range []struct {
		top, action, file string
		refused           bool
	}{
		{several, sql, "SELECT {{ ds }}", true},
		{several, "sensor: {" + sql + "}", "SELECT {{ dag_run.logical_date }}", true},
		{several, sql, "SELECT {{ run_id }}", false},
		{several + "match: update\n", sql, "SELECT {{ ds }}", false},
		{"name: d\non_datasets: {any: [a, b]}\n", sql, "SELECT {{ ds }}", false},
	} {
		graph, err := Load(parseOne(t, tt.top+"tasks: [{name: t, "+tt.action+"}]").Canonical)
		if err != nil {
			t.Fatal(err)
		}
		if err := graph.Task("t").CheckFile(tt.file); (err != nil) != tt.refused {
			t.Errorf("%+v gives %v", tt, err)
		}
	}
	tasks := "tasks: [{name: t, " + sql + "}]"
	if parseOne(t, several+tasks).Digest == parseOne(t, several+"match: update\n"+tasks).Digest {
		t.Error("adding match makes no new version, so the file would still be refused")
	}
}

func TestNumbersAreStoredWithTheirDigits(t *testing.T) {
	graph := parseOne(t, "{name: d, params: {n: [1.10, 007, +2.50, .50, 1_000.00, 3., 1e3]}, tasks: [{name: t}]}").Graph
	if got, want := string(graph.Params[0].Default), `[1.10,"007",2.50,0.50,1000.00,3.0,1e3]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
