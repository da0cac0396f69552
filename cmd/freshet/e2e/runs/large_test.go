package runs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestALongListIsExpandedInOrder(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		size := filepath.Join(t.TempDir(), "size")
		s.Apply(`{name: d, tasks: [{name: list, bash: "echo [$(seq -s, $(cat %s))]"}, {name: each, expand: {n: {xcom: list}}}]}`, size)
		for round, want := range []map[string]int{{"SUCCESS": 1200}, {"SUCCESS": 1700}, {"SUCCESS": 600, "REMOVED": 1100}} {
			pgtest.Check(t, os.WriteFile(size, []byte(fmt.Sprint(want["SUCCESS"])), 0o600))
			if round == 0 {
				s.Trigger("d")
			} else {
				s.Operate(s.Runs("d")[0], "clear", "")
			}
			var states []string
			for i, task := range s.Tasks(s.Succeeded("d", 1)[0])[1:] {
				states = append(states, task.State)
				if task.MapIndex != i {
					t.Fatalf("instance %d has the index %d", i, task.MapIndex)
				}
			}
			servertest.ExpectText(t, "the items", servertest.Tally(states), fmt.Sprint(want))
		}
	})
}

func TestALargeRunIsCanceledMarkedAndDeletedInSteps(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: first, external: true}, %s, {name: last, upstream: [t0], outlets: [made]}]}`, servertest.Repeated(900, "{name: t%d, upstream: [first]}"))
		run := s.Trigger("d")
		s.AwaitTask(run, "first", "DEFERRED")
		expect := func(state, want string) {
			t.Helper()
			var states []string
			for _, task := range s.Tasks(s.Await("d", state)[0]) {
				states = append(states, task.State)
			}
			servertest.ExpectText(t, "the tasks", servertest.Tally(states), want)
		}
		servertest.ExpectText(t, "those canceled", s.Operate(run, "cancelRun", ""), "902")
		expect("FAILED", "map[FAILED:1 SKIPPED:901]")
		servertest.ExpectText(t, "those marked", s.Operate(run, "markTasks", `tasks: ["first"], state: SUCCESS`), "1")
		expect("SUCCESS", "map[SUCCESS:902]")
		s.ExpectData(`{ dataset(uri: "made") { updates { totalCount } } }`, `{'dataset':{'updates':{'totalCount':1}}}`)
		s.Do(`mutation { deleteDag(dag: "d") { code } }`, nil, nil)
		s.ExpectData(`{ taskInstances { totalCount } dags { totalCount } }`, `{'taskInstances':{'totalCount':0},'dags':{'totalCount':0}}`)
	})
}

func TestAPokeWithNoNewsStoresNoLog(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	count := filepath.Join(t.TempDir(), "count")
	s.Apply(`{name: d, tasks: [{name: t, sensor: {poke_interval: 1ms, bash: 'echo >> %s; n=$(wc -l < %[1]s); echo "part $((n / 4))"; [ $n = 9 ]'}}]}`, count)
	s.Trigger("d")
	log, _ := s.Output(s.Tasks(s.Succeeded("d", 1)[0])[0])
	servertest.ExpectText(t, "the parts in the log", regexp.MustCompile(`(?m)^part \d`).FindAllString(log, -1), "[part 0 part 1 part 2 part 2]")
}

func TestLongLogsAreSentWhole(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const line = `é "quoted" \ 😀`
		s.Apply(`{name: d, tasks: [{name: t, expand: {n: [1, 200000]}, env: {LINE: '%s'}, bash: 'yes "$LINE" | head -n {{ item.n }} || true'}]}`, line)
		s.Trigger("d")
		s.Succeeded("d", 1)
		var data struct {
			TaskInstances servertest.Connection[struct{ Log, Again string }]
		}
		s.Do(`{ taskInstances { edges { node { log again: log } } } }`, nil, &data)
		for i, task := range data.TaskInstances.Nodes() {
			if got, want := strings.Count(task.Log, line+"\n"), []int{1, 200000}[i]; got != want || task.Again != task.Log {
				t.Errorf("log %d has %d lines, want %d under both names", i, got, want)
			}
		}
	})
}

func reporting(s *servertest.Server, task servertest.Task) func() {
	return func() { s.Do(fmt.Sprintf(`mutation { reportTask(task: %s, state: SUCCESS) }`, task.ID), nil, nil) }
}

// midway does something once an operation, which it slows down, has taken its first step.
func midway(s *servertest.Server, meanwhile, operation func()) {
	s.State.Operate.Small = 2
	var once sync.Once
	var reported sync.WaitGroup
	s.State.Feed.Observe(func(events []*api.Event) {
		if slices.ContainsFunc(events, func(e *api.Event) bool { return e.Message == "under way" }) {
			once.Do(func() { reported.Go(meanwhile) })
		}
	})
	operation()
	reported.Wait()
}

func TestATaskThatSucceedsDuringALargeMarkUpdatesItsOutletOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`{name: d, tasks: [{name: first, external: true}, %s, {name: other, external: true}, {name: zlast, upstream: [other], external: true, outlets: [made]}]}`,
		servertest.Repeated(500, "{name: t%d, upstream: [first]}"))
	run := s.Trigger("d")
	s.AwaitTask(run, "other", "DEFERRED")
	s.Operate(run, "markTasks", `tasks: ["other"], state: SUCCESS`)
	midway(s, reporting(s, s.AwaitTask(run, "zlast", "DEFERRED")), func() { s.Operate(run, "markRun", "state: SUCCESS") })
	s.ExpectData(`{ dataset(uri: "made") { updates { totalCount } } }`, `{'dataset':{'updates':{'totalCount':1}}}`)
}

func TestAFrozenRunKeepsItsPlace(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`{name: d, max_active_runs: 1, tasks: [{name: hold, external: true}, {name: first}, %s]}`, servertest.Repeated(500, "{name: t%d, upstream: [first]}"))
	s.Operate(s.Trigger("d"), "markRun", "state: SUCCESS")
	second := s.Trigger("d")
	s.AwaitTask(second, "t499", "SUCCESS")
	s.Trigger("d")
	position := s.State.Feed.Head()
	midway(s, reporting(s, s.AwaitTask(second, "hold", "DEFERRED")), func() { s.Operate(second, "clear", `tasks: ["first"], downstream: true, past: true`) })
	s.Await("d", "SUCCESS", "SUCCESS", "RUNNING")
	events, _, err := s.State.Feed.Read(t.Context(), position)
	pgtest.Check(t, err)
	running := map[string]bool{second.Name: true}
	for _, e := range events {
		if e.Kind == api.RunEvent && e.State == "RUNNING" {
			running[e.RunName] = true
		} else if e.Kind == api.RunEvent {
			delete(running, e.RunName)
		}
		if len(running) > 1 {
			t.Fatalf("these ran at once: %v", running)
		}
	}
}

func TestALaterOperationOnTheSameRunsTakesEffectLater(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`{name: d, tasks: [%s]}`, servertest.Repeated(200, "{name: t%d}"))
	first, second := s.Trigger("d"), s.Trigger("d")
	s.Succeeded("d", 2)
	midway(s, func() { s.Operate(second, "clear", "") }, func() {
		s.Operate(first, "markTasks", "future: true, state: FAILED, tasks: ["+servertest.Repeated(200, `"t%d"`)+"]")
	})
	s.Await("d", "FAILED", "SUCCESS")
}

func TestADagThatIsBeingDeletedLosesNoNewVersion(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`{name: d, tasks: [%s]}`, servertest.Repeated(500, "{name: t%d}"))
	s.Trigger("d")
	s.Succeeded("d", 1)
	midway(s, func() {
		s.Until("it is taken", func() bool {
			return s.Try(`mutation { applyDags(source: "{name: d, tasks: [{name: t}]}") { __typename } }`, nil, nil) == nil
		})
	}, func() { s.Do(`mutation { deleteDag(dag: "d") { code } }`, nil, nil) })
	s.ExpectData(`{ dag(name: "d") { version } }`, `{'dag':{'version':1}}`)
}

func TestAConsumerThatIsHeldForADeletedProducerFails(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	s.Apply(`[{name: p, tasks: [{name: t, outlets: [o]}]}, {name: c, on_datasets: [o], tasks: [{name: t}]}]`)
	run := s.Trigger("p")
	s.Succeeded("c", 1)
	s.SwitchDag("pauseDag", "p")
	s.Operate(run, "clear", "acrossDags: true")
	s.Do(`mutation { deleteDag(dag: "p") { code } }`, nil, nil)
	if got := s.Await("c", "FAILED")[0].Error; !strings.Contains(got, "has been deleted") {
		t.Errorf("its error is %q", got)
	}
}

func TestALargeBackfillIsCanceledInSteps(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, schedule: "@daily", start_date: 2020-01-01, end_date: 2020-12-31, needs: [{dataset: never}], tasks: [%s]}`, servertest.Repeated(40, "{name: t%d}"))
		var data struct {
			Backfill []struct{ Backfill struct{ ID string } }
		}
		s.Do(`mutation { backfill(dag: "d", from: "2020-01-01T00:00:00Z", to: "2020-01-30T00:00:00Z") { backfill { id } } }`, nil, &data)
		s.Await("d", slices.Repeat([]string{"WAITING"}, 30)...)
		position := s.State.Feed.Head()
		s.Do(`mutation($id: ID!) { cancelBackfill(id: $id) { state } }`, servertest.Vars{"id": data.Backfill[0].Backfill.ID}, nil)
		s.ExpectData(`{ backfills { nodes { state progress { failed } } } all: runs { totalCount } runs(where: {state: FAILED}) { totalCount } taskInstances(where: {state: SKIPPED}) { totalCount } }`,
			`{'backfills':{'nodes':[{'state':'CANCELED','progress':{'failed':30}}]},'all':{'totalCount':30},'runs':{'totalCount':30},'taskInstances':{'totalCount':1200}}`)
		if steps := s.StepsSince(position); steps == 0 {
			t.Error("it took one transaction")
		}
	})
}
