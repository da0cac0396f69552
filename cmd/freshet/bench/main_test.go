// Package bench times a whole server, with default settings and full durability, through its API.
// Each figure that is judged is a ratio to something timed in the same run. docs/performance.md has the command.
package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/runner"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == subscribeCommand {
		subscribeAll(os.Args[2], os.Args[3], os.Args[4])
		return
	}
	pgtest.Main(m)
}

// each runs a benchmark against a new server on each database.
func each(b *testing.B, measure func(b *testing.B, s *servertest.Server)) {
	b.Run("sqlite", func(b *testing.B) { measure(b, start(b, "")) })
	b.Run("postgres", func(b *testing.B) { measure(b, start(b, pgtest.URL(b))) })
}

func start(b *testing.B, url string) *servertest.Server {
	return servertest.Start(b, url, servertest.Slots(runner.DefaultSlots))
}

type task struct {
	Name     string         `json:"name"`
	Bash     string         `json:"bash,omitempty"`
	Upstream []string       `json:"upstream,omitempty"`
	Inlets   []string       `json:"inlets,omitempty"`
	Outlets  []string       `json:"outlets,omitempty"`
	Expand   map[string]any `json:"expand,omitempty"`
}

type document struct {
	Name       string   `json:"name"`
	Schedule   string   `json:"schedule,omitempty"`
	StartDate  string   `json:"start_date,omitempty"`
	OnDatasets []string `json:"on_datasets,omitempty"`
	Tasks      []task   `json:"tasks"`
}

// line and fan make DAGs whose tasks run a script, or with none are empty.
func line(name string, length int, script string) document {
	d := document{Name: name, Tasks: []task{{Name: "t0", Bash: script}}}
	for i := 1; i < length; i++ {
		d.Tasks = append(d.Tasks, task{Name: fmt.Sprint("t", i), Bash: script, Upstream: []string{fmt.Sprint("t", i-1)}})
	}
	return d
}

func fan(name string, width int, script string) document {
	d, end := document{Name: name, Tasks: []task{{Name: "start", Bash: script}}}, task{Name: "end", Bash: script}
	for i := range width {
		d.Tasks = append(d.Tasks, task{Name: fmt.Sprint("t", i), Bash: script, Upstream: []string{"start"}})
		end.Upstream = append(end.Upstream, fmt.Sprint("t", i))
	}
	d.Tasks = append(d.Tasks, end)
	return d
}

func repeated(count int, build func(i int) document) []document {
	dags := make([]document, count)
	for i := range dags {
		dags[i] = build(i)
	}
	return dags
}

func register(s *servertest.Server, dags ...document) {
	for chunk := range slices.Chunk(dags, 5000) {
		source, err := json.Marshal(chunk)
		if err != nil {
			s.T.Fatal(err)
		}
		s.Apply(string(source))
	}
}

// await returns when this many runs have reached a state since a position in the feed. It fails if one fails.
func await(s *servertest.Server, position, count int, state api.RunState) {
	for count > 0 {
		events, grown, err := s.State.Feed.Read(context.Background(), position)
		if err != nil {
			s.T.Fatal(err)
		}
		for _, e := range events {
			if e.State == string(api.Failed) {
				s.T.Fatalf("%s/%s failed: %s", e.DagName, e.TaskName, e.Message)
			} else if e.Kind == api.RunEvent && e.State == string(state) {
				count--
			}
		}
		position += len(events)
		if len(events) == 0 {
			select {
			case <-grown:
			case <-time.After(5 * time.Minute):
				s.T.Fatalf("%d runs are not %s", count, state)
			}
		}
	}
}

// round triggers the DAGs that no dataset starts, and returns the time until a run of every DAG has succeeded.
func round(s *servertest.Server, dags ...document) time.Duration {
	position, began := s.State.Feed.Head(), time.Now()
	for _, d := range dags {
		if d.OnDatasets == nil {
			s.Trigger(d.Name)
		}
	}
	await(s, position, len(dags), api.RunSuccess)
	return time.Since(began)
}

var (
	timed   = servertest.Timed
	median  = servertest.Median
	typical = servertest.Typical
	report  = servertest.Report
	ms      = servertest.Milliseconds
)

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }
