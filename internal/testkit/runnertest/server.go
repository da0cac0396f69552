// Package runnertest is a server in memory, for tests of runners, actions and executors.
package runnertest

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// patience is how long a test waits for something that should happen at once.
const patience = time.Minute

// ErrAway is an outage.
var ErrAway = errors.New("connection refused")

// Refusal is an error with a code.
type Refusal string

func (r Refusal) Error() string { return "refused: " + string(r) }

// Code returns the refusal's code.
func (r Refusal) Code() string { return string(r) }

// Try is what the server has heard of one try.
type Try struct {
	Work     *api.Work
	Started  bool
	Rendered json.RawMessage
	Chunks   []api.LogChunk
	Result   *api.Result
	Reports  int
}

// Log returns the log's chunks in one piece, each byte once.
func (t Try) Log() string {
	var log []byte
	end := 0
	for _, chunk := range t.Chunks {
		log = append(log, chunk.Data[min(max(end-chunk.Offset, 0), len(chunk.Data)):]...)
		end = max(end, chunk.Offset+len(chunk.Data))
	}
	return string(log)
}

// XCom returns an XCom's JSON, or "" if there is none.
func (t Try) XCom(key string) string {
	for _, xcom := range t.Result.XComs {
		if xcom.Key == key {
			return string(xcom.Value)
		}
	}
	return ""
}

// Server is a runner.Server. Set its fields before a runner starts, or within Change.
type Server struct {
	XComs       map[string]*api.Value // by task
	Variables   map[string]*api.Value
	Connections map[string]*api.Connection
	Lease       api.Lease
	Refuse      map[api.TryRef]bool // the tries whose reports are refused
	// Before may fail a call before it has any effect; After may lose its reply.
	Before, After func(method string) error
	// OnResult may return work to schedule in the same step.
	OnResult func(Try) *api.Work
	Beats    []api.Heartbeat
	Batches  []int // the size as JSON of each batch with a long log or result

	mu      sync.Mutex
	changed chan struct{}
	offered chan struct{}
	tries   map[api.TryRef]*Try
	queue   []*api.Work
	claims  map[string][]*api.Work
	orders  chan *api.Order
}

// New returns a server with no work.
func New() *Server {
	return &Server{
		Lease: api.Lease{Seconds: 15}, Refuse: map[api.TryRef]bool{}, offered: make(chan struct{}, 1),
		tries: map[api.TryRef]*Try{}, claims: map[string][]*api.Work{},
	}
}

// Bash returns a task that runs a script.
func Bash(script string) *dag.Task { return &dag.Task{Name: "t", Action: dag.Action{Bash: &script}} }

// Work returns the first try of a task.
func Work(task *dag.Task) *api.Work {
	day := time.Date(2023, 7, 1, 0, 0, 0, 0, time.UTC)
	return &api.Work{
		TryNumber: 1, Token: "token-of-this-try", Task: task, MapIndex: -1, DagName: "d", Timezone: "UTC", RunName: "r", RunKind: "MANUAL",
		LogicalDate: day, DataIntervalStart: day, DataIntervalEnd: day,
	}
}

// Change runs do with the server to itself.
func (s *Server) Change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// Add schedules work, and gives it an instance ID if it has none.
func (s *Server) Add(work *api.Work) api.TryRef {
	s.Change(func() { s.add(work) })
	return work.Ref()
}

func (s *Server) add(work *api.Work) {
	if work.InstanceID == 0 {
		work.InstanceID = len(s.tries) + 1
	}
	s.tries[work.Ref()] = &Try{Work: work}
	s.queue = append(s.queue, work)
	select {
	case s.offered <- struct{}{}:
	default:
	}
}

