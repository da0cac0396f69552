package servertest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
)

// hiddenMark is in every name and value of the DAGs that a viewer of open_* may not see. They are tied to the open ones in every way.
const hiddenMark = "zq~"

const twoTeams = `
- {name: open_source, owner: sales, tasks: [{name: make, bash: echo open, outlets: ["s3://from-open"]}]}
- {name: open_child, tasks: [{name: t}]}
- {name: open_reader, on_datasets: ["s3://from-hidden"], tasks: [{name: read, bash: echo read}]}
- {name: open_starved, on_datasets: ["s3://from-hidden", "s3://never"], freshness: [{dataset: "s3://never", max_age: 1ms}], tasks: [{name: t}]}
- {name: open_needy, needs: [{dataset: "s3://never"}], sla: 1ms, tasks: [{name: t}]}
- name: zq_main
  renamed_from: former_main
  owner: zq_owner
  description: zq~
  tags: [zq_tag]
  on_datasets: ["s3://from-open"]
  on_success: [{bash: echo zq~}]
  tasks:
    - {name: zq_make, bash: "echo zq~ $OPENLINEAGE_PARENT_ID", outlets: ["s3://from-hidden", "s3://zq_private"],
       checks: [{name: zq_check, bash: "echo zq~; false", severity: warn}]}
    - {name: zq_start, trigger_dag: {dag: open_child}}
- name: zq_stuck
  schedule: "@daily"
  start_date: 2020-01-01
  end_date: 2020-01-02
  sla: 1ms
  freshness: [{dataset: "s3://from-open", max_age: 1ms}]
  tasks:
    - {name: zq_outside, external: true, outlets: ["s3://never"]}
    - {name: zq_gate, approval: {message: zq~}}
    - {name: zq_wait, wait_for: {dag: open_source}}
    - {name: zq_need, needs: [{dag: open_needy}]}
    - {name: zq_held, bash: "echo zq~ {{ ds }}; sleep 600", pool: one}
- {name: open_queued, tasks: [{name: t, bash: "true", pool: one}]}
- {name: OPEN_zq, tasks: [{name: t}]}
- {name: openXzq, tasks: [{name: t}]}`

// WithBrokenFile gives a server a DAG folder with an error in it.
func WithBrokenFile(t *testing.T) func(*server.Config) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "zq_broken.yaml"), []byte("{name: zq_broken, tasks: 1}"), 0o600); err != nil {
		t.Fatal(err)
	}
	return func(c *server.Config) { c.Dags = dir }
}

