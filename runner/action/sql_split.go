package action

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/render"
)

// sqlStatement is one statement of a script, with its placeholders in the driver's own form.
type sqlStatement struct {
	text      string
	args      []any
	line      int
	verb      string // its first word, in upper case
	returning bool
	toPoint   bool // it is ROLLBACK TO, which ends no transaction
}

func (s sqlStatement) changesRows() bool {
	return slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"}, s.verb)
}

func (s sqlStatement) begins() bool { return s.verb == "BEGIN" || s.verb == "START" }

func (s sqlStatement) controlsTransaction() bool {
	return s.begins() || slices.Contains([]string{"COMMIT", "END", "ROLLBACK", "ABORT"}, s.verb) && !s.toPoint
}

// splitSQL cuts a script at its semicolons, but not inside quotes, comments, parentheses or the body of a routine.
// Drivers bind parameters to one statement at a time, and a failure can then name its place.
func splitSQL(script string, dialect render.Dialect, parameters *sqlParameters) ([]sqlStatement, error) {
	s := sqlSplitter{rest: strings.TrimPrefix(script, "\ufeff"), dialect: dialect, parameters: parameters, line: 1}
	for s.rest != "" {
		if err := s.step(); err != nil {
			return nil, fmt.Errorf("line %d of the query: %w", s.line, err)
		}
	}
	s.finish()
	return s.done, parameters.checkAllUsed()
}

type sqlSplitter struct {
	rest       string
	line       int
	dialect    render.Dialect
	parameters *sqlParameters // nil leaves placeholders alone
	delimiter  string         // set by MySQL's DELIMITER; empty is the semicolon
	done       []sqlStatement
	sqlDraft
}

// sqlDraft is what is known of the statement being read.
type sqlDraft struct {
	current  sqlStatement
	text     strings.Builder
	previous string // the last token that is no space or comment, in upper case
	nesting  int    // open parentheses
	routine  bool   // it creates a trigger, function, procedure or event
	blocks   int    // open BEGIN and CASE in a routine
}

func (s *sqlSplitter) step() error {
	if s.delimiter != "" && strings.HasPrefix(s.rest, s.delimiter) {
		s.take(len(s.delimiter))
		s.finish()
		return nil
	}
	if s.rest[0] == ';' && s.delimiter == "" && s.nesting <= 0 && s.blocks <= 0 {
		s.take(1)
		s.finish()
		return nil
	}
	if n := s.blankLength(); n > 0 {
		if blank := s.take(n); s.current.line != 0 {
			s.text.WriteString(blank)
		}
		return nil
	}
	if s.current.line == 0 {
		if s.dialect == render.MySQL && s.takeDelimiter() {
			return nil
		}
		s.current.line = s.line
	}
	if n, value, err := s.parameters.match(s.rest, s.dialect, s.previous); err != nil {
		return err
	} else if n > 0 {
		s.previous = s.take(n)
		s.current.args = append(s.current.args, value)
		if s.dialect == render.Postgres {
			fmt.Fprintf(&s.text, " $%d", len(s.current.args))
		} else {
			s.text.WriteString("?")
		}
		return nil
	}
	if s.parameters != nil && strings.HasPrefix(s.rest, "%%") {
		s.take(1)
		s.text.WriteString(s.take(1))
		return nil
	}
	n, err := s.tokenLength()
	if err != nil {
		return err
	}
	token := s.take(n)
	s.text.WriteString(token)
	s.note(strings.ToUpper(token))
	return nil
}

func (s *sqlSplitter) take(n int) string {
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	s.line += strings.Count(taken, "\n")
	return taken
}

func (s *sqlSplitter) finish() {
	if s.current.line != 0 {
		s.current.text = strings.TrimSpace(s.text.String())
		s.done = append(s.done, s.current)
	}
	s.sqlDraft = sqlDraft{}
}

var delimiterLine = regexp.MustCompile(`^(?i:delimiter)[ \t]+(\S+)`)

func (s *sqlSplitter) takeDelimiter() bool {
	match := delimiterLine.FindStringSubmatch(s.rest)
	if match == nil {
		return false
	}
	s.take(len(match[0]))
	s.delimiter = match[1]
	if s.delimiter == ";" {
		s.delimiter = ""
	}
	return true
}

