package action

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/awstest"
	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	awstest.Isolate()
	pgtest.Main(m)
}

// rigSecret is the password in every test. No log or error may hold it.
const rigSecret = "hunter2-s3cr3t"

// rig runs actions that reach outside systems, in a DAG folder of its own.
type rig struct {
	Reader  // what only Airflow's tasks call is left out
	t       testing.TB
	dir     string
	environ []string
	xcoms   map[string]string // JSON, by "task/key"
	edit    func(*api.Work)
	stopOn  string // the try is stopped once its log holds this
}

func newRig(t testing.TB, environ ...string) *rig {
	environ = append(environ, "PATH="+os.Getenv("PATH"), "HOME="+os.Getenv("HOME"), "FRESHET_VAR_API_TOKEN="+rigSecret)
	return &rig{t: t, dir: t.TempDir(), environ: environ}
}

// connect makes text the connection named c.
func (r *rig) connect(text string) *rig {
	r.environ = append(r.environ, "FRESHET_CONN_C="+text)
	return r
}

func (r *rig) write(name, text string) string {
	r.t.Helper()
	path := filepath.Join(r.dir, name)
	rigCheck(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	rigCheck(r.t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func (r *rig) ReadXCom(_ context.Context, _ api.TryRef, query api.XComQuery) (*api.Value, error) {
	if value, found := r.xcoms[query.Task+"/"+query.Key]; found {
		return &api.Value{Found: true, Value: json.RawMessage(value)}, nil
	}
	return &api.Value{}, nil
}

func (r *rig) ReadVariable(context.Context, api.TryRef, string) (*api.Value, error) {
	return &api.Value{}, nil
}

func (r *rig) ReadConnection(context.Context, api.TryRef, string) (*api.Connection, error) {
	return nil, nil
}

func (r *rig) poke(sensor dag.Sensor) *rigRun {
	r.t.Helper()
	sensor.PokeInterval = time.Minute
	return r.run(dag.Action{Sensor: &sensor})
}

func (r *rig) run(action dag.Action) *rigRun {
	r.t.Helper()
	return r.runUntil(r.t.Context(), action)
}

func (r *rig) runUntil(ctx context.Context, action dag.Action) *rigRun {
	r.t.Helper()
	start := time.Date(2024, 2, 29, 23, 0, 0, 0, time.UTC) // 1 March in Warsaw
	work := &api.Work{
		InstanceID: 7, TryNumber: 1, MapIndex: -1, Task: &dag.Task{Name: "task", Action: action},
		DagName: "shop", DagDir: r.dir, Timezone: "Europe/Warsaw", RunName: "run", RunKind: "MANUAL",
		LogicalDate: start, DataIntervalStart: start, DataIntervalEnd: start.AddDate(0, 0, 1),
		Conf:   json.RawMessage(`{"n":3}`),
		Params: json.RawMessage(`{"n":3,"odd":"a'; \"b\" \\ -- %s :n ? $1 /?&=#ż","lines":"x\r\nBcc: other@example.com"}`),
	}
	if r.edit != nil {
		r.edit(work)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	host := NewHost(r, r.environ)
	defer host.Close()
	run := &rigRun{t: r.t, stopOn: r.stopOn, stop: stop}
	run.Result = host.Run(ctx, work, run)
	if said := run.log.String() + run.Error; strings.Contains(said, rigSecret) {
		r.t.Errorf("the secret leaked: %s", said)
	}
	return run
}

// rigOdd is params.odd as JSON.
const rigOdd = `"a'; \"b\" \\ -- %s :n ? $1 /?&=#ż"`

type rigRun struct {
	*api.Result
	t      testing.TB
	mu     sync.Mutex
	log    bytes.Buffer
	news   []api.News
	stopOn string
	stop   context.CancelCauseFunc
}

func (r *rigRun) SetRendered(json.RawMessage) {}

func (r *rigRun) Tell(news api.News) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.news = append(r.news, news)
}

func (r *rigRun) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log.Write(p)
	if r.stopOn != "" && strings.Contains(r.log.String(), r.stopOn) {
		r.stop(ErrStopped)
	}
	return len(p), nil
}

// ends checks the outcome, and that the error holds each of the texts.
func (r *rigRun) ends(outcome api.Outcome, texts ...string) *rigRun {
	r.t.Helper()
	if r.Outcome != outcome {
		r.t.Errorf("outcome %s (%s), want %s; log:\n%s", r.Outcome, r.Error, outcome, &r.log)
	}
	for _, text := range texts {
		if !strings.Contains(r.Error, text) {
			r.t.Errorf("error %q, want it to hold %q", r.Error, text)
		}
	}
	return r
}

// returns checks for success with this result; "" is no result.
func (r *rigRun) returns(want string) *rigRun {
	r.t.Helper()
	return r.ends(api.Succeeded).pushed(api.ReturnValue, want)
}

func (r *rigRun) pushed(key, want string) *rigRun {
	r.t.Helper()
	var got string
	for _, xcom := range r.XComs {
		if xcom.Key == key {
			got = strings.ReplaceAll(string(xcom.Value), `\u0026`, "&")
		}
	}
	if got != want {
		r.t.Errorf("XCom %s = %.500s, want %s", key, got, want)
	}
	return r
}

func (r *rigRun) logged(text string) *rigRun {
	r.t.Helper()
	if !strings.Contains(r.log.String(), text) {
		r.t.Errorf("the log lacks %q:\n%s", text, &r.log)
	}
	return r
}

func rigCheck(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rigPorts returns ports on loopback that nothing listens on.
func rigPorts(t testing.TB, n int) []string {
	t.Helper()
	ports := make([]string, n)
	for i := range ports {
		ports[i] = daemontest.Port(t)
	}
	return ports
}

// rigSilent returns the address of a server that never answers, and a context that is stopped once a client has come.
func rigSilent(t testing.TB) (string, context.Context) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rigCheck(t, err)
	ctx, stop := context.WithCancelCause(t.Context())
	go func() {
		conn, err := listener.Accept()
		stop(ErrStopped)
		if err == nil {
			<-t.Context().Done()
			conn.Close()
		}
	}()
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String(), ctx
}
