// Package syntax reads YAML, JSON and GraphQL input into one kind of tree, in which each value keeps its line and the text
// that was typed. It also reads dependency strings, such as `a >> b`. Package dag gives both their meaning.
//
// Sources are untrusted: reading bounds their depth and their size, counting what YAML's aliases repeat. Aliases share
// nodes, so callers must not change a tree.
package syntax

import (
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/jsontext"
)

// Kind is the type of a value, as JSON has them.
type Kind uint8

const (
	Null Kind = iota
	boolNode
	numberNode
	Text
	List
	Map
)

// Node is a value of a source, whether that was YAML, JSON or a DagInput.
type Node struct {
	Text         string // a scalar as typed
	Children     []Node // a list's items, or a mapping's keys and values in turn; aliases share them
	Line, Column int32  // 0 in a DagInput
	File         int32  // 0 in the source itself; else which shared file it was typed in
	Kind         Kind
}

// IsScalar reports whether the value is neither a list nor a mapping.
func (n *Node) IsScalar() bool { return n.Kind < List }

// Pairs yields a mapping's keys and values.
func (n *Node) Pairs(yield func(key, value *Node) bool) {
	for i := 0; n.Kind == Map && i < len(n.Children); i += 2 {
		if !yield(&n.Children[i], &n.Children[i+1]) {
			return
		}
	}
}

// Items yields a list's items, or any other value as a list of one.
func (n *Node) Items(yield func(int, *Node) bool) {
	if n.Kind != List {
		yield(0, n)
		return
	}
	for i := range n.Children {
		if !yield(i, &n.Children[i]) {
			return
		}
	}
}

// Get returns the value of a key, or nil.
func (n *Node) Get(name string) *Node {
	for key, value := range n.Pairs {
		if key.Text == name {
			return value
		}
	}
	return nil
}

// At returns the best place to report a problem with a key: its value, or else the mapping.
func (n *Node) At(name string) *Node {
	if value := n.Get(name); value != nil {
		return value
	}
	if value := n.Get(CamelCase(name)); value != nil {
		return value
	}
	return n
}

// Item returns the place of a list's item.
func (n *Node) Item(i int) *Node {
	if n.Kind == List && i < len(n.Children) {
		return &n.Children[i]
	}
	return n
}

// Size estimates the bytes that the value takes when written out.
func (n *Node) Size() int {
	size := len(n.Text) + 2
	for i := range n.Children {
		size += n.Children[i].Size()
	}
	return size
}

// Describe names the value in a message.
func (n *Node) Describe() string {
	switch n.Kind {
	case Null:
		return "nothing"
	case List:
		return "a list"
	case Map:
		return "a mapping"
	default:
		return Quote(n.Text)
	}
}

// AppendJSON writes the value as compact JSON with sorted keys.
func (n *Node) AppendJSON(out []byte) []byte {
	switch n.Kind {
	case Null:
		return append(out, "null"...)
	case boolNode:
		return append(out, strings.ToLower(n.Text)...)
	case numberNode:
		return append(out, jsonNumber(n.Text)...)
	case Text:
		return AppendJSONText(out, n.Text)
	case List:
		out = append(out, '[')
		for i := range n.Children {
			if i > 0 {
				out = append(out, ',')
			}
			out = n.Children[i].AppendJSON(out)
		}
		return append(out, ']')
	}
	keys := make([]int, len(n.Children)/2)
	for i := range keys {
		keys[i] = 2 * i
	}
	slices.SortFunc(keys, func(a, b int) int { return strings.Compare(n.Children[a].Text, n.Children[b].Text) })
	out = append(out, '{')
	for i, key := range keys {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(AppendJSONText(out, n.Children[key].Text), ':')
		out = n.Children[key+1].AppendJSON(out)
	}
	return append(out, '}')
}

// AppendJSONText writes text as a JSON string.
func AppendJSONText(out []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		return append(out, jsontext.Must(text)...)
	}
	return append(append(append(out, '"'), text...), '"')
}

// RepeatedKey returns a key that a mapping has twice, or nil.
func RepeatedKey(kids []Node) *Node {
	if len(kids) <= 32 {
		for i := 2; i < len(kids); i += 2 {
			for j := 0; j < i; j += 2 {
				if kids[i].Text == kids[j].Text {
					return &kids[i]
				}
			}
		}
		return nil
	}
	seen := make(map[string]bool, len(kids)/2)
	for i := 0; i < len(kids); i += 2 {
		if seen[kids[i].Text] {
			return &kids[i]
		}
		seen[kids[i].Text] = true
	}
	return nil
}

// CamelCase returns the spelling that a key has in a DagInput.
func CamelCase(key string) string {
	first, rest, _ := strings.Cut(key, "_")
	if rest == "" {
		return key
	}
	return first + strings.ToUpper(rest[:1]) + CamelCase(rest[1:])
}
