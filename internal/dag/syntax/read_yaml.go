package syntax

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const quoteTemplates = `YAML reads a value that starts with {{ as a mapping: put it in quotes, as in "{{ ds }}"`

// lineBreaks are those by which the library numbers its lines.
var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// yamlReader builds nodes from YAML, resolving aliases and merge keys.
type yamlReader struct {
	*Reader
	lines      func() [][]byte
	hasBang    bool
	seen       struct{ line, column, offset int } // the last place that startsWithBang looked at
	anchors    map[*yaml.Node]anchored
	bytes      int // of text so far, with aliases written out
	byteBudget int
	deepest    int
}

// anchored is an anchor's value with what each use of it costs.
type anchored struct {
	Node
	values, bytes, height int
}

func (r *Reader) ReadYAML(source []byte) []Node {
	// The library builds its whole tree before we can count it, so count what could separate values first.
	separators := 0
	for _, mark := range []string{",", ":", "\n", "- ", "? ", "[", "{"} {
		separators += bytes.Count(source, []byte(mark))
	}
	if separators > MaxValues {
		r.admit(&Node{}, separators, 0)
		return nil
	}
	y := yamlReader{
		Reader:     r,
		lines:      sync.OnceValue(func() [][]byte { return bytes.Split([]byte(lineBreaks.Replace(string(source))), []byte("\n")) }),
		hasBang:    bytes.Contains(source, []byte("! ")),
		anchors:    map[*yaml.Node]anchored{},
		byteBudget: 2*len(source) + maxAliasBytes,
	}
	var documents []Node
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	for !r.Stopped {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			y.syntaxError(err)
		}
		for _, content := range document.Content {
			documents = append(documents, y.value(content, 0))
		}
	}
	return documents
}

func placeOf(y *yaml.Node) Node { return Node{Line: int32(y.Line), Column: int32(y.Column)} }

func (r *yamlReader) value(y *yaml.Node, depth int) Node {
	if y.Anchor == "" {
		return r.convert(y, depth)
	}
	values, size, deepest := r.values, r.bytes, r.deepest
	r.deepest = depth
	n := r.convert(y, depth)
	r.anchors[y] = anchored{n, r.values - values, r.bytes - size, r.deepest - depth}
	r.deepest = max(r.deepest, deepest)
	return n
}

func (r *yamlReader) convert(y *yaml.Node, depth int) Node {
	n := placeOf(y)
	if !r.admit(&n, 1, depth) {
		return n
	}
	r.deepest = max(r.deepest, depth)
	switch y.Kind {
	case yaml.AliasNode:
		return r.alias(y, depth)
	case yaml.SequenceNode:
		n.Kind, n.Children = List, make([]Node, len(y.Content))
		for i, item := range y.Content {
			n.Children[i] = r.value(item, depth+1)
		}
	case yaml.MappingNode:
		return r.mapping(y, depth)
	default:
		n.Kind, n.Text = r.scalarKind(y), y.Value
		r.bytes += len(y.Value)
	}
	return n
}

func (r *yamlReader) alias(y *yaml.Node, depth int) Node {
	place := placeOf(y)
	target, ok := r.anchors[y.Alias]
	if !ok {
		r.stop(&place, "the alias *%s is used inside its own anchor", y.Value)
		return place
	}
	r.deepest = max(r.deepest, depth+target.height)
	r.bytes += target.bytes
	if r.bytes > r.byteBudget {
		r.stop(&place, "aliases repeat more than %d MiB of text", maxAliasBytes>>20)
	}
	if !r.admit(&place, target.values, depth+target.height) {
		return place
	}
	return target.Node
}

func (r *yamlReader) mapping(y *yaml.Node, depth int) Node {
	n := placeOf(y)
	n.Kind, n.Children = Map, make([]Node, 0, len(y.Content))
	var merges []Node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, value := r.value(y.Content[i], depth+1), r.value(y.Content[i+1], depth+1)
		switch {
		case !key.IsScalar():
			r.report(&n, quoteTemplates)
			return Node{Kind: Text, Line: n.Line, Column: n.Column}
		case key.Text == "<<" && y.Content[i].Style == 0:
			merges = append(merges, value)
		default:
			n.Children = append(n.Children, key, value)
		}
	}
	r.checkKeys(n.Children)
	if merges != nil {
		r.merge(&n, merges)
	}
	return n
}

