package dag

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// Datasets returns the URIs that the condition names, each once, in written order.
func (c *Condition) Datasets() []string {
	var uris []string
	seen := map[string]bool{}
	var walk func(*Condition)
	walk = func(c *Condition) {
		if c.Dataset != "" && !seen[c.Dataset] {
			seen[c.Dataset] = true
			uris = append(uris, c.Dataset)
		}
		for _, part := range slices.Concat(c.Any, c.All) {
			walk(part)
		}
	}
	if c != nil {
		walk(c)
	}
	return uris
}

// Holds reports whether the datasets for which has is true meet the condition. A nil condition never holds.
func (c *Condition) Holds(has func(uri string) bool) bool {
	switch {
	case c == nil:
		return false
	case c.Dataset != "":
		return has(c.Dataset)
	case c.Any != nil:
		return slices.ContainsFunc(c.Any, func(part *Condition) bool { return part.Holds(has) })
	default:
		return !slices.ContainsFunc(c.All, func(part *Condition) bool { return !part.Holds(has) })
	}
}

// needsSeveral reports whether some run may have to wait for more than one dataset.
func (c *Condition) needsSeveral() bool {
	return c.All != nil || slices.ContainsFunc(c.Any, (*Condition).needsSeveral)
}

// MarshalJSON writes the condition as a document has it.
func (c *Condition) MarshalJSON() ([]byte, error) { return c.appendJSON(nil), nil }

func (c *Condition) appendJSON(out []byte) []byte {
	if c.Dataset != "" {
		return syntax.AppendJSONText(out, c.Dataset)
	}
	opening, parts, closing := "[", c.All, "]"
	if c.Any != nil {
		opening, parts, closing = `{"any":[`, c.Any, "]}"
	}
	out = append(out, opening...)
	for i, part := range parts {
		if i > 0 {
			out = append(out, ',')
		}
		out = part.appendJSON(out)
	}
	return append(out, closing...)
}

func (c *Condition) decode(d *decoder, n *syntax.Node) {
	if n.IsScalar() {
		(*uri)(&c.Dataset).decode(d, n)
		return
	}
	list, parts := n, &c.All
	if n.Kind == syntax.Map {
		if len(n.Children) != 2 || n.Children[0].Text != "any" && n.Children[0].Text != "all" {
			d.report(n, "expected a URI, a list, {any: [...]} or {all: [...]}")
			return
		}
		list = &n.Children[1]
		if n.Children[0].Text == "any" {
			parts = &c.Any
		}
	}
	seen := map[string]bool{}
	for _, element := range list.Items {
		part := new(Condition)
		part.decode(d, element)
		if part.Dataset == "" || !seen[part.Dataset] {
			*parts = append(*parts, part)
		}
		seen[part.Dataset] = true
	}
	switch len(*parts) {
	case 0:
		d.report(list, "expected at least one dataset")
	case 1:
		*c = *(*parts)[0]
	}
}
