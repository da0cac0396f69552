package reuse_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/reuse"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/template"
)

// files maps paths under /dags to their texts. The DAG file is team/d.yaml, and the file of --values is over.
type files map[string]string

func (f files) parse(source string) (dag.Source, error) {
	var shared reuse.Listed
	for path, text := range f {
		shared.Add("/dags/"+path, text, "", path == "over")
	}
	return dag.ParseFile(shared.Folder(), "/dags/team/d.yaml", []byte(source))
}

func TestExpansionEqualsTheDocumentsWrittenOut(t *testing.T) {
	tests := []struct {
		name       string
		files      files
		typed, out string
	}{
		{"the nearest default wins, key by key",
			files{"_defaults.yaml": "{owner: a, tags: [x], sla: 1h, default_args: {retries: 1, pool: p}}", "team/_defaults.yml": "{owner: b, default_args: {retries: 2}}", "other/_defaults.yaml": "catchup: true"},
			"{name: d, tags: [y], sla: null, default_args: {queue: q}, tasks: [{name: t}]}",
			"{name: d, owner: b, tags: [y], default_args: {retries: 2, pool: p, queue: q}, tasks: [{name: t}]}"},
		{"values merge at any depth, and the override is last",
			files{"_values.yaml": "{a: {x: 1, y: 2, z: 3}}", "team/_values.yaml": "a: {y: 5}", "over": "a: {z: 7}"},
			`{name: "d{{ values.a.x }}{{ values.a.y }}{{ values.a.z }}", tasks: [{name: t}]}`, "{name: d157, tasks: [{name: t}]}"},
		{"a whole expression keeps its type",
			files{"_values.yaml": "{n: 2, on: true, when: null, tags: [a, b], args: {retries: 3}, v: 1.10}"},
			`{name: d, max_active_runs: "{{ values.n + 1 }}", catchup: "{{ values.on }}", schedule: "{{ values.when }}", tags: ["{{ values.tags }}", c], default_args: "{{ values.args }}",
			  params: {v: "{{ values.v }}"}, tasks: [{name: t, expand: {tag: "{{ values.tags }}"}, python: {callable: "m:f", args: ["{{ values.n }}"]}, env: {V: "{{ values.v }}"}}]}`,
			`{name: d, max_active_runs: 3, catchup: true, tags: [a, b, c], default_args: {retries: 3}, params: {v: 1.10},
			  tasks: [{name: t, expand: {tag: [a, b]}, python: {callable: "m:f", args: [2]}, env: {V: "1.10"}}]}`},
		{"for_each on a DAG and on a task add up", nil,
			`{for_each: [{r: eu}, {r: us}], name: "d_{{ each.r }}", tasks: [{for_each: [{t: a}, {t: b}], name: "{{ each.t }}", trigger_dag: "{{ each.r }}_{{ each.t }}"}]}`,
			"[{name: d_eu, tasks: [{name: a, trigger_dag: eu_a}, {name: b, trigger_dag: eu_b}]}, {name: d_us, tasks: [{name: a, trigger_dag: us_a}, {name: b, trigger_dag: us_b}]}]"},
		{"for_each may be a default, and null turns it off", files{"_defaults.yaml": "{for_each: [a, b], owner: '{{ each }}'}"},
			"[{name: 'd{{ each }}', tasks: [{name: t}]}, {name: one, for_each: null, owner: me, tasks: [{name: t}]}]",
			"[{name: da, owner: a, tasks: [{name: t}]}, {name: db, owner: b, tasks: [{name: t}]}, {name: one, owner: me, tasks: [{name: t}]}]"},
		{"a part includes from its own folder, and the keys beside include win",
			files{"p/g.part.yaml": "{default_args: {retries: 1, pool: p}, tasks: [{name: t, include: t.part.yaml, with: {x: '{{ with.x }}!'}, queue: mine}]}", "p/t.part.yaml": "{queue: q, doc_md: '{{ with.x }}{{ with.y | default(0) }}'}"},
			"{name: d, tasks: [{name: g, include: ../p/g.part.yaml, with: {x: hi}, default_args: {retries: 2}}]}",
			"{name: d, tasks: [{name: g, default_args: {retries: 2, pool: p}, tasks: [{name: t, queue: mine, doc_md: 'hi!0'}]}]}"},
		{"an action keeps a value apart from its code", files{"_values.yaml": "{v: 'a;b', l: [1, x]}"},
			`{name: d, tasks: [{name: t, bash: "echo {{ values.v }} {{ ds }}{% for i in values.l %} {{ i }}{% endfor %}", cwd: "/{{ values.v }}/{{ ds }}"},
			  {name: h, http: {url: "http://h/{{ values.v }}", check: "response.text == values.v"}}]}`,
			`{name: d, tasks: [{name: t, bash: "echo {{ 'a;b' }} {{ ds }}{% for i in [(1), 'x'] %} {{ i }}{% endfor %}", cwd: "/a;b/{{ ds }}"},
			  {name: h, http: {url: "http://h/{{ 'a;b' }}", check: "{{ response.text == 'a;b' }}"}}]}`},
		{"a template's own names, and prose, are left alone", nil,
			`{name: d, doc_md: "Use {{ ds }} with {{ care", tasks: [{name: t, bash: "{% for each in [1] %}{% set values = each %}echo {{ values }}{% endfor %}"}]}`, ""},
		{"a shared file as Windows saves it", files{"_defaults.yaml": "\xff\xfeo\x00w\x00n\x00e\x00r\x00:\x00 \x00a\x00\r\x00\n\x00", "_values.yaml": "\uFEFFa: b\r\n"},
			"{name: '{{ values.a }}', tasks: [{name: t}]}", "{name: b, owner: a, tasks: [{name: t}]}"},
		{"a broken file of values spares the DAGs that read none", files{"_values.yaml": "a: ["}, "{name: values, tasks: [{name: t}]}", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, err := tt.files.parse(tt.typed)
			if err != nil {
				t.Fatal(err)
			}
			if tt.out == "" {
				if got.Dags[0].Typed != nil {
					t.Errorf("it was expanded to %s", got.Dags[0].Canonical)
				}
				return
			}
			want, err := dag.Parse([]byte(tt.out))
			if err != nil || len(want) != len(got.Dags) {
				t.Fatalf("got %d DAGs, want %d: %v", len(got.Dags), len(want), err)
			}
			for i := range want {
				if string(got.Dags[i].Canonical) != string(want[i].Canonical) {
					t.Errorf("got  %s\nwant %s", got.Dags[i].Canonical, want[i].Canonical)
				}
			}
		})
	}
}

