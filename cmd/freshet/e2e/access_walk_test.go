package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// hiddenMark is in every name and value of the DAGs that a viewer of open_* may not see. They are tied to the open ones in every way.
const hiddenMark = "zq~"

var hiddenText = regexp.MustCompile(`(?i)zq[_~]|OPEN_zq|openXzq`)

const twoTeams = `
- {name: open_source, owner: sales, tasks: [{name: make, bash: echo open, outlets: ["s3://from-open"]}]}
- {name: open_child, tasks: [{name: t}]}
- {name: open_reader, on_datasets: ["s3://from-hidden"], tasks: [{name: read, bash: echo read}]}
- {name: open_starved, on_datasets: ["s3://from-hidden", "s3://never"], freshness: [{dataset: "s3://never", max_age: 1ms}], tasks: [{name: t}]}
- {name: open_needy, needs: [{dataset: "s3://never"}], sla: 1ms, tasks: [{name: t}]}
- name: zq_main
  owner: zq_owner
  description: zq~
  tags: [zq_tag]
  on_datasets: ["s3://from-open"]
  on_success: [{bash: echo zq~}]
  tasks:
    - {name: zq_make, bash: "echo zq~ $OPENLINEAGE_PARENT_ID", outlets: ["s3://from-hidden", "s3://zq_private"]}
    - {name: zq_start, trigger_dag: {dag: open_child}}
- name: zq_stuck
  schedule: "@daily"
  start_date: 2020-01-01
  end_date: 2020-01-02
  sla: 1ms
  freshness: [{dataset: "s3://from-open", max_age: 1ms}]
  tasks:
    - {name: zq_outside, external: true, outlets: ["s3://never"]}
    - {name: zq_wait, wait_for: {dag: open_source}}
    - {name: zq_need, needs: [{dag: open_needy}]}
    - {name: zq_held, bash: "echo zq~ {{ ds }}; sleep 600", pool: one}
- {name: open_queued, tasks: [{name: t, bash: "true", pool: one}]}
- {name: OPEN_zq, tasks: [{name: t}]}
- {name: openXzq, tasks: [{name: t}]}`

// withBrokenFile gives a server a DAG folder with an error in it.
func withBrokenFile(t *testing.T) func(*server.Config) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "zq_broken.yaml"), []byte("{name: zq_broken, tasks: 1}"), 0o600); err != nil {
		t.Fatal(err)
	}
	return func(c *server.Config) { c.Dags = dir }
}

