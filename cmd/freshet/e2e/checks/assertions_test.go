package checks_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

type Object = servertest.Object

// asserting builds an event in which a job asserts of a dataset that some names hold, or with a ! before them that they do not.
func asserting(kind string, run int, dataset string, names string, facets ...Object) servertest.LineageEvent {
	var list []Object
	for name := range strings.FieldsSeq(names) {
		list = append(list, Object{"assertion": strings.TrimPrefix(name, "!"), "success": name[0] != '!'})
	}
	input := servertest.LineageDataset("s3://lake " + dataset)
	input["inputFacets"] = Object{"dataQualityAssertions": Object{"assertions": list}}
	return servertest.LineageRun(kind, run%10, "dbt test_"+dataset, run, facets...).Reads(input)
}

func TestAssertionsGiveTheSameChecksInAnyOrder(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *Server) {
		random := rand.New(rand.NewPCG(1, 2))
		for round := range 6 {
			dataset, first := fmt.Sprint("d", round), round*10
			var events []servertest.LineageEvent
			for i, names := range []string{"!unique !dropped", "unique rows", "!unique rows"} {
				events = append(events, asserting("START", first+i, dataset, names), asserting("COMPLETE", first+i, dataset, names))
			}
			random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			s.SendLineage(append(events, events[0])...)
			expectChecks(s.Client, "s3://lake/"+dataset, "unique FAILED, rows PASSED", 6)
		}
		s.Do(`mutation($at: Time) { prune(runsBefore: $at) { runs } }`, Vars{"at": time.Now()}, nil)
		expectChecks(s.Client, "s3://lake/d0", "unique FAILED, rows PASSED", 2)

		const retire = `mutation { retireCheck(uri: "s3://lake/d0", name: "unique") { uri } }`
		s.Do(retire, nil, nil)
		expectChecks(s.Client, "s3://lake/d0", "rows PASSED", 2)
		s.Refused(retire, nil, "NOT_FOUND", "no check named")
	})
}

func TestAssertionsOfATasksJobAreThatTasks(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *Server) {
		s.Apply(`{name: hidden, tasks: [{name: t, bash: "echo $OPENLINEAGE_PARENT_ID; false"}]}`)
		task := s.AwaitTask(s.Trigger("hidden"), "t", "FAILED")
		log, _ := s.Output(task)
		under := func(run string) Object {
			return Object{"parent": Object{"run": Object{"runId": run}, "job": servertest.LineageName("freshet hidden.t")}}
		}
		// The job in between, which ties it to the task, reports last.
		s.SendLineage(asserting("COMPLETE", 1, "t", "!unique", under(servertest.LineageRunID(2))))
		viewer := s.AsRole("VIEWER", "open_*")
		expectChecks(viewer, "s3://lake/t", "unique FAILED", 1)
		s.SendLineage(servertest.LineageRun("FAIL", 2, "dbt build", 2, under(strings.TrimSpace(log[strings.LastIndex(log, "/")+1:]))))
		expectChecks(viewer, "s3://lake/t", "", 0)
		s.ExpectData(`{ why(id: `+task.ID+`) { kind checkName } }`, `{'why': [{'kind': 'TASK_FAILED', 'checkName': null}, {'kind': 'CHECK_FAILED', 'checkName': 'unique'}]}`)
	})
}
