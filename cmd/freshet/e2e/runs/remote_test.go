package runs_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/graph/client/remote"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/runner"
)

func awaitLogged(s *servertest.Server, run servertest.Run, text string) {
	s.T.Helper()
	task := s.AwaitTask(run, "a", "RUNNING")
	s.Until("the log to say "+text, func() bool { log, _ := s.Output(task); return strings.Contains(log, text) })
}

func TestRemoteRunnerKeepsJSONAsWritten(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		servertest.JoinRunner(t, s, nil, runner.Config{})
		const value = `{"z":1234567890123456789,"a":[{"y":1.10,"big":123456789012345678901234567890,"b":null}]}`
		s.Apply(`
name: far
tasks:
  - {name: put, bash: 'echo "$VALUE" >> $FRESHET_XCOM; printf "\xff\x00bytes\n"', env: {VALUE: '{"return_value": %s}'}}
  - {name: get, upstream: put, bash: "echo {{ ti.xcom_pull('put') | list | join(',') }} {{ ti.xcom_pull('put').z }} {{ dag_run.conf | list | join(',') }}"}`, value)
		run := s.Trigger("far", servertest.Vars{"conf": json.RawMessage(`{"y": 1, "x": 2}`)})
		s.Succeeded("far", 1)
		if log, got := s.Output(s.AwaitTask(run, "put", "SUCCESS")); got != value || !strings.Contains(log, "\x00bytes") {
			t.Errorf("the XCom is %s, and the log %q", got, log)
		}
		if _, got := s.Output(s.AwaitTask(run, "get", "SUCCESS")); got != `"z,a 1234567890123456789 y,x"` {
			t.Errorf("the next task read %s", got)
		}
	}, servertest.Slots(0))
}

func TestTextThatHTMLWouldEscapeCountsAtItsOwnSize(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", func(c *server.Config) { c.Queues = []string{"near"} })
	servertest.JoinRunner(t, s, nil, runner.Config{Queues: []string{"far"}})
	const size = 900_000
	for _, queue := range []string{"near", "far"} {
		s.Apply(`
name: %[1]s
default_args: {queue: %[1]s}
tasks:
  - {name: put, bash: "head -c %[2]d /dev/zero | tr '\\0' '<'"}
  - {name: get, upstream: put, bash: "echo {{ ti.xcom_pull('put') | length }}"}`, queue, size)
		run := s.Trigger(queue)
		s.Succeeded(queue, 1)
		if _, got := s.Output(s.AwaitTask(run, "get", "SUCCESS")); got != `"900000"` {
			t.Errorf("on the %s runner, the next task counted %s", queue, got)
		}
	}
}

func TestNestingHasOneLimitOnEveryRunner(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", func(c *server.Config) { c.Queues = []string{"near"} })
	servertest.JoinRunner(t, s, nil, runner.Config{Queues: []string{"far"}})
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, queue := range []string{"near", "far"} {
		s.Apply(`
name: %s
default_args: {queue: %[1]s}
tasks:
  - {name: at, bash: 'echo "$V" >> $FRESHET_XCOM', env: {V: '{"return_value": %s}'}}
  - {name: past, bash: 'echo "$V" >> $FRESHET_XCOM', env: {V: '{"return_value": %s}'}}
  - {name: wraps, upstream: at, python: {callable: "builtins:len", args: [%s]}}`,
			queue, nested(api.MaxNesting), nested(api.MaxNesting+1), strings.Replace(nested(20), "[]", "[{xcom: at}]", 1))
		run := s.Trigger(queue)
		s.AwaitTask(run, "wraps", "SUCCESS")
		if task := s.AwaitTask(run, "past", "FAILED"); !strings.Contains(task.Error, "nested more than 50") {
			t.Errorf("on the %s runner it failed with %q", queue, task.Error)
		}
	}
}

