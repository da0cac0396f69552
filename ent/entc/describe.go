package main

import (
	"fmt"
	"regexp"
	"strings"

	"entgo.io/ent/entc/gen"
	"github.com/vektah/gqlparser/v2/ast"
)

// dropDeclared removes the types that graph/schema declares by hand, to describe their values or to add to them.
func dropDeclared(_ *gen.Graph, schema *ast.Schema) error {
	for _, name := range []string{"TaskState", "RunState", "RunKind", "LinkKind", "BackfillState", "BackfillRedo", "DatasetOrder", "DatasetOrderField"} {
		delete(schema.Types, name)
	}
	return nil
}

// addNodes lets a client read a connection's items without its edges.
func addNodes(_ *gen.Graph, schema *ast.Schema) error {
	for name, connection := range schema.Types {
		if item, ok := strings.CutSuffix(name, "Connection"); ok && connection.Fields.ForName("edges") != nil {
			connection.Fields = append(connection.Fields, &ast.FieldDefinition{
				Name: "nodes", Description: "The items, in the order of the edges.", Type: ast.NonNullListType(ast.NonNullNamedType(item, nil), nil)})
		}
	}
	return nil
}

var (
	comparison = regexp.MustCompile(`^(\w+?)(NEQ|NotIn|In|GTE|GT|LTE|LT|ContainsFold|Contains|HasPrefix|HasSuffix|EqualFold|IsNil|NotNil)?$`)
	phrases    = map[string]string{
		"": "is this", "NEQ": "is not this", "In": "is one of these", "NotIn": "is none of these",
		"GT": "is greater than this", "GTE": "is at least this", "LT": "is less than this", "LTE": "is at most this",
		"Contains": "holds this", "ContainsFold": "holds this, in any case", "EqualFold": "is this, in any case",
		"HasPrefix": "starts with this", "HasSuffix": "ends with this", "IsNil": "is null", "NotNil": "is not null",
	}
	logic = map[string]string{
		"not": "Matches what this filter does not.",
		"and": "Matches what all of these filters do.",
		"or":  "Matches what any of these filters does.",
	}
)

// describe writes the descriptions that entgql leaves out.
func describe(graph *gen.Graph, schema *ast.Schema) error {
	for _, node := range graph.Nodes {
		object := schema.Types[node.Name]
		if object == nil {
			continue
		}
		comment, _ := node.Annotations["Comment"].(map[string]any)
		object.Description = fmt.Sprint(comment["Text"])
		object.Fields.ForName("id").Description = "Its ID, for node(id)."
		for _, edge := range node.Edges {
			if field := object.Fields.ForName(gen.Funcs["camel"].(func(string) string)(edge.Name)); field != nil {
				field.Description = edge.Comment() // which entgql drops from a connection
			}
		}
		if filter := schema.Types[node.Name+"WhereInput"]; filter != nil {
			filter.Description = "A filter on " + node.Name + ". Every field that is set must match."
			for _, field := range filter.Fields {
				field.Description = describeFilter(field.Name)
			}
		}
		if order := schema.Types[node.Name+"OrderField"]; order != nil {
			for _, value := range order.EnumValues {
				value.Description = "By " + strings.ToLower(strings.ReplaceAll(value.Name, "_", " ")) + "."
			}
		}
	}
	schema.Types["Query"].Description = "Everything that can be read."
	return nil
}

func describeFilter(name string) string {
	if text, ok := logic[name]; ok {
		return text
	}
	if edge, ok := strings.CutPrefix(name, "has"); ok {
		if edge, with := strings.CutSuffix(strings.ToLower(edge), "with"); with {
			return "Matches if its " + edge + " matches these filters."
		}
		return "Matches if it has a " + strings.ToLower(edge) + "."
	}
	parts := comparison.FindStringSubmatch(name)
	return "Matches if " + parts[1] + " " + phrases[parts[2]] + "."
}
