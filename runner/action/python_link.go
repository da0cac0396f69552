package action

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
)

const (
	maxShimRequestBytes = 2 * api.MaxXComBytes
	maxRaisedBytes      = 2 << 10
)

// pythonLink answers the shim's requests, and remembers how the function ended.
type pythonLink struct {
	t      *Try
	pushed map[string]json.RawMessage // the server learns of these only when the try ends
	met    bool
	raised string
}

type shimRequest struct {
	Op    string          `json:"op"`
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
	Query api.XComQuery   `json:"query"`
}

// exec has run start the shim. Every request waits for its answer, so nothing is left unread when the process has exited.
func (l *pythonLink) exec(cmd Command, call *pythonCall, run func(Command) error) error {
	theirAnswers, answers, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirAnswers.Close()
	requests, theirRequests, err := os.Pipe()
	if err != nil {
		answers.Close()
		return err
	}
	defer theirRequests.Close()

	var serving sync.WaitGroup
	cmd.Files = []*os.File{theirAnswers, theirRequests}
	cmd.Started = func(int) {
		serving.Go(func() {
			defer answers.Close()
			l.serve(requests, json.NewEncoder(answers), call)
		})
	}
	err = run(cmd)
	requests.Close()
	answers.Close()
	serving.Wait()
	return err
}

// serve ends at the first failure of a pipe, which means that the process has gone; its exit code says why.
func (l *pythonLink) serve(requests io.Reader, answers *json.Encoder, call *pythonCall) {
	lines := bufio.NewReader(requests)
	for err := answers.Encode(call); err == nil; {
		var line []byte
		for more := true; more; {
			var part []byte
			if part, more, err = lines.ReadLine(); err != nil {
				return
			}
			if len(line) <= maxShimRequestBytes {
				line = append(line, part...)
			}
		}
		if value, failure := l.answer(line); failure != nil {
			err = answers.Encode(map[string]string{"error": failure.Error()})
		} else {
			err = answers.Encode(map[string]any{"value": value})
		}
	}
}

func (l *pythonLink) answer(line []byte) (any, error) {
	if len(line) > maxShimRequestBytes {
		return nil, fmt.Errorf("the value is over %d MiB, the limit of an XCom: store it elsewhere and return where", api.MaxXComBytes>>20)
	}
	var request shimRequest
	if err := json.Unmarshal(line, &request); err != nil {
		return nil, fmt.Errorf("an argument has the wrong type: %w", err)
	}
	switch request.Op {
	case "pull":
		return l.pull(request.Query)
	case "push":
		if err := l.t.Push(request.Name, request.Value); err != nil {
			return nil, err
		}
		l.pushed[request.Name] = request.Value
	case "detail":
		return nil, l.detail(request.Name, request.Value)
	case "variable":
		variable, err := l.t.Variable(request.Name)
		return variable.Value, err
	case "connection":
		return l.connection(request.Name)
	case "returned":
		l.met = string(request.Value) == "true"
	case "raised":
		// Masking comes first, since half a secret is not recognised.
		text := l.t.Secrets.String(request.Name)
		l.raised = strings.ToValidUTF8(text[:min(len(text), maxRaisedBytes)], "")
	default:
		return nil, errors.New("unknown request")
	}
	return nil, nil
}

// detail takes no URI for every outlet.
func (l *pythonLink) detail(uri string, details json.RawMessage) error {
	outlets := l.t.Work.Task.Outlets
	if uri != "" {
		outlets = []string{uri}
	} else if len(outlets) == 0 {
		return errors.New("the task has no outlets to add details to")
	}
	for _, outlet := range outlets {
		if err := l.t.Detail(outlet, details); err != nil {
			return err
		}
	}
	return nil
}

func (l *pythonLink) pull(query api.XComQuery) (api.Value, error) {
	work := l.t.Work
	query.Task, query.Key = cmp.Or(query.Task, work.Task.Name), cmp.Or(query.Key, api.ReturnValue)
	if query.Dag == work.DagName && query.Run == "" {
		query.Dag = ""
	}
	own := query.Task == work.Task.Name && query.Dag == "" && query.Run == "" && (query.MapIndex == nil || *query.MapIndex == work.MapIndex)
	if value, pushed := l.pushed[query.Key]; own && pushed {
		return api.Value{Found: true, Value: value}, nil
	}
	return l.t.XCom(query)
}

// connection returns a connection under Airflow's field names, or nil.
func (l *pythonLink) connection(name string) (map[string]any, error) {
	c, err := l.t.Connection(name)
	if c == nil || err != nil {
		return nil, err
	}
	extra := cmp.Or(string(c.Extra), "{}")
	fields := map[string]any{
		"conn_id": name, "conn_type": c.Type, "host": c.Host, "port": nil, "login": c.Login, "password": c.Password,
		"schema": c.Schema, "extra": extra, "extra_dejson": json.RawMessage(extra), "uri": connection.URI(c),
	}
	if c.Port != 0 {
		fields["port"] = c.Port
	}
	return fields, nil
}
