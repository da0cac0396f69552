package sqlaction

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/sqllex"
)

// statement is one statement of a script, with its placeholders in the driver's own form.
type statement struct {
	text             string
	args             []any
	line             int
	verb             string // its first word, in upper case
	returning        bool
	returningAt      int  // where in text its RETURNING begins
	toSavepoint      bool // it is ROLLBACK TO, which ends no transaction
	copiesWithClient bool // it is COPY FROM STDIN or TO STDOUT
	outline
}

func (s statement) changesRows() bool {
	return slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"}, s.action)
}

func (s statement) begins() bool { return s.verb == "BEGIN" || s.verb == "START" }

func (s statement) controlsTransaction() bool {
	return s.begins() || slices.Contains([]string{"COMMIT", "END", "ROLLBACK", "ABORT"}, s.verb) && !s.toSavepoint
}

// split cuts a script at its semicolons, but not inside quotes, comments, parentheses or the body of a routine.
// Drivers bind parameters to one statement at a time, and a failure can then name its place.
func split(script string, dialect sqllex.Dialect, parameters *parameterSet) ([]statement, error) {
	s := splitter{rest: strings.TrimPrefix(script, "\ufeff"), dialect: dialect, parameters: parameters, line: 1}
	for s.rest != "" {
		if err := s.step(); err != nil {
			return nil, fmt.Errorf("line %d of the query: %w", s.line, err)
		}
	}
	s.finish()
	return s.done, parameters.checkAllUsed()
}

type splitter struct {
	rest       string
	line       int
	dialect    sqllex.Dialect
	parameters *parameterSet // nil leaves placeholders alone
	delimiter  string        // set by MySQL's DELIMITER; empty is the semicolon
	done       []statement
	draft
}

// draft is what is known of the statement being read.
type draft struct {
	current  statement
	text     strings.Builder
	previous string // the last token that is no space or comment, in upper case
	nesting  int    // open parentheses
	routine  bool   // it creates a trigger, function, procedure or event
	blocks   int    // open BEGIN and CASE in a routine
}

func (s *splitter) step() error {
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
	token := sqllex.Lexer{Dialect: s.dialect, DollarEndsWord: s.delimiter != ""}.Next(s.rest)
	if s.isBlank(token) {
		s.take(len(token.Text))
		if s.current.line != 0 {
			s.text.WriteString(token.Text)
		}
		return nil
	}
	if s.current.line == 0 {
		if s.dialect == sqllex.MySQL && s.takeDelimiter() {
			return nil
		}
		s.current.line = s.line
	}
	if n, value, err := s.parameters.match(s.rest, s.dialect, s.previous); err != nil {
		return err
	} else if n > 0 {
		s.previous = s.take(n)
		s.current.args = append(s.current.args, value)
		if s.dialect == sqllex.Postgres {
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
	if token.Unclosed {
		return fmt.Errorf("a %s is never closed", token.Opening)
	}
	s.text.WriteString(s.take(len(token.Text)))
	s.note(strings.ToUpper(token.Text))
	return nil
}

func (s *splitter) take(n int) string {
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	s.line += strings.Count(taken, "\n")
	return taken
}

func (s *splitter) finish() {
	if s.current.line != 0 {
		s.current.text = strings.TrimSpace(s.text.String())
		s.done = append(s.done, s.current)
	}
	s.draft = draft{}
}

var delimiterLine = regexp.MustCompile(`^(?i:delimiter)[ \t]+(\S+)`)

func (s *splitter) takeDelimiter() bool {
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
func (s *splitter) note(token string) {
	previous := s.previous
	s.previous = token
	if s.current.verb == "" && sqllex.IsWordByte(token[0]) {
		s.current.verb = token
	}
	s.current.see(token, s.current.verb, s.nesting)
	if previous == "." { // a column, as in new.end
		return
	}
	switch token {
	case "(":
		s.nesting++
	case ")":
		s.nesting--
	case "RETURNING":
		s.current.returning, s.current.returningAt = true, s.text.Len()-len(token)
	case "TO":
		s.current.toSavepoint = s.current.verb == "ROLLBACK"
	case "STDIN", "STDOUT":
		if s.current.verb == "COPY" && s.nesting == 0 && (previous == "FROM" || previous == "TO") {
			s.current.copiesWithClient = true
		}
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

// isBlank reports whether a token is space or a comment, and not a comment that the server acts on: MySQL's /*! ... */, or
// a hint to PostgreSQL's planner.
func (s *splitter) isBlank(token sqllex.Token) bool {
	if token.Kind != sqllex.Comment {
		return token.Kind == sqllex.Symbol && token.Text[0] <= ' '
	}
	isCode := s.dialect == sqllex.MySQL && strings.HasPrefix(token.Text, "/*!") || s.dialect == sqllex.Postgres && strings.HasPrefix(token.Text, "/*+")
	return !isCode && !token.Unclosed
}
