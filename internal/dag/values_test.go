package dag

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestCondition(t *testing.T) {
	c := parseOne(t, "{name: d, on_datasets: [a, {any: [b, [c, a]]}], tasks: {name: t}}").Graph.OnDatasets
	if got := strings.Join(c.Datasets(), ""); got != "abc" {
		t.Errorf("the datasets are %q", got)
	}
	for have, want := range map[string]bool{"": false, "a": false, "bc": false, "ab": true, "ac": true} {
		if c.Holds(func(uri string) bool { return strings.Contains(have, uri) }) != want {
			t.Errorf("with %q, want %t", have, want)
		}
	}
	// One dataset is enough for each of these, or match is set, so a date in a template is no trap.
	for _, keys := range []string{"on_datasets: [a, a]", "on_datasets: {any: [a, [b]]}", "on_datasets: [a, b], match: update"} {
		checkRoundTrips(t, parseOne(t, "{name: d, "+keys+", tasks: {name: t, bash: 'echo {{ ds }}'}}"))
	}
}

func TestParams(t *testing.T) {
	g := parseOne(t, `{name: d, tasks: {name: t}, params: {
  a: {type: csv, zip: 007}, day: {default: null, type: string, format: date}, n: {default: 0x10, type: [integer, null], minimum: 1}}}`).Graph
	for conf, want := range map[string]string{
		`{"day":"2024-01-01","x":12345678901234567890}`: `{"a":{"type":"csv","zip":"007"},"day":"2024-01-01","n":16,"x":12345678901234567890}`,
		`{"day":"2024-01-01","n":null,"a":1}`:           `{"a":1,"day":"2024-01-01","n":null}`,
		``:                                              `"day" has no default`,
		`{"day":"monday"}`:                              `not an ISO 8601 date`,
		`{"n":0}`:                                       `"n" does not fit`,
		`{"n":"3"}`:                                     `"n" does not fit`,
		`[1]`:                                           `must be a JSON object`,
	} {
		got, err := g.ResolveParams(json.RawMessage(conf))
		if err == nil && string(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %s, %v, want %s", conf, got, err, want)
		}
	}
	if got := string(g.MergeParams([]byte(`{"n":0,"a":1}`))); got != `{"a":1,"n":0}` {
		t.Errorf("MergeParams gave %s", got)
	}
	for _, conf := range []string{"", "null", "{}"} {
		if got, err := new(Graph).ResolveParams([]byte(conf)); got != nil || err != nil {
			t.Errorf("%q and no params gave %s, %v", conf, got, err)
		}
	}
}
