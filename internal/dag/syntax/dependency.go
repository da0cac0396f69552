package syntax

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Step is one operand of a dependency string, with the arrow that leads to it.
type Step struct {
	Names    []string
	Backward bool // the arrow is <<
	Label    string
}

// ParseDependency reads a string such as `a >> [b, c] >> Label("both") >> d`.
func ParseDependency(text string) ([]Step, error) {
	s := dependencyScanner{rest: text}
	var steps []Step
	var next Step
	for {
		var err error
		if next.Names, err = s.operand(); err != nil {
			return nil, err
		}
		steps = append(steps, next)
		if strings.TrimSpace(s.rest) == "" && len(steps) > 1 {
			return steps, nil
		}
		if next, err = s.arrow(); err != nil {
			return nil, err
		}
	}
}

type dependencyScanner struct{ rest string }

func (s *dependencyScanner) take(token string) (found bool) {
	s.rest, found = strings.CutPrefix(strings.TrimSpace(s.rest), token)
	return found
}

func (s *dependencyScanner) expected(what string) error {
	if s.rest == "" {
		return fmt.Errorf("expected %s at its end", what)
	}
	return fmt.Errorf("expected %s before %s", what, Quote(s.rest))
}

func (s *dependencyScanner) operand() ([]string, error) {
	list := s.take("[")
	var names []string
	for {
		s.rest = strings.TrimSpace(s.rest)
		after := strings.TrimLeftFunc(s.rest, IsNameRune)
		if len(after) == len(s.rest) {
			return nil, s.expected("a name")
		}
		names, s.rest = append(names, s.rest[:len(s.rest)-len(after)]), after
		if !list {
			return names, nil
		}
		comma := s.take(",")
		if s.take("]") {
			return names, nil
		}
		if !comma {
			return nil, s.expected(", or ]")
		}
	}
}

// arrow reads >> or <<, or two of a kind with a label between them.
func (s *dependencyScanner) arrow() (Step, error) {
	next, arrow := Step{}, ">>"
	if s.take("<<") {
		next.Backward, arrow = true, "<<"
	} else if !s.take(">>") {
		return next, s.expected(">> or <<")
	}
	if !s.take("Label(") {
		return next, nil
	}
	mark := `"`
	if s.take("'") {
		mark = "'"
	} else if !s.take(mark) {
		return next, s.expected("a label in quotes")
	}
	var closed bool
	next.Label, s.rest, closed = strings.Cut(s.rest, mark)
	if !closed || !s.take(")") {
		return next, errors.New(`a label is written Label("text")`)
	}
	if !s.take(arrow) {
		return next, s.expected(arrow)
	}
	return next, nil
}

// IsNameRune reports whether a name may hold r. Marks count as letters, since many scripts write their vowels with them.
func IsNameRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' || r == '.' || unicode.IsMark(r)
}
