package access_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func heartbeatAs(runner string) string {
	return fmt.Sprintf(`mutation { heartbeat(beat: {runner: %q, boot: "b", executor: "local", slots: 1, draining: false, gone: false}) { seconds } }`, runner)
}

func claimAs(runner string, wait bool) string {
	return fmt.Sprintf(`mutation { claimTries(claim: {runner: %q, boot: "b", key: "", limit: 1, wait: %t, queued: true}) { instanceId token dagName } }`, runner, wait)
}

type claimedTry struct {
	InstanceID     int
	Token, DagName string
}

func (try claimedTry) ref() string {
	return fmt.Sprintf("instanceId: %d, tryNumber: 1", try.InstanceID)
}

func (try claimedTry) succeed() string {
	return `mutation { reportTries(reports: {` + try.ref() + `, started: true, result: {outcome: SUCCEEDED, error: ""}}) { refused } }`
}

func claimOneTry(c servertest.Client, runner string) claimedTry {
	c.T.Helper()
	var data struct{ ClaimTries []claimedTry }
	c.Do(heartbeatAs(runner), nil, nil)
	c.Do(claimAs(runner, true), nil, &data)
	return data.ClaimTries[0]
}

func TestATasksTokenIsForItsOwnTryWhileThatLives(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Do(`mutation { setVariable(name: "v", value: "x") { name } }`, nil, nil)
		s.Apply(`{name: a, tasks: [{name: one, bash: "true"}, {name: two, bash: "true"}]}`)
		s.Trigger("a")
		own, other := claimOneTry(s.Client, "r1"), claimOneTry(s.Client, "r2")
		task := s.As(own.Token)
		uses := func(try claimedTry) []string {
			ref := "try: {" + try.ref() + "}"
			return []string{`readVariable(` + ref + `, name: "v") { value }`, `readConnection(` + ref + `, name: "c") { host }`,
				`readXCom(` + ref + `, query: {task: "one"}) { found }`, `setXCom(` + ref + `, xcom: {key: "k", value: 1})`}
		}
		for i, use := range uses(own) {
			task.Do("mutation {"+use+"}", nil, nil)
			task.Refused("mutation {"+uses(other)[i]+"}", nil, "FORBIDDEN")
		}
		for _, operation := range []string{whoAmI, `{ version }`, `{ __schema { types { name } } }`, `{ dags { totalCount } }`, own.succeed(),
			`mutation { ...more } fragment more on Mutation { setXCom: triggerDag(dag: "a") { id } }`} {
			task.Refused(operation, nil, "FORBIDDEN", "a task's token")
		}
		task.NewBrowser().SignIn(own.Token).Expect(t, 401)
		s.As(strings.Replace(own.Token, fmt.Sprint(own.InstanceID), fmt.Sprint(other.InstanceID), 1)).Refused("mutation {"+uses(other)[0]+"}", nil, "UNAUTHENTICATED")
		s.Do(own.succeed(), nil, nil)
		task.Refused("mutation {"+uses(own)[0]+"}", nil, "UNAUTHENTICATED", "has ended")
	}, servertest.Slots(0))
}

func TestARunnerOfSomeDagsCannotDisturbTheOthers(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: sales, tasks: [{name: t, bash: "true"}]}, {name: hr, tasks: [{name: t, bash: "true"}]}]`)
		general := clientWith(s.Client, "RUNNER *")
		limited, id := s.IssueToken("RUNNER sales")
		s.Trigger("sales")
		theirs := claimOneTry(general, "general")
		limited.Refused(heartbeatAs("general"), nil, "FORBIDDEN")
		limited.Refused(claimAs("general", false), nil, "FORBIDDEN")
		limited.Refused(`mutation { setXCom(try: {`+theirs.ref()+`}, xcom: {key: "k", value: 1}) }`, nil, "FORBIDDEN")
		if answer := limited.RawAnswer(theirs.succeed()); !strings.Contains(answer, "its own") {
			t.Errorf("a report on another runner's try got %s", answer)
		}
		s.AwaitTask(s.Runs("sales")[0], "t", "QUEUED")

		s.AwaitTask(s.Trigger("hr"), "t", "SCHEDULED")
		s.Trigger("sales")
		mine := claimOneTry(limited, "limited")
		if mine.DagName != "sales" {
			t.Errorf("it was given a try of %s", mine.DagName)
		}
		limited.ExpectData(mine.succeed(), `{'reportTries':[{'refused':''}]}`)
		clientWith(s.Client, "RUNNER hr").Refused(heartbeatAs("limited"), nil, "FORBIDDEN")

		waited := make(chan error)
		go func() { waited <- limited.Try(claimAs("limited", true), nil, nil) }()
		limited.Do(claimAs("limited", false), nil, nil)
		s.Do(servertest.RevokeTokenOp, servertest.Vars{"id": id}, nil)
		if err := <-waited; err != nil && !strings.HasPrefix(err.Error(), "UNAUTHENTICATED") {
			t.Errorf("the claim that waited got %v", err)
		}
	}, servertest.Slots(0))
}

func TestADagReadsOnlyTheXComsThatItsAuthorCould(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		expectPrinted(s.Client, "hr", "echo salaries", "salaries")
		const pull = `echo {{ ti.xcom_pull('t', dag_id='hr', include_prior_dates=True) }}`
		author := clientWith(s.Client, "AUTHOR sales_*")
		expectTaskError(author, "sales_a", pull, `could not view DAG "hr"`)
		expectPrinted(clientWith(s.Client, "AUTHOR sales_*", "VIEWER h*"), "sales_b", pull, "salaries")
		expectPrinted(s.Client, "sales_c", pull, "salaries")
		author.Refused(`{ renderTask(dag: "sales_c", task: "t") }`, nil, "BAD_INPUT", "view permission")
		author.Refused(servertest.ApplyDags, servertest.Vars{"source": `{name: sales_d, tasks: [{name: t, trigger_dag: {dag: hr}}]}`}, "FORBIDDEN")
	})
}

func TestAReporterLearnsOnlyTheIDOfItsUpdate(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	reporter := clientWith(s.Client, "REPORTER *")
	reporter.Refused(`mutation { updateDataset(uri: "s3://a") { id ...more } } fragment more on DataUpdate { dataset { uri } }`, nil, "FORBIDDEN", "id alone")
	reported := servertest.IDsIn(reporter.RawAnswer(`mutation { updateDataset(uri: "s3://a") { id } }`))
	if stored := servertest.IDsIn(s.RawAnswer(`{ dataset(uri: "s3://a") { updates { edges { node { id } } } } }`)); len(stored) != 1 || fmt.Sprint(stored) != fmt.Sprint(reported) {
		t.Errorf("it was told %v, and %v are stored", reported, stored)
	}
}

func TestOnlyAdminsHearOfUsersAndSecrets(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	viewer := clientWith(s.Client, "VIEWER *")
	s.Do(`mutation { setUser(name: "ann") { name } setVariable(name: "v", value: "x") { name } setPool(name: "last", slots: 1) { name } }`, nil, nil)
	viewer.ExpectData(`{ auditLog { edges { node { action } } } }`, `{'auditLog':{'edges':[{'node':{'action':'setPool'}}]}}`)
	stream := viewer.Subscribe(`subscription { events(after: "0") { state } }`, nil)
	var data struct{ Events struct{ State string } }
	for data.Events.State != "POOL" {
		if err := stream.Next(&data); err != nil || data.Events.State != "POOL" && data.Events.State != "LEADER" {
			t.Fatalf("a viewer heard of %s (%v)", data.Events.State, err)
		}
	}
}
