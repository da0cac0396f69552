package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// olJSON is part of an OpenLineage event.
type olJSON = map[string]any

var olNoon = time.Date(2024, 7, 2, 12, 0, 0, 0, time.UTC)

func olID(number int) string { return fmt.Sprintf("00000000-0000-4000-a000-%012d", number) }

func olName(path string) olJSON {
	cut := strings.LastIndexByte(path, ' ')
	return olJSON{"namespace": path[:cut], "name": path[cut+1:]}
}

func olFacets(facets []olJSON) olJSON {
	all := olJSON{}
	for _, facet := range facets {
		maps.Copy(all, facet)
	}
	return all
}

// olDataset takes a namespace and a name with a space between, as the other builders do.
func olDataset(path string, facets ...olJSON) olJSON {
	dataset := olName(path)
	dataset["facets"] = olFacets(facets)
	return dataset
}

type olEvent olJSON

// olRun builds a run event, some seconds after olNoon.
func olRun(kind string, second int, job string, run int, facets ...olJSON) olEvent {
	return olEvent{"eventType": kind, "eventTime": olNoon.Add(time.Duration(second) * time.Second), "producer": "https://example.com/tests",
		"job": olName(job), "run": olJSON{"runId": olID(run), "facets": olFacets(facets)}}
}

func (e olEvent) reads(datasets ...olJSON) olEvent  { e["inputs"] = datasets; return e }
func (e olEvent) writes(datasets ...olJSON) olEvent { e["outputs"] = datasets; return e }

func olSymlink(path string) olJSON {
	return olJSON{"symlinks": olJSON{"identifiers": []olJSON{olName(path)}}}
}

func olNominal(start, end string) olJSON {
	return olJSON{"nominalTime": olJSON{"nominalStartTime": start, "nominalEndTime": end}}
}

func olParent(job, runID string) olJSON {
	return olJSON{"parent": olJSON{"job": olName(job), "run": olJSON{"runId": runID}}}
}

var olDrop = olJSON{"lifecycleStateChange": olJSON{"lifecycleStateChange": "DROP"}}

// olColumns takes triples: a column, and the dataset and column that it is made from.
func olColumns(triples ...string) olJSON {
	fields := map[string]map[string][]olJSON{}
	for i := 0; i < len(triples); i += 3 {
		input := olName(triples[i+1])
		input["field"], input["transformations"] = triples[i+2], []olJSON{{"type": "DIRECT", "subtype": "IDENTITY"}}
		fields[triples[i]] = map[string][]olJSON{"inputFields": append(fields[triples[i]]["inputFields"], input)}
	}
	return olJSON{"columnLineage": olJSON{"fields": fields}}
}

func olPost(c servertest.Client, path string, body []byte, header ...string) (int, string) {
	c.T.Helper()
	request, err := http.NewRequest(http.MethodPost, c.Base+"/api/v1/lineage"+path, bytes.NewReader(body))
	if err != nil {
		c.T.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.T.Error(err)
		return 0, ""
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(answer)
}

func olText(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// olSend posts events one at a time.
func olSend(c servertest.Client, events ...olEvent) {
	c.T.Helper()
	for _, e := range events {
		if status, answer := olPost(c, "", olText(e)); status != http.StatusOK {
			c.T.Fatalf("HTTP %d: %s", status, answer)
		}
	}
}

func olSendBatch(c servertest.Client, events ...olEvent) {
	c.T.Helper()
	if status, answer := olPost(c, "/batch", olText(events)); status != http.StatusOK || !strings.Contains(answer, `"status":"success"`) {
		c.T.Fatalf("HTTP %d: %s", status, answer)
	}
}

// olAsk returns the data of a query, with ' for ".
func olAsk(c servertest.Client, query string) string {
	c.T.Helper()
	var data json.RawMessage
	c.Do(strings.ReplaceAll(query, "'", `"`), nil, &data)
	return strings.ReplaceAll(string(data), `"`, "'")
}

func olExpect(c servertest.Client, query, want string) {
	c.T.Helper()
	if got, want := olAsk(c, query), strings.Join(strings.Fields(want), ""); strings.Join(strings.Fields(got), "") != want {
		c.T.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

func olExpectUpdates(c servertest.Client, uri string, count int) {
	c.T.Helper()
	olExpect(c, `{ dataset(uri: '`+uri+`') { updates { totalCount } } }`, fmt.Sprintf(`{'dataset':{'updates':{'totalCount':%d}}}`, count))
}

func olToken(s *servertest.Server, role, dags string) servertest.Client {
	s.T.Helper()
	var data struct{ CreateToken struct{ Secret string } }
	s.Do(fmt.Sprintf(`mutation { createToken(name: %q, grants: [{role: %s, dags: %q}]) { secret } }`, strings.ToLower(role), role, dags), nil, &data)
	return s.As(data.CreateToken.Secret)
}
