package airflow

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/runner/action"
)

const (
	// maxRequestBytes is far above any XCom that can be stored, so that a large one gets the runner's own error.
	maxRequestBytes = 64 << 20
	maxResumeBytes  = 64 << 10
)

// work is the first line that the task's process reads.
type work struct {
	File string   `json:"file"`
	Dag  string   `json:"dag"`
	Task string   `json:"task"`
	Dir  string   `json:"dir"`
	Env  []string `json:"env"`

	InstanceID     int             `json:"instanceId"`
	TryNumber      int             `json:"tryNumber"`
	RetriesLeft    int             `json:"retriesLeft"`
	MapIndex       int             `json:"mapIndex"`
	Item           json.RawMessage `json:"item"`
	FirstStartedAt time.Time       `json:"firstStartedAt"`
	Resume         json.RawMessage `json:"resume"`

	DagName  string       `json:"dagName"` // the names here, which a document may make differ from the file's
	TaskName string       `json:"taskName"`
	RunID    int          `json:"runId"`
	RunName  string       `json:"runName"`
	LogURL   string       `json:"logUrl"`
	Updates  []api.Update `json:"updates"`

	Parks       bool            `json:"parks"`
	AwaitsEvent bool            `json:"awaitsEvent"` // run the trigger that is in Resume, and answer with its event
	Event       json.RawMessage `json:"event"`       // go on with this event

	Callback string `json:"callback"` // call these callbacks instead of running the task
	Error    string `json:"error"`

	Request any `json:"request"` // of a Job

	interpreter, module string
	modules             fs.FS
}

// request is each later line that the process writes. One field besides ID is set.
type request struct {
	ID         string                    `json:"id"`
	XCom       *api.XComQuery            `json:"xcom"`
	Push       *api.XCom                 `json:"push"`
	Variable   *string                   `json:"variable"`
	Connection *string                   `json:"connection"`
	History    *api.HistoryQuery         `json:"history"`
	Write      *api.VariableWrite        `json:"write"`
	Start      *api.RunRequest           `json:"start"`
	Show       json.RawMessage           `json:"show"`  // the rendered fields
	Spell      []string                  `json:"spell"` // URIs, to be answered with how Freshet writes each
	Mask       []string                  `json:"mask"`
	Loaded     *struct{ Callbacks bool } `json:"loaded"`
	MayKeep    json.RawMessage           `json:"mayKeep"` // may this wait on the server, unencrypted, as the try's Resume?
	Next       json.RawMessage           `json:"next"`
	End        *ending                   `json:"end"`
}

type reply struct {
	ID    string `json:"id"`
	Value any    `json:"value"`
	Error string `json:"error,omitempty"`
}

// ending is how the task says that the try ended.
type ending struct {
	Outcome  api.Outcome                `json:"outcome"`
	Error    string                     `json:"error"`
	Skip     []string                   `json:"skip"`
	Details  map[string]json.RawMessage `json:"details"`
	ResumeAt time.Time                  `json:"resumeAt"`
	Resume   json.RawMessage            `json:"resume"`
	Approval json.RawMessage            `json:"approval"`
	Answer   json.RawMessage            `json:"answer"`
}

// session is what one process has said.
type session struct {
	try          *action.Try
	hasCallbacks bool // for failure or retry
	ending       *ending
	unread       error                     // the first failed read of a variable, which Airflow takes for one that is not set
	next         func(json.RawMessage) any // of a Job
}

type answerer func(*request) (any, error)

// serve answers requests until the process is gone, which is no error here: its keeper says how it went.
func serve(conn io.ReadWriter, w *work, respond answerer) error {
	out := json.NewEncoder(conn)
	if out.Encode(w) != nil {
		return nil
	}
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxRequestBytes)
	for lines.Scan() {
		var r request
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			return fmt.Errorf("read a request from the task: %w", err)
		}
		answer := reply{ID: r.ID}
		var err error
		if answer.Value, err = respond(&r); err != nil {
			answer.Error = err.Error()
		}
		if out.Encode(answer) != nil {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("an XCom is too large, far over the limit of %d bytes: write the data to a file and pass its address", api.MaxXComBytes)
	}
	return nil
}

func (s *session) answer(r *request) (any, error) {
	t := s.try
	switch {
	case r.XCom != nil:
		return t.XCom(*r.XCom)
	case r.Push != nil:
		return nil, t.Push(r.Push.Key, r.Push.Value)
	case r.Variable != nil:
		value, err := t.Variable(*r.Variable)
		s.unread = cmp.Or(s.unread, err)
		return value, err
	case r.Connection != nil:
		return t.Connection(*r.Connection)
	case r.History != nil:
		return t.History(*r.History)
	case r.Write != nil:
		return t.WriteVariable(*r.Write)
	case r.Start != nil:
		return t.StartRun(*r.Start)
	case r.Spell != nil:
		for i, uri := range r.Spell {
			r.Spell[i], _ = dataseturi.Normalize(uri) // one that it refuses has no update
		}
		return r.Spell, nil
	case r.Show != nil:
		t.Show(r.Show)
	case r.Mask != nil:
		for _, secret := range r.Mask {
			t.Secrets.Add(secret)
		}
	case r.Loaded != nil:
		s.hasCallbacks = r.Loaded.Callbacks
	case r.MayKeep != nil:
		_, secret := t.Secrets.JSON(r.MayKeep)
		return !secret && len(r.MayKeep) <= maxResumeBytes, nil
	case r.Next != nil && s.next != nil:
		return s.next(r.Next), nil
	case r.End != nil:
		s.ending = r.End
	}
	return nil, nil
}

// apply returns what the action returns.
func (e *ending) apply(t *action.Try) error {
	switch e.Outcome {
	case api.Succeeded:
		t.SkipDownstream(e.Skip...)
		return e.detail(t)
	case api.Declined:
		return action.Skip("the Airflow task asked for it")
	case api.Rescheduled:
		if e.Approval != nil {
			return action.AskPerson(e.Approval, e.Resume)
		}
		return action.Reschedule(e.ResumeAt, e.Resume)
	case api.Fatal:
		return action.Fatal(errors.New(e.Error))
	default:
		return errors.New(e.Error)
	}
}

func (e *ending) detail(t *action.Try) error {
	for _, written := range slices.Sorted(maps.Keys(e.Details)) {
		if uri, _ := dataseturi.Normalize(written); !slices.Contains(t.Work.Task.Outlets, uri) {
			t.Logf("The event for %s was not recorded, since it is not among the task's outlets", written)
		} else if err := t.Detail(uri, e.Details[written]); err != nil {
			return err
		}
	}
	return nil
}
