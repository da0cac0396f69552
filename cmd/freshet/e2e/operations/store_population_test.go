package operations_test

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/ent/migrate"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// population is what a server held, as its users saw it.
type population struct {
	Token   string
	Cursor  int
	Events  []any
	Answers map[string]any // by query
	Rows    map[string]int // by table
}

const populationDags = `
name: daily
schedule: "@daily"
timezone: Europe/Warsaw
start_date: 2023-07-01
end_date: 2023-07-02
catchup: true
on_success: [{bash: echo called back}]
tasks:
  - {name: flaky, pool: small, retries: 1, retry_delay: 0, bash: 'printf "żółw \0 \xff try {{ ti.try_number }}\n"; test {{ ti.try_number }} = 2'}
  - {name: mapped, upstream: [flaky], expand: {x: [1, two]}, bash: "echo {{ item.x }}", outlets: ["s3://lake/daily"]}
---
{name: consumer, on_datasets: ["s3://lake/daily"], needs: [{dag: daily}], tasks: [{name: t, trigger_dag: {dag: child, wait: true, conf: {n: 1.50}}}]}
---
{name: child, tasks: [{name: t}]}
---
{name: paused, paused: true, on_datasets: ["s3://lake/daily"], tasks: [{name: t}]}
---
{name: waiting, sla: 1ms, needs: [{dataset: "s3://lake/late"}], tasks: [{name: t}]}
---
{name: secrets, tasks: [{name: t, bash: 'echo {{ var.value.password }} {{ conn.db.password }} | rev'}]}
`

var populationQueries = []string{
	`{ dags(first: 10) { edges { node { id name schedule timezone paused version registeredAt versions(first: 5) { edges { node { id version } } }
		pendingUpdates(first: 5) { edges { node { since dataUpdate { id } } } } } } } }`,
	`{ runs(first: 20) { edges { node { id name kind state logicalDate dataIntervalStart dataIntervalEnd startedAt endedAt conf note
		callbacks { occasion state log } inputs(first: 5) { edges { node { kind sourceRun { id } dataUpdate { id } } } } } } } }`,
	`{ taskInstances(first: 30) { edges { node { id taskName mapIndex state tryNumber item rendered log first: log(try: 1)
		xcoms { key value secret } tries { number state startedAt endedAt exitCode error } } } } }`,
	`{ datasets(first: 10) { edges { node { id uri updates(first: 5) { edges { node { id at dataIntervalStart dataIntervalEnd details } } } } } } }`,
	`{ variables { name value secret } connections { name type host login hasPassword } pools { name slots } users { name grants { role dags } } tokens { id name } }`,
	`{ slaMisses(first: 5) { edges { node { id deadline message } } } backfills(first: 5) { edges { node { id state from to } } }
		auditLog(first: 100) { edges { node { id at actor action dagName subject } } } }`,
}

const keyedUpdate = `mutation { updateDataset(uri: "s3://lake/outside", idempotencyKey: "once", details: {rows: 12}) { id } }`

// populate gives a server some of everything, and lets it come to rest.
func populate(s *servertest.Server) (kept population) {
	s.T.Helper()
	var made struct{ CreateToken struct{ Secret string } }
	s.Do(`mutation {
		setPool(name: "small", slots: 1) { name }
		password: setVariable(name: "password", value: "hunter2-variable", secret: true) { name }
		region: setVariable(name: "region", value: "eu") { name }
		setConnection(name: "db", input: {uri: "postgres://me:hunter2-connection@db.example.com/lake"}) { name }
		setUser(name: "viewer@example.com", grants: [{role: VIEWER, dags: "d*"}]) { name }
		createToken(name: "stored", grants: [{role: OPERATOR}]) { secret }
	}`, nil, &made)
	s.Do(keyedUpdate, nil, nil)
	s.Apply(`{name: child, description: its first version, tasks: [{name: t}]}`)
	s.Apply(populationDags)
	s.Succeeded("consumer", 2)
	s.Trigger("waiting")
	s.Trigger("secrets")
	s.Do(`mutation($run: ID!) { setRunNote(run: $run, note: "a note") { id } }`, servertest.Vars{"run": s.Succeeded("secrets", 1)[0].ID}, nil)
	s.Apply(`{name: filled, schedule: "@yearly", start_date: 2020-01-01, end_date: 2020-06-01, tasks: [{name: t}]}`)
	s.Do(`mutation { backfill(dag: "filled", from: "2020-01-01T00:00:00Z", to: "2020-01-01T00:00:00Z", redo: ALL) { dag } }`, nil, nil)
	s.Succeeded("daily", 2)
	s.Until("the callbacks, the backfill and the deadline", func() bool {
		var data json.RawMessage
		s.Do(`{ dag(name: "daily") { runs { edges { node { callbacks { state } } } } } backfills { edges { node { state } } } slaMisses { edges { node { id } } } }`, nil, &data)
		return strings.Count(string(data), "SUCCESS") == 2 && strings.Contains(string(data), "DONE") && strings.Contains(string(data), `"id"`)
	})
	kept = population{Token: made.CreateToken.Secret, Cursor: s.State.Feed.Head(), Answers: map[string]any{}, Rows: countRows(s)}
	kept.Events = replayEvents(s, kept.Cursor)
	for _, query := range populationQueries {
		var answer any
		s.Do(query, nil, &answer)
		kept.Answers[query] = answer
	}
	return kept
}

