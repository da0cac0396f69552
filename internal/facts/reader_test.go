package facts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var july, days = storetest.July, storetest.Days

const twoDags = `[{name: daily, schedule: "@daily", tasks: [{name: a, outlets: [x]}, {name: b}]}, {name: free, on_datasets: [x], tasks: [{name: a, outlets: [x, y]}]}]`

// each runs a test on both databases, with twoDags registered.
func each(t *testing.T, test func(t *testing.T, d *storetest.Data)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, url string) { test(t, storetest.New(t, url, twoDags)) })
}

// newReader returns a reader that must have met no error by the end of the test.
func newReader(t *testing.T, d *storetest.Data) *Reader {
	r := New(t.Context(), d.Store.Read, catalog.NewGraphs(d.Store.Read))
	t.Cleanup(func() { pgtest.Check(t, r.Err()) })
	return r
}

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s:\n got %s\nwant %s", what, text, want)
	}
}

func names(runs ...*plan.RunFact) (found []string) {
	for _, run := range runs {
		if run != nil {
			found = append(found, run.Name)
		}
	}
	return found
}

func spans(updates ...*plan.Update) (found []string) {
	for _, update := range updates {
		if update != nil {
			found = append(found, fmt.Sprintf("%s:%d-%d", update.URI, update.Interval.Start.UTC().Day(), update.Interval.End.UTC().Day()))
		}
	}
	return found
}

func TestWithNoIDsOnlyTheRunsThatHaveNotEndedAreRead(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		var failed int
		for i, state := range []api.RunState{api.RunWaiting, api.RunQueued, api.RunRunning, api.RunSuccess, api.RunFailed} {
			failed = d.Run("daily", days(i+1, i+2), state).ID
		}
		r := newReader(t, d)
		expect(t, "with no IDs", slices.Sorted(slices.Values(names(r.Runs()...))), "[daily@1 daily@2 daily@3]")
		expect(t, "by ID", names(r.Runs(failed)...), "[daily@5]")
		expect(t, "the last end", r.LastEnd(d.Dags["daily"].ID).UTC(), july(6, 1).String())
	})
}

func TestInstancesAreReadWithoutCallbacks(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		id := d.Run("daily", days(1, 2), api.RunRunning, "a=GATED", "b=CANCELED").ID
		d.DB.TaskInstance.Create().SetRunID(id).SetTaskName("a").SetMapIndex(-1).SetCallback("on_failure").SetState(api.Failed).ExecX(t.Context())
		r := newReader(t, d)
		var lines []string
		for _, inst := range r.Instances(r.Runs(id)...)[id] {
			lines = append(lines, fmt.Sprintf("%s %s gated=%t canceled=%t", inst.Task.Name, inst.State, inst.Gated, inst.Canceled))
		}
		slices.Sort(lines)
		expect(t, "the instances", lines, "[a DEFERRED gated=true canceled=false b SKIPPED gated=false canceled=true]")
		expect(t, "the states of a", r.States(id, "a"), "[DEFERRED]")
	})
}

func TestPendingUpdatesCountOnlyWhileTheDagListens(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		first := d.Update("x", days(3, 4))
		d.Pend("free", first)
		d.Pend("free", d.Update("y", days(1, 2)))
		d.Pend("free", d.Update("x", days(1, 2)))
		d.Update("x", days(5, 6))
		r, free := newReader(t, d), d.Dags["free"].ID
		expect(t, "all, oldest first", spans(r.Pending(free, 0)...), "[x:3-4 x:1-2]")
		expect(t, "after the first", spans(r.Pending(free, first.ID)...), "[x:1-2]")
		expect(t, "the DAGs that have any", r.PendingDags(), fmt.Sprint([]int{free}))
	})
}

func TestAnIntervalIsMatchedOnlyByAnUpdateOfJustThatInterval(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		run := d.Run("free", days(1, 3), api.RunSuccess).Update().SetKey(DateKey(july(1))).SaveX(t.Context())
		d.Input(run, api.DatasetLink).SetUpdateID(d.Update("x", days(1, 2)).ID).ExecX(t.Context())
		r := newReader(t, d)
		expect(t, "the update's, the run's, and another", []bool{r.Matched(run.DagID, days(1, 2)), r.Matched(run.DagID, days(1, 3)), r.Matched(run.DagID, days(2, 3))}, "[true false false]")
	})
}

func TestAVersionThatNoLongerCompilesHarmsNoOtherDag(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		d.Run("daily", days(1, 2), api.RunQueued)
		d.Run("free", days(1, 2), api.RunQueued)
		d.DB.DagVersion.UpdateOneID(d.Dags["free"].VersionID).SetCanonical([]byte(`{"no_such_key": 1}`)).ExecX(t.Context())
		r := newReader(t, d)
		expect(t, "the DAGs, and the runs", fmt.Sprint(len(r.Dags()), names(r.Runs()...)), "1 [daily@1]")
	})
}

func TestAFailureToReadIsKept(t *testing.T) {
	t.Parallel()
	d := storetest.New(t, "", twoDags)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r := New(ctx, d.Store.Read, catalog.NewGraphs(d.Store.Read))
	if found := r.Dag("daily"); found != nil || !errors.Is(r.Err(), context.Canceled) {
		t.Errorf("got %v and %v, want nothing and the cause", found, r.Err())
	}
}

// The scheduler's reads are of no one moment. With a later revision, a plan that rests on what was cleared would be accepted.
func TestNoRunIsSeenLaterThanWhatIsRememberedOfItsTasks(t *testing.T) {
	each(t, func(t *testing.T, d *storetest.Data) {
		run, r := d.Run("daily", days(1, 2), api.RunSuccess), newReader(t, d)
		before := r.RunsOver("daily", days(1, 2))[0]
		r.States(run.ID, "a")
		run.Update().AddRevision(1).SetState(api.RunQueued).ExecX(t.Context())
		d.Instance(run, "a").Update().SetState(api.None).ExecX(t.Context())
		if after := r.RunAt("daily", july(1)); after.Revision != before.Revision && slices.Contains(r.States(run.ID, "a"), api.Success) {
			t.Errorf("revision %d is seen with the tasks of revision %d", after.Revision, before.Revision)
		}
	})
}
