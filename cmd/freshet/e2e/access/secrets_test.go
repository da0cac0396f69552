package access_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/ent/migrate"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// eachStoredValue reads every value of every table.
func eachStoredValue(s *servertest.Server, visit func(column string, value []byte)) {
	s.T.Helper()
	must := func(err error) {
		s.T.Helper()
		if err != nil {
			s.T.Fatal(err)
		}
	}
	driver, source := "postgres", s.Config.Database
	if source == "" {
		driver, source = "sqlite", store.SQLiteSource(filepath.Join(s.Config.Data, store.File), "query_only(1)")
	}
	db, err := sql.Open(driver, source)
	must(err)
	defer db.Close()
	for _, table := range migrate.Tables {
		for _, column := range table.Columns {
			rows, err := db.Query(fmt.Sprintf("SELECT %q FROM %q", column.Name, table.Name))
			must(err)
			for rows.Next() {
				var value any
				must(rows.Scan(&value))
				visit(table.Name+"."+column.Name, fmt.Appendf(nil, "%s", value))
			}
			must(rows.Err())
		}
	}
}

func expectNotStored(s *servertest.Server, secrets ...string) {
	s.T.Helper()
	eachStoredValue(s, func(column string, value []byte) {
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(string(value), secret) }) {
			s.T.Errorf("%s holds a secret: %s", column, value)
		}
	})
}

// printedBy runs a script as a new DAG, and returns its result.
func printedBy(c servertest.Client, dagName, script string) (servertest.Task, string) {
	c.T.Helper()
	c.Apply(`{name: %s, tasks: [{name: t, bash: %q}]}`, dagName, script)
	run := c.Trigger(dagName)
	var task servertest.Task
	c.Until("the task to end", func() bool {
		tasks := append(c.Tasks(run), task)
		task = tasks[0]
		return task.State == "SUCCESS" || task.State == "FAILED"
	})
	_, xcom := c.Output(task)
	return task, xcom
}

func expectPrinted(c servertest.Client, dagName, script, want string) {
	c.T.Helper()
	if task, got := printedBy(c, dagName, script); got != `"`+want+`"` {
		c.T.Errorf("%s printed %s, want %s (%s)", dagName, got, want, task.Error)
	}
}

func expectTaskError(c servertest.Client, dagName, script, want string) {
	c.T.Helper()
	if task, _ := printedBy(c, dagName, script); !strings.Contains(task.Error, want) {
		c.T.Errorf("%s is %s with %q, want %q", dagName, task.State, task.Error, want)
	}
}

func TestVariablesAreShownOnlyIfNotSecret(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Do(`mutation { a: setVariable(name: "region", value: "eu", description: "where") { name }
			b: setVariable(name: "API_KEY", value: "by-name-1", secret: false) { name }
			c: setVariable(name: "pin", value: "by-flag-2", secret: true, dags: ["hr_*"]) { name }
			d: setVariable(name: "pin", value: "by-flag-3") { name } e: setVariable(name: "region", dags: ["sales_eu"]) { name } }`, nil, nil)
		s.ExpectData(`{ pin: variable(name: "pin") { value secret dags } key: variable(name: "API_KEY") { value } variables(search: "GI") { value description } }`,
			`{'pin':{'value':null,'secret':true,'dags':['hr_*']},'key':{'value':null},'variables':[{'value':'eu','description':'where'}]}`)
		s.Refused(`mutation { setVariable(name: "pin", secret: false) { value } }`, nil, "BAD_INPUT", "new value")
		s.Refused(`mutation { setVariable(name: "new") { value } }`, nil, "BAD_INPUT", "needs a value")
		s.Refused(`mutation($v: String) { setVariable(name: "big", value: $v) { name } }`, servertest.Vars{"v": strings.Repeat("x", 1<<20+1)}, "LIMIT_EXCEEDED")
		clientWith(s.Client, "AUTHOR sales_*").ExpectData(`{ variables { name } variable(name: "pin") { name } }`,
			`{'variables':[{'name':'API_KEY'},{'name':'region'}],'variable':null}`)
		expectPrinted(s.Client, "hr_pay", `echo {{ var.value.pin }} | wc -c | tr -d ' '`, "10")
		expectTaskError(s.Client, "sales_eu", `echo {{ var.value.pin }}`, "restricted to other DAGs")
		expectNotStored(s, "by-name-1", "by-flag-2", "by-flag-3")
		s.ExpectData(`mutation { a: deleteVariable(name: "pin") b: deleteVariable(name: "pin") }`, `{'a':true,'b':false}`)
		s.ExpectData(`{ auditLog(last: 1) { edges { node { actor action subject } } } }`,
			`{'auditLog':{'edges':[{'node':{'actor':'admin','action':'deleteVariable','subject':'pin'}}]}}`)
	})
}

