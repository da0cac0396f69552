// Command reference writes docs/api-reference.md from the schema.
package main

//go:generate go run .

import (
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
)

const introduction = `# API reference

<!-- Generated from graph/schema by go generate. -->

[The API](api.md) explains tokens, paging, filters, errors and subscriptions. ` + "`[T] paged`" + ` is a connection of ` + "`T`" + `, which takes
` + "`first`, `after`, `last` and `before`. `DagInput`" + ` is [the DAG document](dag-document.md) in camelCase. The types that only runners and the
scheduler use are left to introspection.

[Query](#query) · [Mutation](#mutation) · [Subscription](#subscription) · [Types](#types)
`

func main() {
	schema, err := load()
	if err == nil {
		err = os.WriteFile("../../docs/api-reference.md", []byte(render(schema)), 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func load() (*ast.Schema, error) {
	paths, _ := filepath.Glob("../schema/*.graphqls") // the pattern is well formed
	var sources []*ast.Source
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, &ast.Source{Name: filepath.Base(path), Input: string(text)})
	}
	return gqlparser.LoadSchema(sources...)
}

type page struct {
	strings.Builder
	schema *ast.Schema
}

func render(schema *ast.Schema) string {
	p := &page{schema: schema}
	p.WriteString(introduction)
	roots := []*ast.Definition{schema.Query, schema.Mutation, schema.Subscription}
	for _, root := range roots {
		fields := slices.SortedFunc(slices.Values(root.Fields), func(a, b *ast.FieldDefinition) int { return strings.Compare(a.Name, b.Name) })
		fmt.Fprintf(p, "\n## %s\n", root.Name)
		p.fields(fields)
	}
	p.WriteString("\n## Types\n")
	for _, name := range slices.Sorted(maps.Keys(schema.Types)) {
		if definition := schema.Types[name]; p.listed(definition) && !slices.Contains(roots, definition) {
			p.definition(definition)
		}
	}
	return p.String()
}

// nodeOf returns the type of a connection's nodes, or nil for any other type.
func (p *page) nodeOf(definition *ast.Definition) *ast.Type {
	if definition.Fields.ForName("pageInfo") == nil {
		return nil
	}
	return p.schema.Types[definition.Fields.ForName("edges").Type.Name()].Fields.ForName("node").Type
}

func (p *page) listed(definition *ast.Definition) bool {
	if definition.BuiltIn || p.nodeOf(definition) != nil || definition.Fields.ForName("node") != nil && definition.Fields.ForName("cursor") != nil {
		return false
	}
	file := definition.Position.Src.Name
	return file != "protocol.graphqls" && (file != "document.graphqls" || definition.Kind == ast.Enum)
}

func (p *page) typeOf(t *ast.Type) string {
	definition, text := p.schema.Types[t.Name()], t.String()
	if node := p.nodeOf(definition); node != nil {
		definition, text = p.schema.Types[node.Name()], "["+node.Name()+"] paged"
	}
	if !p.listed(definition) || definition.Kind == ast.Scalar {
		return "`" + text + "`"
	}
	return fmt.Sprintf("[`%s`](#%s)", text, strings.ToLower(definition.Name))
}

// cell makes a description fit one cell of a table, as plain text.
func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;").Replace(strings.Join(strings.Fields(text), " "))
}

func orDefault(value *ast.Value) string {
	if value == nil {
		return ""
	}
	return " = `" + value.String() + "`"
}

func (p *page) definition(definition *ast.Definition) {
	fmt.Fprintf(p, "\n### %s\n\n", definition.Name)
	if strings.HasSuffix(definition.Name, "WhereInput") {
		fmt.Fprintf(p, "A [filter](api.md#paging-and-filters) on %s.\n", strings.Join(filtered(definition.Fields), ", "))
		return
	}
	fmt.Fprintln(p, cell(definition.Description))
	if definition.Kind == ast.Union {
		p.WriteString("\n")
	}
	for _, member := range definition.Types {
		fmt.Fprintln(p, "-", p.typeOf(ast.NamedType(member, nil)))
	}
	if len(definition.Fields) > 0 {
		p.fields(definition.Fields)
	}
	if len(definition.EnumValues) > 0 {
		p.WriteString("\n| Value | |\n| --- | --- |\n")
	}
	for _, value := range definition.EnumValues {
		fmt.Fprintf(p, "| `%s` | %s |\n", value.Name, cell(value.Description))
	}
}

// filtered returns a filter's fields, less the variants that follow each with an operator.
func filtered(fields ast.FieldList) (names []string) {
	last := "-"
	for _, field := range fields {
		if !slices.Contains([]string{"not", "and", "or"}, field.Name) && !strings.HasPrefix(field.Name, last) {
			last, names = field.Name, append(names, "`"+field.Name+"`")
		}
	}
	return names
}

func (p *page) fields(fields ast.FieldList) {
	p.WriteString("\n| Field | Type | |\n| --- | --- | --- |\n")
	for _, field := range fields {
		if strings.HasPrefix(field.Name, "__") {
			continue
		}
		text := cell(field.Description)
		for _, argument := range field.Arguments {
			if p.nodeOf(p.schema.Types[field.Type.Name()]) == nil || !slices.Contains([]string{"first", "after", "last", "before"}, argument.Name) {
				text += fmt.Sprintf("<br>`%s:` %s%s %s", argument.Name, p.typeOf(argument.Type), orDefault(argument.DefaultValue), cell(argument.Description))
			}
		}
		fmt.Fprintf(p, "| `%s` | %s%s | %s |\n", field.Name, p.typeOf(field.Type), orDefault(field.DefaultValue), text)
	}
}
