package main

import (
	"fmt"
	"go/format"
	"os"
	"regexp"
	"slices"
)

// patch changes generated code where the generators have no option for it. One that no longer matches fails the generation.
type patch struct{ pattern, replacement string }

// The server links none of the generators, which are a third of its size and of its time to start. So the generated code
// takes its paging from ent/paging, its defaults from defaults.tmpl, and has no Client.Schema: goose migrates.
var (
	ownPaging = []patch{
		{`"entgo.io/contrib/entgql"`, `"github.com/freshet-dev/freshet/ent/paging"`},
		{`entgql\.(\w+)(\[int\])?`, "paging.$1"},
	}
	noSchema = []patch{{`(?m)^.*(ent/migrate"|migrate\.(New)?Schema|// Schema is the client).*\n`, ""}}
)

// entgql would read before as after in a first page, and the reverse in a last one, and take a cursor from any list or order.
var checkedBounds = []patch{
	{`for _, predicate := range (entgql.CursorsPredicate\(.* Default(\w+)Order.*)\) \{`,
		"bounds, err := $1, p.reverse, Type$2)\nif err != nil {\nreturn nil, err\n}\nfor _, predicate := range bounds {"},
	{`toCursor\(_m \*(\w+)\) Cursor \{\n\treturn p.order.Field.toCursor\(_m\)`, "$0.In(Type$1, p.order.Field.column)"},
}

// entgql counts all the rows that match whenever pageInfo is asked for, which on a long history takes a hundred times as
// long as the page. It then uses the count only if the page is empty by request, so this makes it count only then.
func spareCount(condition, pageSize string) patch {
	return patch{regexp.QuoteMeta(condition), "paginateLimit(" + pageSize + ") == 1 && $0"}
}

// A field must not depend on what is selected beside it. entgql would work out pageInfo without the page unless edges is
// selected, miss the parts of a connection that have aliases, and read for only one of an edge's aliases.
var (
	independentPages = []patch{
		{`ignoredEdges := .*`, "$0 && !hasCollectedField(ctx, pageInfoField)"},
		{`c.PageInfo.HasNextPage = before != nil`, "$0 || first != nil && *first == 0 && c.TotalCount > 0"},
		{`c.PageInfo.HasPreviousPage = after != nil`, "$0 || last != nil && *last == 0 && c.TotalCount > 0"},
		{`(?s)(func collectedField\(.*?\{\n).*?\n\}\n`, "${1}return paging.Selected(ctx, path...)\n}\n"},
	}
	independentEdges = []patch{
		{`ignoredEdges := .*`, "$0 && !hasCollectedField(ctx, pageInfoField)"},
		{`range graphql.CollectFields\(`, "range paging.Fields("},
		{`alias = field.Alias\n\s*path +=.*`, "ctx = paging.Within(ctx, field)\npath []string"},
		{`\tpath = append\(\[\]string\(nil\), path...\)\n`, ""},
		{`\balias\b`, "field.Alias"},
	}
)

// entgql's connections have no nodes: see addNodes. Its items are read once, however they are asked for.
var (
	connectionNodes = []patch{
		{`func \(c \*(\w+)Connection\) build\(`, "// Nodes returns the items of the page.\nfunc (c *${1}Connection) Nodes() []*$1 {\n" +
			"nodes := make([]*$1, len(c.Edges))\nfor i, edge := range c.Edges {\nnodes[i] = edge.Node\n}\nreturn nodes\n}\n\n$0"},
		{`collectedField\(ctx, edgesField, nodeField\)`, "paging.Items(ctx)"},
	}
	itemsAhead = []patch{{`if field := collectedField\(ctx, path...\);`, "if field := paging.Items(ctx);"}}
	nodesCount = []patch{{`ignoredEdges := .*`, `$0 && !hasCollectedField(ctx, "nodes")`}}
)

var patches = map[string][]patch{
	"client.go":   noSchema,
	"gql_node.go": ownPaging,
	"gql_pagination.go": slices.Concat(checkedBounds,
		[]patch{spareCount("hasCollectedField(ctx, pageInfoField)", "first, last")}, independentPages, connectionNodes, nodesCount, ownPaging),
	"gql_collection.go": slices.Concat(
		[]patch{spareCount("hasCollectedField(ctx, append(path, pageInfoField)...)", "args.first, args.last")}, independentEdges, itemsAhead, nodesCount, ownPaging),
}

func patchGenerated() error {
	for file, changes := range patches {
		code, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		for _, change := range changes {
			pattern := regexp.MustCompile(change.pattern)
			if !pattern.Match(code) {
				return fmt.Errorf("%s no longer has %s: see whether that patch is still needed", file, change.pattern)
			}
			code = pattern.ReplaceAll(code, []byte(change.replacement))
		}
		if code, err = format.Source(code); err != nil {
			return err
		}
		if err := os.WriteFile(file, code, 0o644); err != nil {
			return err
		}
	}
	return os.RemoveAll("enttest") // it needs Client.Schema
}
