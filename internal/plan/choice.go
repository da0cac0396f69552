package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// Choose reads the result of a branch or a short circuit. It returns nil if nothing is to be skipped.
func Choose(graph *dag.Graph, task *dag.Task, result json.RawMessage) (*api.Choice, error) {
	switch {
	case task.ShortCircuit && falsy(onlyCell(task, result)):
		return &api.Choice{SkipAll: true}, nil
	case !task.Branch:
		return nil, nil
	}
	names, err := branchNames(result)
	if err != nil {
		return nil, err
	}
	direct := map[*dag.Task]bool{}
	for _, down := range task.Downstream {
		direct[down] = true
	}
	var followed []*dag.Task
	for _, name := range names {
		count := len(followed)
		for _, member := range Nearest(graph, task, name) {
			if direct[member] {
				followed = append(followed, member)
			}
		}
		if len(followed) == count {
			return nil, fmt.Errorf("the branch chose %q, which is not directly downstream of it; it may choose among: %s", name, listed(task.Downstream))
		}
	}
	for _, kept := range append(followed, Descendants(followed...)...) {
		delete(direct, kept)
	}
	if len(direct) == 0 {
		return nil, nil
	}
	choice := &api.Choice{}
	for _, down := range task.Downstream {
		if direct[down] {
			choice.Skip = append(choice.Skip, down.Name)
		}
	}
	return choice, nil
}

// Nearest resolves a task's or a group's name as a task inside groups would write it: short names first.
func Nearest(graph *dag.Graph, from *dag.Task, name string) []*dag.Task {
	for scope := from.Group; scope != ""; scope = scope[:max(strings.LastIndexByte(scope, '.'), 0)] {
		if members := graph.Members(scope + "." + name); members != nil {
			return members
		}
	}
	return graph.Members(name)
}

func listed(tasks []*dag.Task) string {
	var names []string
	for _, task := range tasks[:min(len(tasks), 20)] {
		names = append(names, task.Name)
	}
	return strings.Join(names, ", ")
}

// asText returns a JSON string's text, or any other value as it is written.
func asText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return strings.TrimSpace(text)
}

// onlyCell returns the answer of a query such as SELECT count(*), and any other result as it is.
func onlyCell(task *dag.Task, result json.RawMessage) json.RawMessage {
	var rows [][]json.RawMessage
	if task.SQL != nil && json.Unmarshal(result, &rows) == nil && len(rows) == 1 && len(rows[0]) == 1 {
		return rows[0][0]
	}
	return result
}

func falsy(result json.RawMessage) bool {
	return slices.Contains([]string{"", "false", "0", "0.0", "null", "none", "[]", "{}"}, strings.ToLower(asText(result)))
}

func branchNames(result json.RawMessage) ([]string, error) {
	text := asText(result)
	if text == "" || text == "null" {
		return nil, nil
	}
	if !strings.HasPrefix(text, "[") {
		return []string{text}, nil
	}
	var names []string
	if json.Unmarshal([]byte(text), &names) != nil {
		return nil, fmt.Errorf("a branch must give a name, a JSON list of names or nothing, not %.200s", text)
	}
	return names, nil
}

// maxBackoff is where a growing delay stops, unless max_retry_delay says otherwise.
const maxBackoff = 24 * time.Hour

// RetryDelay returns how long a task waits after it has failed this many times.
func RetryDelay(task *dag.Task, failures int) time.Duration {
	delay := task.RetryDelay
	if !task.RetryBackoff {
		return delay
	}
	ceiling := task.MaxRetryDelay
	if ceiling == 0 {
		ceiling = max(maxBackoff, delay)
	}
	if delay == 0 {
		delay = time.Second
	}
	for ; failures > 1 && delay < ceiling; failures-- {
		delay *= 2
	}
	return min(delay, ceiling)
}
