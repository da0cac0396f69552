package links_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestAScheduleEditIsAnnouncedBridgedAndNeeded(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const load = `{name: load, schedule: "0 %d * * *", start_date: 2023-07-01, end_date: "2023-07-0%dT12:00:00", catchup: true, tasks: [{name: t}]}`
		s.Apply(load, 3, 1)
		s.Succeeded("load", 1)
		if said := s.Apply(load, 7, 3); len(said) != 1 || !strings.Contains(said[0].Message, "from 2023-07-02T03:00:00Z to 2023-07-03T07:00:00Z") {
			t.Errorf("registration says %v", said)
		}
		servertest.ExpectText(t, "the bridge's date", s.Succeeded("load", 3)[1].LogicalDate.Format(time.DateTime), "2023-07-02 07:00:00")
		s.Apply(`{name: sum, schedule: 4d, start_date: 2023-06-30, end_date: 2023-06-30, catchup: true, needs: [{dag: load}], tasks: [{name: t}]}`)
		var data struct {
			Provenance struct {
				Edges []struct{ PartialFrom *time.Time }
			}
		}
		s.Do(`query($run: ID!) { provenance(run: $run) { edges { partialFrom } } }`, servertest.Vars{"run": s.Succeeded("sum", 1)[0].ID}, &data)
		if edges := data.Provenance.Edges; len(edges) != 3 || edges[0].PartialFrom == nil || edges[0].PartialFrom.Day() != 1 {
			t.Errorf("it consumed %+v", edges)
		}
	})
}

func TestAClearAcrossDagsReachesThoseThatTimedOut(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: p, %[1]s, tasks: [{name: t, external: true, outlets: [a]}]},
			{name: whole, %[1]s, needs: [{dag: p, timeout: 1ms}], tasks: [{name: t}]},
			{name: part, %[1]s, tasks: [{name: t, needs: [{dataset: a, timeout: 1ms}]}]},
			{name: sensor, %[1]s, tasks: [{name: t, wait_for: {dag: p, timeout: 1ms}}]},
			{name: further, %[1]s, needs: [{dag: whole, timeout: 1ms}], tasks: [{name: t}]},
			{name: later, %[2]s, needs: [{dag: p, timeout: 1ms}], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1), servertest.InJuly("@daily", 2, 2))
		for _, name := range []string{"whole", "part", "sensor", "further", "later"} {
			s.Await(name, "FAILED")
		}
		servertest.ExpectText(t, "the instances", s.Operate(s.Await("p", "RUNNING")[0], "clear", "acrossDags: true, dryRun: true"), "5")
	})
}

func TestNothingIsStaleAfterAClearAcrossRunsThatEarlierClearsStarted(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: p, %s, tasks: [{name: t, outlets: [a]}]}, {name: mid, on_datasets: [a], tasks: [{name: t, bash: "true", outlets: [b]}]},
			{name: end, on_datasets: [b], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1))
		s.Succeeded("end", 1)
		producer := s.Succeeded("p", 1)[0]
		s.Operate(producer, "clear", "")
		s.Succeeded("end", 2)
		s.Operate(producer, "clear", "acrossDags: true")
		for _, run := range s.Succeeded("end", 2) {
			for _, edge := range s.ProvenanceOf(run).Edges {
				if edge.Stale {
					t.Errorf("%+v is stale", edge)
				}
			}
		}
		servertest.ExpectText(t, "updates left", pendingCount(s, "mid")+pendingCount(s, "end"), "0")
	})
}

func TestARerunsUpdateTakesThePlaceOfAPendingOne(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: p, %s, tasks: [{name: t, outlets: [a]}]}, {name: join, on_datasets: [a, b], tasks: [{name: t}]}]`, servertest.InJuly("@daily", 1, 1))
		producer := s.Succeeded("p", 1)[0]
		s.Operate(producer, "markTasks", `tasks: ["t"], state: FAILED`)
		servertest.ExpectText(t, "pending after a mark", pendingCount(s, "join"), "0")
		s.Await("p", "FAILED")
		s.Do(`mutation { backfill(dag: "p", from: "2023-07-01T00:00:00Z", to: "2023-07-01T00:00:00Z", redo: ALL, downstream: false) { dag } }`, nil, nil)
		s.Succeeded("p", 1)
		servertest.ExpectText(t, "pending after a quiet backfill", pendingCount(s, "join"), "1")
	})
}

func TestARedoingBackfillGivesItsConfAndLeavesEarlierTallies(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, schedule: "@yearly", params: {n: {default: 0}}, tasks: [{name: t, bash: "test {{ params.n }} = 2"}]}`)
		tallies := func() string {
			var data struct {
				Backfills servertest.Connection[struct {
					State    string
					Progress struct{ Succeeded, Failed int }
				}]
			}
			s.Do(`{ backfills(first: 2) { edges { node { state progress { succeeded failed } } } } }`, nil, &data)
			return fmt.Sprint(data.Backfills.Nodes())
		}
		for i, want := range []string{"[{DONE {0 1}}]", "[{DONE {0 1}} {DONE {1 0}}]"} {
			s.Do(`mutation($conf: JSON) { backfill(dag: "d", from: "2020-01-01T00:00:00Z", to: "2020-01-01T00:00:00Z", redo: ALL, conf: $conf) { dag } }`,
				servertest.Vars{"conf": servertest.Vars{"n": i + 1}}, nil)
			s.Until("the tallies to be "+want, func() bool { return tallies() == want })
		}
	})
}

func TestAMarkLeavesATrysTimes(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: t, bash: "false"}]}`)
		run := s.Trigger("d")
		failed := s.AwaitTask(run, "t", "FAILED")
		s.Operate(run, "markTasks", `tasks: ["t"], state: SUCCESS`)
		if marked := s.AwaitTask(run, "t", "SUCCESS"); !marked.EndedAt.Equal(failed.EndedAt) || !marked.StartedAt.Equal(failed.StartedAt) {
			t.Errorf("%+v became %+v", failed, marked)
		}
	})
}

func TestACanceledRunStaysFailedUntilEveryItemIsMadeGood(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, paused: true, tasks: [{name: g, expand: {n: [0, 1]}, tasks: [{name: a}, {name: b, upstream: a}]},
			{name: join, upstream: g, outlets: [x]}]}`)
		run := s.Trigger("d")
		s.Operate(run, "cancelRun", "")
		s.SwitchDag("unpauseDag", "d")
		servertest.ExpectText(t, "brought back", s.Operate(run, "clear", `tasks: ["g.a"], mapIndexes: [0]`), "3")
		s.AwaitTask(run, "join", "UPSTREAM_FAILED")
		s.Await("d", "FAILED")
		s.Operate(run, "markTasks", `tasks: ["g.a"], mapIndexes: [1], state: SUCCESS`)
		s.Succeeded("d", 1)
		s.AwaitTask(run, "join", "SUCCESS")
	})
}
