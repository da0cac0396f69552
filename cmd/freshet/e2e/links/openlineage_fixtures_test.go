package links_test

import (
	"net/http"
	"strings"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func symlinkFacet(path string) servertest.Object {
	return servertest.Object{"symlinks": servertest.Object{"identifiers": []servertest.Object{servertest.LineageName(path)}}}
}

func nominalTimeFacet(start, end string) servertest.Object {
	return servertest.Object{"nominalTime": servertest.Object{"nominalStartTime": start, "nominalEndTime": end}}
}

func parentFacet(job, runID string) servertest.Object {
	return servertest.Object{"parent": servertest.Object{"job": servertest.LineageName(job), "run": servertest.Object{"runId": runID}}}
}

var dropFacet = servertest.Object{"lifecycleStateChange": servertest.Object{"lifecycleStateChange": "DROP"}}

func sendBatch(c servertest.Client, events ...servertest.LineageEvent) {
	c.T.Helper()
	if status, answer := c.PostLineage("/batch", servertest.EncodeJSON(events)); status != http.StatusOK || !strings.Contains(answer, `"status":"success"`) {
		c.T.Fatalf("HTTP %d: %s", status, answer)
	}
}