func TestErrorsNameWhereTheFaultWasTyped(t *testing.T) {
	const plain, including = "name: d\ntasks: [{name: t}]", "name: d\ntasks:\n- {name: g, include: a.part.yaml}"
	doubling := files{"team/a.part.yaml": "tasks: [{name: t, include: 0.part.yaml}]", "team/12.part.yaml": "doc_md: x"}
	for i := range 12 {
		doubling[fmt.Sprintf("team/%d.part.yaml", i)] = fmt.Sprintf("tasks: [{for_each: [a, b, c, d, e, f, g, h], name: '{{ each }}', include: %d.part.yaml}]", i+1)
	}
	tests := []struct {
		files       files
		typed, want string
	}{
		{files{"_defaults.yaml": "owner: a\ncatchup: maybe"}, "for_each: [a, b]\nname: d{{ each }}\ntasks: [{name: t}]", `/dags/_defaults.yaml, line 2, DAG "da", catchup: expected true or false`},
		{files{"_defaults.yaml": "owner: a\nname: b"}, plain, "/dags/_defaults.yaml, line 2: name cannot be a default"},
		{files{"_defaults.yaml": "# Defaults\n"}, plain, "/dags/_defaults.yaml: the file is empty"},
		{files{"_defaults.yaml": "{}", "_defaults.yml": "{}"}, plain, "/dags/_defaults.yml: the folder has a _defaults.yaml too"},
		{files{"_values.yaml": "a: 1\nzone: Mars"}, plain + "\ntimezone: '{{ values.zone }}'", `/dags/_values.yaml, line 2, DAG "d", timezone:`},
		{files{"_values.yaml": "bucket: 1"}, plain + "\nowner: '{{ values.bukcet }}'", `line 3: values.bukcet is undefined; did you mean "bucket"?`},
		{files{"_values.yaml": "a: 1"}, "name: d\ntasks: [{name: t, bash: 'echo {{ ds }} {{ values.b }}'}]", "line 2: values.b is undefined"},
		{files{"over": "- a"}, plain + "\nowner: '{{ values.a }}'", "/dags/over, line 1: expected a mapping"},
		{files{"team/a.part.yaml": "tasks:\n- {name: t, retrys: 1}"}, including, `/dags/team/a.part.yaml, line 2, DAG "d", tasks[0].tasks[0].retrys: unknown key`},
		{files{"team/a.part.yaml": "\nbash: echo {{ with.table }}"}, including, "/dags/team/a.part.yaml, line 2: with.table is undefined (with is on line 3 of d.yaml)"},
		{files{"team/a.part.yaml": "include: b.part.yaml", "team/b.part.yaml": "tasks: [{name: t, include: a.part.yaml}]"}, including,
			"/dags/team/b.part.yaml, line 1: the includes form a loop: a.part.yaml -> b.part.yaml -> a.part.yaml"},
		{nil, including, `line 3: cannot include "a.part.yaml": the DAG folder has no such file`},
		{nil, "{name: d, include: /dags/a.part.yaml}", "line 1: cannot include \"/dags/a.part.yaml\": write its path"},
		{nil, "{name: d, include: other.yaml}", "line 1: include takes the path of a file whose name ends in .part.yaml"},
		{nil, plain + "\nwith: {a: 1}", "line 3: with gives values to an included file"},
		{nil, plain + "\nowner: '{{ each.a }}'", "line 3: each is undefined (each has a value only under for_each)"},
		{nil, plain + "\nowner: '{{ each.a | uper }}'", "line 3: bad template"},
		{nil, "name: d\ntasks:\n- {name: g, include: a.part.yaml,\n  with: {path: 'in/{{ ds }}', format: '{{.Id}}'}}", "line 4: with is filled in when the file is read, so it cannot use ds"},
		{nil, plain + "\nfor_each: [{path: '{{ values.a | default(1) }}/{{ params.p }}'}]", "line 3: for_each is filled in when the file is read, so it cannot use params"},
		{nil, plain + "\nfor_each:", "line 3: for_each takes a list, but found nothing"},
		{nil, plain + "\nfor_each: [1, 2, 3]", `line 1, DAG "d", name: several entries of for_each give the name "d"`},
		{nil, "name: d\ntasks: [{name: t, for_each: [1, 2, 3]}]", `line 2, DAG "d", tasks[1].name: several tasks get the name "t" from here`},
		{doubling, including, "the source expands to more than"},
		{files{"_values.yaml": "a: " + strings.Repeat("x", 1<<20)},
			"{name: d, tasks: [{for_each: '{{ range(100 if values else 0) | list }}', name: 't{{ each }}', doc_md: '{{ values.a }}'}]}", "MiB of text"},
	}
	for _, tt := range tests {
		_, err := tt.files.parse(tt.typed)
		problems, _ := err.(dag.Problems) //nolint:errorlint // it is not wrapped
		if len(problems) != 1 || !strings.Contains(problems.Error(), tt.want) {
			t.Errorf("got %.400v\nwant only %s", err, tt.want)
		}
	}
}

