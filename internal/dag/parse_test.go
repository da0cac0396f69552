package dag

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

func parseOne(t testing.TB, source string) *Definition {
	t.Helper()
	definitions, err := Parse([]byte(source))
	if err != nil || len(definitions) != 1 {
		t.Fatalf("got %d DAGs and the error %v from\n%s", len(definitions), err, syntax.Shorten(source))
	}
	return definitions[0]
}

func everything(t testing.TB) string {
	source, err := os.ReadFile("testdata/everything.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

// checkRoundTrips checks that the canonical form and its YAML both give the same DAG again.
func checkRoundTrips(t *testing.T, d *Definition) {
	t.Helper()
	loaded, err := Load(d.Canonical)
	if err != nil || digest(loaded) != d.Digest || loaded.Paused != d.Graph.Paused {
		t.Fatalf("Load gave another graph (%v) for %s", err, d.Canonical)
	}
	text, err := syntax.ToYAML(d.Canonical)
	if err != nil {
		t.Fatal(err)
	}
	if again := parseOne(t, text); again.Digest != d.Digest {
		t.Fatalf("the YAML gave another DAG:\n%s\n%s\n%s", text, d.Canonical, again.Canonical)
	}
}

func TestEveryKeySurvivesStorage(t *testing.T) { checkRoundTrips(t, parseOne(t, everything(t))) }

func TestAwkwardTextSurvivesYAML(t *testing.T) {
	for _, text := range []string{"", "true", "null", "~", "007", "1e3", "0x1F", "2024-01-01", "<<", "! x", "a: b", "a #b", " a\n", "\na", "a \nb\n\n", "a\r\nb", "\ta", "é\u2028", "*", "a,b", "😀"} {
		checkRoundTrips(t, parseOne(t, fmt.Sprintf(`{"name":"d","params":{"p":[%[1]s],"q":{%[1]s:%[1]s}},"tasks":[{"name":"t","bash":%[1]s}]}`, jsontext.Must(text))))
	}
}

func inUTF16(text string) string {
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return string(wide)
}

func TestAFaultIsNamedHoweverTheFileWasSaved(t *testing.T) {
	const negated = "name: d\ntasks:\n- {name: a, bash: ! true}\n"
	for _, tt := range [][2]string{
		{inUTF16(negated), "starts with !"},
		{strings.ReplaceAll(negated, "\n", "\r"), "starts with !"},
		{strings.ReplaceAll(negated, "name: a", "name: żółć"), "starts with !"},
		{"description: \"a\u2028b\"\n" + negated, "starts with !"},
		{inUTF16("name: d\nschedule: @daily\n"), "put it in quotes"},
		{"name: d\ndescription: caf\xe9\n", "line 2 is in another encoding"},
		{"name: d\ntasks:\n- name: a\n  bash: echo \"build #5\"\n", "start of a comment"},
		{"name: d\ntasks:\n- name: a\n  sql:\n    connection: c\n    query: SELECT 'a #5'\n", "start of a comment"},
		{"```yaml\nname: d\n```\n", "Markdown"},
	} {
		if _, err := Parse([]byte(tt[0])); err == nil || !strings.Contains(err.Error(), tt[1]) {
			t.Errorf("%q gave %v, want %q", tt[0], err, tt[1])
		}
	}
	parseOne(t, "name: d\ndescription: it's 5\" wide # isn't it 6\"?\ntasks: [{name: a}]\n")
	if got := parseOne(t, inUTF16(`{"name": "d", "description": "\ud83d\ude00", "tasks": [{"name": "a"}]}`)).Graph.Description; got != "😀" {
		t.Errorf("JSON in UTF-16 gave the description %q", got)
	}
}

func TestSpellingsOfOneMeaning(t *testing.T) {
	const clean = `name: d
schedule: 1h
start_date: 2024-03-01
params: {a: 1, b: {x: 1, y: 2}}
tasks:
  - {name: a, bash: "true", retry_delay: 90s, outlets: [s3://b/k]}
  - {name: b, bash: "true", retry_delay: 90s}
  - {name: c, upstream: [a, b], trigger_rule: all_done}
`
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := parseOne(t, clean)
	same := map[string]string{
		"CRLF and a byte-order mark":   "\uFEFF" + with("\n", "\r\n"),
		"UTF-16":                       inUTF16(clean),
		"JSON that names its schema":   `{"$schema": "dag.schema.json", ` + string(want.Canonical[1:]),
		"empty documents and comments": "---\n# nothing\n---\n" + clean + "---\n",
		"JSON with tabs, in a list":    "\uFEFF[\n\t" + strings.ReplaceAll(string(want.Canonical), `":`, "\":\t") + "\n]",
		"key order":                    with("name: d\n", "", "{a: 1, b: {x: 1, y: 2}}", "{b: {y: 2, x: 1}, a: 1}") + "name: d",
		"comments with quotes":         with("name: d\n", "name: d # it's \"d\n"),
		"enum case":                    with("all_done", "ALL_Done"),
		"durations":                    with("90s", "1m30s", "1h", "3600"),
		"dates":                        with("2024-03-01", "2024-03-01 01:00:00+01:00"),
		"a scalar as text":             with(`"true"`, "true"),
		"one value for a list":         with("[s3://b/k]", "S3://b/k/"),
		"upstream order":               with("[a, b]", "[b, a, b]"),
		"dependencies":                 with("upstream: [a, b], ", "") + "dependencies: c << [a, b]",
		"paused":                       clean + "paused: yes",
		"a param's long form":          with("a: 1,", "a: {default: 1},"),
		"anchors and merge keys":       "x-base: &base {bash: 'true', retry_delay: 90, name: z}\n" + with(`bash: "true", retry_delay: 90s`, "<<: *base"),
		"spelled-out defaults": clean + "timezone: UTC\ncatchup: false\nmax_active_runs: 16\nmatch: update\nschedule_mode: interval\ntags: []\nowner: null\n" +
			"default_args: {retries: 0, retry_delay: 5m, queue: default, pool_slots: 1, priority_weight: 1, weight_rule: downstream, trigger_rule: all_success, env: {}}",
	}
	for name, source := range same {
		t.Run(name, func(t *testing.T) {
			if got := parseOne(t, source); got.Digest != want.Digest {
				t.Errorf("the digest changed:\n%s\n%s", got.Canonical, want.Canonical)
			}
		})
	}
}

func TestDigestFollowsMeaning(t *testing.T) {
	source := everything(t)
	seen := map[string]string{parseOne(t, source).Digest: "the original"}
	for _, edit := range [][2]string{
		{"30 2", "31 2"}, {"Europe/Warsaw", "Europe/Berlin"}, {"2024-01-31", "2024-01-30"}, {"catchup: true", "catchup: false"},
		{"any:", "all:"}, {"10:00", "11:00"}, {"-1d", "1d"}, {"minimum: 1", "minimum: 2"}, {"ratio: 1.0", "ratio: 1"},
		{"retries: 0", "retries: 1"}, {"create: ready", "create: set"}, {"weight_rule: absolute", "weight_rule: upstream"},
		{`EMPTY: ""`, `OTHER: ""`}, {"key: shops", "key: stores"}, {"[post, store]", "[store, post]"}, {"reset: false", "reset: true"},
		{"echo again", "echo more"}, {"mode: poke", "mode: reschedule"}, {"Lists the shops.", "Lists them."},
		{"shop: {xcom: list, key: shops}, kind: [a, 1, null, {b: true}]", "kind: [a, 1, null, {b: true}], shop: {xcom: list, key: shops}"},
	} {
		got := parseOne(t, strings.Replace(source, edit[0], edit[1], 1)).Digest
		if other, taken := seen[got]; taken {
			t.Errorf("%q has the digest of %s", edit[1], other)
		}
		seen[got] = edit[1]
	}
}

func TestRefusals(t *testing.T) {
	top := func(keys string) string { return "name: d\n" + keys + "\ntasks: [{name: a}, {name: b}, {name: c}]" }
	task := func(keys string) string { return "name: d\ntasks:\n- name: load\n- name: t\n  " + keys }
	tests := []struct {
		source string
		line   int
		want   string
	}{
		{"tasks: [{name: a}]", 1, "name is required"},
		{"name: d", 1, "tasks is required"},
		{task(`python: {callable: "a:f", preload: [scikit-learn]}`), 5, "expected a module's name"},
		{task(`python: {callable: "a:f", preload: ["{{ params.m }}"]}`), 5, "expected a module's name"},
		{task(`python: {callable: "a:f", preload: [` + strings.Repeat("m, ", maxPreload) + "m]}"), 5, "the limit is 100"},
		{"just words", 1, "expected a mapping"},
		{"name: a b\ntasks: {name: a}", 1, `holds ' '`},
		{top("") + "\n---\n" + top(""), 5, "line 1 has this name too"},
		{top("owner: a\nowner: b"), 3, `"owner" is written twice`},
		{"{\"name\": \"d\",\n\"name\": \"e\", \"tasks\": {\"name\": \"a\"}}", 2, "written twice"},
		{top("schedule: @daily"), 2, "put it in quotes"},
		{top("schedule: */5 * * * *"), 2, "put it in quotes"},
		{top("schedule: * * * * *"), 2, "put it in quotes"},
		{top("schedule: 61 * * * *"), 2, "61"},
		{top("schedule_interval: 1h"), 2, `did you mean "schedule"`},
		{top("startDate: 2024-01-01"), 2, `did you mean "start_date"`},
		{top("retries: 1"), 2, "under default_args"},
		{top("timezone: Mars/Olympus"), 2, "Mars/Olympus"},
		{top("timezone: america/new york"), 2, `did you mean "America/New_York"`},
		{top("timezone: Local"), 2, "unknown time zone"},
		{top("start_date: 01/02/2024"), 2, "write the year first"},
		{top("start_date: 2024-02-01\nend_date: 2024-01-01"), 3, "before start_date"},
		{top("max_active_runs: 0"), 2, "from 1 to"},
		{top("catchup: maybe"), 2, "true or false"},
		{top("match: batch"), 2, "no on_datasets"},
		{top("on_datasets: {any: []}"), 2, "at least one"},
		{top("on_datasets: {some: [a]}"), 2, "{any: [...]}"},
		{top("on_datasets: [x, y]\ndefault_args: {env: {D: '{{ ds }}'}}"), 2, "set match"},
		{top("needs: {dag: x, dataset: y}"), 2, "either a dag or a dataset"},
		{top("freshness: {dataset: x}"), 2, "by or max_age"},
		{top("freshness: {dataset: x, by: '25:00'}"), 2, "time of day"},
		{top("freshness: {dataset: x, by: 10}"), 2, "time of day"},
		{top("params: {p: {type: string}}\nschedule: 1h"), 2, `"p" needs a default`},
		{top("params: {p: {type: integer, default: x}}"), 2, "does not fit"},
		{top("params: {p: {type: integer, minimun: 1}}"), 2, `did you mean "minimum"`},
		{top("params: {p: {type: strng}}"), 2, "expected one of the types"},
		{top("params: {p: {$ref: 'other.json'}}"), 2, "cannot use $ref"},
		{top("params: {p: {default: 1, allOf: [{$ref: '#'}]}}"), 2, "cannot use $ref"},
		{top("params: {p: {minimum: '1'}}"), 2, "minimum cannot be of type string"},
		{"name:\u00a0d\ntasks: {name: a}", 1, "no-break space"},
		{"// a DAG\n{\"name\": \"d\"}", 1, "no comments"},
		{"// a DAG\n{\n\t\"name\": \"d\"\n}", 1, "no comments"},
		{top("params: {p: {pattern: '('}}"), 2, "bad schema"},
		{top("dependencies: a >> b >> c >> a"), 3, "a -> b -> c -> a"},
		{top("dependencies: a > b"), 2, "expected >> or <<"},
		{top("dependencies: a >> nowhere"), 2, `"nowhere"`},
		{top("chain: [[a], [b, c]]"), 2, "1 and 2 names"},
		{top("chain: [a, [], b]"), 2, "empty list"},
		{top("on_failure: {}"), 2, "one of bash, python, http, email"},
		{top("description: \"a\\0\""), 2, "NUL"},
		{top("owner: \xe9"), 0, "UTF-8"},
		{task("retrys: 2"), 5, `tasks[1].retrys: unknown key "retrys" (did you mean "retries"?)`},
		{task("upstream: [laod]"), 5, `did you mean "load"`},
		{task("upstream: t"), 5, "itself"},
		{task("edge_labels: {load: x}"), 5, "not in upstream"},
		{task("\n- name: load"), 6, `"load" is already used on line 3`},
		{task("trigger_rule: all_succeed"), 5, `did you mean "all_success"`},
		{task("retries: 1.5"), 5, "whole number"},
		{task("retry_delay: soon"), 5, "not a duration"},
		{task("sla: -1h"), 5, "negative"},
		{task("bash:"), 5, "bash has no value"},
		{task("bash: {{ ds }}"), 5, "put it in quotes"},
		{task("bash: {{ ds }}/run.sh"), 5, "put it in quotes"},
		{task("bash: echo a: b"), 5, "in quotes"},
		{task("bash: [ -f x ]"), 5, "in quotes"},
		{task("bash: [ -f x ] && go"), 5, "in quotes"},
		{task("bash: ! grep x y"), 5, "in quotes"},
		{task("bash: \"$A\" b"), 5, "in quotes"},
		{task("bash: x\n\tretries: 1"), 6, "not tabs"},
		{task("bash: echo {{ ds"), 5, "bad template"},
		{task("python: {callable: 'a:b', kwargs: {x: ['{{ 1 + }}']}}"), 5, "bad template"},
		{task("bash: x\n  external: true"), 6, "keep one action"},
		{task("python: run"), 5, "pkg.mod:function"},
		{task("http: example.com"), 5, "must start with http"},
		{task("sql: {connection: db}"), 5, "either a query or a file"},
		{task("email: {subject: x}"), 5, "to is required"},
		{task("sensor: {timeout: 1}"), 5, "one of bash"},
		{task("wait_for: {dag: x, allowed_states: failed, failed_states: FAILED}"), 5, "two lists"},
		{task("trigger_dag: {dag: x, allowed_states: skipped}"), 5, "a run is never"},
		{task("outlets: 's3://b/{{ ds }}'"), 5, "cannot be a template"},
		{task("env: {A=B: c}"), 5, "environment variable"},
		{task("teardown: true\n  trigger_rule: always"), 6, "remove trigger_rule"},
		{task("on_failure_fail_dagrun: true"), 5, "teardown: true"},
		{task("prefix: false"), 5, "for a group"},
		{task("tasks: []"), 5, "has no tasks"},
		{task("tasks: {name: x}\n  retries: 1"), 6, "is a group"},
		{task("tasks: {name: x, upstream: t}"), 5, "inside the other"},
		{task("expand: {x: [1]}\n  tasks: {name: x, expand: {y: [1]}}"), 6, "inside the mapped group"},
		{task("expand: {x: {xcomm: load}}"), 5, "{xcom: TASK}"},
		{task("expand: {x: &l [" + strings.Repeat("1,", 400) + "], y: *l}"), 5, "more than 100000 instances"},
	}
	for _, tt := range tests {
		t.Run(tt.want, func(t *testing.T) {
			definitions, err := Parse([]byte(tt.source))
			var problems syntax.Problems
			if !errors.As(err, &problems) || definitions != nil || len(problems) != 1 || problems[0].Line != tt.line || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("want one problem on line %d with %q, got: %v\nfrom\n%s", tt.line, tt.want, err, tt.source)
			}
		})
	}
}

func TestAllProblemsComeAtOnce(t *testing.T) {
	_, err := Parse([]byte(`- name: one
  tasks:
    - {name: a, upstream: [b, gone]}
    - {name: b, upstream: a, retrys: 1}
  timezone: Nowhere
- name: fine
  tasks: {name: a}
- name: two
  tasks: {nme: a}
`))
	var problems syntax.Problems
	errors.As(err, &problems)
	var got []string
	for _, p := range problems {
		got = append(got, fmt.Sprintf("%d:%d %s %s", p.Line, p.Column, p.Dag, p.Path))
	}
	want := "3:27 one tasks[0].upstream; 3:31 one tasks[0].upstream[1]; 4:30 one tasks[1].retrys; 5:13 one timezone; 9:10 two tasks; 9:11 two tasks.nme"
	if strings.Join(got, "; ") != want {
		t.Errorf("got %q from\n%v", got, err)
	}
}

func TestLimits(t *testing.T) {
	bomb := "x-0: &a0 [x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	deep := func(inner string) string { return strings.Repeat("[", 60) + inner + strings.Repeat("]", 60) }
	list := "[" + strings.Repeat("a,", 1500) + "a]"
	for name, tt := range map[string]struct{ source, want string }{
		"size":                   {strings.Repeat(" ", MaxSourceBytes+1), "larger than 32 MiB"},
		"values":                 {"a: [" + strings.Repeat("a,", syntax.MaxValues) + "]", "more than 4000000 values"},
		"an alias bomb":          {bomb, "more than 4000000 values"},
		"aliases of long text":   {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 100) + "]", "aliases repeat"},
		"an alias in itself":     {"a: &a [*a]", "its own anchor"},
		"deep JSON":              {deep(deep("")), "nested more than 100"},
		"deep YAML":              {"a: " + deep(deep("")), "nested more than 100"},
		"depth through an alias": {"a: &a " + deep("") + "\nb: " + deep("*a"), "nested more than 100"},
		"very deep and unclosed": {strings.Repeat("[", 1<<20), "depth"},
		"tasks":                  {`{"name":"d","tasks":[` + strings.Repeat("{},", maxTasks) + "{}]}", "more than 250000 tasks"},
		"edges":                  {"name: d\ntasks: [{name: a}]\ndependencies: '" + list + ">>" + list + "'", "more than 2000000 edges"},
		"inherited text":         {fmt.Sprintf(`{"name":"d","default_args":{"doc_md":"%s"},"tasks":%s}`, strings.Repeat("x", 1<<20), chainOf(300)), "default_args"},
		"a name":                 {"tasks: {name: a}\nname: " + strings.Repeat("é", 251), "longer than 250"},
		"the number of problems": {"[" + strings.Repeat("{},", 5000) + "{}]", "only the first 1000"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := Parse([]byte(tt.source)); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("want %q, got %.300v", tt.want, err)
			}
		})
	}
}

func TestFromInput(t *testing.T) {
	retries, rule := 2, "ALL_DONE"
	got, err := FromInput(map[string]any{
		"name": "d", "maxActiveRuns": json.Number("3"), "runTimeout": json.RawMessage("300"), "sla": 1.5, "tags": []string{"x"},
		"owner": (*string)(nil), "params": json.RawMessage(`{"myKey": null}`), "onDatasets": json.RawMessage(nil), "needs": nil,
		"defaultArgs": map[string]any{"retries": &retries, "poolSlots": int64(2), "priorityWeight": 4.0},
		"tasks": []map[string]any{
			{"name": "a", "bash": nil, "python": map[string]any(nil), "env": map[string]any{"someName": 1}},
			{"name": "b", "triggerRule": &rule, "expand": []any{
				map[string]any{"name": "y", "values": []json.RawMessage{[]byte("1"), nil}}, map[string]any{"name": "x", "xcom": "a"},
			}},
		},
	})
	want := parseOne(t, `{name: d, max_active_runs: 3, run_timeout: 5m, sla: 1500ms, tags: x, params: {myKey: null},
  default_args: {retries: 2, pool_slots: 2, priority_weight: 4},
  tasks: [{name: a, env: {someName: 1}}, {name: b, trigger_rule: all_done, expand: {y: [1, null], x: {xcom: a}}}]}`)
	if err != nil || string(got.Canonical) != string(want.Canonical) || got.Digest != want.Digest {
		t.Fatalf("got %+v, %v, want %s", got, err, want.Canonical)
	}

	_, err = FromInput(map[string]any{"name": "d", "tasks": []any{map[string]any{"name": "a", "retryDelay": json.RawMessage(`"-1s"`)}}})
	if err == nil || !strings.HasPrefix(err.Error(), `DAG "d", tasks[0].retryDelay: `) {
		t.Errorf("got %v", err)
	}
	_, err = FromInput(nil)
	if err == nil {
		t.Error("a nil input was accepted")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everything(f))
	f.Add(string(parseOne(f, everything(f)).Canonical))
	f.Add("name: d\nparams: {a: {type: [string, null], default: ~}, b: +.5}\ntasks: [&t {name: a, expand: {x: 1}}, {<<: *t, name: b}]\nchain: [a, [b]]")
	f.Fuzz(func(t *testing.T, source string) {
		definitions, err := Parse([]byte(source))
		if problems := (syntax.Problems{}); err != nil && (!errors.As(err, &problems) || len(problems) == 0) {
			t.Fatalf("the error is not Problems: %v", err)
		}
		for _, d := range definitions {
			checkRoundTrips(t, d)
		}
	})
}
