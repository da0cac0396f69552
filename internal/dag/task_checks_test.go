package dag

import (
	"strings"
	"testing"
)

func TestChecksThatCannotRunAreRefused(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		`checks: [{name: c}]`:                                                  "one of sql, bash, python, http is required",
		`checks: [{bash: a}]`:                                                  "name is required",
		`checks: [{name: c, bash: a, http: "http://b"}]`:                       "keep one action",
		`checks: [{name: c, bash: a}, {name: c, bash: b}]`:                     `two checks named "c"`,
		`checks: [{name: c, bash: a, severity: warning}]`:                      "expected one of error, warn",
		`checks: [{name: c, bash: "{{ ds"}]`:                                   "bad template",
		`external: true, checks: [{name: c, bash: a}]`:                         "no runner takes this task",
		`approval: Go on, checks: [{name: c, bash: a}]`:                        "no runner takes this task",
		`branch: true, checks: [{name: c, bash: a}]`:                           "has no result to branch",
		`tasks: [{name: in}], checks: [{name: c, bash: a}]`:                    "checks is for a task",
		`checks: [` + strings.Repeat("{name: c, bash: a},", maxChecks+1) + `]`: "the limit is 100",
	} {
		if _, err := Parse([]byte("{name: d, tasks: [{name: t, " + keys + "}]}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", keys, err, want)
		}
	}
}

func TestACheckThatReadsAnXComFollowsItsTask(t *testing.T) {
	t.Parallel()
	found, err := Parse([]byte(`{name: d, tasks: [{name: g, tasks: [{name: a, bash: x}, {name: b, checks: [{name: c, python: {callable: "m:f", args: [{xcom: a}]}}]}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	b := found[0].Graph.Task("g.b")
	if args := string(b.Checks[0].Condition.Python.Args); len(b.Upstream) != 1 || args != `[{"xcom":"g.a"}]` || !b.NeedsRunner() {
		t.Errorf("it follows %d tasks, with the arguments %s", len(b.Upstream), args)
	}
}
