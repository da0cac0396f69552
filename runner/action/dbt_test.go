package action

import (
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestASecretIsKeptOffTheCommandLineOfDbt(t *testing.T) {
	t.Parallel()
	r := newRig(t).connect(`{"conn_type": "postgres", "host": "db", "password": "made-up \"<é>\\ password"}`)
	for _, vars := range []string{`{key: "{{ conn.c.password }}"}`, `{deep: [{key: "is {{ conn.c.password }}"}]}`} {
		r.task(`dbt: {project: shop, vars: `+vars+`}`).ends(api.Fatal, "dbt.vars holds a secret")
	}
	r.task(`dbt: {project: shop, vars: {host: "{{ conn.c.host }}"}}`).ends(api.Errored, "not a dbt project")
}
