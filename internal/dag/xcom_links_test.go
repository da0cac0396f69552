package dag

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestEveryXComReferenceIsResolved(t *testing.T) {
	for action, inCallback := range map[string]bool{
		"python: {callable: 'm:f', args: [REF]}": true, "python: {callable: 'm:f', kwargs: {k: REF}}": true,
		"http: {url: 'http://h', body: {k: REF}}": true, "http: {url: 'http://h', body: REF}": true,
		"sql: {connection: c, query: q, parameters: [REF]}": false, "trigger_dag: {dag: other, conf: {k: REF}}": false,
		"sensor: {python: {callable: 'm:f', args: [REF]}}": false, "sensor: {http: {url: 'http://h', body: [REF]}}": false,
		"sensor: {sql: {connection: c, query: q, parameters: [REF]}}": false,
	} {
		// check gives a DAG's text for a reference, and finds the action that must then hold the full name.
		check := func(place, source, name, edges string, find func(*Graph) Action) {
			text := func(name string) string {
				return fmt.Sprintf(source, strings.Replace(action, "REF", "{xcom: "+name+"}", 1))
			}
			d := parseOne(t, text(name))
			compiled, _ := json.Marshal(find(d.Graph))
			if got := names(d.Graph.Task("g.b").Upstream); got != edges || !strings.Contains(string(compiled), `{"xcom":"g.a"}`) {
				t.Errorf("%s, in %s: after %q, and compiled to %s", action, place, got, compiled)
			}
			checkRoundTrips(t, d)
			for wrong, want := range map[string]string{"absent": "no task or group named", "g": "is a group"} {
				if _, err := Parse([]byte(text(wrong))); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("%s, in %s, of %s: %v", action, place, wrong, err)
				}
			}
		}
		check("a task", "{name: d, tasks: [{name: g, tasks: [{name: a}, {name: b, %s}]}]}", "a", "g.a", func(g *Graph) Action { return g.Task("g.b").Action })
		if !inCallback {
			continue
		}
		check("a task's own callback", "{name: d, tasks: [{name: g, tasks: [{name: a, on_retry: {%s}}, {name: b}]}]}", "a", "",
			func(g *Graph) Action { return g.Task("g.a").Callbacks.OnRetry[0] })
		check("an inherited callback", "{name: d, tasks: [{name: g, default_args: {on_success: {%s}}, tasks: [{name: a}, {name: b}]}]}", "a", "",
			func(g *Graph) Action { return g.Task("g.b").Callbacks.OnSuccess[0] })
		check("a DAG's callback", "{name: d, on_failure: {%s}, tasks: [{name: g, tasks: [{name: a}, {name: b}]}]}", "g.a", "",
			func(g *Graph) Action { return g.Callbacks.OnFailure[0] })
	}
}

func TestAnInheritedCallbackIsResolvedOnceWhereItIsWritten(t *testing.T) {
	const source = `{name: d, default_args: {on_failure: {http: {url: "http://h", body: {xcom: %s, key: 2024}}}},
		tasks: [{name: a}, {name: g, tasks: [{name: a}, {name: b}]}]}`
	g := parseOne(t, fmt.Sprintf(source, "a")).Graph
	outer, inner := g.Task("a").Callbacks.OnFailure[0].HTTP, g.Task("g.b").Callbacks.OnFailure[0].HTTP
	if outer != inner || string(inner.Body) != `{"key":"2024","xcom":"a"}` {
		t.Errorf("the tasks have %p and %p, with %s", outer, inner, inner.Body)
	}
	_, err := Parse(fmt.Appendf(nil, source, "absent"))
	if err == nil || strings.Count(err.Error(), "no task or group") != 1 || !strings.Contains(err.Error(), "default_args") {
		t.Errorf("a misspelt name gave %v", err)
	}
}

func TestOnlyATaskWithAResultMayChoose(t *testing.T) {
	for action, allowed := range map[string]bool{
		"bash: x": true, "external: true": true, "sensor: {bash: x}": true,
		"doc_md: empty": false, "trigger_dag: other": false, "wait_for: other": false, "latest_only: true": false,
	} {
		for _, key := range []string{"branch", "short_circuit"} {
			_, err := Parse(fmt.Appendf(nil, "{name: d, tasks: [{name: t, %s: true, %s}]}", key, action))
			if refused := err != nil && strings.Contains(err.Error(), "has no result"); allowed && err != nil || !allowed && !refused {
				t.Errorf("%s with %s gave %v", key, action, err)
			}
		}
	}
}
