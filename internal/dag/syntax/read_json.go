package syntax

import (
	"encoding/json"
	"slices"
	"strings"
)

// jsonReader builds nodes from text that json.Valid has accepted. encoding/json gives no positions, and its tokens are slow.
type jsonReader struct {
	*Reader
	text            string
	pos             int
	line, lineStart int
	stack           []Node
}

// ReadJSON reads text that json.Valid has accepted.
func (r *Reader) ReadJSON(valid []byte, depth int) Node {
	return (&jsonReader{Reader: r, text: string(valid), line: 1}).value(depth)
}

// peek skips space and separators and returns the next byte.
func (r *jsonReader) peek() byte {
	for ; ; r.pos++ {
		switch c := r.text[r.pos]; c {
		case '\n':
			r.line++
			r.lineStart = r.pos + 1
		case ' ', '\t', '\r', ',', ':':
		default:
			return c
		}
	}
}

func (r *jsonReader) value(depth int) Node {
	first := r.peek()
	n := Node{Line: int32(r.line), Column: int32(r.pos - r.lineStart + 1)}
	if !r.admit(&n, 1, depth) {
		return n
	}
	switch first {
	case '"':
		n.Kind, n.Text = Text, r.quoted()
	case '[':
		n.Kind, n.Children = List, r.until(']', depth)
	case '{':
		n.Kind, n.Children = Map, r.until('}', depth)
		r.checkKeys(n.Children)
	case 'n':
		n.Kind, n.Text = Null, r.word()
	case 't', 'f':
		n.Kind, n.Text = boolNode, r.word()
	default:
		n.Kind, n.Text = numberNode, r.word()
	}
	return n
}

func (r *jsonReader) until(end byte, depth int) []Node {
	r.pos++
	base := len(r.stack)
	for r.peek() != end {
		kid := r.value(depth + 1)
		if r.Stopped {
			return nil
		}
		r.stack = append(r.stack, kid)
	}
	r.pos++
	kids := slices.Clone(r.stack[base:])
	r.stack = r.stack[:base]
	return kids
}

func (r *jsonReader) word() string {
	word := r.text[r.pos:]
	if end := strings.IndexAny(word, ",]} \t\r\n"); end >= 0 {
		word = word[:end]
	}
	r.pos += len(word)
	return word
}

func (r *jsonReader) quoted() string {
	start, escaped := r.pos, false
	for r.pos++; r.text[r.pos] != '"'; r.pos++ {
		if r.text[r.pos] == '\\' {
			escaped = true
			r.pos++
		}
	}
	r.pos++
	if !escaped {
		return r.text[start+1 : r.pos-1]
	}
	var text string
	_ = json.Unmarshal([]byte(r.text[start:r.pos]), &text) // a valid JSON string always decodes
	return text
}
