package dbt

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/dbttest"
)

func TestTheNamespaceOfAProfile(t *testing.T) {
	env := func(name string, fallback *string) (string, bool) {
		if fallback != nil && name != "HOST" {
			return *fallback, true
		}
		if name == "HOST" || name == "DBT_ENV_SECRET_HOST" {
			return "db.internal", true
		}
		return "", false
	}
	for settings, want := range map[string]string{
		`type: postgres, host: db, password: "{{ anything() }}"`:                                 "postgres://db:5432",
		`type: redshift, host: "{{ env_var('HOST') }}", port: "{{ env_var('PORT', 99) | int }}"`: "redshift://db.internal:99",
		`type: snowflake, account: acme-prod`:                                                    "snowflake://acme-prod",
		`type: snowflake, account: xy123`:                                                        "snowflake://xy123.us-west-1.aws",
		`type: snowflake, account: xy123.eu-west-1`:                                              "snowflake://xy123.eu-west-1.aws",
		`type: bigquery, project: p`:                                                             "bigquery",
		`type: sqlserver, server: db`:                                                            "mssql://db:1433",
		`type: duckdb, path: "md:shop?motherduck_token=made-up"`:                                 "duckdb://md:shop",
		`type: postgres, host: "{{ env_var('UNSET') }}"`:                                         "the variable UNSET",
		`type: postgres, host: "{{ env_var('DBT_ENV_SECRET_HOST') }}"`:                           "comes from a secret",
		`type: postgres, host: "{{ 'a' if x else 'b' }}"`:                                        "only dbt can render",
		`type: glue`:           "does not say where",
		`password: made-up: [`: "is not the YAML that dbt expects",
	} {
		p := dbttest.NewProject(t, t.TempDir(), map[string]string{
			"profiles.yml": "\uFEFFconfig: 1\r\nshop:\r\n  target: \"{{ env_var('T', 'prod') }}\"\r\n  outputs: {prod: {" + settings + "}}\r\n"})
		target, err := ReadTarget(p.Dir, p.Dir, "", env)
		got := ""
		if err == nil {
			got, err = target.Namespace()
		}
		if err == nil && got != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "made-up")) {
			t.Errorf("%s gives %q, %v; want %s", settings, got, err, want)
		}
	}
}

func TestAProfileFromAConnectionHoldsNoText(t *testing.T) {
	target := TargetOf(&api.Connection{Type: "postgresql", Host: "db", Login: "etl", Password: "made-up", Schema: "shop", Extra: json.RawMessage(`{"schema": "marts", "threads": 8}`)})
	file, env := target.Profiles("p", "t")
	text := string(file)
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		text = strings.Replace(text, "{{ env_var('"+name+"') }}", value, 1)
	}
	want := `{"p":{"outputs":{"t":{"dbname":"shop","host":"db","password":"made-up","port":5432,"schema":"marts","threads":8,"type":"postgres","user":"etl"}},"target":"t"}}`
	if namespace, _ := target.Namespace(); text != want || strings.Contains(string(file), "made-up") || namespace != "postgres://db:5432" {
		t.Errorf("the profile is %s, which stands for %s, at %s", file, text, namespace)
	}
}
