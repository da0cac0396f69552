package dag

import (
	"encoding/json"
	"time"

	"github.com/freshet-dev/freshet/internal/dag/paramschema"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// MaxApprovalParams bounds the params of an approval, as JSON. Each task instance that asks stores them.
const MaxApprovalParams = 64 << 10

type approvalDoc struct {
	Message string   `json:"message,omitzero" template:"text" doc:"The question that people are shown."`
	Params  params   `json:"params,omitzero" doc:"What the answer may set, written as a DAG's params are. The values become the task's XCom."`
	Timeout duration `json:"timeout,omitzero" min:"0" doc:"How long to wait for an answer before failing. Default: for ever."`
}

// Approval asks a person.
type Approval struct {
	Message string          `json:"message,omitempty"` // a template
	Params  json.RawMessage `json:"params,omitempty"`  // as ReadParams takes them
	Timeout time.Duration   `json:"timeout,omitempty"` // 0 waits for ever
}

func (a *approvalDoc) check(d *decoder, n *syntax.Node) {
	if size := n.At("params").Size(); a.Params != nil && size > MaxApprovalParams && !d.stored {
		d.report(n.At("params"), "the params of an approval may have %d KiB", MaxApprovalParams>>10)
	}
}

func (a *approvalDoc) compile() *Approval {
	if a == nil {
		return nil
	}
	approval := &Approval{Message: a.Message, Timeout: time.Duration(a.Timeout)}
	if len(a.Params) > 0 {
		approval.Params = jsontext.Must(a.Params)
	}
	return approval
}

// ReadParams reads the JSON form of a params key, sorted by name. Its error is Problems.
func ReadParams(text json.RawMessage) ([]Param, error) {
	if len(text) == 0 {
		return nil, nil
	}
	root, err := syntax.ReadCanonical(text)
	if err != nil {
		return nil, err
	}
	var read params
	d := new(decoder)
	read.decode(d, root)
	if d.findings != nil {
		return nil, syntax.Locate(root, "", d.findings, nil)
	}
	return read, nil
}

// Check reports why a value does not fit the param's schema.
func (p *Param) Check(value json.RawMessage) error { return paramschema.Validate(p.validator, value) }
