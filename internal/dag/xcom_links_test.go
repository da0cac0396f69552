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
