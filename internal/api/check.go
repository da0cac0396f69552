package api

import "strings"

// Check is the result of one check on one dataset.
type Check struct {
	URI     string      `json:"uri,omitempty"` // empty if it is about no dataset
	Name    string      `json:"name"`
	State   CheckState  `json:"state"`
	Message string      `json:"message,omitempty"`
	Source  CheckSource `json:"source"`
	Column  string      `json:"column,omitempty"`
}

// CheckState is how a check came out.
type CheckState string

// The states of a check.
const (
	CheckPassed CheckState = "PASSED"
	CheckWarned CheckState = "WARNED" // it failed, and its severity is warn
	CheckFailed CheckState = "FAILED"
)

// Rank orders the states, from 1 for the best. It is 0 for what is no state.
func (s CheckState) Rank() int {
	switch s {
	case CheckPassed:
		return 1
	case CheckWarned:
		return 2
	case CheckFailed:
		return 3
	}
	return 0
}

// CheckSource is where a check is defined.
type CheckSource string

// The sources of checks.
const (
	SourceTask         CheckSource = "TASK" // the checks key of a task
	SourceDbtTest      CheckSource = "DBT_TEST"
	SourceDbtFreshness CheckSource = "DBT_FRESHNESS"
	SourceOpenLineage  CheckSource = "OPENLINEAGE"
)

// Limits on the texts of a check. Longer ones are cut.
const (
	MaxCheckName    = 500
	MaxCheckMessage = 2 << 10
)

// Storable returns the check with texts that both databases accept, and that keep to their limits.
func (c Check) Storable() Check {
	c.Name, c.Column, c.Message = cut(c.Name, MaxCheckName), cut(c.Column, MaxCheckName), cut(c.Message, MaxCheckMessage)
	return c
}

func cut(text string, most int) string {
	const mark = "…"
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	if len(text) > most {
		return strings.ToValidUTF8(text[:most-len(mark)], "") + mark
	}
	return text
}

// Sentence words the result, as in "check has_rows failed: the query gave 0".
func (c Check) Sentence() string {
	return strings.TrimSuffix("check "+c.Name+" "+strings.ToLower(string(c.State))+": "+c.Message, ": ")
}
