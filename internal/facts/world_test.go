package facts

import (
	"fmt"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
)

func TestQuestionsAboutRuns(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		for _, day := range []int{3, 1, 2, 6} {
			d.Run("daily", days(day, day+1), api.RunSuccess)
		}
		d.Run("daily", days(9, 10), api.RunFailed).Update().SetStopCause(api.WrongClock).ExecX(t.Context())
		d.Run("daily", days(12, 12), api.RunSuccess)
		d.Run("free", days(5, 5), api.RunSuccess)
		d.Run("free", days(6, 6), api.RunSuccess).Update().SetKey(ChildKey(42)).ExecX(t.Context())
		d.Run("free", days(7, 7), api.RunFailed)
		r := newReader(t, d)
		for _, tt := range []struct {
			name string
			got  []string
			want string
		}{
			{"those that touch an interval, newest first", names(r.RunsOver("daily", days(3, 4))...), "[daily@2 daily@3]"},
			{"with no schedule, the latest instant and the latest that succeeded", names(r.RunsOver("free", days(1, 2))...), "[free@7 free@6]"},
			{"none of a DAG that is not registered", names(r.RunsOver("nowhere", days(1, 9))...), "[]"},
			{"the latest goes by the interval's end", names(r.LatestRun("daily", july(4))), "[daily@3]"},
			{"at a date", names(r.RunAt("daily", july(2))), "[daily@2]"},
			{"none at a date between", names(r.RunAt("daily", july(2, 1))), "[]"},
			{"before a date", names(r.RunBefore("daily", july(6))), "[daily@3]"},
			{"one that a wrong clock made does not count", names(r.RunAt("daily", july(9)), r.RunBefore("daily", july(11))), "[daily@6]"},
			{"a child belongs to one instance", names(r.Child("free", 42), r.Child("free", 43)), "[free@6]"},
		} {
			expect(t, tt.name, tt.got, tt.want)
		}
	})
}

func TestQuestionsAboutUpdates(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		second := d.Update("x", days(2, 3))
		for _, interval := range []plan.Interval{days(1, 2), days(8, 8), days(7, 7), days(5, 6)} {
			d.Update("x", interval)
		}
		d.Update("x", days(3, 4)).Update().SetWithdrawnAt(july(5)).ExecX(t.Context())
		d.Update("y", days(1, 4))
		r := newReader(t, d)
		for _, tt := range []struct {
			name string
			got  []string
			want string
		}{
			{"those that touch an interval and the latest instant, newest first", spans(r.UpdatesOver("x", days(1, 4))...), "[x:8-8 x:1-2 x:2-3]"},
			{"as they were earlier", spans(r.UpdatesOverAsOf("x", days(1, 4), second.ID)...), "[x:2-3]"},
			{"the latest is not one that was withdrawn", spans(r.LatestUpdate("x", july(4))), "[x:2-3]"},
			{"none of an unknown dataset", spans(r.UpdatesOver("z", days(1, 4))...), "[]"},
			{"its producers", r.Producers("x"), "[daily free]"},
			{"those of another", r.Producers("y"), "[free]"},
		} {
			expect(t, tt.name, tt.got, tt.want)
		}
	})
}

func TestWhatTheStateOfATaskCountsAs(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		for i, tt := range []struct{ state, want string }{
			{"SUCCESS", "[SUCCESS] [SUCCESS] false"},
			{"SKIPPED", "[SKIPPED] [SKIPPED] false"},
			{"CANCELED", "[SKIPPED] [UPSTREAM_FAILED] true"},
			{"FAILED", "[FAILED] [FAILED] true"},
			{"UPSTREAM_FAILED", "[UPSTREAM_FAILED] [UPSTREAM_FAILED] true"},
		} {
			id, r := d.Run("daily", days(i+1, i+2), api.RunSuccess, "a="+tt.state).ID, newReader(t, d)
			expect(t, tt.state+" as stored, as counted, and as a failure", fmt.Sprint(r.StoredStates(id, "a"), r.States(id, "a"), r.HasFailedTask(id)), tt.want)
		}
	})
}

func TestTheTasksOfManyRunsAreReadInOneQuery(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		for day := 1; day < 20; day++ {
			d.Run("daily", days(day, day+1), api.RunSuccess)
		}
		r := newReader(t, d)
		runs := r.RunsOver("daily", days(1, 20))
		before := d.Store.Reads()
		for _, run := range runs {
			expect(t, run.Name, r.States(run.ID, "a"), "[SUCCESS]")
		}
		expect(t, "runs and queries", fmt.Sprint(len(runs), d.Store.Reads()-before), "19 1")
	})
}

func TestAHoldNamesItsSource(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		source, held := d.Run("daily", days(1, 2), api.RunQueued), d.Run("free", days(1, 2), api.RunWaiting)
		d.DB.Hold.Create().SetRunID(held.ID).SetTaskName("a").SetSourceRunID(source.ID).SetSourceTaskName("b").ExecX(t.Context())
		r := newReader(t, d)
		hold := r.Holds(held.ID)[0]
		expect(t, "the hold", []string{hold.Task, hold.Source.Name, hold.SourceTask}, "[a daily@1 b]")
		expect(t, "those of the source", r.Holds(source.ID), "[]")
	})
}
