package api

import (
	"errors"
	"fmt"
	"time"
)

// Code is the stable name of a kind of error.
type Code string

// The error codes.
const (
	BadInput        Code = "BAD_INPUT"
	InvalidDag      Code = "INVALID_DAG"
	NotFound        Code = "NOT_FOUND"
	Conflict        Code = "CONFLICT"
	Unauthenticated Code = "UNAUTHENTICATED"
	Forbidden       Code = "FORBIDDEN"
	LimitExceeded   Code = "LIMIT_EXCEEDED"
	CursorExpired   Code = "CURSOR_EXPIRED"
	NotLeader       Code = "NOT_LEADER"
	UnknownRunner   Code = "UNKNOWN_RUNNER"
	Unavailable     Code = "UNAVAILABLE"
	Internal        Code = "INTERNAL"
)

// Error is a refusal that its caller may read.
type Error struct {
	code Code
	err  error
}

// Errorf makes an Error. It wraps as fmt.Errorf does.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{code: code, err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return e.err.Error() }

func (e *Error) Unwrap() error { return e.err }

// Code returns the error's code.
func (e *Error) Code() string { return string(e.code) }

// CodeOf returns the code of the Error in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.code
	}
	return ""
}

// CheckDate refuses a date that not every database and client can hold.
func CheckDate(date time.Time) error {
	if date.Year() < 1900 || date.Year() > 9000 {
		return Errorf(BadInput, "%s is not between the years 1900 and 9000", date.Format(time.RFC3339))
	}
	return nil
}