func TestAConnectionKeepsWhatAChangeLeavesOut(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		set := func(input string) string {
			return `mutation { c: setConnection(name: "db", input: ` + input + `) { type host port login schema hasPassword extraKeys } }`
		}
		s.ExpectData(set(`{uri: "postgresql://etl:p%40ssword@db:5432/shop?sslmode=require&a=1"}`),
			`{'c':{'type':'postgres','host':'db','port':5432,'login':'etl','schema':'shop','hasPassword':true,'extraKeys':['a','sslmode']}}`)
		s.ExpectData(set(`{host: "db2", extra: {a: null, b: 2}, dags: ["etl*"]}`),
			`{'c':{'type':'postgres','host':'db2','port':5432,'login':'etl','schema':'shop','hasPassword':true,'extraKeys':['b','sslmode']}}`)
		expectPrinted(s.Client, "etl", `[ {{ conn.db.password }} = p@ss"word" ] && echo {{ conn.db.host }}`, "db2")
		expectTaskError(s.Client, "other", `echo {{ conn.db.host }}`, "restricted to other DAGs")
		s.ExpectData(set(`{uri: "{\"conn_type\": \"http\", \"host\": \"api\", \"password\": \"x\"}", password: ""}`),
			`{'c':{'type':'http','host':'api','port':0,'login':'','schema':'','hasPassword':false,'extraKeys':[]}}`)
		for _, input := range []string{`{uri: "{\"password\": hunter2}"}`, `{uri: "pg://u:hunter2@h:x"}`, `{host: "https://u:hunter2@h"}`,
			`{type: "a hunter2"}`, `{extra: "hunter2"}`, `{port: 70000}`} {
			if err := s.Try(set(input), nil, nil); err == nil || !strings.HasPrefix(err.Error(), "BAD_INPUT") || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s got %v", input, err)
			}
		}
	})
}

func TestAPasswordNeverReachesTheDatabase(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const password = "correct-horse-battery"
		s.Do(`mutation { setConnection(name: "db", input: {type: "http", host: "127.0.0.1", login: "etl", password: "`+password+`", extra: {api_key: "staple-key-77"}}) { name } }`, nil, nil)
		s.Apply(`{name: child, tasks: [{name: t}]}`)
		s.Apply(`
name: leaky
on_failure: [{bash: "echo {{ error }} {{ conn.db.password }}"}]
tasks:
  - name: tell
    outlets: ["s3://out"]
    env: {KEY: "{{ conn.db.extra_dejson.api_key }}"}
    bash: |
      p={{ conn.db.password }}
      printf %s "${p:0:7}"; sleep 0.3; echo "${p:7} $KEY"
      echo "kept=$p" >> "$FRESHET_XCOM"; echo "note=$p" >> "$FRESHET_DETAILS"
      echo "dsn://etl:$p@db"
  - {name: relay, upstream: [tell], bash: "v={{ ti.xcom_pull('tell') }}; echo $v; echo ${#v}"}
  - {name: die, upstream: [relay], bash: "echo {{ conn.db.password }} >&2; exit 1"}
  - {name: garble, bash: "echo {{ conn.db.password.nothing }}"}
  - {name: pick, branch: true, bash: "echo {{ conn.db.password }}"}
  - {name: pass_on, upstream: [tell], trigger_dag: {dag: child, conf: {p: "{{ ti.xcom_pull('tell') }}"}}}
  - {name: each, upstream: [list], expand: {p: {xcom: list}}, bash: "echo {{ item.p }}"}
  - {name: list, python: {callable: "builtins:list", args: [["{{ conn.db.password }}"]]}}`)
		run := s.Trigger("leaky")
		s.Await("leaky", "FAILED")
		s.Until("the callback to end", func() bool {
			return strings.Contains(s.RawAnswer(`{ runs { edges { node { callbacks { state } } } } }`), "SUCCESS")
		})
		if log, xcom := s.Output(s.AwaitTask(run, "tell", "SUCCESS")); !strings.Contains(log, "*** ***\n") || xcom != `"***"` {
			t.Errorf("the log is %q and the XCom %s", log, xcom)
		}
		if _, length := s.Output(s.AwaitTask(run, "relay", "SUCCESS")); length != fmt.Sprintf(`"%d"`, len("dsn://etl:@db"+password)) {
			t.Errorf("the next task got a value of length %s", length)
		}
		if shown := s.RawAnswer(`{ renderTask(dag: "leaky", task: "die") }`); !strings.Contains(shown, "***") {
			t.Errorf("the preview is %s", shown)
		}
		expectNotStored(s, password, password[:7], password[7:], "staple-key-77")
	})
}

