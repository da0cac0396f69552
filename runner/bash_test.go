package runner_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
	"github.com/freshet-dev/freshet/runner"
)

func TestBash(t *testing.T) {
	t.Parallel()
	server := serve(t)
	tests := []struct {
		name, script string
		outcome      api.Outcome
		code         int
		xcom, inLog  string
	}{
		{"no output leaves no XCom", "true", api.Succeeded, 0, "", ""},
		{"the last line of stdout is the result", "echo a; echo 42; echo noise >&2", api.Succeeded, 0, `"42"`, "noise\n"},
		{"a last line needs no line break", `printf 'a\r\n b '`, api.Succeeded, 0, `" b "`, ""},
		{"an empty last line is empty text", "echo a; echo", api.Succeeded, 0, `""`, ""},
		{"any bytes pass", `printf 'nul\0\xff\n'`, api.Succeeded, 0, `"nul\u0000\ufffd"`, "nul\x00\xff\n"},
		{"a last line over the limit is left out", "head -c 1100000 /dev/zero | tr '\\0' x", api.Succeeded, 0, "", "too large"},
		{"a long line before the last is no matter", "head -c 1100000 /dev/zero; echo; echo end", api.Succeeded, 0, `"end"`, ""},
		{"99 skips", "exit 99", api.Declined, 99, "", "Skipped"},
		{"100 fails for good", "exit 100", api.Fatal, 100, "", ""},
		{"a failure has no result", "echo a; exit 3", api.Errored, 3, "", "a\n"},
		{"-e is on", "false; echo on", api.Errored, 1, "", ""},
		{"pipefail is on", "false | cat", api.Errored, 1, "", ""},
		{"a signal is a failure", "kill -9 $$", api.Errored, 137, "", ""},
		{"a script may start with a dash", "-x", api.Errored, 127, "", "-x: command not found"},
		{"stdin is empty", "wc -c | tr -d ' '", api.Succeeded, 0, `"0"`, ""},
		{"a task may close its streams", "exec >&- 2>&-; sleep 0.05; exit 4", api.Errored, 4, "", ""},
		{"a task leads its own group", `[ $(ps -o pgid= -p $$) = $$ ]`, api.Succeeded, 0, "", ""},
		{"a script may be over the argument limit", "#" + strings.Repeat("x", 3<<20) + "\necho $LINENO", api.Succeeded, 0, `"2"`, ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			try := server.Ended(t, server.Add(bash(tt.script)))
			wantOutcome(t, try, tt.outcome, "")
			if code := try.Result.ExitCode; code == nil || *code != tt.code {
				t.Errorf("exit code %v, want %d", code, tt.code)
			}
			if got := try.XCom(api.ReturnValue); got != tt.xcom {
				t.Errorf("XCom %.100s, want %s", got, tt.xcom)
			}
			if !strings.Contains(try.Log(), tt.inLog) {
				t.Errorf("log %.200q lacks %q", try.Log(), tt.inLog)
			}
		})
	}
}

func TestValuesOverTheEnvironmentLimitStayText(t *testing.T) {
	t.Parallel()
	value := strings.Repeat("it's $(a) \"b\"\n", 30_000) + "."
	work := bash(`printf %s "{{ params.v }}"`)
	work.Params, _ = json.Marshal(map[string]string{"v": value})
	server := serve(t)
	try := server.Ended(t, server.Add(work))
	wantOutcome(t, try, api.Succeeded, "")
	if try.Log() != value {
		t.Errorf("printed %d bytes of %d: %.100q", len(try.Log()), len(value), try.Log())
	}
	if len(try.Rendered) == 0 || len(try.Rendered) > 600<<10 {
		t.Errorf("%d bytes of rendered fields", len(try.Rendered))
	}
}

func TestEnvironment(t *testing.T) {
	t.Parallel()
	server := runnertest.New()
	start(t, server, runner.Config{
		ServerURL: "http://127.0.0.1:1", Secrets: []string{"postgres://u:hunter2@db/freshet"},
		Environ: []string{
			"PATH=" + os.Getenv("PATH"), "KEPT=1", "CHANGED=old", "FRESHET_ADMIN_TOKEN=hunter2", "FRESHET_TOKEN=hunter2", "PGPASSWORD=hunter2",
			"AIRFLOW_CONN_DB=x://u:hunter2@h", "AIRFLOW_VAR_X=hunter2", "DATABASE_URL=postgres://u:hunter2@db/freshet",
		},
		Env: func(work *api.Work) []string { return []string{"HOOK=" + work.DagName} },
	})
	work := bash(`env; [ "$FRESHET_TOKEN" = token-of-this-try ]`)
	work.DagDir, work.Task.Env = "/dags", map[string]string{"CHANGED": "{{ ds }}"}
	try := server.Ended(t, server.Add(work))
	wantOutcome(t, try, api.Succeeded, "")
	for _, want := range strings.Fields("KEPT=1 CHANGED=2023-07-01 HOOK=d DAG_DIR=/dags FRESHET_SERVER=http://127.0.0.1:1 FRESHET_TOKEN=*** FRESHET_TASK_NAME=t") {
		if !strings.Contains("\n"+try.Log(), "\n"+want+"\n") {
			t.Errorf("the environment lacks %s", want)
		}
	}
	if strings.Contains(try.Log(), "hunter2") {
		t.Errorf("a secret reached the task:\n%s", try.Log())
	}
}

