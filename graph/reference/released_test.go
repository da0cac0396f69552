package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
)

var release = flag.Bool("release", false, "store the schema as the released one, if it has lost nothing")

const releasedFile = "testdata/released.graphql"

func TestTheSchemaKeepsAllThatWasReleased(t *testing.T) {
	current, err := load()
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(releasedFile)
	if err != nil {
		t.Fatal(err)
	}
	for _, loss := range losses(parse(string(text)), current) {
		t.Error(loss)
	}
	if *release && !t.Failed() {
		var out bytes.Buffer
		formatter.NewFormatter(&out, formatter.WithoutDescription()).FormatSchema(current)
		if err := os.WriteFile(releasedFile, out.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func parse(text string) *ast.Schema { return gqlparser.MustLoadSchema(&ast.Source{Input: text}) }

// losses lists what could break an operation that was valid, or a client that was generated.
func losses(old, current *ast.Schema) (found []string) {
	lose := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	for name, was := range old.Types {
		is := current.Types[name]
		if is == nil || is.Kind != was.Kind {
			lose("%s %s is gone", was.Kind, name)
			continue
		}
		for _, value := range was.EnumValues {
			if is.EnumValues.ForName(value.Name) == nil {
				lose("%s.%s is gone", name, value.Name)
			}
		}
		for _, related := range slices.Concat(was.Interfaces, was.Types) {
			if !slices.Contains(is.Interfaces, related) && !slices.Contains(is.Types, related) {
				lose("%s has lost %s", name, related)
			}
		}
		if was.Kind == ast.InputObject {
			found = append(found, inputLosses(name, asArguments(was.Fields), asArguments(is.Fields))...)
			continue
		}
		for _, field := range was.Fields {
			path, now := name+"."+field.Name, is.Fields.ForName(field.Name)
			switch {
			case now == nil:
				lose("%s is gone", path)
			case !now.Type.IsCompatible(field.Type):
				lose("%s was %s and is %s", path, field.Type, now.Type)
			default:
				found = append(found, inputLosses(path, field.Arguments, now.Arguments)...)
			}
		}
	}
	slices.Sort(found)
	return found
}

func asArguments(fields ast.FieldList) (inputs ast.ArgumentDefinitionList) {
	for _, field := range fields {
		inputs = append(inputs, &ast.ArgumentDefinition{Name: field.Name, Type: field.Type, DefaultValue: field.DefaultValue})
	}
	return inputs
}

func inputLosses(path string, old, current ast.ArgumentDefinitionList) (found []string) {
	for _, was := range old {
		switch is := current.ForName(was.Name); {
		case is == nil:
			found = append(found, fmt.Sprintf("%s no longer takes %s", path, was.Name))
		case !was.Type.IsCompatible(is.Type):
			found = append(found, fmt.Sprintf("%s took %s as %s and takes %s", path, was.Name, was.Type, is.Type))
		case was.DefaultValue != nil && was.DefaultValue.String() != is.DefaultValue.String():
			found = append(found, fmt.Sprintf("%s has another default for %s", path, was.Name))
		}
	}
	for _, is := range current {
		if old.ForName(is.Name) == nil && is.Type.NonNull && is.DefaultValue == nil {
			found = append(found, fmt.Sprintf("%s now requires %s", path, is.Name))
		}
	}
	return found
}

func TestEveryKindOfLossIsFound(t *testing.T) {
	const old = `type Query { a(n: Int = 1, m: Int!, in: In): [A!]! u: U k: K } interface I { id: ID } type A implements I { id: ID x: Int }
		type B { y: Int } union U = A | B enum K { ONE TWO } input In { p: String } scalar Unused`
	for _, tt := range []struct{ from, to, want string }{
		{"scalar Unused", "", "SCALAR Unused is gone"},
		{" x: Int", "", "A.x is gone"},
		{"[A!]!", "[A]!", "Query.a was [A!]! and is [A]!"},
		{"y: Int", "y: String", "B.y was Int and is String"},
		{", in: In", "", "Query.a no longer takes in"},
		{"p: String", "p: String!", "In took p as String and takes String!"},
		{"p: String", "p: String q: Int!", "In now requires q"},
		{"= 1", "= 2", "Query.a has another default for n"},
		{"= 1", "", "Query.a has another default for n"},
		{" TWO", "", "K.TWO is gone"},
		{"A | B", "A", "U has lost B"},
		{" implements I", "", "A has lost I"},
		{"y: Int", "y: Int! z(required: Int!): Int", ""},
		{"m: Int!", "m: Int, more: Int! = 3", ""},
	} {
		if got := strings.Join(losses(parse(old), parse(strings.Replace(old, tt.from, tt.to, 1))), "; "); got != tt.want {
			t.Errorf("with %q for %q, got %q, want %q", tt.to, tt.from, got, tt.want)
		}
	}
}
