package action

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
)

// LastLine keeps the last line of what is written to it, in bounded memory.
type LastLine struct {
	line           []byte
	written, ended bool
	tooLong        bool
}

func (l *LastLine) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	body, ends := bytes.CutSuffix(p, []byte("\n"))
	if i := bytes.LastIndexByte(body, '\n'); i >= 0 || l.ended {
		body, l.line, l.tooLong = body[i+1:], l.line[:0], false
	}
	l.tooLong = l.tooLong || len(l.line)+len(body) > api.MaxXComBytes
	if !l.tooLong {
		l.line = append(l.line, body...)
	}
	l.written, l.ended = true, ends
	return len(p), nil
}

// Empty reports whether nothing has been written.
func (l *LastLine) Empty() bool { return !l.written }

// ReturnLine makes a last line the task's result, if there was one.
//
// A line over the limit is left out with a note, because a task that merely prints a lot has not asked for an XCom.
// It is an error only where the result steers the run.
func (t *Try) ReturnLine(l *LastLine) error {
	if l.Empty() {
		return nil
	}
	err := fmt.Errorf("the last line of output is too large for an XCom, whose limit is %d bytes", api.MaxXComBytes)
	if !l.tooLong {
		err = t.Push(api.ReturnValue, strings.TrimSuffix(string(l.line), "\r"))
	}
	if err != nil {
		return t.ReturnNothing(err)
	}
	return nil
}

// ReturnNothing records why a task has no result. It returns the cause only where the result steers the run.
func (t *Try) ReturnNothing(cause error) error {
	if t.Work.Task.Branch || t.Work.Task.ShortCircuit {
		return cause
	}
	t.skipXCom(cause)
	return nil
}

// HasResult reports whether the task has set its return_value.
func (t *Try) HasResult() bool {
	_, set := t.xcomAt[api.ReturnValue]
	return set
}

// skipXCom notes that the task's result cannot be stored, so that whatever reads it fails and says why.
func (t *Try) skipXCom(cause error) {
	t.Logf("\nNo %s was stored: %v", api.ReturnValue, cause)
	if !t.HasResult() {
		_ = t.Push(api.NotKept, cause.Error()) // failing that, the try is at its limit, and the log has the cause
	}
}
