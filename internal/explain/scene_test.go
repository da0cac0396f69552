package explain

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
)

var july, days = storetest.July, storetest.Days

// scene is one moment of a store: at first noon on the 9th, with a leader, no runner, and a pool "one" with one slot.
// The caller may view every DAG but those whose names begin with "hidden".
type scene struct {
	*storetest.Data
	t        *testing.T
	now      time.Time
	noLeader bool
}

func newScene(t *testing.T, sources ...string) *scene {
	t.Parallel()
	return &scene{Data: storetest.New(t, "", sources...), t: t, now: july(9, 12)}
}

// day makes a run for one day. Its tasks are given as words such as "load=FAILED".
func (s *scene) day(dagName string, day int, state api.RunState, tasks ...string) *ent.DagRun {
	return s.Run(dagName, days(day, day+1), state, tasks...)
}

// upToDate notes that a DAG's schedule has dealt with the days from the 1st to the 8th.
func (s *scene) upToDate(dagName string) {
	s.Dags[dagName].Update().SetScheduledFrom(july(1)).SetLastInterval(new(days(8, 9))).ExecX(s.t.Context())
}

func (s *scene) addRunner(queues ...string) {
	s.DB.Runner.Create().SetName("r").SetBoot("1").SetExecutor("local").SetQueues(queues).SetSlots(4).SetDraining(false).SetAlive(true).SetSeenAt(s.now).ExecX(s.t.Context())
}

func (s *scene) explainer() *Explainer {
	return New(s.t.Context(), Sources{DB: s.Store.Read, Graphs: catalog.NewGraphs(s.Store.Read), Now: s.now, Board: s.board,
		Leads:   func() (bool, error) { return !s.noLeader, nil },
		Visible: func(name string) bool { return !strings.HasPrefix(name, "hidden") }})
}

func (s *scene) board() (*plan.Board, error) {
	board := plan.NewBoard(map[string]int{"one": 1})
	running, err := s.Store.Read.TaskInstance.Query().Where(taskinstance.StateEQ(api.Running)).WithRun(func(q *ent.DagRunQuery) { q.WithDag() }).All(s.t.Context())
	for _, inst := range running {
		graph := s.Graphs[inst.Edges.Run.Edges.Dag.Name]
		board.Put(&plan.Ticket{InstanceID: inst.ID, RunID: inst.RunID, Graph: graph, Task: graph.Task(inst.TaskName), Runner: "r"})
	}
	return board, err
}

// why writes each reason as "KIND dag/task@day root", with a ">" for each level of its depth.
func (s *scene) why(id int) string {
	s.t.Helper()
	reasons, err := s.explainer().Why(id)
	pgtest.Check(s.t, err)
	var lines []string
	for i, reason := range reasons {
		placed := reason.Parent == nil && reason.Depth == 0 || reason.Parent != nil && *reason.Parent < i && reasons[*reason.Parent].Depth == reason.Depth-1
		if !placed || reason.Message == "" {
			s.t.Errorf("reason %d is out of place, or has no message: %+v", i, reason)
		}
		line := strings.Repeat(">", reason.Depth) + string(reason.Kind) + " " + about(*cmp.Or(reason.DagName, reason.DatasetURI, new("")), reason.Place)
		if reason.Root {
			line += " root"
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, ", ")
}

func about(name string, place Place) string {
	if place.TaskName != nil {
		name += "/" + *place.TaskName
	}
	if place.LogicalDate != nil {
		name += fmt.Sprint("@", place.LogicalDate.UTC().Day())
	}
	return name
}

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s:\n got %s\nwant %s", what, text, want)
	}
}
