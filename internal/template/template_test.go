package template

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/sqllex"
)

// scopeOf has the value as params.v, and a date.
func scopeOf(value any) Scope {
	date := time.Date(2024, 2, 28, 0, 0, 0, 0, time.UTC)
	names := map[string]any{"params": Pairs{{"v", value}}, "logical_date": date, "ds": "2024-02-28"}
	return Scope{Now: func() time.Time { return date }, Lookup: func(name string) (any, bool) {
		v, ok := names[name]
		return v, ok
	}}
}

// compare checks a result. A want that starts with "!" is part of an error.
func compare(t testing.TB, what any, got string, err error, want string) {
	t.Helper()
	if part, fails := strings.CutPrefix(want, "!"); fails && (err == nil || !strings.Contains(err.Error(), part)) || !fails && (err != nil || got != want) {
		t.Errorf("%.200q\n got %.200q (%v)\nwant %.200q", what, got, err, want)
	}
}

func TestCheckReturnsNames(t *testing.T) {
	for source, want := range map[string][]string{
		"echo ${#list[@]} {a,b}": nil,
		"{% set d = ds %}{% for t in params.tables %}{{ t }}{{ d }}{{ loop.index }}{% endfor %}": {"ds", "params"},
		"{% if extra is defined %}{{ extra }}{{ ti.try_number }}{% endif %}":                     {"ti"},
		"{% if params.a %}{% set ds = 1 %}{% endif %}{{ ds }}":                                   {"ds", "params"},
		"{% macro m() %}{{ late }}{% endmacro %}{% set late = ds %}{{ m() }}":                    {"ds"},
		"{{ dag_run.logical_date }}":                                                             {"dag_run", "logical_date"},
		"{{ yesterday_ds }}":                                                                     {"logical_date", "yesterday_ds"},
		"if true; then {{ params.rest | raw }}":                                                  {"params"},
	} {
		if got, err := Check(source, Bash); err != nil || !slices.Equal(got, want) {
			t.Errorf("Check(%s) = %v, %v; want %v", source, got, err, want)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	for source, want := range map[string]string{
		"{{ logical_dat }}":                            `unknown name "logical_dat"; did you mean "logical_date"?`,
		"{{ ds | uper }}":                              `unknown filter "uper"; did you mean "upper"?`,
		"{{ params.a | map('uper') }}":                 `did you mean "upper"?`,
		"{{ params.a is defiend }}":                    `did you mean "defined"?`,
		"{{ params.a.splt() }}":                        `unknown method "splt"; did you mean "split"?`,
		"{{ logical_date.stftime('%Y') }}":             `did you mean "strftime"?`,
		"{{ logical_date.add(day=1) }}":                `did you mean "days"?`,
		"{{ logical_date.year() }}":                    "leave out the ()",
		"{{ logical_date.isoformat }}":                 "is a method",
		"{{ macros.ds_ad(ds, 1) }}":                    `did you mean "ds_add"?`,
		"{{ macros.ds_add(ds) }}":                      "needs the argument days",
		"{{ ti.xcom_pul('a') }}":                       `did you mean "xcom_pull"?`,
		"{{ ds.__class__ }}":                           "no attribute",
		"{{ next_ds | default(1) }}":                   "use data_interval_end",
		"{{ response.text }}":                          `unknown name "response"`,
		"{% for x in [] %}{% endfor %}{{ x }}":         `unknown name "x"`,
		"{% macro m() %}{{ nope }}{% endmacro %}":      `unknown name "nope"`,
		"{% include 'passwords' %}":                    "not supported",
		"docker inspect -f '{{.Id}}'":                  "{% raw %}",
		"a\n{% if ds %}\nb":                            "line 2 of the template: a block is never closed with {% endif %}",
		"echo {{ ds }};" + strings.Repeat("{ ", 1<<20): "nested too deeply",
		"echo {{ ds }}" + strings.Repeat("|a", 1<<14):  "nested too deeply",
		"echo '{{ ds }}":                               "not valid bash",
		"{{ " + strings.Repeat("(", 1000) + " }}":      "nested more than",
		strings.Repeat("{% if ds %}", 1000):            "nested more than",
		"{{ " + strings.Repeat("-", 50000) + "1 }}":    "more than 20000",
		"{{" + strings.Repeat(" ", MaxSourceBytes+1):   "longer than",
	} {
		_, err := Check(source, Bash)
		compare(t, source, "", err, "!"+want)
	}
}

func TestLimits(t *testing.T) {
	const doubling = "{% set n = namespace(l=[]) %}{% for i in range(80) %}{% set n.l = [n.l, n.l] %}{% endfor %}"
	for source, want := range map[string]string{
		"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}":              "levels deep",
		"{% set l = [] %}{% do l.append(l) %}{{ l }}":                  "levels deep",
		"{% for i in range(99999) %}{% do range(99999) %}{% endfor %}": "steps",
		doubling + "{{ n.l == n.l }}":                                  "steps",
		"{{ [1] * 10**12 }}":                                           "steps",
		"{{ 'a' * 10**12 }}":                                           "MiB",
		"{{ '%9999999999d' % 1 }}":                                     "MiB",
		"{{ ('a' * 99999).replace('a', 'b' * 99999) }}":                "MiB",
		"{% for i in range(99) %}{{ 'a' * 10**6 }}{% endfor %}":        "MiB",
		"{{ range(10**9) }}":                                           "more than 100000",
		"{{ 9 ** 999999999 }}":                                         "too large",
		"{{ logical_date.add(years=10**9) }}":                          "years 1 to 9999",
		"{{ ('[' * 9999) | fromjson }}":                                "nested",
	} {
		_, err := Render(source, scopeOf(nil))
		compare(t, source, "", err, "!"+want)
	}
}

// FuzzTemplate checks that no input does more than return an error, in any mode.
func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		"{% for k, v in params.items() if v %}{{ loop.index ~ k[::-1] }}{% else %}-{% endfor %}",
		"{{ '%-*.3s %(a)d' % (1, 2) }}{{ '{0[0]!r:*^{1},.2f}'.format([1.5], 9) }}",
		"{{ (logical_date.add(months=1).end_of('week') - macros.timedelta(1.5)).format('Do [x] SS') }}",
		"{{ macros.ds_format(ds, '%Y-%m-%d', '%-j') | truncate(5) | indent(2) | batch(2, 0) | tojson(1) }}",
		"{% macro m(a=1) %}{% set x | trim %} {{ a }}{% endset %}{% endmacro %}{%- raw %}{% endraw -%}{# #}",
		"cat <<'E' | `a ${b:-\"{{ ds }}\"} $(({{ 1 }}))`\n$ {{ params.v }}\nE",
		"DO $a$ E'\\'{{ ds }}' /* {{ 1 }} */ \"{{ ds }}\" in ({{ [1, none] }}) $a$ -- {{ ds }}",
		"http://{{ ds }}:{{ 1 }}/{{ ds }}?{{ ds | urlencode }}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(_ *testing.T, source string) {
		_, _ = Check(source, Bash)
		_, _ = CheckExpression(source)
		out, err := Render(source, scopeOf(`a\'`))
		if err != nil {
			return
		}
		_, _, _ = out.Bash()
		_, _ = out.URL()
		_, _ = out.JSON()
		for _, dialect := range []sqllex.Dialect{sqllex.Postgres, sqllex.SQLite, sqllex.MySQL} {
			_, _ = out.SQL(dialect, false)
		}
	})
}

