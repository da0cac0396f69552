package confine

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/outage"
)

// The helper's descriptors. Its standard input ends when its try must, and its output is the log.
const (
	answersFD  = 4
	requestsFD = 5
)

const maxRequestBytes = 3 * action.MaxStoredBytes

// brief is the first line to the helper.
type brief struct {
	action.Handover
	Writable writable
}

// request is a line from the helper, with one field set. All but the last three are answered.
type request struct {
	XCom       *api.XComQuery     `json:",omitempty"`
	Variable   *string            `json:",omitempty"`
	Connection *string            `json:",omitempty"`
	History    *api.HistoryQuery  `json:",omitempty"`
	Write      *api.VariableWrite `json:",omitempty"`
	Start      *api.RunRequest    `json:",omitempty"`
	Rendered   json.RawMessage    `json:",omitempty"`
	News       *api.News          `json:",omitempty"`
	Result     *api.Result        `json:",omitempty"`
}

type answer struct {
	Value      *api.Value
	Connection *api.Connection
	History    *api.History
	Written    bool
	Started    *api.StartedRun
	Failure    *failure
}

// failure is the server's error, with the code that tells a refusal from an outage.
type failure struct{ Message, Kind string }

func (f *failure) Error() string { return f.Message }

// Code is for package outage.
func (f *failure) Code() string { return f.Kind }

// link is the pipes between a runner and a helper.
type link struct {
	leash, answers, requests                *os.File
	theirLeash, theirAnswers, theirRequests *os.File
}

func newLink() (*link, error) {
	var l link
	var errs [3]error
	l.theirLeash, l.leash, errs[0] = os.Pipe()
	l.theirAnswers, l.answers, errs[1] = os.Pipe()
	l.requests, l.theirRequests, errs[2] = os.Pipe()
	if err := errors.Join(errs[:]...); err != nil {
		l.close()
		return nil, err
	}
	return &l, nil
}

// dismiss tells the helper to end its try.
func (l *link) dismiss() { l.leash.Close() }

// helperEnded lets serve return once it has read all that the helper wrote.
func (l *link) helperEnded() {
	l.theirRequests.Close()
	l.answers.Close()
}

func (l *link) close() {
	for _, file := range []*os.File{l.leash, l.answers, l.requests, l.theirLeash, l.theirAnswers, l.theirRequests} {
		file.Close()
	}
}

// serve answers for the try that it hands over and no other, and returns its result, or nil if the helper gives none.
func (l *link) serve(ctx context.Context, t brief, server action.Reader, out action.Output) *api.Result {
	_ = send(l.answers, t) // a helper that has gone gives no result
	lines := bufio.NewScanner(l.requests)
	lines.Buffer(nil, maxRequestBytes)
	defer l.requests.Close() // or a helper with too much to say would wait for ever
	for lines.Scan() {
		var asked request
		var reply answer
		err := json.Unmarshal(lines.Bytes(), &asked)
		switch {
		case err != nil || asked.Result != nil:
			return asked.Result
		case asked.XCom != nil:
			reply.Value, err = server.ReadXCom(ctx, t.Work.Ref(), *asked.XCom)
		case asked.Variable != nil:
			reply.Value, err = server.ReadVariable(ctx, t.Work.Ref(), *asked.Variable)
		case asked.Connection != nil:
			reply.Connection, err = server.ReadConnection(ctx, t.Work.Ref(), *asked.Connection)
		case asked.History != nil:
			reply.History, err = server.ReadHistory(ctx, t.Work.Ref(), *asked.History)
		case asked.Write != nil:
			reply.Written, err = server.WriteVariable(ctx, t.Work.Ref(), *asked.Write)
		case asked.Start != nil:
			reply.Started, err = server.StartRun(ctx, t.Work.Ref(), *asked.Start)
		case asked.News != nil:
			out.Tell(*asked.News)
			continue
		default:
			out.SetRendered(asked.Rendered)
			continue
		}
		if err != nil {
			reply.Failure = &failure{Message: err.Error(), Kind: outage.Code(err)}
		}
		_ = send(l.answers, reply)
	}
	return nil
}

func send(to *os.File, message any) error {
	line, err := jsontext.Marshal(message)
	if err == nil {
		_, err = to.Write(append(line, '\n'))
	}
	return err
}
