package api_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestASettingIsChangedOnlyAtItsRevision(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for _, call := range []string{
			`setVariable(name: "n", value: "%d", ifRevision: $at) { revision }`,
			`setConnection(name: "n", input: {port: %d}, ifRevision: $at) { revision }`,
			`setPool(name: "n", slots: %d, ifRevision: $at) { revision }`,
			`setUser(name: "n", grants: [{role: VIEWER, dags: "d%d"}], ifRevision: $at) { revision }`,
			`setUserGroup(name: "n", grants: [{role: VIEWER, dags: "d%d"}], ifRevision: $at) { revision }`,
			`setWebhook(input: {name: "n", url: "` + s.Base + `/%d", paused: true}, ifRevision: $at) { webhook { revision } }`,
		} {
			mutation := func(value int) string { return "mutation($at: String) { set: " + fmt.Sprintf(call, value) + " }" }
			set := func(value int, at any) string {
				var data struct {
					Set struct {
						Revision string
						Webhook  struct{ Revision string }
					}
				}
				s.Do(mutation(value), servertest.Vars{"at": at}, &data)
				return data.Set.Revision + data.Set.Webhook.Revision
			}
			s.Refused(mutation(1), servertest.Vars{"at": "abc"}, "CONFLICT", "deleted")
			first := set(1, "")
			s.Refused(mutation(2), servertest.Vars{"at": ""}, "CONFLICT", "already")
			second := set(2, first)
			s.Refused(mutation(3), servertest.Vars{"at": first}, "CONFLICT", "changed")
			set(3, second)
			set(4, nil)
		}
		s.Refused(`mutation { setWebhook(input: {name: "n", states: ["FAILD"]}) { secret } }`, nil, "BAD_INPUT", "FAILD", "FAILED")
	})
}

func TestListsSortAndFilterRuns(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Do(`mutation { setPool(name: "one", slots: 1) { name } }`, nil, nil)
		s.Apply(`[{name: b, sla: 1ms, tasks: [{name: held, bash: "echo begun; sleep 600", pool: one}]},
			{name: a, tasks: [{name: quick}, {name: outside, external: true, sla: 1ms}, {name: other, external: true}]}]`)
		canceled := s.TriggerDay("b", 3)
		held := s.AwaitTask(canceled, "held", "RUNNING")
		marked := s.TriggerDay("b", 1)
		waiting := s.AwaitTask(marked, "held", "SCHEDULED")
		users := `{ pool(name: "one") { holders { id } waiters { id } } }`
		s.ExpectData(users, `{'pool':{'holders':[{'id':'`+held.ID+`'}],'waiters':[{'id':'`+waiting.ID+`'}]}}`)
		s.AsRole("VIEWER", "a").ExpectData(users, `{'pool':{'holders':[],'waiters':[]}}`)

		var piece struct {
			TaskLog struct{ Times []struct{ Line int } }
		}
		if err := s.Subscribe(`subscription { taskLog(task: `+held.ID+`) { times { line at } } }`, nil).Next(&piece); err != nil {
			t.Fatal(err)
		}
		expectView(t, "the times of the log", piece.TaskLog.Times, "[{0}]")

		open := s.TriggerDay("a", 2)
		outside := s.AwaitTask(open, "outside", "DEFERRED")
		s.Until("three open misses", func() bool { return strings.Contains(s.Ask(`{ slaMisses(where: {open: true}) { totalCount } }`), ":3") })
		s.Do(`mutation($task: ID!) { reportTask(task: $task, state: SUCCESS) }`, servertest.Vars{"task": outside.ID}, nil)
		s.Operate(marked, "markRun", "state: FAILED")
		s.Operate(canceled, "cancelRun", "")
		s.ExpectData(`{ slaMisses(where: {open: false}) { nodes { taskName open } } }`, `{'slaMisses':{'nodes':[{'taskName':'outside','open':false}]}}`)

		names := strings.NewReplacer(canceled.ID, "canceled", marked.ID, "marked", open.ID, "open")
		for query, want := range map[string]string{
			`sortedRuns(by: DAG) { id }`: "open canceled marked",
			`sortedRuns(by: LOGICAL_DATE, page: {descending: true, offset: 1}) { id }`: "open marked",
			`sortedRuns(by: NAME) { id }`:                                                    "marked open canceled",
			`sortedRuns(by: STATE) { id }`:                                                   "canceled marked open",
			`sortedRuns(by: DURATION, page: {descending: true}) { id }`:                      "canceled marked open",
			`sortedRuns(by: DURATION) { id }`:                                                "marked canceled open",
			`sortedRuns(by: STARTED, where: {canceled: false}) { id }`:                       "marked open",
			`sortedRuns(by: STARTED, where: {canceled: true}) { id }`:                        "canceled",
			`sortedTaskInstances(by: DAG) { run { id } }`:                                    "open open open canceled marked",
			`sortedTaskInstances(by: LOGICAL_DATE) { run { id } }`:                           "marked open open open canceled",
			`dag(name: "b") { grid(runs: 1) { runs { id } } }`:                               "canceled",
			`dag(name: "b") { grid(runs: 1, including: ` + marked.ID + `) { runs { id } } }`: "marked",
			`dag(name: "b") { grid(runs: 1, including: ` + open.ID + `) { runs { id } } }`:   "canceled",
		} {
			got := strings.Join(servertest.IDsIn(s.RawAnswer("{"+query+"}")), " ")
			expectView(t, query, names.Replace(strings.ReplaceAll(got, `"`, "")), want)
		}
		s.ExpectData(`{ dag(name: "b") { recentRuns { canceled } calendar(from: "2023-01-01T00:00:00Z", to: "2024-02-01T00:00:00Z") { failed canceled } } }`,
			`{'dag':{'recentRuns':[{'canceled':true},{'canceled':false}],'calendar':[{'failed':1,'canceled':0},{'failed':1,'canceled':1}]}}`)
		s.Refused(`{ sortedRuns(by: DAG, page: {offset: 100001}) { id } }`, nil, "LIMIT_EXCEEDED")
	})
}

func TestATestOfAConnectionStoresNothingAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s := servertest.Start(t, "")
	s.Do(`mutation($uri: String) { setConnection(name: "db", input: {uri: $uri}) { name } }`, servertest.Vars{"uri": url}, nil)
	try := func(input string) string {
		return s.Ask(`mutation { testConnection(name: "db", input: ` + input + `) { ok message } }`)
	}
	expectView(t, "a database", try("null"), `{'testConnection':{'ok':true,'message':'connected, and ran SELECT 1'}}`)
	for input, want := range map[string]string{
		`{schema: "hunter2", password: "hunter2"}`: `'ok':false.*\*\*\*.*does not exist`,
		`{type: "redis"}`:                          `'ok':true.*the password were not tried`,
		`{type: "aws", host: ""}`:                  `'ok':false.*only if it has a host`,
	} {
		if got := try(input); !regexp.MustCompile(want).MatchString(got) || strings.Contains(got, "hunter2") {
			t.Errorf("with %s: got %s, want %s", input, got, want)
		}
	}
	s.ExpectData(`{ connection(name: "db") { type hasPassword } }`, `{'connection':{'type':'postgres','hasPassword':false}}`)
	s.Refused(`mutation { testConnection(name: "none") { ok } }`, nil, "NOT_FOUND")
}

func TestOnlyTheAuthorsOfAWholeFileReadItsError(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := servertest.Start(t, "", func(c *server.Config) { c.Dags = dir })
	write := func(source, awaited string) {
		pgtest.Check(t, os.WriteFile(filepath.Join(dir, "both.yaml"), []byte(source), 0o600))
		s.Until(awaited, func() bool {
			return strings.Contains(s.Ask(`{ dag(name: "ab") { name fileError { message } } }`), awaited)
		})
	}
	write(`[{name: ab, tasks: [{name: t}]}, {name: ac, tasks: [{name: t}]}]`, "'ab'")
	write(`[{name: ab, tasks: [{name: t, upstream: [nowhere]}]}]`, "nowhere")
	for grant, reads := range map[string]bool{"AUTHOR a*": true, "VIEWER *": true, "AUTHOR ab": false, "OPERATOR a*": false} {
		role, dags, _ := strings.Cut(grant, " ")
		caller := s.AsRole(role, dags)
		own, listed := caller.Ask(`{ dag(name: "ab") { fileError { message } } }`), caller.Ask(`{ fileErrors { message } }`)
		if !strings.Contains(own, "message") || strings.Contains(own, "nowhere") != reads || strings.Contains(listed, "message") != reads {
			t.Errorf("%s gets %s and %s", grant, own, listed)
		}
	}
}