// Every function gets awkward subjects and arguments, and may only refuse them.
func TestNoFunctionPanics(t *testing.T) {
	values := []string{"none", "0", "-1", "9223372036854775807", "(-9223372036854775807 - 1)", "1e999", "''", "'é%'", "[]", "[[1], 'a']",
		"{'a': 1}", "logical_date", "logical_date.date()", "macros.timedelta(-1)"}
	subjects := map[string]string{"str": "'a é'", "list": "[2, 1]", "dict": "{'a': 1}", "datetime": "logical_date", "date": "logical_date.date()"}
	lib := sharedLibrary()
	var calls []string
	for kind, members := range lib.members {
		for name := range members {
			if subject, ok := subjects[kind]; ok {
				calls = append(calls, subject+"."+name)
			} else if strings.HasPrefix(kind, "macros") {
				calls = append(calls, kind+strings.TrimSuffix("."+name, ".()"))
			}
		}
	}
	for _, subject := range values {
		for name := range lib.filters {
			calls = append(calls, subject+" | "+name)
		}
		for _, op := range []string{"+", "-", "*", "/", "//", "%", "**", "<", "==", "in", "is sameas"} {
			calls = append(calls, subject+" "+op+" ")
		}
	}
	lists := slices.Concat(values, []string{""}, mapItems(values, func(v string) string { return v + ", " + v }))
	for _, call := range append(calls, "range", "dict") {
		for _, args := range lists {
			source := "{{ " + call + "(" + args + ") }}"
			func() {
				defer func() {
					if caught := recover(); caught != nil {
						t.Errorf("%s: %v", source, caught)
					}
				}()
				_, _ = Render(source, scopeOf(nil))
			}()
		}
	}
}

func TestIdentRefusesWhatIsNoName(t *testing.T) {
	for _, value := range []any{"", "a b", "a;", `a"`, "a..b", "a--", nil} {
		_, err := Render("{{ params.v | ident }}", scopeOf(value))
		compare(t, fmt.Sprint(value), "", err, "!not a SQL identifier")
	}
}
