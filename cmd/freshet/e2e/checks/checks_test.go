package checks_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/runner"
)

type (
	Server = servertest.Server
	Vars   = servertest.Vars
)

type result struct{ ID, Name, State, Message string }

func summary(results []result) string {
	parts := make([]string, len(results))
	for i, r := range results {
		parts[i] = r.Name + " " + r.State
	}
	return strings.Join(parts, ", ")
}

func expectChecks(c servertest.Client, uri, latest string, history int) {
	c.T.Helper()
	var data struct {
		Dataset struct{ Checks, CheckHistory []result }
	}
	c.Do(`query($uri: String!) { dataset(uri: $uri) { checks { name state } checkHistory { id } } }`, Vars{"uri": uri}, &data)
	if got := summary(data.Dataset.Checks); got != latest || len(data.Dataset.CheckHistory) != history {
		c.T.Errorf("%s has the checks %q and %d results, want %q and %d", uri, got, len(data.Dataset.CheckHistory), latest, history)
	}
}

func touch(t *testing.T, path string) {
	t.Helper()
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
}

const shop = `
- name: load
  owner: sales
  tasks:
    - name: t
      owner: ann
      bash: echo loaded
      outlets: [af://orders, af://lines]
      checks:
        - {name: rows, bash: "test -e %s || { echo no rows; exit 1; }"}
        - {name: tidy, bash: "false", severity: warn, dataset: af://lines}
- {name: use, on_datasets: [af://orders], tasks: [{name: t}]}
- {name: wait, needs: [{dataset: af://orders}], tasks: [{name: t}]}`

func TestAFailedCheckHoldsConsumersBackUntilItPasses(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *Server) {
		fixed := filepath.Join(t.TempDir(), "fixed")
		s.Apply(shop, fixed)
		events := s.Subscribe(`subscription { events(kinds: [CHECK_RESULT], after: "0") { state checkName datasetUri taskName message } }`, nil)
		run, waiting := s.Trigger("load", Vars{"date": "2024-07-01T00:00:00Z"}), s.Trigger("wait", Vars{"date": "2024-07-01T00:00:00Z"})
		s.Await("load", "FAILED")
		task := s.AwaitTask(run, "t", "FAILED")
		servertest.ExpectText(t, "the error", task.Error, "check rows failed: no rows")
		expectChecks(s.Client, "af://orders", "rows FAILED", 1)
		expectChecks(s.Client, "af://lines", "rows FAILED, tidy WARNED", 2)
		s.ExpectUpdates("af://orders", 0)
		s.ExpectData(`{ failingChecks { name dataset { uri checkState } } }`, `{'failingChecks': [{'name': 'rows', 'dataset': {'uri': 'af://lines', 'checkState': 'FAILED'}},
			{'name': 'rows', 'dataset': {'uri': 'af://orders', 'checkState': 'FAILED'}}, {'name': 'tidy', 'dataset': {'uri': 'af://lines', 'checkState': 'FAILED'}}]}`)
		var first json.RawMessage
		if err := events.Next(&first); err != nil {
			t.Fatal(err)
		}
		servertest.ExpectText(t, "the first event", string(first),
			`{"events":{"state":"FAILED","checkName":"rows","datasetUri":"af://orders","taskName":"t","message":"check rows failed: no rows"}}`)

		var answer struct {
			Why []struct {
				Kind, CheckName, DatasetURI, Owner, Message string
				Root                                        bool
				Depth                                       int
				Parent                                      *int
			}
		}
		s.Do(`query($id: ID!) { why(id: $id) { kind checkName datasetUri owner message root depth parent } }`, Vars{"id": waiting.ID}, &answer)
		var roots []string
		for _, why := range answer.Why {
			if why.Root {
				roots = append(roots, fmt.Sprint(answer.Why[*why.Parent].Kind, " ", why.Kind, " ", why.CheckName, " ", why.DatasetURI, " ", why.Owner, ": ", why.Message))
			}
		}
		servertest.ExpectText(t, "the roots", roots,
			"[TASK_FAILED CHECK_FAILED rows af://orders ann: check rows failed on af://orders (no rows): fix the data or the check, and clear task t]")

		touch(t, fixed)
		s.Restart()
		s.Operate(run, "clear", "")
		s.Succeeded("use", 1)
		expectChecks(s.Client, "af://orders", "rows PASSED", 2)
		servertest.ExpectText(t, "the result", s.ResultOf(run, "t"), "loaded")
		s.ExpectData(`{ node(id: `+task.ID+`) { ... on TaskInstance { first: checks(try: 1) { state uri } checks { state } } } }`,
			`{'node': {'first': [{'state': 'FAILED', 'uri': 'af://lines'}, {'state': 'FAILED', 'uri': 'af://orders'}, {'state': 'WARNED', 'uri': 'af://lines'}],
			'checks': [{'state': 'WARNED'}, {'state': 'PASSED'}, {'state': 'PASSED'}]}}`)

		// A check that its task has lost leaves the dataset, and keeps its history.
		s.Apply(`{name: load, tasks: [{name: t, bash: "true", outlets: [af://lines], checks: [{name: rows, bash: "true"}]}]}`)
		expectChecks(s.Client, "af://lines", "rows PASSED", 4)
		expectChecks(s.Client, "af://orders", "", 2)
	})
}

