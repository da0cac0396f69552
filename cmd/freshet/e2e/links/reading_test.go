package links_test

import (
	"slices"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// The scheduler's reads are of no one moment. With a later revision, a plan that rests on what was cleared would be accepted.
func TestNoRunIsSeenLaterThanWhatIsRememberedOfItsTasks(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`{name: d, tasks: [{name: t, external: true}]}`)
	run := s.Trigger("d")
	s.Operate(run, "markRun", "state: SUCCESS")
	world, err := s.Resolver.Local().ReadFacts(authz.With(t.Context(), authz.Root("test")))
	if err != nil {
		t.Fatal(err)
	}
	before := world.RunsOver("d", plan.Interval{Start: run.DataIntervalStart, End: run.DataIntervalEnd})[0]
	world.States(before.ID, "t")
	s.Operate(run, "clear", "")
	if after := world.RunAt("d", run.LogicalDate); after.Revision != before.Revision && slices.Contains(world.States(after.ID, "t"), api.Success) {
		t.Errorf("revision %d is seen with the tasks of revision %d", after.Revision, before.Revision)
	}
}
