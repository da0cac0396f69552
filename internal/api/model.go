package api

import "time"

// ModelState is where a model stands in one try of a dbt task. The GraphQL schema describes each.
type ModelState string

// The states of a model.
const (
	ModelPending  ModelState = "PENDING"
	ModelRunning  ModelState = "RUNNING"
	ModelTesting  ModelState = "TESTING"
	ModelSuccess  ModelState = "SUCCESS"
	ModelFailed   ModelState = "FAILED"
	ModelSkipped  ModelState = "SKIPPED"
	ModelUntested ModelState = "UNTESTED"
	ModelKept     ModelState = "KEPT"
)

// ModelStates lists the states of a model.
var ModelStates = []ModelState{ModelPending, ModelRunning, ModelTesting, ModelSuccess, ModelFailed, ModelSkipped, ModelUntested, ModelKept}

// AtEnd returns the state that a model is left in if its try ends with no further word of it.
func (s ModelState) AtEnd() ModelState {
	switch s {
	case ModelPending:
		return ModelSkipped
	case ModelRunning:
		return ModelFailed
	case ModelTesting:
		return ModelUntested
	default:
		return s
	}
}

// MaxModelSQL bounds the compiled SQL that is kept of a model. A longer text is cut.
const MaxModelSQL = 256 << 10

// ModelRun is how one model of a try stands now. The first that says SUCCESS updates its dataset.
type ModelRun struct {
	ID        string     `json:"id"`
	URI       string     `json:"uri"`
	Checksum  string     `json:"checksum,omitempty"` // of all that decides how it is built and tested
	State     ModelState `json:"state"`
	StartedAt *time.Time `json:"startedAt,omitempty"`
	EndedAt   *time.Time `json:"endedAt,omitempty"`
	Rows      *int       `json:"rows,omitempty"`
	Error     string     `json:"error,omitempty"` // masked
	SQL       string     `json:"sql,omitempty"`   // masked; empty leaves what was told before
}

// BuiltModel is a model that an earlier try has built, and whose update still counts.
type BuiltModel struct {
	ID       string `json:"id"`
	Checksum string `json:"checksum"`
}