func TestResultsFollowJoinsAndSplitsAndGoWithTheirRuns(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *Server) {
		s.Apply(`
- {name: a, tasks: [{name: t, outlets: [af://a], checks: [{name: one, bash: "true"}, {name: both, bash: "false", severity: warn}]}]}
- {name: b, tasks: [{name: t, outlets: [af://b], checks: [{name: both, bash: "true"}]}]}`)
		for day := range 4 {
			s.Trigger("a", Vars{"date": fmt.Sprintf("2020-01-0%dT00:00:00Z", day+1)})
		}
		s.Succeeded("a", 4)
		s.Trigger("b")
		s.Succeeded("b", 1)
		s.Apply(`{dataset: af://a, aliases: [af://b]}`)
		// Each task has its own check called both, so the pass of one does not hide the warning of the other.
		expectChecks(s.Client, "af://b", "both WARNED, both PASSED, one PASSED", 9)
		s.ExpectData(`{ failingChecks { name } }`, `{'failingChecks': [{'name': 'both'}]}`)
		s.Apply(`{dataset: af://a}`)
		expectChecks(s.Client, "af://a", "both WARNED, one PASSED", 8)
		expectChecks(s.Client, "af://b", "both PASSED", 1)

		seen, vars := map[string]bool{}, Vars{}
		for range 3 {
			var page struct {
				Dataset struct{ CheckHistory []result }
			}
			s.Do(`query($after: ID) { dataset(uri: "af://a") { checkHistory(first: 3, after: $after) { id } } }`, vars, &page)
			for _, r := range page.Dataset.CheckHistory {
				seen[r.ID], vars["after"] = true, r.ID
			}
		}
		servertest.ExpectText(t, "the results on three pages", len(seen), "8")

		s.Do(`mutation($at: Time) { prune(runsBefore: $at) { runs } }`, Vars{"at": time.Now()}, nil)
		left := len(s.Runs("a"))
		if left == 4 {
			t.Fatal("no run was pruned")
		}
		var data struct {
			Dataset struct{ CheckHistory []result }
		}
		s.Do(`{ dataset(uri: "af://a") { checkHistory { id } } }`, nil, &data)
		servertest.ExpectText(t, "the results that are left", len(data.Dataset.CheckHistory), fmt.Sprint(2*left))
	})
}

func TestOneItemThatFailsIsNotHiddenByOthers(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *Server) {
		fixed := filepath.Join(t.TempDir(), "fixed")
		s.Apply(`{name: d, max_active_tasks: 1, tasks: [{name: t, expand: {n: [0, 1, 2]}, outlets: [af://t], checks: [{name: c, bash: "test {{ item.n }} != 0 -o -e %s"}]}]}`, fixed)
		run := s.Trigger("d")
		s.Await("d", "FAILED")
		expectChecks(s.Client, "af://t", "c FAILED", 3)
		s.ExpectUpdates("af://t", 0)
		touch(t, fixed)
		s.Operate(run, "clear", `tasks: ["t"], mapIndexes: [0]`)
		s.Succeeded("d", 1)
		expectChecks(s.Client, "af://t", "c PASSED", 4)
		s.ExpectUpdates("af://t", 1)
	})
}

func TestResultsComeFromRemoteAndConfinedTasksAndAreHiddenWithThem(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.AsRole("AUTHOR", "own_*").Apply(`{name: own_load, tasks: [{name: t, bash: "true", outlets: [af://shared], checks: [{name: confined, bash: "true"}]}]}`)
	s.Trigger("own_load")
	s.Succeeded("own_load", 1)
	s.Config.Slots = 0
	s.Restart()
	servertest.JoinRunner(t, s, nil, runner.Config{Slots: 1})
	s.Apply(`{name: other, tasks: [{name: t, checks: [{name: remote, bash: "false", dataset: af://shared}]}]}`)
	s.Trigger("other")
	s.Await("other", "FAILED")
	expectChecks(s.Client, "af://shared", "remote FAILED, confined PASSED", 2)
	viewer := s.AsRole("VIEWER", "own_*")
	expectChecks(viewer, "af://shared", "confined PASSED", 1)
	viewer.ExpectData(`{ failingChecks { name } }`, `{'failingChecks': []}`)
}

func TestAWebhookGivesTheErrorTheOwnerTheCheckAndALink(t *testing.T) {
	t.Parallel()
	s, inbox := servertest.Start(t, ""), servertest.NewInbox(t)
	s.Do(servertest.SetWebhook, servertest.WebhookInput(Vars{"url": inbox.URL, "states": []string{"FAILED"}}), nil)
	s.Apply(shop, "/no/such/file")
	run := s.Trigger("load")
	task := s.AwaitTask(run, "t", "FAILED")
	ofTask := "load/t " + run.Name + ": check rows failed: no rows (owner: ann) " + s.URL + "/tasks/" + task.ID
	letter := inbox.Expect("FAILED af://orders " + ofTask)
	var body struct{ CheckName, Owner, URL string }
	if err := json.Unmarshal(letter.Body, &body); err != nil {
		t.Fatal(err)
	}
	servertest.ExpectText(t, "the fields", body, "{rows ann "+s.URL+"/tasks/"+task.ID+"}")
	inbox.Expect("FAILED af://lines "+ofTask, "FAILED "+ofTask,
		"FAILED load "+run.Name+": task t failed: check rows failed: no rows (owner: sales) "+s.URL+"/runs/"+run.ID)
}
