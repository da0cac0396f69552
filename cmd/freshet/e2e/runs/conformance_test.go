package runs_test

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// The outcomes were recorded from Airflow 3.1.8.
func TestRunsEndAsUnderAirflow(t *testing.T) {
	type recorded struct {
		Name   string
		Dag    json.RawMessage
		Expect struct {
			Run   string
			Tasks map[string]any
			Tries map[string]int
		}
	}
	file, err := os.Open("testdata/runs.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var cases []recorded
	for lines := json.NewDecoder(file); lines.More(); {
		cases = append(cases, recorded{})
		if err := lines.Decode(&cases[len(cases)-1]); err != nil {
			t.Fatal(err)
		}
	}
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for _, c := range cases {
			s.Apply(string(c.Dag))
			s.Trigger(c.Name)
		}
		for _, c := range cases {
			tasks := s.Tasks(s.Await(c.Name, strings.ToUpper(c.Expect.Run))[0])
			slices.SortFunc(tasks, func(a, b servertest.Task) int { return a.MapIndex - b.MapIndex })
			got := map[string]any{}
			for _, task := range tasks {
				if state := strings.ToLower(task.State); task.MapIndex < 0 {
					got[task.TaskName] = state
				} else {
					earlier, _ := got[task.TaskName].([]any)
					got[task.TaskName] = append(earlier, state)
				}
				if want, ok := c.Expect.Tries[task.TaskName]; ok && task.TryNumber != want {
					t.Errorf("%s: %s had %d tries, want %d", c.Name, task.TaskName, task.TryNumber, want)
				}
			}
			if !reflect.DeepEqual(got, c.Expect.Tasks) {
				t.Errorf("%s: got %v, want %v", c.Name, got, c.Expect.Tasks)
			}
		}
	})
}
