package servertest

import (
	"fmt"
	"slices"
	"strings"
)

// ResultOf waits for a task to succeed, and returns its return_value.
func (s *Server) ResultOf(run Run, task string) string {
	s.T.Helper()
	_, xcom := s.Output(s.AwaitTask(run, task, "SUCCESS"))
	return strings.Trim(xcom, `"`)
}

// Outline sums up a run's task instances, as "name[index] STATE try".
func (s *Server) Outline(run Run) string {
	var lines []string
	for _, task := range s.Tasks(run) {
		if task.MapIndex >= 0 {
			task.TaskName += fmt.Sprintf("[%d]", task.MapIndex)
		}
		lines = append(lines, fmt.Sprint(task.TaskName, " ", task.State, " ", task.TryNumber))
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

// ExpectOutline compares the Outline of a run.
func (s *Server) ExpectOutline(run Run, want string) {
	s.T.Helper()
	if got := s.Outline(run); got != want {
		s.T.Errorf("the tasks of %s are\n     %s\nwant %s", run.Name, got, want)
	}
}
