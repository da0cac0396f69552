package cutover_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// exchange is a request and its answer, for testdata/openapi.py.
type exchange struct {
	Method, Path string
	Status       int
	Body         json.RawMessage
}

// rest calls one version of Airflow's API, and keeps what it is answered.
type rest struct {
	servertest.Client
	version int
	seen    *[]exchange
}

func (r rest) as(c servertest.Client) rest { return rest{c, r.version, r.seen} }

// expect sends "METHOD PATH BODY", in v1 with basic auth. The answer must have a status, and hold some texts, in which ' stands for ".
func (r rest) expect(call string, status int, texts ...string) (body []byte) {
	r.T.Helper()
	parts := append(strings.SplitN(strings.ReplaceAll(call, "'", `"`), " ", 3), "")
	request, err := http.NewRequest(parts[0], fmt.Sprint(r.Base, "/api/v", r.version, parts[1]), strings.NewReader(parts[2]))
	pgtest.Check(r.T, err)
	request.Header.Set("Authorization", "Bearer "+r.Token)
	if r.version == 1 {
		request.SetBasicAuth("anyone", r.Token)
	}
	response, err := http.DefaultClient.Do(request)
	pgtest.Check(r.T, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	pgtest.Check(r.T, err)
	if response.StatusCode != status {
		r.T.Errorf("%s: got %d %s, want %d", call, response.StatusCode, body, status)
	}
	for _, text := range texts {
		if !strings.Contains(strings.ReplaceAll(string(body), `"`, "'"), text) {
			r.T.Errorf("%s: %s lacks %s", call, body, text)
		}
	}
	if len(body) > 0 && !bytes.Contains(body, []byte("only a part")) {
		*r.seen = append(*r.seen, exchange{parts[0], request.URL.Path, status, body})
	}
	return body
}

func byVersion[T any](r rest, v1, v2 T) T { return map[int]T{1: v1, 2: v2}[r.version] }

const restDags = `{name: sales, owner: ann, tags: [money], schedule: '@daily', start_date: 2024-07-01, end_date: 2024-07-01, paused: true, params: {region: eu}, tasks: [
  {name: load, bash: "echo loading; echo '{\"return_value\": {\"ok\": true, \"of\": [\"{{ params.region }}\", null]} }' >> $FRESHET_XCOM", outlets: ['s3://lake/sales']},
  {name: each, expand: {n: [1, 2]}, bash: 'echo {{ item.n }}'}, {name: broken, upstream: [load], bash: 'exit 1'}]}
---
{name: secret_report, on_datasets: ['s3://lake/rates'], tasks: [{name: t}]}
---
{name: tick, schedule: 36h, paused: true, tasks: [{name: t}]}`

func TestAirflowsRESTAPI(t *testing.T) {
	t.Parallel()
	for version, database := range map[int]func(testing.TB) string{1: func(testing.TB) string { return "" }, 2: pgtest.URL} {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			t.Parallel()
			s := servertest.Start(t, database(t))
			s.Apply(restDags)
			r := rest{s.Client, version, new([]exchange)}
			for _, part := range []func(rest, *servertest.Server){dagsAndRuns, instancesAndClears, eventsAndVariables, rightsAndOtherPaths} {
				part(r, s)
			}
			t.Run("the answers fit Airflow's OpenAPI file", func(t *testing.T) {
				text, err := json.Marshal(*r.seen)
				pgtest.Check(t, err)
				cmd := exec.Command(airflowtest.PythonOf(t, version+1), "testdata/openapi.py")
				cmd.Stdin = bytes.NewReader(text)
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Errorf("%v: %s", err, out)
				}
			})
		})
	}
}

const ownRun = "/dags/sales/dagRuns/job-7:a+b"

