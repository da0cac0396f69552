package dbt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/textfile"
)

// The files that dbt reads its settings from.
const (
	ProjectFile  = "dbt_project.yml"
	ProfilesFile = "profiles.yml"
)

// Target is the settings of one target of a profile.
type Target struct {
	settings map[string]any
	env      Env // nil if the settings are not Jinja
}

// Env stands for dbt's env_var. fallback is nil if the call gives none. It returns false if the value is not known.
type Env func(name string, fallback *string) (string, bool)

var envVarCall = regexp.MustCompile(`\{\{-?\s*env_var\(\s*['"](\w+)['"]\s*(?:,\s*(['"][^'"]*['"]|\d+)\s*)?\)\s*(?:\|\s*(?:int|as_number|as_text|as_native|string)\s*)*-?\}\}`)

// resolve puts values in place of the calls of env_var, and fails on any other Jinja.
func (env Env) resolve(what, text string) (_ string, err error) {
	if env == nil {
		return text, nil
	}
	if rest := envVarCall.ReplaceAllString(text, ""); strings.Contains(rest, "{{") || strings.Contains(rest, "{%") {
		return "", fmt.Errorf("%s is Jinja that only dbt can render", what)
	}
	return envVarCall.ReplaceAllStringFunc(text, func(call string) string {
		parts := envVarCall.FindStringSubmatch(call)
		var fallback *string
		if parts[2] != "" {
			fallback = new(strings.Trim(parts[2], `'"`))
		}
		value, known := env(parts[1], fallback)
		if strings.HasPrefix(parts[1], "DBT_ENV_SECRET") {
			err = fmt.Errorf("%s comes from a secret, which no URI may show", what)
		} else if !known {
			err = fmt.Errorf("%s comes from the variable %s, which the task does not have", what, parts[1])
		}
		return value
	}), err
}

func readYAML(path string, into any) error {
	text, err := ReadFile(path)
	if err == nil {
		text, err = textfile.Decode(text)
	}
	if err != nil {
		return err
	}
	// The parser's message may quote a line, and so a password.
	if yaml.Unmarshal(text, into) != nil {
		return fmt.Errorf("%s is not the YAML that dbt expects", path)
	}
	return nil
}

// ReadTarget reads a project's target from the profiles.yml in a folder. With no name, it is the profile's own.
func ReadTarget(project, profiles, name string, env Env) (*Target, error) {
	var settings struct{ Profile string }
	var all map[string]yaml.Node
	path := filepath.Join(profiles, ProfilesFile)
	if err := errors.Join(readYAML(filepath.Join(project, ProjectFile), &settings), readYAML(path, &all)); err != nil {
		return nil, err
	}
	chosen, _ := env("DBT_PROFILE", nil)
	profileName, err := env.resolve("the project's profile", cmp.Or(chosen, settings.Profile))
	if err != nil {
		return nil, err
	}
	var profile struct {
		Target  string
		Outputs map[string]map[string]any
	}
	if node, found := all[profileName]; !found || node.Decode(&profile) != nil {
		return nil, fmt.Errorf("%s has no profile %q", path, profileName)
	}
	if name == "" {
		chosen, _ = env("DBT_TARGET", nil)
		if name, err = env.resolve("the profile's target", cmp.Or(chosen, profile.Target, "default")); err != nil {
			return nil, err
		}
	}
	if profile.Outputs[name] == nil {
		return nil, fmt.Errorf("profile %q of %s has no target %q", profileName, path, name)
	}
	return &Target{profile.Outputs[name], env}, nil
}

var usualPorts = map[string]string{"postgres": "5432", "redshift": "5439", "mysql": "3306", "trino": "8080", "mssql": "1433", "oracle": "1521"}

