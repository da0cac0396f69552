package syntax

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Limits on a source. docs/limits.md lists them for users.
const (
	MaxValues     = 4_000_000 // keys and values in a source, with aliases written out
	maxAliasBytes = 64 << 20  // text that aliases may add to a source
	MaxDepth      = 100       // lists and mappings inside one another
	MaxProblems   = 1000
)

// Reader holds what the readers of all three spellings share: the limits, and the problems met so far.
type Reader struct {
	Problems Problems
	values   int
	Stopped  bool // the tree is incomplete, so checking it would only mislead
}

func (r *Reader) report(n *Node, format string, args ...any) {
	if len(r.Problems) < MaxProblems {
		r.Problems = append(r.Problems, Problem{Line: int(n.Line), Column: int(n.Column), Message: fmt.Sprintf(format, args...)})
	}
}

func (r *Reader) stop(n *Node, format string, args ...any) {
	if !r.Stopped {
		r.report(n, format, args...)
	}
	r.Stopped = true
}

// admit counts values against the limits and reports whether reading may go on.
func (r *Reader) admit(n *Node, values, depth int) bool {
	r.values += values
	switch {
	case depth > MaxDepth:
		r.stop(n, "lists and mappings are nested more than %d deep", MaxDepth)
	case r.values > MaxValues:
		r.stop(n, "the source holds more than %d values, counting what its aliases repeat: split it", MaxValues)
	}
	return !r.Stopped
}

func (r *Reader) checkKeys(kids []Node) {
	if key := RepeatedKey(kids); key != nil {
		r.report(key, "the key %s is written twice: remove one, or put --- between two DAGs", Quote(key.Text))
	}
}

// Read reads the documents of a YAML or JSON text.
func (r *Reader) Read(source []byte) []Node {
	if json.Valid(source) {
		return []Node{r.ReadJSON(source, 0)}
	}
	return r.ReadYAML(source)
}

// ReadCanonical reads a document that was stored after it passed its checks.
func ReadCanonical(canonical []byte) (*Node, error) {
	if !json.Valid(canonical) {
		return nil, errors.New("the stored DAG document is not JSON")
	}
	// The canonical form spells out shorthands, so it may be a little larger and deeper than the limits on a source.
	r := Reader{values: -4 * MaxValues}
	root := r.ReadJSON(canonical, -MaxDepth)
	if r.Problems != nil {
		return nil, r.Problems
	}
	return &root, nil
}
