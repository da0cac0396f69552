package plan

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// oneTask writes a DAG with these keys and one empty task.
func oneTask(name, keys string) string {
	return fmt.Sprintf(`{name: %s, %s, tasks: [{name: t}]}`, name, keys)
}

func since(schedule string, day int) string {
	return fmt.Sprintf(`schedule: %q, start_date: 2023-07-%02d, catchup: true`, schedule, day)
}

// catchUpUpstream gives the DAG "up" a successful run for each of its intervals up to the 20th.
func (w *world) catchUpUpstream() {
	due, _ := w.dags["up"].Due(july(20), nil, 1000)
	for _, interval := range due {
		w.add("up", interval, api.RunSuccess)
	}
}

func (w *world) judgeRun(dagName string, interval Interval) string {
	return w.describe(w.add(dagName, interval, api.RunWaiting).JudgeRun(w, interval.End))
}

func TestANeedPicksTheUpstreamIntervals(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, upstream, own, need string
		interval                  Interval
		want                      string
	}{
		{"a week needs its seven days", since("@daily", 4), since("@weekly", 9), ``, days(9, 16), "up@9 up@10 up@11 up@12 up@13 up@14 up@15"},
		{"days before upstream starts are not needed", since("@daily", 4), since("@weekly", 2), ``, days(2, 9), "up@4 up@5 up@6 up@7 up@8"},
		{"an hour needs the latest day that had ended", since("@daily", 4), since("@hourly", 8), ``, Interval{Start: july(8), End: july(8, 1)}, "up@7"},
		{"exactly half counts if it ends inside", since("0 12 * * *", 4), since("@daily", 8), ``, days(8, 9), "up@7T12"},
		{"more than half counts though it ends later", since("0 6 * * *", 4), since("@daily", 8), ``, days(8, 9), "up@8T6"},
		{"only_ended leaves out what ends later", since("0 6 * * *", 4), since("@daily", 8), `only_ended: true`, days(8, 9), "up@7T6"},
		{"Saturday needs the Friday run that spans it", since("0 0 * * MON-FRI", 3), since("@daily", 8), ``, days(8, 9), "up@7"},
		{"offset shifts the interval", since("@daily", 4), since("@daily", 8), `offset: -2d`, days(8, 9), "up@6"},
		{"lookback extends it", since("@daily", 4), since("@daily", 8), `task: t, lookback: 2d`, days(8, 9), "up@6/t up@7/t up@8/t"},
		{"an instant needs the latest that had ended", since("@daily", 4), since("@once", 8), ``, days(8, 8), "up@7"},
		{"a firing covers the time before it", since("@daily", 4) + ", schedule_mode: trigger", since("@daily", 8), ``, days(8, 9), "up@9"},
		{"a firing needs the time since the one before", since("@daily", 4), since("@weekly", 9) + ", schedule_mode: trigger", ``, days(9, 9), "up@4 up@5 up@6 up@7 up@8"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, oneTask("up", tt.upstream), oneTask("d", tt.own+", needs: [{dag: up, "+tt.need+"}]"))
			w.catchUpUpstream()
			expect(t, "the verdict", w.judgeRun("d", tt.interval), "SCHEDULED "+tt.want)
		})
	}
}

