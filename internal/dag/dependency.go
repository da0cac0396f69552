package dag

import (
	"errors"
	"fmt"
	"strings"
)

// step is one operand of a dependency string, with the arrow that leads to it.
type step struct {
	names    []string
	backward bool // the arrow is <<
	label    string
}

// parseDependency reads a string such as `a >> [b, c] >> Label("both") >> d`.
func parseDependency(text string) ([]step, error) {
	s := dependencyScanner{rest: text}
	var steps []step
	var next step
	for {
		var err error
		if next.names, err = s.operand(); err != nil {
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
	return fmt.Errorf("expected %s before %s", what, quote(s.rest))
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
func (s *dependencyScanner) arrow() (step, error) {
	next, arrow := step{}, ">>"
	if s.take("<<") {
		next.backward, arrow = true, "<<"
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
	next.label, s.rest, closed = strings.Cut(s.rest, mark)
	if !closed || !s.take(")") {
		return next, errors.New(`a label is written Label("text")`)
	}
	if !s.take(arrow) {
		return next, s.expected(arrow)
	}
	return next, nil
}
