// Package approvals takes people's answers to the task instances that wait for one, and lists those that do.
//
// An approval has no table: runs.Ask stores it with its instance, so that a clear, a cancel or a timeout ends it as it would
// end any other wait. It is open exactly as long as the instance is DEFERRED, and so only the first answer counts.
package approvals

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/runs"
)

// Limits on an answer.
const (
	maxValues = 64 << 10
	maxDepth  = 50
	maxReason = 2000

	maxComparedKeys = 100 // of those that are no param, with the names of the params
)

// Service takes the answers.
type Service struct {
	writer *commit.Writer
	runs   *runs.Tx
}

// New returns the service of a writer.
func New(w *commit.Writer, all *runs.Tx) *Service { return &Service{w, all} }

// Reply is an answer as it is sent.
type Reply struct {
	InstanceID int
	Try        int // the one whose question was read; 0 for the latest
	Approve    bool
	Values     json.RawMessage
	Reason     string
}

// Answer stores a person's answer, and lets the task go on by it.
func (s *Service) Answer(ctx context.Context, reply Reply) error {
	if err := authz.RequireSome(ctx, authz.Operate); err != nil {
		return err
	}
	if len(reply.Values) > maxValues || len(reply.Reason) > maxReason {
		return api.Errorf(api.LimitExceeded, "an answer may have %d KiB of values, and a reason of %d bytes", maxValues>>10, maxReason)
	}
	return s.writer.Write(ctx, func(tx *commit.Tx) error {
		in, err := s.runs.Instance(reply.InstanceID)
		if err != nil {
			return err
		}
		if err := authz.Require(ctx, authz.Operate, in.Run.Graph.Name); err != nil {
			return err
		}
		if err := checkOpen(tx, in, reply.Try); err != nil {
			return err
		}
		values := json.RawMessage("{}")
		if reply.Approve {
			if values, err = resolve(in.Detail.Approval.Params, reply.Values); err != nil {
				return err
			}
		}
		answer := &api.Answer{Approved: reply.Approve, By: authz.Caller(ctx).Name, At: tx.Now, Reason: commit.Storable(strings.TrimSpace(reply.Reason))}
		return s.store(tx, in, answer, values)
	})
}

// checkOpen refuses an answer that the instance does not wait for, or not from this caller.
func checkOpen(tx *commit.Tx, in runs.Instance, try int) error {
	asked := in.Detail.Approval
	switch {
	case asked == nil && in.Task.Approval == nil && in.Task.Airflow == nil:
		return api.Errorf(api.BadInput, "task %s is not an approval", in.TaskName)
	case asked != nil && asked.Answer != nil:
		return api.Errorf(api.Conflict, "task %s has already been %s", in.TaskName, describe(asked.Answer))
	case !in.Detail.Asks(in.State):
		return api.Errorf(api.Conflict, "task %s is %s, and does not wait for an answer", in.TaskName, in.State)
	case try != 0 && try != in.TryNumber:
		return api.Errorf(api.Conflict, "task %s has asked again since try %d: read its question, and answer that", in.TaskName, try)
	case asked.Until != nil && !tx.Now.Before(*asked.Until):
		return api.Errorf(api.Conflict, "task %s has timed out: clear it to have it ask again", in.TaskName)
	case !isAssigned(tx.Ctx, asked):
		return api.Errorf(api.Forbidden, "only %s may answer task %s", strings.Join(asked.Assignees, " or "), in.TaskName)
	}
	return nil
}

func isAssigned(ctx context.Context, asked *api.Approval) bool {
	return len(asked.Assignees) == 0 || slices.Contains(asked.Assignees, authz.Caller(ctx).User)
}

