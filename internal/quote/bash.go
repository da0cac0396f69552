package quote

import (
	"cmp"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxScriptValueBytes bounds the values of one script together, since they must fit in a process's environment.
	maxScriptValueBytes = 1<<20 + 1<<10

	// Linux refuses a variable of 128 KiB, so a longer value is spread over several.
	maxVariableBytes = 100 << 10

	maxScriptBytes = 4 << 20
	maxScriptDepth = 5_000 // of the parser's calls, and of its tree

	variablePrefix = "FRESHET_VALUE_"
)

// slot is a value's place in a script.
type slot struct {
	Piece
	start, end int // of its marker in the outline
	place          // where the parser found it
}

// edit replaces part of the outline.
type edit struct {
	start, end int
	text       string
}

// script is bash with a marker for each value: a word that parses anywhere and is found again in the syntax tree.
type script struct {
	*input
	outline string
	marker  string // stands before and after the number of a slot
	slots   []*slot
	edits   []edit

	references map[string]string // by value
	env        []string
	envBytes   int
}

// Bash joins pieces into a script that reads its values from the environment, and the NAME=value pairs to add to that.
func Bash(pieces []Piece) (text string, env []string, err error) {
	in := &input{pieces: pieces}
	defer in.catch(&err)
	if !slices.ContainsFunc(in.pieces, Piece.isValue) {
		return join(pieces), nil, nil
	}
	s := newScript(in)
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(shallowReader{strings.NewReader(s.outline)}, "")
	if err != nil {
		panic(&Error{Message: "the script is not valid bash, so its values cannot be quoted: " + s.readable(err.Error()), HasLine: true})
	}
	s.locate(file)
	for _, slot := range s.slots {
		s.fill(slot)
	}
	return s.edited(), s.env, nil
}

func newScript(in *input) *script {
	s := &script{input: in, marker: "Qv0Z", references: map[string]string{}}
	taken := func(p Piece) bool { return !p.isValue() && strings.Contains(p.Text, s.marker) }
	for slices.ContainsFunc(in.pieces, taken) {
		s.marker = "Qv" + strconv.FormatUint(rand.Uint64(), 10) + "Z"
	}
	var b strings.Builder
	for _, p := range in.pieces {
		if !p.isValue() {
			b.WriteString(p.Text)
			continue
		}
		start := b.Len()
		b.WriteString(s.marker + strconv.Itoa(len(s.slots)) + s.marker)
		s.slots = append(s.slots, &slot{Piece: p, start: start, end: b.Len()})
	}
	s.outline = b.String()
	if len(s.outline) > maxScriptBytes {
		panic(failure("the script is longer than %d MiB: move it into a file", maxScriptBytes>>20))
	}
	return s
}

func tooDeep() *Error { return failure("the script is nested too deeply: move it into a file") }

// shallowReader stops the shell parser, which recurses without a limit, before its stack can overflow and end the process.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if runtime.Callers(maxScriptDepth, make([]uintptr, 1)) > 0 {
		panic(tooDeep())
	}
	return r.Reader.Read(p)
}

// slotsIn returns the slots whose markers are in text.
func (s *script) slotsIn(text string) []*slot {
	var found []*slot
	if !strings.Contains(text, s.marker) {
		return nil
	}
	for i, part := range strings.Split(text, s.marker) {
		if n, err := strconv.Atoi(part); i%2 == 1 && err == nil && n >= 0 && n < len(s.slots) {
			found = append(found, s.slots[n])
		}
	}
	return found
}

// readable puts the expressions back into a message about the outline.
func (s *script) readable(message string) string {
	for _, slot := range s.slotsIn(message) {
		message = strings.Replace(message, s.outline[slot.start:slot.end], "{{ "+slot.Expr+" }}", 1)
	}
	return message
}

