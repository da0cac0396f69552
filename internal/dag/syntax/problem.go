package syntax

import (
	"fmt"
	"strconv"
	"strings"
)

// Problem is one thing that is wrong with a source.
type Problem struct {
	File         string // the shared file in which it was typed; empty for the source itself
	Dag          string // empty when the problem is not inside a DAG with a name
	Path         string // such as tasks[2].retries
	Line, Column int    // 0 when there is no text to point into
	Message      string
}

func (p Problem) Error() string {
	var place []string
	if p.File != "" {
		place = append(place, p.File)
	}
	if p.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", p.Line))
	}
	if p.Dag != "" {
		place = append(place, "DAG "+Quote(p.Dag))
	}
	if p.Path != "" {
		place = append(place, p.Path)
	}
	if place == nil {
		return p.Message
	}
	return strings.Join(place, ", ") + ": " + p.Message
}

// Problems is everything that is wrong with a source, in the order of its lines.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	if len(ps) >= MaxProblems {
		lines = append(lines, fmt.Sprintf("only the first %d problems are shown", len(ps)))
	}
	return strings.Join(lines, "\n")
}

// Finding is a problem whose path has not been worked out. Valid documents never pay for paths.
type Finding struct {
	Place   *Node
	Message string
}

// Locate turns the findings under root into problems. files says what the File of a node stands for.
func Locate(root *Node, dag string, findings []Finding, files []string) Problems {
	paths := make(map[*Node]string, len(findings))
	for _, f := range findings {
		paths[f.Place] = ""
	}
	var walk func(n *Node, path []byte)
	walk = func(n *Node, path []byte) {
		if known, wanted := paths[n]; wanted && known == "" {
			paths[n] = strings.TrimPrefix(string(path), ".")
		}
		for i := range n.Children {
			if n.Kind == List {
				walk(&n.Children[i], append(strconv.AppendInt(append(path, '['), int64(i), 10), ']'))
			} else {
				walk(&n.Children[i], append(append(path, '.'), Shorten(n.Children[i&^1].Text)...))
			}
		}
	}
	walk(root, make([]byte, 0, 256))

	problems := make(Problems, len(findings))
	for i, f := range findings {
		problems[i] = Problem{Dag: dag, Path: paths[f.Place], Line: int(f.Place.Line), Column: int(f.Place.Column), Message: f.Message}
		if f.Place.File != 0 {
			problems[i].File = files[f.Place.File]
		}
	}
	return problems
}

// Shorten cuts text to a length that suits a message.
func Shorten(text string) string {
	const limit = 300
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}

// Quote puts text in quotes for a message, shortened.
func Quote(text string) string { return strconv.Quote(Shorten(text)) }