func TestLikelyMistakesInValues(t *testing.T) {
	for _, tt := range []struct{ usual, override, want string }{
		{"{bucket: dev, db: {host: a}}", "{bucket: prod, db: {host: b}, buckets: 2, extra: '{{.Id}} {{ ref(1) }}'}", ""},
		{"bucket: dev", "bukcet: prod", `/dags/over, line 1: "bukcet" overrides nothing (did you mean "bucket"?)`},
		{"db: {host: a}", "db:\n  Host: b", `/dags/over, line 2: "Host" overrides nothing (did you mean "host"?)`},
		{"a: 1\nb: ['raw/{{ ds }}']", "{}", "/dags/_values.yaml, line 2: a file of values is not rendered"},
		{"a: 1", "path: '{{ values.a }}/x'", "/dags/over, line 1: a file of values is not rendered"},
	} {
		var shared reuse.Listed
		shared.Add("/dags/_values.yaml", tt.usual, "", false)
		shared.Add("/dags/over", tt.override, "", true)
		folder := shared.Folder()
		if problems := append(folder.Check("/dags/over"), folder.Check("/dags/_values.yaml")...); problems != nil {
			t.Fatal(problems)
		}
		if got := folder.Warnings(); len(got) != min(len(tt.want), 1) || !strings.Contains(got.Error(), tt.want) {
			t.Errorf("%s under %s\ngot  %v\nwant %s", tt.usual, tt.override, got, tt.want)
		}
	}
}