func TestWorkingFolder(t *testing.T) {
	t.Parallel()
	server := serve(t)
	seen := map[string]bool{}
	for _, script := range []string{"mkdir -p a/b; chmod 500 a", "true", "true", "chmod 0 .", "touch f", `rmdir "$PWD"`, "true"} {
		try := server.Ended(t, server.Add(bash(`[ -z "$(ls -A)" ]; echo "$PWD"; `+script)))
		wantOutcome(t, try, api.Succeeded, "")
		dir := strings.TrimSpace(try.Log())
		if seen[dir] {
			t.Errorf("%s was used twice", dir)
		}
		seen[dir] = true
		eventually(t, dir+" is removed", func() bool {
			_, err := os.Stat(dir)
			return os.IsNotExist(err)
		})
	}

	dags := t.TempDir()
	if err := os.Mkdir(filepath.Join(dags, "sub"), 0o700); err != nil {
		t.Fatal(err)
	}
	for cwd, want := range map[string]string{"sub": dags + "/sub", "$DAG_DIR/sub": dags + "/sub", "$DAG_DIR": dags, "/": "/", "missing": ""} {
		work := bash("pwd")
		work.DagDir, work.Task.Cwd = dags, cwd
		if try := server.Ended(t, server.Add(work)); want == "" {
			wantOutcome(t, try, api.Errored, "cwd")
		} else if try.Log() != want+"\n" {
			t.Errorf("cwd %s ran in %q, want %s (%s)", cwd, try.Log(), want, try.Result.Error)
		}
	}
}

func TestXComsFromInsideATask(t *testing.T) {
	t.Parallel()
	server := serve(t)
	work := bash(`echo a=1 >>$FRESHET_XCOM; echo 'a=x=y' >>$FRESHET_XCOM
		printf '{\n "n": 3,\n "return_value": [1]\n}\n' >>$FRESHET_XCOM
		echo by=me >>$FRESHET_DETAILS; echo '{"s3://b": {"rows": 2}}' >>$FRESHET_DETAILS; echo last`)
	work.Task.Outlets = []string{"s3://a", "s3://b"}
	try := server.Ended(t, server.Add(work))
	wantOutcome(t, try, api.Succeeded, "")
	if got := []string{try.XCom("a"), try.XCom("n"), try.XCom(api.ReturnValue)}; !reflect.DeepEqual(got, []string{`"x=y"`, "3", "[1]"}) {
		t.Errorf("XComs are %v", got)
	}
	if want := `{"s3://a":{"by":"me"},"s3://b":{"by":"me","rows":2}}`; string(try.Result.Details) != want {
		t.Errorf("details are %s, want %s", try.Result.Details, want)
	}

	big := func(key string, size int) string {
		return fmt.Sprintf(`{ printf %s=; head -c %d /dev/zero | tr '\0' x; echo; } >>$FRESHET_XCOM;`, key, size)
	}
	for script, inError := range map[string]string{
		"echo nonsense >$FRESHET_XCOM":                       "entry 1: write key=text",
		`echo '{"a":' >$FRESHET_XCOM`:                        "not a JSON object",
		"echo =1 >$FRESHET_XCOM":                             "key must be",
		"mkdir $FRESHET_XCOM":                                "is a directory",
		`echo '{"s3://c": {}}' >$FRESHET_DETAILS`:            "not among its outlets",
		big("k", api.MaxXComBytes):                           `XCom "k" is too large`,
		"for k in a b c d e; do " + big("$k", 1e6) + " done": "4 MiB in all",
	} {
		work := bash(script)
		work.Task.Outlets = []string{"s3://a"}
		wantOutcome(t, server.Ended(t, server.Add(work)), api.Errored, inError)
	}
}

