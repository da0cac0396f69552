package api_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// snippets returns a page's code in one language. The count makes a test fail when the page gains a snippet that it does not run.
func snippets(t *testing.T, page, language string, count int) (code []string) {
	t.Helper()
	text := servertest.ReadFile(t, "../../../../docs/"+page+".md")
	for _, found := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(text, -1) {
		code = append(code, string(found[1]))
	}
	if len(code) != count {
		t.Fatalf("%s.md has %d snippets of %s, and the test knows of %d", page, len(code), language, count)
	}
	return code
}

func expectAnswer(c servertest.Client, query string, vars servertest.Vars, parts ...string) {
	c.T.Helper()
	var answer json.RawMessage
	c.Do(query, vars, &answer)
	for _, part := range parts {
		if !strings.Contains(string(answer), part) {
			c.T.Errorf("%s\nanswers %s\nwithout %s", query, answer, part)
		}
	}
}

func TestQueriesOfTheManual(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`{name: stuck, needs: [{dag: absent}], tasks: [{name: t}]}`)
	expectAnswer(s.Client, snippets(t, "links", "graphql", 1)[0], servertest.Vars{"id": s.Trigger("stuck").ID}, `"kind":"UNKNOWN_DAG"`, `"root":true`)

	s.SendLineage(servertest.LineageRun("COMPLETE", 0, "spark orders", 1).Writes(servertest.LineageDataset("s3://lake orders", servertest.LineageColumns("total", "s3://lake items", "price"))))
	expectAnswer(s.Client, snippets(t, "openlineage", "graphql", 1)[0], nil, `"outputs":["s3://lake/orders"]`, `"name":"spark/orders"`, `"fromColumn":"price"`)

	expectAnswer(s.Client, snippets(t, "operating", "graphql", 1)[0], nil, `"logChunks":0`)
}

func TestOperationsOfTheReadme(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`{name: report, on_datasets: ["s3://lake/weekly_sales"], tasks: [{name: t}]}`)
	query, subscription, _ := strings.Cut(snippets(t, "../README", "graphql", 1)[0], "\n\n")
	expectAnswer(s.Client, query, nil, `{"kind":"DAG","name":"report"}`)
	stream := s.Subscribe(subscription, nil)
	s.Trigger("report")
	var got struct {
		Events struct{ DagName, State string }
	}
	pgtest.Check(t, stream.Next(&got))
	servertest.ExpectText(t, "the first event", got.Events, "{report QUEUED}")
}

func TestSnippetsOfTheWebhooksPage(t *testing.T) {
	t.Parallel()
	python, s, in := outsideProgram(t, "python3"), servertest.Start(t, ""), servertest.NewInbox(t)
	operations := snippets(t, "webhooks", "graphql", 2)
	var made struct{ SetWebhook struct{ Secret string } }
	s.Do(regexp.MustCompile(`url: "[^"]*"`).ReplaceAllString(operations[0], `url: "`+in.URL+`"`), nil, &made)
	s.Apply(`{name: sales_eu, owner: sales, tasks: [{name: t, bash: "false"}]}`)
	s.Trigger("sales_eu")
	l := in.Expect("FAILED sales_eu")
	expectAnswer(s.Client, operations[1], nil, `"name":"failures"`, `"failures":0`)

	keys := func(message []byte) string {
		var fields map[string]any
		pgtest.Check(t, json.Unmarshal(message, &fields))
		return fmt.Sprint(slices.Sorted(maps.Keys(fields)))
	}
	servertest.ExpectText(t, "the fields of a message", keys(l.Body), keys([]byte(snippets(t, "webhooks", "json", 1)[0])))

	const check = `
import sys
secret, body, *values = sys.argv[1:]
headers = dict(zip(["webhook-id", "webhook-timestamp", "webhook-signature"], values))
print(is_genuine(secret, headers, body.encode()), is_genuine(secret, headers, body.encode() + b" "))`
	verdicts, err := exec.Command(python, "-c", snippets(t, "webhooks", "python", 1)[0]+check, made.SetWebhook.Secret, string(l.Body),
		l.Header.Get("webhook-id"), l.Header.Get("webhook-timestamp"), l.Header.Get("webhook-signature")).CombinedOutput()
	if string(verdicts) != "True False\n" {
		t.Errorf("of the message and of a changed one, is_genuine says %s (%v)", verdicts, err)
	}
}

func TestTaskCodeOfTheManual(t *testing.T) {
	t.Parallel()
	outsideProgram(t, "python3")
	s, jobs := servertest.Start(t, ""), filepath.Join(t.TempDir(), "jobs.py")
	pgtest.Check(t, os.WriteFile(jobs, []byte(snippets(t, "actions", "python", 1)[0]), 0o600))
	s.Apply(`{name: code, tasks: [
  {name: total, python: {callable: %[1]q, kwargs: {rows: [[1], [2], [4]], limit: 2}}},
  {name: nothing, python: {callable: %[1]q, kwargs: {rows: [], limit: 2}}},
  {name: script, bash: %[2]q, outlets: ["s3://lake/a"]}]}`, jobs+":total", snippets(t, "runners", "sh", 4)[2])
	run := s.Trigger("code")
	s.Succeeded("code", 1)
	s.AwaitTask(run, "nothing", "SKIPPED")
	expectAnswer(s.Client, `{ taskInstances { edges { node { xcoms { key value } } } } dataset(uri: "s3://lake/a") { updates { edges { node { details } } } } }`, nil,
		`"return_value","value":3`, `"count","value":3`, `"path","value":"s3://lake/a.csv"`, `"return_value","value":[1,2]`, `"details":{"rows":42}`)
}
