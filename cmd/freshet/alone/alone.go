// Package alone runs or renders one task of a DAG file by itself, in this process and with no store.
//
// It gives the runner's own actions a try that no server knows of. What the try reads of other tasks comes from the command
// line, or from a real run, which it never changes.
package alone

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/runs"
)

// Request says which try to make.
type Request struct {
	Graph      *dag.Graph
	File       string // absolute; empty for standard input
	Task       string
	Index      int // of a mapped task; negative for the first
	Date, Conf string

	xcoms   []string
	fromRun string
}

// AddFlags adds the flags that say where XComs come from.
func (r *Request) AddFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&r.xcoms, "xcom", nil, "another task's XCom, as TASK=VALUE or TASK:KEY=VALUE; the value is JSON, @FILE with JSON, or else text")
	cli.OnlyTyped(cmd.Flags(), "xcom") // in a task, FRESHET_XCOM names the file for its results
	cmd.Flags().StringVar(&r.fromRun, "from-run", "", "take the dates, the conf and the other XComs from this run on the server: its name, its date, or latest")
}

// HasXComs reports whether any of those flags was given.
func (r *Request) HasXComs() bool { return len(r.xcoms) > 0 || r.fromRun != "" }

// try is a try that has yet to begin.
type try struct {
	*cli.Session
	graph *dag.Graph
	work  *api.Work
	given map[xcomName]json.RawMessage
	real  *client.Run       // nil without --from-run
	noted map[xcomName]bool // those that the user has been told are missing
}

func (r *Request) prepare(s *cli.Session) (*try, error) {
	task, err := findTask(r.Graph, r.Task)
	if err != nil {
		return nil, err
	}
	t := &try{Session: s, graph: r.Graph, noted: map[xcomName]bool{}}
	run, err := r.run(t)
	if err != nil {
		return nil, err
	}
	t.work = runs.NewWork(run, r.Graph)
	t.work.Task, t.work.TryNumber, t.work.FirstStartedAt = task, 1, time.Now()
	if r.File != "" {
		t.work.DagDir = filepath.Dir(r.File)
	}
	if err := t.readGiven(r.xcoms); err != nil {
		return nil, err
	}
	if task.Expand != nil {
		return t, t.chooseItem(r.Index)
	} else if r.Index >= 0 {
		return nil, cli.Usagef("%s is not mapped, so it takes no --index", task.Name)
	}
	return t, nil
}

func findTask(graph *dag.Graph, name string) (*dag.Task, error) {
	if task := graph.Task(name); task != nil {
		return task, nil
	}
	if members := graph.Members(name); members != nil {
		return nil, cli.Usagef("%s is a group: name one of its tasks, such as %s", name, members[0].Name)
	}
	return nil, cli.NotFoundf("%s has no task %q%s", graph.Name, name, syntax.DidYouMean(name, func(yield func(string) bool) {
		for _, task := range graph.Tasks {
			if !yield(task.Name) {
				return
			}
		}
	}))
}

// run returns the run that the try is taken to be in.
func (r *Request) run(t *try) (*ent.DagRun, error) {
	date, err := cli.ReadDate("--date", r.Date, r.Graph.Timetable.Location)
	if err != nil {
		return nil, err
	}
	conf, err := t.ReadJSON("--conf", r.Conf)
	if err != nil {
		return nil, err
	}
	logical := cmp.Or(cli.OrZero(date), time.Now()).UTC().Truncate(time.Microsecond)
	interval, _ := r.Graph.Timetable.At(logical)
	run := &ent.DagRun{Name: runs.RunName(api.ManualRun, logical), Kind: api.ManualRun, LogicalDate: logical, DataIntervalStart: interval.Start, DataIntervalEnd: interval.End}
	if r.fromRun != "" {
		if date != nil {
			return nil, cli.Usagef("--from-run gives the date: leave out --date")
		}
		if err := t.Connect(); err != nil {
			return nil, err
		}
		real, err := t.FindRun(r.Graph.Name, cli.TextIf(r.fromRun != "latest", r.fromRun))
		if err != nil {
			return nil, err
		}
		t.real = real
		run = &ent.DagRun{Name: real.Name, Kind: api.RunKind(real.Kind), LogicalDate: real.LogicalDate,
			DataIntervalStart: real.DataIntervalStart, DataIntervalEnd: real.DataIntervalEnd, Conf: cli.OrZero(real.Conf)}
	}
	if conf != nil {
		run.Conf = confOver(*conf, run.Conf)
	}
	_, err = r.Graph.ResolveParams(run.Conf)
	return run, err
}

// confOver returns the conf of --conf, with the keys that it lacks taken from a real run's.
func confOver(given, real json.RawMessage) json.RawMessage {
	var keys map[string]json.RawMessage
	if json.Unmarshal(real, &keys) != nil || len(keys) == 0 || json.Unmarshal(given, &keys) != nil {
		return given
	}
	return jsontext.Must(keys) // the second Unmarshal has added to the first
}

func (t *try) chooseItem(index int) error {
	task := t.work.Task
	items, err := plan.Items(task.Expand, func(axis dag.Axis) (json.RawMessage, error) {
		value, err := t.xcom(xcomName{axis.From.Name, axis.Key}, nil)
		if err == nil && !value.Found {
			err = errors.New(task.Name + " is mapped over an XCom: " + xcomName{axis.From.Name, axis.Key}.advice())
		}
		return value.Value, err
	})
	if err != nil {
		return err
	}
	if max(index, 0) >= len(items) {
		return cli.NotFoundf("%s has %s, so none has the index %d", task.Name, ui.Count(len(items), "item"), max(index, 0))
	}
	if index < 0 && len(items) > 1 {
		t.note("this is the first of %d items; --index chooses another", len(items))
	}
	t.work.MapIndex = max(index, 0)
	t.work.Item = items[t.work.MapIndex]
	return nil
}

func (t *try) note(format string, args ...any) {
	t.Stderr.Sayf("%s %s", ui.Doubtful("note:"), strings.TrimSpace(fmt.Sprintf(format, args...)))
}