func replayEvents(s *servertest.Server, count int) (events []any) {
	s.T.Helper()
	stream := s.Subscribe(`subscription { events(after: "0") { cursor kind at state dagName runId taskInstanceId tryNumber datasetUri message } }`, nil)
	defer stream.Close()
	for range count {
		var message struct{ Events any }
		pgtest.Check(s.T, stream.Next(&message))
		events = append(events, message.Events)
	}
	return events
}

// countRows reads every row of every table through ent, which decodes each column.
func countRows(s *servertest.Server) map[string]int {
	s.T.Helper()
	counts, db := map[string]int{}, reflect.ValueOf(s.State.Store.Read).Elem()
	for field, client := range db.Fields() {
		if !field.IsExported() || !client.MethodByName("Query").IsValid() {
			continue
		}
		result := client.MethodByName("Query").Call(nil)[0].MethodByName("All").Call([]reflect.Value{reflect.ValueOf(s.T.Context())})
		if !result[1].IsNil() {
			s.T.Fatalf("read every %s: %v", field.Name, result[1])
		}
		counts[field.Name] = result[0].Len()
	}
	if len(counts) != len(migrate.Tables) {
		s.T.Fatalf("read %d of %d tables", len(counts), len(migrate.Tables))
	}
	return counts
}

// expectIn expects a server to hold all of a population, and to carry on from it.
func (kept population) expectIn(s *servertest.Server) {
	t := s.T
	t.Helper()
	rows := countRows(s)
	for table, want := range kept.Rows {
		if got, exists := rows[table]; exists && got < want {
			t.Errorf("%s has %d rows, and had %d", table, got, want)
		}
	}
	for query, want := range kept.Answers {
		var got any
		s.Do(query, nil, &got)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s\nanswers %v\n    and answered %v", query, got, want)
		}
	}
	if got := replayEvents(s, kept.Cursor); !reflect.DeepEqual(got, kept.Events) {
		t.Errorf("the events are %v\n  and were %v", got, kept.Events)
	}

	operator := s.As(kept.Token)
	old, fresh := operator.Runs("secrets")[0], operator.Trigger("secrets")
	oldID, _ := strconv.Atoi(old.ID)
	if id, _ := strconv.Atoi(fresh.ID); id <= oldID || id>>32 != oldID>>32 {
		t.Errorf("run %s follows run %s", fresh.ID, old.ID)
	}
	if _, xcom := s.Output(s.AwaitTask(fresh, "t", "SUCCESS")); xcom != `"noitcennoc-2retnuh elbairav-2retnuh"` {
		t.Errorf("the secrets read backwards as %s", xcom)
	}
	s.Do(keyedUpdate, nil, nil)
	if got, want := countRows(s)["DataUpdate"], kept.Rows["DataUpdate"]; got != want {
		t.Errorf("after a repeated key there are %d updates, want %d", got, want)
	}
	unpauseDag(s, "paused")
	s.Succeeded("paused", 2)
	s.Update("s3://lake/late", "", "")
	s.Succeeded("waiting", 1)
	s.Succeeded("daily", 2)
}