// IDsIn lists the IDs in an answer.
func IDsIn(text string) (ids []string) {
	for _, match := range regexp.MustCompile(`"id":("\d+")`).FindAllStringSubmatch(text, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

// BuildTwoTeams runs twoTeams, and returns samples that aim at its hidden part first and its open part next.
func (s *Server) BuildTwoTeams() Samples {
	s.Do(`mutation { setPool(name: "one", slots: 1) { name } setVariable(name: "zq_v", value: "zq~", dags: ["zq_*"]) { name }
		setConnection(name: "zq_c", input: {host: "zq~", dags: ["zq_*"]}) { name } setUser(name: "zq_user") { name }
		setUserGroup(name: "zq_group", grants: [{role: VIEWER}]) { name } }`, nil, nil)
	_, tokenID := s.IssueToken("VIEWER zq_*")
	s.Apply(twoTeams)
	stuck := s.Trigger("zq_stuck", Vars{"conf": Vars{"zq_key": hiddenMark}})
	outside, held := s.AwaitTask(stuck, "zq_outside", "DEFERRED"), s.AwaitTask(stuck, "zq_held", "RUNNING")
	s.AwaitTask(stuck, "zq_gate", "DEFERRED")
	source, needy, queued := s.Trigger("open_source"), s.Trigger("open_needy"), s.Trigger("open_queued")
	s.AwaitTask(queued, "t", "SCHEDULED")
	main, reader, child := s.Succeeded("zq_main", 1)[0], s.Succeeded("open_reader", 1)[0], s.Succeeded("open_child", 1)[0]
	backfills := s.RawAnswer(`mutation { setRunNote(run: ` + main.ID + `, note: "zq~") { name }
		backfill(dag: "zq_stuck", from: "2020-01-01T00:00:00Z", to: "2020-01-01T00:00:00Z", conf: {zq_key: 1}) { backfill { id } } }`)
	_, printed := s.Output(s.AwaitTask(main, "zq_make", "SUCCESS"))
	parent := strings.Trim(printed[strings.LastIndex(printed, "/")+1:], `"`)
	const jobRun = "0190a000-0000-7000-8000-000000000001"
	s.Do(`mutation($event: JSON!) { reportLineage(events: [$event]) { accepted } }`, Vars{"event": json.RawMessage(`{
		"eventType": "COMPLETE", "eventTime": "2024-01-01T00:00:00Z", "producer": "https://example.com", "schemaURL": "https://example.com",
		"job": {"namespace": "spark", "name": "zq_job"},
		"run": {"runId": "` + jobRun + `", "facets": {"parent": {"job": {"namespace": "freshet", "name": "zq_main.zq_make"}, "run": {"runId": "` + parent + `"}}}},
		"inputs": [{"namespace": "s3://from-open", "name": "/"}, {"namespace": "s3", "name": "from-open"}],
		"outputs": [{"namespace": "s3", "name": "zq_private", "facets": {"columnLineage": {"fields": {"zq_column": {"inputFields": [{"namespace": "s3", "name": "from-open", "field": "a"}]}}}}}]}`)}, nil)
	s.Until("the misses and the file's error", func() bool {
		text := s.RawAnswer(`{ fileErrors { file } slaMisses { edges { node { dag { name } blockingTasks } } } }`)
		return strings.Contains(text, "zq_broken") && strings.Contains(text, `"open_starved"},"blockingTasks":["zq_stuck`)
	})
	page := func(field, inner string) string { return field + " { edges { node { id " + inner + " } } } " }
	all := IDsIn(s.RawAnswer("{" + page("dags", page("versions(first: 2)", page("tasks(first: 2)", ""))+page("dependencies", "")+page("pendingUpdates", "")) +
		page("runs", page("inputs", "")) + page("datasets", page("updates", "")) + page("taskInstances", "") + page("slaMisses(first: 8)", "") + page("backfills", "") + page("auditLog", "") + "}"))
	dagIDs := IDsIn(s.RawAnswer(`{ a: dag(name: "zq_main") { id } b: dag(name: "open_starved") { id } c: dag(name: "open_source") { id } }`))
	subjects := append([]string{stuck.ID, held.ID, source.ID, needy.ID, queued.ID, reader.ID, child.ID}, dagIDs...)
	refs := []string{`{dag: "zq_main"}`, `{dag: "open_source"}`, `{dag: "open_reader"}`, `{dataset: "s3://from-open"}`, `{dataset: "s3://zq_private"}`, `{job: "spark/zq_job"}`}
	try := []string{`{instanceId: ` + held.ID + `, tryNumber: 1}`}
	return Samples{
		"String": {`"x"`}, "Int": {"1"}, "Int64": {"1"}, "Boolean": {"false"}, "JSON": {"{}"}, "Decisions": {"{}"}, "HistoryQuery": {`{of: "RUNS"}`}, "Time": {`"2020-01-01T00:00:00Z"`},
		"calendar.to": {`"2020-06-01T00:00:00Z"`}, "intervals.to": {`"2020-01-03T00:00:00Z"`}, "LineageRef": refs, "TryRefInput": try, "state": {"SUCCESS"},
		"dag": {`"zq_stuck"`, `"open_source"`}, "dag.name": {`"zq_main"`, `"open_source"`}, "dagDependencies.dag": {"null", `"zq_main"`, `"open_source"`},
		"run": {stuck.ID, main.ID, reader.ID, child.ID}, "task:ID": {outside.ID}, "task": {`"zq_held"`, `"make"`}, "tasks": {`["zq_held"]`},
		"id": subjects, "impact.id": subjects, "cancelBackfill.id": IDsIn(backfills), "revokeToken.id": {tokenID}, "ids": {"[" + strings.Join(all, ",") + "]"},
		"uri": {`"s3://zq_private"`, `"s3://from-hidden"`}, "dataset": {`"s3://zq_private"`, `"s3://from-open"`}, "schedule": {`"@daily"`},
		"task.name": {`"zq_held"`, `"make"`}, "job.name": {`"spark/zq_job"`}, "runId": {strconv.Quote(jobRun)}, "variable.name": {`"zq_v"`}, "connection.name": {`"zq_c"`},
		"pool.name":       {`"one"`},
		"RunSort":         {"DAG"},
		"renamedDag.name": {`"former_main"`}, "approvals.dag": {"null", `"zq_stuck"`}, "daysOff.year": {"2027"},
		"search.text":    {`"z"`, `"owner"`},
		"lineage.asOf":   {"null", `"2999-01-01T00:00:00Z"`},
		"diffDags.files": {`{source: "{name: zq_main, tasks: [{name: t}]}"}`, `{source: "{name: open_source, tasks: [{name: t}]}"}`},
		"DagInput":       {`{name: "zq_main", tasks: {name: "t"}}`}, "source": {`"{name: zq_main, tasks: [{name: t}]}"`}, "instanceId": {held.ID},
	}
}
