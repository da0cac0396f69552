package dbt

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/dbttest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func TestAChecksumChangesWithWhatDecidesHowAModelIsBuilt(t *testing.T) {
	t.Parallel()
	const manifest = `{"macros": {"macro.rate": {"macro_sql": "RATE {{ env_var('OF_MACRO') }}"}},
"sources": {"raw": {"resource_type": "source", "identifier": "RAW_TABLE", "description": "RAW_DOCS"}},
"nodes": {
  "codes": {"resource_type": "seed", "original_file_path": "codes.csv", "checksum": {"name": "path"}},
  "inner": {"resource_type": "model", "checksum": "INNER_FILE", "config": {"materialized": "ephemeral"}, "depends_on": {"nodes": ["raw"]}},
  "orders": {"resource_type": "model", "checksum": "ORDERS_FILE", "schema": "ORDERS_SCHEMA", "description": "ORDERS_DOCS", "raw_code": "{{ env_var(\"OF_MODEL\") }}",
    "config": {"post-hook": ["HOOK"]}, "columns": {"id": {"name": "id", "data_type": "ID_TYPE"}}, "depends_on": {"nodes": ["inner", "codes"]}},
  "unique": {"resource_type": "test", "checksum": "TEST_FILE", "depends_on": {"nodes": ["orders"]}}}}`
	tests := []struct{ name, edited, want string }{
		{"the model's file", "ORDERS_FILE", "orders"},
		{"an ephemeral model in it", "INNER_FILE", "orders"},
		{"its config", "HOOK", "orders"},
		{"its schema", "ORDERS_SCHEMA", "orders"},
		{"the type of a column", "ID_TYPE", "orders"},
		{"its test", "TEST_FILE", "orders"},
		{"the table that a source names", "RAW_TABLE", "orders"},
		{"a variable of the environment that it reads", "OF_MODEL_VALUE", "orders"},
		{"the rows of a seed that dbt has not hashed", "ROWS", "codes"},
		{"a macro", "RATE", "codes orders"},
		{"a variable of the environment that a macro reads", "OF_MACRO_VALUE", "codes orders"},
		{"the task's vars", "TASK_VAR", "codes orders"},
		{"the project's vars", "PROJECT_VAR", "codes orders"},
		{"a variable of the environment in those", "OF_PROJECT_VALUE", "codes orders"},
		{"a package's vars", "PACKAGE_VAR", "codes orders"},
		{"a description", "_DOCS", ""},
		{"the project's version", "VERSION", ""},
		{"a variable of the environment that nothing reads", "OTHER_VALUE", ""},
	}
	checksums := func(t *testing.T, edited string) map[string]string {
		edit := strings.NewReplacer(edited, "changed").Replace
		project := dbttest.NewProject(t, t.TempDir(), map[string]string{
			"codes.csv":                         edit("ROWS"),
			ProjectFile:                         edit(`{version: VERSION, vars: {a: [PROJECT_VAR], b: '{{ env_var("OF_PROJECT") }}', day: 2024-07-01}}`),
			"dbt_packages/utils/" + ProjectFile: edit("vars: {a: PACKAGE_VAR}"),
		})
		m, err := ParseManifest([]byte(edit(manifest)))
		pgtest.Check(t, err)
		sums := m.Checksums(project.Dir, func(name string) string { return edit(name + "_VALUE") }, edit("TASK_VAR"))
		return map[string]string{"codes": sums.Of(m.Node("codes")), "orders": sums.Of(m.Node("orders"))}
	}
	before := checksums(t, "nothing")
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			after := checksums(t, tt.edited)
			var changed []string
			for _, name := range []string{"codes", "orders"} {
				if after[name] != before[name] {
					changed = append(changed, name)
				}
			}
			if got := strings.Join(changed, " "); got != tt.want {
				t.Errorf("the checksums of %q have changed, want %q", got, tt.want)
			}
		})
	}
}