func TestRemoteRunnersServeTheirQueues(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		join := func(queue string) {
			servertest.JoinRunner(t, s, nil, runner.Config{Name: queue, Queues: []string{queue}, Env: func(*api.Work) []string { return []string{"WHERE=" + queue} }})
		}
		join("default")
		s.Apply(`{name: far, tasks: [{name: gpu, queue: gpu, bash: echo $WHERE}, {name: default, bash: echo $WHERE}]}`)
		run := s.Trigger("far")
		s.AwaitTask(run, "default", "SUCCESS")
		s.AwaitTask(run, "gpu", "SCHEDULED")
		join("gpu")
		s.Succeeded("far", 1)
		for _, task := range s.Tasks(run) {
			if _, where := s.Output(task); where != `"`+task.TaskName+`"` {
				t.Errorf("%s ran on %s", task.TaskName, where)
			}
		}
	}, servertest.Slots(0))
}

// A waiting claim looks again by itself after some seconds, which would hide a missing order.
func TestOrdersCallToWorkWhateverFreesIt(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: far, tasks: [{name: a, bash: "true", pool: later}]}`)
		s.AwaitTask(s.Trigger("far"), "a", "SCHEDULED")
		s.Do(`mutation { pauseDag(dag: "far") { name } }`, nil, nil)
		for _, change := range []string{`setPool(name: "later", slots: 1) { name }`, `unpauseDag(dag: "far") { name }`} {
			orders := s.Subscribe(`subscription { orders(runner: "far") { work } }`, nil)
			for _, act := range []func(){func() {}, func() { s.Do("mutation {"+change+"}", nil, nil) }} {
				act()
				var data struct{ Orders api.Order }
				if err := orders.Next(&data); err != nil || !data.Orders.Work {
					t.Fatalf("%s: %+v, %v", change, data, err)
				}
			}
			orders.Close()
		}
	}, servertest.Slots(0))
}

func TestRemoteTaskIsFollowedAndCanceled(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		servertest.JoinRunner(t, s, nil, runner.Config{})
		stopped := servertest.NewLatch(t)
		s.Apply(`{name: far, tasks: [{name: a, bash: "trap 'touch %s' EXIT; echo up; sleep 100"}]}`, stopped)
		run := s.Trigger("far")
		awaitLogged(s, run, "up\n")
		s.Do(`mutation($run: ID!) { cancelRun(run: $run) { count } }`, servertest.Vars{"run": run.ID}, nil)
		s.Await("far", "FAILED")
		s.Until("its process to end", func() bool { _, err := os.Stat(string(stopped)); return err == nil })
	}, servertest.Slots(0))
}

func TestRemoteRunnerDrains(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		stop := servertest.JoinRunner(t, s, nil, runner.Config{Drain: time.Minute})
		gate := servertest.NewLatch(t)
		s.Apply(`{name: far, tasks: [{name: a, bash: "echo up; %s"}, {name: b, upstream: a, bash: "true"}]}`, gate.Wait())
		run := s.Trigger("far")
		awaitLogged(s, run, "up\n")
		go stop()
		s.Until("the runner to drain", func() bool {
			var data struct{ Runners []struct{ Draining bool } }
			s.Do(`{ runners { draining } }`, nil, &data)
			return data.Runners[0].Draining
		})
		gate.Set(t, "")
		stop()
		if a := s.AwaitTask(run, "a", "SUCCESS"); a.TryNumber != 1 {
			t.Errorf("a took %d tries", a.TryNumber)
		}
		s.AwaitTask(run, "b", "SCHEDULED")
	}, servertest.Slots(0))
}

func TestRemoteTaskOutlastsItsServer(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Config.Listen = strings.TrimPrefix(s.URL, "http://")
		servertest.JoinRunner(t, s, nil, runner.Config{})
		gate := servertest.NewLatch(t)
		s.Apply(`{name: far, tasks: [{name: a, bash: "echo before; %s; echo after"}, {name: b, upstream: a, bash: "true"}]}`, gate.Wait())
		ctx, cancel := context.WithTimeout(t.Context(), servertest.Patience)
		defer cancel()
		c := client.New(s.URL, s.AdminToken)
		start, err := client.EventCursor(ctx, c)
		if err != nil {
			t.Fatal(err)
		}
		run := s.Trigger("far")
		task := s.AwaitTask(run, "a", "RUNNING")

		// Both followers are live when the server stops, and must go on from where they were.
		var followers, live sync.WaitGroup
		var log, states string
		live.Add(2)
		followers.Go(func() {
			heard := sync.OnceFunc(live.Done)
			defer heard()
			for text, err := range c.Log(ctx, task.ID, 1) {
				log += text
				if err != nil {
					t.Error(err)
				}
				heard()
			}
		})
		followers.Go(func() {
			heard := sync.OnceFunc(live.Done)
			defer heard()
			for event, err := range c.Events(ctx, client.EventFilter{After: start.EventCursor, Kinds: []client.EventKind{client.EventKindTaskState}}) {
				heard()
				if err != nil {
					t.Error(err)
					continue
				}
				states += *event.TaskName + ":" + *event.State + " "
				if strings.HasSuffix(states, "b:SUCCESS ") {
					return
				}
			}
		})
		live.Wait()
		s.Stop()
		gate.Set(t, "")
		s.Restart()
		followers.Wait()
		if want := "a:SCHEDULED a:RUNNING a:SUCCESS b:SCHEDULED b:RUNNING b:SUCCESS "; states != want || log != "before\nafter\n" {
			t.Errorf("the events were %s, and the log %q", states, log)
		}
	}, servertest.Slots(0))
}

// partedLink is a runner's link to its server, over a network that can fail. The runner hears no order to stop,
// so that its try lives to report late.
type partedLink struct {
	*remote.Server
	parted   atomic.Bool
	receipts chan *api.Receipt // for results
}

func (l *partedLink) Heartbeat(ctx context.Context, beat api.Heartbeat) (*api.Lease, error) {
	if l.parted.Load() {
		return nil, os.ErrDeadlineExceeded
	}
	return l.Server.Heartbeat(ctx, beat)
}

func (l *partedLink) Orders(context.Context, string) (<-chan *api.Order, error) { return nil, nil }

func (l *partedLink) ReportTries(ctx context.Context, reports []*api.Report) ([]*api.Receipt, error) {
	receipts, err := l.Server.ReportTries(ctx, reports)
	if err == nil && reports[0].Result != nil {
		l.receipts <- receipts[0]
	}
	return receipts, err
}

func TestLateRemoteReportIsRefused(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		gate := servertest.NewLatch(t)
		s.Apply(`{name: far, tasks: [{name: a, retries: 1, retry_delay: 1h, outlets: "s3://lake/a", bash: "echo up; %s"}]}`, gate.Wait())
		run := s.Trigger("far")
		s.AwaitTask(run, "a", "SCHEDULED")
		link := &partedLink{Server: remote.New(s.URL, s.AdminToken), receipts: make(chan *api.Receipt, 1)}
		servertest.JoinRunner(t, s, link, runner.Config{Slots: 1})
		s.Until("the try to begin", func() bool { return s.Tasks(run)[0].TryNumber == 1 })
		link.parted.Store(true)
		s.Until("the try to be lost", func() bool { return s.Tasks(run)[0].State != "RUNNING" })
		gate.Set(t, "")
		select {
		case receipt := <-link.receipts:
			if receipt.Refused == "" {
				t.Error("the late result was taken")
			}
		case <-time.After(servertest.Patience):
			t.Fatal("the try never reported")
		}
		var data struct {
			Dataset struct{ LastUpdate *struct{ ID string } }
		}
		s.Do(`{ dataset(uri: "s3://lake/a") { lastUpdate { id } } }`, nil, &data)
		if data.Dataset.LastUpdate != nil || s.Tasks(run)[0].State == "SUCCESS" {
			t.Errorf("the late result counted: %+v", s.Tasks(run))
		}
	}, servertest.Slots(0), func(c *server.Config) { c.RunnerLease = 2 * time.Second })
}

func TestRemoteRunnerWithAWrongTokenExits(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	if err := runner.New(remote.New(s.URL, "wrong"), runner.Config{}).Run(t.Context()); client.Code(err) != client.CodeUnauthenticated {
		t.Errorf("got %v", err)
	}
}
