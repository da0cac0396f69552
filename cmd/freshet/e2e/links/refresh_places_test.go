package links_test

import (
	"fmt"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestARunWhosePlaceAPauseHoldsUpIsNotUnderWay(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: source, %[1]s, tasks: [{name: t}]},
			{name: load, max_active_runs: 1, %[1]s, tasks: [{name: wait, wait_for: source}, {name: t, upstream: [wait], outlets: [a]}]}]`,
			`schedule: "@daily", start_date: 2023-07-01, end_date: 2023-07-03, catchup: false`)
		s.BackfillJuly("source", 2, 3, "")
		s.Until("the last days of source", func() bool { return servertest.Tally(runStates(s, "source"))["SUCCESS"] == 2 })
		s.SwitchDag("pauseDag", "source")
		s.BackfillJuly("load", 1, 3, "") // its first day takes the only place, and waits for source
		s.Until("the first day of load", func() bool { return servertest.Tally(runStates(s, "load"))["RUNNING"] == 1 })
		s.ExpectData(fmt.Sprintf(`mutation { refreshDataset(uri: "a", from: %q, to: %q, dryRun: true) { steps { dagName } underWay unmade { message } } }`,
			servertest.JulyDay(2), servertest.JulyDay(3)), `{'refreshDataset':{'steps':[],'underWay':0,'unmade':[{'message':'the max_active_runs of load are all `+
			`taken by runs that wait for a paused DAG, or for what cannot be made: see freshet why load'}]}}`)

		s.SwitchDag("unpauseDag", "source")
		servertest.ExpectText(t, "the plan once the pause has ended", refresh(s.Client, july("a", 2, 3), true), "")
		refresh(s.Client, july("a", 1, 4), false)
		awaitStates(s.Client, july("a", 1, 4), "PPP")
	})
}

func runStates(s *servertest.Server, dag string) (states []string) {
	for _, run := range s.Runs(dag) {
		states = append(states, run.State)
	}
	return states
}
