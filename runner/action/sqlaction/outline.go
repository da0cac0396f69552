package sqlaction

import (
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/sqllex"
)

// outline is what the splitter notices of a statement on its way. It says which statements to watch, and which of the tables
// that a database has reported a count of rows belongs to. It never decides by itself that a table was used.
type outline struct {
	action    string   // its verb, or the one that follows its WITH
	target    []string // the parts of the name of the table that it makes or changes, in upper case with no quotes
	opening   string   // the word that this name follows
	renamedTo string   // the name after RENAME TO, likewise
	hasFrom   bool
	// usesChanges says that it may call SQLite's changes(), which any statement before it would reset.
	usesChanges bool

	named   bool
	lastTwo [2]string
}

// beforeTarget has, for each action, the words that its table's name follows.
var beforeTarget = map[string][]string{
	"INSERT": {"INTO"}, "REPLACE": {"INTO"}, "MERGE": {"INTO"}, "SELECT": {"INTO"}, "UPDATE": {"UPDATE"}, "DELETE": {"FROM"}, "COPY": {"COPY"},
	"CREATE": {"TABLE", "VIEW"}, "ALTER": {"TABLE", "VIEW"}, "REFRESH": {"VIEW"},
}

var modifiers = []string{"IF", "NOT", "EXISTS", "ONLY", "LOW_PRIORITY", "IGNORE", "OR", "ROLLBACK", "ABORT", "FAIL", "REPLACE", "CONCURRENTLY"}

// see takes the next token, in upper case.
func (o *outline) see(token, verb string, nesting int) {
	previous := o.lastTwo[1]
	if o.lastTwo == [2]string{"RENAME", "TO"} {
		o.renamedTo = unquoted(token)
	}
	o.lastTwo = [2]string{previous, token}
	o.hasFrom, o.usesChanges = o.hasFrom || token == "FROM", o.usesChanges || token == "CHANGES"
	switch {
	case o.action == "" && verb != "WITH":
		o.action = verb
	case o.action == "" && nesting == 0 && previous == ")" && beforeTarget[token] != nil:
		o.action = token
	}
	isName := sqllex.IsWordByte(token[0]) || strings.ContainsAny(token[:1], "\"`[")
	switch {
	case o.named || nesting > 0:
	case o.opening == "":
		if slices.Contains(beforeTarget[o.action], token) {
			o.opening = token
		}
	case o.target == nil && slices.Contains(modifiers, token), token == ".":
	case isName && (o.target == nil || previous == "."):
		o.target = append(o.target, unquoted(token))
	default:
		o.named = true
	}
}

func unquoted(name string) string {
	if len(name) < 2 || sqllex.IsWordByte(name[0]) {
		return name
	}
	closing := name[len(name)-1:]
	return strings.ReplaceAll(name[1:len(name)-1], closing+closing, closing)
}

// usesTables reports whether a statement may read or write a table's rows, or make or change a table.
func (s statement) usesTables() bool {
	return s.target != nil || slices.Contains([]string{"SELECT", "WITH", "TABLE", "VALUES", "INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE",
		"TRUNCATE", "COPY", "LOAD", "CALL", "DO", "EXECUTE", "RENAME", "DROP"}, s.verb)
}
