package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/dag/dates"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// JoinEnum lists enum values as people type them, with a separator.
func JoinEnum[E ~string](values []E, separator string) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = strings.ToLower(string(value))
	}
	return strings.Join(words, separator)
}

// ReadEnum reads one of some values, in any case.
func ReadEnum[E ~string](what, text string, allowed ...E) (E, error) {
	value := E(strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(text), "-", "_")))
	if !slices.Contains(allowed, value) {
		return "", Usagef("%s must be one of %s; not %q", what, JoinEnum(allowed, ", "), text)
	}
	return value, nil
}

// ReadEnums reads a list of values, which stays nil if it is.
func ReadEnums[E ~string](what string, texts []string, allowed []E) (values []E, err error) {
	if texts != nil {
		values = make([]E, len(texts))
	}
	for i := 0; i < len(texts) && err == nil; i++ {
		values[i], err = ReadEnum(what, texts[i], allowed...)
	}
	return values, err
}

// ZoneOf returns a DAG's time zone, which its server has checked.
func ZoneOf(name string) *time.Location {
	if zone, err := dates.LoadLocation(name); err == nil {
		return zone
	}
	return time.UTC
}

// ReadDate reads a date or a time, in a zone unless it has an offset. It returns nil for "".
func ReadDate(what, text string, zone *time.Location) (*time.Time, error) {
	if text == "" {
		return nil, nil
	}
	date, err := dates.Parse(text, zone)
	if err != nil {
		return nil, Usagef("%s: %w", what, err)
	}
	return &date, nil
}

// ReadLastDate is ReadDate for the inclusive end of a range: a date with no time takes in its whole day.
func ReadLastDate(what, text string, zone *time.Location) (*time.Time, error) {
	date, err := ReadDate(what, text, zone)
	if date == nil {
		return nil, err
	}
	if day, err := dates.Parse(text, time.UTC); err == nil && !strings.Contains(text, ":") && day.Equal(day.Truncate(24*time.Hour)) {
		*date = time.Date(day.Year(), day.Month(), day.Day()+1, 0, 0, 0, -1000, zone)
	}
	return date, nil
}

// ReadExpiry reads a date, or a duration from now. It returns nil for "".
func ReadExpiry(text string) (*time.Time, error) {
	if life, err := timetable.ParseDuration(text); err == nil && text != "" {
		return new(time.Now().Add(life)), nil
	}
	date, err := ReadDate("", text, time.Local)
	if err != nil {
		return nil, Usagef("--expires must be a duration such as 30d, or a date; not %q", text)
	}
	return date, nil
}

// PythonHelp describes the flag --python.
const PythonHelp = "the interpreter that has Airflow and your providers; with it, Airflow's .py files are DAG files too"

// OptionalEnum reads a flag whose value is one of all, in any case. It returns nil for a flag that is not set.
func OptionalEnum[T ~string](flag, text string, all []T) (*T, error) {
	value := T(strings.ToUpper(text))
	if text != "" && !slices.Contains(all, value) {
		return nil, Usagef("%s takes one of %s, not %q", flag, JoinEnum(all, ", "), text)
	}
	return NilIfZero(value), nil
}