func TestANeedLooksAtTheStateOfWhatItNames(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, need string
		state      api.RunState
		tasks      string
		want       string
	}{
		{"a run that is under way", ``, api.RunRunning, "", "waits: RUN up@1"},
		{"a run that failed is waited for", ``, api.RunFailed, "", "waits: RUN up@1"},
		{"a success with a failed task is waited for", ``, api.RunSuccess, "g.a=FAILED", "waits: RUN up@1"},
		{"allowed_states takes a failed run", `allowed_states: [failed]`, api.RunFailed, "g.a=FAILED", "SCHEDULED up@1"},
		{"a task is enough before its run ends", `task: g.a`, api.RunRunning, "g.a=SUCCESS", "SCHEDULED up@1/g.a"},
		{"a group needs every member", `task: g`, api.RunRunning, "g.a=SUCCESS", "waits: RUN up@1"},
		{"a group consumes every member", `task: g`, api.RunSuccess, "", "SCHEDULED up@1/g.a up@1/g.b"},
		{"a skip is no success", `task: g.a`, api.RunSuccess, "g.a=SKIPPED", "waits: RUN up@1"},
		{"allowed_states takes a skip", `task: g.a, allowed_states: [skipped]`, api.RunSuccess, "g.a=SKIPPED", "SCHEDULED up@1/g.a"},
		{"a cancel is no skip", `task: g.a, allowed_states: [skipped]`, api.RunFailed, "g.a=CANCELED", "waits: RUN up@1"},
		{"a task that the run lacks", `task: absent`, api.RunSuccess, "", "waits: RUN up@1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, `{name: up, `+since("@daily", 1)+`, tasks: [{name: g, tasks: [{name: a}, {name: b}]}]}`,
				oneTask("d", since("@daily", 1)+", needs: [{dag: up, "+tt.need+"}]"))
			w.add("up", days(1, 2), tt.state, strings.Fields(tt.tasks)...)
			expect(t, "the verdict", w.judgeRun("d", days(1, 2)), tt.want)
		})
	}
}

func TestANeedNamesEachMissingIntervalAndWatchesTheLast(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneTask("up", since("@daily", 1)), oneTask("d", since("3d", 1)+", needs: [{dag: up}, {dag: nowhere}]"))
	w.dags["up"].LastInterval, w.dags["up"].ScheduledFrom = &w.add("up", days(2, 3), api.RunSuccess).Interval, july(1)
	verdict := w.add("d", days(1, 4), api.RunWaiting).JudgeRun(w, july(4))
	expect(t, "the verdict", w.describe(verdict), "waits: NO_RUN up 1-2, NO_RUN up 3-4, UNKNOWN_DAG nowhere")
	expect(t, "the watches", verdict.Watches, fmt.Sprint([]Watch{{Dag: "up", Interval: days(3, 4)}, {Dag: "nowhere"}}))
}

func TestARunThatGetsLessThanItsPeriodSaysWhereUpstreamStarts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneTask("up", since("@daily", 4)), oneTask("d", since("@weekly", 2)+", needs: [{dag: up}]"))
	w.catchUpUpstream()
	for start, want := range map[int]string{2: "4", 9: "never"} {
		step := w.add("d", days(start, start+7), api.RunWaiting).JudgeRun(w, july(20)).Step
		expect(t, fmt.Sprint("the week from ", start), short(*cmp.Or(step.Inputs[0].PartialFrom, &time.Time{})), want)
	}
}

func TestANeedFollowsAnEditedScheduleOverItsBridge(t *testing.T) {
	t.Parallel()
	at := func(fromDay, fromHour, toDay, toHour int) Interval {
		return Interval{Start: july(fromDay, fromHour), End: july(toDay, toHour)}
	}
	w := newWorld(t, oneTask("up", since("0 7 * * *", 1)), oneTask("d", since("3d", 2)+", needs: [{dag: up}]"))
	w.dags["up"].ScheduledFrom = july(1, 7)
	w.edit(oneTask("up", since("0 3 * * *", 1)), w.add("up", at(2, 7, 3, 7), api.RunSuccess).Interval, july(3, 8))
	expect(t, "before the bridge has run", w.judgeRun("d", days(2, 5)), "waits: NO_RUN up 3T7-4T3, NO_RUN up 4T3-5T3")
	w.catchUpUpstream()
	expect(t, "afterwards", w.judgeRun("d", days(2, 5)), "SCHEDULED up@2T7 up@3T7 up@4T3")
}

func TestSmallerRunsMeetANeedOnlyIfTogetherTheyCoverTheInterval(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneTask("up", since("2d", 1)), oneTask("d", since("2d", 1)+", needs: [{dag: up}]"))
	w.add("up", days(1, 2), api.RunSuccess)
	expect(t, "with one half", w.judgeRun("d", days(1, 3)), "waits: NO_RUN up 1-3")
	second := w.add("up", days(2, 3), api.RunFailed)
	expect(t, "with a half that failed", w.judgeRun("d", days(1, 3)), "waits: RUN up@2")
	second.State = api.RunSuccess
	expect(t, "with both", w.judgeRun("d", days(1, 3)), "SCHEDULED up@2 up@1")
}

