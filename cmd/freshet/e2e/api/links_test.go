package api_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestEveryConnectionOffersNodes(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for name, found := range s.Introspect() {
			if fields := fmt.Sprint(found.Fields); strings.Contains(fields, "{pageInfo ") && !strings.Contains(fields, "{nodes ") {
				t.Errorf("%s has no nodes", name)
			}
		}
		s.Apply(`[{name: a, owner: ann, tasks: [{name: t}, {name: u}]}, {name: b, tasks: [{name: v}]}]`)
		s.ExpectData(`{ dags { nodes { name versions { totalCount nodes { tasks(last: 1) { nodes { name } } } } } } }`, `{'dags':{'nodes':[
			{'name':'a','versions':{'totalCount':1,'nodes':[{'tasks':{'nodes':[{'name':'u'}]}}]}},
			{'name':'b','versions':{'totalCount':1,'nodes':[{'tasks':{'nodes':[{'name':'v'}]}}]}}]}}`)
		s.ExpectData(`{ dags(first: 1) { nodes { name } edges { node { owner } } again: nodes { version } } }`,
			`{'dags':{'nodes':[{'name':'a'}],'edges':[{'node':{'owner':'ann'}}],'again':[{'version':1}]}}`)
		s.Refused(`{ dags(first: 1000) { nodes { runs(first: 1000) { nodes { name state } } } } }`, nil, "LIMIT_EXCEEDED")
	})
}

func TestRunsFilterOnTheirEnd(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: quick, tasks: [{name: t}]}, {name: stuck, tasks: [{name: t, external: true}]}]`)
		s.Trigger("quick")
		s.Trigger("stuck")
		s.Succeeded("quick", 1)
		for where, want := range map[string]string{`endedAtGT: '2020-01-01T00:00:00+02:00'`: "{'dag':{'name':'quick'}}",
			`endedAtLT: '2020-01-01T00:00:00Z'`: "", `endedAtIsNil: true`: "{'dag':{'name':'stuck'}}"} {
			s.ExpectData(`{ runs(where: {`+where+`}) { nodes { dag { name } } } }`, `{'runs':{'nodes':[`+want+`]}}`)
		}
	})
}

func TestRegisterDagTakesAFile(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	dir := t.TempDir()
	s.Do(`mutation($file: String) { registerDag(input: {name: "d", tasks: [{name: "t", bash: "echo $DAG_DIR"}]}, file: $file) { name } }`,
		servertest.Vars{"file": dir + "/d.json"}, nil)
	log, _ := s.Output(s.AwaitTask(s.Trigger("d"), "t", "SUCCESS"))
	servertest.ExpectText(t, "DAG_DIR", log, dir+"\n")
}

func TestReasonsAndLineageNodesLinkToTheirObjects(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, owner: ann, tasks: [{name: t, bash: "false", outlets: ["s3://lake/a"]}]}`)
		s.SendLineage(servertest.LineageRun("START", 0, "spark j", 1).Reads(servertest.LineageDataset("s3://lake a")))
		task := s.AwaitTask(s.Trigger("d"), "t", "FAILED")
		s.ExpectData(`{ why(id: `+task.ID+`) { dag { owner } run { kind } taskInstance { tryNumber } dataset { uri } } }`,
			`{'why':[{'dag':{'owner':'ann'},'run':{'kind':'MANUAL'},'taskInstance':{'tryNumber':1},'dataset':null}]}`)
		s.ExpectData(`{ lineage(from: {dag: 'd'}, direction: DOWNSTREAM, depth: 3) { truncated edges { kind } nodes { depth object {
			... on Dag { owner } ... on Task { action } ... on Dataset { uri } ... on Job { namespace } } } } }`,
			`{'lineage':{'truncated':false,'edges':[{'kind':'STARTS'},{'kind':'WRITES'},{'kind':'READS'}],'nodes':[{'depth':0,'object':{'owner':'ann'}},
			{'depth':1,'object':{'action':'bash'}},{'depth':2,'object':{'uri':'s3://lake/a'}},{'depth':3,'object':{'namespace':'spark'}}]}}`)
	})
}

// Subscribers who ask alike share the text of an event, which must not carry one caller's objects to another.
func TestAnEventsLinksAreReadForEachSubscriber(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`[{name: open, tasks: [{name: t, outlets: ["s3://a"]}]}, {name: secret, tasks: [{name: t, inlets: ["s3://a"]}]}]`)
	s.Trigger("open")
	s.Succeeded("open", 1)
	for _, field := range []string{"events", "eventBatches"} {
		for i, caller := range []servertest.Client{s.Client, s.AsRole("VIEWER", "open")} {
			var got map[string]json.RawMessage
			pgtest.Check(t, caller.Subscribe(`subscription { `+field+`(kinds: [DATASET_UPDATE], after: "0") {
				dag { name } run { state } dataset { dependencies { totalCount } } } }`, nil).Next(&got))
			servertest.ExpectText(t, field, strings.Trim(string(got[field]), "[]"),
				fmt.Sprintf(`{"dag":{"name":"open"},"run":{"state":"SUCCESS"},"dataset":{"dependencies":{"totalCount":%d}}}`, 2-i))
		}
	}
}
