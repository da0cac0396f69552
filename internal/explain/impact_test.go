package explain

import (
	"fmt"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func (s *scene) impact(id int) *Impact {
	s.t.Helper()
	all, e := lineage.New(), s.explainer()
	for _, graph := range s.Graphs {
		all.Put(graph)
	}
	origin, err := e.OriginOf(id)
	pgtest.Check(s.t, err)
	found, err := e.Impact(origin, func(query lineage.Query, graphs map[string]*dag.Graph) (lineage.Result, error) {
		result := all.Walk(query)
		for _, node := range result.Nodes {
			if name := node.Dag(); name != "" {
				graphs[name] = all.Dag(name)
			}
		}
		return result, nil
	})
	pgtest.Check(s.t, err)
	return found
}

func affected(runs []*Affected) (lines []string) {
	for _, run := range runs {
		lines = append(lines, fmt.Sprint(run.Depth, ":", about(run.DagName, run.Place)))
	}
	return lines
}

const threeTeams = `[{name: up, owner: ingest, schedule: "@daily", start_date: 2023-07-01, tasks: [{name: t, bash: x}]},
	{name: middle, owner: finance, schedule: "@daily", start_date: 2023-07-01, needs: [{dag: up}], tasks: [{name: t, outlets: [a]}]},
	{name: end, owner: sales, schedule: "@daily", needs: [{dag: middle}], tasks: [{name: t}]}]`

func TestImpactFindsOnlyTheRunsThatWaitForTheOrigin(t *testing.T) {
	s := newScene(t, threeTeams)
	failed := s.day("up", 1, api.RunFailed, "t=FAILED")
	s.day("up", 2, api.RunRunning, "t=RUNNING")
	for _, name := range []string{"middle", "end"} {
		s.day(name, 1, api.RunWaiting)
		s.day(name, 2, api.RunWaiting)
		s.upToDate(name)
	}
	s.upToDate("up")
	for _, id := range []int{failed.ID, s.Instance(failed, "t").ID} {
		impact := s.impact(id)
		expect(t, "blocked", affected(impact.Blocked), "[0:middle@1 1:end@1]")
		expect(t, "owners, datasets and stale runs", fmt.Sprint(impact.Owners, impact.Datasets, affected(impact.Stale)), "[finance sales] [a] []")
	}
}

func TestImpactFindsWhatIsStaleAtAnyDistance(t *testing.T) {
	s := newScene(t, threeTeams)
	up, middle := s.day("up", 1, api.RunSuccess), s.day("middle", 1, api.RunSuccess)
	input := s.consume(middle, "", up, "")
	s.consume(s.day("end", 1, api.RunSuccess), "", middle, "")
	expect(t, "at first", affected(s.impact(up.ID).Stale), "[]")
	up.Update().SetClearedAt(july(5)).ExecX(t.Context())
	input.Update().SetUndone(true).ExecX(t.Context())
	expect(t, "after a clear", affected(s.impact(up.ID).Stale), "[0:middle@1 1:end@1]")
}