// Namespace returns the one that OpenLineage gives the warehouse.
func (t *Target) Namespace() (namespace string, err error) {
	get := func(keys ...string) string {
		for _, key := range keys {
			if value := t.settings[key]; value != nil {
				text, failure := t.env.resolve("the profile's "+key, fmt.Sprint(value))
				err = cmp.Or(err, failure)
				return text
			}
		}
		return ""
	}
	scheme, place := strings.ToLower(get("type")), ""
	switch scheme {
	case "bigquery":
		return scheme, err
	case "snowflake":
		place = snowflakeAccount(get("account"))
	case "databricks":
		place = strings.TrimPrefix(get("host"), "https://")
	case "duckdb", "sqlite":
		place, _, _ = strings.Cut(get("path"), "?") // which may hold a token
	case "athena":
		scheme, place = "awsathena", "athena."+get("region_name")+".amazonaws.com"
	default:
		if scheme == "sqlserver" {
			scheme = "mssql"
		}
		place = get("host", "server")
		if port := cmp.Or(get("port"), usualPorts[scheme]); port != "" && place != "" {
			place += ":" + port
		}
	}
	if err == nil && (scheme == "" || place == "") {
		err = errors.New("the profile does not say where the warehouse is")
	}
	return scheme + "://" + place, err
}

// snowflakeAccount gives an account locator the region and cloud that it has by default. ORGANIZATION-ACCOUNT needs neither.
func snowflakeAccount(account string) string {
	switch dots := strings.Count(account, "."); {
	case account == "" || dots == 0 && strings.ContainsAny(account, "-_") || dots > 1:
		return account
	case dots == 1:
		return account + ".aws"
	}
	return account + ".us-west-1.aws"
}

var adapters = map[string]string{"postgresql": "postgres", "mssql": "sqlserver", "google_cloud_platform": "bigquery", "gcpbigquery": "bigquery"}

// TargetOf returns the target that a connection stands for. The keys of its extra are laid over those of its fields.
func TargetOf(c *api.Connection) *Target {
	adapter := cmp.Or(adapters[c.Type], c.Type)
	settings := map[string]any{"type": adapter, "host": c.Host, "user": c.Login, "password": c.Password, "schema": c.Schema, "threads": 4}
	rename := func(from, to string) {
		settings[to] = settings[from]
		delete(settings, from)
	}
	switch adapter {
	case "postgres", "redshift": // as for a sql task, the connection's schema is the database
		rename("schema", "dbname")
		settings["schema"] = "public"
	case "sqlserver":
		rename("schema", "database")
		settings["schema"] = "dbo"
	case "snowflake":
		rename("host", "account")
	case "databricks":
		rename("password", "token")
	case "duckdb", "sqlite":
		rename("host", "path")
	}
	if port, _ := strconv.Atoi(usualPorts[adapter]); cmp.Or(c.Port, port) != 0 {
		settings["port"] = cmp.Or(c.Port, port)
	}
	maps.DeleteFunc(settings, func(key string, value any) bool { return value == "" && (key != "password" || adapter != "postgres") })
	var extra map[string]any
	_ = json.Unmarshal(c.Extra, &extra) // a connection may have none
	maps.Copy(settings, extra)
	return &Target{settings: settings}
}

// Profiles returns a profiles.yml with this one target, and the variables that it reads every text from.
// So no secret is written to a file, and dbt renders none as Jinja.
func (t *Target) Profiles(profile, target string) (file []byte, env []string) {
	var indirect func(value any) any
	indirect = func(value any) any {
		switch v := value.(type) {
		case string:
			name := fmt.Sprint("DBT_CONN_VALUE_", len(env))
			env = append(env, name+"="+v)
			return "{{ env_var('" + name + "') }}"
		case map[string]any:
			copied := map[string]any{}
			for _, key := range slices.Sorted(maps.Keys(v)) {
				copied[key] = indirect(v[key])
			}
			return copied
		case []any:
			copied := make([]any, len(v))
			for i, item := range v {
				copied[i] = indirect(item)
			}
			return copied
		}
		return value
	}
	file = jsontext.Must(map[string]any{profile: map[string]any{"target": target, "outputs": map[string]any{target: indirect(t.settings)}}})
	return file, env
}

// ConnectionEnv returns the variables through which a project's own profile reads a connection.
func ConnectionEnv(c *api.Connection) map[string]string {
	env := map[string]string{"DBT_CONN_HOST": c.Host, "DBT_CONN_LOGIN": c.Login, "DBT_CONN_PASSWORD": c.Password, "DBT_CONN_SCHEMA": c.Schema}
	if c.Port != 0 {
		env["DBT_CONN_PORT"] = strconv.Itoa(c.Port)
	}
	return env
}
