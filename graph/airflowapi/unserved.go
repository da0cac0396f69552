package airflowapi

import (
	"net/http"
	"slices"
	"strings"
)

// equivalents gives what GraphQL has for each word of Airflow's paths.
var equivalents = map[string]string{
	"dags": "Query.dags, Mutation.pauseDag and Mutation.deleteDag", "details": "Dag.currentVersion", "tasks": "DagVersion.tasks", "dagVersions": "Dag.versions",
	"dagSources": "DagVersion.pythonSource", "dagStats": "Query.runs", "dagTags": "Dag.tags", "dagWarnings": "Query.fileErrors", "importErrors": "Query.fileErrors",
	"dagRuns": "Query.runs", "dag_runs": "Query.runs and Mutation.triggerDag", "setNote": "Mutation.setRunNote", "wait": "Subscription.events",
	"upstreamDatasetEvents": "DagRun.inputs", "upstreamAssetEvents": "DagRun.inputs",
	"taskInstances": "Query.taskInstances and Mutation.markTasks", "updateTaskInstancesState": "Mutation.markTasks", "tries": "TaskInstance.tries",
	"dependencies": "Query.why", "logs": "TaskInstance.log", "xcomEntries": "TaskInstance.xcoms",
	"datasets": "Query.datasets", "assets": "Query.datasets", "events": "Dataset.updates", "queuedEvent": "Dag.pendingUpdates", "queuedEvents": "Dag.pendingUpdates",
	"materialize": "Mutation.refreshDataset", "backfills": "Query.backfills and Mutation.backfill",
	"connections": "Query.connections and Mutation.setConnection", "pools": "Query.pools and Mutation.setPool", "variables": "Query.variables and Mutation.setVariable",
	"eventLogs": "Query.auditLog", "jobs": "Query.runners and Query.leader", "users": "Query.users", "roles": "Query.userGroups", "permissions": "Query.me",
	"health": "Query.leader", "version": "Query.version", "lineage": "Mutation.reportLineage",
}

// equivalent goes by the last word of a path that it knows. It is empty if there is none.
func equivalent(path string) string {
	for _, word := range slices.Backward(strings.Split(path, "/")) {
		if fields := equivalents[word]; fields != "" {
			return fields
		}
	}
	return ""
}

func unserved(request *http.Request) string {
	const start = "Freshet serves only a part of Airflow's REST API, and not this. Its own API is GraphQL, at /graphql"
	if fields := equivalent(request.URL.Path); fields != "" {
		return start + ": see " + fields
	}
	return start
}

func notFound(w http.ResponseWriter, request *http.Request) {
	respond(w, http.StatusNotFound, problem(http.StatusNotFound, unserved(request)))
}
