package servertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"
)

// Object is part of an OpenLineage event.
type Object = map[string]any

// LineageNoon is the moment from which the times of events count.
var LineageNoon = time.Date(2024, 7, 2, 12, 0, 0, 0, time.UTC)

// LineageRunID returns the UUID of a numbered run.
func LineageRunID(number int) string { return fmt.Sprintf("00000000-0000-4000-a000-%012d", number) }

// LineageName splits "namespace name" into its two fields.
func LineageName(path string) Object {
	cut := strings.LastIndexByte(path, ' ')
	return Object{"namespace": path[:cut], "name": path[cut+1:]}
}

func lineageFacets(facets []Object) Object {
	all := Object{}
	for _, facet := range facets {
		maps.Copy(all, facet)
	}
	return all
}

// LineageDataset takes a namespace and a name with a space between, as the other builders do.
func LineageDataset(path string, facets ...Object) Object {
	dataset := LineageName(path)
	dataset["facets"] = lineageFacets(facets)
	return dataset
}

// LineageEvent is an OpenLineage event.
type LineageEvent Object

// LineageRun builds a run event, some seconds after LineageNoon.
func LineageRun(kind string, second int, job string, run int, facets ...Object) LineageEvent {
	return LineageEvent{"eventType": kind, "eventTime": LineageNoon.Add(time.Duration(second) * time.Second), "producer": "https://example.com/tests",
		"job": LineageName(job), "run": Object{"runId": LineageRunID(run), "facets": lineageFacets(facets)}}
}

// Reads sets the inputs.
func (e LineageEvent) Reads(datasets ...Object) LineageEvent { e["inputs"] = datasets; return e }

// Writes sets the outputs.
func (e LineageEvent) Writes(datasets ...Object) LineageEvent { e["outputs"] = datasets; return e }

// LineageColumns takes triples: a column, and the dataset and column that it is made from.
func LineageColumns(triples ...string) Object {
	fields := map[string]map[string][]Object{}
	for i := 0; i < len(triples); i += 3 {
		input := LineageName(triples[i+1])
		input["field"], input["transformations"] = triples[i+2], []Object{{"type": "DIRECT", "subtype": "IDENTITY"}}
		fields[triples[i]] = map[string][]Object{"inputFields": append(fields[triples[i]]["inputFields"], input)}
	}
	return Object{"columnLineage": Object{"fields": fields}}
}

// PostLineage returns the status and the body of the answer.
func (c Client) PostLineage(path string, body []byte, header ...string) (int, string) {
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

// EncodeJSON is json.Marshal for a value that is known to encode.
func EncodeJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// SendLineage posts events one at a time.
func (c Client) SendLineage(events ...LineageEvent) {
	c.T.Helper()
	for _, e := range events {
		if status, answer := c.PostLineage("", EncodeJSON(e)); status != http.StatusOK {
			c.T.Fatalf("HTTP %d: %s", status, answer)
		}
	}
}

// ExpectUpdates checks how many updates a dataset has.
func (c Client) ExpectUpdates(uri string, count int) {
	c.T.Helper()
	c.ExpectData(`{ dataset(uri: '`+uri+`') { updates { totalCount } } }`, fmt.Sprintf(`{'dataset':{'updates':{'totalCount':%d}}}`, count))
}
