package servertest

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Schema is the types that introspection tells of, by name. From it the access tests write their operations.
type Schema map[string]*SchemaType

// SchemaType is a type as introspection describes it.
type SchemaType struct {
	Kind, Name          string
	OfType              *SchemaType
	Fields, InputFields []SchemaField
	PossibleTypes       []SchemaType
	EnumValues          []SchemaField
}

// IsLeaf reports whether the type takes no selection.
func (t *SchemaType) IsLeaf() bool { return len(t.Fields)+len(t.PossibleTypes) == 0 }

// SchemaField is a field or an argument.
type SchemaField struct {
	Name         string
	Type         *SchemaType
	Args         []SchemaField
	DefaultValue *string
}

// Introspect reads the schema.
func (c Client) Introspect() Schema {
	var data struct {
		Schema struct{ Types []*SchemaType } `json:"__schema"`
	}
	c.Do(`{ __schema { types { kind name possibleTypes { name } enumValues { name } inputFields { ...value } fields { name type { ...type } args { ...value } } } } }
		fragment value on __InputValue { name defaultValue type { ...type } }
		fragment type on __Type { kind name ofType { kind name ofType { kind name ofType { kind name } } } }`, nil, &data)
	schema := Schema{}
	for _, t := range data.Schema.Types {
		schema[t.Name] = t
	}
	return schema
}

// Named unwraps lists and non-null types.
func (s Schema) Named(t *SchemaType) *SchemaType {
	for t.OfType != nil {
		t = t.OfType
	}
	return s[t.Name]
}

// Samples gives literals for arguments and input fields: by "field.name", by "name" if it is required, or else by type.
type Samples map[string][]string

// arguments lists ways to call a field, in which each sample is used at least once.
func (s Schema) arguments(field string, args []SchemaField, known Samples) []string {
	ways := []string{""}
	for _, arg := range args {
		values, t := known[field+"."+arg.Name], s.Named(arg.Type)
		if arg.Name == "first" { // so that three pages in a row stay within the limit on cost
			values = []string{"25"}
		}
		if values == nil && (arg.Type.Kind != "NON_NULL" || arg.DefaultValue != nil) {
			continue
		}
		for _, key := range []string{arg.Name + ":" + t.Name, arg.Name, t.Name} {
			if values == nil {
				values = known[key]
			}
		}
		if values == nil && t.Kind == "INPUT_OBJECT" {
			values = []string{"{" + s.arguments(t.Name, t.InputFields, known)[0] + "}"}
		} else if values == nil {
			for _, value := range t.EnumValues {
				values = append(values, value.Name)
			}
		}
		if values == nil {
			panic(fmt.Sprintf("the access tests need a sample for %s of %s", arg.Name, field))
		}
		var longer []string
		for _, way := range ways {
			for _, value := range values {
				longer = append(longer, way+arg.Name+": "+value+" ")
			}
		}
		ways = longer
	}
	return ways
}

// Calls writes a field with each of its sample arguments.
func (s Schema) Calls(field SchemaField, known Samples) []string {
	ways := s.arguments(field.Name, field.Args, known)
	for i, way := range ways {
		ways[i] = field.Name
		if way != "" {
			ways[i] += "(" + way + ")"
		}
	}
	return ways
}

// Leaves selects each plain value of a type.
func (s Schema) Leaves(t *SchemaType, known Samples) string {
	text := "__typename "
	for _, field := range t.Fields {
		if s.Named(field.Type).IsLeaf() {
			text += s.Calls(field, known)[0] + " "
		}
	}
	return text
}

// Selections lists what to select of a type so as to follow each path of up to some hops, and read every value on it.
// The wrappers of a page cost no hop. A path ends at a node, since the walk starts from every node too.
func (s Schema) Selections(t *SchemaType, hops int, known Samples) (all []string) {
	if t.IsLeaf() {
		return []string{""}
	}
	if len(t.PossibleTypes) > 0 {
		for _, possible := range t.PossibleTypes {
			for _, inner := range s.Selections(s[possible.Name], hops, known) {
				all = append(all, "{ ... on "+possible.Name+inner+" }")
			}
		}
		return all
	}
	all = []string{"{ " + s.Leaves(t, known) + "}"}
	wrapper := slices.ContainsFunc(t.Fields, func(f SchemaField) bool { return f.Name == "pageInfo" || f.Name == "node" })
	if wrapper {
		hops++
	}
	for _, field := range t.Fields {
		if below := s.Named(field.Type); !below.IsLeaf() && hops > 0 && field.Name != "pageInfo" {
			left := hops - 1
			if below.Kind == "UNION" || slices.ContainsFunc(s["Node"].PossibleTypes, func(node SchemaType) bool { return node.Name == below.Name }) {
				left = 0
			}
			for _, inner := range s.Selections(below, left, known) {
				all = append(all, "{ "+s.Calls(field, known)[0]+inner+" }")
			}
		}
	}
	return all
}

// RawAnswer returns the whole answer to a query or a mutation, errors and all.
func (c Client) RawAnswer(query string) string {
	c.T.Helper()
	response, err := c.Post(context.Background(), query, nil, "application/json")
	if err != nil {
		c.T.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(string(text))
}