// Until waits for a condition, which is checked with the server to itself.
func (s *Server) Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	timeout := time.After(patience)
	for {
		s.mu.Lock()
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		held, changed := holds(), s.changed
		s.mu.Unlock()
		if held {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Watch waits until a try meets a condition, and returns it as it was then.
func (s *Server) Watch(t testing.TB, ref api.TryRef, what string, holds func(Try) bool) (seen Try) {
	t.Helper()
	s.Until(t, what, func() bool {
		seen = *s.tries[ref]
		return holds(seen)
	})
	return seen
}

// Ended waits for a try's result.
func (s *Server) Ended(t testing.TB, ref api.TryRef) Try {
	t.Helper()
	return s.Watch(t, ref, "the try has ended", func(try Try) bool { return try.Result != nil })
}

// Order sends an order once the runner listens. Nil breaks the stream.
func (s *Server) Order(t testing.TB, order *api.Order) {
	t.Helper()
	s.Until(t, "the runner listens for orders", func() bool { return s.orders != nil })
	s.Change(func() {
		if order != nil {
			s.orders <- order
			return
		}
		close(s.orders)
		s.orders = nil
	})
}

func (s *Server) call(method string, do func()) (err error) {
	s.Change(func() {
		if s.Before != nil {
			if err = s.Before(method); err != nil {
				return
			}
		}
		do()
		if s.After != nil {
			err = s.After(method)
		}
	})
	return err
}

// Heartbeat implements runner.Server.
func (s *Server) Heartbeat(_ context.Context, beat api.Heartbeat) (*api.Lease, error) {
	var lease api.Lease
	err := s.call("Heartbeat", func() { s.Beats, lease = append(s.Beats, beat), s.Lease })
	return &lease, err
}

// ClaimTries implements runner.Server.
func (s *Server) ClaimTries(ctx context.Context, claim api.Claim) (works []*api.Work, err error) {
	for {
		s.mu.Lock()
		idle := claim.Wait && len(s.queue) == 0 && s.claims[claim.Key] == nil
		s.mu.Unlock()
		if !idle {
			break
		}
		select {
		case <-s.offered:
		case <-ctx.Done():
			return nil, nil
		}
	}
	if err := s.call("ClaimTries", func() {
		works = s.claims[claim.Key]
		if works == nil {
			n := min(claim.Limit, len(s.queue))
			works, s.queue = slices.Clone(s.queue[:n]), s.queue[n:]
			s.claims[claim.Key] = works
		}
	}); err != nil {
		return nil, err
	}
	return works, nil
}

// ReportTries implements runner.Server.
func (s *Server) ReportTries(_ context.Context, reports []*api.Report) (receipts []*api.Receipt, err error) {
	err = s.call("ReportTries", func() {
		if slices.ContainsFunc(reports, func(r *api.Report) bool { return r.Log != nil || r.Result != nil && r.Result.XComs != nil }) {
			encoded, _ := jsontext.Marshal(reports)
			s.Batches = append(s.Batches, len(encoded))
		}
		for _, report := range reports {
			receipts = append(receipts, &api.Receipt{InstanceID: report.InstanceID, TryNumber: report.TryNumber, Refused: s.store(report)})
		}
	})
	return receipts, err
}

func (s *Server) store(report *api.Report) (refused string) {
	ref := api.TryRef{InstanceID: report.InstanceID, TryNumber: report.TryNumber}
	try := s.tries[ref]
	if try == nil || s.Refuse[ref] {
		return "no such try is running"
	}
	try.Reports++
	if try.Result != nil {
		return ""
	}
	if report.Rendered != nil {
		try.Rendered = report.Rendered
	}
	try.Started, try.Chunks, try.Result = try.Started || report.Started, append(try.Chunks, report.Log...), report.Result
	if try.Result != nil && s.OnResult != nil {
		if next := s.OnResult(*try); next != nil {
			s.add(next)
		}
	}
	return ""
}

// Orders implements runner.Server.
func (s *Server) Orders(context.Context, string) (<-chan *api.Order, error) {
	orders := make(chan *api.Order, 64)
	return orders, s.call("Orders", func() { s.orders = orders })
}

// ReadXCom implements runner.Server.
func (s *Server) ReadXCom(_ context.Context, _ api.TryRef, query api.XComQuery) (value *api.Value, err error) {
	err = s.call("ReadXCom", func() { value = s.XComs[query.Task] })
	return value, err
}

// ReadVariable implements runner.Server.
func (s *Server) ReadVariable(_ context.Context, _ api.TryRef, name string) (value *api.Value, err error) {
	err = s.call("ReadVariable", func() { value = s.Variables[name] })
	return value, err
}

// ReadConnection implements runner.Server.
func (s *Server) ReadConnection(_ context.Context, _ api.TryRef, name string) (conn *api.Connection, err error) {
	err = s.call("ReadConnection", func() { conn = s.Connections[name] })
	return conn, err
}

var errNoHistory = api.Errorf(api.NotFound, "this server has no DAGs, and its variables are fixed")

// ReadHistory implements runner.Server.
func (s *Server) ReadHistory(context.Context, api.TryRef, api.HistoryQuery) (*api.History, error) {
	return nil, errNoHistory
}

// WriteVariable implements runner.Server.
func (s *Server) WriteVariable(context.Context, api.TryRef, api.VariableWrite) (bool, error) {
	return false, errNoHistory
}

// StartRun implements runner.Server.
func (s *Server) StartRun(context.Context, api.TryRef, api.RunRequest) (*api.StartedRun, error) {
	return nil, errNoHistory
}