func TestSecretsAreMasked(t *testing.T) {
	t.Parallel()
	server := runnertest.New()
	server.Connections = map[string]*api.Connection{"db": {Password: "p@ss word"}, "near": {Password: "the server's"}}
	server.Variables = map[string]*api.Value{"key": {Found: true, Secret: true, Value: []byte(`"variable-secret"`)}}
	server.XComs = map[string]*api.Value{"up": {Found: true, Secret: true, Value: []byte(`{"in": "xcom-secret"}`), From: []int{7, 3, 7}}}
	start(t, server, runner.Config{Environ: append(os.Environ(), "AIRFLOW_CONN_NEAR=x://u:env-secret@h", "FRESHET_VAR_API_KEY=env-variable")})

	work := bash(`echo {{ conn.near.password }} {{ var.value.key }} {{ var.value.api_key }} {{ ti.xcom_pull('up')['in'] }} $FRESHET_TOKEN
		[ {{ conn.near.password }} = env-"secret" ]
		printf %s "${P:0:3}"; sleep 0.3; printf '|' >&2; sleep 0.05; echo "${P:3}"
		echo "${P//@ss /%40ss+}"; echo plain=1 >>$FRESHET_XCOM; echo "url=$P" >>$FRESHET_DETAILS; echo "x${P}x"`)
	work.Task.Env, work.Task.Outlets = map[string]string{"P": "{{ conn.db.password }}"}, []string{"s3://a"}
	try := server.Ended(t, server.Add(work))
	wantOutcome(t, try, api.Succeeded, "")
	if got, want := strings.ReplaceAll(try.Log(), "|", ""), "*** *** *** *** ***\n***\n***\nx***x\n"; got != want {
		t.Errorf("log is %q, want %q", got, want)
	}
	shown := string(try.Rendered) + string(try.Result.Details)
	for _, secret := range []string{"p@ss", "env-secret", "variable-secret", "env-variable", "xcom-secret"} {
		if strings.Contains(shown, secret) || !strings.Contains(string(try.Rendered), "***") {
			t.Errorf("%s shows in %s", secret, shown)
		}
	}
	want := []api.XCom{{Key: api.ReturnValue, Value: []byte(`"xp@ss wordx"`), Secret: true}, {Key: "plain", Value: []byte(`"1"`)}}
	if !reflect.DeepEqual(try.Result.XComs, want) || !reflect.DeepEqual(try.Result.Read, []int{3, 7}) {
		t.Errorf("result is %+v", try.Result)
	}

	work = bash("true")
	work.Task.Cwd = "/{{ conn.db.password }}"
	wantOutcome(t, server.Ended(t, server.Add(work)), api.Errored, "/***:")
}

func TestSensor(t *testing.T) {
	t.Parallel()
	server := serve(t)
	const hour = time.Hour
	count := func() string { return fmt.Sprintf("echo >>%s/n; [ $(wc -l <%[1]s/n) = 3 ]", t.TempDir()) }
	tests := []struct {
		name, script string
		set          func(*api.Work)
		outcome      api.Outcome
		inError      string
	}{
		{"a yes succeeds", "true", func(*api.Work) {}, api.Succeeded, ""},
		{"a no frees the slot", "false", func(*api.Work) {}, api.Rescheduled, ""},
		{"exit 100 gives up", "exit 100", func(*api.Work) {}, api.Fatal, "100"},
		{"mode poke loops", count(), func(w *api.Work) { w.Task.Sensor.KeepsSlot, w.Task.Sensor.PokeInterval = true, time.Millisecond }, api.Succeeded, ""},
		{"the timeout counts from the first try", "false", func(w *api.Work) { w.FirstStartedAt = time.Now().Add(-2 * hour) }, api.Fatal, "timed out"},
		{"a late yes still counts", "true", func(w *api.Work) { w.FirstStartedAt = time.Now().Add(-2 * hour) }, api.Succeeded, ""},
		{"the timeout cuts a wait short", "false", func(w *api.Work) { w.Task.Sensor.KeepsSlot, w.Task.Sensor.Timeout = true, time.Second/10 }, api.Fatal, "timed out"},
		{"soft_fail skips a timeout", "false", func(w *api.Work) { w.Task.Sensor.SoftFail, w.Task.Sensor.Timeout = true, 1 }, api.Declined, ""},
		{"soft_fail does not hide a broken probe", "{{ params.no }}", func(w *api.Work) { w.Task.Sensor.SoftFail = true }, api.Errored, "no"},
		{"execution_timeout bounds a poke", "sleep 100", func(w *api.Work) { w.Task.ExecutionTimeout = time.Second / 20 }, api.Errored, "execution_timeout"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			work := sensor(tt.script, 2*hour, hour)
			tt.set(work)
			try := server.Ended(t, server.Add(work))
			wantOutcome(t, try, tt.outcome, tt.inError)
			if at := try.Result.ResumeAt; tt.outcome == api.Rescheduled && !at.Equal(work.FirstStartedAt.Add(hour)) {
				t.Errorf("goes on at %v, want at its timeout", at)
			}
		})
	}
}
