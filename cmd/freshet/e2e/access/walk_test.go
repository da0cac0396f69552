package access_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

var hiddenText = regexp.MustCompile(`(?i)zq[_~]|OPEN_zq|openXzq`)

// rolesFor says who besides an admin may use a field. One that is not here is for viewers if it reads, and for admins if it writes.
var rolesFor = map[string]string{
	"me": "anyone", "version": "anyone",

	"users": "", "userGroups": "", "tokens": "", "webhooks": "", "lineageDelivery": "",
	"variables": "AUTHOR", "variable": "AUTHOR", "connections": "AUTHOR", "connection": "AUTHOR",
	"registerDag": "AUTHOR", "applyDags": "AUTHOR", "applyDagFiles": "AUTHOR", "deleteDag": "AUTHOR", "diffDags": "AUTHOR",
	"describeDataset": "AUTHOR", "deleteDatasetDescription": "AUTHOR", "removeDatasetAlias": "AUTHOR",

	"triggerDag": operators, "clear": operators, "markTasks": operators, "markRun": operators, "cancelRun": operators, "setRunNote": operators,
	"pauseDag": operators, "unpauseDag": operators, "backfill": operators, "cancelBackfill": operators, "refreshDataset": operators,
	"answerApproval": operators, "retireCheck": operators,
	"updateDataset": operators + " REPORTER", "reportTask": operators + " REPORTER", "reportLineage": "REPORTER",

	"heartbeat": "RUNNER", "claimTries": "RUNNER", "reportTries": "RUNNER", "orders": "RUNNER",
	"readXCom": "RUNNER", "readVariable": "RUNNER", "readConnection": "RUNNER", "setXCom": "RUNNER",
	"readHistory": "RUNNER", "writeVariable": "RUNNER", "startRun": "RUNNER",
}

const operators = "OPERATOR AUTHOR"

func TestEveryFieldRefusesACallerWithoutTheRight(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.WithBrokenFile(t))
	known, schema := s.BuildTwoTeams(), s.Introspect()
	callers := map[string]servertest.Client{}
	for _, role := range schema["Role"].EnumValues {
		callers[role.Name] = clientWith(s.Client, role.Name+" *")
	}
	callers["ADMIN"] = clientWith(s.Client, "ADMIN open_*")
	before := s.RawAnswer(`{ auditLog { totalCount } }`)
	for _, root := range []string{"Query", "Mutation", "Subscription"} {
		for _, field := range schema[root].Fields {
			allowed, listed := rolesFor[field.Name]
			if !listed && root != "Mutation" {
				allowed = "VIEWER " + operators
			}
			// An admin of other DAGs may call these, and is shown or given nothing hidden: other tests hold that.
			if root != "Mutation" && allowed != "" || slices.Contains([]string{"heartbeat", "claimTries", "reportTries", "refreshDataset"}, field.Name) {
				allowed += " ADMIN"
			}
			selection := schema.Selections(schema.Named(field.Type), 0, known)[0]
			if field.Name == "updateDataset" {
				selection = "{ id }"
			}
			operation := fmt.Sprintf("%s { %s %s }", strings.ToLower(root), schema.Calls(field, known)[0], selection)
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
	if after := s.RawAnswer(`{ auditLog { totalCount } }`); after != before {
		t.Errorf("refused operations changed the audit log from %s to %s", before, after)
	}
}

func TestNoPathShowsAHiddenDag(t *testing.T) {
	servertest.Slow(t)
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		known, schema := s.BuildTwoTeams(), s.Introspect()
		viewer := clientWith(s.Client, "AUTHOR open_*")
		literals, broken := regexp.MustCompile(`"[^"]*"`), regexp.MustCompile(`"code":"(INTERNAL|LIMIT_EXCEEDED|GRAPHQL_\w+)"|null which the schema`)
		// Only these have nothing of any DAG to show, even to an admin.
		blind := []string{"eventCursor", "leader", "lineageDelivery", "me", "previewSchedule", "version", "webhooks", "activity"}
		for _, field := range schema["Query"].Fields {
			if field.Name == "node" { // nodes covers the other types
				field.Type = schema["DagRun"]
			}
			revealing, leaks := slices.Contains(blind, field.Name), 0
			for _, call := range schema.Calls(field, known) {
				for _, selection := range schema.Selections(schema.Named(field.Type), 2, known) {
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
					revealing = revealing || shows(s.RawAnswer(query))
					if answer := viewer.RawAnswer(query); shows(answer) || broken.MatchString(answer) {
						leaks++
						if leaks <= 3 {
							t.Errorf("%.80s %s\nshows %s", call, selection, regexp.MustCompile(`.{0,150}(`+hiddenText.String()+`|`+broken.String()+`).{0,60}`).FindString(answer))
						}
					}
				}
			}
			if !revealing {
				t.Errorf("%s shows an admin nothing hidden either, so this proves nothing: give BuildTwoTeams data or samples for it", field.Name)
			}
		}

		viewer.ExpectData(`{ dags { totalCount } runs { totalCount } taskInstances(where: {hasRunWith: {hasDagWith: {name: "zq_main"}}}) { totalCount }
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
		stream := viewer.Subscribe(`subscription { events(after: "0") { `+schema.Leaves(schema["Event"], known)+`} }`, nil)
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
			if answer := viewer.RawAnswer(mutation); hiddenText.MatchString(answer) || !strings.Contains(answer, "hidden DAG") && !strings.Contains(answer, "FORBIDDEN") {
				t.Errorf("%s\nshows %s", mutation, answer)
			}
		}
	}, servertest.WithBrokenFile(t))
}
