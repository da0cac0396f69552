package runs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