func (s *script) edited() string {
	slices.SortStableFunc(s.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var b strings.Builder
	copied := 0
	for _, e := range s.edits {
		if e.start < copied {
			panic(failure("the script's values cannot be quoted: pass them in env instead"))
		}
		b.WriteString(s.outline[copied:e.start])
		b.WriteString(e.text)
		copied = e.end
	}
	return b.String() + s.outline[copied:]
}

// reference returns the expansion that gives a value, and adds the value to the environment.
func (s *script) reference(value, what string) string {
	if reference, ok := s.references[value]; ok {
		return reference
	}
	if strings.Contains(value, "\x00") {
		panic(failure("%s holds a NUL byte, which bash cannot carry", what))
	}
	var reference string
	for rest, more := value, true; more; more = rest != "" {
		n := min(len(rest), maxVariableBytes)
		for n < len(rest) && n > maxVariableBytes-utf8.UTFMax && !utf8.RuneStart(rest[n]) {
			n--
		}
		name := variablePrefix + strconv.Itoa(len(s.env)+1)
		s.envBytes += len(name) + 2 + n
		if s.envBytes > maxScriptValueBytes {
			panic(failure("with %s the script's values come to more than 1 MiB: pass a file's name instead", what))
		}
		s.env = append(s.env, name+"="+rest[:n])
		reference, rest = reference+"${"+name+"}", rest[n:]
	}
	s.references[value] = reference
	return reference
}

func isInteger(text string) bool {
	n, err := strconv.Atoi(text)
	return err == nil && strconv.Itoa(n) == text
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// enforce refuses a value that its place would not leave as text.
func (s *script) enforce(slot *slot, what string) {
	value := slot.Text
	padded := isDigits(value) && (slot.quoting == spliced || strings.HasSuffix(s.outline[:slot.start], "10#"))
	switch {
	case slot.guard&integerOnly != 0 && !isInteger(value) && !padded:
		panic(failure("%s stands in bash arithmetic, and its value is not an integer: "+
			"convert it with | int, or compute in the template", what))
	case slot.guard&noSubscript != 0 && strings.ContainsAny(value, "[$`"):
		panic(failure("%s reaches bash arithmetic or a variable's name, where the [, $ or ` in its value could run code: "+
			"convert it with | int, or compute in the template", what))
	case slot.guard&plainWord != 0 && !ConsistsOf(value, "-.,:/+@%="):
		panic(failure("%s stands in text that a shell reads again, as with eval, bash -c or ssh, and its value is not a plain word: "+
			`pass it as an argument, as in bash -c 'echo "$1"' _ VALUE, or use | raw if it is code`, what))
	case slot.quoting == spliced && slot.guard&integerOnly == 0 && (value == "" || !ConsistsOf(value, "")):
		panic(failure("%s is part of a name in the script, and its value has more than letters, digits and _", what))
	}
}

// fill replaces a slot's marker with a reference to its value, quoted for its place.
func (s *script) fill(slot *slot) {
	what := s.blame(slot.Piece)
	change := edit{start: slot.start, end: slot.end}
	switch slot.quoting {
	case unplaced:
		panic(failure("%s stands where bash cannot take a value as text: move it, or use | raw if it is code", what))
	case comment:
		s.edits = append(s.edits, change)
		return
	}
	s.enforce(slot, what)
	if slot.quoting == spliced {
		change.text = slot.Text
		s.edits = append(s.edits, change)
		return
	}
	reference := s.reference(slot.Text, what)
	switch slot.quoting {
	case bare:
		change.text = `"` + reference + `"`
	case singleQuoted:
		change.text = `'"` + reference + `"'`
	case dollarQuoted:
		change.text = `'"` + reference + `"$'`
	default:
		change.text = reference
	}
	if slot.quoting != singleQuoted && slot.quoting != literalDocument {
		s.escapePrefix(slot, &change, what)
	}
	s.edits = append(s.edits, change)
}

// escapePrefix keeps a backslash or a dollar sign before a value from acting on its reference.
func (s *script) escapePrefix(slot *slot, change *edit, what string) {
	before := s.outline[:slot.start]
	escaping := func(text string) bool { return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1 }
	switch {
	case slot.backquoted && (strings.HasSuffix(before, `\`) || strings.HasSuffix(before, "$")):
		panic(failure("%s follows a \\ or a $ between backquotes: use $(...) in their place", what))
	case slot.afterDollar:
		change.start, change.text = change.start-1, `\$`+change.text
	case escaping(before) && slot.quoting == bare:
		change.start--
	case escaping(before):
		change.text = `\` + change.text
	}
}

// expandHereDocument turns a here-document whose delimiter is quoted into one that expands references, and nothing else.
// It reports whether it could.
func (s *script) expandHereDocument(r *syntax.Redirect, delimiter string) bool {
	start := int(r.Hdoc.Pos().Offset())
	fresh := "END_" + s.marker
	edits := []edit{{int(r.Word.Pos().Offset()), int(r.Word.End().Offset()), fresh}}
	for line := range strings.Lines(s.outline[start:]) {
		text := strings.TrimSuffix(line, "\n")
		if text == delimiter || r.Op == syntax.DashHdoc && strings.TrimLeft(text, "\t") == delimiter {
			s.edits = append(append(s.edits, edits...), edit{start, start + len(text), fresh})
			return true
		}
		for i := range len(line) {
			if strings.IndexByte("\\$`", line[i]) >= 0 {
				edits = append(edits, edit{start + i, start + i, `\`})
			}
		}
		start += len(line)
	}
	return false
}