func TestAMisnamedSharedFileGetsItsName(t *testing.T) {
	for name, want := range map[string]string{"_default.yaml": "call it _defaults.yaml", "_defaults.json": "call it _defaults.yaml", "values-prod.yaml": "NAME.values.yaml"} {
		if _, err := dag.ParseFile(new(reuse.Listed).Folder(), "/dags/"+name, []byte(`{"owner": "a"}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}

// Whatever a value holds, and whatever stands around it, a task prints what it would if it knew the value only as it runs.
func TestAValueIsNeverReadAsATemplate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(parts ...string) (text string) {
		for range random.IntN(4) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 3000 {
		value := pick("{", "}", "{{ ds }}", "{%", "{#", "#", "$", "'", `"`, `\`, "\n", "\r", " ", "é", "a", "\x01", "%}", "-")
		around := func() string {
			return pick("a", " ", "\n", "{{ ds }}", "{{- ds -}}", "{# c #}", "}", "{{ values.n }}", "{{values.m}}", "{{ values.gone | default(ds) }}",
				"{% if values.gone is defined %}{{ values.gone.x }}{% endif %}", "{{ values.m[ds] }}", "{{ values.get('v') ~ ds }}")
		}
		source := around() + []string{"{{ values.v }}", "{{- values['v'] -}}", "{{ values.v | upper }}"}[random.IntN(3)] + around()
		values := `{"v":` + string(jsontext.Must(value)) + `,"n":1.10,"m":{"z":-1,"day":[null,true]}}`
		found, err := files{"_values.yaml": values}.parse(`{"name":"d","tasks":[{"name":"t","env":{"V":` + string(jsontext.Must(source)) + `}}]}`)
		if err != nil {
			t.Fatalf("%q with %q: %v", source, value, err)
		}
		render := func(source string, names map[string]any) string {
			if !template.HasMarkers(source) {
				return source
			}
			out, err := template.Render(source, template.Scope{Lookup: func(name string) (any, bool) { return names[name], names[name] != nil }})
			if err != nil {
				t.Fatalf("%q: %v", source, err)
			}
			return out.Text()
		}
		bound := found.Dags[0].Graph.Tasks[0].Env["V"]
		if got, want := render(bound, map[string]any{"ds": "day"}), render(source, map[string]any{"ds": "day", "values": template.Document(values)}); got != want {
			t.Fatalf("%q with %q became %q, which prints %q and not %q", source, value, bound, got, want)
		}
	}
}