func dagsAndRuns(r rest, s *servertest.Server) {
	r.expect("GET /dags?limit=1&offset=1&order_by=-dag_id", 200, "'dag_id':'secret_report'", "'total_entries':3")
	r.expect("GET /dags?tags=money&paused=true&dag_id_pattern=AL", 200, "'owners':['ann']", "'total_entries':1")
	r.expect("GET /dags/tick", 200, byVersion(r, "'days':1,'microseconds':0,'seconds':43200", "'timetable_summary':'36h'"))
	r.expect("GET /dags/none", 404)
	r.expect("POST /dags/sales/dagRuns {'dag_run_id': 'job-7:a+b', 'logical_date': '2024-07-01T02:00:00+02:00', 'conf': {'region': 'us'}, 'note': 'by a tool'}", 200,
		"'dag_run_id':'job-7:a+b'", "'state':'queued'", "'note':'by a tool'", "'data_interval_end':'2024-07-02T00:00:00"+byVersion(r, "+00:00'", "Z'"))
	r.expect("POST /dags/sales/dagRuns {'dag_run_id': 'job-7:a+b', 'logical_date': null}", 409, "already has a run named")
	r.expect("POST /dags/sales/dagRuns {'logical_date': '2024-07-01T00:00:00Z'}", 409)
	for _, bad := range []string{"'dag_run_id': '$(id)'", "'dag_run_id': 'scheduled__x'", "'conf': []", "'config': {'a': 1}", "'logical_date': 'soon'", "'logical_date': 5", "'logical_date': '2999-01-01T00:00:00Z'", "'data_interval_end': '2024-07-01T00:00:00Z'", "]"} {
		r.expect("POST /dags/tick/dagRuns {"+bad+"}", 400)
	}
	r.expect("POST /dags/tick/dagRuns {'dag_run_id': 'own', 'data_interval_start': '2024-07-01T00:00:00Z', 'data_interval_end': '2024-07-01T06:00:00Z'}", 200, "'data_interval_end':'2024-07-01T06:00:00")
	r.expect("PATCH /dags/tick/dagRuns/own {'state': 'failed'}", 200, "'state':'failed'")
	r.expect("PATCH /dags/sales?update_mask=is_paused {'is_paused': false}", 200, "'is_paused':false")
	s.Await("sales", "FAILED")
	r.expect("GET "+ownRun, 200, "'state':'failed'", "'conf':{'region':'us'}")
	r.expect("GET /dags/~/dagRuns?state=failed&order_by=-start_date&start_date_gte=2024-07-01T00:00:00+00:00", 200, "'dag_id':'sales'")
	r.expect("GET /dags/sales/dagRuns?state=success,queued", 200, "'dag_runs':[]")
	r.expect("GET /dags/sales/dagRuns?updated_at_gte=2024-07-01T00:00:00Z", 400, "updated_at_gte")
	r.expect("POST /dags/~/dagRuns/list {'dag_ids': ['tick', 'none'], 'states': ['failed'], 'page_limit': 5, 'start_date_gte': null, 'order_by': '-id'}", 200, "'dag_run_id':'own'", "'total_entries':1")
	r.expect("POST /dags/~/dagRuns/list {'page_offset': 2}", 200, "'dag_runs':[]", "'total_entries':2")
	r.expect("POST /dags/~/dagRuns/list {'duration_gte': 5}", 400, "duration_gte")
	r.as(s.AsRole("VIEWER", "sales")).expect("POST /dags/~/dagRuns/list {'dag_ids': ['tick']}", 200, "'total_entries':0")
	r.expect("GET /dags/sales/dagRuns?order_by=conf", 400)
	r.expect("GET /dags/sales/dagRuns/%00", 400)
}

func instancesAndClears(r rest, s *servertest.Server) {
	const load = ownRun + "/taskInstances/load"
	r.expect("GET "+ownRun+"/taskInstances", 200, "'total_entries':4")
	r.expect("GET /dags/sales/dagRuns/~/taskInstances?state=failed", 200, "'task_id':'broken'", "'total_entries':1")
	r.expect("GET "+load, 200, "'state':'success'", "'try_number':1")
	r.expect("GET "+ownRun+"/taskInstances/each/1", 200, "'map_index':1")
	r.expect("GET "+ownRun+"/taskInstances/each/listMapped", 200, "'total_entries':2")
	r.expect("GET "+load+"/logs/1?full_content=true", 200, byVersion(r, `'content':'loading\n`, "{'event':'loading'}"))
	r.expect("GET "+load+"/logs/2", 404)
	r.expect("GET "+load+"/xcomEntries", 200, "'key':'return_value'", "'total_entries':1")
	r.expect("GET "+ownRun+"/taskInstances/each/xcomEntries/return_value?map_index=1&stringify=true", 200, "'value':'2'")
	r.expect("GET "+load+"/xcomEntries/return_value", 200, byVersion(r, "'value':'{'ok': True, 'of': ['us', None]}'", "'value':{'ok':true,'of':['us',null]}"))
	r.expect("GET "+load+"/xcomEntries/none", 404)

	r.expect("POST /dags/sales/clearTaskInstances {}", 200, "'task_id':'broken'", "'total_entries':1")
	r.expect("POST /dags/sales/clearTaskInstances {'reset_dag_runs': true, 'prevent_running_task': false, 'task_ids': null}", 200, "'total_entries':1")
	r.expect("POST /dags/sales/clearTaskInstances {'dry_run': false, 'task_id': 'load'}", 400, "unknown field")
	r.expect("POST "+ownRun+"/clear {'dry_run': false, 'task_ids': ['load']}", 400, "unknown field")
	r.expect("POST "+ownRun+"/clear {}", 200, "'total_entries':4")
	r.expect("GET "+ownRun+"/taskInstances/broken", 200, "'try_number':1", "'state':'failed'")
	r.expect("PATCH /dags/sales {'is_paused': true}", 200, "'is_paused':true")
	r.expect("POST /dags/sales/clearTaskInstances {'dry_run': false, 'only_failed': false, 'dag_run_id': 'job-7:a+b', 'task_ids': ['load', ['each', 1]], 'include_downstream': true}", 200, "'total_entries':3")
	r.expect("GET "+ownRun+"/taskInstances?state=none", 200, "'state':null", "'total_entries':3")
	r.expect("POST "+ownRun+"/clear {'dry_run': false}", 200, "'state':'queued'")
	r.expect("GET "+ownRun+"/taskInstances?state=none", 200, "'total_entries':4")
}