// resolve returns the params' defaults with the given values over them. As in a run's conf, other keys are kept.
// One that nearly names a param which got no value is refused, since an approval with the default cannot be taken back.
func resolve(written, given json.RawMessage) (json.RawMessage, error) {
	var values map[string]json.RawMessage
	if len(given) > 0 && json.Unmarshal(given, &values) != nil {
		return nil, api.Errorf(api.BadInput, `values must be a JSON object, such as {"note": "checked"}`)
	}
	if values == nil {
		values = map[string]json.RawMessage{}
	}
	params, err := dag.ReadParams(written)
	if err != nil {
		return nil, fmt.Errorf("read the params of an approval: %w", err)
	}
	problems := misspelt(values, params)
	for _, param := range params {
		if values[param.Name] == nil {
			values[param.Name] = param.Default
		}
		if values[param.Name] == nil {
			problems = append(problems, fmt.Errorf("the param %q has no default: give it a value", param.Name))
		} else if err := param.Check(values[param.Name]); err != nil {
			problems = append(problems, fmt.Errorf("the param %q does not fit its schema: %w", param.Name, err))
		}
	}
	if problems != nil {
		return nil, api.Errorf(api.BadInput, "%w", errors.Join(problems...))
	}
	resolved := jsontext.Must(values)
	if jsontext.Deeper(resolved, maxDepth) {
		return nil, api.Errorf(api.LimitExceeded, "the values are nested more than %d deep", maxDepth)
	}
	return resolved, nil
}

func misspelt(values map[string]json.RawMessage, params []dag.Param) (problems []error) {
	others := maps.Clone(values)
	var unanswered []string
	for _, param := range params {
		delete(others, param.Name)
		if values[param.Name] == nil {
			unanswered = append(unanswered, param.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(others))[:min(len(others), maxComparedKeys)] {
		if hint := syntax.DidYouMean(name, slices.Values(unanswered)); hint != "" && len(name) > 2 { // y is no slip for x
			problems = append(problems, fmt.Errorf("the approval has no param %q%s", name, hint))
		}
	}
	return problems
}

func (s *Service) store(tx *commit.Tx, in runs.Instance, answer *api.Answer, values json.RawMessage) error {
	said, state := describe(answer), api.Rejected
	if answer.Approved {
		state = api.Approved
	}
	subject := in.Run.Name + " " + in.TaskName
	if in.MapIndex >= 0 {
		subject += fmt.Sprintf("[%d]", in.MapIndex)
	}
	if err := tx.Audit("answerApproval", in.Run.Graph.Name, subject+" "+said); err != nil {
		return err
	}
	in.Detail.Approval.Answer = answer
	s.runs.EmitApproval(in, state, said)
	switch {
	case in.Task.NeedsRunner(): // its own code has asked, and goes on as the same try
		var resume map[string]json.RawMessage
		if json.Unmarshal(in.Detail.Resume, &resume) != nil || resume == nil {
			resume = map[string]json.RawMessage{}
		}
		resume["answer"], resume["values"] = jsontext.Must(answer), values
		in.DueAt, in.Detail.Resume = new(tx.Now), jsontext.Must(resume)
		return s.runs.Move(in, api.UpForReschedule, runs.Change{Reason: said})
	case !answer.Approved:
		return s.runs.Fail(in, said, runs.Never)
	}
	if err := s.runs.StoreXComs(in, api.XCom{Key: api.ReturnValue, Value: values}); err != nil {
		return err
	}
	return s.runs.Move(in, api.Success, runs.Change{Reason: said})
}

func describe(answer *api.Answer) string {
	said := "rejected by " + answer.By
	if answer.Approved {
		said = "approved by " + answer.By
	}
	if answer.Reason != "" {
		said += ": " + answer.Reason
	}
	return said
}

// Shown is an approval as the API gives it.
type Shown struct {
	*api.Approval
	Open bool
}

// Show returns what an instance's latest try has asked, or nil.
func Show(instance *ent.TaskInstance) *Shown {
	if instance.Detail.Approval == nil {
		return nil
	}
	return &Shown{instance.Detail.Approval, instance.Detail.Asks(instance.State)}
}

// Params returns what the answer may set.
func (s *Shown) Params() ([]dag.Param, error) { return dag.ReadParams(s.Approval.Params) }
