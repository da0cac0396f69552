package api

import (
	"encoding/json"
	"time"
)

// InstanceDetail holds what only some task instances have.
type InstanceDetail struct {
	Approval  *Approval       `json:"approval,omitempty"` // it must stay the first: see ApprovalPrefix
	Item      json.RawMessage `json:"item,omitempty"`     // nil on a mapped task whose list is still to be read
	Choice    *Choice         `json:"choice,omitempty"`
	Resume    json.RawMessage `json:"resume,omitempty"`
	LogOffset int             `json:"logOffset,omitempty"`
	PokeLog   string          `json:"pokeLog,omitempty"` // a digest of what its last poke printed
	Resumes   bool            `json:"resumes,omitempty"` // the next claim goes on with the same try
	ExitCode  *int            `json:"exitCode,omitempty"`
	Gated     bool            `json:"gated,omitempty"`   // DEFERRED for its needs, before its try has begun
	Dates     []time.Time     `json:"dates,omitempty"`   // the logical dates that a wait_for rendered
	HasJobs   bool            `json:"hasJobs,omitempty"` // outside jobs of this try have outputs that wait for its success
	Cause     string          `json:"cause,omitempty"`   // the error that a callback is about
	Subject   TryRef          `json:"subject,omitzero"`  // the try that a callback is about
}

// Grant gives a role over the DAGs whose names match a pattern, in which * stands for any text.
type Grant struct {
	Role string `json:"role"`
	Dags string `json:"dags"`
}

// StopCause is what ended a run or a task instance before its work was done. Empty is nothing.
type StopCause string

// The causes.
const (
	Canceled   StopCause = "CANCELED"    // a mark, a run_timeout or, for an instance, whatever stopped its run
	ByPerson   StopCause = "BY_PERSON"   // a person canceled the run, or its backfill
	GaveUp     StopCause = "GAVE_UP"     // it timed out waiting for another DAG or a dataset
	WrongClock StopCause = "WRONG_CLOCK" // the run was made by a clock that ran ahead, before its interval had ended
)

// BackfillTally counts the runs of a backfill.
type BackfillTally struct {
	Active    int `json:"active"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
}