func eventsAndVariables(r rest, s *servertest.Server) {
	datasets := byVersion(r, "/datasets", "/assets")
	var listed struct{ Datasets, Assets []struct{ ID int } }
	pgtest.Check(r.T, json.Unmarshal(r.expect("GET "+datasets+"?uri_pattern=rates", 200, "'dag_id':'secret_report'", "'total_entries':1"), &listed))
	named := byVersion(r, "'dataset_uri': 's3://lake/rates'", fmt.Sprint("'asset_id': ", append(listed.Datasets, listed.Assets...)[0].ID))
	r.expect("POST "+datasets+"/events {"+named+", 'extra': {'rows': 5}}", 200, "'extra':{'rows':5}")
	s.Succeeded("secret_report", 1)
	r.expect("POST "+datasets+"/events {'dataset_uri': 's3://lake/slip', 'asset_id': 7}", 404)
	r.as(s.AsRole("VIEWER", "*")).expect("POST "+datasets+"/events {"+named+"}", 403)
	r.as(s.AsRole("REPORTER", "*")).expect("POST "+datasets+"/events {"+named+"}", byVersion(r, 200, 403))

	created := byVersion(r, 200, 201)
	r.expect("POST /variables {'key': 'region', 'value': 'eu', 'description': 'Where'}", created, "'value':'eu'")
	r.expect("POST /variables {'key': 'region', 'value': 'eu'}", byVersion(r, 200, 409))
	r.expect("PATCH /variables/region {'key': 'region', 'value': {'a': 1}}", 200, `'value':'{\'a\':1}'`, "'description':'Where'")
	r.expect("POST /variables {'key': 'api_key', 'value': 'hunter2'}", created, "'value':'***'")
	if body := r.expect("GET /variables?order_by=key", 200, "'total_entries':2"); bytes.Contains(body, []byte("hunter2")) {
		r.T.Errorf("a secret is shown: %s", body)
	}
	r.expect("DELETE /variables/region", 204)
	r.expect("GET /variables/region", 404)
}

func rightsAndOtherPaths(r rest, s *servertest.Server) {
	viewer, nobody := r.as(s.AsRole("VIEWER", "sales")), r.as(s.As("wrong"))
	for _, path := range []string{"/dags", "/dags/~/dagRuns", "/dags/~/dagRuns/~/taskInstances", byVersion(r, "/datasets", "/assets")} {
		if !bytes.Contains(r.expect("GET "+path, 200), []byte("secret_")) || bytes.Contains(viewer.expect("GET "+path, 200, "sales"), []byte("secret_")) {
			r.T.Errorf("%s does not show the hidden DAG to an admin alone", path)
		}
		nobody.expect("GET "+path, 401)
	}
	viewer.expect("GET /dags/secret_report/dagRuns", 404)
	for _, call := range []string{"PATCH /dags/sales {'is_paused': false}", "POST /dags/sales/dagRuns {}", "POST " + ownRun + "/clear {'dry_run': false}", "PATCH " + ownRun + " {'state': 'failed'}",
		"POST /dags/sales/clearTaskInstances {}", "GET /variables", "POST /variables {'key': 'k', 'value': 'v'}", "DELETE /variables/api_key"} {
		viewer.expect(call, 403)
	}
	nobody.expect("GET "+byVersion(r, "/health", "/monitor/health"), 200, "'metadatabase':{'status':'healthy'}")
	nobody.expect("GET /version", 200, "+freshet")
	r.expect("GET /connections/db", 404, "Query.connections")
	r.expect("DELETE /dags/sales", 404, "Mutation.deleteDag")
	r.expect("GET "+ownRun+"/taskInstances/load/tries", 404, "TaskInstance.tries")
	for path, want := range map[string]string{"/health": `200 {"dag_processor"`, "/api": `404 {"detail"`, "/api/experimental/dags/sales/dag_runs": "Mutation.triggerDag"} {
		if status, body := s.Get(path); !strings.Contains(fmt.Sprint(status, " ", body), want) {
			r.T.Errorf("%s gives %d %s", path, status, body)
		}
	}
	for password, want := range map[string]int{s.Token: 201, "wrong": 401} {
		response, err := http.Post(s.Base+"/auth/token", "application/json", strings.NewReader(`{"username": "anyone", "password": "`+password+`"}`))
		pgtest.Check(r.T, err)
		response.Body.Close()
		servertest.ExpectText(r.T, "the status of a sign-in", response.StatusCode, fmt.Sprint(want))
	}
}