// merge adds the keys that n lacks, earlier sources first.
func (r *yamlReader) merge(n *Node, merges []Node) {
	has := make(map[string]bool, len(n.Children))
	for key := range n.Pairs {
		has[key.Text] = true
	}
	for i := range merges {
		for _, source := range merges[i].Items {
			if source.Kind != Map && !r.Stopped {
				r.report(source, "<< merges mappings, but found %s", source.Describe())
			}
			for key, value := range source.Pairs {
				if !has[key.Text] {
					has[key.Text] = true
					n.Children = append(n.Children, *key, *value)
				}
			}
		}
	}
}

func (r *yamlReader) scalarKind(y *yaml.Node) Kind {
	tag := y.ShortTag()
	// YAML drops a lone "!", which would turn `! grep x` into its opposite.
	if !strings.HasPrefix(tag, "!!") || r.hasBang && r.startsWithBang(y) {
		place := placeOf(y)
		r.report(&place, "YAML reads a value that starts with ! as a tag: put the value in quotes")
	}
	if y.Style == 0 && y.LineComment != "" && cutInQuotes(y.Value, y.LineComment) {
		place := placeOf(y)
		r.report(&place, `YAML takes " #" for the start of a comment, even between quotes inside a value: put the whole value in quotes, or under |`)
	}
	switch {
	case tag == "!!null":
		return Null
	case tag == "!!bool" && (strings.EqualFold(y.Value, "true") || strings.EqualFold(y.Value, "false")):
		return boolNode
	case (tag == "!!int" || tag == "!!float") && jsonNumber(y.Value) != "":
		return numberNode
	default:
		return Text
	}
}

// cutInQuotes reports whether a comment closes a quote that its value has opened, as in echo "build #5".
func cutInQuotes(value, rest string) bool {
	return slices.ContainsFunc([]string{`"`, "'"}, func(quote string) bool {
		last := strings.LastIndex(value, quote)
		opens := last > 0 && strings.Contains(" =(", value[last-1:last]) // and is no apostrophe
		return opens && strings.Count(value, quote)%2 == 1 && strings.Count(rest, quote)%2 == 1
	})
}

// startsWithBang counts characters on from the value before, so that a long line is read once.
func (r *yamlReader) startsWithBang(y *yaml.Node) bool {
	line, at := r.line(y.Line), &r.seen
	if at.line != y.Line || at.column > y.Column {
		at.line, at.column, at.offset = y.Line, 1, 0
	}
	for ; at.column < y.Column; at.column++ {
		_, size := utf8.DecodeRune(line[at.offset:])
		at.offset += size
	}
	return bytes.HasPrefix(line[at.offset:], []byte("! "))
}

func (r *yamlReader) line(number int) []byte {
	if lines := r.lines(); number >= 1 && number <= len(lines) {
		return lines[number-1]
	}
	return nil
}

// jsonNumber spells a YAML number in JSON. It returns "" for what is better kept as text: 007, .inf and .nan.
func jsonNumber(text string) string {
	digits := strings.TrimLeft(text, "+-")
	switch {
	case digits == "" || len(digits) > 1 && digits[0] == '0' && (isDigit(digits[1]) || digits[1] == '_'):
		return ""
	case isDigit(digits[0]) && json.Valid([]byte(text)):
		return text
	}
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil {
		return strconv.FormatInt(whole, 10)
	}
	text = strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")
	if number, err := strconv.ParseFloat(text, 64); err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
		return ""
	}
	// The digits stay as they were typed. JSON only wants one on each side of the point.
	if whole, rest, pointed := strings.Cut(text, "."); pointed {
		if whole == "" || whole == "-" {
			whole += "0"
		}
		if rest == "" || !isDigit(rest[0]) {
			rest = "0" + rest
		}
		text = whole + "." + rest
	}
	if !json.Valid([]byte(text)) {
		return ""
	}
	return text
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
