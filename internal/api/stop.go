package api

import "github.com/freshet-dev/freshet/internal/dag"

// SurvivesAStop reports whether a task, or a callback, runs again when its runner cuts it short. The server decides by it,
// and a runner that is stopping waits by it. Any other task would fail, since one with no retries must not run twice.
func SurvivesAStop(task *dag.Task, isCallback bool) bool {
	return task.Retries > 0 || task.Pokes() || isCallback
}