// note follows the structure of the statement.
func (s *sqlSplitter) note(token string) {
	previous := s.previous
	s.previous = token
	if s.current.verb == "" && isWordByte(token[0]) {
		s.current.verb = token
	}
	if previous == "." { // a column, as in new.end
		return
	}
	switch token {
	case "(":
		s.nesting++
	case ")":
		s.nesting--
	case "RETURNING":
		s.current.returning = true
	case "TO":
		s.current.toPoint = s.current.verb == "ROLLBACK"
	case "TRIGGER", "FUNCTION", "PROCEDURE", "EVENT":
		s.routine = s.routine || s.current.verb == "CREATE" && s.nesting == 0
	}
	if !s.routine || s.nesting > 0 {
		return
	}
	switch token {
	case "BEGIN", "CASE":
		if previous != "END" {
			s.blocks++
		}
	case "END":
		s.blocks--
	case "IF", "LOOP", "WHILE", "REPEAT":
		if previous == "END" { // that END closed no BEGIN
			s.blocks++
		}
	}
}

// blankLength measures the space or comment that comes next.
func (s *sqlSplitter) blankLength() int {
	rest, mysql := s.rest, s.dialect == render.MySQL
	switch {
	case rest[0] <= ' ':
		return 1
	case mysql && rest[0] == '#', strings.HasPrefix(rest, "--") && (!mysql || len(rest) == 2 || rest[2] <= ' '):
		ends := "\n"
		if s.dialect == render.Postgres {
			ends = "\r\n"
		}
		if end := strings.IndexAny(rest, ends); end >= 0 {
			return end
		}
		return len(rest)
	case s.isCodeComment():
		return 0
	default:
		return s.blockCommentLength()
	}
}

// isCodeComment is true at a comment that the server acts on: MySQL's /*! ... */, or a planner's hint.
func (s *sqlSplitter) isCodeComment() bool {
	return s.dialect == render.MySQL && strings.HasPrefix(s.rest, "/*!") ||
		s.dialect == render.Postgres && strings.HasPrefix(s.rest, "/*+")
}

// blockCommentLength is 0 unless a whole comment comes next.
func (s *sqlSplitter) blockCommentLength() int {
	if !strings.HasPrefix(s.rest, "/*") {
		return 0
	}
	for i, depth := 2, 1; i+1 < len(s.rest); i++ {
		switch pair := s.rest[i : i+2]; {
		case pair == "*/" && depth == 1:
			return i + 2
		case pair == "*/":
			depth, i = depth-1, i+1
		case pair == "/*" && s.dialect == render.Postgres:
			depth, i = depth+1, i+1
		}
	}
	return 0
}

var dollarQuote = regexp.MustCompile(`^\$(?:[\pL_][\pL\d_]*)?\$`)

// tokenLength measures the quoted text, word or sign that comes next.
func (s *sqlSplitter) tokenLength() (int, error) {
	rest, postgres := s.rest, s.dialect == render.Postgres
	switch first := rest[0]; {
	case strings.HasPrefix(rest, "/*"):
		if n := s.blockCommentLength(); n > 0 {
			return n, nil
		}
		return 0, neverClosed("/*")
	case first == '\'', first == '"':
		return quotedLength(rest, 0, s.dialect == render.MySQL)
	case first == '`' && !postgres:
		return quotedLength(rest, 0, false)
	case postgres && (strings.HasPrefix(rest, "E'") || strings.HasPrefix(rest, "e'")):
		return quotedLength(rest, 1, true)
	case first == '[' && s.dialect == render.SQLite:
		return enclosedLength(rest, "[", "]")
	case first == '$' && postgres:
		if tag := dollarQuote.FindString(rest); tag != "" {
			return enclosedLength(rest, tag, tag)
		}
	case strings.HasPrefix(rest, "::"):
		return 2, nil
	case isWordByte(first):
		n := 1
		for n < len(rest) && (isWordByte(rest[n]) || rest[n] == '$' && s.delimiter == "") {
			n++
		}
		return n, nil
	}
	return 1, nil
}

func quotedLength(text string, start int, backslashes bool) (int, error) {
	quote := text[start]
	for i := start + 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashes, text[i] == quote && i+1 < len(text) && text[i+1] == quote:
			i++
		case text[i] == quote:
			return i + 1, nil
		}
	}
	return 0, neverClosed(string(quote))
}

func enclosedLength(text, opening, closing string) (int, error) {
	inner := strings.Index(text[len(opening):], closing)
	if inner < 0 {
		return 0, neverClosed(opening)
	}
	return len(opening) + inner + len(closing), nil
}

func neverClosed(opening string) error { return fmt.Errorf("a %s is never closed", opening) }

func isWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}
