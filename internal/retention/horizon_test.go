package retention

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/timetable"
)

var cutoff = time.Date(2023, 11, 1, 0, 0, 0, 0, time.UTC)

func drawTimetable(t *testing.T, chance *rand.Rand) timetable.Timetable {
	t.Helper()
	schedules := []string{"@hourly", "@daily", "@weekly", "@monthly", "5 10 * * *", "0 9 * * 1-5", "7h"}
	zone, err := time.LoadLocation([]string{"UTC", "Europe/Warsaw", "America/New_York"}[chance.IntN(3)])
	if err != nil {
		t.Fatal(err)
	}
	drawn, err := timetable.Parse(schedules[chance.IntN(len(schedules))], timetable.Timetable{Location: zone, Trigger: chance.IntN(3) == 0})
	if err != nil {
		t.Fatal(err)
	}
	return drawn
}

// Runs keeps every interval from the last that ended before the horizon, so no run that is to come may need an earlier one.
func TestNoRunToComeNeedsWhatMayBeDeleted(t *testing.T) {
	chance := rand.New(rand.NewPCG(6, 0))
	hours := func(most int) time.Duration {
		return time.Duration(chance.IntN(most)*[]int{0, 1, 24}[chance.IntN(3)]) * time.Hour
	}
	for range 1000 {
		need := dag.Need{Dag: "up", Offset: hours(3) - hours(10), Lookback: hours(30)}
		up, down := drawTimetable(t, chance), &dag.Graph{Name: "down", Timetable: drawTimetable(t, chance)}
		down.Needs = []dag.Need{need}
		if chance.IntN(2) == 0 {
			down.Needs, down.Tasks = nil, []*dag.Task{{Needs: down.Needs}}
		}
		mine, _ := down.Timetable.LatestEndedBy(cutoff.Add(-hours(300)))
		horizon := NewHorizons(cutoff, []Work{{Graph: down, From: mine.Start}}).Dag("up")
		edge, _ := up.LatestEndedBy(horizon.Add(-1))
		for range 5 {
			for needed := range up.Intervals(up.Needed(timetable.Need{Period: plan.Window(need, down.Timetable.Span(mine), down.Timetable.Location)})) {
				if needed.End.Before(edge.End) {
					t.Fatalf("the run for %v, with %+v, needs %v, which lies before the horizon %s", mine, need, needed, horizon)
				}
				break
			}
			mine, _ = down.Timetable.Next(&mine, mine.Start, mine.Start)
		}
	}
}

func TestAnOldDateTravelsDownTriggersAndDatasets(t *testing.T) {
	const day, length = 24 * time.Hour, 6
	utc := timetable.Timetable{Location: time.UTC}
	var work []Work
	for i := range length { // a ring, whose links are a dataset and a trigger in turn
		next := fmt.Sprint((i + 1) % length)
		graph := &dag.Graph{Name: fmt.Sprint(i), Timetable: utc, Tasks: []*dag.Task{{Outlets: []string{"for " + next}}}}
		if i%2 == 1 {
			graph.OnDatasets, graph.Tasks[0] = &dag.Condition{Dataset: "for " + graph.Name}, &dag.Task{Action: dag.Action{TriggerDag: &dag.TriggerDag{Dag: next}}}
		}
		work = append(work, Work{Graph: graph, From: cutoff.Add(-time.Duration(i) * day)})
	}
	old := cutoff.Add(-100 * day)
	work[3].From = old
	work[2].Graph.Needs = []dag.Need{{Dataset: "needed", Lookback: day}}
	work = append(work, Work{Graph: &dag.Graph{Name: "apart", Timetable: utc}, From: cutoff.Add(day)})

	horizons := NewHorizons(cutoff, work)
	if got, _ := horizons.Dataset("needed"); !got.Equal(old.Add(-day)) {
		t.Errorf("the horizon of the dataset is %s", got)
	}
	if got := horizons.Dag("apart"); !got.Equal(cutoff) {
		t.Errorf("the horizon of the DAG apart is %s", got)
	}
}