func TestUpdatesAndUnscheduledRunsMustCoverTheInterval(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name              string
		mine              Interval
		made              []Interval
		byDataset, byRuns string
	}{
		{"nothing", days(1, 4), nil, "waits: DATASET a 1-4", "waits: NO_RUN up 1-4"},
		{"each gap is named", days(1, 4), []Interval{days(2, 3)}, "waits: DATASET a 1-2, DATASET a 3-4", "waits: NO_RUN up 1-2"},
		{"parts add up", days(1, 4), []Interval{days(1, 3), days(3, 5)}, "SCHEDULED 3-5 1-3", "SCHEDULED up@3 up@1"},
		{"the newest is taken", days(2, 3), []Interval{days(2, 3), days(1, 4)}, "SCHEDULED 1-4", "SCHEDULED up@1"},
		{"a later instant covers it", days(1, 4), []Interval{days(6, 6)}, "SCHEDULED 6-6", "SCHEDULED up@6"},
		{"an instant inside it does not", days(1, 4), []Interval{days(3, 3)}, "waits: DATASET a 1-4", "waits: NO_RUN up 1-4"},
		{"an instant, then an interval", days(2, 9), []Interval{days(5, 5), days(4, 9)}, "SCHEDULED 4-9 5-5", "SCHEDULED up@4 up@5"},
		{"an interval, then an instant", days(2, 9), []Interval{days(4, 9), days(5, 5)}, "SCHEDULED 4-9 5-5", "SCHEDULED up@4 up@5"},
		{"my instant takes the latest that had ended", days(5, 5), []Interval{days(3, 4), days(1, 2), days(6, 7)}, "SCHEDULED 3-4", "SCHEDULED up@3"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, oneTask("up", "on_datasets: [a]"), oneTask("by_dataset", "needs: [{dataset: a}]"), oneTask("by_runs", "needs: [{dag: up}]"))
			for _, interval := range tt.made {
				w.updateA(interval)
				w.add("up", interval, api.RunSuccess)
			}
			expect(t, "a need of the dataset", w.judgeRun("by_dataset", tt.mine), tt.byDataset)
			expect(t, "a need of the DAG", w.judgeRun("by_runs", tt.mine), tt.byRuns)
		})
	}
}

func TestAnUpdateCoversOnlyWhatItClaims(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneTask("d", "needs: [{dataset: a}]"))
	w.updateA(days(1, 4)).Claims = []Interval{days(1, 2), days(3, 4)}
	expect(t, "the verdict", w.judgeRun("d", days(1, 4)), "waits: DATASET a 2-3")
}

