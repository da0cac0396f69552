package strict

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/reuse"
)

func TestCheck(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"run.sh": "", "plain.sh": "", "ok.sql": "SELECT {{ params.region }}", "bad.sql": "SELECT 1,\n{{ params.regoin }}", "broken.sql": "\n{{ dss }}",
		"jobs.py": "def load(): pass", "pkg/__init__.py": "", "pkg/mod.py": "from x import f", "pkg/dbt_project.yml": "",
	} {
		mode := map[bool]os.FileMode{true: 0o700, false: 0o600}[name == "run.sh"]
		if err := os.MkdirAll(filepath.Join(dir, "pkg"), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), mode); err != nil {
			t.Fatal(err)
		}
	}
	for keys, want := range map[string]string{
		`bash: '"$DAG_DIR/run.sh" {{ ds }}; bash ${DAG_DIR}/plain.sh; /opt/elsewhere.sh; "$DAG_DIR"/{{ ds }}.sh'`: "",
		`bash: 'curl -O http://h/get.sh; bash get.sh; cd /srv; ./there.sh'`:                                       "",
		`bash: 'test -e "$DAG_DIR/local.sh" && . "$DAG_DIR/local.sh"'`:                                            "",
		`bash: ./run.sh, cwd: $DAG_DIR`:                                                                           "",
		`bash: '{% if ds %}if true; then{% else %}if false; then{% endif %} echo $(( {{ params.region }} )); fi'`: "",
		`bash: '{{ "if true; then" | raw }} echo; fi'`:                                                            "",
		`bash: 'shopt -s extglob; ls !(a)'`:                                                                       "",
		`bash: '"$DAG_DIR/rn.sh"'`:                                                                                `there is no rn.sh in ` + dir + ` (did you mean "run.sh"?)`,
		`bash: 'python3 $DAG_DIR/gone.py'`:                                                                        "there is no gone.py",
		`bash: $DAG_DIR/plain.sh`:                                                                                 "plain.sh is not executable",
		`bash: ./run.sh`:                                                                                          `the task starts in an empty folder, which has no ./run.sh: write "$DAG_DIR/run.sh"`,
		`bash: run.sh`:                                                                                            "run.sh is not on the PATH",
		`bash: ./run.sh, cwd: pkg`:                                                                                "there is no ./run.sh",
		`bash: 'true', cwd: gone`:                                                                                 "there is no gone",
		`bash: 'if true; then echo'`:                                                                              "bash cannot parse the script: line 1:",
		`on_failure: [{bash: 'echo "a'}]`:                                                                         "on_failure[0].bash: bash cannot parse",
		`checks: [{name: c, sql: {connection: w, file: gone.sql}}]`:                                               "checks[0].sql.file: there is no gone.sql",
		`sql: {connection: w, file: ok.sql}`:                                                                      "",
		`sensor: {sql: {connection: w, file: bad.sql}}`:                                                           `bad.sql, line 2, DAG "d": the DAG has no param "regoin" (did you mean "region"?)`,
		`sql: {connection: w, file: broken.sql}`:                                                                  `broken.sql, line 2, DAG "d": bad template: unknown name "dss"`,
		`dbt: pkg`:                                                                                                "",
		`dbt: gone`:                                                                                               "there is no gone/dbt_project.yml",
		`dbt: {project: pkg, profiles: pkg}`:                                                                      "there is no pkg/profiles.yml",
		`expand: {shop: [1]}, env: {A: "{{ item.shop }}{{ item.b | default(1) }}"}`:                               "",
		`env: {A: "{% for item in [{'a': 1}] %}{{ item.a }}{% endfor %}{% if item is defined %}{{ item.b }}{% endif %}"}`: "",
		`expand: {shop: [1]}, env: {A: "{{ item.shops }}"}`:                                                               `expand has no key "shops" (did you mean "shop"?)`,
		`env: {A: "{{ item.shop }}"}`:             "the task has no expand",
		`env: {A: "{{ ti.xcom_pull('first') }}"}`: `xcom_pull names "first", which is now "top"`,
		`python: 'jobs.py:load'`:                  "",
		`python: 'pkg.mod:f'`:                     "",
		`python: 'installed.mod:f'`:               "",
		`python: 'gone.py:f'`:                     "there is no gone.py",
		`python: {callable: 'jobs:lod'}`:          `jobs.py has no function "lod" (did you mean "load"?)`,
		`python: 'pkg.gone:f'`:                    "there is no pkg/gone.py",
		`env: {A: "{{ params.a | default(1) }}{{ params.get('b') }}{% if 'c' in params %}{{ params.c }}{% endif %}{{ params.items() }}"}`: "",
		`env: {A: "{% set params = {'a': 1} %}{{ params.a }}"}`:                                                                           "",
		`env: {A: "{{ params['zone'] }}"}`:                                                                                                `env.A: the DAG has no param "zone"`,
		`http: {url: 'http://h', check: 'response.text == params.zone'}`:                                                                  `no param "zone"`,
		`approval: {message: "{{ params.zone }}"}`:                                                                                        `no param "zone"`,
		`expand: {a: ["{{ params.zone }}"]}`:                                                                                              `no param "zone"`,
		`env: {A: "{{ ti.xcom_pull('near') }}{{ ti.xcom_pull(['top', 'g.near']) }}{{ ti.xcom_pull('x', dag_id='other') }}"}`:              "",
		`env: {A: "{{ ti.xcom_pull(task_ids=['top', 'tpo']) }}"}`:                                                                         `xcom_pull names "tpo", which is not a task of the DAG`,
	} {
		source := "name: d\nparams: {region: eu}\ntasks:\n- {name: top, renamed_from: first}\n- name: g\n  tasks:\n  - {name: near}\n  - {name: t, " + keys + "}"
		var problems dag.Problems
		path := filepath.Join(dir, "d.yaml")
		_, err := dag.ParseFile(new(reuse.Listed).Folder(), path, []byte(source), func(doc dag.Expanded) { problems = new(Checker).Check(path, doc) })
		if err != nil {
			t.Errorf("%s: %v", keys, err)
		} else if len(problems) != min(len(want), 1) || !strings.Contains(problems.Error(), want) || want != "" && problems[0].File == "" && problems[0].Line != 8 {
			t.Errorf("%s\ngot  %v\nwant %s", keys, problems, want)
		}
	}
}
