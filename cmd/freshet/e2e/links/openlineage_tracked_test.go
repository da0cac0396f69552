package links_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// airflowRun builds the events that Airflow's provider sends for one run of a DAG.
type airflowRun struct {
	dag     string
	number  int // the first of its run IDs
	started int // seconds after LineageNoon
}

func (a airflowRun) facts() servertest.Object {
	return servertest.Object{"dag_id": a.dag, "run_id": "scheduled__2024-07-01", "run_type": "scheduled", "conf": servertest.Object{}, "data_interval_start": "2024-07-01T00:00:00+00:00",
		"data_interval_end": "2024-07-02T00:00:00+00:00", "start_date": servertest.LineageNoon.Add(time.Duration(a.started) * time.Second)}
}

func (a airflowRun) start() servertest.LineageEvent {
	return servertest.LineageRun("START", a.started, "airflow "+a.dag, a.number, servertest.Object{"airflowDagRun": servertest.Object{"dagRun": a.facts()}})
}

func (a airflowRun) end(kind string, second int, tasks servertest.Object) servertest.LineageEvent {
	return servertest.LineageRun(kind, second, "airflow "+a.dag, a.number, servertest.Object{"airflowState": servertest.Object{"tasksState": tasks}})
}

// try returns the START of a try, and its end a second later.
func (a airflowRun) try(task string, index, try, second int, end string) []servertest.LineageEvent {
	instance := servertest.Object{"try_number": try}
	if index >= 0 {
		instance["map_index"] = index
	}
	facets := []servertest.Object{parentFacet("airflow "+a.dag, servertest.LineageRunID(a.number)), {"airflow": servertest.Object{"dagRun": a.facts(), "task": servertest.Object{"task_id": task}, "taskInstance": instance}}}
	job := "airflow " + a.dag + "." + task
	return []servertest.LineageEvent{servertest.LineageRun("START", second, job, a.number+second, facets...), servertest.LineageRun(end, second+1, job, a.number+second, facets...)}
}

const trackedDag = `
name: %[1]s
track_only: true
paused: true
schedule: "@daily"
start_date: 2024-07-01
tasks:
  - {name: extract, retries: 1, bash: "false", outlets: ["s3://lake/%[1]s"]}
  - {name: each, upstream: [extract], bash: "false", expand: {n: {xcom: extract}}}
  - {name: unused, upstream: [extract], bash: "false"}
  - {name: done, upstream: [each]}`

func TestTrackedDagFollowsAirflow(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(trackedDag+`
---
name: ours
schedule: "@daily"
start_date: 2024-07-01
end_date: 2024-07-01
catchup: true
needs: [{dag: %[1]s, task: extract}]
tasks: [{name: wait, wait_for: {dag: %[1]s}}]`, "theirs")
		s.Await("ours", "WAITING")
		a := airflowRun{"theirs", 100, 0}
		s.SendLineage(append([]servertest.LineageEvent{a.start()}, a.try("extract", -1, 1, 1, "FAIL")...)...)
		run := s.Await("theirs", "RUNNING")[0]
		if run.Kind != "TRACKED" || run.Name != "scheduled__2024-07-01" || !run.StartedAt.Equal(servertest.LineageNoon) {
			t.Errorf("the run is %+v", run)
		}
		s.AwaitTask(run, "extract", "UP_FOR_RETRY")
		if why := s.Ask(`{ why(id: '` + s.Runs("ours")[0].ID + `') { dagName message } }`); !strings.Contains(why, "theirs") {
			t.Errorf("why says %s", why)
		}

		second := a.try("extract", -1, 2, 5, "COMPLETE")
		second[1].Writes(servertest.LineageDataset("s3://lake theirs"), servertest.LineageDataset("s3://lake side"))
		s.SendLineage(second...)
		s.AwaitTask(s.Await("ours", "RUNNING")[0], "wait", "DEFERRED")
		s.ExpectUpdates("s3://lake/theirs", 1)
		s.ExpectUpdates("s3://lake/side", 1)

		s.SendLineage(a.end("COMPLETE", 9, servertest.Object{"extract": "success", "each": "skipped", "unused": "skipped", "done": "success"}))
		s.Succeeded("ours", 1)
		s.AwaitTask(s.Succeeded("theirs", 1)[0], "unused", "SKIPPED")
		s.AsRole("VIEWER", "ours").ExpectData(`{ jobRun(runId: '`+servertest.LineageRunID(100)+`') { facets } }`, `{'jobRun':null}`)
	})
}

func TestTrackedRunMissesItsSLA(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply("name: late\ntrack_only: true\nsla: 1ms\ntasks: [{name: t}]")
		s.SendLineage(servertest.LineageRun("START", 0, "airflow late", 1, servertest.Object{"airflowDagRun": servertest.Object{"dagRun": servertest.Object{"dag_id": "late", "run_id": "manual__1", "run_after": time.Now()}}}))
		s.Until("the miss", func() bool { return strings.Contains(s.Ask(`{ slaMisses { totalCount } }`), ":1") })
	})
}

func TestTrackedRunIsTheSameInAnyOrder(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for seed := range 12 {
			name := fmt.Sprint("theirs", seed)
			s.Apply(trackedDag, name)
			first, cleared := airflowRun{name, 1000 * (seed + 1), 0}, airflowRun{name, 1000*(seed+1) + 500, 20}
			events := slices.Concat(
				[]servertest.LineageEvent{first.start(), first.end("FAIL", 15, servertest.Object{"extract": "success", "each": "failed", "unused": "skipped", "done": "upstream_failed"})},
				first.try("extract", -1, 1, 1, "FAIL"), first.try("extract", -1, 2, 3, "COMPLETE"), first.try("unused", -1, 1, 5, "COMPLETE"),
				first.try("each", 0, 1, 7, "COMPLETE"), first.try("each", 1, 1, 9, "FAIL"),
				[]servertest.LineageEvent{cleared.start(), cleared.end("COMPLETE", 30, servertest.Object{"extract": "success", "each": "success", "unused": "skipped", "done": "success"})},
				cleared.try("each", 1, 2, 21, "COMPLETE"))
			if seed > 0 {
				events = append(events, events...)
				rand.New(rand.NewPCG(uint64(seed), 8)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			}
			for part := range slices.Chunk(events, 1+seed%3*4) {
				sendBatch(s.Client, part...)
			}
			run := s.Succeeded(name, 1)[0]
			got := map[string]string{"run": run.StartedAt.Format("05") + "-" + run.EndedAt.Format("05")}
			for _, task := range s.Tasks(run) {
				var data struct {
					Node struct{ Tries []struct{ State string } }
				}
				s.Do(`query($id: ID!) { node(id: $id) { ... on TaskInstance { tries { state } } } }`, servertest.Vars{"id": task.ID}, &data)
				got[fmt.Sprint(task.TaskName, task.MapIndex)] = fmt.Sprint(task.State, " ", task.StartedAt.Format("05-"), task.EndedAt.Format("05 "), data.Node.Tries)
			}
			want := map[string]string{"run": "20-30", "extract-1": "SUCCESS 03-04 [{FAILED} {SUCCESS}]", "each0": "SUCCESS 07-08 [{SUCCESS}]",
				"each1": "SUCCESS 21-22 [{FAILED} {SUCCESS}]", "unused-1": "SKIPPED 05-06 [{SUCCESS}]", "done-1": "SUCCESS 00-00 []"}
			if !maps.Equal(got, want) {
				t.Errorf("seed %d\n got %v\nwant %v", seed, got, want)
			}
			s.ExpectUpdates("s3://lake/"+name, 1)
		}
	})
}
