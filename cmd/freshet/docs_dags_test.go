package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/internal/testkit/dbttest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// wholeDag puts a fragment, which is some tasks or some of a DAG's keys, in a document.
func wholeDag(snippet string) string {
	has := func(pattern string) bool { return regexp.MustCompile("(?m)" + pattern).MatchString(snippet) }
	switch {
	case has(`^name:`):
		return snippet
	case has(`^- `):
		snippet = "tasks:\n" + snippet
		for _, read := range regexp.MustCompile(`\{xcom: (\w+)`).FindAllStringSubmatch(snippet, -1) {
			if !has(`name: ` + read[1] + `\b`) {
				snippet += "- {name: " + read[1] + ", bash: echo 7}\n"
			}
		}
	case has(`^on_failure:`):
		snippet += "tasks: [{name: example, bash: exit 1}]\n"
	}
	return "name: example\n" + snippet
}

// surroundings are the files and DAGs that the manual's DAGs name. Each stand-in notes in $TRACE what it was asked.
var surroundings = map[string]string{
	"report.sh": notes, "export.sh": notes, "extract.sh": notes, "docker": notes, "refunds.sh": notes,
	"jobs.py":         "import os, pandas\ndef total(rows, limit): print('total', rows, limit, pandas.version, file=open(os.environ['TRACE'], 'a'))",
	"models/churn.py": "import os\ndef train(): print('trained', file=open(os.environ['TRACE'], 'a'))",
	"load.sql":        "DELETE FROM daily",
	"sales.py": `from airflow.sdk import DAG, task
import os
with DAG("sales"):
    @task
    def load(): print("loaded by Airflow", file=open(os.environ["TRACE"], "a"))
    load()`,
	"others.yaml": `
- {name: daily_sales, <<: &days {schedule: "@daily", start_date: 2025-01-05, end_date: 2025-01-11, catchup: true}, tasks: [{name: t}]}
- {name: daily_events, <<: *days, tasks: [{name: t}]}
- {name: rates, <<: *days, tasks: [{name: publish}]}
- {name: cleanup, tasks: [{name: t, bash: 'echo cleaned {{ dag_run.conf.file }} >> "$TRACE"'}]}
- {name: warehouse, tasks: [{name: load, sql: {connection: warehouse, query: "CREATE TABLE events (day); CREATE TABLE daily (day, n); CREATE TABLE orders AS SELECT '2025-01-05' AS day"}}]}`,
}

const notes = "#!/bin/sh\necho \"${0##*/} $*\" >> \"$TRACE\"\n"

// traces says, for a snippet with some text in it, what its run must leave in the trace or print.
var traces = map[string][]string{
	"name: show":    {"there are 42 rows"},
	"report.sh":     {"report.sh 2025-01-05"},
	"export.sh":     {"export.sh 2025-01-05 eu"},
	"extract.sh":    {"extract.sh 2025-01-05"},
	"no_refunds":    {"check has_rows passed: the query gave 1", "check no_refunds passed"},
	"dbt:":          {"orders of 2025-01-05"},
	"jobs.py":       {"total 7 2 stand-in"},
	"models.churn":  {"trained"},
	"airflow:":      {"loaded by Airflow"},
	"trigger_dag:":  {"cleaned 7"},
	"url: /reports": {`/reports/2025-01-05 {"rows":"7"}`},
	"It is ready":   {"Subject: Report for 2025-01-05"},
	"container:":    {"example/transform:1.4 --day 2025-01-05"},
	"s3: {":         {"prefix=exports%2F2025-01-05%2F"},
	"on_failure:":   {"Subject: example failed", `/alerts {"text":"example: `},
	"item.shop":     {"north csv", "south parquet"},
	"params.day":    {"eu 2025-01-05"},
	" approval:":    {"Subject: Publish 2025-01-05?", "published: checked"},
	"params.tables": {"refunds 2024-12-29..2025-01-05"},
}

// commandsAfter says, for a snippet with some text in it, which page's commands look at its run.
var commandsAfter = map[string]string{"no_refunds": "checks.md", "dbt:": "dbt.md"}

// standIns serves HTTP, S3 and mail on loopback, and returns the connections to them.
func standIns(t *testing.T, trace io.Writer) []string {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(trace, "%s %s\n", r.URL, body)
		if r.URL.Query().Has("list-type") {
			fmt.Fprint(w, "<ListBucketResult><Contents><Key>exports/2025-01-05/a.parquet</Key></Contents></ListBucketResult>")
		} else {
			fmt.Fprint(w, `{"status": "accepted"}`)
		}
	}))
	t.Cleanup(web.Close)
	mail, err := net.Listen("tcp", "127.0.0.1:0")
	pgtest.Check(t, err)
	t.Cleanup(func() { mail.Close() })
	go func() {
		for conn, err := mail.Accept(); err == nil; conn, err = mail.Accept() {
			talk := textproto.NewConn(conn)
			for line, reply := "", "220"; line != "QUIT" && talk.PrintfLine("%s ok", reply) == nil; {
				if reply == "354" {
					_, err = io.Copy(trace, talk.DotReader())
				} else {
					line, err = talk.ReadLine()
				}
				reply = "250"
				if err != nil {
					break
				} else if line == "DATA" {
					line, reply = "", "354"
				}
			}
			_ = talk.PrintfLine("221 bye")
			talk.Close()
		}
	}()
	return []string{"FRESHET_CONN_CATALOG=" + web.URL, "FRESHET_CONN_CHAT=" + web.URL, "FRESHET_CONN_AWS_DEFAULT=aws://some-key:some-secret@?endpoint_url=" + web.URL,
		"FRESHET_CONN_SMTP_DEFAULT=smtp://" + mail.Addr().String() + "?disable_tls=true&from_email=freshet@example.com"}
}