func keyFlags(keys ...string) func(*server.Config) {
	return func(c *server.Config) {
		c.SecretKeys = nil
		for _, key := range keys {
			c.SecretKeys = append(c.SecretKeys, strings.Repeat(key, 12))
		}
	}
}

func expectNoStart(t *testing.T, config server.Config, keys ...string) {
	t.Helper()
	keyFlags(keys...)(&config)
	running, err := server.Start(t.Context(), config)
	if err == nil {
		running.Stop()
	}
	if err == nil || !strings.Contains(err.Error(), "--secret-key") {
		t.Fatalf("with the keys %v, got %v", keys, err)
	}
}

func TestRotatingTheKeyResealsEverything(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Do(`mutation { setConnection(name: "c", input: {password: "of-the-connection"}) { name }
			setWebhook(input: {name: "w", url: "`+s.Base+`/healthz", paused: true}) { secret } }`, nil, nil)
		for i := range 120 {
			s.Do(`mutation($name: String!) { setVariable(name: $name, value: "four") { name } }`, servertest.Vars{"name": fmt.Sprint("v", i)}, nil)
		}
		expectPrinted(s.Client, "maker", `echo {{ conn.c.password }}`, "***")
		var oldID string
		eachStoredValue(s, func(column string, value []byte) {
			if column == "connections.sealed" {
				oldID = string(value[:8])
			}
		})
		s.Stop()
		expectNoStart(t, s.Config, "new")
		keyFlags("new", "old")(&s.Config)
		s.Restart()
		s.ExpectData(`mutation { first: rotateSecretKey again: rotateSecretKey }`, `{'first':123,'again':0}`)
		expectNotStored(s, oldID)
		s.Stop()
		expectNoStart(t, s.Config, "old")
		keyFlags("new")(&s.Config)
		s.Restart()
		expectPrinted(s.Client, "reader", `[ {{ ti.xcom_pull('t', dag_id='maker', include_prior_dates=True) }} = {{ conn.c.password }} ] && echo {{ var.value.v119 }}`, "four")
	}, keyFlags("old"))
}

func TestTheFirstSecretPinsTheKeyForAllReplicas(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	a, b, both := servertest.Start(t, url, keyFlags("aa")), servertest.Start(t, url, keyFlags("bb")), servertest.Start(t, url, keyFlags("bb", "aa"))
	const set = `mutation { setVariable(name: "v", value: "x") { value } }`
	a.Do(set, nil, nil)
	b.Refused(set, nil, "CONFLICT", "--secret-key")
	b.Refused(`mutation { rotateSecretKey }`, nil, "CONFLICT")
	both.Do(set, nil, nil)
	a.ExpectData(`{ variable(name: "v") { value } }`, `{'variable':{'value':'x'}}`)
	both.Do(`mutation { rotateSecretKey }`, nil, nil)
	a.Refused(set, nil, "CONFLICT")
	b.Do(`mutation { deleteVariable(name: "v") }`, nil, nil)
	a.Do(set, nil, nil)
}

// A new table with a sealed column must join the rotation, and the test above that proves it.
func TestEverySealedColumnIsKnown(t *testing.T) {
	for _, table := range migrate.Tables {
		if _, sealed := table.Column("sealed"); sealed && !slices.Contains([]string{"variables", "connections", "webhook_targets"}, table.Name) {
			t.Errorf("add %s to sealedColumns in internal/state, and to TestRotatingTheKeyResealsEverything", table.Name)
		}
	}
}