func TestOnlyEndedOnADatasetGoesByItsProducersSchedule(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{name: up, `+since("0 6 * * *", 1)+`, tasks: [{name: t, outlets: [a]}]}`,
		oneTask("whole", "needs: [{dataset: a}]"), oneTask("ended", "needs: [{dataset: a, only_ended: true}]"))
	w.updateA(Interval{Start: july(7, 6), End: july(8, 6)})
	expect(t, "without only_ended", w.judgeRun("whole", days(8, 9)), "waits: DATASET a 8T6-9")
	expect(t, "with it", w.judgeRun("ended", days(8, 9)), "SCHEDULED 7T6-8T6")
}

func TestANegativeOffsetImpliesOnlyEndedInALoop(t *testing.T) {
	t.Parallel()
	tests := []struct{ name, upstreamKeys, want string }{
		{"with no loop it needs the interval that overlaps most", `paused: false`, "SCHEDULED up@7T6"},
		{"a loop of needs", `needs: [{dag: d}]`, "SCHEDULED up@6T6"},
		{"a loop through a dataset and a sensor", `needs: [{dataset: a}]`, "SCHEDULED up@6T6"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, oneTask("up", since("0 6 * * *", 1)+", "+tt.upstreamKeys), `{name: between, tasks: [{name: t, wait_for: d, outlets: [a]}]}`,
				oneTask("d", since("@daily", 1)+", needs: [{dag: up, offset: -1d}]"))
			w.catchUpUpstream()
			expect(t, "the verdict", w.judgeRun("d", days(8, 9)), tt.want)
		})
	}
}

func TestOnlyInALoopDoesARunGoAheadOfUpstreamsStart(t *testing.T) {
	t.Parallel()
	for upstreamKeys, want := range map[string]string{`needs: [{dag: d}]`: "SCHEDULED with nothing before 2", `paused: false`: "waits: NO_RUN up 1-2"} {
		w := newWorld(t, oneTask("up", since("@daily", 2)+", "+upstreamKeys), oneTask("d", since("@daily", 2)+", needs: [{dag: up, offset: -1d}]"))
		expect(t, "with "+upstreamKeys, w.judgeRun("d", days(2, 3)), want)
	}
}

func TestANeedTimesOutAtItsExactMoment(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneTask("d", "needs: [{dataset: a, timeout: 5h}, {dataset: b, timeout: 2h}]"))
	run := w.add("d", days(1, 2), api.RunWaiting)
	if early := run.Advance(w, july(2, 2).Add(-time.Nanosecond)); early.Plan != nil || !early.Until.Equal(july(2, 2)) {
		t.Errorf("just before the timeout: %+v", early)
	}
	plan := run.Advance(w, july(2, 2)).Plan
	expect(t, "at the timeout", fmt.Sprint(plan.To, " ", plan.Stop), "FAILED GAVE_UP")
}

func TestATasksNeedDefersItAndItsRunGivesUpItsPlace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{name: d, tasks: [{name: t, bash: x, needs: [{dataset: a, timeout: 1h}]}]}`)
	run := w.add("d", days(1, 2), api.RunRunning)
	inst := taskT(run)
	run.Advance(w, july(5))
	run.Wake(inst.ID)
	waiting := run.Advance(w, july(5))
	expect(t, "while it lacks the update", fmt.Sprint(inst.State, " ", run.State, " ", short(waiting.Until)), "DEFERRED WAITING 5T1")
	w.updateA(days(1, 2))
	run.Wake(inst.ID)
	expect(t, "once it has come", run.Advance(w, july(5)).Plan.To, "QUEUED")
	run.Start(july(5))
	expect(t, "in its new place", w.describe(Verdict{Step: &run.Advance(w, july(5)).Plan.Steps[0]}), "SCHEDULED 1-2")
}

func TestAnOffsetOfWholeDaysKeepsMidnightOverAClockChange(t *testing.T) {
	t.Parallel()
	zone := compiled(t, oneTask("d", "timezone: Europe/Warsaw")).Timetable.Location
	midnight := func(day int) time.Time { return time.Date(2023, 3, day, 0, 0, 0, 0, zone) } // the 26th has 23 hours
	got := Window(dag.Need{Offset: -24 * time.Hour}, Interval{Start: midnight(27), End: midnight(28)}, zone)
	expect(t, "the window", Describe(got, zone), "2023-03-26T00:00:00+01:00 to 2023-03-27T00:00:00+02:00")
}

func TestADatasetNeedWatchesWhatMustStillBeCovered(t *testing.T) {
	t.Parallel()
	for updates, want := range map[int]string{0: "1-21", 2: "3-21", 10: "16-16 21-21"} {
		w := newWorld(t, oneTask("d", since("20d", 1)+", needs: [{dataset: x}]"))
		for day := 1; day <= updates; day++ {
			w.updates = append(w.updates, &Update{ID: day, URI: "x", Interval: days(day, day+1)})
		}
		var watched []Interval
		for _, watch := range w.add("d", days(1, 21), api.RunWaiting).JudgeRun(w, july(21)).Watches {
			watched = append(watched, watch.Interval)
		}
		expect(t, fmt.Sprint("the watches after ", updates, " updates"), spans(watched...), want)
	}
}
