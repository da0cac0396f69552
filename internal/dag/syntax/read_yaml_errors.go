package syntax

import (
	"errors"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v4"
)

const (
	comment    = `^\s*(//|/\*)`
	noComments = "JSON has no comments, and YAML's start with #"
)

// syntaxHints explain the usual causes of a syntax error, by the look of its line.
var syntaxHints = []struct {
	pattern, hint string
	carries       bool // the error may show on the next line
}{
	{`^ *\t`, "YAML is indented with spaces, not tabs", false},
	{comment, noComments, true},
	{`^\x60{3}`, "this is Markdown's fence around the document: remove it", false},
	{`^\s*\x{A0}|[:-]\x{A0}`, "this line has a no-break space where YAML needs a plain one", true},
	{`(^|[:,\[-]\s+|\[)\{[{%]`, quoteTemplates, false},
	{`(:|^\s*-)\s+(@|\x60|%|\*[^a-zA-Z_]|\*$)`, `YAML reserves the first character of this value: put it in quotes, as in "@daily" or "*/5 * * * *"`, false},
	{`(:|^\s*-)\s+\[.*\]\s*[^\s,}\]#]`, "YAML reads a value that starts with [ as a list: put the whole value in quotes", false},
	{`[\[{].*\{\{`, "inside [ ] or { }, put a value that holds {{ in quotes", false},
	{`^[\s-]*\w+:\s+[^\s"'\[{].*:(\s|$)`, `put a value that holds ": " in quotes`, false},
	{`^[\s-]*\w+:\s+("[^"]*"|'[^']*')\s*[^\s,#]`, "a value that starts with a quote must end with it: put the whole value in quotes of the other kind", false},
}

func (r *yamlReader) syntaxError(err error) {
	var failure *yaml.LoadError
	if !errors.As(err, &failure) {
		r.stop(&Node{}, "this is neither YAML nor JSON: %v", err)
		return
	}
	if failure.Stage == yaml.ReaderStage {
		r.stop(&Node{}, "this is not readable text (%s): save it as UTF-8", failure.Message)
		return
	}
	// YAML takes a comment above the document for its text, and fails any number of lines later.
	if regexp.MustCompile(comment).Match(r.line(1)) {
		r.stop(&Node{Line: 1, Column: 1}, noComments)
		return
	}
	// A line that YAML takes for unfinished text fails only on the next.
	for i, mark := range []yaml.Mark{failure.Mark, failure.ContextMark, {Line: failure.Mark.Line - 1, Column: 1}} {
		line := r.line(mark.Line)
		for _, h := range syntaxHints {
			if i == 2 && !h.carries {
				continue
			}
			if regexp.MustCompile(h.pattern).Match(line[:min(len(line), 2000)]) {
				r.stop(&Node{Line: int32(mark.Line), Column: int32(mark.Column)}, "%s (%s)", h.hint, failure.Message)
				return
			}
		}
	}
	message := failure.Message
	if failure.ContextMsg != "" {
		message += " " + failure.ContextMsg + " that starts on line " + strconv.Itoa(failure.ContextMark.Line)
	}
	r.stop(&Node{Line: int32(failure.Mark.Line), Column: int32(failure.Mark.Column)}, "this is neither YAML nor JSON: %s", message)
}
