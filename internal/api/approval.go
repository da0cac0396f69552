package api

import (
	"encoding/json"
	"time"
)

// The states of APPROVAL events.
const (
	Requested = "REQUESTED"
	Approved  = "APPROVED"
	Rejected  = "REJECTED"
)

// Approval is what a try has asked a person. It waits for an answer as long as its instance is DEFERRED.
type Approval struct {
	Message   string          `json:"message"`
	Params    json.RawMessage `json:"params,omitempty"`    // as dag.ReadParams takes them
	Assignees []string        `json:"assignees,omitempty"` // the only users who may answer; empty for all who may operate the DAG
	AskedAt   time.Time       `json:"askedAt,omitzero"`
	Until     *time.Time      `json:"until,omitempty"` // when it times out
	Answer    *Answer         `json:"answer,omitempty"`
}

// Answer is a person's reply to an Approval.
type Answer struct {
	Approved bool      `json:"approved"`
	By       string    `json:"by"`
	At       time.Time `json:"at"`
	Reason   string    `json:"reason,omitempty"`
}

// ApprovalPrefix is how the JSON of an InstanceDetail begins if it has an Approval. Queries go by that, since PostgreSQL's
// JSON operators refuse a document that holds \u0000.
const ApprovalPrefix = `{"approval":`

// Asks reports whether an instance with this detail, in a state, waits for a person's answer.
func (d *InstanceDetail) Asks(state TaskState) bool {
	return state == Deferred && !d.Gated && d.Approval != nil
}
