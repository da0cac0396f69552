package airflowimport

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Report says what an import wrote, and names whatever it could not carry over.
type Report struct {
	Dags     []Dag     `json:"dags"`
	Failures []Failure `json:"failures"`
}

// Dag is a DAG that was written.
type Dag struct {
	Name     string     `json:"name"`
	File     string     `json:"file"`
	Document string     `json:"document"`
	Cutover  *time.Time `json:"cutover"` // nil for a DAG that is only tracked
	Notes    []Note     `json:"notes"`
}

// Failure is a file that did not load, or a DAG that was not written.
type Failure struct {
	File  string `json:"file"`
	Dag   string `json:"dag,omitempty"`
	Error string `json:"error"`
}

// Note is one thing that was not carried over as it was.
type Note struct {
	Fix   bool     `json:"fix"` // someone must see to it before the DAG is unpaused; otherwise it only differs
	Text  string   `json:"text"`
	Tasks []string `json:"tasks"` // none when it is about the DAG
}

// String is always one line, so that it can stand in a YAML comment.
func (n Note) String() string {
	if n.Fix {
		return "FIX:  " + n.sentence()
	}
	return "note: " + n.sentence()
}

func (n Note) sentence() string {
	const shown = 5
	text := n.Text
	if len(n.Tasks) > shown {
		text += fmt.Sprintf(" [%s and %d more]", strings.Join(n.Tasks[:shown], ", "), len(n.Tasks)-shown)
	} else if len(n.Tasks) > 0 {
		text += " [" + strings.Join(n.Tasks, ", ") + "]"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// Print writes the report for people.
func (r *Report) Print(out io.Writer) {
	toFix := 0
	for _, dag := range r.Dags {
		if len(dag.Notes) > 0 {
			fmt.Fprintln(out, dag.Name)
		}
		for _, note := range dag.Notes {
			fmt.Fprintf(out, "  %s\n", note)
		}
		if slices.ContainsFunc(dag.Notes, func(note Note) bool { return note.Fix }) {
			toFix++
		}
	}
	for _, failure := range r.Failures {
		subject := failure.File
		if failure.Dag != "" {
			subject = fmt.Sprintf("%s (%s)", failure.Dag, failure.File)
		}
		fmt.Fprintf(out, "%s\n  NOT IMPORTED: %s\n", subject, strings.ReplaceAll(failure.Error, "\n", "\n    "))
	}
	fmt.Fprintf(out, "DAGs imported, all paused: %d. Of those, with something to fix: %d. Files or DAGs not imported: %d.\n",
		len(r.Dags), toFix, len(r.Failures))
}