func pandasWheel(t *testing.T) string {
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for name, text := range map[string]string{
		"pandas.py":                       "version = 'stand-in'",
		"pandas-2.2.3.dist-info/METADATA": "Metadata-Version: 2.1\nName: pandas\nVersion: 2.2.3\n",
		"pandas-2.2.3.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"pandas-2.2.3.dist-info/RECORD":   "",
	} {
		file, err := archive.Create(name)
		pgtest.Check(t, err)
		fmt.Fprint(file, text)
	}
	pgtest.Check(t, archive.Close())
	return wheel.String()
}

// TestDagsOfTheManual registers and runs each one, but for the tutorial's, which has its own test.
func TestDagsOfTheManual(t *testing.T) {
	t.Parallel()
	term := newTerminal(t, t.TempDir())
	put := func(name, text string) {
		path := filepath.Join(term.dir, name)
		pgtest.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		pgtest.Check(t, os.WriteFile(path, []byte(text), 0o700))
	}
	for name, text := range surroundings {
		put(name, text)
	}
	put("pandas-2.2.3-py3-none-any.whl", pandasWheel(t))
	dbt := dbttest.Find(t)
	dbttest.NewProject(t, filepath.Join(term.dir, "shop"), map[string]string{
		"models/orders.sql": "{{ config(tags='daily') }} {{ log('orders of ' ~ var('day'), info=execute) }} select 1"})
	trace, err := os.OpenFile(filepath.Join(term.dir, "trace"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	pgtest.Check(t, err)
	defer trace.Close()
	term.env = append(append(term.env, standIns(t, trace)...), "TRACE="+trace.Name(), "PATH="+term.dir+":"+os.Getenv("PATH")+":"+filepath.Dir(dbt), "DO_NOT_TRACK=1",
		"PIP_NO_INDEX=1", "PIP_FIND_LINKS="+term.dir, "FRESHET_VAR_API_TOKEN=a-made-up-token",
		`FRESHET_CONN_WAREHOUSE={"conn_type": "sqlite", "host": "`+term.dir+`/warehouse.db", "password": "a-made-up-password"}`)
	term.serve("freshet serve")
	term.expect("freshet apply others.yaml && freshet trigger warehouse --date 2025-01-04T23:00 --wait")
	term.expect("freshet dataset update s3://lake/users --start 2024-01-01 --end 2026-01-01")

	airflow := os.Getenv("FRESHET_TEST_AIRFLOW_PYTHON")
	here := strings.NewReplacer("/srv/airflow/dags", term.dir, "/srv/venv/bin/python", airflow)
	met := map[string]bool{}
	for _, p := range manual(t) {
		if strings.HasSuffix(p.path, "reuse.md") { // whose files make one folder, in a test of its own
			continue
		}
		for _, snippet := range p.blocks("yaml") {
			if strings.HasSuffix(p.path, "tutorial.md") || strings.HasPrefix(snippet, "scrape_configs:") { // which is Prometheus' own
				continue
			}
			if strings.Contains(snippet, "airflow:") && airflow == "" && os.Getenv("CI") != "true" {
				met["airflow:"] = true
				continue
			}
			if strings.Contains(snippet, "dbt:") && dbt == "" {
				met["dbt:"] = true
				continue
			}
			if strings.HasPrefix(snippet, "dataset:") {
				put("snippet.yaml", snippet)
				term.expect(`freshet apply snippet.yaml && freshet dataset describe s3://lake/orders --tags silver &&
					freshet dataset show s3://lake/orders | grep "email.*pii" && freshet datasets --owner sales-data --tag silver | grep shop.public.orders`)
				continue
			}
			document := here.Replace(wholeDag(snippet))
			name, status := regexp.MustCompile(`(?m)^name: (\w+)`).FindStringSubmatch(document)[1], 0
			if strings.Contains(snippet, "on_failure:") {
				status = cli.ExitFailed
			}
			put("snippet.yaml", document)
			if strings.Contains(snippet, " approval:") {
				term.expect(`timeout 120 sh -c "until freshet approve release/gate --values '{\"note\": \"checked\"}'; do sleep 0.1; done" >/dev/null 2>&1 &`)
			}
			term.expect(fmt.Sprintf(`: > trace; freshet apply snippet.yaml || exit
				timeout 120 freshet trigger %s --date 2025-01-05 --conf '{"region": "eu", "limit": 2, "day": "2025-01-05"}' --wait --logs 2>&1 | tee -a trace
				[ $PIPESTATUS = %d ]`, name, status))
			for mark, parts := range traces {
				for _, part := range parts {
					if strings.Contains(snippet, mark) {
						met[mark] = true
						term.expect("cat trace", "…"+part+"…")
					}
				}
			}
			for mark, page := range commandsAfter {
				if strings.Contains(snippet, mark) {
					for line := range strings.Lines(readPage(t, "../../docs/"+page).blocks("sh")[0]) {
						term.expect(strings.ReplaceAll(line, "shop/transform", "example/transform"))
					}
				}
			}
			term.expect("freshet delete --yes " + name)
		}
	}
	if len(met) != len(traces) {
		t.Errorf("of the snippets that the test knows, the manual has only %v", met)
	}
}
