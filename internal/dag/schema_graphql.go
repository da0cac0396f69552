package dag

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/shape"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

//go:generate go run ./gen ../..

// modelType names and describes a struct of the model in the generated schemas.
type modelType struct {
	typ       reflect.Type
	name, doc string
}

var modelTypes = []modelType{
	{reflect.TypeFor[document](), "Dag", "A DAG document."},
	{reflect.TypeFor[item](), "Task", "A task with at most one action, or a group if it has tasks of its own."},
	{reflect.TypeFor[settings](), "DefaultArgs", "Task keys that tasks inherit unless they have their own."},
	{reflect.TypeFor[axisDoc](), "Expand", "One list to map over: either values or an XCom."},
	{reflect.TypeFor[needDoc](), "Need", "Something to wait for: a DAG, a task or group of one, or a dataset."},
	{reflect.TypeFor[freshnessDoc](), "Freshness", "A promise about how up to date a dataset is."},
	{reflect.TypeFor[callback](), "Callback", "One action to run when something has happened."},
	{reflect.TypeFor[checkDoc](), "Check", "A condition that a task's data must meet."},
	{reflect.TypeFor[Python](), "PythonAction", "A call of a Python function."},
	{reflect.TypeFor[Container](), "ContainerAction", "A container to run."},
	{reflect.TypeFor[HTTP](), "HttpAction", "An HTTP request."},
	{reflect.TypeFor[SQL](), "SqlAction", "SQL to run: either a query or a file."},
	{reflect.TypeFor[Email](), "EmailAction", "An email to send."},
	{reflect.TypeFor[Airflow](), "AirflowAction", "One task of an Airflow DAG file."},
	{reflect.TypeFor[Dbt](), "DbtAction", "A build of a dbt project."},
	{reflect.TypeFor[triggerDagDoc](), "TriggerDagAction", "A run of another DAG to start."},
	{reflect.TypeFor[waitForDoc](), "WaitForAction", "Another DAG's run or tasks to wait for."},
	{reflect.TypeFor[approvalDoc](), "ApprovalAction", "A question for a person who may operate the DAG."},
	{reflect.TypeFor[sensorDoc](), "SensorAction", "One thing to poll for, and how."},
	{reflect.TypeFor[SFTP](), "SftpProbe", "A file to look for on an SFTP server."},
	{reflect.TypeFor[S3](), "S3Probe", "An object to look for in a bucket."},
	{reflect.TypeFor[datasetDoc](), "Dataset", "A document that describes a dataset."},
	{reflect.TypeFor[Column](), "Column", "What is declared of a dataset's column."},
	{reflect.TypeFor[promiseDoc](), "DatasetFreshness", "A dataset's own promise about how up to date it is."},
}

// modelName returns the name of a struct of the model, or "" for any other type.
func modelName(t reflect.Type) string {
	if i := slices.IndexFunc(modelTypes, func(m modelType) bool { return m.typ == t }); i >= 0 {
		return modelTypes[i].name
	}
	return ""
}

// GraphQLSchema returns DagInput with its nested inputs and enums.
func GraphQLSchema() []byte {
	out := []byte("# Code generated from the document model in internal/dag. DO NOT EDIT.\n")
	for _, model := range modelTypes {
		out = fmt.Appendf(out, "\n%q\ninput %sInput @goModel(model: \"map[string]interface{}\") {\n", model.doc, model.name)
		for _, f := range shape.Of(model.typ).Fields {
			doc, typ := f.Doc, graphQLType(f.Type)
			if f.Type == reflect.TypeFor[duration]() || f.Type == reflect.TypeFor[*duration]() {
				doc += " Text such as 1h30m, or a number of seconds."
			}
			if f.Required() {
				typ += "!"
			}
			out = fmt.Appendf(out, "  %q\n  %s: %s\n", doc, syntax.CamelCase(f.Key), typ)
		}
		out = append(out, "}\n"...)
	}
	var sorted []enum
	for _, e := range enums {
		sorted = append(sorted, e)
	}
	slices.SortFunc(sorted, func(a, b enum) int { return strings.Compare(a.name, b.name) })
	for _, e := range sorted {
		out = fmt.Appendf(out, "\n%q\nenum %s @goModel(model: \"github.com/99designs/gqlgen/graphql.String\") {\n", e.doc, e.name)
		for _, value := range e.values {
			out = fmt.Appendf(out, "  %q\n  %s\n", value.doc, strings.ToUpper(value.word))
		}
		out = append(out, "}\n"...)
	}
	return out
}

func graphQLType(t reflect.Type) string {
	if e, ok := enums[t]; ok {
		return e.name
	}
	if name := modelName(t); name != "" {
		return name + "Input"
	}
	switch t {
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[object](), reflect.TypeFor[params](), reflect.TypeFor[chain]():
		return "JSON"
	case reflect.TypeFor[[]json.RawMessage]():
		return "[JSON]"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return graphQLType(t.Elem())
	case reflect.Slice:
		return "[" + graphQLType(t.Elem()) + "!]"
	case reflect.String:
		return "String"
	case reflect.Bool:
		return "Boolean"
	case reflect.Int:
		return "Int"
	default:
		return "JSON"
	}
}