func idsIn(text string) (ids []string) {
	for _, match := range regexp.MustCompile(`"id":("\d+")`).FindAllStringSubmatch(text, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

// buildTwoTeams runs twoTeams, and returns samples that aim at its hidden part first and its open part next.
func buildTwoTeams(s *servertest.Server) samples {
	s.Do(`mutation { setPool(name: "one", slots: 1) { name } setVariable(name: "zq_v", value: "zq~", dags: ["zq_*"]) { name }
		setConnection(name: "zq_c", input: {host: "zq~", dags: ["zq_*"]}) { name } setUser(name: "zq_user") { name } }`, nil, nil)
	_, tokenID := issueToken(s.Client, "VIEWER zq_*")
	s.Apply(twoTeams)
	stuck := s.Trigger("zq_stuck", servertest.Vars{"conf": servertest.Vars{"zq_key": hiddenMark}})
	outside, held := s.AwaitTask(stuck, "zq_outside", "DEFERRED"), s.AwaitTask(stuck, "zq_held", "RUNNING")
	source, needy, queued := s.Trigger("open_source"), s.Trigger("open_needy"), s.Trigger("open_queued")
	s.AwaitTask(queued, "t", "SCHEDULED")
	main, reader, child := s.Succeeded("zq_main", 1)[0], s.Succeeded("open_reader", 1)[0], s.Succeeded("open_child", 1)[0]
	backfills := rawAnswer(s.Client, `mutation { setRunNote(run: `+main.ID+`, note: "zq~") { name }
		backfill(dag: "zq_stuck", from: "2020-01-01T00:00:00Z", to: "2020-01-01T00:00:00Z", conf: {zq_key: 1}) { backfill { id } } }`)
	_, printed := s.Output(s.AwaitTask(main, "zq_make", "SUCCESS"))
	parent := strings.Trim(printed[strings.LastIndex(printed, "/")+1:], `"`)
	const jobRun = "0190a000-0000-7000-8000-000000000001"
	s.Do(`mutation($event: JSON!) { reportLineage(events: [$event]) { accepted } }`, servertest.Vars{"event": json.RawMessage(`{
		"eventType": "COMPLETE", "eventTime": "2024-01-01T00:00:00Z", "producer": "https://example.com", "schemaURL": "https://example.com",
		"job": {"namespace": "spark", "name": "zq_job"},
		"run": {"runId": "` + jobRun + `", "facets": {"parent": {"job": {"namespace": "freshet", "name": "zq_main.zq_make"}, "run": {"runId": "` + parent + `"}}}},
		"inputs": [{"namespace": "s3://from-open", "name": "/"}, {"namespace": "s3", "name": "from-open"}],
		"outputs": [{"namespace": "s3", "name": "zq_private", "facets": {"columnLineage": {"fields": {"zq_column": {"inputFields": [{"namespace": "s3", "name": "from-open", "field": "a"}]}}}}}]}`)}, nil)
	s.Until("the misses and the file's error", func() bool {
		text := rawAnswer(s.Client, `{ fileErrors { file } slaMisses { edges { node { dag { name } blockingTasks } } } }`)
		return strings.Contains(text, "zq_broken") && strings.Contains(text, `"open_starved"},"blockingTasks":["zq_stuck`)
	})
	page := func(field, inner string) string { return field + " { edges { node { id " + inner + " } } } " }
	all := idsIn(rawAnswer(s.Client, "{"+page("dags", page("versions(first: 2)", page("tasks(first: 2)", ""))+page("dependencies", "")+page("pendingUpdates", ""))+
		page("runs", page("inputs", ""))+page("datasets", page("updates", ""))+page("taskInstances", "")+page("slaMisses(first: 8)", "")+page("backfills", "")+page("auditLog", "")+"}"))
	dagIDs := idsIn(rawAnswer(s.Client, `{ a: dag(name: "zq_main") { id } b: dag(name: "open_starved") { id } c: dag(name: "open_source") { id } }`))
	subjects := append([]string{stuck.ID, held.ID, source.ID, needy.ID, queued.ID, reader.ID, child.ID}, dagIDs...)
	refs := []string{`{dag: "zq_main"}`, `{dag: "open_source"}`, `{dag: "open_reader"}`, `{dataset: "s3://from-open"}`, `{dataset: "s3://zq_private"}`, `{job: "spark/zq_job"}`}
	try := []string{`{instanceId: ` + held.ID + `, tryNumber: 1}`}
	return samples{
		"String": {`"x"`}, "Int": {"1"}, "Int64": {"1"}, "Boolean": {"false"}, "JSON": {"{}"}, "Decisions": {"{}"}, "Time": {`"2020-01-01T00:00:00Z"`},
		"calendar.to": {`"2020-06-01T00:00:00Z"`}, "LineageRef": refs, "TryRefInput": try, "state": {"SUCCESS"},
		"dag": {`"zq_stuck"`, `"open_source"`}, "dag.name": {`"zq_main"`, `"open_source"`}, "dagDependencies.dag": {"null", `"zq_main"`, `"open_source"`},
		"run": {stuck.ID, main.ID, reader.ID, child.ID}, "task:ID": {outside.ID}, "task": {`"zq_held"`, `"make"`}, "tasks": {`["zq_held"]`},
		"id": subjects, "impact.id": subjects, "cancelBackfill.id": idsIn(backfills), "revokeToken.id": {tokenID}, "ids": {"[" + strings.Join(all, ",") + "]"},
		"uri": {`"s3://zq_private"`, `"s3://from-hidden"`}, "dataset": {`"s3://zq_private"`, `"s3://from-open"`}, "schedule": {`"@daily"`},
		"task.name": {`"zq_held"`, `"make"`}, "job.name": {`"spark/zq_job"`}, "runId": {strconv.Quote(jobRun)}, "variable.name": {`"zq_v"`}, "connection.name": {`"zq_c"`},
		"DagInput": {`{name: "zq_main", tasks: {name: "t"}}`}, "source": {`"{name: zq_main, tasks: [{name: t}]}"`}, "instanceId": {held.ID},
	}
}

// rolesFor says who besides an admin may use a field. One that is not here is for viewers if it reads, and for admins if it writes.
var rolesFor = map[string]string{
	"me": "anyone", "version": "anyone",

	"users": "", "tokens": "", "webhooks": "", "lineageDelivery": "",
	"variables": "AUTHOR", "variable": "AUTHOR", "connections": "AUTHOR", "connection": "AUTHOR",
	"registerDag": "AUTHOR", "applyDags": "AUTHOR", "applyDagFiles": "AUTHOR", "deleteDag": "AUTHOR",

	"triggerDag": operators, "clear": operators, "markTasks": operators, "markRun": operators, "cancelRun": operators, "setRunNote": operators,
	"pauseDag": operators, "unpauseDag": operators, "backfill": operators, "cancelBackfill": operators,
	"updateDataset": operators + " REPORTER", "reportTask": operators + " REPORTER", "reportLineage": "REPORTER",

	"heartbeat": "RUNNER", "claimTries": "RUNNER", "reportTries": "RUNNER", "orders": "RUNNER",
	"readXCom": "RUNNER", "readVariable": "RUNNER", "readConnection": "RUNNER", "setXCom": "RUNNER",
}

const operators = "OPERATOR AUTHOR"

func TestEveryFieldRefusesACallerWithoutTheRight(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", withBrokenFile(t))
	known, schema := buildTwoTeams(s), introspect(s.Client)
	callers := map[string]servertest.Client{}
	for _, role := range schema["Role"].EnumValues {
		callers[role.Name] = clientWith(s.Client, role.Name+" *")
	}
	callers["ADMIN"] = clientWith(s.Client, "ADMIN open_*")
	before := rawAnswer(s.Client, `{ auditLog { totalCount } }`)
	for _, root := range []string{"Query", "Mutation", "Subscription"} {
		for _, field := range schema[root].Fields {
			allowed, listed := rolesFor[field.Name]
			if !listed && root != "Mutation" {
				allowed = "VIEWER " + operators
			}
			// An admin of other DAGs may call these, and is shown or given nothing hidden: other tests hold that.
			if root != "Mutation" && allowed != "" || slices.Contains([]string{"heartbeat", "claimTries", "reportTries"}, field.Name) {
				allowed += " ADMIN"
			}
			selection := schema.selections(schema.named(field.Type), 0, known)[0]
			if field.Name == "updateDataset" {
				selection = "{ id }"
			}
			operation := fmt.Sprintf("%s { %s %s }", strings.ToLower(root), schema.calls(field, known)[0], selection)
			for role, caller := range callers {
				if strings.Contains(allowed, role) || strings.Contains(allowed, "anyone") {
					continue
				}
				stream := caller.Subscribe(operation, nil)
				if err := stream.Next(nil); err == nil || !strings.HasPrefix(err.Error(), "FORBIDDEN") {
					t.Errorf("%s: %.150s got %v", role, operation, err)
				}
				stream.Close()
			}
		}
	}
	if after := rawAnswer(s.Client, `{ auditLog { totalCount } }`); after != before {
		t.Errorf("refused operations changed the audit log from %s to %s", before, after)
	}
}

func TestNoPathShowsAHiddenDag(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		known, schema := buildTwoTeams(s), introspect(s.Client)
		viewer := clientWith(s.Client, "AUTHOR open_*")
		literals, broken := regexp.MustCompile(`"[^"]*"`), regexp.MustCompile(`"code":"(INTERNAL|LIMIT_EXCEEDED|GRAPHQL_\w+)"|null which the schema`)
		// Only these have nothing of any DAG to show, even to an admin.
		blind := []string{"eventCursor", "leader", "lineageDelivery", "me", "pools", "previewSchedule", "version", "webhooks", "activity"}
		for _, field := range schema["Query"].Fields {
			if field.Name == "node" { // nodes covers the other types
				field.Type = schema["DagRun"]
			}
			revealing, leaks := slices.Contains(blind, field.Name), 0
			for _, call := range schema.calls(field, known) {
				for _, selection := range schema.selections(schema.named(field.Type), 2, known) {
					if field.Name == "node" {
						selection = "{ ... on DagRun" + selection + " }"
					}
					query := "{ " + call + selection + " }"
					shows := func(answer string) bool {
						for _, literal := range literals.FindAllString(call, -1) { // the caller's own words may come back
							if hiddenText.MatchString(literal) {
								answer = strings.ReplaceAll(answer, strings.Trim(literal, `"`), "")
							}
						}
						return hiddenText.MatchString(answer)
					}
					revealing = revealing || shows(rawAnswer(s.Client, query))
					if answer := rawAnswer(viewer, query); shows(answer) || broken.MatchString(answer) {
						leaks++
						if leaks <= 3 {
							t.Errorf("%.80s %s\nshows %s", call, selection, regexp.MustCompile(`.{0,150}(`+hiddenText.String()+`|`+broken.String()+`).{0,60}`).FindString(answer))
						}
					}
				}
			}
			if !revealing {
				t.Errorf("%s shows an admin nothing hidden either, so this proves nothing: give buildTwoTeams data or samples for it", field.Name)
			}
		}

		expectData(viewer, `{ dags { totalCount } runs { totalCount } taskInstances(where: {hasRunWith: {hasDagWith: {name: "zq_main"}}}) { totalCount }
			backfills { totalCount } open: dataset(uri: "s3://from-open") { dependencies { totalCount } }
			hidden: dataset(uri: "s3://from-hidden") { lastUpdate { taskName run { name } } updates { totalCount } } }`,
			`{'dags':{'totalCount':6},'runs':{'totalCount':5},'taskInstances':{'totalCount':0},'backfills':{'totalCount':0},`+
				`'open':{'dependencies':{'totalCount':1}},'hidden':{'lastUpdate':{'taskName':'','run':null},'updates':{'totalCount':1}}}`)
		// A filter reads past the guard, so it may look only at what the row itself belongs to.
		for _, input := range schema {
			for _, field := range input.InputFields {
				if strings.HasSuffix(input.Name, "WhereInput") && strings.HasPrefix(field.Name, "has") && !regexp.MustCompile(`^has(Dag|Run)(With)?$`).MatchString(field.Name) {
					t.Errorf("%s.%s could tell of hidden rows", input.Name, field.Name)
				}
			}
		}

		viewer.Apply(`{name: open_last, tasks: [{name: t}]}`)
		stream := viewer.Subscribe(`subscription { events(after: "0") { `+schema.leaves(schema["Event"], known)+`} }`, nil)
		for event := json.RawMessage(nil); !strings.Contains(string(event), "open_last"); {
			if err := stream.Next(&event); err != nil || hiddenText.Match(event) {
				t.Fatalf("the feed shows %s (%v)", event, err)
			}
		}
		if err := viewer.Subscribe(`subscription { taskLog(task: `+known["instanceId"][0]+`) { text } }`, nil).Next(nil); err == nil || !strings.HasPrefix(err.Error(), "NOT_FOUND") {
			t.Errorf("a hidden task's log gives %v", err)
		}

		apply := func(source string) string {
			return `mutation { applyDags(source: ` + strconv.Quote(source) + `, dryRun: true) { warnings { dagName message } } }`
		}
		for _, mutation := range []string{
			apply(`{name: open_source, tasks: [{name: t}]}`),
			apply(`{name: open_source, on_datasets: ["s3://from-hidden"], tasks: [{name: make, outlets: ["s3://from-open"]}]}`),
			`mutation { clear(run: ` + s.Runs("open_source")[0].ID + `, acrossDags: true, dryRun: true) { taskInstances { taskName } } }`,
			`mutation { deleteDag(dag: "open_needy") { dagName message } }`,
		} {
			if answer := rawAnswer(viewer, mutation); hiddenText.MatchString(answer) || !strings.Contains(answer, "hidden DAG") && !strings.Contains(answer, "FORBIDDEN") {
				t.Errorf("%s\nshows %s", mutation, answer)
			}
		}
	}, withBrokenFile(t))
}
